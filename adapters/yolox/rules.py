"""Faults peculiar to YOLOX."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ...core.changes import Repair
from ...core.evidence import Evidence, ScannedSplit, Stage, rule
from ...core.findings import Finding, Trust
from ...core.rules.categories import category_files, rewrite_file
from ...core.space import Setup
from ...core.values import items_of
from ...core.workspace.location import Location, display_path
from ...core.workspace.wording import counted, quoted
from .config import VOC_CLASSES
from .package import VOC_LIST
from .setup import YoloxSetup

_COLOURS = 80


def _uses_voc_classes(setup: Setup) -> bool:
    return any(split.names and split.names.setting.address == VOC_CLASSES for split in setup.splits)


@rule(Stage.CONFIG)
def installed_copy_differs(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A checkout of YOLOX was edited, but the environment has a copy of the package without that edit.

    `pip install .` copies the package. `python tools/train.py` then imports the copy, so a new `VOC_CLASSES`, or a
    count in `yolox_base.py`, has no effect. The checkout's files were the ones checked.

    There is no repair: install the checkout with `pip install -e .`.
    """
    setup = evidence.setup
    if not isinstance(setup, YoloxSetup):
        return
    is_inherited = bool(setup.counts) and not setup.counts[0].setting.by_user
    for ours, theirs in setup.stale_copies:
        if _uses_voc_classes(setup) if ours.endswith(VOC_LIST) else is_inherited:
            yield Finding(
                "warning",
                f"{display_path(ours)} differs from the installed {display_path(theirs)}",
                [
                    "`python tools/train.py` imports the installed one, so your edits have no effect",
                    "run `pip install -e .` in the checkout, or train from there with `python -m yolox.tools.train`",
                ],
                [Location(display_path(ours))],
                subject=ours,
            )


@rule(Stage.NAMES_GIVEN)
def voc_classes_is_a_string(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """`VOC_CLASSES = ("helmet")` lacks its comma, so it is a string and the classes are its letters.

    Loading stops with a `KeyError` on the name.

    Safe repair, in a checkout: add the comma.
    """
    if not isinstance(evidence.setup, YoloxSetup) or not _uses_voc_classes(evidence.setup):
        return
    setting = evidence.setup.config.setting(VOC_CLASSES)
    if isinstance(setting.value, str):
        is_one_name = all(name == setting.value for reading in evidence.readings for name in reading.census.ids)
        yield Finding(
            "error",
            f"VOC_CLASSES is the string {setting.value!r}, so each of its letters is a class",
            ['loading stops with a "KeyError" on the first name', "write a comma after each name, even a single one"],
            setting.locate(),
            [Repair("add the comma", (setting.assign((setting.value,)),))] if is_one_name else [],
            spoils=Trust.NAMES,
        )


def _is_counted_everywhere(evidence: Evidence[Setup], reading: ScannedSplit) -> bool:
    """Then a repeat only costs an output."""
    ranked = [category.name for category in reading.kept]
    is_alike = all([category.name for category in other.kept] == ranked for other in evidence.readings)
    return is_alike and (evidence.setup.num_classes or 0) >= len(ranked)


@rule(Stage.FILES)
def repeated_category(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """An annotation file lists one category twice, with the same id and name.

    YOLOX gives each entry an index, so later classes move up and the last lands beyond the head. It is a warning if
    every split has the repeat and the count includes it.

    Unsafe repair: drop the repeat. No annotation changes.
    """
    for reading in category_files(evidence):
        entries = Counter((category.id, category.name) for category in reading.census.categories)
        if repeats := [name for (_, name), times in entries.items() if times > 1]:
            path, is_harmless = display_path(reading.source.where), _is_counted_everywhere(evidence, reading)
            once = {(category.id, category.name): category for category in reading.census.categories}
            effect = "training stops, or scores them as other classes" if not is_harmless else "an output is wasted"
            yield Finding(
                "warning" if is_harmless else "error",
                f"{path} lists the category {quoted(repeats)} more than once",
                [f"each entry takes an index, so later classes move up, and {effect}"],
                [Location(path)],
                rewrite_file(evidence, reading, "drop the repeat", list(once.values())),
                subject=path,
                spoils=Trust.NAMES,
            )


@rule(Stage.NOTES, needs=Trust.NAMES | Trust.IDS | Trust.COUNTS)
def demo_names_differ(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """YOLOX's `COCO_CLASSES` is not the list of the classes that are trained, in the order of their indices.

    Training never reads that list, so this is a note. `tools/demo.py` and the export demos draw with it, and then show
    wrong names.
    """
    drawn = evidence.setup.drawn_names if isinstance(evidence.setup, YoloxSetup) else None
    if drawn is None or drawn.unknown or evidence.names is None:
        return
    trained, shown = evidence.names.values, items_of(drawn.value) or list(str(drawn.value))
    used = sorted({index for reading in evidence.training for index in reading.used_indices if index < len(trained)})
    wrong = next((index for index in used if shown[index : index + 1] != [trained[index]]), None)
    if wrong is not None:
        effect = f"calls it {shown[wrong]!r}" if wrong < len(shown) else 'stops on it with "index out of range"'
        details = [f"{evidence.name_of(wrong)} is trained rightly, but tools/demo.py {effect}"]
        details.append(f"write these {counted(len(trained), 'name')} there, in this order: {quoted(trained, 12)}")
        if len(trained) > _COLOURS:
            details.append(f"the colours in yolox/utils/visualize.py also end at {_COLOURS}")
        yield Finding("note", "COCO_CLASSES does not name the classes that are trained", details, drawn.locate())


RULES = (installed_copy_differs, voc_classes_is_a_string, repeated_category, demo_names_differ)
