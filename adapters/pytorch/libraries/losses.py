"""Where scores meet labels: the losses, and the other calls that are told the number of classes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from ....core.effects import Effect, crash
from ....core.interpreter.modelling import Call, Class, Frame, Instance, Model, Native, Proxy, any_of, parts_of
from ....core.python.source import NodeSpan
from ....core.python.syntax import Operator
from ....core.values import Const, Seq, Symbol, Unknown, UnknownValueError, Value, child
from ..conventions import Family
from ..labels.routes import Route
from ..labels.symbol import CASTS, UNCHANGED, label_in
from ..labels.usage import Usage
from .layers import Scores, Width, module_class, sized_by
from .stand_ins import put

Kind = Literal["classes", "binary"]
_TORCH: dict[str, tuple[Kind, str]] = {
    "CrossEntropyLoss": ("classes", "cross_entropy"),
    "NLLLoss": ("classes", "nll_loss"),
    "BCEWithLogitsLoss": ("binary", "binary_cross_entropy_with_logits"),
    "BCELoss": ("binary", "binary_cross_entropy"),
}
_TIMM = ("LabelSmoothingCrossEntropy", "SoftTargetCrossEntropy", "BinaryCrossEntropy")
_METRIC = re.compile(
    r"Multiclass\w+|Accuracy|Precision|Recall|F1|F1Score|FBetaScore|AUROC|AveragePrecision|ConfusionMatrix|JaccardIndex"
    r"|Specificity|CohenKappa|MatthewsCorrCoef|StatScores|CalibrationError|ROC|PrecisionRecallCurve"
    r"|multiclass_\w+|accuracy|precision|recall|f1_score|auroc|confusion_matrix|jaccard_index"
)
_MAKING = "making of loss"
_ONE_HOT_CRASH = crash('one_hot stops with "Class values must be smaller than num_classes"')
_METRIC_CRASH = crash("the metric stops when it is updated, since the labels or scores do not fit its num_classes")
_INDEX_CRASH = crash('training stops with "index ... is out of bounds"')


class LossOptions(NamedTuple):
    """The call that was given a loss's options. Without `first`, `ignore_index` is the only one, and is named."""

    call: Call
    first: int | None
    ignored: int | None = -100


@dataclass(frozen=True)
class LossCall:
    """One meeting of scores and labels. `on_overflow` is set if a bad label does not end in torch's usual message."""

    kind: Kind | Family
    widths: tuple[Width | Unknown, ...]
    route: Route | Unknown
    span: NodeSpan
    options: LossOptions | None = None
    on_overflow: Effect | None = None
    per_pixel: bool = False


@dataclass
class TiedCount:
    """A `num_classes` outside the model. `route` is set once it has been given labels."""

    width: Width
    on_overflow: Effect
    route: Route | Unknown | None = None
    is_target: bool = False


class OneHot(Proxy):
    """Labels after one-hot encoding."""

    __slots__ = ("tie",)

    def __init__(self, tie: TiedCount, span: NodeSpan) -> None:
        super().__init__("it is a one-hot encoding", span)
        self.tie = tie

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        return Native(lambda call: self) if name in UNCHANGED | CASTS else Symbol(f"torch.Tensor().{name}", span)

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        """With a number, this is label smoothing."""
        return self if isinstance(other, Const) else Symbol("torch.Tensor()", span)


class Metric(Proxy):
    """A metric object that was given a class count."""

    __slots__ = ("tie",)

    def __init__(self, tie: TiedCount, span: NodeSpan) -> None:
        super().__init__("it is a metric", span)
        self.tie = tie

    def call(self, call: Call) -> Value:
        route = route_of(call, call.optional(1, "target"))
        if not isinstance(self.tie.route, Route):
            self.tie.route = route
        if isinstance(route, Route):
            call.machine.state(Usage).scored.add(route.source)
        return Symbol("torch.Tensor()", call.span)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        if name in ("update", "forward"):
            return Native(self.call)
        return (
            Native(lambda call: self)
            if name in ("to", "cuda", "cpu", "clone")
            else Symbol(f"torchmetrics.Metric().{name}", span)
        )


def route_of(call: Call, labels: Value | None) -> Route | Unknown:
    """The route of the labels in a value, or why it is not known."""
    try:
        if label := labels and label_in(call.frame, labels):
            return checked(call, label.route)
    except UnknownValueError as gap:
        return gap.unknown
    lost = labels.lost if isinstance(labels, Seq) else labels
    if isinstance(lost, Unknown):
        return Unknown(lost.reason, lost.origin or call.span)
    return Unknown("they are not read from a file in a way that is followed", (labels and labels.origin) or call.span)


def checked(call: Call, route: Route) -> Route | Unknown:
    """The route, unless a loop passes over some of its samples, perhaps by another field than the label."""
    guard = call.machine.state(Usage).filtered.get(route.source.where)
    return guard if guard and not any(op.skips for op in route.ops) else route


def _detection_labels(call: Call, targets: Value) -> Value | None:
    if parts := parts_of(call.frame, targets):
        targets = any_of(call.frame, parts)
    elif isinstance(targets, Seq) and targets.items:
        targets = targets.items[0]
    return child(targets, "labels")


