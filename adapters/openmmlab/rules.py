"""Faults in how an OpenMMLab config is put together."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.changes import Assign, ConfigChange, Move, Remove, Repair
from ...core.findings import Finding, Trust
from ...core.numbering import CategoryPosition
from ...core.python.objects import Function
from ...core.rules.base import Evidence, Rule, Stage, rule
from ...core.source import Span
from ...core.space import Role
from ...core.values import Address, Map, NotKnown, Seq, dotted, pairs_of, plain
from ...core.wording import counted, listed, quoted
from .datasets import Dataset, is_bare
from .registry import type_name
from .setup import MMSetup
from .unapplied_names import names_not_applied


@rule(Stage.CONFIG)
def head_list_replaced(evidence: Evidence[MMSetup]) -> Iterator[Finding]:
    """A child config overrides its base's list of heads with a dict, or with a list of partial dicts.

    Dicts merge with their base, but lists are replaced whole. A dict over a list fails when the config is loaded, and
    a list such as `[dict(num_classes=3)] * 3` loses every other key of the heads.

    Safe repair: set the keys on each inherited item, as in `_base_.model.roi_head.bbox_head[0].num_classes = 3`.
    """
    config = evidence.setup.config
    for address, entry, inherited in config.overrides:
        value, key = entry.value, dotted(address)
        current = config.entry(address)
        if current is None or current.site is not entry.site:
            continue  # a later file replaced it
        parts = value.items if isinstance(value, Seq) else [value] * len(inherited.items)
        changes: list[ConfigChange] = [Remove(address, "the inherited value")]
        try:
            for index, (part, head) in enumerate(zip(parts, inherited.items, strict=True)):
                is_boundary = isinstance(head, Map) and type_name(head.get("type")) == "STDCHead"
                settings: object = {} if is_boundary and isinstance(value, Map) else plain(part)
                changes += _assignments((*address, index), settings)
        except (NotKnown, ValueError):
            changes = []
        crash = 'building the model stops with KeyError: must contain the key "type"'
        yield Finding(
            "error",
            f"{key} is a list of {counted(len(inherited.items), 'head')} in the base, and this replaces it",
            [
                crash
                if isinstance(value, Seq)
                else 'loading the config stops with TypeError: "cannot inherit from base"',
                f"lists are not merged: write _base_.{key}[0].num_classes = N for each item, or repeat the whole list",
            ],
            [entry.site.locate(key)] if isinstance(entry.site, Span) else [],
            [Repair("set the keys on each inherited head instead", tuple(changes))] if changes else [],
            subject=key,
            spoils=Trust.COUNTS,
        )


def _assignments(address: Address, settings: object) -> list[Assign]:
    pairs = pairs_of(settings)
    if pairs is None:
        return [Assign(address, settings)]
    return [change for key, value in pairs.items() for change in _assignments((*address, key), value)]


def _accepts(dataset: Dataset, argument: str) -> bool:
    """Whether a constructor of the user's may take an argument that the framework's do not."""
    initialisers = [cls.members.get("__init__") for cls in dataset.own_classes]
    own = [function for function in initialisers if isinstance(function, Function)]
    return not dataset.stock_name or any(argument in (*f.parameters(), *f.words()) for f in own)


def _misplaced_arguments(dataset: Dataset) -> Iterator[tuple[Move, str]]:
    config, address = dataset.config, dataset.address
    for wrapper, key in dataset.misplaced():
        destination = (*address, "metainfo", key) if key == "classes" else (*address, key)
        yield Move((*wrapper, key), destination), f"{config.type_of(*wrapper)} does not pass it on"
    for key in ("classes", "palette"):
        if not config.old and config.entry((*address, key)) and not _accepts(dataset, key):
            yield Move((*address, key), (*address, "metainfo", key)), "this version takes it inside metainfo"
        if config.old and config.entry((*address, "metainfo", key)) and not _accepts(dataset, "metainfo"):
            yield Move((*address, "metainfo", key), (*address, key)), "this version has no metainfo"
        if config.old and config.entry((*address, key.upper())) and not _accepts(dataset, key.upper()):
            yield Move((*address, key.upper()), (*address, key)), "the argument is written in lower case"


@rule(Stage.CONFIG)
def misplaced_argument(evidence: Evidence[MMSetup]) -> Iterator[Finding]:
    """A dataset argument is where no constructor takes it.

    `classes=` belongs inside `metainfo` from mmseg 1.x and mmdet 3.x on, and beside `type` before. Under a wrapper such
    as `RepeatDataset`, arguments belong on the innermost dataset. Building the dataset fails with a TypeError.

    Safe repair: move the argument.
    """
    config = evidence.setup.config
    found = [
        (dataset, move, why) for dataset, _ in evidence.setup.datasets for move, why in _misplaced_arguments(dataset)
    ]
    if not found:
        return
    dataset, move, why = found[0]
    moves = [move for _, move, _ in found]
    # One argument of a wrapper goes to each of the datasets inside it, and is then removed once.
    changes: list[ConfigChange] = [
        Move(m.address, m.destination, m.address in [n.address for n in moves[i + 1 :]]) for i, m in enumerate(moves)
    ]
    changes += [Remove(parent) for parent in dict.fromkeys(m.address[:-1] for m in moves) if parent[-1] == "metainfo"]
    argument = "metainfo" if move.address[-2] == "metainfo" else move.address[-1]
    yield Finding(
        "warning" if dataset.role is Role.TEST else "error",
        f"{listed(dotted(move.address) for move in moves)} is in the wrong place: {why}",
        [f"building the dataset stops with TypeError: unexpected keyword argument {argument!r}"],
        list(dict.fromkeys(location for move in moves for location in config.setting(move.address).locate())),
        [Repair(f"move it to {dotted(move.destination)}" + " and so on" * (len(moves) > 1), tuple(changes))],
        spoils=Trust.NAMES,
    )


@rule(Stage.CONFIG)
def names_in_one_string(evidence: Evidence[MMSetup]) -> Iterator[Finding]:
    """The class list is a string, usually because `('name')` lacks its comma.

    Each letter then counts as a class name. With COCO annotations training runs, since names are matched as
    substrings, but predictions are named by one letter and a shorter category can match too. Other datasets stop.

    Safe repair: make it a tuple.
    """
    config = evidence.setup.config
    bare = [(d, s) for d, s in evidence.setup.datasets if s.names and is_bare(s.names.setting, config)]
    for _, split in bare[:1]:
        assert split.names is not None
        setting, names = split.names.setting, split.names.values
        extra = [c.name for r in evidence.readings for c in r.kept if c.name not in names]
        hook = next((count.exact for count in evidence.setup.counts if count.exact and "NumClass" in count.exact), None)
        runs = split.step(CategoryPosition) and not config.old and not hook
        effect = (
            f"training runs, but class 0 is named {setting.value[:1]!r}"
            if runs
            else "training stops, or treats each letter as a class"
        )
        changes = {s.names.setting.address: Assign(s.names.setting.address, s.names.values) for _, s in bare if s.names}
        yield Finding(
            "warning" if runs and not extra else "error",
            f"{setting} is the string {setting.value!r}, not a tuple of names",
            [effect, *([f"{quoted(extra)} is part of the string, so it takes an index too"] if extra else [])],
            setting.locate(),
            [Repair(f"write {names!r}", tuple(changes.values()))],
            spoils=Trust.NAMES,
        )


RULES: tuple[Rule, ...] = (head_list_replaced, misplaced_argument, names_in_one_string, names_not_applied)
