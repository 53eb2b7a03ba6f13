"""RT-DETR, DETR and RF-DETR beyond their rows: configs, commands, discovery, logs, advice and checkpoints."""

import json
import re
from pathlib import Path

import pytest
from harness import ROWS, adapt, checked, faults
from projects import boxes, coco, write
from rows.rt_detr import ABC, BASES, DATA, HEAD, RAW, checkout, count, under_dataset
from saved_models import Tensor, checkpoint

SCRIPT = """import argparse
from src.core import YAMLConfig, yaml_utils
from src.solver import TASKS

parser = argparse.ArgumentParser()
parser.add_argument("-c", "--config", %s)
parser.add_argument("-u", "--update", nargs="+")
args = parser.parse_args()
cfg = YAMLConfig(args.config, **yaml_utils.parse_cli(args.update))
%s
TASKS[cfg.yaml_cfg["task"]](cfg).fit()
"""
TOO_SMALL = {**BASES, **boxes(ABC), "mine.yml": HEAD + RAW + count(3) + DATA}
OWN_DATASET = (
    BASES["base/coco.yml"].replace("./dataset/coco/annotations/instances_", "data/").replace("2017.json", ".json")
)
STOCK_CONFIG = "configs/rtdetrv2/rtdetrv2_r18vd_120e_coco.yml"
CHECKOUT = {
    **checkout(),
    "configs/dataset/coco_detection.yml": BASES["base/coco.yml"],
    "configs/rtdetrv2/include/model.yml": BASES["base/model.yml"],
    STOCK_CONFIG: "__include__: [../dataset/coco_detection.yml, include/model.yml]\n",
}


def build(name):
    row, framework = ROWS[name]
    row.build(".", framework)


def found_targets():
    return [result["target"] for result in json.loads(adapt("check", "--format", "json", ".").stdout)["results"]]


def notes(result):
    return " ".join(finding["message"] for finding in result["findings"])


@pytest.mark.parametrize(
    ("text", "arguments", "words"),
    [
        ("__include__: base/coco.yml\n", (), "a list of YAML files"),
        ("__include__: [mine.yml]\n", (), "includes itself"),
        (f"__include__: [{'base/coco.yml, ' * 300}]\n", (), "limit of 200"),
        (HEAD, ("-u", "num_classes", "3"), "key=value"),
        (HEAD, ("-u",), "at least one argument"),
    ],
)
def test_a_config_that_training_cannot_load_is_refused(text, arguments, words):
    write(".", {**BASES, "mine.yml": text})
    done = adapt("check", "mine.yml", "--", *arguments)
    assert (done.returncode, words in done.stdout + done.stderr) == (2, True)


def test_a_missing_include_hides_only_what_came_before_it():
    write(".", {**BASES, "early.yml": "__include__: [base/coco.yml, gone.yml]\n"})
    write(".", {"late.yml": "__include__: [early.yml]\nnum_classes: 5\n"})
    early, late = checked("early.yml"), checked("late.yml")
    assert (early["num_classes"], late["num_classes"], late["complete"]) == (None, 5, False)
    assert "gone.yml" in late["failure"]


def test_another_project_s_includes_are_not_claimed():
    write(".", {"site.yml": "__include__: [menu.yml]\n", "menu.yml": "title: holidays\n"})
    assert checked("site.yml")["framework"] is None


def test_updates_merge_into_nested_keys():
    write(".", {**TOO_SMALL, "data/other.json": coco(list(enumerate(ABC)))})
    updates = [f"{split}_dataloader.dataset.ann_file=data/other.json" for split in ("train", "val")]
    result = checked("mine.yml", "--framework", "d-fine", "--", "--update", *updates, "--seed", "0")
    assert (faults(result), result["complete"]) == ([], True)


@pytest.mark.parametrize(
    ("dataset", "changed"),
    [(OWN_DATASET.replace("80", "2"), "configs/dataset/coco_detection.yml"), (BASES["base/coco.yml"], STOCK_CONFIG)],
)
def test_a_repair_goes_into_the_dataset_s_file_only_if_the_user_made_that_theirs(dataset, changed):
    labels = coco(list(enumerate(ABC)))
    stock_places = {f"dataset/coco/annotations/instances_{split}2017.json": labels for split in ("train", "val")}
    files = {**CHECKOUT, **boxes(labels), **stock_places, "configs/dataset/coco_detection.yml": dataset}
    write(".", files)
    assert adapt("fix", STOCK_CONFIG).returncode == 0
    assert [name for name in files if name.endswith(".yml") and Path(name).read_text() != files[name]] == [changed]


