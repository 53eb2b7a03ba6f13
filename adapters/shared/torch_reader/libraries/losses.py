"""Where scores meet labels: the losses, and the other calls that are told the number of classes."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

from .....core.effects import Effect, crash
from .....core.interpreter.modelling import (
    Call,
    Class,
    Frame,
    Instance,
    Model,
    Native,
    Proxy,
    allowing,
    allowing_any,
    any_of,
    options_of,
    parts_of,
)
from .....core.python.source import NodeSpan
from .....core.python.syntax import Operator
from .....core.values import Const, Map, Seq, Symbol, Unknown, UnknownValueError, Value, child, plain
from ...labels.routes import Route
from ...labels.steps import checked
from ...labels.symbol import CASTS, UNCHANGED, label_in
from ...labels.usage import Usage
from ...loaders.stand_ins import put
from ..conventions import Family
from .layers import module_class, sized_by
from .scores import Scores, Target, Width, note_least_width

Kind = Literal["classes", "binary"]
_TORCH: dict[str, tuple[Kind, str]] = {
    "CrossEntropyLoss": ("classes", "cross_entropy"),
    "NLLLoss": ("classes", "nll_loss"),
    "NLLLoss2d": ("classes", "nll_loss"),
    "BCEWithLogitsLoss": ("binary", "binary_cross_entropy_with_logits"),
    "BCELoss": ("binary", "binary_cross_entropy"),
}
_TIMM = ("LabelSmoothingCrossEntropy", "SoftTargetCrossEntropy", "BinaryCrossEntropy")
_METRIC = re.compile(
    r"Multiclass\w+|Accuracy|Precision|Recall|F1|F1Score|FBetaScore|AUROC|AveragePrecision|ConfusionMatrix|JaccardIndex"
    r"|Specificity|CohenKappa|MatthewsCorrCoef|StatScores|CalibrationError|ROC|PrecisionRecallCurve"
    r"|multiclass_\w+|accuracy|precision|recall|f1_score|auroc|confusion_matrix|jaccard_index"
)
_TIMM_OPTIONS = "smoothing target_threshold reduction sum_classes"
_METRIC_OPTIONS = (
    "average multidim_average threshold thresholds normalize beta weights zero_division validate_args n_bins norm "
    "compute_on_cpu dist_sync_on_step sync_on_compute compute_on_step"
)
_MAKING = "making of loss"
_ONE_HOT_CRASH = crash('one_hot stops with "Class values must be smaller than num_classes"')
_METRIC_CRASH = crash("the metric stops when it is updated, since the labels or scores do not fit its num_classes")
INDEX_CRASH = crash('training stops with "index ... is out of bounds"')


class LossOptions(NamedTuple):
    """The call that was given a loss's options, and their places in it. Without a place, `ignore_index` is named."""

    call: Call
    weight_at: int | None
    ignore_at: int | None
    ignored: int | None = -100

    @staticmethod
    def of_torch(call: Call, first: int) -> LossOptions:
        call.allow("weight size_average ignore_index reduce reduction label_smoothing", first)
        call.allow("pos_weight")
        return LossOptions(call, first, first + 2)


@dataclass(frozen=True, eq=False)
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
    ignored: object = None
    """The label that a metric leaves out."""
    layer: Width | None = None
    """Set once it has been given this layer's scores, which must then be exactly as wide."""


class OneHot(Target):
    """Labels after one-hot encoding."""

    __slots__ = ("losses", "tie")

    def __init__(self, losses: Losses, tie: TiedCount, span: NodeSpan) -> None:
        super().__init__("it is a one-hot encoding", span)
        self.losses, self.tie = losses, tie

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        return (
            Native(allowing_any(lambda call: self))
            if name in UNCHANGED | CASTS
            else Symbol(f"torch.Tensor().{name}", span)
        )

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        """With a number, this is label smoothing. With scores it is a loss, such as Dice."""
        if isinstance(other, Scores) and isinstance(self.tie.route, Route):
            self.tie.layer = other.width
            self.losses.meet("classes", Call(frame, span, [other, self]))
        elif isinstance(other, Scores):
            other.note_reliance(frame, span)
        return self if isinstance(other, Const) else Symbol("torch.Tensor()", span)


