"""`adapt remap`: renames, merges, drops, reorders and joins classes by name."""
