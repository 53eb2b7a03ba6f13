"""OmegaConf, which lazy configs and Hydra recipes are made of: its nodes, and `${...}`."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Hashable, Mapping
from functools import reduce
from typing import Any

from ...core.interpreter.modelling import Record
from ...core.values import (
    Address,
    Const,
    Entry,
    Map,
    Origin,
    Seq,
    Unknown,
    UnknownValueError,
    Value,
    child,
    plain,
    traced,
)
from ...core.workspace.location import Refusal
from ...core.workspace.source import Source
from ...core.yaml.reader import parse_yaml

_REFERENCE = re.compile(r"\$\{\s*(\.*)([^${}:\s]*)\s*\}")
_INNERMOST = re.compile(r"\$\{([^${}]*)\}")
_MAX_HOPS = 32

Resolvers = Mapping[str, Callable[..., Any]]


def _choose(test: Any, yes: Any, no: Any) -> Any:
    return yes if test else no


def _folding(combine: Callable[[float, float], float]) -> Callable[..., float]:
    def resolve(*numbers: float) -> float:
        if any(type(number) not in (int, float) for number in numbers):
            raise TypeError
        return reduce(combine, numbers)

    return resolve


STANDARD_RESOLVERS: Resolvers = {
    "len": len,
    "add": _folding(operator.add),
    "mul": _folding(operator.mul),
    "div": _folding(lambda first, second: first / second),
    "cond": _choose,
    "getitem": operator.getitem,
    "first": operator.itemgetter(0),
    "last": operator.itemgetter(-1),
}


class DictConfig(Record):
    """Whatever is assigned to it is copied."""

    __slots__ = ()

    def adopt(self, key: Hashable, entry: Entry) -> Entry:
        return entry._replace(value=as_config(entry.value))


def as_config(value: Value, depth: int = 0) -> Value:
    """A value with its dicts turned into OmegaConf nodes."""
    if depth > _MAX_HOPS:
        return Unknown("it is nested too deeply", value.origin)
    if isinstance(value, Map):
        entries = {key: entry._replace(value=as_config(entry.value, depth + 1)) for key, entry in value.entries.items()}
        node = DictConfig(entries, value.origin)
        node.rest, node.variable = value.rest, value.variable
        return node
    if isinstance(value, Seq) and not value.lost and any(isinstance(item, Map | Seq) for item in value.items):
        return Seq([as_config(item, depth + 1) for item in value.items], "list", value.origin)
    return value


def keys_of(text: str) -> Address:
    """The address that a dotted key, such as `a.b[0]`, stands for."""
    return tuple(int(key) if re.fullmatch("[0-9]{1,18}", key) else key for key in re.split(r"[.\[\]]+", text) if key)


def override_value(text: str, origin: Origin) -> Value:
    """The right-hand side of `key=value` on a command line."""
    try:
        spaced = re.sub(r":(?=\S)", ": ", text) if text.startswith("{") else text
        return traced(plain(parse_yaml(Source("<argument>", spaced.encode(errors="replace")))), origin)
    except (Refusal, UnknownValueError):
        return Const(text, origin)


def update(tree: Map, address: Address, entry: Entry) -> None:
    """Set a key of a config that nothing else shares. Mappings merge; whatever else is there is replaced."""
    holder: Value = tree
    for key in address[:-1]:
        inner = child(holder, key)
        if isinstance(holder, Map) and not isinstance(inner, Map | Seq):
            gap, inner = inner, DictConfig()
            inner.rest, holder.entries[key] = gap if isinstance(gap, Unknown) else None, Entry(inner)
        holder = inner or Map()
    key, old = address[-1], child(holder, address[-1])
    if isinstance(holder, Seq) and isinstance(key, int) and key < len(holder.items):
        holder.items[key] = as_config(entry.value)
    elif isinstance(old, Map) and isinstance(entry.value, Map):
        for name, part in entry.value.entries.items():
            update(old, (name,), part)
    elif isinstance(holder, Map):
        holder.entries[key] = entry._replace(value=as_config(entry.value))


class Interpolator:
    """Resolves the `${...}` references of an OmegaConf tree."""

    def __init__(self, tree: Map, resolvers: Resolvers = STANDARD_RESOLVERS) -> None:
        self.tree, self.resolvers = tree, resolvers
        self._open: set[Address] = set()

    def follow(self, address: Address) -> tuple[Address, Value | None]:
        """The value, and the key at which it is really written."""
        here: Address = ()
        value: Value | None = self.tree
        for key in address:
            here, value = self._resolve((*here, key), child(value, key))
        return here, value

    def deep(self, address: Address) -> Value | None:
        """The value, with the interpolations in a list's items followed too."""
        here, value = self.follow(address)
        if isinstance(value, Seq) and not value.lost:
            items = [self.follow((*here, index))[1] or item for index, item in enumerate(value.items)]
            return value if items == value.items else Seq(items, value.kind, value.origin)
        return value

    def _resolve(self, address: Address, value: Value | None) -> tuple[Address, Value | None]:
        if not isinstance(value, Const) or not isinstance(value.value, str):
            return address, value
        if value.value == "???":
            return address, Unknown("it is marked ???, and must be given on the command line", value.origin)
        if "${" not in value.value:
            return address, value
        if address in self._open or len(self._open) > _MAX_HOPS:
            return address, Unknown("its interpolation refers to itself", value.origin)
        self._open.add(address)
        try:
            if whole := _REFERENCE.fullmatch(value.value):
                target, found = self._reference(address, *whole.groups())
                return (target, found) if found else (address, Unknown(f"{value.value} leads nowhere", value.origin))
            return address, traced(self._computed(address, value.value), value.origin)
        except UnknownValueError as gap:
            return address, Unknown(gap.unknown.reason, gap.unknown.origin or value.origin)
        finally:
            self._open.discard(address)

    def _reference(self, address: Address, dots: str, path: str) -> tuple[Address, Value | None]:
        return self.follow((*(address[: -len(dots)] if dots else ()), *keys_of(path)))

    def _computed(self, address: Address, text: str) -> object:
        """Inner interpolations first. Each result waits in a list, and its number stands in the text."""
        results: list[object] = []

        def filled(part: str) -> object:
            if whole := re.fullmatch(r"\0(\d+)\0", part):
                return results[int(whole.group(1))]
            return re.sub(r"\0(\d+)\0", lambda match: str(results[int(match.group(1))]), part)

        while match := _INNERMOST.search(text):
            name, is_call, rest = match.group(1).strip().partition(":")
            if is_call:
                words = [word.strip() for word in rest.split(",")]
                results.append(
                    self._call(name, [filled(w) if "\0" in w else plain(override_value(w, None)) for w in words])
                )
            else:
                path = str(filled(name))
                found = self._reference(address, path[: len(path) - len(path.lstrip("."))], path)[1]
                results.append(plain(found or Unknown(f"${{{path}}} leads nowhere")))
            text = f"{text[: match.start()]}\0{len(results) - 1}\0{text[match.end() :]}"
        return filled(text)

    def _call(self, name: str, arguments: list[object]) -> object:
        try:
            return self.resolvers[name](*arguments)
        except (LookupError, TypeError, ArithmeticError):
            raise UnknownValueError(Unknown(f"the resolver {name} is not followed")) from None
