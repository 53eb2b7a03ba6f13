"""Sees every call that the script makes, for what no model of a single function can tell."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

from .....core.interpreter.modelling import Call, Class, Dispatch, Function, Instance
from .....core.python.syntax import function_called, method_called
from .....core.values import Map, Seq, Symbol, Unknown, UnknownValueError, Value
from ...labels.symbol import CASTS, UNCHANGED, Label
from ...labels.unfollowed import Stopped
from ...labels.usage import Meeting, Usage
from ...loaders.datasets import Loader
from ..libraries.scores import Scores, Width
from ..libraries.zoo import Zoo

_CHANGE_THE_FIRST = frozenset(
    "copyto put put_along_axis fill_diagonal at fillPoly fillConvexPoly floodFill drawContours rectangle circle "
    "ellipse line polylines Draw".split()
)
_KEEP_VALUES = (UNCHANGED | CASTS) - {"copy"}
_ONLY_LOOK = ("matplotlib.", "seaborn.", "wandb.", "logging.", "torch.utils.tensorboard.", "tensorboardX.")
_JUDGE_ANY_LABEL = ("sklearn.metrics.", "timm.utils.", "torchmetrics.binary", "torchmetrics.classification.Binary")
_FOR_ANY_WIDTH = frozenset(
    "append extend add log log_dict gather_for_metrics backward scale zeros_like ones_like exp isnan isfinite".split()
)
_INDEXING = frozenset("scatter scatter_ scatter_add_ gather index_select take_along_dim".split())


_COUNT_PARAMETER = re.compile(r"(?i)(n|nb|num|number_of|out)_?(class(es)?|labels)|class(es)?_?num|classes|nc")
_NO_MODEL = re.compile(r"(?i)loss|criterion|metric|accuracy|iou|dice|matrix|one_?hot|data|mix|eval|transform|format")


_OF_A_BACKBONE = (0, 1000, 1001)


def _is_module(value: Value) -> bool:
    cls = value.cls if isinstance(value, Instance) else value
    return isinstance(cls, Class) and any(getattr(ancestor, "name", "").endswith("Module") for ancestor in cls.lineage)


def _nearby(call: Call) -> list[Value]:
    """The arguments, and what they directly hold."""
    found = call.values()
    for value in call.values():
        if isinstance(value, Map):
            found += [entry.value for entry in value.entries.values()]
        elif isinstance(value, Seq):
            found += value.items[:16]
    return found


def _main_scores(result: Value) -> Scores | None:
    if isinstance(result, Unknown) and result.options:
        found = [_main_scores(option) for option in result.options]
        return found[0] if found[0] and all(other and found[0].same(other) for other in found) else None
    if isinstance(result, Map):
        result = result.get("out") or result.get("logits") or result
    if isinstance(result, Seq) and result.items and all(isinstance(item, Scores) for item in result.items):
        is_alike = len({item.width.value for item in result.items if isinstance(item, Scores)}) == 1
        result = result.items[0] if is_alike else result
    return result if isinstance(result, Scores) else None


def _written_to(name: str, call: Call) -> Value | None:
    """The array into which a library function puts its result."""
    if entry := call.kwargs.get("out") or call.kwargs.get("dst"):
        return entry.value
    is_repeated = len(call.args) > 2 and call.args[-1] is call.args[0]
    if name.rpartition(".")[2] in _CHANGE_THE_FIRST or (is_repeated and not name.endswith("where")):
        return call.args[0] if call.args else None
    return None


def _without_target(call: Call, target: Value) -> Call:
    """The call as it would be written to give its result, and not to store it."""
    args = call.args[:-1] if len(call.args) > 2 and call.args[-1] is target else call.args
    return replace(call, args=args, kwargs={k: entry for k, entry in call.kwargs.items() if k not in ("out", "dst")})


def _note_uses(callee: Unknown, call: Call) -> None:
    """A function without a model that gets scores may need their width; with labels, it is a loss or a metric."""
    name, values = getattr(callee, "name", ""), _nearby(call)
    if name.startswith(_ONLY_LOOK):
        return
    scores = [value for value in (*values, *callee.aliases) if isinstance(value, Scores)]
    labels = [value for value in values if isinstance(value, Label)]
    method = name.rpartition(".")[2] or method_called(call.span) or ""
    for given in scores:
        if method not in _FOR_ANY_WIDTH:
            given.note_reliance(call.frame, call.span)
        if method in _INDEXING:
            given.note_meeting(call.frame, labels, call.span)
    is_judged = bool(scores) != (method in _INDEXING) and not name.startswith(_JUDGE_ANY_LABEL)
    if labels and is_judged and method not in _FOR_ANY_WIDTH:
        gap = Unknown(f"they are given to {function_called(call.span)}(), which is not followed", call.span)
        call.machine.state(Usage).meetings.append(Meeting(gap))


class Watch:
    """An observer of all calls, which notes the outputs of whole models and what is handed to unread code."""

    def __init__(self, zoo: Zoo) -> None:
        self._zoo = zoo
        self._depth = 0  # of modules that are being built or run
        self.outputs: list[Scores | None] = []
        """Of each whole model that was used. None where its last layer is not known."""
        self._told: list[Width] = []

    def written_count(self) -> Width | None:
        """The number of classes that the script builds its model with, if there is just one."""
        counts = [width for width in self._told if width.value not in _OF_A_BACKBONE]
        return counts[0] if len({width.value for width in counts}) == 1 and type(counts[0].value) is int else None

    def _note_count(self, callee: Value, call: Call) -> None:
        names = list(call.kwargs)
        if isinstance(callee, Class) and isinstance(initialiser := callee.find("__init__"), Function):
            names = initialiser.parameters()[1:]
        if _NO_MODEL.search(getattr(callee, "name", "") + function_called(call.span)):
            return
        for place, name in enumerate(names):
            entry = call.kwargs.get(name) or (call.entry(place) if isinstance(callee, Class) else None)
            if _COUNT_PARAMETER.fullmatch(name) and entry and not isinstance(entry.value, Seq | Map):
                self._told.append(Width(function_called(call.span), name, entry, call.span))

    def around(self, dispatch: Dispatch) -> Dispatch:
        """The way to make calls under this watch."""
        self._dispatch = dispatch
        return self.call

    def call(self, callee: Value, call: Call) -> Value:
        is_built = _is_module(callee) if isinstance(callee, Class) else type(callee) in (Unknown, Symbol)
        if is_built and not self._depth and not call.machine.has_trained:
            self._note_count(callee, call)
        if _is_module(callee):
            return self._module_call(callee, call)
        if type(callee) is Unknown:
            if self._keeps_values(call):
                return callee
            self._hand_over(call, with_models=True)
            _note_uses(callee, call)
        elif isinstance(callee, Symbol):
            return self._library_call(callee, call)
        return self._dispatch(callee, call)

    def _keeps_values(self, call: Call) -> bool:
        return method_called(call.span) in _KEEP_VALUES

    def _inside(self, callee: Value, call: Call) -> Value:
        self._depth += 1
        try:
            return self._dispatch(callee, call)
        finally:
            self._depth -= 1

    def _module_call(self, callee: Value, call: Call) -> Value:
        result = self._inside(callee, call)
        if self._depth == 0 and isinstance(callee, Instance):
            is_loss = any(isinstance(operand, Scores) for operand in _nearby(call)) and len(call.values()) > 1
            self.outputs += [] if is_loss else [_main_scores(result)]
        return result

    def _hand_over(self, call: Call, with_models: bool) -> None:
        """Afterwards nothing may be known of a model, so its output is looked at now."""
        for value in _nearby(call):
            if isinstance(value, Loader):
                value.handed_at = value.handed_at or call.span
            elif not with_models or self._depth or call.machine.has_trained or not isinstance(value, Instance):
                continue
            elif value in self._zoo.detectors:
                with suppress(UnknownValueError):
                    self._zoo.idle.append((*self._zoo.heads(value), call.span))
            elif _is_module(value):
                trial = replace(call, args=[Symbol("torch.Tensor()")], kwargs={}, rest=None)
                result = call.machine.tentatively(lambda value=value, trial=trial: self._inside(value, trial))
                self.outputs += filter(None, [_main_scores(result) if isinstance(result, Value) else None])

    def _library_call(self, callee: Symbol, call: Call) -> Value:
        name, has_model = callee.name, call.machine.model_for(callee.name)
        if not has_model and not name.startswith("builtins."):
            self._hand_over(call, with_models=not name.startswith("torch."))
            _note_uses(callee, call)
        target = _written_to(name, call)
        if has_model and isinstance(target, Label):
            call = _without_target(call, target)
        result = self._dispatch(callee, call)
        if isinstance(result, Symbol) and not has_model:
            result = self._placed(callee, call, result)
        if isinstance(target, Label):
            lost = Unknown("they are changed in place here, which is not followed", call.span)
            target.become(call.frame, result if isinstance(result, Label) else lost)
        return result

    def _placed(self, callee: Symbol, call: Call, result: Symbol) -> Value:
        """So that a note points at the first call that was not followed, and not at a later one."""
        if "()" in callee.name:
            return Symbol(result.name, callee.origin, result.aliases) if self._keeps_values(call) else result
        first = call.args[0] if call.args else None
        if isinstance(first, Label):
            return Stopped(f"{callee.name}() is not followed", call.span)
        return first if type(first) is Stopped else result
