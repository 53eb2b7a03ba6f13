"""`show`: what becomes of each id, in a training set-up, a bare dataset, a saved model or a lock."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from .. import adapters
from ..core.artifacts.opening import is_artifact
from ..core.check.examine import Project
from ..core.class_space import ClassRow
from ..core.roster import Roster
from ..core.show.advice import Advice, advice_for
from ..core.show.dataset import BareDataset, class_list, may_be_dataset, read_dataset
from ..core.show.dataset_facts import placeholders
from ..core.show.dataset_tables import bare_tables
from ..core.show.rosters import in_order_of, roster_of
from ..core.show.tables import ClassTable, CountSetting, count_settings, tables_of
from ..core.workspace.files import Files
from ..core.workspace.location import Refusal, display_path
from ..core.workspace.wording import counted
from .results import SCHEMA, Result, unchecked
from .session import CheckOptions, Job, Session
from .sides import KINDS, category_order, lock_named, locked_entries, of_model


def _row_dict(row: ClassRow) -> dict[str, Any]:
    return {field: getattr(row, field) for field in ("id", "index", "name", "name_in_file", "count", "mark")}


def _table_dict(table: ClassTable) -> dict[str, Any]:
    return {
        "role": table.role.value if table.role else None,
        "path": display_path(table.source.where) if table.source else None,
        "unit": table.source.label_noun if table.source else None,
        "rows": list(map(_row_dict, table.rows)),
        "notes": list(table.notes),
    }


def _setting_dict(setting: CountSetting) -> dict[str, Any]:
    at = setting.location
    location = {"path": at.path, "line": at.line, "cell": at.cell} if at else None
    return {"key": setting.key, "value": setting.value, "location": location}


@dataclass(frozen=True)
class Overview:
    """All that `adapt show` says of one target.
    `result` is what `check` says. `folder` is where training runs, and so where its images may be.
    """

    result: Result
    folder: str = "."
    tables: Sequence[ClassTable] = ()
    settings: Sequence[CountSetting] = ()
    advice: Sequence[Advice] = ()
    dataset_kind: str | None = None
    """In words, if the target is no set-up."""
    is_read: bool = True
    names: Sequence[str] = ()
    """In index order, with "" at an index that has no name."""
    notes: Sequence[str] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.result.to_dict(),
            "splits": list(map(_table_dict, self.tables)),
            "settings": list(map(_setting_dict, self.settings)),
            "advice": [advice._asdict() for advice in self.advice],
            "names": list(self.names),
            "notes": list(self.notes),
        }


def to_dict(overviews: Sequence[Overview]) -> dict[str, Any]:
    """The JSON output of `adapt show`."""
    return {"schema": SCHEMA, "results": [overview.to_dict() for overview in overviews]}


def _of_set_up(session: Session, job: Job, config_only: bool) -> Overview:
    result, examination = session.check(job, Project(Files(context=job.context)))
    if examination is None:
        return Overview(result, is_read=False)
    setup, files = examination.setup, examination.project.files
    settings = [
        replace(setting, location=setting.location and files.relocated(setting.location))
        for setting in count_settings(setup)
    ]
    tables, names = (
        tables_of(setup, None if config_only else session.scanner),
        examination.evidence[0].roster.in_order(),
    )
    return Overview(result, files.context.folder, tables, settings, names=names)


def _of_roster(target: str, kind: str, roster: Roster) -> Overview:
    """A saved model, or an entry of a lock."""
    rows = tuple(ClassRow(None, index, name, None) for index, name in roster.names.items())
    result = Result(
        target, None, roster.count, bool(rows) and not roster.remarks, None, (), counted(roster.count or 0, "class")
    )
    notes = [f"{target} {remark}" for remark in roster.remarks]
    tables = [ClassTable(None, None, rows)] if rows else []
    return Overview(result, tables=tables, dataset_kind=kind, names=roster.in_order(), notes=notes)


def _names_of(dataset: BareDataset, framework: str | None) -> tuple[list[str], list[str]]:
    """The names in index order, and a note if that order depends on the framework."""
    if dataset.kind not in ("coco", "panoptic"):
        return (roster_of(dataset) or Roster.of(sorted(map(str, dataset.used)))).in_order(), []
    order, spare = category_order(framework), placeholders(dataset)
    categories = [category for category in dataset.parts[0].census.categories if category not in spare]
    roster = in_order_of(categories, order)
    note = "The names below are in the order of the file. Some frameworks sort them by id: pass --framework."
    return roster.in_order(), [note] if not order and roster != in_order_of(categories, "id") else []


def _cannot_read(framework: str, dataset: BareDataset) -> str:
    return (
        f"{framework} does not read {KINDS[dataset.kind]} as they are. Convert them to a format that it reads, and "
        "give each class its index in the list below."
    )


def _of_dataset(target: str, dataset: BareDataset, framework: str | None) -> Overview:
    advice = advice_for(dataset, adapters.every_adapter())
    names, notes = _names_of(dataset, framework)
    if framework and (advice or dataset.kind == "labelme"):
        name = adapters.by_name(framework).name
        advice = [line for line in advice if line.framework == name]
        notes = notes if advice else [_cannot_read(name, dataset)]
    read = sum(part.census.read for part in dataset.parts)
    coverage = f"read {counted(read, dataset.parts[0].source.file_noun)}" if read else "no label was read"
    complete = bool(read) and all(part.census.complete for part in dataset.parts)
    failure = "\n".join(problem.text for part in dataset.parts for problem in part.census.problems) or None
    result = Result(target, None, None, complete, failure, (), coverage)
    return Overview(result, os.getcwd(), bare_tables(dataset), (), advice, KINDS[dataset.kind], True, names, notes)


def _of_target(session: Session, job: Job, options: CheckOptions) -> Overview:
    target = job.target
    is_folder = os.path.isdir(target)
    if not is_folder and not (os.path.isfile(target) and may_be_dataset(target)):
        overview = _of_set_up(session, job, options.config_only)
        if not overview.is_read and not overview.result.framework and target.lower().endswith((".yaml", ".yml")):
            with suppress(Refusal):
                return _of_dataset(target, class_list(target), options.framework)
        return overview
    if options.config_only and is_folder:
        return _of_set_up(session, job, True)
    dataset = read_dataset(target, session.scanner, os.fspath(options.names) if options.names else None)
    bare = _of_dataset(target, dataset, options.framework)
    if dataset.kind == "folders":  # these are also a target of `check`, which has more to say
        overview = _of_set_up(session, job, False)
        return replace(overview, advice=bare.advice, notes=bare.notes) if overview.is_read and overview.tables else bare
    return bare


def show(target: str | None, options: CheckOptions) -> list[Overview]:
    """One for the target, or one for each set-up in a project's folder."""
    try:
        session = Session(options, uses_lock=False)
        if target and (lock := lock_named(target)):
            entries = locked_entries(*lock, tuple(options.args)).items()
            return [
                _of_roster(" ".join((key.target, *key.configs)), f"in {lock[0]}", entry.roster)
                for key, entry in entries
            ]
        if target and is_artifact(target):
            model = of_model(target)
            return [_of_roster(target, model.kind, model.roster)]
        return [_of_target(session, job, options) for job in session.jobs(target)]
    except Refusal as refusal:
        return [Overview(unchecked(target or ".", None, str(refusal)), is_read=False)]
