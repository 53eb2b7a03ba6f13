"""Modules, and the width of what comes out of them. The last layer that is applied decides it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

from ....core.interpreter.modelling import (
    Call,
    Class,
    Frame,
    Instance,
    Interpreter,
    Model,
    Native,
    Part,
    Proxy,
    entries_of,
    get_attribute,
    members_of,
)
from ....core.python.source import NodeSpan
from ....core.python.syntax import Operator, ends_with_spread
from ....core.values import Const, Entry, Map, Seq, Symbol, Unknown, Value, plain
from ....core.workspace.source import Span
from ..labels.symbol import Label, resized
from ..labels.usage import Usage
from .stand_ins import Method, method, put, stock_class

MODULE = "torch.nn.Module"
WIDTH = "width of layer"  # no attribute has a space in its name
_SIZED = {
    "Linear": 1,
    "LazyLinear": 0,
    "LazyConv2d": 0,
    **{f"Conv{kind}{n}d": 1 for kind in ("", "Transpose") for n in (1, 2, 3)},
}
_KEEP_WIDTH = (
    "Identity ReLU ReLU6 LeakyReLU PReLU ELU GELU SiLU Mish Tanh Sigmoid Softmax2d Dropout "
    "Dropout2d BatchNorm1d BatchNorm2d BatchNorm3d LayerNorm GroupNorm Upsample UpsamplingBilinear2d "
    "MaxPool2d AvgPool2d"
)
_POOLS = ("AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveMaxPool2d", "AdaptiveAvgPool3d")
_SAME_SCORES = "softmax log_softmax sigmoid relu tanh dropout squeeze to cpu cuda float half detach clone contiguous"
_OVER_CLASSES = ("softmax", "log_softmax", "argmax")
_RETURN_SELF = "to cuda cpu train eval float half double apply requires_grad_ __init__"


@dataclass(frozen=True)
class Width:
    """The argument that sizes a layer. Without `entry` it was left out of the call at `holder`."""

    owner: str
    parameter: str
    entry: Entry | None
    holder: NodeSpan
    default: int | None = None
    pretrained: int | None = None
    """The only value that the builder accepts with the weights that it was asked for."""
    unused: tuple[str, Span | None, str] | None = None
    """A name that the script set in place of the real head, its place, and the real head's name."""
    is_auxiliary: bool = False
    fixed_because: str | None = None

    @property
    def value(self) -> object:
        return getattr(self.entry.value, "value", None) if self.entry else self.default


class Prediction(Proxy):
    """The index of the highest score. The trace learns whether it is read as a number, or looked up in a list."""

    __slots__ = ()

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        def as_number(call: Call) -> Value:
            usage = call.machine.state(Usage)
            usage.prediction_read_at = usage.prediction_read_at or call.span
            return self

        if name in ("cpu", "numpy", "detach", "squeeze"):
            return Native(lambda call: self)
        if name == "item":
            return Native(as_number)
        return self if name == "indices" else Symbol(f"torch.Tensor().{name}", span)

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        return self

    def unpack(self, count: int) -> list[Value] | None:
        return [Symbol("torch.Tensor()"), self]

    def as_key(self, frame: Frame, container: Value, span: NodeSpan) -> Value | None:
        if container not in (lists := frame.machine.state(Usage).indexed_by_prediction):
            lists.append(container)
        return Symbol("builtins.str()", span)


class Scores(Proxy):
    """A layer's output. It `is_map` while there is a width for each pixel, which flattening would multiply."""

    __slots__ = ("is_map", "width")

    def __init__(self, width: Width, is_map: bool, origin: Span | None) -> None:
        super().__init__("it is what a layer gives", origin)
        self.width, self.is_map = width, is_map

    def same(self, other: Value) -> bool:
        return isinstance(other, Scores) and other.width.holder.key == self.width.holder.key

    def unpack(self, count: int) -> list[Value]:
        """The scores come first."""
        return [self, *(Symbol("torch.Tensor()") for _ in range(count - 1))]

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        rest = index.items[1:] if isinstance(index, Seq) else []
        is_whole = all(
            isinstance(index_part, Const) and index_part.value in (slice(None), Ellipsis) for index_part in rest[:1]
        )
        return self if is_whole else Symbol("torch.Tensor()", span)

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        return self if op in ("+", "-", "*", "/") else Symbol("torch.Tensor()", span)

    def flattened(self, call: Call) -> Value:
        last = getattr(call.args[-1], "value", None) if call.args else None
        is_kept = (last == self.width.value and last is not None) or (not self.is_map and last in (None, -1, 1))
        return Scores(self.width, False, call.span) if is_kept else Symbol("torch.Tensor()", call.span)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        if name in ("logits", "data"):
            return self
        if name in _OVER_CLASSES:
            _note_classes(frame.machine, self)
        if name in ("view", "reshape", "flatten"):
            return Native(self.flattened)
        if name in ("argmax", "max"):
            return Native(lambda call: Prediction("it is a prediction", call.span))
        if name == "mean":
            return Native(
                lambda call: (
                    Scores(self.width, False, call.span) if self.is_map and call.values() else Symbol("torch.Tensor()")
                )
            )
        return Native(lambda call: self) if name in _SAME_SCORES.split() else Symbol(f"torch.Tensor().{name}", span)


