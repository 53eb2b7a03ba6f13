"""The keys under `model` that depend on the class count."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ...core.adapter import Request
from ...core.effects import crash
from ...core.interpreter.modelling import Class, Function
from ...core.space import Background, Count, Likelihood, Setting, Unread, Weights, unread
from ...core.values import Address, items_of
from ...core.workspace.location import Refusal
from ...core.workspace.source import Span
from ...core.yaml.plain import parse_data
from ..shared.openmmlab import packages
from ..shared.openmmlab.config import Config
from ..shared.openmmlab.registry import type_name
from .conventions import COUNTING, IGNORE, MASK_CLASSIFIER_OVERFLOW, SURPLUS, WRONG_WEIGHT_COUNT, pixel_overflow
from .setup import PixelHead, SegSetup

# These classify whole masks, and score "no object" as one more class. Their `out_channels` is a feature width.
_MASK_CLASSIFIERS = ("MaskFormerHead", "Mask2FormerHead", "SideAdapterCLIPHead")
_PIXEL_HEADS = frozenset(
    "ANN APC ASPP CC DA DDR DM DNL DPT EMA Enc FCN FPN GC ISA LRASPP LightHam NL OCR PID PSA PSP Point SETRMLA "
    "SETRUP Segformer SegmenterMaskTransformer DepthwiseSeparableASPP DepthwiseSeparableFCN UPer".split()
)
# SHA-256 of models/losses/cross_entropy_loss.py as released in 1.2.0 and 1.2.1, and in 1.2.2.
_RELEASED_LOSS_FILES = (
    "250aee87c0eab575d8643222873407381d3ef08b334257c549b0d03be22a5a2d",
    "2d2d024b5ef3a433f784a97cc282ec4b485549fbe4ade93701ac96a2a365ac7a",
)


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
    setup.unread.append(
        Unread(
            f"the class weights in {setting.value} could not be read, so their number was not checked",
            setting.locate(),
            matters=False,
        )
    )
    return None


def _predicts_its_own_way(setup: SegSetup, head: Address) -> bool:
    """A hierarchical head, for one, has outputs for parent classes and cuts them off itself."""
    written = setup.config.get(*head, "type")
    cls = written if isinstance(written, Class) else setup.config.registry.registered.get(type_name(written) or "")
    method = cls and (cls.find("predict_by_feat") or cls.find("forward_test"))
    if isinstance(method, Function) and isinstance(method.origin, Span):
        message = f"{type_name(written)} predicts with its own code, so a count that is too large is not reported"
        setup.unread.append(Unread(message, (method.origin.locate(),), matters=False))
    return isinstance(method, Function)


class _Loss(NamedTuple):
    """One loss of a head."""

    address: Address
    kind: str
    use_sigmoid: Setting

    @property
    def is_softmax(self) -> bool:
        return "CrossEntropy" in self.kind and not (self.use_sigmoid.value or self.use_sigmoid.unknown)

    @property
    def is_sigmoid(self) -> bool:
        return "CrossEntropy" in self.kind and not self.is_softmax


@dataclass(frozen=True)
class _Head:
    """One head's part of the config."""

    config: Config
    address: Address

    def setting(self, key: str, default: object = None) -> Setting:
        return self.config.setting((*self.address, key), default)

    @cached_property
    def kind(self) -> str:
        return self.config.type_of(*self.address) or ""

    @property
    def classifies_masks(self) -> bool:
        return self.kind in _MASK_CLASSIFIERS or self.config.has(self.address, "loss_cls")

    @property
    def scores_pixels(self) -> bool:
        return self.kind.removesuffix("Head") in _PIXEL_HEADS

    @cached_property
    def losses(self) -> list[_Loss]:
        written = [loss for key in ("loss_decode", "loss_cls") for loss in self.config.each(*self.address, key)]
        losses: list[_Loss] = []
        for address in written or [(*self.address, "loss_decode")]:
            kind = self.config.type_of(*address) or "CrossEntropyLoss"
            use_sigmoid = self.config.setting((*address, "use_sigmoid"), kind in ("DiceLoss", "FocalLoss"))
            losses.append(_Loss(address, kind, use_sigmoid))
        return losses

    def is_stock_cross_entropy(self, loss: _Loss) -> bool:
        """Whether it is the framework's own class, and not one of that name from the user or another toolkit."""
        written = str(self.config.setting((*loss.address, "type")).value).removeprefix("mmseg.")
        is_replaced = "." in written or "CrossEntropyLoss" in self.config.registry.registered
        return self.scores_pixels and loss.kind == "CrossEntropyLoss" and not is_replaced


