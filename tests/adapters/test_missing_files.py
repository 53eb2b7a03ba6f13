"""A config is judged as far as it can be without its base or its data."""

import json
import shutil
from itertools import product

import pytest
from classadapt.api import check
from found import ABC, DET, example, notes
from harness import adapt, checked, faults, python_of, site_packages
from projects import boxes, snapshot, write
from rows import detectron2


@pytest.mark.parametrize("base", ["../mmdetection/configs/faster_rcnn/own.py", "mmdet::faster_rcnn/own.py"])
def test_a_child_is_judged_without_its_base(project, base):
    folder = project({"config.py": DET.format(base=base, count=2)})
    before, result = snapshot(folder), checked("config.py")
    assert (faults(result), result["num_classes"], result["complete"]) == (["head-too-small"], 2, False)
    assert "config.py:1" in result["failure"]
    adapt("fix", "config.py")
    assert snapshot(folder) == before
    project({"config.py": DET.format(base=base, count=3)})
    assert (faults(checked("config.py")), adapt("check", "config.py").returncode) == ([], 2)


def test_a_child_that_names_its_files_has_them_read_without_its_base(project):
    own = "type='CocoDataset', data_root='data', ann_file='train.json', metainfo"
    config = DET.format(base="mmdet::faster_rcnn/own.py", count=2).replace("dict(metainfo", f"dict({own}")
    project(boxes(ABC), {"config.py": config})
    report = json.dumps(checked("config.py")["findings"])
    assert ("category_id 3 becomes index 2" in report, "the variable" in report) == (True, False)


def test_a_script_is_judged_without_its_config(project):
    script = (
        "from mmengine import Config\nfrom mmengine.runner import Runner\ncfg = Config.fromfile('gone.py')\n"
        "cfg.model.bbox_head.num_classes = 2\ncfg.train_dataloader.dataset.metainfo = dict(classes=list('abc'))\n"
        "Runner.from_cfg(cfg).train()\n"
    )
    project({"train.py": script})
    assert faults(checked("train.py")) == ["head-too-small"]


def test_a_base_is_found_through_a_map(project):
    config = "_base_ = ['E:/mm/base/retinanet.py', 'E:/mm/base/boxes.py']\n"
    project(boxes(ABC), {"config.py": config})
    assert "--map E:/mm=." in checked("config.py")["failure"]
    assert checked("--map", "E:\\mm=.", "config.py")["failure"] is None


def test_a_yaml_child_is_judged_without_its_base(project):
    text = '_BASE_: gone.yaml\nMODEL:\n  RETINANET:\n    NUM_CLASSES: 2\nDATASETS:\n  TRAIN: ("food_train",)\n'
    project(boxes(ABC), detectron2.launcher(), {"food.yaml": text})
    result = checked("food.yaml")
    assert (faults(result), result["complete"]) == (["head-too-small"], False)
    assert "gone.yaml" in result["failure"]


@pytest.mark.frameworks
def test_a_missing_base_is_taken_from_the_installed_zoo(project):
    base = "C:/mmdetection/configs/mask_rcnn/mask-rcnn_r50_fpn_1x_coco.py"
    project({"config.py": DET.format(base=base, count=3)})
    result = checked("--config-only", "--python", python_of("openmmlab"), "config.py")
    assert "mmdet::mask_rcnn/mask-rcnn_r50_fpn_1x_coco.py was read in its place" in notes(result)
    assert "mask_head" in json.dumps(result["findings"])
    assert result["failure"] is None


@pytest.mark.frameworks
def test_no_shipped_config_raises_a_false_alarm_without_its_bases(tmp_path):
    for toolkit in ("mmseg", "mmdet"):
        for number, path in enumerate(sorted((site_packages("openmmlab") / toolkit / ".mim/configs").rglob("*.py"))):
            write(tmp_path, {f"{toolkit}/{number}/alone/{path.name}": path.read_bytes()})
    results = check(sorted(tmp_path.rglob("*.py")), config_only=True).results
    alarms = {(r.target.rpartition("/")[2], f.rule) for r in results for f in r.findings if f.severity != "note"}
    # These are faults with the real bases too.
    real = {
        (f"san-vit-{size}_{data}-640x640.py", rule)
        for size in ("b16", "l14")
        for data, rule in product(("voc12aug", "pascal_context"), ("class-weight-length", "names-not-applied"))
        if (data, rule) != ("pascal_context", "names-not-applied")
    }
    assert {own for own in alarms if own[1] != "class-weight-meets-ignore"} == real


def test_an_untouched_checkout_gets_a_verdict_without_its_data(tmp_path):
    args = example("maskrcnn-benchmark/reported-crash", tmp_path)
    catalog = next(tmp_path.rglob("paths_catalog.py"))
    entry = '"coco_2014_train": {"img_dir": "coco/train2014", "ann_file": "coco/instances_train2014.json"},'
    catalog.write_text(catalog.read_text().replace("DATASETS = {", "DATASETS = {" + entry))
    options = [
        args[0],
        "--",
        "DATASETS.TRAIN",
        '("coco_2014_train",)',
        "DATASETS.TEST",
        "()",
        "MODEL.ROI_BOX_HEAD.NUM_CLASSES",
    ]
    assert faults(checked(*options, "81")) == []
    assert faults(checked(*options, "80")) == ["head-too-small"]


def test_thumos_is_counted_without_its_files(tmp_path):
    example("r-c3d/reported-crash", tmp_path)
    shutil.rmtree("preprocess")
    result = checked("trainval_net.py", "--", "--dataset", "thumos14")
    assert ("head-too-small" in faults(result)) == (result["num_classes"] < 21)
