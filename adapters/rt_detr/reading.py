"""From a target to its Setup."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...core.adapter import Request
from ...core.changes import Assign
from ...core.editor import ConfigEditor
from ...core.interpreter.program import is_program
from ...core.space import Count, Role, Unread
from ...core.workspace.source import Edit
from ...core.yaml import splices
from ...core.yaml.reader import read_mapping
from ..shared.heads import unless_whole
from ..shared.set_prediction import SPARE_OUTPUTS
from .checkout import Checkout
from .config import Config, read_file
from .conventions import COUNT, OVERFLOW, REMAP
from .modules import SharedKey, decoder_of, loader_parts, module_at, unless_stock
from .saved import add_resumed
from .script import read_script
from .setup import RtSetup
from .splits import SplitReader

_LOADERS = {"train_dataloader": Role.TRAIN, "val_dataloader": Role.VALIDATION}


def _config_of(request: Request) -> Config:
    return read_script(request) if is_program(request.target) else read_file(request)


@dataclass(frozen=True)
class _Editor(ConfigEditor[Config]):
    """Changes a value where the user wrote it, and otherwise overrides it at the top level of their config."""

    def to_assign(self, config: Config, change: Assign) -> Iterator[Edit]:
        yield from super().to_assign(config, change)
        yield from splices.additions(config.document, change.address, change.value)


def _notes_on_modules(config: Config, checkout: Checkout) -> Iterator[Unread]:
    if not config.get("model"):
        yield Unread("this file names no model, so it was checked alone; check the config that includes it too")
    if not (focal := config.setting(("use_focal_loss",), True)).value and not focal.unknown:
        yield Unread(
            "only the sigmoid head is read; with a softmax, the last output is never predicted", focal.locate()
        )
    parts = [module_at(config, key) for key in ("model", "criterion", "postprocessor", "evaluator")]
    for part in (*parts, decoder_of(config)):
        yield from unless_stock(part)
    for part in {
        (str(part.kind.value), part.kind.unknown): part for key in _LOADERS for part in loader_parts(config, key)
    }.values():
        yield from (note for note in unless_stock(part) if not checkout.leaves_labels_alone(str(part.kind.value)))


def read(request: Request) -> RtSetup:
    """Read the count and the datasets of a config, or of the one that a script trains with."""
    config = _config_of(request)
    datasets = {key: module_at(config, *module_at(config, key).address, "dataset") for key in _LOADERS}
    scorer = module_at(config, "postprocessor")
    count = SharedKey.read(config, COUNT, [decoder_of(config), module_at(config, "criterion"), scorer])
    remap = SharedKey.read(config, REMAP, [datasets["train_dataloader"], scorer, datasets["val_dataloader"]])
    setup = RtSetup(
        _Editor(request, _config_of), unread=config.unread, missing=config.missing, count=count, remap=remap
    )
    if config.path is None:
        return setup
    if (task := config.setting(("task",))).value not in (None, "detection"):
        setup.unread.append(Unread(f"the task is {task.value}, and only detection is read", task.locate()))
        return setup
    checkout = Checkout(request, config.path)
    reader = SplitReader(request, config, checkout, setup)
    for key, role in _LOADERS.items():
        if config.get(*datasets[key].address, "type"):
            reader.add(role, key, datasets[key])
        else:
            setup.unread.append(Unread(f"this config gives {key} no dataset", about=role))
    by_id = not any(split.names for split in setup.splits)
    head = Count(
        count.in_effect,
        OVERFLOW,
        SPARE_OUTPUTS,
        may_be_larger=True,
        by_highest_id=by_id,
        ineffective_keys=tuple(count.overridden),
    )
    if config.get(COUNT) or config.get("model"):
        setup.counts.append(head)
    setup.unread += [*unless_whole(head.setting), *_notes_on_modules(config, checkout)]
    if setup.table is not None and setup.table_at is None:
        message = "no checkout was found around the config, so the table of COCO's ids is taken to be as it is shipped"
        setup.unread.append(Unread(message, matters=False))
    add_resumed(setup, config, request.files)
    return setup


def parts_of(request: Request) -> list[str]:
    """The included files that name no model, such as a dataset's."""
    config = _config_of(request)
    with_model = {path for path in config.reach if "model" in read_mapping(request.files, path).entries}
    return [path for path, reach in config.reach.items() if path != config.path and not reach & with_model]
