"""From what the trace saw to a Setup."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ....core.adapter import Request
from ....core.census import Census
from ....core.effects import Overflow, crash
from ....core.interpreter.script_config import ScriptConfig
from ....core.rules.ignore import USUAL_VOID
from ....core.space import Background, Count, Role, Split, Unread, unread_labels
from ....core.values import Map, Unknown, Value
from ....core.workspace.location import Location, display_path
from ....core.workspace.source import Span
from ..heads import LAST_ANNOTATION_WINS
from ..labels.routes import Route
from ..labels.steps import doubt_about_reading
from ..labels.unfollowed import in_plain_words
from ..loaders.class_lists import ClassList, counted_list, listed_names
from .conventions import SURPLUS, Family
from .counts import add_heads, add_ties, conflicts
from .extension import Extension
from .feeds import LoaderLabels, feeds_of
from .kept_names import expectations
from .libraries.losses import LossCall
from .libraries.scores import Width
from .libraries.torchvision_datasets import WellKnown
from .loadings import add_loadings
from .names import may_change_classes, name_by_counted_list, name_by_head, name_by_list
from .spaces import class_spaces, other_losses
from .splits import split_of
from .torch_setup import Order, TorchSetup
from .tracing.trace import Trace

_NO_LOSS = "adapt found no known loss, such as CrossEntropyLoss, and no torchvision detector in this program"
_OWN_LOSS = crash("training stops on it, or never learns it, depending on the loss")


def _class_list(trace: Trace) -> ClassList | None:
    """That of the loader that shuffles. Loaders whose lists differ in length leave it open."""
    if trace.usage.tested:
        return None  # the script may keep only some of the classes
    loaders = [loader for loader in trace.datasets.loaders if loader.shuffles] or trace.datasets.loaders
    lists = [loader.class_list for loader in loaders if loader.class_list]
    return lists[0] if len({len(class_list.names) for class_list in lists}) == 1 else None


def _orders(trace: Trace, source: object) -> list[Order]:
    def order(value: Value, name: str, place: object, is_assigned: bool) -> list[Order]:
        names = listed_names(value)
        return [Order(names, name, place if isinstance(place, Span) else None, is_assigned)] if names else []

    lists = trace.usage.indexed_by_prediction
    found = [
        ordering for value in lists for ordering in order(value, value.variable or "this list", value.origin, False)
    ]
    for folders, dataset in trace.datasets.folders:
        entry = dataset.members.entries.get("class_to_idx")
        if entry and entry.key and folders == source:
            found = order(entry.value, "class_to_idx", entry.key, True) + found
    return found


def _unlisted_colour(trace: Trace, route: Route, census: Census) -> Unknown | None:
    """Pixels of a colour that the script never looks for keep the value that its array began with."""
    listed = trace.usage.colours.get(route.source)
    colour = next((raw for raw in census.ids if raw not in {*listed, "(0, 0, 0)"}), None) if listed else None
    if colour is None or route.outcome_of(colour) == USUAL_VOID:
        return None
    place = census.ids[colour].places[0]
    return Unknown(f"{place} has the colour {colour}, which the script gives no class of its own", route.opened_at)


def _readable(request: Request, trace: Trace, feed: LoaderLabels) -> LoaderLabels:
    route = feed.route
    if not isinstance(route, Route) or not (census := request.census(route.source)):
        return feed
    gap = doubt_about_reading(route, census) or _unlisted_colour(trace, route, census)
    return feed._replace(route=gap) if gap else feed


def _relies_on_numbers(trace: Trace, request: Request, route: Route) -> list[Route]:
    """The script's other lookups and tests of these labels, which work with the numbers as they are."""
    on_route = {op.span.key for use in trace.uses if isinstance(use.route, Route) for op in use.route.ops}
    others = [other for other in trace.usage.by_value if other.source.where == route.source.where]
    others = [other for other in others if other.ops[-1].span.key not in on_route]
    others = [other for other in others if getattr(other.source, "key", None) == getattr(route.source, "key", None)]
    ids = (request.census(route.source) or Census()).ids if others else ()
    return [other for other in others if len({repr(other.outcome_of(raw)) for raw in ids} | {"None"}) > 2]


