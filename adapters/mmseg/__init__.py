"""MMSegmentation 1.x and 0.x."""

from __future__ import annotations

from functools import partial

from ...configs import example_folder
from ...core.adapter import Adapter, Deferred, Demo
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
    demo=Demo(example_folder("mmseg"), "config.py"),
)
