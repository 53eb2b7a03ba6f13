"""Some cases and rows of each framework, from check to undo, in a folder with a space and other letters in its name."""

import json
import random

import pytest
from harness import CASES, ROWS, QuickTrial

EACH = 3


def sample(names):
    """Names are FRAMEWORK/NAME. The seed is the name, so a new case displaces at most one other."""
    groups = {}
    for name in sorted(names, key=lambda name: random.Random(name).random()):
        groups.setdefault(name.partition("/")[0], []).append(name)
    return sorted(name for group in groups.values() for name in group[:EACH])


def is_repaired_without_a_framework(folder):
    case = json.loads((folder / "case.json").read_text(encoding="utf-8"))
    return case["fix"] != "none" and not case["env"]


REPAIRED = {f"{folder.parent.name}/{folder.name}": folder for folder in filter(is_repaired_without_a_framework, CASES)}


@pytest.fixture
def scratch(tmp_path):
    (folder := tmp_path / "Мои проекты (2)").mkdir()
    return folder


@pytest.mark.parametrize("name", sample(REPAIRED))
def test_case(name, scratch):
    QuickTrial(REPAIRED[name], scratch).play(oracle=False)


@pytest.mark.parametrize("name", sample(ROWS))
def test_row(name, scratch):
    row, framework = ROWS[name]
    fired = QuickTrial(row.build(scratch / "row", framework), scratch).play(oracle=False)
    assert fired == ({row.rule} - {None}) | set(row.also)
