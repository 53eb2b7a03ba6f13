"""Prints the table of one installed OpenMMLab package: python openmmlab_table.py mmseg|mmdet|mmrotate

Run it with the framework's own Python, and save the output in adapters/shared/openmmlab/tables/.
"""

import contextlib
import importlib
import inspect
import json
import sys
from typing import Any

ROOTS = ("BaseSegDataset", "BaseCDDataset", "BaseDetDataset", "CustomDataset")
ARGUMENTS = ("img_suffix", "seg_map_suffix", "reduce_zero_label")


class Reached(Exception):
    """Carries the arguments that a dataset hands to its root class."""


def registries(package: str) -> tuple[Any, Any]:
    datasets = importlib.import_module(f"{package}.datasets")
    if hasattr(datasets, "PIPELINES"):
        return datasets.DATASETS, datasets.PIPELINES
    if hasattr(datasets, "builder") and hasattr(datasets.builder, "ROTATED_DATASETS"):
        return datasets.builder.ROTATED_DATASETS, datasets.builder.ROTATED_PIPELINES
    registry = importlib.import_module(f"{package}.registry")
    return registry.DATASETS, registry.TRANSFORMS


def root_arguments(cls: Any) -> tuple[dict[str, Any], list[str]]:
    """The values that reach the root class by default, and which of them a config cannot change."""
    root = next((base for base in cls.__mro__ if base.__name__ in ROOTS), None)
    if root is None:
        return {}, []
    original = root.__init__
    parameters = inspect.signature(original).parameters

    def stop(self: object, *args: object, **kwargs: object) -> None:
        raise Reached(kwargs)

    def attempt(**given: object) -> dict[str, Any] | None:
        required = {"split": "list.txt"} if "split" in inspect.signature(cls.__init__).parameters else {}
        try:
            cls(**required, **given)
        except Reached as reached:
            return reached.args[0]
        except (TypeError, OSError, ImportError, RuntimeError, AssertionError):
            return None

    root.__init__ = stop
    try:
        known = [name for name in ARGUMENTS if name in parameters]
        passed = attempt()
        fixed = [name for name in known if passed is not None and attempt(**{name: ""}) is None]
        return {name: (passed or {}).get(name, parameters[name].default) for name in known}, fixed
    finally:
        root.__init__ = original


def describe(cls: Any, package: str) -> dict[str, Any]:
    meta = getattr(cls, "METAINFO", None)
    if meta is None:
        keys = ("classes", "palette", "thing_classes")
        meta = {key: getattr(cls, key.upper(), None) for key in keys}
    loading = ("load_data_list", "load_annotations")
    defaults, fixed = root_arguments(cls) if package == "mmseg" else ({}, [])
    entry = {
        "lineage": [base.__name__ for base in cls.__mro__[1:] if base.__module__.startswith(package)],
        "loader": next((base.__name__ for base in cls.__mro__ if any(name in vars(base) for name in loading)), None),
        "classes": meta.get("classes"),
        "things": len(meta["thing_classes"]) if meta.get("thing_classes") else None,
        "palette": meta.get("palette") if package == "mmseg" else None,
        "defaults": defaults,
        "fixed": fixed,
    }
    return {key: value for key, value in entry.items() if value}


def main(package: str) -> None:
    with contextlib.redirect_stdout(sys.stderr):
        datasets, transforms = registries(package)
    names = set(transforms.module_dict)
    if package == "mmrotate":  # the others are in the table of mmdet
        names = {name for name in names if transforms.module_dict[name].__module__.startswith(package)}
    elif transforms.parent:
        importlib.import_module("mmcv.transforms")
        names |= set(transforms.parent.module_dict)
    rows = [
        f"  {json.dumps(name)}: {json.dumps(describe(cls, package))}"
        for name, cls in sorted(datasets.module_dict.items())
        if cls.__module__.startswith(package)
    ]
    print(f'{{"version": "{importlib.import_module(package).__version__}",')
    print(f' "transforms": {json.dumps(sorted(names))},')
    print(' "datasets": {\n' + ",\n".join(rows) + "\n}}")


if __name__ == "__main__":
    main(sys.argv[1])
