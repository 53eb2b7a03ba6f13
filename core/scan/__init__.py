"""Counting the labels of a source: in batches, over workers, and through the cache."""
