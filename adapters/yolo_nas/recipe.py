"""A Hydra recipe, as `train_from_recipe` reads it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from ...core.adapter import Request
from ...core.changes import Assign
from ...core.editor import ConfigEditor
from ...core.space import Role, Setting, Unread, unread
from ...core.tree import TracedConfig
from ...core.values import Address, Map, Seq, Unknown, walk
from ...core.workspace.location import Problem, Refusal
from ...core.workspace.source import Edit
from ...core.yaml import splices
from ...core.yaml.reader import read_mapping
from ..shared.hydra import Composer
from ..shared.omegaconf import Interpolator
from . import RECIPE_KEYS
from . import setup as nas
from .saved import add_resumed

_HYPER = "training_hyperparams"


def packaged_recipes(request: Request) -> str | None:
    """The folder of the recipes that come with super-gradients, if it is installed."""
    package = request.environment.package("super_gradients")
    return package and os.path.join(package, "recipes")


@dataclass
class Recipe(TracedConfig):
    """A Hydra recipe, composed from its defaults lists."""

    document: Map = field(default_factory=Map)
    absent: list[str] = field(default_factory=list[str])

    def followed(self, *address: object, default: object = None) -> Setting:
        """The setting at the key that really holds the value."""
        interpolator = Interpolator(self.tree)
        here, value = interpolator.follow(address)[0], interpolator.deep(address)
        entry = self.entry(here)
        return self.describe(here, value, entry.site if entry else None) if value else self.setting(here, default)


def _compose(request: Request) -> Recipe:
    path, packaged = os.path.abspath(request.target), packaged_recipes(request)
    composer = Composer(
        request.files,
        [os.path.dirname(path), *filter(None, [packaged])],
        None if packaged is not None else "super-gradients",
    )
    tree = composer.compose(path, request.args)
    is_packaged = packaged is not None and path.startswith(packaged)
    return Recipe(tree, set() if is_packaged else {path}, read_mapping(request.files, path), composer.absent)


def is_recipe(request: Request) -> bool:
    """Whether a YAML target has the keys of a training recipe."""
    with suppress(Refusal):
        return bool(RECIPE_KEYS & _compose(request).tree.entries.keys())
    with suppress(Refusal):
        document = read_mapping(request.files, request.target)
        bases = {address[-1] for address, _ in walk(document.get("defaults") or Map()) if address}
        return bool(RECIPE_KEYS & {*document.entries, *bases})
    return False


@dataclass(frozen=True)
class RecipeEditor(ConfigEditor[Recipe]):
    """Makes a repair's changes in a recipe."""

    def to_assign(self, config: Recipe, change: Assign) -> Iterator[Edit]:
        yield from super().to_assign(config, change)
        if not any(isinstance(key, int) for key in change.address):
            yield from splices.additions(config.document, change.address, change.value)

    def may_change(self, config: Recipe, address: Address, meant: list[Address]) -> bool:
        """Besides what was asked for: class settings that share its anchor."""
        return super().may_change(config, address, meant) or any(
            re.search("class|cls", str(key)) for key in address[-2:]
        )


def _add_counts(config: Recipe, setup: nas.NasSetup) -> None:
    loss = config.followed(_HYPER, "loss")
    is_by_name = isinstance(loss.value, str) and loss.value in nas.LOSSES
    holders: list[Address] = [(_HYPER, "criterion_params")] if is_by_name else []
    node = config.get(*loss.address)
    if isinstance(node, Map):
        target = str(config.followed(*loss.address, "_target_").value).rpartition(".")[2]
        if target in nas.LOSSES:
            holders.append(loss.address)
        holders += [(*loss.address, name) for name in nas.LOSSES if name in node.entries]
    metrics: list[Setting] = []
    at, listed = Interpolator(config.tree).follow((_HYPER, "valid_metrics_list"))
    for index, item in enumerate(listed.items if isinstance(listed, Seq) else ()):
        for kind in (metric for metric in nas.METRICS if isinstance(item, Map) and metric in item.entries):
            metrics.append(config.followed(*at, index, kind, "num_cls"))
            setup.metric_names.append((config.followed(*at, index, kind, "class_names"), metrics[-1]))
    losses = [config.followed(*holder, "num_classes") for holder in holders]
    nas.add_counts(setup, config.followed("arch_params", "num_classes", default=nas.STOCK_CLASSES), losses, metrics)
    setup.unread += [unread("the loss", loss.unknown)] if loss.unknown and not isinstance(node, Map) else []


def _add_dataset(config: Recipe, setup: nas.NasSetup, split: str, role: Role) -> None:
    loader = config.followed(f"{split}_dataloader")
    named = config.followed("dataset_params", f"{split}_dataloader_params", "dataset").value
    kind = named if named in tuple(nas.POSITIONS) else nas.dataset_of_loader(str(loader.value))
    other = loader.unknown or Unknown(
        f"{named or loader.value} is not one of the supported detection datasets", loader.span
    )
    key = f"{split}_dataset_params"
    nas.add_dataset(setup, role, key, kind or other, lambda name: config.followed("dataset_params", key, name))


def read_recipe(request: Request) -> nas.NasSetup:
    """Read the counts and the datasets of a recipe."""
    config = _compose(request)
    setup = nas.NasSetup(RecipeEditor(request, _compose), request=request, missing=list(map(Problem, config.absent)))
    architecture = config.followed("architecture")
    if architecture.unknown:
        setup.unread.append(unread("architecture", architecture.unknown))
    elif not nas.is_detector(architecture.value):
        message = f"{architecture.value} is not a YOLO-NAS, PP-YOLOE or YOLOX detector, so it was not checked"
        setup.unread.append(
            Unread(
                message if architecture.written else "this file names no architecture; check the recipe that uses it",
                architecture.locate(),
            )
        )
    else:
        _add_counts(config, setup)
        _add_dataset(config, setup, "train", Role.TRAIN)
        _add_dataset(config, setup, "val", Role.VALIDATION)
        root, name = (config.followed(key).value for key in ("ckpt_root_dir", "experiment_name"))
        experiment = os.path.join(root, name) if isinstance(root, str) and isinstance(name, str) else None
        add_resumed(setup, partial(config.followed, "training_hyperparams"), experiment, request.files.path)
    return setup