def _split_for(request: Request, trace: Trace, config: ScriptConfig, setup: TorchSetup, feed: LoaderLabels) -> Split:
    route = feed.route
    assert isinstance(route, Route)
    is_binary = any(count.single_output_is_binary for count in setup.counts)
    split, failure = split_of(request, config, feed, setup.first_index, is_binary)
    if route.source.where in trace.usage.fetched_by_id:
        split = replace(split, on=replace(split.on, repeated_ids=LAST_ANNOTATION_WINS))
    if reliant := _relies_on_numbers(trace, request, route):
        setup.ids_are_pinned = True
        if route.site and any(op.span.key == route.site.key for other in reliant for op in other.ops):
            split = replace(split, expression=None)
    split = trace.extension.split(config, setup, route, _with_trained_names(setup, split, route))
    setup.failures += [failure._replace(split=split)] if failure else []
    if parsing := next((op for op in route.ops if op.parses), None):
        setup.parsed_at[route.source] = parsing.span
    if isinstance(route.source, WellKnown) and split.role is Role.TRAIN:
        setup.unread.append(Unread(f"the labels of {split.key} were not read; its number of classes is known"))
    return split


def _with_trained_names(setup: TorchSetup, split: Split, route: Route) -> Split:
    """A split that numbers its own values, and lacks only the last classes, agrees with training."""
    trained = setup.splits[0].names if setup.splits else None
    if trained and split.names and split.names.values == trained.values[: len(split.names.values)]:
        return replace(split, names=trained) if any(op.table for op in route.ops) else split
    return split


def _add_splits(
    request: Request, trace: Trace, config: ScriptConfig, setup: TorchSetup, uses: list[LossCall]
) -> list[Route | None]:
    """Returns the route of each."""
    found, notes = feeds_of(trace, uses)
    feeds = [_readable(request, trace, feed) for feed in found]
    setup.unread += notes
    for feed in feeds:
        if isinstance(feed.route, Unknown):
            note = unread_labels(feed.role, f"the {feed.role.value} labels", in_plain_words(feed.route))
            setup.splits.append(Split(feed.role, "the script", None))
            setup.unread.append(note)
        else:
            setup.splits.append(_split_for(request, trace, config, setup, feed))
    return [feed.route if isinstance(feed.route, Route) else None for feed in feeds]


def _blank(trace: Trace) -> TorchSetup:
    extension = trace.extension
    editor = extension.editor_type(trace.program.request, lambda request: _read(request, type(extension))[0])
    return extension.setup_type(editor)


def _empty(trace: Trace, use: LossCall) -> TorchSetup:
    background = use.kind.background if isinstance(use.kind, Family) else Background.NONE
    return replace(_blank(trace), labels_tell_count=True, background=background)


def _add_names(
    request: Request, trace: Trace, config: ScriptConfig, setup: TorchSetup, use: LossCall, is_only: bool
) -> None:
    """From the framework, the dataset's own list, the list that the head counts, or else the head."""
    trace.extension.name_classes(setup)
    is_one_head = len({width.key for width, _ in setup.widths if not width.is_auxiliary}) == 1
    written = _class_list(trace) if is_only and (is_one_head or isinstance(use.kind, Family)) else None
    if written and not written.is_stock:
        name_by_list(request, config, setup, use, written)
    first_entry = next((width.entry for width, _ in setup.widths if width.entry), None)
    if counted := first_entry and counted_list(first_entry.value):
        name_by_counted_list(request, config, setup, use, counted)
    name_by_head(request, setup)


def _add_facts_for_rules(trace: Trace, setup: TorchSetup, routes: list[Route | None]) -> None:
    setup.routes = [(route, split) for route, split in zip(routes, setup.splits, strict=True) if route]
    setup.ids_are_pinned |= any(op.skips for route, _ in setup.routes for op in route.ops)
    setup.encodings, setup.measured = trace.losses.encodings, trace.losses.measured
    layers = {width.key for width, _ in setup.widths}
    setup.conflicts = [tie for tie in conflicts(trace) if tie.layer and tie.layer.key in layers]
    setup.orders = _orders(trace, setup.splits[0].source)
    setup.index_read_at = None if trace.usage.indexed_by_prediction else trace.usage.prediction_read_at


def _add_written_count(setup: TorchSetup, trace: Trace, config: ScriptConfig, width: Width) -> None:
    """The count that the model was built with, where its last layer was not found. It is compared with names only."""
    setting = config.argument(width.owner, width.parameter, width.entry, width.holder)
    setup.stated_count = Count(setting, Overflow(_OWN_LOSS), SURPLUS)
    message = f"the model's last layer was not found, so the count is the {width.parameter} of {width.owner}"
    setup.unread.append(Unread(message, setting.locate()))


