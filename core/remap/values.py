"""New values for a list of names, and for the lists that run alongside one, in the form that each had."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..values import items_of, pairs_of
from .class_map import ClassMap


def names_in(value: object) -> list[str]:
    """The names of a list, or of a mapping in either direction, in their order."""
    if (pairs := pairs_of(value)) is None:
        return list(map(str, items_of(value) or ()))
    if all(str(key).isdecimal() for key in pairs):
        return [str(pairs[key]) for key in sorted(pairs, key=int)]
    return list(map(str, sorted(pairs, key=lambda name: str(pairs[name]).zfill(9))))


def reshaped(old: object, names: Sequence[str], start: int = 0) -> object:
    """Other names in the form of `old`.

    >>> reshaped({"0": "a"}, ["b", "c"]), reshaped({"a": 1}, ["b"], 1), reshaped(("a",), ["b"])
    ({'0': 'b', '1': 'c'}, {'b': 1}, ('b',))
    """
    if not (pairs := pairs_of(old)):
        return tuple(names) if isinstance(old, tuple) else list(names)
    key = next(iter(pairs))
    if all(str(key).isdecimal() for key in pairs):
        return {str(number) if isinstance(key, str) else number: name for number, name in enumerate(names, start)}
    return {name: number for number, name in enumerate(names, start)}


def alongside(
    values: Sequence[object], old: Sequence[str], new: Sequence[str], classes: ClassMap, fresh: Iterator[object]
) -> list[object]:
    """A palette or class weights for the new names. Entries past the names stay; added classes take from `fresh`."""
    by_name = dict(zip(old, values, strict=False))
    keepers = (classes.keeper(name) if name in classes.order else name for name in new)
    return [*(by_name[keeper] if keeper in by_name else next(fresh) for keeper in keepers), *values[len(old) :]]
