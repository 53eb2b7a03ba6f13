"""Remapped and joined datasets, loaded by the real frameworks: each object has its right name."""

import json
from collections import Counter

import pytest
from datasets import FORMATS
from harness import ORACLES, adapt, run_real
from projects import bases, write
from rows import detectron2, mmseg

pytestmark = pytest.mark.frameworks
SOURCES = {"a": ["cow", "ant", "bee"], "b": ["bee", "dog", "calf", "ant"]}
COUNTS = {"ant": 1, "bee": 2, "cow": 3, "dog": 1, "calf": 2}


def folders_of(root):
    return f"data_root='{root}', data_prefix=dict(img_path='images/train', seg_map_path='masks/train')"


def of_mmdet(root, names):
    dataset = (
        f"dict(dataset=dict(data_root='{root}', ann_file='annotations/instances_train.json', "
        f"data_prefix=dict(img='images/train'), metainfo=dict(classes={tuple(names)})))"
    )
    config = (
        f"_base_ = ['base/retinanet.py', 'base/boxes.py']\nmodel = dict(bbox_head=dict(num_classes={len(names)}))\n"
    )
    config += f"val_evaluator = dict(ann_file='{root}/annotations/instances_train.json')\n"
    return {"config.py": f"{config}train_dataloader = {dataset}\nval_dataloader = {dataset}\n"}


def of_detectron2(root, names):
    register = "".join(
        f"register_coco_instances('food_{split}', {{}}, '{root}/annotations/instances_{split}.json', "
        f"'{root}/images/{split}')\n"
        for split in ("train", "val")
    )
    return {"train.py": detectron2.script(f"{detectron2.COUNT}{len(names)}\n# the model", register)}


def of_ultralytics(root, names):
    return {"data.yaml": f"path: {root}\ntrain: images/train\nval: images/val\nnames: {names}\n", "arguments.txt": ""}


# The environment, the format, and the project that trains on a dataset.
FRAMEWORKS = {
    "ultralytics": ("ultralytics", "yolo boxes", of_ultralytics),
    "mmdet": ("openmmlab", "coco, sparse and indented", of_mmdet),
    "mmseg": (
        "openmmlab",
        "palette masks",
        lambda root, names: {"config.py": mmseg.config(tuple(names), len(names), dataset=folders_of(root))},
    ),
    "detectron2": ("detectron2", "coco, sparse and indented", of_detectron2),
}


def names_of(target):
    return json.loads(adapt("show", target, "--format=json").stdout)["results"][0]["names"]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_each_object_has_its_right_name(framework, tmp_path, monkeypatch):
    environment, form, project = FRAMEWORKS[framework]
    names = {}
    for case in ("in place", "joined"):
        write(tmp_path / case, bases() | {"order.txt": "bee\ncow\ndog\nemu"})
        monkeypatch.chdir(tmp_path / case)
        for root, own in SOURCES.items():
            samples = [[name] for name in own for _ in range(COUNTS[name])]
            FORMATS[form].write(root, own, {"train": samples, "val": samples})
        if case == "joined":
            assert adapt("remap", "a", "b", "--rename=calf=cow", "--drop=ant", "--out=both").returncode == 0
            names[case] = names_of("both")
            write(".", project("both", names[case]))
        else:
            write(".", files := project("b", SOURCES["b"]))
            done = adapt("remap", next(iter(files)), "--rename=calf=cow", "--drop=ant", "--to=order.txt")
            assert done.returncode == 0, done.stdout + done.stderr
            names[case] = names_of(next(iter(files)))
    lines = run_real(environment, ORACLES / "dataset_labels.py", framework, *(tmp_path / case for case in names))
    each = 32 * 64 if framework == "mmseg" else 1  # half of each mask is void
    wanted = {"in place": {"bee": 2, "cow": 2, "dog": 1}, "joined": {"cow": 5, "bee": 4, "dog": 1}}
    for case, loaded in zip(names, map(json.loads, lines.splitlines()), strict=True):
        found = Counter({names[case][int(index)]: n / each for index, n in loaded["labels"].items() if index != "255"})
        assert (loaded["error"], found) == (None, wanted[case])
    assert names == {"in place": ["bee", "cow", "dog", "emu"], "joined": ["cow", "bee", "dog"]}
