"""From a target to its Setup."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ...core.adapter import Request
from ...core.interpreter.modelling import Class
from ...core.space import Role, Unread, unread
from ...core.values import Length, Unknown, items_of
from ...core.workspace.location import Location, Refusal, display_path
from ..shared.heads import unless_whole
from .config import COUNT, EVALUATOR, HEAD, VOC_CLASSES, ExpConfig, ExpEditor, read_config
from .conventions import VOC_EVALUATION_STOPS, evaluator_count, head_count
from .package import BASE_EXP, NO_PACKAGE, VOC_LIST, is_in_base, is_stand_in
from .saved import add_checkpoint
from .session import ExpRun, Training, is_exp
from .setup import YoloxSetup
from .splits import add_splits, is_voc


def _why_no_exp(run: ExpRun) -> Unread:
    classes = {name: entry.value for name, entry in run.program.scope.entries.items() if isinstance(entry.value, Class)}
    if "Exp" in classes and (gap := next((base for base in classes["Exp"].lineage if isinstance(base, Unknown)), None)):
        return unread("the base of this Exp", gap)
    where = (Location(display_path(run.exp_path or run.program.path)),)
    if any(is_exp(cls) and not is_in_base(cls.origin) for cls in classes.values()):
        return Unread("YOLOX trains the class named Exp, and this file has none; check the file that has it", where)
    return Unread("no Exp that is trained was found here", where)


def _add_counts(setup: YoloxSetup, config: ExpConfig, training: Training) -> None:
    attribute = config.setting(COUNT)
    if config.entry(COUNT) is None:
        gap = Unknown("the Exp has no such attribute; call super().__init__() first", config.place_for(COUNT))
        attribute = replace(attribute, unknown=gap)
    if isinstance(length := config.get(*COUNT), Length) and is_stand_in(length.of.origin):
        attribute = replace(attribute, unknown=Unknown(NO_PACKAGE, length.origin))
    head, in_vain = attribute, config.set_in_vain(str(COUNT[0]))
    if config.entry(HEAD):
        head = config.setting(HEAD)
        in_vain += [attribute] if attribute.by_user and not head.by_user else []
    count = head_count(head, is_voc(training), tuple(in_vain))
    names = items_of(config.setting(VOC_CLASSES).value) or ()
    if is_voc(training) and count.size is not None and count.size < len(names):
        count = replace(count, on_mismatch=VOC_EVALUATION_STOPS)
    setup.counts.append(count)
    if config.entry(EVALUATOR) or (config.entry(HEAD) and training.evaluator):
        setup.counts.append(evaluator_count(config.setting(EVALUATOR) if config.entry(EVALUATOR) else attribute))
    setup.unread += [note for count in setup.counts for note in unless_whole(count.setting)]
    if training.feeds and training.head is None:
        method = training.exp.cls and training.exp.cls.find("get_model")
        gap = Unknown("get_model builds no YOLOXHead, so num_classes was taken for the count", method and method.origin)
        setup.unread.append(unread("the model's head", gap))
        setup.spare_outputs_may_be_used = True


def _misspelt_paths(config: ExpConfig) -> Iterator[Unread]:
    for key in ("data_dir", "train_ann", "val_ann"):
        actual = config.setting((key,))
        for slip in [] if actual.by_user else config.set_in_vain(key):
            yield Unread(
                f"{slip.key} is set, but YOLOX reads {key}, which stays {actual.value!r}", slip.locate(), False
            )


def _stale_copies(run: ExpRun) -> Iterator[tuple[str, str]]:
    files, folder, copy = run.request.files, run.package.folder, run.package.copy
    for name in (BASE_EXP, VOC_LIST) if folder and copy else ():
        pair = os.path.join(folder or "", name), os.path.join(copy or "", name)
        with suppress(Refusal):
            if files.read(pair[0]).split() != files.read(pair[1]).split():
                yield pair


def read(request: Request) -> YoloxSetup:
    """Read the count and the splits of an Exp file, or of a script that uses one."""
    config = read_config(request)
    run, training = config.run, config.training
    setup = YoloxSetup(ExpEditor(request, read_config), config=config)
    setup.unread += run.program.remarks(has_trained=training is not None)
    if training is None:
        setup.unread.append(_why_no_exp(run))
        return setup
    _add_counts(setup, config, training)
    add_splits(setup, training)
    setup.unread += _misspelt_paths(config)
    if Role.TRAIN not in training.feeds:
        setup.unread.append(Unread("this script trains nothing; check its Exp file for the training labels"))
    if any(other.exp is not training.exp for other in run.trainings):
        setup.unread.append(Unread("the script trains more than one Exp; only the first was checked"))
    add_checkpoint(setup, training)
    setup.stale_copies += _stale_copies(run)
    if not is_voc(training) and (names := run.package.class_list("COCO_CLASSES")):
        setup.drawn_names = config.describe(("COCO_CLASSES",), names)
    return setup
