"""Configs whose bases are the toolkits' own, checked from the tables when no copy of those is at hand."""

import json
from pathlib import Path

import pytest
from classadapt.adapters import mmdet, mmseg
from classadapt.adapters.shared.openmmlab import packages, zoo
from classadapt.adapters.shared.openmmlab.target import read_target
from classadapt.core.adapter import Request
from classadapt.core.values import Unknown
from classadapt.core.workspace.environment import Environment
from classadapt.core.workspace.files import Files
from found import ABC, DET, notebook, notes
from harness import TESTS, adapt, checked, faults, run_real, site_packages
from projects import boxes, write

MASK_RCNN = "mask_rcnn/mask-rcnn_r50_fpn_1x_coco.py"
OLD_DET = (
    "_base_ = {base!r}\nclasses = ('ant', 'bee', 'cow')\nmodel = dict(bbox_head=dict(num_classes=2))\n"
    "data = dict(train=dict(classes=classes), val=dict(classes=classes), test=dict(classes=classes))\n"
)
PARTS = ["../_base_/models/retinanet_r50_fpn.py", "../_base_/datasets/coco_detection.py"]
RUNTIME = ["../_base_/schedules/schedule_1x.py", "../_base_/default_runtime.py"]
SEG_PARTS = ["../_base_/models/pspnet_r50-d8.py", "../_base_/datasets/ade20k.py", "../_base_/default_runtime.py"]


def config_only(text, name="configs/own/config.py"):
    write(".", {name: text})
    return checked("--config-only", name)


@pytest.mark.parametrize(
    "base",
    [
        f"mmdet::{MASK_RCNN}",
        f"../{MASK_RCNN}",
        f"/content/mmdetection/configs/{MASK_RCNN}",
        "D:\\mm\\configs\\" + MASK_RCNN.replace("/", "\\"),
        "./mask-rcnn_r50_fpn_1x_coco.py",
    ],
)
def test_a_forgotten_head_is_found_and_repaired(base):
    text = DET.format(base=base, count=3) + "val_dataloader = test_dataloader = train_dataloader\n"
    result = config_only(text, "config.py")
    assert (faults(result), result["failure"]) == (["head-too-large"], None)
    assert f"{MASK_RCNN} were taken from a table of mmdet 3.3.0" in notes(result)
    adapt("fix", "--config-only", "config.py")
    assert "mask_head=dict(num_classes=3)" in Path("config.py").read_text()
    assert faults(checked("--config-only", "config.py")) == []


@pytest.mark.parametrize(
    ("text", "release", "count"),
    [
        (OLD_DET.format(base="../retinanet/retinanet_r50_fpn_1x_coco.py"), "mmdet 2.28.2", 2),
        (OLD_DET.format(base=PARTS + RUNTIME), "mmdet 2.28.2", 2),
        (f"_base_ = {PARTS + RUNTIME}\nmodel = dict(bbox_head=dict(num_classes=79))\n", "mmdet 3.3.0", 79),
        (f"_base_ = {SEG_PARTS}\noptim_wrapper = dict()\n", "mmseg 1.2.2", 19),
        (f"_base_ = {SEG_PARTS}\ndata = dict(samples_per_gpu=2)\n", "mmseg 0.30.0", 19),
    ],
)
def test_all_bases_come_from_the_release_that_the_config_is_written_for(text, release, count):
    result = config_only(text)
    assert (faults(result), result["num_classes"], result["failure"]) == (["head-too-small"], count, None)
    assert all(release in line for line in notes(result).splitlines() if "table" in line)


def test_a_base_that_is_there_tells_the_layout_too():
    write(".", {"configs/own/data.py": "data = dict(train=dict(type='CocoDataset', classes=('ant', 'bee')))\n"})
    result = config_only(f"_base_ = {[PARTS[0], 'data.py', *RUNTIME]}\n")
    assert (faults(result), "3.3.0" in notes(result)) == (["head-too-large"], False)


@pytest.mark.parametrize(
    "text",
    [
        f"_base_ = {RUNTIME}\nmodel = dict(type='Tagger', head=dict(num_classes=3))\n",
        f"_base_ = {RUNTIME}\nmodel = dict(bbox_head=dict(head_module=dict(num_classes=3)))\n",
        "_base_ = '/mmrotate/configs/_base_/default_runtime.py'\nmodel = dict(bbox_head=dict(num_classes=3))\n",
        "_base_ = 'mine/cityscapes.py'\nmodel = dict(decode_head=dict(num_classes=3))\n",
    ],
)
def test_a_name_that_others_use_too_is_not_guessed_at(text):
    result = config_only(text)
    assert (result["failure"] is not None, "table" in notes(result)) == (True, False)


