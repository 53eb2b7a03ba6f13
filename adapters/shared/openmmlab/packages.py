"""Where an OpenMMLab package is, and what its latest releases hold."""

from __future__ import annotations

import glob
import itertools
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from ....core.adapter import Request
from ....core.workspace.location import Refusal
from ....core.workspace.paths import parts_of_path
from . import forks

TOOLKITS = ("mmseg", "mmdet")
SERVED_AS = {"mmyolo": "mmdet", "mmrotate": "mmdet"}
"""The packages that are built on one of the toolkits, and count as it does."""
WITH_DATASETS = {"mmseg": "mmseg", "mmdet": "mmdet", "mmrotate": "mmdet"}
"""The packages that have a table of their datasets, each with its toolkit."""
OTHER_TOOLKITS = (
    *("mmyolo", "mmpretrain", "mmcls", "mmpose", "mmocr", "mmrotate", "mmdet3d", "mmaction", "mmtrack", "mmagic"),
    *("mmedit", "mmgen", "mmflow", "mmrazor", "mmselfsup", "mmfewshot", "mmhuman3d"),
)
LIBRARIES = frozenset({"mmengine", "mmcv", "mim", "mmdeploy", *TOOLKITS, *OTHER_TOOLKITS})
_SIGNS = {
    "mmdet": "mmdet|bbox|rcnn|coco_(?:det|inst)",
    "mmseg": "mmseg|decode_head|seg_map|ann_dir",
    "mmyolo": "mmyolo|head_module",
    "mmrotate": "mmrotate|angle_version|dota|hrsc|rotated|oriented",
}
_FIRST_NEW_MAJOR = {"mmseg": 1, "mmdet": 3}


@dataclass(frozen=True)
class StockDataset:
    """The recorded facts of one of a toolkit's dataset classes."""

    lineage: list[str] = field(default_factory=list[str])
    loader: str | None = None
    """The class whose code lists the samples."""
    classes: list[str] | None = None
    things: int | None = None
    palette: list[list[int]] | None = None
    defaults: dict[str, object] = field(default_factory=dict[str, object])
    fixed: list[str] = field(default_factory=list[str])
    """Arguments that the class passes on itself, so that a config cannot set them."""


@dataclass(frozen=True)
class ToolkitFacts:
    """The recorded facts of one release of a toolkit."""

    version: str
    transforms: frozenset[str]
    datasets: dict[str, StockDataset]


@cache
def _stored(package: str, old: bool) -> ToolkitFacts:
    path = os.path.join(os.path.dirname(__file__), "tables", f"{package}{'-old' if old else ''}.json")
    with open(path, encoding="utf-8") as file:
        data = json.load(file)
    datasets = {name: StockDataset(**entry) for name, entry in data["datasets"].items()}
    return ToolkitFacts(data["version"], frozenset(data["transforms"]), datasets)


def family(toolkit: str) -> list[str]:
    """The packages that the toolkit's datasets and transforms come from, itself first."""
    return [package for package, owner in WITH_DATASETS.items() if owner == toolkit]


@cache
def table(toolkit: str, old: bool) -> ToolkitFacts:
    """The facts of a toolkit and its family. scripts/openmmlab_table.py makes them from the real packages."""
    parts = [_stored(package, old) for package in family(toolkit)]
    datasets = {name: dataset for part in reversed(parts) for name, dataset in part.datasets.items()}
    return ToolkitFacts(parts[0].version, frozenset[str]().union(*(part.transforms for part in parts)), datasets)


def ships_dataset(package: str, name: str) -> bool:
    """Whether either layout's release of the package has a dataset class of that name."""
    return any(name in _stored(package, old).datasets for old in (False, True))


def _ancestors(folder: str) -> Iterator[str]:
    while (parent := os.path.dirname(folder)) != folder:
        yield folder
        folder = parent


def folders(request: Request, package: str) -> list[str]:
    """The package's copies, in the order that they count: a checkout that the user works in, then the installed one."""
    start = os.path.dirname(os.path.abspath(request.target))
    key = ("package folders", package, start)
    if key not in request.files.memo:
        nearby = [os.path.join(root, package) for root in (request.folder, *_ancestors(start))]
        checkouts = [path for path in nearby if any(os.path.isdir(f"{path}/{part}") for part in ("datasets", "configs"))
                     and not os.path.isdir(f"{path}/{package}")]  # fmt: skip
        renamed = [path for path, original in forks.near(request).items() if original == package]
        checkouts += renamed if len(renamed) == 1 else []
        installed = request.environment.package(package)
        request.files.memo[key] = list(dict.fromkeys([*checkouts[:1], *([installed] if installed else [])]))
    return request.files.memo[key]


def version(request: Request, package: str) -> tuple[int, ...] | None:
    """The release of a toolkit that training would import, if it can be told."""
    for folder in folders(request, package):
        if folder in forks.near(request):
            return None  # a fork numbers its releases in its own way
        try:
            text = request.files.text(os.path.join(folder, "version.py")).text
        except Refusal:
            continue
        if match := re.search(r"__version__\s*=\s*['\"](\d+)\.(\d+)\.(\d+)", text):
            return tuple(map(int, match.groups()))
    return None


def is_old(toolkit: str, release: tuple[int, ...]) -> bool:
    """Whether a release has the config layout from before mmengine."""
    return release[0] < _FIRST_NEW_MAJOR[toolkit]


def _config_roots(request: Request, package: str) -> list[str]:
    """A checkout keeps its configs beside the package."""
    return [
        root
        for copy in folders(request, package)
        for root in (f"{copy}/.mim/configs", f"{os.path.dirname(copy)}/configs")
    ]


def has_configs(request: Request, package: str) -> bool:
    """Whether a copy of the package is at hand that comes with its configs."""
    return any(os.path.isdir(os.path.join(root, "_base_")) for root in _config_roots(request, package))


def signs_of(toolkit: str, text: str) -> int:
    """How many words of a text point to the toolkit."""
    return len(re.findall(_SIGNS[toolkit], text.lower()))


def zoo_config(request: Request, package: str, relative: str) -> str:
    """The file behind `package::relative`."""
    roots = _config_roots(request, package)
    if not roots:
        raise Refusal(f"{package} is not installed here; name the training environment with --python")
    paths = [os.path.join(root, relative) for root in roots]
    return next((path for path in paths if os.path.isfile(path)), paths[0])


def zoo_config_like(request: Request, path: str, context: str) -> tuple[str, str] | None:
    """The name and file of the installed config with the longest ending in common with `path`.

    Toolkits have bases of the same names, so the `context` in which the path is written puts one of them first.
    """
    parts = parts_of_path(path)
    tails = ["/".join(parts[-length:]) for length in (4, 3, 2)] + [f"*/{glob.escape(parts[-1])}"]
    toolkits = sorted(_SIGNS, key=lambda toolkit: -signs_of(toolkit, f"{path} {context}"))
    for tail, toolkit in itertools.product(tails, toolkits):
        for root in _config_roots(request, toolkit):
            pattern = os.path.join(glob.escape(root), tail if tail.startswith("*/") else glob.escape(tail))
            if len(found := glob.glob(pattern)) == 1:
                return f"{toolkit}::{os.path.relpath(found[0], root)}", found[0]
    return None