class Metric(Proxy):
    """A metric object that was given a class count."""

    __slots__ = ("losses", "tie", "top")

    def __init__(self, losses: Losses, tie: TiedCount, top: int, span: NodeSpan) -> None:
        super().__init__("it is a metric", span)
        self.losses, self.tie, self.top = losses, tie, top

    def call(self, call: Call) -> Value:
        route, scores = route_of(call, call.optional(1, "target")), call.optional(0, "preds")
        if not isinstance(self.tie.route, Route):
            self.tie.route = route
        if isinstance(route, Route):
            call.machine.state(Usage).scored.add(route.source)
            self.losses.measured.append(replace(self.tie, route=route))
        if isinstance(scores, Scores):
            self.tie.layer = scores.width
            note_least_width(call.machine, scores.width, self.top, self.tie.width.holder)
        return Symbol("torch.Tensor()", call.span)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        if name in ("update", "forward"):
            return Native(self.call)
        if name in ("to", "cuda", "cpu", "clone"):
            return Native(allowing_any(lambda call: self))
        return Symbol(f"torchmetrics.Metric().{name}", span)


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
    return Unknown("adapt could not trace them back to a file", (labels and labels.origin) or call.span)


def _detection_labels(call: Call, targets: Value) -> Value | None:
    if parts := parts_of(call.frame, targets):
        targets = any_of(call.frame, parts)
    elif isinstance(targets, Seq) and targets.items:
        targets = targets.items[0]
    return child(targets, "labels")


def _keep_options(loss: Instance, call: Call) -> None:
    put(call, loss, **{_MAKING: Const(LossOptions.of_torch(call, 0))})


