"""What an opened checkpoint or export holds, and the ways in which a framework's reader looks through it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from ..python.syntax import literal
from ..readers.pickles import Inert, as_array
from ..roster import MOST_CLASSES, Roster
from ..values import MAX_NODES, items_of, pairs_of
from ..workspace.wording import counted

Shapes = dict[str, tuple[int, ...]]
_LONGEST_NAME = 300


def members(value: object) -> dict[Any, Any]:
    """The entries of a dict, or the attributes of a pickled object."""
    if not isinstance(value, Inert):
        return pairs_of(value) or {}
    # Python 2 passes an OrderedDict its items as an argument.
    given = items_of(value.args[0]) if value.name.endswith("OrderedDict") and value.args else None
    pairs = (pair for pair in map(items_of, given or ()) if pair and len(pair) == 2 and isinstance(pair[0], str))
    return {**{pair[0]: pair[1] for pair in pairs}, **value.entries, **(pairs_of(value.state) or {})}


def as_shape(sizes: object) -> tuple[int, ...]:
    """Empty for anything that is no shape."""
    listed = items_of(sizes) or []
    return tuple(listed) if len(listed) < 10 and all(type(size) is int and size >= 0 for size in listed) else ()


def _shape(value: object) -> tuple[int, ...] | None:
    if isinstance(value, Inert) and "._rebuild_parameter" in value.name:
        value = value.args[0]
    if isinstance(value, Inert) and "._rebuild_tensor" in value.name:
        return as_shape(value.args[2])
    array = as_array(value)
    return as_shape(array.shape) if array else None


def tensors_in(root: object) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Their shapes, under their dotted names. A whole pickled model is named as its state dict would be."""
    pending: list[tuple[str, object]] = [("", root)]
    seen: set[int] = set()
    for _ in range(MAX_NODES):
        if not pending:
            return
        name, value = pending.pop()
        if (shape := _shape(value)) is not None:
            yield name, shape
        elif id(value) not in seen and len(name) < _LONGEST_NAME and len(pending) < MAX_NODES:
            seen.add(id(value))
            for key, part in members(value).items():
                if isinstance(key, str | int) and (pairs_of(part) or isinstance(part, Inert)):
                    is_holder = key in ("_modules", "_parameters", "_buffers")
                    pending.append((name if is_holder else f"{name}.{key}".removeprefix("."), part))


def rows_of(shapes: Shapes, *endings: str) -> tuple[str, int] | None:
    """The first tensor whose name has one of these endings, and its first dimension."""
    for ending in endings:
        for name, shape in sorted(shapes.items()):
            if (name == ending or name.endswith("." + ending)) and shape:
                return name, shape[0]
    return None


@dataclass(frozen=True)
class Artifact:
    """A saved model without its weights.

    `content` is a checkpoint's pickled object, an export's metadata, or a model folder's config.json. `shapes` are
    those of its tensors or, for an export, of its outputs.
    """

    path: str
    form: Literal["checkpoint", "export", "folder"]
    content: object
    shapes: Shapes

    def get(self, *keys: str) -> Any:
        """What these keys or attributes lead to, or None."""
        value = self.content
        for key in keys:
            value = members(value).get(key)
        return value

    def rows(self, *endings: str) -> int | None:
        """The first dimension of the first tensor whose name has one of these endings."""
        found = rows_of(self.shapes, *endings)
        return found and found[1]

    def has_tensor(self, pattern: str) -> bool:
        return any(re.search(pattern, name) for name in self.shapes)


def _as_number(key: object) -> int | None:
    number = int(key) if isinstance(key, str) and re.fullmatch(r"[0-9]{1,9}", key) else key
    return number if type(number) is int and 0 <= number < MOST_CLASSES else None


def numbered_names(value: object) -> dict[int, str]:
    """The names in a list, in a dict of either direction, or in the Python text of one. Empty for anything else."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = literal(value)
    pairs = members(value) or dict(enumerate(items_of(value) or ()))
    if not all(_as_number(key) is not None for key in pairs):
        pairs = {number: name for name, number in pairs.items() if type(number) is int}
    names = {number: name for key, name in pairs.items() if (number := _as_number(key)) is not None}
    is_whole = len(names) == len(members(value) or pairs) and all(type(n) in (str, int) for n in names.values())
    return {number: str(name) for number, name in sorted(names.items())} if is_whole else {}


def stored_roster(names: dict[int, str], count: object, also_fitting: Collection[int] = ()) -> Roster | None:
    """A saved model's classes. Its names are trusted only if their number is the head's `count`, or also fits."""
    size = count if type(count) is int and 0 < count <= MOST_CLASSES else None
    if not names:
        return Roster({}, size, (f"stores the number of its classes, {size}, but no names",)) if size else None
    named = max(names) + 1
    if size and named != size and named not in also_fitting:
        stale = f"has {counted(len(names), 'name')} for {size} classes; they are stale, so only that number is used"
        return Roster({}, size, (stale,))
    roster = Roster(names, named)
    return Roster(
        names, named, (f"has only placeholder names, such as {names[min(names)]!r}",) * roster.has_placeholders
    )
