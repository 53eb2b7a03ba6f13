"""What exists only while Python is being read: scopes, functions, classes and calls."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from ...python.source import Node, NodeSpan, PythonSource
from ...values import Const, Entry, Map, Origin, Seq, Unknown, UnknownValueError, Value, plain
from ...workspace.source import Source, Span
from .symbolic import Part

if TYPE_CHECKING:
    from .interpreter import Interpreter


class Raised(Exception):
    """The user's program would raise `kind` here."""

    def __init__(self, kind: str, message: str, span: Span) -> None:
        self.kind, self.message, self.span = kind, message, span
        self.bases: Sequence[str] = ()  # of one of the user's own classes


class Frame:
    """One scope. `parent` is the one that encloses it in the text."""

    __slots__ = ("is_class", "machine", "method_of", "outer_names", "parent", "scope", "source", "yielded")

    def __init__(self, machine: Interpreter, source: PythonSource, scope: Map, parent: Frame | None = None) -> None:
        self.machine, self.source, self.scope, self.parent = machine, source, scope, parent
        self.outer_names: dict[str, Map] = {}  # `global` and `nonlocal`
        self.is_class = False
        self.yielded: list[Part] | None = None  # in the body of a generator function
        self.method_of: tuple[Class, Value] | None = parent.method_of if parent else None

    def span(self, node: Node) -> NodeSpan:
        return NodeSpan(self.source, node)

    def chain(self) -> Iterator[Frame]:
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.parent

    def nested(self) -> Frame:
        """A scope inside this one. A class body's names are not visible from within."""
        return Frame(self.machine, self.source, Map(), self.parent if self.is_class else self)

    def lookup(self, name: str) -> Value | None:
        if name in self.outer_names:
            return self.outer_names[name].get(name)
        for frame in self.chain():
            if entry := frame.scope.entries.get(name):
                return entry.value
        return None

    def bind(self, name: str, entry: Entry) -> None:
        self.machine.heap.put(self.outer_names.get(name, self.scope), name, entry)


@dataclass
class Call:
    """One call with its arguments, as a model gets it. `rest` is set when `*args` or `**kwargs` hides some of them.

    A model understands its first argument and those that it asks for. It must `allow` the others that leave labels
    alone, since any that is left over makes the outcome unknown.
    """

    frame: Frame
    span: NodeSpan
    args: list[Value] = field(default_factory=list[Value])
    kwargs: dict[str, Entry] = field(default_factory=dict[str, Entry])
    rest: Unknown | None = None

    @property
    def machine(self) -> Interpreter:
        return self.frame.machine

    def values(self) -> list[Value]:
        """All arguments, by position and by keyword."""
        return [*self.args, *(entry.value for entry in self.kwargs.values()), *([self.rest] if self.rest else [])]

    def optional(self, position: int | None, name: str = "") -> Value | None:
        """The argument at that position or under that name, or None if it was not given."""
        if position is not None and position < len(self.args):
            value = self.args[position]
        elif name in self.kwargs:
            value = self.kwargs[name].value
        else:
            return self.rest
        if (understood := self.frame.machine.understood) is not None:
            understood.add(value)
        return value

    def allow(self, names: str, start: int | None = None) -> None:
        """State that these parameters leave labels alone. With `start`, they stand in this order from that position."""
        for offset, name in enumerate(names.split()):
            self.optional(None if start is None else start + offset, name)

    def allow_any(self) -> None:
        """State that no argument can bear on labels, or that the model deals with each, whatever its name."""
        self.frame.machine.understood = None

    def left_over(self) -> str | None:
        """The first argument that the model has neither asked for nor allowed, in words. None asks for a default."""
        if (understood := self.frame.machine.understood) is None:
            return None
        given = [(f"the argument {name}", entry.value) for name, entry in self.kwargs.items()]
        given += [("an argument", value) for value in self.args[1:]]
        for words, value in given:
            if value not in understood and not (isinstance(value, Const) and value.value is None):
                return words
        return "an argument that * or ** supplies to the call" if self.rest else None

    def entry(self, position: int | None, name: str = "") -> Entry | None:
        """An argument, with the expression that was written for it."""
        self.optional(position, name)
        if position is None or position >= len(self.args):
            return self.kwargs.get(name) or (Entry(self.rest) if self.rest else None)
        written = self.span.node.args if isinstance(self.span.node, ast.Call) else []
        index = position - len(self.args) + len(written)  # a method's receiver comes first, and is not written
        is_plain = index >= 0 and not any(isinstance(node, ast.Starred) for node in written)
        return Entry(self.args[position], self.span.part(written[index]) if is_plain else None)

    def required(self, position: int, name: str = "") -> Value:
        """The argument at that position or under that name. Raises UnknownValueError if it was not given."""
        value = self.optional(position, name)
        if value is None:
            raise UnknownValueError(Unknown("the call lacks an argument", self.span))
        return value

    def plain(self, position: int | None, name: str = "", default: object = None) -> Any:
        """An argument as an ordinary Python value. Raises UnknownValueError if any part of it is unknown."""
        value = self.optional(position, name)
        return default if value is None else plain(value)

    def invoke(self, callee: Value, *args: Value) -> Value:
        """Call another value from the same place."""
        return self.machine.call(callee, Call(self.frame, self.span, list(args)))


