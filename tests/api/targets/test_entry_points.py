"""Training that is started from a notebook, a shell line or a function."""

import json

import pytest
from found import ABC, DATA, example, notebook, notes
from harness import adapt, checked, faults
from projects import boxes, write, yolo
from rows import detectron2, pytorch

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
    assert "this line changes data.yaml" in notes(checked("a.ipynb"))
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
