"""torchvision's downloadable datasets. Their labels are known without their files."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from .....core.census import Place
from .....core.interpreter.modelling import Call, Class, Function, Instance
from .....core.values import Const, Entry, Unknown, UnknownValueError, Value, traced
from ...labels.routes import Literals, Route
from ...labels.symbol import Label
from ...loaders.datasets import DATASET, sample_of
from ...loaders.stand_ins import put, stock_class


class Numbering(NamedTuple):
    """How a well-known dataset numbers its classes."""

    classes: int
    first: int = 0
    is_mask: bool = False
    void: tuple[int, ...] = ()


class ByArgument(NamedTuple):
    """An argument decides the numbering."""

    position: int
    parameter: str
    default: str | None
    options: dict[str, Numbering]


_COUNTS = {
    "MNIST": 10, "FashionMNIST": 10, "KMNIST": 10, "QMNIST": 10, "USPS": 10, "SVHN": 10, "STL10": 10, "CIFAR10": 10,
    "EuroSAT": 10, "Imagenette": 10, "SEMEION": 10, "CIFAR100": 100, "Food101": 101, "Flowers102": 102,
    "Caltech256": 257, "GTSRB": 43, "DTD": 47, "StanfordCars": 196, "SUN397": 397, "Places365": 365, "ImageNet": 1000,
    "Country211": 211, "PCAM": 2, "FER2013": 7, "RenderedSST2": 2,
}  # fmt: skip
_EMNIST = {
    **dict.fromkeys(("digits", "mnist"), Numbering(10)),
    **dict.fromkeys(("bymerge", "balanced"), Numbering(47)),
    "byclass": Numbering(62),
    "letters": Numbering(26, first=1),
}
_PETS = {"category": Numbering(37), "binary-category": Numbering(2), "segmentation": Numbering(3, 1, is_mask=True)}
_AIRCRAFT = {"variant": Numbering(100), "family": Numbering(70), "manufacturer": Numbering(30)}
_DATASETS: dict[str, Numbering | ByArgument] = {
    **{name: Numbering(count) for name, count in _COUNTS.items()},
    "VOCSegmentation": Numbering(21, is_mask=True, void=(255,)),
    "EMNIST": ByArgument(1, "split", None, _EMNIST),
    "OxfordIIITPet": ByArgument(2, "target_types", "category", _PETS),
    "FGVCAircraft": ByArgument(2, "annotation_level", "variant", _AIRCRAFT),
    "Caltech101": ByArgument(1, "target_type", "category", {"category": Numbering(101)}),
}


@dataclass(frozen=True)
class WellKnown(Literals):
    """A use of one of torchvision's own datasets."""

    place: Place = field(compare=False)
    name: str
    numbering: Numbering


def _numbering(name: str, call: Call) -> Numbering:
    known = _DATASETS[name]
    if isinstance(known, Numbering):
        return known
    chosen = call.plain(known.position, known.parameter, known.default)
    if not isinstance(chosen, str) or chosen not in known.options:
        raise UnknownValueError(Unknown(f"the labels of {name} with this {known.parameter} are not known", call.span))
    return known.options[chosen]


def _init(name: str, dataset: Instance, call: Call) -> None:
    for key in ("target_transform", "transforms"):
        put(call, dataset, **{key: (call.kwargs.get(key) or Entry(Const(None))).value})
    call.allow("root train split image_set year download transform target_transform transforms loader size folds")
    for position in range(len(call.args)):
        call.optional(position)
    further = [argument for argument in call.args[1:] if not isinstance(argument, Const)]
    try:
        if len(further) > 1 or any(
            isinstance(argument, Function) for argument in further
        ):  # its place differs among them
            raise UnknownValueError(Unknown("a target_transform may be passed by position", call.span))
        numbering = _numbering(name, call)
    except UnknownValueError as gap:
        put(call, dataset, targets=gap.unknown)
        return
    end = numbering.first + numbering.classes
    place = Place(call.span.source.path, call.span.locate().line)
    source = WellKnown((*range(numbering.first, end), *numbering.void), place, name, numbering)
    is_mask = numbering.is_mask
    put(call, dataset, targets=Label(Route(source, is_picture=is_mask, is_mask=is_mask, in_bytes=is_mask), call.span))
    if not is_mask:
        put(call, dataset, classes=traced([f"{name} class {index}" for index in range(end)], call.span))


def _item(dataset: Instance, call: Call) -> Value:
    if any(name in dataset.members.entries for name in ("labels", "_labels", "data", "masks")):
        return sample_of(dataset, call, Unknown("its samples are replaced", call.span))
    return sample_of(dataset, call, dataset.members.get("targets") or Unknown("it was not set up", call.span))


def well_known_classes() -> dict[str, Class]:
    """Stand-ins for torchvision's datasets whose numbering is known, by name."""
    return {
        name: stock_class(name, DATASET, {"__init__": partial(_init, name), "__getitem__": _item}) for name in _DATASETS
    }
