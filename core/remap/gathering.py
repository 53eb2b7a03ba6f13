"""Makes the source of a remap from a bare dataset or from a set-up, with the splits that lie beside those named."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ..census import Census, Id, LabelSource
from ..evidence import Evidence
from ..numbering import indices
from ..readers.coco import CocoFile
from ..readers.dota import DotaFiles
from ..readers.folders import ClassFolders
from ..readers.labelme import own_lists
from ..readers.listing import entries_in
from ..readers.masks import GREYED, ListedMasks, MaskFiles
from ..readers.sniffing import detect_source
from ..readers.table import Column
from ..readers.voc import VocFiles
from ..readers.yolo import ListedRows, YoloLabels
from ..readers.yolo_rows import Dialect
from ..rules.name_files import label_map_beside
from ..rules.spelling import is_background
from ..scan.scanner import Scanner
from ..show.dataset import BareDataset, DatasetPart, kind_of, role_in
from ..show.dataset_facts import is_stray_folder, void_values
from ..space import Role, Setup, Split
from ..workspace.files import real_path
from ..workspace.location import Refusal, display_path
from .class_map import Wishes
from .dataset import Dataset, Part

_SPLIT_WORD = re.compile(r"(?<![a-z])(?:trainval|train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)(?![a-z])", re.I)
_ANY_SHAPE = Dialect("any", takes_decimal_ids=True, takes_byte_order_mark=True)
_USUAL_VOID = 255


def _siblings(path: str) -> Iterator[tuple[Role | None, str]]:
    """The paths that differ from this one only in the word for the split: labels/val, or valid/labels."""
    folder, tail = os.path.abspath(path), ""
    for _ in range(2):
        folder, name = os.path.split(folder)
        if _SPLIT_WORD.search(name):
            with suppress(Refusal):
                for other, _is_folder in entries_in(folder):
                    twin = os.path.normpath(os.path.join(folder, other, tail))
                    if (
                        other != name
                        and _SPLIT_WORD.sub("*", other) == _SPLIT_WORD.sub("*", name)
                        and os.path.exists(twin)
                    ):
                        yield role_in(other), twin
            return
        tail = name


def _like(source: LabelSource, path: str) -> LabelSource | None:
    """The same kind of labels at another path."""
    if isinstance(source, CocoFile):
        return CocoFile(path, source.panoptic)
    if isinstance(source, Column):
        return replace(source, table=replace(source.table, path=path))
    if isinstance(source, ClassFolders):
        return replace(source, root=path)
    with suppress(Refusal):
        other = detect_source(path)[0]
        return other if kind_of(other) == kind_of(source) else None
    return None


def in_full(source: LabelSource) -> LabelSource:
    """The source without its loader's habits, such as to skip crowds: every label in its files is to change."""
    if isinstance(source, CocoFile):
        return CocoFile(source.path, source.panoptic, with_crowds=True)
    if isinstance(source, VocFiles):
        return replace(source, lowers_names=False, strips_names=False, skips_difficult=False)
    if isinstance(source, DotaFiles):
        return DotaFiles(source.folder)
    if isinstance(source, YoloLabels) and not source.dialect.id_is_last:
        return replace(source, dialect=_ANY_SHAPE)
    return source


def _unnamed(sources: Sequence[tuple[Role | None, LabelSource]]) -> Iterator[tuple[Role | None, LabelSource]]:
    """The splits beside those that were named."""
    seen = {real_path(place) for _, source in sources for place in source.places}
    for _, source in sources:
        for role, path in (pair for place in source.places for pair in _siblings(place)):
            if real_path(path) not in seen and (other := _like(source, path)):
                seen.add(real_path(path))
                yield role, other


def _unlisted(sources: Sequence[LabelSource]) -> Iterator[LabelSource]:
    """The label files that lie among a set-up's own, and that none of its splits uses."""
    first = sources[0]
    if isinstance(first, VocFiles):
        yield from {
            VocFiles(source.where, None) for source in sources if isinstance(source, VocFiles) and source.stem_list
        }
    paths = {path for source in sources for path in source.unlisted()}
    for source in sources if paths else ():
        paths -= {path for path, _ in source.with_pictures()}
    if paths:
        yield (
            ListedRows(_ANY_SHAPE, tuple(sorted(paths)))
            if isinstance(first, YoloLabels)
            else ListedMasks.of(sorted(paths))
        )


