"""Follows a program from the calls that load a saved model to the lookups of its predictions."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from ....core.adapter import Adapter, ModelLoader
from ....core.interpreter.modelling import (
    Call,
    Dispatch,
    Function,
    Instance,
    Library,
    Native,
    allowing_any,
    parts_of,
    proxy_of,
    special_method,
)
from ....core.python.syntax import function_called
from ....core.values import Seq, Symbol, Unknown, Value
from .predicted import LoadedModel, Predicted

_NAME_ARGUMENTS = ("target_names", "display_labels")
_WRAPPERS = ("torch.nn.DataParallel()", "torch.compile()")


def _maker(symbol: Symbol) -> str:
    """The call that made an object, without the methods that were called on it since."""
    return symbol.name.partition("()")[0] + "()"


def _predicted_in(call: Call) -> Predicted | None:
    for value in call.values():
        items = [part.item for part in parts_of(call.frame, value) or ()]
        for candidate in (value, *items, *(value.items[:8] if isinstance(value, Seq) else ())):
            if isinstance(candidate, Predicted):
                return candidate
    return None


def try_functions(call: Call, values: Iterable[Value]) -> None:
    """Follow the functions among the values as someone else would call them, and take back what they change."""
    unknown = Call(call.frame, call.span, rest=Unknown("it is passed in from outside", call.span))
    # A function whose decorator is not read is among the aliases of what that gave.
    for function in (held for value in values for held in (value.aliases if type(value) is Unknown else [value])):
        if isinstance(function, Function):
            call.machine.tentatively(partial(call.machine.call, function, unknown))


class Inference:
    """The models that one reading saw loaded."""

    def __init__(self) -> None:
        self.models: list[tuple[Adapter, LoadedModel]] = []
        self._weights: dict[str, set[LoadedModel]] = {}
        """By the maker of a network, the files whose weights it was given."""

    def library(self, adapters: Iterable[Adapter]) -> Library:
        loaders = [(adapter, loader) for adapter in adapters for loader in adapter.model_loaders]
        packages = [package for adapter, _ in loaders for package in adapter.packages]
        packages += [loader.function.partition(".")[0] for _, loader in loaders]
        models = {loader.function: allowing_any(partial(self._load, adapter, loader)) for adapter, loader in loaders}
        return Library(packages, models, observe=lambda inner: partial(self._call, inner))

    def _load(self, adapter: Adapter, loader: ModelLoader, call: Call) -> Value:
        if loader.position is None:
            model = LoadedModel(call.span, None, call.machine.folder, loader.parameter)
        elif path := call.optional(loader.position, loader.parameter):
            model = LoadedModel(call.span, path, call.machine.folder)
        else:  # a bare network, which may be given weights later
            return Symbol(f"{loader.function.replace('.*', '')}()", call.span)
        self.models.append((adapter, model))
        return Predicted(model)

    def _network(self, callee: Value) -> LoadedModel | None:
        """The weights of a network that is being called, if only one file can be meant."""
        is_own = isinstance(callee, Instance) and special_method(callee, "forward")
        maker = _maker(callee) if isinstance(callee, Symbol) and callee.name.endswith(("()", ".forward")) else None
        everything = set[LoadedModel]().union(*self._weights.values())
        found = everything if is_own or maker in _WRAPPERS else self._weights.get(maker or "", set())
        return next(iter(found)) if len(found) == 1 else None

    def _note_weights(self, callee: Value, call: Call, given: Predicted | None) -> None:
        """Keys are often renamed on the way, so weights of unknown origin are the latest file's."""
        model = given.model if given else self.models[-1][1] if self.models else None
        if model:
            maker = _maker(callee) if isinstance(callee, Symbol) else ""
            self._weights.setdefault(maker, set()).add(model)

    def _call(self, inner: Dispatch, callee: Value, call: Call) -> Value:
        name, given = function_called(call.span), _predicted_in(call)
        if name == "load_state_dict":
            self._note_weights(callee, call, given)
            return Symbol("torch.load_state_dict()", call.span)
        if model := self._network(callee):
            return Predicted(model)
        if isinstance(callee, Symbol):  # such as a web server, or a user interface
            try_functions(call, call.values())
        result = inner(callee, call)
        is_ours = isinstance(result, Unknown) and proxy_of(result) is None
        if given is None or not (isinstance(callee, Symbol | Native) and is_ours):
            return result
        for keyword in () if "labels" in call.kwargs else _NAME_ARGUMENTS:
            given.model.look_up(call.optional(None, keyword), given.offset, True, call.span)
        return given.after(name)