class Outputs(Scores):
    """Inception's and GoogLeNet's: a named tuple in training, and the main scores alone otherwise."""

    __slots__ = ("fields",)

    def __init__(self, main: Scores, auxiliary: dict[str, Value]) -> None:
        super().__init__(main.width, False, main.origin if isinstance(main.origin, Span) else None)
        self.fields: dict[str, Value] = {"logits": main, **auxiliary}

    def unpack(self, count: int) -> list[Value]:
        return list(self.fields.values()) if count == len(self.fields) else super().unpack(count)

    def parts(self, frame: Frame) -> list[Part]:
        return [Part(value) for value in self.fields.values()]

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        place, fields = getattr(index, "value", None), list(self.fields.values())
        is_field = type(place) is int and -len(fields) <= place < len(fields)
        return fields[int(place or 0)] if is_field else super().item(frame, index, span)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        return self.fields.get(name) or super().attribute(frame, name, span)


def _note_classes(machine: Interpreter, scores: Value | None) -> None:
    """A softmax or an argmax tells a classifier from a model of boxes, pictures or embeddings."""
    if isinstance(scores, Scores):
        machine.state(Usage).class_outputs.add(scores.width.holder.key)


def _softmax(call: Call) -> Value:
    _note_classes(call.machine, call.optional(0, "input"))
    return _first(call)


def _highest(call: Call) -> Value:
    given = call.optional(0, "input")
    if len(call.values()) > 1:
        _note_classes(call.machine, given)
    return Prediction("it is a prediction", call.span) if isinstance(given, Scores) else Symbol("torch.Tensor()")


def width_of(layer: Value | None) -> Width | None:
    """The number of outputs of a modelled layer."""
    held = layer.members.get(WIDTH) if isinstance(layer, Instance) else None
    return held.value if isinstance(held, Const) else None


def sized_by(call: Call, owner: str, position: int | None, parameter: str, default: int | None = None) -> Width:
    """The width that one argument of a constructor sets."""
    return Width(owner, parameter, call.entry(position, parameter), call.span, default)


def _sized_init(kind: str, layer: Instance, call: Call) -> None:
    parameter = "out_features" if "Linear" in kind else "out_channels"
    put(call, layer, **{WIDTH: Const(sized_by(call, f"nn.{kind}", _SIZED[kind], parameter))})


def _sized_forward(is_map: bool, layer: Instance, call: Call) -> Value:
    width = width_of(layer)
    if width is None:
        return Unknown("the layer was passed to code that could not be read", call.span)
    if (idle := layer.members.entries.get("out_features")) and getattr(idle.value, "value", None) != width.value:
        width = replace(width, unused=("out_features", idle.key, "the layer itself"))
    return Scores(width, is_map, call.span)


def _first(call: Call) -> Value:
    given = call.optional(0, "input")
    return given if isinstance(given, Scores) else Symbol("torch.Tensor()", call.span)


def _pooled(call: Call, size: Value | None) -> Value:
    given = _first(call)
    is_global = size is not None and not isinstance(size, Unknown) and plain(size) in (1, (1, 1), (1, 1, 1), [1, 1])
    return Scores(given.width, False, call.span) if isinstance(given, Scores) and is_global else given


def _flatten(call: Call) -> Value:
    given = _first(call)
    return given.flattened(replace(call, args=[])) if isinstance(given, Scores) else given


def _interpolate(call: Call) -> Value:
    given = call.optional(0, "input")
    return (
        resized(given, call, call.optional(3, "mode") or Const("nearest")) if isinstance(given, Label) else _first(call)
    )


def _key_at(sequence: Instance, index: Value) -> Hashable:
    keys = [key for key in sequence.members.entries if key != "_modules"]
    position = plain(index)
    return keys[position] if isinstance(position, int) and -len(keys) <= position < len(keys) else None


