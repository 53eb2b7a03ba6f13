"""Has a real framework judge projects: each as it stands, and once repaired."""

import json
import os
import shutil

from harness import ORACLES, ROWS, TESTS, QuickTrial, python_of, run_real
from run_cases import fits


def _prepare(name, root):
    """The project, and its repaired copy if there is a repair."""
    group, _, own = name.partition("/")
    before = root / group / f"{own}.before"
    if name in ROWS:
        row, framework = ROWS[name]
        row.build(before, framework)
    else:
        shutil.copytree(TESTS / "cases" / group.removesuffix("-old") / own.removeprefix("case-"), before)
    trial = QuickTrial(before, root / "scratch" / name)
    if trial.case["fix"] == "none":
        return [before]
    trial.adapt("fix", "--unsafe")
    shutil.copy(before / "case.json", trial.project)
    return [before, shutil.copytree(trial.project, root / group / f"{own}.after")]


def prepared(names, root):
    """The folders of the rows and cases that are named "GROUP/ROW" and "GROUP/case-FOLDER"."""
    start = os.getcwd()
    folders = [folder for name in names for folder in _prepare(name, root)]
    os.chdir(start)
    return folders


def judged(folders, environment, oracle):
    """One run of an oracle for all folders, since importing a framework takes seconds."""
    python_of(environment)
    lines = run_real(environment, ORACLES / oracle, *folders).splitlines()
    return {
        f"{folder.parent.name}/{folder.name}": (json.loads(line), json.loads((folder / "case.json").read_text()))
        for folder, line in zip(folders, lines, strict=True)
    }


def assert_agrees(name, verdicts):
    before, case = verdicts[f"{name}.before"]
    observed = "Error" if case.get("framework_does") == "crashes" else "trains"
    observed = None if before.get("rows_dropped") else observed  # where an older release crashed
    expected = ROWS[name][0].real if name in ROWS else observed
    if expected:  # None where untrained weights decide whether validation stops
        assert expected in (before["error"] or before["outcome"])
    wanted = ROWS[name][0].before if name in ROWS else {}
    assert fits({key: before.get(key) for key in wanted}, wanted), before
    if case["fix"] != "none":
        after, _ = verdicts[f"{name}.after"]
        assert after["outcome"] == "trains", after["error"]
        assert not after.get("rows_dropped")
        assert not any(after.get("images_dropped", {}).values())
        assert case["num_classes_after"] in (None, after.get("head", case["num_classes_after"]))
        wanted = case.get("oracle_after", {})
        assert fits({key: after.get(key) for key in wanted}, wanted), after
