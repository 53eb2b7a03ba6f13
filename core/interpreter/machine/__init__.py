"""The interpreter's insides: statements, expressions, calls and the heap."""
