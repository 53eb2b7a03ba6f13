"""Whether a target may be OpenMMLab's at all. Only then is it read as a config."""

from __future__ import annotations

import os

from ....core.adapter import Checkout, Discovery, Fit, Request
from ....core.commands.launches import Launcher, subcommand_starts
from ....core.interpreter.program import imported_packages, is_program, program_source
from ....core.yaml.reader import is_yaml, read_mapping
from . import forks

_CHECKOUT = Checkout(
    markers=("mm*/version.py", "*/apis/inference.py"),
    stock=r"(mm\w+|tools|demo|docs|docs_\w+|docker|projects|requirements)/|\w+/(apis|datasets|models|core)/|setup\.py",
    edited=r"\bclasses\s*=\s*[(\[]\s*['\"](?!person['\"],?\s*[)\]])",
    catalogues=("metafile.yml", "metafile.yaml", "README.md"),
    catalogued="coco|voc|cityscapes|ade20k|lvis|pascal|deepfashion|wider|openimages|objects365|crowdhuman|mot\\d"
    "|_(drive|stare|hrf|chase)|dota|hrsc|hrsid|ssdd|dior",
)
# MMDetection 1.x keeps its configs in one folder, where people edit them in place.
_FIRST_CHECKOUT = Checkout(
    markers=("mm*/models/anchor_heads",),
    stock=r"configs/([\w+]+/)?(?:(?:cascade|fast|faster|mask|ms|grid|dh|ga|libra)_(?:\w+_)?rcnn|retinanet|rpn|ssd|htc"
    r"|fcos|fovea|reppoints|atss|ga_|libra_|bbox_r50)[\w+-]*\.py",
    edited=r"num_classes\s*=\s*(?!81\b|21\b|183\b|\s)|data_root\s*=\s*['\"](?!data/(coco|VOCdevkit)/)",
)

DISCOVERY = Discovery(
    signs=("_base_", "read_base", r"Runner\.from_cfg", "train_(detector|segmentor)"),
    skipped_folders=("work_dirs", "_base_"),
    checkouts=(_CHECKOUT, _FIRST_CHECKOUT),
)
MIM = Launcher(("mim",), subcommand_starts)
ENGINES = ("mmengine", "mmcv")

_KEYS = frozenset({"_base_", "model", "train_dataloader", "val_dataloader", "test_dataloader"})


def _is_foreign(request: Request) -> bool:
    """Saves reading another framework's target as a config."""
    if os.path.isdir(request.target):
        return True
    if is_yaml(request.target):
        return not read_mapping(request.files, request.target).entries.keys() & _KEYS
    if not is_program(request.target) or program_source(request, request.target).assignments("_base_"):
        return False
    imported = {name for level in imported_packages(request) for name in level}
    if any(name.startswith("mm") and name != "mmap" for name in imported):
        return False
    has_rival = any(imported.intersection(rival.packages) for rival in request.rivals)
    return has_rival and imported.isdisjoint(forks.aliases(request))


def fit(toolkit: str, request: Request) -> Fit:
    """How well the target fits one of the toolkits."""
    if not os.path.isdir(request.target) and not request.target.lower().endswith(
        (".py", ".ipynb", ".json", ".yaml", ".yml")
    ):
        request.files.read(request.target)
        return Fit.NO
    if _is_foreign(request):
        return Fit.NO
    from .toolkit import fit as fit_of_config

    return fit_of_config(toolkit, request)
