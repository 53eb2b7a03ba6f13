"""Prints adapters/detectron2/table.json. Run it with detectron2's own Python."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

os.environ["DETECTRON2_DATASETS"] = "ROOT"

import detectron2
from detectron2 import model_zoo
from detectron2.config import get_cfg
from detectron2.data import DatasetCatalog, MetadataCatalog
from omegaconf import OmegaConf

KEYS = {"META_ARCHITECTURE", "KEYPOINT_ON", "POINT_HEAD_ON", "NUM_CLASSES", "NUM_KEYPOINTS", "IGNORE_VALUE", "TRAIN"}
KEYS |= {"TEST", "NAME", "KEYPOINT_OKS_SIGMAS", "num_classes", "num_keypoints", "ignore_value", "names"}
NAME_LISTS = ("thing_classes", "stuff_classes", "keypoint_names")


def pruned(node: Any) -> Any:
    """Only what bears on classes, and the types of the nodes that lead to it."""
    if isinstance(node, list):
        items = [pruned(item) for item in node]
        return items if any(items) else None
    if not isinstance(node, dict):
        return None
    kept = {key: value if key in KEYS and not isinstance(value, dict) else pruned(value) for key, value in node.items()}
    kept = {key: value for key, value in kept.items() if value is not None}
    if kept and "_target_" in node:
        kept["_target_"] = getattr(node["_target_"], "__name__", None) or str(node["_target_"])
    return kept or None


def zoo_config(name: str) -> Any:
    if name.endswith(".yaml"):
        return pruned(get_cfg().load_yaml_with_base(model_zoo.get_config_file(name), allow_unsafe=True)) or {}
    config = OmegaConf.to_container(model_zoo.get_config(name))
    return {key: pruned(value) or {} for key, value in config.items()}


def dataset(name: str, lists: list[list[str]]) -> dict[str, Any]:
    """Name lists are shared by many datasets, so each is given by its place in `lists`."""
    metadata = MetadataCatalog.get(name).as_dict()
    record: dict[str, Any] = {key: metadata[key] for key in ("ignore_label",) if key in metadata}
    for key in filter(metadata.get, NAME_LISTS):
        lists += [list(metadata[key])] * (list(metadata[key]) not in lists)
        record[key] = lists.index(list(metadata[key]))
    called = DatasetCatalog[name].__code__.co_names
    if "load_coco_json" in called:
        record["coco"] = metadata["json_file"]
    if "load_sem_seg" in called:
        record["masks"] = [metadata.get("sem_seg_root") or closure(name)[1], metadata["image_root"]]
    if "load_voc_instances" in called:
        record["voc"] = [metadata["dirname"], metadata["split"]]
    return record


def closure(name: str) -> tuple[str, ...]:
    return DatasetCatalog[name].__defaults__


def main() -> None:
    folder = Path(model_zoo.get_config_file("Base-RCNN-FPN.yaml")).parent
    zoo: dict[str, Any] = {}
    for path in sorted(path for path in folder.rglob("*") if path.suffix in (".yaml", ".py")):
        try:
            zoo[path.relative_to(folder).as_posix()] = zoo_config(path.relative_to(folder).as_posix())
        except ImportError:
            continue  # it needs another framework
    lists: list[list[str]] = []
    datasets = {name: dataset(name, lists) for name in DatasetCatalog.list()}
    parts = {"version": detectron2.__version__, "defaults": get_cfg(), "zoo": zoo, "datasets": datasets}
    sections = []
    for key, part in {**parts, "lists": dict(enumerate(lists))}.items():
        rows = [f"{json.dumps(str(k))}: {json.dumps(v)}" for k, v in part.items()] if isinstance(part, dict) else []
        sections.append(f'"{key}": ' + ("{\n" + ",\n".join(rows) + "\n}" if rows else json.dumps(part)))
    print("{\n" + ",\n".join(sections) + "\n}")


main()
