"""Faults that only YOLOv5 and its descendants have."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.changes import Repair
from ...core.evidence import Evidence, Stage, rule
from ...core.findings import Finding
from ...core.values import pairs_of
from ...core.workspace.location import Location, display_path
from ...core.workspace.wording import listed
from .setup import YoloSetup


@rule(Stage.CONFIG)
def not_for_yolov5(evidence: Evidence[YoloSetup]) -> Iterator[Finding]:
    """The data file is written in a way that Ultralytics takes, and YOLOv5 does not.

    YOLOv5 stops on `validation` in place of `val`, and on keys of `names` that are in quotes.

    There is no repair: write `val`, and take the quotes off.
    """
    config = evidence.setup.config
    if not config.command.root:
        return
    names = config.setting(("names",))
    if any(isinstance(key, str) and key.isdecimal() for key in pairs_of(names.value) or ()):
        details = ["training stops, since YOLOv5 needs plain numbers there", "take the quotes off"]
        yield Finding("error", "the numbers under names are in quotes", details, names.locate(), subject="names")
    if config.get("validation") and not config.get("val"):
        details = ["training stops, since val is missing", "rename the key to val"]
        where = config.setting(("validation",)).locate()
        yield Finding("error", "YOLOv5 does not know the key validation", details, where, subject="val")


@rule(Stage.FILES)
def stale_label_cache(evidence: Evidence[YoloSetup]) -> Iterator[Finding]:
    """YOLOv7's `.cache` file holds other ids than the label files do.

    YOLOv7 never compares the two, so labels that you have corrected are still trained with their old ids.

    Safe repair: delete the cache, which training makes anew.
    """
    for cache in evidence.setup.stale_caches:
        path, label_file = display_path(cache.path), display_path(cache.label_file)
        cached, written = listed(cache.cached), listed(cache.written)
        yield Finding(
            "error",
            f"{path} is older than the labels, and training reads it in their place",
            [f"the ids of {label_file} are {written}, but the cache has {cached}"],
            [Location(path), Location(label_file)],
            [Repair(f"delete {path}", ())],
            subject=path,
        )


YOLOV5_RULES = (not_for_yolov5, stale_label_cache)
