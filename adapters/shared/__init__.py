"""What several adapters have in common: config systems, and the ways in which heads fail."""
