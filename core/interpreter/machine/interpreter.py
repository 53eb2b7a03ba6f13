"""The interpreter's state, and what a model of a library may ask of it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Generator, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

from ...census import Census, LabelSource
from ...python.source import NodeSpan, PythonSource
from ...values import Cause, Const, Entry, Map, Reason, Seq, Symbol, Unknown, Value, clock, plain
from ...workspace.environment import Environment
from ...workspace.files import Files
from ...workspace.location import Location, Refusal, display_path
from ...workspace.source import Span
from ..standard import STANDARD_MODELS, standard_value
from ..standard.shell import ShellCommand
from . import calls, expressions, statements
from .heap import Heap, count_unknowns
from .imports import Importer
from .library import Dispatch, Library
from .objects import Call, Frame, Function, Model, Module, Native, Raised
from .options import on_each_option
from .symbolic import Choice, Part

STEP_BUDGET = 100_000
"""Loop rounds and calls. Past it, loops and the user's functions give Unknown; at three times it, we refuse."""

_DOUBTFUL_ROUND_COST, _VALUES_PER_STEP, _VISITS_PER_STEP, _MAX_OPEN_CHOICES = 20, 20, 200, 8

T = TypeVar("T")


@lru_cache(maxsize=4096)
def _spellings(name: str) -> tuple[str, str, str]:
    package, *parts = name.split(".")
    return name, f"{package}.*.{'.'.join(parts[-2:])}", f"{package}.*.{''.join(parts[-1:])}"