@pytest.mark.parametrize("name", ["train.py", "train.ipynb"])
def test_a_program_is_followed_through_what_the_table_leaves_out(name):
    script = (
        "from mmcv import Config\nfrom mmdet.apis import train_detector\n"
        "cfg = Config.fromfile('./configs/retinanet/retinanet_r50_fpn_1x_coco.py')\n"
        "cfg.optimizer.lr = cfg.optimizer.lr / 8\ncfg.model.backbone.depth = 18\ncfg.log_config.hooks.append({})\n"
        "cfg.data.train.classes = cfg.data.val.classes = cfg.data.test.classes = ('ant', 'bee', 'cow')\n"
        "cfg.model.bbox_head.num_classes = 2\n"
        "train_detector(None, None, cfg)\n"
    )
    result = config_only(script if name.endswith(".py") else notebook(script), name)
    assert (faults(result), "mmdet 2.28.2" in notes(result)) == (["head-too-small"], True)


def test_labels_are_read_through_a_recorded_base():
    files = "data_root='data/', ann_file='train.json', metainfo"
    text = DET.format(base="mmdet::faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py", count=3)
    text = text.replace("dict(metainfo", f"dict({files}") + "val_dataloader = val_evaluator = val_cfg = None\n"
    write(".", {**boxes(ABC[::-1]), "config.py": text})
    assert faults(checked("config.py")) == ["name-order"]


def test_what_is_left_out_is_unknown_and_what_the_config_lacks_is_absent():
    write(".", {"config.py": f"_base_ = 'mmdet::{MASK_RCNN}'\n"})
    config = read_target(Request("config.py", (), Environment(), Files()))
    assert isinstance(config.get("model", "backbone", "depth"), Unknown)
    assert isinstance(config.get("train_dataloader", "dataset", "filter_cfg"), Unknown)
    assert config.get("model", "bbox_head") is None


@pytest.mark.frameworks
@pytest.mark.parametrize("environment", ["openmmlab", "openmmlab-old"])
@pytest.mark.parametrize("toolkit", packages.TOOLKITS)
def test_the_table_matches_the_package(toolkit, environment):
    made = run_real(environment, TESTS.parent / "scripts/openmmlab_zoo.py", toolkit)
    stored = Path(zoo.__file__).parent / "tables/zoo" / f"{toolkit}{environment.removeprefix('openmmlab')}.json"
    assert json.loads(stored.read_text()) == json.loads(made)


def facts(setup):
    """All that the rules are given, less the places where it was written."""
    settings = [
        *(setting for count in setup.counts for setting in (count.setting, count.ignore) if setting),
        *(part.setting for part in (*setup.weights, *setup.fills)),
    ]
    return (
        [(setting.address, setting.value, setting.written, bool(setting.unknown)) for setting in settings],
        [(s.role, s.names and s.names.values, s.source, s.steps) for s in setup.splits if s.role.value != "test"],
        [note.message for note in setup.unread if note.matters],
        [facts(other) for other in setup.others],
    )


@pytest.mark.frameworks
@pytest.mark.parametrize("environment", ["openmmlab", "openmmlab-old"])
@pytest.mark.parametrize("adapter", [mmseg.ADAPTER, mmdet.ADAPTER], ids=packages.TOOLKITS)
def test_the_table_keeps_all_that_the_rules_are_given(adapter, environment):
    root = site_packages(environment) / adapter.name / ".mim/configs"
    release = zoo.Release(adapter.name, old=environment.endswith("old"))
    names = [path.relative_to(root).as_posix() for path in sorted(root.glob("[!_]*/*.py"))]
    layout = "log_config = None" if release.old else "optim_wrapper = None"
    bare = Environment()

    def read(base):
        write(".", {"config.py": f"_base_ = {base!r}\n{layout}\n"})
        return facts(adapter.read(Request("config.py", (), bare, Files())))

    known = [name for name in names if zoo.config_at(release, name)]
    assert len(known) > 500
    assert [name for name in known if read(f"/gone/{adapter.name}/{name}") != read(str(root / name))] == []
