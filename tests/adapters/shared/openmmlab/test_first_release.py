"""Configs of mmdet 1.x count the background, and are not judged as those of later releases."""

import re

import pytest
from found import notes
from harness import adapt, checked, faults
from projects import coco, write
from rows import mmdet_first as first
from rows.mmdet import ABC
from saved_models import Tensor, checkpoint

CHECKOUT = {"mmdet/models/anchor_heads/__init__.py": "", "mmdet/datasets/__init__.py": ""}
CONFIG = "model = dict({})\ntrain_cfg = dict()\ndata = dict({}=2, train=dict(type='CocoDataset', ann_file='a.json'))\n"


@pytest.mark.parametrize(
    "model",
    [
        "type='FasterRCNN', bbox_roi_extractor=dict(), bbox_head=dict(type='SharedFCBBoxHead', num_classes=81)",
        "type='RetinaNet', bbox_head=dict(type='RetinaHead', num_classes=81, anchor_ratios=[1.0])",
        "type='FCOS', bbox_head=dict(type='FCOSHead', num_classes=81)",
    ],
)
def test_it_counts_the_background(model):
    write(".", {"config.py": CONFIG.format(model, "imgs_per_gpu"), "a.json": coco(ABC)})
    assert faults(checked("--config-only", "config.py")) == []
    assert adapt("fix", "config.py").returncode == 0
    assert checked("config.py")["num_classes"] == 4


def test_a_config_with_keys_of_both_releases_is_left_unread_unless_the_checkout_tells():
    model = "type='RetinaNet', bbox_head=dict(type='RetinaHead', num_classes=4, anchor_ratios=[1.0])"
    write(".", {"config.py": CONFIG.format(model, "samples_per_gpu"), "a.json": coco(ABC)})
    result = checked("config.py")
    assert (faults(result), result["complete"], "1.x and 2.x" in notes(result)) == ([], False, True)
    write(".", CHECKOUT)
    result = checked("config.py")
    assert (faults(result), result["complete"]) == ([], True)


def test_names_that_were_written_into_the_checkout_give_the_count_without_labels():
    write(".", {"config.py": first.config(first.rcnn(3), "Crops"), **first.own(ABC)})
    (finding,) = checked("--config-only", "config.py")["findings"]
    assert finding["message"].startswith("3 classes and the background need a count of 4")


def test_a_folder_s_stock_configs_are_passed_over_unless_they_were_edited():
    stock, edited = (first.config(first.rcnn(count)) for count in (81, 3))
    configs = {"configs/faster_rcnn_r50_fpn_1x.py": stock, "configs/faster_rcnn_r101_fpn_1x.py": edited}
    write(".", {**CHECKOUT, **configs, **first.PLAIN})
    result = checked(".")
    assert (result["target"], faults(result)) == ("configs/faster_rcnn_r101_fpn_1x.py", ["head-too-small"])


def test_a_fork_s_own_dota_dataset_is_not_taken_for_mmrotate_s():
    write(".", {"config.py": first.config(first.rcnn(4), "DOTADataset"), **first.PLAIN})
    result = checked("config.py")
    assert (faults(result), result["complete"], result["failure"]) == ([], False, None)
    write(".", {path: text.replace("Crops", "DOTADataset") for path, text in first.own(ABC).items()})
    result = checked("config.py")
    assert (faults(result), result["complete"]) == ([], True)


@pytest.mark.parametrize(("outputs", "found"), [(4, []), (81, ["checkpoint-classes-differ"])])
def test_a_resumed_checkpoint_is_compared_by_its_count(outputs, found):
    weights = {"bbox_head.fc_cls.weight": Tensor(outputs, 8)}
    saved = checkpoint({"meta": {"CLASSES": ("person", "bicycle")}, "state_dict": weights})
    write(".", {"config.py": first.config(first.rcnn(4)) + "resume_from = 'a.pth'\n", "a.pth": saved, **first.PLAIN})
    assert faults(checked("config.py")) == found


def test_show_has_the_background_at_index_0():
    write(".", {"config.py": first.config(first.rcnn(4)), **first.PLAIN})
    assert re.search(r"0 .*background.*\n.* 1 .*apple", adapt("show", "config.py").stdout)


@pytest.mark.parametrize(("head", "batch"), [("anchor_generator=dict()", "imgs_per_gpu"), ("", "samples_per_gpu")])
def test_an_early_config_of_the_next_release_is_judged(head, batch):
    model = f"type='RetinaNet', bbox_head=dict(type='RetinaHead', num_classes=81, {head})"
    write(".", {"config.py": CONFIG.format(model, batch)})
    assert faults(checked("--config-only", "config.py")) == ["head-too-large"]
