"""How Detectron2 shows in a log, and what its messages imply."""

from __future__ import annotations

from ...core.logs.causes import WIDE_HEAD, by_label, by_prediction
from ...core.logs.diagnosis import CLASSES, UNKNOWN, Rank
from ...core.logs.signatures import Signature
from ...core.logs.signs import LogSigns
from ..shared.yacs.log_signs import CONFIG_PATTERNS

# fmt: off
_SIGNATURES = (
    Signature("prediction", Rank.FATAL, CLASSES,
              ("A prediction has class={label}, but the dataset only has {count} classes",
               "A prediction has category_id={label}"), WIDE_HEAD,
              "If the head is right, see that the evaluator is given the dataset that you trained for.",
              refine=by_prediction),
    Signature("prediction-key", Rank.FATAL, CLASSES, ("KeyError: {label}",), WIDE_HEAD, within=r"eval_?predictions",
              refine=by_prediction),
    Signature("category-id", Rank.FATAL, CLASSES,
              ("Got an invalid category_id={label} for a dataset of {count} classes",),
              "your dataset dicts hold a category_id outside 0..N-1", refine=by_label),
    Signature("undeclared", Rank.FATAL, CLASSES, ("Encountered category_id={label} but this id does not exist",),
              "an annotation has a category_id that its file's `categories` does not declare",
              "Declare it, or correct the annotations. If it is just outside the declared ids, all may be off by one."),
    Signature("names-differ", Rank.FATAL, CLASSES, ("Datasets have different metadata 'thing_classes'",),
              "the training sets do not have the same class names in the same order"),
    Signature("names-set-twice", Rank.FATAL, CLASSES,
              ("Attribute 'thing_classes' in the metadata of", "Attribute 'stuff_classes' in the metadata of",
               "Attribute 'thing_dataset_id_to_contiguous_id' in the metadata of"),
              "a dataset was given classes twice, and the two lists differ",
              "A COCO file's own categories, in the order of their ids, are one of the two. In a notebook, restart the "
              "kernel after changing them."),
    Signature("remapped", Rank.HARMLESS, UNKNOWN, ("Category ids in annotations are not in [1, #categories]",),
              "This warning is harmless: Detectron2 renumbers the ids itself."),
)
# fmt: on


def signs() -> LogSigns:
    """What `adapt explain` looks for."""
    return LogSigns(
        frames=r"detectron2/|detectron2[\w-]{1,20}/(?:projects|tools)/"
        r"|d2\.(?:utils|data|engine|evaluation|checkpoint|modeling|solver|config|trainer)\b",
        mentions=r"detectron2(?:\]|\.[a-z]+\.| INFO)|DefaultTrainer\(cfg|MODEL\.ROI_HEADS\.NUM_CLASSES",
        signatures=_SIGNATURES,
        config_patterns=CONFIG_PATTERNS,
    )
