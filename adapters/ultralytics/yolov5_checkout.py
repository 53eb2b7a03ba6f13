"""The files by which a YOLOv5 checkout is known."""

from __future__ import annotations

import os
from contextlib import suppress

from ...core.adapter import Request
from ...core.interpreter.program import program_source
from ...core.workspace.location import Refusal


def is_yolov5_root(folder: str) -> bool:
    """Whether a folder is a checkout of YOLOv5."""
    return all(
        os.path.isfile(os.path.join(folder, *parts)) for parts in (("utils", "general.py"), ("models", "yolo.py"))
    )


def yolov5_root(script: str) -> str | None:
    """The checkout of YOLOv5 that a script is part of."""
    folder = os.path.dirname(os.path.abspath(script))
    return next(filter(is_yolov5_root, (folder, os.path.dirname(folder))), None)


def is_yolov5_script(path: str) -> bool:
    """Whether a file is one of YOLOv5's own scripts for training or validation."""
    return os.path.basename(path) in ("train.py", "val.py") and yolov5_root(path) is not None


def asserts_count(request: Request, root: str) -> bool:
    """Whether the checkout's train.py stops unless `nc` is the number of names, as up to YOLOv5 6 and in YOLOv7."""
    with suppress(Refusal):
        return program_source(request, os.path.join(root, "train.py")).asserts_equal("len(names)", "nc")
    return False
