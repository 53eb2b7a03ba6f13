"""The checkpoints of super-gradients: their classes, and which one a run resumes."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable

from ...core.artifacts.artifact import Artifact, numbered_names, stored_roster
from ...core.artifacts.loading import add_loading
from ...core.roster import Roster
from ...core.space import Loading, Purpose, Setting, Setup
from ...core.values import path_of
from ...core.workspace.location import Location

NO_FIT = 'loading it stops with "The checkpoint and model shapes do no fit"'
LATEST = "ckpt_latest.pth"


def saved_classes(artifact: Artifact) -> Roster | None:
    """The names are the validation set's. A model with a new head keeps the old ones until it is trained."""
    if artifact.get("net") is None and artifact.get("ema_net") is None:
        return None
    names = numbered_names(artifact.get("processing_params", "class_names"))
    return stored_roster(names, artifact.rows("heads.head1.cls_pred.weight", "head.pred_cls.0.weight"))


def _in_experiment(folder: str, option: Callable[[str], Setting]) -> str:
    """Each run has a folder of its own; early releases wrote into the experiment's."""
    latest = max(glob.glob(os.path.join(glob.escape(folder), "RUN_*", LATEST)), default=os.path.join(folder, LATEST))
    run = os.path.join(folder, str(option("run_id").value)) if option("run_id").value else os.path.dirname(latest)
    return os.path.join(run, str(option("ckpt_name").value or LATEST))


def add_resumed(
    setup: Setup, option: Callable[[str], Setting], experiment: str | None, resolve: Callable[[str], str]
) -> None:
    """Add the checkpoint that these training options resume. `experiment` is the folder of its runs, if known."""
    given, switch = option("resume_path"), next((s for s in map(option, ("resume", "run_id")) if s.value), None)
    if written := path_of(given.value):
        path, where = resolve(written), given.locate()
    elif switch and experiment:
        path, where = _in_experiment(resolve(experiment), option), switch.locate()
    else:
        return
    add_resumed_file(setup, path, where)


def add_resumed_file(setup: Setup, path: str, where: tuple[Location, ...] = ()) -> None:
    """Add a checkpoint that the run resumes."""
    advice = "pass it as checkpoint_path, with its count as checkpoint_num_classes, and do not resume"
    add_loading(setup, Loading(path, Purpose.RESUME, NO_FIT, where, advice), saved_classes)
