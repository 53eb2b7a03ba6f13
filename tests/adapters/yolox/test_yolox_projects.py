"""YOLOX projects as people keep them: in a checkout that they edit, in notebooks, and with checkpoints."""

import json

import pytest
from found import notebook, notes
from harness import adapt, checked, faults
from projects import coco
from rows.yolox import ABC, LAUNCHER, VOC, VOC_LIST, counted, data, exp, voc_files
from saved_models import Tensor, checkpoint

BASE = """from .base_exp import BaseExp


class Exp(BaseExp):
    def __init__(self):
        super().__init__()
        self.num_classes = %d
        self.data_dir, self.train_ann, self.val_ann, self.test_ann = "data", "train.json", "val.json", "test.json"
"""
DATASET = """import os

from pycocotools.coco import COCO

from .datasets_wrapper import Dataset


class COCODataset(Dataset):
    def __init__(self, data_dir, json_file, **options):
        self.coco = COCO(os.path.join(data_dir, "labels", json_file))
        self.class_ids = sorted(self.coco.getCatIds())

    def fill(self, res, ix, obj):
        cls = self.class_ids.index(obj["category_id"])  # from 0
        %s
        res[ix, 4] = cls
"""
BASE_FILE, DATASET_FILE = "yolox/exp/yolox_base.py", "yolox/data/datasets/coco.py"
INSTALLED = "env/lib/python3.11/site-packages/yolox/"


def weights(count):
    layers = {"head.cls_preds.0.weight": Tensor(count, 8, 1, 1), "head.obj_preds.0.weight": Tensor(1, 8, 1, 1)}
    return checkpoint({"model": layers})


def results(*words):
    found = json.loads(adapt("check", "--format", "json", *words).stdout)["results"]
    return {result["target"]: result for result in found}


def test_a_count_in_the_package_is_read_and_overridden_in_the_exp(project):
    folder = project(data(), {BASE_FILE: BASE % 2, "exp.py": exp(paths=())})
    place = checked("exp.py")["findings"][0]["locations"][0]
    assert (place["path"], place["line"]) == (BASE_FILE, 7)
    assert adapt("fix", "exp.py").returncode == 0
    assert (folder / BASE_FILE).read_text() == BASE % 2
    assert (folder / "exp.py").read_text() == exp("self.num_classes = 3", paths=())


def test_a_misspelt_attribute_is_corrected_in_its_line(project):
    folder = project(data(), {"exp.py": exp("self.n_classes = 3  # all three")})
    adapt("fix", "exp.py")
    assert (folder / "exp.py").read_text() == exp("self.num_classes = 3  # all three")


@pytest.mark.parametrize(("line", "expected"), [("pass", ["head-too-small"]), ("cls = min(cls, 1)", [])])
def test_an_edited_dataset_is_followed_to_its_files_unless_it_changes_labels(project, line, expected):
    labels = {f"data/labels/{split}.json": coco(ABC) for split in ("train", "val")}
    project(labels, {BASE_FILE: BASE % 80, DATASET_FILE: DATASET % line, "exp.py": counted(2)})
    result = checked("exp.py")
    assert (faults(result), result["complete"]) == (expected, bool(expected))


def test_an_installed_copy_hides_an_edited_list(project):
    stock = {INSTALLED + "__init__.py": "", INSTALLED + "data/datasets/voc_classes.py": "VOC_CLASSES = ('dog',)\n"}
    project(voc_files(ABC, ABC), stock, {"exp.py": counted(3, methods=VOC % "", paths=())})
    assert faults(checked("exp.py")) == []
    assert faults(checked("exp.py", "--python", "env")) == ["installed-copy-differs"]


@pytest.mark.parametrize(("names", "words"), [(ABC, None), (ABC[::-1], "calls it 'cow'"), (ABC[:2], "out of range")])
def test_the_names_for_drawing_get_a_note(project, names, words):
    project(data(), {"yolox/data/datasets/coco_classes.py": f"COCO_CLASSES = {names}\n", "exp.py": counted(3)})
    found = checked("exp.py")["findings"]
    assert [(one["severity"], words in one["details"][0]) for one in found] == [("note", True)] * bool(words)


def test_the_data_folder_may_come_from_the_environment(project, monkeypatch):
    names = ("instances_train2017.json", "instances_val2017.json")
    project(data(root="store/COCO", names=names), {"exp.py": counted(3, paths=())})
    monkeypatch.setenv("YOLOX_DATADIR", "store")
    assert checked("exp.py")["complete"]


def test_a_misspelt_path_is_named(project):
    project({"exp.py": exp('self.train_anno = "mine.json"', paths=())})
    assert "train_anno is set, but YOLOX reads train_ann" in notes(checked("exp.py", "--config-only"))


