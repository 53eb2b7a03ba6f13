"""Choosing repairs, applying them, and taking them back."""
