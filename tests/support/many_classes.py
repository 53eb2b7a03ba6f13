"""Projects with any number of classes, in every framework and label format, and the commands to give them.

benchmarks/classes.py times these, and tests/api/test_many_classes.py counts their work.
"""

import json
import random
import string
from collections.abc import Callable
from typing import NamedTuple

import numpy
from PIL import Image
from projects import bases, boxes, coco, encoded, panoptic, voc_xml
from rows import (
    detectron2,
    detr,
    maskrcnn_benchmark,
    mmdet,
    mmseg,
    pytorch,
    r_c3d,
    rf_detr,
    rt_detr,
    transformers,
    ultralytics,
    yolo_nas,
    yolox,
)

PICTURE = encoded(Image.new("RGB", (64, 64), "grey"), "JPEG")
PER_FILE = 50


def class_names(count, seed=0):
    """Sorted, as class folders are numbered."""
    chance = random.Random(seed)
    return sorted("".join(chance.choices(string.ascii_lowercase, k=11)) for _ in range(count))


class Classes(NamedTuple):
    """What a project is built from. In a sound one, the three lists are equal."""

    listed: list[str]  # by the config or script
    train: list[str]  # by the training labels, or the list beside them
    val: list[str]
    head: int
    first_id: int = 0  # added to every label that is a number

    @property
    def ids(self):
        return range(self.first_id, self.first_id + len(self.train))


def _misspelt(name):
    return name.upper()


