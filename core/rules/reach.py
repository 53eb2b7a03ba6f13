"""How far a rewrite of label files reaches: the places that it changes, and the labels beside them that it leaves."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence

from ..census import LabelSource
from ..evidence import Evidence
from ..space import Setup
from ..workspace.files import real_path
from ..workspace.location import display_path
from ..workspace.wording import listed

_SPLIT_WORD = re.compile(r"(?<![a-z])(train(ing|val)?|val(id|idation)?|test(ing)?|dev|fold)(?![a-z])\d*", re.IGNORECASE)
_LAST_PARTS = 3
_MOST_NAMED = 50


def _other_splits(place: str) -> Iterator[str]:
    """The paths that differ from this one in the word for a split, as `valid/a.json` does from `train/a.json`."""
    root, *tail = place.rsplit(os.sep, _LAST_PARTS)
    pattern = _SPLIT_WORD.sub("*", glob.escape(os.sep.join(tail)))
    for path in sorted(glob.glob(os.path.join(glob.escape(root + os.sep), pattern))):
        is_alike = _SPLIT_WORD.sub("", path.removeprefix(root)) == _SPLIT_WORD.sub("", place.removeprefix(root))
        if is_alike and (os.path.isfile(path) or os.listdir(path)):
            yield path


def left_behind(evidence: Evidence[Setup], sources: Sequence[LabelSource]) -> list[str]:
    """Other splits of the same dataset, and spare files in its folders, that the set-up does not name."""
    known = [split.source for split in evidence.setup.splits if split.source]
    ours = {real_path(place) for source in (*known, *sources) for place in source.places}
    siblings = (path for source in sources for place in source.places for path in _other_splits(place))
    spare = [set(source.unlisted()) for source in sources]
    folders = [{os.path.dirname(path) for path in paths} for paths in spare]
    # A file is left only if every source in its folder leaves it. One that reads all of that folder has none to spare.
    whole = {place for source, paths in zip(sources, spare, strict=True) if not paths for place in source.places}
    files = {
        path
        for path in set[str]().union(*spare)
        if os.path.dirname(path) not in whole
        and all(path in paths for paths, held in zip(spare, folders, strict=True) if os.path.dirname(path) in held)
    }
    return [*dict.fromkeys(path for path in siblings if real_path(path) not in ours), *sorted(files)]


def with_reach(title: str, evidence: Evidence[Setup], sources: Sequence[LabelSource]) -> str:
    """A repair's title, with every place that it rewrites and the labels that it leaves as they were."""
    places = (place for source in sources for place in (*source.places, source.names_in))
    title = f"{title} in {listed(map(display_path, places), _MOST_NAMED)}"
    if left := left_behind(evidence, sources):
        return f"{title} (no split uses {listed(map(display_path, left), 4)}, which keep the old numbering)"
    return title
