"""Notes in a set-up that it resumes or evaluates a saved model, whose classes must then be its own."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import replace

from ..adapter import Adapter
from ..roster import Roster
from ..space import Loading, Setup, Unread
from ..workspace.location import Refusal, display_path
from .artifact import Artifact
from .opening import open_artifact

ReadClasses = Callable[[Artifact], Roster | None]


def saved_classes(path: str, adapters: Iterable[Adapter]) -> tuple[Adapter, Roster]:
    """The classes of a saved model, from the first framework that knows its layout. Raises Refusal."""
    artifact = open_artifact(path)
    for adapter in sorted(adapters, key=lambda adapter: not adapter.builds_on):
        if adapter.saved_classes and (roster := adapter.saved_classes(artifact)):
            return adapter, roster
    raise Refusal(
        f"{display_path(path)} holds neither class names nor a last layer that shows their number\n"
        "name the config or the class list that it was trained with"
    )


def add_loading(setup: Setup, loading: Loading, read: ReadClasses) -> None:
    """Add the loading with the classes of its file, or else a note on why they cannot be compared."""
    try:
        roster, matters = read(open_artifact(loading.path)), False
        problem = f"{display_path(loading.path)} holds neither class names nor their number"
    except Refusal as refusal:  # a clone seldom has its checkpoints, but a damaged one is a gap
        roster, matters, problem = None, os.path.exists(loading.path), str(refusal)
    if roster:
        setup.loadings.append(replace(loading, saved=roster))
    else:
        setup.unread.append(Unread(f"the checkpoint was not compared: {problem}", loading.locations, matters))
