"""From a training script to its Setup."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ...core.adapter import Request
from ...core.effects import SplitEffects, crash
from ...core.interpreter.modelling import Call, Instance, Library
from ...core.interpreter.program import Program
from ...core.interpreter.script_config import ScriptConfig, ScriptEditor
from ...core.space import Background, Count, Role, Setup, Split, Unread, unread_labels
from ...core.values import Const, Map, Unknown, Value
from ...core.workspace.location import display_path
from ...core.workspace.source import Span
from ..shared.heads import unless_whole
from ..shared.labels.routes import Route
from ..shared.loaders import loading_libraries
from ..shared.loaders.datasets import DATASET, Datasets
from ..shared.loaders.stand_ins import put, stock_class
from ..shared.own_loader import with_route
from ..shared.set_prediction import (
    MATCHER,
    NO_OBJECT,
    SPARE_OUTPUTS,
    category_id_not_a_number,
    rehearsal_advice,
    scoring_not_read,
)
from .conventions import COUNTING, CRITERION
from .watch import Watch

RULES = (category_id_not_a_number,)
_LIBRARIES = ("panopticapi", "timm", "einops", "tensorboardX", "MultiScaleDeformableAttention")
_TAKES_LABELS_AS_THEY_ARE = re.compile(
    r"""(\w+) = torch\.cat\(\s*\[\s*t\[["']labels["']\]\[\w+\]\s+for [^\]]*\]\s*\)\s*\n(?:(?!\1)[\s\S]){0,600}"""
    r"""target_classes\[idx\] = \1\s*(?:#.*)?\n"""
)


@dataclass
class _Reading(ScriptConfig):
    """The count that a script gives its criterion, and all else that reading it showed."""

    program: Program = field(kw_only=True)
    watch: Watch = field(kw_only=True)


def _keep_transforms(dataset: Instance, call: Call) -> None:
    call.allow("root")
    put(call, dataset, transforms=call.optional(1, "transforms") or Const(None))


def _vision_dataset(name: str) -> Value | None:
    """Deformable DETR has its own copy of `CocoDetection`, on this base."""
    is_meant = name.startswith("torchvision.") and name.endswith(".VisionDataset")
    return stock_class("VisionDataset", DATASET, {"__init__": _keep_transforms}) if is_meant else None


def _run(request: Request) -> _Reading:
    watch = Watch(request)
    program = Program(
        request, [Library(_LIBRARIES, resolve=_vision_dataset), *loading_libraries(Datasets(None)), watch.library]
    )
    program.run(request.args)
    reading = _Reading(Map(), program.own_paths, program=program, watch=watch)
    if watch.count:
        reading.put((COUNTING.key,), watch.count)
    return reading


def _further_outputs(watch: Watch, size: object) -> int | None:
    """How many outputs the head has beyond the criterion's count: 1 with a softmax, and 0 with sigmoids."""
    widths = [width.value if isinstance(width, Const) else None for width in watch.outputs]
    return next((more for more in (0, 1) if isinstance(size, int) and set(widths) == {size + more}), None)


def _option(reading: _Reading, name: str) -> Value | None:
    return getattr(reading.program.machine.parsed, "members", Map()).get(name)


def _strict_resuming(reading: _Reading) -> str | None:
    """The advice for a run whose checkpoint would no longer load after a change of the count."""
    is_resumed = any(getattr(_option(reading, name), "value", None) for name in ("resume", "frozen_weights"))
    loads = reading.watch.weight_loads
    if is_resumed and any(getattr(call.optional(1, "strict"), "value", True) for call in loads):
        return (
            "the checkpoint is loaded strictly, and would not fit another count: take class_embed out of it, load it "
            "with strict=False, and then change the count"
        )
    return None


def _add_count(setup: Setup, reading: _Reading) -> None:
    watch, setting = reading.watch, reading.setting((COUNTING.key,))
    if not watch.count or not watch.built_at:
        setup.unread.append(Unread(f"no {CRITERION} with a num_classes is built in the part that could be read"))
        return
    further, where = _further_outputs(watch, setting.value), (watch.built_at.locate(),)
    setup.background = Background.AFTER_LAST if further else Background.NONE
    overflow, advice = NO_OBJECT if further else MATCHER, _strict_resuming(reading)
    setup.unread += unless_whole(setting)
    if further is None and isinstance(setting.value, int):
        setup.unread.append(Unread("no layer class_embed with the criterion's count was found", where))
        return
    origin = watch.criterion and watch.criterion.origin
    if isinstance(origin, Span) and not _TAKES_LABELS_AS_THEY_ARE.search(origin.source.text):
        setup.unread.append(Unread(f"this {CRITERION} is not the stock one, and was not followed", where))
        watch.routes.clear()
    setup.counts.append(Count(setting, overflow, SPARE_OUTPUTS, by_highest_id=True, fixed_because=advice))


def _splits(request: Request, role: Role, routes: list[Route | Unknown]) -> Iterator[Split | Unknown]:
    on = SplitEffects(extra_class=crash("it is never predicted, and if its id is above the count, validation stops"))
    for route in {getattr(route, "signature", None): route for route in routes}.values():
        if isinstance(route, Unknown):
            yield route
        else:
            yield with_route(Split(role, display_path(route.source.where), None, on=on), route, request.census)


def _add_splits(request: Request, setup: Setup, watch: Watch) -> None:
    routes = watch.routes if Role.TRAIN in watch.routes else {Role.TRAIN: watch.routes.get(Role.VALIDATION, [])}
    for role in sorted(routes, key=lambda role: role is not Role.TRAIN):
        for found in _splits(request, role, routes[role]):
            is_lost = isinstance(found, Unknown)
            setup.unread += [unread_labels(role, f"the {role.value} labels", found)] if is_lost else []
            setup.splits.append(Split(role, role.value, None) if is_lost else replace(found, expression=None))
    setup.unread += [scoring_not_read(own) for own in setup.splits if own.numbered_at]
    if not setup.splits:
        setup.unread.append(Unread("no labels were followed to the criterion", about=Role.TRAIN))


def read(request: Request) -> Setup:
    """Read the count and the datasets of a script, as its arguments make them."""
    reading = _run(request)
    setup = Setup(ScriptEditor(request, _run), unread=reading.program.remarks(bool(reading.watch.routes)))
    _add_count(setup, reading)
    _add_splits(request, setup, reading.watch)
    if getattr(_option(reading, "coco_path"), "value", "") is None and not any(own.source for own in setup.splits):
        setup.unread = [part for part in setup.unread if not part.about]
        setup.unread.append(
            Unread("it is not known where the labels are; add `-- --coco_path FOLDER`", about=Role.TRAIN)
        )
    setup.unread += rehearsal_advice(setup, request, COUNTING)
    return setup
