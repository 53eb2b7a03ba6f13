"""Modules, and the width of what comes out of them. The last layer that is applied decides it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

from .....core.interpreter.modelling import (
    Call,
    Class,
    Instance,
    Model,
    allowing_any,
    entries_of,
    get_attribute,
    members_of,
)
from .....core.python.syntax import ends_with_spread
from .....core.values import Const, Map, Seq, Symbol, Unknown, Value, plain
from ...labels.symbol import Label, label_in, resized
from ...labels.usage import Usage
from ...loaders.stand_ins import Method, method, put, stock_class
from .scores import Prediction, Scores, Width, note_classes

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
_RETURN_SELF = "to cuda cpu train eval float half double apply requires_grad_ __init__"


def _top(call: Call) -> Value:
    given = call.optional(0, "input")
    return given.top(call, 1) if isinstance(given, Scores) else Symbol("torch.Tensor()", call.span)


def _softmax(call: Call) -> Value:
    note_classes(call.machine, call.optional(0, "input"))
    return _first(call)


def _highest(call: Call) -> Value:
    given = call.optional(0, "input")
    if len(call.values()) > 1:
        note_classes(call.machine, given)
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
