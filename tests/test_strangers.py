"""Projects as they are found: data elsewhere, bases missing, labels hidden, training started from a notebook."""

import json
import shutil

import pytest
from classadapt.api import check
from harness import CASES, TESTS, adapt, checked, faults, python_of, site_packages
from projects import boxes, coco, folders, mask, masks, rows, snapshot, voc, write, yolo
from rows import detectron2, mmseg, pytorch

ABC = ("ant", "bee", "cow")
DATA = "path: {}\ntrain: images/train\nval: images/val\nnames: [ant, bee, cow]\n"
DET = (
    "_base_ = {base!r}\nmetainfo = dict(classes=('ant', 'bee', 'cow'))\n"
    "model = dict(roi_head=dict(bbox_head=dict(num_classes={count})))\n"
    "train_dataloader = dict(dataset=dict(metainfo=metainfo))\n"
)


def notebook(*cells):
    code = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": own.splitlines(True)} for own in cells]
    return json.dumps({"cells": code, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1)


def notes(result):
    return "\n".join(finding["message"] for finding in result["findings"] if finding["severity"] == "note")


def last_line(*words):
    return adapt("check", *words).stdout.splitlines()[-1]


def example(name, folder):
    shutil.copytree(TESTS / "cases" / name, folder, dirs_exist_ok=True)
    return json.loads((folder / "case.json").read_text())["args"]


# Partial readings


def test_the_last_line_says_how_much_was_read(project):
    config = mmseg.config()
    files = masks((0, 1, 2)) | {f"data/images/train/{number}.jpg": b"" for number in range(713)}
    project(files, {"config.py": config})
    assert "no fault found in what could be read" in last_line("config.py")
    assert "read 2 of 715 masks" in last_line("config.py")
    project({"data/masks/train/a.png": mask((0, 1, 77))})
    assert adapt("check", "config.py").returncode == 1


# --map


@pytest.mark.parametrize(
    ("written", "option"),
    [
        ("/content/drive/My Drive/set/data", "'/content/drive/My Drive/set=copy'"),
        ("D:\\work\\data", "D:/work=copy"),
        ("../elsewhere/data", None),
    ],
)
def test_the_suggested_map_works(project, written, option):
    project(yolo([(0, 1, 2)], root="copy/data"), {"data.yaml": DATA.format(f"'{written}'")})
    failure = checked("data.yaml")["failure"]
    suggested = failure.partition("pass --map ")[2].splitlines()[0]
    assert option in (None, suggested)
    assert checked("--map", suggested.strip("'"), "data.yaml")["complete"]


@pytest.mark.parametrize("old", ["d:\\farm", "D:/farm/", "D:\\farm\\data"])
def test_a_map_takes_either_slash(project, old):
    project(yolo([(0, 1, 2)], root="copy/data"), {"data.yaml": DATA.format("D:\\farm\\data")})
    assert checked("--map", f"{old}={'copy/data' if 'data' in old else 'copy'}", "data.yaml")["complete"]


def test_a_map_reaches_the_lines_of_an_image_list(project):
    lists = {"train.txt": "/content/data/images/train/0.jpg\n", "val.txt": "/content/data/images/val/0.jpg\n"}
    project(yolo([(0, 9)]), lists, {"data.yaml": "train: train.txt\nval: val.txt\nnames: [a, b, c]\n"})
    assert "--map /content=." in checked("data.yaml")["failure"]
    assert faults(checked("--map", "/content=.", "data.yaml")) == ["stray-label"]


def test_a_map_into_its_own_subfolder_is_applied_once(project):
    project(yolo([(0, 1, 2)], root="data/v2"), {"data.yaml": DATA.format("data")})
    assert checked("--map", "data=data/v2", "data.yaml")["complete"]


def test_the_test_set_is_never_suggested_for_the_training_set(project):
    register = 'register_coco_instances("food_train", {}, "/content/train/a.json", "/content/train")'
    project({"test/a.json": coco(ABC), "train.py": detectron2.script(register=register, test="()")})
    assert "--map /content" not in checked("train.py")["failure"]


def test_paths_that_resolve_from_the_configs_folder(project):
    project(yolo([(0, 1, 2)], root="exp/data"), {"exp/data.yaml": DATA.format("data")})
    assert "resolve from the folder exp" in checked("exp/data.yaml")["failure"]


@pytest.mark.parametrize(
    "name",
    [
        "mmseg/reported-crash",
        "mmdet/last-class-becomes-background",
        "detectron2/tutorial-too-few-classes",
        "maskrcnn-benchmark/reported-crash",
        "r-c3d/reported-crash",
        "ultralytics/labels-start-at-one",
        "yolo-nas/script-labels-start-at-one",
        "torch/csv-labels-from-one",
    ],
)
def test_every_framework_reads_moved_data_through_a_map(name, tmp_path):
    args = example(name, tmp_path)
    expected, read = checked(*args), snapshot(tmp_path)
    suffixes = (".png", ".jpg", ".txt", ".pkl", ".csv", ".json")
    top = {path.partition("/")[0] for path in read if path.endswith(suffixes) and path != "case.json"}
    (tmp_path / "moved").mkdir()
    options = [word for own in top for word in ("--map", f"{own}=moved/{own}")]
    for own in top:
        shutil.move(own, "moved")
    assert not checked(*args)["complete"]
    result = checked(*options, *args)
    assert (faults(result), result["complete"]) == (faults(expected), expected["complete"])


def test_a_wrong_map_is_refused(project):
    project({"data.yaml": DATA.format("data")})
    assert "OLD=NEW" in adapt("check", "--map", "/content", "data.yaml").stderr
    assert "NEW must exist" in adapt("check", "--map", "/content=nowhere", "data.yaml").stderr


# --labels and --names

HIDDEN = detectron2.script(register='DatasetCatalog.register("food_train", lambda: json.load(open("x")))', test="()")


@pytest.mark.parametrize(
    ("files", "path", "kind"),
    [
        ({"a.json": coco([(0, "ant"), (1, "bee"), (2, "cow"), (3, "dog")])}, "a.json", "a COCO file"),
        (yolo([(0, 1), (2, 3)], []), "data/labels", "YOLO text labels"),
        (voc(["ant", "bee", "cow", "dog"]), "data", "VOC XML"),
        (folders("set", *ABC, "dog"), "set", "class folders"),
        ({"m/a.png": mask((0, 1, 2, 3))}, "m", "index masks"),
        ({"a.csv": "file;label;size\na;0;9\nb;1;9\nc;2;9\nd;3;9\n"}, "a.csv", "column 'label'"),
        ({"a.txt": "a.jpg 0\nb.jpg 3\n"}, "a.txt", "last column"),
    ],
)
def test_labels_are_read_in_any_format(project, files, path, kind):
    project(files, {"train.py": HIDDEN, "names.txt": "ant\nbee\ncow\ndog\n"})
    assert "--labels" in json.dumps(checked("train.py")["findings"])
    result = checked("--labels", f"train={path}", "--names", "names.txt", "train.py")
    assert (faults(result), result["complete"]) == (["head-too-small"], True)
    assert kind in notes(result)
    assert "taken as written" in notes(result)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("n.txt", "a\nb\nc\nd\n"),
        ("n.yaml", "names: {0: a, 1: b, 2: c, 3: d}"),
        ("n.json", '{"a": 0, "b": 1, "d": 3, "c": 2}'),
        ("n.py", "import os\nSPLITS = ['train', 'val']\nCLASSES = (\n    'a', 'b',\n    'c', 'd')\nSIZE = 3\n"),
    ],
)
def test_names_alone_are_compared_with_the_head(project, name, text):
    project({"train.py": HIDDEN, name: text})
    result = checked("--names", name, "train.py")
    assert (faults(result), result["complete"]) == (["head-too-small"], False)