@pytest.mark.parametrize(
    ("option", "line", "arguments", "size"),
    [
        ("required=True", "", ("-c", "mine.yml"), 3),
        ("required=True", "", ("-c", "mine.yml", "-u", "num_classes=5"), 5),
        ('default="mine.yml"', "", (), 3),
        ('default="mine.yml"', 'cfg.yaml_cfg["num_classes"] = 6', (), 6),
        ("required=True", "", (), None),
    ],
)
def test_a_script_is_followed_to_its_config(option, line, arguments, size):
    write(".", {**TOO_SMALL, "train.py": SCRIPT % (option, line)})
    result = checked("train.py", "--", *arguments)
    assert (result["framework"], result["num_classes"], result["complete"]) == ("rt-detr", size, bool(size))
    assert faults(result) == ["head-too-small"] * (size == 3)


@pytest.mark.parametrize("script", [{}, {"tools/train.py": SCRIPT % ("required=True", "")}])
def test_a_command_s_updates_count_whether_or_not_its_script_is_there(script):
    command = "torchrun --nproc_per_node=2 tools/train.py -c mine.yml -u num_classes=4\n"
    write(".", {**TOO_SMALL, **script, "train.sh": command})
    result = checked(".")
    assert (result["num_classes"], faults(result), result["complete"]) == (4, [], True)


def test_of_a_checkout_only_the_edited_files_are_found():
    write(".", {**CHECKOUT, **boxes(ABC)})
    assert "only the configs that come with" in adapt("check", ".").stderr
    write(".", {"configs/dataset/coco_detection.yml": OWN_DATASET})
    assert found_targets() == ["configs/dataset/coco_detection.yml"]
    write(".", {"configs/rtdetrv2/mine.yml": CHECKOUT[STOCK_CONFIG]})
    assert found_targets() == ["configs/rtdetrv2/mine.yml"]


@pytest.mark.parametrize(("body", "is_complete"), [("picture.blur(), target", True), ('target["labels"] * 0', False)])
def test_a_transform_is_harmless_if_its_code_never_names_the_labels(body, is_complete):
    helper = f"def change(picture, target):\n    return {body}\n"
    transform = "from .helper import change\n\nclass Blur:\n    forward = staticmethod(change)\n"
    config = HEAD + RAW + under_dataset("transforms: {ops: [{type: Blur}, {type: ColorJitter}]}")
    write(".", {**TOO_SMALL, **checkout(), "mine.yml": config})
    write("src/data/transforms", {"blur.py": transform, "helper.py": helper})
    assert checked("mine.yml")["complete"] is is_complete


def test_a_subclass_in_another_module_is_followed():
    subclass = "from .coco_dataset import CocoDetection\n\nclass Insects(CocoDetection):\n    pass\n"
    config = TOO_SMALL["mine.yml"].replace("{img_", "{type: Insects, img_")
    write(".", {**TOO_SMALL, **checkout(), "src/data/dataset/insects.py": subclass, "mine.yml": config})
    assert faults(checked("mine.yml")) == ["head-too-small"]


@pytest.mark.parametrize(
    ("name", "target", "path"),
    [("rt-detr/remapped-from-one", "mine.yml", "data/val.json"), ("rf-detr/count-is-right", "train.py", "ours.json")],
)
def test_given_labels_are_numbered_as_the_framework_does(name, target, path):
    build(name)
    write(".", {"ours.json": coco(ABC)})
    assert faults(checked(target, "--labels", path)) == []


@pytest.mark.parametrize(("option", "rules"), [("-r", ["checkpoint-classes-differ"]), ("-t", [])])
def test_only_a_resumed_checkpoint_must_have_the_count(option, rules):
    build("rt-detr/ids-from-one-and-one-more")
    write(".", {"last.pth": checkpoint({"ema": {"module": {"decoder.dec_score_head.0.weight": Tensor(80, 256)}}})})
    assert faults(checked("mine.yml", "--", option, "last.pth")) == rules


@pytest.mark.parametrize(("names", "status"), [(ABC, 0), (ABC[::-1], 1)])
def test_a_checkpoint_of_rf_detr_is_compared_by_name(names, status):
    build("rf-detr/export")
    keys = ("transformer.enc_out_class_embed.0.weight", "refpoint_embed.weight", "backbone.0.projector.weight")
    write(".", {"best.pth": checkpoint({"model": dict.fromkeys(keys, Tensor(4, 8)), "args": {"class_names": names}})})
    assert adapt("diff", "best.pth", "train.py").returncode == status


@pytest.mark.parametrize(("more", "size"), [({}, 91), ({"transformer.reference_points.weight": Tensor(2, 8)}, 92)])
def test_a_checkpoint_of_detr_has_one_row_for_no_object_unless_it_has_sigmoids(more, size):
    write(".", {"ants.txt": "\n".join(ABC)})
    weights = {"class_embed.weight": Tensor(92, 8), "transformer.decoder.layers.0.norm.bias": Tensor(8), **more}
    write(".", {"detr.pth": checkpoint({"model": weights})})
    assert re.search(rf"\b{size}\b", adapt("diff", "detr.pth", "ants.txt").stdout)


def test_each_training_of_a_script_is_checked():
    build("rf-detr/export")
    second = 'RFDETRNano(num_classes=2).train(dataset_dir="data")\n'
    write(".", {"train.py": Path("train.py").read_text() + second})
    assert faults(checked("train.py")) == ["head-too-small"]


