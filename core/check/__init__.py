"""From a target to its findings."""
