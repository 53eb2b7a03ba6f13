"""The messages that follow when a checkpoint was trained on another number of classes."""

from __future__ import annotations

import re

from .diagnosis import CLASSES, UNKNOWN, Diagnosis, Rank
from .signatures import Scene, Sighting, Signature

OTHER_COUNT = "the checkpoint was trained on another number of classes than this model has"
KEEP_OR_FINE_TUNE = (
    "To resume or evaluate, use the classes that it was trained on; `adapt diff CHECKPOINT CONFIG` shows what changed. "
    "To learn other classes, fine-tune from it instead."
)
# These see the text without its spaces and underscores, which pastes lose or add.
_MISMATCH = re.compile(
    r"sizemismatchfor([\w.]{1,200}):copyingaparam(?:withshape|of)torch\.Size\(\[([\d,]{1,60})\]\)"
    r"[^\[]{1,80}\[([\d,]{1,60})\]"
)
_SCORES = re.compile(
    r"cls|class|convseg|score|logit|\.cv3\.\d\.2\.|model\.\d+\.m\.\d\.[wb]"
    r"|(?:^|\.)(?:fc\d?|heads?|(?:last)?linear|outc|final\w*|segmentationhead)(?:\.(?:\d+|fc|head|conv))*\.[wb]"
)


def squeezed(text: str) -> str:
    """The text without what a paste may lose or add."""
    return re.sub(r"[\s_\\`>]+", "", text)


def _differs_in_rows(saved: str, built: str) -> bool:
    one, other = saved.split(","), built.split(",")
    return one[0] != other[0] and one[1:] == other[1:]


def changed_head(text: str) -> re.Match[str] | None:
    """The first mismatch in the rows of a layer that gives scores. None if other sizes differ, as in another model."""
    found = list(_MISMATCH.finditer(squeezed(text)))
    heads = [match for match in found if _SCORES.search(match[1]) and _differs_in_rows(match[2], match[3])]
    is_other_model = any(re.search("backbone|encoder|features|layer\\d", match[1]) for match in found)
    return heads[0] if heads and not is_other_model else None


def blame_head(found: Diagnosis, scene: Scene) -> Diagnosis:
    """Refines a failure to load or to resume, if the mismatches around it are those of a changed count."""
    seen = scene.seen
    if head := changed_head(seen.before + seen.quote + seen.after) or changed_head(seen.quote + seen.after):
        saved, built = (shape.split(",")[0] for shape in head.group(2, 3))
        reason = f"The layer that gives the scores has {saved} rows in the checkpoint, and {built} in the model."
        return found.blaming(CLASSES, OTHER_COUNT, KEEP_OR_FINE_TUNE).because(reason)
    return found


def _is_in_optimizer(seen: Sighting) -> bool:
    """A resumed optimizer keeps the old shapes, and meets the new ones at its first step."""
    return bool(re.search(r"optim/?(?!/|izer|/?optimizer)[a-z]+\.py", squeezed(seen.before[-1500:])))


RESUMED_OPTIMIZER = Signature(
    "resumed-optimizer",
    Rank.FATAL,
    UNKNOWN,
    ("The size of tensor a ({old}) must match the size of tensor b ({new}) at non-singleton dimension 0",),
    "the optimizer's saved state does not fit the model, so the run resumes a checkpoint of another model",
    "If the number of classes has changed, fine-tune from the checkpoint instead of resuming it.",
    only_if=_is_in_optimizer,
    refine=blame_head,
    is_telling=False,
)
