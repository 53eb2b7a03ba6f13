"""The declared class names against the names in the annotation files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType

from ..census import Id, Tally, combined
from ..changes import Assign, Repair
from ..evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ..findings import Finding, Trust
from ..numbering import CategoryPosition
from ..readers.dota import DotaFiles, RenameRows
from ..readers.voc import RenameObjects, VocFiles
from ..roster import NameList
from ..space import Names, Role, Setting, Setup, Split
from ..values import items_of
from ..workspace.location import Location, display_path
from ..workspace.wording import counted, listed, quoted
from .spelling import could_be_siblings, folded, is_background, is_misspelling, near_names


def _in_new_order(items: Sequence[object], old: Sequence[str], new: Sequence[str]) -> list[object] | None:
    """Per-class items for the new names. Items past the old names stay last."""
    by_name = dict(zip(old, items, strict=False))
    return [*(by_name[name] for name in new), *items[len(old) :]] if set(new) <= by_name.keys() else None


def _per_class_lists(setup: Setup, peers: list[Names]) -> list[tuple[Setting, Names, int]]:
    """The palettes and weights that follow the names: each with those names, and how many entries it has more."""
    lists = [(names.palette, names, 0) for names in peers if names.palette and names.palette.written]
    # The loss has its weights in the order of the training set's names, whatever another split's order is.
    trained = next((split.names for split in setup.with_role(Role.TRAIN) if split.names), None)
    if trained and trained in peers:
        lists += [(weights.setting, trained, weights.extra) for weights in setup.weights]
    return lists


def set_names(
    setup: Setup, old: Names, new: Sequence[str], renamed: Mapping[str, str] = MappingProxyType({})
) -> tuple[Assign, ...]:
    """The changes that give `new` to every split with the classes of `old`. Each keeps its colour and its weight."""
    peers = [split.names for split in setup.splits if split.names and set(split.names.values) == set(old.values)]
    changes = {names.setting.address: Assign(names.setting.address, tuple(new)) for names in peers}
    for setting, names, extra in _per_class_lists(setup, peers):
        items, labels = items_of(setting.value), [renamed.get(name, name) for name in names.values]
        if items and len(items) == len(labels) + extra and (moved := _in_new_order(items, labels, new)):
            changes[setting.address] = Assign(setting.address, moved)
    return tuple(changes.values())


def _named(evidence: Evidence[Setup]) -> list[tuple[ScannedSplit, Names]]:
    """The readings whose labels are picked by name."""
    return [
        (reading, reading.split.names)
        for reading in evidence.readings
        if reading.split.names and not reading.is_numeric and _picks_by_name(reading)
    ]


def _picks_by_name(reading: ScannedSplit) -> bool:
    step = reading.split.step(CategoryPosition)
    return step is None or bool(step.keep)


def _file(reading: ScannedSplit) -> Location:
    return Location(display_path(reading.source.where))


@rule(Stage.NAMES, needs=Trust.NAMES | Trust.SPLITS)
def duplicate_name(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The class list has one name twice.

    Where labels are picked by name, both entries mean the same class, so an output is never trained and later
    classes may be misnamed. Masks are not affected, since their pixels hold numbers.

    Unsafe repair: drop the repeat. If the second entry was meant to be another class, write its name instead.
    """
    for _, names in _named(evidence)[:1]:
        if not names.stock and (repeats := [name for name, times in Counter(names.values).items() if times > 1]):
            unique = list(dict.fromkeys(names.values))
            yield Finding(
                "warning" if tuple(unique) == names.values[: len(unique)] else "error",
                f"{names.setting} lists {quoted(repeats)} twice",
                ["one of the two outputs is never trained, and classes after the repeat can get the wrong name"],
                names.setting.locate(),
                (
                    [Repair("drop the repeat", set_names(evidence.setup, names, unique), is_guess=True)]
                    if names.repairable
                    else []
                ),
                spoils=Trust.NAMES,
            )


def _slips(evidence: Evidence[Setup], reading: ScannedSplit, names: Names) -> dict[str, str]:
    """Each name in the files that is not declared, but is nearly one that is: found to declared."""
    uses, slips = reading.uses_by_name, dict[str, str]()
    near = near_names((found for found in uses if found not in names.values), names.values)
    known = evidence.setup.well_known_names
    for found, tally in uses.items():
        for name in sorted(near.get(found, ()), key=lambda name: (folded(name) != folded(found), name in uses)):
            both_occur = any(other.uses_by_name.get(name, Tally()).count for other in evidence.readings)
            distinct = both_occur and (
                could_be_siblings(found, name) or (folded(found) != folded(name) and {found, name} <= known)
            )
            if not distinct and (tally.count or name not in uses):
                slips[found] = name
                break
    return slips


