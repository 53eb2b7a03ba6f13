"""The folders by which a classification dataset is known."""

from __future__ import annotations

import os
from contextlib import suppress

from ...core.readers.listing import entries_in
from ...core.workspace.location import Refusal


def folder_names(root: str) -> list[str]:
    with suppress(Refusal):
        return [name for name, is_folder in entries_in(root) if is_folder]
    return []


def has_class_folders(path: str) -> bool:
    names = folder_names(os.path.join(path, "train"))
    return bool(names) and not {"images", "labels"} & set(names)