Model = Callable[[Call], Value]
"""Stands in for a library function. It may raise UnknownValueError, which makes the result unknown."""


def allowing(names: str, model: Model, start: int | None = None) -> Model:
    """The model of a function of which these parameters leave labels alone, as `Call.allow` takes them."""

    def allowed(call: Call) -> Value:
        call.allow(names, start)
        return model(call)

    return allowed


def allowing_any(model: Model) -> Model:
    """The model of a function of which no argument is left over, as `Call.allow_any` means it."""

    def allowed(call: Call) -> Value:
        call.frame.machine.understood = None
        return model(call)

    return allowed


class Native(Value):
    """A function that a model implements. `holds` are the values that `run` has closed over."""

    __slots__ = ("holds", "is_method", "run")

    def __init__(self, run: Model, is_method: bool = False, holds: Sequence[Value] = ()) -> None:
        super().__init__()
        self.run, self.is_method, self.holds = run, is_method, holds


class FieldTuple(Seq):
    """An instance of a class that `collections.namedtuple` made."""

    __slots__ = ("fields",)
    fields: list[str]

    @staticmethod
    def of(origin: Origin, /, **values: Value) -> FieldTuple:
        made = FieldTuple(list(values.values()), "tuple", origin)
        made.fields = list(values)
        return made


class Bound(Value):
    """A method together with its object."""

    __slots__ = ("function", "receiver")

    def __init__(self, function: Value, receiver: Value) -> None:
        super().__init__(function.origin)
        self.function, self.receiver = function, receiver


class Function(Value):
    """One of the user's functions or lambdas."""

    __slots__ = ("binding", "closure", "defaults", "node", "owner", "setter")

    def __init__(self, node: ast.FunctionDef | ast.Lambda, closure: Frame, defaults: dict[str, Value]) -> None:
        super().__init__(closure.span(node))
        self.node, self.closure, self.defaults = node, closure, defaults
        self.owner: Class | None = None
        self.binding: Literal["instance", "staticmethod", "classmethod", "property"] = "instance"
        self.setter: Value | None = None  # of a property

    def parameters(self) -> list[str]:
        arguments = self.node.args
        return [argument.arg for argument in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)]

    @property
    def key(self) -> Hashable:
        """Equal for the functions that one definition makes."""
        return self.node

    @property
    def sets_globals(self) -> bool:
        return any(isinstance(node, ast.Global) for node in ast.walk(self.node))

    @property
    def takes_varargs(self) -> bool:
        return self.node.args.vararg is not None

    @property
    def keywords_parameter(self) -> str | None:
        """The name of its `**kwargs`."""
        return self.node.args.kwarg and self.node.args.kwarg.arg

    def has_code_of(self, other: Function) -> bool:
        def code(node: ast.FunctionDef | ast.Lambda) -> list[str]:
            body = node.body if isinstance(node.body, list) else [node.body]
            is_docstring = isinstance(body[0], ast.Expr) and isinstance(body[0].value, ast.Constant)
            return [ast.dump(line) for line in body[is_docstring:]]

        return code(self.node) == code(other.node)

    def words(self) -> set[str]:
        """A bound on the keys that it uses: the attribute names and strings in its body and in its variables."""
        nodes = list(ast.walk(self.node))
        strings = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
        named = (self.closure.lookup(node.id) for node in nodes if isinstance(node, ast.Name))
        strings.update(text for value in (*named, *self.defaults.values()) for text in strings_in(value))
        return strings | {node.attr for node in nodes if isinstance(node, ast.Attribute)}

    def tested_words(self) -> list[str]:
        """The strings that it looks for with `in`."""
        tests = (
            node for node in ast.walk(self.node) if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In)
        )
        return [str(test.left.value) for test in tests if isinstance(test.left, ast.Constant)]

    def changed_attributes(self) -> set[str]:
        """The attributes that it assigns to, assigns into, or updates."""
        changed: set[str] = set()
        for node in ast.walk(self.node):
            is_store = isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
            if is_store or (isinstance(node, ast.Attribute) and node.attr in MUTATING_METHODS):
                changed.update(part.attr for part in ast.walk(node) if isinstance(part, ast.Attribute))
        return changed


