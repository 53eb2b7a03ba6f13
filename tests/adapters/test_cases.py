"""Every sample project and every row of the fault tables: check, detection, fix, check again, undo."""

import json

import pytest
from harness import CASES, ROWS, QuickTrial, python_of


def case_parameter(folder):
    environment = json.loads((folder / "case.json").read_text())["env"]
    marks = [pytest.mark.frameworks] if environment else []
    return pytest.param(folder, environment, id=f"{folder.parent.name}/{folder.name}", marks=marks)


@pytest.mark.parametrize(("folder", "environment"), [case_parameter(folder) for folder in CASES])
def test_case(folder, environment, tmp_path):
    if environment:
        python_of(environment)
    QuickTrial(folder, tmp_path).play(oracle=False)


@pytest.mark.parametrize("name", ROWS)
def test_row(name, tmp_path):
    row, framework = ROWS[name]
    fired = QuickTrial(row.build(tmp_path / "row", framework), tmp_path).play(oracle=False)
    assert fired == ({row.rule} - {None}) | set(row.also)
