"""YOLOv7's label cache, which it trains from without ever comparing it with the label files."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ...core.adapter import Request
from ...core.readers.pickles import as_array, guarded, load_inert
from ...core.readers.yolo_rows import Dialect, parse_rows
from ...core.values import items_of, pairs_of
from ...core.workspace.files import MEGABYTE, open_regular

_LARGEST = 500 * MEGABYTE
_ANY_ROWS = Dialect("boxes or polygons", takes_decimal_ids=True, takes_byte_order_mark=True)


class StaleCache(NamedTuple):
    """A cache, and one label file that has other ids than the cache keeps for it."""

    path: str
    label_file: str
    cached: list[int]
    written: list[int]


def _cached_ids(path: str) -> dict[str, list[int]]:
    """The ids of each image. Only YOLOv7 saves its cache as an archive; the others check theirs."""
    import zipfile  # few projects have such a cache, and the import is slow

    with open_regular(path) as file:
        if not zipfile.is_zipfile(file):
            return {}
    with open_regular(path) as file, zipfile.ZipFile(file) as archive:
        member = next(info for info in archive.infolist() if info.filename.endswith("data.pkl"))
        if member.file_size > _LARGEST:
            return {}
        try:
            content = io.BytesIO(archive.read(member))
        except zipfile.BadZipFile:
            return {}
    stored = load_inert(content, lambda name: name.startswith(("numpy.", "_codecs.", "builtins.bytes")))
    arrays = {image: as_array((items_of(entry) or [None])[0]) for image, entry in (pairs_of(stored) or {}).items()}
    return {str(image): [int(raw) for raw in rows.numbers()[::5]] for image, rows in arrays.items() if rows}


def _first_difference(request: Request, path: str) -> StaleCache | None:
    for image, cached in guarded(lambda: _cached_ids(path)).items():
        stem = os.path.splitext(request.files.path(image).replace("/", os.sep))[0]
        label_file = f"{os.sep}labels{os.sep}".join(stem.rsplit(f"{os.sep}images{os.sep}", 1)) + ".txt"
        with suppress(OSError), open_regular(label_file) as file:
            written = [row.id for row in parse_rows(_ANY_ROWS, file.read()) if row.id is not None]
            if sorted(written) != sorted(cached):
                return StaleCache(path, label_file, cached, written)
    return None


def stale_caches(request: Request, paths: Sequence[str], known: Sequence[StaleCache]) -> list[StaleCache]:
    """Those of the caches that hold other ids than the label files, and are not `known` to already."""
    found: list[StaleCache] = []
    for path in sorted({*paths} - {*request.deleted} - {cache.path for cache in known}):
        with suppress(OSError, ValueError, StopIteration):
            found += filter(None, [_first_difference(request, path)])
    return found
