"""The adapter. It lies apart from `fit`, so that detection need not import all of it."""

from __future__ import annotations

from ...core.adapter import Adapter
from . import fit
from .rules import RULES
from .setup import read

ADAPTER = Adapter("r-c3d", fit, read, RULES)
