"""Each gives one clear message with file and line, exit status 2, and no changed file."""

import os
import struct
import zlib

import pytest
from harness import adapt, checked, faults
from projects import boxes, coco, encoded, mask, masks, snapshot, voc
from rows import mmdet, mmseg

SEG = {"config.py": mmseg.config(heads=2), **masks([0, 1, 2])}
DET = {"config.py": mmdet.config(), **boxes(mmdet.ABC)}
VOC = {"config.py": mmdet.voc_config(), **voc(mmdet.ABC)}
PNG = encoded(mask([0, 1]), "PNG")
HEADER = b"IHDR" + struct.pack(">II", 50_000, 50_000) + PNG[24:29]
HUGE_PNG = PNG[:12] + HEADER + struct.pack(">I", zlib.crc32(HEADER)) + PNG[33:]
SOUND = {**SEG, "config.py": mmseg.config()}

BAD = {
    "no target": ({}, ["config.py", "does not exist"]),
    "missing base": ({"config.py": "\n_base_ = ['base/fcn.py',\n  'gone.py']"}, ["config.py:3", "gone.py"]),
    "zoo not installed": ({"config.py": "_base_ = 'mmseg::a/b.py'"}, ["config.py:1", "--python"]),
    "syntax": ({"config.py": "_base_ = 'b.py'", "b.py": "a = 1\nb = dict(x=1 y=2)"}, ["b.py:2", "not valid Python"]),
    "cycle": (
        {"config.py": "_base_ = 'b.py'", "b.py": "_base_ = 'config.py'"},
        ["b.py:1", "config.py -> b.py -> config.py"],
    ),
    "deep": (
        {"config.py": "_base_ = '0.py'", **{f"{n}.py": f"_base_ = '{n + 1}.py'" for n in range(70)}},
        ["limit of 64"],
    ),
    "two bases clash": ({"config.py": "_base_ = ['base/fcn.py', 'base/retinanet.py']"}, ["config.py:1", "'model'"]),
    "undefined name": ({"config.py": "_base_ = 'base/fcn.py'\nmodel.x = 1"}, ["config.py:2", "NameError"]),
    "dict over number": (
        {"config.py": "_base_ = 'base/fcn.py'\nmodel = dict(type=dict())"},
        ["config.py:2", "_delete_"],
    ),
    "too large": ({"config.py": "#" * 10_000_001}, ["config.py", "limit of 10 MB"]),
    "binary": ({"config.py": PNG}, ["config.py"]),
    "other toolkit": ({"config.py": "default_scope = 'mmpose'"}, ["mmpose"]),
    "other program": ({"config.py": "import keras\nmodel = keras.layers.Dense(2)"}, ["--framework"]),
    "no data": ({"config.py": mmseg.config()}, ["data/images/train", "--config-only"]),
    "no annotation file": ({"config.py": mmdet.config()}, ["data/train.json", "--config-only"]),
    "no names file": ({**DET, "config.py": mmdet.config("gone.txt")}, ["config.py:2", "gone.txt"]),
    "truncated json": (
        {**DET, "data/val.json": "\n".join(coco(mmdet.ABC).split("\n")[:30])},
        ["data/val.json:30", "ends too early"],
    ),
    "not coco": ({**DET, "data/val.json": "[]"}, ["data/val.json:1"]),
    "truncated mask": ({**SOUND, "data/masks/val/a.png": PNG[:50]}, ["data/masks/val/a.png", "damaged"]),
    "not a picture": ({**SOUND, "data/masks/val/a.png": "hello"}, ["data/masks/val/a.png"]),
    "huge mask": ({**SOUND, "data/masks/val/a.png": HUGE_PNG}, ["1 gigapixel"]),
    "bad xml": ({**VOC, "data/VOC2007/Annotations/0.xml": "<a>\n<b></a>"}, ["0.xml:2"]),
    "xml entities": ({**VOC, "data/VOC2007/Annotations/0.xml": '<!DOCTYPE a [<!ENTITY e "x">]><a/>'}, ["entities"]),
    "blank line in a list": ({**VOC, "data/VOC2007/train.txt": "0\n\n"}, ["train.txt:2", "blank"]),
    "listed but absent": ({**VOC, "data/VOC2007/train.txt": "0\n7\n"}, ["7.xml", "train.txt:2"]),
}


@pytest.mark.parametrize(("files", "words"), BAD.values(), ids=BAD)
def test_refused(project, files, words):
    folder = project(files)
    before = snapshot(folder)
    for command in (["check"], ["fix", "--unsafe"]):
        done = adapt(*command, "config.py")
        assert done.returncode == 2
        assert done.stderr.count("error:") == 1
        assert [word for word in words if word not in done.stderr] == []
        assert "in all labels" not in done.stdout
    assert snapshot(folder) == before
    result = checked("config.py")
    assert result["failure"]
    assert not result["complete"]


def test_rules_still_run_on_the_rest_but_nothing_is_repaired(project):
    before = snapshot(folder := project(SEG, {"data/masks/val/a.png": "hello"}))
    done = adapt("fix", "--unsafe", "config.py")
    assert done.returncode == 1
    assert "read 1 of 2 masks" in done.stdout
    assert faults(checked("config.py")) == ["head-too-small"]
    assert snapshot(folder) == before


def test_config_only_opens_no_dataset_and_can_repair(project):
    project({"config.py": mmseg.config(heads=2)})
    assert adapt("check", "--config-only", "config.py").returncode == 1
    done = adapt("fix", "--config-only", "config.py")
    assert done.returncode == 0
    assert "no label was read" in done.stdout.splitlines()[-1]


@pytest.mark.parametrize("options", [(), ("--framework", "mmseg")])
@pytest.mark.parametrize("fragment", ["base/fcn.py", "base/masks.py", "schedule.py"])
def test_a_fragment_gets_a_note(project, fragment, options):
    project({"schedule.py": "optim_wrapper = dict(optimizer=dict(type='SGD'))"})
    assert adapt("check", *options, fragment).returncode == 0
    assert [finding["severity"] for finding in checked(*options, fragment)["findings"]] == ["note"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_opened(project):
    project(DET)
    os.unlink("data/val.json")
    os.mkfifo("data/val.json")
    assert "not a regular file" in checked("config.py")["failure"]
