"""maskrcnn-benchmark and its forks."""

from __future__ import annotations

from ...configs import example_folder
from ...core.adapter import Adapter, Deferred, Demo, Discovery
from ..shared.yacs.detection import SIGNS
from .conventions import COUNTING
from .detection import TELLING_KEYS, fit

ADAPTER = Adapter(
    "maskrcnn-benchmark",
    fit,
    Deferred(__name__, "reading:read"),
    Deferred(__name__, "reading:RULES"),
    builds_on=("torch",),
    packages=("maskrcnn_benchmark",),
    yaml_keys=TELLING_KEYS,
    discovery=Discovery(SIGNS),
    logs=Deferred(__name__, "logs:signs"),
    counting=COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    demo=Demo(example_folder("maskrcnn-benchmark"), "configs/e2e_mask_rcnn_R_50_FPN_1x.yaml"),
)