class Interpreter:
    """Reads Python without running it. What it cannot work out becomes an Unknown that says why.

    Adapters and models use the methods and the first group of attributes. The second group is the machine's own.
    """

    def __init__(
        self,
        files: Files,
        libraries: Iterable[Library] = (),
        roots: Sequence[str] = (),
        environment: Environment | None = None,
    ) -> None:
        self.files = files
        self.roots = list(roots)  # the folders that hold the user's modules
        self.argv: Sequence[str] = ()
        self.folder = files.context.folder  # the program's working folder
        self.census: Callable[[LabelSource], Census | None] = lambda source: None
        self.sources: list[PythonSource] = []  # the user's modules that were read
        self.modules: dict[str, Module] = {}  # by path, without the suffix
        self.programs: list[Module] = []  # the script itself, as `sys.modules` has it
        self.missing_modules: set[str] = set()  # not read, and neither the standard library's nor a Library's
        self.recorded: list[tuple[str, Call]] = []  # library calls without a model; under "", unread code
        self.running: list[Function] = []
        self.receivers: list[Value | None] = []  # the first argument of each of them
        self.parsed: Value | None = None  # what argparse gave last
        self.opened: set[str] = set()  # the small files that the program reads
        self.written: dict[str, Seq] = {}  # the pieces of text that the program would write to each path
        self.gaps: dict[Hashable, Unknown] = {}  # what may bear on labels and was not followed, by its place
        self.commands: list[ShellCommand] = []
        self.training_switch: str | None = None  # an option such as --train, which the command line left off

        self.heap, self.importer = Heap(), Importer(self, environment)
        self.libraries: list[Library] = []  # the latest first
        self.models: dict[str, Model] = dict(STANDARD_MODELS)
        self.strict = False
        self.milestones = 0  # a counting loop in which this rises has shown what it does, and is cut short
        self.trainings = 0  # how often a loss was computed, or a trainer started
        self.understood: set[Value] | None = None  # the arguments that the running model has asked for; None for all
        self.steps = 0
        self.costly_calls: set[tuple[object, ...]] = set()  # each as its function and what is known of its arguments
        self.bottomless: set[Function] = set()  # those that have called themselves down to the limit of depth
        self.try_depth = 0
        self.open_tests = 0  # of labels, around the code that is being read
        self.doubts = 0  # how often something that might raise was passed over
        self._dispatch: Dispatch = calls.dispatch
        self._open_choices: dict[str, set[Hashable]] = {}  # the tests of each argument that was not given
        self._states: dict[type, Any] = {}
        self.add(*libraries)

    def add(self, *libraries: Library) -> None:
        """Take these libraries into account from now on."""
        for library in libraries:
            self.libraries = [library, *self.libraries]
            self.models = {**self.models, **library.models}
            if library.observe:
                self._dispatch = library.observe(self._dispatch)

    @contextmanager
    def using(self, library: Library) -> Generator[None]:
        """Take a library into account for the length of a `with` block."""
        before = self.libraries, self.models, self._dispatch
        self.add(library)
        try:
            yield
        finally:
            self.libraries, self.models, self._dispatch = before

    @contextmanager
    def strictly(self, strict: bool = True) -> Generator[None]:
        """Inside, an error that CPython would certainly raise is raised as `Raised`. Outside, it gives Unknown."""
        before, self.strict = self.strict, strict
        try:
            yield
        finally:
            self.strict = before

    def state(self, kind: type[T]) -> T:
        """This reading's one instance of a class, in which models keep what they learn. It is made on first use."""
        if kind not in self._states:
            self._states[kind] = kind()
        return self._states[kind]

    def put(self, target: Map, key: Hashable, entry: Entry) -> None:
        """Set a key, in a way that is taken back with the branch that does it."""
        self.heap.put(target, key, entry)

    def remove(self, target: Map, key: Hashable) -> None:
        self.heap.remove(target, key)

    def touch(self, container: Map | Seq) -> None:
        """Call it before any other change to a container, so that the change can be taken back."""
        self.heap.touch(container)

    def invalidate(self, container: Map | Seq, doubt: Unknown) -> None:
        """Make a container's own contents unknown."""
        self.heap.invalidate(container, doubt)

    def invalidate_reachable(self, roots: Iterable[Value], doubt: Unknown) -> None:
        """Make everything inside these values unknown."""
        self.heap.invalidate_reachable(roots, doubt)

    def unconditionally(self) -> AbstractContextManager[None]:
        """Changes made inside a `with` block stay, even if the branch around it is taken back."""
        return self.heap.unconditionally()

    def tentatively(self, action: Callable[[], T]) -> T | Raised:
        """Follow an action, and take back all that it changed."""
        return self.heap.attempt(action)[0]

    @property
    def in_doubt(self) -> bool:
        """Whether the code being read may not run, or may be cut short."""
        return self.heap.in_doubt

    @property
    def is_guarded(self) -> bool:
        """Whether an exception raised now could be caught."""
        return self.try_depth > 0

    def mark_training_step(self) -> None:
        """Say that a loss was computed. A loop that does that has shown what it does, and is cut short."""
        self.milestones += 1
        self.trainings += 1

    def mark_training(self) -> None:
        """Say that a whole training run starts here. Files that the program changes afterwards are of no concern."""
        self.trainings += 1

    def note_gap(self, gap: Unknown) -> None:
        """Say that something which may bear on labels is not followed, so that the reading is incomplete."""
        self.gaps.setdefault(getattr(gap.origin, "key", gap.origin), gap)

    @property
    def has_trained(self) -> bool:
        return self.milestones > 0

    def import_module(self, name: str, span: Span | None) -> Value:
        """What `import name` would give."""
        return self.importer.load(name, span)

    def import_path(self, base: str, name: str, span: Span | None = None) -> Module | None:
        """The module at `base`.py, or the package in the folder `base`."""
        return self.importer.load_path(base, name, span)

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
        """Read a program.

        With `function`, it is imported and that is called, with unknown values where it has no default.
        """
        self.programs = [Module("__main__" if function is None else "program", scope, None)]
        self.run(source, scope, self.programs[0].name)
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
        """The result of calling a value."""
        if self.understood is not None:  # a model hands them on, to something that answers for them itself
            self.understood.update(call.values())
        chosen = on_each_option(call.frame, callee, lambda option: self._dispatch(option, call))
        return chosen or self._dispatch(callee, call)

    def join(self, frame: Frame, parts: Sequence[Part]) -> Value | None:
        """One value for the unlike items of a dataset, if some library can give one."""
        return next(filter(None, (library.join and library.join(frame, parts) for library in self.libraries)), None)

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
        for library in self.libraries:
            if library.resolve and (value := library.resolve(name)) is not None:
                return value
        return standard_value(self, name, span) or Symbol(name, span)

    def subscripted(self, symbol: Symbol, key: Value) -> Value | None:
        """`module.__dict__[name]` is `module.name`."""
        is_lookup = symbol.name.endswith(".__dict__") and "()" not in symbol.name and isinstance(key, Const)
        return self.library(f"{symbol.name.removesuffix('__dict__')}{plain(key)}") if is_lookup else None

    def model_for(self, name: str) -> Model | None:
        """The model of a dotted name, if some library has one."""
        exact, last_two, last = _spellings(name)
        return self.models.get(exact) or self.models.get(last_two) or self.models.get(last)

    def path(self, path: str) -> str:
        """Where a path leads from the program's current folder."""
        return self.files.path(path, self.folder)

    def fail(self, kind: str, message: str, span: Span, cause: Cause = Cause.OTHER, subject: str = "") -> Unknown:
        """The result of an operation on which CPython would raise `kind`."""
        if self.strict or self.try_depth:
            raise Raised(kind, message, span)
        return Unknown(Reason(f"it raises {kind}: {message}", cause, subject), span)

    def spend(self, span: Span, steps: int = 1) -> bool:
        """Whether the budget still allows exact reading."""
        self.steps += steps + self.heap.work // _VALUES_PER_STEP + self.heap.visits // _VISITS_PER_STEP
        self.heap.work %= _VALUES_PER_STEP
        self.heap.visits %= _VISITS_PER_STEP
        if self.steps > 3 * STEP_BUDGET:
            raise Refusal(f"reading this takes more than the limit of {STEP_BUDGET:,} steps", span.locate())
        return self.steps <= STEP_BUDGET

    def _note_open_choice(self, flag: str, test: NodeSpan) -> None:
        """To build each of dozens of models, for want of the argument that picks one, takes long and tells nothing."""
        tests = self._open_choices.setdefault(flag, set())
        tests.add(test.key)
        if len(tests) > _MAX_OPEN_CHOICES:
            raise Refusal(f"what this script trains depends on its argument {flag}; give it after --", test.locate())

    def either(self, doubt: Unknown, *branches: Callable[[], T]) -> list[T]:
        """Follow branches of which an unknown one is taken. Returns the results of those that do not raise."""
        self.doubts += 1
        if isinstance(doubt.origin, Span):
            self.spend(doubt.origin, 0)
        if doubt.reason.cause is Cause.MISSING_ARGUMENT and isinstance(doubt.origin, NodeSpan):
            self._note_open_choice(doubt.reason.subject, doubt.origin)
        self.open_tests += isinstance(doubt, Choice)
        try:
            attempts = [self.heap.attempt(branch) for branch in branches]
        finally:
            self.open_tests -= isinstance(doubt, Choice)
        # Training is not reached through a branch that raises, unless a handler goes on from there.
        worlds = [world for outcome, world in attempts if self.try_depth or not isinstance(outcome, Raised)]
        results = [outcome for outcome, _ in attempts if not isinstance(outcome, Raised)]
        if isinstance(doubt, Choice) and len(results) == 1 and (results[0] or any(worlds)):
            self.note_gap(Unknown("some labels may stop the program here", doubt.origin))
        self.heap.settle(worlds, doubt)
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
