"""maskrcnn-benchmark and its forks."""

from __future__ import annotations

from ...configs import example_folder
from ...core.adapter import Adapter, Checkout, Deferred, Demo, Discovery
from ..shared.yacs.detection import SIGNS
from .conventions import COUNTING
from .detection import TELLING_KEYS, fit

_CHECKOUT = Checkout(
    markers=("*/modeling/detector/generalized_rcnn.py",),
    stock=r"(demo|docker|tools)/|\w+/(config|data|engine|layers|modeling|solver|structures|utils)/|setup\.py"
    r"|configs/((e2e|rpn)_\w+_(1x|testing|fbnet\w*)\.yaml|caffe2|cityscapes|dcn|gn_baselines|pascal_voc|quick_|retinanet|test_time_aug)",
    edited=r"\bTRAIN: *[(\[]\s*['\"](?!coco_20|keypoints_coco|cityscapes_|voc_20)",
)


ADAPTER = Adapter(
    "maskrcnn-benchmark",
    fit,
    Deferred(__name__, "reading:read"),
    Deferred(__name__, "reading:RULES"),
    builds_on=("torch",),
    packages=("maskrcnn_benchmark",),
    yaml_keys=TELLING_KEYS,
    discovery=Discovery(SIGNS, checkouts=(_CHECKOUT,)),
    logs=Deferred(__name__, "logs:signs"),
    counting=COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    demo=Demo(example_folder("maskrcnn-benchmark"), "configs/e2e_mask_rcnn_R_50_FPN_1x.yaml"),
)
