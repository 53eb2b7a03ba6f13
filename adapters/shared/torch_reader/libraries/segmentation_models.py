"""The models of segmentation_models_pytorch and of Transformers."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial

from .....core.effects import crash
from .....core.interpreter.modelling import Call, Instance, Model, Native, members_of, path_argument
from .....core.space import Purpose
from .....core.values import Const, Entry, Symbol, Unknown, UnknownValueError, Value, pairs_of
from .....core.workspace.location import Refusal
from .....core.yaml.plain import parse_data
from .checkpoints import Continuations
from .layers import sized_by
from .losses import Losses
from .scores import Width
from .zoo import Zoo

_SMP = "Unet UnetPlusPlus MAnet Linknet FPN PSPNet PAN DeepLabV3 DeepLabV3Plus UPerNet Segformer DPT create_model"
_PARTS = ("encoder_", "decoder_", "psp_")
_SAME_WIDTH = (None, "identity", "sigmoid", "softmax", "softmax2d", "logsoftmax", "tanh")
_LOADING_OPTIONS = (
    "label2id ignore_mismatched_sizes cache_dir revision token use_auth_token trust_remote_code local_files_only dtype "
    "torch_dtype device_map use_safetensors attn_implementation output_attentions output_hidden_states finetuning_task "
    "hidden_dropout_prob attention_probs_dropout_prob classifier_dropout low_cpu_mem_usage"
)
_MISMATCHED = (
    "the saved weights may hold a head of the present size: change the count, and pass ignore_mismatched_sizes=True"
)
_REPLACED = "pass the number as num_labels, and leave the classifier in place, so that the saved config is right too"
_RESHAPE_CRASH = crash("the model's own loss reshapes the scores by num_labels, and stops at the first step")
_CLASSIFIER = re.compile(r"(\w+For(?:Image|Sequence)Classification)\.from_pretrained$")


def _fixed(width: Width, reason: str) -> Width:
    return replace(width, fixed_because=reason)


def _has_no_head(call: Call) -> bool:
    """Whether the model is a folder whose config.json shows a bare backbone."""
    with suppress(UnknownValueError, Refusal):
        path = os.path.join(path_argument(call, 0, "pretrained_model_name_or_path"), "config.json")
        saved = pairs_of(parse_data(call.machine.files.text(path).text, "json")) or {}
        return "Classification" not in str(saved.get("architectures", "Classification"))
    return False


class OtherZoos:
    """Models of the model builders of segmentation_models_pytorch and Transformers."""

    def __init__(self, zoo: Zoo, losses: Losses, transformers_version: tuple[int, ...] | None) -> None:
        self._zoo, self._losses, self._version = zoo, losses, transformers_version
        self.models: dict[str, Model] = {
            f"segmentation_models_pytorch.*.{name}": partial(self._segmenter, name) for name in _SMP.split()
        }

    def _segmenter(self, name: str, call: Call) -> Value:
        call.allow("encoder_name encoder_depth encoder_weights", 0)  # the place of `classes` differs among them
        call.allow("arch in_channels upsampling " + " ".join(key for key in call.kwargs if key.startswith(_PARTS)))
        if call.plain(None, "activation") not in _SAME_WIDTH:
            return Unknown("this activation is not followed", call.span)
        layer = self._zoo.layer(sized_by(call, f"smp.{name}", None, "classes", 1), "Conv2d")
        forward = partial(self._zoo.scores, "segmentation_head")
        return self._zoo.model(call, forward, segmentation_head=self._zoo.sequence(call, layer, 0, 2))

    def transformer(self, name: str) -> Native | None:
        found = _CLASSIFIER.search(name)
        return Native(partial(self._classifier, found[1])) if found else None

    def _width(self, name: str, call: Call) -> Width:
        """Where `id2label` and `num_labels` disagree, Transformers 5 goes by the names; earlier releases do not."""
        width, names = sized_by(call, name, None, "num_labels"), call.entry(None, "id2label")
        if names is None:
            is_free = call.plain(None, "ignore_mismatched_sizes") or _has_no_head(call)
            return width if is_free else _fixed(width, _MISMATCHED)
        size = len(members_of(call.frame, names.value))
        if width.entry and width.value != size and (self._version is None or self._version < (5,)):
            reason = "num_labels and id2label disagree, and which counts depends on the version of Transformers"
            return replace(width, entry=Entry(Unknown(f"{reason}, which --python tells", call.span), width.entry.site))
        if width.value != size:
            width = Width(name, "id2label", Entry(Const(size, names.value.origin), names.site), call.span)
        return _fixed(width, "change num_labels together with id2label and label2id")

    def _classifier(self, name: str, call: Call) -> Value:
        call.allow(_LOADING_OPTIONS)
        call.machine.state(Continuations).note(call, Purpose.EVALUATE, 0, "pretrained_model_name_or_path")
        width = self._width(name, call)
        if width.entry is None or width.value == 1:  # one output is a regression
            call.allow_any()
            return Symbol(f"transformers.{name}.from_pretrained()", call.span)

        def forward(model: Instance, later: Call) -> Value:
            later.allow("pixel_values input_ids attention_mask token_type_ids return_dict interpolate_pos_encoding")
            scores, labels = self._zoo.scores("classifier", model, later), later.optional(None, "labels")
            if labels and not isinstance(labels, Const):
                self._losses.meet("classes", Call(later.frame, later.span, [scores, labels]))
                self._losses.must_equal(_fixed(width, _REPLACED), scores, _RESHAPE_CRASH)
            return scores

        return self._zoo.model(call, forward, classifier=self._zoo.layer(width))
