"""The keys under `model` that depend on the class count."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from ...core.adapter import Request
from ...core.interpreter.machine.objects import Class, Function
from ...core.space import Count, Likelihood, Setting, Unread, Weights, unread
from ...core.values import Address, items_of
from ...core.workspace.location import Refusal
from ...core.workspace.source import Span
from ...core.yaml.plain import parse_data
from ..shared.heads import ON_GPU
from ..shared.openmmlab import packages
from ..shared.openmmlab.config import Config
from ..shared.openmmlab.registry import type_name
from .setup import PixelHead, SegSetup

IGNORE = 255
# These classify whole masks, and score "no object" as one more class. Their `out_channels` is a feature width.
_MASK_CLASSIFIERS = ("MaskFormerHead", "Mask2FormerHead", "SideAdapterCLIPHead")
# These clamp or skip a label that is out of range.
_FORGIVING_LOSSES = ("DiceLoss", "TverskyLoss", "LovaszLoss")
_PIXEL_HEADS = frozenset(
    "ANN APC ASPP CC DA DDR DM DNL DPT EMA Enc FCN FPN GC ISA LRASPP LightHam NL OCR PID PSA PSP Point SETRMLA "
    "SETRUP Segformer SegmenterMaskTransformer DepthwiseSeparableASPP DepthwiseSeparableFCN UPer".split()
)
# SHA-256 of models/losses/cross_entropy_loss.py as released in 1.2.0 and 1.2.1, and in 1.2.2.
_RELEASED_LOSS_FILES = (
    "250aee87c0eab575d8643222873407381d3ef08b334257c549b0d03be22a5a2d",
    "2d2d024b5ef3a433f784a97cc282ec4b485549fbe4ade93701ac96a2a365ac7a",
)
_WEIGHT_CRASH = 'the loss stops with "weight tensor should be defined either for all or no classes"'


def _overflow(losses: Sequence[str | None], indices: Sequence[int], size: int) -> str:
    if losses and all(loss in _FORGIVING_LOSSES for loss in losses):
        return f"training runs, since {losses[0]} passes over such labels, but they are never learnt"
    if losses and all(loss == "sigmoid" for loss in losses):
        return "the sigmoid loss stops on such a label"
    return f'training stops with "Target {indices[0]} is out of bounds"{ON_GPU}'


def _no_object_overflow(indices: Sequence[int], size: int) -> str:
    if max(indices) == size:
        return f'training runs, but index {size} means "no object", so that class is never learnt'
    return f"training stops with an index that is out of bounds{ON_GPU}"


def _head_addresses(config: Config) -> Iterator[Address]:
    for key in ("decode_head", "auxiliary_head"):
        for head in config.each("model", key):
            inner = [
                part for name in ("kernel_generate_head", "kernel_update_head") for part in config.each(*head, name)
            ]
            yield from inner if config.has(head, "kernel_generate_head") else [head]


def boundary_heads(config: Config) -> list[Address]:
    """STDC's boundary head has two classes, whatever the dataset has."""
    return [head for head in _head_addresses(config) if config.type_of(*head) == "STDCHead"]


def _weight_count(setup: SegSetup, setting: Setting) -> int | None:
    """A list, or the path of a file that holds one."""
    if (listed := items_of(setting.value)) is not None:
        return len(listed)
    if setting.unknown:
        setup.unread.append(unread(setting.key, setting.unknown, matters=False))
    if not isinstance(setting.value, str):
        return None
    path, files = setup.config.path(setting.value), setup.config.machine.files
    suffix = os.path.splitext(path)[1]
    with suppress(Refusal):
        if suffix == ".npy" and (shape := re.search(rb"'shape': \((\d+),\)", files.read(path)[:256])):
            return int(shape.group(1))
        if suffix in (".json", ".yaml", ".yml"):
            data = parse_data(files.text(path).text, "json" if suffix == ".json" else "yaml")
            if listed := items_of(data):
                return len(listed)
    setup.unread.append(Unread(f"the weights in {setting.value} were not read", setting.locate(), matters=False))
    return None


def _predicts_its_own_way(setup: SegSetup, head: Address) -> bool:
    """A hierarchical head, for one, has outputs for parent classes and cuts them off itself."""
    written = setup.config.get(*head, "type")
    cls = written if isinstance(written, Class) else setup.config.registry.registered.get(type_name(written) or "")
    method = cls and (cls.find("predict_by_feat") or cls.find("forward_test"))
    if isinstance(method, Function) and isinstance(method.origin, Span):
        message = f"{type_name(written)} predicts with its own code, so spare outputs are not reported"
        setup.unread.append(Unread(message, (method.origin.locate(),), matters=False))
    return isinstance(method, Function)


