"""How Transformers shows in a log, and what its messages imply."""

from __future__ import annotations

import re

from ...core.logs.diagnosis import CLASSES, OTHER, Diagnosis, Rank
from ...core.logs.signatures import Scene, Signature
from ...core.logs.signs import LogSigns
from ...core.logs.tracebacks import LABEL_TABLE, CrashSite

_IN_ITS_LOSS = r"transformers[/\\](?:loss|models)[/\\]"
_PASS_THE_COUNT = (
    "Pass num_labels or id2label to from_pretrained: assigning them to model.config later resizes nothing."
)
_ALLOW_MISMATCH = "To train a new head of your own size, pass ignore_mismatched_sizes=True to from_pretrained."


def _by_traceback(found: Diagnosis, scene: Scene) -> Diagnosis:
    """A reshape also fails for a wrong picture size, but not beside the loss."""
    in_loss = any(re.search(r"(?i)loss|num_labels", frame.name + frame.source) for frame in scene.frames[-2:])
    return found if in_loss else found.blaming(OTHER, "a tensor does not have the shape that the model expects")


# fmt: off
_SIGNATURES = (
    Signature("count-and-names", Rank.FATAL, CLASSES, ("with an incompatible id to label map",),
              "num_labels is not the length of id2label", "Leave num_labels out: id2label alone sizes the head."),
    Signature("count-overridden", Rank.WARNING, CLASSES, ("which is incompatible to the id2label map of length",),
              "num_labels is not the length of id2label, so one of the two is dropped",
              "Leave num_labels out: id2label alone sizes the head."),
    Signature("count-argument", Rank.FATAL, CLASSES, ("got an unexpected keyword argument 'num_classes'",),
              "the count is called num_labels here, and not num_classes", "Rename that argument.",
              within=r"from_pretrained", is_telling=False),
    Signature("mismatched-sizes", Rank.FATAL, CLASSES, ("You set ignore_mismatched_sizes to False",),
              "the checkpoint has layers of another size, as its head has once num_labels is changed", _ALLOW_MISMATCH),
    Signature("mismatched-head", Rank.FATAL, CLASSES, ("Error(s) in loading state_dict for Linear",),
              "the checkpoint's head has another number of classes than num_labels", _ALLOW_MISMATCH,
              within=r"from_pretrained", is_telling=False),
    Signature("late-count", Rank.FATAL, CLASSES, ("shape '[-1, {count}]' is invalid for input of size",),
              "the config's num_labels is not the size of the head", _PASS_THE_COUNT,
              within=_IN_ITS_LOSS, refine=_by_traceback, is_telling=False),
    Signature("late-count-batch", Rank.FATAL, CLASSES,
              ("Expected input batch_size ({rows}) to match target batch_size",),
              "the scores were reshaped by a num_labels that is not the size of the head", _PASS_THE_COUNT,
              within=r"ForSequenceClassificationLoss", is_telling=False),
    Signature("one-label", Rank.FATAL, CLASSES, ("The number of labels should be greater than one",),
              "this segmenter cannot have one output", "The background is a class too: set num_labels to 2."),
    Signature("reduce-without-ignore", Rank.FATAL, CLASSES,
              ("If do_reduce_labels is True, ignore_index must be provided",),
              "the processor is to drop label 0, and has no value to turn it into",
              "Pass ignore_index=255 to the processor."),
    Signature("names-from-one", Rank.FATAL, CLASSES, ("KeyError: {label}",),
              "a predicted index has no entry in id2label", "Key id2label by the indices, from 0.",
              within=r"id2label\[", is_telling=False),
)
_SITES = (
    LABEL_TABLE._replace(in_name="denoising", in_source="denoising"),
    CrashSite("the matcher, which indexes scores by label", True, r"loss_?(?:for_?object|deformable|rt|d_?fine)"),
)
# fmt: on


def signs() -> LogSigns:
    """What `adapt explain` looks for."""
    return LogSigns(
        frames=r"transformers[/\\](?:models|loss|trainer|modeling_utils|configuration_utils|pipelines|image_processing)",
        signatures=_SIGNATURES,
        crash_sites=_SITES,
    )
