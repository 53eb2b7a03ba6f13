"""The models with a head for classes: how each is built, and what its own loss gets."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from ....core.interpreter.modelling import Call, Frame, Instance, Native, allowing_any, shallow_copy
from ....core.python.source import NodeSpan
from ....core.space import Purpose
from ....core.values import Const, Entry, Symbol, Unknown, Value, child
from ...shared.labels.symbol import label_in
from ...shared.torch_reader.libraries.checkpoints import Continuations
from ...shared.torch_reader.libraries.losses import LossCall, Losses, route_of
from ...shared.torch_reader.libraries.scores import Scores, Width
from ...shared.torch_reader.libraries.zoo import Zoo
from ..conventions import RESHAPE_STOPS, HeadKind, Task, kind_of, plain_type, task_of
from ..pretrained import NEW_WEIGHTS, Pretrained, find_pretrained
from .batches import one_item
from .configs import Labelling, class_called, labelling_of, loaded_config

_PARTS = ("decode_head", "auxiliary_head", "segmentation_head", "head", "model")
_NAMES_A_HEAD = re.compile(r"class|cls|score|head|proj|criterion")
_IN_SEQUENCE = (None, "resnet", "regnet")  # their classifier flattens first
_REPLACED = "pass the number as num_labels, and leave the classifier in place, so that the saved config is right too"


class Output(Scores):
    """What a classifier or a segmenter returns: a mapping, of which only the logits matter here."""

    __slots__ = ()

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        return Native(allowing_any(lambda call: self)) if name == "get" else super().attribute(frame, name, span)


@dataclass(eq=False)
class Head:
    """One model's head, as the script builds it and then uses it."""

    kind: HeadKind
    model_type: str | None
    built: Labelling
    making: Call
    weights: Pretrained
    config: Instance
    settings: dict[Hashable, Entry]
    """The config's attributes when the model was built."""
    at_loss: Labelling | None = None
    """The config when the model's own loss was last given labels."""
    uses: list[LossCall] = field(default_factory=list[LossCall])
    """Each time that it was."""

    @property
    def owner(self) -> str:
        return class_called(self.making)

    @property
    def is_regression(self) -> bool:
        problem = self.settings.get("problem_type")
        problem = getattr(problem.value, "value", "?") if problem else self.built.checkpoint.config.get("problem_type")
        return self.kind.task is Task.CLASSES and problem not in (None, "single_label_classification")


def _is_rebuilt(part: Value | None, stock: set[Value]) -> bool:
    """Whether the script has put a layer of its own, or something unknown, where a head may be."""
    if not isinstance(part, Instance):
        return False
    for name, (value, _, _) in part.members.entries.items():
        if value not in stock and not isinstance(value, Const) and _NAMES_A_HEAD.search(str(name)):
            return True
        if value in stock and value is not part and _is_rebuilt(value, stock):
            return True
    return False


def _labels_of(call: Call, task: Task) -> Value | None:
    if task is Task.MASKS:
        return call.optional(2, "class_labels")
    given = call.optional(None, "labels") or next((arg for arg in call.args[1:] if label_in(call.frame, arg)), None)
    if given is None or isinstance(given, Const):
        return None
    return child(one_item(call, given), "class_labels") or given if task is Task.BOXES else given


