"""`adapt remap`, from its arguments to its report."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from ..adapters import every_adapter
from ..core.census import Id
from ..core.check.examine import Examination, Examiner, Project
from ..core.remap import gathering, in_place, set_up
from ..core.remap.class_map import ClassMap, Wishes, class_map
from ..core.remap.dataset import Dataset
from ..core.remap.joining.folder import refuse_unless_free
from ..core.remap.joining.join import VOID, inputs_of, join
from ..core.remap.numbers import fitted, new_ids
from ..core.remap.outdated import outdated
from ..core.repair import journal
from ..core.repair.writes import preview, writes_of
from ..core.scan.batches import silent
from ..core.show.dataset import may_be_dataset, read_dataset
from ..core.show.rosters import by_id
from ..core.workspace.files import Files
from ..core.workspace.location import Refusal, display_path
from ..core.workspace.wording import counted, listed
from ..core.yaml.reader import is_yaml
from .results import Report
from .session import CheckOptions, Job, Session
from .sides import KINDS, Sides
from .targets.entry import entry_of


class ClassRow(NamedTuple):
    """One old class and what becomes of it, or with no `name`, one that is added. Ids are as the files write them."""

    name: str | None
    ids: list[Id]
    new_name: str | None
    new_id: Id
    labels: int


@dataclass(frozen=True)
class RemapReport(Report):
    """The results are those of a check afterwards, if the source is a set-up."""

    unit: str = ""
    classes: Sequence[ClassRow] = ()
    places: Sequence[str] = ()
    """The label files and folders that were read."""
    changed_files: Sequence[str] = ()
    out: str | None = None
    diff: str | None = None
    """With `--diff`, the edits to configs and class lists."""
    to_do: Sequence[str] = ()
    notes: Sequence[str] = ()

    def exit_status(self, strict: bool = False) -> int:
        return super().exit_status(strict) or int(bool(self.to_do) and self.diff is None)

    def to_dict(self) -> dict[str, Any]:
        lists = {name: list(getattr(self, name)) for name in ("changed_files", "to_do", "notes")}
        classes = [row._asdict() for row in self.classes]
        return {**super().to_dict(), "classes": classes, **lists, "out": self.out, "diff": self.diff, "failure": None}


class _Source(NamedTuple):
    """A dataset, with the set-up that it was read through, if any."""

    dataset: Dataset
    job: Job | None = None
    reading: tuple[Examiner, Examination] | None = None


def _rows(datasets: Sequence[Dataset], classes: ClassMap, ids: dict[str, Id]) -> Iterator[ClassRow]:
    parts = {part.source: part for dataset in datasets for part in dataset.parts}.values()
    counts, old_ids = Counter[str](), dict[str, dict[Id, None]]()
    for part in parts:
        for name, count in part.counts():
            counts[name] += count
        for raw, name in part.names.items():
            old_ids.setdefault(name, {})[raw] = None
    for name, new_name in classes.names.items():
        yield ClassRow(name, list(old_ids.get(name, ())), new_name, ids.get(new_name or ""), counts[name])
    reached = set(classes.names.values())
    yield from (ClassRow(None, [], name, ids[name], 0) for name in classes.order if name not in reached)


class Remap:
    """One call of the command."""

    def __init__(self, options: CheckOptions) -> None:
        if options.config_only:
            raise Refusal("a remap needs the labels, so leave --config-only out")
        self._options, self._started, self._progress = options, time.time_ns(), options.progress or silent
        self._names = os.fspath(options.names) if options.names else None
        self._session = Session(options, uses_lock=False)

    def wishes(self, renames: Sequence[str], drops: Sequence[str], to: str | None, source: str) -> Wishes:
        """The options, with the order that `to` names. Raises Refusal."""
        if to is None:
            return Wishes(renames, drops)
        side = Sides(Session(replace(self._options, names=None, labels=()), uses_lock=False), None, ()).read(to, source)
        roster = by_id([one for one in side.categories if one not in side.spare]) if side.categories else side.roster
        if not roster.names or roster.has_placeholders:
            raise Refusal(
                "\n".join(
                    [f"--to {to} has no class names to take an order from", *(f"it {one}" for one in roster.remarks)]
                )
            )
        return Wishes(renames, drops, roster, to, bool(side.categories))

    def _bare(self, path: str, names: str | None, wishes: Wishes, label: str | None = None) -> _Source:
        scanner = self._session.scanner
        return _Source(gathering.of_dataset(label or path, read_dataset(path, scanner, names), scanner, wishes))

    def _set_up(self, job: Job, wishes: Wishes) -> _Source:
        session, files = self._session, Files(context=job.context)
        request = session.request(job, files)
        examiner = session.examiner(entry_of(request, session.choose), request)
        examination = examiner.examine(Project(files))
        if reason := set_up.obstacle(examination):
            raise Refusal(
                f"{job.target} cannot be read in full: {reason}; nothing was changed\n"
                "mend that, or name the dataset itself and then change the config or script yourself"
            )
        dataset = gathering.of_set_up(job.target, examination.evidence[0], session.scanner, wishes)
        return _Source(dataset, job, (examiner, examination))

    def _source(self, path: str, wishes: Wishes) -> _Source:
        job, *more = self._session.jobs(path)
        if more:
            raise Refusal(
                f"{path} holds several configs or scripts; name one: {listed(one.target for one in (job, *more))}"
            )
        if os.path.isdir(job.target) or (os.path.isfile(job.target) and may_be_dataset(job.target)):
            return self._bare(job.target, self._names, wishes)
        try:
            return self._set_up(job, wishes)
        except Refusal:
            # An export's data.yaml often has paths that are wrong, or no validation set, and lies with its labels.
            folder = os.path.dirname(os.path.abspath(job.target))
            with suppress(Refusal):
                if is_yaml(job.target) and any(
                    os.path.isdir(os.path.join(folder, name)) for name in ("labels", "train")
                ):
                    source = self._bare(folder, job.target, wishes, job.target)
                    if source.dataset.kind == "yolo":
                        return source
            raise

    def _in_place(
        self, source: _Source, classes: ClassMap, ids: dict[str, Id], wishes: Wishes, report: RemapReport
    ) -> RemapReport:
        project, moves, left, notes = in_place.plan(source.dataset, classes, ids, wishes, source.reading)
        order = sorted(classes.order) if source.dataset.kind == "folders" else classes.order
        notes = [*report.notes, *notes, *outdated(source.dataset.classes, order, every_adapter())]
        if report.diff is not None:
            return replace(
                report, diff="".join(preview(writes_of(replace(project, rewrites=())))), to_do=left, notes=notes
            )
        changed = journal.apply(partial(writes_of, project, False), self._started, self._progress, moves)
        results = Session(self._options).check_all([source.job]) if source.job else ()
        return replace(report, results=results, changed_files=changed, to_do=left, notes=notes)

    def run(self, paths: Sequence[str], wishes: Wishes, out: str | None, only_shows: bool) -> RemapReport:
        """Raises Refusal, and then nothing has changed."""
        if out is None and len(paths) > 1:
            raise Refusal("several sources are joined into a new dataset, so pass --out DIR")
        if out is not None:
            refuse_unless_free(out)
        sources = [self._source(path, wishes) for path in paths]
        datasets, first = [source.dataset for source in sources], sources[0]
        if len({(dataset.kind, dataset.first_id is None) for dataset in datasets}) > 1:
            formats = listed(f"{dataset.label} has {KINDS[dataset.kind]}" for dataset in datasets)
            raise Refusal(f"only sources of one format can be joined, and {formats}; nothing was written")
        wishes = fitted(wishes, datasets, bool(out is None and first.reading and first.reading[1].setup.first_index))
        classes = class_map(list(dict.fromkeys(name for dataset in datasets for name in dataset.classes)), wishes)
        from_zero = replace(first.dataset, first_id=first.dataset.first_id and 0)
        ids = new_ids(first.dataset if out is None else from_zero, classes, wishes, len(datasets) > 1)
        report = _report(datasets, classes, ids, first.dataset.void if out is None else VOID)
        report = replace(report, out=out, diff="" if only_shows else None)
        if out is None:
            return self._in_place(first, classes, ids, wishes, report)
        refuse_unless_free(out, datasets)
        inputs = inputs_of(datasets, classes, ids)
        return (
            report
            if only_shows
            else replace(report, notes=[*join(inputs, classes, out, self._progress), *report.notes])
        )


def _report(datasets: Sequence[Dataset], classes: ClassMap, ids: dict[str, Id], void: int | None) -> RemapReport:
    sources = [part.source for dataset in datasets for part in dataset.parts]
    notes = list(classes.look_alikes())
    if datasets[0].kind == "masks" and None in classes.names.values():
        notes.append(f"the pixels of a dropped class become {void}, which the loss must ignore")
    unit = counted(2, sources[0].label_noun).removeprefix("2 ")
    places = list(dict.fromkeys(display_path(place) for source in sources for place in source.places))
    return RemapReport((), unit, list(_rows(datasets, classes, ids)), places, notes=notes)
