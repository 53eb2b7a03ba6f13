"""The folders by which a classification dataset is known."""

from __future__ import annotations

import os
from contextlib import suppress

from ...core.readers.listing import entries_in
from ...core.workspace.location import Refusal


def folder_names(root: str) -> list[str]:
    """The names of the folders in a folder. There are none if it cannot be listed."""
    with suppress(Refusal):
        return [name for name, is_folder in entries_in(root) if is_folder]
    return []


def has_class_folders(path: str) -> bool:
    """Whether a split's folder holds class folders, and not `images` and `labels`."""
    names = folder_names(os.path.join(path, "train"))
    return bool(names) and not {"images", "labels"} & set(names)
