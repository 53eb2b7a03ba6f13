"""Faults inside one annotation file's list of categories."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..census import Category, Id
from ..changes import Repair
from ..evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ..findings import Finding, Trust
from ..numbering import CategoryPosition, Select, id_order
from ..readers.coco import NO_ISCROWD, CocoFile
from ..readers.coco_rewrites import RewriteCoco
from ..space import Setup
from ..workspace.location import Location, display_path
from ..workspace.wording import listed, quoted
from .category_shift import move_annotations, move_declarations, offset_of, shift_details, shift_of


def _numbers_categories(reading: ScannedSplit) -> bool:
    is_chosen_from = (
        isinstance(reading.source, CocoFile) and reading.split.step(Select) and reading.split.on.unlisted_label
    )
    return bool(reading.split.step(CategoryPosition) or is_chosen_from)


def category_files(evidence: Evidence[Setup]) -> list[ScannedSplit]:
    """The readings whose files number their own categories, one for each file."""
    readings = [reading for reading in evidence.readings if _numbers_categories(reading)]
    return list({reading.source: reading for reading in reversed(readings)}.values())[::-1]


def rewrite_file(
    evidence: Evidence[Setup],
    reading: ScannedSplit,
    title: str,
    categories: Sequence[Category],
    mapping: Mapping[Id, Id] | None = None,
) -> list[Repair]:
    """The repair that gives a COCO file these categories, and its annotations the ids in `mapping`."""
    rewrite = RewriteCoco((reading.source,), tuple(categories), mapping or {})
    return [Repair(f"{title} in {display_path(reading.source.where)}", (rewrite,))] if evidence.all_read else []


def _shared_ids(reading: ScannedSplit) -> Finding | None:
    by_id: dict[Id, set[str]] = {}
    for category in reading.kept:
        by_id.setdefault(category.id, set()).add(category.name)
    shared = [f"{raw!r} to {quoted(sorted(names))}" for raw, names in by_id.items() if len(names) > 1]
    if not shared:
        return None
    path = display_path(reading.source.where)
    details = ["all their annotations are learnt as the last of them", "give each category its own id"]
    message = f"{path} gives one id to several names: {listed(shared)}"
    return Finding("error", message, details, [Location(path)], subject=path, spoils=Trust.NAMES)


def _merged(reading: ScannedSplit, repeated: Mapping[str, list[Category]]) -> tuple[list[Category], dict[Id, Id]]:
    """The categories with one entry for each name, the one in use if there is one, and the ids that change."""
    stays: dict[str, Category] = {}
    mapping: dict[Id, Id] = {}
    for name, group in repeated.items():
        stays[name] = next((category for category in group if category.id in reading.census.ids), group[0])
        mapping |= {category.id: stays[name].id for category in group if category.id != stays[name].id}
    return [entry for entry in reading.census.categories if stays.get(entry.name, entry) is entry], mapping


def _uncounted_repeats(reading: ScannedSplit) -> dict[str, list[Category]]:
    """The entries that share a name, unless the class list has each of them too."""
    names = reading.split.names
    if names is None or names.values == tuple(category.name for category in reading.kept):
        return {}
    by_name: dict[str, list[Category]] = {}
    for category in reading.kept:
        by_name.setdefault(category.name, []).append(category)
    return {name: group for name, group in by_name.items() if len(group) > 1}


def _repeated_names(evidence: Evidence[Setup], reading: ScannedSplit) -> Finding | None:
    if not (repeated := _uncounted_repeats(reading)):
        return None
    path, (merged, mapping) = display_path(reading.source.where), _merged(reading, repeated)
    remaining = set(merged)
    staying = [category for category in reading.kept if category in remaining]
    ranks = {category.id: index for index, category in enumerate(staying)}
    harmless = all(ranks.get(value) == index for value, index in reading.indices.items())
    return Finding(
        "warning" if harmless else "error",
        f"{path} declares {quoted(repeated)} more than once",
        [
            *(f"{name!r} has the ids {quoted(c.id for c in group)}" for name, group in list(repeated.items())[:4]),
            "training runs, but each entry takes an index, so later classes move up and the last can be learnt as "
            "background",
        ],
        [Location(path)],
        rewrite_file(evidence, reading, "merge the entries", merged, mapping),
        subject=path,
        spoils=Trust.NAMES,
    )


@rule(Stage.FILES)
def duplicate_category(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """An annotation file declares one name, or one id, twice.

    Each entry takes an index, so later classes move up and the last can land on the index that means background.
    Some exports cause this by giving an unused parent category the name of a real one.

    Unsafe repair, for a repeated name: merge the entries, and move their annotations to the one that stays.
    """
    for reading in category_files(evidence):
        if finding := _shared_ids(reading) or _repeated_names(evidence, reading):
            yield finding


def _ids_meant(reading: ScannedSplit, strays: list[Id], declared: set[Id]) -> tuple[dict[Id, Id], str]:
    """The declared id that each stray stands for, or None; and the advice for when that is not clear."""
    offset, advice = offset_of(reading), "declare the id in `categories`, or correct these annotations"
    if offset and len(strays) == len(reading.census.ids):
        return {value: value + offset for value in strays if isinstance(value, int)}, advice
    if offset:
        advice = (
            f"if every category_id is off by one, the other annotations are learnt under wrong names too: "
            f"{'add 1 to' if offset > 0 else 'subtract 1 from'} each. Otherwise {advice}"
        )
    by_text = {str(known): known for known in declared}  # an id may differ only in being a string or a number
    return {value: by_text.get(str(value).strip()) for value in strays}, advice


def _remedy(evidence: Evidence[Setup], reading: ScannedSplit, strays: list[Id]) -> tuple[list[Repair], list[str]]:
    """The repairs for undeclared ids, and the lines that go with them."""
    if shift := shift_of(evidence, reading):
        repairs = move_annotations(evidence, shift)
        return repairs, [*shift_details(reading, shift), *([] if repairs else [shift.action])]
    categories = reading.census.categories
    mapping, advice = _ids_meant(reading, strays, {category.id for category in categories})
    title = "change " + listed(f"{old!r} to {new!r}" for old, new in mapping.items())
    repairs = [] if None in mapping.values() else rewrite_file(evidence, reading, title, categories, mapping)
    return repairs, [] if repairs else [advice]


def _harm_as_written(evidence: Evidence[Setup], reading: ScannedSplit) -> str | None:
    """A loader that takes ids as they are never looks at `categories`, so only an index that does not fit is harm."""
    count, used = evidence.setup.main_count, reading.used_indices
    if count is None or count.size is None:
        return None
    if beyond := [index for index in used if index not in range(count.size) and index not in evidence.ignored]:
        return count.effect_of(beyond, count.size).text
    return "training takes index 0 for background" if evidence.setup.first_index and 0 in used else None


def _undeclared(evidence: Evidence[Setup], reading: ScannedSplit, effect: str) -> Finding | None:
    declared = [category.id for category in reading.census.categories]
    if not (strays := sorted(reading.indices.keys() - set(declared), key=id_order)):
        return None
    path, tally = display_path(reading.source.where), reading.tally(strays)
    tally.holders = tally.count
    repairs, advice = _remedy(evidence, reading, strays)
    return Finding(
        "error",
        f"{path} uses category_id {quoted(strays)}, which it does not declare",
        [f"it is in {found_in(tally, reading.source)}", f"the declared ids are {quoted(declared)}", effect, *advice],
        [Location(path)],
        repairs,
        subject=path,
        spoils=Trust.IDS if shift_of(evidence, reading) else Trust.NOTHING,
    )


def _under_own_loader(evidence: Evidence[Setup], reading: ScannedSplit) -> Finding | None:
    """A file that is off by one, read by the user's code. If that ignores `categories`, all may be well."""
    if not (shift := shift_of(evidence, reading)):
        return None
    if lost := {value for value, index in reading.indices.items() if index is None}:
        is_by_categories = lost == reading.indices.keys() - {category.id for category in reading.census.categories}
        return _undeclared(evidence, reading, "the loader's lookup has no entry for it") if is_by_categories else None
    harm = _harm_as_written(evidence, reading)
    effect = harm or "training runs, but whatever names or scores its predictions by this file is one class off"
    if (not harm and reading.split.names) or not (finding := _undeclared(evidence, reading, effect)):
        return None
    lowest = min((index for other in shift.files for index in other.used_indices), default=None)
    if not harm or lowest == evidence.setup.first_index:
        finding = replace(finding, repairs=move_declarations(evidence, shift))
    return replace(finding, severity="error" if harm else "warning", spoils=Trust.NAMES | Trust.IDS | Trust.COUNTS)


