"""A notebook, read as one script made of its code cells."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ..workspace.files import MEGABYTE, Files
from ..workspace.jsontext import elements, members, skip_space, value_end, with_elements
from ..workspace.location import Location, Refusal, display_path
from ..workspace.source import LINE_END, Splice, apply_splices
from .magics import as_calls, system_call
from .size import TOO_MANY_TOKENS, is_too_long
from .source import PythonSource, parses

NOTEBOOK_LIMIT = 200 * MEGABYTE
_MOST_VALUES = 8_000_000
_WRITES_FILE = re.compile(r"(?:\s*#.*\n)*\s*%%(?:writefile|file)[ \t]+([^\r\n]*)(?:\r?\n|$)")
_SHELL_CELL = re.compile(r"\s*%%(?:bash|sh|shell|script (?:ba)?sh)\b[^\r\n]*")
_MAGICS_THAT_RUN_PYTHON = ("%%time", "%%capture", "%%prun")


class NotebookCell(NamedTuple):
    """One code cell, with its place in the joined code and in the JSON."""

    number: int
    start: int  # in the joined text
    code: str
    json_bounds: tuple[int, int]  # in bytes


def _text_of(content: bytes) -> str:
    return content.decode("utf-8", "surrogateescape")


@lru_cache(maxsize=1)  # every adapter asks, and outputs can make a notebook very large
def _code_cells(content: bytes) -> list[NotebookCell]:
    text = content.decode("latin-1")  # a byte for a character, whatever the outputs hold
    opening = len(BOM_UTF8) * content.startswith(BOM_UTF8)
    end = value_end(text, skip_space(text, opening))
    if skip_space(text, end) < len(text):
        raise json.JSONDecodeError("Extra data", text, skip_space(text, end))
    cells: list[NotebookCell] = []
    start = 0
    for number, (position, _) in enumerate(elements(text, members(text, opening)["cells"][0]), 1):
        fields = members(text, position)
        if text[slice(*fields["cell_type"])] == '"code"':
            code = "".join(json.loads(_text_of(content[slice(*fields["source"])])))
            cells.append(NotebookCell(number, start, code, fields["source"]))
            start += len(code) + 1
    return cells


class Notebook(PythonSource):
    """Cells that are not Python are left out, as a kernel would run nothing of them."""

    def __init__(self, path: str, content: bytes) -> None:
        super().__init__(path, b"")
        self._content = content
        self.skipped: list[Location] = []
        if sum(map(content.count, b",[{")) > _MOST_VALUES:
            message = f"this notebook has more than the limit of {_MOST_VALUES:,} values; clear its outputs"
            raise Refusal(message, Location(display_path(path)))
        try:
            self._cells = _code_cells(content)
        except json.JSONDecodeError as error:
            raise Refusal(f"this is not a notebook: {error.msg}", Location(display_path(path), error.lineno)) from None
        except (KeyError, TypeError, IndexError, RecursionError):
            raise Refusal("this is not a notebook: it has no list of cells", Location(display_path(path))) from None
        self.text = "".join(cell.code + "\n" for cell in self._cells)
        if is_too_long(self.text):
            raise Refusal(TOO_MANY_TOKENS, Location(display_path(path)))
        self.substitutions = [
            Splice(cell.start + start, cell.start + end, text)
            for cell in self._cells
            for start, end, text in self._hide_magics(cell)
        ]

    def _hide_magics(self, cell: NotebookCell) -> list[Splice]:
        opening, stand_in = cell.code.lstrip(), ""
        writing = _WRITES_FILE.match(cell.code)
        if not (writing or opening.startswith("%%")) or opening.startswith(_MAGICS_THAT_RUN_PYTHON):
            for splices in ([], as_calls(cell.code)):
                if parses(apply_splices(cell.code, splices)):
                    return splices
            self.skipped.append(Location(display_path(self.path), 1, cell.number))
        elif writing:
            stand_in = (
                f"get_ipython().run_cell_magic('writefile', {writing.group(1)!r}, {cell.code[writing.end() :]!r})"
            )
        elif shell := _SHELL_CELL.match(cell.code):
            stand_in = system_call(cell.code[shell.end() :])
        return [Splice(0, len(cell.code), stand_in + "\n" * len(LINE_END.findall(cell.code)))]

    def written_by(self, number: int) -> tuple[int, int]:
        """The bounds of what a `%%writefile` cell writes."""
        cell = next(cell for cell in self._cells if cell.number == number)
        writing = _WRITES_FILE.match(cell.code)
        return cell.start + (writing.end() if writing else 0), cell.start + len(cell.code)

    def _cell_at(self, offset: int) -> NotebookCell:
        return self._cells[bisect_right(self._cells, offset, key=lambda cell: cell.start) - 1]

    def locate(self, start: int, end: int, label: str = "") -> Location:
        cell = self._cell_at(start)
        line = self.line_number(start) - self.line_number(cell.start) + 1
        return replace(super().locate(start, end, label), line=line, cell=cell.number)

    def spliced(self, splices: Iterable[Splice]) -> bytes:
        by_cell: dict[NotebookCell, list[Splice]] = {}
        for start, end, text in splices:
            cell = self._cell_at(start)
            by_cell.setdefault(cell, []).append(Splice(start - cell.start, end - cell.start, text))
        content = bytearray(self._content)
        for cell in sorted(by_cell, reverse=True):
            source = self._serialise(cell, apply_splices(cell.code, by_cell[cell]))
            content[slice(*cell.json_bounds)] = source.encode("utf-8", "surrogateescape")
        return bytes(content)

    def _serialise(self, cell: NotebookCell, code: str) -> str:
        old = _text_of(self._content[slice(*cell.json_bounds)])
        escape = "\\u" in old and old.isascii()
        if old.startswith('"'):
            return json.dumps(code, ensure_ascii=escape)
        spelling = {json.loads(old[start:end]): old[start:end] for start, end in elements(old)}
        lines = re.findall(r"[^\n]*\n|[^\n]+", code)
        return with_elements(old, [spelling.get(line) or json.dumps(line, ensure_ascii=escape) for line in lines])


def read_program(files: Files, path: str) -> PythonSource:
    """A script or a notebook, by its suffix."""
    if path.lower().endswith(".ipynb"):
        return Notebook(path, files.read(path, NOTEBOOK_LIMIT))
    return PythonSource(path, files.read(path))
