"""Checkpoints and exported models, opened without a framework, and without reading their weights."""