def strings_in(value: Value | None, depth: int = 2) -> Iterator[str]:
    """The strings that a value is, or holds near its top, as items, keys or attributes."""
    if isinstance(value, Const) and isinstance(value.value, str):
        yield value.value
    held = value.members if isinstance(value, Instance | Class | Module) else value
    if depth and isinstance(held, Map):
        if held is value:
            yield from (key for key in held.entries if isinstance(key, str))
        yield from (text for entry in held.entries.values() for text in strings_in(entry.value, depth - 1))
    elif depth and isinstance(held, Seq):
        yield from (text for item in held.items for text in strings_in(item, depth - 1))


MUTATING_METHODS = frozenset(
    {"append", "extend", "insert", "remove", "pop", "popitem", "clear", "sort", "reverse", "update", "setdefault"}
    | {"add", "discard", "__setitem__", "__delitem__", "__setattr__", "__iadd__"}
)


class Class(Value):
    """A class. `lineage` is the method resolution order, in which a library's base appears as an Unknown."""

    __slots__ = ("lineage", "members", "name")

    def __init__(self, name: str, bases: list[Value], members: Map, origin: Origin = None) -> None:
        super().__init__(origin)
        self.name, self.members = name, members
        self.lineage: list[Value] = [self, *_linearise(bases)]

    def find(self, name: str, after: Class | None = None) -> Value | None:
        """A member by inheritance. If only a library's base could have it, that base."""
        start = self.lineage.index(after) + 1 if after and after in self.lineage else 0
        library: Value | None = None
        for ancestor in self.lineage[start:]:
            if not isinstance(ancestor, Class):
                library = library or ancestor
            elif (member := ancestor.members.get(name)) is not None:
                return member
        return library

    def methods(self) -> dict[str, Function]:
        """The methods that the user wrote for it and for its bases."""
        classes = (ancestor for ancestor in reversed(self.lineage) if isinstance(ancestor, Class))
        members = {str(name): entry.value for cls in classes for name, entry in cls.members.entries.items()}
        return {name: member for name, member in members.items() if isinstance(member, Function)}


def _linearise(bases: list[Value]) -> list[Value]:
    """C3, as CPython orders bases."""
    if len(bases) == 1:
        return list(bases[0].lineage) if isinstance(bases[0], Class) else bases
    lines = [list(base.lineage) if isinstance(base, Class) else [base] for base in bases] + [list(bases)]
    order: list[Value] = []
    while lines := [line for line in lines if line]:
        free = (line[0] for line in lines if not any(line[0] in other[1:] for other in lines))
        order.append(next(free, lines[0][0]))
        lines = [[ancestor for ancestor in line if ancestor is not order[-1]] for line in lines]
    return order


