"""The checkpoints of mmengine and mmcv 1.x: where they keep their classes, and which one a run resumes or tests."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ....core.adapter import Request
from ....core.artifacts.artifact import Artifact, members, numbered_names
from ....core.artifacts.loading import ReadClasses, add_loading
from ....core.space import Loading, Purpose, Setting, Unread, unread
from ....core.values import Unknown, UnknownValueError, path_of, plain
from ....core.workspace.files import Files
from ....core.workspace.location import Refusal

if TYPE_CHECKING:
    from ....core.interpreter.modelling import Call
    from .config import Config
    from .setup import MMSetup

_OTHER_COUNT = {
    Purpose.RESUME: 'training logs "size mismatch", and stops at its first step with "The size of tensor a must match '
    'the size of tensor b"',
    Purpose.EVALUATE: 'testing logs "size mismatch", and goes on with random weights in the last layer',
}
_AUTOMATIC = "auto"
_BEFORE_CHECKPOINT = ("--checkpoint", "-C", "--show", "--tta", "--format-only", "--fuse-conv-bn", "--gpu-collect")
"""The flags of `mim test` that take the checkpoint, and those of test.py that take nothing."""


def stored_names(artifact: Artifact) -> dict[int, str]:
    """The class names among a checkpoint's `meta`."""
    facts = {**members(artifact.get("meta")), **members(artifact.get("meta", "dataset_meta"))}
    return numbered_names(facts.get("classes") or facts.get("CLASSES"))


def loading_of(path: str, purpose: Purpose, setting: Setting | None = None) -> Loading:
    """A checkpoint that a run resumes or tests. `setting` is the key that names it."""
    to_fine_tune = "name the checkpoint in load_from, and do not resume"
    return Loading(path, purpose, _OTHER_COUNT[purpose], setting.locate() if setting else (), to_fine_tune)


def latest_in(work_dir: str, files: Files, is_old: bool = False) -> str | None:
    """The checkpoint that a run in this folder would resume by itself."""
    if is_old:
        return next(filter(os.path.exists, [os.path.join(work_dir, "latest.pth")]), None)
    with suppress(Refusal):
        return files.path(files.text(os.path.join(work_dir, "last_checkpoint")).text.strip())
    return None


def _flags(args: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("--resume", "--resume-from", "--auto-resume", "--work-dir"):
        parser.add_argument(flag, nargs="?", const=_AUTOMATIC)
    return parser.parse_known_args(args)[0]


def _tested(args: Sequence[str]) -> str | None:
    """The checkpoint of `test.py CONFIG CHECKPOINT`, or of `mim test`."""
    for before, word in zip(["", *args], args, strict=False):
        before, word = word.split("=", 1) if word.startswith("--checkpoint=") else (before, word)
        is_placed = not before.startswith("-") or "=" in before or before in _BEFORE_CHECKPOINT
        if is_placed and word.endswith((".pth", ".pt")) and "=" not in word:
            return word
    return None


def _runner_call(config: Config, *methods: str) -> Call | None:
    """The last call of one of these methods on a script's runner."""
    endings = tuple(f"Runner().{method}" for method in methods)
    return next((call for name, call in reversed(config.machine.recorded) if name.endswith(endings)), None)


def _resumed(config: Config, request: Request, flag_is_needed: bool) -> tuple[object, Setting | None]:
    """The path, or _AUTOMATIC, or None; and the key that says so. A script has already applied its own options."""
    flags = _flags(() if config.is_from_script else request.args)
    named = config.setting(("resume_from" if config.old else "load_from",))
    if config.old:
        is_automatic = flags.auto_resume or (config.is_from_script and config.setting(("auto_resume",)).value)
        return flags.resume_from or named.value or (is_automatic and _AUTOMATIC), None if flags.resume_from else named
    if flags.resume and not flag_is_needed:
        return flags.resume, None
    is_set = config.setting(("resume",)).value is True and (config.is_from_script or not flag_is_needed)
    return (flags.resume or is_set) and (named.value or named.unknown or _AUTOMATIC), named


def _work_dir(config: Config, request: Request) -> str:
    stem = os.path.splitext(os.path.basename(config.paths[-1] if config.paths else request.target))[0]
    given = _flags(request.args).work_dir or config.setting(("work_dir",)).value
    return config.machine.path(given if isinstance(given, str) else os.path.join("work_dirs", stem))


def _by_runner(config: Config) -> Loading | None:
    """What a script's runner tests, or is told to resume. Raises UnknownValueError."""
    only_tests = _runner_call(config, "test", "val") and not _runner_call(config, "train")
    if call := _runner_call(config, "resume", *["load_checkpoint"] * bool(only_tests)):
        given = call.optional(0, "filename") or call.required(0, "checkpoint")
        loading = loading_of(str(plain(given)), Purpose.EVALUATE if only_tests else Purpose.RESUME)
        return replace(loading, locations=(call.span.locate(),))
    named = config.setting(("load_from",))
    if only_tests and named.unknown:
        raise UnknownValueError(named.unknown)
    path = path_of(named.value) if only_tests else None
    return loading_of(path, Purpose.EVALUATE, named) if path else None


def _loading(setup: MMSetup, request: Request, flag_is_needed: bool) -> Loading | None:
    """Raises UnknownValueError."""
    config = setup.config
    if loading := _by_runner(config):
        return loading
    if tested := not config.is_from_script and _tested(request.args):
        return loading_of(tested, Purpose.EVALUATE)
    path, setting = _resumed(config, request, flag_is_needed)
    if path == _AUTOMATIC:
        path, setting = latest_in(_work_dir(config, request), request.files, config.old), None
    path, doubt = path_of(path) or path, config.setting(("resume",)).unknown
    if isinstance(path, Unknown):
        raise UnknownValueError(path)
    if not path and doubt and (named := path_of(config.setting(("load_from",)).value)):
        setup.unread.append(unread(f"whether {named} is resumed", doubt, os.path.exists(config.machine.path(named))))
    elif not path and flag_is_needed and not config.is_from_script and config.setting(("resume",)).value is True:
        message = (
            "tools/train.py ignores resume=True in a config, so this run starts at epoch 0; pass --resume to resume"
        )
        setup.unread.append(Unread(message, config.setting(("resume",)).locate(), matters=False))
    return loading_of(path, Purpose.RESUME, setting) if isinstance(path, str) else None


def add_checkpoint(setup: MMSetup, request: Request, read: ReadClasses, flag_is_needed: bool = False) -> None:
    """Add the checkpoint that the command resumes or tests.

    With `flag_is_needed`, the toolkit's `--resume` takes no path, and overwrites the config's `resume`.
    """
    try:
        loading = _loading(setup, request, flag_is_needed)
    except UnknownValueError as gap:
        setup.unread.append(unread("the checkpoint that is resumed or tested", gap.unknown))
        return
    if loading and "://" in loading.path:
        message = f"the checkpoint was not compared: {loading.path} is never downloaded; name a local copy"
        setup.unread.append(Unread(message, loading.locations, matters=False))
    elif loading:
        add_loading(setup, replace(loading, path=setup.config.machine.path(loading.path)), read)
