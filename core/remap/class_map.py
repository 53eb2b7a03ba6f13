"""What the user asks for, as one map from old class names to new ones."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..roster import NameList, Roster
from ..rules.spelling import folded
from ..workspace.location import Refusal
from ..workspace.wording import as_typed, quoted


@dataclass(frozen=True)
class Wishes:
    """The options as they were typed. `order` is the roster that `--to` names, and `order_from` its file."""

    renames: Sequence[str] = ()
    drops: Sequence[str] = ()
    order: Roster | None = None
    order_from: str = ""
    order_is_by_id: bool = False
    """Its numbers are a COCO file's ids, and no indices."""

    def mentions(self, name: str) -> bool:
        return name in self.drops or any(rename.startswith(name + "=") for rename in self.renames)


@dataclass(frozen=True)
class ClassMap:
    """The new name of each old class, or None if it is dropped, and the new classes in their order."""

    names: Mapping[str, str | None]
    order: NameList

    def keeper(self, new_name: str) -> str | None:
        """The old class whose place, colour and weight a new one takes: itself, or else the first that becomes it."""
        if self.names.get(new_name) == new_name:
            return new_name
        return self._first_old_names.get(new_name)

    @cached_property
    def _first_old_names(self) -> dict[str | None, str]:
        return {new: old for old, new in reversed(list(self.names.items()))}

    def applied(self, names: Sequence[str]) -> list[str]:
        """The new classes that a list of old ones leads to, with any that no old class leads to, in the new order."""
        reached, from_others = {self.names.get(name) for name in names}, set(self.names.values())
        return [name for name in self.order if name in reached or name not in from_others]

    def look_alikes(self) -> Iterator[str]:
        """A note for each group of new names that differ only in case or spacing."""
        groups: dict[str, list[str]] = {}
        for name in self.order:
            groups.setdefault(folded(name.replace("_", " ").replace("-", " ")), []).append(name)
        for first, *others in groups.values():
            if others:
                yield (
                    f"{quoted([first, *others])} differ only in case or spacing, and stay apart; to merge them, pass "
                    f"--rename {as_typed(f'{others[0]}={first}')}"
                )


def _unknown(name: str, classes: Sequence[str]) -> Refusal:
    by_folded = {folded(known): known for known in classes}
    near = [by_folded[match] for match in difflib.get_close_matches(folded(name), by_folded, 3, 0.5)]
    hint = f"the nearest: {quoted(near)}" if near else f"the classes are {quoted(classes, 12)}"
    return Refusal(f"there is no class {name!r}; nothing was changed\n{hint}")


def _split(rename: str, classes: Sequence[str]) -> tuple[str, str]:
    """A name may itself hold an equals sign."""
    pairs = [(rename[:at], rename[at + 1 :]) for at, sign in enumerate(rename) if sign == "="]
    if not pairs:
        raise Refusal(f"--rename {rename} is not in the form OLD=NEW")
    old, new = next((pair for pair in pairs if pair[0] in classes), pairs[0])
    if not new.strip() or not new.isprintable():
        raise Refusal(f"--rename {rename}: the new name must be one line of text; to remove a class, pass --drop")
    return old, new


def _asked(wishes: Wishes, classes: Sequence[str]) -> dict[str, str | None]:
    """All apply at once, to the old names, so two classes can trade theirs."""
    asked: dict[str, str | None] = {}
    for old, new in [*(_split(rename, classes) for rename in wishes.renames), *((name, None) for name in wishes.drops)]:
        if old not in classes:
            raise _unknown(old, classes)
        if asked.setdefault(old, new) != new:
            fates = " and to ".join("be dropped" if fate is None else f"become {fate!r}" for fate in (asked[old], new))
            raise Refusal(f"{old!r} is both to {fates}; leave one of these out. Nothing was changed")
    return asked


def class_map(classes: Sequence[str], wishes: Wishes) -> ClassMap:
    """`classes` are the old ones, in the order in which the sources first name them. Raises Refusal."""
    asked = _asked(wishes, NameList(classes))
    names = {name: asked.get(name, name) for name in classes}
    kept = list(dict.fromkeys(name for name in names.values() if name is not None))
    if not kept:
        raise Refusal("that would drop every class; nothing was changed")
    if wishes.order is None:
        return ClassMap(names, NameList(kept))
    order = NameList(wishes.order.names.values())
    if len(set(order)) < len(order):
        raise Refusal(f"{wishes.order_from} has a name twice, so it gives no order; nothing was changed")
    if lacking := [name for name in kept if name not in order]:
        near = difflib.get_close_matches(lacking[0], set(order) - set(kept), 1, 0.5)
        example = as_typed(f"{lacking[0]}={near[0] if near else 'NEW'}")
        raise Refusal(
            f"{wishes.order_from} lacks {quoted(lacking)}; nothing was changed\n"
            f"pass --rename {example} or --drop {as_typed(lacking[0])}, or name a list that has every class"
        )
    return ClassMap(names, order)