def test_the_test_set_is_not_judged(project):
    test = {"data/annotations/instances_test2017.json": coco(["other"])}
    project(data(), test, {"exp.py": counted(3)})
    assert checked("exp.py")["findings"] == []


@pytest.mark.parametrize(
    "command",
    [
        "!python tools/train.py -f made.py -d 1 -b 8 --fp16 -o -c yolox_s.pth",
        "!python -m yolox.tools.train --exp_file=made.py --cache",
        "!python train.py -f made.py",
    ],
)
def test_an_exp_that_a_notebook_writes_is_repaired_in_its_cell(project, command):
    def cells(count):
        return notebook(f"%%writefile made.py\n{counted(count)}", command)

    folder = project(data(), {"a.ipynb": cells(2), "train.py": LAUNCHER % ""})
    assert faults(checked("a.ipynb")) == ["head-too-small"]
    adapt("fix", "a.ipynb")
    assert (folder / "a.ipynb").read_text() == cells(3)


def test_a_folder_s_own_exps_are_found_and_the_stock_ones_are_not(project):
    stock = {"exps/default/yolox_s.py": exp(paths=()), "exps/example/custom/nano.py": counted(71, paths=())}
    own = {"exps/example/custom/yolox_s.py": counted(3), "exps/mine.py": counted(2)}
    project(data(), stock, own, {BASE_FILE: BASE % 80, "tools/train.py": LAUNCHER % ""})
    assert results(".").keys() == own.keys()


def test_a_shell_script_s_count_is_the_one_that_is_checked(project):
    script = "python -m yolox.tools.train -f exp.py -b 8 num_classes 3\n"
    project(data(), {"exp.py": counted(1), "train.sh": script})
    assert [(one["num_classes"], faults(one)) for one in results(".").values()] == [(3, [])]


def test_a_tracker_borrowed_from_the_package_makes_no_yolox_project(project):
    script = "from yolox.tracker.byte_tracker import BYTETracker\nfrom ultralytics import YOLO\n"
    project({"track.py": script + "YOLO('yolo11n.pt').train(data='data.yaml')\n", "data.yaml": "names: [a]\n"})
    assert checked("track.py")["framework"] == "ultralytics"


@pytest.mark.parametrize(
    ("args", "found"),
    [
        ("-c coco.pth", [("checkpoint-head-differs", "note")]),
        ("-c coco.pth --resume", [("checkpoint-classes-differ", "error")]),
        ("--resume -expn night", [("checkpoint-classes-differ", "error")]),
        ("--resume -c same.pth", [("checkpoint-classes-differ", "note")]),
    ],
)
def test_only_resuming_needs_the_same_count(project, args, found):
    saved = {"coco.pth": weights(80), "same.pth": weights(3), "YOLOX_outputs/night/latest_ckpt.pth": weights(2)}
    project(data(), saved, {"exp.py": counted(3)})
    findings = checked("exp.py", "--", *args.split())["findings"]
    assert [(one["rule"], one["severity"]) for one in findings if one["rule"] != "not-read"] == found


@pytest.mark.parametrize(
    ("text", "args", "words"),
    [
        (counted(3).replace("class Exp", "class Mine"), (), "the class named Exp"),
        (counted(3).replace("super().__init__()", "pass"), (), "not fully checked"),
        (counted(3, base="import yolox.exp\nfrom elsewhere import Base"), (), "elsewhere was not found"),
        (counted("len(NAMES)", top="from yolox.data.datasets.voc_classes import VOC_CLASSES as NAMES"), (), "--python"),
        (counted("3,"), (), "remove the comma"),
        (counted(3), ("--", "num_classes", "3", "--fp16"), "--fp16 is left over"),
        (counted(3), ("--", "--classes", "4"), "no option --classes"),
    ],
)
def test_what_cannot_train_or_cannot_be_read_is_not_passed(project, text, args, words):
    project(data(), {"exp.py": text})
    done = adapt("check", "exp.py", *args)
    assert words in done.stdout + done.stderr
    assert not checked("exp.py", *args)["complete"]


def test_remapping_changes_the_count_with_the_files(project):
    folder = project(data(), {"exp.py": counted(3)})
    assert adapt("remap", "exp.py", "--drop", "bee").returncode == 0
    assert (folder / "exp.py").read_text() == counted(2)
    assert faults(checked("exp.py")) == []


def test_a_list_in_an_installed_package_is_not_edited(project):
    listed = {INSTALLED + "__init__.py": "", INSTALLED + VOC_LIST.removeprefix("yolox/"): 'VOC_CLASSES = ("ant")\n'}
    project(voc_files(None, ["ant"]), listed, {"exp.py": counted(1, methods=VOC % "", paths=())})
    (finding,) = checked("exp.py", "--python", "env")["findings"]
    assert (finding["rule"], finding["fix"]) == ("voc-classes-is-a-string", None)
