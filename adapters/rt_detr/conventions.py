"""How RT-DETR, D-FINE and DEIM count and number classes. Two top-level keys decide."""

from __future__ import annotations

from ...core.adapter import Counting
from ...core.effects import Overflow, When, crash
from ...core.space import Background
from ..shared.heads import ON_GPU
from ..shared.set_prediction import MATCHER_STOPS

INCLUDE, COUNT, REMAP = "__include__", "num_classes", "remap_mscoco_category"
DEFAULTS = {COUNT: 80, REMAP: False}

COUNTING = Counting(
    COUNT,
    Background.NONE,
    f"In RT-DETR, D-FINE and DEIM, set {REMAP} to False and num_classes to the highest category id + 1, both at the "
    "top level of the config. Ids from 1 to N need N + 1.",
    category_order="id",
)
OVERFLOW = Overflow(
    crash('the denoising step, which embeds the labels, stops with "index out of range in self"' + ON_GPU),
    unless=(When.ALL_ARE_COUNT, MATCHER_STOPS),
)

COCO_IDS = tuple(number for number in range(1, 91) if number not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83))
STOCK_ANNOTATIONS = (
    r"(\./dataset/coco|/data/COCO2017|/datassd/COCO)/annotations/instances_(train|val)2017\.json"
    r"|/data/yourdataset/|\S*/Chuman-|\S*/new_zhiyuan_objv2_|trainval\.txt|test\.txt"
)
"""The pattern of each `ann_file` in the dataset files as they are shipped."""
