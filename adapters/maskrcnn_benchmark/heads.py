"""The one head that is built, and the checkpoint that is loaded into it."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from ...core.artifacts.artifact import Shapes, rows_of
from ...core.artifacts.opening import tensor_shapes
from ...core.effects import crash
from ...core.space import Checkpoint, Count, Unread, unread
from ...core.values import Address
from ...core.workspace.location import Location, Refusal, display_path
from ..shared.yacs.setup import Fault, YacsSetup
from .checkout import BenchmarkConfig
from .conventions import dense_count, head_count

BOX, RETINANET, FCOS = (("MODEL", node, "NUM_CLASSES") for node in ("ROI_BOX_HEAD", "RETINANET", "FCOS"))
_SWITCHES: dict[str, Address | None] = {"FCOS_ON": FCOS, "RETINANET_ON": RETINANET, "RPN_ONLY": None}
_MISMATCH = crash('training stops with "size mismatch", since it loads every layer of the checkpoint')
_STRIP = "remove cls_score, bbox_pred, mask_fcn_logits or cls_logits from the file, or start from ImageNet weights"
# The stock loader names no head and compares no shapes. One that does may leave the head out.
_PICKS_WEIGHTS = re.compile(
    r"cls_score|cls_logits|bbox_pred|mask_fcn_logits|roi_heads|(\.shape|\.size\(\))\s*[!=]=|[!=]=.*\.(shape|size\(\))"
)


def _saved_count(shapes: Shapes, key: Address) -> tuple[str, int] | None:
    """The tensor that shows a checkpoint's count, and that count."""
    if key != BOX:
        scores, boxes = rows_of(shapes, "cls_logits.weight"), rows_of(shapes, "head.bbox_pred.weight")
        count = dense_count(scores[1], boxes[1]) if scores and boxes else None
        return (scores[0], count) if scores and count else None
    heads = {name: shape for name, shape in shapes.items() if "rpn" not in name}
    return rows_of(heads, "cls_score.weight", "cls_score_w", "mask_fcn_logits.weight", "mask_fcn_logits_w")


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
        message = (
            f"{name} was trained with a count of {found[1]}, not {head.size}; make sure that your edited loading code "
            "leaves its last layers out"
        )
        if found[1] != head.size:
            setup.unread.append(Unread(message, (edited,), matters=False))
    elif found:
        setup.checkpoints.append(Checkpoint(name, head, found[1], found[0], _MISMATCH, advice, where))


def add_heads(setup: YacsSetup, config: BenchmarkConfig) -> bool:
    """Add the one head that is built. False if labels are not used, or if it is not known which head uses them."""
    if config.document and (base := config.document.entries.get("_BASE_")):
        details = ['training stops with "Non-existent config key"', "copy the base's keys into this file"]
        where = [base.key.locate()] if base.key else []
        setup.foreign_keys.append(Fault("_BASE_ works in Detectron2, but not in maskrcnn-benchmark", details, where))
        return False
    key: Address | None = BOX
    for name, chosen in _SWITCHES.items():
        switch = setup.config.setting(("MODEL", name), False)
        if switch.unknown or (switch.value and chosen is None):
            note = Unread("a model with RPN_ONLY uses no class labels, so there is nothing to check", switch.locate())
            setup.unread.append(unread(switch.key, switch.unknown) if switch.unknown else note)
            return False
        if switch.value:
            key = chosen
            break
    assert key is not None
    head = head_count(setup.watch(key, 81), key != BOX, setup.ineffective_keys(key, (BOX, RETINANET, FCOS)))
    setup.counts.append(head)
    _add_checkpoint(setup, config, head)
    return True