class Models:
    """Models of the classes named `...For<Task>`. `heads` has each by the keys of the layers that gave its scores."""

    def __init__(self, zoo: Zoo, losses: Losses) -> None:
        self._zoo, self._losses = zoo, losses
        self.heads: dict[Hashable, Head] = {}

    def loaded(self, class_name: str, call: Call) -> Value:
        """The model of `from_pretrained`. It copies a config that it is given."""
        call.allow("ignore_mismatched_sizes")
        call.machine.state(Continuations).note(call, Purpose.EVALUATE, 0, "pretrained_model_name_or_path")
        weights = find_pretrained(call, call.optional(0, "pretrained_model_name_or_path"))
        given = call.optional(None, "config")
        if given is None or isinstance(given, Const):
            named = find_pretrained(call, given) if given and given.value else weights
            return self._built(class_name, call, loaded_config(call, named), weights)
        call.allow(" ".join(name for name in call.kwargs if "label" not in name))
        copy = Instance(given.cls, shallow_copy(given.members), given.origin) if isinstance(given, Instance) else given
        return self._built(class_name, call, copy, weights)

    def new(self, class_name: str, call: Call) -> Value:
        """The model of the constructor and of `from_config`."""
        call.allow("trust_remote_code attn_implementation dtype torch_dtype")
        return self._built(class_name, call, call.required(0, "config"), NEW_WEIGHTS)

    def _built(self, class_name: str, call: Call, config: Value, weights: Pretrained) -> Value:
        state, task = labelling_of(config), task_of(class_name)
        if state is None or task is None or not isinstance(config, Instance):
            return config if type(config) is Unknown else Unknown("its config is not followed", call.span)
        prefix = class_name.rpartition("For")[0]
        model_type = state.model_type if prefix == "AutoModel" else prefix
        kind = kind_of(task, model_type)
        if kind is None or "auto_map" in state.checkpoint.config or plain_type(model_type or "") == "timmwrapper":
            call.allow_any()
            return Unknown(f"the loss of {model_type or 'this model'} is not known", call.span)
        head = Head(
            kind, model_type and plain_type(model_type), state, call, weights, config, {**config.members.entries}
        )
        self.heads[state.width.key] = head
        return self._classifier(head, call) if task is Task.CLASSES else self._with_parts(head, call)

    def _classifier(self, head: Head, call: Call) -> Value:
        layer = self._zoo.layer(head.built.width)
        last = self._zoo.sequence(call, layer, 1) if head.model_type in _IN_SEQUENCE else layer

        def forward(model: Instance, later: Call) -> Value:
            if model.members.get("classifier") is last and _is_rebuilt(last, {layer}):
                return self._scored(head, model, later, Unknown("a part of its head is replaced", model.origin))
            return self._scored(head, model, later, self._zoo.scores("classifier", model, later))

        return self._zoo.model(call, forward, classifier=last, config=head.config)

    def _with_parts(self, head: Head, call: Call) -> Value:
        """A segmenter or a detector, with enough of its parts to see that one is replaced."""
        layer, decoder = self._zoo.layer(head.built.width, "Conv2d"), self._zoo.holding()
        parts = {name: self._zoo.holding(classifier=layer, decoder=decoder) for name in _PARTS}
        stock: set[Value] = {layer, decoder, *parts.values()}

        def forward(model: Instance, later: Call) -> Value:
            last = parts["decode_head"].members.get("classifier") or layer
            known = stock | {last} if head.model_type == "segformer" else stock
            if _is_rebuilt(model, known):
                return self._scored(head, model, later, Unknown("a part of its head is replaced", model.origin))
            return self._scored(head, model, later, later.invoke(last, Symbol("torch.Tensor()")))

        return self._zoo.model(call, forward, config=head.config, **parts)

    def _scored(self, head: Head, model: Instance, call: Call, scores: Value) -> Value:
        """One call of the model. No argument but the labels bears on them."""
        labels, family = _labels_of(call, head.kind.task), head.kind.family
        call.allow_any()
        if isinstance(scores, Scores):
            self.heads[scores.width.key] = head
        if labels and not isinstance(labels, Const):
            self._meet(head, labelling_of(model.members.get("config")), call, scores, labels)
        if family or not isinstance(scores, Scores):
            return Symbol("transformers.output()", call.span) if family else scores
        return Output(scores.width, scores.is_map, call.span)

    def _meet(self, head: Head, now: Labelling | None, call: Call, scores: Value, labels: Value) -> None:
        head.at_loss, route = now, route_of(call, labels)
        width: Width | Unknown = scores.width if isinstance(scores, Scores) else _as_gap(scores, call)
        is_single = getattr(width, "value", None) == 1
        # One output is a fault only where the labels are known to be classes.
        are_classes = not isinstance(route, Unknown) and (
            route.source.declares_names or any(op.table for op in route.ops)
        )
        if head.is_regression or (head.kind.task is Task.CLASSES and is_single and not are_classes):
            route = Unknown("the model learns them as numbers, or several at once, and not as classes", call.span)
        kind = head.kind.family or ("binary" if is_single and head.kind.one_output_is_binary else "classes")
        head.uses.append(LossCall(kind, (width,), route, call.span, per_pixel=head.kind.task is Task.PIXELS))
        self._losses.note(call, head.uses[-1])
        if now and head.kind.task is Task.CLASSES and getattr(width, "key", None) != head.built.width.key:
            self._losses.must_equal(replace(now.width, fixed_because=_REPLACED), scores, RESHAPE_STOPS)

    def note_unused(self) -> None:
        """A model that no label was seen to reach still has its count."""
        if not self._losses.uses and len(heads := set(self.heads.values())) == 1:
            head = heads.pop()
            gap = Unknown("they were not seen to reach the model, or a loss of torch's", head.making.span)
            width, per_pixel = head.built.width, head.kind.task is Task.PIXELS
            if list(self.heads) == [width.key]:
                self._losses.uses.append(
                    LossCall(head.kind.family or "classes", (width,), gap, head.making.span, per_pixel=per_pixel)
                )


def _as_gap(scores: Value, call: Call) -> Unknown:
    reason = scores.reason if isinstance(scores, Unknown) else "adapt found no layer that makes this output"
    return Unknown(reason, scores.origin or call.span)
