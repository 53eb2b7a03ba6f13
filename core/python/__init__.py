"""A bounded interpreter that reads Python without running it."""
