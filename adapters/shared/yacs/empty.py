"""The rule about a training set without labels."""

from __future__ import annotations

from collections.abc import Iterator

from ....core.evidence import Evidence, Stage, rule
from ....core.findings import Finding, Trust
from ....core.space import Role, Setup
from ....core.workspace.location import Location, display_path
from ....core.workspace.wording import listed


@rule(Stage.CONFIG)
def empty_training_set(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The training files were read in full, and hold no label at all.

    Samples without labels are left out by default, so training stops before its first step. The usual cause is an
    export or a preprocessing run that found no data, and wrote an empty list without a message.

    There is no repair: make the file again, or name the right one.
    """
    readings = evidence.training
    is_read = len(readings) == len(evidence.setup.with_role(Role.TRAIN)) and all(r.census.complete for r in readings)
    if readings and is_read and not any(reading.census.ids for reading in readings):
        paths = [display_path(reading.source.where) for reading in readings]
        yield Finding(
            "error",
            f"the training set is empty: there is no {readings[0].source.label_noun} in {listed(paths)}",
            [
                "training stops before its first step, or has nothing to learn from",
                "check the paths in the step that wrote it and run that again, or name the right file",
            ],
            [Location(path) for path in paths],
            spoils=Trust.NAMES | Trust.IDS,
        )