def test_the_installed_release_counts_before_a_pin():
    build("rf-detr/1.3-ids-from-one")
    write("env/lib/python3.11/site-packages", {"rfdetr-1.11.2.dist-info/METADATA": ""})
    assert faults(checked("train.py", "--python", "env")) == ["head-too-large"]


@pytest.mark.parametrize(
    ("name", "target"), [("detr/criterion-subtracts-one", "main.py"), ("rf-detr/yolo-folder", "train.py")]
)
def test_what_is_not_read_gets_the_rule_and_a_command(name, target):
    build(name)
    said = notes(checked(target))
    assert "num_classes" in said
    assert f"adapt rehearse -- python {target}" in said


def test_advice_goes_by_the_highest_id_or_by_rank():
    write(".", {"train.json": coco([(2, "ant"), (5, "bee"), (9, "cow")])})
    shown = adapt("show", "train.json").stdout
    counts = {
        name: re.search(rf"^ *{name} .*?\b(\d+)\b", shown, re.MULTILINE)[1] for name in ("rt-detr", "detr", "rf-detr")
    }
    assert counts == {"rt-detr": "10", "detr": "10", "rf-detr": "3"}


def traceback(*frames, error):
    lines = (f'  File "/home/me/{path}", line 9, in {function}\n    {source}\n' for path, function, source in frames)
    return f"Traceback (most recent call last):\n{''.join(lines)}{error}\n"


SOLVER = ("D-FINE/src/solver/det_engine.py", "train_one_epoch", "outputs = model(samples, targets=targets)")
DATASET = ("D-FINE/src/data/dataset/coco_dataset.py", "<listcomp>", 'labels = [category2label[obj["category_id"]] for')
SCORER = ("D-FINE/src/zoo/dfine/postprocessor.py", "<listcomp>", "[mscoco_label2category[int(x.item())] for x in")
DENOISING = (
    "D-FINE/src/zoo/dfine/denoising.py",
    "get_contrastive_denoising_training_group",
    "class_embed(query_class)",
)
MATCHER = ("detr/models/matcher.py", "forward", "cost_giou = -generalized_box_iou(out_bbox, tgt_bbox)")
BOXES = ("detr/util/box_ops.py", "generalized_box_iou", "assert (boxes1[:, 2:] >= boxes1[:, :2]).all()")
RFDETR = ("env/site-packages/rfdetr/datasets/coco.py", "__call__", "raise KeyError(")
LOGS = {
    "id": (traceback(DATASET, error="KeyError: 0"), "rt-detr", True, "table of COCO's"),
    "output": (traceback(SOLVER, SCORER, error="KeyError: 90"), "rt-detr", True, "beyond the table"),
    "embedding": (
        traceback(SOLVER, DENOISING, error="IndexError: index out of range in self"),
        "rt-detr",
        True,
        "id + 1",
    ),
    "boxes on a GPU": (
        traceback(MATCHER, BOXES, error="RuntimeError: CUDA error: device-side assert triggered"),
        "detr",
        True,
        "not at fault",
    ),
    "boxes are nan": (traceback(MATCHER, BOXES, error="AssertionError"), "detr", False, "nan"),
    "unknown id": (
        traceback(RFDETR, error="KeyError: 'Unknown category_id 4 for image_id 1'"),
        "rf-detr",
        True,
        "split",
    ),
}


@pytest.mark.parametrize(("log", "framework", "is_classes", "words"), LOGS.values(), ids=LOGS)
def test_a_log_is_explained(log, framework, is_classes, words):
    write(".", {"crash.log": "python train.py -c configs/mine.yml -u num_classes=3\n" + log})
    said = json.loads(adapt("explain", "--format", "json", "crash.log").stdout)
    assert (said["framework"], said["class_index"]) == (framework, is_classes)
    assert words in json.dumps(said)
    assert framework != "rt-detr" or "configs/mine.yml --framework rt-detr -- -u num_classes=3" in json.dumps(said)


def notebook(*cells):
    code = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": cell} for cell in cells]
    return json.dumps({"cells": code, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})


def test_a_config_that_a_notebook_writes_is_repaired_in_its_cell():
    cells = ["%%writefile mine.yml\n" + TOO_SMALL["mine.yml"], "!python tools/train.py -c mine.yml -t r18.pth"]
    write(".", {**BASES, **boxes(ABC), "run.ipynb": notebook(*cells)})
    assert adapt("fix", "run.ipynb").returncode == 0
    assert "num_classes: 4" in Path("run.ipynb").read_text()


def test_a_notebook_s_own_pin_chooses_the_release():
    build("rf-detr/1.3-ids-from-one")
    Path("requirements.txt").unlink()
    write(
        ".", {"run.ipynb": notebook("# set-up\n!pip install -q rfdetr[metrics]==1.2.1", Path("train.py").read_text())}
    )
    assert faults(checked("run.ipynb")) == ["sparse-ids"]
