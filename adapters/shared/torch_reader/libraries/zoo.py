"""torchvision's and timm's models: where each family keeps its head, and how wide it is by default."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from .....core.interpreter.modelling import Call, Class, Instance, Model, Native, allowing_any
from .....core.python.source import NodeSpan
from .....core.values import Const, Entry, Map, Symbol, Unknown, Value, plain
from ...loaders.stand_ins import put
from ..conventions import FASTER_RCNN, FCOS, KEYPOINT_RCNN, MASK_RCNN, RETINANET, SSD, Family
from .layers import WIDTH, module_class, sized_by, width_of
from .scores import Outputs, Scores, Width

# The head's attribute, and its place in it where that is a Sequential.
_CLASSIFIERS: dict[str, tuple[str, int | str | None]] = {
    "resnet|resnext|wide_resnet|shufflenet|googlenet|inception|regnet": ("fc", None),
    "densenet": ("classifier", None),
    "vgg|alexnet": ("classifier", 6),
    "mobilenet_v2|efficientnet|squeezenet|mnasnet": ("classifier", 1),
    "mobilenet_v3": ("classifier", 3),
    "convnext": ("classifier", 2),
    "maxvit": ("classifier", 5),
    "vit_": ("heads", "head"),
    "swin_": ("head", None),
}
_TIMM_HEADS = {
    "(se|wide_|eca|sk)?resne[xs]?t\\d|inception_v3": "fc",
    "(tf_)?(efficientnet|mobilenet)|densenet": "classifier",
    "vit_|deit|beit|swin|convnext": "head",
}
# The field of the output, the attribute of the model, and the layer in that.
_AUXILIARY = {
    "inception_v3": (("aux_logits", "AuxLogits", "fc"),),
    "googlenet": (("aux_logits2", "aux2", "fc2"), ("aux_logits1", "aux1", "fc2")),
}
_TIMM_OPTIONS = (
    "features_only out_indices in_chans img_size dynamic_img_size drop_rate drop_path_rate drop_block_rate "
    "drop_connect_rate attn_drop_rate global_pool output_stride bn_momentum bn_eps scriptable exportable cache_dir"
)
_HEAD_NAMES = ("fc", "classifier", "head", "heads", "last_linear")
_STOCK = "stock members"


_DETECTORS = {
    "fasterrcnn": FASTER_RCNN,
    "keypointrcnn": KEYPOINT_RCNN,
    "maskrcnn": MASK_RCNN,
    "ssd": SSD,
    "retinanet": RETINANET,
    "fcos": FCOS,
}
_DENSE_HEADS = [
    f"{name}{kind}Head" for name in ("RetinaNet", "FCOS", "SSD", "SSDLite") for kind in ("", "Classification")
]
Detects = Callable[[Call, Family, list[Width | Unknown], Value], Value]
"""Told of each call of a detector: its family, its widths, and the targets."""


def _has_weights(call: Call) -> bool:
    given = call.optional(None, "weights") or call.optional(None, "pretrained") or call.optional(0)
    return isinstance(given, Symbol) or (isinstance(given, Const) and bool(given.value))


def _member(holder: Value | None, *names: str) -> Value | None:
    for name in names:
        if isinstance(holder, Instance):
            holder = holder.members.get(name)
        elif not isinstance(holder, Unknown):
            return None
    return holder


def _features(part: Instance, call: Call) -> Value:
    call.allow_any()
    return Symbol("torch.Tensor()", call.span)


def _auxiliary(result: Value) -> Value:
    if not isinstance(result, Scores):
        return result
    return Scores(replace(result.width, is_auxiliary=True), result.is_map, result.width.holder)


class Zoo:
    """Models of the model builders of torchvision and timm."""

    def __init__(self, layers: dict[str, Class], detects: Detects) -> None:
        self._layers, self._detects = layers, detects
        self._part = module_class("Part", _features)
        self.detectors: list[Instance] = []
        self.idle: list[tuple[Family, list[Width | Unknown], NodeSpan]] = []
        """The heads of detectors that were used without targets."""
        self.models: dict[str, Model] = {
            "timm.create_model": self._timm,
            "timm.*.create_model": self._timm,
            "torchvision.*.get_model": lambda call: self._by_name(call, 0),
            "torch.hub.load": lambda call: self._by_name(call, 1),
            "torchvision.*.FastRCNNPredictor": lambda call: self.holding(
                cls_score=sized_by(call, "FastRCNNPredictor", 1, "num_classes")
            ),
            "torchvision.*.MaskRCNNPredictor": lambda call: self.holding(
                mask_fcn_logits=sized_by(call, "MaskRCNNPredictor", 2, "num_classes")
            ),
            **{f"torchvision.*.{name}": partial(self._dense_head, name) for name in _DENSE_HEADS},
            **{f"torchvision.*.{name}": partial(self._pixel_head, name) for name in ("DeepLabHead", "FCNHead")},
        }
        # torchvision's builders have no argument that bears on a head but those that are asked for.
        self.models |= {name: allowing_any(model) for name, model in self.models.items() if name.startswith("torch")}

    def builder(self, name: str) -> Native | None:
        """A function or class of `torchvision.models`, by its own name."""
        found = self._builder(name)
        return found and Native(allowing_any(found.run))

    def _builder(self, name: str) -> Native | None:
        lower = name.lower()
        family = next((family for prefix, family in _DETECTORS.items() if lower.startswith(prefix)), None)
        if family and name in ("FasterRCNN", "MaskRCNN", "KeypointRCNN", "RetinaNet", "FCOS", "SSD"):
            return Native(
                lambda call: self._detector(
                    call, family, sized_by(call, name, 3 if name == "SSD" else 1, "num_classes")
                )
            )
        if name != lower or not re.search(r"\d|alexnet|googlenet|convnext_|swin_|maxvit_", name):
            return None  # a module of the package, or a class of weights
        if family:
            return Native(
                lambda call: self._detector(call, family, self._width(call, name, 2 if "keypoint" in name else 91))
            )
        if name.startswith(("fcn_", "deeplabv3_", "lraspp_")):
            return Native(partial(self._segmenter, name))
        head = next((head for pattern, head in _CLASSIFIERS.items() if re.match(pattern, name)), None)
        return head and Native(partial(self._classifier, name, *head))

    def _by_name(self, call: Call, position: int) -> Value:
        builder = self.builder(str(call.plain(position, "name" if position == 0 else "model")))
        return builder.run(replace(call, args=[])) if builder else Symbol("torchvision.model()", call.span)

    def _width(self, call: Call, name: str, default: int) -> Width:
        return replace(
            sized_by(call, name, None, "num_classes", default), pretrained=default if _has_weights(call) else None
        )

    def layer(self, width: Width, kind: str = "Linear") -> Instance:
        return Instance(self._layers[kind], Map({WIDTH: Entry(Const(width))}), width.holder)

    def holding(self, **members: Width | Value) -> Instance:
        held = {
            name: Entry(self.layer(member) if isinstance(member, Width) else member) for name, member in members.items()
        }
        return Instance(self._part, Map({**held}))

    def sequence(self, call: Call, head: Value, place: int | str, after: int = 0) -> Value:
        before = [Symbol("torch.nn.layers()") for _ in range(place if isinstance(place, int) else 0)]
        layers = [*before, head, *(call.invoke(self._layers["Identity"]) for _ in range(after))]
        return call.invoke(
            self._layers["Sequential"], *([Map({place: Entry(head)})] if isinstance(place, str) else layers)
        )

    def model(self, call: Call, forward: Callable[[Instance, Call], Value], **members: Value) -> Instance:
        model = Instance(module_class("Model", forward), Map(), call.span)
        put(call, model, **members, **{_STOCK: Const(tuple(members))})
        return model

    def scores(self, attribute: str, model: Instance, call: Call) -> Value:
        """With the stock head still in place, a layer under a name that the family does not use is idle."""
        result = call.invoke(model.members.get(attribute) or Unknown("its head was removed"), Symbol("torch.Tensor()"))
        stock = plain(model.members.get(_STOCK) or Const(()))
        for name, entry in model.members.entries.items():
            is_new = name not in stock and name in _HEAD_NAMES and isinstance(entry.value, Instance)
            if (
                is_new
                and isinstance(result, Scores)
                and result.width.entry is None
                and isinstance(call.invoke(entry.value, result), Scores)
            ):
                return Scores(replace(result.width, unused=(str(name), entry.key, attribute)), result.is_map, call.span)
        return result

    def _classifier(self, name: str, attribute: str, place: int | str | None, call: Call) -> Value:
        width, further = self._width(call, name, 1000), _AUXILIARY.get(name, ())
        head: Value = self.layer(width)
        head = head if place is None else self.sequence(call, head, place, 2 * name.startswith("squeezenet"))

        def forward(model: Instance, later: Call) -> Value:
            result = self.scores(attribute, model, later)
            if not isinstance(result, Scores):
                return result
            main = Scores(result.width, False, later.span)
            layers = {field: _member(model, holder, layer) for field, holder, layer in further}
            if not layers or getattr(model.members.get("aux_logits"), "value", True) is False:
                return main
            lost = Unknown("the auxiliary head was replaced", later.span)
            return Outputs(
                main, {key: _auxiliary(later.invoke(layer, main)) if layer else lost for key, layer in layers.items()}
            )

        holders: dict[str, Value] = {holder: self.holding(**{layer: width}) for _, holder, layer in further}
        # With weights, GoogLeNet's builder removes its auxiliary heads unless they are asked for.
        default = Const(name != "googlenet" or not width.pretrained)
        holders |= {"aux_logits": call.optional(None, "aux_logits") or default} if further else {}
        return self.model(call, forward, **{attribute: head}, **holders)

    def _timm(self, call: Call) -> Value:
        call.allow("pretrained", 1)
        call.allow(_TIMM_OPTIONS)
        given = call.required(0, "model_name")
        name = str(given.value) if isinstance(given, Const) else ""
        width = sized_by(
            call,
            "timm.create_model",
            None,
            "num_classes",
            None if re.search("in2[12]k|in12k|dino|clip", name) else 1000,
        )
        attribute = next((head_name for pattern, head_name in _TIMM_HEADS.items() if re.match(pattern, name)), None)

        def head_of(head_width: Width) -> Value:
            return (
                Symbol("torch.nn.layers()", head_width.holder)
                if head_width.value == 0 or "features_only" in call.kwargs
                else self.layer(head_width)
            )

        def reset(later: Call) -> Value:
            later.allow("global_pool", 1)
            put(
                later,
                model,
                **{attribute or "stock head": head_of(sized_by(later, "reset_classifier", 0, "num_classes"))},
            )
            return Const(None)

        def forward(instance: Instance, later: Call) -> Value:
            inner = _member(instance, attribute or "stock head", "fc")  # newer families keep it one level down
            if attribute is None and instance.members.entries.keys() & set(_HEAD_NAMES):
                return Unknown(f"it is not known which attribute is the head of {name or 'this model'}", call.span)
            return (
                later.invoke(inner, instance)
                if isinstance(inner, Instance)
                else self.scores(attribute or "stock head", instance, later)
            )

        model = self.model(call, forward, **{attribute or "stock head": head_of(width)}, reset_classifier=Native(reset))
        return model

    def _pixel_head(self, name: str, call: Call) -> Value:
        width = sized_by(call, name, 1, "num_classes" if name == "DeepLabHead" else "channels")
        return self.sequence(call, self.layer(width, "Conv2d"), 4)

    def _segmenter(self, name: str, call: Call) -> Value:
        layer = partial(self.layer, self._width(call, name, 21), "Conv2d")

        def forward(model: Instance, later: Call) -> Value:
            low = _member(model, "classifier", "low_classifier")
            main = later.invoke(low, model) if isinstance(low, Instance) else self.scores("classifier", model, later)
            outputs = Map({"out": Entry(main)}, later.span)
            if not isinstance(model.members.get("aux_classifier"), Const):
                outputs.entries["aux"] = Entry(_auxiliary(self.scores("aux_classifier", model, later)))
            return outputs

        head = (
            self.holding(low_classifier=layer(), high_classifier=layer())
            if name.startswith("lraspp")
            else self.sequence(call, layer(), 4)
        )
        asked = call.optional(None, "aux_loss") or Const(None)
        has_aux = not name.startswith("lraspp") and (_has_weights(call) or getattr(asked, "value", True))
        auxiliary = self.sequence(call, layer(), 4) if has_aux else Const(None)
        return self.model(call, forward, classifier=head, aux_classifier=auxiliary)

    def _dense_head(self, name: str, call: Call) -> Value:
        head = self.layer(sized_by(call, name, 2, "num_classes"))
        return head if "Classification" in name else self.holding(classification_head=head)

    def _detector(self, call: Call, family: Family, width: Width) -> Value:
        def forward(model: Instance, later: Call) -> Value:
            targets = later.optional(1, "targets")
            if targets:
                return self.detect(model, later, targets)
            self.idle.append((*self.heads(model), later.span))
            return Symbol("torch.Tensor()", later.span)

        box = call.optional(None, "box_predictor") or self.holding(cls_score=width)
        roi_heads = self.holding(
            box_predictor=box,
            mask_predictor=call.optional(None, "mask_predictor") or self.holding(mask_fcn_logits=width),
        )
        head = call.optional(None, "head") or self.holding(classification_head=width)
        self.detectors.append(self.model(call, forward, roi_heads=roi_heads, head=head, family=Const(family)))
        return self.detectors[-1]

    def detect(self, model: Instance, call: Call, targets: Value) -> Value:
        return self._detects(call, *self.heads(model), targets)

    def heads(self, model: Instance) -> tuple[Family, list[Width | Unknown]]:
        family: Family = plain(model.members.get("family") or Unknown("the model was changed"))
        layers = [_member(model, "roi_heads", "box_predictor", "cls_score")]
        if family.has_masks:
            layers.append(_member(model, "roi_heads", "mask_predictor", "mask_fcn_logits"))
        widths = [width_of(layer) or Unknown("its head is none of torchvision's", model.origin) for layer in layers]
        if not family.has_roi_heads:
            head = _member(model, "head", "classification_head")
            patched = head.members.entries.get("num_classes") if isinstance(head, Instance) else None
            width = width_of(head)
            widths = [
                Width("classification_head", "num_classes", patched, width.holder)
                if width and patched
                else width or Unknown("its head is none of torchvision's", model.origin)
            ]
        return family, widths
