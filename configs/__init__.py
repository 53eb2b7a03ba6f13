"""The example projects of `adapt demo`, one folder for each framework."""

from __future__ import annotations

import os


def example_folder(name: str) -> str:
    """Where an example project is installed."""
    return os.path.join(os.path.dirname(__file__), name)
