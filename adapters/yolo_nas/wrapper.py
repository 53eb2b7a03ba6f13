"""The data.yaml of the popular YOLO-NAS training wrapper. It works out one count for head, loss and metric."""

from __future__ import annotations

import os
from dataclasses import replace

from ...core.adapter import Request
from ...core.editor import ConfigEditor
from ...core.readers.coco import CocoFile
from ...core.space import Role, Setting
from ...core.tree import TracedConfig
from ...core.workspace.location import Location, Refusal, display_path
from ...core.yaml.reader import read_mapping
from .setup import COCO, TEXT, NasSetup, add_counts, add_dataset

_SPLITS = {"train": Role.TRAIN, "val": Role.VALIDATION, "test": Role.VALIDATION}  # the test set is evaluated too


def _config(request: Request) -> TracedConfig:
    path = os.path.abspath(request.target)
    return TracedConfig(read_mapping(request.files, path), {path})


def read_wrapper(request: Request) -> NasSetup:
    config = _config(request)
    setup = NasSetup(ConfigEditor(request, _config), request=request)
    is_json = str(config.setting(("labels", "train")).value).endswith(".json")
    required = [(key, split) for key in ("images", "labels") for split in ("train", "val")] + [("names",)] * (
        not is_json
    )
    if lacking := [".".join(address) for address in required if config.get(*address) is None]:
        raise Refusal(f"training needs the key {lacking[0]}", Location(display_path(request.target)))
    for split, role in _SPLITS.items():
        labels = ("labels", split)
        addresses = {"data_dir": ("Dir",), "images_dir": ("images", split), "classes": ("names",)}
        addresses |= {"labels_dir": labels, "json_annotation_file": labels}
        if config.get("images", split) is not None:
            add_dataset(
                setup,
                role,
                split,
                COCO if is_json else TEXT,
                lambda name, at=addresses: config.setting(at.get(name, ("", name))),
            )
    first = setup.splits[0]
    census = request.census(first.source) if isinstance(first.source, CocoFile) else None
    size = len(census.categories) if census and census.read else len(first.names.values) if first.names else None
    if size:
        count = Setting(("the number of categories" if is_json else "the number of names",), size)
        add_counts(setup, replace(count, span=None if is_json else config.setting(("names",)).span), (), ())
    return setup
