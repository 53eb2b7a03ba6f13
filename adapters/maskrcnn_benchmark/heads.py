"""The one head that is built, and the checkpoint that is loaded into it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from ...core.readers.checkpoints import Shapes, rows_of, tensor_shapes
from ...core.space import AsBackground, Checkpoint, Count, Unread, unread
from ...core.values import Address
from ...core.workspace.location import Location, Refusal, display_path
from ..shared.yacs.setup import Fault, YacsSetup
from .checkout import BenchmarkConfig

BOX, RETINANET, FCOS = (("MODEL", node, "NUM_CLASSES") for node in ("ROI_BOX_HEAD", "RETINANET", "FCOS"))
_SWITCHES: dict[str, Address | None] = {"FCOS_ON": FCOS, "RETINANET_ON": RETINANET, "RPN_ONLY": None}
_SURPLUS = "training runs, but COCO evaluation stops with a KeyError once a spare class is predicted"
_MISMATCH = 'training stops with "size mismatch"; nothing is skipped here'
_STRIP = "remove cls_score, bbox_pred, mask_fcn_logits or cls_logits from the file, or start from ImageNet weights"
# The stock loader names no head and compares no shapes. One that does may leave the head out.
_PICKS_WEIGHTS = re.compile(
    r"cls_score|cls_logits|bbox_pred|mask_fcn_logits|roi_heads|(\.shape|\.size\(\))\s*[!=]=|[!=]=.*\.(shape|size\(\))"
)


def _box_overflow(indices: Sequence[int], size: int) -> str:
    return f'training stops with "Target {max(indices)} is out of bounds"; on a GPU, "t >= 0 && t < n_classes"'


def _focal_overflow(indices: Sequence[int], size: int) -> str:
    return AsBackground("training runs silently, but these labels are learnt as background, and never detected")


def _saved_count(shapes: Shapes, key: Address) -> tuple[str, int] | None:
    """A dense head has one row per class and anchor, and its box layer four per anchor."""
    if key != BOX:
        scores, boxes = rows_of(shapes, "cls_logits.weight"), rows_of(shapes, "head.bbox_pred.weight")
        anchors = boxes[1] // 4 if boxes else 0
        return (scores[0], scores[1] // anchors + 1) if scores and anchors else None
    own = {name: shape for name, shape in shapes.items() if "rpn" not in name}
    return rows_of(own, "cls_score.weight", "cls_score_w", "mask_fcn_logits.weight", "mask_fcn_logits_w")


def _own_weight_loading(config: BenchmarkConfig) -> Location | None:
    """The first line at which the checkout may pass over weights that do not fit."""
    names = ("checkpoint.py", "model_serialization.py") if config.package else ()
    for path in filter(None, [*(os.path.join(config.package or "", "utils", name) for name in names), config.script]):
        with suppress(Refusal):
            for line in config.machine.files.text(path).lines():
                if _PICKS_WEIGHTS.search(line.text.partition("#")[0]):
                    return line.locate()
    return None


def _add_checkpoint(setup: YacsSetup, config: BenchmarkConfig, head: Count) -> None:
    weight = setup.config.setting(("MODEL", "WEIGHT"), "")
    name, where, advice = str(weight.value or ""), weight.locate(), _STRIP
    pointer = config.machine.path(
        os.path.join(str(setup.config.setting(("OUTPUT_DIR",), ".").value), "last_checkpoint")
    )
    try:
        if os.path.exists(pointer):
            name, where = config.machine.files.text(pointer).text.strip(), (Location(display_path(pointer)),)
            advice = f"{display_path(pointer)} overrides MODEL.WEIGHT; delete it, or choose another OUTPUT_DIR"
        if name.startswith("catalog://Caffe2Detectron/COCO") and head.setting.address == BOX:
            found = "cls_score_w", 2 if "keypoint" in name else 81
        else:
            is_local = name and "://" not in name
            found = _saved_count(tensor_shapes(config.machine.path(name)), head.setting.address) if is_local else None
    except Refusal as refusal:
        setup.unread.append(Unread(str(refusal), where, matters=False))
        return
    if found and (edited := _own_weight_loading(config)):
        message = f"{name} has a head of {found[1]}; whether your own loading code leaves that out was not followed"
        setup.unread += [Unread(message, (edited,), matters=False)] * (found[1] != head.size)
    elif found:
        setup.checkpoints.append(Checkpoint(name, head, found[1], found[0], _MISMATCH, advice, where))


def add_heads(setup: YacsSetup, config: BenchmarkConfig) -> bool:
    """False if labels are not used, or if it is not known which head uses them."""
    if config.document and (base := config.document.entries.get("_BASE_")):
        details = ['training stops with "Non-existent config key"', "copy the base's keys into this file"]
        where = [base.key.locate()] if base.key else []
        setup.foreign_keys.append(Fault("maskrcnn-benchmark has no _BASE_; that is Detectron2's", details, where))
        return False
    key: Address | None = BOX
    for name, chosen in _SWITCHES.items():
        switch = setup.config.setting(("MODEL", name), False)
        if switch.unknown or (switch.value and chosen is None):
            note = Unread("a model with RPN_ONLY uses no class labels", switch.locate())
            setup.unread.append(unread(switch.key, switch.unknown) if switch.unknown else note)
            return False
        if switch.value:
            key = chosen
            break
    assert key is not None
    overflow = _box_overflow if key == BOX else _focal_overflow
    head = Count(
        setup.watch(key, 81), overflow, _SURPLUS, ineffective_keys=setup.ineffective_keys(key, (BOX, RETINANET, FCOS))
    )
    setup.counts.append(head)
    _add_checkpoint(setup, config, head)
    return True
