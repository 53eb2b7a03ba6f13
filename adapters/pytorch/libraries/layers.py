"""Modules, and the width of what comes out of them. The last layer that is applied decides it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from contextlib import suppress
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
    allowing_any,
    entries_of,
    get_attribute,
    members_of,
)
from ....core.python.source import NodeSpan
from ....core.python.syntax import Operator, ends_with_spread
from ....core.values import Const, Entry, Map, Seq, Symbol, Unknown, UnknownValueError, Value, plain
from ....core.workspace.source import Span
from ...shared.labels.symbol import Label, label_in, resized
from ...shared.labels.usage import Meeting, Usage
from ...shared.labels.vectors import Vector
from ...shared.loaders.stand_ins import Method, method, put, stock_class

MODULE = "torch.nn.Module"
WIDTH = "width of layer"  # no attribute has a space in its name
_INPUT = "input of layer"
_HOOKS = "hooks of module"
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


_KEEP_WIDTH_FUNCTIONS = "sigmoid relu tanh dropout dropout2d upsample upsample_bilinear avg_pool2d max_pool2d"
_SAME_SCORES = "softmax log_softmax sigmoid relu tanh dropout squeeze to cpu cuda float half detach clone contiguous"
_FOR_ANY_WIDTH = frozenset("dim ndim dtype device numel numpy tolist item sum min backward loss".split())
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

    @property
    def key(self) -> Hashable:
        """Equal for two layers that one line builds from a number that is written in one place."""
        origin = self.entry.value.origin if self.entry else None
        return self.holder.key, repr(self.value), getattr(origin, "key", None)


class Prediction(Proxy):
    """The index of the highest score. The trace learns whether it is read as a number, or looked up in a list."""

    __slots__ = ("layer",)

    def __init__(self, scores: Scores, span: Span) -> None:
        super().__init__("it is a prediction", span)
        self.layer = scores.width.key

    def same(self, other: Value) -> bool:
        return isinstance(other, Prediction) and other.layer == self.layer

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        def as_number(call: Call) -> Value:
            usage = call.machine.state(Usage)
            usage.prediction_read_at = usage.prediction_read_at or call.span
            return self

        if name in ("cpu", "numpy", "detach", "squeeze"):
            return Native(allowing_any(lambda call: self))
        if name == "item":
            return Native(as_number)
        return self if name == "indices" else Symbol(f"torch.Tensor().{name}", span)

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        return self

    def unpack(self, frame: Frame, count: int) -> list[Value] | None:
        return [Symbol("torch.Tensor()"), self]

    def as_key(self, frame: Frame, container: Value, span: NodeSpan) -> Value | None:
        if container not in (lists := frame.machine.state(Usage).indexed_by_prediction):
            lists.append(container)
        return Symbol("builtins.str()", span)


class Target(Proxy):
    """Labels in the shape of scores. It answers for arithmetic between the two, which is a loss."""

    __slots__ = ()


class Scores(Proxy):
    """A layer's output. It `is_map` while there is a width for each pixel, which flattening would multiply."""

    __slots__ = ("is_map", "width")

    def __init__(self, width: Width, is_map: bool, origin: Span | None) -> None:
        super().__init__("it is what a layer gives", origin)
        self.width, self.is_map = width, is_map

    def same(self, other: Value) -> bool:
        return isinstance(other, Scores) and other.width.key == self.width.key

    def note_reliance(self, frame: Frame, span: Span) -> None:
        """Say that they are used in a way that may need their present width."""
        frame.machine.state(Usage).relied_on.setdefault(self.width.key, span)

    def note_meeting(self, frame: Frame, others: Iterable[Value], span: Span) -> None:
        """Say that the script's own arithmetic, such as a loss of its own, has them together with these values."""
        for label in (other for other in others if isinstance(other, Label)):
            with suppress(UnknownValueError):
                gap = Unknown("they meet the scores here, in a loss or metric that is not followed", span)
                frame.machine.state(Usage).meetings.append(Meeting(gap, label.route, self.width.key))

    def top(self, call: Call, position: int) -> Value:
        """The model of `topk`."""
        count = getattr(call.optional(position, "k"), "value", None)
        if isinstance(count, int):
            note_least_width(call.machine, self.width, count, call.span)
        else:
            self.note_reliance(call.frame, call.span)
        return Seq([Symbol("torch.Tensor()", call.span), Symbol("torch.Tensor()", call.span)], "tuple")

    def _unfollowed(self, name: str, call: Call) -> Value:
        self.note_meeting(call.frame, call.values(), call.span)
        self.note_reliance(call.frame, call.span)
        return Symbol(f"torch.Tensor().{name}()", call.span)

    def unpack(self, frame: Frame, count: int) -> list[Value]:
        """The scores come first."""
        return [self, *(Symbol("torch.Tensor()") for _ in range(count - 1))]

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        rest = index.items[1:] if isinstance(index, Seq) else []
        is_whole = all(
            isinstance(index_part, Const) and index_part.value in (slice(None), Ellipsis) for index_part in rest[:1]
        )
        if not is_whole:
            self.note_meeting(frame, rest, span)
            self.note_reliance(frame, span)
        return self if is_whole else Symbol("torch.Tensor()", span)

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        if isinstance(other, Target):
            return None
        self.note_meeting(frame, [other], span)
        if isinstance(other, Vector):
            self.note_reliance(frame, span)
        return self if op in ("+", "-", "*", "/") else Symbol("torch.Tensor()", span)

    def flattened(self, call: Call) -> Value:
        last = getattr(call.args[-1], "value", None) if call.args else None
        is_kept = (last == self.width.value and last is not None) or (not self.is_map and last in (None, -1, 1))
        return Scores(self.width, False, call.span) if is_kept else Symbol("torch.Tensor()", call.span)

    def _mean(self, call: Call) -> Value:
        return Scores(self.width, False, call.span) if self.is_map and call.values() else Symbol("torch.Tensor()")

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        if name in ("logits", "data"):
            return self
        if name == "shape":
            return Shape(self, span)
        if name in _OVER_CLASSES:
            _note_classes(frame.machine, self)
        if name in _FOR_ANY_WIDTH:
            return Symbol(f"torch.Tensor().{name}", span)
        models: dict[str, Model] = {
            **dict.fromkeys(_SAME_SCORES.split(), lambda call: self),
            **dict.fromkeys(("view", "reshape", "flatten"), self.flattened),
            **dict.fromkeys(("argmax", "max"), lambda call: Prediction(self, call.span)),
            **dict.fromkeys(("permute", "transpose"), lambda call: Rearranged(self, call.span)),
            "size": lambda call: Shape(self, call.span).at(call.optional(0, "dim")),
            "mean": self._mean,
            "topk": lambda call: self.top(call, 0),
        }
        return Native(allowing_any(models.get(name) or partial(self._unfollowed, name)))


