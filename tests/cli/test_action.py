"""The steps of action.yml, run by bash with the variables that GitHub's runner gives them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from harness import TESTS
from projects import write

ROOT = TESTS.parent
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
INSTALL, CHECK = ACTION["runs"]["steps"]
pytestmark = pytest.mark.skipif(os.name == "nt", reason="it needs bash")


def run_step(step, inputs, python=sys.executable, action_path=ROOT):
    """The finished process, and the step's outputs."""
    assert inputs.keys() <= ACTION["inputs"].keys()
    context = {f"inputs.{name}": inputs.get(name, own["default"]) for name, own in ACTION["inputs"].items()}
    context["steps.install.outputs.python"] = python
    given = {name: context[re.fullmatch(r"\$\{\{ (.*) \}\}", text)[1]] for name, text in step.get("env", {}).items()}
    runner = Path("_runner").absolute()
    write(runner, {"output": "", "step.sh": step["run"]})
    variables = {"GITHUB_ACTION_PATH": action_path, "GITHUB_WORKSPACE": Path.cwd(), "GITHUB_OUTPUT": runner / "output"}
    variables |= {"RUNNER_TEMP": runner, "RUNNER_OS": "Linux", **given}
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", runner / "step.sh"],
        env={**os.environ, **{name: str(value) for name, value in variables.items()}},
        capture_output=True,
        text=True,
        check=False,
    )
    return done, dict(line.split("=", 1) for line in (runner / "output").read_text().splitlines())


@pytest.fixture(autouse=True)
def _repository():
    shutil.copytree(ROOT / "configs/mmdet", "my detector")


def test_no_expression_is_written_into_a_script():
    assert [step["id"] for step in (INSTALL, CHECK) if "${{" in step["run"]] == []


def test_a_finding_is_annotated_and_written_for_code_scanning():
    inputs = {"targets": "\n conf*.py \n", "working-directory": "my detector", "sarif-file": "reports/adapt.sarif"}
    done, outputs = run_step(CHECK, inputs)
    assert (done.returncode, outputs) == (1, {"status": "1"})
    assert done.stdout.startswith("::error title=adapt (head-too-small),file=my detector/config.py,line=5::")
    (result,) = json.loads(Path("reports/adapt.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "my%20detector/config.py"}


def test_the_settings_give_the_targets_and_options_reach_the_training_command():
    write("my detector", {"pyproject.toml": '[tool.adapt]\ntargets = ["config.py"]\n'})
    options = "--strict -- --cfg-options 'model.bbox_head.num_classes=3'"
    done, outputs = run_step(CHECK, {"working-directory": "my detector", "options": options})
    assert (done.returncode, outputs) == (0, {"status": "0"})
    assert "no fault found in all labels" in done.stdout


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"targets": "a.py; touch made\n$(touch made)", "options": "--names '`touch made`'"}, "$(touch made)"),
        ({"targets": "--version"}, "--version"),
        ({"targets": "nothing/*.py"}, "nothing/*.py"),
        ({"options": "--names 'a"}, "never closed"),
        ({"working-directory": "$(touch made)"}, "working-directory"),
    ],
)
def test_an_input_stays_text_and_a_wrong_one_fails_the_step(inputs, words):
    done, outputs = run_step(CHECK, inputs)
    assert (done.returncode, outputs, os.path.exists("made")) == (2, {"status": "2"}, False)
    assert words in done.stdout


@pytest.mark.frameworks  # as the other tests that need pip's index
def test_it_installs_itself_and_imports_nothing_from_the_repository(tmp_path_factory):
    ignored = shutil.ignore_patterns(".*", "tests", "build", "*.so")
    copy = shutil.copytree(ROOT, tmp_path_factory.mktemp("action") / "source", ignore=ignored)
    write(".", dict.fromkeys(("venv.py", "pip.py", "click.py"), "open('made', 'w')"))
    done, outputs = run_step(INSTALL, {}, action_path=copy)
    assert done.returncode == 0, done.stderr
    inputs = {"targets": "my detector/config.py", "options": "--config-only"}
    done, outputs = run_step(CHECK, inputs, outputs["python"], copy)
    assert (outputs, os.path.exists("made")) == ({"status": "1"}, False)
    assert "head-too-small" in done.stdout
