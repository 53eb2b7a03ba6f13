"""Which model stands for which name. There is a class for each architecture, so names are told by their ends."""

from __future__ import annotations

import os
import re
from functools import partial

from ....core.effects import Effect, Outcome
from ....core.interpreter.modelling import Call, Dispatch, Library, Model, Native, allowing_any
from ....core.values import Symbol, Value
from ...shared.torch_reader.libraries.layers import sized_by
from ...shared.torch_reader.libraries.losses import Losses, route_of
from ..conventions import task_of
from . import loading
from .arguments import TRAINING_ARGUMENTS, argument_parser
from .batches import collated, tokenized
from .configs import loaded_config, new_config
from .models import Models
from .processors import loaded_processor, new_processor
from .trainer import TRAINER

_CALLED = re.compile(r"transformers\.(?:\w+\.)*?([A-Z]\w+)(\.from_pretrained|\._?from_config|)(\(\)|)")
_PROCESSOR = re.compile(r"\w+(Processor|FeatureExtractor)(Fast|Pil)?")
_TOKENIZER = re.compile(r"\w+Tokenizer(Fast)?")
_PASSED_AROUND = {
    "Trainer": TRAINER,
    "TrainingArguments": TRAINING_ARGUMENTS,
    "default_data_collator": Native(collated),
}
"""What scripts subclass, or hand to other code."""
_COLLATORS = ("DefaultDataCollator", "DataCollatorWithPadding", "DataCollatorForTokenClassification")
_OFTEN_OWN = ("datasets", "evaluate")
"""Projects also give these names to modules of their own."""
_LEFT_OUT = Effect(Outcome.IGNORED, "the metric leaves those classes out, without a message")


def _model_named(models: Models, name: str) -> Model | None:
    if not name.startswith("transformers.") or not (found := _CALLED.fullmatch(name)):
        return None
    class_name, maker, is_made = found.groups()
    is_loaded = maker == ".from_pretrained"
    if is_made:
        return tokenized if _TOKENIZER.fullmatch(class_name) else None
    if task_of(class_name):
        return partial(models.loaded if is_loaded else models.new, class_name)
    if _PROCESSOR.fullmatch(class_name):
        return partial(loaded_processor if is_loaded else new_processor, class_name)
    if class_name.endswith("Config") and not re.search("BitsAndBytes|Generation|Quant|AWQ|GPTQ", class_name):
        return loaded_config if is_loaded else new_config
    return None


def _by_ending(models: Models, dispatch: Dispatch, callee: Value, call: Call) -> Value:
    model = _model_named(models, callee.name) if isinstance(callee, Symbol) else None
    return dispatch(Native(model) if model else callee, call)


def _value_named(name: str) -> Value | None:
    return _PASSED_AROUND.get(name.rpartition(".")[2]) if name.startswith("transformers.") else None


def _metric(losses: Losses, call: Call) -> Value:
    """A metric of `evaluate`, of which only mean_iou is told a count."""
    if "num_labels" in call.kwargs:
        tie = losses.tie(sized_by(call, "the metric", None, "num_labels"), _LEFT_OUT)
        tie.route = route_of(call, call.optional(None, "references"))
    return Symbol("evaluate.results()", call.span)


def _is_own_module(roots: list[str], name: str) -> bool:
    files = (f"{name}.py", os.path.join(name, "__init__.py"))
    return any(os.path.isfile(os.path.join(root, file)) for root in roots for file in files)


def transformers_library(models: Models, losses: Losses, roots: list[str]) -> Library:
    """All of them, for one reading. `roots` are the folders of the user's own modules."""
    by_name: dict[str, Model] = {
        **loading.MODELS,
        **{f"transformers.*.{name}": allowing_any(lambda call: Native(collated)) for name in _COLLATORS},
        "transformers.*.HfArgumentParser": argument_parser,
        "evaluate.load().compute": allowing_any(partial(_metric, losses)),
        "peft.*.get_peft_model": allowing_any(lambda call: call.required(0, "model")),
    }
    installed = [name for name in _OFTEN_OWN if not _is_own_module(roots, name)]
    return Library(
        ["transformers", "huggingface_hub", "peft", *installed],
        by_name,
        resolve=_value_named,
        observe=lambda dispatch: partial(_by_ending, models, dispatch),
    )
