"""A repair harms no other use of what it edits, and says all that it rewrites."""

import shutil
from pathlib import Path

import pytest
from found import claim
from harness import adapt, checked, faults
from projects import rows, snapshot, write, yolo

LEFT_ALONE = [
    ("breaks-working-script.extra-class", "train.py", []),
    ("breaks-working-script.top5", "train.py", ["head-too-large"]),
    ("d2-safe-fix-leaves-names-shifted", "train.py", ["head-too-small"]),
    ("edits-shared-literal.default", "train.py", ["head-too-small"]),
    ("makes-typo-a-class", "train.py", ["class-spelt-two-ways"]),
    ("renames-a-different-word.coco", "signs.py", ["misspelt-name"]),
    ("renames-a-different-word.voc", "config.py", ["misspelt-name"]),
    ("resizes-other-tasks-head.binary", "train.py", []),
    ("resizes-other-tasks-head.coarse", "train.py", []),
    ("resizes-other-tasks-head.finetune", "train.py", []),
    ("resizes-other-tasks-head.two-datasets", "train.py", []),
    ("rewrites-csv-under-script-table", "train.py", ["ids-start-at-one"]),
    ("shifts-labels-that-the-script-shifts.notebook", "n.ipynb", []),
    ("shifts-labels-that-the-script-shifts.script", "t.py", []),
]
FROM_ONE = yolo([(1, 2, 3), (1, 2, 3)], [(1, 2, 3)])


def data_file(train="data/images/train", val="data/images/val", names="car, truck, bus"):
    return f"train: {train}\nval: {val}\nnames: [{names}]\n"


@pytest.mark.parametrize(("name", "target", "rules"), LEFT_ALONE)
def test_nothing_is_changed(name, target, rules, tmp_path):
    claim(name)
    before = snapshot(tmp_path)
    assert faults(checked(target)) == rules
    adapt("fix", "--unsafe", target)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "file", "kept"), [("chained", "train.py", "channels = n = 3"), ("anchor", "c.yaml", "in_ch: &three 3")]
)
def test_a_number_that_also_sizes_another_layer_stays(name, file, kept):
    claim(f"edits-shared-literal.{name}")
    assert adapt("fix", "train.py").returncode == 0
    assert kept in Path(file).read_text()
    assert checked("train.py")["num_classes"] == 4


def test_a_tiff_keeps_its_description():
    claim("drops-tiff-description")
    assert adapt("fix", "--unsafe", "config.py").returncode == 0
    assert b"spacing=0.25" in Path("data/masks/a.tif").read_bytes()


def test_names_that_yaml_reads_as_other_types_keep_their_spelling():
    claim("turns-name-yes-into-true")
    assert adapt("fix", "--unsafe", "data.yaml").returncode == 0
    assert all(word in Path("data.yaml").read_text() for word in ("yes", "no", "030"))


def test_a_placeholder_comes_with_its_warning():
    claim("drop-class-fix-mislabels")
    assert "removed from the middle" in adapt("check", "ds/data.yaml").stdout
    assert "removed from the middle" in adapt("fix", "--unsafe", "ds/data.yaml").stdout


def test_a_split_that_keeps_the_old_numbering_is_named():
    claim("renumber-splits-apart")
    assert "data/valid/_annotations.coco.json" in adapt("fix", "--unsafe", "train.py").stdout


def test_labels_that_another_target_finds_right_are_not_shifted(tmp_path):
    write(".", {**FROM_ONE, "a.yaml": data_file(), "b.yaml": data_file(names="person, car, truck, bus")})
    before = snapshot(tmp_path)
    adapt("fix", "--unsafe", "a.yaml", "b.yaml")
    assert snapshot(tmp_path) == before


def test_a_label_file_that_no_list_names_is_named():
    lists = {"train.txt": "./data/images/train/0.jpg\n", "val.txt": "./data/images/val/0.jpg\n"}
    write(".", {**FROM_ONE, **lists, "data.yaml": data_file("train.txt", "val.txt")})
    assert "labels/train/1.txt" in adapt("fix", "--unsafe", "data.yaml").stdout


def test_the_offer_names_every_folder():
    more = yolo([(1, 2)], [], root="more")
    write(".", {**FROM_ONE, **more, "data.yaml": data_file("[data/images/train, more/images/train]")})
    (finding,) = checked("data.yaml")["findings"]
    assert all(
        folder in finding["fix"]["title"] for folder in ("data/labels/train", "data/labels/val", "more/labels/train")
    )


def test_undo_notices_a_file_that_was_moved():
    write(".", {**FROM_ONE, "data.yaml": data_file()})
    adapt("fix", "--unsafe", "data.yaml")
    shutil.move("data/labels/train/1.txt", "data/labels/val/1.txt")
    done = adapt("undo")
    assert done.returncode == 2
    assert "data/labels/train/1.txt" in done.stderr
    assert Path("data/labels/train/0.txt").read_text() == rows(0, 1, 2)