def _slips_of_the_list(evidence: Evidence[Setup], slips: dict[str, str]) -> dict[str, str]:
    """The declared names that are the ones at fault, each with the files' spelling."""

    def uses(name: str) -> Tally:
        return combined(reading.uses_by_name.get(name, Tally()) for reading in evidence.readings)

    in_xml = not evidence.readings[0].split.step(CategoryPosition)
    spellings = Counter(slips.values())
    # A spelling that one file alone has is more likely that file's slip than the config's.
    return {
        name: found
        for found, name in slips.items()
        if not uses(name).count
        and spellings[name] == 1
        and (not in_xml or folded(found) == folded(name) or uses(found).holders > 1)
    }


def _spelling_repairs(evidence: Evidence[Setup], names: Names, slips: dict[str, str]) -> Iterator[Repair]:
    in_list = _slips_of_the_list(evidence, slips)
    in_files: dict[Id, str] = {found: name for found, name in slips.items() if name not in in_list}
    respelt = set_names(evidence.setup, names, [in_list.get(name, name) for name in names.values], in_list)
    title = f"write {quoted(in_list.values())} in the class list"
    sources = tuple(reading.source for reading in evidence.readings)
    if not in_files:
        yield Repair(title, respelt)
    elif evidence.all_read and any(all(isinstance(s, kind) for s in sources) for kind in (VocFiles, DotaFiles)):
        rewrite = (RenameObjects if isinstance(sources[0], VocFiles) else RenameRows)(sources, in_files)
        renaming = f"rename {listed(f'{found!r} to {name!r}' for found, name in in_files.items())} in the files"
        yield Repair(f"{title}, and {renaming}", (*respelt, rewrite)) if in_list else Repair(renaming, (rewrite,))


def _sightings(reading: ScannedSplit, spellings: Iterable[str]) -> tuple[list[str], list[Location]]:
    """Where the first few spellings are, as lines and as places."""
    lines: list[str] = []
    locations: list[Location] = []
    for spelling in list(spellings)[:4]:
        tally = reading.uses_by_name[spelling]
        where = found_in(tally, reading.source) if tally.count else display_path(reading.source.where)
        lines.append(f"{spelling!r}: {counted(tally.count, reading.source.label_noun)}, in {where}")
        locations += [place.locate() for place in tally.places] or [_file(reading)]
    return lines, locations


def _slip_effect(reading: ScannedSplit, meant: Iterable[str]) -> str:
    if reading.split.on.unlisted_label:
        return reading.split.on.unlisted_label.text
    moves = (
        ", and later classes move to the wrong index" if reading.kept and set(meant) - set(reading.uses_by_name) else ""
    )
    return f"training runs, but these are dropped without a message{moves}"


