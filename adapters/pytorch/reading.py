"""A plain script needs nothing beyond the shared reader."""

from ..shared.torch_reader.rules import RULES
from ..shared.torch_reader.saved import saved_classes
from ..shared.torch_reader.setup import read

__all__ = ["RULES", "read", "saved_classes"]
