"""`show`: what becomes of each id, in a training set-up or in a bare dataset."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from .. import adapters
from ..core.check.examine import Project
from ..core.class_space import ClassRow
from ..core.show.advice import Advice, advice_for
from ..core.show.dataset import BareDataset, class_list, may_be_dataset, read_dataset
from ..core.show.dataset_tables import bare_tables
from ..core.show.tables import ClassTable, CountSetting, count_settings, tables_of
from ..core.workspace.files import Files
from ..core.workspace.location import Refusal, display_path
from ..core.workspace.wording import counted
from .results import SCHEMA, Result, unchecked
from .session import CheckOptions, Job, Session

_KINDS = {
    "coco": "COCO annotations",
    "panoptic": "COCO panoptic annotations",
    "yolo": "YOLO text labels",
    "masks": "index masks",
    "voc": "VOC XML files",
    "folders": "class folders",
    "table": "a table of labels",
    "names": "a class list",
}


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
    """In words, if the target is a bare dataset."""
    is_read: bool = True

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.result.to_dict(),
            "splits": list(map(_table_dict, self.tables)),
            "settings": list(map(_setting_dict, self.settings)),
            "advice": [advice._asdict() for advice in self.advice],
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
    return Overview(result, files.context.folder, tables_of(setup, None if config_only else session.scanner), settings)


def _of_dataset(target: str, dataset: BareDataset, framework: str | None) -> Overview:
    advice = advice_for(dataset, adapters.every_adapter())
    if framework:
        name = adapters.by_name(framework).name
        advice = [line for line in advice if line.framework == name] or advice
    read = sum(part.census.read for part in dataset.parts)
    coverage = f"read {counted(read, dataset.parts[0].source.file_noun)}" if read else "no label was read"
    complete = bool(read) and all(part.census.complete for part in dataset.parts)
    failure = "\n".join(problem.text for part in dataset.parts for problem in part.census.problems) or None
    result = Result(target, None, None, complete, failure, (), coverage)
    return Overview(result, os.getcwd(), bare_tables(dataset), (), advice, _KINDS[dataset.kind])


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
        return replace(overview, advice=bare.advice) if overview.is_read and overview.tables else bare
    return bare


def show(target: str | None, options: CheckOptions) -> list[Overview]:
    """One for the target, or one for each set-up in a project's folder."""
    try:
        session = Session(options)
        return [_of_target(session, job, options) for job in session.jobs(target)]
    except Refusal as refusal:
        return [Overview(unchecked(target or ".", None, str(refusal)), is_read=False)]
