"""Saved weights against the head that they are loaded into."""

from __future__ import annotations

from collections.abc import Iterator

from ..evidence import Evidence, Stage, rule
from ..findings import Finding
from ..space import Setup


@rule(Stage.LOSSES)
def checkpoint_head_differs(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A checkpoint was trained with another class count than the head that it is loaded into.

    It is an error where the framework stops on it with "size mismatch". Where the framework skips those weights, as
    is normal in fine-tuning, it is a note.

    There is no repair. Do not change the count to suit the checkpoint: the count belongs to your labels.
    """
    for checkpoint in evidence.setup.checkpoints:
        head = checkpoint.head
        if head.size in (None, checkpoint.size):
            continue
        message = f"{checkpoint.name} was trained with num_classes {checkpoint.size}, but {head.setting} is {head.size}"
        effect = str(
            checkpoint.on_mismatch or "those weights are skipped and learnt afresh, as is normal in fine-tuning"
        )
        yield Finding(
            "error" if checkpoint.on_mismatch else "note",
            message,
            list(filter(None, [f"that shows in the shape of {checkpoint.tensor}", effect, checkpoint.advice])),
            [*checkpoint.locations, *head.setting.locate()],
            subject=checkpoint.name,
        )
