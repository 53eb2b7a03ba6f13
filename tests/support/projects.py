"""Builds miniature user projects. A project is a dict from path to text, bytes or picture."""

import io
import json
from pathlib import Path

from PIL import Image

FIXTURES = Path(__file__).parents[1] / "fixtures"


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Image.Image):
            content.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def snapshot(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def bases():
    return {f"base/{path.name}": path.read_bytes() for path in (FIXTURES / "base").glob("*.py")}


def mask(values, mode="L", size=32):
    """Horizontal bands, one per value."""
    image = Image.new(mode, (size, size))
    for index, value in enumerate(values):
        image.paste(Image.new(mode, (size, size), value), (0, index * size // len(values)))
    if mode == "P":
        image.putpalette([level for index in range(256) for level in (index * 37 % 256, index, 0)])
    return image


def encoded(image, image_format, **options):
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return buffer.getvalue()


def masks(train, val=None, mode="L", size=32, image_suffix=".jpg", suffix=".png"):
    files = {}
    for split, values in (("train", train), ("val", train if val is None else val)):
        files[f"data/images/{split}/a{image_suffix}"] = Image.new("RGB", (size, size), "grey")
        files[f"data/masks/{split}/a{suffix}"] = mask(values, mode, size)
    return files


def box(index):
    x, y = 2 + index % 3 * 20, 2 + index // 3 % 3 * 20
    return {"bbox": [x, y, 18, 18], "area": 324, "iscrowd": 0, "segmentation": [[x, y, x + 18, y, x + 18, y + 18]]}


def coco(categories, used=None):
    """`categories` are names, numbered from 1, or (id, name) pairs. By default each has one annotation."""
    pairs = [item if isinstance(item, tuple) else (index, item) for index, item in enumerate(categories, 1)]
    used = [number for number, _ in pairs] if used is None else used
    document = {
        "info": {},
        "images": [{"id": 1, "file_name": "a.jpg", "width": 64, "height": 64}],
        "annotations": [{"id": n + 1, "image_id": 1, "category_id": own, **box(n)} for n, own in enumerate(used)],
        "categories": [{"id": number, "name": name} for number, name in pairs],
    }
    return json.dumps(document, indent=1)


def boxes(train, val=None):
    """Each is a list of categories, or the text of a file."""
    texts = [own if isinstance(own, str) else coco(own) for own in (train, train if val is None else val)]
    picture = Image.new("RGB", (64, 64), "grey")
    return {"data/train.json": texts[0], "data/val.json": texts[1], "data/images/a.jpg": picture}


def panoptic(categories):
    """`categories` are (name, isthing) pairs."""
    count = len(categories)
    segments = [
        {"id": n + 1, "category_id": n + 1, "bbox": [0, n * 64 // count, 64, 64 // count], "area": 99, "iscrowd": 0}
        for n in range(count)
    ]
    document = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 64, "height": 64}],
        "annotations": [{"image_id": 1, "file_name": "a.png", "segments_info": segments}],
        "categories": [{"id": n, "name": name, "isthing": thing} for n, (name, thing) in enumerate(categories, 1)],
    }
    return {
        "data/train.json": json.dumps(document),
        "data/images/a.jpg": Image.new("RGB", (64, 64), "grey"),
        "data/panoptic/a.png": mask([(n + 1, 0, 0) for n in range(count)], "RGB", 64),
    }


def voc_xml(names):
    corners = "<bndbox><xmin>4</xmin><ymin>4</ymin><xmax>40</xmax><ymax>40</ymax></bndbox>"
    objects = "".join(f"  <object>\n    <name>{name}</name>\n    {corners}\n  </object>\n" for name in names)
    return f"<annotation>\n  <size><width>64</width><height>64</height></size>\n{objects}</annotation>\n"


def voc(*images):
    """One XML file for each list of names."""
    files = {"data/VOC2007/train.txt": "".join(f"{number}\n" for number in range(len(images)))}
    for number, names in enumerate(images):
        files[f"data/VOC2007/Annotations/{number}.xml"] = voc_xml(names)
        files[f"data/VOC2007/JPEGImages/{number}.jpg"] = Image.new("RGB", (64, 64), "grey")
    return files


def rows(*ids, tail=None):
    """The boxes differ, since Ultralytics drops a repeated row."""
    return "".join(f"{own} {tail or f'0.5 0.5 0.4 0.4{number}'}\n" for number, own in enumerate(ids))


def yolo(train, val=((0, 1, 2),), root="data"):
    """One image for each item: the ids of its boxes, or the text of its label file."""
    files = {}
    for split, items in (("train", train), ("val", val)):
        for number, item in enumerate(items):
            files[f"{root}/images/{split}/{number}.jpg"] = Image.new("RGB", (64, 64), "grey")
            files[f"{root}/labels/{split}/{number}.txt"] = item if isinstance(item, str | bytes) else rows(*item)
    return files


def folders(root, *names):
    """Two pictures in each class folder."""
    return {f"{root}/{name}/{number}.png": Image.new("RGB", (32, 32), "grey") for name in names for number in (0, 1)}
