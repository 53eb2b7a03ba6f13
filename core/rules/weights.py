"""Lists of class weights against their heads."""

from __future__ import annotations

from collections.abc import Iterator

from ..changes import Assign, Repair
from ..evidence import Evidence, Stage, rule
from ..findings import Finding, Trust
from ..space import Setup, Weights
from ..values import items_of
from ..workspace.wording import counted
from .counts import weights_fit_names


def _resized(weights: Weights, classes: int) -> list[object] | None:
    """Equal weights carry no judgement about any one class, so their list can be given any length."""
    items = items_of(weights.setting.value)
    if items is None or (weights.length == classes and not weights.extra_is_conventional):
        return None
    per_class, extra = items[: len(items) - weights.extra], items[len(items) - weights.extra :]
    return per_class[:1] * classes + extra if per_class and per_class.count(per_class[0]) == len(per_class) else None


def _wrong_length(evidence: Evidence[Setup], group: list[Weights], classes: int) -> Finding:
    weights = group[0]
    resized, needed = _resized(weights, classes), classes + weights.extra
    reason = f"{counted(classes, 'class')}, then {weights.extra_name}" if weights.extra else "one for each class"
    changes = tuple(Assign(member.setting.address, resized) for member in group)
    settled = Trust.COUNTS | Trust.NAMES in evidence.trusted
    return Finding(
        "error",
        f"{weights.setting} has {counted(weights.length, 'weight')}, but its head needs {needed}: {reason}",
        [weights.on_mismatch.text, *([] if resized else [f"write {needed} weights, in the order of the class names"])],
        weights.setting.locate(),
        [Repair(f"resize the list to {needed} weights", changes)] if resized and settled else [],
        subject=weights.setting.key,
    )


@rule(Stage.LOSSES)
def class_weight_length(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A list of class weights has another length than its head has outputs.

    The loss stops at the first step. Heads that also score "background" or "no object" need one weight more than
    there are classes, and it comes last.

    Safe repair, if all classes have the same weight: resize the list. Weights that differ are yours to choose.
    """
    groups: dict[tuple[object, int], list[Weights]] = {}
    for weights in evidence.setup.weights:
        sizes = [head.size for head in weights.heads]
        classes = sum(filter(None, sizes))
        head_is_wrong = Trust.COUNTS not in evidence.trusted and weights_fit_names(evidence, weights)
        if None not in sizes and weights.length != classes + weights.extra and not head_is_wrong:
            # One variable often feeds several losses.
            groups.setdefault((weights.setting.span or weights.setting.key, classes), []).append(weights)
    for (_, classes), group in groups.items():
        yield _wrong_length(evidence, group, classes)