def _count_of(setup: SegSetup, head: _Head, setting: Setting, ignore: Setting) -> Count:
    if head.classifies_masks:
        count = Count(setting, MASK_CLASSIFIER_OVERFLOW, SURPLUS)
    else:
        overflow = pixel_overflow(["sigmoid" if loss.is_sigmoid else loss.kind for loss in head.losses])
        has_one_output = 1 in (setting.value, head.setting("out_channels").value)
        is_binary = has_one_output and not any(loss.is_softmax for loss in head.losses)
        count = Count(setting, overflow, SURPLUS, single_output_is_binary=is_binary)
    may_be_larger = _predicts_its_own_way(setup, head.address)
    return replace(count, may_be_larger=may_be_larger, ignore=None if head.kind == "KernelUpdateHead" else ignore)


def _add_weights(setup: SegSetup, head: _Head, loss: _Loss, count: Count) -> Setting | None:
    """Returns the list, if the loss indexes it with every label."""
    weights = head.config.setting((*loss.address, "class_weight"))
    length = None if count.setting.unknown else _weight_count(setup, weights)
    if length is None or loss.is_sigmoid or count.single_output_is_binary:
        return None  # with a sigmoid they are `pos_weight`, which is broadcast
    if head.classifies_masks or head.scores_pixels or length != (count.size or 0) + 1:
        effect = WRONG_WEIGHT_COUNT if loss.is_softmax else crash(f"training stops at its first step, in {loss.kind}")
        setup.weights.append(Weights(weights, length, (count,), effect, int(head.classifies_masks), '"no object"'))
    is_averaged = head.config.setting((*loss.address, "reduction"), "mean").value == "mean"
    return weights if is_averaged and head.is_stock_cross_entropy(loss) else None


def _add_focal_weights(setup: SegSetup, head: _Head, count: Count) -> None:
    """FocalLoss takes one `alpha` for all classes, or a list with one for each."""
    for loss in (loss for loss in head.losses if loss.kind == "FocalLoss" and not count.single_output_is_binary):
        alpha = head.config.setting((*loss.address, "alpha"))
        if len(weights := items_of(alpha.value) or ()) > 1:
            setup.weights.append(
                Weights(alpha, len(weights), (count,), crash("training stops at its first step, in FocalLoss"))
            )


def _add_pixel_head(setup: SegSetup, head: _Head, count: Count, indexed_weights: tuple[Setting, ...]) -> None:
    out_channels = head.setting("out_channels")
    if out_channels.value == count.setting.value != 1 and not count.setting.unknown:
        setup.counts.append(Count(out_channels, count.overflow, count.surplus))
    setup.cross_entropies += [(count, loss.address) for loss in head.losses if head.is_stock_cross_entropy(loss)]
    switches = tuple(loss.use_sigmoid for loss in head.losses if loss.is_softmax)
    setup.pixel_heads.append(PixelHead(count, out_channels, switches, indexed_weights))


def _add_head(setup: SegSetup, head: _Head) -> None:
    setting = head.setting("num_classes", 150 if head.kind in ("KernelUpdateHead", "MaskFormerHead") else None)
    ignore = head.setting("ignore_index", IGNORE)
    if setting.value is None and not setting.unknown:
        return
    if setup.is_whole(setting) and ignore.unknown:
        setup.unread.append(unread(ignore.key, ignore.unknown))
    if head.classifies_masks and not setup.counts:
        setup.background = Background.AFTER_LAST
    count = _count_of(setup, head, setting, ignore)
    setup.counts.append(count)
    _add_focal_weights(setup, head, count)
    indexed_weights = [_add_weights(setup, head, loss, count) for loss in head.losses]
    if head.scores_pixels:
        _add_pixel_head(setup, head, count, tuple(filter(None, indexed_weights)))


def _weight_bug(request: Request, config: Config) -> Likelihood:
    release = packages.version(request, "mmseg")
    if config.old or (release and (1,) <= release < (1, 2)):
        return Likelihood.NEVER
    if release is None or release >= (1,):
        for folder in packages.folders(request, "mmseg"):
            with suppress(Refusal):
                content = request.files.read(os.path.join(folder, "models", "losses", "cross_entropy_loss.py"))
                is_released = hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest() in _RELEASED_LOSS_FILES
                return Likelihood.CERTAIN if is_released else Likelihood.POSSIBLE
    return Likelihood.CERTAIN


def add_heads(setup: SegSetup, request: Request, quietly: bool) -> None:
    """Add the count of every head. Unless `quietly`, a model without one gets a note."""
    config = setup.config
    skipped = boundary_heads(config)
    for head in _head_addresses(config):
        if head not in skipped and not config.is_stray(head):
            _add_head(setup, _Head(config, head))
    if any(head.indexed_weights for head in setup.pixel_heads):
        setup.weight_bug = _weight_bug(request, config)
    if setup.counts or quietly:
        return
    setup.predicts_classes = config.type_of("model") != "DepthEstimator"
    key = COUNTING.key
    message = (
        f"{key} is not set, so no head was checked"
        if setup.predicts_classes
        else "a depth model has no classes, so there is nothing to check"
    )
    setup.unread.append(Unread(message, config.setting(("model", "type")).locate()))
