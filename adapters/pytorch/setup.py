"""From what the trace saw to a Setup."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ...core.adapter import Request
from ...core.location import Location, shown
from ...core.python.arguments import ScriptConfig, ScriptEditor
from ...core.source import Span
from ...core.space import Count, Role, Setting, Setup, Split, Unread, Weights, unread
from ...core.values import Map, Seq, Unknown
from .labels import Route
from .layers import Width
from .splits import Failure, feeds_of, split_of
from .trace import Trace, Use
from .zoo import Family

_GPU = '; on a GPU, "device-side assert triggered"'
_SURPLUS = "training runs, with outputs that no label uses"
_WEIGHT_CRASH = 'the loss stops with "weight tensor should be defined either for all classes or no classes"'
_BINARY = "one output with this loss tells two classes apart; for more, use CrossEntropyLoss and one output for each"
_PRETRAINED = "this builder takes no other count with weights; replace the last layer with one of the right size"
_RUN = "; `adapt run` can check them as training runs"


@dataclass
class TorchSetup(Setup):
    widths: list[tuple[Width, Count]] = field(default_factory=list[tuple[Width, Count]])
    routes: list[tuple[Route, Split]] = field(default_factory=list[tuple[Route, Split]])
    failures: list[Failure] = field(default_factory=list[Failure])
    index_read_at: Span | None = None
    """Where a predicted index is taken as a number, if it is never looked up in a list."""


def _overflow(kind: str | Family, indices: Sequence[int], size: int) -> str:
    worst = max(indices, key=lambda index: index >= size)
    if kind == "binary":
        return "training runs without a message, but a target above 1 drives the loss below 0 (BCELoss stops)"
    if isinstance(kind, Family) and worst == -1 and kind.name != "SSD":
        effect = {"RetinaNet": "learnt as the last class", "FCOS": "learnt as background"}.get(kind.name, "ignored")
        return f"training runs without a message, but -1 is {effect}"
    is_indexed = isinstance(kind, Family) and not kind.first_index
    return f'training stops with "{"index" if is_indexed else "Target"} {worst} is out of bounds"{_GPU}'


def _ignore_value(config: ScriptConfig, use: Use) -> Setting | None:
    if use.making is None or use.kind != "classes":
        return None
    owner = use.making.span.text.partition("(")[0]
    return config.argument(
        owner, "ignore_index", use.making.entry(use.first_option + 2, "ignore_index"), use.making.span, -100
    )


def _add_counts(setup: TorchSetup, config: ScriptConfig, uses: list[Use]) -> None:
    """One count for each layer and loss that meet."""
    sizes: dict[object, Setting] = {}
    ignores: dict[object, Setting | None] = {}
    seen: set[object] = set()
    for use in uses:
        making = use.making and use.making.span.node
        for number, width in enumerate(use.widths):
            if not isinstance(width, Width) or (layer := width.holder.node, making) in seen:
                continue
            seen.add((layer, making))
            if layer not in sizes:
                sizes[layer] = config.argument(width.owner, width.parameter, width.entry, width.holder, width.default)
            ignores[making] = ignores.get(making) or _ignore_value(config, use)
            obstacle = _BINARY if use.kind == "binary" else _PRETRAINED if width.pretrained else None
            count = Count(
                sizes[layer], partial(_overflow, use.kind), _SURPLUS, ignore=ignores[making], fixed_because=obstacle
            )
            # A mask head that is too wide only has spare channels.
            count = replace(count, single_output_is_binary=use.kind == "binary", may_be_larger=number > 0)
            setup.counts.append(count)
            setup.widths.append((width, count))
            entry = use.making.entry(use.first_option, "weight") if use.making and use.kind == "classes" else None
            if use.making and entry and isinstance(entry.value, Seq) and not entry.value.lost:
                setting = config.argument(use.making.span.text.partition("(")[0], "weight", entry, use.making.span)
                setup.weights.append(Weights(setting, len(entry.value.items), (count,), _WEIGHT_CRASH))
    for count in setup.counts:
        if count.size is None:
            setup.unread.append(
                unread(count.setting.key, count.setting.unknown or Unknown("it is no whole number", count.setting.span))
            )
    if gap := next((own for use in uses for own in use.widths if isinstance(own, Unknown)), None):
        setup.unread += [] if setup.counts else [unread("the width of the model's output", gap)]


def _class_uses(trace: Trace) -> list[Use]:
    """A binary loss counts only with one output, since more mean several labels at once. A detector's come first."""
    uses = [
        use for use in trace.uses if use.kind != "binary" or all(getattr(own, "value", 1) == 1 for own in use.widths)
    ]
    labelled = [use for use in uses if isinstance(use.route, Route)] or uses
    kind = next((use.kind for use in labelled if isinstance(use.kind, Family)), labelled[0].kind if labelled else None)
    return [use for use in uses if use.kind == kind]


def _task_of(use: Use) -> object:
    """Two heads that learn two columns are two class spaces."""
    return getattr(use.route.source, "key", None) if isinstance(use.route, Route) else None


def _space(request: Request, trace: Trace, config: ScriptConfig, uses: list[Use]) -> TorchSetup:
    kind = uses[0].kind
    setup = TorchSetup(ScriptEditor(request, _config), labels_tell_count=True)
    setup.first_index = kind.first_index if isinstance(kind, Family) else 0
    known = [use for use in uses if isinstance(use.route, Route)]
    _add_counts(setup, config, known or uses)
    for feed in feeds_of(trace, uses):
        if isinstance(feed.route, Unknown):
            note = unread(f"the {feed.role.value} labels", feed.route)
            setup.splits.append(Split(feed.role, "the script", None))
            setup.unread.append(replace(note, message=note.message + _RUN))
            continue
        split, failure = split_of(request, config, feed, setup.first_index, kind == "binary")
        setup.splits.append(split)
        setup.routes.append((feed.route, split))
        setup.failures += filter(None, [failure])
        if split.source is None and split.role is Role.TRAIN:
            setup.unread.append(Unread(f"the labels of {split.key} were not read; its number of classes is known"))
    shared = trace.program.machine.shared
    place = getattr(shared.get("prediction as number"), "origin", None)
    setup.index_read_at = None if "prediction as key" in shared else place
    return setup


def _read(request: Request) -> tuple[ScriptConfig, TorchSetup]:
    trace = Trace(request)
    config, uses = ScriptConfig(Map(), trace.program.own_paths), _class_uses(trace)
    remarks = trace.program.remarks(bool(trace.uses))
    if not uses:
        message = "no class loss of torch's, and no torchvision detector, was reached in this program"
        remarks.append(
            Unread(message + "; `adapt run` can check the labels as training runs", (Location(shown(request.target)),))
        )
        return config, TorchSetup(ScriptEditor(request, _config), unread=remarks)
    tasks = list(dict.fromkeys(_task_of(use) for use in uses if isinstance(use.route, Route))) or [None]
    spaces = [
        _space(
            request,
            trace,
            config,
            [use for use in uses if _task_of(use) == task or (isinstance(use.route, Unknown) and task == tasks[0])],
        )
        for task in tasks
    ]
    spaces[0].others = tuple(spaces[1:])
    spaces[0].unread += remarks
    return config, spaces[0]


def _config(request: Request) -> ScriptConfig:
    return _read(request)[0]


def read(request: Request) -> TorchSetup:
    return _read(request)[1]
