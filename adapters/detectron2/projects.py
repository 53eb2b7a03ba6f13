"""Which counts a project's own model reads. Its construction is followed through each call that gets the config."""

from __future__ import annotations

import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ...core.interpreter.modelling import Bound, Call, Class, Dispatch, Function, Instance, Library
from ...core.interpreter.program import Program
from ...core.values import Address, Const, Entry, Map, Symbol, Unknown, Value, descend
from ...core.workspace.location import Refusal
from ...core.workspace.source import Span
from ..shared.yacs.config import is_count_key
from ..shared.yacs.node import CfgNode
from .conventions import RETINANET, ROI, SEMANTIC

_BUILDERS: dict[str, tuple[str, Address | None]] = {
    "build_proposal_generator": ("PROPOSAL_GENERATOR", None),
    "build_roi_heads": ("ROI_HEADS", ROI),
    "build_sem_seg_head": ("SEM_SEG_HEAD", SEMANTIC),
}
"""The section whose NAME each of detectron2's functions builds, and the count that its own such parts read."""
_STOCK_MODELS = {
    "GeneralizedRCNN": ("build_proposal_generator", "build_roi_heads"),
    "PanopticFPN": ("build_proposal_generator", "build_roi_heads", "build_sem_seg_head"),
    "SemanticSegmentor": ("build_sem_seg_head",),
    "ProposalNetwork": ("build_proposal_generator",),
}
_STOCK_PARTS = {"ROIHeads": ROI, "FastRCNNOutputLayers": ROI, "RetinaNet": RETINANET, "SemSegFPNHead": SEMANTIC}
_SHIFTS_LABELS = re.compile(r"gt_classes\w*(\.\w+\([^()]*\))* *[-+]=? *\d")


class OwnModel(NamedTuple):
    """The count keys that a model reads, in that order. With a `doubt`, they may not be all."""

    keys: tuple[Address, ...]
    doubt: Unknown | None = None
    shifts_labels_at: Span | None = None


def definition(program: Program, name: object) -> Class | Function | None:
    """The class or function of that name in the code that a program imports, as a registry would have it."""
    scopes = [program.scope, *(module.members for module in program.machine.modules.values())]
    found = [entry.value for scope in scopes if isinstance(name, str) and (entry := scope.entries.get(name))]
    return next((value for value in found if isinstance(value, Class | Function)), None)


def configured(dispatch: Dispatch) -> Dispatch:
    """Observes calls, to do what `@configurable` does: a class that is given a config takes `from_config`'s result."""

    def observed(callee: Value, call: Call) -> Value:
        if not isinstance(callee, Class):
            return dispatch(callee, call)
        maker, initialiser = callee.find("from_config"), callee.find("__init__")
        first = call.args[0] if call.args else call.kwargs["cfg"].value if "cfg" in call.kwargs else None
        if not (isinstance(first, CfgNode) and isinstance(maker, Function)):
            return dispatch(callee, call)
        if isinstance(initialiser, Function) and "cfg" in initialiser.parameters():
            return dispatch(callee, call)
        is_taken = set(call.kwargs if maker.keywords_parameter else maker.parameters())
        taken = {name: entry for name, entry in call.kwargs.items() if name in is_taken}
        options = call.machine.call(Bound(maker, callee), replace(call, kwargs=taken))
        kwargs = {str(name): entry for name, entry in options.entries.items()} if isinstance(options, Map) else {}
        kwargs |= {name: entry for name, entry in call.kwargs.items() if name not in taken}
        rest = options.rest if isinstance(options, Map) else options if isinstance(options, Unknown) else None
        return dispatch(callee, replace(call, args=[], kwargs=kwargs, rest=rest))

    return observed


class _WatchedNode(CfgNode):
    """A section of the config that notes which counts are read from it."""

    __slots__ = ("address", "reads")
    address: Address
    reads: list[Address]

    def get(self, key: Hashable) -> Value | None:
        if is_count_key(key) and hasattr(self, "reads"):  # a copy that the model makes has neither
            self.reads.append((*self.address, key))
        return super().get(key)


