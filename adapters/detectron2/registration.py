"""From the names in a config to the datasets that training would find under them."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterator
from typing import NamedTuple

from ...core.space import Role, Setting, Unread, locate_all
from ...core.values import Cause, Map, Seq, Unknown, descend
from ...core.workspace.location import display_path
from ...core.workspace.source import Span
from ...core.workspace.wording import quoted
from ..shared.yacs.setup import Fault
from . import catalog
from .catalog import Labels
from .session import D2Run
from .setup import D2Setup
from .target import D2Config


class RegisteredDataset(NamedTuple):
    """A dataset that the config names, with what the catalogs hold for it."""

    name: str
    role: Role
    labels: Labels | Unknown
    metadata: Map
    is_built_in: bool
    named_at: Setting | None = None


def _own_names(setup: D2Setup) -> list[str]:
    return [str(name) for name, entry in setup.run.datasets.entries.items() if entry.site]


def _not_registered(setup: D2Setup, name: str, setting: Setting, late: Span | None) -> Fault:
    crash, registered = f"training stops with \"Dataset '{name}' is not registered!\"", _own_names(setup)
    if late:
        message = f"{setting} names {name!r}, which is registered only after training has looked it up"
        details = [crash, "register it before the trainer or its data loader is made"]
        return Fault(message, details, [*setting.locate(), late.locate()], name)
    near = difflib.get_close_matches(name, [str(known) for known in setup.run.datasets.entries], n=1)
    details = [
        f"the script registers {quoted(registered, 12)}" if registered else "the script registers no dataset",
        crash,
        f"did you mean {near[0]!r}?" if near else "register it before the trainer is made",
    ]
    return Fault(f"{setting} names {name!r}, which is not registered", details, setting.locate(), name)


def _find(setup: D2Setup, config: D2Config, name: str, role: Role, setting: Setting) -> RegisteredDataset:
    run, training = setup.run, config.training
    entry, doubt = run.datasets.entry_of(name), run.registration_doubt
    early = training.labels.get(name) if training else None
    is_late = training is not None and name in training.unregistered
    if (entry is None or is_late) and early is None and doubt is None:
        fault = _not_registered(setup, name, setting, entry.site if entry else None)
        setup.unavailable.append(fault)
    labels = early or (catalog.labels_of(run.machine, entry) if entry else doubt or Unknown("it is not registered"))
    metadata = catalog.metadata_of(run.machine, name)
    is_built_in = entry is not None and entry.site is None and not isinstance(entry.value, Unknown)
    return RegisteredDataset(name, role, labels, metadata if isinstance(metadata, Map) else Map(), is_built_in, setting)


def _missing_files(setup: D2Setup, labels: Labels | Unknown) -> str | None:
    source = labels.boxes or labels.masks if isinstance(labels, Labels) else None
    is_missing = source and not os.path.exists(source.where) and setup.run.request.census(source) is not None
    return display_path(source.where) if source and is_missing else None


def _is_left_over(setup: D2Setup, config: D2Config, dataset: RegisteredDataset, trained: RegisteredDataset) -> bool:
    """A base config's built-in dataset, in a project that has data of its own, is most likely an oversight."""
    registered = _own_names(setup)
    if not (dataset.named_at and registered and dataset.is_built_in) or dataset.named_at.by_user:
        return False
    if dataset.role is Role.TRAIN:
        count = setup.counts[0]
        lists = (dataset.metadata.get(f"{kind}_classes") for kind in ("thing", "stuff"))
        suits_it = any(isinstance(names, Seq) and len(names.items) == count.size for names in lists)
        return bool(config.used_at or (count.setting.by_user and not suits_it))
    return trained.name in registered


def _left_over_details(setup: D2Setup, dataset: RegisteredDataset, key: str, path: str) -> list[str]:
    when, choice = ("at once", "") if dataset.role is Role.TRAIN else ("when it first evaluates", ", or to ()")
    return [
        f"{path} does not exist, so training stops {when}",
        f"set {key} to your own data{choice}; the script registers {quoted(_own_names(setup))}",
    ]


