"""What scripts/fuzz.py has found, and others of each kind. Any verdict will do, but no crash."""

import json

import pytest
from harness import adapt, checked, faults
from projects import boxes, masks
from rows import maskrcnn_benchmark, mmdet, mmseg, pytorch, ultralytics, yolo_nas

ODD = ["None", "1.5", "10**30", "[[]]", "{'a': 1}", "'\\x00'", "'\u00b2'", "'\\ud800.py'", "0x" + "f" * 5000]
DETECTRON2 = """from detectron2 import model_zoo
from detectron2.config import get_cfg
from detectron2.engine import DefaultTrainer
cfg = get_cfg()
cfg.merge_from_file(model_zoo.get_config_file("COCO-Detection/faster_rcnn_R_50_FPN_3x.yaml"))
%s
DefaultTrainer(cfg).train()
"""


def torch(data=pytorch.FOLDER, **more):
    text = pytorch.classifier(pytorch.TINY.format(3), data, **more)
    return {"train.py": text, **pytorch.ANIMALS, **pytorch.table(0, 1, 2)}


def table(items):
    return torch(pytorch.dataset(f"self.items = {items}", "int(self.items[i]['label'])"))


SETTINGS = {
    "data root": {"config.py": mmdet.config(dataset="data_root=@"), **boxes(mmdet.ABC)},
    "evaluator file": {"config.py": mmdet.config(tail="val_evaluator = dict(ann_file=str(@))"), **boxes(mmdet.ABC)},
    "custom imports": {"config.py": mmseg.config(tail="custom_imports = dict(imports=@)"), **masks([0, 1, 2])},
    "mask folder": {"config.py": mmseg.config(dataset="data_root=@"), **masks([0, 1, 2])},
    "suffix": {"config.py": mmseg.config(dataset="seg_map_suffix=@"), **masks([0, 1, 2])},
    "zoo name": {"train.py": DETECTRON2 % "cfg.merge_from_file(model_zoo.get_config_file(@))"},
    "head": {"train.py": DETECTRON2 % "cfg.MODEL.ROI_HEADS.NUM_CLASSES = @"},
    "metric": {"train.py": yolo_nas.script(metric="@"), **yolo_nas.SOUND},
    "ignore index": torch(loss="nn.CrossEntropyLoss(ignore_index=@)"),
    "dest": torch(tail="import argparse\np = argparse.ArgumentParser()\np.add_argument('-a', dest=@)\np.parse_args()"),
    "catalog": {"a.yaml": maskrcnn_benchmark.config(tail="PATHS_CATALOG: @"), **maskrcnn_benchmark.checkout()},
    "base": {"config.py": "_base_ = @\n"},
    "count": {"config.py": mmseg.config(heads="@"), **masks([0, 1, 2])},
    "glob": torch(tail="import pathlib\npathlib.Path('data').glob(@)"),
    "split": table("[line.split(@) for line in open('labels.csv')]"),
    "open": table("list(csv.DictReader(open('labels.csv', encoding=@)))"),
    **{own: table(f"list(csv.DictReader(open('labels.csv'), {own}=@))") for own in ("delimiter", "fieldnames")},
    **{own: table(f"pd.read_csv('labels.csv', {own}=@).iloc") for own in ("sep", "names", "encoding", "skiprows")},
}


@pytest.mark.parametrize("files", SETTINGS.values(), ids=SETTINGS)
def test_a_setting_of_another_type(project, files):
    target, text = next(iter(files.items()))
    project(files)
    for value in ODD:
        project({target: text.replace("@", value)})
        assert adapt("check", target).returncode in (0, 1, 2)


@pytest.mark.parametrize(
    "line", ['val: "\\ud800"', 'val: "\\0"', 'val: "\\UFFFFFFFF"', "names: {.inf: a}", "nc: " + "1:" * 200 + "1.5"]
)
def test_yaml_that_python_cannot_hold(project, line):
    project(ultralytics.SOUND, {"data.yaml": f"{ultralytics.PATHS}{ultralytics.ABC}{line}\n"})
    assert adapt("check", "data.yaml").returncode in (1, 2)


def test_a_key_that_only_looks_like_a_number(project):
    project(masks([0, 1, 2]), {"config.py": mmseg.config(tail="steps = [dict(a=1)]")})
    assert "is a list" in checked("config.py", "--", "--cfg-options", "steps.\u00b2.a=2")["failure"]


def test_an_enormous_class_id(project):
    label = next(name for name in ultralytics.SOUND if name.endswith(".txt"))
    project(ultralytics.SOUND, {"data.yaml": ultralytics.PATHS + ultralytics.ABC, label: f"{10**12} .5 .5 .4 .4\n"})
    assert faults(checked("data.yaml")) == ["stray-label"]


def test_a_notebook_whose_only_cell_does_not_parse(project):
    project({"train.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": ["import\u00a0torch ?="]}]})})
    assert "cell 1:1: this cell is not valid Python" in checked("train.ipynb")["failure"]
