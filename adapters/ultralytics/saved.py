"""The checkpoints and exports of Ultralytics and YOLOv5: their classes, and which one a run resumes or validates."""

from __future__ import annotations

import glob
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from ...core.adapter import Request
from ...core.artifacts.artifact import Artifact, members, numbered_names, stored_roster
from ...core.artifacts.loading import add_loading
from ...core.artifacts.opening import is_artifact, open_artifact
from ...core.roster import Roster
from ...core.space import Loading, Purpose, Setup, Unread, unread
from ...core.values import UnknownValueError, path_of
from ...core.workspace.location import Refusal, display_path
from ...core.workspace.source import Span
from . import releases

if TYPE_CHECKING:
    from .command import YoloCommand

_ROWS_ARE_MOVED = (
    "Ultralytics reorders the outputs by name, but not in the averaged (EMA) model that it saves, so a run that "
    "is far along keeps the old order"
)


def saved_classes(artifact: Artifact) -> Roster | None:
    """During training a checkpoint's model is under `ema`, and afterwards under `model`."""
    model = members(artifact.get("ema") or artifact.get("model"))
    is_export = artifact.form == "export"
    names = numbered_names(artifact.get("names") if is_export else model.get("names"))
    if not is_export and not {"yaml", "_modules"} <= model.keys():
        return None
    if names == {0: "item"}:  # what `single_cls` stores
        return stored_roster({}, 1)
    return stored_roster(names, None if names else members(model.get("yaml")).get("nc"))


def _newest(folder: str) -> str | None:
    """The run that a bare `--resume` means."""
    found = glob.glob(os.path.join(glob.escape(folder), "runs", "*", "*", "weights", "last*.pt"))
    return max(filter(os.path.isfile, found), key=os.path.getctime, default=None)


def resumed_checkpoint(command: YoloCommand, request: Request) -> str | None:
    """The checkpoint that the command resumes, if it does. Raises UnknownValueError."""
    resume = command.option("resume") if "resume" in command.options.entries else None
    given = path_of(resume) or (path_of(command.option("model")) if resume and not command.root else None)
    if resume and not given:
        return _newest(command.folder) if command.root else None
    return request.files.path(given, command.folder) if given else None


def data_of(checkpoint: str) -> str | None:
    """The data file that a checkpoint was trained with, which a resumed run takes unless it is given one."""
    with suppress(Refusal):
        artifact = open_artifact(checkpoint)
        data = artifact.get("train_args", "data") or artifact.get("opt", "data")
        return data if isinstance(data, str) else None
    return None


def _is_finished(path: str) -> bool:
    """Such a checkpoint cannot be resumed: the run stops, or starts afresh from its weights."""
    with suppress(Refusal):
        return open_artifact(path).get("epoch") == -1
    return False


def _loading(command: YoloCommand, request: Request) -> Loading | None:
    """Raises UnknownValueError."""
    origins = (getattr(command.options.get(key), "origin", None) for key in ("model", "resume"))
    where = tuple(origin.locate() for origin in origins if isinstance(origin, Span))[:1]
    if command.validates:
        path = request.files.path(str(command.option("model") or ""), command.folder)
        effect = (
            'validation stops with "trained on different --data than what you passed"'
            if command.root
            else "validation goes on, and scores the predictions under the wrong classes"
        )
        is_saved = command.option("model") and is_artifact(path)
        return Loading(path, Purpose.EVALUATE, effect, where, takes_appended=not command.root) if is_saved else None
    path = resumed_checkpoint(command, request)
    if path is None or not is_artifact(path):
        return None
    advice = "pass it as --weights, without --resume" if command.root else "pass it as the model, without resume"
    softened = _ROWS_ARE_MOVED * (command.is_version_known and command.has(releases.MOVES_ROWS_BY_NAME))
    return Loading(path, Purpose.RESUME, 'resuming stops with "size mismatch"', where, advice, softened_by=softened)


def _may_be_saved(command: YoloCommand, request: Request) -> bool:
    """Whether there may be a checkpoint to compare. Stock weights that are yet to be fetched are none."""
    with suppress(UnknownValueError):
        path = request.files.path(str(command.option("model")), command.folder)
        return os.path.exists(path) and is_artifact(path)
    return True


def add_checkpoint(setup: Setup, command: YoloCommand, request: Request) -> None:
    """Add the checkpoint that the command resumes or validates."""
    try:
        loading = _loading(command, request)
    except UnknownValueError as gap:
        if _may_be_saved(command, request):
            setup.unread.append(unread("the checkpoint that is resumed or validated", gap.unknown))
        return
    if loading and loading.purpose is Purpose.RESUME and _is_finished(loading.path):
        message = f"{display_path(loading.path)} is of a finished run, which cannot be resumed, so it was not compared"
        setup.unread.append(Unread(message, loading.locations, matters=False))
    elif loading:
        add_loading(setup, loading, saved_classes)
