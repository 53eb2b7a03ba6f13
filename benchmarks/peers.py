"""What people use today, each run with its own environment's Python: python peers.py NAME [ARGS]"""

import sys
from collections import Counter
from pathlib import Path


def pycocotools() -> None:
    from pycocotools.coco import COCO

    COCO("data/annotations/instances_train.json")


def ultralytics() -> None:
    from ultralytics.data import YOLODataset
    from ultralytics.utils import YAML

    try:
        YOLODataset(str(Path("images/train").resolve()), data={**YAML.load("data.yaml"), "channels": 3})
    finally:
        Path("labels/train.cache").unlink(missing_ok=True)


def plain_loop() -> None:
    counts: Counter[str] = Counter()
    for path in Path("labels").rglob("*.txt"):
        with open(path) as file:
            counts.update(line.split()[0] for line in file)


def pillow_histogram() -> None:
    from PIL import Image

    for path in Path("data/gtFine").rglob("*.png"):
        with Image.open(path) as image:
            image.histogram()


def datumaro() -> None:
    from datumaro import Dataset

    path, file_format, out, *renames = sys.argv[2:]
    dataset = Dataset.import_from(path, file_format)
    mapping = {old: new for old, _, new in (rename.partition("=") for rename in renames)}
    dataset.transform("remap_labels", mapping=mapping, default="keep")
    dataset.export(out, file_format, save_media=False)


def import_config() -> None:
    from mmengine.config import Config  # noqa: F401


def load_configs() -> None:
    from contextlib import suppress

    from mmengine.config import Config

    for path in sys.argv[2:]:
        with suppress(Exception):  # a few of the shipped ones cannot be loaded
            Config.fromfile(path)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
