"""The count that DETR needs for a dataset."""

from __future__ import annotations

from ..shared.set_prediction import by_highest_id

advise = by_highest_id
