"""YAML 1.1 as traced values, and edits that splice into it."""