def _self_named(role: Role | None, source: LabelSource, census: Census, real: Iterable[str], wishes: Wishes) -> Part:
    """Of a format whose files name the classes. `real` are names that are no exporter's placeholders."""
    if isinstance(source, ClassFolders):
        folders = (one.name for one in census.categories if not is_stray_folder(one) or wishes.mentions(one.name))
        return Part(role, source, census, {name: name for name in folders})
    if not isinstance(source, CocoFile):
        return Part(role, source, census, {raw: str(raw) for raw in census.ids})
    labelling, real = {one.name for one in census.categories if one.id in census.ids}, set(real)
    spare = tuple(
        one
        for one in census.categories
        if one.id not in census.ids
        and (is_background(one.name) or one.id == 0)
        and (one.name in labelling or not (one.name in real or wishes.mentions(str(one.name))))
    )
    if len({one.id for one in census.categories}) < len(census.categories):
        raise Refusal(f"{display_path(source.where)} declares one id twice; mend that first. Nothing was changed")
    return Part(
        role, source, census, {one.id: str(one.name) for one in census.categories if one not in spare}, spare=spare
    )


def _first_classes(censuses: Iterable[Census]) -> set[str]:
    """Category 0 is a class if some split uses it, or if it is nobody's parent and is no background."""
    found: set[str] = set()
    for census in censuses:
        parents = {json.loads(one.text).get("supercategory") for one in census.categories if one.text and one.id != 0}
        firsts = (one for one in census.categories if one.id == 0 and one.name not in parents)
        found |= {one.name for one in firsts if not is_background(one.name)}
        found |= {one.name for one in census.categories if one.id in census.ids}
    return found


def _apart(role: Role | None, source: LabelSource, scanner: Scanner, known: Iterable[str] = ()) -> list[Part]:
    """A part for each class list, where every mask has one of its own. Its background is that among the `known`."""
    ours = next(filter(is_background, known), None)
    groups = own_lists(source) if isinstance(source, MaskFiles) else {}
    sources = {
        ListedMasks.of(paths): [ours if ours and is_background(name) else name for name in names]
        for names, paths in groups.items()
    }
    return [
        Part(role, masks, scanner.census(masks), dict(enumerate(names)), frozenset({_USUAL_VOID}))
        for masks, names in sources.items()
    ]


def _in_order(parts: Sequence[Part], first: Iterable[str] = ()) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *(name for part in parts for name in part.names.values())]))


def _has_words(censuses: Iterable[Census]) -> bool:
    return any(isinstance(raw, str) for census in censuses for raw in census.ids)


def _whole(dataset: Dataset) -> Dataset:
    for part in dataset.parts:
        part.refuse_unless_whole()
    return dataset


def _scanned(
    named: Sequence[tuple[Role | None, LabelSource]], scanner: Scanner
) -> list[tuple[Role | None, LabelSource, Census]]:
    """With the splits beside them. A test set may have no labels."""
    found = [(role, full := in_full(source), scanner.census(full)) for role, source in [*named, *_unnamed(named)]]
    return [one for at, one in enumerate(found) if one[2].read or (at < len(named) and one[0] is not Role.TEST)]


def of_dataset(label: str, bare: BareDataset, scanner: Scanner, wishes: Wishes) -> Dataset:
    """Raises Refusal unless every label has a name."""
    if not bare.parts:
        raise Refusal(f"{label} is a class list, and has no labels; name the dataset or its config")
    found, lists = _scanned([part[:2] for part in bare.parts], scanner), tuple(filter(None, [bare.names_file]))
    censuses = [census for _, _, census in found]
    if bare.kind not in ("yolo", "masks", "table") or (bare.kind == "table" and _has_words(censuses)):
        parts = [_self_named(*one, _first_classes(censuses), wishes) for one in found]
        return _whole(Dataset(label, bare.kind, tuple(parts), _in_order(parts), lists=lists))
    if not bare.names:
        raise Refusal(
            f"the labels in {label} are numbers, and no class list lies beside them\npass one with --names FILE"
        )
    names: dict[Id, str] = {number: name for number, name in sorted(bare.names.items()) if name and number >= 0}
    voids = frozenset(void_values(replace(bare, parts=tuple(DatasetPart(*one) for one in found))))
    parts = [
        part for one in found for part in _apart(*one[:2], scanner) or [Part(*one, names, voids, (), bare.colours)]
    ]
    is_free = _USUAL_VOID not in names and bare.kind == "masks"
    void = min((raw for raw in voids if isinstance(raw, int)), default=_USUAL_VOID if is_free else None)
    first = int(bare.kind != "yolo" and 0 not in names and 1 in names)
    return _whole(Dataset(label, bare.kind, tuple(parts), _in_order(parts, names.values()), first, void, lists))


