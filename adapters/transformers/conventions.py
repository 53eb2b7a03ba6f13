"""How each kind of head counts its classes, and what it does with a label that does not fit."""

from __future__ import annotations

import re
from enum import Enum
from typing import NamedTuple

from ...core.effects import Effect, Outcome, Overflow, When, crash
from ...core.space import Background
from ..shared.heads import ON_GPU
from ..shared.set_prediction import MATCHER, MATCHER_STOPS, NO_OBJECT
from ..shared.torch_reader.conventions import CROSS_ENTROPY_OVERFLOW, Family

DEFAULT_COUNT = 2
"""That of a config without names, such as a bare backbone's."""
VOID = 255
IGNORED_BY_CLASSIFIERS = -100


class Task(Enum):
    """What a head predicts. Each value is the pattern for the end of its models' class names."""

    CLASSES = "For(Image|Sequence|Token|Audio|Video)Classification"
    PIXELS = "ForSemanticSegmentation"
    BOXES = "For(ObjectDetection|Segmentation)"
    MASKS = "For(Universal|Instance)Segmentation"


class HeadKind(NamedTuple):
    """One way in which a model's own loss treats labels."""

    task: Task
    overflow: Overflow
    on_late_count: Effect | None = None
    """What the loss does if the config's count is not the head's. None if it goes by the head."""
    background: Background = Background.NONE
    ignore_key: str | None = None
    """The setting of the config that holds the value for "unlabelled"."""
    one_output_is_binary: bool = False

    @property
    def family(self) -> Family | None:
        """Set for the models that match queries to objects."""
        is_matched = self.task in (Task.BOXES, Task.MASKS)
        return Family(self.task.name.lower(), self.background, self.overflow) if is_matched else None


RESHAPE_STOPS = crash("the model's own loss reshapes the scores by num_labels, and stops at the first step")
_REGRESSION = Effect(Outcome.MISLEARNT, "training runs without a message, but one output makes it a regression")
_EMBEDDING_STOPS = crash('training stops with "index out of range in self", in the embedding of labels' + ON_GPU)
_STOPS_OR_LOSES = crash('training stops, or takes index {size} for "no object", depending on the checkpoint')
_WEIGHTS_STOP = crash('the loss stops with "weight tensor should be defined either for all or no classes"')
_SIZES_STOP = crash('the loss stops with "The size of tensor a must match the size of tensor b"')

CLASSIFIER = HeadKind(
    Task.CLASSES,
    Overflow(CROSS_ENTROPY_OVERFLOW.usual, (When.ABOVE_SINGLE_OUTPUT, _REGRESSION), CROSS_ENTROPY_OVERFLOW.cited),
    RESHAPE_STOPS,
)
_SEGMENTER = HeadKind(Task.PIXELS, CROSS_ENTROPY_OVERFLOW, ignore_key="semantic_loss_ignore_index")
_SEGFORMER = _SEGMENTER._replace(one_output_is_binary=True)
_SOFTMAX = HeadKind(Task.BOXES, NO_OBJECT, _WEIGHTS_STOP, Background.AFTER_LAST)
_SIGMOID = HeadKind(Task.BOXES, MATCHER)
_DENOISING = HeadKind(Task.BOXES, Overflow(_EMBEDDING_STOPS, (When.ALL_ARE_COUNT, MATCHER_STOPS)), _SIZES_STOP)
_QUERY_MASKS = HeadKind(Task.MASKS, NO_OBJECT, None, Background.AFTER_LAST)
_KINDS = {
    (Task.PIXELS, "segformer"): _SEGFORMER,
    (Task.PIXELS, "upernet"): _SEGMENTER._replace(ignore_key="loss_ignore_index"),
    **{(Task.PIXELS, name): _SEGMENTER for name in "beit data2vecvision dpt mobilenetv2 mobilevit mobilevitv2".split()},
    **{(Task.BOXES, name): _SOFTMAX for name in ("detr", "tabletransformer", "yolos")},
    **{(Task.BOXES, name): _SIGMOID for name in ("conditionaldetr", "deformabledetr", "dabdetr", "lwdetr", "rfdetr")},
    **{(Task.BOXES, name): _DENOISING for name in ("rtdetr", "rtdetrv2", "dfine", "deimv2")},
    **{(Task.MASKS, name): _QUERY_MASKS for name in ("maskformer", "mask2former", "oneformer", "eomt", "eomtdinov3")},
}
_OF_ANY_MODEL = {
    Task.PIXELS: _SEGFORMER,
    Task.BOXES: HeadKind(Task.BOXES, Overflow(MATCHER_STOPS, (When.ALL_ARE_COUNT, _STOPS_OR_LOSES))),
    Task.MASKS: _QUERY_MASKS,
}


def task_of(class_name: str) -> Task | None:
    """What a model of this class predicts. None for a backbone, and for a head that has no classes."""
    return next((task for task in Task if re.fullmatch(rf"(?!TF|Flax)\w+{task.value}", class_name)), None)


def plain_type(name: str) -> str:
    """A `model_type`, or the start of a class name, in one spelling.

    >>> plain_type("rt_detr_v2"), plain_type("RTDetrV2")
    ('rtdetrv2', 'rtdetrv2')
    """
    return re.sub(r"[-_]", "", name).lower()


def kind_of(task: Task, model_type: str | None) -> HeadKind | None:
    """None for a model whose loss is not known. Without a type, it is what all models of the task have in common."""
    if task is Task.CLASSES:
        return CLASSIFIER
    return _OF_ANY_MODEL[task] if model_type is None else _KINDS.get((task, plain_type(model_type)))