class Losses:
    """Models of the losses and metrics, which note where scores meet labels."""

    def __init__(self) -> None:
        self.uses: list[LossCall] = []
        self.ties: list[TiedCount] = []
        self.encodings: list[TiedCount] = []
        self.measured: list[TiedCount] = []
        """Each metric, once for each time that it is given labels."""
        self.classes: dict[str, Class] = {}
        self.models: dict[str, Model] = {"torch.*.one_hot": self._one_hot, "timm.*.Mixup": self._mixup}
        for name, (kind, function) in _TORCH.items():
            self.models[f"torch.*.{function}"] = partial(self._function, kind)
            self.classes[name] = module_class(name, partial(self._forward, kind), __init__=_keep_options)
        for name in _TIMM:
            self.models[f"timm.*.{name}"] = allowing(_TIMM_OPTIONS, lambda call: self._module(call, None, INDEX_CRASH))
        for name in ("DiceLoss", "JaccardLoss", "TverskyLoss"):
            self.models[f"segmentation_models_pytorch.*.{name}"] = partial(self._overlap_loss, name)
        self.models["segmentation_models_pytorch.*.SoftCrossEntropyLoss"] = self._soft_cross_entropy

    def _function(self, kind: Kind, call: Call) -> Value:
        return self.meet(kind, call, LossOptions.of_torch(call, 2))

    def _soft_cross_entropy(self, call: Call) -> Value:
        call.allow("reduction smooth_factor ignore_index", 0)
        return self._module(call, LossOptions(call, None, 2), INDEX_CRASH)

    def must_equal(self, width: Width, scores: Value, effect: Effect) -> None:
        """Note a count that must be the width of these scores."""
        if isinstance(scores, Scores) and scores.width.key != width.key:
            self.tie(width, effect).layer = scores.width

    def note(self, call: Call, use: LossCall) -> Value:
        """Keep one meeting of scores and labels, and give the loss that comes of it."""
        call.machine.mark_training_step()
        self.uses.append(use)
        return Symbol("torch.loss()", call.span)

    def meet(
        self, kind: Kind, call: Call, options: LossOptions | None = None, on_overflow: Effect | None = None
    ) -> Value:
        scores, labels = call.required(0, "input"), call.optional(1, "target")
        # A model that gives a tuple in one mode would stop in the loss, so only its other outputs can be meant.
        possible = [option for option in options_of(call.frame, scores) if not isinstance(option, Seq | Map)]
        if len({option.width.value if isinstance(option, Scores) else option for option in possible}) == 1:
            meetings = (replace(call, args=[option, labels or Const(None)], kwargs={}) for option in possible)
            return list(map(partial(self.meet, kind, options=options, on_overflow=on_overflow), meetings))[-1]
        if isinstance(scores, Scores):
            width = scores.width
        elif isinstance(scores, Unknown):
            width = Unknown(scores.reason, scores.origin or call.span)
        else:
            width = Unknown("adapt found no layer that makes this output", call.span)
        per_pixel = isinstance(scores, Scores) and scores.is_map
        if isinstance(labels, OneHot) and labels.tie.route:
            labels.tie.is_target = True
            return self.note(
                call,
                LossCall("classes", (width,), labels.tie.route, call.span, None, labels.tie.on_overflow, per_pixel),
            )
        return self.note(
            call, LossCall(kind, (width,), route_of(call, labels), call.span, options, on_overflow, per_pixel)
        )

    def detects(self, call: Call, family: Family, widths: list[Width | Unknown], targets: Value) -> Value:
        return self.note(
            call, LossCall(family, tuple(widths), route_of(call, _detection_labels(call, targets)), call.span)
        )

    def _forward(self, kind: Kind, loss: Instance, call: Call) -> Value:
        options, changed = loss.members.get(_MAKING), loss.members.entries.keys() & {"ignore_index", "weight"}
        if isinstance(options, Unknown) or changed:
            call.machine.note_gap(Unknown("the options of this loss are changed after it is made", call.span))
            return self.meet(kind, replace(call, args=[call.required(0, "input"), options or Const(None)], kwargs={}))
        return self.meet(kind, call, getattr(options, "value", None))

    def _module(
        self, making: Call, options: LossOptions | None, effect: Effect | None, kind: Kind = "classes"
    ) -> Value:
        return making.invoke(module_class("Loss", lambda instance, call: self.meet(kind, call, options, effect)))

    def _overlap_loss(self, loss: str, call: Call) -> Value:
        call.allow("mode classes log_loss from_logits smooth", 0)
        call.allow("eps alpha beta gamma")
        mode, ignore_at = call.required(0, "mode"), None if loss == "JaccardLoss" else 5
        call.optional(ignore_at, "ignore_index")
        name = (mode.name if isinstance(mode, Symbol) else str(plain(mode))).lower()
        if "multiclass" in name:
            return self._module(call, LossOptions(call, None, ignore_at, ignored=None), _ONE_HOT_CRASH)
        if "binary" in name and not call.optional(ignore_at, "ignore_index"):
            return self._module(call, None, None, "binary")
        return Symbol("segmentation_models_pytorch.losses()", call.span)

    def tie(self, width: Width, on_overflow: Effect) -> TiedCount:
        """Note a count outside the model."""
        self.ties.append(TiedCount(width, on_overflow))
        return self.ties[-1]

    def _one_hot(self, call: Call) -> Value:
        width = sized_by(call, "one_hot", 1, "num_classes", -1)
        if width.value == -1:
            return Unknown("one_hot without num_classes takes its size from the highest label of each batch", call.span)
        tie = self.tie(width, _ONE_HOT_CRASH)
        tie.route = route_of(call, call.optional(0, "tensor"))
        self.encodings.append(tie)
        return OneHot(self, tie, call.span)

    def _mixup(self, making: Call) -> Value:
        making.allow("mixup_alpha cutmix_alpha cutmix_minmax prob switch_prob mode correct_lam label_smoothing", 0)
        making.allow("num_classes")

        def mix(call: Call) -> Value:
            tie = self.tie(sized_by(making, "Mixup", None, "num_classes", 1000), INDEX_CRASH)
            tie.route = route_of(call, call.optional(1, "target"))
            return Seq([Symbol("torch.Tensor()", call.span), OneHot(self, tie, call.span)], "tuple")

        return Native(mix)

    def _metric(self, name: str, call: Call) -> Value:
        call.allow(_METRIC_OPTIONS)
        is_class = name[0].isupper()
        at = {"Multiclass": 0, "multiclass": 2}.get(name[:10])
        width, task = sized_by(call, name, at, "num_classes"), call.optional(0 if is_class else 2, "task")
        if width.entry is None or (at is None and getattr(task, "value", None) in ("binary", "multilabel")):
            call.allow_any()
            call.machine.recorded.append((f"torchmetrics.{name}", call))
            return Symbol(f"torchmetrics.{getattr(task, 'value', name)}()", call.span)
        tie = self.tie(width, _METRIC_CRASH)
        tie.ignored = call.plain(None, "ignore_index")
        metric = Metric(self, tie, call.plain(None, "top_k") or 1, call.span)
        return metric if is_class else metric.call(call)

    def metric(self, name: str) -> Native | None:
        """A class or function of torchmetrics, by its own name."""
        return Native(partial(self._metric, name)) if _METRIC.fullmatch(name) else None