def _numbered(split: Split, names: Sequence[str], first: int, census: Census) -> tuple[int, dict[Id, str]]:
    """The id of the first class and the class of each id, for labels that reach the loss as they are, or shifted."""
    classes = range(first, len(names))
    for offset in (0, 1, -1):
        raws = [index + offset for index in classes]
        if list(indices(split.steps, census, raws).values()) == list(classes):
            return first + offset, {index + offset: names[index] for index in classes if names[index]}
    raise Refusal(
        f"{split} looks its ids up in a table, or leaves some out, so new ids would be misread; nothing was changed\n"
        "name the dataset's folder instead, and then change that table yourself"
    )


def _voids(split: Split, evidence: Evidence[Setup], census: Census) -> list[Id]:
    """The values that this split's loader and loss leave out, the usual one first."""
    found = indices(
        split.steps,
        census,
        [_USUAL_VOID, *census.ids, *(value for value in evidence.ignored if isinstance(value, int))],
    )
    return [raw for raw, index in found.items() if index in evidence.ignored]


def _numbered_parts(
    evidence: Evidence[Setup], found: list[tuple[Role | None, LabelSource, Census]], scanner: Scanner
) -> tuple[list[Part], int, int | None]:
    setup, parts, starts = evidence.setup, list[Part](), set[int]()
    splits = {in_full(split.source): split for split in setup.splits if split.source}
    for role, source, census in found:
        split = splits.get(source, setup.splits[0])
        names = split.names or evidence.names
        if names is None or names.from_labels:
            raise Refusal(
                f"the labels of {split} are numbers, and no names were found for them\npass them with --names FILE"
            )
        if any(trait.startswith(GREYED) for trait in census.traits):
            raise Refusal(f"{split} reads its masks as grey levels; `adapt check` says what to do first")
        start, by_id = _numbered(split, names.values, setup.first_index, census)
        starts.add(start)
        listing = label_map_beside(source)
        voids = frozenset(_voids(split, evidence, census)) - by_id.keys()
        colours = listing[1] if listing else {}
        parts += _apart(role, source, scanner, names.values) or [Part(role, source, census, by_id, voids, (), colours)]
    if len(starts) > 1:
        raise Refusal("the splits number their classes from different ids; `adapt check` says what to do first")
    fitting = (raw for raw in _voids(setup.splits[0], evidence, found[0][2]) if raw in parts[0].voids)
    return parts, starts.pop(), next((raw for raw in fitting if isinstance(raw, int) and raw >= 0), None)


def of_set_up(label: str, evidence: Evidence[Setup], scanner: Scanner, wishes: Wishes) -> Dataset:
    """The labels of a set-up that was read in full. Raises Refusal."""
    setup = evidence.setup
    named = list(
        {in_full(split.source): (split.role, split.source) for split in reversed(setup.splits) if split.source}.values()
    )
    named.reverse()
    kinds = {kind_of(source) for _, source in named}
    if len(kinds) > 1:
        raise Refusal(f"the splits of {label} are in different formats; remap each dataset by its own path")
    found = _scanned(named, scanner)
    found += [(None, extra, scanner.census(extra)) for extra in _unlisted([source for _, source, _ in found])]
    kind, censuses = kinds.pop(), [census for _, _, census in found]
    listed = [name for name in evidence.roster.in_order()[setup.first_index :] if name]
    if kind not in ("yolo", "masks", "table") or (kind == "table" and _has_words(censuses)):
        parts = [_self_named(*one, {*listed, *_first_classes(censuses)}, wishes) for one in found]
        return _whole(Dataset(label, kind, tuple(parts), _in_order(parts, listed)))
    parts, first, void = _numbered_parts(evidence, found, scanner)
    lists = tuple(path for split in setup.splits for path in split.name_files)
    return _whole(
        Dataset(label, kind, tuple(parts), _in_order(parts, listed), first, void if kind == "masks" else None, lists)
    )
