"""Faults that raise nothing, but show in the losses or the scores."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from .diagnosis import Diagnosis
from .progress import divergence, is_early, line_of, losses_in
from .scan import Log
from .signatures import CALM_TRAINING, CLASSES, OTHER, UNKNOWN, Rank

_CROSS_ENTROPY = re.compile(r"(?<![a-z])(?:ce|nll|seg)(?![a-z])|celoss|entropy", re.IGNORECASE)
_TOTAL = re.compile(r"(?:(?:train|training|total|avg|running)[_/.]?)?loss", re.IGNORECASE)
_SCORE = r"\s*(\d{1,3}\.\d+|nan)\s*\|"
_TABLE = re.compile(r"\|\s*Class\s*\|\s*(?:IoU|Dice)\s*\|\s*Acc\s*\|")
_ROW = re.compile(rf"\|\s*([^|\n+]{{0,60}}[A-Za-z][^|\n+]{{0,60}})\|{_SCORE}{_SCORE}")
_AP = re.compile(r"Average Precision +\(AP\) @\[ IoU=0\.50:0\.95 \| area= +all \| maxDets= ?\d+ \] = (\d\.\d+)")


def _from_losses(log: Log) -> Iterator[Diagnosis]:
    first, last = losses_in(log.head), losses_in(log.tail)
    is_named = re.search(r"cross.?entropy", log.head, re.IGNORECASE)
    others_failed = any(
        math.isnan(own[0].value) for name, own in first.items() if re.search(r"box|reg|loc|iou|mse", name)
    )
    for name, readings in first.items():
        is_entropy, is_total = _CROSS_ENTROPY.search(name), _TOTAL.fullmatch(name)
        values = [own.value for own in (*readings, *last.get(name, ()))]
        quote = (line_of(log.head, readings[0]),)
        from_start = is_early(log.head[max(readings[0].end - 2000, 0) : readings[0].end]) is not False
        if not any(values) and len(readings) > 1 and (is_entropy or (is_total and from_start)):
            meaning = "the loss is exactly 0, as cross-entropy always is when the model has one output"
            advice = "Use two outputs (background and object), or one with a sigmoid and binary cross-entropy."
            yield Diagnosis(Rank.SYMPTOM, CLASSES, meaning, quote, (), advice)
        is_nan = math.isnan(values[0]) and not others_failed
        if is_nan and from_start and (is_entropy or (is_total and is_named)):
            meaning = "cross-entropy is nan from the start, as it is when every target is ignored"
            advice = "Compare the label values with ignore_index and reduce_zero_label."
            yield Diagnosis(Rank.SYMPTOM, CLASSES, meaning, quote, (), advice)
        if -math.inf < values[-1] < -1 and re.search(r"bce|binary.cross", log.head, re.IGNORECASE):
            meaning = "binary cross-entropy is negative, which takes targets outside 0..1"
            quote = (line_of(log.head, min(readings, key=lambda own: own.value)),)
            yield Diagnosis(Rank.SYMPTOM, CLASSES, meaning, quote, (), "Masks of 0 and 255 must become 0 and 1.")


def _from_scores(text: str) -> Iterator[Diagnosis]:
    tables = _TABLE.split(text)
    rows = list(_ROW.finditer(tables[-1])) if len(tables) > 1 else []
    if len(rows) > 1:
        quotes = tuple(" ".join(row[0].split()) for row in rows[:2])
        (overlap, accuracy), *rest = [(float(row[2]), float(row[3])) for row in rows]
        # Acc is nan for a class with no pixel in the labels. One such class among many is ordinary.
        if overlap >= 90 and all(math.isnan(own) for _, own in rest):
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
    scores = list(_AP.finditer(text))
    if scores and float(scores[-1][1]) < 0.005:
        advice = (
            "Draw some predictions. If the boxes are right, the categories are in another order in this split. If "
            "there are none, look for objects labelled 0 where 0 is background."
        )
        yield Diagnosis(Rank.HINT, UNKNOWN, "AP is near 0, which has many causes", (scores[-1][0],), (), advice)


def symptoms(log: Log) -> Iterator[Diagnosis]:
    yield from _from_losses(log)
    if line := divergence(log.tail):
        yield Diagnosis(Rank.SYMPTOM, OTHER, "training diverged", (line,), (), CALM_TRAINING)
    yield from _from_scores(log.tail)
