"""How R-C3D shows in a log."""

from __future__ import annotations

import re

from ...core.logs.signatures import IndexHints
from ...core.logs.signs import LogSigns


def _dataset_option(text: str) -> list[str]:
    """The script picks its count and its pickle by this option."""
    dataset = re.search(r"(?:--dataset[ =]|\bdataset=')(\w+)", text)
    return ["--dataset", dataset[1]] if dataset else []


def signs() -> LogSigns:
    """What `adapt explain` looks for."""
    return LogSigns(
        frames=r"tdcnn|rpn_twin|gt_twins|R-C3D",
        training_arguments=_dataset_option,
        index_hints=IndexHints(gather_reason="R-C3D uses each segment's label as an index in torch.gather."),
    )
