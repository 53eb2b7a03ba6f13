"""The registry of frameworks. Each is one package that exports an `ADAPTER`, or a plugin that names one."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from ..core.adapter import Adapter
from ..core.workspace.location import Refusal
from ..core.workspace.wording import listed
from .plugins import Plugins, installed_plugins

BUILT_IN = {
    "mmseg": ".mmseg",
    "mmdet": ".mmdet",
    "rt-detr": ".rt_detr",
    "rf-detr": ".rf_detr",
    "detr": ".detr",
    "detectron2": ".detectron2",
    "maskrcnn-benchmark": ".maskrcnn_benchmark",
    "r-c3d": ".r_c3d",
    "yolox": ".yolox",
    "ultralytics": ".ultralytics",
    "yolo-nas": ".yolo_nas",
    "transformers": ".transformers",
    "torch": ".pytorch",
}
"""Tables list the frameworks in this order, and of two that show in a log, the earlier wins."""


def _built_in(name: str) -> Adapter:
    return import_module(BUILT_IN[name], __name__).ADAPTER


@cache
def plugins() -> Plugins:
    """The adapters of other packages, and a note on each that could not be loaded."""
    return installed_plugins(taken=BUILT_IN)


def framework_names() -> list[str]:
    """The choices for `--framework`."""
    return [*BUILT_IN, *plugins().adapters]


def every_adapter() -> list[Adapter]:
    """All frameworks, the built-in ones first."""
    return [*map(_built_in, BUILT_IN), *plugins().adapters.values()]


def by_name(name: str) -> Adapter:
    """The framework that `--framework` names. Raises Refusal if there is none."""
    if name in BUILT_IN:
        return _built_in(name)
    if name in plugins().adapters:
        return plugins().adapters[name]
    for adapter in every_adapter():
        if name in (adapter.name, *adapter.aliases):
            return adapter
    choices = listed(framework_names(), most=20)
    raise Refusal(plugins().broken.get(name) or f"unknown framework {name!r}; the choices are {choices}")