FAULTS = {
    "sound": lambda names: {},
    "order": lambda names: {"listed": names[::-1]},
    "head": lambda names: {"head": len(names) // 2},
    "half-listed": lambda names: {"listed": names[::2], "head": len(names[::2])},
    "half-labelled": lambda names: {"train": names[::2], "val": names[::2]},
    "other-names": lambda names: {"listed": class_names(len(names), seed=1)},
    "misspelt": lambda names: {"listed": list(map(_misspelt, names))},
    "repeated": lambda names: dict.fromkeys(("train", "val"), names[::2] * 2),
    "validation-order": lambda names: {"val": names[::-1]},
    "from-one": lambda names: {"first_id": 1},
}


def classes(count, fault="sound"):
    names = class_names(count)
    return Classes(names, names, names, count)._replace(**FAULTS[fault](names))


def _batches(items):
    return [items[start : start + PER_FILE] for start in range(0, len(items), PER_FILE)]


def _one_to_a_line(names):
    return "(\n" + "".join(f"    {name!r},  # class {number}\n" for number, name in enumerate(names)) + ")"


def _lines(names):
    return "".join(f"{name}\n" for name in names)


def _coco(own):
    return boxes(*(coco(names, [number + 1 for number in own.ids]) for names in (own.train, own.val)))


def _voc(own, listing="train.txt"):
    groups = _batches(own.train)
    files = {f"data/VOC2007/{listing}": _lines(range(len(groups)))}
    for number, names in enumerate(groups):
        files[f"data/VOC2007/Annotations/{number}.xml"] = voc_xml(names)
        files[f"data/VOC2007/JPEGImages/{number}.jpg"] = PICTURE
    return files


def _yolo(own):
    files = {}
    for split, names in (("train", own.train), ("val", own.val)):
        files[f"data/labels/{split}/classes.txt"] = _lines(names)
        for number, ids in enumerate(_batches(own.ids)):
            files[f"data/labels/{split}/{number}.txt"] = "".join(f"{value} 0.5 0.5 0.4 0.4\n" for value in ids)
            files[f"data/images/{split}/{number}.jpg"] = PICTURE
    return files


def _masks(own):
    files = {}
    for split, names in (("train", own.train), ("val", own.val)):
        files[f"data/masks/{split}/classes.txt"] = _lines(names)
        for number, ids in enumerate(_batches(own.ids)):
            files[f"data/masks/{split}/{number}.png"] = Image.fromarray(numpy.array([ids], "uint16"))
            files[f"data/images/{split}/{number}.jpg"] = PICTURE
    return files


def _folders(own):
    return {
        f"data/{split}/{name}/0.jpg": PICTURE
        for split, names in (("train", own.train), ("val", own.val))
        for name in names
    }


def mmdet_coco(own):
    text = f"names = {_one_to_a_line(own.listed)}\n" + mmdet.config(("?",), own.head).replace("('?',)", "names")
    return {"config.py": text, **_coco(own), **bases()}


def mmdet_coco_on_one_line(own):
    palette = f"palette={[(number % 256, number // 256, 0) for number in range(len(own.listed))]}"
    return {
        "config.py": mmdet.config(tuple(own.listed), own.head, meta=f"title='é', {palette}"),
        **_coco(own),
        **bases(),
    }


def mmdet_panoptic(own):
    """The last two classes are stuff."""
    count = f"(num_classes={own.head - 2})"
    heads = f"roi_head=dict(bbox_head=dict{count}, mask_head=dict{count}), "
    heads += ", ".join(
        f"{key}=dict(num_things_classes={own.head - 2})" for key in ("semantic_head", "panoptic_fusion_head")
    )
    text, files = mmdet.panoptic_config(tuple(own.listed), heads), panoptic([("any", 1)])
    document = json.loads(files["data/train.json"])
    things = len(own.train) - 2
    document["categories"] = [{"id": n + 1, "name": name, "isthing": n < things} for n, name in enumerate(own.train)]
    segments = [{"id": n + 1, "category_id": n + 1, "bbox": [0, 0, 9, 9], "area": 81, "iscrowd": 0} for n in own.ids]
    document["annotations"][0]["segments_info"] = segments
    return {"config.py": text, **files, "data/train.json": json.dumps(document), **bases()}


def mmdet_voc(own):
    return {"config.py": mmdet.voc_config(tuple(own.listed), own.head), **_voc(own), **bases()}


def mmseg_masks(own):
    """It casts labels to bytes, so past 255 classes even the sound one has an error."""
    return {"config.py": mmseg.config(tuple(own.listed), own.head), **_masks(own), **bases()}


def detectron2_coco(own):
    register = detectron2.REGISTER.replace("{}", f"{{'thing_classes': {own.listed}}}")
    return {"train.py": detectron2.script(f"{detectron2.COUNT}{own.head}", register), **_coco(own)}


def detectron2_voc(own):
    return {"train.py": detectron2.pascal_script(own.listed, own.head), **_voc(own, "ImageSets/Main/train.txt")}


def maskrcnn_benchmark_coco(own):
    return {"configs/a.yaml": maskrcnn_benchmark.config(own.head + 1), **maskrcnn_benchmark.checkout(), **_coco(own)}


def maskrcnn_benchmark_voc(own):
    text = maskrcnn_benchmark.config(own.head + 1, train='("voc_train",)', test="()")
    checkout = maskrcnn_benchmark.checkout(classes=("__background__", *own.listed))
    return {"configs/a.yaml": text, **checkout, **_voc(own, "ImageSets/Main/train.txt")}


def r_c3d_pickle(own):
    files = {"trainval_net.py": "", **r_c3d.thumos(own.head + 1)}
    files = {path: content for path, content in files.items() if not path.endswith("_val.txt")}
    for split, names in (("val", own.train), ("test", own.val)):
        files[r_c3d.LISTS.format(split)] = _lines(f"{n + 1} {name}" for n, name in zip(own.ids, names, strict=True))
    files |= {f"data/myactions/annotation_val/{name}_val.txt": f"v{n} 2.0 4.0\n" for n, name in enumerate(own.train)}
    return {**files, f"preprocess/thumos14/{r_c3d.PICKLE}": r_c3d.roidb([number + 1 for number in own.ids])}


def ultralytics_text(own):
    names = "".join(f"  {number}: {name}\n" for number, name in enumerate(own.listed))
    return {"data.yaml": f"{ultralytics.PATHS}nc: {own.head}\nnames:\n{names}", **_yolo(own)}


def ultralytics_text_on_one_line(own):
    return {"data.yaml": f"{ultralytics.PATHS}nc: {own.head}\nnames: {own.listed}\n", **_yolo(own)}


def _yolo_nas_script(own, dataset):
    return yolo_nas.script(dataset, **yolo_nas.counts(own.head)).replace('["ant", "bee", "cow"]', str(own.listed))


def yolo_nas_text(own):
    return {"train.py": _yolo_nas_script(own, yolo_nas.TEXT), **_yolo(own)}


def yolo_nas_coco(own):
    return {"train.py": _yolo_nas_script(own, yolo_nas.JSON), **_coco(own)}


def torch_folders(own):
    return {"train.py": pytorch.classifier(pytorch.TINY.format(own.head), tail=pytorch.VALIDATE), **_folders(own)}


def torch_table_of_numbers(own):
    data = pytorch.dataset(pytorch.PANDAS, "self.items.label[i]")
    return {"train.py": pytorch.classifier(pytorch.TINY.format(own.head), data), **pytorch.table(*own.ids)}


def torch_table_of_names(own):
    numbers = f"CLASSES = {own.listed}\nNUMBERS = {{name: n for n, name in enumerate(CLASSES)}}\n"
    data = numbers + pytorch.dataset(pytorch.PANDAS, "NUMBERS[self.items.label[i]]")
    return {"train.py": pytorch.classifier(pytorch.TINY.format(own.head), data), **pytorch.table(*own.train)}


def torch_names_from_a_file(own):
    reading = "CLASSES = []\nfor line in open('names.txt'):\n    CLASSES.append(line.strip())\n"
    numbers = "NUMBERS = {CLASSES[n]: n for n in range(len(CLASSES))}\n"
    data = reading + numbers + pytorch.dataset(pytorch.PANDAS, "NUMBERS[self.items.label[i]]")
    script = pytorch.classifier(pytorch.TINY.format(own.head), data)
    return {"train.py": script, "names.txt": _lines(own.listed), **pytorch.table(*own.train)}


def yolox_coco(own):
    return {"exp.py": yolox.counted(own.head), **yolox.data(own.train, own.val)}


def rt_detr_coco(own):
    text = rt_detr.HEAD + rt_detr.RAW + rt_detr.count(own.head + 1) + rt_detr.DATA
    return {"mine.yml": text, **rt_detr.BASES, **_coco(own)}


def detr_coco(own):
    main = detr.TOY["main.py"].replace('"birds"', '"data"').replace("classes=3", f"classes={own.head + 1}")
    return {"main.py": "", **detr.TOY, **_coco(own)} | {"main.py": main}


def rf_detr_coco(own):
    files = rf_detr.data(own.train, own.val, parent=None)
    return {"train.py": rf_detr.SCRIPT % ("", ""), "requirements.txt": "rfdetr==1.11.2\n", **files}


def transformers_folders(own):
    script = transformers.classifier(transformers.FROM_NAMES, f"names = {own.listed}")
    pictures = {f"photos/train/{name}/0.jpg": PICTURE for name in own.train}
    return {"train.py": script, **transformers.BACKBONE, **pictures}


PROJECTS: dict[str, Callable[[Classes], dict]] = {
    build.__name__: build
    for build in (
        mmdet_coco,
        mmdet_coco_on_one_line,
        mmdet_panoptic,
        mmdet_voc,
        mmseg_masks,
        detectron2_coco,
        detectron2_voc,
        maskrcnn_benchmark_coco,
        maskrcnn_benchmark_voc,
        r_c3d_pickle,
        ultralytics_text,
        ultralytics_text_on_one_line,
        yolo_nas_text,
        yolo_nas_coco,
        torch_folders,
        torch_table_of_numbers,
        torch_table_of_names,
        torch_names_from_a_file,
        yolox_coco,
        rt_detr_coco,
        detr_coco,
        rf_detr_coco,
        transformers_folders,
    )
}
"""The first file of each is its target."""

COMMANDS = {
    "check": ["check {target}"],
    "fix": ["fix --unsafe {target}", "undo"],
    "show": ["show {target}"],
    "show-page": ["show {target} --html page.html"],
    "show-dataset": ["show data"],
    "diff": ["diff {target} reversed.txt"],
    "diff-unlike": ["diff {target} unlike.txt"],
    "lock": ["lock {target}", "check {target}"],
    "remap": ["remap {target} --to reversed.txt", "undo"],
    "remap-out": ["remap {target} --drop {first} --out joined"],
}


def project(name, count, fault="sound"):
    """The files, with the class lists that the commands name."""
    own = classes(count, fault)
    lists = {"reversed.txt": _lines(reversed(own.train)), "unlike.txt": _lines(class_names(count, seed=2))}
    return {**PROJECTS[name](own), **lists}


def command_lines(command, files):
    words = {"target": next(iter(files)), "first": files["reversed.txt"].split()[-1]}
    return [line.format(**words).split() for line in COMMANDS[command]]
