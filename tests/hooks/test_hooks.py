"""Each hook inside its real framework, with this package installed there by pip."""

import functools
import json

import pytest
from harness import ORACLES
from hooked import ENVIRONMENTS, run
from projects import bases, boxes, coco, folders, masks, write, yolo
from rows import detectron2, mmseg, pytorch, transformers, ultralytics, yolo_nas

pytestmark = pytest.mark.frameworks
ABC = ("a", "b", "c")

OWN_BOXES = """from mmdet.datasets import CocoDataset
from mmdet.registry import DATASETS

@DATASETS.register_module()
class Shifted(CocoDataset):
    def parse_data_info(self, raw):
        info = super().parse_data_info(raw)
        for box in info['instances']:
            box['bbox_label'] += 1
        return info
"""
OWN_MASKS = """from mmseg.datasets import BaseSegDataset
from mmseg.registry import DATASETS

@DATASETS.register_module()
class Listed(BaseSegDataset):
    def load_data_list(self):
        return sorted(super().load_data_list(), key=str)
"""
OWN_STEP = """from mmcv.transforms import BaseTransform
from mmseg.registry import TRANSFORMS

@TRANSFORMS.register_module()
class Scale(BaseTransform):
    def transform(self, results):
        import random
        results['img'] = results['img'] * (0.5 + random.random())
        results['gt_seg_map'] = results['gt_seg_map'] * %d
        return results
"""
OWN_RECORDS = """def records():
    import random
    objects = [{"bbox": [4, 4, 50, 50], "bbox_mode": 0, "category_id": own} for own in %s]
    random.shuffle(objects)
    return [{"file_name": "data/images/a.jpg", "height": 64, "width": 64, "image_id": 1, "annotations": objects}]
DatasetCatalog.register("food_train", records)
MetadataCatalog.get("food_train").set(thing_classes=["a", "b", "c"])
"""
NOISY = """class Samples(Dataset):
    def __init__(self):
        self.generator = np.random.default_rng(0)

    def __len__(self):
        return 24

    def __getitem__(self, i):
        return torch.rand(3, 32, 32) + self.generator.random(), int(np.remainder(i, 3)) + %d

train = Samples()"""
NORMED = "model = nn.Sequential(nn.BatchNorm2d(3), nn.Dropout(), nn.Flatten(), nn.Linear(3072, 3))"
IMPORTS = "custom_imports = dict(imports=['own'])\n"


def scaled(factor):
    config = mmseg.config(dataset=mmseg.pipeline(steps="dict(type='Scale'), "), tail=IMPORTS)
    return masks((0, 1, 2)) | {"config.py": config, "own.py": OWN_STEP % factor}


def own_masks(values, reduce_zero_label):
    config = mmseg.config(dataset=f"type='Listed', reduce_zero_label={reduce_zero_label}", tail=IMPORTS)
    return masks(values) | {"config.py": config, "own.py": OWN_MASKS}


def detecting(dataset="", tail=""):
    return {
        "config.py": "_base_ = ['base/retinanet.py', 'base/boxes.py']\nmodel = dict(bbox_head=dict(num_classes=3))\n"
        f"train_dataloader = dict(dataset=dict(metainfo=dict(classes={ABC}), {dataset}))\n"
        f"val_dataloader = dict(dataset=dict(metainfo=dict(classes={ABC})))\n{tail}"
    }


def registered(labels, count=3):
    return boxes(ABC) | {"train.py": detectron2.script(f"{detectron2.COUNT}{count}", OWN_RECORDS % labels, test="()")}


def torch_script(data, model=NORMED, step="criterion(model(x), y)"):
    script = pytorch.classifier(model, data, step=step)
    return {"train.py": script.replace("for epoch", "check(model, train, loss=criterion)\nfor epoch")}


def relabelled(label, count):
    edit = f"{pytorch.FOLDER}\ntrain.samples = [(path, {label}) for path, y in train.samples]"
    return pytorch.ANIMALS | torch_script(edit, NORMED.replace("3072, 3", f"3072, {count}"))


def torch_detector(count):
    script = pytorch.detector(pytorch.FASTER.format(count))
    return {"train.py": script.replace("for images,", "check(model, Boxes())\nfor images,")}


def as_in_row(name):
    row = next(row for row in transformers.GROUPS["transformers"] if row.name == name)
    return row.files | {row.target: row.config}