def test_a_module_without_one_list_of_names_is_refused(project):
    project({"train.py": HIDDEN, "n.py": "THING_CLASSES = ['a']\nSTUFF_CLASSES = ['b']\n"})
    assert "no single list" in adapt("check", "--names", "n.py", "train.py").stderr


@pytest.mark.parametrize(("names", "expected"), [(ABC, []), (ABC[::-1], ["name-order"])])
def test_given_labels_are_numbered_by_a_loader_that_is_known(project, names, expected):
    project(boxes(names), {"config.py": DET.format(base="mmdet::faster_rcnn/own.py", count=3)})
    result = checked("--labels", "data/train.json", "config.py")
    assert (faults(result), "if your loader changes them" in notes(result)) == (expected, True)


def test_given_labels_are_never_rewritten(project):
    folder = project(yolo([(1, 2, 3)], []), {"train.py": HIDDEN, "names.txt": "ant\nbee\ncow\n"})
    before = snapshot(folder)
    assert adapt("fix", "--unsafe", "--labels", "data/labels", "--names", "names.txt", "train.py").returncode == 1
    assert snapshot(folder) == before


def test_labels_for_one_split_leave_the_other_unread(project):
    script = HIDDEN.replace("TEST = ()", 'TEST = ("food_train",)')
    project(yolo([(0, 1, 2)]), {"train.py": script.replace('("food_train",)\ncfg.MODEL', '("other",)\ncfg.MODEL')})
    assert not checked("--labels", "train=data/labels/train", "train.py")["complete"]
    assert "train, val or test" in adapt("check", "--labels", "tran=data/labels", "train.py").stderr


