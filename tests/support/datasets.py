"""Writes one small dataset in each label format, and reads it back without the product's readers.

A dataset is {split: [the class names in each sample]}. Read back, each label is (split, picture, geometry, name), where
`picture` is the picture's content, so that it does not depend on any file name.
"""

import csv
import hashlib
import json
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import yaml
from PIL import Image
from projects import box, encoded, mask, write

SIZE = 64
TAILS = {
    "boxes": "0.5 0.5 0.2 0.{}1",
    "polygons": "0.1 0.1 0.9 0.1 0.5 0.{}1",
    "poses": "0.5 0.5 0.6 0.{}1 0.4 0.4 2",
    "oriented": "0.1 0.1 0.9 0.1 0.9 0.9 0.1 0.{}1",
}


def picture(*key):
    colour = tuple(hashlib.sha256(repr(key).encode()).digest()[:3])
    return encoded(Image.new("RGB", (SIZE, SIZE), colour), "JPEG", comment=repr(key))


def _digest(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:8]


def _samples(root, splits):
    """Every source and split uses the same file names."""
    for split, samples in splits.items():
        for number, labels in enumerate(samples):
            yield split, number, labels, picture(root, split, number)


def _lines(path):
    return Path(path).read_text(encoding="utf-8").splitlines()


class Yolo:
    def __init__(self, shape):
        self.tail, self.extra = TAILS[shape], "kpt_shape: [1, 3]\n" * (shape == "poses")

    def write(self, root, names, splits):
        listing = "".join(f"  {index}: {json.dumps(name)}  # a remark\n" for index, name in enumerate(names))
        files = {"data.yaml": f"train: images/train\nval: images/val\n{self.extra}nc: {len(names)}\nnames:\n{listing}"}
        files["classes.txt"] = "\r\n".join(names)
        for split, number, labels, photo in _samples(root, splits):
            rows = (f"{names.index(name)} {self.tail.format(at)}\r\n" for at, name in enumerate(labels))
            files |= {f"images/{split}/{number}.jpg": photo, f"labels/{split}/{number}.txt": "".join(rows)}
        write(root, files)
        return f"{root}/data.yaml"

    def read(self, root):
        document = yaml.safe_load(Path(root, "data.yaml").read_text(encoding="utf-8"))
        names = [document["names"][index] for index in range(document["nc"])]
        assert not Path(root, "classes.txt").exists() or _lines(f"{root}/classes.txt") == names
        for path in Path(root).glob("labels/*/*.txt"):
            photo = _digest(f"{root}/images/{path.parent.name}/{path.stem}.jpg")
            for own, _, tail in (row.partition(" ") for row in _lines(path)):
                yield path.parent.name, photo, tail, names[int(own)]


class Coco:
    def __init__(self, step=1, indent=None):
        self.step, self.indent = step, indent

    def annotations(self, root, split, number, labels, ids):
        for at, name in enumerate(labels):
            yield {
                "id": 9 * number + at + 1,
                "image_id": number,
                "category_id": ids[name],
                **box(at),
                "iscrowd": at // 3,
            }

    def write(self, root, names, splits, kind="instances"):
        ids = {name: 1 + self.step * index for index, name in enumerate(names)}
        for split in splits:
            document = {"info": {"year": 2026}, "images": [], "annotations": []}
            document["categories"] = [{"id": own, "name": name, "isthing": 1} for name, own in ids.items()]
            for _, number, labels, photo in _samples(root, {split: splits[split]}):
                write(root, {f"images/{split}/{number}.jpg": photo})
                document["images"].append({"id": number, "file_name": f"{number}.jpg", "width": SIZE, "height": SIZE})
                document["annotations"] += self.annotations(root, split, number, labels, ids)
            write(root, {f"annotations/{kind}_{split}.json": json.dumps(document, indent=self.indent)})
        return root

    def labels(self, path, annotation):
        yield (
            (tuple(annotation["bbox"]), str(annotation["segmentation"]), annotation["iscrowd"]),
            annotation["category_id"],
        )

    def read(self, root):
        for path in Path(root).glob("annotations/*.json"):
            split, document = path.stem.partition("_")[2], json.loads(path.read_text(encoding="utf-8"))
            names = {one["id"]: one["name"] for one in document["categories"]}
            photos = {one["id"]: _digest(f"{root}/images/{split}/{one['file_name']}") for one in document["images"]}
            ids = [one["id"] for one in document["annotations"] if "id" in one]
            assert (len(photos), len(names), len(ids)) == (
                len(document["images"]),
                len(set(names.values())),
                len(set(ids)),
            )
            for annotation in document["annotations"]:
                for geometry, own in self.labels(path, annotation):
                    yield split, photos[annotation["image_id"]], geometry, names[own]


class Panoptic(Coco):
    def annotations(self, root, split, number, labels, ids):
        write(
            root,
            {f"annotations/panoptic_{split}/{number}.png": mask([(at + 1, 1, 0) for at in range(len(labels))], "RGB")},
        )
        segments = [{"id": 257 + at, "category_id": ids[name], "iscrowd": 0} for at, name in enumerate(labels)]
        yield {"image_id": number, "file_name": f"{number}.png", "segments_info": segments}

    def write(self, root, names, splits):
        return super().write(root, names, splits, "panoptic")

    def labels(self, path, annotation):
        colours = Image.open(path.with_suffix("") / annotation["file_name"]).getcolors()
        areas = {red + 256 * green: area for area, (red, green, _) in colours}
        assert areas.keys() - {0} == {segment["id"] for segment in annotation["segments_info"]}
        return (((one["id"], areas[one["id"]]), one["category_id"]) for one in annotation["segments_info"])


