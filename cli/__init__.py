"""The `adapt` command: arguments in, text out."""
