"""Faults in how a model is told its classes."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.changes import Move, Repair
from ...core.effects import Outcome
from ...core.evidence import Evidence, Stage, rule
from ...core.findings import Finding, Trust
from ...core.space import locate_all
from ..shared.torch_reader import rules as torch_rules
from .folder_rules import FOLDER_RULES
from .mask_rules import MASK_RULES
from .name_rules import id2label_misnames
from .settings import TransformersSetup, names_by_key

_MISMATCH = "ignore_mismatched_sizes=True"


@rule(Stage.CONFIG)
def count_argument_unknown(evidence: Evidence[TransformersSetup]) -> Iterator[Finding]:
    """A Transformers model's `from_pretrained` is given `num_classes`, which is the name that other libraries use.

    It stops with a TypeError.

    Safe repair: call it `num_labels`.
    """
    head = evidence.setup.head
    if not head or not (wrong := head.unknown_argument):
        return
    is_only_count = type(wrong.value) is int and not head.every_id2label and not any(one.written for one in head.counts)
    renaming = Move(wrong.address, (*wrong.address[:-1], "num_labels"))
    yield Finding(
        "error",
        "from_pretrained is given num_classes, but Transformers calls the count num_labels",
        ["loading the model stops with a TypeError", *([] if is_only_count else ["pass num_labels or id2label alone"])],
        wrong.locate(),
        [Repair("pass it as num_labels", (renaming, *head.loading_changes(wrong.value)))] if is_only_count else [],
        spoils=Trust.COUNTS | Trust.IDS,
    )


@rule(Stage.CONFIG)
def count_and_names_disagree(evidence: Evidence[TransformersSetup]) -> Iterator[Finding]:
    """`num_labels` is not the length of `id2label`.

    Transformers 4 stops if both are passed to `from_pretrained`. Otherwise the later one wins, and if that is
    `num_labels`, the names are replaced by `LABEL_0`, `LABEL_1` and so on.

    Repair: set `num_labels` to the number of names. It is safe if all labels were read, and fit.
    """
    head = evidence.setup.head
    if not head or not head.disagreement:
        return
    count, names, effect = head.disagreement
    size = len(named := names_by_key(names.value) or {})
    changes = (count.assign(size), *head.loading_changes(size))
    yield Finding(
        "error" if effect.outcome is Outcome.CRASH else "warning",
        f"num_labels is {count.value}, but id2label has {len(names.value or ())} names",
        [effect.text, "give id2label one name for each index, and leave num_labels out"],
        locate_all([count, names]),
        [Repair(f"set num_labels to {size}", changes, is_guess=not evidence.all_read)] if named else [],
        spoils=Trust.COUNTS if effect.outcome is Outcome.CRASH else Trust.NOTHING,
    )


@rule(Stage.LOSSES, needs=Trust.COUNTS)
def count_set_after_loading(evidence: Evidence[TransformersSetup]) -> Iterator[Finding]:
    """`num_labels` or `id2label` is assigned to a model's config after the model was built, and has another length.

    The head keeps its size. Most losses then stop; SegFormer and Conditional DETR train on, with the old head. Either
    way the saved model no longer loads.

    Repair: pass the count to `from_pretrained`. It is safe if all labels were read, and fit.
    """
    head = evidence.setup.head
    if not head or not head.late or not head.late_size:
        return
    if head.size is None and head.late is head.names:
        return  # the checkpoint may well have so many, and then they are only renamed
    changes = head.resized(head.late_size, ())
    yield Finding(
        "error" if head.on_late and head.size else "warning",
        f"{head.late.key} is assigned after the model is built, which does not give the head {head.late_size} labels"
        + (f": it keeps {head.size}" if head.size else ""),
        [
            head.on_late.text if head.on_late and head.size else "the saved config then does not fit the saved head",
            "pass the count to from_pretrained",
        ],
        head.late.locate(),
        [Repair(f"build the model with {head.late_size} labels", tuple(changes), is_guess=not evidence.all_read)],
        spoils=Trust.COUNTS,
    )


@rule(Stage.LOSSES, needs=Trust.COUNTS)
def mismatched_sizes_not_allowed(evidence: Evidence[TransformersSetup]) -> Iterator[Finding]:
    """The checkpoint has a head for another number of labels, and `from_pretrained` is not told to drop it.

    Loading stops.

    Safe repair: pass `ignore_mismatched_sizes=True`. The head then starts afresh, and the other weights are kept.
    """
    head, count = evidence.setup.head, evidence.setup.main_count
    if not (head and count and head.size and head.weights and head.weights.heads and head.weights.count):
        return
    if (changes := head.loading_changes(head.size)) and not (head.allows_mismatch and head.allows_mismatch.unknown):
        yield Finding(
            "error",
            f"{count.setting} is {head.size}, but the head of {head.weights.name} has {head.weights.count} labels",
            ["from_pretrained stops on the weights that do not fit", count.fixed_because or f"pass {_MISMATCH}"],
            count.setting.locate(),
            [] if count.fixed_because else [Repair(f"pass {_MISMATCH}", tuple(changes))],
        )


RULES = (
    count_argument_unknown,
    count_and_names_disagree,
    *FOLDER_RULES,
    *MASK_RULES,
    id2label_misnames,
    count_set_after_loading,
    mismatched_sizes_not_allowed,
    *torch_rules.RULES,
)
