"""Projects that look sound to a hasty reading. None may get "no fault found in all labels"."""

import json
from pathlib import Path

import pytest
from found import claim
from harness import adapt, checked, faults
from projects import write
from rows import maskrcnn_benchmark as benchmark

FOUND = [
    ("binary-masks-of-two-kinds", "config.py", "binary-masks-differ"),
    ("change-in-later-epoch.loader", "train.py", "stray-label"),
    ("csv-label-with-spaces.codes", "train.py", "class-spelt-two-ways"),
    ("csv-label-with-spaces.lookup", "train.py", "misspelt-name"),
    ("lookup-default-swallows-class", "train.py", "class-spelt-two-ways"),
    ("no-label-reaches-the-loss", "signs.py", "no-label-reaches-loss"),
    ("palettes-differ-between-masks", "config.py", "palettes-differ"),
    ("per-class-weights-too-short.bincount", "train.py", "class-weight-length"),
    ("per-class-weights-too-short.focal-alpha", "config.py", "class-weight-length"),
    ("repeated-annotation-ids.detectron2", "train.py", "repeated-annotation-id"),
    ("repeated-annotation-ids.mmdet", "signs.py", "repeated-annotation-id"),
    ("repeated-annotation-ids.torchvision", "train.py", "repeated-annotation-id"),
    ("second-run-of-same-lines.function", "train.py", "head-too-small"),
    ("second-run-of-same-lines.loop", "train.py", "head-too-small"),
    ("yolo-labels-never-opened.double-suffix", "data.yaml", "label-file-not-found"),
    ("yolo-labels-never-opened.second-folder", "data.yaml", "label-file-not-found"),
    ("yolo-second-source-unchecked", "a_first.yaml", "names-differ-beside-labels"),
    ("yolo-second-source-unchecked", "b_first.yaml", "names-differ-beside-labels"),
    ("names-option-silent", "config.py --names other.txt", "names-differ-beside-labels"),
    ("reading.d2-target", "--config-only a.yaml", "head-too-small"),
    ("reading.launcher", "bare.py", "names-missing"),
    ("reading.launcher", "hash.py", "names-missing"),
]
UNREAD = [
    ("change-in-later-epoch.labels", "train.py"),
    ("label-file-remade-by-script.copytree", "train.py"),
    ("label-file-remade-by-script.json-dump", "train.py"),
    ("label-file-remade-by-script.notebook-cp", "n.ipynb"),
    ("label-file-remade-by-script.os-system", "train.py"),
    ("label-file-remade-by-script.shutil-copy", "train.py"),
    ("label-file-remade-by-script.to-csv", "train.py"),
    ("reading.d2-mapper", "train.py"),
    ("reading.torch", "branch_import.py"),
    ("reading.torch", "callback.py"),
]


YOLO_SCRIPT = "from ultralytics import YOLO\nYOLO('yolo11n.yaml').train(data='ds/data.yaml')\n"


@pytest.mark.parametrize(("name", "arguments", "rule"), FOUND)
def test_the_fault_is_found(name, arguments, rule):
    claim(name)
    assert faults(checked(*arguments.split())) == [rule]


@pytest.mark.parametrize(("name", "target"), UNREAD)
def test_what_is_not_followed_is_neither_passed_nor_blamed(name, target):
    claim(name)
    result = checked(target)
    assert (result["complete"], faults(result)) == (False, [])


@pytest.mark.parametrize("arguments", ["match.py", "namespace.py -- --num_classes 3"])
def test_a_count_that_is_set_in_a_roundabout_way_is_read(arguments):
    claim("reading.torch")
    result = checked(*arguments.split())
    assert (result["complete"], result["num_classes"], faults(result)) == (True, 3, [])


def test_a_script_that_never_reaches_its_training_is_not_passed(tmp_path):
    claim("reading.torch")
    write(".", {"stuck.py": "while True: pass\n" + (tmp_path / "match.py").read_text()})
    assert not checked("stuck.py")["complete"]


def test_an_old_release_s_settings_file_gives_the_datasets_folder(tmp_path, monkeypatch):
    claim("old-ultralytics-settings-yaml")
    monkeypatch.delenv("YOLO_CONFIG_DIR")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir("project")
    result = checked("--python", "venv", "data.yaml")
    assert (result["complete"], faults(result)) == (True, [])


def test_a_file_of_predictions_is_not_taken_for_labels():
    claim("reading.torch")
    write(".", {"preds.json": json.dumps([{"image_id": 1, "category_id": 0, "bbox": [0, 0, 4, 4], "score": 1}])})
    done = adapt("check", "match.py", "--labels", "test=preds.json")
    assert done.returncode == 2
    assert "preds.json" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "target", "patch"),
    [
        ("reading.torch", "match.py", "import torch.nn.functional as F\nF.cross_entropy = lambda x, y, **k: x[y]"),
        (
            "reading.torch",
            "match.py",
            "import torchvision\ntorchvision.datasets.ImageFolder.find_classes = lambda s, d: d",
        ),
        ("drop-class-fix-mislabels", None, "import ultralytics.data.dataset as d\nd.img2label_paths = lambda p: p"),
        ("drop-class-fix-mislabels", None, "import ultralytics.data.build as b\nclass Own: pass\nb.YOLODataset = Own"),
    ],
)
def test_a_patched_library_is_not_the_library(name, target, patch, tmp_path):
    claim(name)
    script = (tmp_path / target).read_text() if target else YOLO_SCRIPT
    write(".", {"plain.py": script, "patched.py": f"{patch}\n{script}"})
    assert (checked("plain.py")["complete"], checked("patched.py")["complete"]) == (True, False)


@pytest.mark.parametrize(
    ("name", "target", "rule"),
    [("mmdet", "signs.py", "no-label-reaches-loss"), ("detectron2", "train.py", "empty-training-set")],
)
def test_boxes_without_area_are_no_labels(name, target, rule):
    claim(f"repeated-annotation-ids.{name}")
    for path in Path().rglob("*.json"):
        document = json.loads(path.read_text())
        for number, annotation in enumerate(document["annotations"], 1):
            annotation.update(id=number, bbox=[4, 4, 0, 9])
        path.write_text(json.dumps(document))
    assert faults(checked(target)) == [rule]


OWN_COCO = """import torch, torchvision
from maskrcnn_benchmark.structures.bounding_box import BoxList
class COCODataset(torchvision.datasets.coco.CocoDetection):
    def __init__(self, ann_file, root, remove_images_without_annotations, transforms=None):
        super().__init__(root, ann_file)
        self.index_of = {own: n + FIRST for n, own in enumerate(self.coco.getCatIds())}
    def __getitem__(self, i):
        image, objects = super().__getitem__(i)
        target = BoxList([own["bbox"] for own in objects], image.size)
        target.add_field("labels", torch.tensor([self.index_of[own["category_id"]] for own in objects]))
        return image, target, i
"""


@pytest.mark.parametrize(
    ("first", "is_complete", "rules"),
    [("1", True, []), ("0", True, ["class-on-background"]), ("torch.initial_seed()", False, [])],
)
def test_an_edited_coco_dataset_of_maskrcnn_benchmark_is_read(first, is_complete, rules):
    edited = {"maskrcnn_benchmark/data/datasets/coco.py": OWN_COCO.replace("FIRST", first)}
    write(".", {**benchmark.checkout(), **benchmark.PLAIN, **edited, "configs/a.yaml": benchmark.config()})
    result = checked("configs/a.yaml")
    assert (result["complete"], faults(result)) == (is_complete, rules)
