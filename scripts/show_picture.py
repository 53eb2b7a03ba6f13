"""Makes docs/show.png, the README's picture of `adapt show --html`: python scripts/show_picture.py. It needs chromium.

The data is drawn here. Its config lists two classes in the wrong order, so their examples are misnamed.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from PIL import Image, ImageDraw

PICTURE = Path(__file__).resolve().parents[1] / "docs/show.png"
WIDTH, HEIGHT = 1200, 900
SHOWN = 740  # down to the examples
CORNERS = {"circle": 48, "square": 4, "triangle": 3}
COUNTS = {"circle": 41, "square": 26, "triangle": 9}
COLOURS = ("#d9534f", "#2f9e6e", "#3a72c4", "#e08a1e", "#8e5bb5")
CONFIG = """classes = ('circle', 'triangle', 'square')
model = dict(type='RetinaNet', bbox_head=dict(type='RetinaHead', num_classes=3))
steps = [dict(type=name) for name in ('LoadImageFromFile', 'LoadAnnotations', 'PackDetInputs')]
train_dataloader = dict(dataset=dict(
    type='CocoDataset', ann_file='train.json', metainfo=dict(classes=classes), pipeline=steps))
"""
FLAGS = "headless disable-gpu no-first-run disable-background-networking disable-component-update hide-scrollbars"


def write_project(folder: Path) -> None:
    chance, names = random.Random(1), list(CORNERS)
    images: list[object] = []
    annotations: list[object] = []
    for number, name in enumerate(Counter(COUNTS).elements()):
        picture = Image.new("RGB", (320, 320), "#ecebe4")
        colour, turn = chance.choice(COLOURS), chance.randint(-12, 12)
        ImageDraw.Draw(picture).regular_polygon((160, 160, 100), CORNERS[name], turn, colour)
        picture.save(folder / f"{number}.png")
        images.append({"id": number, "file_name": f"{number}.png", "width": 320, "height": 320})
        box = {"bbox": [55, 55, 210, 210], "area": 210**2, "iscrowd": 0}
        annotations.append({"id": number, "image_id": number, "category_id": names.index(name) + 1, **box})
    categories = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "train.json").write_text(json.dumps(document))
    (folder / "config.py").write_text(CONFIG)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_project(folder)
        showing = [sys.executable, "-m", "classadapt.cli", "show", "config.py", "--html", "page.html"]
        subprocess.run(showing, cwd=folder, check=True)
        flags = [*FLAGS.split(), f"window-size={WIDTH},{HEIGHT}", "screenshot=page.png", "user-data-dir=profile"]
        flags += ["no-sandbox"] * (os.geteuid() == 0)  # chromium does not start as root otherwise
        browsing = ["chromium", *(f"--{flag}" for flag in flags), (folder / "page.html").as_uri()]
        subprocess.run(browsing, cwd=folder, check=True, capture_output=True)
        page = Image.open(folder / "page.png").convert("RGB")
    page.crop((0, 0, WIDTH, SHOWN)).quantize(128, Image.Quantize.FASTOCTREE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
