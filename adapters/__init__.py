"""One adapter per framework. Each turns a target into a Setup, and holds that framework's conventions."""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module

from ..core.adapter import Adapter, Fit, Request
from ..core.workspace.location import Refusal, display_path
from ..core.workspace.wording import listed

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
"""Each package has a light `fit`, and a module `adapter` with the `ADAPTER`. Both are imported on first use."""
_ALIASES = {"yolo": "ultralytics"}


def _may_have_plugins() -> bool:
    """A look at the installed packages' own lists costs a tenth of importing `importlib.metadata`."""
    for folder in sys.path:
        if os.path.isfile(folder):  # an archive
            return True
        for path in glob.glob(os.path.join(glob.escape(folder), "*-info", "entry_points.txt")):
            with suppress(OSError), open(path, "rb") as file:
                if ENTRY_POINT_GROUP.encode() in file.read():
                    return True
    return False


@cache
def _plugins() -> dict[str, Adapter]:
    if not _may_have_plugins():
        return {}
    from importlib.metadata import entry_points

    return {point.name: point.load() for point in entry_points(group=ENTRY_POINT_GROUP) if point.name not in BUILT_IN}


def by_name(name: str) -> Adapter:
    name = _ALIASES.get(name, name)
    if name in BUILT_IN:
        return import_module(f"{BUILT_IN[name]}.adapter", __name__).ADAPTER
    plugins = _plugins()
    if name not in plugins:
        raise Refusal(f"unknown framework {name!r}; the choices are {listed([*BUILT_IN, *plugins], most=20)}")
    return plugins[name]


def every_adapter() -> list[Adapter]:
    return [*map(by_name, BUILT_IN), *_plugins().values()]


def detect(request: Request) -> tuple[Adapter, Fit]:
    """Other packages' adapters are asked only when none of ours fits, since finding them is slow."""
    refusals: list[Refusal] = []

    def ask(fit: Callable[[Request], Fit]) -> Fit:
        try:
            return fit(request)
        except Refusal as refusal:  # it counts only if no other framework claims the target
            refusals.append(refusal)
            return Fit.NO

    fits = {name: ask(import_module(package, __name__).fit) for name, package in BUILT_IN.items()}
    if Fit.YES not in fits.values():
        fits |= {name: ask(adapter.fit) for name, adapter in _plugins().items()}
    best = max(fits.values())
    fitting = [name for name, fit in fits.items() if fit is best]
    if refusals and best is not Fit.YES:
        raise refusals[0]
    if best is Fit.NO and os.path.isdir(request.target):
        raise Refusal(
            f"{request.target} holds no training set-up that could be read; name a config, script or notebook"
        )
    if best is Fit.NO or (best is Fit.YES and len(fitting) > 1):
        problem = "is no training set-up of" if best is Fit.NO else "fits more than one framework:"
        names = listed(fitting, most=20)
        names = names.replace(" and ", " or ") if best is Fit.NO else names
        raise Refusal(f"{display_path(request.target)} {problem} {names}; to choose one, pass --framework")
    return by_name(fitting[0]), best
