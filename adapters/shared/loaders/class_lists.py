"""The list of classes that a dataset keeps for itself. It stands in for labels that were not read."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

from ....core.interpreter.modelling import Class, Function, Instance
from ....core.rules.spelling import is_background
from ....core.values import Const, Entry, Length, Map, Seq, Sum, UnknownValueError, Value, items_of, pairs_of, plain

_LIST_NAME = re.compile(
    r"_?(classes|class_?names|class_list|categories|label_names"
    r"|(class|cls|label)(_to_|2)(idx|id|index)|(idx|id|index)(_to_|2)(class|label))",
    re.IGNORECASE,
)
_NO_CLASS = re.compile(r"\W*_*(un-?label+ed|void|ignored?|n/?a|none|empty|other|)_*\W*", re.IGNORECASE)


class ClassList(NamedTuple):
    """A list of class names that the script or its dataset keeps."""

    key: str
    entry: Entry
    names: tuple[str, ...]

    @property
    def is_stock(self) -> bool:
        """torchvision made it, and not the script."""
        return self.entry.key is None

    def readings(self, needs_background: bool, may_have_background: bool) -> list[tuple[str, ...]]:
        """The name of each index, in each way that the list can be meant. The likeliest comes first."""
        names = self.names
        has_background = is_background(names[0]) or _NO_CLASS.fullmatch(names[0])
        if needs_background:
            return [names if has_background else ("background", *names)]
        found = [names, tuple(name for name in names if not _NO_CLASS.fullmatch(name))]
        if may_have_background:
            found.append(names[1:] if has_background else ("background", *names))
        return [fromkey for fromkey in dict.fromkeys(found) if fromkey]


def is_no_class(name: str) -> bool:
    """Whether a name is one for pixels or samples that are left out, such as "void"."""
    return bool(_NO_CLASS.fullmatch(name))


def listed_names(value: Value) -> tuple[str, ...] | None:
    """The class names that a value holds, by index.
    From a list, or from a dict in either direction. If it starts at 1, index 0 has an empty name.
    """
    with suppress(UnknownValueError):
        data = plain(value)
        pairs = pairs_of(data) or dict(enumerate(items_of(data) or ()))
        if all(type(index) is int for index in pairs.values()):
            pairs = {index: name for name, index in pairs.items()} if len(set(pairs.values())) == len(pairs) else {}
        if pairs and all(isinstance(name, str) for name in pairs.values()):
            pairs = {0: "", **pairs}
            return (
                tuple(pairs[index] for index in range(len(pairs))) if pairs.keys() == set(range(len(pairs))) else None
            )
    return None


def counted_list(count: Value | None) -> ClassList | None:
    """The list behind `len(NAMES)` or `len(NAMES) + 1`."""
    terms = count.terms if isinstance(count, Sum) else [count]
    lists = [term.of for term in terms if isinstance(term, Length)]
    names = listed_names(lists[0]) if len(lists) == 1 else None
    return ClassList(lists[0].variable or "the class list", Entry(lists[0]), names) if names else None


def _inner(dataset: Value | None) -> Value | None:
    """What a Subset or a ConcatDataset is made of."""
    for _ in range(8):
        if not isinstance(dataset, Instance) or not dataset.cls or dataset.cls.origin:
            break
        joined = dataset.members.get("datasets")
        inner = joined.items[0] if isinstance(joined, Seq) and joined.items else dataset.members.get("dataset")
        if inner is None:
            break
        dataset = inner
    return dataset


def _lists_in(members: Map) -> list[tuple[str, Entry]]:
    return [(str(key), entry) for key, entry in members.entries.items() if _LIST_NAME.fullmatch(str(key))]


def _lists_of(dataset: Instance, cls: Class) -> dict[str, Entry]:
    """The instance's and its classes' attributes that are named like class lists."""
    lists = dict(_lists_in(dataset.members))
    initialiser = cls.find("__init__")
    parameters = initialiser.parameters() if isinstance(initialiser, Function) else []
    if not lists and any(map(_LIST_NAME.fullmatch, parameters)):
        return {}  # the caller picks some of the class's list
    for ancestor in cls.lineage:
        if isinstance(ancestor, Class):
            lists = dict(_lists_in(ancestor.members)) | lists
    return lists


def class_list_of(given: Value | None) -> ClassList | None:
    """The class list that a dataset keeps. None if its lists differ in length: one may be a choice from another."""
    dataset = _inner(given)
    if not isinstance(dataset, Instance) or dataset.cls is None:
        return None
    if not isinstance(dataset.members.get("target_transform") or Const(None), Const):
        return None
    found: list[ClassList] = []
    for key, entry in _lists_of(dataset, dataset.cls).items():
        if not (names := listed_names(entry.value)):
            return None
        found.append(ClassList(f"{dataset.cls.name}.{key}", entry, names))
    lengths = {len(list(filter(None, class_list.names))) for class_list in found}
    return found[0] if len(lengths) == 1 else None