# Missing bases


@pytest.mark.parametrize("base", ["../mmdetection/configs/faster_rcnn/own.py", "mmdet::faster_rcnn/own.py"])
def test_a_child_is_judged_without_its_base(project, base):
    folder = project({"config.py": DET.format(base=base, count=2)})
    before, result = snapshot(folder), checked("config.py")
    assert (faults(result), result["num_classes"], result["complete"]) == (["head-too-small"], 2, False)
    assert "config.py:1" in result["failure"]
    adapt("fix", "config.py")
    assert snapshot(folder) == before
    project({"config.py": DET.format(base=base, count=3)})
    assert (faults(checked("config.py")), adapt("check", "config.py").returncode) == ([], 2)


def test_a_child_that_names_its_files_has_them_read_without_its_base(project):
    own = "type='CocoDataset', data_root='data', ann_file='train.json', metainfo"
    config = DET.format(base="mmdet::faster_rcnn/own.py", count=2).replace("dict(metainfo", f"dict({own}")
    project(boxes(ABC), {"config.py": config})
    report = json.dumps(checked("config.py")["findings"])
    assert ("category_id 3 becomes index 2" in report, "the variable" in report) == (True, False)


def test_a_script_is_judged_without_its_config(project):
    script = (
        "from mmengine import Config\nfrom mmengine.runner import Runner\ncfg = Config.fromfile('gone.py')\n"
        "cfg.model.bbox_head.num_classes = 2\ncfg.train_dataloader.dataset.metainfo = dict(classes=list('abc'))\n"
        "Runner.from_cfg(cfg).train()\n"
    )
    project({"train.py": script})
    assert faults(checked("train.py")) == ["head-too-small"]


def test_a_base_is_found_through_a_map(project):
    config = "_base_ = ['E:/mm/base/retinanet.py', 'E:/mm/base/boxes.py']\n"
    project(boxes(ABC), {"config.py": config})
    assert "--map E:/mm=." in checked("config.py")["failure"]
    assert checked("--map", "E:\\mm=.", "config.py")["failure"] is None


def test_a_yaml_child_is_judged_without_its_base(project):
    text = '_BASE_: gone.yaml\nMODEL:\n  RETINANET:\n    NUM_CLASSES: 2\nDATASETS:\n  TRAIN: ("food_train",)\n'
    project(boxes(ABC), detectron2.launcher(), {"food.yaml": text})
    result = checked("food.yaml")
    assert (faults(result), result["complete"]) == (["head-too-small"], False)
    assert "gone.yaml" in result["failure"]


