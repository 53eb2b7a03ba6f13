"""For random small datasets and settings, the indices that we predict are those that the real datasets produce.

Every box has an area and belongs to a listed image, since a census does not look at the geometry of COCO files.
"""

import functools
import json
import os
import random
from collections import Counter
from pathlib import Path

import pytest
from classadapt.api.session import CheckOptions, Job, Session
from classadapt.api.targets.entry import entry_of
from classadapt.core.check.examine import Project
from classadapt.core.evidence import Evidence
from classadapt.core.workspace.files import Files
from harness import ORACLES, run_real
from PIL import Image
from projects import bases, box, mask, rows, voc, write
from rows import detectron2, mmdet, mmseg, ultralytics, yolo_nas
from run_cases import ORACLE_ENV

pytestmark = pytest.mark.frameworks
SEEDS = range(48)
WORDS = ["ant", "bee", "cow", "dog", "person", "car", "fox", "Fox", "sea lion", "sea", "zebra", "mölk"]
LOVEDA = ["background", "building", "road", "water", "barren", "forest", "agricultural"]
PICTURE = Image.new("RGB", (64, 64), "grey")


def some(chance, items, least=1):
    """A subset, in any order."""
    return chance.sample(list(items), chance.randint(least, len(items)))


def random_mask(chance, values, modes):
    """`modes` maps each mode to the further values that it can hold."""
    mode = chance.choice(list(modes))
    if mode == "1":
        return mask([0, 1, chance.randint(0, 1)], mode, 64)
    image = mask(chance.choices([*values, *modes[mode]], k=chance.randint(2, 7)), mode, 64)
    if mode == "P" and chance.random() < 0.3:
        image.putpalette([level for index in range(256) for level in [255 - index] * 3])
    return image


def random_coco(chance, names, ids=None, undeclared=False, ignore=False):
    """Ids may be sparse and in any order, and the last category may be unused."""
    ids = ids or chance.choice([range(20), range(1, 20), chance.sample(range(100), 20)])
    categories = [{"id": number, "name": name} for number, name in zip(ids, names, strict=False)]
    used = [own["id"] for own in categories[: max(len(names) - chance.randint(0, 1), 1)]]
    used += chance.choices(used + [150] * undeclared, k=9)
    annotations = [
        {"id": n, "image_id": chance.randint(1, 2), "category_id": own, **box(n)} for n, own in enumerate(used, 1)
    ]
    for annotation in annotations[-9:]:
        annotation["iscrowd"] = int(chance.random() < 0.2)
        annotation |= {"ignore": 1} if ignore and chance.random() < 0.15 else {}
    if chance.random() < 0.6:
        chance.shuffle(categories)
    images = [{"id": number, "file_name": f"{number}.jpg", "width": 64, "height": 64} for number in (1, 2, 3)]
    text = json.dumps({"info": {}, "images": images, "annotations": annotations, "categories": categories})
    return {"data/train.json": text, "data/val.json": text, **{f"data/images/{n}.jpg": PICTURE for n in (1, 2, 3)}}


def random_voc(chance, names):
    return voc(names, *(chance.choices(names, k=chance.randint(1, 4)) for _ in range(2)))


def mmseg_project(chance):
    kind = chance.choice(["BaseSegDataset", "LoveDADataset", "LoveDADataset"])
    names = some(chance, WORDS if kind == "BaseSegDataset" else LOVEDA, 2)
    names = None if kind == "LoveDADataset" and chance.random() < 0.2 else names
    options = f"type={kind!r}, img_suffix='.jpg', "
    options += chance.choice(["", "reduce_zero_label=True, ", "reduce_zero_label=False, "])
    options += chance.choice(["", "", "", "ann_file='list.txt', ", "indices=2, ", "indices=[0, 3], "])
    options += chance.choice(["", "ignore_index=5, "])
    modes = {"L": [255], "P": [255], "I;16": [256, 257, 300, 65535], "1": []}
    files = {"data/list.txt": "1\nsub/2\n", "data/masks/train/orphan.png": mask([77])}
    for stem in ("0", "1", "sub/2", "z"):
        files[f"data/images/train/{stem}.jpg"] = PICTURE
        files[f"data/masks/train/{stem}.png"] = random_mask(chance, range(10), modes)
    return {**bases(), **files, "config.py": mmseg.config(names, dataset=options, tail=mmseg.NO_VAL)}


