"""The folders by which a YOLOv5 checkout and a classification dataset are known."""

from __future__ import annotations

import os
from contextlib import suppress

from ...core.location import Refusal
from ...core.readers.listing import entries_in


def is_yolov5_root(folder: str) -> bool:
    return all(
        os.path.isfile(os.path.join(folder, *parts)) for parts in (("utils", "general.py"), ("models", "yolo.py"))
    )


def yolov5_root(script: str) -> str | None:
    folder = os.path.dirname(os.path.abspath(script))
    return next(filter(is_yolov5_root, (folder, os.path.dirname(folder))), None)


def is_yolov5_script(path: str) -> bool:
    return os.path.basename(path) == "train.py" and yolov5_root(path) is not None


def folder_names(root: str) -> list[str]:
    with suppress(Refusal):
        return [name for name, is_folder in entries_in(root) if is_folder]
    return []


def has_class_folders(path: str) -> bool:
    names = folder_names(os.path.join(path, "train"))
    return bool(names) and not {"images", "labels"} & set(names)
