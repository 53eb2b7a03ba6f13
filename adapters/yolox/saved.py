"""YOLOX's checkpoints. They hold no names, so only their count can be compared."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ...core.artifacts.artifact import Artifact, rows_of, stored_roster
from ...core.artifacts.loading import add_loading
from ...core.artifacts.opening import tensor_shapes
from ...core.roster import Roster
from ...core.space import Checkpoint, Loading, Purpose, Role, Unread
from ...core.workspace.location import Refusal, display_path
from .command import parse_command

if TYPE_CHECKING:
    from .session import Training
    from .setup import YoloxSetup

_SCORES = "head.cls_preds.0.weight"
_NO_FIT = f'loading it stops with "size mismatch for {_SCORES}"'


def saved_classes(artifact: Artifact) -> Roster | None:
    """Other detectors have `cls_preds` too, but no layer for objectness beside them."""
    return stored_roster({}, artifact.rows(_SCORES)) if artifact.rows("head.obj_preds.0.weight") else None


def _add_fine_tuned(setup: YoloxSetup, path: str) -> None:
    try:
        found = rows_of(tensor_shapes(path), _SCORES) if os.path.isfile(path) else None
    except Refusal as refusal:
        setup.unread.append(Unread(str(refusal), matters=False))
        return
    if found:
        setup.checkpoints.append(Checkpoint(display_path(path), setup.counts[0], found[1], found[0], None))


def add_checkpoint(setup: YoloxSetup, training: Training) -> None:
    """Add the checkpoint that the command resumes, evaluates or fine-tunes from."""
    config, run = setup.config, setup.config.run
    try:
        command = parse_command(run.request.args)
    except Refusal:  # the arguments are those of the user's own script
        return
    path, trains = command.checkpoint, Role.TRAIN in training.feeds
    if trains and not command.resumes:
        if path:
            _add_fine_tuned(setup, run.machine.path(path))
        return
    folders = config.setting(("output_dir",)).value, command.experiment or config.setting(("exp_name",)).value
    if not path and training.feeds and all(isinstance(folder, str) for folder in folders):
        path = os.path.join(*folders, "latest_ckpt.pth" if trains else "best_ckpt.pth")
    if path:
        purpose = Purpose.RESUME if trains else Purpose.EVALUATE
        loading = Loading(run.machine.path(path), purpose, _NO_FIT, to_fine_tune="pass it with -c, without --resume")
        add_loading(setup, loading, saved_classes)