class Shape(Proxy):
    """The shape of scores. Its second place is their width."""

    __slots__ = ("width",)

    def __init__(self, scores: Scores, span: Span) -> None:
        super().__init__("it is a tensor's shape", span)
        self.width = scores.width.entry.value if scores.width.entry else Symbol("torch.Size()", span)

    def at(self, place: Value | None) -> Value:
        if place is None:
            return self
        return self.width if isinstance(place, Const) and place.value == 1 else Symbol("torch.Size()", self.origin)

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        return self.at(index)

    def unpack(self, frame: Frame, count: int) -> list[Value]:
        return [self.at(Const(place)) for place in range(count)]


class Rearranged(Proxy):
    """Scores whose axes were moved. They are scores again once they are cut into rows of their own width."""

    __slots__ = ("scores",)

    def __init__(self, scores: Scores, span: Span) -> None:
        super().__init__("its axes are rearranged in a way that is not followed", span, [scores])
        self.scores = scores

    def _in_rows(self, call: Call) -> Value:
        last = getattr(call.args[-1], "value", None) if len(call.args) == 2 else None
        if last is not None and last == self.scores.width.value:
            return Scores(self.scores.width, False, call.span)
        self.scores.note_reliance(call.frame, call.span)
        return Symbol("torch.Tensor()", call.span)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        if name in ("permute", "transpose", "contiguous"):
            return Native(allowing_any(lambda call: self))
        if name in ("view", "reshape"):
            return Native(allowing_any(self._in_rows))
        self.scores.note_reliance(frame, span)
        return Symbol(f"torch.Tensor().{name}", span)