def _sequential_init(sequence: Instance, call: Call) -> None:
    is_named = len(call.args) == 1 and isinstance(call.args[0], Map)
    layers = (
        {str(k): e.value for k, e in entries_of(call, 0).items()}
        if is_named
        else {str(n): layer for n, layer in enumerate(call.args)}
    )
    put(
        call,
        sequence,
        _modules=sequence.members,
        **layers,
        **({"further layers": Symbol("torch.nn.layers()")} if call.rest else {}),
    )
    # What follows an unknown `*layers` is hidden with it, but for the last, which is the one that matters.
    last = call.rest.aliases[-1] if call.rest and call.rest.aliases else None
    if isinstance(last, Instance) and not ends_with_spread(call.span):
        put(call, sequence, last=last)


def _children(sequence: Instance, call: Call) -> Seq:
    return Seq([entry.value for key, entry in sequence.members.entries.items() if key != "_modules"], "list", call.span)


def _sequential_forward(sequence: Instance, call: Call) -> Value:
    value = call.required(0, "input")
    for layer in _children(sequence, call).items:
        value = value if isinstance(layer, Const) else call.invoke(layer, value)
    return sequence.members.rest or value


def _sequential_item(sequence: Instance, call: Call) -> Value:
    return sequence.members.get(_key_at(sequence, call.required(0))) or Symbol("torch.nn.layers()", call.span)


def _set_layer(sequence: Instance, call: Call) -> None:
    key = _key_at(sequence, call.required(0))
    put(call, sequence, **{str(key): call.required(1) if key else Symbol("torch.nn.layers()", call.span)})


def _append(sequence: Instance, call: Call) -> None:
    put(call, sequence, **{str(len(sequence.members.entries)): call.required(0, "module")})


def _run(module: Instance, call: Call) -> Value:
    return call.machine.call(get_attribute(call.frame, module, "forward", call.span), call)


def _wrapper_init(wrapper: Instance, call: Call) -> None:
    put(call, wrapper, module=call.required(0, "module"))


def _wrapper_forward(wrapper: Instance, call: Call) -> Value:
    return call.machine.call(wrapper.members.get("module") or Unknown("the wrapper was not set up"), call)


def module_class(name: str, forward: Method, **more: Method) -> Class:
    """A stand-in for a subclass of `torch.nn.Module`."""
    return stock_class(name, MODULE, {"__init__": lambda instance, call: None, "forward": forward, **more})


def layer_classes() -> dict[str, Class]:
    """Stand-ins for the layers of `torch.nn`, by name."""
    classes = {
        kind: module_class(kind, partial(_sized_forward, "Conv" in kind), __init__=partial(_sized_init, kind))
        for kind in _SIZED
    }
    classes |= {kind: module_class(kind, lambda instance, call: _first(call)) for kind in _KEEP_WIDTH.split()}
    for kind in _POOLS:
        classes[kind] = module_class(
            kind,
            lambda instance, call: _pooled(call, instance.members.get("output_size")),
            __init__=lambda instance, call: put(call, instance, output_size=call.required(0, "output_size")),
        )
    classes |= {kind: module_class(kind, lambda instance, call: _softmax(call)) for kind in ("Softmax", "LogSoftmax")}
    classes["Flatten"] = module_class("Flatten", lambda instance, call: _flatten(call))
    classes["Sequential"] = module_class(
        "Sequential",
        _sequential_forward,
        __init__=_sequential_init,
        __getitem__=_sequential_item,
        __setitem__=_set_layer,
        append=_append,
        children=_children,
    )
    wrappers = ("DataParallel", "DistributedDataParallel")
    return classes | {kind: module_class(kind, _wrapper_forward, __init__=_wrapper_init) for kind in wrappers}


MODELS: dict[str, Model] = {
    **{f"torch.*.Module().{name}": method(lambda instance, call: None) for name in _RETURN_SELF.split()},
    "torch.*.Module().__call__": method(_run),
    "torch.*.Module().add_module": method(
        lambda instance, call: put(call, instance, **{str(call.plain(0, "name")): call.required(1, "module")})
    ),
    "torch.*.ModuleList": lambda call: Seq(
        members_of(call.frame, call.args[0]) if call.args else [], "list", call.span
    ),
    "torch.*.ModuleDict": lambda call: Map(entries_of(call, 0), call.span),
    **dict.fromkeys(
        ("torch.compile", "torch.jit.script", "torch.*.convert_sync_batchnorm"), lambda call: call.required(0, "model")
    ),
    **{f"torch.*.{name}": _first for name in ("sigmoid", "relu", "tanh", "dropout", "upsample")},
    **{f"torch.*.{name}": _softmax for name in ("softmax", "log_softmax")},
    "torch.*.interpolate": _interpolate,
    "torch.*.adaptive_avg_pool2d": lambda call: _pooled(call, call.optional(1, "output_size")),
    **dict.fromkeys(("torch.argmax", "torch.max"), _highest),
}
