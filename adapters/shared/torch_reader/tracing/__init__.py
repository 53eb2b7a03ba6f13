"""Reading a script with every model in place."""