class Losses:
    """Models of the losses and metrics, which note where scores meet labels."""

    def __init__(self) -> None:
        self.uses: list[LossCall] = []
        self.ties: list[TiedCount] = []
        self.encodings: list[TiedCount] = []
        self.classes: dict[str, Class] = {}
        self.models: dict[str, Model] = {"torch.*.one_hot": self._one_hot, "timm.*.Mixup": self._mixup}
        for name, (kind, function) in _TORCH.items():
            self.models[f"torch.*.{function}"] = lambda call, kind=kind: self.meet(kind, call, LossOptions(call, 2))
            self.classes[name] = module_class(
                name,
                partial(self._forward, kind),
                __init__=lambda instance, call: put(call, instance, **{_MAKING: Const(call)}),
            )
        for name in _TIMM:
            self.models[f"timm.*.{name}"] = lambda call: self._module(call, None, _INDEX_CRASH)
        for name in ("DiceLoss", "JaccardLoss", "TverskyLoss"):
            self.models[f"segmentation_models_pytorch.*.{name}"] = self._overlap_loss
        self.models["segmentation_models_pytorch.*.SoftCrossEntropyLoss"] = lambda call: self._module(
            call, LossOptions(call, None), _INDEX_CRASH
        )

    def _note(self, call: Call, use: LossCall) -> Value:
        call.machine.mark_training_step()
        self.uses.append(use)
        return Symbol("torch.loss()", call.span)

    def meet(
        self, kind: Kind, call: Call, options: LossOptions | None = None, on_overflow: Effect | None = None
    ) -> Value:
        scores, labels = call.required(0, "input"), call.optional(1, "target")
        if isinstance(scores, Scores):
            width = scores.width
        elif isinstance(scores, Unknown):
            width = Unknown(scores.reason, scores.origin or call.span)
        else:
            width = Unknown("it is no layer's output", call.span)
        per_pixel = isinstance(scores, Scores) and scores.is_map
        if isinstance(labels, OneHot) and labels.tie.route:
            labels.tie.is_target = True
            return self._note(
                call,
                LossCall("classes", (width,), labels.tie.route, call.span, None, labels.tie.on_overflow, per_pixel),
            )
        return self._note(
            call, LossCall(kind, (width,), route_of(call, labels), call.span, options, on_overflow, per_pixel)
        )

    def detects(self, call: Call, family: Family, widths: list[Width | Unknown], targets: Value) -> Value:
        return self._note(
            call, LossCall(family, tuple(widths), route_of(call, _detection_labels(call, targets)), call.span)
        )

    def _forward(self, kind: Kind, loss: Instance, call: Call) -> Value:
        making = getattr(loss.members.get(_MAKING), "value", None)
        return self.meet(kind, call, making and LossOptions(making, 0))

    def _module(self, making: Call, options: LossOptions | None, on_overflow: Effect) -> Value:
        return making.invoke(
            module_class("Loss", lambda instance, call: self.meet("classes", call, options, on_overflow))
        )

    def _overlap_loss(self, call: Call) -> Value:
        mode = call.required(0, "mode")
        name = mode.name if isinstance(mode, Symbol) else str(getattr(mode, "value", ""))
        if "multiclass" not in name.lower():
            return Symbol("segmentation_models_pytorch.losses()", call.span)
        return self._module(call, LossOptions(call, None, ignored=None), _ONE_HOT_CRASH)

    def _tie(self, width: Width, on_overflow: Effect) -> TiedCount:
        self.ties.append(TiedCount(width, on_overflow))
        return self.ties[-1]

    def _one_hot(self, call: Call) -> Value:
        width = sized_by(call, "one_hot", 1, "num_classes", -1)
        if width.value == -1:
            return Unknown("the width of this encoding depends on the batch", call.span)
        tie = self._tie(width, _ONE_HOT_CRASH)
        tie.route = route_of(call, call.optional(0, "tensor"))
        self.encodings.append(tie)
        return OneHot(tie, call.span)

    def _mixup(self, making: Call) -> Value:
        def mix(call: Call) -> Value:
            tie = self._tie(sized_by(making, "Mixup", None, "num_classes", 1000), _INDEX_CRASH)
            tie.route = route_of(call, call.optional(1, "target"))
            return Seq([Symbol("torch.Tensor()", call.span), OneHot(tie, call.span)], "tuple")

        return Native(mix)

    def metric(self, name: str) -> Native | None:
        """A class or function of torchmetrics, by its own name."""

        def model(call: Call) -> Value:
            width = sized_by(call, name, 0 if name.startswith("Multiclass") else None, "num_classes")
            task = call.optional(0 if name[0].isupper() else 2, "task")
            if width.entry is None or getattr(task, "value", None) in ("binary", "multilabel"):
                call.machine.recorded.append((f"torchmetrics.{name}", call))
                return Symbol(f"torchmetrics.{name}()", call.span)
            metric = Metric(self._tie(width, _METRIC_CRASH), call.span)
            return metric if name[0].isupper() else metric.call(call)

        return Native(model) if _METRIC.fullmatch(name) else None
