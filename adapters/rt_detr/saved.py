"""The checkpoints, which hold a count and no names."""

from __future__ import annotations

from ...core.artifacts.artifact import Artifact, stored_roster
from ...core.artifacts.loading import add_loading
from ...core.roster import Roster
from ...core.space import Loading, Purpose, Setup
from ...core.values import path_of
from ...core.workspace.files import Files
from .config import Config


def saved_classes(artifact: Artifact) -> Roster | None:
    """The count, from the decoder's first layer of scores."""
    return stored_roster({}, artifact.rows("decoder.dec_score_head.0.weight"))


def add_resumed(setup: Setup, config: Config, files: Files) -> None:
    """Add the checkpoint of `-r`, which is loaded strictly. That of `-t` may have any count."""
    given = config.setting(("resume",))
    if (path := path_of(given.value)) and not path.startswith("http"):
        purpose = Purpose.EVALUATE if config.setting(("test_only",)).value else Purpose.RESUME
        stops = 'loading it stops with "size mismatch"'
        loading = Loading(files.path(path), purpose, stops, given.locate(), "pass it with -t, and not with -r")
        add_loading(setup, loading, saved_classes)
