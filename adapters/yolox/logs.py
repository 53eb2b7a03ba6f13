"""How YOLOX shows in a log, and what its messages imply."""

from __future__ import annotations

import re
from collections.abc import Callable

from ...core.logs.causes import WIDE_HEAD
from ...core.logs.checkpoints import squeezed
from ...core.logs.diagnosis import CLASSES, UNKNOWN, Rank
from ...core.logs.signatures import Sighting, Signature
from ...core.logs.signs import PYTHON_PATH, LogSigns
from ...core.logs.tracebacks import CrashSite, last_traceback

_NAMES_FOR_DRAWING = (
    "Training never reads COCO_CLASSES. Write your classes there, in the order of their sorted category ids, with a "
    "comma after each."
)


def _raised_by(code: str) -> Callable[[Sighting], bool]:
    """A test for the end of a traceback, without its spaces and underscores. loguru prints values after each line."""
    return lambda seen: bool(re.search(code, squeezed(last_traceback(seen.before)[-2000:])))


# fmt: off
_SIGNATURES = (
    Signature("label-beyond-head", Rank.FATAL, CLASSES, ("Class values must be smaller than num_classes",),
              "a label's index is num_classes or more",
              "Count every entry of `categories`, even one that no annotation uses: exports often add one with id 0.",
              only_if=_raised_by(r"gtclasses\.to\(|ingetassignments")),
    Signature("predicted-index", Rank.FATAL, CLASSES, ("IndexError: list index out of range",), WIDE_HEAD,
              "Either num_classes is too large, as when it stays at 80, or the validation file lists fewer categories "
              "than the training file.", only_if=_raised_by(r"dataset\.classids\[")),
    Signature("voc-results", Rank.FATAL, CLASSES, ("IndexError: list index out of range",),
              "VOC_CLASSES has more names than num_classes",
              "Write your classes into yolox/data/datasets/voc_classes.py, and set num_classes to their number.",
              only_if=_raised_by(r"allboxes\[clsind\]")),
    Signature("undeclared-id", Rank.FATAL, CLASSES, ("ValueError: {id...} is not in list",),
              "an annotation has a category_id that its file's `categories` does not declare",
              "Declare it, or correct the annotations. An id in quotes is not the same as that number.",
              only_if=_raised_by(r"classids\.index\(")),
    Signature("voc-name", Rank.FATAL, CLASSES, ("KeyError:",), "an object's name is not in VOC_CLASSES",
              "The list is in yolox/data/datasets/voc_classes.py. Case counts, and a single name needs a comma after "
              "it. If the traceback shows site-packages, your edit is not the one in use: run `pip install -e .`.",
              only_if=_raised_by(r"classtoind\[")),
    Signature("drawn-name", Rank.FATAL, CLASSES, ("IndexError: tuple index out of range", "string index out of range"),
              "the model predicted a class that the list of names for drawing lacks", _NAMES_FOR_DRAWING,
              only_if=_raised_by(r"classnames\[clsid\]")),
    Signature("drawn-colour", Rank.FATAL, CLASSES, ("is out of bounds for axis 0 with size 80",),
              "the table of colours for drawing ends at 80 classes",
              "The model is sound. Add colours in yolox/utils/visualize.py, or take the index modulo 80.",
              only_if=_raised_by(r"COLORS\[")),
    Signature("no-exp", Rank.FATAL, UNKNOWN, ("doesn't contains class named 'Exp'",),
              "the Exp file could not be imported, and YOLOX words every such failure in this way",
              "The real error is the first one of the traceback. Check the path after -f too."),
    Signature("head-skipped", Rank.HARMLESS, UNKNOWN, ("Shape of head.cls_preds.0.weight in checkpoint is",),
              "This warning is harmless: the last layer is learnt afresh, as is normal in fine-tuning."),
)
_ASSIGNMENT = CrashSite(
    "the assignment of boxes to anchors, which makes one-hot vectors of the labels", True,
    r"yolo_?head\.py in get_?(?:assignments|losses)", None,
)
# fmt: on


def _trailing_count(text: str) -> list[str]:
    """The count that the command gave, from the line in which the trainer logs its arguments."""
    found = re.search(r"opts=\[[^\]]{0,500}'num_classes', '(\d{1,6})'", text)
    return ["num_classes", found[1]] if found else []


def signs() -> LogSigns:
    """What `adapt explain` looks for."""
    return LogSigns(
        frames=r"(?<![\w-])yolox/(?:core|data|evaluators|exp|models|utils|tools)/",
        mentions=r"(?<![\w.])yolox\.(?:core|data|evaluators|utils)\.|YOLOX_outputs",
        signatures=_SIGNATURES,
        crash_sites=(_ASSIGNMENT,),
        config_patterns=(rf"(?:exp_file[ =]|\s-f )['\"]?{PYTHON_PATH}", rf"ImportError: {PYTHON_PATH} doesn"),
        needs_config=True,
        training_arguments=_trailing_count,
    )
