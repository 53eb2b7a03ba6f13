"""The real frameworks judge each project: as it stands, and once repaired."""

import functools
import json
import os
import shutil

import pytest
from harness import CASES, ORACLES, ROWS, TESTS, QuickTrial, python_of, run_real
from run_cases import ORACLE_ENV, fits

pytestmark = pytest.mark.frameworks
ENVIRONMENTS = {**ORACLE_ENV, "mmseg-old": "openmmlab-old", "mmdet-old": "openmmlab-old"}
ENVIRONMENTS["torch-libraries"] = "torch-libraries"
TRAINABLE = [folder for folder in CASES if json.loads((folder / "case.json").read_text()).get("oracle", True)]
EVERY_NAME = [
    *ROWS,
    *(f"{folder.parent.name}{'-old' * ('old-layout' in folder.name)}/case-{folder.name}" for folder in TRAINABLE),
]
NAMES = [name for name in EVERY_NAME if name.partition("/")[0] in ENVIRONMENTS]


def prepare(name, root):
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


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    """One run of an oracle for all projects of a group, since importing a framework takes seconds."""
    root = tmp_path_factory.mktemp("real")

    @functools.cache
    def judge(group):
        environment, start = ENVIRONMENTS[group], os.getcwd()
        python_of(environment)
        folders = [folder for name in NAMES if name.startswith(f"{group}/") for folder in prepare(name, root)]
        os.chdir(start)
        oracle = ORACLES / f"run_{environment.removesuffix('-libraries').replace('-', '_')}.py"
        lines = run_real(environment, oracle, *folders).splitlines()
        return {
            f"{group}/{folder.name}": (json.loads(line), json.loads((folder / "case.json").read_text()))
            for folder, line in zip(folders, lines, strict=True)
        }

    return judge


@pytest.mark.parametrize("name", NAMES)
def test_the_framework_agrees(name, verdicts):
    verdicts = verdicts(name.partition("/")[0])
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
