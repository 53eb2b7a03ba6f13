"""The keys under `model` that depend on the class count."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from ...core.space import Count, Role, Unread, Weights, unread
from ...core.values import Address, Map, Unknown, items_of, walk
from ..shared.heads import ON_GPU, learnt_as_background, unless_whole
from ..shared.openmmlab.config import Config
from ..shared.openmmlab.datasets import Dataset
from .setup import DetSetup

_ROI_PARTS = ("bbox_head", "mask_head", "mask_iou_head", "point_head", "glbctx_head")
_TOP_HEADS = ("bbox_head", "query_head", "mask_head", "teacher_bbox_head", "track_head", "roi_heads", "retinanet")
_PANOPTIC_HEADS = ("panoptic_head", "semantic_head", "panoptic_fusion_head")
_DEFAULT_80 = frozenset(
    "SSDHead PISASSDHead BBoxHead ConvFCBBoxHead Shared2FCBBoxHead Shared4Conv1FCBBoxHead DIIHead "
    "DoubleConvFCBBoxHead MultiInstanceBBoxHead SCNetBBoxHead FCNMaskHead CoarseMaskHead DynamicMaskHead "
    "GlobalContextHead HTCMaskHead MaskIoUHead SCNetMaskHead".split()
)
_LOSS_DEFAULTS = {"SeesawLoss": 1203, "EQLV2Loss": 1203}
_PANOPTIC_DEFAULTS = {"things": 80, "stuff": 53}
# These index their scores with the label, so that there is no background index to absorb one class.
_NO_BACKGROUND_INDEX = ("RTMDet", "YOLOX", "YOLOV3", "CenterNetHead", "CornerHead", "CentripetalHead", "TOOD", "DDOD")
_SURPLUS = (
    "training runs, but the spare outputs have no name, and CocoMetric stops with IndexError once one is predicted"
)
_HOOK = "NumClassCheckHook stops training before the first epoch"
_STAGES = 'the stages differ, so validation stops with "The size of tensor a must match the size of tensor b"'
_ASSIGNER = "the assigner and the head differ, so the first step stops"
_WEIGHT_CRASH = 'the loss stops with "weight tensor should be defined either for all classes or no classes"'


def _overflow(has_background: bool, indices: Sequence[int], size: int) -> str:
    if has_background and max(indices) == size:
        return learnt_as_background(size)
    return f"training stops because index {max(indices)} is out of bounds{ON_GPU}"


def _background_as_class(indices: Sequence[int], size: int) -> str:
    return f"training runs without a message, but learns the background as index {size}"


def _detector(config: Config) -> Address:
    """Tracking and semi-supervised models wrap one."""
    return ("model", "detector") if isinstance(config.get("model", "detector"), Map) else ("model",)


def unrelated_keys(config: Config) -> list[Address]:
    """Proposals have one class, HTC's semantic head has COCO-Stuff's, and ReID counts identities."""
    root = _detector(config)
    return [(*root, "rpn_head"), (*root, "roi_head", "semantic_head"), ("model", "reid")]


def _head_addresses(config: Config) -> Iterator[Address]:
    """The main head comes first."""
    for root in dict.fromkeys((_detector(config), ("model",))):
        if isinstance(config.get(*root), Unknown):
            yield (*root, "bbox_head")
            continue
        for roi_head in config.each(*root, "roi_head") if config.has(root, "roi_head") else ():
            parts = [part for part in _ROI_PARTS if config.has(roi_head, part)] or ["bbox_head"]
            yield from (head for part in parts for head in config.each(*roi_head, part))
        yield from (head for key in _TOP_HEADS if config.has(root, key) for head in config.each(*root, key))


def _add_weights(setup: DetSetup, head: Address, counts: tuple[Count, ...]) -> None:
    config = setup.config
    setting = config.setting((*head, "loss_cls", "class_weight"))
    is_softmax = not config.setting((*head, "loss_cls", "use_sigmoid"), False).value
    if (weights := items_of(setting.value)) and is_softmax and config.type_of(*head, "loss_cls") == "CrossEntropyLoss":
        is_mask_classifier = "Former" in (config.type_of(*head) or "")
        name = '"no object"' if is_mask_classifier else "the background"
        setup.weights.append(Weights(setting, len(weights), counts, _WEIGHT_CRASH, 1, name, is_mask_classifier))


def _add_head(setup: DetSetup, head: Address, covers: Literal["all", "things"], exact: str | None) -> None:
    config, kind = setup.config, setup.config.type_of(*head) or ""
    holder = (*head, "head_module") if config.has(head, "head_module") else head  # as in mmyolo
    setting = config.setting((*holder, "num_classes"), 80 if kind in _DEFAULT_80 else None)
    is_agnostic = "mask_head" in head or "point_head" in head
    is_agnostic = is_agnostic and config.setting((*head, "class_agnostic")).value is True and not exact
    if (setting.value is None and not setting.unknown) or is_agnostic:
        return
    is_per_class_mask = "roi_head" in head and "bbox_head" not in head
    has_background = holder is head and not is_per_class_mask and not kind.startswith(_NO_BACKGROUND_INDEX)
    surplus = "training runs, but the spare channels are never used" if is_per_class_mask else _SURPLUS
    count = Count(setting, partial(_overflow, has_background), surplus, covers, exact)
    setup.counts.append(count)
    if not setup.is_whole(setting):
        return
    in_loss = config.setting(
        (*head, "loss_cls", "num_classes"), _LOSS_DEFAULTS.get(config.type_of(*head, "loss_cls") or "")
    )
    if isinstance(in_loss.value, int):
        crash = (
            "the loss and its head differ in size, so the first step stops" if in_loss.value != setting.value else exact
        )
        setup.counts.append(replace(count, setting=in_loss, exact=crash))
    elif config.has((*head, "loss_cls"), "num_classes") and (in_loss.unknown or in_loss.value is not None):
        setup.unread += unless_whole(in_loss)
    _add_weights(setup, head, (count,))


def _add_assigners(setup: DetSetup, root: Address) -> None:
    """mmyolo's assigners have the count too."""
    for address in ((*root, "train_cfg", key) for key in ("assigner", "initial_assigner") if setup.counts):
        setting, head = setup.config.setting((*address, "num_classes")), setup.counts[0]
        if not setup.config.has(address, "num_classes") or not setup.is_whole(setting):
            continue
        count = replace(head, setting=setting, verb="expects", exact=None)
        if setup.config.type_of(*address) == "BatchDynamicSoftLabelAssigner":  # it only marks the background with it
            count = replace(count, may_be_larger=True, overflow=_background_as_class)
        elif head.size not in (None, setting.value):
            count = replace(count, exact=_ASSIGNER)
        setup.counts.append(count)


