"""The work of each command grows in proportion to the number of classes. It is counted in calls, and not timed."""

import cProfile
import pstats

import pytest
from classadapt.core import census
from harness import adapt
from many_classes import COMMANDS, FAULTS, PROJECTS, command_lines, project
from projects import write

STEP = 80


class CountedName(str):
    """A comparison of two names is a call, so a search through a list of them is counted too."""

    __hash__ = str.__hash__

    def __eq__(self, other):
        return super().__eq__(other)


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.setattr(census, "str", CountedName, raising=False)  # `class_name` makes names with it

    def calls(name, fault, command, count):
        files = project(name, count, fault)
        if "train.py" in files:  # a script that an earlier run had too would come from the cache of syntax trees
            files["train.py"] += f"\n# {count}\n"
        write(tmp_path / str(count), files)
        monkeypatch.chdir(tmp_path / str(count))
        first = command_lines(command, files)[0]
        with cProfile.Profile() as profile:
            done = adapt(*first, "--jobs", "1", "--no-cache")
        assert done.returncode < 2, done.stderr
        return pstats.Stats(profile).total_calls, done.stdout

    def measure(name, fault, command):
        """The calls for each pair of classes, and the last output. Fixed and proportional work cancel out."""
        calls(name, fault, command, 8)  # for the imports
        (small, _), (medium, _), (large, output) = (calls(name, fault, command, STEP * n) for n in (1, 2, 3))
        return (large - 2 * medium + small) / (2 * STEP**2), output

    return measure


@pytest.mark.parametrize("name", PROJECTS)
def test_a_sound_project(work, name):
    per_pair, output = work(name, "sound", "check")
    assert "no fault found in all labels" in output
    assert per_pair < 0.1


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        *(("mmdet_coco", fault) for fault in FAULTS if fault != "sound"),
        ("mmdet_coco_on_one_line", "order"),
        ("mmdet_voc", "misspelt"),
        ("detectron2_coco", "order"),
        ("maskrcnn_benchmark_coco", "validation-order"),
        ("ultralytics_text", "half-listed"),
        ("ultralytics_text", "from-one"),
        ("torch_folders", "head"),
    ],
)
def test_a_fault_and_its_repair(work, name, fault):
    assert work(name, fault, "fix")[0] < 0.1


@pytest.mark.parametrize("command", [name for name in COMMANDS if name not in ("check", "fix")])
@pytest.mark.parametrize("name", ["mmdet_coco_on_one_line", "ultralytics_text"])
def test_the_other_commands(work, name, command):
    assert work(name, "sound", command)[0] < 0.1
