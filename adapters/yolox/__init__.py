"""YOLOX, whose configs are Exp classes."""

from __future__ import annotations

import re

from ...configs import example_folder
from ...core.adapter import Adapter, Checkout, Deferred, Demo, Discovery, Fit, ModelLoader, Request
from ...core.interpreter.program import own_sources
from ...core.python.source import PythonSource
from .conventions import COUNTING

_EXP_MODULE = re.compile(r"(^|\.)yolox\.(exp|core)\b")


def _uses_exp(source: PythonSource) -> bool:
    """Trackers borrow other parts of the package, for models of any framework."""
    names = source.imports(with_members=True) if "yolox" in source.text else set[str]()
    return any(map(_EXP_MODULE.search, names)) or ("yolox" in names and "yolox.exp." in source.text)


def _fit(request: Request) -> Fit:
    return Fit.YES if any(_uses_exp(source) for level in own_sources(request) for source in level) else Fit.NO


_CHECKOUT = Checkout(
    markers=("yolox/exp/yolox_base.py",),
    stock=r"(yolox|demo|docs|assets|datasets)/|README|(hubconf|setup)\.py|tools/(train|eval|demo|trt|export_\w+|visualize_assign)\.py"
    r"|exps/default/(__init__|yolov3|yolox_(nano|tiny|[smlx])|nano)\.py"
    r"|exps/example/(custom/(nano|yolox_s)|yolox_voc/yolox_voc_s)\.py",
    edited=r"num_classes *= *(?![ =]|(80|71|20)\b|self\.)|\.data_dir *= *(?! |\"datasets/coco128\")"
    r"|\.train_ann *= *(?! |\"instances_train2017\.json\")",
)


ADAPTER = Adapter(
    "yolox",
    _fit,
    Deferred(__name__, "reading:read"),
    Deferred(__name__, "rules:RULES"),
    builds_on=("torch",),
    packages=("yolox",),
    discovery=Discovery(
        signs=(r"yolox\.exp\b", r"^class Exp\("), skipped_folders=("YOLOX_outputs",), checkouts=(_CHECKOUT,)
    ),
    logs=Deferred(__name__, "logs:signs"),
    counting=COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    saved_classes=Deferred(__name__, "saved:saved_classes"),
    model_loaders=(ModelLoader("yolox.*.yolox_custom", 0, "ckpt_path"),),
    demo=Demo(example_folder("yolox"), "exp.py"),
)
