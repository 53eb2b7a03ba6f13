"""The adapter. It lies apart from `fit`, so that detection need not import all of it."""

from __future__ import annotations

from ...core.adapter import Adapter, Request
from ...core.interpreter.program import is_program
from ...core.yaml.reader import read_mapping
from . import fit, is_wrapper
from .recipe import read_recipe
from .rules import RULES
from .script import read_script
from .setup import NasSetup
from .wrapper import read_wrapper


def read(request: Request) -> NasSetup:
    if is_program(request.target):
        return read_script(request)
    return read_wrapper(request) if is_wrapper(read_mapping(request.files, request.target)) else read_recipe(request)


ADAPTER = Adapter("yolo-nas", fit, read, RULES)
