"""Follows a program from the calls that load a saved model to the lookups of its predictions."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import partial

from ....core.adapter import Adapter, ModelLoader
from ....core.interpreter.modelling import (
    Bound,
    Call,
    Class,
    Dispatch,
    Function,
    Instance,
    Library,
    Model,
    Native,
    Part,
    Raised,
    allowing_any,
    any_of,
    many,
    parts_of,
    proxy_of,
    special_method,
)
from ....core.python.syntax import function_called
from ....core.values import Const, Entry, Seq, Symbol, Unknown, Value
from .name_lists import NameList, any_numbering
from .predicted import LoadedModel, Predicted

_NAME_ARGUMENTS = ("target_names", "display_labels")
_WRAPPERS = ("torch.nn.DataParallel()", "torch.nn.Sequential()", "torch.compile()")
_HOSTS = ("streamlit", "gradio", "fastapi", "flask", "supervision", "numpy")
"""Their decorators leave a function's result as it is, and their functions leave a list of names alone."""

_TRAINING = ("backward", "fit")
_ANYWHERE = "*."


def _maker(symbol: Symbol) -> str:
    """The call that made an object, without the methods that were called on it since."""
    return symbol.name.partition("()")[0] + "()"


def _predicted_in(call: Call) -> Predicted | None:
    for value in call.values():
        items = [part.item for part in parts_of(call.frame, value) or ()]
        fields = (field for one in (value, *items) if isinstance(one, Seq) for field in one.items[:8])
        for candidate in (value, *items, *fields):
            if isinstance(candidate, Predicted):
                return candidate
    return None


def _in_step(name: str, call: Call, given: Predicted) -> Value:
    """What `zip` or `enumerate` gives. A place among a network's outputs may be a class."""
    unknown = Unknown(given.reason, call.span)
    columns = [any_of(call.frame, parts) if (parts := parts_of(call.frame, one)) else unknown for one in call.args]
    if name == "enumerate":
        start = getattr(call.optional(1, "start") or Const(0), "value", None)
        offset = start - given.first if isinstance(start, int) and given.first is not None else None
        columns = [unknown if given.role == "class" else Predicted(given.model, "other", offset), *columns[:1]]
    return many([Part(Seq(columns, "tuple"))], call.span) if columns else given.after(name)


def _is_enum(callee: Value) -> bool:
    bases = callee.lineage if isinstance(callee, Class) else ()
    return any(isinstance(base, Symbol) and base.name.startswith("enum.") for base in bases)


def _from_outside(call: Call, callee: Value, function: Value | None, skipped: int = 0) -> Value:
    """Make a call as someone else would, who gives only the arguments that have no default."""
    names = function.parameters()[skipped:] if isinstance(function, Function) else []
    unknown = Entry(Unknown("it is passed in from outside", call.span))
    needed = {name: unknown for name in names if isinstance(function, Function) and name not in function.defaults}
    return call.machine.call(callee, Call(call.frame, call.span, [], dict(needed)))


