"""The counts of a model that a project built on Detectron2 brings with it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...core.space import Count, Setting, Unread, locate_all, unread
from ...core.values import Address, Const, Map, Unknown, dotted, items_of, walk
from ...core.workspace.wording import listed
from ..shared.yacs.config import is_count_key
from .catalog import Labels
from .conventions import SEMANTIC, in_own_model, stuff_counts, thing_counts
from .projects import OwnModel, has_own_head, own_model
from .registration import RegisteredDataset
from .setup import D2Setup
from .splits import mapping_of, metadata_setting

_MASK_FORMERS = ("MaskFormer", "MaskDINO", "OneFormer")
"""These are often installed, or cloned by a notebook, so that their source is not at hand."""
_COCO_THINGS = 80
_WITH_BACKGROUND = (81, 21, 91)
"""Defaults by which a project shows that it counts the background of COCO or VOC, or COCO's unused ids."""
_IGNORE = ("MODEL", "SEM_SEG_HEAD", "IGNORE_VALUE")


def _default_of(setup: D2Setup, key: Address) -> object:
    """The value that the project gives a count, before any file is merged."""
    first = next((entry for address, entry in setup.config.replaced if address == key), setup.config.entry(key))
    return first.value.value if first and isinstance(first.value, Const) else None


def _note_doubts(setup: D2Setup, architecture: Setting, model: OwnModel) -> bool:
    """Say why a model's counts cannot be judged. False if they can."""
    name, odd = architecture.value, [key for key in model.keys[:1] if _default_of(setup, key) in _WITH_BACKGROUND]
    if not model.keys:
        gap = model.doubt or Unknown("building it reads no key such as NUM_CLASSES", architecture.span)
        setup.unread.append(unread(f"the count of {name}", gap))
    elif model.shifts_labels_at:
        gap = Unknown("its code adds a number to gt_classes, or subtracts one", model.shifts_labels_at)
        setup.unread.append(unread(f"what {name} does to the labels", gap))
    elif odd:
        message = f"{name} reads {dotted(odd[0])}, whose default of {_default_of(setup, odd[0])} suggests that it"
        setup.unread.append(
            Unread(f"{message} counts otherwise than detectron2", setup.config.setting(odd[0]).locate())
        )
    return bool(not model.keys or model.shifts_labels_at or odd)


def project_keys(setup: D2Setup, architecture: Setting, stock: Sequence[Address]) -> tuple[Address, ...] | None:
    """The counts that a project's model or head reads: none if they cannot be judged, and None if `stock` holds."""
    program, tree = setup.run.program, setup.config.tree
    if architecture.unknown or (stock and not has_own_head(program, tree)):
        return None
    model = own_model(program, tree, architecture.value)
    if model is None and architecture.value in _MASK_FORMERS:
        message = f"the source of {architecture.value} was not found; it was taken to read {dotted(SEMANTIC)}"
        setup.unread.append(Unread(f"{message}, as its authors' does", architecture.locate(), matters=False))
        return (SEMANTIC,)
    if model is None or (stock and (not model.keys or set(stock) <= set(model.keys))):
        return None
    return () if _note_doubts(setup, architecture, model) else model.keys


def _main_key(setup: D2Setup, keys: Sequence[Address]) -> Address | None:
    """Among several, the count of the things is the one that the project has set up for COCO's."""
    own = [key for key in keys if key != SEMANTIC] or keys
    return own[0] if len(own) == 1 else next((key for key in own if _default_of(setup, key) == _COCO_THINGS), None)


def _ignored_value(setup: D2Setup) -> Setting:
    """A mapper that makes the targets decides what is left out, whatever the head's own setting says."""
    configured, mapping = setup.watch(_IGNORE), mapping_of(setup, "stuff")
    if mapping is None or mapping.void is None or mapping.void is setup.config.get(*_IGNORE):
        return configured
    return setup.config.describe(("the dataset's ignore_label",), mapping.void)


def project_heads(setup: D2Setup, keys: Sequence[Address]) -> tuple[list[Count], list[Count]]:
    """The counts of things and of stuff. A count under SEM_SEG_HEAD is one of stuff until `settle_kind` has looked."""
    config, main = setup.config, _main_key(setup, keys)
    if others := [config.setting(key) for key in keys if key != main]:
        message = f"the model {'also ' if main else ''}reads {listed(other.key for other in others)}"
        setup.unread.append(Unread(f"{message}, and it is not known what is counted there", tuple(locate_all(others))))
    if main is None:
        return [], []
    setup.has_own_model = True
    is_stock_or_real = (address for address, _ in walk(config.tree) if address not in config.rejected)
    rivals = [address for address in is_stock_or_real if address and is_count_key(address[-1]) and address not in keys]
    setting, in_vain = setup.watch(main), setup.ineffective_keys(main, rivals)
    if main == SEMANTIC:
        return [], [in_own_model(count) for count in stuff_counts([setting], _ignored_value(setup), in_vain)]
    return [in_own_model(count) for count in thing_counts([setting], True, in_vain)], []


def _names(setup: D2Setup, dataset: RegisteredDataset, kind: str) -> set[object]:
    return set(map(str, items_of(metadata_setting(setup, dataset, f"{kind}_classes").value) or ()))


def settle_kind(setup: D2Setup, datasets: list[RegisteredDataset]) -> tuple[bool, list[RegisteredDataset]]:
    """Whether a count under SEM_SEG_HEAD is one of things, and the datasets to judge it by.

    The MaskFormer family counts there whatever it is trained on: objects, masks or both.
    """
    if not datasets:
        return False, datasets
    labels, count = datasets[0].labels, setup.counts[0]
    things, stuff = _names(setup, datasets[0], "thing"), _names(setup, datasets[0], "stuff")
    has_things = bool(labels.boxes or labels.own) if isinstance(labels, Labels) else bool(things - stuff)
    has_things |= isinstance(labels, Unknown) and not stuff and mapping_of(setup, "thing") is not None
    has_stuff = bool(labels.masks) if isinstance(labels, Labels) else bool(stuff)
    if has_things and has_stuff:
        gap = Unknown("it has things and stuff, and it is not known how the model numbers them together")
        return False, [dataset._replace(labels=gap, metadata=Map()) for dataset in datasets]
    if has_things:
        setup.counts[0] = replace(
            in_own_model(thing_counts([count.setting], True)[0]), ineffective_keys=count.ineffective_keys
        )
    return has_things, datasets
