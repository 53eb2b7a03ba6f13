"""The faults of the two shared keys, and of the table of COCO's ids."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...core.census import Id
from ...core.changes import Repair
from ...core.evidence import Evidence, Stage, found_in, rule
from ...core.findings import Finding, Trust
from ...core.numbering import id_order
from ...core.rules.counts import wanted_size
from ...core.space import Setting, locate_all
from ...core.workspace.location import Location, display_path
from ...core.workspace.wording import counted, listed, quoted
from ..shared.set_prediction import category_id_not_a_number
from .modules import SharedKey
from .setup import RtSetup


def _declared_ids(evidence: Evidence[RtSetup]) -> list[int]:
    return sorted({own.id for r in evidence.training for own in r.census.categories if type(own.id) is int})


def _without_remapping(evidence: Evidence[RtSetup]) -> list[Repair]:
    """Switch it off, with the count that then fits. The second serves where the count is large enough and fixed."""
    switch, count, ids = evidence.setup.remap.top, evidence.setup.count.top, _declared_ids(evidence)
    if not ids or not evidence.all_read:
        return []
    off, size = Repair(f"set {switch.key} to False", (switch.assign(False),)), ids[-1] + 1
    both = Repair(f"{off.title} and {count.key} to {size}", (*off.changes, count.assign(size)))
    return [off] if count.value == size else [both, off]


def _table_locations(setup: RtSetup) -> list[Location]:
    return [*setup.remap.in_effect.locate(), *([setup.table_at.locate("the table")] if setup.table_at else [])]


def _not_in_table(evidence: Evidence[RtSetup]) -> Iterator[Finding]:
    for reading in evidence.readings:
        lacking: list[Id] = [raw for raw, index in reading.indices.items() if index is None]
        if lacking := sorted(lacking, key=id_order):
            names = [own.name for own in reading.census.categories if own.id in lacking]
            yield Finding(
                "error",
                f"{evidence.setup.remap.in_effect} is on, but COCO's table lacks the category_id {listed(lacking)}",
                [
                    *([f"that is {quoted(names)} in {display_path(reading.source.where)}"] if names else []),
                    f"it is in {found_in(reading.tally(lacking), reading.source)}",
                    f'loading stops with "KeyError: {lacking[0]}"',
                    "remapping is for COCO itself; without it, each id is its own index",
                ],
                _table_locations(evidence.setup),
                _without_remapping(evidence),
                spoils=Trust.NAMES | Trust.IDS | Trust.COUNTS,
            )


def _spread_by_table(evidence: Evidence[RtSetup]) -> Iterator[Finding]:
    """The count would do if the classes were numbered in turn, which is what people expect of remapping."""
    count, size = evidence.setup.main_count, evidence.setup.num_classes
    for reading in evidence.training if count and size else []:
        assert count and size
        beyond = [index for index in reading.used_indices if index >= size]
        if beyond and len(reading.declared) <= size and beyond[-1] in reading.declared:
            raw = reading.ids_at(beyond[-1])
            yield Finding(
                "error",
                f"{evidence.setup.remap.in_effect} numbers the classes by COCO's ids, not by yours, and "
                f"{count.setting} is {size}",
                [
                    f"category_id {listed(raw)} becomes {evidence.name_of(beyond[-1])} in "
                    f"{found_in(reading.tally(raw), reading.source)}",
                    count.effect_of(beyond, size).text,
                ],
                [*_table_locations(evidence.setup), *count.setting.locate()],
                _without_remapping(evidence),
                spoils=Trust.NAMES | Trust.IDS | Trust.COUNTS,
            )


@rule(Stage.IDS, needs=Trust.NAMES | Trust.IDS)
def remapped_as_coco(evidence: Evidence[RtSetup]) -> Iterator[Finding]:
    """`remap_mscoco_category` is on, and the dataset's ids are not numbered like COCO's.

    The switch looks each id up in a table of COCO's 80 ids, in the checkout's source, and not in your file's
    `categories`. The table lacks 0, 12 and some others, so loading stops with a KeyError. The ids 1 to 11 happen to
    become 0 to 10, which is no fault. Every stock config for COCO turns the switch on.

    Safe repair: turn it off, and set `num_classes` to the highest id + 1.
    """
    if evidence.setup.table is not None:
        yield from [*_not_in_table(evidence), *_spread_by_table(evidence)][:1]


@rule(Stage.COUNTS, needs=Trust.NAMES | Trust.COUNTS)
def outputs_beyond_table(evidence: Evidence[RtSetup]) -> Iterator[Finding]:
    """`remap_mscoco_category` is on, and the head has more outputs than the table of COCO's ids has entries.

    Training runs. Validation turns each prediction back into an id, and stops with a KeyError as soon as one of the
    spare outputs is among an image's best 300.

    Safe repair: set `num_classes` to what the labels need.
    """
    table, count = evidence.setup.table, evidence.setup.main_count
    if table is None or count is None or count.size is None or count.size <= len(table):
        return
    size = (wanted_size(evidence, count) if evidence.all_read else None) or len(table)
    yield Finding(
        "warning",
        f"{count.setting} is {count.size}, but {evidence.setup.remap.in_effect} is on, and its table has "
        f"{counted(len(table), 'class')}",
        [f"training runs, but validation stops with a KeyError once an index above {len(table) - 1} is predicted"],
        [*count.setting.locate(), *_table_locations(evidence.setup)],
        [Repair(f"set {count.setting.key} to {size}", (count.setting.assign(size),), not evidence.all_read)],
        spoils=Trust.COUNTS,
    )


def _overridden(key: SharedKey, would_work: bool) -> Finding:
    vain, top = key.overridden[0], key.top
    # The run trains as it is, and a model that it saved would not fit the other value.
    repair = Repair(f"set the top-level {top.key} to {vain.value}", (top.assign(vain.value),), is_guess=True)
    return Finding(
        "warning" if would_work else "note",
        f"{vain} is {vain.value}, but the top-level {top.key} overrides it with {top.value}",
        [f"training uses {top.value}; set {top.key} at the top level only"],
        locate_all([*key.overridden, top]),
        [repair] if would_work else [],
        subject=top.key,
    )


@rule(Stage.LOSSES, needs=Trust.NAMES | Trust.COUNTS)
def shared_key_overridden(evidence: Evidence[RtSetup]) -> Iterator[Finding]:
    """`num_classes` or `remap_mscoco_category` is written under a module, where the top-level value overrides it.

    Training runs with the top-level value, which an included file may supply. It is a note if that is for the best,
    because the module's value would not fit the labels.

    Unsafe repair: give the top-level key the module's value.
    """
    setup = evidence.setup
    if setup.remap.overridden:
        yield _overridden(setup.remap, would_work=not setup.remap.overridden[0].value)
    if setup.count.overridden and setup.main_count:
        value, wanted = setup.count.overridden[0].value, wanted_size(evidence, setup.main_count)
        found = _overridden(setup.count, would_work=type(value) is int and value >= (wanted or 1))
        yield replace(found, spoils=Trust.COUNTS)


def _disagreeing(key: SharedKey, settings: list[Setting], effect: str) -> Iterator[Finding]:
    first = key.under[0]
    if key.top.written or any(own.unknown for own in settings) or all(own.value == first.value for own in settings):
        return
    yield Finding(
        "error",
        f"no top-level {key.top.key} is set, and the modules have different values",
        [listed(f"{own} is {own.value}" for own in settings), effect],
        locate_all(own for own in settings if own.written),
        [Repair(f"set the top-level {key.top.key} to {first.value}", (key.top.assign(first.value),))],
        subject=key.top.key,
    )


@rule(Stage.CONFIG)
def modules_disagree(evidence: Evidence[RtSetup]) -> Iterator[Finding]:
    """`num_classes` or `remap_mscoco_category` is set under some modules only, and not at the top level.

    The others keep their defaults, 80 and False. The loss then stops on a size mismatch, or the post-processor turns
    right predictions into other classes.

    Safe repair: write the decoder's count, or the training set's switch, at the top level, from where all take it.
    """
    count, remap = evidence.setup.count, evidence.setup.remap
    yield from _disagreeing(count, list(count.under), "the loss stops on a size mismatch, or predictions are misread")
    training, scoring, validation = remap.under
    compared = [training, scoring, *([validation] if validation.value else [])]  # scores come from the file's own ids
    yield from _disagreeing(remap, compared, "validation scores right predictions as other classes, or stops")


RULES = (modules_disagree, category_id_not_a_number, remapped_as_coco, outputs_beyond_table, shared_key_overridden)