@pytest.mark.frameworks
def test_a_missing_base_is_taken_from_the_installed_zoo(project):
    base = "C:/mmdetection/configs/mask_rcnn/mask-rcnn_r50_fpn_1x_coco.py"
    project({"config.py": DET.format(base=base, count=3)})
    result = checked("--config-only", "--python", python_of("openmmlab"), "config.py")
    assert "mmdet::mask_rcnn/mask-rcnn_r50_fpn_1x_coco.py was read in its place" in notes(result)
    assert "mask_head" in json.dumps(result["findings"])
    assert result["failure"] is None


@pytest.mark.frameworks
def test_no_shipped_config_raises_an_alarm_without_its_bases(tmp_path):
    for toolkit in ("mmseg", "mmdet"):
        for number, path in enumerate(sorted((site_packages("openmmlab") / toolkit / ".mim/configs").rglob("*.py"))):
            write(tmp_path, {f"{toolkit}/{number}/alone/{path.name}": path.read_bytes()})
    results = check(sorted(tmp_path.rglob("*.py")), config_only=True).results
    alarms = {(r.target.rpartition("/")[2], f.rule) for r in results for f in r.findings if f.severity != "note"}
    assert sorted(own for own in alarms if own[1] != "class-weight-meets-ignore") == []


# Well-known datasets


def test_an_untouched_checkout_gets_a_verdict_without_its_data(tmp_path):
    args = example("maskrcnn-benchmark/reported-crash", tmp_path)
    catalog = next(tmp_path.rglob("paths_catalog.py"))
    entry = '"coco_2014_train": {"img_dir": "coco/train2014", "ann_file": "coco/instances_train2014.json"},'
    catalog.write_text(catalog.read_text().replace("DATASETS = {", "DATASETS = {" + entry))
    options = [
        args[0],
        "--",
        "DATASETS.TRAIN",
        '("coco_2014_train",)',
        "DATASETS.TEST",
        "()",
        "MODEL.ROI_BOX_HEAD.NUM_CLASSES",
    ]
    assert faults(checked(*options, "81")) == []
    assert faults(checked(*options, "80")) == ["head-too-small"]


def test_thumos_is_counted_without_its_files(tmp_path):
    example("r-c3d/reported-crash", tmp_path)
    shutil.rmtree("preprocess")
    result = checked("trainval_net.py", "--", "--dataset", "thumos14")
    assert ("head-too-small" in faults(result)) == (result["num_classes"] < 21)


# Wrong names


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("data/labels/train/classes.txt", "bee\nant\ncow\n", ["names-differ-beside-labels"]),
        ("data/data.yaml", "names: [cat, dog, fox]\n", ["names-differ-beside-labels"]),
        ("data/classes.txt", "Ant\nbee\ncow\ndog\n", []),
        ("data/data.yaml", "names: ['0', '1', '2']\n", []),
    ],
)
def test_a_list_beside_the_labels_is_compared(project, name, text, expected):
    project(yolo([(0, 1, 2)]), {"mine.yaml": DATA.format("data"), name: text})
    assert faults(checked("mine.yaml")) == expected


def test_cocos_names_on_other_data_get_a_note(project):
    names = ["person", "bicycle", "car", *(f"thing{number}" for number in range(77))]
    project(yolo([(0, 1, 2)]), {"data.yaml": DATA.format("data").replace("[ant, bee, cow]", str(names))})
    assert "COCO's 80" in notes(checked("data.yaml"))
    project({"data/labels/train/0.txt": rows(0, 16, 56)})
    assert "COCO" not in notes(checked("data.yaml"))


@pytest.mark.parametrize("value", ["3", "len(unknown_module.CLASSES)"])
def test_a_count_that_is_never_read_is_found_without_labels(project, value):
    script = HIDDEN.replace(detectron2.FASTER, detectron2.RETINA).replace("CLASSES = 3", f"CLASSES = {value}")
    project({"train.py": "import unknown_module\n" + script})
    assert faults(checked("train.py")) == ["count-never-read"]


# Entry points

WRITTEN = "%%writefile made.yaml\n" + DATA.format("data") + "nc: 2  # keep this remark\n"


