"""Follows a label through a mapper that the user wrote, with the tracer that reads plain training scripts."""

from __future__ import annotations

from ...core.census import Place
from ...core.interpreter.modelling import (
    Call,
    Frame,
    Instance,
    Library,
    Model,
    Proxy,
    allowing_any,
    members_of,
    models_in,
)
from ...core.interpreter.program import Program
from ...core.python.source import NodeSpan
from ...core.python.syntax import Operator
from ...core.values import Const, Entry, Map, Seq, Symbol, Unknown, Value, child
from ..shared.labels.routes import Literals, Route
from ..shared.labels.steps import total_shift
from ..shared.labels.symbol import Label
from ..shared.own_loader import EACH, follow
from .mappers import Mapped

_FIELD = "detectron2.field()"


def _holder(span: NodeSpan, **members: Value | None) -> Instance:
    """One of detectron2's objects, of which only these members matter."""
    held = Map({name: Entry(value) for name, value in members.items() if value})
    held.rest = Symbol("detectron2.structure()", span)
    return Instance(None, held, span)


def _as_instances(call: Call) -> Value:
    labels = [child(annotation, "category_id") for annotation in members_of(call.frame, call.required(0, "annos"))]
    return _holder(call.span, gt_classes=labels[0] if len(labels) == 1 else None)


def _new_instances(call: Call) -> Value:
    return _holder(call.span, gt_classes=call.optional(None, "gt_classes"))


def _augmented(call: Call) -> Value:
    """Augmentations move a mask's pixels, and change none."""
    return Seq([call.required(1, "inputs"), Symbol("detectron2.transforms()", call.span)], "tuple")


_MODELS: dict[str, Model] = {
    "transform_instance_annotations": lambda call: call.required(0, "annotation"),
    "filter_empty_instances": lambda call: call.required(0, "instances"),
    "annotations_to_instances": _as_instances,
    "Instances": _new_instances,
    **dict.fromkeys(
        ("AugInput", "StandardAugInput"), lambda call: _holder(call.span, sem_seg=call.optional(None, "sem_seg"))
    ),
    "apply_transform_gens": _augmented,
    "apply_augmentations": _augmented,
    "apply_segmentation": lambda call: call.required(0),
}


class _PresentValues(Proxy):
    """What `numpy.unique` makes of a mask. `values[values != void]` is how a mapper turns them into targets."""

    __slots__ = ("_label", "_test", "void")

    def __init__(self, label: Value, span: NodeSpan) -> None:
        super().__init__("they are the values in a mask", span)
        self._label, self._test = label, Unknown("it is a test of the values in a mask", span)
        self.void: Value | None = None

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        if op != "!=" or self.void or not isinstance(other, Const):
            return None
        self.void = other
        return self._test

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        return self._label if index is self._test else Unknown("this choice among the values is not followed", span)


class _MaskReading:
    """The models with which a mapper opens a mask, pads it and lists its values, and what they saw."""

    def __init__(self, label: Label) -> None:
        self.file, self._label = Const("the mask's file"), label
        self.reads_grey = False
        self.paddings: list[object] = []
        self.present: list[_PresentValues] = []

    def read_image(self, call: Call) -> Value:
        if getattr(call.required(0, "file_name"), "value", None) != self.file.value:
            return Symbol("detectron2.image()", call.span)
        mode = call.plain(1, "format")
        self.reads_grey = mode == "L"
        return self._label if mode in (None, "L") else Unknown("the mask is read in colour", call.span)

    def pad(self, call: Call) -> Value:
        given = call.required(0, "input")
        self.paddings += [call.plain(3, "value", 0)] if isinstance(given, Label) else []
        return given

    def unique(self, call: Call) -> Value:
        if not isinstance(given := call.required(0), Label) or call.values()[1:]:
            return Symbol("numpy.unique()", call.span)
        self.present.append(_PresentValues(given, call.span))
        return self.present[-1]


def _labels_in(result: Value, of_masks: bool) -> Value:
    """All that a model may take its labels from."""
    instances = child(result, "instances")
    found = [child(instances.members if isinstance(instances, Instance) else instances, "gt_classes")]
    found += [child(result, "sem_seg")] if of_masks else []
    lists = (value.items if isinstance(value, Seq) and not value.lost else [value] for value in found if value)
    return Map({"labels": Entry(Seq([label for items in lists for label in items]))})


def follow_mapper(program: Program, mapper: Value, of_masks: bool) -> Mapped | None:
    """What a mapper does to the labels of boxes, or to masks. None if that may be more than adding a number."""
    source = Literals((), Place(program.path))
    label = Label(Route(source, is_mask=of_masks), None)
    masks = _MaskReading(label)

    def load(call: Call) -> Value:
        annotation = Map({"category_id": Entry(label), "iscrowd": Entry(Const(0))})
        annotation.rest = Symbol(_FIELD)
        record = Map({name: Entry(Symbol(_FIELD)) for name in ("file_name", "height", "width", "image_id")})
        if of_masks:
            record.entries["sem_seg_file_name"] = Entry(masks.file)
        else:
            record.entries["annotations"], record.rest = Entry(Seq([annotation])), Symbol(_FIELD)
        if isinstance(mapper, Instance) and "is_train" not in mapper.members.entries:
            call.machine.put(mapper.members, "is_train", Entry(Const(True)))  # the stock mapper's constructor sets it
        return _labels_in(call.invoke(mapper, record), of_masks)

    models = models_in(["detectron2"], _MODELS | {"read_image": masks.read_image})
    models |= {"torch.nn.functional.pad": masks.pad, "numpy.unique": masks.unique} if of_masks else {}
    library = Library(models={name: allowing_any(model) for name, model in models.items()})
    route = follow(program.machine, load, ("labels", EACH), None, library)
    shift = total_shift(route) if isinstance(route, Route) and route.source == source else None
    void = next((values.void for values in masks.present if values.void), None)
    is_padding_void = all(value == getattr(void, "value", 255) for value in masks.paddings)
    if shift is None or (of_masks and (shift or not is_padding_void)):
        return None
    return Mapped(shift, of_masks, masks.reads_grey, void)
