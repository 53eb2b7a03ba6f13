"""Finding a dataset's files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator

from ..workspace.files import describe_os_error, open_regular
from ..workspace.location import Location, Problem, Refusal, display_path

_NOTES = (".txt", ".md", ".dvc", ".cache")


def listed_lines(path: str, loose: bool = False) -> Iterator[tuple[int, str]]:
    """Each line of a UTF-8 list file with its number, without the line break. If `loose`, also without blanks."""
    try:
        with open_regular(path) as file:
            for number, line in enumerate((part for chunk in file for part in chunk.splitlines() or [b""]), 1):
                if loose and not (line := line.strip()):
                    continue
                if not line.strip():
                    problem = "this line is blank, and training would look for a file without a name; remove it"
                    raise Refusal(problem, Location(display_path(path), number))
                try:
                    yield number, line.decode()
                except UnicodeDecodeError:
                    raise Refusal(
                        "this line is not UTF-8; save the file as UTF-8", Location(display_path(path), number)
                    ) from None
    except OSError as error:
        raise Refusal(missing_file(path, error, None)) from None


def listing_of(folder: str) -> tuple[list[str], set[str]]:
    """The names, sorted, and those of them that are folders."""
    names: list[str] = []
    folders: set[str] = set()
    try:
        with os.scandir(folder) as scan:
            for entry in scan:
                names.append(entry.name)
                if entry.is_dir():
                    folders.add(entry.name)
    except (OSError, ValueError) as error:
        reason = _reason(folder, error) if isinstance(error, OSError) else "it is not a valid path"
        raise Refusal(Problem(f"cannot list {display_path(folder)}: {reason}", folder)) from None
    names.sort()
    return names, folders


def entries_in(folder: str) -> list[tuple[str, bool]]:
    """Each name, sorted, and whether it is a folder."""
    names, folders = listing_of(folder)
    return [(name, name in folders) for name in names]


def visible_below(folder: str, ancestors: frozenset[str] = frozenset()) -> Iterator[tuple[str, list[str]]]:
    """Each folder at any depth with the names of its files, leaving out all that is hidden."""
    (names, folders), real = listing_of(folder), os.path.realpath(folder)
    if real in ancestors:
        raise Refusal(f"{display_path(folder)} is a link to a folder that contains it")
    yield folder, [name for name in names if name[0] != "." and name not in folders]
    for name in sorted(name for name in folders if name[0] != "."):
        yield from visible_below(os.path.join(folder, name), ancestors | {real})


def files_in(folder: str) -> list[str]:
    """The names of all files but hidden ones."""
    return [name for name, is_folder in entries_in(folder) if not is_folder and not name.startswith(".")]


def files_below(
    folder: str,
    is_wanted: Callable[[str, bool], bool] = lambda name, is_folder: is_folder or not name.startswith("."),
    prefix: str = "",
    ancestors: frozenset[str] = frozenset(),
) -> Iterator[str]:
    """Paths relative to `folder`, sorted. By default hidden files are left out, but hidden folders are entered."""
    entries, real = entries_in(folder), os.path.realpath(folder)
    if real in ancestors:
        raise Refusal(f"{display_path(folder)} is a link to a folder that contains it")
    for name, is_folder in entries:
        if not is_wanted(name, is_folder):
            continue
        if is_folder:
            yield from files_below(os.path.join(folder, name), is_wanted, f"{prefix}{name}{os.sep}", ancestors | {real})
        else:
            yield prefix + name


def has_no_pictures(folder: str) -> bool:
    """Whether a folder is absent, or holds nothing at any depth but hidden files and notes.

    Any other file may be a picture under a suffix that the loader misses, which is a fault and no missing download.
    """
    try:
        with os.scandir(folder) as scan:
            return all(
                has_no_pictures(entry.path) if entry.is_dir(follow_symlinks=False) else entry.name.endswith(_NOTES)
                for entry in scan
                if not entry.name.startswith(".")
            )
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError)


class FreeNames:
    """Gives out file names that differ, also on a disk that ignores case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.casefold() for name in taken}

    def take(self, name: str, prefix: str) -> str:
        """The name itself if it is free, and else with the prefix, and a number if that is not enough."""
        found, number = name, 1
        while found.casefold() in self._taken:
            found, number = f"{prefix}{f'_{number}' * (number > 1)}_{name}", number + 1
        self._taken.add(found.casefold())
        return found


def _reason(path: str, error: OSError) -> str:
    if isinstance(error, FileNotFoundError) and "\\" in path and os.path.exists(path.replace("\\", "/")):
        return "a backslash separates folders only on Windows; write / instead"
    return describe_os_error(error)


def missing_file(path: str, error: OSError, named_by: Location | None) -> Problem:
    """The problem of a file that could not be opened."""
    source = f" (named in {named_by})" if named_by else ""
    return Problem(f"cannot read {display_path(path)}{source}: {_reason(path, error)}", path)
