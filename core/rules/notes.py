"""Things that are no fault, but are worth knowing."""

from __future__ import annotations

from collections.abc import Iterator

from ..evidence import Evidence, Stage, rule
from ..findings import Finding, Trust
from ..space import Role, Setup, Unread
from ..workspace.location import display_path
from ..workspace.wording import quoted


@rule(Stage.NOTES, needs=Trust.NAMES)
def labels_left_out(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The annotations have classes that the class list leaves out.

    This is the usual way to train on fewer classes, so it is only a note. The objects are treated as background.
    """
    left: list[str] = []
    for reading in evidence.training:
        if reading.split.names:
            trained = {*reading.split.names.values, *(category.name for category in reading.kept)}
            left += [name for name, tally in reading.uses_by_name.items() if tally.count and name not in trained]
    if left:
        yield Finding("note", f"annotations of {quoted(left)} are not trained, because the class list leaves them out")


def _few_ids(evidence: Evidence[Setup]) -> str | None:
    used = {index for reading in evidence.training if reading.is_numeric for index in reading.indices.values()}
    if not used or used != set(range(len(used))) or len(used) >= 40:
        return None
    return f"the labels use only {f'the ids 0 to {len(used) - 1}' if len(used) > 1 else 'the id 0'}"


def _other_path(evidence: Evidence[Setup]) -> str | None:
    paths = [display_path(split.source.where) for split in evidence.setup.with_role(Role.TRAIN) if split.source]
    if not paths or evidence.training or any("coco" in path.lower() for path in paths):
        return None
    return f"{paths[0]} does not look like COCO"


@rule(Stage.NOTES, needs=Trust.NAMES)
def coco_names_on_other_data(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The class names are COCO's 80, and the data does not look like COCO.

    Either its labels use only the first few ids, or it could not be read and its path does not mention COCO. If the
    names are a default that you forgot, training runs, and calls your classes "person", "bicycle" and "car".
    """
    names = evidence.names
    if names is None or names.from_labels or len(names.values) != 80:
        return
    is_coco = names.stock or names.values[:3] == ("person", "bicycle", "car")
    if is_coco and (sign := _few_ids(evidence) or _other_path(evidence)):
        details = [f"if your data has classes of its own, set {names.setting.key}"]
        yield Finding("note", f"the class names are COCO's 80, but {sign}", details, names.setting.locate())


@rule(Stage.NOTES, needs=Trust.NAMES | Trust.IDS | Trust.COVERAGE | Trust.COUNTS)
def class_without_labels(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A class has no label in the training set.

    Training is sound, but the model cannot learn that class.
    """
    if evidence.names and evidence.all_read:
        used = {index for reading in evidence.training for index in reading.indices.values()} | evidence.ignored
        used |= set(range(evidence.setup.first_index))
        taught = {name for index, name in enumerate(evidence.names.values) if index in used}
        if empty := [name for name in evidence.names.values if name and name not in taught]:
            yield Finding("note", f"the training set has no label of {quoted(empty)}")


@rule(Stage.NOTES)
def not_read(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """Something could not be read without running code, or was assumed.

    What is unknown is no fault, but it is not clean either: if it is the class count or the labels, the result is
    marked as incomplete, and `--strict` fails on it. The note points at the line where the reading stopped.
    """
    causes: dict[object, Unread] = {}
    for part in evidence.setup.unread:  # one line that stopped the reading is reported once
        causes.setdefault((part.cause or part.message, part.locations), part)
    for part in causes.values():
        option = "--names FILE" if part.about == "names" else "--labels [SPLIT=]PATH"
        advice = [f"to have them checked all the same, pass {option}"] if part.about else []
        yield Finding("note", part.message, advice, part.locations)
