"""YOLO-NAS, in super-gradients. Background is not counted, and nothing compares the count's four places."""

from __future__ import annotations

from ...core.adapter import Adapter, Fit, Request
from ...core.python.program import imports, is_program
from ...core.yaml.reader import is_yaml, read_mapping
from .recipe import is_recipe, read_recipe
from .rules import RULES
from .script import read_script
from .setup import NasSetup
from .wrapper import is_wrapper, read_wrapper


def fit(request: Request) -> Fit:
    if is_yaml(request.target):
        document = read_mapping(request.files, request.target)
        return Fit.YES if is_wrapper(document) or is_recipe(request, document) else Fit.NO
    return Fit.YES if imports(request, "super_gradients") else Fit.NO


def read(request: Request) -> NasSetup:
    if is_program(request.target):
        return read_script(request)
    return read_wrapper(request) if is_wrapper(read_mapping(request.files, request.target)) else read_recipe(request)


ADAPTER = Adapter("yolo-nas", fit, read, RULES)
