"""How DETR and its forks show in a log."""

from __future__ import annotations

from ...core.logs.signs import LogSigns
from ..shared.set_prediction_logs import BOX_ASSERTION, CRASH_SITES


def signs() -> LogSigns:
    """What `adapt explain` looks for."""
    return LogSigns(
        frames=r"models/(?:\w+/)?(?:(?:deformable|conditional|dab)_?)?detr\.py|util/box_?ops\.py",
        signatures=(BOX_ASSERTION,),
        crash_sites=CRASH_SITES,
    )