class Inference:
    """The models that one reading saw loaded."""

    def __init__(self) -> None:
        self.models: list[tuple[Adapter, LoadedModel]] = []
        self._weights: dict[str, set[LoadedModel]] = {}
        """By the maker of a network, the files whose weights it was given."""
        self.passed: list[NameList] = []
        """The lists that were given to some call together with predictions."""
        self.has_trained = False
        self._followed: set[Hashable] = set()
        self._by_name: dict[str, Model] = {}
        """The loaders that are part of a checkout, and so have no package."""
        self._loaders: list[ModelLoader] = []

    def library(self, adapters: Iterable[Adapter]) -> Library:
        loaders = [(adapter, loader) for adapter in adapters for loader in adapter.model_loaders]
        self._loaders = [loader for _, loader in loaders if loader.unless]
        packages = [package for adapter, _ in loaders for package in adapter.packages]
        packages += [*_HOSTS, *(loader.function.partition(".")[0] for _, loader in loaders)]
        models = {loader.function: allowing_any(partial(self._load, adapter, loader)) for adapter, loader in loaders}
        self._by_name = {name.removeprefix(_ANYWHERE): models[name] for name in models if name.startswith(_ANYWHERE)}
        return Library(packages, models, observe=lambda inner: partial(self._call, inner))

    def _try(self, call: Call, value: Value) -> None:
        if isinstance(value, Class) and not _is_enum(value) and self._is_new(*value.methods().values()):
            value = _from_outside(call, value, value.find("__init__"), 1)
        if isinstance(value, Function) and self._is_new(value):
            _from_outside(call, value, value)
        elif isinstance(value, Instance) and value.cls:
            for method in value.cls.methods().values():
                if method.binding == "instance" and self._is_new(method):
                    _from_outside(call, Bound(method, value), method, 1)

    def _is_new(self, *functions: Function) -> bool:
        return all(function.key not in self._followed for function in functions)

    def try_functions(self, call: Call, values: Iterable[Value]) -> None:
        """Follow the functions and classes that nothing has called, and take back what they change."""
        # A function whose decorator is not read is among the aliases of what that gave.
        found = [held for value in values for held in (value.aliases if type(value) is Unknown else [value])]
        for value in found:  # a server's start may leave a model behind for the other functions
            if isinstance(value, Function) and self._is_new(value) and value.sets_globals:
                with suppress(Raised):
                    _from_outside(call, value, value)
        for value in found:
            if isinstance(value, Function | Class | Instance):
                call.machine.tentatively(partial(self._try, call, value))

    def _load(self, adapter: Adapter, loader: ModelLoader, call: Call) -> Value:
        skipped = int(bool(call.args) and isinstance(call.args[0], Class))  # an inherited class method
        if loader.position is None:
            model = LoadedModel(call.span, None, call.machine.folder, loader.parameter)
        elif path := call.optional(loader.position + skipped, loader.parameter):
            model = path.model if isinstance(path, Predicted) else LoadedModel(call.span, path, call.machine.folder)
        else:  # a bare network, which may be given weights later
            return Symbol(f"{loader.function.replace('.*', '')}()", call.span)
        model.uses_own_names |= loader.function.endswith(".pipeline")
        model.look_up(call.optional(None, "id2label"), 0, True, call.span)
        if (adapter, model) not in self.models:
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

    def _stand_in(self, name: str, callee: Value, call: Call, given: Predicted | None) -> Value | None:
        """The result of a call that is not to be followed."""
        if name in self._by_name:
            return self._by_name[name](call)
        if isinstance(callee, Symbol) and any(loader.spares(callee.name) for loader in self._loaders):
            return Symbol(f"{callee.name}()", call.span)
        if given and name == "non_max_suppression":
            return Predicted(given.model)
        if given and _is_enum(callee):
            given.as_key(call.frame, callee, call.span)
            return Unknown(given.reason, call.span)
        if name == "load_state_dict":
            self._note_weights(callee, call, given)
            return Symbol("torch.load_state_dict()", call.span)
        model = self._network(callee)
        return model and Predicted(model)

    def _note(self, name: str, callee: Value, call: Call, given: Predicted | None) -> None:
        self.has_trained |= name in _TRAINING
        if isinstance(function := callee.function if isinstance(callee, Bound) else callee, Function):
            self._followed.add(function.key)
        elif given and name == "zip":
            for value in call.args:
                given.pair_with(value, call.span)
        elif given:
            self.passed += (found for found in map(any_numbering, call.values()) if found.columns)
        if isinstance(callee, Class):
            self._followed.update(method.key for key, method in callee.methods().items() if key == "__init__")

    def _call(self, inner: Dispatch, callee: Value, call: Call) -> Value:
        name, given = function_called(call.span), _predicted_in(call)
        name = "str" if isinstance(callee, Symbol) and callee.name == "builtins.str" else name  # also in an f-string
        if result := self._stand_in(name, callee, call, given):
            return result
        self._note(name, callee, call, given)
        if isinstance(callee, Symbol):  # such as a web server, or a user interface
            self.try_functions(call, [value for value in call.values() if type(value) in (Function, Unknown)])
        result = inner(callee, call)
        is_ours = isinstance(result, Unknown) and proxy_of(result) is None
        if given is None or not (isinstance(callee, Symbol | Native) and is_ours):
            return result
        for keyword in () if "labels" in call.kwargs else _NAME_ARGUMENTS:
            given.model.look_up(call.optional(None, keyword), given.offset, True, call.span)
        return _in_step(name, call, given) if name in ("zip", "enumerate") else given.after(name)
