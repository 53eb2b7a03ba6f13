"""From a path to its classes: whatever `diff` compares."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace

from .. import adapters
from ..core.artifacts.loading import saved_classes
from ..core.artifacts.opening import is_artifact
from ..core.check.examine import Examination, Project
from ..core.compare.lock_file import Entry, Key, entries_for, key_of, read_lock
from ..core.compare.sides import Side
from ..core.readers.coco import CocoFile
from ..core.show.dataset import BareDataset, class_list, may_be_dataset, read_dataset
from ..core.show.dataset_facts import placeholders
from ..core.show.rosters import by_id, roster_of
from ..core.space import Role
from ..core.workspace.files import Files
from ..core.workspace.location import Refusal, display_path
from ..core.workspace.wording import as_typed, listed
from .session import Job, Session

KINDS = {
    "coco": "COCO annotations",
    "panoptic": "COCO panoptic annotations",
    "yolo": "YOLO text labels",
    "masks": "index masks",
    "voc": "VOC XML files",
    "dota": "DOTA text labels",
    "labelme": "labelme's JSON files",
    "folders": "class folders",
    "table": "a table of labels",
    "names": "a class list",
}


def category_order(framework: str | None) -> str | None:
    """How a framework numbers the categories of a COCO file, if it decides that."""
    counting = adapters.by_name(framework).counting if framework else None
    return counting and counting.category_order


def of_model(path: str) -> Side:
    """A checkpoint, an export or a model's folder. Raises Refusal."""
    adapter, roster = saved_classes(path, adapters.every_adapter())
    return Side(path, "a saved model", roster, category_order=category_order(adapter.name), is_model=True)


def lock_named(path: str) -> tuple[str, str] | None:
    """The file and the target that `classes.lock` or `classes.lock:TARGET` means."""
    file, colon, target = path.partition(".lock:")
    if colon and not os.path.exists(path):
        return f"{file}.lock", target
    return (path, "") if path.endswith(".lock") else None


def locked_entries(file: str, target: str, args: tuple[str, ...] = ()) -> dict[Key, Entry]:
    """Those of one target or, without one, all. Raises Refusal if there is none."""
    entries, folder = read_lock(file), os.path.dirname(os.path.abspath(file))
    # A copy of a lock, such as an older version, may lie anywhere.
    for key in (key_of(folder, target, args, os.getcwd()), key_of(".", target, args, ".")) if target else ():
        if found := entries_for(entries, key):
            return {key._replace(part=part): entry for part, entry in found.items()}
    if target or not entries:
        raise Refusal(f"{file} has no entry for {target or 'anything'}; it has {listed(key.target for key in entries)}")
    return entries


def _of_lock(file: str, target: str, other: str, args: tuple[str, ...]) -> Side:
    entries = locked_entries(file, target, args)
    if not target:
        with suppress(Refusal):
            entries = locked_entries(file, other, args)
    first, *rest = (entry.roster for key, entry in entries.items() if key.part == min(one.part for one in entries))
    if any(roster != first for roster in rest):
        targets = listed(key.target for key in entries)
        raise Refusal(
            f"{file} has the classes of several configs or scripts: {targets}\nchoose one, as in {file}:TARGET"
        )
    return Side(file, "a lock", first)


def _of_dataset(path: str, dataset: BareDataset, names: str | None) -> Side:
    kind, parts = KINDS[dataset.kind], dataset.parts
    if problems := [problem.text for part in parts for problem in part.census.problems if not part.census.read]:
        raise Refusal("\n".join(problems))
    truth = next((part for part in parts if part.role is Role.VALIDATION), parts[0]).source if parts else None
    if dataset.kind in ("coco", "panoptic"):
        categories = parts[0].census.categories
        if not dataset.used and set(by_id(categories).names) == set(range(len(categories))):
            return Side(path, KINDS["names"], by_id(categories))  # as in Label Studio's notes.json
        others = [part.source.where for part in parts if part.census.categories != categories]
        remarks = tuple(f"has other categories in {display_path(where)}, which were not compared" for where in others)
        roster = replace(by_id(categories), remarks=remarks)
        return Side(path, kind, roster, categories, tuple(placeholders(dataset)), None, truth, is_certain=not others)
    if dataset.is_numbered_apart:
        raise Refusal(
            f"each mask in {path} has a numbering of its own\n`adapt remap {as_typed(path)}` puts them in one"
        )
    if not names and any(part.census.colours for part in parts):
        example = display_path(dataset.names_file) if dataset.names_file else "a class list"
        raise Refusal(
            f"the masks in {path} have colours, and no numbers\nto number the classes by line, name {example}"
        )
    roster = roster_of(replace(dataset, names=class_list(names).names) if names and not dataset.names else dataset)
    if roster is None:
        raise Refusal(f"{path} names its classes, and gives them no numbers\nname its config, or pass --names FILE")
    return Side(path, kind, roster, truth=truth)


def _of_set_up(path: str, framework: str | None, examination: Examination) -> Side:
    evidence, order = examination.evidence[0], category_order(framework)
    roster, remarks = evidence.roster, list[str]()
    if not roster.names and roster.count is None:
        raise Refusal(
            f"the classes of {path} could not be read\n`adapt check` shows the line that it could not work out"
        )
    if any(
        finding.severity == "error" and finding.rule != "checkpoint-classes-differ" for finding in examination.faults
    ):
        remarks.append("has an error of its own, which `adapt check` reports")
    is_certain = order != "place" or bool(evidence.training)
    if not is_certain:
        remarks.append("was read without its labels, whose order of categories would overrule its names")
    scored = [*evidence.setup.with_role(Role.VALIDATION), *evidence.setup.splits]
    truth = next((split.source for split in scored if split.source), None)
    roster = replace(roster, remarks=(*roster.remarks, *remarks))
    return Side(
        path, f"a training config or script of {framework}", roster, (), (), order, truth, is_certain=is_certain
    )


class Sides:
    """Reads the things that one call compares."""

    def __init__(self, session: Session, names: str | None, args: tuple[str, ...]) -> None:
        self._session, self._names, self._args = session, names, args

    def _dataset(self, path: str) -> Side:
        return _of_dataset(path, read_dataset(path, self._session.scanner, self._names), self._names)

    def _of_job(self, job: Job) -> Side:
        path = job.target
        if os.path.isdir(path) or (os.path.isfile(path) and may_be_dataset(path)):
            return self._dataset(path)
        result, examination = self._session.check(job, Project(Files(context=job.context)))
        try:
            if examination is None:
                raise Refusal(result.failure or f"cannot read {path}")
            return _of_set_up(path, result.framework, examination)
        except Refusal as refusal:
            if result.framework and not path.lower().endswith((".yaml", ".yml")):
                raise
            try:
                return _of_dataset(path, class_list(path), None)
            except Refusal:
                raise refusal from None

    def read(self, path: str, other: str) -> Side:
        """`other` is the path that it is compared with, which may choose among a lock's entries. Raises Refusal."""
        if lock := lock_named(path):
            return _of_lock(*lock, other, self._args)
        if is_artifact(path):
            return of_model(path)
        job, *more = self._session.jobs(path)
        if more:
            raise Refusal(
                f"{path} holds several configs or scripts; name one: {listed(one.target for one in (job, *more))}"
            )
        return self._of_job(job)

    def with_ids(self, side: Side) -> Side:
        """A set-up's predictions carry the ids of the COCO file that it is scored with."""
        if side.categories or not isinstance(side.truth, CocoFile):
            return side
        return replace(side, categories=self._session.scanner.census(side.truth).categories)
