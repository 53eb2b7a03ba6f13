"""`--labels` and `--names`: what the user tells us where the code hides it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ..census import Census, LabelSource
from ..numbering import CategoryPosition, DropZero, NamePosition, Select, StockTable
from ..readers.coco import CocoFile
from ..readers.masks import MaskFiles
from ..readers.name_lists import read_names
from ..readers.sniffing import detect_source
from ..rules.spelling import is_background
from ..space import MaskOptions, Names, Role, Setting, Setup, Split, Unread
from ..workspace.location import Refusal, display_path

_ROLES = {
    **dict.fromkeys(("train", "training"), Role.TRAIN),
    **dict.fromkeys(("val", "valid", "validation"), Role.VALIDATION),
    "test": Role.TEST,
}
CensusOf = Callable[[LabelSource], Census | None]


@dataclass(frozen=True)
class Overrides:
    """The values of `--labels` and `--names`. Labels without a role stand for all that training opens."""

    labels: tuple[tuple[Role | None, LabelSource, str], ...] = ()
    names: tuple[str, ...] = ()
    names_file: str = ""

    @staticmethod
    def read(labels: Iterable[str], names_file: str | None) -> Overrides:
        """Parse the options, and tell each path's format. Raises Refusal."""
        sources: list[tuple[Role | None, LabelSource, str]] = []
        for option in labels:
            split, _, path = option.partition("=")
            if path and split not in _ROLES and not os.path.exists(option):
                raise Refusal(f"--labels {option}: the split must be train, val or test")
            role, path = (_ROLES[split], path) if path and split in _ROLES else (None, option)
            sources.append((role, *detect_source(os.path.abspath(path))))
        path = os.path.abspath(names_file) if names_file else ""
        return Overrides(tuple(sources), read_names(path) if path else (), path)

    def apply(self, setup: Setup, census_of: CensusOf) -> None:
        """Put the given names and labels in place of those that the adapter found."""
        if self.names:
            self._give_names(setup)
        if self.labels:
            self._give_labels(setup, census_of)

    def _give_names(self, setup: Setup) -> None:
        """Names that training really uses stay, and are compared with these."""
        names = _names(setup, self.names, f"--names {display_path(self.names_file)}")

        def named(split: Split) -> Split:
            is_hidden = split.source is None and (split.names is None or split.names.stock)
            if is_hidden or (split.names is None and split.source and not split.source.declares_names):
                return replace(split, names=names)
            given = display_path(self.names_file), self.names
            return replace(split, name_files=(self.names_file, *split.name_files), given_names=given)

        setup.splits[:] = list(map(named, setup.splits)) or [Split(Role.TRAIN, "--names", names)]
        setup.unread[:] = [part for part in setup.unread if part.about != "names"]

    def _give_labels(self, setup: Setup, census_of: CensusOf) -> None:
        replaced = {
            role for given, _, _ in self.labels for role in ([given] if given else [Role.TRAIN, Role.VALIDATION])
        }
        splits = [split for split in setup.splits if split.role not in replaced]
        for role, source, kind in self.labels:
            split, census = self._split_for(setup, role or Role.TRAIN, source, kind), census_of(source)
            if role is Role.TEST and census:  # training never opens it, so nothing else would say so
                setup.missing += census.problems
            splits.append(_by_name(setup, split, census))
        setup.splits[:] = sorted(splits, key=lambda split: list(Role).index(split.role))
        setup.unread[:] = [part for part in setup.unread if part.about not in replaced]
        setup.ids_are_pinned, setup.fills = True, []

    def _split_for(self, setup: Setup, role: Role, source: LabelSource, kind: str) -> Split:
        """The split for given labels, with a note on how they were numbered."""
        old = next(iter(setup.with_role(role) or setup.splits), Split(Role.TRAIN, "", None))
        where, manner = display_path(source.where), "its ids were taken as written"
        split = Split(role, f"--labels {where}", old.names, source, name_files=old.name_files[:1] if self.names else ())
        split = replace(split, given_names=old.given_names)
        if _numbering_applies(old, source):
            split = replace(split, steps=old.steps, masks=MaskOptions(old.masks.zero_switches))
            manner += ", then numbered as the framework's built-in loader does"
        caveat = "if your loader changes the ids, a finding on them may not apply"
        setup.unread.append(Unread(f"{where} was read as {kind}, and {manner}; {caveat}", matters=False))
        return split


def _numbering_applies(split: Split, source: LabelSource) -> bool:
    """Whether the adapter gave this split the stock loader's numbering for such labels."""
    if isinstance(source, CocoFile):
        is_by_place = bool(split.step(CategoryPosition)) and not split.step(Select) and not split.has_stuff
        return is_by_place or bool(split.step(StockTable))
    step = split.step(DropZero)
    return isinstance(source, MaskFiles) and step is not None and step.active


def _names(setup: Setup, values: tuple[str, ...], key: str) -> Names:
    if setup.first_index and not is_background(values[0]):
        values = ("background", *values)
    return Names(values, Setting((key,), values), repairable=False)


def _by_name(setup: Setup, split: Split, census: Census | None) -> Split:
    """Labels that are words get their place in the class list, or else in the sorted list of those in use."""
    if not census or not census.ids or census.categories or not all(isinstance(raw, str) for raw in census.ids):
        return split
    names = split.names or _names(setup, tuple(sorted(map(str, census.ids))), split.key)
    return replace(split, names=names, steps=(NamePosition(names.values),))