class Outputs(Scores):
    """Inception's and GoogLeNet's: a named tuple in training, and the main scores alone otherwise."""

    __slots__ = ("fields",)

    def __init__(self, main: Scores, auxiliary: dict[str, Value]) -> None:
        super().__init__(main.width, False, main.origin if isinstance(main.origin, Span) else None)
        self.fields: dict[str, Value] = {"logits": main, **auxiliary}

    def unpack(self, frame: Frame, count: int) -> list[Value]:
        return list(self.fields.values()) if count == len(self.fields) else super().unpack(frame, count)

    def parts(self, frame: Frame) -> list[Part]:
        return [Part(value) for value in self.fields.values()]

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        place, fields = getattr(index, "value", None), list(self.fields.values())
        is_field = type(place) is int and -len(fields) <= place < len(fields)
        return fields[int(place or 0)] if is_field else super().item(frame, index, span)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        return self.fields.get(name) or super().attribute(frame, name, span)


def note_least_width(machine: Interpreter, width: Width, least: int, span: Span) -> None:
    """Say that a use of a layer's output needs so many classes."""
    known = machine.state(Usage).least_widths
    known[width.key] = max(known.get(width.key, (0, span)), (least, span), key=lambda need: need[0])


def _top(call: Call) -> Value:
    given = call.optional(0, "input")
    return given.top(call, 1) if isinstance(given, Scores) else Symbol("torch.Tensor()", call.span)


def _note_classes(machine: Interpreter, scores: Value | None) -> None:
    """A softmax or an argmax tells a classifier from a model of boxes, pictures or embeddings."""
    if isinstance(scores, Scores):
        machine.state(Usage).class_outputs.add(scores.width.key)


def _softmax(call: Call) -> Value:
    _note_classes(call.machine, call.optional(0, "input"))
    return _first(call)


def _highest(call: Call) -> Value:
    given = call.optional(0, "input")
    if len(call.values()) > 1:
        _note_classes(call.machine, given)
    return Prediction(given, call.span) if isinstance(given, Scores) else Symbol("torch.Tensor()")


def width_of(layer: Value | None) -> Width | None:
    """The number of outputs of a modelled layer."""
    held = layer.members.get(WIDTH) if isinstance(layer, Instance) else None
    return held.value if isinstance(held, Const) else None


def sized_by(call: Call, owner: str, position: int | None, parameter: str, default: int | None = None) -> Width:
    """The width that one argument of a constructor sets."""
    return Width(owner, parameter, call.entry(position, parameter), call.span, default)


def _sized_init(kind: str, layer: Instance, call: Call) -> None:
    parameter = "out_features" if "Linear" in kind else "out_channels"
    call.allow_any()  # no other argument bears on the width
    put(call, layer, **{WIDTH: Const(sized_by(call, f"nn.{kind}", _SIZED[kind], parameter))})
    if "Lazy" not in kind and (entry := call.entry(0, parameter.replace("out", "in"))):
        put(call, layer, **{_INPUT: Const((entry, call.span))})


def _sized_forward(is_map: bool, layer: Instance, call: Call) -> Value:
    call.allow("output_size", 1)
    width = width_of(layer)
    if width is None:
        return Unknown("the layer was passed to code that could not be read", call.span)
    given, taken = call.optional(0, "input"), layer.members.get(_INPUT)
    if isinstance(given, Scores) and isinstance(taken, Const):
        call.machine.state(Usage).next_inputs.append((given.width.key, *taken.value))
    if (idle := layer.members.entries.get("out_features")) and getattr(idle.value, "value", None) != width.value:
        width = replace(width, unused=("out_features", idle.key, "the layer itself"))
    return Scores(width, is_map, call.span)


