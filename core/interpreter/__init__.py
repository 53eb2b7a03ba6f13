"""Reads Python programs without running them. Adapters use it through `modelling` and `program`."""
