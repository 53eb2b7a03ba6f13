"""Configs of mmdet 1.x count the background, and are not judged as those of later releases."""

import pytest
from found import notes
from harness import checked, faults
from projects import write

CONFIG = "model = dict({})\ntrain_cfg = dict()\ndata = dict({}=2, train=dict(type='CocoDataset', ann_file='a.json'))\n"


@pytest.mark.parametrize(
    "model",
    [
        "type='FasterRCNN', bbox_roi_extractor=dict(), bbox_head=dict(type='SharedFCBBoxHead', num_classes=81)",
        "type='RetinaNet', bbox_head=dict(type='RetinaHead', num_classes=81, anchor_ratios=[1.0])",
        "type='FCOS', bbox_head=dict(type='FCOSHead', num_classes=81)",
    ],
)
def test_it_is_left_unread(model):
    write(".", {"config.py": CONFIG.format(model, "imgs_per_gpu")})
    result = checked("--config-only", "config.py")
    assert (faults(result), result["complete"], "mmdet 1.x" in notes(result)) == ([], False, True)


@pytest.mark.parametrize(("head", "batch"), [("anchor_generator=dict()", "imgs_per_gpu"), ("", "samples_per_gpu")])
def test_an_early_config_of_the_next_release_is_judged(head, batch):
    model = f"type='RetinaNet', bbox_head=dict(type='RetinaHead', num_classes=81, {head})"
    write(".", {"config.py": CONFIG.format(model, batch)})
    assert faults(checked("--config-only", "config.py")) == ["head-too-large"]