def _space(request: Request, trace: Trace, config: ScriptConfig, uses: list[LossCall], is_only: bool) -> TorchSetup:
    setup, best_known = _empty(trace, uses[0]), [use for use in uses if isinstance(use.route, Route)] or uses
    setup.widths = add_heads(setup, trace, config, best_known)
    if not setup.counts and is_only and (written := trace.watch.written_count()):
        _add_written_count(setup, trace, config, written)
        convention = best_known[0] if best_known[0].kind == "classes" else None
        setup.expectations = partial(expectations, request, trace, convention, written)
    add_ties(setup, trace, config, best_known, is_only)
    routes, unnamed = _add_splits(request, trace, config, setup, uses), list(setup.splits)
    _add_names(request, trace, config, setup, best_known[0], is_only)
    setup.failures = [failure._replace(split=setup.splits[unnamed.index(failure.split)]) for failure in setup.failures]
    _add_facts_for_rules(trace, setup, routes)
    keeps_classes = not trace.usage.tested and not may_change_classes(best_known[0].route)
    if setup.widths and is_only and keeps_classes and best_known[0].kind != "binary":
        setup.expectations = partial(expectations, request, trace, best_known[0], setup.widths[0][0])
    return setup


def _sole_model(trace: Trace) -> tuple[LossCall, bool] | None:
    """The one model that was used, and whether its outputs are certainly scores of classes."""
    unknown, outputs = Unknown(_NO_LOSS), trace.watch.outputs
    if len(trace.zoo.detectors) == 1 and trace.zoo.idle:
        family, widths, span = trace.zoo.idle[-1]
        return LossCall(family, tuple(widths), unknown, span), True
    if len({output and output.width.key for output in outputs}) != 1 or (scores := outputs[0]) is None:
        return None
    use = LossCall(
        "classes", (scores.width,), unknown, scores.width.holder, on_overflow=_OWN_LOSS, per_pixel=scores.is_map
    )
    has_classes = scores.width.key in trace.usage.class_outputs and scores.width.value != 1
    is_named = "class" in f"{scores.width.parameter} {scores.width.entry and scores.width.entry.value.variable}".lower()
    return (use, has_classes) if has_classes or is_named or not scores.is_map else None  # a map may be features


def _without_loss(request: Request, trace: Trace, config: ScriptConfig) -> TorchSetup:
    sole, written = _sole_model(trace), trace.watch.written_count()
    where = (Location(display_path(request.target)),)
    if sole is None or (written and not sole[1] and getattr(sole[0].widths[0], "value", None) != written.value):
        setup = replace(_blank(trace), unread=[Unread(_NO_LOSS, where)])
        if written:
            _add_written_count(setup, trace, config, written)
            setup.expectations = partial(expectations, request, trace, None, written)
        return setup
    use, has_classes = sole
    setup = _empty(trace, use)
    setup.widths = add_heads(setup, trace, config, [use])
    add_ties(setup, trace, config, [use], is_only_space=True)
    setup.splits.append(Split(Role.TRAIN, "the script", None))
    message = f"{_NO_LOSS}. It took the outputs of the only model for the class count, and did not check the labels"
    setup.unread.append(Unread(message, (setup.counts[0].setting.locate() if setup.counts else ()) or where))
    if has_classes and (listed := _class_list(trace)):
        name_by_list(request, config, setup, use, listed)
    if has_classes or written:
        convention = use if isinstance(use.kind, Family) else None
        setup.expectations = partial(expectations, request, trace, convention, written)
    return setup


def _read(request: Request, extension: type[Extension]) -> tuple[ScriptConfig, TorchSetup]:
    trace, assumed = Trace(request, extension), list[Unread]()
    if not trace.uses and (switch := trace.program.machine.training_switch):
        trace = Trace(replace(request, args=(*request.args, switch)), extension)
        assumed.append(Unread(f"the script trains only with {switch}, so it was read with that", matters=False))
    config, groups = ScriptConfig(Map(), trace.program.own_paths, numbers=trace.numbers), class_spaces(trace)
    spaces = [_space(request, trace, config, group, len(groups) == 1) for group in groups]
    main = spaces[0] if spaces else _without_loss(request, trace, config)
    main.others = tuple(spaces[1:])
    if len(spaces) <= 1:  # of several heads, it is not known which one the stored names are for
        add_loadings(main, trace)
    main.unread += [*assumed, *(other_losses(trace) if spaces else ()), *trace.program.remarks(bool(trace.uses))]
    if any(part.matters for space in spaces for part in space.unread):  # what was not read may use spare outputs
        for space in spaces:
            space.spare_outputs_may_be_used = True
    return config, main


def read(request: Request, extension: type[Extension] = Extension) -> TorchSetup:
    """Read a script or notebook as far as its losses."""
    return _read(request, extension)[1]
