"""Choosing repairs, applying them, and taking them back."""

FOLDER = ".adapt"
"""Holds the journal, in the working folder."""
