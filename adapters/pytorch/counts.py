"""The counts of one class space: each layer that reaches a loss, and each `num_classes` that is tied to them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from ...core.interpreter.script_config import ScriptConfig
from ...core.space import AsBackground, Count, Setting, Setup, Weights, unread
from ...core.values import Seq, Unknown
from ..shared.heads import ON_GPU
from .labels.routes import Route
from .labels.unfollowed import in_plain_words
from .libraries.layers import Width
from .libraries.losses import LossCall, LossOptions, TiedCount
from .libraries.zoo import Family
from .tracing.trace import Trace

_SURPLUS = "training runs, with outputs that no label uses"
_WEIGHT_CRASH = 'the loss stops with "weight tensor should be defined either for all classes or no classes"'
_BINARY = "one output with this loss tells two classes apart; for more, use CrossEntropyLoss and one output for each"
_PRETRAINED = "this builder takes no other count with weights; replace the last layer with one of the right size"


def _overflow(use: LossCall, indices: Sequence[int], size: int) -> str:
    kind, worst = use.kind, max(indices, key=lambda index: index >= size)
    if use.crash:
        return use.crash
    if kind == "binary":
        return "training runs without a message, but a target above 1 drives the loss below 0 (BCELoss stops)"
    if isinstance(kind, Family) and worst == -1 and kind.name != "SSD":
        effect = {"RetinaNet": "learnt as the last class", "FCOS": "learnt as background"}.get(kind.name, "ignored")
        return (AsBackground if kind.name == "FCOS" else str)(f"training runs without a message, but -1 is {effect}")
    is_indexed = isinstance(kind, Family) and not kind.first_index
    return f'training stops with "{"index" if is_indexed else "Target"} {worst} is out of bounds"{ON_GPU}'


def _owner(options: LossOptions) -> str:
    return options.call.span.text.partition("(")[0]


def _ignore_value(config: ScriptConfig, use: LossCall) -> Setting | None:
    options = use.options
    if options is None or use.kind != "classes":
        return None
    entry = options.call.entry(None if options.first is None else options.first + 2, "ignore_index")
    return config.argument(_owner(options), "ignore_index", entry, options.call.span, options.ignored)


def _weights(config: ScriptConfig, use: LossCall, count: Count) -> Iterator[Weights]:
    options = use.options
    if options and options.first is not None and use.kind == "classes":
        entry = options.call.entry(options.first, "weight")
        if entry and isinstance(entry.value, Seq) and not entry.value.lost:
            setting = config.argument(_owner(options), "weight", entry, options.call.span)
            yield Weights(setting, len(entry.value.items), (count,), _WEIGHT_CRASH)


def _setting(config: ScriptConfig, width: Width) -> Setting:
    return config.argument(width.owner, width.parameter, width.entry, width.holder, width.default)


def _obstacle(use: LossCall, width: Width) -> str | None:
    if use.kind == "binary":
        return _BINARY
    return _PRETRAINED if width.pretrained else width.fixed_because


def add_heads(setup: Setup, trace: Trace, config: ScriptConfig, uses: list[LossCall]) -> list[tuple[Width, Count]]:
    """One count for each layer and loss that meet."""
    sizes: dict[object, Setting] = {}
    ignores: dict[object, Setting | None] = {}
    found: dict[object, tuple[Width, Count]] = {}
    for use in sorted(uses, key=lambda use: getattr(use.widths[0], "is_auxiliary", False)):
        making = use.options and use.options.call.span.node
        for number, width in enumerate(use.widths):
            if not isinstance(width, Width) or (layer := width.holder.node, making) in found:
                continue
            sizes[layer] = sizes.get(layer) or _setting(config, width)
            ignores[making] = ignores.get(making) or _ignore_value(config, use)
            count = Count(
                sizes[layer],
                partial(_overflow, use),
                _SURPLUS,
                ignore=ignores[making],
                fixed_because=_obstacle(use, width),
                single_output_is_binary=use.kind == "binary",
                may_be_larger=number > 0,  # a mask head that is too wide only has spare channels
            )
            count, checkpoints = trace.checkpoints.bind(width, count)
            found[layer, making] = width, count
            setup.counts.append(count)
            setup.checkpoints += [own for own in checkpoints if own.name not in {c.name for c in setup.checkpoints}]
            setup.weights += _weights(config, use, count)
    for count in setup.counts:
        if count.size is None:
            gap = count.setting.unknown or Unknown("it is no whole number", count.setting.span)
            setup.unread.append(unread(count.setting.key, in_plain_words(gap)))
        if count.ignore and count.ignore.unknown:  # no label can then be called a stray
            setup.unread.append(unread(count.ignore.key, in_plain_words(count.ignore.unknown)))
    followed = {use.span.node for use in uses if all(isinstance(own, Width) for own in use.widths)}
    gaps = (own for use in uses if use.span.node not in followed for own in use.widths if isinstance(own, Unknown))
    if gap := next(gaps, None):
        what = "the width of a further output" if setup.counts else "the width of the model's output"
        setup.unread.append(unread(what, in_plain_words(gap)))
    return list(found.values())


def _crash_of(tie: TiedCount, indices: Sequence[int], size: int) -> str:
    return tie.crash


def _belongs(tie: TiedCount, uses: list[LossCall], size: int | None, is_only_space: bool) -> bool:
    """It is given the labels that the loss gets; or, where that cannot be told, it has the head's number."""
    routes = [use.route for use in uses if isinstance(use.route, Route)]
    if not isinstance(tie.route, Route) or not routes:
        return is_only_space and (tie.is_target or tie.width.value == size)
    ours, key = tie.route, getattr(tie.route.source, "key", None)
    alike = [own for own in routes if type(own.source) is type(ours.source) and getattr(own.source, "key", None) == key]
    return any(own.steps == ours.steps or tie.width.value == size for own in alike)


def add_ties(setup: Setup, trace: Trace, config: ScriptConfig, uses: list[LossCall], is_only_space: bool) -> None:
    size = setup.num_classes
    if not setup.counts or uses[0].kind != "classes":
        return
    ties = sorted(trace.losses.ties, key=lambda tie: (tie.is_target, isinstance(tie.route, Route)))
    for tie in {tie.width.holder.node: tie for tie in ties}.values():
        # Each gets its setting, tied or not, so that an edit finds it under the same key after the head has changed.
        setting = _setting(config, tie.width)
        if type(tie.width.value) is int and _belongs(tie, uses, size, is_only_space):
            # One that equals the head must move with it. Any other may have a place for a void label.
            is_free = not tie.is_target and tie.width.value != size
            overflow = partial(_crash_of, tie)
            setup.counts.append(Count(setting, overflow, _SURPLUS, may_be_larger=is_free, verb="is set for"))
