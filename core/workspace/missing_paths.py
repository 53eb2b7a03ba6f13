"""Looks near the project for the files that a path fails to reach, and says how to reach them."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice

from .location import display_path, path_from
from .paths import parts_of_path
from .wording import as_typed

_LEVELS_UP, _LEVELS_DOWN, _MAX_FOLDERS, _MAX_ENTRIES, _MAX_PATHS = 4, 4, 3000, 300, 12
Holders = Callable[[Sequence[str]], list[str]]
"""Gives the folders near the project from which a relative path leads somewhere."""
SKIPPED_FOLDERS = frozenset({"__pycache__", "node_modules", "site-packages", "venv", "wandb", "__MACOSX"})


def _above(start: str) -> Iterator[str]:
    """Up to the repository's root, or else up to the working folder."""
    chain = [start]
    while len(chain) <= _LEVELS_UP and (parent := os.path.dirname(chain[-1])) != chain[-1]:
        chain.append(parent)
    top = next((folder for folder in chain if os.path.exists(os.path.join(folder, ".git"))), os.getcwd())
    return iter(chain[: chain.index(top) + 1] if top in chain else chain[:1])


def _index_below(root: str) -> dict[str, list[str]]:
    """For each name, the folders that hold something of that name, the shallowest first."""
    index: dict[str, list[str]] = {}
    pending = [(root, 0)]
    for folder, depth in islice(pending, _MAX_FOLDERS):  # grows as folders are found
        with suppress(OSError), os.scandir(folder) as scan:
            for entry in sorted(islice(scan, _MAX_ENTRIES), key=lambda item: item.name):
                index.setdefault(entry.name, []).append(folder)
                is_wanted = (
                    depth < _LEVELS_DOWN and not entry.name.startswith(".") and entry.name not in SKIPPED_FOLDERS
                )
                pending += [(entry.path, depth + 1)] if is_wanted and entry.is_dir() else []
    return index


def _spelt(folder: str) -> str:
    return path_from(os.curdir, folder)


def _other_folder(missing: Sequence[str], folder: str, holders: Holders) -> str | None:
    """The folder from which the most of these paths lead somewhere, if they were relative."""
    inside = os.path.join(folder, "")
    relative = [parts_of_path(path.removeprefix(inside)) for path in missing if path.startswith(inside)]
    best = Counter(holder for parts in relative for holder in holders(parts)).most_common(2)
    is_bare = all(len(parts) == 1 for parts in relative)  # a lone name such as "images" fits many folders
    return best[0][0] if best and not (is_bare and best[1:] and best[1][1] == best[0][1]) else None


def _are_other_splits(one: str, other: str) -> bool:
    """The test folder has the same files as the training folder, but is no stand-in for it."""
    splits = [{split for split in ("train", "val", "test") if split in name.lower()} for name in (one, other)]
    return all(splits) and splits[0] != splits[1]


def _best_map(missing: Sequence[str], holders: Holders) -> tuple[str, str] | None:
    """The longest tails decide. Nothing, if two places fit equally well."""
    scores: Counter[tuple[str, str]] = Counter()
    for parts in map(parts_of_path, missing):
        for cut in range(1, len(parts)):
            if found := holders(parts[cut:]):
                is_lone_folder = cut == len(parts) - 1 and os.path.isdir(os.path.join(found[0], parts[-1]))
                if len(found) == 1 or not is_lone_folder:
                    for anchor in found:
                        if not _are_other_splits(parts[cut - 1], os.path.basename(anchor)):
                            scores["/".join(parts[:cut]) or "/", anchor] += len(parts) - cut
                break
    best = scores.most_common(2)
    is_tie = len(best) == 2 and best[0][1] == best[1][1] and best[0][0][0] == best[1][0][0]
    return best[0][0] if best and not is_tie else None


class Nearby:
    """Each folder is listed once, however many targets ask."""

    def __init__(self) -> None:
        self._index = cache(_index_below)

    def advice_for(self, missing: Iterable[str], folder: str, target: str) -> str | None:
        """`folder` is the one that training runs in."""
        missing = [path for path in dict.fromkeys(missing) if not os.path.exists(path)][:_MAX_PATHS]
        uppers = [*_above(os.path.dirname(os.path.abspath(target))), *_above(os.getcwd())]

        def holders(tail: Sequence[str]) -> list[str]:
            named = [
                match
                for root in (uppers[0], uppers[-1], os.getcwd())
                for match in self._index(root).get(tail[0], [])[:50]
            ]
            return [
                fromkey for fromkey in dict.fromkeys([*uppers, *named]) if os.path.exists(os.path.join(fromkey, *tail))
            ]

        other = _other_folder(missing, folder, holders) if folder == os.getcwd() else None
        if other == folder:  # they differ only in their slashes
            return "these paths have backslashes, which only Windows reads as separators; write them with /"
        best = None if other in uppers else _best_map(missing, holders)
        if best is None:
            return (
                other and f"these paths resolve from the folder {_spelt(other)}; run adapt there, as you run training"
            )
        old = display_path(best[0]) if os.path.isabs(best[0]) else best[0]
        option = as_typed(f"{'.' if old == display_path(os.curdir) else old}={_spelt(best[1])}")
        where = (
            f"the paths resolve from the folder {_spelt(other)}"
            if other
            else f"the files seem to be in {_spelt(best[1])}"
        )
        return f"{where}; to read them there, pass --map {option}"