def _add_head(setup: SegSetup, head: Address) -> None:
    config, kind = setup.config, setup.config.type_of(*head) or ""
    setting = config.setting((*head, "num_classes"), 150 if kind in ("KernelUpdateHead", "MaskFormerHead") else None)
    ignore = config.setting((*head, "ignore_index"), IGNORE)
    if setting.value is None and not setting.unknown:
        return
    if setup.is_whole(setting) and ignore.unknown:
        setup.unread.append(unread(ignore.key, ignore.unknown))
    losses = [*config.each(*head, "loss_decode"), *config.each(*head, "loss_cls")] or [(*head, "loss_decode")]
    kinds = {loss: config.type_of(*loss) or "CrossEntropyLoss" for loss in losses}
    sigmoid = {
        loss: config.setting((*loss, "use_sigmoid"), kinds[loss] in ("DiceLoss", "FocalLoss")) for loss in losses
    }
    softmax = [
        loss for loss in losses if "CrossEntropy" in kinds[loss] and not (sigmoid[loss].value or sigmoid[loss].unknown)
    ]
    classifies_masks = kind in _MASK_CLASSIFIERS or config.has(head, "loss_cls")
    names = ["sigmoid" if "CrossEntropy" in kinds[loss] and loss not in softmax else kinds[loss] for loss in losses]
    out_channels = config.setting((*head, "out_channels"))
    is_pixel_head = kind.removesuffix("Head") in _PIXEL_HEADS
    count = Count(
        setting,
        _no_object_overflow if classifies_masks else partial(_overflow, names),
        "training runs, but the spare outputs have no label and no name, and can still be predicted",
        single_output_is_binary=not softmax
        and not classifies_masks
        and (setting.value == 1 or out_channels.value == 1),
        may_be_larger=_predicts_its_own_way(setup, head),
        ignore=None if kind == "KernelUpdateHead" else ignore,
    )
    setup.counts.append(count)
    if is_pixel_head and out_channels.value == setting.value != 1 and not setting.unknown:
        setup.counts.append(Count(out_channels, count.overflow, count.surplus))
    written = {loss: str(config.setting((*loss, "type")).value).removeprefix("mmseg.") for loss in losses}
    stock = [loss for loss in losses if kinds[loss] == "CrossEntropyLoss" and "." not in written[loss]]
    stock = stock if is_pixel_head and "CrossEntropyLoss" not in config.registry.registered else []
    setup.cross_entropies += [(count, loss) for loss in stock]
    indexed: list[Setting] = []
    for loss in losses:
        weights = config.setting((*loss, "class_weight"))
        length = _weight_count(setup, weights) if not setting.unknown else None
        if length is None or (loss not in softmax and "CrossEntropy" in kinds[loss]) or count.single_output_is_binary:
            continue  # with a sigmoid they are `pos_weight`, which is broadcast
        crash = _WEIGHT_CRASH if loss in softmax else f"{kinds[loss]} stops at the first step"
        if classifies_masks or is_pixel_head or length != (count.size or 0) + 1:
            setup.weights.append(Weights(weights, length, (count,), crash, int(classifies_masks), '"no object"'))
        if loss in stock and config.setting((*loss, "reduction"), "mean").value == "mean":
            indexed.append(weights)
    if is_pixel_head:
        switches = tuple(sigmoid[loss] for loss in softmax)
        setup.pixel_heads.append(PixelHead(count, out_channels, switches, tuple(indexed)))


def _weight_bug(request: Request, config: Config) -> Likelihood:
    release = packages.version(request, "mmseg")
    if config.old or (release and (1,) <= release < (1, 2)):
        return Likelihood.NEVER
    for folder in packages.folders(request, "mmseg") if release is None or release >= (1,) else ():
        with suppress(Refusal):
            content = request.files.read(os.path.join(folder, "models", "losses", "cross_entropy_loss.py"))
            is_released = hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest() in _RELEASED_LOSS_FILES
            return Likelihood.CERTAIN if is_released else Likelihood.POSSIBLE
    return Likelihood.CERTAIN


def add_heads(setup: SegSetup, request: Request, quietly: bool) -> None:
    config = setup.config
    skipped = boundary_heads(config)
    for head in _head_addresses(config):
        if head not in skipped and not config.is_stray(head):
            _add_head(setup, head)
    if any(head.indexed_weights for head in setup.pixel_heads):
        setup.weight_bug = _weight_bug(request, config)
    if setup.counts or quietly:
        return
    setup.predicts_classes = config.type_of("model") != "DepthEstimator"
    key = "model.decode_head.num_classes"
    message = f"{key} is not set, so no head was checked" if setup.predicts_classes else "a depth model has no classes"
    setup.unread.append(Unread(message, config.setting(("model", "type")).locate()))
