"""`adapt lock`, and what `check` makes of the lock."""

import json
import shutil
from pathlib import Path

import pytest
from classadapt.api import diff, lock
from classadapt.core.compare.lock_file import Key, read_lock, write_lock
from harness import adapt, checked, faults
from projects import FIXTURES, boxes, write, yolo
from rows import detectron2, ultralytics
from saved_models import PPE

FORMAT_1 = FIXTURES / "lock-1/classes.lock"
LOCK = Path("classes.lock")


def dataset(names, file="data.yaml"):
    every = tuple(range(len(names)))
    write(".", yolo([every], [every]) | {file: f"{ultralytics.PATHS}names: {json.dumps(names)}\n"})


def test_format_1_opens_whole_and_is_written_back_the_same():
    rosters = {key: entry.roster for key, entry in read_lock(str(FORMAT_1)).items()}
    assert {key: (dict(roster.names), roster.count) for key, roster in rosters.items()} == {
        Key("data.yaml"): (dict(enumerate(PPE)), 3),
        Key("panoptic.py"): ({0: 'Straße "B"'}, 1),
        Key("panoptic.py", (), 2): ({1: "sky", 2: "two\nlines"}, 3),
        Key("train.py", ("configs/a b.yaml",)): ({}, 10),
    }
    write_lock("classes.lock", rosters)
    assert LOCK.read_bytes() == FORMAT_1.read_bytes()


@pytest.mark.parametrize(
    ("names", "severity", "says"),
    [
        (["vest", "helmet", "boots"], "error", "'helmet' moved from 0 to 1"),
        (PPE[:2], "error", "'boots' was 2, and is gone"),
        (["helmet", "jacket", "boots"], "error", "1 was 'vest', and is 'jacket'"),
        ([*PPE, "gloves"], "note", "'gloves' is new, at 3"),
    ],
)
@pytest.mark.parametrize("words", [["data.yaml"], ["./data.yaml", "--config-only"], ["."]])
def test_check_compares_with_the_lock(names, severity, says, words):
    dataset(PPE)
    assert adapt("lock", Path("data.yaml").absolute()).returncode == 0
    assert adapt("check", *words).returncode == 0
    dataset(names)
    (found,) = (one for one in checked(*words)["findings"] if one["rule"] == "lock-differs")
    assert (found["severity"], says in found["details"]) == (severity, True)
    assert diff("classes.lock", "data.yaml").same == (severity == "note")
    assert says in adapt("lock", "data.yaml").stdout
    assert "lock-differs" not in adapt("check", *words).stdout


def test_other_entries_stay_and_the_file_has_no_place_or_time():
    shutil.copy(FORMAT_1, LOCK)
    dataset(PPE)
    assert lock("data.yaml").entries[0].names == tuple(PPE)
    assert LOCK.read_bytes() == FORMAT_1.read_bytes()
    assert diff("classes.lock:panoptic.py", "data.yaml").changes[0].name == 'Straße "B"'
    assert adapt("show", "classes.lock:data.yaml").stdout.endswith(json.dumps(PPE) + "\n")


def test_one_script_has_an_entry_for_each_config():
    write(".", {"train.py": "import sys\nfrom ultralytics import YOLO\nYOLO('yolo11n.pt').train(data=sys.argv[1])\n"})
    for file, names in (("a.yaml", PPE), ("b.yaml", PPE[::-1])):
        dataset(names, file)
        lock("train.py", args=[file])
    assert [faults(checked("train.py", "--", file)) for file in ("a.yaml", "b.yaml")] == [[], []]
    dataset(PPE, "b.yaml")
    assert faults(checked("train.py", "--", "b.yaml")) == ["lock-differs"]


def test_a_lock_saved_on_windows_is_the_same():
    dataset(PPE[::-1])
    LOCK.write_bytes(b"\xef\xbb\xbf" + FORMAT_1.read_bytes().replace(b"\n", b"\r\n"))
    assert faults(checked("data.yaml")) == ["lock-differs"]


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('1 "vest"', '<<<<<<< HEAD\n1 "vest"\n=======\n1 "cap"\n>>>>>>> other', "merge conflict"),
        ("format 1", "format 2", "upgrade"),
        ("format 1", "", "such as `format 1`"),
        ('1 "vest"\n', "", "class 1"),
        ('2 "boots"\n', '2 "boots"\n3 "cap"\n', "damaged"),
        ('"vest"', '"v\\est"', "quoted"),
        ("\nend\n", "", "ends too early"),
        ("panoptic.py", "data.yaml", "twice"),
    ],
)
def test_a_damaged_lock_is_never_a_pass(old, new, says):
    dataset(PPE)
    write(".", {"classes.lock": (damaged := FORMAT_1.read_text(encoding="utf-8").replace(old, new))})
    for words in (["check", "data.yaml"], ["lock", "data.yaml"], ["diff", "classes.lock", "data.yaml"]):
        done = adapt(*words)
        assert (done.returncode, says in done.stderr) == (2, True), done.stderr
    assert LOCK.read_text(encoding="utf-8") == damaged


def test_names_that_can_no_longer_be_read_are_not_a_pass_and_are_not_overwritten():
    write(".", boxes(PPE) | {"train.py": detectron2.script()})
    lock("train.py")
    before = LOCK.read_bytes()
    shutil.rmtree("data")
    result = checked("train.py", "--config-only")
    assert any("classes.lock could not be compared" in finding["message"] for finding in result["findings"])
    assert (adapt("lock", "train.py").returncode, LOCK.read_bytes()) == (2, before)


def test_nothing_is_written_if_one_target_cannot_be_read():
    dataset(PPE)
    done = adapt("lock", "data.yaml", "absent.yaml", "--format=json")
    assert (done.returncode, "absent.yaml" in json.loads(done.stdout)["failure"], LOCK.exists()) == (2, True, False)
