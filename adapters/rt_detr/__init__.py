"""RT-DETR, and D-FINE and DEIM, which are built on its code."""

from __future__ import annotations

from ...configs import example_folder
from ...core.adapter import Adapter, Checkout, Deferred, Demo, Discovery, Fit, Request
from ...core.interpreter.program import is_program, program_source
from ...core.values import Map, descend
from ...core.yaml.reader import is_yaml, read_mapping
from .conventions import COUNTING, INCLUDE, REMAP, STOCK_ANNOTATIONS


def _is_our_config(request: Request, document: Map) -> bool:
    if INCLUDE in document.entries:
        from .config import may_be_ours

        return may_be_ours(request)
    dataset = descend(document, ("train_dataloader", "dataset", "type"))
    return REMAP in document.entries or getattr(dataset, "value", None) in ("CocoDetection", "VOCDetection")


def _fit(request: Request) -> Fit:
    if is_yaml(request.target):
        return Fit.YES if _is_our_config(request, read_mapping(request.files, request.target)) else Fit.NO
    if not is_program(request.target):
        return Fit.NO
    source = program_source(request, request.target)
    return Fit.YES if source.uses_any(["YAMLConfig"]) and source.uses_any(["TASKS", "DetSolver"]) else Fit.NO


_STOCK_DATASETS = r"(coco|custom|voc|obj365|crowdhuman)_detection\.yml"
_CHECKOUT = Checkout(
    markers=("*/core/yaml_config.py",),
    stock=rf"(src|engine|references?)/|tools/(?!train)|README|configs/(dataset/{_STOCK_DATASETS}|base/|\w+/include/"
    r"|.*/(rtdetr|dfine|deim|rtv4)\w*?_(r\d+vd|hgnetv2|dinov3|dla34|regnet)\w*"
    r"_(coco|voc|ch|custom|obj365|obj2coco(_24e)?|obj2custom)\.yml)",
    # Its own annotations, its own count, or a dataset file of its own.
    edited=rf"(?m)^[^#\n]*ann_file: *(?![\"']?({STOCK_ANNOTATIONS}))\S"
    r"|^num_classes: *(?!(80|777|366|20)\b|[\s\S]*Chuman-)\d"
    rf"|^[^#\n]*dataset/(?!{_STOCK_DATASETS})\w+\.ya?ml",
)
_REPOSITORY = Checkout(("rtdetr*_paddle/ppdet",), stock=r"rtdetr\w*_paddle/|benchmark/|hubconf\.py|README")


ADAPTER = Adapter(
    "rt-detr",
    _fit,
    Deferred(__name__, "reading:read"),
    Deferred(__name__, "rules:RULES"),
    aliases=("d-fine", "deim"),
    builds_on=("torch", "detr"),
    yaml_keys=(INCLUDE, REMAP),
    discovery=Discovery(
        signs=(f"^{INCLUDE} *:", f"^{REMAP} *:"),
        checkouts=(_CHECKOUT, _REPOSITORY),
        parts=Deferred(__name__, "reading:parts_of"),
    ),
    evaluation_flags=("--test-only",),
    logs=Deferred(__name__, "logs:signs"),
    counting=COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    saved_classes=Deferred(__name__, "saved:saved_classes"),
    demo=Demo(example_folder("rt-detr"), "configs/orchard.yml"),
)