def _first(call: Call) -> Value:
    """The model of a step that keeps the width of scores, whatever its options."""
    call.allow_any()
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
    call.allow("size scale_factor mode align_corners recompute_scale_factor antialias", 1)
    given = call.optional(0, "input")
    return (
        resized(given, call, call.optional(3, "mode") or Const("nearest")) if isinstance(given, Label) else _first(call)
    )


def _key_at(sequence: Instance, index: Value) -> Hashable:
    keys = [key for key in sequence.members.entries if key != "_modules"]
    position = plain(index)
    return keys[position] if isinstance(position, int) and -len(keys) <= position < len(keys) else None


def _sequential_init(sequence: Instance, call: Call) -> None:
    call.allow_any()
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
    call.allow_any()  # `forward` answers for them
    hooks = module.members.get(_HOOKS)
    if hooks and any(label_in(call.frame, value) or isinstance(value, Seq) for value in call.values()[1:]):
        call.machine.note_gap(Unknown("a hook of this module may change them", hooks.origin))
    result = call.machine.call(get_attribute(call.frame, module, "forward", call.span), call)
    return Unknown("a hook of this module may change it", hooks.origin) if hooks else result


def _add_hook(module: Instance, call: Call) -> Value:
    """A hook that returns nothing only looks."""
    call.allow_any()
    argument = Symbol("torch.Tensor()", call.span)
    result = call.machine.call(call.required(0, "hook"), Call(call.frame, call.span, rest=argument))
    if not (isinstance(result, Const) and result.value is None):
        put(call, module, **{_HOOKS: Const(True, call.span)})
    return Symbol("torch.RemovableHandle()", call.span)


def _wrapper_init(wrapper: Instance, call: Call) -> None:
    call.allow_any()
    put(call, wrapper, module=call.required(0, "module"))


def _wrapper_forward(wrapper: Instance, call: Call) -> Value:
    call.allow_any()
    return call.machine.call(wrapper.members.get("module") or Unknown("the wrapper was not set up"), call)


def module_class(name: str, forward: Method, **more: Method) -> Class:
    """A stand-in for a subclass of `torch.nn.Module`."""
    return stock_class(name, MODULE, {"__init__": lambda instance, call: call.allow_any(), "forward": forward, **more})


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
    **{f"torch.*.Module().{name}": method(lambda instance, call: call.allow_any()) for name in _RETURN_SELF.split()},
    **{f"torch.*.Module().register_forward_{kind}": method(_add_hook) for kind in ("hook", "pre_hook")},
    "torch.*.Module().__call__": method(_run),
    "torch.*.Module().add_module": method(
        lambda instance, call: put(call, instance, **{str(call.plain(0, "name")): call.required(1, "module")})
    ),
    "torch.*.ModuleList": lambda call: Seq(
        members_of(call.frame, call.args[0]) if call.args else [], "list", call.span
    ),
    "torch.*.ModuleDict": lambda call: Map(entries_of(call, 0), call.span),
    **dict.fromkeys(
        ("torch.compile", "torch.jit.script", "torch.*.convert_sync_batchnorm"),
        allowing_any(lambda call: call.required(0, "model")),
    ),
    **{f"torch.*.{name}": _first for name in _KEEP_WIDTH_FUNCTIONS.split()},
    **{f"torch.*.{name}": _softmax for name in ("softmax", "log_softmax")},
    "torch.*.interpolate": _interpolate,
    "torch.*.adaptive_avg_pool2d": lambda call: _pooled(call, call.optional(1, "output_size")),
    **dict.fromkeys(("torch.argmax", "torch.max"), allowing_any(_highest)),
    "torch.topk": allowing_any(_top),
}
