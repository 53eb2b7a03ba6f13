"""Faults peculiar to Detectron2."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.census import Tally
from ...core.changes import Repair
from ...core.evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ...core.findings import Finding, Trust
from ...core.readers.coco import KEYPOINTS
from ...core.space import Role, Setup
from ...core.values import items_of
from ...core.workspace.wording import counted, listed, quoted
from .setup import D2Setup, Keypoints


@rule(Stage.NAMES_GIVEN)
def preset_names_differ(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A dataset's metadata already holds class names, and they are not those of its annotation file.

    Loading a COCO file sets `thing_classes` to a list of the file's names, in the order of their ids, and stops if
    anything else is there. Built-in names such as `coco_2017_train` come with fixed names, so your own file cannot
    take their place.

    There is no repair: drop the preset, or register your data under a name of its own.
    """
    if not isinstance(evidence.setup, D2Setup):
        return
    for preset in evidence.setup.presets:
        ours, theirs = items_of(preset.setting.value) or [], items_of(preset.later) or []
        advice = "remove the preset, or make it the same list in the same order"
        if preset.is_built_in:
            advice = f"{preset.dataset} is built in; register your data under a new name with register_coco_instances"
        problem = f"is a tuple, and {preset.giver} gives a list" if ours == theirs else f"differs from {preset.giver}"
        yield Finding(
            "error",
            f"{preset.setting} {problem}",
            [
                f"the metadata has {quoted(ours, 4)}; {preset.giver} has {quoted(theirs, 4)}",
                'loading stops with "Attribute ... in the metadata ... cannot be set to a different value!"',
                advice,
            ],
            preset.setting.locate(),
            subject=preset.dataset,
            spoils=Trust.NAMES,
        )


@rule(Stage.VALUES, needs=Trust.NAMES | Trust.IDS)
def only_class_and_void(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A project's model, such as a MaskFormer, has one class, and all other pixels of the masks are ignored.

    It trains, but has no class for the background, so its semantic output gives every pixel the one class. The usual
    cause is a preparation step for ADE20K, which subtracts 1 and so turns the background into 255. Masks that are
    black and white look the same.

    There is no repair, since only you know which of the two values is the background.
    """
    setup, count = evidence.setup, evidence.setup.main_count
    if not (isinstance(setup, D2Setup) and setup.has_own_model and count and count.size == 1 and evidence.training):
        return
    reading, used = evidence.training[0], {index for reading in evidence.training for index in reading.used_indices}
    if reading.source.holds_masks and len(used) == 2 and used - evidence.ignored == {0}:
        void = max(used)
        tally = reading.tally(reading.ids_at(void))
        yield Finding(
            "warning",
            f"the masks hold only {evidence.name_of(0)} and the ignored {void}, so nothing is learnt as background",
            [
                "training runs, but semantic inference gives every pixel that one class",
                "save the background as 0 and the object as 1, name both in stuff_classes, and make the count 2",
            ],
            [*count.setting.locate(), *(place.locate() for place in tally.places)],
            spoils=Trust.IDS,
        )


def _lengths(evidence: Evidence[Setup]) -> dict[int, tuple[ScannedSplit, Tally]]:
    return {
        int(trait.removeprefix(KEYPOINTS)): (reading, tally)
        for reading in reversed(evidence.training)
        for trait, tally in reading.census.traits.items()
        if trait.startswith(KEYPOINTS)
    }


def _lists_of_other_length(evidence: Evidence[Setup], keypoints: Keypoints, wanted: int) -> Iterator[Finding]:
    names = items_of(keypoints.names.value)
    if names and len(names) != wanted:
        message = f"{keypoints.names} has {counted(len(names), 'name')}, but objects have {counted(wanted, 'keypoint')}"
        details = ["training stops, or loses keypoints, at the first image that is flipped", "name each keypoint"]
        yield Finding("error", message, details, keypoints.names.locate(), subject="names")
    sigmas = items_of(keypoints.sigmas.value) if keypoints.sigmas else None
    if keypoints.sigmas and sigmas and len(sigmas) != wanted:
        message = (
            f"{keypoints.sigmas} has {counted(len(sigmas), 'value')}, but objects have {counted(wanted, 'keypoint')}"
        )
        severity = "error" if evidence.setup.with_role(Role.VALIDATION) else "warning"
        details = ["COCOEvaluator stops on it", "give one value for each keypoint"]
        yield Finding(severity, message, details, keypoints.sigmas.locate(), subject="sigmas")


@rule(Stage.COUNTS)
def keypoint_count(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The keypoint head, or a list with one entry per keypoint, does not match the annotations.

    A head that is too small stops training. One that is too large trains without a message, but from the second box
    of a batch on, targets are paired with the wrong heatmaps.

    Safe repair, for the head: set it to the annotations' number.
    """
    keypoints = evidence.setup.keypoints if isinstance(evidence.setup, D2Setup) else None
    if keypoints is None:
        return
    lengths, size = _lengths(evidence), keypoints.head.value
    seen = [f"{counted(n, 'keypoint')} in {found_in(tally, r.source)}" for n, (r, tally) in sorted(lengths.items())]
    if len(lengths) > 1:
        message = f"the annotations have {listed(sorted(lengths))} keypoints, but all must have the same number"
        yield Finding("error", message, [*seen[:4], "training stops; pad the shorter ones with 0, 0, 0"])
        return
    wanted = next(iter(lengths), len(items_of(keypoints.names.value) or ()))
    if wanted and isinstance(size, int) and size != wanted:
        effect = "training runs without a message, but pairs keypoints with the wrong heatmaps"
        yield Finding(
            "error",
            f"objects have {counted(wanted, 'keypoint')}, but {keypoints.head} is {size}",
            [*seen, effect if size > wanted else 'training stops with "index ... is out of bounds"'],
            keypoints.head.locate(),
            [Repair(f"set {keypoints.head.key} to {wanted}", (keypoints.head.assign(wanted),))],
        )
    yield from _lists_of_other_length(evidence, keypoints, wanted) if wanted else ()


@rule(Stage.LOSSES, needs=Trust.NAMES | Trust.IDS | Trust.COUNTS)
def predictor_count_differs(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A `DefaultPredictor` loads the weights that the script has trained, but its config has another count.

    Training is sound. The predictor then skips the last layers with no more than a line in the log, and predicts with
    random weights. It counts only if its `MODEL.WEIGHTS` lies in the training's `OUTPUT_DIR`.

    Safe repair: copy the training value.
    """
    if not isinstance(evidence.setup, D2Setup):
        return
    for trained, predicted, call in evidence.setup.predictors:
        if isinstance(trained.value, int) and isinstance(predicted.value, int) and predicted.value != trained.value:
            yield Finding(
                "warning",
                f"the predictor's {trained.key} is {predicted.value}, but its weights are trained with {trained.value}",
                ['it logs "Skip loading parameter", and predicts with a random last layer'],
                [*(predicted.locate() if predicted.by_user else ()), call.locate(), *trained.locate()],
                [Repair(f"set the predictor's count to {trained.value}", (predicted.assign(trained.value),))],
                subject=predicted.key,
            )
