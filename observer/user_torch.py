"""The user's torch. Its version is not known, so nothing about it is typed."""

import importlib
from typing import Any

torch: Any = importlib.import_module("torch")