@rule(Stage.FILES)
def undeclared_category(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """An annotation has a `category_id` that its file's `categories` does not declare.

    Such annotations are dropped without a message, or stop the loader. Common causes are annotations numbered from 0
    with categories numbered from 1, or the reverse, and an id written as a string.

    Unsafe repair: write the declared id, where that changes no other annotation's class.

    Unsafe repair, if the whole file is off by one: add or subtract 1 in every annotation, in each split that shows it.
    The moved ids must reach the first and the last category. This gives the annotations whose ids happened to be
    declared another class, so look at a few of them. It is not offered if another split's ids fit either way.
    Where your own loader takes the ids as they are and they suit the loss, the ids in `categories` move instead.
    """
    for reading in category_files(evidence):
        effect = reading.split.on.unlisted_label or "training runs, but these annotations are dropped without a message"
        if finding := _undeclared(evidence, reading, str(effect)):
            yield finding
    for reading in {r.source: r for r in evidence.readings if r.is_numeric and not _numbers_categories(r)}.values():
        if finding := _under_own_loader(evidence, reading):
            yield finding


@rule(Stage.FILES, needs=Trust.NAMES)
def stuff_before_things(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A panoptic file lists a stuff category before a thing category.

    The heads take the first indices to be things, so a thing lands beyond its head or a stuff class is learnt as one.

    Unsafe repair: move the things to the front of `categories`. No id changes.
    """
    for reading in category_files(evidence):
        kinds = [category.is_thing for category in reading.kept]
        if reading.split.has_stuff and kinds != sorted(kinds, reverse=True):
            path, stuff = display_path(reading.source.where), reading.kept[kinds.index(False)]
            thing = reading.kept[kinds.index(True, kinds.index(False))]
            ordered = sorted(reading.census.categories, key=lambda category: not category.is_thing)
            yield Finding(
                "error",
                f"{path} lists the stuff category {stuff.name!r} before the thing {thing.name!r}",
                ['things must come first; training stops with "Target ... is out of bounds", or mixes them up'],
                [Location(path)],
                rewrite_file(evidence, reading, "list the things first", ordered),
                subject=path,
                spoils=Trust.NAMES,
            )


@rule(Stage.FILES)
def missing_iscrowd(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """Annotations have no `iscrowd` field, and this loader needs it on every one.

    It stops with "KeyError: 'iscrowd'". There is no repair: add `"iscrowd": 0` where you export the file.
    """
    for reading in category_files(evidence):
        if tally := reading.census.traits.get(NO_ISCROWD):
            path = display_path(reading.source.where)
            details = [
                f"it is missing from {found_in(tally, reading.source)}",
                "loading stops with \"KeyError: 'iscrowd'\"",
            ]
            details.append('add "iscrowd": 0 to each annotation')
            yield Finding(
                "error", f"annotations in {path} lack the field iscrowd", details, [Location(path)], subject=path
            )
