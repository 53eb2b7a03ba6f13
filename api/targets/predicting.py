"""Targets that run a saved model, and train nothing."""

from __future__ import annotations

import ast
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ...adapters import every_adapter
from ...core.adapter import Adapter, Fit, Request
from ...core.interpreter.program import is_program, own_sources, program_source
from ...core.python.source import PythonSource
from ...core.space import NoEditor, Setup
from ...core.workspace.location import Refusal
from .entry import Choose, EntryPoint, entry_of

_TRAINS = (
    "train_one_epoch",
    "backward",
    "fit",
    "train",
    "Trainer",
    "DefaultTrainer",
    "train_from_config",
    "train_detector",
)
_READS_LABELS = ("DataLoader", "Runner", "inference_on_dataset", "COCOeval")


def _trains(source: PythonSource) -> bool:
    """`model.train(False)` does not, nor does `from train import Net`. Gradio's `launch` is a method."""
    spared: set[ast.AST] = set()
    for node in ast.walk(source.tree) if source.uses_any((*_TRAINS, "launch")) else ():
        if isinstance(node, ast.Call) and [ast.unparse(given) for given in node.args] == ["False"]:
            spared.add(node.func)
        elif (
            node not in spared and any(getattr(node, field, None) in _TRAINS for field in ("id", "attr", "name"))
        ) or (isinstance(node, ast.alias) and node.name == "launch"):
            return True
    return False


def _evaluates(source: PythonSource) -> bool:
    methods = (node.attr for node in ast.walk(source.tree) if isinstance(node, ast.Attribute))
    return source.uses_any(_READS_LABELS) or "val" in methods


def _may_only_predict(request: Request) -> bool:
    """Judged by the text, so that no training script is read twice."""
    loaders = {loader.function.rpartition(".")[2] for adapter in every_adapter() for loader in adapter.model_loaders}
    with suppress(Refusal):
        if is_program(request.target) and not _trains(program_source(request, request.target)):
            return any(source.uses_any(loaders) for sources in own_sources(request) for source in sources)
    return False


def _with_lookups(adapter: Adapter | None, request: Request) -> Setup:
    """What the adapter reads, if there is one, with what becomes of the predictions."""
    from ...adapters.shared.inference.reading import read_predicting

    setup, found = adapter.read(request) if adapter else Setup(NoEditor()), read_predicting(request, every_adapter())
    if found:
        setup.lookups += found.lookups
        setup.only_predicts = adapter is None
        # An evaluation that prints no name has nothing to look up.
        setup.unread += [note for note in found.unread if adapter is None or found.lookups]
    return setup


def _has_labels(entry: EntryPoint) -> bool:
    """Whether its own framework has more to say: of labels, or of a checkpoint that does not fit the network."""
    with suppress(Refusal):
        setup = entry.adapter.read(entry.request)
        misfits = any(checkpoint.head.size != checkpoint.size for checkpoint in setup.checkpoints)
        is_evaluation = _evaluates(program_source(entry.request, entry.request.target))
        return misfits or is_evaluation or any(split.source for split in setup.splits)
    return False


def target_entry(request: Request, choose: Choose) -> EntryPoint:
    """As `entry_of`, for a target that the user names, which may also be an inference or evaluation script."""
    if not _may_only_predict(request):
        return entry_of(request, choose)
    from ...adapters.shared.inference.reading import read_predicting

    apart = replace(request, files=request.files.seen_from(replace(request.files.context, missed=[], changes={})))
    found = read_predicting(apart, every_adapter())
    if found is None:
        return entry_of(request, choose)
    with suppress(Refusal):
        entry = entry_of(request, choose)
        if entry.request.target != request.target:
            return entry
        if _has_labels(entry):
            return entry._replace(adapter=replace(entry.adapter, read=partial(_with_lookups, entry.adapter)))
    return EntryPoint(request, replace(found.adapter, read=partial(_with_lookups, None), rules=()), Fit.YES)
