"""Hugging Face Transformers: torch scripts whose model comes with a config, and often with its own loss."""

from __future__ import annotations

import re

from ...configs import example_folder
from ...core.adapter import Adapter, Counting, CpuSetting, Deferred, Demo, Discovery, Fit, ModelLoader, Request
from ...core.interpreter.program import imports, own_sources
from ...core.space import Background
from ..shared.torch_reader import TRAINING_CALLS

_BUILDS_A_MODEL = re.compile(r"from_pretrained|from_config|TrainingArguments|\wFor[A-Z]")
_COUNTING = Counting(
    "num_labels",
    Background.NONE,
    "In Transformers, labels reach the loss as they are written, so num_labels, the length of id2label, must be the "
    'highest label + 1. "No object" is never counted; in a semantic segmenter the background is a class.',
)
_ON_THE_CPU = {"fp16": False, "bf16": False, "tf32": None, "deepspeed": None, "push_to_hub": False}


def _fit(request: Request) -> Fit:
    """A script that takes only a scheduler or the like from the library is a plain torch one."""
    sources = (source for level in own_sources(request) for source in level)
    is_ours = imports(request, "transformers") and any(_BUILDS_A_MODEL.search(source.text) for source in sources)
    return Fit.FALLBACK if is_ours else Fit.NO


ADAPTER = Adapter(
    "transformers",
    _fit,
    Deferred(__name__, "reading:read"),
    Deferred(__name__, "rules:RULES"),
    builds_on=("torch",),
    extends="torch",
    packages=("transformers",),
    discovery=Discovery(signs=("TrainingArguments",), calls=(*TRAINING_CALLS, ("train", "Trainer"))),
    logs=Deferred(__name__, "logs:signs"),
    counting=_COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    cpu_settings=(CpuSetting("transformers.training_args", "TrainingArguments.__init__", _ON_THE_CPU),),
    saved_classes=Deferred(__name__, "saved:saved_classes"),
    model_loaders=(
        ModelLoader("transformers.*.pipeline", 1, "model"),
        ModelLoader(
            "transformers.*.from_pretrained",
            0,
            "pretrained_model_name_or_path",
            ("Processor", "Tokenizer", "Extractor"),
        ),
    ),
    demo=Demo(example_folder("transformers"), "train.py"),
)
