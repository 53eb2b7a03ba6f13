"""Detectron2's checkpoints. They hold no names, so only their count can be compared."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from ...core.artifacts.artifact import Artifact, stored_roster
from ...core.artifacts.loading import add_loading
from ...core.roster import Roster
from ...core.space import Loading, Purpose, Setup
from ...core.workspace.location import Location, Refusal

if TYPE_CHECKING:
    from .setup import D2Setup

_OTHER_COUNT = {
    Purpose.RESUME: 'training logs "Skip loading parameter", and goes on from the old step with a new last layer',
    Purpose.EVALUATE: 'evaluation logs "Skip loading parameter", goes on, and scores a last layer that is random',
}


def saved_classes(artifact: Artifact) -> Roster | None:
    """torchvision's detectors have layers of the same names, beside an `rpn` of their own."""
    if artifact.has_tensor(r"(^|\.)rpn\.head\."):
        return None
    if scores := artifact.rows("box_predictor.cls_score.weight", "box_predictor.0.cls_score.weight"):
        return stored_roster({}, scores - 1)
    if artifact.has_tensor(r"(^|\.)sem_seg_head\.") and (weights := artifact.rows("criterion.empty_weight")):
        return stored_roster({}, weights - 1)  # the MaskFormer family, whose loss has a weight for "no object" too
    anchors, scores = (artifact.rows("head.bbox_pred.weight") or 0) // 4, artifact.rows("head.cls_score.weight")
    return stored_roster(
        {}, scores // anchors if anchors and scores else artifact.rows("sem_seg_head.predictor.weight")
    )


def _resumes(setup: D2Setup) -> bool:
    """`resume_or_load` resumes unless it is told not to. A bare config is taken to be started by train_net.py."""
    calls = [call for name, call in setup.run.machine.recorded if name.endswith(".resume_or_load")]
    given = [
        call.optional(None, "resume") or call.optional(int("Checkpointer" in call.span.text)) for call in calls[:1]
    ]
    return any(flag is None or getattr(flag, "value", None) is True for flag in given) or (
        not calls and "--resume" in setup.run.request.args
    )


def _latest(setup: D2Setup) -> str | None:
    config, machine = setup.config, setup.run.machine
    folder = config.setting(("OUTPUT_DIR",) if config.get("MODEL") else ("train", "output_dir")).value
    with suppress(Refusal):
        if isinstance(folder, str):
            name = machine.files.text(os.path.join(machine.path(folder), "last_checkpoint")).text.strip()
            return os.path.join(machine.path(folder), name)
    return None


def add_continued(setup: D2Setup) -> bool:
    """Add the checkpoint that the run resumes or evaluates. False if it does neither."""
    config = setup.config
    weights = config.setting(("MODEL", "WEIGHTS") if config.get("MODEL") else ("train", "init_checkpoint"))
    purpose = Purpose.EVALUATE if "--eval-only" in setup.run.request.args else Purpose.RESUME
    path, where = _latest(setup) if _resumes(setup) else None, ()
    if not path and purpose is Purpose.EVALUATE and isinstance(weights.value, str) and weights.value:
        path, where = setup.run.machine.path(weights.value), weights.locate()
    if path:
        add_file(setup, path, purpose, where, weights.key)
    return bool(path)


def add_file(
    setup: Setup, path: str, purpose: Purpose, where: tuple[Location, ...] = (), key: str = "MODEL.WEIGHTS"
) -> None:
    """Add a checkpoint. `key` is where weights to fine-tune from are named."""
    advice = f"name it in {key}, and do not resume"
    add_loading(setup, Loading(path, purpose, _OTHER_COUNT[purpose], where, advice), saved_classes)
