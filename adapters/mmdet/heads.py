"""The keys under `model` that depend on the class count."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...core.effects import Effect, Outcome, Overflow, crash, unused_outputs
from ...core.space import Background, Count, Covers, Role, Setting, Unread, Weights, unread
from ...core.values import Address, Map, Unknown, items_of, walk
from ..shared.heads import WRONG_WEIGHT_COUNT, unless_whole
from ..shared.openmmlab.config import Config
from ..shared.openmmlab.datasets import Dataset
from .conventions import (
    DENOISING_OVERFLOW,
    FIRST_RELEASE_FOCAL_OVERFLOW,
    FIRST_RELEASE_SURPLUS,
    OVERFLOW,
    OVERFLOW_WITH_BACKGROUND,
    ROTATED_SURPLUS,
    SURPLUS,
    background_of,
)
from .setup import DetSetup

_ROI_PARTS = ("bbox_head", "mask_head", "mask_iou_head", "point_head", "glbctx_head")
_TOP_HEADS = ("bbox_head", "query_head", "mask_head", "teacher_bbox_head", "track_head", "roi_heads", "retinanet")
# Those of rotated detectors, which refine their boxes in stages.
_STAGED_HEADS = ("odm_head", "fam_head", "refine_heads", "bbox_head_init", "bbox_head_refine", "rbbox_head")
_PANOPTIC_HEADS = ("panoptic_head", "semantic_head", "panoptic_fusion_head")
_DEFAULT_80 = frozenset(
    "SSDHead PISASSDHead BBoxHead ConvFCBBoxHead Shared2FCBBoxHead Shared4Conv1FCBBoxHead DIIHead "
    "DoubleConvFCBBoxHead MultiInstanceBBoxHead SCNetBBoxHead FCNMaskHead CoarseMaskHead DynamicMaskHead "
    "GlobalContextHead HTCMaskHead MaskIoUHead SCNetMaskHead SharedFCBBoxHead RotatedBBoxHead "
    "RotatedConvFCBBoxHead RotatedShared2FCBBoxHead RotatedKFIoUShared2FCBBoxHead GVBBoxHead".split()
)
_LOSS_DEFAULTS = {"SeesawLoss": 1203, "EQLV2Loss": 1203}
_PANOPTIC_DEFAULTS = {"things": 80, "stuff": 53}
_HOOK = crash("the config has NumClassCheckHook, which stops training before the first epoch")
_STAGES = crash(
    'the stages have different counts, so validation stops with "The size of tensor a must match the size of tensor b"'
)
_ASSIGNER = crash("the assigner and the head have different counts, so training stops at its first step")
_LOSS_DIFFERS = crash("the loss and its head have different counts, so training stops at its first step")
_BACKGROUND_AS_CLASS = Overflow(
    Effect(Outcome.MISLEARNT, "training runs without a message, but learns the background as index {size}")
)
_SPARE_CHANNELS = unused_outputs("training runs, but the mask head has outputs that no class uses")
_PANOPTIC_SURPLUS = Effect(
    Outcome.MISLEARNT, "training runs, but takes some stuff classes for things, or has outputs without a name"
)


def _detector(config: Config) -> Address:
    """Tracking and semi-supervised models wrap one."""
    return ("model", "detector") if isinstance(config.get("model", "detector"), Map) else ("model",)


def unrelated_keys(config: Config) -> list[Address]:
    """Heads with counts of their own: proposals have one class, HTC's semantic head COCO-Stuff's, ReID identities."""
    root = _detector(config)
    return [(*root, "rpn_head"), (*root, "roi_head", "semantic_head"), ("model", "reid")]


def _roi_parts(config: Config, roi_head: Address) -> Iterator[Address]:
    for part in [part for part in _ROI_PARTS if config.has(roi_head, part)] or ["bbox_head"]:
        yield from config.each(*roi_head, part)


def _head_addresses(config: Config) -> Iterator[Address]:
    """The main head comes first."""
    for root in dict.fromkeys((_detector(config), ("model",))):
        if isinstance(config.get(*root), Unknown):
            yield (*root, "bbox_head")
            continue
        if config.has(root, "roi_head"):
            yield from (head for roi_head in config.each(*root, "roi_head") for head in _roi_parts(config, roi_head))
        keys = (*_TOP_HEADS, *_STAGED_HEADS, "mask_iou_head")  # the last lies here in 1.x
        yield from (head for key in keys if config.has(root, key) for head in config.each(*root, key))


def _add_weights(setup: DetSetup, head: Address, counts: tuple[Count, ...]) -> None:
    config = setup.config
    setting = config.setting((*head, "loss_cls", "class_weight"))
    is_softmax = not config.setting((*head, "loss_cls", "use_sigmoid"), False).value
    if (weights := items_of(setting.value)) and is_softmax and config.type_of(*head, "loss_cls") == "CrossEntropyLoss":
        is_mask_classifier = "Former" in (config.type_of(*head) or "")
        name = '"no object"' if is_mask_classifier else "the background"
        setup.weights.append(Weights(setting, len(weights), counts, WRONG_WEIGHT_COUNT, 1, name, is_mask_classifier))


def _add_loss_count(setup: DetSetup, loss: Address, head: Count) -> None:
    """Some losses are told the number of classes too."""
    config = setup.config
    setting = config.setting((*loss, "num_classes"), _LOSS_DEFAULTS.get(config.type_of(*loss) or ""))
    if isinstance(setting.value, int):
        on_mismatch = head.on_mismatch if setting.value == head.setting.value else _LOSS_DIFFERS
        setup.counts.append(replace(head, setting=setting, on_mismatch=on_mismatch))
    elif config.has(loss, "num_classes") and (setting.unknown or setting.value is not None):
        setup.unread += unless_whole(setting)


def _is_class_agnostic(config: Config, head: Address) -> bool:
    return ("mask_head" in head or "point_head" in head) and config.setting((*head, "class_agnostic")).value is True


def _first_release_count(config: Config, head: Address, setting: Setting) -> Count:
    """Its focal loss compares each label with the outputs' numbers, so no label is out of bounds."""
    is_focal = config.type_of(*head, "loss_cls") == "FocalLoss"
    surplus = FIRST_RELEASE_SURPLUS if "bbox_head" in head else _SPARE_CHANNELS
    return Count(setting, FIRST_RELEASE_FOCAL_OVERFLOW if is_focal else OVERFLOW, surplus)