@pytest.mark.parametrize(
    "cell",
    [
        "!yolo detect train data=made.yaml \\\n  model=yolo11n.pt",
        "import os\nHOME = os.getcwd()\n!cd {HOME} && yolo mode=train data= $HOME/made.yaml > log.txt",
        "from ultralytics import YOLO\nYOLO('yolo11n.pt').train(data='made.yaml')",
        "%%bash\necho start\nyolo train data=made.yaml",
    ],
)
def test_a_written_file_is_repaired_in_its_cell(project, cell):
    folder = project(yolo([(0, 1, 2)]), {"a.ipynb": notebook("!pip install ultralytics", WRITTEN, cell)})
    finding = checked("a.ipynb")["findings"][0]
    assert (finding["rule"], finding["locations"][0]) == (
        "nc-differs-from-names",
        {"path": "a.ipynb", "line": 6, "cell": 2},
    )
    assert adapt("fix", "a.ipynb").returncode == 0
    assert (folder / "a.ipynb").read_text() == notebook("!pip install ultralytics", WRITTEN.replace("2 ", "3 "), cell)
    assert not (folder / "made.yaml").exists()


@pytest.mark.parametrize(
    "line",
    [
        "!python tools/train.py config.py --amp",
        "!CUDA_VISIBLE_DEVICES=0 python -m torch.distributed.launch --nproc_per_node=1 tools/train.py config.py",
        "!bash tools/dist_train.sh config.py 2",
        "!mim train mmdet config.py",
    ],
)
def test_a_shell_line_leads_to_its_config(tmp_path, line):
    example("mmdet/last-class-becomes-background", tmp_path / "work")
    (config,) = json.loads((tmp_path / "work/case.json").read_text())["args"]
    write(tmp_path, {"a.ipynb": notebook("%cd work", "!python prepare.py", line.replace("config.py", config))})
    assert faults(checked("a.ipynb")) == ["head-too-small"]


def test_a_shell_line_passes_its_arguments_to_a_written_script(project):
    options = 'import argparse\np = argparse.ArgumentParser()\np.add_argument("--classes", type=int, default=3)\n'
    script = pytorch.classifier(options + pytorch.TINY.format("p.parse_args().classes"))
    project(
        pytorch.ANIMALS,
        {"a.ipynb": notebook("%%writefile train.py\n" + script, "n = 2\n!python train.py --classes {n}")},
    )
    assert faults(checked("a.ipynb")) == ["head-too-small"]


def test_a_download_folder_can_be_mapped(project):
    cells = ["from roboflow import Roboflow\nd = Roboflow().project('x').version(2).download('yolov8')"]
    data = {"Bugs-2/data.yaml": DATA.partition("\n")[2]}
    project(
        yolo([(0, 9)], root="Bugs-2"), data, {"a.ipynb": notebook(*cells, "!yolo train data={d.location}/data.yaml")}
    )
    assert "--map '{download}=Bugs-2'" in checked("a.ipynb")["failure"]
    assert faults(checked("--map", "{download}=Bugs-2", "a.ipynb")) == ["stray-label"]


def test_a_file_that_a_shell_line_changes_is_not_called_clean(project):
    cells = notebook("!sed -i 's/cow/fox/' data.yaml", "!yolo train data=data.yaml")
    project(yolo([(0, 1, 2)]), {"data.yaml": DATA.format("data"), "a.ipynb": cells})
    assert "a shell line changes data.yaml" in notes(checked("a.ipynb"))
    assert not checked("a.ipynb")["complete"]


def as_function(signature, before="", after=""):
    imports, _, body = pytorch.classifier(pytorch.TINY.format("classes")).partition("\n\n")
    return (
        f"{imports}\n{before}\ndef run({signature}):\n" + "".join(f"    {line}\n" for line in body.splitlines()) + after
    )


def test_a_function_is_called_with_unknown_arguments(project):
    project(pytorch.ANIMALS, {"lib.py": as_function("epochs, classes=2"), "other.py": as_function("classes")})
    assert faults(checked("lib.py:run")) == ["head-too-small"]
    assert "the argument classes of run" in notes(checked("other.py:run"))
    assert "no function walk" in checked("lib.py:walk")["failure"]


