"""The faults of `train`'s arguments, and of files that suit one release and not another."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.census import Id
from ...core.changes import Remove, Repair
from ...core.evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ...core.findings import Finding, Trust
from ...core.rules.categories import rewrite_file
from ...core.rules.spelling import folded
from ...core.values import items_of
from ...core.workspace.location import Location, display_path
from ...core.workspace.wording import counted, listed, quoted
from .reading import RfSetup
from .releases import Rules, supercategory


@rule(Stage.CONFIG)
def count_passed_to_train(evidence: Evidence[RfSetup]) -> Iterator[Finding]:
    """`num_classes` is passed to RF-DETR's `train`, which from release 1.9 refuses it.

    Safe repair: remove it. The count is taken from the training file.
    """
    training = evidence.setup.training
    if training and evidence.setup.release.refuses_unknown_options:
        given = training.count_in_train
        if given.written and not given.unknown:
            yield Finding(
                "error",
                "train() takes no num_classes",
                ["it stops with \"Unknown parameter(s): 'num_classes'\"; the count comes from the training file"],
                given.locate(),
                [Repair("remove num_classes from train()", (Remove(given.address),))],
            )


@rule(Stage.CONFIG)
def supercategory_missing(evidence: Evidence[RfSetup]) -> Iterator[Finding]:
    """A category has no `supercategory`, in a release of RF-DETR before 1.5, which picks the classes by that field.

    Without the field, training stops with a KeyError. Release 1.4 also gives no output to a category where it is
    "none". There is no repair: give each class a supercategory, or use a later release.
    """
    release, size = evidence.setup.release, evidence.setup.num_classes or 0
    for reading in evidence.training if release.rules.takes_raw_ids else []:
        categories, path = reading.census.categories, display_path(reading.source.where)
        odd, effect = [own for own in categories if supercategory(own) is None], "\"KeyError: 'supercategory'\""
        if not odd and release.rules is Rules.RAW_IDS_AFTER_PARENT and size < len(reading.used_indices):
            odd = [own for own in categories if supercategory(own) == "none" and own.id in reading.census.ids]
            effect = f'"index ... is out of bounds", since the model gets {counted(size, "output")}'
        if odd:
            yield Finding(
                "error",
                f"{path} gives {quoted(own.name for own in odd)} no supercategory, which {release} needs",
                [f"training stops with {effect}", "give each class a supercategory, or use release 1.5 or later"],
                [Location(path)],
                spoils=Trust.NAMES | Trust.IDS | Trust.COUNTS,
            )


def _by_name(evidence: Evidence[RfSetup], reading: ScannedSplit, reference: ScannedSplit) -> list[Repair]:
    ids = {category.name: category.id for category in reference.declared.values()}
    mapping: dict[Id, Id] = {own.id: ids[own.name] for own in reading.census.categories if own.name in ids}
    if len(ids) < len(reference.declared) or not reading.census.ids.keys() <= mapping.keys():
        return []
    title = f"use the categories of {display_path(reference.source.where)}"
    return rewrite_file(evidence, reading, title, reference.census.categories, mapping)


@rule(Stage.FILES, needs=Trust.IDS)
def id_not_in_training(evidence: Evidence[RfSetup]) -> Iterator[Finding]:
    """A validation file uses a category id that is no class of the training file, in RF-DETR from release 1.9.2.

    Every split is numbered by the training file's ids, so the run stops after its first epoch.

    Unsafe repair, if the training file has the same names under other ids: give this file those ids.
    """
    if evidence.setup.release.rules is not Rules.TRAINING_RANKS or not evidence.training:
        return
    for reading in evidence.readings[1:]:
        used = [own for own in reading.census.categories if own.id in reading.census.ids]
        if lost := [own for own in used if reading.indices[own.id] is None]:
            path, repairs = display_path(reading.source.where), _by_name(evidence, reading, evidence.training[0])
            yield Finding(
                "error",
                f"{path} uses category_id {listed(f'{own.id} ({own.name!r})' for own in lost)}, which is no class of "
                "the training file",
                [
                    f"it is in {found_in(reading.tally(own.id for own in lost), reading.source)}",
                    str(reading.split.on.unlisted_label),
                    *([] if repairs else ["add the class to the training file, or take these annotations out"]),
                ],
                [Location(path)],
                repairs,
                subject=path,
                spoils=Trust.SPLITS,
            )


@rule(Stage.NAMES, needs=Trust.NAMES)
def class_names_misplaced(evidence: Evidence[RfSetup]) -> Iterator[Finding]:
    """RF-DETR's `class_names` does not list the training file's classes in their order.

    It renames the classes by their place and changes no label, so predictions and checkpoints get the wrong names. An
    export's parent category at its front moves every name by one, and the newest releases stop on that.

    Safe repair: write the training file's names. It is a guess where only the length shows a difference.
    """
    training, names = evidence.setup.training, evidence.names
    if not training or not names or not evidence.setup.release.keeps_count:
        return
    setting = training.class_names
    given, real = [str(name) for name in items_of(setting.value) or ()], list(names.values)
    known = set(map(folded, real))
    pairs = zip(given, [*real, *[None] * len(given)], strict=False)
    moved = [(name, own) for name, own in pairs if folded(name) in known and folded(name) != folded(own or "")]
    if not given or (not moved and len(given) == len(real)):
        return
    wrong = [f"{own!r} would be reported as {name!r}" for name, own in moved if own][:3]
    yield Finding(
        "error" if moved else "warning",
        f"{setting} has {quoted(given)}, but the dataset's classes are {quoted(real)}",
        [*wrong, "the names go by their place; write them in the order of their ids, or leave class_names unset"],
        setting.locate(),
        [Repair("write the dataset's names", (setting.assign(real),), is_guess=not known <= set(map(folded, given)))],
    )


@rule(Stage.NOTES, needs=Trust.NAMES | Trust.IDS)
def names_count_from_one(evidence: Evidence[RfSetup]) -> Iterator[Finding]:
    """A class has the index 0, in a release of RF-DETR before 1.6, whose `model.class_names` counts from 1.

    Training is sound. Look predictions up by your own list, or add 1.
    """
    release = evidence.setup.release
    if not release.keeps_count and any(0 in reading.used_indices for reading in evidence.training):
        yield Finding("note", f"model.class_names counts from 1 in {release}, so it is one off for these labels")


RULES = (count_passed_to_train, supercategory_missing, id_not_in_training, class_names_misplaced, names_count_from_one)
