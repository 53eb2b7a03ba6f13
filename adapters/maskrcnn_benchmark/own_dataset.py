"""A dataset class that the user has added to the checkout."""

from __future__ import annotations

import os

from ...core.adapter import Request
from ...core.interpreter.modelling import Call, Library, allowing_any, find_definition
from ...core.space import Role, Split
from ...core.values import Const, Entry, Map, Unknown, UnknownValueError, Value, child
from ...core.workspace.source import TextSpan
from ..shared.loaders.datasets import item_of
from ..shared.own_loader import follow, with_route
from .checkout import BenchmarkConfig
from .coco import box_list


def own_split(request: Request, config: BenchmarkConfig, split: Split, factory: str, answer: Value) -> Split:
    """The split that the class `factory` loads with the catalog's arguments. Raises UnknownValueError."""
    folder, arguments = os.path.join(config.package or "", "data", "datasets"), child(answer, "args")
    path = config.package and find_definition(config.machine.files, folder, factory)
    if not path or not isinstance(arguments, Map) or split.role is Role.TEST:
        raise UnknownValueError(Unknown(f"the label format of {factory} is not supported", answer.origin))

    def load(call: Call) -> Value:
        cls = config.module_scope(path).get(factory) or Unknown(
            f"{factory} was not found in the checkout's data/datasets"
        )
        given = {str(name): entry for name, entry in arguments.entries.items()}
        return item_of(call, config.machine.construct(cls, {**given, "transforms": Entry(Const(None))}))

    library = Library(models={f"{os.path.basename(config.package or '')}.*.BoxList": allowing_any(box_list)})
    route = follow(config.machine, load, (1, "labels"), TextSpan(config.machine.files.text(path), 0, 0), library)
    found = route if isinstance(route, Unknown) else with_route(split, route, request.census)
    if isinstance(found, Unknown):
        raise UnknownValueError(found)
    return found