YOLO_DATA = ultralytics.PATHS + ultralytics.ABC
# Each project, and the rule that must stop it, or None if it is sound.
PROJECTS = {
    "mmengine": {
        "sound masks": (scaled(1), None),
        "own transform": (scaled(2), "stray-label"),
        "small head": (masks((0, 1, 2)) | {"config.py": mmseg.config(heads=2)}, "head-too-small"),
        "own dataset drops zero": (own_masks((0, 1, 2), True), "first-class-ignored"),
        "own dataset from one": (own_masks((1, 2, 3), False), "ids-start-at-one"),
        "sound boxes": (boxes(ABC) | detecting(), None),
        "dropped annotation": (boxes(coco(ABC, [1, 2, 9]), ABC) | detecting(), "undeclared-category"),
        "own dataset": (boxes(ABC) | detecting("type='Shifted'", IMPORTS) | {"own.py": OWN_BOXES}, "stray-label"),
    },
    "detectron2": {
        "sound": (registered([0, 1, 2]), None),
        "own function, small head": (registered([1, 2], 2), "head-too-small"),
        "val in another order": (boxes(ABC, ABC[::-1]) | {"train.py": detectron2.script()}, "split-names-differ"),
        "mask stray": (detectron2.fields(0, 1, 7) | {"train.py": detectron2.semantic()}, "stray-label"),
    },
    "ultralytics": {
        "sound": (yolo([(0, 1), (2,)]) | {"data.yaml": YOLO_DATA}, None),
        "dropped image": (yolo([(0, 1), (2,), (9, 1)]) | {"data.yaml": YOLO_DATA}, "stray-label"),
        "stale nc": (yolo([(0, 1), (2,)]) | {"data.yaml": YOLO_DATA + "nc: 2\n"}, "nc-differs-from-names"),
    },
    "yolo_nas": {
        "sound": (yolo_nas.SOUND | {"train.py": yolo_nas.script()}, None),
        "dropped row": (yolo([(0, 1), (2, 9)]) | {"train.py": yolo_nas.script()}, "stray-label"),
        "loss of 80": (yolo_nas.SOUND | {"train.py": yolo_nas.script(loss="80")}, "head-too-large"),
        "shifted boxes": (
            boxes(coco(ABC, [1, 9, 2, 3]), ABC) | {"train.py": yolo_nas.script(yolo_nas.JSON)},
            "undeclared-category",
        ),
    },
    "pytorch": {
        "sound": (torch_script(NOISY % 0), None),
        "from one": (torch_script(NOISY % 1), "ids-start-at-one"),
        "stray folder": (pytorch.ANIMALS | folders("data/train", ".x") | torch_script(pytorch.FOLDER), "stray-folder"),
        "changed in the loop": (torch_script(NOISY % 0, step="criterion(model(x), y + 5)"), "stray-label"),
        "merged folders": (relabelled("min(y, 1)", 2), None),
        "renumbered folders": (relabelled("y + 1", 3), "ids-start-at-one"),
        "sound detector": (pytorch.ABC | torch_detector(4), None),
        "detector from zero": (pytorch.FROM_ZERO | torch_detector(3), "class-on-background"),
    },
    "transformers": {
        name: (as_in_row(name), rule)
        for name, rule in {
            "names-from-features": None,
            "names-in-another-order": "id2label-misnames",
            "no-count-for-a-backbone": "head-too-small",
            "no-object-is-not-counted": None,
            "last-class-is-no-object": "ids-start-at-one",
            "reduced": None,
            "query-masks-void-reduced": "stray-label",
        }.items()
    },
}
WARNED = {"mmengine": "dropped annotation", "detectron2": "val in another order", "ultralytics": "dropped image"}
WARNED |= {"yolo_nas": "dropped row", "pytorch": "detector from zero", "transformers": "last-class-is-no-object"}


@pytest.mark.parametrize("environment", [*ENVIRONMENTS.values(), "openmmlab-old"])
def test_installing_replaces_nothing(environment, installed):
    _, before, added = installed(environment)
    assert "classadapt" in added
    assert added & before == set()


@pytest.fixture(scope="module")
def runs(installed, tmp_path_factory):
    @functools.cache
    def train(host):
        root, wanted = tmp_path_factory.mktemp(host), [(WARNED[host], "warn")]
        for name, (_, rule) in PROJECTS[host].items():
            wanted += [(name, "hook")] + [(name, "plain")] * (rule is None)
        for name, mode in wanted:
            write(root / mode / name, bases() | PROJECTS[host][name][0])
        words = [f"{root / mode / name}:{mode}" for name, mode in wanted]
        lines = run(installed(ENVIRONMENTS[host])[0], "-B", ORACLES / "train_with_hook.py", host, *words)
        return dict(zip(wanted, map(json.loads, lines.splitlines()), strict=True))

    return train


@pytest.mark.parametrize(("host", "name"), [(host, name) for host in PROJECTS for name in PROJECTS[host]])
def test_a_fault_stops_training_and_a_sound_project_trains_as_before(host, name, runs):
    hooked, rule = runs(host)[name, "hook"], PROJECTS[host][name][1]
    if rule:
        assert f"error[{rule}]" in (hooked["error"] or ""), hooked
        assert hooked["losses"] == []
        return
    assert hooked["losses"], hooked
    assert hooked["losses"] == runs(host)[name, "plain"]["losses"]
    ((level, line),) = hooked["log"]
    assert (level, "\n" in line, "no fault found in all labels" in line) == ("INFO", False, True), line


@pytest.mark.parametrize("host", PROJECTS)
def test_warn_logs_the_report_and_trains_on(host, runs):
    warned = runs(host)[WARNED[host], "warn"]
    ((level, text),) = warned["log"]
    assert (level, f"error[{PROJECTS[host][WARNED[host]][1]}]" in text) == ("WARNING", True)
    assert warned["losses"], warned


def test_two_ranks_stop_together(installed, tmp_path):
    run(installed("torch")[0], "-B", ORACLES / "train_on_two_ranks.py", tmp_path)
    first, second = (json.loads((tmp_path / f"rank{rank}.json").read_text()) for rank in (0, 1))
    for rank in (first, second):
        assert ("error[ids-start-at-one]" in rank["faulty"]["error"], rank["faulty"]["losses"]) == (True, [])
        assert rank["sound"] == rank["plain"]
        assert "error[stray-label]" in rank["one rank's batch"]["error"]
        assert len(rank["one rank's batch"]["losses"]) == 1
    assert (first["reads"], second["reads"]) == (5, 1)  # each runs one sample through its model
