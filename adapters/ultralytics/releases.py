"""The releases of Ultralytics in which the reading of labels changed."""

from __future__ import annotations

from ...core.readers.yolo_rows import MARKED, SLIGHTLY_OUTSIDE, SPACES, WITH_KEYPOINTS

Version = tuple[int, ...]

LATEST = (8, 4, 190)
"""It is assumed where no environment shows the version."""
DROPS_ID_EQUAL_TO_COUNT = (8, 3, 66)
SINGLE_CLASS_SKIPS_CHECK = (8, 3, 92)
PATH_STARTS_AT_WORKING_FOLDER = (8, 3, 134)
ALLOWS_ONE_PER_CENT = (8, 3, 163)
MATCHES_FOLDERS_BY_NAME = (8, 4, 154)
DROPS_FRACTIONAL_ID = (8, 4, 164)
TAKES_BYTE_ORDER_MARK = (8, 4, 183)
MOVES_ROWS_BY_NAME = LATEST
"""When a checkpoint is loaded. That came somewhat earlier, in July 2026."""
LAST_KNOWN_STRICT = (8, 4, 30)
"""Up to this one, a line of spaces drops its image and pose rows are no boxes. That ends somewhere before LATEST."""

TOLERATED_FROM = {
    MARKED: TAKES_BYTE_ORDER_MARK,
    SLIGHTLY_OUTSIDE: ALLOWS_ONE_PER_CENT,
    SPACES: LATEST,
    WITH_KEYPOINTS: LATEST,
}
"""The first release that is known to take each oddity of a row."""


def written(version: Version) -> str:
    """A version as people write it."""
    return ".".join(map(str, version))