@pytest.mark.parametrize(
    "script",
    [
        as_function("classes=3", "import fire", "fire.Fire(run)"),
        as_function("classes", 'import click\n@click.command()\n@click.option("--classes", default=3)', "run()"),
    ],
    ids=["fire", "click"],
)
def test_command_line_libraries_are_followed(project, script):
    project(pytorch.ANIMALS, {"train.py": script})
    assert checked("train.py")["complete"]
    assert faults(checked("train.py", "--", "--classes", "2")) == ["head-too-small"]


def test_a_folder_lists_its_set_ups(tmp_path):
    (config,) = example("mmdet/last-class-becomes-background", tmp_path / "work")
    write(tmp_path / "work", yolo([(0, 1, 2)], root="y") | {"y.yaml": DATA.format("y"), "utils.py": "import torch\n"})
    results = json.loads(adapt("check", "--format", "json", "work").stdout)["results"]
    assert {(result["target"], result["complete"]) for result in results} == {
        (f"work/{config}", True),
        ("work/y.yaml", True),
    }
    assert adapt("fix", "work").returncode == 0


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_each_sample_project_is_found_in_its_folder(case):
    (target, *_) = json.loads((case / "case.json").read_text())["args"]
    found = [result.target for result in check(case, config_only=True).results]
    if (case / target).is_file() and "--" not in json.loads((case / "case.json").read_text())["args"]:
        assert str(case / target) in found


def test_a_folder_without_a_set_up_is_refused(tmp_path):
    write(tmp_path, {"notes.py": "print(1)\n"})
    assert "holds no training set-up" in checked(".")["failure"]


def test_a_script_that_is_imported_again_by_its_module_is_read_once(project):
    project(boxes(ABC), {"train.py": "import helper\n" + detectron2.script(), "helper.py": "import train\n"})
    assert faults(checked("train.py")) == []


def test_number_crunching_does_not_hide_the_rest(project):
    crunch = (
        "anchors = [[(i, j) for i in range(60)] for j in range(60)]\nbest = np.array(anchors)\n"
        "for row in anchors * 50:\n    for box in row:\n        if np.random.rand() > 0.5:\n            best[box] = 1\n"
    )
    project(pytorch.ANIMALS, {"train.py": pytorch.classifier(crunch + pytorch.TINY.format(2))})
    assert faults(checked("train.py")) == ["head-too-small"]


# Other toolkits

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
        ("_base_ = 'mmrotate::a/b.py'\nmodel = dict(bbox_head=dict(num_classes=1))", "mmrotate"),
    ],
)
@pytest.mark.parametrize("option", [(), ("--framework", "mmdet")])
def test_other_toolkits_are_refused_by_name(project, config, toolkit, option):
    project({"config.py": config})
    assert f"a config of {toolkit}" in checked(*option, "config.py")["failure"]


def test_a_fault_that_two_set_ups_share_is_told_once(project):
    script = "from ultralytics import YOLO\nYOLO('yolov8n.pt').train(data='data.yaml')\n"
    project(yolo([(1, 2, 3)], [(1, 2)]), {"data.yaml": DATA.format("data"), "train.py": script})
    report = adapt("check", ".").stdout
    assert (report.count("0 is nowhere"), report.count("(as above)"), "repairs 1 " in report) == (1, 1, True)


def test_a_folder_of_bases_holds_no_set_up(project):
    base = DET.format(base="mmdet::faster_rcnn/own.py", count=3)
    project(yolo([(0, 1, 2)]), {"data.yaml": DATA.format("data"), "configs/_base_/common.py": base})
    assert adapt("check", ".").returncode == 0


def test_a_list_beside_the_validation_labels_is_compared_too(project):
    project(yolo([(0, 1, 2)]), {"data.yaml": DATA.format("data"), "data/labels/val/classes.txt": "bee\nant\ncow\n"})
    assert faults(checked("data.yaml")) == ["names-differ-beside-labels"]
