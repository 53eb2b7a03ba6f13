"""A training script or notebook, read together with the user's modules and settings files."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from ..adapter import Request
from ..python.notebook import Notebook, read_program
from ..python.source import PythonSource
from ..space import Unread, unread
from ..values import Map
from ..workspace.location import Refusal
from .machine.interpreter import Interpreter
from .machine.library import Library
from .machine.objects import Raised

_MAX_MODULES = 60


def is_program(path: str) -> bool:
    """Whether a path names a Python script or a notebook."""
    return path.lower().endswith((".py", ".ipynb"))


def import_roots(request: Request, path: str) -> list[str]:
    """The folders of the user's own modules. Installed packages are libraries, even when run from their folder."""
    roots = [os.path.dirname(os.path.abspath(path)), request.folder, *request.environment.source_folders]
    return [root for root in dict.fromkeys(roots) if not root.endswith(("site-packages", "dist-packages"))]


def program_source(request: Request, path: str) -> PythonSource:
    """The parsed program, which is read once for all frameworks."""
    key = ("program", os.path.abspath(path))
    if key not in request.files.memo:
        request.files.memo[key] = source = read_program(request.files, key[1])
        source.allow_dialects()
    return request.files.memo[key]


def _module_files(roots: Sequence[str], source: PythonSource) -> Iterator[str]:
    for name in source.imports(with_members=True):
        dots = len(name) - len(name.lstrip("."))
        for root in [os.path.join(source.path, *[os.pardir] * dots)] if dots else roots:
            base = os.path.normpath(os.path.join(root, *name.lstrip(".").split(".")))
            yield from filter(os.path.isfile, (base + ".py", os.path.join(base, "__init__.py")))


def own_sources(request: Request, path: str | None = None) -> Iterator[list[PythonSource]]:
    """A program, then those of its own modules that it imports, then theirs, and so on. Nothing is interpreted."""
    path = os.path.abspath(path or request.target)
    if not is_program(path):
        return
    roots, seen, sources = import_roots(request, path), {path}, [program_source(request, path)]
    while sources:
        yield sources
        found = sorted({file for source in sources for file in _module_files(roots, source)} - seen)
        found, sources = found[: max(_MAX_MODULES - len(seen), 0)], list[PythonSource]()
        seen.update(found)
        for file in found:
            with suppress(Refusal):
                if (source := program_source(request, file)).tree:
                    sources.append(source)


def imported_packages(request: Request, path: str | None = None) -> Iterator[set[str]]:
    """The top-level names that a program imports, then those that its own modules import, and so on."""
    for sources in own_sources(request, path):
        yield {name.partition(".")[0] for source in sources for name in source.imports()}


def imports(request: Request, package: str, path: str | None = None) -> bool:
    """Whether a program imports a package, itself or through its own modules."""
    return any(package in level for level in imported_packages(request, path))


def gaps_of(machine: Interpreter) -> list[Unread]:
    """The notes on the calls that a reading could not show to be harmless."""
    return [unread("what your code does to the labels", gap) for gap in machine.gaps.values()]


class Program:
    """A script or notebook with the machine that reads it.

    program = Program(request, [Library(packages=["tagger"], models={"tagger.train": note_training})])
    program.run(request.args)
    """

    def __init__(self, request: Request, libraries: Iterable[Library], path: str | None = None) -> None:
        self.request, self.path = request, os.path.abspath(path or request.target)
        self.machine = Interpreter(request.files, libraries, import_roots(request, self.path), request.environment)
        self.machine.census = request.census
        self.scope = Map()
        self.source: PythonSource | None = None
        self.stop: Raised | None = None

    def run(self, args: Sequence[str]) -> None:
        """Read the program as if it were started with these arguments."""
        self.machine.argv = [self.path, *args]
        self.source = program_source(self.request, self.path)
        try:
            self.machine.run_program(self.source, self.scope, self.request.function)
        except Raised as stop:
            self.stop = stop

    @property
    def own_paths(self) -> set[str]:
        """The program, its own modules, and the settings files that it reads."""
        return {self.path, *(source.path for source in self.machine.sources), *self.machine.opened}

    def remarks(self, has_trained: bool) -> list[Unread]:
        """The notes on what kept the reading from seeing all of the program."""
        found = gaps_of(self.machine)
        if self.stop and not has_trained:
            found.append(Unread("the script stops before it trains", (self.stop.span.locate(),)))
        if isinstance(self.source, Notebook) and self.source.skipped:
            found.append(Unread("cells that are not Python were passed over", tuple(self.source.skipped), False))
        return found
