"""The checkpoints that a super-gradients script resumes, fine-tunes from or tests."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress

from ...core.artifacts.loading import add_loading
from ...core.artifacts.opening import open_artifact
from ...core.effects import crash
from ...core.interpreter.modelling import Interpreter
from ...core.space import Checkpoint, Loading, Purpose, Setting, Setup
from ...core.values import UnknownValueError, path_of
from ...core.workspace.location import Refusal, display_path
from .saved import NO_FIT, saved_classes

Arguments = Callable[[str], Setting]


def experiment_folder(machine: Interpreter) -> str | None:
    """Where the script's first Trainer keeps its runs."""
    calls = [
        call for name, call in machine.recorded if name.startswith("super_gradients") and name.endswith(".Trainer")
    ]
    with suppress(UnknownValueError, IndexError):
        root = calls[0].plain(3, "ckpt_root_dir") or "checkpoints"
        return os.path.join(str(root), str(calls[0].plain(0, "experiment_name")))
    return None


def add_fine_tuned(setup: Setup, model: Arguments, machine: Interpreter) -> None:
    """`models.get` loads a checkpoint into a head of `checkpoint_num_classes`, or else of `num_classes`."""
    given = model("checkpoint_path")
    if not setup.counts or not path_of(given.value) or model("checkpoint_num_classes").written:
        return
    path = machine.path(str(given.value))
    is_strict = not model("strict_load").written and not model("load_backbone").value
    with suppress(Refusal):
        saved = saved_classes(open_artifact(path))
        if is_strict and saved and saved.count and model("num_classes").value == setup.num_classes:
            advice = f"pass checkpoint_num_classes={saved.count} as well"
            where, head = given.locate(), setup.counts[0]
            setup.checkpoints.append(
                Checkpoint(display_path(path), head, saved.count, "its last layer", crash(NO_FIT), advice, where)
            )


def add_tested(setup: Setup, model: Arguments, machine: Interpreter) -> None:
    """Add the checkpoint of the model that `Trainer.test` is given."""
    given = model("checkpoint_path")
    if path_of(given.value):
        effect = f"with the new count, {NO_FIT}; with the old one, predictions are scored under the wrong classes"
        path = machine.path(str(given.value))
        add_loading(setup, Loading(path, Purpose.EVALUATE, effect, given.locate(), takes_appended=True), saved_classes)
