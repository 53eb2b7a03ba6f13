"""The data.yaml of the popular YOLO-NAS training wrapper. It works out one count for head, loss and metric."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import partial

from ...core.adapter import Request
from ...core.editor import ConfigEditor
from ...core.readers.coco import CocoFile
from ...core.space import Role, Setting, Split
from ...core.tree import TracedConfig
from ...core.workspace.location import Location, Refusal, display_path
from ...core.yaml.reader import read_mapping
from .setup import COCO, TEXT, NasSetup, add_counts, add_dataset

_SPLITS = {"train": Role.TRAIN, "val": Role.VALIDATION, "test": Role.VALIDATION}  # the test set is evaluated too


def _config(request: Request) -> TracedConfig:
    path = os.path.abspath(request.target)
    return TracedConfig(read_mapping(request.files, path), {path})


def _require_keys(config: TracedConfig, target: str, is_json: bool) -> None:
    required: list[tuple[str, ...]] = [(key, split) for key in ("images", "labels") for split in ("train", "val")]
    if not is_json:
        required.append(("names",))
    for address in required:
        if config.get(*address) is None:
            raise Refusal(f"training needs the key {'.'.join(address)}", Location(display_path(target)))


def _dataset_argument(config: TracedConfig, split: str, name: str) -> Setting:
    """The key of the data file that the wrapper passes to a dataset's constructor as `name`."""
    addresses = {
        "data_dir": ("Dir",),
        "images_dir": ("images", split),
        "classes": ("names",),
        "labels_dir": ("labels", split),
        "json_annotation_file": ("labels", split),
    }
    return config.setting(addresses.get(name, ("", name)))


def _number_of_classes(request: Request, training: Split) -> int | None:
    census = request.census(training.source) if isinstance(training.source, CocoFile) else None
    if census and census.read:
        return len(census.categories)
    return len(training.names.values) if training.names else None


def read_wrapper(request: Request) -> NasSetup:
    """Read the wrapper's data file. It has no count of its own: the wrapper takes the number of classes."""
    config = _config(request)
    setup = NasSetup(ConfigEditor(request, _config), request=request)
    is_json = str(config.setting(("labels", "train")).value).endswith(".json")
    _require_keys(config, request.target, is_json)
    for split, role in _SPLITS.items():
        if config.get("images", split) is not None:
            add_dataset(setup, role, split, COCO if is_json else TEXT, partial(_dataset_argument, config, split))
    if size := _number_of_classes(request, setup.splits[0]):
        count = Setting(("the number of categories" if is_json else "the number of names",), size)
        add_counts(setup, replace(count, span=None if is_json else config.setting(("names",)).span), (), ())
    return setup
