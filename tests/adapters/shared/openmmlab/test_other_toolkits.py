"""OpenMMLab toolkits besides mmseg and mmdet."""

import pytest
from found import ABC
from harness import adapt, checked
from projects import boxes

MMYOLO = """default_scope = 'mmyolo'
model = dict(
    type='YOLODetector',
    bbox_head=dict(type='YOLOv8Head', head_module=dict(type='YOLOv8HeadModule', num_classes={})),
    train_cfg=dict(assigner=dict(type='BatchTaskAlignedAssigner', num_classes={})))
train_dataloader = dict(dataset=dict(
    type='YOLOv5CocoDataset', metainfo=dict(classes=('ant', 'bee', 'cow')), ann_file='data/train.json',
    pipeline=[dict(type='LoadAnnotations'), dict(type='YOLOv5RandomAffine')]))
"""


@pytest.mark.parametrize(("head", "assigner"), [(2, 2), (3, 80)])
def test_mmyolo_heads_and_assigners_are_repaired(project, head, assigner):
    folder = project(boxes(ABC), {"config.py": MMYOLO.format(head, assigner)})
    assert (adapt("check", "config.py").returncode, checked("config.py")["framework"]) == (1, "mmdet")
    assert adapt("fix", "config.py").returncode == 0
    assert (folder / "config.py").read_text() == MMYOLO.format(3, 3)
    assert checked("config.py")["complete"]


@pytest.mark.parametrize(
    ("config", "toolkit"),
    [
        ("default_scope = 'mmpose'\nmodel = dict(bbox_head=dict(num_classes=1))", "mmpose"),
        ("model = dict(type='ImageClassifier', head=dict(num_classes=9))", "mmpretrain"),
        ("_base_ = 'mmdet3d::a/b.py'\nmodel = dict(bbox_head=dict(num_classes=1))", "mmdet3d"),
    ],
)
@pytest.mark.parametrize("option", [(), ("--framework", "mmdet")])
def test_other_toolkits_are_refused_by_name(project, config, toolkit, option):
    project({"config.py": config})
    assert f"a config of {toolkit}" in checked(*option, "config.py")["failure"]