def mmdet_project(chance):
    names = some(chance, WORDS, 2)
    classes = some(chance, [*names[1:], "absent"])
    classes.insert(chance.randint(0, len(classes)), names[0])  # which is certainly in use
    if chance.random() < 0.25:
        return {**bases(), **random_voc(chance, names), "config.py": mmdet.voc_config(tuple(classes))}
    kind = chance.choice(["CocoDataset", "CocoDataset", "CocoDataset", "Objects365V1Dataset"])
    files = random_coco(chance, names + names[:1] * (chance.random() < 0.2), undeclared=True, ignore=True)
    files["names.txt"] = "\n".join(classes) + "\n"
    written = chance.choice([tuple(classes), tuple(classes), classes, "names.txt", names[0]])
    options = f"type={kind!r}, " + chance.choice(["", "filter_cfg=dict(filter_empty_gt=True), "])
    config = mmdet.config(written, dataset=options + mmdet.steps("LoadAnnotations"), tail=mmdet.NO_VAL)
    return {**bases(), **files, "config.py": config}


def detectron2_project(chance):
    names = some(chance, WORDS, 2)
    kind = chance.choice(["coco", "coco", "raw ids", "voc", "masks", "masks"])
    if kind == "voc":
        files = random_voc(chance, names)
        files["data/VOC2007/ImageSets/Main/train.txt"] = files.pop("data/VOC2007/train.txt")
        script = detectron2.pascal_script(chance.sample(WORDS, len(WORDS)), 3)
    elif kind == "masks":
        modes = {"L": [255], "P": [255], "I;16": [256, 300, 65535], "1": []}
        files = {f"data/masks/{n}.png": random_mask(chance, range(6), modes) for n in range(3)}
        files |= {f"data/images/{n}.jpg": PICTURE for n in range(3)}
        script = detectron2.semantic()
    else:
        files = random_coco(chance, names)
        script = detectron2.script(register=detectron2.REGISTER if kind == "coco" else detectron2.LOADER, test="()")
    return {**files, "train.py": script.replace("trainer = ", "# the model\ntrainer = ")}


def text_labels(chance, count, odd_rows, tail=None):
    """The first file is sound. The others may have ids out of range, or one of `odd_rows`."""
    files = {"data/labels/train/orphan.txt": rows(0), "data/images/train/unlabelled.jpg": PICTURE}
    for split, number in [("val", 0), *(("train", number) for number in range(6))]:
        ids = chance.choices(range(count), k=chance.randint(1, 4)) if number else range(count)
        lines = [f"{own} {tail or '0.5 0.5 0.4'} 0.4{n}" for n, own in enumerate(ids)]
        if number and chance.random() < 0.25:
            odd = chance.choice([count, count + 7, -1, *odd_rows])
            lines.insert(chance.randint(0, len(lines)), f"{odd} {tail or '0.5 0.5 0.4'} 0.3")
        ending, gap = chance.choice(["\n", "\n", "\r\n", "\n\n"]), chance.choice("  \t")
        text = ending.join(lines).replace(" ", gap) + chance.choice(["", ending])
        files[f"data/labels/{split}/{number}.txt"] = text
        files[f"data/images/{split}/{number}.jpg"] = PICTURE
    return files


def ultralytics_project(chance):
    names = some(chance, WORDS, 2)
    task = chance.choice(["detect", "detect", "segment", "semantic", "semantic"])
    text = chance.choice([f"names: {names}\n", f"names: {dict(enumerate(names))}\n", f"nc: {len(names)}\n"])
    words = f"task={task} "
    if task == "semantic":
        table = {raw: chance.choice([*range(len(names)), "ignore_label"]) for raw in some(chance, [0, 1, 40, 255], 0)}
        text += f"masks_dir: masks\nlabel_mapping: {table}\n"
        files = {}
        for place in ("val/0", "train/0", "train/1", "train/2", "train/3"):
            strays = [40, 41] * (place[-1] != "0" and chance.random() < 0.3)
            modes = {"L": [255], "P": [255], "I;16": [255], "1": []} if place[-1] != "0" else {"L": []}
            files[f"data/masks/{place}.png"] = random_mask(chance, [*range(len(names)), *table, *strays], modes)
            files[f"data/images/{place}.jpg"] = PICTURE
    else:
        tail = "0.2 0.2 0.8 0.2 0.8" if task == "segment" else None
        files = text_labels(chance, len(names), ["1.0", "1e0", "+1", "1.5", "ant", "1,"], tail)
        words += chance.choice(["", "", "single_cls=True", f"classes={list(range(len(names)))[::-1]}".replace(" ", "")])
    return {**files, "data.yaml": ultralytics.PATHS + text, "arguments.txt": words}


