"""Configs of mmdet 1.x, whose `num_classes` counts the background and whose datasets take no `classes`."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.space import Unread
from ...core.values import Address
from ..shared.openmmlab.config import Config

# 2.0 moved these into a head's anchor_generator and bbox_coder.
_HEAD_KEYS = ("anchor_scales", "anchor_ratios", "anchor_strides", "anchor_ratio_range", "target_means")


def _signs(config: Config) -> Iterator[Address]:
    """The keys that no later release takes."""
    if config.has(("model",), "bbox_roi_extractor"):
        yield ("model", "bbox_roi_extractor")
    heads = list(config.each("model", "bbox_head"))
    yield from ((*head, key) for head in heads for key in _HEAD_KEYS if config.has(head, key))
    # Heads without anchors did not change. 2.x still takes `imgs_per_gpu`, but 1.x has no inheritance.
    has_later_keys = config.has(("model",), "roi_head") or any(
        config.has(head, key) for head in heads for key in ("anchor_generator", "bbox_coder")
    )
    is_alone = len(config.paths) == 1 and config.has((), "train_cfg") and not config.has(("data",), "samples_per_gpu")
    if is_alone and not has_later_keys and config.has(("data",), "imgs_per_gpu"):
        yield ("data", "imgs_per_gpu")


def first_release_note(config: Config) -> Unread | None:
    """The note that such a config is not checked. None for any other."""
    sign = next(_signs(config), None) if config.old else None
    if sign is None:
        return None
    message = (
        "this is a config of mmdet 1.x, which is not checked; there, num_classes must be the number of names in the "
        "dataset class plus 1 for the background"
    )
    return Unread(message, config.setting(sign).locate())
