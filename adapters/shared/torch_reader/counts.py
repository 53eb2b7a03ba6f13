"""The counts of one class space: each layer that reaches a loss, and each `num_classes` that is tied to them."""

from __future__ import annotations

from dataclasses import replace

from ....core.effects import Overflow
from ....core.interpreter.script_config import ScriptConfig
from ....core.space import Count, Setting, Setup, Weights, unread
from ....core.values import Const, Seq, Unknown, Value, unknown_part
from ..heads import WRONG_WEIGHT_COUNT
from ..labels.routes import Route
from ..labels.unfollowed import in_plain_words
from ..labels.vectors import Vector
from .conventions import BINARY_OVERFLOW, CROSS_ENTROPY_OVERFLOW, SURPLUS, Family
from .libraries.losses import LossCall, LossOptions, TiedCount
from .libraries.scores import Width
from .spaces import layers_of
from .torch_setup import TorchSetup
from .tracing.trace import Trace

_BINARY = "one output with this loss tells two classes apart; for more, use CrossEntropyLoss and one output for each"
_PRETRAINED = "this builder takes no other count with weights; replace the last layer with one of the right size"


def _overflow(use: LossCall) -> Overflow:
    if use.on_overflow:
        return Overflow(use.on_overflow)
    if isinstance(use.kind, Family):
        return use.kind.overflow
    return BINARY_OVERFLOW if use.kind == "binary" else CROSS_ENTROPY_OVERFLOW


def _owner(options: LossOptions) -> str:
    return options.call.span.text.partition("(")[0]


def _ignore_value(config: ScriptConfig, use: LossCall) -> Setting | None:
    options = use.options
    if options is None or use.kind != "classes":
        return None
    entry = options.call.entry(options.ignore_at, "ignore_index")
    return config.argument(_owner(options), "ignore_index", entry, options.call.span, options.ignored)


def _add_weights(setup: Setup, config: ScriptConfig, use: LossCall, count: Count) -> None:
    options = use.options
    if not options or options.weight_at is None or use.kind != "classes":
        return
    entry = options.call.entry(options.weight_at, "weight")
    if entry is None or isinstance(given := entry.value, Const):
        return
    length = given.length.value if isinstance(given, Vector) else None if unknown_part(given) else _length(given)
    if length is None:
        gap = in_plain_words(unknown_part(given) or Unknown("it is no list", entry.site))
        setup.unread.append(unread("the number of class weights", Unknown(gap.reason, entry.site)))
        return
    written = entry._replace(value=given.items) if isinstance(given, Vector) and given.items else entry
    setting = config.argument(_owner(options), "weight", written, options.call.span)
    setup.weights.append(Weights(setting, length, (count,), WRONG_WEIGHT_COUNT))


def _length(given: Value) -> int | None:
    return len(given.items) if isinstance(given, Seq) else None


def _setting(config: ScriptConfig, width: Width) -> Setting:
    return config.argument(width.owner, width.parameter, width.entry, width.holder, width.default)


def _obstacle(use: LossCall, width: Width) -> str | None:
    if use.kind == "binary":
        return _BINARY
    return _PRETRAINED if width.pretrained else width.fixed_because


def _note_unknown_counts(setup: Setup) -> None:
    for count in setup.counts:
        if count.size is None:
            gap = count.setting.unknown or Unknown("it is no whole number", count.setting.span)
            setup.unread.append(unread(count.setting.key, in_plain_words(gap)))
        if count.ignore and count.ignore.unknown:  # no label can then be called a stray
            setup.unread.append(unread(count.ignore.key, in_plain_words(count.ignore.unknown)))


def _note_unknown_widths(setup: Setup, uses: list[LossCall]) -> None:
    widths = (width for use in uses for width in use.widths)
    if gap := next((width for width in widths if isinstance(width, Unknown)), None):
        what = "the number of outputs of another head" if setup.counts else "the model's number of outputs"
        setup.unread.append(unread(what, in_plain_words(gap)))


def _is_one_number(first: Value, second: Value) -> bool:
    return first is second or (first.origin is not None and _key(first) == _key(second))


def _key(value: Value) -> object:
    return getattr(value.origin, "key", value.origin)


