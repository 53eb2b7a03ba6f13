"""Reading a training log: `scan` finds the known messages in it, and `verdict` says what they mean."""
