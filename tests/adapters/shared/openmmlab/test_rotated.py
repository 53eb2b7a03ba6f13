"""mmrotate and DOTA text labels, beyond the rows of `rows/mmrotate.py`."""

import json
from pathlib import Path

import pytest
from found import notes
from harness import adapt, checked, faults
from projects import snapshot, write
from rows.mmdet import ABC
from rows.mmrotate import BOX, HEADINGS, OWN_LOADER, dota, new, old, rows
from saved_models import Tensor, checkpoint

NOTEBOOK_STYLE = """from mmcv import Config
from mmrotate.apis import train_detector
from mmrotate.datasets.builder import ROTATED_DATASETS
from mmrotate.datasets.dota import DOTADataset

@ROTATED_DATASETS.register_module()
class Tiles(DOTADataset):
    CLASSES = ('apple', 'bean', 'corn')

    def __init__(self, ann_file, pipeline, **kwargs):
        super().__init__(ann_file, pipeline, **kwargs)

cfg = Config.fromfile('config.py')
cfg.data.train.type = cfg.data.val.type = 'Tiles'
cfg.model.bbox_head.num_classes = 2
train_detector(None, [], cfg)
"""


def test_a_script_with_its_own_subclass_is_repaired():
    write(".", {**dota(), "config.py": old(15, None), "train.py": NOTEBOOK_STYLE})
    assert adapt("fix", "train.py").returncode == 0
    assert Path("train.py").read_text() == NOTEBOOK_STYLE.replace("num_classes = 2", "num_classes = 3")
    assert checked("train.py")["complete"]


@pytest.mark.parametrize(("label", "complete"), [("known.index(words[8].lower())", True), ("0", False)])
def test_a_checkout_s_edited_dataset_is_tried(label, complete):
    edited = (OWN_LOADER % label).replace("Tiles", "DOTADataset")
    write(".", {**dota(HEADINGS), "config.py": new(3, None), "mmrotate/datasets/dota.py": edited})
    result = checked("config.py")
    assert (faults(result), result["complete"], "is edited" in notes(result)) == ([], complete, not complete)


@pytest.mark.parametrize(("switch", "count"), [("", 1), ("classwise=True, ", 31)])
def test_hrsc_has_one_class_unless_it_is_classwise(switch, count):
    write(".", {"config.py": old(99, None, "HRSCDataset").replace("img_prefix", f"{switch}img_prefix")})
    (finding, *_) = checked("config.py")["findings"]
    assert finding["message"].startswith(f"the dataset has {count} class")


def test_a_folder_without_label_files_is_named():
    write(".", {**dota(), "config.py": new(folder="images/")})
    assert "data/images holds no .txt file" in checked("config.py")["failure"]


@pytest.mark.parametrize(("names", "found"), [(ABC, []), (ABC[::-1], ["checkpoint-classes-differ"])])
def test_a_resumed_checkpoint_has_five_numbers_for_a_box(names, found):
    weights = {"bbox_head.retina_cls.weight": Tensor(9 * 3, 8), "bbox_head.retina_reg.weight": Tensor(9 * 5, 8)}
    saved = checkpoint({"meta": {"CLASSES": names}, "state_dict": weights})
    write(".", {**dota(), "config.py": old(tail="resume_from = 'a.pth'"), "a.pth": saved})
    assert faults(checked("config.py")) == found


def test_the_config_is_found_in_a_folder():
    write(".", {**dota(), "config.py": new(2)})
    assert faults(checked(".")) == ["head-too-small"]


@pytest.mark.parametrize("path", ["data", "data/train", "data/train/annfiles"])
@pytest.mark.parametrize("names", [ABC, ("0", "1", "2")])
def test_a_bare_folder_is_shown(path, names):
    write(".", {**dota(HEADINGS.replace("bean", names[1]), "", names=names), "data/train/images/0.png": b""})
    shown = json.loads(adapt("show", "--format", "json", path).stdout)
    (result,) = shown["results"]
    assert [(row["name"], row["count"]) for row in result["splits"][0]["rows"]] == list(
        zip(names, (1, 2, 1), strict=True)
    )
    assert [(row["framework"], row["value"]) for row in result["advice"]] == [("mmdet", 3)]


def test_a_remap_changes_only_the_names_and_is_undone():
    write(".", {**dota(f"{BOX}\tbean  1\r\n{rows('corn')}"), "config.py": new()})
    before = snapshot("data")
    assert "cannot hold" in adapt("remap", "config.py", "--rename", "bean=broad bean").stderr
    assert adapt("remap", "config.py", "--rename", "bean=pea", "--drop", "corn").returncode == 0
    assert Path("data/train/annfiles/1.txt").read_bytes() == f"{BOX}\tpea  1\r\n".encode()
    result = checked("config.py")
    assert (faults(result), result["num_classes"]) == ([], 2)
    assert (adapt("undo").returncode, snapshot("data")) == (0, before)


def test_two_datasets_are_joined():
    write("a", dota())
    write("b", dota(names=["kale"]))
    assert adapt("remap", "a/data/train", "b/data/train", "--out", "both").returncode == 0
    assert Path("both/classes.txt").read_text().split() == [*ABC, "kale"]
    assert sorted(path.read_text() for path in Path("both/train/annfiles").iterdir()) == [rows(*ABC), rows("kale")]