def _add_count(setup: DetSetup, head: Address, setting: Setting, covers: Covers, on_mismatch: Effect | None) -> Count:
    if setup.is_first_release:
        setup.counts.append(_first_release_count(setup.config, head, setting))
        return setup.counts[-1]
    is_per_class_mask = "roi_head" in head and "bbox_head" not in head
    has_no_background = is_per_class_mask or setup.config.has(head, "head_module")
    background = Background.NONE if has_no_background else background_of(setup.config.type_of(*head) or "")
    overflow = OVERFLOW_WITH_BACKGROUND if background is Background.AFTER_LAST else OVERFLOW
    if not setup.counts:
        setup.background = background
    surplus = _SPARE_CHANNELS if is_per_class_mask else ROTATED_SURPLUS if setup.is_rotated else SURPLUS
    setup.counts.append(Count(setting, overflow, surplus, covers, on_mismatch))
    return setup.counts[-1]


def _add_head(setup: DetSetup, head: Address, covers: Covers, on_mismatch: Effect | None) -> None:
    config = setup.config
    holder = (*head, "head_module") if config.has(head, "head_module") else head  # as in mmyolo
    default = 80 + setup.first_index if config.type_of(*head) in _DEFAULT_80 else None
    setting = config.setting((*holder, "num_classes"), default)
    if (setting.value is None and not setting.unknown) or (_is_class_agnostic(config, head) and not on_mismatch):
        return
    count = _add_count(setup, head, setting, covers, on_mismatch)
    if setup.is_whole(setting):
        _add_loss_count(setup, (*head, "loss_cls"), count)
        if not setup.is_first_release:  # whose losses take no class weights
            _add_weights(setup, head, (count,))


def _add_assigners(setup: DetSetup, root: Address) -> None:
    """mmyolo's assigners have the count too."""
    for address in ((*root, "train_cfg", key) for key in ("assigner", "initial_assigner") if setup.counts):
        setting, head = setup.config.setting((*address, "num_classes")), setup.counts[0]
        if not setup.config.has(address, "num_classes") or not setup.is_whole(setting):
            continue
        count = replace(head, setting=setting, verb="expects", on_mismatch=None)
        if setup.config.type_of(*address) == "BatchDynamicSoftLabelAssigner":  # it only marks the background with it
            count = replace(count, may_be_larger=True, overflow=_BACKGROUND_AS_CLASS)
        elif head.size not in (None, setting.value):
            count = replace(count, on_mismatch=_ASSIGNER)
        setup.counts.append(count)


