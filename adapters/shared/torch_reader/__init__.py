"""Reads a PyTorch script as far as its losses. A framework that builds on PyTorch adds an `Extension`."""

TRAINING_CALLS = (("backward",), ("train_one_epoch",), ("fit", "def training_step"))
"""The sets of names by which a script is seen to train."""
