"""Reading and running add up to one report."""

import json
import subprocess

import pytest
from projects import write
from rehearsals import classifier, command, expect, program, rehearsed

pytestmark = pytest.mark.frameworks
HIDDEN = """
import base64
CLASSES = %d
class Rows(Dataset):
    def __len__(self):
        return 12
    def __getitem__(self, i):
        return torch.rand(2), int(base64.b64decode("MDEyMw==")[i %% 4]) - 48
net = nn.Linear(2, CLASSES)
%s
for x, y in DataLoader(Rows(), batch_size=4):
    F.cross_entropy(net(x), y).backward()
"""
READABLE = """
import csv
class Rows(Dataset):
    rows = list(csv.DictReader(open("labels.csv")))
    def __len__(self):
        return len(self.rows)
    def __getitem__(self, i):
        return torch.rand(2), int(self.rows[i]["label"])
net = nn.Linear(2, 3)
for x, y in DataLoader(Rows(), batch_size=4):
    F.cross_entropy(net(x), y).backward()
"""


def test_a_count_that_the_reading_can_place_is_told_what_to_become():
    expect(rehearsed(program(HIDDEN % (3, "")), options=()), "head-too-small", "train.py:9", "(from CLASSES) to 4")


def test_what_the_reading_could_not_follow_is_no_longer_noted():
    result = rehearsed(program(HIDDEN % (4, "")), options=())
    assert (result["findings"], result["complete"], result["target"]) == ([], True, "train.py")


def test_an_error_of_the_reading_ends_it_before_anything_runs():
    files = {"train.py": program(READABLE), "labels.csv": "label\n0\n1\n2\n9\n"}
    expect(rehearsed(files, options=()), "stray-label", "labels.csv:5", "read 1 file")


def test_a_disagreement_is_said(monkeypatch):
    """A module that Python loads by itself is beyond any reading."""
    narrowing = "from torch import nn\nreal = nn.Linear\nnn.Linear = lambda given, made: real(given, made - 1)"
    files = {"train.py": program(READABLE), "labels.csv": "label\n0\n1\n2\n", "own/narrow.py": narrowing}
    write(
        ".",
        {
            **files,
            "own/sitecustomize.py": "import sys\nif sys.orig_argv[1:] == ['train.py']:\n    import narrow",
        },
    )
    monkeypatch.setenv("PYTHONPATH", "own")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    expect(rehearsed({}, options=()), "head-too-small", "to be 3, but the running head has 2", "but not in its source")


def test_names_of_something_else_make_no_error():
    text = program(HIDDEN % (4, "")).replace(
        "    def __len__", "    def __init__(self):\n        self.classes = ['chair', 'desk']\n    def __len__"
    )
    expect(rehearsed(text, options=()), "clean", "2 class names")


def test_a_rule_can_be_ignored_and_strict_fails_on_a_warning():
    text = classifier("[0, 1, 2, 3, 4, 5]", step="y = y // 2")
    assert rehearsed(text, options=["--no-check", "--strict"])["status"] == 1
    expect(rehearsed(text, options=["--no-check", "--ignore", "label-not-learnt"]), "clean")


@pytest.mark.parametrize("output", ["text", "sarif", "github"])
def test_every_format_has_the_report_and_none_of_the_program_s_output(output):
    write(".", {"train.py": classifier("[0, 1, 2, 7]", before="print('chatter')")})
    done = subprocess.run(
        command(options=["--no-check", "--format", output]), capture_output=True, text=True, check=False
    )
    assert (done.returncode, "stray-label" in done.stdout, "chatter" in done.stdout) == (1, True, False)
    assert output != "sarif" or json.loads(done.stdout)["runs"][0]["results"][0]["ruleId"] == "stray-label"


def test_a_program_that_fails_for_another_cause():
    text = classifier(before="net = nn.Linear(5, 3)")
    expect(rehearsed(text), "failed", "Traceback", "cannot be multiplied", "no label was seen")


def test_a_program_that_does_not_train():
    expect(rehearsed(program("print(nn.Linear(2, 3)(torch.rand(2)))")), "failed", "no backward")
