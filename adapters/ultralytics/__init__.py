"""Ultralytics YOLO and YOLOv5."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from ...configs import example_folder
from ...core.adapter import Adapter, Checkout, CpuSetting, Deferred, Demo, Discovery, Fit, ModelLoader, Request
from ...core.commands.launches import Launcher, Start, subcommand_starts
from ...core.interpreter.program import imports
from ...core.values import has_any_key
from ...core.yaml.reader import is_yaml, read_mapping
from .class_folders import has_class_folders
from .conventions import COUNTING, is_checkpoint
from .yolov5_checkout import is_yolov5_script

_ON_ITS_OWN_DATA = ("resume", "resume=true", "val", "mode=val")
"""The words with which a checkpoint alone says what is run."""


def _is_data_file(request: Request) -> bool:
    document = read_mapping(request.files, request.target, drops_zero_bytes=True)
    keys = document.entries.keys()
    if not (keys & {"train", "val"} and keys & {"names", "nc"}):
        return False
    # Other trainers copy this format, and add keys of their own.
    return not any(has_any_key(document, rival.yaml_keys) and rival.fit(request) for rival in request.rivals)


def _fit(request: Request) -> Fit:
    if os.path.isdir(request.target):
        is_ours = has_class_folders(request.target) or "classify" in request.args
    elif is_checkpoint(request.target):
        is_ours = any(word.lower() in _ON_ITS_OWN_DATA for word in request.args)
    elif is_yaml(request.target):
        is_ours = _is_data_file(request)
    else:
        is_ours = is_yolov5_script(request.target) or imports(request, "ultralytics")
    return Fit.YES if is_ours else Fit.NO


def _yolo_starts(words: Sequence[str]) -> Iterator[Start]:
    """Read `yolo train data=...`, which allows spaces around each `=`."""
    args = words[1:]
    joined = re.sub("\0?=\0?", "=", "\0".join(args)).split("\0")
    pairs = dict(word.lstrip("-").split("=", 1) for word in joined if "=" in word)
    modes = {*args, pairs.get("mode")}
    if "data" in pairs and modes & {"train", "val"}:
        yield Start(pairs["data"].rstrip(","), args, trains="train" in modes)
    elif is_checkpoint(pairs.get("model", "")) and any(word.lower() in _ON_ITS_OWN_DATA for word in joined):
        yield Start(pairs["model"], joined, trains="val" not in modes)


_CHECKOUTS = (
    Checkout(
        markers=("models/experimental.py",),
        stock=r"(models|utils|classify|segment|cfg|data/(hyps|scripts))/|tutorial\.ipynb|README"
        r"|(train(_aux|_dual|_triple)?|val|test|detect|export|hubconf|benchmarks)\.py"
        r"|data/(coco(128)?(-seg)?|Argoverse|GlobalWheat2020|ImageNet\d*|Objects365|SKU-110K|VOC|VisDrone|xView)\.yaml",
        edited=r"(?s)\A(?!.*\ndownload:).*\ntrain:",
    ),
    Checkout(
        markers=("ultralytics/cfg/default.yaml",),
        stock=r"(ultralytics|examples|docs|docker)/|README",
        edited=r"(?s)\A(?!.*\ndownload:|.*docs\.ultralytics\.com/datasets).*\ntrain:",
    ),
)


ADAPTER = Adapter(
    "ultralytics",
    _fit,
    Deferred(__name__, "setup:read"),
    Deferred(__name__, "rules:RULES"),
    aliases=("yolo",),
    builds_on=("torch",),
    packages=("ultralytics",),
    discovery=Discovery(signs=("^names *:", "^nc *:", "yolo "), skipped_folders=("runs",), checkouts=_CHECKOUTS),
    launchers=(Launcher(("yolo", "ultralytics"), _yolo_starts), Launcher(("yolov5",), subcommand_starts)),
    logs=Deferred(__name__, "logs:signs"),
    counting=COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    cpu_settings=(CpuSetting("ultralytics.cfg", "get_cfg", result={"device": "cpu", "plots": False, "amp": False}),),
    saved_classes=Deferred(__name__, "saved:saved_classes"),
    model_loaders=(
        *(ModelLoader(f"ultralytics.*.{name}", 0, "model") for name in ("YOLO", "RTDETR", "YOLOv10")),
        ModelLoader("yolov5.*.load", 0, "model_path"),
        *(ModelLoader(f"*.{name}", 0, "weights") for name in ("attempt_load", "DetectMultiBackend")),
    ),
    demo=Demo(example_folder("ultralytics"), "data.yaml"),
)