class Voc:
    def write(self, root, names, splits):
        for split, number, labels, photo in _samples(root, splits):
            objects = "".join(
                f"\n\t<object>\n\t\t<name>{escape(name)}</name><part><name>{escape(names[0])}</name></part>"
                f"<bndbox><xmin>{at}</xmin></bndbox>\n\t</object>"
                for at, name in enumerate(labels)
            )
            text = f"<annotation><filename>{split}{number}.jpg</filename>{objects}\n</annotation>"
            write(root, {f"Annotations/{split}{number}.xml": text, f"JPEGImages/{split}{number}.jpg": photo})
            write(root, {f"ImageSets/Main/{split}.txt": "\n".join(f"{split}{one}" for one in range(number + 1))})
        return root

    def read(self, root):
        for listing in Path(root).glob("ImageSets/Main/*.txt"):
            for tree in (ElementTree.parse(f"{root}/Annotations/{stem}.xml") for stem in _lines(listing)):
                photo = _digest(f"{root}/JPEGImages/{tree.findtext('filename')}")
                for one in tree.findall("object"):
                    yield (
                        listing.stem,
                        photo,
                        (one.findtext("bndbox/xmin"), one.findtext("part/name")),
                        one.findtext("name"),
                    )


class Masks:
    def __init__(self, mode):
        self.mode = mode

    def write(self, root, names, splits):
        write(root, {"classes.txt": "\n".join(names) + "\n"})
        for split, number, labels, photo in _samples(root, splits):
            bands = mask([*map(names.index, labels), 255], self.mode, SIZE)
            write(root, {f"images/{split}/{number}.jpg": photo, f"masks/{split}/{number}.png": bands})
        return root

    def read(self, root):
        names = _lines(f"{root}/classes.txt")
        for path in Path(root).glob("masks/*/*.png"):
            image, photo = Image.open(path), _digest(f"{root}/images/{path.parent.name}/{path.stem}.jpg")
            assert image.mode == self.mode
            column = ((row, image.getpixel((0, row))) for row in range(SIZE))
            yield from ((path.parent.name, photo, row, names[value]) for row, value in column if value != 255)


class Folders:
    def write(self, root, names, splits):
        for split, samples in splits.items():
            for number, labels in enumerate(samples):
                write(root, {f"{split}/{name}/{number}.jpg": picture(root, split, number, name) for name in labels})
        return root

    def read(self, root):
        assert all(any(folder.iterdir()) for folder in Path(root).glob("*/*"))
        return ((path.parts[-3], _digest(path), None, path.parent.name) for path in Path(root).glob("*/*/*.jpg"))


class Table:
    def __init__(self, suffix, delimiter, has_names):
        self.suffix, self.delimiter, self.has_names = suffix, delimiter, has_names

    def write(self, root, names, splits):
        write(root, {"classes.txt": "\n".join(names)})
        for split in splits:
            with open(f"{root}/{split}{self.suffix}", "w", encoding="utf-8", newline="") as file:
                writer = csv.writer(file, delimiter=self.delimiter)
                writer.writerows([["file", "box", "label"]] * (self.suffix == ".csv"))
                for _, number, labels, photo in _samples(root, {split: splits[split]}):
                    write(root, {(path := f"photos/{split}/{number}.jpg"): photo})
                    writer.writerows(
                        [path, at, name if self.has_names else names.index(name)] for at, name in enumerate(labels)
                    )
        return f"{root}/train{self.suffix}"

    def read(self, root):
        names = _lines(f"{root}/classes.txt")
        for split in ("train", "val"):
            rows = list(csv.reader(_lines(f"{root}/{split}{self.suffix}"), delimiter=self.delimiter))
            for path, at, label in rows[self.suffix == ".csv" :]:
                assert not self.has_names or label in names
                yield split, _digest(f"{root}/{path}"), at, label if self.has_names else names[int(label)]


class Labelme:
    def write(self, root, names, splits):
        for split, number, labels, photo in _samples(root, splits):
            shapes = [{"label": name, "points": [[at, 0], [9, 9]]} for at, name in enumerate(labels)]
            document = json.dumps({"version": "5.5.0", "shapes": shapes, "imagePath": f"{number}.jpg"}, indent=2)
            write(root, {f"{split}/{number}.json": document, f"{split}/{number}.jpg": photo})
        return root

    def read(self, root):
        for path in Path(root).glob("*/*.json"):
            document = json.loads(path.read_text(encoding="utf-8"))
            photo = _digest(path.parent / document["imagePath"])
            yield from ((path.parent.name, photo, str(one["points"]), one["label"]) for one in document["shapes"])


FORMATS = {
    **{f"yolo {shape}": Yolo(shape) for shape in TAILS},
    "coco": Coco(),
    "coco, sparse and indented": Coco(4, 2),
    "panoptic": Panoptic(),
    "voc": Voc(),
    "index masks": Masks("L"),
    "palette masks": Masks("P"),
    "class folders": Folders(),
    "csv of names": Table(".csv", ",", True),
    "csv of ids": Table(".csv", ";", False),
    "text list": Table(".txt", " ", False),
    "labelme": Labelme(),
}


def labels_in(form, root):
    return Counter(FORMATS[form].read(root))