@rule(Stage.NAMES, needs=Trust.NAMES | Trust.SPLITS)
def misspelt_name(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A name in the annotations differs from a declared name only in case, in spaces, or by one typing slip.

    Names must match exactly. The objects are dropped without a message, and where the file's categories are numbered
    in turn, later classes move down and get the wrong names. Pairs such as `grade1` and `grade2` are not slips when
    both are in use.

    Safe repair, if the files agree with each other: copy their spelling into the class list. Unsafe repair, for XML
    or DOTA files that disagree: correct the files. Only case, spaces and two swapped letters are repaired: `house` and
    `horse` may both be classes.
    """
    found = [
        (reading, names, slips) for reading, names in _named(evidence) if (slips := _slips(evidence, reading, names))
    ]
    if not found:
        return
    first, names, _ = found[0]
    slips: dict[str, str] = {}
    details: list[str] = []
    locations = list(names.setting.locate())
    for reading, _, in_split in found:
        lines, places = _sightings(reading, in_split)
        slips |= in_split
        details += lines
        locations += places
    details.append(_slip_effect(first, slips.values()))
    doubtful = [spelling for spelling, name in slips.items() if not is_misspelling(spelling, name)]
    repairs = list(_spelling_repairs(evidence, names, slips)) if names.repairable and not doubtful else []
    if doubtful:
        details.append(f"if {quoted(doubtful)} is a typo, use one spelling everywhere; if it is a class, list it too")
    elif not repairs:
        details.append("use one spelling in the class list and in every file")
    yield Finding(
        "error",
        f"{names.setting} has {quoted(slips.values())}, but the annotations say {quoted(slips)}",
        list(dict.fromkeys(details)),
        list(dict.fromkeys(locations)),
        repairs,
        spoils=Trust.NAMES,
    )


def used_names(evidence: Evidence[Setup]) -> list[str]:
    """The training annotations' names in their own order, without those that nothing is labelled with."""
    used = {name for reading in evidence.readings for name, tally in reading.uses_by_name.items() if tally.count}
    found = [name for reading in evidence.training for name in reading.uses_by_name if name in used]
    return (
        list(dict.fromkeys(found))
        if evidence.training and evidence.training[0].census.categories
        else sorted(set(found))
    )


def first_misnamed(reading: ScannedSplit, names: Names) -> str | None:
    """The first class that is predicted under a wrong name, as a phrase."""
    for index, (category, name) in enumerate(zip(reading.kept, names.values, strict=False)):
        if category.name != name:
            return f"{category.name!r} gets index {index}, and its predictions are named {name!r}"
    return None


def _glued_parts(unlisted: list[str], absent: list[str]) -> list[str]:
    """The files' names that a missing comma has joined into one listed name."""
    wanted, lengths = set(unlisted), set(map(len, unlisted))
    pieces = (name[at : at + n] for name in absent for n in lengths if n < len(name) for at in range(len(name) - n + 1))
    inside = wanted.intersection(pieces)
    parts = [part for part in unlisted if part in inside]
    return parts if len(parts) > 1 and sum(map(len, parts)) <= sum(map(len, absent)) else []


def _replacement(evidence: Evidence[Setup], reading: ScannedSplit, names: Names, meant: list[str]) -> list[Repair]:
    wanted = {*meant, *names.values}
    new = [name for name in reading.uses_by_name if name in wanted]
    repair = Repair(f"write {quoted(meant)} instead", set_names(evidence.setup, names, new), is_guess=True)
    return [repair] if names.repairable and meant else []


def _fate_of_unlisted(reading: ScannedSplit, unlisted: list[str], effect: str | None) -> list[str]:
    instead = f"the annotations have {quoted(unlisted)} instead"
    if unlisted and reading.split.on.unlisted_label:
        return [instead, reading.split.on.unlisted_label.text]
    return [f"{instead}, and these are dropped without a message", *filter(None, [effect])]


def _other_names_meant(
    evidence: Evidence[Setup], reading: ScannedSplit, names: Names, absent: list[str]
) -> Finding | None:
    """Listed names that the files lack, beside classes in the files that the list lacks: one stands for the other."""
    unlisted = [name for name in used_names(evidence) if name not in names.values]
    glued, is_hopeless = _glued_parts(unlisted, absent), len(absent) == len(names.values)
    if not any((is_hopeless, glued, unlisted and reading.census.categories)):
        return None
    is_clear = any((is_hopeless, glued, len(unlisted) == len(absent)))
    effect = "training stops on an empty dataset, or learns nothing" if is_hopeless else first_misnamed(reading, names)
    advice = "a comma is missing between two names" if glued else "names must match the annotations' exactly"
    return Finding(
        "error" if glued or effect else "warning",
        f"{names.setting} has {quoted(absent)}, which {display_path(reading.source.where)} does not have",
        [*_fate_of_unlisted(reading, unlisted, effect), advice],
        [*names.setting.locate(), _file(reading)],
        _replacement(evidence, reading, names, glued or unlisted) if is_clear else [],
        spoils=Trust.NAMES,
    )


def _spare_names(evidence: Evidence[Setup], reading: ScannedSplit, names: Names, absent: list[str]) -> Finding | None:
    spare = set(absent)
    present = [name for name in names.values if name not in spare]
    shifts = tuple(present) != names.values[: len(present)]
    stop = next((split.on.missing_class for split in evidence.setup.splits if split.on.missing_class), None)
    background = all(map(is_background, absent))
    if not reading.census.categories or not (shifts or stop or background):
        return None
    effect = first_misnamed(reading, names) if shifts else stop or "its output is never trained"
    advice = "background needs no name here" if background else "remove it, or declare it in every annotation file"
    removal = set_names(evidence.setup, names, present)
    return Finding(
        "error" if shifts else "warning",
        f"{names.setting} has {quoted(absent)}, which {display_path(reading.source.where)} does not declare",
        [f"training runs, but {effect}", advice],
        [*names.setting.locate(), _file(reading)],
        [Repair(f"remove {quoted(absent)} from the class list", removal, is_guess=not background)],
        spoils=Trust.NAMES,
    )


@rule(Stage.NAMES, needs=Trust.NAMES | Trust.SPLITS)
def name_not_in_labels(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The class list has a name that no annotation file declares.

    The file's categories are numbered without it, so every name after it is off by one. The usual causes are a
    "background" entry where the framework counts none, another word for a class, and a missing comma.

    Safe repair, for a background entry: remove it. Unsafe repair, for any other: write the annotations' name in its
    place if they have one left over, or else remove it.
    """
    for reading, names in _named(evidence)[:1]:
        anywhere = {name for other in evidence.readings for name in other.uses_by_name}
        absent = [name for name in names.values if name not in anywhere]
        if absent and reading.census.complete and reading in evidence.training:
            is_background_only = all(map(is_background, absent)) and len(absent) < len(names.values)
            meant = None if is_background_only else _other_names_meant(evidence, reading, names, absent)
            yield from filter(None, [meant or _spare_names(evidence, reading, names, absent)])


@rule(Stage.NAMES, needs=Trust.NAMES | Trust.SPLITS)
def unlisted_category(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A category is in use but not in the class list, in a dataset that cannot leave categories out.

    Such a loader looks up every label, and stops at the first that it cannot find.

    Safe repair, where the file declares its categories: add the name, at its place in the file's order.
    """
    for reading, names in _named(evidence):
        lacking = [name for name, tally in reading.uses_by_name.items() if tally.count and name not in names.values]
        if lacking and reading.split.on.unlisted_label:
            complete = [name for name, tally in reading.uses_by_name.items() if tally.count or name in names.values]
            addition = Repair(f"add {quoted(lacking)} to the class list", set_names(evidence.setup, names, complete))
            is_repairable = names.repairable and reading.kept
            places = reading.uses_by_name[lacking[0]]
            yield Finding(
                "error",
                f"{display_path(reading.source.where)} uses {quoted(lacking)}, which {names.setting} lacks",
                [
                    f"{lacking[0]!r} is in {found_in(places, reading.source)}",
                    reading.split.on.unlisted_label.text,
                    *([] if is_repairable else ["add the name to the list, or correct these files"]),
                ],
                [*names.setting.locate(), _file(reading)],
                [addition] if is_repairable else [],
                spoils=Trust.NAMES,
            )
            return


def reference_reading(evidence: Evidence[Setup]) -> ScannedSplit | None:
    """The training file whose numbering the others should follow: one that matches the names, if there is one."""
    candidates = [reading for reading in evidence.training if reading.census.categories]
    matching = (r for r in candidates if r.split.names and tuple(c.name for c in r.kept) == r.split.names.values)
    return next(matching, candidates[0] if candidates else None)


def _reordering(evidence: Evidence[Setup], reading: ScannedSplit, split: Split, names: Names) -> Finding | None:
    order = NameList(category.name for category in reading.kept)
    if tuple(name for name in names.values if name in order) == order:
        return None
    ordered = [*order, *(name for name in names.values if name not in order)]
    return Finding(
        "error" if split is reading.split else "warning",
        f"{names.setting} is in another order than the categories of {display_path(reading.source.where)}",
        [
            f"the file's order is {quoted(order)}",
            f"training runs, but {first_misnamed(reading, names) or 'later classes have no name'}",
        ],
        [*names.setting.locate(), _file(reading)],
        [Repair("list the names in the file's order", set_names(evidence.setup, names, ordered))],
        spoils=Trust.NOTHING if set(order) <= set(names.values) else Trust.NAMES,
    )


@rule(Stage.NAMES, needs=Trust.NAMES | Trust.SPLITS)
def name_order(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The class list is in another order than the categories of the annotation file.

    The file's order decides the indices, and the list only names them. Training and the overall score look normal,
    but predictions and per-class scores carry the wrong names.

    Safe repair: reorder the list, and its palette and class weights with it.
    """
    reading = reference_reading(evidence)
    if reading is None or reading.split.names is None or (reading.split.names.stock and not _picks_by_name(reading)):
        return
    for split in evidence.setup.splits:
        has_same_classes = split.names and set(split.names.values) == set(reading.split.names.values)
        if split.names and has_same_classes and (finding := _reordering(evidence, reading, split, split.names)):
            yield finding
            return
