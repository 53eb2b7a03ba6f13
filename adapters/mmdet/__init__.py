"""MMDetection 3.x and 2.x. `num_classes` counts foreground only, and the index `num_classes` is the background."""

from __future__ import annotations

from functools import partial

from ..shared.openmmlab import detection

fit = partial(detection.fit, "mmdet")
