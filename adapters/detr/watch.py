"""What a training script is seen to do: the head and the criterion that it builds, and the labels that it passes."""

from __future__ import annotations

import re
from functools import partial

from ...core.adapter import Request
from ...core.interpreter.modelling import (
    Call,
    Class,
    Dispatch,
    Function,
    Instance,
    Library,
    allowing_any,
    any_of,
    parts_of,
)
from ...core.python.source import NodeSpan
from ...core.python.syntax import function_called
from ...core.space import Role
from ...core.values import Entry, Map, Seq, Symbol, Unknown, Value, child
from ...core.workspace.source import Span
from ..shared.label_mentions import READS, WRITES, has_mention
from ..shared.labels.routes import Route
from ..shared.labels.steps import checked
from ..shared.labels.symbol import Label
from ..shared.loaders.datasets import Loader, item_of
from ..shared.loaders.stand_ins import stock_class
from ..shared.own_loader import EACH, follow
from .conventions import CRITERION

_NAMES_THE_HEAD = re.compile(r"(?<![a-z])_?class_embed *= *$")
_LOADS_WEIGHTS = re.compile(r"[\w.]*(model|detr)\w*\.load_state_dict\(")
_LOOPS = {"train_one_epoch": Role.TRAIN, "evaluate": Role.VALIDATION}
_SWITCHES = {"train": Role.TRAIN, "eval": Role.VALIDATION, "to": None, "cuda": None}


def _passing_targets(call: Call) -> Value:
    return Seq([Symbol("torch.Tensor()", call.span), *call.args[1:]], "tuple")


class Watch:
    """The models and the observer of one reading, with what they saw.

    The stock loops and transforms are long and full of chance, so they are passed over if they leave labels alone.
    """

    def __init__(self, request: Request) -> None:
        self.outputs: list[Value] = []  # the width of each layer that is called `class_embed`
        self.criterion: Class | None = None
        self.count: Entry | None = None
        self.built_at: NodeSpan | None = None
        self.routes: dict[Role, list[Route | Unknown]] = {}
        self.weight_loads: list[Call] = []
        self._request, self._role, self._drawn = request, Role.TRAIN, set[Value]()
        self.library = Library(models={"torch.*.Linear": allowing_any(self._linear)}, observe=self._around)

    def _linear(self, call: Call) -> Value:
        line = call.span.locate().excerpt
        if line and _NAMES_THE_HEAD.search(line.text[: line.start]):
            self.outputs.append(call.required(1, "out_features"))
        return Symbol("torch.nn.Linear()", call.span)

    def _lacks(self, pattern: re.Pattern[str], code: Value | None) -> bool:
        origin = code.origin if isinstance(code, Class | Function) else None
        return isinstance(origin, Span) and not has_mention(self._request, origin.source.path, pattern)

    def _is_plain_transform(self, callee: Value, call: Call) -> bool:
        """A container of transforms is followed, since it may hold one from elsewhere."""
        cls = callee.cls if isinstance(callee, Instance) else None
        if not isinstance(callee, Instance) or not cls or not isinstance(cls.origin, Span) or len(call.args) != 2:
            return False
        held = (entry.value for entry in callee.members.entries.values())
        inner = [part for value in held for part in (value.items if isinstance(value, Seq) else [value])]
        steps = [part for part in inner if isinstance(part, Instance | Function)]
        is_plain = cls.origin.source.path.endswith("transforms.py") and self._lacks(READS, cls)
        return is_plain and all(self._is_plain_transform(step, call) for step in steps)

    def _around(self, dispatch: Dispatch) -> Dispatch:
        def observed(callee: Value, call: Call) -> Value:
            if isinstance(callee, Class) and callee.name == CRITERION:
                return self._build_criterion(callee, call)
            if isinstance(callee, Unknown) and function_called(call.span) == CRITERION:
                return self._build_criterion(None, call)
            if self._is_plain_transform(callee, call):
                return _passing_targets(call)
            role = _LOOPS.get(function_called(call.span)) if isinstance(callee, Function) else None
            if role and self._lacks(WRITES, callee):
                return self._loop(role, call)
            if isinstance(callee, Unknown) and _LOADS_WEIGHTS.match(call.span.text):
                self.weight_loads.append(call)
            return dispatch(callee, call)

        return observed

    def _route_from(self, loader: Value | None, call: Call) -> Route | Unknown:
        if not isinstance(loader, Loader):
            return Unknown("no DataLoader that could be followed is passed here", call.span)
        if not self._lacks(READS, loader.making.optional(6, "collate_fn")):
            return follow(call.machine, lambda later: loader.draw(later.frame)[0], (1, EACH, "labels"), call.span)
        dataset = loader.making.required(0, "dataset")
        return follow(call.machine, lambda later: item_of(later, dataset), (1, "labels"), call.span)

    def _loop(self, role: Role, call: Call) -> Value:
        loader = next((value for value in call.values() if isinstance(value, Loader)), None)
        if loader not in self._drawn:
            self._drawn.update(filter(None, [loader]))
            self.routes.setdefault(role, []).append(self._route_from(loader, call))
        if role is Role.TRAIN:
            call.machine.mark_training_step()
        return Symbol("torch.statistics()", call.span)

    def _build_criterion(self, cls: Class | None, call: Call) -> Value:
        """Without `cls`, it comes from a checkout that is not here, and is taken to be the stock one."""
        start = cls and cls.find("__init__")
        names = start.parameters()[1:] if isinstance(start, Function) else ["num_classes"]
        self.criterion, self.built_at = cls, call.span
        self.count = call.entry(names.index("num_classes") if "num_classes" in names else None, "num_classes")
        methods = {name: partial(self._switch, role) for name, role in _SWITCHES.items()}
        return Instance(
            stock_class(CRITERION, "torch.nn.Module", {**methods, "__call__": self._loss}), Map(), call.span
        )

    def _switch(self, role: Role | None, criterion: Instance, call: Call) -> None:
        call.allow_any()
        self._role = role or self._role

    def _loss(self, criterion: Instance, call: Call) -> Value:
        call.allow_any()
        targets = call.required(1, "targets")
        parts = parts_of(call.frame, targets)
        labels = child(any_of(call.frame, parts) if parts else targets, "labels")
        lost = labels if isinstance(labels, Unknown) else Unknown("the targets' labels are not followed", call.span)
        found = checked(call, labels.route) if isinstance(labels, Label) else Unknown(lost.reason, lost.origin)
        self.routes.setdefault(self._role, []).append(found)
        call.machine.mark_training_step()
        return Symbol("torch.Tensor()", call.span)
