"""Other drives, backslashes and letter case."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import adapt, checked, faults
from PIL import Image
from projects import bases, coco, folders, masks, rows, snapshot, write, yolo
from rows import mmseg, ultralytics

DATA = ultralytics.PATHS + ultralytics.ABC
LABELS = yolo([(1, 2), (3,)], [(1, 3)])
FROM_ONE = LABELS | {"data.yaml": DATA}
MASKS = bases() | {"config.py": mmseg.config(mmseg.TWO, 5), **masks([0, 255])}


def assert_repaired_and_undone(folder, *words):
    start = snapshot(folder)
    assert faults(checked(*words)) == ["ids-start-at-one"]
    done = adapt("fix", "--unsafe", *words)
    assert (done.returncode, "no fault found in all labels" in done.stdout) == (0, True), done
    assert (folder / "data/labels/train/0.txt").read_text() == rows(0, 1)
    assert adapt("undo").returncode == 0
    assert snapshot(folder) == start
    assert not Path(".adapt").exists()


def test_a_project_on_another_drive_is_repaired(other_drive):
    write(other_drive, FROM_ONE | {"data.yaml": DATA.replace("path: data", f"path: {other_drive}\\data")})
    assert_repaired_and_undone(other_drive, other_drive / "data.yaml")


def test_labels_on_another_drive_than_their_config_are_repaired(other_drive):
    write(other_drive, LABELS)
    write(".", {"data.yaml": DATA.replace("path: data", f"path: {other_drive}\\data")})
    assert_repaired_and_undone(other_drive, "data.yaml")


def test_data_beside_a_config_on_another_drive_is_pointed_out(other_drive):
    write(other_drive, MASKS)
    assert f"from the folder {other_drive.as_posix()}" in adapt("check", other_drive / "config.py").stdout


def test_a_map_leads_to_another_drive(other_drive):
    write(other_drive, LABELS)
    write(".", {"data.yaml": DATA.replace("path: data", "path: X:\\Sets\\data")})
    assert_repaired_and_undone(other_drive, "data.yaml", "--map", f"x:\\sets={other_drive}")


def test_the_advised_map_can_be_pasted_into_the_command_prompt():
    write("my files", LABELS)
    write(".", {"data.yaml": DATA.replace("path: data", "path: X:\\Our sets\\data")})
    option = adapt("check", "data.yaml").stdout.partition("pass --map ")[2].splitlines()[0]
    line = f'"{sys.executable}" -m classadapt.cli check data.yaml --map {option}'
    assert b"ids-start-at-one" in subprocess.run(line, shell=True, capture_output=True).stdout


def test_settings_do_not_trip_over_a_target_on_another_drive(other_drive):
    write(other_drive, FROM_ONE | {"data.yaml": DATA.replace("path: data", f"path: {other_drive}\\data")})
    settings = '[tool.adapt]\nexclude = ["old"]\ntargets = [{path = "a.py", args = ["--x"]}]\n'
    write(".", {"pyproject.toml": settings})
    assert faults(checked(other_drive)) == ["ids-start-at-one"]


def test_a_target_on_another_drive_is_locked(other_drive):
    data = DATA.replace("path: data", f"path: {other_drive}\\data")
    write(other_drive, yolo([(0, 1, 2)]) | {"data.yaml": data})
    assert adapt("lock", other_drive / "data.yaml").returncode == 0
    assert faults(checked(other_drive / "data.yaml")) == []
    write(other_drive, {"data.yaml": data.replace(ultralytics.ABC, "names: [x, y, z]\n")})
    assert faults(checked(other_drive / "data.yaml")) != []


def test_datasets_of_two_drives_are_joined(other_drive):
    for folder, names in ((Path("one"), ["cat"]), (other_drive, ["dog"])):
        write(folder, {"train.json": coco(names), "images/a.jpg": Image.new("RGB", (64, 64))})
    assert adapt("remap", "one\\train.json", other_drive / "train.json", "--out", "joined").returncode == 0
    (joined,) = Path("joined").rglob("*.json")
    assert [one["name"] for one in json.loads(joined.read_text())["categories"]] == ["cat", "dog"]
    assert len(list(Path("joined").rglob("*.jpg"))) == 2


def test_a_class_folder_on_another_drive_is_not_dropped(other_drive):
    write(other_drive, folders("train", "cat", "dog", "owl"))
    start = snapshot(other_drive)
    assert "on another disk" in adapt("remap", other_drive / "train", "--drop", "owl").stderr
    assert adapt("remap", other_drive / "train", "--rename", "owl=bird").returncode == 0
    assert adapt("undo").returncode == 0
    assert snapshot(other_drive) == start


def test_a_page_is_written_of_a_dataset_on_another_drive(other_drive):
    write(other_drive, FROM_ONE | {"data.yaml": DATA.replace("path: data", f"path: {other_drive}\\data")})
    adapt("show", other_drive / "data.yaml", "--html", "page.html")
    assert "data:image/" in Path("page.html").read_text(encoding="utf-8")


def test_a_function_is_named_after_a_path_with_a_drive(tmp_path):
    write(".", LABELS | {"data.yaml": DATA})
    script = "from ultralytics import YOLO\ndef go():\n    YOLO('yolo11n.pt').train(data='data.yaml')\n"
    write(".", {"train.py": script})
    assert faults(checked(f"{tmp_path}\\train.py:go")) == ["ids-start-at-one"]


@pytest.mark.parametrize(
    "paths",
    [
        "path: .\\data\ntrain: images\\train\nval: images\\val\\\n",
        "path: data\\\ntrain: images/train\nval: ..\\data\\images\\val\n",
        "path: DATA\ntrain: images/Train\nval: images/VAL\n",
        "path: data\ntrain: Images/train\nval: IMAGES/val\n",
        "path: data\ntrain: train.txt\nval: [images/val, images/TRAIN]\n",
    ],
)
def test_paths_are_spelt_as_windows_allows(tmp_path, paths):
    listing = f"{tmp_path}\\data\\images\\train\\0.jpg\r\n./images/train/1.jpg\r\n"
    write(".", LABELS | {"data.yaml": paths + ultralytics.ABC, "data/train.txt": listing})
    assert_repaired_and_undone(tmp_path, ".\\data.yaml")


def test_a_label_file_that_is_reached_in_two_letter_cases_is_shifted_once(tmp_path):
    write(".", FROM_ONE | {"data/images/val/a.jpg": b"", "data/labels/val/a.txt": rows(1, 3)})
    write(".", {"data.yaml": DATA + "test: test.txt\n", "data/test.txt": "./images/val/A.JPG\n"})
    assert adapt("fix", "--unsafe", "data.yaml").returncode == 0
    assert Path("data/labels/val/a.txt").read_text() == rows(0, 2)
    assert sorted(os.listdir("data/labels/val")) == ["0.txt", "a.txt"]


def test_a_repair_keeps_the_letter_case_of_a_file_s_name(tmp_path):
    write(".", FROM_ONE | {"data/images/val/a.jpg": b"", "data/labels/val/A.TXT": rows(1, 3)})
    start = snapshot(tmp_path)
    assert adapt("fix", "--unsafe", "data.yaml").returncode == 0
    assert snapshot(tmp_path)["data/labels/val/A.TXT"] == rows(0, 2).encode()
    assert adapt("undo").returncode == 0
    assert snapshot(tmp_path) == start


def test_a_target_in_another_letter_case_is_shown_from_the_working_folder(tmp_path):
    write(".", MASKS)
    target = str(tmp_path / "CONFIG.PY").swapcase()
    shown = {place["path"].lower() for finding in checked(target)["findings"] for place in finding["locations"]}
    assert shown and not any(map(os.path.isabs, shown))
    assert adapt("fix", "--unsafe", target, "CONFIG.py").returncode == 0
    assert "config.py" in os.listdir(".")


def test_a_class_folder_changes_only_its_letter_case():
    write(".", folders("train", "cat", "dog"))
    assert adapt("remap", "train", "--rename", "cat=Cat").returncode == 0
    assert sorted(os.listdir("train")) == ["Cat", "dog"]
    assert adapt("undo").returncode == 0
    assert sorted(os.listdir("train")) == ["cat", "dog"]


@pytest.mark.parametrize("name", ["Dog", "a:b", "what?", "nul", "cat.", "a\\b"])
@pytest.mark.parametrize("more", [(), ("--out", "new")])
def test_a_name_that_windows_cannot_give_a_class_folder_is_refused(name, more):
    write(".", folders("train", "cat", "dog"))
    start = snapshot(".")
    assert adapt("remap", "train", "--rename", f"cat={name}", *more).returncode == 2
    assert snapshot(".") == start


def test_pictures_that_differ_in_letter_case_both_outlive_a_merge():
    write("train", {"cat/a.png": b"1", "kitten/A.PNG": b"2", "dog/a.png": b"3"})
    assert adapt("remap", "train", "--rename", "kitten=cat").returncode == 0
    assert sorted(snapshot("train/cat").values()) == [b"1", b"2"]


@pytest.mark.parametrize(
    "line",
    ["!yolo train data=sets\\data.yaml", '!yolo train data="sets\\data.yaml"', "!yolo train data=.\\sets\\data.yaml"],
)
def test_a_notebook_s_shell_line_keeps_its_backslashes(line):
    cells = [{"cell_type": "code", "source": [line], "metadata": {}, "outputs": []}]
    write(".", LABELS | {"sets/data.yaml": DATA, "train.ipynb": json.dumps({"cells": cells, "nbformat": 4})})
    assert faults(checked("train.ipynb")) == ["ids-start-at-one"]


def test_a_file_that_is_dated_in_the_future_is_repaired(tmp_path):
    """As one from an archive that was made further east."""
    write(".", FROM_ONE)
    os.utime("data/labels/train/0.txt", (time.time() + 3600,) * 2)
    assert_repaired_and_undone(tmp_path, "data.yaml")