def _watched(tree: Map, address: Address, reads: list[Address]) -> _WatchedNode:
    node = _WatchedNode(None, tree.origin)
    node.address, node.reads, node.rest = address, reads, tree.rest
    for key, entry in tree.entries.items():
        value = entry.value
        node.entries[key] = Entry(_watched(value, (*address, key), reads)) if isinstance(value, Map) else entry
    return node


def _holds_config(value: Value) -> bool:
    held = (entry.value for entry in value.members.entries.values()) if isinstance(value, Instance) else [value]
    return any(isinstance(one, _WatchedNode) for one in held)


class _Construction:
    """One following of a model's construction."""

    def __init__(self, program: Program, tree: Map) -> None:
        self._program = program
        self.reads: list[Address] = []
        self.doubt: Unknown | None = None
        self.config = _watched(tree, (), self.reads)

    def build(self, call: Call, builder: str) -> None:
        section, stock_key = _BUILDERS[builder]
        name = descend(self.config, ("MODEL", section, "NAME"))
        if part := definition(self._program, getattr(name, "value", None)):
            call.invoke(part, self.config, Symbol("detectron2.layers.ShapeSpec()"))
        elif stock_key:
            self.reads.append(stock_key)

    def use_stock(self, call: Call, name: str) -> None:
        """Note what one of detectron2's own classes or functions reads."""
        for builder in _STOCK_MODELS.get(name, [name] if name in _BUILDERS else []):
            self.build(call, builder)
        self.reads += [key for ending, key in _STOCK_PARTS.items() if name.endswith(ending)]

    def _library_call(self, callee: Symbol, call: Call) -> Value | None:
        if re.search(r"(REGISTRY|Registry\(\))\.get$", callee.name) and call.args:
            return definition(self._program, getattr(call.args[0], "value", None))
        if callee.name.startswith("detectron2.") and any(map(_holds_config, call.values())):
            self.use_stock(call, callee.name.rpartition(".")[2])
            return Symbol(f"{callee.name}()", call.span)
        return None

    def around(self, dispatch: Dispatch) -> Dispatch:
        def observed(callee: Value, call: Call) -> Value:
            if isinstance(callee, Symbol):
                return self._library_call(callee, call) or dispatch(callee, call)
            given = [*call.values(), *([callee.receiver] if isinstance(callee, Bound) else [])]
            is_own = isinstance(callee.function if isinstance(callee, Bound) else callee, Class | Function)
            if not any(map(_holds_config, given)):  # layers, which take long to read and cannot see a key
                return (
                    Symbol("torch.nn.Module()", call.span)
                    if is_own or isinstance(callee, Unknown)
                    else dispatch(callee, call)
                )
            if isinstance(callee, Unknown):
                self.doubt = self.doubt or Unknown("the config is given to code that could not be read", call.span)
                return callee
            for base in callee.lineage if isinstance(callee, Class) else ():
                if isinstance(base, Symbol) and base.name.startswith("detectron2."):
                    self.use_stock(call, base.name.rpartition(".")[2])
            return dispatch(callee, call)

        return observed


def has_own_head(program: Program, tree: Map) -> bool:
    """Whether the config names one of the project's classes as a head."""
    names = (descend(tree, ("MODEL", section, "NAME")) for section, key in _BUILDERS.values() if key)
    return any(isinstance(name, Const) and definition(program, name.value) for name in names)


def own_model(program: Program, tree: Map, architecture: object) -> OwnModel | None:
    """What the model of that name reads. None if the program's code does not have it, and it is no stock model."""
    model, machine = definition(program, architecture), program.machine
    if model is None and architecture not in _STOCK_MODELS:
        return None
    construction, call = _Construction(program, tree), machine.outside_call()
    with machine.using(Library(observe=construction.around)), suppress(Refusal):
        if model:
            machine.tentatively(lambda: call.invoke(model, construction.config))
        else:
            machine.tentatively(lambda: construction.use_stock(call, str(architecture)))
    span = model.origin if model and isinstance(model.origin, Span) else None
    shifts = span if span and _SHIFTS_LABELS.search(span.text) else None
    return OwnModel(tuple(dict.fromkeys(construction.reads)), construction.doubt, shifts)
