"""Overrides that do not merge with the heads of a base config."""

from __future__ import annotations

from collections.abc import Iterator

from ....core.changes import Assign, ConfigChange, Remove, Repair
from ....core.evidence import Evidence, Stage, rule
from ....core.findings import Finding, Trust
from ....core.values import Address, Map, Seq, UnknownValueError, dotted, pairs_of, plain
from ....core.workspace.source import Span
from ....core.workspace.wording import counted, listed
from .registry import type_name
from .setup import MMSetup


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
        except (UnknownValueError, ValueError):
            changes = []
        crash = 'building the model stops with KeyError: must contain the key "type"'
        yield Finding(
            "error",
            f"{key} is a list of {counted(len(inherited.items), 'head')} in the base config, and this replaces it",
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


@rule(Stage.CONFIG)
def head_not_in_model(evidence: Evidence[MMSetup]) -> Iterator[Finding]:
    """The config sets keys of a head that its model does not have.

    This comes of copying an override from another model, such as `auxiliary_head` onto SegFormer or `bbox_head` onto
    Faster R-CNN. With nothing to merge with, it becomes a head without a `type`, and the model cannot be built.

    Safe repair: remove it. The heads that the model does have are then set from the names.
    """
    config = evidence.setup.config
    for address in config.stray_heads:
        parent, entry = config.get(*address[:-1]), config.entry(address)
        assert isinstance(parent, Map)
        real = [key for key in parent.entries if str(key).endswith("head") and config.type_of(*address[:-1], key)]
        owner = config.type_of(*address[:-1])
        yield Finding(
            "error",
            f"{dotted(address)} is set, but the {owner} of the base config has no such head",
            [f"its heads are {listed(real)}", "building the model stops with a TypeError or a KeyError"],
            [entry.site.locate(dotted(address))] if entry and entry.site else [],
            [Repair(f"remove {dotted(address)}", (Remove(address),))],
            subject=dotted(address),
            spoils=Trust.COUNTS,
        )