class Instance(Value):
    """An object with attributes. Without `cls` it is a plain namespace."""

    __slots__ = ("cls", "members")

    def __init__(self, cls: Class | None, members: Map, origin: Origin = None) -> None:
        super().__init__(origin)
        self.cls, self.members = cls, members


class Module(Value):
    """A module of the user's, or a stand-in for one. `folder` is set for a package."""

    __slots__ = ("folder", "members", "name")

    def __init__(self, name: str, members: Map, folder: str | None) -> None:
        super().__init__()
        self.name, self.members, self.folder = name, members, folder


class Super(Value):
    """What `super()` gives."""

    __slots__ = ("after", "receiver")

    def __init__(self, after: Class, receiver: Value) -> None:
        super().__init__()
        self.after, self.receiver = after, receiver


class Lazy(Seq):
    """A view or an iterator. Its items were worked out at once, so they hold only while its sources stay the same."""

    __slots__ = ("_sources", "_variables", "is_aligned")

    def watch(self, sources: Iterable[Value], is_aligned: bool, frame: Frame, names: Iterable[str] = ()) -> Lazy:
        """It `is_aligned` if its nth item comes from the nth of each source."""
        self.is_aligned = is_aligned
        self._variables = [(frame, name, value) for name in names if (value := frame.lookup(name))]
        watched = [*sources, *(value for _, _, value in self._variables)]
        self._sources = [(source, _parts(source, 0, None)) for source in watched]
        return self

    def is_stale(self) -> bool:
        rebound = any(frame.lookup(name) is not value for frame, name, value in self._variables)
        return rebound or any(_parts(source, 0, None) != parts for source, parts in self._sources)

    def is_stale_at(self, index: int) -> bool:
        """Whether a loop would now find another item, or none, in this place."""
        lists = ((source, parts) for source, parts in self._sources if self.is_aligned and isinstance(source, Seq))
        return any(_parts(source, index, index + 1) != parts[index : index + 1] for source, parts in lists)


def _parts(value: Value, start: int, end: int | None) -> list[object]:
    if isinstance(value, Map):
        return [value.rest, *((key, entry.value) for key, entry in value.entries.items())]
    if not isinstance(value, Seq):
        return []
    return [value.lost] if value.lost else [*value.items[start:end]] if value.kind == "list" else []


class OpenFile(Seq):
    """A text file, which is an iterator over its lines."""

    __slots__ = ("source",)

    def __init__(self, source: Source, origin: Origin) -> None:
        size = len(source.text)
        lines: list[Value] = [
            Const(line.text + ("\n" if line.bounds[1] < size else ""), line) for line in source.lines()
        ]
        super().__init__(lines, "iterator", origin)
        self.source = source


class BinaryFile(Unknown):
    """A file that is binary or large. It is read only if a model asks for it."""

    __slots__ = ("path",)

    def __init__(self, path: str, origin: Origin) -> None:
        super().__init__("it is read from a binary or large file", origin)
        self.path = path


class DefaultMap(Map):
    """A `collections.defaultdict`."""

    __slots__ = ("factory",)

    def __init__(self, entries: dict[Hashable, Entry] | None = None, origin: Origin = None) -> None:
        super().__init__(entries, origin)
        self.factory: Value = Unknown("the default of a copied defaultdict is not followed", origin)


class Positions(Map):
    """What `index` looks up: the place of each item `of` a list."""

    __slots__ = ("of",)
    of: Seq


class Sink(Seq):
    """A file open for writing: the pieces of text that it would get. Nothing is really written."""

    __slots__ = ()


class Record(Map):
    """A map whose keys are also attributes. Adapters subclass it for their framework's config object."""

    __slots__ = ()
    methods: ClassVar[Mapping[str, Model]] = {}

    def adopt(self, key: Hashable, entry: Entry) -> Entry:
        """What is really stored when `entry` is assigned."""
        return entry


def special_method(value: Value | None, name: str) -> Bound | None:
    """A method such as `__iter__`, if the value's class is the user's own and defines it."""
    method = value.cls.find(name) if isinstance(value, Instance) and value.cls else None
    return Bound(method, value) if value and isinstance(method, Function) else None
