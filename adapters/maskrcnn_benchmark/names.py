"""Class names without labels: those of the stock catalog's datasets, and a custom dataset's own list."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from ...core.interpreter.modelling import Class, Raised, find_definition
from ...core.rules.spelling import is_background
from ...core.space import Names
from ...core.values import Value, child, items_of
from ...core.workspace.location import Refusal
from ..shared.heads import names_after_background
from .checkout import BenchmarkConfig

_STOCK_COUNTS = {
    r"coco_201[47]_(train|val|minival|valminusminival)": 80,
    r"keypoints_coco_2014_(train|val|minival|valminusminival)": 1,
    r"voc_20(07|12)_(train|val|test)_cocostyle": 20,
    r"cityscapes_fine_instanceonly_seg_(train|val|test)_cocostyle": 8,
}


def stock_names(dataset: str) -> Names | None:
    """The class names of a well-known dataset.
    Only for a file that is absent, since people put their own data under these names.
    """
    count = next((count for pattern, count in _STOCK_COUNTS.items() if re.fullmatch(pattern, dataset)), None)
    return names_after_background(dataset, count) if count else None


def own_names(config: BenchmarkConfig, answer: Value | Raised) -> Names | None:
    """The class names that the user wrote into the checkout.
    `answer` is the catalog's, which names the dataset's class.
    """
    factory = None if isinstance(answer, Raised) else getattr(child(answer, "factory"), "value", None)
    folder = os.path.join(config.package or "", "data", "datasets")
    with suppress(Refusal):
        path = (
            find_definition(config.machine.files, folder, factory)
            if isinstance(factory, str) and factory != "PascalVOCDataset"
            else None
        )
        cls = config.module_scope(path).get(factory) if path else None
        listed = cls.members.get("CLASSES") if isinstance(cls, Class) else None
        setting = listed and config.describe((f"{factory}.CLASSES",), listed)
        if setting and (names := [str(name) for name in items_of(setting.value) or ()]):
            return Names(
                tuple((["background"] if not is_background(names[0]) else []) + names), setting, repairable=False
            )
    return None
