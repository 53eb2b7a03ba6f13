"""Repairs that would pass the check after them, and yet change what the user meant."""

import json

import pytest
from harness import adapt, checked, faults
from projects import boxes, coco, mask, masks, snapshot
from rows import mmdet, mmseg, pytorch

HIDDEN = "import mine\ntrain = mine.load()"
RCNN = "model = detection.fasterrcnn_resnet50_fpn(num_classes=4)"


def test_reordering_validation_names_leaves_the_class_weights_alone(project):
    config = mmdet.weighted([1.0, 2.0, 3.0, 0.5]).replace(
        "val_dataloader = dict(dataset=dict(metainfo=metainfo",
        f"val_dataloader = dict(dataset=dict(metainfo=dict(classes={mmdet.ABC[::-1]})",
    )
    folder = project(mmdet.PLAIN, {"config.py": config})
    assert faults(checked("config.py")) == ["name-order"]
    assert adapt("fix", "config.py").returncode == 0
    assert "[1.0, 2.0, 3.0, 0.5]" in (folder / "config.py").read_text()


def test_reordering_training_names_moves_the_class_weights(project):
    config = mmdet.weighted([1.0, 2.0, 3.0, 0.5]).replace(repr(mmdet.ABC), repr(mmdet.ABC[::-1]))
    folder = project(mmdet.PLAIN, {"config.py": config})
    assert adapt("fix", "config.py").returncode == 0
    assert "[3.0, 2.0, 1.0, 0.5]" in (folder / "config.py").read_text()


@pytest.mark.parametrize(
    ("files", "labels"),
    [
        (masks([0, 255]), ["data/masks/train"]),
        (masks([(0, 0, 0), (1, 1, 1)], mode="RGB"), ["data/masks/train"]),
        (boxes([(0, "a"), (1, "b")], [(0, "b"), (1, "a")]), ["train=data/train.json", "val=data/val.json"]),
    ],
    ids=["black and white", "colours", "categories"],
)
def test_labels_behind_hidden_code_are_never_rewritten(project, files, labels):
    folder = project(files, {"train.py": pytorch.classifier(pytorch.TINY.format(2), HIDDEN)})
    before = snapshot(folder)
    done = adapt("fix", "--unsafe", "train.py", *(f"--labels={own}" for own in labels))
    assert (done.returncode, snapshot(folder)) == (1, before)
    assert "may rely on these labels" in done.stdout


@pytest.mark.parametrize(("second", "is_rewritten"), [([0, 1, 255], False), ([0, 255], True)])
def test_test_masks_are_judged_as_a_set(project, second, is_rewritten):
    tests = {f"data/images/test/{stem}.jpg": mask([0]) for stem in "ab"}
    tests |= {"data/masks/test/a.png": mask([0, 255]), "data/masks/test/b.png": mask(second)}
    tail = (
        "test_dataloader = dict(dataset=dict(type='BaseSegDataset', data_root='data', metainfo=metainfo, "
        "data_prefix=dict(img_path='images/test', seg_map_path='masks/test')))"
    )
    folder = project(masks([0, 1], [0, 255]), tests, {"config.py": mmseg.config(mmseg.TWO, 2, tail=tail)})
    before = (folder / "data/masks/test/a.png").read_bytes()
    assert adapt("fix", "--unsafe", "config.py").returncode == 0
    assert ((folder / "data/masks/test/a.png").read_bytes() != before) == is_rewritten


def test_a_file_that_two_splits_reach_by_two_paths_is_renumbered_once(project):
    script = f"""{pytorch.IMPORTS}
class Boxes(datasets.CocoDetection):
    def __getitem__(self, i):
        image, objects = super().__getitem__(i)
        return image, {{"labels": torch.tensor([own["category_id"] for own in objects])}}

{RCNN}
for images, targets in DataLoader(Boxes("data/images", "data/train.json")):
    sum(model(images, targets).values()).backward()
model.eval()
with torch.no_grad():
    for images, targets in DataLoader(Boxes("data/images", "data/link.json")):
        model(images)
"""
    folder = project(boxes([(2, "a"), (3, "b"), (7, "c")]), {"train.py": script})
    (folder / "data/link.json").symlink_to("train.json")
    assert faults(checked("train.py")) == ["sparse-ids"]
    done = adapt("fix", "--unsafe", "train.py")
    assert "data/link.json" in done.stdout
    document = json.loads((folder / "data/train.json").read_text())
    assert [own["category_id"] for own in document["annotations"]] == [1, 2, 3]
    assert done.returncode == 0


def test_a_rewrite_shows_in_every_split_that_reads_the_file(project):
    config = mmdet.config(val="metainfo=metainfo, ann_file='./train.json'")
    project(boxes(coco(mmdet.ABC, ["1", "2", "3"])), {"config.py": config})
    assert adapt("fix", "--unsafe", "config.py").returncode == 0


def test_ignoring_the_void_is_not_called_enough_while_one_hot_gets_it(project):
    project(pytorch.VOID, {"train.py": pytorch.with_dice("hot = F.one_hot(y, 3)", options="")})
    assert adapt("fix", "--unsafe", "train.py").returncode == 1
    assert faults(checked("train.py")) == ["ignored-label-encoded"]
