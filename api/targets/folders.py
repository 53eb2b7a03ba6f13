"""The folder that a set-up is trained from, where nobody has said."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ...core.python.notebook import NOTEBOOK_LIMIT
from ...core.space import Unread
from ...core.workspace.files import Files
from ...core.workspace.location import Refusal
from ...core.yaml.reader import is_yaml

_RELATIVE_PATH = re.compile(rb"""(?:["'=]|: )((?:\.\.?/)*\w[\w.-]{1,80}(?:/[\w.-]{1,80}){0,8})/?(?=\\?["'\s]|\\n|$)""")


_BASES = re.compile(rb"(?im)^_base_\s*[=:]\s*(\[[^\]]*\]|.*)")  # these start from the config's own folder
_MAX_PATHS = 500


class Found(NamedTuple):
    """A set-up, with the folder and the arguments that it is trained with."""

    target: str
    folder: str
    args: tuple[str, ...] | None = None
    remark: Unread | None = None


def likeliest_folder(path: str, folders: Sequence[str], files: Files) -> str:
    """The folder from which most of the relative paths in a file lead somewhere. Of equals, the first."""
    written: list[str] = []
    if len(set(folders)) > 1:
        with suppress(Refusal):
            text = _BASES.sub(b"", files.read(path, NOTEBOOK_LIMIT))
            written = list(map(os.fsdecode, dict.fromkeys(_RELATIVE_PATH.findall(text))))
    written = [name for name in written if "/" in name or "." in name or name.islower()][:_MAX_PATHS]
    found = {folder: sum(os.path.exists(os.path.join(folder, name)) for name in written) for folder in folders}
    # In a data file, most paths start from another one, so any sign of an earlier folder decides.
    return max(folders, key=lambda folder: bool(found[folder]) if is_yaml(path) else found[folder])
