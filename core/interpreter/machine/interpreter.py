"""The interpreter's state, and the entry points that adapters use."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

from ...census import Census, LabelSource
from ...python.source import NodeSpan, PythonSource
from ...values import Const, Entry, Map, Seq, Symbol, Unknown, Value, clock, plain
from ...workspace.files import Files
from ...workspace.location import Location, Refusal, display_path
from ...workspace.source import Span
from ..standard import STANDARD_MODELS, standard_value
from ..standard.documents import coco_document
from ..standard.shell import ShellCommand
from . import calls, expressions, statements
from .heap import Heap, count_unknowns
from .imports import Importer
from .objects import Call, Frame, Function, Model, Native, Raised
from .symbolic import Part

STEP_BUDGET = 100_000
"""Loop rounds and calls. Past it, loops and the user's functions give Unknown; at three times it, we refuse."""

_DOUBTFUL_ROUND_COST, _VALUES_PER_STEP = 20, 20

T = TypeVar("T")


@lru_cache(maxsize=4096)
def _spellings(name: str) -> tuple[str, str, str]:
    package, *parts = name.split(".")
    return name, f"{package}.*.{'.'.join(parts[-2:])}", f"{package}.*.{''.join(parts[-1:])}"


class Interpreter:
    """With `strict`, an error that CPython would certainly raise ends the reading. Otherwise it gives Unknown."""

    def __init__(self, files: Files, importer: Importer | None = None, strict: bool = False) -> None:
        self.files = files
        self.importer = importer or Importer()
        self.strict = strict
        self.heap = Heap()
        self.models: dict[str, Model] = dict(STANDARD_MODELS)
        self.resolvers: list[Callable[[str], Value | None]] = []
        self.argv: Sequence[str] = ()
        self.folder = files.context.folder
        self.written: dict[str, Seq] = {}  # the pieces of text that the program would write to each path
        self.commands: list[ShellCommand] = []
        self.writes_blindly = False  # the program writes to a path that is not known
        self.shared: dict[str, Value] = {}  # library state, such as os.environ
        self.opened: set[str] = set()  # the small files that the program reads
        self.recorded: list[tuple[str, Call]] = []  # library calls without a model; under "", unread code
        self.census: Callable[[LabelSource], Census | None] = lambda source: None
        self.annotations: Callable[[Call, str], Value] = coco_document  # what loading a COCO file gives
        self.parsed: Value | None = None  # what argparse gave last
        self.join: Callable[[Sequence[Part]], Value | None] = lambda parts: None  # one value for several parts
        self.milestones = 0  # a counting loop in which this rises has shown what it does, and is cut short
        self.steps = 0
        self.running: list[Function] = []
        self.try_depth = 0
        self.doubts = 0  # how often something that might raise was passed over

    def run(self, source: PythonSource, scope: Map, name: str = "__main__", skip: Sequence[ast.stmt] = ()) -> None:
        """Read a module into `scope`. Raises `Raised` if the program stops early."""
        for key, value in (("__name__", name), ("__file__", source.path)):
            scope.entries.setdefault(key, Entry(Const(value)))
        body = [statement for statement in source.tree.body if statement not in skip]
        try:
            statements.run_block(Frame(self, source, scope), body)
        except RecursionError:
            raise Refusal("the code is nested too deeply to be read", source.locate(0, 0)) from None

    def run_program(self, source: PythonSource, scope: Map, function: str | None) -> None:
        """With `function`, the program is imported and that is called. Arguments without a default are unknown."""
        self.run(source, scope, "__main__" if function is None else "program")
        if function is None:
            return
        entry = scope.get(function)
        if not isinstance(entry, Function | Native):
            raise Refusal(f"there is no function {function} that can be read here", Location(display_path(source.path)))
        call = self.outside_call()
        if isinstance(entry, Function):
            for name in (name for name in entry.parameters() if name not in entry.defaults):
                call.kwargs[name] = Entry(Unknown(f"it depends on the argument {name} of {function}", entry.origin))
        self.call(entry, call)

    def evaluate(self, span: NodeSpan, scope: Map | None = None) -> Value:
        """The value of an expression that uses no variable but those of `scope`."""
        assert isinstance(span.node, ast.expr)
        return expressions.evaluate(Frame(self, span.source, scope or Map()), span.node)

    def call(self, callee: Value, call: Call) -> Value:
        return calls.dispatch(callee, call)

    def run_body(self, frame: Frame, body: list[ast.stmt] | ast.expr) -> Value:
        if isinstance(body, ast.expr):
            return expressions.evaluate(frame, body)
        return statements.run_function_body(frame, body)

    def construct(self, cls: Value, arguments: Mapping[str, Entry]) -> Value:
        """Call one of the user's classes, as a framework's registry would."""
        return self.call(cls, replace(self.outside_call(), kwargs=dict(arguments)))

    def outside_call(self) -> Call:
        """The place from which a framework, and not the user's code, calls something."""
        source = PythonSource("<framework>", b"build()")
        frame = Frame(self, source, Map())
        return Call(frame, frame.span(source.tree.body[0]))

    def attempt(self, action: Callable[[], T]) -> T | Raised:
        """Follow an action strictly, so that what CPython would raise is returned."""
        self.try_depth += 1
        try:
            return action()
        except Raised as raised:
            return raised
        finally:
            self.try_depth -= 1

    def library(self, name: str, span: Span | None = None) -> Value:
        """The value of a dotted name in a library."""
        for resolve in self.resolvers:
            if (value := resolve(name)) is not None:
                return value
        return standard_value(self, name, span) or Symbol(name, span)

    def subscripted(self, symbol: Symbol, key: Value) -> Value | None:
        """`module.__dict__[name]` is `module.name`."""
        is_lookup = symbol.name.endswith(".__dict__") and "()" not in symbol.name and isinstance(key, Const)
        return self.library(f"{symbol.name.removesuffix('__dict__')}{plain(key)}") if is_lookup else None

    def model_for(self, name: str) -> Model | None:
        """A key `package.*.name` matches the name however the package re-exports it."""
        exact, last_two, last = _spellings(name)
        return self.models.get(exact) or self.models.get(last_two) or self.models.get(last)

    def path(self, path: str) -> str:
        """Where a path leads from the program's current folder."""
        return self.files.path(path, self.folder)

    def fail(self, kind: str, message: str, span: Span) -> Unknown:
        if self.strict or self.try_depth:
            raise Raised(kind, message, span)
        return Unknown(f"it raises {kind}: {message}", span)

    def spend(self, span: Span, steps: int = 1) -> bool:
        """Whether the budget still allows exact reading."""
        self.steps += steps + self.heap.work // _VALUES_PER_STEP
        self.heap.work %= _VALUES_PER_STEP
        if self.steps > 3 * STEP_BUDGET:
            raise Refusal(f"reading this takes more than the limit of {STEP_BUDGET:,} steps", span.locate())
        return self.steps <= STEP_BUDGET

    def either(self, doubt: Unknown, *branches: Callable[[], T]) -> list[T]:
        """Follow branches of which an unknown one is taken. Returns the results of those that do not raise."""
        self.doubts += 1
        attempts = [self.heap.attempt(branch) for branch in branches]
        # Training is not reached through a branch that raises, unless a handler goes on from there.
        worlds = [world for outcome, world in attempts if self.try_depth or not isinstance(outcome, Raised)]
        self.heap.settle(worlds, doubt)
        results = [outcome for outcome, _ in attempts if not isinstance(outcome, Raised)]
        if not results:
            raise next(outcome for outcome, _ in attempts if isinstance(outcome, Raised))
        return results

    def repeat(self, doubt: Unknown, span: Span, action: Callable[[], T]) -> list[T]:
        """Follow an action that runs an unknown number of times, until nothing more becomes unknown."""
        results: list[T] = []
        began = clock()
        while True:
            self.spend(span, _DOUBTFUL_ROUND_COST)
            outcome, world = self.heap.attempt(action)
            self.doubts += 1
            before = count_unknowns(world, began)
            if not isinstance(outcome, Raised):
                results.append(outcome)
            if self.try_depth or not isinstance(outcome, Raised):
                self.heap.settle([world, {}], doubt)
            if count_unknowns(world, began) <= before:
                return results
