"""Finding a dataset's files."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..files import explain, open_regular
from ..location import Location, Refusal, shown


def listed_lines(path: str) -> Iterator[tuple[int, str]]:
    """Each line of a UTF-8 list file with its number, without the line break."""
    try:
        with open_regular(path) as file:
            for number, line in enumerate((part for chunk in file for part in chunk.splitlines() or [b""]), 1):
                if not line.strip():
                    problem = "this line is blank, and training would look for a file without a name; remove it"
                    raise Refusal(problem, Location(shown(path), number))
                try:
                    yield number, line.decode()
                except UnicodeDecodeError:
                    raise Refusal(
                        "this line is not UTF-8; save the file as UTF-8", Location(shown(path), number)
                    ) from None
    except OSError as error:
        raise Refusal(f"cannot read {shown(path)}: {explain(error)}") from None


def files_below(folder: str, prefix: str = "", ancestors: frozenset[str] = frozenset()) -> Iterator[str]:
    """The paths of all files but hidden ones, relative to `folder` and sorted. Hidden folders are entered."""
    try:
        real = os.path.realpath(folder)
        if real in ancestors:
            raise Refusal(f"{shown(folder)} is a link to a folder that contains it")
        with os.scandir(folder) as scan:
            entries = sorted((entry.name, entry.is_dir()) for entry in scan)
    except (OSError, ValueError) as error:
        reason = explain(error) if isinstance(error, OSError) else "it is not a valid path"
        raise Refusal(f"cannot list {shown(folder)}: {reason}") from None
    for name, is_folder in entries:
        if is_folder:
            yield from files_below(os.path.join(folder, name), f"{prefix}{name}{os.sep}", ancestors | {real})
        elif not name.startswith("."):
            yield prefix + name


def missing_file(path: str, error: OSError, named_by: Location | None) -> str:
    source = f" (named in {named_by})" if named_by else ""
    return f"cannot read {shown(path)}{source}: {explain(error)}"