def _unread_dataset_keys(config: D2Config) -> list[Setting]:
    section = descend(config.tree, ("DATASETS",))
    keys = [("DATASETS", key) for key in section.entries] if isinstance(section, Map) else []
    return [config.setting(key) for key in keys if descend(config.defaults, key) is None]


def _unless_left_over(
    setup: D2Setup, config: D2Config, dataset: RegisteredDataset, trained: RegisteredDataset
) -> RegisteredDataset | None:
    setting, training = dataset.named_at, config.training
    if not (setting and training and _is_left_over(setup, config, dataset, trained)):
        return dataset
    message = f"{setting.key} is left at {dataset.name!r}, the built-in dataset of the base config"
    if (path := _missing_files(setup, dataset.labels)) is None:
        message += f"; the script registers {quoted(_own_names(setup))}"
        setup.unread.append(Unread(message, setting.locate(), matters=False))
        return dataset
    if not (dataset.role is Role.TRAIN or training.has_trainer or config.is_lazy or setup.run.evaluated):
        return None  # a hand-written loop that never evaluates
    slips = _unread_dataset_keys(config)
    details = [f"{slip.key} is set, but detectron2 does not read it" for slip in slips]
    details += _left_over_details(setup, dataset, setting.key, path)
    where = [*locate_all([setting, *slips]), training.call.locate()]
    setup.unavailable.append(Fault(message, details, where, dataset.name))
    return dataset._replace(labels=Unknown("its files are not here"), metadata=Map())


def _note_early_read(setup: D2Setup) -> None:
    """The count was taken from names that only loading fills in."""
    gap = setup.counts[0].setting.unknown if setup.counts else None
    is_absent = gap and (gap.reason.cause, gap.reason.subject) == (Cause.NO_SUCH_ATTRIBUTE, "thing_classes")
    if gap and is_absent and isinstance(gap.origin, Span):
        for name in setup.run.datasets.asked_early[-1:]:
            details = [
                "the script stops with \"Attribute 'thing_classes' does not exist in the metadata\"",
                f"registering does not open the file; call DatasetCatalog.get({name!r}) first",
            ]
            message = f"the thing_classes of {name} are read before that dataset is loaded"
            setup.unavailable.append(Fault(message, details, [gap.origin.locate()]))


def _evaluated_by_hand(run: D2Run) -> Iterator[RegisteredDataset]:
    """The user's own datasets that the script evaluates on, as is often done after training."""
    for name in dict.fromkeys(run.evaluated):
        entry = run.datasets.entry_of(name)
        labels = catalog.labels_of(run.machine, entry) if entry and entry.site else None
        if isinstance(labels, Labels) and labels.boxes and os.path.exists(labels.boxes.where):
            yield RegisteredDataset(name, Role.VALIDATION, labels, Map(), False)


def find_datasets(setup: D2Setup, named: list[tuple[str, Role, Setting]]) -> list[RegisteredDataset]:
    """The datasets behind the config's names. Those that training could not look up are noted as faults."""
    config, run = setup.config, setup.run
    assert isinstance(config, D2Config)
    listed = [_find(setup, config, name, role, setting) for name, role, setting in named]
    found = [kept for dataset in listed if (kept := _unless_left_over(setup, config, dataset, listed[0]))]
    names = {dataset.name for dataset in found}
    found += [dataset for dataset in _evaluated_by_hand(run) if dataset.name not in names]
    for name, span in run.datasets.repeated:
        details = [
            f"the script stops with \"Dataset '{name}' is already registered!\"",
            "register it once, or choose a new name",
        ]
        setup.unavailable.append(Fault(f"{name!r} is registered twice", details, [span.locate()], name))
    _note_early_read(setup)
    return found
