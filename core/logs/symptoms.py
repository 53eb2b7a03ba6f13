"""Faults that raise nothing, but show in the losses or the scores."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from .causes import CALM_TRAINING
from .diagnosis import CLASSES, OTHER, UNKNOWN, Diagnosis, Rank
from .progress import ProgressLine, divergence, is_early, line_of, losses_in
from .scan import Log

_CROSS_ENTROPY = re.compile(r"(?<![a-z])(?:ce|nll|seg)(?![a-z])|celoss|entropy", re.IGNORECASE)
_TOTAL = re.compile(r"(?:(?:train|training|total|avg|running)[_/.]?)?loss", re.IGNORECASE)
_SCORE = r"\s*(\d{1,3}\.\d+|nan)\s*\|"
_TABLE = re.compile(r"\|\s*Class\s*\|\s*(?:IoU|Dice)\s*\|\s*Acc\s*\|")
_ROW = re.compile(rf"\|\s*([^|\n+]{{0,60}}[A-Za-z][^|\n+]{{0,60}})\|{_SCORE}{_SCORE}")
_AP = re.compile(r"Average Precision +\(AP\) @\[ IoU=0\.50:0\.95 \| area= +all \| maxDets= ?\d+ \] = (\d\.\d+)")

_ZERO_LOSS = Diagnosis(
    Rank.SYMPTOM,
    CLASSES,
    "the loss is exactly 0, as cross-entropy always is when the model has one output",
    advice="Use two outputs (background and object), or one with a sigmoid and binary cross-entropy.",
)
_NAN_LOSS = Diagnosis(
    Rank.SYMPTOM,
    CLASSES,
    "cross-entropy is nan from the start, as it is when every target is ignored",
    advice="Compare the label values with ignore_index and reduce_zero_label.",
)
_NEGATIVE_LOSS = Diagnosis(
    Rank.SYMPTOM,
    CLASSES,
    "binary cross-entropy is negative, which takes targets outside 0..1",
    advice="Masks of 0 and 255 must become 0 and 1.",
)


def _from_one_loss(
    log: Log, name: str, lines: list[ProgressLine], later: list[ProgressLine], others_failed: bool
) -> Iterator[Diagnosis]:
    values = [line.value for line in (*lines, *later)]
    quote = (line_of(log.head, lines[0]),)
    is_entropy, is_total = bool(_CROSS_ENTROPY.search(name)), bool(_TOTAL.fullmatch(name))
    from_start = is_early(log.head[max(lines[0].end - 2000, 0) : lines[0].end]) is not False
    is_always_zero = len(lines) > 1 and not any(values)
    if is_always_zero and (is_entropy or (is_total and from_start)):
        yield _ZERO_LOSS._replace(quotes=quote)
    if math.isnan(values[0]) and from_start and not others_failed and _may_be_cross_entropy(name, log):
        yield _NAN_LOSS._replace(quotes=quote)


def _may_be_cross_entropy(name: str, log: Log) -> bool:
    return bool(_CROSS_ENTROPY.search(name) or (_TOTAL.fullmatch(name) and re.search(r"(?i)cross.?entropy", log.head)))


def _from_losses(log: Log) -> Iterator[Diagnosis]:
    first, last = losses_in(log.head), losses_in(log.tail)
    others_failed = any(
        math.isnan(lines[0].value) for name, lines in first.items() if re.search(r"box|reg|loc|iou|mse", name)
    )
    for name, lines in first.items():
        yield from _from_one_loss(log, name, lines, last.get(name, []), others_failed)
        if -math.inf < last.get(name, lines)[-1].value < -1 and re.search(r"(?i)bce|binary.cross", log.head):
            yield _NEGATIVE_LOSS._replace(quotes=(line_of(log.head, min(lines, key=lambda line: line.value)),))


def _from_class_scores(text: str) -> Iterator[Diagnosis]:
    tables = _TABLE.split(text)
    rows = list(_ROW.finditer(tables[-1])) if len(tables) > 1 else []
    if len(rows) > 1:
        quotes = tuple(" ".join(row[0].split()) for row in rows[:2])
        (overlap, accuracy), *rest = [(float(row[2]), float(row[3])) for row in rows]
        # Acc is nan for a class with no pixel in the labels. One such class among many is ordinary.
        if overlap >= 90 and all(math.isnan(other) for _, other in rest):
            meaning = "only the first class occurs in the labels that are scored"
            reason = (
                "Either the masks hold 0 and 255, and 255 is ignored; or reduce_zero_label drops the background, and "
                "the whole image is predicted as the object."
            )
            yield Diagnosis(Rank.SYMPTOM, CLASSES, meaning, quotes, (reason,))
        elif len(rest) == 1 and not accuracy > 0 and rest[0][1] >= 99.9:
            meaning = "the whole image is predicted as foreground"
            reason = "That happens when reduce_zero_label makes training ignore the background."
            yield Diagnosis(Rank.SYMPTOM, CLASSES, meaning, quotes, (reason,))


def _from_average_precision(text: str) -> Iterator[Diagnosis]:
    scores = list(_AP.finditer(text))
    if scores and float(scores[-1][1]) < 0.005:
        advice = (
            "Draw some predictions. If the boxes are right, the categories are in another order in this split. If "
            "there are none, look for objects labelled 0 where 0 is background."
        )
        yield Diagnosis(Rank.HINT, UNKNOWN, "AP is near 0, which has many causes", (scores[-1][0],), (), advice)


def symptoms(log: Log) -> Iterator[Diagnosis]:
    """The faults that a log's losses and scores show."""
    yield from _from_losses(log)
    if line := divergence(log.tail):
        yield Diagnosis(Rank.SYMPTOM, OTHER, "training diverged", (line,), (), CALM_TRAINING)
    yield from _from_class_scores(log.tail)
    yield from _from_average_precision(log.tail)
