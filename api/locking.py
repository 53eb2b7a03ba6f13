"""The public `lock` function and its result."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from ..core.artifacts.opening import is_artifact
from ..core.census import Progress
from ..core.check.examine import Project
from ..core.compare.lock_file import NAME, Key, key_of, read_lock, write_lock
from ..core.roster import Roster
from ..core.rules.moves import compare
from ..core.workspace.files import Files
from ..core.workspace.location import Refusal
from ..core.workspace.wording import counted, printable
from .diffing import ClassChange
from .results import SCHEMA
from .session import CheckOptions, Job, PathLike, Session, Targets

if TYPE_CHECKING:
    from ..core.check.examine import Examination


@dataclass(frozen=True)
class Locked:
    """One entry that was written. `names` is empty if only the count is known; `changes` are from the old entry."""

    target: str
    num_classes: int
    names: tuple[str, ...]
    changes: tuple[ClassChange, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class LockReport:
    """What `lock` recorded, and in which file."""

    path: str
    entries: tuple[Locked, ...]

    def to_dict(self) -> dict[str, Any]:
        entries = [
            {
                **asdict(one),
                "names": list(one.names),
                "changes": list(map(asdict, one.changes)),
                "notes": list(one.notes),
            }
            for one in self.entries
        ]
        return {"schema": SCHEMA, "path": self.path, "entries": entries, "failure": None}

    def __str__(self) -> str:
        lines: list[str] = []
        for entry in self.entries:
            lines.append(f"{entry.target}: locked {counted(entry.num_classes, 'class')}")
            lines += (f"  = {note}" for note in entry.notes)
        lines.append(f"Commit {self.path}: `adapt check` now fails if one of these classes gets another number.")
        return "\n".join(map(printable, lines))


def _notes(examination: Examination, roster: Roster, old: Roster | None) -> Iterator[str]:
    if old:
        yield from compare(old, roster).in_words()
    if not roster.names:
        yield "no names could be read, so only the number of classes is kept; to keep names, pass --names FILE"
    if any(finding.severity == "error" for finding in examination.findings):
        yield "`adapt check` finds an error here; if its repair changes the classes, lock them again"


def _entries(session: Session, job: Job, old: Mapping[Key, Roster]) -> Iterator[tuple[Key, Roster, Locked]]:
    if is_artifact(job.target):
        raise Refusal(
            f"{job.target} is a saved model, whose classes cannot change, so nothing was locked\n"
            f"lock the config or script that trains it; `adapt diff {job.target} {NAME}` then compares the two"
        )
    result, examination = session.check(job, Project(Files(context=job.context)))
    if examination is None:
        raise Refusal(f"{result.failure}\nnothing was locked")
    if examination.evidence[0].setup.only_predicts:  # `check` compares it with its model
        return
    main = key_of(os.getcwd(), job.target, job.args or (), job.context.folder)
    for part, evidence in enumerate(examination.evidence, 1):
        key, roster = main._replace(part=part), evidence.roster
        before = old.get(key)
        is_lost = not roster.names and before and before.names and not result.complete
        if is_lost or (part == 1 and not roster.count):
            why = f"not checked: {result.gap}" if result.gap else f"`adapt show {job.target}` says what was read"
            raise Refusal(f"the classes of {job.target} could not be read, so nothing was locked\n{why}")
        if roster.count:
            changes = tuple(ClassChange(**asdict(one)) for one in compare(before, roster).changes) if before else ()
            notes = tuple(_notes(examination, roster, before))
            yield key, roster, Locked(job.target, roster.count, tuple(roster.in_order()), changes, notes)


def record(targets: Targets | None, options: CheckOptions) -> LockReport:
    """`lock`, with every option of the command line."""
    session = Session(options, uses_lock=False)
    old = {key: entry.roster for key, entry in read_lock(NAME).items()} if os.path.lexists(NAME) else {}
    found = [entry for job in session.jobs(targets) for entry in _entries(session, job, old)]
    if not found:
        raise Refusal(
            "a script that only predicts has no classes of its own, so nothing was locked\n"
            "`adapt check` compares it with its model; lock the config, data.yaml or script that trains"
        )
    replaced = {key[:2] for key, _, _ in found}
    kept = {key: roster for key, roster in old.items() if key[:2] not in replaced}
    write_lock(NAME, {**kept, **{key: roster for key, roster, _ in found}})
    *entries, last = (locked for _, _, locked in found)
    gone = sorted({key.target for key in kept if not os.path.exists(key.target)})
    notes = (
        f"{NAME} also has {target}, which does not exist; if that is gone for good, delete its lines" for target in gone
    )
    return LockReport(NAME, (*entries, replace(last, notes=(*last.notes, *notes))))


def lock(
    targets: Targets | None = None,
    *,
    framework: str | None = None,
    python: PathLike | None = None,
    args: Sequence[str] = (),
    config_only: bool = False,
    path_map: Mapping[str, PathLike] | None = None,
    names: PathLike | None = None,
    progress: Progress | None = None,
) -> LockReport:
    """Record each target's classes in `classes.lock` in the working folder, for `check` to compare with.

    Raises Refusal, and writes nothing, if the classes of a target or the lock that is there cannot be read.
    """
    return record(targets, CheckOptions(framework, python, args, config_only, path_map, names=names, progress=progress))
