"""Built-in functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ...values import (
    Const,
    Entry,
    Length,
    Map,
    Seq,
    SeqKind,
    Symbol,
    Unknown,
    UnknownValueError,
    Value,
    plain,
    unknown_part,
)
from ..machine.attributes import change_attribute, find_attribute, get_attribute
from ..machine.heap import mutable_among
from ..machine.methods import entries_of, pure, sort_items
from ..machine.objects import (
    Bound,
    Call,
    Class,
    DefaultMap,
    FieldTuple,
    Function,
    Instance,
    Lazy,
    Model,
    Module,
    Native,
    Raised,
    Sink,
    Super,
    allowing_any,
)
from ..machine.operators import as_set, derived_origin, doubt_about, fold, members_of, too_large, truth

_TYPES: dict[str, type] = {kind.__name__: kind for kind in (int, float, str, bool, bytes, list, tuple, set, dict)}


def _dict(call: Call) -> Value:
    try:
        return Map(entries_of(call, 0), call.span)
    except UnknownValueError as gap:  # the keywords still stand, and the rest is unknown
        result = Map({**call.kwargs}, call.span)
        result.rest = Unknown(gap.unknown.reason, gap.unknown.origin, mutable_among([*call.args, call.rest]))
        return result


def _default_dict(call: Call) -> Value:
    result = DefaultMap(entries_of(call, 1), call.span)
    result.factory = call.required(0)
    return result


def _unbound(name: str) -> Model:
    """`str.strip`, as passed to `map`."""
    return lambda call: call.invoke(get_attribute(call.frame, call.required(0), name, call.span), *call.args[1:])


def _partial(call: Call) -> Value:
    function, *first = call.args or [call.required(0)]

    def model(later: Call) -> Value:
        merged = Call(later.frame, later.span, first + later.args, call.kwargs | later.kwargs, call.rest or later.rest)
        return later.machine.call(function, merged)

    return Native(allowing_any(model), holds=call.values())


def _cached(making: Call) -> Value:
    """`lru_cache` and `cache`, with or without parentheses. The function runs once for each set of arguments."""
    function = making.optional(0)
    if not isinstance(function, Function):
        return Native(_cached)
    results = Map()

    def model(call: Call) -> Value:
        given = [*call.args, *(entry.value for entry in call.kwargs.values())]
        key = (*call.kwargs, *(repr(value.value) if isinstance(value, Const) else value for value in given))
        if key not in results.entries:
            call.machine.put(results, key, Entry(call.machine.call(function, call)))
        return results.entries[key].value

    return Native(allowing_any(model), is_method=True, holds=[function])


def _collect(kind: SeqKind) -> Model:
    def model(call: Call) -> Value:
        source = call.optional(0)
        items = members_of(call.frame, source, any_order=True) if source else []
        origin = derived_origin(call.span, call.args)
        if kind == "set":
            return as_set(items, origin)
        ordered = not isinstance(source, Seq) or source.ordered
        if kind == "iterator":
            return Lazy(items, kind, origin, ordered).watch(call.args, True, call.frame)
        return Seq(items, kind, origin, ordered)

    return model


def _len(call: Call) -> Value:
    value = call.required(0)
    if isinstance(value, Instance) and value.cls and (method := value.cls.find("__len__")):
        return call.invoke(method, value)
    if isinstance(value, Map | Seq) and not unknown_part(value):
        if isinstance(value, Seq) and value.kind == "iterator":
            return call.machine.fail("TypeError", "an iterator has no len()", call.span)
        size = len(value.entries if isinstance(value, Map) else value.items)
        return Length(size, derived_origin(call.span, [value]), value)
    return fold(call.frame, call.span, len, value)


def _sorted(call: Call) -> Value:
    items = members_of(call.frame, call.required(0), any_order="key" not in call.kwargs)
    return Seq(sort_items(call, items), "list", derived_origin(call.span, call.args))


def _reduction(function: Callable[..., Any]) -> Model:
    def model(call: Call) -> Value:
        if len(call.args) == 1:
            call.args[0] = Seq(members_of(call.frame, call.args[0], any_order=True))
        result = pure(function)(call)
        if mutable_among(result.items if function is sum and isinstance(result, Seq) else [result]):
            raise UnknownValueError(Unknown("it shares lists or dicts with its arguments", call.span))
        return result

    return model


def _calling_back(model: Model, position: int | None, name: str = "") -> Model:
    """If the items are not known, the function that is given still runs, any number of times."""

    def guarded(call: Call) -> Value:
        try:
            return model(call)
        except UnknownValueError as gap:
            if isinstance(function := call.optional(position, name), Function | Bound):
                others = [value for value in call.values() if value is not function]
                item = Unknown(gap.unknown.reason, gap.unknown.origin, mutable_among(others))
                count = 1 if position is None else len(call.args) - 1
                call.machine.repeat(item, call.span, lambda: call.invoke(function, *[item] * count))
            raise

    return guarded


def _quantifier(stops_at: bool) -> Model:
    def model(call: Call) -> Value:
        source = call.required(0)
        items = members_of(call.frame, source, any_order=True)
        for index, item in enumerate(items):
            if (holds := truth(item)) is None:
                raise UnknownValueError(doubt_about(item, call.span))
            if holds == stops_at:
                if isinstance(source, Seq) and source.kind == "iterator":
                    source.items = items[index + 1 :]
                return Const(stops_at, call.span)
        return Const(not stops_at, call.span)

    return model


def _columns(call: Call, first: int) -> list[tuple[Value, ...]]:
    if call.rest:
        raise UnknownValueError(call.rest)
    sources = call.args[first:]
    shared = {
        fromkey: iter(members_of(call.frame, fromkey)) for fromkey in dict.fromkeys(sources) if _is_iterator(fromkey)
    }
    return list(zip(*(shared.get(source) or members_of(call.frame, source) for source in sources), strict=False))


def _is_iterator(value: Value) -> bool:
    return isinstance(value, Seq) and value.kind == "iterator"


def _iterator(produce: Callable[[Call], list[Value]], is_aligned: bool = True) -> Model:
    return lambda call: Lazy(produce(call), "iterator", call.span).watch(call.args, is_aligned, call.frame)


def _enumerate(call: Call) -> list[Value]:
    start = call.plain(1, "start", 0)
    if not isinstance(start, int):
        raise UnknownValueError(call.machine.fail("TypeError", "the start must be an integer", call.span))
    items = members_of(call.frame, call.required(0))
    return [Seq([Const(index, call.span), item], "tuple") for index, item in enumerate(items, start)]


def _filter(call: Call) -> list[Value]:
    test = call.required(0)
    kept: list[Value] = []
    for item in members_of(call.frame, call.required(1)):
        verdict = item if isinstance(test, Const) else call.invoke(test, item)
        if (holds := truth(verdict)) is None:
            raise UnknownValueError(doubt_about(verdict, call.span))
        kept += [item] if holds else []
    return kept


def _next(call: Call) -> Value:
    source = call.required(0)
    items = members_of(call.frame, source)
    if not isinstance(source, Seq) or source.kind != "iterator":
        return call.machine.fail("TypeError", "this is not an iterator", call.span)
    source.items = items[1:]
    return items[0] if items else call.optional(1) or call.machine.fail("StopIteration", "no item is left", call.span)


def _bool(call: Call) -> Value:
    value = call.optional(0) or Const(False)
    holds = truth(value)
    return doubt_about(value, call.span) if holds is None else Const(holds, derived_origin(call.span, [value]))


def _round(call: Call) -> Value:
    digits = call.plain(1, "ndigits")
    if isinstance(digits, int) and abs(digits) > 1000:
        raise too_large(call.span)
    return pure(round)(call)


def _is_instance(value: Value, kind: Value) -> bool | None:
    if isinstance(kind, Seq):
        answers = [_is_instance(value, option) for option in kind.items]
        return True if any(answers) else None if None in answers else False
    if isinstance(kind, Class) and isinstance(value, Instance) and value.cls:
        return kind in value.cls.lineage
    wanted = _TYPES.get(kind.name.removeprefix("builtins.")) if isinstance(kind, Symbol) else None
    if wanted and isinstance(value, Const):
        return isinstance(value.value, wanted)
    if (
        wanted
        and isinstance(value, Instance)
        and not (value.cls and any(isinstance(base, Unknown) for base in value.cls.lineage))
    ):
        return False
    if wanted and isinstance(value, Seq | Map):
        return wanted.__name__ == (value.kind if isinstance(value, Seq) else "dict")
    return None


def _isinstance(call: Call) -> Value:
    answer = _is_instance(call.required(0), call.required(1))
    return doubt_about(call.required(0), call.span) if answer is None else Const(answer, call.span)


def _getattr(call: Call) -> Value:
    owner, name, default = call.required(0), str(call.plain(1)), call.optional(2)
    if default is None:
        return get_attribute(call.frame, owner, name, call.span)
    return find_attribute(call.frame, owner, name, call.span) or default


def _hasattr(call: Call) -> Value:
    found = find_attribute(call.frame, call.required(0), str(call.plain(1)), call.span)
    return doubt_about(found, call.span) if isinstance(found, Unknown) else Const(found is not None, call.span)


def _setattr(call: Call) -> Value:
    owner, value = call.required(0), call.optional(2)
    try:
        change_attribute(call.frame, owner, str(call.plain(1)), Entry(value) if value else None, call.span)
    except UnknownValueError as gap:
        call.machine.heap.invalidate_reachable([owner], gap.unknown)
    return Const(None, call.span)


def _vars(call: Call) -> Value:
    owner = call.optional(0)
    if owner is None:
        return call.frame.scope
    return owner.members if isinstance(owner, Instance | Class | Module) else doubt_about(owner, call.span)


def _super(call: Call) -> Value:
    owner, receiver = call.args if len(call.args) == 2 else call.frame.method_of or (None, None)
    if isinstance(owner, Class) and receiver:
        return Super(owner, receiver)
    return Unknown("super() is not followed here", call.span)


def _print(call: Call) -> Value:
    if isinstance(file := call.optional(None, "file"), Sink):
        call.machine.heap.invalidate(file, Unknown("what is printed to a file is not followed", call.span))
    return Const(None, call.span)


def _exit(call: Call) -> Value:
    raise Raised("SystemExit", "the program stops here", call.span)


def _namespace(call: Call) -> Value:
    return Instance(None, Map(entries_of(call, 0)), call.span)


def _named_tuple(making: Call) -> Value:
    written = making.plain(1, "field_names")
    fields = [str(name) for name in (written.replace(",", " ").split() if isinstance(written, str) else written)]

    def make(call: Call) -> Value:
        return FieldTuple.of(call.span, **{name: call.required(place, name) for place, name in enumerate(fields)})

    return Native(make)


def _field(call: Call) -> Value:
    """A dataclass's field stands for its default. What a factory makes is unknown, since each object gets its own."""
    return call.optional(None, "default") or Symbol("dataclasses.field()", call.span)