def _add_panoptic_head(setup: DetSetup, head: Address) -> None:
    counts: list[Count] = []
    for covers in ("things", "stuff"):
        setting = setup.config.setting((*head, f"num_{covers}_classes"), _PANOPTIC_DEFAULTS[covers])
        setup.is_whole(setting)
        counts.append(
            Count(
                setting,
                partial(_overflow, False),
                "training runs, but classes are told apart wrongly as things and stuff, or have no name",
                covers,
            )
        )
    setup.counts += counts
    _add_weights(setup, head, tuple(counts))


def _mark_uneven_stages(setup: DetSetup) -> None:
    """Cascade stages' scores are averaged at test time."""
    stages = [c for c in setup.counts if c.setting.address[-3:-2] == ("bbox_head",) and "roi_head" in c.setting.address]
    if len({count.size for count in stages}) > 1:
        setup.counts[:] = [replace(c, exact=c.exact or _STAGES) if c in stages else c for c in setup.counts]
        by_setting = {count.setting.address: count for count in setup.counts}
        setup.weights[:] = [
            replace(w, heads=tuple(by_setting[h.setting.address] for h in w.heads)) for w in setup.weights
        ]


def add_heads(setup: DetSetup, datasets: Sequence[Dataset]) -> None:
    config, root = setup.config, _detector(setup.config)
    kind, where = config.type_of(*root), config.setting((*root, "type")).locate()
    if kind in ("GLIP", "GroundingDINO") or config.has(root, "language_model"):
        setup.classes_from = "text"
        setup.unread.append(Unread(f"{kind} takes its classes from text, so it has no count to check", where))
        return
    if kind in ("RPN", "BaseReID"):
        setup.classes_from = "nowhere"
        setup.unread.append(Unread(f"{kind} uses no class labels", where))
        return
    hooked = any(config.type_of(*hook) == "NumClassCheckHook" for hook in config.each("custom_hooks"))
    panoptic = [
        (*root, key) for key in _PANOPTIC_HEADS if config.has(root, key) and isinstance(config.get(*root, key), Map)
    ]
    panoptic = [head for head in panoptic if not config.has(head, "num_classes") and not config.is_stray(head)]
    has_stuff = bool(panoptic) or any(is_panoptic(dataset) for dataset in datasets if dataset.role is Role.TRAIN)
    for head in (head for head in _head_addresses(config) if not config.is_stray(head)):
        _add_head(setup, head, "things" if has_stuff else "all", _HOOK if hooked and not has_stuff else None)
    for head in panoptic:
        _add_panoptic_head(setup, head)
    _add_assigners(setup, root)
    if any(dataset.role is Role.VALIDATION for dataset in datasets):
        _mark_uneven_stages(setup)
    if datasets and not setup.counts:
        gap = next((node for _, node in walk(config.get("model") or Map()) if type(node) is Unknown), None)
        setup.unread.append(unread("the model", gap) if gap else Unread("no head with a num_classes was found", where))


def is_panoptic(dataset: Dataset) -> bool:
    return "CocoPanopticDataset" in (dataset.stock_name, *dataset.stock.lineage)
