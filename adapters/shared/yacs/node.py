"""A yacs `CfgNode`, and the merging of files and option lists into it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import ClassVar, NamedTuple

from ....core.interpreter.modelling import (
    Call,
    Frame,
    Interpreter,
    Library,
    Model,
    Proxy,
    Record,
    allowing_any,
    deep_copy,
    entries_of,
    map_mutator,
    members_of,
    models_in,
    path_argument,
)
from ....core.python.source import NodeSpan
from ....core.python.syntax import literal
from ....core.rules.spelling import is_near
from ....core.values import Address, Const, Entry, Map, Outside, Seq, Symbol, Unknown, Value, dotted, plain, traced
from ....core.workspace.location import Refusal
from ....core.workspace.source import Span

_OPEN = "__new_allowed__"
_LISTS = (("DATASETS", "TRAIN"), ("DATASETS", "TEST"))


class Merge(NamedTuple):
    """One file that was merged into a config."""

    path: str
    call: NodeSpan
    from_arguments: bool


class Merging:
    """How one reading loads files, and what it has merged.

    `rejected` are keys that the node did not have, and `replaced` the counts that a merge overwrote.
    """

    load: Callable[[str], Map]

    def __init__(self) -> None:
        self.files: list[Merge] = []
        self.rejected: list[Address] = []
        self.replaced: list[tuple[Address, Entry]] = []


def add_yacs(machine: Interpreter, load: Callable[[str], Map]) -> Merging:
    """Teach a machine yacs, with `load` as the way to read a config file."""
    machine.add(Library(models=models_in(("yacs", "fvcore"), {"CfgNode": new_node})))
    merging = machine.state(Merging)
    merging.load = load
    return merging


def decoded(value: Value) -> Value:
    """A string that spells a Python literal becomes that literal."""
    if not isinstance(value, Const) or not isinstance(value.value, str) or len(value.value) > 100_000:
        return value
    try:
        result = traced(literal(value.value), value.origin)
    except ValueError:
        return value
    result.variable = value.variable
    return result


def _refuse_mismatch(address: Address, old: Value | None, new: Value) -> None:
    """yacs checks every key's type. Only those that bear on classes are ours to speak of."""
    if not isinstance(new, Const) or new.value is None:
        return
    advice = None
    if address in _LISTS and isinstance(old, Seq):
        advice = f"a tuple of names; with one name it needs a comma: ({new.value!r},)"
    elif address[-1] == "NUM_CLASSES" and isinstance(old, Const) and type(new.value) is not type(old.value) is int:
        advice = "a plain whole number"
    if advice:
        where = new.origin.locate() if isinstance(new.origin, Span) else None
        raise Refusal(f'training stops with "Type mismatch", because {dotted(address)} must be {advice}', where)


def is_empty_block(value: Value | None) -> bool:
    """What YAML makes of a heading with nothing under it. It is read as changing nothing, so that it can be filled."""
    return isinstance(value, Const) and value.value is None


def _invalidate_values(machine: Interpreter, node: Map, doubt: Unknown) -> None:
    """A merge of something unknown may change any key, but leaves the nodes in place."""
    for key, entry in list(node.entries.items()):
        if isinstance(entry.value, Map):
            _invalidate_values(machine, entry.value, doubt)
        else:
            machine.put(node, key, Entry(doubt))


def merge(machine: Interpreter, target: Map, source: Map, address: Address = ()) -> None:
    """Merge one node into another, as yacs does."""
    if source.rest:
        _invalidate_values(machine, target, source.rest)
    for key, entry in source.entries.items():
        here, old, new = (*address, key), present(target.get(key)), decoded(entry.value)
        if isinstance(old, Map) and is_empty_block(new):
            continue
        is_rejected = old is None and _OPEN not in target.entries
        if isinstance(new, Map):
            if not isinstance(old, Map):
                gap, old = old, CfgNode(None, new.origin)
                old.rest = gap if isinstance(gap, Unknown) else None
                old.entries.update({_OPEN: Entry(Const(True))} if _OPEN in target.entries else {})
                machine.put(target, key, entry._replace(value=old))
            merge(machine, old, new, here)
            continue
        _refuse_mismatch(here, old, new)
        if is_rejected:
            machine.state(Merging).rejected.append(here)
        if key == "NUM_CLASSES" and key in target.entries:
            machine.state(Merging).replaced.append((here, target.entries[key]))
        machine.put(target, key, entry._replace(value=deep_copy(new)))
    if source.rest and address:
        machine.touch(target)
        target.rest = source.rest


def nested(address: Sequence[Hashable], entry: Entry) -> Map:
    return Map({address[0]: Entry(nested(address[1:], entry)) if address[1:] else entry})


