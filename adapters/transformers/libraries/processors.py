"""Image processors. They pass a box's class on as it is, and change a mask only with `do_reduce_labels`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ....core.census import Census, Id
from ....core.interpreter.modelling import Call, Instance, Part, many
from ....core.numbering import Convert, DropZero
from ....core.values import Const, Entry, Map, Seq, Unknown, UnknownValueError, Value, child, plain
from ...shared.labels.routes import Op, Route
from ...shared.labels.symbol import Label, label_in
from ...shared.labels.unfollowed import Stopped, passed_on
from ...shared.loaders.stand_ins import put, stock_class
from ..conventions import VOID
from ..pretrained import PROCESSOR_FILE, Pretrained, find_pretrained, json_in
from .batches import batch_of, one_item

_MAKING = "making of processor"
OPTIONS = ("do_reduce_labels", "ignore_index", "reduce_labels")
_MAKES_ONE_MASK_PER_CLASS = re.compile(r"(?i)mask2?former|oneformer|eomt")
_PICTURES = "pixel_values pixel_mask"


@dataclass(frozen=True)
class ReduceAll(DropZero):
    """`do_reduce_labels` as Mask2Former has it: 0 becomes `zero_to`, and every other value loses 1, even 255."""

    zero_to: int = VOID

    def converter(self, census: Census) -> Convert:
        def convert(value: Id) -> Id:
            if not self.active or not isinstance(value, int):
                return value
            return value - 1 if value else self.zero_to

        return convert


@dataclass(frozen=True, eq=False)
class Making:
    """Where a processor comes from. `saved` is its checkpoint's file, and None if that is not on this machine."""

    call: Call
    checkpoint: Pretrained | None
    saved: Mapping[str, Any] | None
    splits_masks: bool
    """It gives one binary mask and one label for each value, as Mask2Former needs."""


@dataclass(frozen=True)
class MaskHandling:
    """What one processor does to masks. It is the `operand` of that step of a route."""

    step: DropZero
    ignored: object
    making: Making = field(repr=False)
    written: Mapping[str, Entry] = field(repr=False)
    """The OPTIONS that the script gives it."""

    def is_assumed(self, option: str) -> bool:
        return option not in self.written and self.making.saved is None


def handling_of(route: Route | Unknown) -> MaskHandling | None:
    """That of the last processor that these labels went through."""
    operands = [op.operand for op in route.ops] if isinstance(route, Route) else []
    return next((operand for operand in reversed(operands) if isinstance(operand, MaskHandling)), None)


def _handling(processor: Instance, making: Making, call: Call) -> MaskHandling:
    """Raises UnknownValueError."""
    written = {name: entry for name in OPTIONS if (entry := processor.members.entries.get(name))}
    written |= {name: entry for name in OPTIONS if (entry := call.entry(None, name))}
    written = {
        name: entry for name, entry in written.items() if name == "ignore_index" or plain(entry.value) is not None
    }
    stock = {"ignore_index": VOID} if making.saved is None else making.saved
    reduces, ignored = (plain(written[name].value) if name in written else stock.get(name) for name in OPTIONS[:2])
    if not making.splits_masks:
        return MaskHandling(DropZero(bool(reduces)), None, making, written)
    step = ReduceAll(bool(reduces), zero_to=ignored if type(ignored) is int else VOID)
    return MaskHandling(step, ignored, making, written)


def _processed_masks(processor: Instance, making: Making, call: Call, masks: Value) -> Value:
    instances = call.optional(2 if making.splits_masks else None, "instance_id_to_semantic_id")
    if instances and not isinstance(instances, Const):
        return Stopped("instance_id_to_semantic_id is not followed", call.span)
    try:
        handling, label = _handling(processor, making, call), label_in(call.frame, masks)
        if label is None:
            return passed_on(one_item(call, masks), call.span)
        convert = handling.step.converter(Census())
        step = Op(lambda value, raw: convert(value), call.span, None if handling.step.active else 0, operand=handling)
        route = replace(label.route.then(step), site=None, is_picture=False, in_bytes=False, is_reshaped=True)
    except UnknownValueError as gap:
        return Stopped(gap.unknown.reason, gap.unknown.origin or call.span)
    return Label(replace(route, is_batched=True), call.span)


def _class_labels(call: Call, annotations: Value) -> Value:
    """From one picture's annotations in COCO's form, or from a list of such."""
    objects = child(one_item(call, annotations), "annotations")
    found = objects and child(one_item(call, objects), "category_id")
    return found or Stopped("these annotations are not in a form that is followed", call.span)


def _process(processor: Instance, call: Call) -> Value:
    made, second = processor.members.get(_MAKING), call.optional(1)
    annotations, masks = call.optional(None, "annotations"), call.optional(None, "segmentation_maps")
    if second and not isinstance(second, Const) and not call.rest:
        annotations, masks = (second, None) if isinstance(one_item(call, second), Map) else (None, second)
    call.allow(" ".join(call.kwargs))  # the others are about pictures
    if not isinstance(made, Const):
        return made or Unknown("the processor was not set up", call.span)
    if annotations and not isinstance(annotations, Const):
        target = batch_of(
            call, "size image_id boxes area iscrowd orig_size masks", class_labels=_class_labels(call, annotations)
        )
        targets = Seq([target]) if isinstance(annotations, Map) else many([Part(target)], call.span)
        return batch_of(call, _PICTURES, labels=targets)
    if masks is None or isinstance(masks, Const):
        return batch_of(call, _PICTURES)
    labels = _processed_masks(processor, made.value, call, masks)
    if made.value.splits_masks:
        return batch_of(
            call, f"{_PICTURES} mask_labels text_inputs task_inputs", class_labels=many([Part(labels)], call.span)
        )
    return batch_of(call, "pixel_values", labels=labels)


_PROCESSOR = stock_class(
    "Processor", "transformers.Processor", dict.fromkeys(("__call__", "preprocess", "encode_inputs"), _process)
)


def _made(class_name: str, call: Call, checkpoint: Pretrained | None, saved: Mapping[str, Any] | None) -> Value:
    call.allow(" ".join(call.kwargs))
    hints = [class_name]
    if class_name.startswith("Auto") and checkpoint:
        stated = [(saved or {}).get(key) for key in ("image_processor_type", "feature_extractor_type")]
        hints = [next(filter(None, [*stated, checkpoint.model_type, checkpoint.name]))]
    processor = Instance(
        _PROCESSOR, Map({name: call.kwargs[name] for name in OPTIONS if name in call.kwargs}), call.span
    )
    put(
        call,
        processor,
        **{_MAKING: Const(Making(call, checkpoint, saved, bool(_MAKES_ONE_MASK_PER_CLASS.search(str(hints)))))},
    )
    return processor


def new_processor(class_name: str, call: Call) -> Value:
    """The model of a processor's constructor."""
    return _made(class_name, call, None, {})


def loaded_processor(class_name: str, call: Call) -> Value:
    """The model of a processor's `from_pretrained`."""
    checkpoint = find_pretrained(call, call.optional(0, "pretrained_model_name_or_path"))
    return _made(class_name, call, checkpoint, json_in(call, checkpoint.folder, PROCESSOR_FILE))