def _add_panoptic_head(setup: DetSetup, head: Address) -> None:
    counts: list[Count] = []
    for covers in ("things", "stuff"):
        setting = setup.config.setting((*head, f"num_{covers}_classes"), _PANOPTIC_DEFAULTS[covers])
        setup.is_whole(setting)
        counts.append(Count(setting, OVERFLOW, _PANOPTIC_SURPLUS, covers))
    setup.counts += counts
    _add_weights(setup, head, tuple(counts))


def _mark_uneven_stages(setup: DetSetup) -> None:
    """Cascade stages' scores are averaged at test time."""
    listed = [count for count in setup.counts if count.setting.address[-3:-2] == ("bbox_head",)]
    stages = [count for count in listed if "roi_head" in count.setting.address or setup.is_first_release]
    if setup.config.type_of("model", "roi_head") == "RoITransRoIHead":  # it tests with its last stage alone
        return
    if len({count.size for count in stages}) > 1:
        setup.counts[:] = [replace(c, on_mismatch=c.on_mismatch or _STAGES) if c in stages else c for c in setup.counts]
        by_setting = {count.setting.address: count for count in setup.counts}
        setup.weights[:] = [
            replace(w, heads=tuple(by_setting[h.setting.address] for h in w.heads)) for w in setup.weights
        ]


def _add_prompted_head(setup: DetSetup, root: Address, kind: str | None) -> None:
    """Grounding DINO's count sizes only the table of labels for denoising, which may be larger. GLIP's is not used."""
    config = setup.config
    setting = config.setting((*root, "bbox_head", "num_classes"))
    if kind == "GroundingDINO" and config.get(*root, "dn_cfg") is not None:
        if setup.is_whole(setting):
            setup.counts.append(Count(setting, DENOISING_OVERFLOW, SURPLUS, may_be_larger=True, verb="has room for"))
        return
    message = f"{kind} is told its classes by their names, so the names were checked and num_classes was not"
    setup.unread.append(Unread(message, config.setting((*root, "type")).locate()))


def _has_counted_classes(setup: DetSetup, root: Address) -> bool:
    """A model that has none gets a note."""
    config = setup.config
    kind, where = config.type_of(*root), config.setting((*root, "type")).locate()
    if kind in ("GLIP", "GroundingDINO") or config.has(root, "language_model"):
        setup.classes_from, setup.needs_prompts = "text", kind in ("GLIP", "GroundingDINO")
        _add_prompted_head(setup, root, kind)
    elif kind in ("RPN", "BaseReID"):
        setup.classes_from = "nowhere"
        setup.unread.append(Unread(f"{kind} uses no class labels, so there is nothing to check", where))
    return setup.classes_from == "heads"


def _panoptic_heads(config: Config, root: Address) -> list[Address]:
    heads = [
        (*root, key) for key in _PANOPTIC_HEADS if config.has(root, key) and isinstance(config.get(*root, key), Map)
    ]
    return [head for head in heads if not config.has(head, "num_classes") and not config.is_stray(head)]


def _add_box_and_mask_heads(setup: DetSetup, has_stuff: bool) -> None:
    config = setup.config
    is_hooked = any(config.type_of(*hook) == "NumClassCheckHook" for hook in config.each("custom_hooks"))
    for head in _head_addresses(config):
        if not config.is_stray(head):
            _add_head(setup, head, "things" if has_stuff else "all", _HOOK if is_hooked and not has_stuff else None)


def _no_head_found(config: Config, root: Address) -> Unread:
    if gap := next((node for _, node in walk(config.get("model") or Map()) if type(node) is Unknown), None):
        return unread("the model", gap)
    message = "the class count was not checked, because none of the usual heads of this model has a num_classes"
    return Unread(message, config.setting((*root, "type")).locate())


def add_heads(setup: DetSetup, datasets: Sequence[Dataset]) -> None:
    """Add the count of every head, loss and assigner."""
    config, root = setup.config, _detector(setup.config)
    if not _has_counted_classes(setup, root):
        return
    panoptic = [] if setup.is_first_release else _panoptic_heads(config, root)
    training = [dataset for dataset in datasets if dataset.role is Role.TRAIN]
    _add_box_and_mask_heads(setup, has_stuff=bool(panoptic) or any(map(is_panoptic, training)))
    for head in panoptic:
        _add_panoptic_head(setup, head)
    _add_assigners(setup, root)
    if any(dataset.role is Role.VALIDATION for dataset in datasets):
        _mark_uneven_stages(setup)
    if datasets and not setup.counts:
        setup.unread.append(_no_head_found(config, root))


def is_panoptic(dataset: Dataset) -> bool:
    """Whether the dataset is, or derives from, COCO panoptic."""
    return "CocoPanopticDataset" in (dataset.stock_name, *dataset.stock.lineage)
