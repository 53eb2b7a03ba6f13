"""The models of segmentation_models_pytorch and of Transformers."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from ....core.interpreter.modelling import Call, Instance, Model, Native
from ....core.values import Const, Symbol, Value
from .layers import sized_by
from .losses import Losses
from .zoo import Zoo

_SMP = "Unet UnetPlusPlus MAnet Linknet FPN PSPNet PAN DeepLabV3 DeepLabV3Plus UPerNet Segformer DPT create_model"
_CLASSIFIER = re.compile(r"(\w+For(?:Image|Sequence)Classification)\.from_pretrained$")


class OtherZoos:
    """Models of the model builders of segmentation_models_pytorch and Transformers."""

    def __init__(self, zoo: Zoo, losses: Losses) -> None:
        self._zoo, self._losses = zoo, losses
        self.models: dict[str, Model] = {
            f"segmentation_models_pytorch.*.{name}": partial(self._segmenter, name) for name in _SMP.split()
        }

    def _segmenter(self, name: str, call: Call) -> Value:
        if len(call.args) > 3 or "aux_params" in call.kwargs:  # the place of `classes` differs among them
            return Symbol(f"segmentation_models_pytorch.{name}()", call.span)
        layer = self._zoo.layer(sized_by(call, f"smp.{name}", None, "classes", 1), "Conv2d")
        forward = partial(self._zoo.scores, "segmentation_head")
        return self._zoo.model(call, forward, segmentation_head=self._zoo.sequence(call, layer, 0, 2))

    def transformer(self, name: str) -> Native | None:
        found = _CLASSIFIER.search(name)
        return Native(partial(self._classifier, found[1])) if found else None

    def _classifier(self, name: str, call: Call) -> Value:
        width = sized_by(call, name, None, "num_labels")
        if width.entry is None or width.value == 1 or "problem_type" in call.kwargs:  # one output is a regression
            return Symbol(f"transformers.{name}.from_pretrained()", call.span)
        if "id2label" in call.kwargs:
            width = replace(width, fixed_because="change num_labels together with id2label and label2id")

        def forward(model: Instance, later: Call) -> Value:
            scores, labels = self._zoo.scores("classifier", model, later), later.optional(None, "labels")
            if labels and not isinstance(labels, Const):
                self._losses.meet("classes", Call(later.frame, later.span, [scores, labels]))
            return scores

        return self._zoo.model(call, forward, classifier=self._zoo.layer(width))
