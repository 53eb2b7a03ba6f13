"""MMDetection 3.x, 2.x and 1.x, with mmyolo and mmrotate."""

from __future__ import annotations

from functools import partial

from ...configs import example_folder
from ...core.adapter import Adapter, Deferred, Demo, ModelLoader
from ..shared.openmmlab import detection
from .conventions import COUNTING

ADAPTER = Adapter(
    "mmdet",
    partial(detection.fit, "mmdet"),
    Deferred(__name__, "reading:read"),
    Deferred(__name__, "reading:RULES"),
    aliases=("mmrotate",),
    builds_on=("torch",),
    packages=("mmdet", "mmyolo", "mmrotate", *detection.ENGINES),
    discovery=detection.DISCOVERY,
    launchers=(detection.MIM,),
    logs=Deferred(__name__, "logs:signs"),
    counting=COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    saved_classes=Deferred(__name__, "saved:saved_classes"),
    model_loaders=(
        ModelLoader("mmdet.*.init_detector", 1, "checkpoint"),
        ModelLoader("mmdet.*.DetInferencer", 1, "weights"),
    ),
    demo=Demo(example_folder("mmdet"), "config.py"),
)
