"""The real frameworks judge each project: as it stands, and once repaired."""

import functools
import json

import pytest
from harness import CASES, ROWS, python_of
from judging import assert_agrees, judged, prepared
from run_cases import ORACLE_ENV

pytestmark = pytest.mark.frameworks
ENVIRONMENTS = {**ORACLE_ENV, "mmseg-old": "openmmlab-old", "mmdet-old": "openmmlab-old"}
ENVIRONMENTS["torch-libraries"] = "torch-libraries"
TRAINABLE = [folder for folder in CASES if json.loads((folder / "case.json").read_text()).get("oracle", True)]
EVERY_NAME = [
    *ROWS,
    *(f"{folder.parent.name}{'-old' * ('old-layout' in folder.name)}/case-{folder.name}" for folder in TRAINABLE),
]
NAMES = [name for name in EVERY_NAME if name.partition("/")[0] in ENVIRONMENTS]


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    root = tmp_path_factory.mktemp("real")

    @functools.cache
    def judge(group):
        environment = ENVIRONMENTS[group]
        python_of(environment)
        folders = prepared([name for name in NAMES if name.startswith(f"{group}/")], root)
        return judged(folders, environment, f"run_{environment.removesuffix('-libraries').replace('-', '_')}.py")

    return judge


@pytest.mark.parametrize("name", NAMES)
def test_the_framework_agrees(name, verdicts):
    assert_agrees(name, verdicts(name.partition("/")[0]))