def yolo_nas_project(chance):
    names = some(chance, WORDS, 3)
    options = chance.choice(["", ", ignore_empty_annotations=False"])
    if is_text := chance.random() < 0.4:
        files = text_labels(chance, len(names), ["1.5", "ant", "1,"])
    else:
        ids = chance.choice([range(20), range(1, 20), chance.sample(range(100), 20)])
        files = random_coco(chance, names, ids, ignore=True)
        used = {own["category_id"] for own in json.loads(files["data/train.json"])["annotations"]}
        if ids[len(names) - 1] not in used and chance.random() < 0.7:
            options += f", class_ids_to_ignore=[{ids[len(names) - 1]}]"
    options += chance.choice(["", f", class_inclusion_list={some(chance, names[:-1])}"])
    script = yolo_nas.script(yolo_nas.TEXT if is_text else yolo_nas.JSON, options)
    script = script.replace('["ant", "bee", "cow"]', repr(names)).replace("loaders = ", "# the model\nloaders = ")
    return {**files, "train.py": script}


FRAMEWORKS = {
    "mmseg": (mmseg_project, "config.py"),
    "mmdet": (mmdet_project, "config.py"),
    "detectron2": (detectron2_project, "train.py"),
    "ultralytics": (ultralytics_project, "data.yaml"),
    "yolo-nas": (yolo_nas_project, "train.py"),
}


def examine(framework):
    """The training set of the project in the working folder, and the errors found."""
    arguments = Path("arguments.txt").read_text().split() if framework == "ultralytics" else []
    session = Session(CheckOptions(framework, args=arguments, cache=False))
    files = Files(context=session.context)
    request = session.request(Job(FRAMEWORKS[framework][1], session.context), files)
    examination = session.examiner(entry_of(request, session.choose), request).examine(Project(files))
    (reading,) = Evidence(examination.setup, examination.censuses.get).training
    return reading, [finding.rule for finding in examination.faults if finding.severity == "error"]


def predicted(reading):
    labels = Counter()
    for raw, index in reading.indices.items():
        labels[index] += reading.census.ids[raw].count
    del labels[None]
    return labels


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """One process for all projects of a framework, since importing it takes seconds."""

    @functools.cache
    def load(framework):
        root = tmp_path_factory.mktemp(framework)
        folders = [root / str(seed) for seed in SEEDS]
        for seed, folder in zip(SEEDS, folders, strict=True):
            write(folder, FRAMEWORKS[framework][0](random.Random(f"{framework} {seed}")))
        oracle = ORACLES / "dataset_labels.py"
        lines = run_real(ORACLE_ENV[framework], oracle, framework.replace("-", "_"), *folders).splitlines()
        return list(zip(folders, map(json.loads, lines), strict=True))

    return load


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_we_predict_the_real_indices(framework, seed, real, monkeypatch):
    folder, seen = real(framework)[seed]
    assert seen["error"] is None
    monkeypatch.chdir(folder)
    reading, errors = examine(framework)
    if framework == "ultralytics":
        # A census does not keep which labels share an image, so the counts are compared without the dropped ones.
        assert errors or not seen["dropped"]
        for image in seen["dropped"]:
            os.remove(image)
        reading, errors = examine(framework)
        assert not {"stray-label", "malformed-row"} & {*errors}
    labels = predicted(reading)
    if framework == "yolo-nas" and reading.split.screening:  # its text loader drops the ids that have no name
        labels = {index: count for index, count in labels.items() if index in range(len(reading.names.values))}
    assert labels
    assert dict(labels) == {int(index): count for index, count in seen["labels"].items()}
