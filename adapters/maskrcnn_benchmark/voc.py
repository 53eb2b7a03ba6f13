"""The checkout's `PascalVOCDataset`. People edit its loading code, so that is tried on a sample object."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import NamedTuple

from ...core.interpreter.modelling import (
    Call,
    Class,
    Function,
    Instance,
    Interpreter,
    Library,
    Model,
    Native,
    Raised,
    find_definition,
    get_attribute,
)
from ...core.space import Names
from ...core.values import (
    Const,
    Entry,
    Map,
    Seq,
    Symbol,
    Unknown,
    UnknownValueError,
    Value,
    descend,
    items_of,
    plain,
    traced,
)
from .checkout import BenchmarkConfig

_CLASS, _PARSER = "PascalVOCDataset", "_preprocess_annotation"
_KEPT = [2]


class VocLoader(NamedTuple):
    """The defaults are the stock code's."""

    names: Names
    lowers_names: bool = True
    skips_difficult: bool = True
    skips_unlisted: bool = False


def _element(name: str, difficult: bool, text: str = "") -> Value:
    """An XML element that has any child that is asked for."""

    def child(call: Call) -> Value:
        return _element(name, difficult, {"name": name, "difficult": str(int(difficult))}.get(call.plain(0), "1"))

    def children(call: Call) -> Value:
        return Seq([child(call)])

    methods = {"find": child, "iter": children, "findall": children}
    members = {"text": Const(text), **{key: Native(model) for key, model in methods.items()}}
    return Instance(None, Map({key: Entry(value) for key, value in members.items()}))


def _labels(machine: Interpreter, dataset: Class, listed: str, name: str, difficult: bool = False) -> object:
    """What becomes of one object called `name`, if `listed` has index 2. None stands for a KeyError."""
    call = machine.outside_call()

    def run() -> object:
        machine.put(dataset.members, "CLASSES", Entry(traced(("__background__", "first", listed))))
        parser = get_attribute(call.frame, call.invoke(dataset, Const("data"), Const("train")), _PARSER, call.span)
        labels = descend(call.invoke(parser, _element(name, difficult)), ("labels",))
        return plain(labels, lambda unknown: "unknown") if labels else "unknown"

    stand_ins: dict[str, Model] = {
        "builtins.open": lambda opening: Symbol("builtins.open()", opening.span),
        **dict.fromkeys(("torch.tensor", "torch.as_tensor", "torch.LongTensor"), lambda made: made.required(0)),
    }
    with machine.using(Library(models=stand_ins)):
        result = machine.tentatively(lambda: machine.attempt(run))
    return None if isinstance(result, Raised) and result.kind == "KeyError" else result


def _tried(machine: Interpreter, dataset: Class, parser: Function, names: Names) -> VocLoader:
    plain_name, lowered, exact, unlisted = (
        _labels(machine, dataset, *pair) for pair in (("ox", "ox"), ("ox", "Ox"), ("Ox", "Ox"), ("ox", "elk"))
    )
    if plain_name != _KEPT or _KEPT not in (lowered, exact) or unlisted not in (None, []):
        raise UnknownValueError(
            Unknown(f"the checkout's {_CLASS} was edited, and adapt cannot work out how it numbers them", parser.origin)
        )
    if lowered == exact:
        names = replace(names, values=tuple(name.lower() for name in names.values))
    return VocLoader(names, lowered == _KEPT, _labels(machine, dataset, "ox", "ox", True) == [], unlisted == [])


def voc_loader(config: BenchmarkConfig) -> VocLoader:
    """What the checkout's VOC dataset does with names. Raises UnknownValueError."""
    folder = os.path.join(config.package or "", "data", "datasets")
    path = find_definition(config.machine.files, folder, _CLASS) if config.package else None
    dataset = config.module_scope(path).get(_CLASS) if path else None
    classes = dataset.find("CLASSES") if isinstance(dataset, Class) else None
    if not isinstance(dataset, Class) or classes is None:
        raise UnknownValueError(Unknown(f"{_CLASS}.CLASSES was not found in the checkout"))
    setting = replace(config.describe((f"{_CLASS}.CLASSES",), classes), supplier=None)
    if not (items := items_of(setting.value)):
        raise UnknownValueError(setting.unknown or Unknown("CLASSES is not a tuple of names"))
    names, parser = Names(tuple(map(str, items)), setting, repairable=False), dataset.find(_PARSER)
    if isinstance(parser, Function):
        return _tried(config.machine, dataset, parser, names)
    if isinstance(getter := dataset.find("__getitem__"), Function):
        raise UnknownValueError(
            Unknown(f"the checkout's {_CLASS} was edited, and adapt cannot work out how it loads them", getter.origin)
        )
    return VocLoader(names)
