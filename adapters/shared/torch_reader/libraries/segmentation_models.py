"""The models of segmentation_models_pytorch."""

from __future__ import annotations

from functools import partial

from .....core.interpreter.modelling import Call, Model
from .....core.values import Unknown, Value
from .layers import sized_by
from .zoo import Zoo

_BUILDERS = "Unet UnetPlusPlus MAnet Linknet FPN PSPNet PAN DeepLabV3 DeepLabV3Plus UPerNet Segformer DPT create_model"
_PARTS = ("encoder_", "decoder_", "psp_")
_SAME_WIDTH = (None, "identity", "sigmoid", "softmax", "softmax2d", "logsoftmax", "tanh")


def _segmenter(zoo: Zoo, name: str, call: Call) -> Value:
    call.allow("encoder_name encoder_depth encoder_weights", 0)  # the place of `classes` differs among them
    call.allow("arch in_channels upsampling " + " ".join(key for key in call.kwargs if key.startswith(_PARTS)))
    if call.plain(None, "activation") not in _SAME_WIDTH:
        return Unknown("this activation is not followed", call.span)
    layer = zoo.layer(sized_by(call, f"smp.{name}", None, "classes", 1), "Conv2d")
    forward = partial(zoo.scores, "segmentation_head")
    return zoo.model(call, forward, segmentation_head=zoo.sequence(call, layer, 0, 2))


def segmentation_models(zoo: Zoo) -> dict[str, Model]:
    """Models of its builders, by dotted name."""
    return {f"segmentation_models_pytorch.*.{name}": partial(_segmenter, zoo, name) for name in _BUILDERS.split()}
