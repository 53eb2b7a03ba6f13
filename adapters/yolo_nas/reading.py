"""From a target to its Setup."""

from __future__ import annotations

from ...core.adapter import Request
from ...core.interpreter.program import is_program
from ...core.yaml.reader import read_mapping
from . import is_wrapper
from .recipe import read_recipe
from .script import read_script
from .setup import NasSetup
from .wrapper import read_wrapper


def read(request: Request) -> NasSetup:
    """Read the heads and the splits of a target."""
    if is_program(request.target):
        return read_script(request)
    return read_wrapper(request) if is_wrapper(read_mapping(request.files, request.target)) else read_recipe(request)