def merge_options(machine: Interpreter, target: Map, words: Sequence[Value]) -> None:
    """Merge a list of alternating keys and values."""
    if len(words) % 2:
        raise Refusal(f"the options after the config come in pairs of KEY VALUE, but {plain(words[-1])} is left over")
    for key, value in zip(words[::2], words[1::2], strict=True):
        merge(machine, target, nested(str(plain(key)).split("."), Entry(value)))


def trailing_options(args: Sequence[str]) -> list[Value]:
    """The KEY VALUE pairs of a training command. They begin at the first word that can only be a key."""
    first = next((index for index, word in enumerate(args) if word.isupper() and word[0].isalpha()), len(args))
    return [Const(word, Outside("the command line")) for word in args[first:]]


def merge_file(call: Call, target: Map, position: int = 1) -> None:
    """The model of `merge_from_file`."""
    merging, given = call.machine.state(Merging), call.required(position, "cfg_filename")
    if isinstance(given, Const) and not given.value:
        raise Refusal(
            "the script needs a config: add -- --config-file FILE, or check that file itself", call.span.locate()
        )
    path = path_argument(call, position, "cfg_filename")
    merge(call.machine, target, merging.load(path))
    merging.files.append(Merge(path, call.span, isinstance(given.origin, Outside)))


def _merging_method(change: Callable[[Call, Map], None]) -> Model:
    def guarded(call: Call, target: Map) -> None:
        given = call.values()[1:2]
        if given and isinstance(given[0], Unknown):
            _invalidate_values(
                call.machine, target, Unknown(given[0].reason.after("something is merged in, and "), call.span)
            )
        else:
            change(call, target)

    return map_mutator(guarded)


def merge_list(call: Call, target: Map, position: int = 1) -> None:
    """The model of `merge_from_list`."""
    given = call.required(position, "cfg_list")
    if not (isinstance(given, Const) and given.value is None):
        merge_options(call.machine, target, members_of(call.frame, given))


def _merge_other(call: Call, target: Map) -> None:
    if isinstance(other := call.required(1), Map):
        merge(call.machine, target, other)


def _allow_new(call: Call, target: Map) -> None:
    call.machine.put(target, _OPEN, Entry(Const(True)))
    for entry in target.entries.values():
        if isinstance(entry.value, Map):
            _allow_new(call, entry.value)


class CfgNode(Record):
    """The model of a yacs node, whose keys are also attributes."""

    __slots__ = ()
    methods: ClassVar[Mapping[str, Model]] = {
        "merge_from_file": _merging_method(merge_file),
        "merge_from_list": _merging_method(merge_list),
        "merge_from_other_cfg": _merging_method(_merge_other),
        "set_new_allowed": map_mutator(_allow_new),
        "clone": lambda call: deep_copy(call.args[0]),
        **dict.fromkeys(
            ("freeze", "defrost", "dump", "is_frozen", "register_deprecated_key", "register_renamed_key"),
            allowing_any(lambda call: Symbol("yacs.result()", call.span)),
        ),
    }

    def get(self, key: Hashable) -> Value | None:
        if (found := super().get(key)) or not isinstance(key, str):
            return found
        sections = ((name, entry.value) for name, entry in self.entries.items())
        heads = (
            str(name) for name, section in sections if isinstance(section, Map) and "NUM_CLASSES" in section.entries
        )
        return _NoSuchHead(self, key) if any(is_near(key, head) for head in heads) else None


class MisspeltHead(CfgNode):
    """Holds what a script assigns under a section that does not exist. The real script stops there."""

    __slots__ = ()


class _NoSuchHead(Proxy):
    __slots__ = ("name", "parent")

    def __init__(self, parent: Map, name: str) -> None:
        super().__init__(f"there is no section {name}")
        self.parent, self.name = parent, name

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        if not isinstance(key, Const) or frame.machine.is_guarded or frame.machine.in_doubt:
            return False
        section = MisspeltHead({key.value: Entry(value, None, span)})
        frame.machine.put(self.parent, self.name, Entry(section))
        return True


def present(value: Value | None) -> Value | None:
    """What a lookup found, without the stand-in for a misspelt section."""
    return None if isinstance(value, _NoSuchHead) else value


def as_node(value: Value) -> Value:
    """A value with its dicts turned into yacs nodes."""
    if not isinstance(value, Map):
        return value
    node = CfgNode({key: e._replace(value=as_node(e.value)) for key, e in value.entries.items()}, value.origin)
    node.rest = value.rest
    return node


def new_node(call: Call) -> Value:
    """The model of `CfgNode(...)`."""
    call.allow_any()
    options = {key: call.kwargs.pop(key) for key in ("new_allowed", "key_list") if key in call.kwargs}
    node = as_node(Map(entries_of(call, 0), call.span))
    if "new_allowed" in options and isinstance(node, Map):
        node.entries[_OPEN] = options["new_allowed"]
    return node
