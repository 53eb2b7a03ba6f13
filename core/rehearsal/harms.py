"""What the observer saw happen to labels, as the effects and the mishaps that rules report."""

from __future__ import annotations

from collections.abc import Iterator

from ..effects import Effect, Outcome, crash
from ..space import Cause, Mishap, Role
from ..workspace.files import Files
from . import events
from .events import Failure, LabelValue
from .places import locate, plain_location, tally_of

ON_GPU = '; on a GPU, perhaps "device-side assert triggered"'
_USUAL_VOIDS = (255, -1, -100)
_SILENT = {
    "background": (Outcome.AS_BACKGROUND, "is learnt as background, so such objects are never detected"),
    "wrapped": (Outcome.MISLEARNT, "counts from the end, and is learnt as another class"),
    "clamped": (Outcome.MISLEARNT, "is clamped, and is learnt as another class"),
    "no-output": (Outcome.MISLEARNT, "matches no output, so no class is learnt from it"),
    "not-binary": (Outcome.MISLEARNT, "is no target for a binary loss, which takes 0 to 1"),
}


def _told(failure: Failure) -> str:
    at = f" at {plain_location(failure.line)}" if failure.line else ""
    return f'{at} with "{failure.kind}{": " * bool(failure.text)}{failure.text}"'


def effect_of(label: LabelValue, role: Role) -> Effect | None:
    """What happens to a value that is neither learnt as a class nor ignored."""
    if label.failure and label.meaning == "swallowed":
        return Effect(Outcome.DROPPED, f"each such batch fails{_told(label.failure)}, and the program skips it")
    if label.failure:
        is_torchs = label.failure.kind in ("IndexError", "RuntimeError") and label.index is not None
        return crash(f"{role.value} stops{_told(label.failure)}{ON_GPU * is_torchs}")
    if label.meaning not in _SILENT:
        return None
    outcome, what = _SILENT[label.meaning]
    if role is Role.VALIDATION:
        return Effect(outcome, f"validation runs without a message, but no prediction can match label {label.value}")
    return Effect(outcome, f"training runs without a message, but label {label.value} {what}")


def _without_index(head: events.Head, told: events.Split, files: Files) -> Iterator[Mishap]:
    """Harm that no index beyond the head accounts for."""
    for failure, found in told.unloadable:
        effect = crash(f"{told.role} stops{_told(failure)}")
        yield Mishap(Cause.UNLOADABLE, (), tally_of(found, told.place), effect, locate(failure.line, files))
    for label in told.values:
        if label.index is None and (effect := effect_of(label, Role(told.role))):
            cause, line = (Cause.FAILS, label.failure.line) if label.failure else (Cause.NO_OUTPUT, head.place)
            yield Mishap(cause, (label.value,), tally_of(label.tally, told.place), effect, locate(line, files))


def _is_marker(head: events.Head, label: LabelValue) -> bool:
    """Whether a value is one that people use for "unlabelled", or that the loss was told to ignore."""
    is_told = head.ignore is not None and head.ignore in (label.index, label.value)
    return is_told or label.value in _USUAL_VOIDS or (label.value == 0 and head.labels == "masks")


def _ignored(head: events.Head, told: events.Split, files: Files) -> Iterator[Mishap]:
    for label in told.values:
        if label.meaning == "ignored" and not _is_marker(head, label):
            line = head.place if told.role == "training" else told.place
            yield Mishap(Cause.IGNORED, (label.value,), tally_of(label.tally, told.place), None, locate(line, files))


def _merged(head: events.Head, told: events.Split, files: Files) -> Iterator[Mishap]:
    first_at: dict[int | None, int] = {}
    for label in told.values:
        tally = tally_of(label.tally, told.place)
        twin = first_at.setdefault(label.index, label.value) if label.meaning == "class" else label.value
        if twin != label.value and head.size > 1:
            yield Mishap(Cause.MERGED, (label.value, twin), tally, None, locate(head.place, files))


def _in_masks(told: events.Split) -> Iterator[Mishap]:
    """What the dataset itself does to the stored values."""
    made = {stored.label for stored in told.stored}
    if not made or None in made:
        return
    ignored = {label.value for label in told.values if label.meaning == "ignored"}
    voided = [stored for stored in told.stored if stored.label in ignored]
    # A table of ids leaves many out on purpose. A dataset that passes all others on is hiding a stray.
    if all(stored.label == stored.value for stored in told.stored if stored not in voided):
        for stored in voided:
            if isinstance(stored.value, int) and stored.value not in (stored.label, 0, *_USUAL_VOIDS):
                yield Mishap(Cause.VOIDED, (stored.value, stored.label), tally_of(stored.tally, told.place))
    for label in told.values:
        if label.value not in {*made, *ignored, *_USUAL_VOIDS, 0}:  # padding is 0 or a void
            yield Mishap(Cause.INVENTED, (label.value,), tally_of(label.tally, told.place))


def _renumbered(told: events.Split, training: events.Split, files: Files) -> Iterator[Mishap]:
    """The same kind of dataset gives the same values, which validation takes for other outputs than training does."""
    trained = {label.value: label.index for label in training.values if label.meaning == "class"}
    used = [label for label in told.values if label.meaning != "ignored"]
    if told.dataset == training.dataset and all(label.value in trained for label in used):
        for label in used:
            if label.index not in (None, trained[label.value]):
                values, tally = (label.value, trained[label.value], label.index), tally_of(label.tally, told.place)
                yield Mishap(Cause.RENUMBERED, values, tally, None, locate(told.place, files))


def mishaps_of(head: events.Head, told: events.Split, training: events.Split, files: Files) -> tuple[Mishap, ...]:
    """All that went wrong in one split, and that the shared rules cannot tell from its indices."""
    own = _merged(head, told, files) if told is training else _renumbered(told, training, files)
    in_masks = _in_masks(told) if head.labels == "masks" else ()
    return *_without_index(head, told, files), *_ignored(head, told, files), *in_masks, *own
