"""Compares the classes of two things, and keeps them in `classes.lock`."""
