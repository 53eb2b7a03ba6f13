"""Every change to a mutable value goes through here, so that a branch can be tried and taken back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple, TypeVar

from ...values import Cause, Const, Entry, Map, MaybeAbsent, Seq, Symbol, Unknown, Value, clock
from .objects import Bound, Class, Instance, Native, Raised
from .symbolic import Choice, Many, Part, Proxy, parts_in

T = TypeVar("T")
_MAX_ALIASES = 64  # more are bundled, so that each copy of the list stays cheap


MAX_OPTIONS = 4


class Snapshot(NamedTuple):
    """A map's entries or a sequence's items, and what is unknown about them."""

    entries: dict[Hashable, Entry]
    items: list[Value]
    gap: Unknown | None


World = dict[Map | Seq, Snapshot]


def _snapshot(container: Map | Seq) -> Snapshot:
    if isinstance(container, Map):
        return Snapshot(dict(container.entries), [], container.rest)
    return Snapshot({}, list(container.items), container.lost)


def _restore(container: Map | Seq, state: Snapshot) -> None:
    if isinstance(container, Map):
        container.entries, container.rest = dict(state.entries), state.gap
    else:
        container.items, container.lost = list(state.items), state.gap


def _same(first: Value | None, second: Value | None) -> bool:
    if isinstance(first, Const) and isinstance(second, Const):
        return type(first.value) is type(second.value) and first.value == second.value
    if isinstance(first, Bound) and isinstance(second, Bound):
        return first.receiver is second.receiver and first.function is second.function
    if isinstance(first, Seq) and isinstance(second, Seq) and first.kind == second.kind == "tuple":
        return first is second or _same_items(first.items, second.items)
    return first is second or (isinstance(first, Proxy) and second is not None and first.same(second))


def _same_items(first: list[Value], second: list[Value]) -> bool:
    return len(first) == len(second) and all(map(_same, first, second))


def _is_frozen(value: Value) -> bool:
    if isinstance(value, Seq) and value.kind == "tuple" and not value.lost:
        return all(isinstance(item, Const) for item in value.items)
    return isinstance(value, Const)


def mutable_among(values: Iterable[Value | None]) -> list[Value]:
    """The values, and their aliases, that could be changed in place."""
    found: dict[Value, None] = {}
    for value in values:
        if isinstance(value, Unknown):
            found.update(dict.fromkeys(value.aliases))
        elif value is not None and not _is_frozen(value):
            found[value] = None
    return list(found) if len(found) <= _MAX_ALIASES else [Seq(list(found), "tuple")]


def _one_symbol(symbols: Sequence[Symbol], doubt: Unknown) -> Symbol | None:
    """One for several things from libraries. Two functions are never alike, since either may have a model."""
    first = symbols[0]
    if doubt.reason.cause is Cause.FALLBACK_IMPORT or all(other.name == first.name for other in symbols):
        return first
    if all("()" in symbol.name for symbol in symbols):
        return Symbol(f"{first.name.partition('.')[0]}.result()", first.origin, mutable_among(symbols))
    return None


def _distinct(values: Iterable[Value]) -> list[Value]:
    """Without repeats. Nothing, if there are too many to be of use."""
    found: list[Value] = []
    for value in dict.fromkeys(values):
        found += [] if any(_same(known, value) for known in found) else [value]
        if len(found) > MAX_OPTIONS:
            return []
    return found


def _chosen(first: Value, second: Value, choice: Choice) -> Value | None:
    if isinstance(first, Seq) and isinstance(second, Seq) and first.kind == second.kind == "tuple":
        is_alike = len(first.items) == len(second.items) and not (first.lost or second.lost)
        pairs = zip(first.items, second.items, strict=True)
        return Seq([one_of(pair, choice) for pair in pairs], "tuple", first.origin) if is_alike else None
    return choice.test.choose(first, second, choice.span)


def _chosen_items(first: Snapshot, second: Snapshot, choice: Choice) -> Snapshot | None:
    """A list to which both sides of a branch have added as many items."""
    ours, theirs = parts_in(first.items, first.gap), parts_in(second.items, second.gap)
    if first.entries or not ours or not theirs or len(ours) != len(theirs) or bool(first.gap) != bool(second.gap):
        return None
    parts = [Part(one_of([a.item, b.item], choice), a.tag) for a, b in zip(ours, theirs, strict=True)]
    return Snapshot({}, [], Many(parts, choice.span)) if first.gap else Snapshot({}, [item for item, _ in parts], None)


def one_of(values: Sequence[Value | None], doubt: Unknown) -> Value:
    """The value after a branch on something unknown; None stands for a path that left it unset."""
    first = values[0]
    if first is not None and all(_same(first, other) for other in values[1:]):
        return first
    given = [value for value in values if value is not None]
    if isinstance(doubt, Choice) and len(given) == len(values) == 2 and (chosen := _chosen(given[0], given[1], doubt)):
        return chosen
    symbols = [value for value in given if isinstance(value, Symbol)]
    if isinstance(first, Symbol) and len(symbols) == len(given) and (symbol := _one_symbol(symbols, doubt)):
        return symbol
    result = Unknown(doubt.reason, doubt.origin, mutable_among(values))
    choices = (one for value in given for one in (value.options if type(value) is Unknown else ()) or [value])
    result.options = _distinct(choices)
    return result


def _agreed_gap(states: list[Snapshot], doubt: Unknown) -> Unknown | None:
    gaps = [state.gap for state in states if state.gap]
    gap = min(gaps, key=lambda found: (isinstance(found, MaybeAbsent), isinstance(found, Proxy)), default=None)
    is_split = isinstance(gap, Proxy) and any(state.gap is not gap for state in states)
    if is_split or not all(_same_items(states[0].items, state.items) for state in states):
        held = [*gaps, *chain.from_iterable(state.items for state in states)]
        return Unknown(doubt.reason, doubt.origin, mutable_among(held))
    return gap


def _agreed_entry(versions: list[Entry | None], doubt: Unknown) -> Entry:
    first = versions[0]
    if first and first is versions[-1] and len(versions) == 2:  # as for most entries, and much quicker
        return first
    value = one_of([entry.value if entry else None for entry in versions], doubt)
    return first if first and first.value is value else Entry(value)


def _agreed(states: list[Snapshot], doubt: Unknown) -> Snapshot:
    """What a container holds after branches that left it in these states."""
    if len(states) == 1:
        return states[0]
    if isinstance(doubt, Choice) and len(states) == 2 and (chosen := _chosen_items(states[0], states[1], doubt)):
        return chosen
    gap, keys = _agreed_gap(states, doubt), list(dict.fromkeys(key for state in states for key in state.entries))
    entries = {key: _agreed_entry([state.entries.get(key) for state in states], doubt) for key in keys}
    if not gap and any(list(state.entries) != keys for state in states):  # a key is absent, or their order differs
        gap = MaybeAbsent(doubt.reason, doubt.origin)
    return Snapshot(entries, states[0].items, gap)


def reachable(roots: Iterable[Value]) -> Iterator[Map | Seq]:
    """The lists and dicts that can be reached from these values."""
    return (value for value in held_by(roots) if isinstance(value, Map | Seq))


def _class_containers(instance: Instance) -> list[Value]:
    """The lists and dicts that an object shares with the others of its class."""
    classes = [ancestor for ancestor in (instance.cls.lineage if instance.cls else ()) if isinstance(ancestor, Class)]
    members = (entry.value for cls in classes for entry in cls.members.entries.values())
    return [member for member in members if isinstance(member, Map | Seq)]


def _directly_held(value: Value) -> Sequence[Value | None]:
    if isinstance(value, Map):
        return [*[entry.value for entry in value.entries.values()], value.rest]
    if isinstance(value, Seq):
        return [*value.items, value.lost]
    if isinstance(value, Unknown):
        return value.aliases
    if isinstance(value, Instance):
        return [value.members, *_class_containers(value)]
    if isinstance(value, Bound):
        return [value.receiver, value.function]
    return value.holds if isinstance(value, Native) else ()


def held_by(roots: Iterable[Value]) -> Iterator[Value]:
    """The values and all that can be reached from them, without the constants."""
    seen: set[Value] = set()
    pending: list[Value | None] = list(roots)
    while pending:
        value = pending.pop()
        if value is not None and not isinstance(value, Const) and value not in seen:
            seen.add(value)
            yield value
            pending += _directly_held(value)


def _is_covered(container: Seq, doubt: Unknown) -> bool:
    """Whether a list is already as unknown as `doubt` would make it."""
    lost = container.lost
    return type(lost) is Unknown and not container.items and all(alias in lost.aliases for alias in doubt.aliases)


class Heap:
    """The log of changes to lists and dicts, by which an attempt is taken back and branches are merged."""

    def __init__(self) -> None:
        self.work = 0  # how many values were made, or made unknown, which counts against the budget of steps
        self.visits = 0  # how many were only copied or compared, which counts for less
        self._trails: list[tuple[int, World]] = []  # when each open attempt began, and what it has changed

    @property
    def in_doubt(self) -> bool:
        """Whether the code being read may not run, or may be cut short."""
        return bool(self._trails)

    def touch(self, container: Map | Seq) -> None:
        """Call before changing a container."""
        if self._trails:
            began, before = self._trails[-1]
            if container.born < began and container not in before:
                before[container] = _snapshot(container)

    def put(self, target: Map, key: Hashable, entry: Entry) -> None:
        self.touch(target)
        target.entries[key] = entry

    def remove(self, target: Map, key: Hashable) -> None:
        self.touch(target)
        target.entries.pop(key, None)

    def invalidate(self, container: Map | Seq, doubt: Unknown) -> None:
        """The container's own contents may have changed in any way."""
        if isinstance(container, Seq) and (container.kind == "tuple" or _is_covered(container, doubt)):
            return
        self.touch(container)
        if isinstance(container, Map):
            held = [entry.value for entry in container.entries.values()]
            gap = Unknown(doubt.reason, doubt.origin, mutable_among([*held, container.rest, doubt]))
            container.entries, container.rest = {key: Entry(gap) for key in container.entries}, gap
        else:
            held = mutable_among([*container.items, container.lost, doubt])
            container.items, container.lost = [], Unknown(doubt.reason, doubt.origin, held)

    def invalidate_reachable(self, roots: Iterable[Value], doubt: Unknown) -> None:
        """Code that was not read may have changed anything inside these values."""
        for value in list(held_by(roots)):
            self.work += 1 + len(value.aliases if isinstance(value, Unknown) else ())
            if isinstance(value, Map | Seq):
                self.work += len(value.entries if isinstance(value, Map) else value.items)
                self.invalidate(value, doubt)

    def invalidate_key(self, roots: Sequence[Value], key: Hashable, doubt: Unknown) -> None:
        """Something inside these values was given a new value under `key`. A library's object gains no keys here."""
        may_add = all(type(root) is Unknown for root in roots)
        for container in list(reachable(roots)):
            if isinstance(container, Map) and (may_add or key in container.entries):
                held = mutable_among([container.get(key), doubt])
                self.touch(container)
                if key not in container.entries:
                    container.rest = container.rest or MaybeAbsent(doubt.reason, doubt.origin)
                container.entries[key] = Entry(Unknown(doubt.reason, doubt.origin, held))
            elif isinstance(container, Seq) and isinstance(key, int):
                self.invalidate(container, doubt)

    @contextmanager
    def unconditionally(self) -> Generator[None]:
        """Changes made inside are not taken back with the current attempt."""
        trails, self._trails = self._trails, []
        try:
            yield
        finally:
            self._trails = trails

    def attempt(self, action: Callable[[], T]) -> tuple[T | Raised, World]:
        """Run `action`, take its changes back, and return them."""
        before: World = {}
        self._trails.append((clock(), before))
        try:
            outcome: T | Raised = action()
        except Raised as raised:
            outcome = raised
        finally:
            self._trails.pop()
            after = {container: _snapshot(container) for container in before}
            for container, state in before.items():
                _restore(container, state)
        return outcome, after

    def importing(self, members: Map, run: Callable[[], None]) -> None:
        """Run a module. Its own `members` outlive the branch that imports it; what it does to other values does not."""
        if not self._trails:
            run()
            return
        with self.unconditionally():
            outcome, world = self.attempt(run)
            if members in world:
                _restore(members, world.pop(members))
        self.settle([world], Unknown("it depends on an import"))
        if isinstance(outcome, Raised):
            raise outcome

    def settle(self, worlds: Sequence[World], doubt: Unknown) -> None:
        """Keep what all attempts agree on; the rest becomes unknown."""
        for container in {container: None for world in worlds for container in world}:
            now = _snapshot(container)
            self.visits += (len(now.entries) + len(now.items)) * 2 * len(worlds)
            self.touch(container)
            _restore(container, _agreed([world.get(container, now) for world in worlds], doubt))

    def invalidate_partial_run(self, world: World, doubt: Unknown) -> None:
        """The attempt may have stopped at any point, so nothing that it changed is known."""
        for container, state in world.items():
            if isinstance(container, Seq):
                self.invalidate(container, doubt)
                continue
            rewritten = [key for key, entry in state.entries.items() if container.entries.get(key) is not entry]
            self.settle([{container: state}, {}], doubt)
            for key in rewritten:
                if isinstance(container.entries[key].value, Const):  # it may have held something else in between
                    self.put(container, key, Entry(doubt))


def count_unknowns(containers: Iterable[Map | Seq], before: int) -> int:
    """A number that grows whenever less is known about what was made `before` a moment. Loops run until it settles."""
    states = [_snapshot(container) for container in containers if container.born < before]
    values = (value for state in states for value in (state.gap, *(entry.value for entry in state.entries.values())))
    unknowns = Counter(value for value in values if isinstance(value, Unknown))
    return sum(
        times * (1 + sum(isinstance(alias, Map | Seq) and alias.born < before for alias in unknown.aliases))
        for unknown, times in unknowns.items()
    )
