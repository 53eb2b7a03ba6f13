"""What `from_pretrained` would load: a local folder, a download in the cache, or a well-known name."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...core.interpreter.modelling import Call
from ...core.values import UnknownValueError, Value, items_of, pairs_of, path_of, plain
from ...core.workspace.location import Refusal
from ...core.yaml.plain import parse_data
from .conventions import DEFAULT_COUNT, Task, task_of

PROCESSOR_FILE = "preprocessor_config.json"
# A published name's pattern, with its model type, the task of its head, and its number of labels.
_WELL_KNOWN: tuple[tuple[str, str, Task | None, int], ...] = (
    (r"facebook/dinov2-(small|base|large|giant)", "dinov2", None, DEFAULT_COUNT),
    (r"google/vit-(base|large|huge)-patch\d+-224-in21k", "vit", None, DEFAULT_COUNT),
    (r"(google-bert/)?bert-(base|large)-(multilingual-)?(un)?cased", "bert", None, DEFAULT_COUNT),
    (r"(distilbert/)?distilbert-base-(un)?cased", "distilbert", None, DEFAULT_COUNT),
    (r"(FacebookAI/)?roberta-(base|large)", "roberta", None, DEFAULT_COUNT),
    (r"google/vit-(base|large)-patch\d+-(224|384)", "vit", Task.CLASSES, 1000),
    (r"microsoft/resnet-\d+", "resnet", Task.CLASSES, 1000),
    (r"microsoft/swin-(tiny|small|base|large)-patch4-window7-224", "swin", Task.CLASSES, 1000),
    (r"facebook/convnext-(tiny|small|base|large)-224", "convnext", Task.CLASSES, 1000),
    (r"nvidia/mit-b\d", "segformer", Task.CLASSES, 1000),
    (r"nvidia/segformer-b\d-finetuned-ade-\d+-\d+", "segformer", Task.PIXELS, 150),
    (r"nvidia/segformer-b\d-finetuned-cityscapes-\d+-\d+", "segformer", Task.PIXELS, 19),
    (r"facebook/detr-resnet-(50|101)(-dc5)?", "detr", Task.BOXES, 91),
    (r"hustvl/yolos-(tiny|small|base)", "yolos", Task.BOXES, 91),
    (r"microsoft/conditional-detr-resnet-50", "conditional_detr", Task.BOXES, 91),
    (r"SenseTime/deformable-detr", "deformable_detr", Task.BOXES, 91),
    (r"PekingU/rtdetr_r\d+vd(_coco_o365)?", "rt_detr", Task.BOXES, 80),
    (r"PekingU/rtdetr_v2_r\d+vd", "rt_detr_v2", Task.BOXES, 80),
    (r"ustc-community/dfine-\w+-(obj2)?coco", "d_fine", Task.BOXES, 80),
    (r"facebook/mask2former-swin-\w+-ade-semantic", "mask2former", Task.MASKS, 150),
    (r"facebook/mask2former-swin-\w+-cityscapes-semantic", "mask2former", Task.MASKS, 19),
    (r"facebook/mask2former-swin-\w+-coco-instance", "mask2former", Task.MASKS, 80),
)


@dataclass(frozen=True)
class Pretrained:
    """A checkpoint, as far as this machine shows it. What is not known is None."""

    name: str
    folder: str | None = None
    config: Mapping[str, Any] = field(default_factory=dict[str, Any])
    model_type: str | None = None
    count: int | None = None
    heads: frozenset[Task | None] | None = None
    """The tasks for which its weights have a last layer."""
    is_assumed: bool = False
    """It is not here, and is taken to be the published one of that name."""

    def may_have_head(self, task: Task) -> bool:
        return self.heads is None or task in self.heads

    @property
    def absence(self) -> str:
        """Why its files were not read, in words that follow its file's name."""
        return f"of {self.name}, which is neither a folder here nor in the Hugging Face cache"


NEW_WEIGHTS = Pretrained("a new model", count=DEFAULT_COUNT, heads=frozenset())
"""What a model or a config starts from when nothing is loaded."""


def json_in(call: Call, folder: str | None, file_name: str) -> dict[str, Any] | None:
    """One of a checkpoint's files, or None if it is absent or damaged."""
    with suppress(Refusal):
        if folder and os.path.isfile(path := os.path.join(folder, file_name)):
            return pairs_of(parse_data(call.machine.files.text(path).text, "json"))
    return None


def _cache_folder(call: Call) -> str:
    """As huggingface_hub finds it, in the environment as the script has left it."""
    variables = plain(call.machine.library("os.environ"), lambda unknown: None)
    home = variables.get("HF_HOME") or os.path.join(variables.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    given = path_of(call.plain(None, "cache_dir")) or variables.get("HF_HUB_CACHE")
    return call.machine.path(os.path.expanduser(given or os.path.join(home, "hub")))


def _downloaded(call: Call, name: str) -> str | None:
    with suppress(UnknownValueError, Refusal):
        repository = os.path.join(_cache_folder(call), "models--" + name.replace("/", "--"))
        revision = str(call.plain(None, "revision") or "main")
        if os.path.isfile(reference := os.path.join(repository, "refs", revision)):
            revision = call.machine.files.text(reference).text.strip()
        return next(filter(os.path.isdir, [os.path.join(repository, "snapshots", revision)]), None)
    return None


def _as_saved(name: str, folder: str, config: dict[str, Any]) -> Pretrained:
    names, classes = pairs_of(config.get("id2label")), items_of(config.get("architectures"))
    count = len(names) if names else config.get("num_labels", DEFAULT_COUNT)
    heads = frozenset(task_of(str(one)) for one in classes) if classes else None
    model_type = str(config["model_type"]) if config.get("model_type") else None
    return Pretrained(name, folder, config, model_type, count if type(count) is int else None, heads)


def find_pretrained(call: Call, given: Value | None) -> Pretrained:
    """The checkpoint that a call of `from_pretrained` names. Nothing is downloaded."""
    call.allow("cache_dir revision")
    try:
        name, inner = path_of(given and plain(given)), path_of(call.plain(None, "subfolder")) or ""
    except UnknownValueError:
        name, inner = None, ""
    if not name:
        return Pretrained("a checkpoint whose name is not known")
    local = call.machine.path(name)
    folder = local if os.path.isdir(local) else _downloaded(call, name)
    folder = folder and os.path.normpath(os.path.join(folder, inner))
    if folder and (config := json_in(call, folder, "config.json")) is not None:
        return _as_saved(name, folder, config)
    for pattern, model_type, task, count in () if os.path.isdir(local) else _WELL_KNOWN:
        if re.fullmatch(pattern, name):
            return Pretrained(name, folder, {}, model_type, count, frozenset([task]), is_assumed=True)
    return Pretrained(name, folder)
