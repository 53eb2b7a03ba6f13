"""What `adapt show` says of a set-up, or of a dataset without one."""
