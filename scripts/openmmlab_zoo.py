"""Prints the class-space facts of the configs that a package ships: python openmmlab_zoo.py mmseg|mmdet

Run it with the framework's own Python, and save the output in adapters/shared/openmmlab/tables/zoo/.
adapters/shared/openmmlab/zoo.py describes the format.
"""

import contextlib
import importlib
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# The keys whose values are kept with all that is in them.
WHOLE = re.compile(
    r"metainfo|classes|class_name|palette|data_prefix|class_weight|ann_file|ann_dir|img_dir|img_prefix|seg_prefix|split"
    r"|data_root|dataset_type|type|_scope_|_delete_|default_scope|custom_imports|num_\w*classes|class_agnostic"
    r"|ignore_index|ignore_keys|use_sigmoid|reduction|reduce_zero_label|\w+_suffix|ann_subdir|indices|return_classes"
    r"|backend_args|imdecode_backend|test_mode|pad_val|seg_pad_val|seg_fill_in"
)
# Those that matter only where the labels are masks: the rest of a head, and what decides whether masks are padded.
WHOLE_FOR_MASKS = re.compile(
    r"out_channels|alpha|scales?|img_scale|scale_factor|ratio_range|keep_ratio|resize_type|crop_size|size|size_divisor"
    r"|pad_to_square|prob|degree"
)
# Those of which only such keys are kept.
IN_PART = re.compile(
    r"model|detector|retinanet|\w+_heads?|head_module|loss_(cls|decode|seg)|data_preprocessor|custom_hooks"
    r"|data|train|val|test|\w+_dataloader|datasets?|\w+_evaluator|(\w+_)?pipeline|transforms|policies"
)


def shipped(package: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each config that the framework can load, with its bases merged in."""
    module = importlib.import_module(package)
    is_old = int(module.__version__.split(".")[0]) < {"mmseg": 1, "mmdet": 3}[package]
    reader = importlib.import_module("mmcv" if is_old else "mmengine").Config
    root = Path(module.__file__).parent / ".mim" / "configs"
    for path in sorted(root.rglob("*.py")):
        with contextlib.suppress(OSError, ImportError, KeyError, TypeError):
            yield path.relative_to(root).as_posix(), dict(reader.fromfile(str(path), import_custom_modules=False))


def is_data(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_data(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(is_data, value))
    return value is None or isinstance(value, str | int | float)


class Table:
    """Numbers each distinct dict, list and tuple, and each distinct set of keys."""

    def __init__(self, package: str) -> None:
        self.patterns = [WHOLE, IN_PART, *([WHOLE_FOR_MASKS] if package == "mmseg" else [])]
        self.shapes: dict[str, int] = {}
        self.nodes: dict[str, int] = {}

    def is_kept(self, key: str, value: object) -> bool:
        return is_data(value) and (value is None or any(pattern.fullmatch(key) for pattern in self.patterns))

    def add(self, value: Any, whole: bool = False) -> Any:
        """A scalar as it is, and anything else as [its number]."""
        if isinstance(value, dict):
            kept = [key for key in value if whole or self.is_kept(key, value[key])]
            shape = number(self.shapes, [" ".join(kept), " ".join(sorted(value.keys() - kept))])
            node = [shape, *(self.add(value[key], whole or not IN_PART.fullmatch(key)) for key in kept)]
        elif isinstance(value, list | tuple):
            node = ["tuple" if isinstance(value, tuple) else "list", *(self.add(item, whole) for item in value)]
        else:
            return value
        return [number(self.nodes, node)]


def number(known: dict[str, int], item: object) -> int:
    return known.setdefault(json.dumps(item, separators=(",", ":")), len(known))


def render(package: str, configs: dict[str, dict[str, Any]]) -> str:
    table = Table(package)
    folders: dict[str, dict[str, int]] = {}
    for path, config in configs.items():
        folder, _, name = path.rpartition("/")
        folders.setdefault(folder, {})[name] = table.add(config)[0]
    rows = [f"{json.dumps(folder)}:{json.dumps(names, separators=(',', ':'))}" for folder, names in folders.items()]
    folder_rows, shapes, nodes = (",\n".join(lines) for lines in (rows, table.shapes, table.nodes))
    return f'{{"folders":{{\n{folder_rows}\n}},"shapes":[\n{shapes}\n],"nodes":[\n{nodes}\n]}}'


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        loaded = dict(shipped(sys.argv[1]))
    print(render(sys.argv[1], loaded))
