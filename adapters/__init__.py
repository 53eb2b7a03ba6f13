"""One adapter per framework. Each turns a target into a Setup, and holds that framework's conventions."""

from __future__ import annotations

import os
from importlib import import_module

from ..core.adapter import Adapter, Fit, Request
from ..core.location import Refusal, shown
from ..core.wording import listed

ENTRY_POINT_GROUP = "classadapt.adapters"
BUILT_IN = {
    "mmseg": ".mmseg",
    "mmdet": ".mmdet",
    "detectron2": ".detectron2",
    "maskrcnn-benchmark": ".maskrcnn_benchmark",
    "r-c3d": ".r_c3d",
    "ultralytics": ".ultralytics",
    "yolo-nas": ".yolo_nas",
    "torch": ".pytorch",
}
"""Each module has an `ADAPTER`, and is imported on first use."""
_ALIASES = {"yolo": "ultralytics"}


def _plugins() -> dict[str, Adapter]:
    from importlib.metadata import entry_points

    return {point.name: point.load() for point in entry_points(group=ENTRY_POINT_GROUP) if point.name not in BUILT_IN}


def by_name(name: str) -> Adapter:
    name = _ALIASES.get(name, name)
    if name in BUILT_IN:
        return import_module(BUILT_IN[name], __name__).ADAPTER
    plugins = _plugins()
    if name not in plugins:
        raise Refusal(f"unknown framework {name!r}; the choices are {listed([*BUILT_IN, *plugins], most=20)}")
    return plugins[name]


def every_adapter() -> list[Adapter]:
    return [*map(by_name, BUILT_IN), *_plugins().values()]


def detect(request: Request) -> tuple[Adapter, Fit]:
    """Other packages' adapters are asked only when none of ours fits, since finding them is slow."""
    refusals: list[Refusal] = []

    def ask(adapter: Adapter) -> tuple[Adapter, Fit]:
        try:
            return adapter, adapter.fit(request)
        except Refusal as refusal:  # it counts only if no other framework claims the target
            refusals.append(refusal)
            return adapter, Fit.NO

    fits = [ask(by_name(name)) for name in BUILT_IN]
    if not any(fit is Fit.YES for _, fit in fits):
        fits += map(ask, _plugins().values())
    best = max(fit for _, fit in fits)
    fitting = [adapter for adapter, fit in fits if fit is best]
    if refusals and best is not Fit.YES:
        raise refusals[0]
    if best is Fit.NO and os.path.isdir(request.target):
        raise Refusal(
            f"{request.target} holds no training set-up that could be read; name a config, script or notebook"
        )
    if best is Fit.NO or (best is Fit.YES and len(fitting) > 1):
        problem = "is no training set-up of" if best is Fit.NO else "fits more than one framework:"
        names = listed((adapter.name for adapter in fitting), most=20)
        names = names.replace(" and ", " or ") if best is Fit.NO else names
        raise Refusal(f"{shown(request.target)} {problem} {names}; to choose one, pass --framework")
    return fitting[0], best
