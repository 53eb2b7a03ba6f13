"""MMSegmentation 1.x and 0.x."""

from __future__ import annotations

from functools import partial

from ...configs import example_folder
from ...core.adapter import Adapter, Deferred, Demo, ModelLoader
from ..shared.openmmlab import detection
from .conventions import COUNTING

ADAPTER = Adapter(
    "mmseg",
    partial(detection.fit, "mmseg"),
    Deferred(__name__, "reading:read"),
    Deferred(__name__, "reading:RULES"),
    builds_on=("torch",),
    packages=("mmseg", *detection.ENGINES),
    discovery=detection.DISCOVERY,
    launchers=(detection.MIM,),
    logs=Deferred(__name__, "logs:signs"),
    counting=COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    saved_classes=Deferred(__name__, "saved:saved_classes"),
    model_loaders=(
        *(ModelLoader(f"mmseg.*.{name}", 1, "checkpoint") for name in ("init_model", "init_segmentor")),
        ModelLoader("mmseg.*.MMSegInferencer", 1, "weights"),
    ),
    demo=Demo(example_folder("mmseg"), "config.py"),
)