def _getenv(call: Call) -> Value:
    variables = call.machine.library("os.environ")
    assert isinstance(variables, Map)
    return variables.get(str(plain(call.required(0, "key")))) or call.optional(1, "default") or Const(None, call.span)


def _int(call: Call) -> Value:
    """A whole number stays itself, and so keeps the place where it was written."""
    given = call.optional(0)
    return given if isinstance(given, Const) and type(given.value) is int and not call.args[1:] else pure(int)(call)


_BUILTINS: dict[str, Model] = {
    **{function.__name__: pure(function) for function in (float, str, abs, repr, divmod, ord, chr)},
    **{function.__name__: _reduction(function) for function in (min, max, sum)},
    "int": _int,
    "dict": _dict,
    "list": _collect("list"),
    "tuple": _collect("tuple"),
    "set": _collect("set"),
    "iter": _collect("iterator"),
    "len": _len,
    "range": pure(range),
    "round": _round,
    "bool": _bool,
    "sorted": _sorted,
    "any": _quantifier(stops_at=True),
    "all": _quantifier(stops_at=False),
    "zip": _iterator(lambda call: [Seq(list(row), "tuple") for row in _columns(call, 0)]),
    "map": _iterator(lambda call: [call.invoke(call.args[0], *row) for row in _columns(call, 1)]),
    "reversed": _iterator(lambda call: members_of(call.frame, call.required(0))[::-1], is_aligned=False),
    "enumerate": _iterator(_enumerate),
    "filter": _iterator(_filter, is_aligned=False),
    "next": _next,
    "isinstance": _isinstance,
    "getattr": _getattr,
    "hasattr": _hasattr,
    "setattr": _setattr,
    "delattr": _setattr,
    "vars": _vars,
    "locals": _vars,
    "globals": lambda call: list(call.frame.chain())[-1].scope,
    "super": _super,
    "print": _print,
    "exit": _exit,
    "quit": _exit,
}
_BUILTINS.update({name: _calling_back(_BUILTINS[name], 0) for name in ("map", "filter")})
_BUILTINS.update({name: _calling_back(_BUILTINS[name], None, "key") for name in ("min", "max", "sorted")})

MODELS: dict[str, Model] = {
    **{f"builtins.{name}": model for name, model in _BUILTINS.items()},
    **{f"math.{name}": pure(getattr(math, name)) for name in ("ceil", "floor", "sqrt", "log", "log2", "exp")},
    **{f"builtins.str.{name}": _unbound(name) for name in ("strip", "rstrip", "split", "lower")},
    "collections.OrderedDict": _dict,
    "collections.namedtuple": _named_tuple,
    "collections.defaultdict": _default_dict,
    "dataclasses.field": _field,
    "typing.cast": lambda call: call.required(1, "val"),
    "functools.partial": _partial,
    "types.SimpleNamespace": _namespace,
    "argparse.Namespace": _namespace,
    "os.getenv": _getenv,
    "sys.exit": _exit,
    "functools.lru_cache": _cached,
    "functools.cache": _cached,
}
# These follow Python itself, and give up on an argument that they do not know.
MODELS.update({name: allowing_any(model) for name, model in MODELS.items()})
