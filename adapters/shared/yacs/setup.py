"""The part of a Setup that is filled in the same way from any yacs config, and the rules about it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ....core.changes import Move, Repair
from ....core.evidence import Evidence, Stage, rule
from ....core.findings import Finding, Trust
from ....core.rules.counts import wanted_size
from ....core.space import Role, Setting, Setup, Unread, unread
from ....core.values import Address, descend, dotted, one_or_many
from ....core.workspace.location import Location
from ....core.workspace.source import Span
from ..heads import unless_whole
from .config import YacsConfig
from .empty import empty_training_set
from .node import is_empty_block


class Fault(NamedTuple):
    """An error that is found while the config is read."""

    message: str
    details: Sequence[str]
    locations: Sequence[Location]
    dataset: str | None = None
    """The name of the dataset that it makes unusable."""

    def as_finding(self, spoils: Trust = Trust.NOTHING) -> Finding:
        return Finding("error", self.message, self.details, self.locations, subject=self.message, spoils=spoils)


def _no_number(setting: Setting) -> Fault:
    details = ['training stops with "Type mismatch"', "write the number alone; a comma after it makes it a tuple"]
    return Fault(f"{setting} is {setting.value!r}, which is no whole number", details, setting.locate())


@dataclass
class YacsSetup(Setup):
    """A Setup that was read from a yacs config, with what its rules need."""

    config: YacsConfig = field(kw_only=True)
    watched: list[Address] = field(default_factory=list[Address])
    """The keys that bear on classes, and that this model reads."""
    unavailable: list[Fault] = field(default_factory=list[Fault])
    """Dataset names that training cannot look up."""
    foreign_keys: list[Fault] = field(default_factory=list[Fault])
    """Keys of another framework, or values of another type, without which the count cannot be known."""

    def watch(self, address: Address, default: object = None) -> Setting:
        """The setting at a key that this model reads, with a note if its value is not known."""
        setting = self.config.setting(address, default)
        self.watched.append(address)
        if setting.unknown:
            self.unread.append(unread(setting.key, setting.unknown))
        elif str(address[-1]).upper() in ("NUM_CLASSES", "NUM_KEYPOINTS"):
            self.unread += unless_whole(setting)
            if isinstance(setting.value, tuple | list):
                self.foreign_keys.append(_no_number(setting))
        block = descend(self.config.document, address[:-1])
        if address[:-1] and block and is_empty_block(block) and isinstance(block.origin, Span):
            message = f'{dotted(address[:-1])} has no keys, so training stops with "Type mismatch"; fill or remove it'
            self.unread.append(Unread(message, (block.origin.locate(),), matters=False))
        return setting

    def ineffective_keys(self, address: Address, rivals: Sequence[Address]) -> tuple[Setting, ...]:
        """Counts that the user set for another architecture, under a key that does not exist, or in vain."""
        others = (self.config.setting(rival) for rival in rivals if rival != address)
        return (
            *(setting for setting in others if setting.by_user),
            *self.config.slips_for(address),
            *self.config.overridden(address),
        )

    def dataset_names(self, address: Address, role: Role) -> list[tuple[str, Role, Setting]]:
        setting = self.watch(address, ())
        return [(str(name), role, setting) for name in one_or_many(setting.value or ())]


def _misplaced_value(evidence: Evidence[Setup], config: YacsConfig, slip: Setting, meant: Address) -> Finding:
    actual, stop = config.setting(meant), config.crash_of(slip.address)
    message = f"there is no key {slip.key}; the one that is read is {dotted(meant)}"
    if slip.key == dotted(meant):
        message = f"{slip.key} is written as one key with dots, but a YAML file must nest its parts"
    effect = stop or f"it is accepted without a message and does nothing, so {actual.key} stays {actual.value!r}"
    counts = (count for count in evidence.setup.counts if count.setting.address == meant)
    is_judged = any(wanted_size(evidence, count) is not None for count in counts)
    if not stop and (is_judged or actual.value == slip.value):
        return Finding("note", message, [effect], slip.locate(), subject=slip.key)
    repair = Repair(f"move the value to {dotted(meant)}", (Move(slip.address, meant),))
    return Finding("error" if stop else "warning", message, [effect], slip.locate(), [repair], slip.key, Trust.COUNTS)


@rule(Stage.CONFIG)
def unknown_key(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A key that bears on classes is misspelt, or is set under a node that does not have it.

    In a YAML file or on the command line, training stops with "Non-existent config key". Assigned in a script, it is
    accepted and does nothing, so the inherited value stays in force. It is only a note if that value is right anyway,
    or if another finding reports it.

    Safe repair: move the value to the key that is read.
    """
    setup = evidence.setup
    if not isinstance(setup, YacsSetup):
        return
    for fault in setup.foreign_keys:
        yield fault.as_finding(spoils=Trust.COUNTS)
    slips = {slip.address: (slip, meant) for meant in reversed(setup.watched) for slip in setup.config.slips_for(meant)}
    for slip, meant in slips.values():
        yield _misplaced_value(evidence, setup.config, slip, meant)


@rule(Stage.CONFIG)
def dataset_not_available(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The config names a dataset that the catalog cannot give, or a name is registered twice.

    Training stops before the first step or, for a test set, when it is first evaluated. The finding lists the names
    that do exist. In Detectron2 this covers a dataset that is registered after the trainer is made, one whose
    `thing_classes` are read before it is loaded, and a base config's built-in dataset that was left in place.

    There is no repair, since only you know which dataset was meant.
    """
    if isinstance(evidence.setup, YacsSetup):
        yield from (fault.as_finding() for fault in evidence.setup.unavailable)


YACS_RULES = (unknown_key, dataset_not_available, empty_training_set)
