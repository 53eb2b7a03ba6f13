"""The files that a notebook writes before it trains, standing in for those on disk."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..python.notebook import NOTEBOOK_LIMIT, Notebook
from ..workspace.files import Files, Staged
from ..workspace.location import Location, Refusal, display_path
from ..workspace.source import Splice
from .standard.shell import Written


@dataclass(frozen=True)
class _FromCell:
    """A `%%writefile` cell. A repair changes the cell, since the next run would overwrite the file."""

    notebook: str
    cell: int
    heading_lines: int

    def _open(self, files: Files) -> tuple[Notebook, int, int]:
        notebook = Notebook(self.notebook, files.read(self.notebook, NOTEBOOK_LIMIT))
        return notebook, *notebook.written_by(self.cell)

    def read(self, files: Files) -> bytes:
        notebook, start, end = self._open(files)
        return notebook.text[start:end].encode(errors="replace")

    def edited(self, files: Files, content: bytes) -> Files:
        notebook, start, end = self._open(files)
        return files.edited(self.notebook, notebook.spliced([Splice(start, end, content.decode(errors="replace"))]))

    def relocate(self, location: Location) -> Location:
        return replace(
            location, path=display_path(self.notebook), cell=self.cell, line=(location.line or 0) + self.heading_lines
        )


@dataclass(frozen=True)
class _FromCode:
    program: str
    text: str

    def read(self, files: Files) -> bytes:
        return self.text.encode(errors="replace")

    def edited(self, files: Files, content: bytes) -> Files:
        raise Refusal(f"the code in {display_path(self.program)} writes this file")

    def relocate(self, location: Location) -> Location:
        return replace(location, label=f"{location.label} (as {display_path(self.program)} writes it)".lstrip())


def _from_cell(files: Files, program: str, cell: int) -> _FromCell:
    notebook = Notebook(program, files.read(program, NOTEBOOK_LIMIT))
    start, _ = notebook.written_by(cell)
    return _FromCell(program, cell, (notebook.locate(start, start).line or 1) - 1)


def staged(files: Files, program: str, written: Mapping[str, Written]) -> dict[str, Staged]:
    """The files that a program writes, by path, in the form that a view of the files takes."""
    return {
        files.real(path): _from_cell(files, program, cell) if cell else _FromCode(program, text)
        for path, (text, cell) in written.items()
    }
