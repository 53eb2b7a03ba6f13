"""The folder that is being written. It gets its name only once it is whole."""

from __future__ import annotations

import io
import os
import shutil
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import contextmanager, suppress
from typing import NamedTuple

from ...census import Progress
from ...changes import Relabelling, Rewrite
from ...readers.listing import FreeNames
from ...repair import storage
from ...space import Role
from ...workspace.files import describe_os_error, open_regular, real_path
from ...workspace.location import Refusal, display_path
from ..dataset import Dataset, Part

SPLITS = {None: "train", Role.TRAIN: "train", Role.VALIDATION: "val", Role.TEST: "test"}


class Input(NamedTuple):
    """One part of one source, and what becomes of its labels."""

    dataset: Dataset
    part: Part
    change: Relabelling
    prefix: str
    """Sets the source's file names apart, where they are taken."""

    @property
    def split(self) -> str:
        return SPLITS[self.part.role]


class NewFolder:
    """Writes files below a root, and keeps count of what could not be."""

    def __init__(self, root: str, progress: Progress) -> None:
        self.root, self.progress = root, progress
        self.without_picture = 0
        self.splits: Counter[str] = Counter()
        """How many samples each has."""
        self._names: dict[str, FreeNames] = {}
        self._folders: set[str] = set()

    def path(self, *parts: str) -> str:
        """The path of a new file, whose folder is made."""
        path = os.path.join(self.root, *parts)
        if (folder := os.path.dirname(path)) not in self._folders:
            os.makedirs(folder, exist_ok=True)
            self._folders.add(folder)
        return path

    def free_name(self, group: str, name: str, prefix: str) -> str:
        """A name that nothing else in its group has."""
        return self._names.setdefault(group, FreeNames()).take(name, prefix)

    def write(self, content: bytes, *parts: str) -> None:
        with open(self.path(*parts), "wb") as file:
            file.write(content)

    def write_lines(self, lines: Iterable[str], *parts: str) -> None:
        self.write("".join(f"{line}\n" for line in lines).encode("utf-8", "surrogateescape"), *parts)

    def link(self, picture: str | None, *parts: str) -> None:
        """A hard link needs no room, and outlives its source. Across disks, the picture is copied."""
        if picture is None or not os.path.isfile(picture):
            self.without_picture += 1
            return
        try:
            os.link(real_path(picture), self.path(*parts))
        except OSError:
            shutil.copyfile(picture, self.path(*parts))


def converted(path: str, rewrite: Rewrite | None) -> bytes:
    """A label file's new content. Raises Refusal."""
    with open_regular(path) as file:
        old, new = file.read(), io.BytesIO()
    try:
        return new.getvalue() if rewrite and rewrite.convert(io.BytesIO(old), new) else old
    except ValueError as error:
        raise Refusal(f"cannot rewrite {display_path(path)}: {error}; nothing was written") from None


def refuse_unless_free(out: str, datasets: Iterable[Dataset] = ()) -> None:
    """`out` must be absent or empty, and lie outside the labels."""
    with suppress(FileNotFoundError):
        if not os.path.isdir(out) or os.listdir(out):
            os.lstat(out)
            raise Refusal(f"--out {out} exists and is not an empty folder; name a new one. Nothing was changed")
    for place in (place for dataset in datasets for part in dataset.parts for place in part.source.places):
        if os.path.join(real_path(out), "").startswith(os.path.join(real_path(place), "")):
            raise Refusal(f"--out {out} lies inside {display_path(place)}, and would become a part of those labels")


@contextmanager
def new_folder(out: str, progress: Progress) -> Generator[NewFolder]:
    """What a killed run leaves is hidden, has no class list, and is cleared by the next run."""
    parent, name = os.path.split(real_path(out))
    partial = os.path.join(parent, f".{name}.unfinished")
    try:
        shutil.rmtree(partial, ignore_errors=True)
        os.makedirs(partial)
        yield NewFolder(partial, progress)
        storage.flush_all()
        with suppress(FileNotFoundError):
            os.rmdir(os.path.join(parent, name))
        os.rename(partial, os.path.join(parent, name))
    except OSError as error:
        place = display_path(str(error.filename or out)).replace(f".{name}.unfinished", name)
        raise Refusal(f"cannot write {out}: {place}: {describe_os_error(error)}; nothing was written") from None
    finally:
        shutil.rmtree(partial, ignore_errors=True)
