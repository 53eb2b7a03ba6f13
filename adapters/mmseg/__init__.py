"""MMSegmentation 1.x and 0.x. `num_classes` counts every trained index, background included."""

from __future__ import annotations

from functools import partial

from ..shared.openmmlab import detection

fit = partial(detection.fit, "mmseg")
