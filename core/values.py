"""Traced values: what a config holds, and where each part of it was written."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from pathlib import PurePath
from typing import Any, Literal, NamedTuple, cast

from .workspace.source import Span

MAX_NODES = 1_000_000
MAX_BITS = 10_000
_LONG_WALK = 10_000
clock = itertools.count(1).__next__
"""Orders the making of containers, so that one made inside a branch can be told from one that was there before."""


class Outside(NamedTuple):
    """The origin of a value that no file holds: a command-line option or an environment variable."""

    name: str


Origin = Span | Outside | None
Address = tuple[Hashable, ...]
SeqKind = Literal["list", "tuple", "set", "iterator"]


class Cause(Enum):
    """The kinds of reason for a value being unknown that some model acts on."""

    OTHER = auto()
    LIBRARY = auto()  # it comes from the library name that is the reason's `subject`
    MISSING_ARGUMENT = auto()
    SAMPLES = auto()  # it stands for a dataset's samples, or for a part of each
    ATTRIBUTE_NOT_FOLLOWED = auto()  # the attribute `subject` has no model
    NO_SUCH_ATTRIBUTE = auto()  # the program would stop on the attribute `subject`
    FALLBACK_IMPORT = auto()  # it depends on which of several libraries is installed


class Reason(NamedTuple):
    """Why a value is unknown. Logic reads `cause` and `subject`; the words are only ever printed."""

    text: str
    cause: Cause = Cause.OTHER
    subject: str = ""
    lead: str = ""
    """Words that come before `text`, for a value that is unknown because another one is."""

    def __str__(self) -> str:
        return self.lead + self.text

    def after(self, words: str) -> Reason:
        """The same reason, told as the end of a longer one."""
        return self._replace(lead=words + self.lead)


class Value:
    """A value with its `origin`. `variable` is the first name that it was given, which is how its author knows it."""

    __slots__ = ("origin", "variable")

    def __init__(self, origin: Origin = None) -> None:
        self.origin = origin
        self.variable: str | None = None


class Const(Value):
    """Anything immutable: a number, string, path, range or None."""

    __slots__ = ("value",)

    def __init__(self, value: Any, origin: Origin = None) -> None:
        self.value = value
        self.origin = origin
        self.variable = None


class Length(Const):
    """What `len` gave for a list or dict."""

    __slots__ = ("of",)

    def __init__(self, value: int, origin: Origin, of: Value) -> None:
        super().__init__(value, origin)
        self.of = of


class Sum(Const):
    """A whole number with the `terms` that were added to make it, so that a repair can change one of them."""

    __slots__ = ("terms",)

    def __init__(self, value: int, origin: Origin, terms: Sequence[Const]) -> None:
        super().__init__(value, origin)
        self.terms = terms


class Unknown(Value):
    """A value that reading could not work out, with the `reason` in the user's terms.

    `aliases` are known values that this one may be, or be part of: a write through it may change them. If it has
    `options`, it is certainly one of those.
    """

    __slots__ = ("aliases", "options", "reason")

    def __init__(self, reason: Reason | str, origin: Origin = None, aliases: Sequence[Value] = ()) -> None:
        super().__init__(origin)
        self.reason = Reason(reason) if isinstance(reason, str) else reason
        self.aliases = aliases
        self.options: Sequence[Value] = ()


class Symbol(Unknown):
    """Something from a library, known only by its dotted name."""

    __slots__ = ("name",)

    def __init__(self, name: str, origin: Origin = None, aliases: Sequence[Value] = ()) -> None:
        super().__init__(Reason(f"it comes from {name}, which is not run", Cause.LIBRARY, name), origin, aliases)
        self.name = name


class MaybeAbsent(Unknown):
    """The `rest` of a map that has no keys but those listed, though the unknown ones among them may be absent."""

    __slots__ = ()


class Seq(Value):
    """A list, tuple, set or iterator.

    Once `lost` is set, `items` means nothing. Sets and listings are not `ordered`.
    """

    __slots__ = ("born", "items", "kind", "lost", "ordered")

    def __init__(self, items: list[Value], kind: SeqKind = "list", origin: Origin = None, ordered: bool = True) -> None:
        super().__init__(origin)
        self.born = clock()
        self.items = items
        self.kind: SeqKind = kind
        self.ordered = ordered and kind != "set"
        self.lost: Unknown | None = None


class Entry(NamedTuple):
    """A value under a key. `site` is the expression written at the key, which may be a mere variable name."""

    value: Value
    site: Span | None = None
    key: Span | None = None


class Map(Value):
    """A dict, or the members of an object. If `rest` is set, it may have further keys that are not known."""

    __slots__ = ("born", "entries", "rest")

    def __init__(self, entries: dict[Hashable, Entry] | None = None, origin: Origin = None) -> None:
        super().__init__(origin)
        self.born = clock()
        self.entries = {} if entries is None else entries
        self.rest: Unknown | None = None

    def get(self, key: Hashable) -> Value | None:
        """The value under a key: None if there is none, Unknown if that cannot be told."""
        if entry := self.entries.get(key):
            return entry.value
        return None if isinstance(self.rest, MaybeAbsent) else self.rest


class UnknownValueError(Exception):
    """Raised where a plain value is needed and part of it is unknown."""

    def __init__(self, unknown: Unknown) -> None:
        self.unknown = unknown


def _tree_size(value: Value, sizes: dict[Value, int]) -> int:
    if isinstance(value, Map | Seq) and value not in sizes:
        parts = value.items if isinstance(value, Seq) else [entry.value for entry in value.entries.values()]
        sizes[value] = 1 + sum(1 if type(part) is Const else _tree_size(part, sizes) for part in parts)
    return sizes.get(value, 1)


def size_guard(origin: Origin, root: Value | None = None) -> Callable[..., None]:
    """A counter for the nodes of a walk. Shared parts can make a small value a huge tree.

    A walk from `root` that grows long is measured, so that it need not run up to the limit.
    """
    seen = 0

    def count(nodes: int = 1) -> None:
        nonlocal seen, root
        seen += nodes
        if root is not None and seen > _LONG_WALK:
            seen, root = MAX_NODES + 1 if _tree_size(root, {}) > MAX_NODES else seen, None
        if seen > MAX_NODES:
            raise UnknownValueError(Unknown(f"it has more than the limit of {MAX_NODES:,} parts", origin))

    return count


def plain(value: Value, stand_in: Callable[[Unknown], object] | None = None) -> Any:
    """The ordinary Python value. Unknown parts raise UnknownValueError, unless `stand_in` replaces them."""
    if isinstance(value, Const):
        return value.value
    count = size_guard(value.origin, value)

    def convert(node: Value) -> Any:
        if isinstance(node, Const):
            return node.value
        count(len(node.items) if isinstance(node, Seq) else len(node.entries) if isinstance(node, Map) else 1)
        gap = unknown_part(node)
        if gap is None and isinstance(node, Seq) and node.kind == "set":
            return set(map(convert, node.items))
        if gap is None and isinstance(node, Seq) and node.ordered and node.kind != "iterator":
            items = [item.value if type(item) is Const else convert(item) for item in node.items]
            return tuple(items) if node.kind == "tuple" else items
        if isinstance(node, Map) and (gap is None or stand_in):
            return {key: convert(entry.value) for key, entry in node.entries.items()}
        gap = gap or Unknown("it is not a number, a text, or a list or dict of those in a fixed order", node.origin)
        if stand_in:
            return stand_in(gap)
        raise UnknownValueError(gap)

    try:
        return convert(value)
    except (RecursionError, TypeError):
        raise UnknownValueError(Unknown("it contains itself, or cannot be hashed", value.origin)) from None


def items_of(data: object) -> list[Any] | None:
    """A plain list's or tuple's items; None for anything else."""
    return list(cast("Sequence[Any]", data)) if isinstance(data, list | tuple) else None


def one_or_many(data: object) -> list[Any]:
    """The items of a list or tuple; anything else as a list of one."""
    items = items_of(data)
    return [data] if items is None else items


def pairs_of(data: object) -> dict[Any, Any] | None:
    """A plain dict as it is; None for anything else."""
    return cast("dict[Any, Any]", data) if isinstance(data, dict) else None


def path_of(data: object) -> str | None:
    """A plain text or path as text; None for anything else."""
    return str(data) if isinstance(data, str | PurePath) else None


def as_lists(data: object) -> Any:
    """Plain data with every tuple made a list, since configs treat them alike."""
    if (items := items_of(data)) is not None:
        return [item if type(item) in (str, int) else as_lists(item) for item in items]
    pairs = pairs_of(data)
    return data if pairs is None else {key: as_lists(item) for key, item in pairs.items()}


def unknown_part(value: Value) -> Unknown | None:
    """Why the value itself, leaving aside what is nested in it, is not fully known."""
    if isinstance(value, Unknown):
        return value
    if isinstance(value, Seq):
        return value.lost
    return value.rest if isinstance(value, Map) else None


def traced(data: object, origin: Origin = None) -> Value:
    """The reverse of `plain`, with one origin for every part."""
    count = size_guard(origin)

    def convert(node: object) -> Value:
        count()
        if isinstance(node, dict):
            pairs = cast("dict[Hashable, object]", node).items()
            return Map({key: Entry(convert(item)) for key, item in pairs}, origin)
        if isinstance(node, list | tuple | set):
            kind = "list" if isinstance(node, list) else "tuple" if isinstance(node, tuple) else "set"
            return Seq([convert(item) for item in cast("Iterable[object]", node)], kind, origin)
        if isinstance(node, int) and node.bit_length() > MAX_BITS:
            return Unknown("it is larger than the limit on a value's size", origin)
        return Const(node, origin)

    try:
        return convert(data)
    except UnknownValueError as gap:
        return gap.unknown
    except RecursionError:
        return Unknown("it is nested too deeply", origin)


def child(value: Value | None, key: Hashable) -> Value | None:
    """What is under a key or index: None if nothing is, Unknown if that cannot be told."""
    if isinstance(value, Map):
        return value.get(key)
    if isinstance(value, Seq):
        return value.lost or (value.items[key] if isinstance(key, int) and 0 <= key < len(value.items) else None)
    return value if isinstance(value, Unknown) else None


def descend(value: Value | None, address: Address) -> Value | None:
    """What is at an address below `value`, as `child` gives it."""
    for key in address:
        value = value.get(key) if isinstance(value, Map) else child(value, key)
    return value


def has_any_key(tree: Value, dotted_keys: Iterable[str]) -> bool:
    """Whether a config has one of the keys, each written as in "MODEL.WEIGHTS"."""
    return any(descend(tree, tuple(key.split("."))) for key in dotted_keys)


def walk(value: Value, address: Address = ()) -> Iterator[tuple[Address, Value]]:
    """Every node of a tree without cycles, parents first."""
    yield address, value
    if isinstance(value, Map):
        for key, entry in value.entries.items():
            yield from walk(entry.value, (*address, key))
    elif isinstance(value, Seq) and not value.lost:
        for index, item in enumerate(value.items):
            yield from walk(item, (*address, index))


def dotted(address: Address) -> str:
    """An address as the user would write it.

    >>> dotted(("model", "heads", 0, "num_classes"))
    'model.heads[0].num_classes'
    """
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in address).removeprefix(".")


class Code(NamedTuple):
    """An expression that is already written out."""

    text: str
