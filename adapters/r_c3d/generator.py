"""`generate_roidb_training.py`, which says what the pickle was made from."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ...core.adapter import Request
from ...core.interpreter.modelling import (
    Call,
    Library,
    Model,
    Module,
    Native,
    OpenFile,
    Sink,
    allowing,
    allowing_any,
    path_argument,
    reachable,
)
from ...core.interpreter.program import Program
from ...core.values import Const, Entry, Map, Symbol, Unknown, UnknownValueError, Value, plain
from ...core.workspace.location import Refusal
from ...core.workspace.source import Source, Span
from .annotations import CLASS_LIST, ActivityNet, Annotations, Charades, Thumos
from .arrays import ArrayHistory, LabelArray, Segments, numpy_library

SCRIPT = "generate_roidb_training.py"
_PROBE = 7


class RoidbRecipe(NamedTuple):
    """How the preprocessing script made the pickle."""

    annotations: Annotations | None = None
    fps: float | None = None
    ambiguous_at: Span | None = None
    """The call that adds the Ambiguous segments."""
    doubt: str | None = None
    """Why the annotations cannot be held against the pickle."""


class _Json(Unknown):
    __slots__ = ("path",)

    def __init__(self, path: str) -> None:
        super().__init__("it is an annotation file")
        self.path = path


class _Generator:
    """The parsers in `util.py` are modelled, so that no annotation passes through the interpreter."""

    def __init__(self, request: Request, path: str) -> None:
        self.recipe = RoidbRecipe()
        self._trace = ArrayHistory()
        self._written: list[Value] = []
        pickle = Library(("cPickle", "h5py"), dict.fromkeys(("pickle.dump", "cPickle.dump"), allowing_any(self._dump)))
        self.program = Program(request, [numpy_library(self._trace), pickle], path)
        machine = self.program.machine
        machine.folder = os.path.dirname(path)
        util = machine.import_path(os.path.join(machine.folder, "util"), "util")
        self._real = dict(util.members.entries) if util else {}
        parsers = {
            "dataset_label_parser": self._parser,
            "generate_segment": self._segments,
            "generate_classes": self._nothing,
        }
        members = Map({**self._real, **{name: Entry(Native(allowing_any(model))) for name, model in parsers.items()}})
        files: dict[str, Model] = {
            "builtins.open": allowing("mode", lambda call: _Json(path_argument(call, 0, "file")), 1),
            "json.load": lambda call: call.required(0),
            "os.listdir": self._nothing,
        }
        machine.add(Library(models=files, stand_in={"util": Module("util", members, None)}.get))

    def _nothing(self, call: Call) -> Value:
        return Symbol("util.result()", call.span)

    def _dump(self, call: Call) -> Value:
        windows = (reached for reached in reachable(call.args[:1]) if isinstance(reached, Map))
        self._written += [window.entries["gt_classes"].value for window in windows if "gt_classes" in window.entries]
        return Const(None)

    def _table(self) -> Value:
        return Segments(self._trace, LabelArray(self._trace))

    def with_own_changes(self) -> RoidbRecipe:
        """Takes in what the script itself adds to the parser's labels."""
        offsets = {written.offset if isinstance(written, LabelArray) else None for written in self._written}
        lists, where = self.recipe.annotations, self._trace.changed_at
        if where is None:
            return self.recipe
        if isinstance(lists, Thumos) and len(offsets) == 1 and (offset := offsets.pop()):
            return self.recipe._replace(annotations=replace(lists, offset=lists.offset + offset))
        return self.recipe._replace(
            annotations=None, doubt=f"{where.locate()} changes the labels before it writes the pickle"
        )

    def _segments(self, call: Call) -> Value:
        if isinstance(data := call.required(1, "data"), _Json) and not self.recipe.annotations:
            self.recipe = RoidbRecipe(ActivityNet(os.path.normpath(data.path), call.plain(0, "split")))
        return self._table()

    def _parser(self, call: Call) -> Value:
        folder, split = os.path.normpath(path_argument(call, 0, "meta_dir")), str(call.plain(1, "split"))
        table = os.path.join(folder, f"Charades_v1_{split}.csv")
        if self.recipe.annotations:
            return self._nothing(call)
        if os.path.exists(table) and not os.path.exists(os.path.join(folder, CLASS_LIST)):
            self.recipe = RoidbRecipe(Charades(table))
        else:
            labels = self._probe(call)
            adds_ambiguous = len(labels) > 1 if labels else bool(call.plain(2, "use_ambiguous"))
            annotations = Thumos(folder, split, labels[0] - _PROBE if labels else 0)
            self.recipe = RoidbRecipe(annotations, None, call.span if adds_ambiguous else None)
        return self._table()

    def _probe(self, call: Call) -> list[int]:
        """The labels that the user's own parser makes of a list with one class. People add 1 there, for instance."""

        def open_sample(opening: Call) -> Value:
            path = path_argument(opening, 0, "file")
            text = f"{_PROBE} Probe\n" if path.endswith(CLASS_LIST) else f"video {1 if 'Probe' in path else 3} 4\n"
            return Sink([]) if "w" in str(opening.plain(1, "mode")) else OpenFile(Source(path, text.encode()), None)

        machine, parser = call.machine, self._real.get("dataset_label_parser")
        try:
            with machine.using(Library(models={"builtins.open": open_sample})):
                result = machine.call(parser.value, call) if parser else Const({})
            return [int(row[2]) for row in sorted(plain(result)["video"])]
        except (UnknownValueError, LookupError, TypeError, ValueError):
            return []


def read_recipe(request: Request, folders: list[str]) -> RoidbRecipe:
    """Read the preprocessing script in one of the folders."""
    path = next(filter(os.path.isfile, (os.path.join(folder, SCRIPT) for folder in folders)), None)
    if path is None:
        return RoidbRecipe()
    # The script ran earlier, by itself: what it writes is on disk, and is no change that training makes.
    earlier = request.files.seen_from(replace(request.files.context, changes={}))
    generator = _Generator(replace(request, files=earlier), os.path.abspath(path))
    with suppress(Refusal):
        generator.program.run([])
    fps = generator.program.scope.get("FPS")
    is_known = isinstance(fps, Const) and isinstance(fps.value, int | float) and fps.value > 0
    return generator.with_own_changes()._replace(fps=plain(fps) if fps and is_known else None)