def _with_other_uses(trace: Trace, width: Width, count: Count) -> Count:
    """The count with what the rest of the script needs of its layer, which a repair must not take away."""
    usage = trace.usage
    for layer, taken, span in usage.next_inputs:
        if layer == width.key and not (width.entry and _is_one_number(taken.value, width.entry.value)):
            reason = (
                f"a layer of this width also feeds the one at {span.locate()}, so give the head a number of its own"
            )
            count = replace(count, fixed_because=count.fixed_because or reason)
    if need := usage.least_widths.get(width.key):
        count = replace(count, least=(need[0], f"{need[1].locate()} asks for the top {need[0]}; lower that first"))
    if conflict := next((tie for tie in conflicts(trace) if tie.layer and tie.layer.key == width.key), None):
        count = replace(count, on_mismatch=conflict.on_overflow)
    return replace(count, shrinking_is_guess=True) if width.key in usage.relied_on else count


def conflicts(trace: Trace) -> list[TiedCount]:
    """The counts outside the model that are given a layer's scores, and have another number."""
    ties = (tie for tie in trace.losses.ties if tie.layer and {type(tie.layer.value), type(tie.width.value)} == {int})
    return [tie for tie in ties if tie.layer and tie.layer.value != tie.width.value]


def _add_count(
    setup: TorchSetup, trace: Trace, config: ScriptConfig, use: LossCall, width: Width, count: Count
) -> Count:
    count = trace.extension.count(config, setup, use, width, count)
    count, checkpoints = trace.checkpoints.bind(width, _with_other_uses(trace, width, count))
    setup.counts.append(count)
    known = {checkpoint.name for checkpoint in setup.checkpoints}
    setup.checkpoints += [checkpoint for checkpoint in checkpoints if checkpoint.name not in known]
    _add_weights(setup, config, use, count)
    return count


def add_heads(setup: TorchSetup, trace: Trace, config: ScriptConfig, uses: list[LossCall]) -> list[tuple[Width, Count]]:
    """Add one count for each layer and loss that meet. Returns each with its layer's width."""
    sizes: dict[object, Setting] = {}
    ignores: dict[object, Setting | None] = {}
    found: dict[object, tuple[Width, Count]] = {}
    for use in sorted(uses, key=lambda use: getattr(use.widths[0], "is_auxiliary", False)):
        making = use.options and use.options.call.span.key
        for number, width in enumerate(use.widths):
            if not isinstance(width, Width) or (layer := width.key, making) in found:
                continue
            sizes[layer] = sizes.get(layer) or _setting(config, width)
            ignores[making] = ignores.get(making) or _ignore_value(config, use)
            count = Count(
                sizes[layer],
                _overflow(use),
                SURPLUS,
                ignore=ignores[making],
                fixed_because=_obstacle(use, width),
                single_output_is_binary=use.kind == "binary",
                may_be_larger=number > 0,  # a mask head that is too wide only has spare channels
            )
            found[layer, making] = width, _add_count(setup, trace, config, use, width, count)
    _note_unknown_counts(setup)
    _note_unknown_widths(setup, uses)
    return list(found.values())


def _belongs(tie: TiedCount, uses: list[LossCall], size: int | None, is_only_space: bool) -> bool:
    """It is given the labels that the loss gets; or, where that cannot be told, it has the head's number."""
    if tie.layer:
        return tie.layer.key in layers_of(uses)
    routes = [use.route for use in uses if isinstance(use.route, Route)]
    if not isinstance(tie.route, Route) or not routes:
        return is_only_space and (tie.is_target or tie.width.value == size)
    ours, key = tie.route, getattr(tie.route.source, "key", None)
    alike = [
        route
        for route in routes
        if type(route.source) is type(ours.source) and getattr(route.source, "key", None) == key
    ]
    return any(other_split.steps == ours.steps or tie.width.value == size for other_split in alike)


def add_ties(setup: Setup, trace: Trace, config: ScriptConfig, uses: list[LossCall], is_only_space: bool) -> None:
    """Add each `num_classes` outside the model, such as a metric's, that belongs to this class space."""
    size = setup.num_classes
    if not setup.counts or uses[0].kind != "classes":
        return
    ties = sorted(trace.losses.ties, key=lambda tie: (tie.is_target, isinstance(tie.route, Route)))
    for tie in {tie.width.key: tie for tie in ties}.values():
        # Each gets its setting, tied or not, so that an edit finds it under the same key after the head has changed.
        setting = _setting(config, tie.width)
        if type(tie.width.value) is int and _belongs(tie, uses, size, is_only_space):
            # One that equals the head must move with it. Any other may have a place for a void label.
            is_free = not (tie.is_target or tie.layer) and tie.width.value != size
            count = Count(setting, Overflow(tie.on_overflow), SURPLUS, may_be_larger=is_free, verb="is set for")
            on_mismatch = tie.on_overflow if tie in conflicts(trace) else None
            setup.counts.append(replace(count, on_mismatch=on_mismatch, fixed_because=tie.width.fixed_because))
