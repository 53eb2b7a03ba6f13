"""Settings, waivers, reports for CI, and completion."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from classadapt import api
from harness import TESTS, adapt, checked, faults
from IPython.core.formatters import DisplayFormatter
from projects import snapshot, write, yolo
from rows import ultralytics

ROOT = TESTS.parent
HEAD = "model = dict(bbox_head=dict(num_classes=2))"


@pytest.fixture
def short_head(tmp_path):
    shutil.copytree(ROOT / "configs/mmdet", tmp_path, dirs_exist_ok=True)
    return tmp_path / "config.py"


def configure(*lines):
    Path("pyproject.toml").write_text("\n".join(["[tool.adapt]", *lines, ""]))


def test_a_bare_check_and_fix_take_their_targets_from_the_settings(short_head):
    shutil.copy(short_head, "config_b.py")
    configure('targets = ["config*.py", "config.py"]', 'framework = "mmdet"')
    assert [result.target for result in api.check().results] == ["config.py", "config_b.py"]
    assert [adapt(command).returncode for command in ("check", "fix", "check")] == [1, 0, 0]


def test_from_a_subfolder_the_targets_still_train_in_the_root(short_head, monkeypatch):
    configure('targets = "config.py"')
    before = snapshot(short_head.parent)
    monkeypatch.chdir("data")
    assert faults(checked()) == ["head-too-small"]
    assert (adapt("fix").returncode, checked()["complete"], adapt("undo").returncode) == (0, True, 0)
    assert snapshot(short_head.parent) == before


def test_settings_outside_the_repository_do_not_count(short_head, monkeypatch):
    configure('targets = ["config.py"]')
    write(".", {"other/.git/HEAD": ""})
    monkeypatch.chdir("other")
    done = adapt("check")
    assert done.returncode == 2
    assert "nothing to check" in done.stderr
    assert "nothing to check" in checked()["failure"]


def test_the_command_line_overrides_the_settings_and_adds_to_the_ignored(short_head):
    configure('framework = "detectron2"', 'ignore = ["head-too-small"]', 'python = "nowhere"')
    result = checked("config.py", "--framework", "mmdet", "--python", sys.executable, "--ignore", "name-order")
    assert (result["framework"], faults(result)) == ("mmdet", [])


def test_the_environment_in_the_settings_supplies_bases(short_head):
    package = "env/lib/python3.11/site-packages/mmdet"
    write(".", {f"{package}/__init__.py": "", f"{package}/.mim/configs/head.py": HEAD.replace("2", "7")})
    write(".", {"child.py": "_base_ = 'mmdet::head.py'\n"})
    configure('targets = ["child.py"]', 'python = "env"', 'framework = "mmdet"')
    assert checked("--config-only")["num_classes"] == 7


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('target = ["config.py"]', "no setting 'target'"),
        ("targets = [1]", "list of texts"),
        ("framework = 3", "must be text"),
        ('framework = "mmdetection3"', "mmdetection3"),
        ('ignore = ["head-to-small"]', "did you mean head-too-small"),
        ('python = "nowhere"', "not a Python environment"),
        ('targets = ["configs/*.py"]', "no file matches"),
        ("targets = [", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_file(line, message):
    configure(line)
    done = adapt("check")
    assert done.returncode == 2
    assert "pyproject.toml" in done.stderr
    assert message in done.stderr


@pytest.mark.parametrize("text", ["[project\nname = 'adapter'", "[project]\nname = 'adapter'", "tool = 'adapt'"])
def test_another_tool_s_pyproject_is_no_concern(short_head, text):
    Path("pyproject.toml").write_text(text)
    assert adapt("check", "config.py").returncode == 1


@pytest.mark.parametrize(
    ("ending", "is_waived"),
    [
        ("  # adapt: ignore[head-too-small]", True),
        ("  # noqa  #adapt:ignore[name-order, head-too-small] it's on purpose", True),
        ("  # adapt: ignore[head-too-large]", False),
        ("  # adapt: ignore", False),
        ("; note = '# adapt: ignore[head-too-small]'", False),
        ("\n# adapt: ignore[head-too-small]", False),
    ],
)
def test_a_comment_waives_one_rule_on_one_line(short_head, ending, is_waived):
    short_head.write_text(text := short_head.read_text().replace(HEAD, HEAD + ending))
    assert faults(checked("config.py")) == ([] if is_waived else ["head-too-small"])
    adapt("fix", "--unsafe", "config.py")
    assert (short_head.read_text() == text) == is_waived


def test_a_waiver_for_another_rule_is_pointed_out(short_head):
    short_head.write_text(short_head.read_text().replace(HEAD, f"{HEAD}  # adapt: ignore[head-to-small]"))
    assert "that would be `# adapt: ignore[head-too-small]`" in adapt("check", "config.py").stdout


def test_a_waiver_in_yaml():
    files = {"images/a.jpg": b"", "labels/a.txt": "0 .5 .5 .1 .1\n"}
    data = "train: images\nval: images\nnc: 3{}\nnames: [a, b]\n"
    write(".", {**files, "data.yaml": data.format("")})
    (rule,) = faults(checked("data.yaml"))
    write(".", {"data.yaml": data.format(f"  # adapt: ignore[{rule}]")})
    assert rule not in faults(checked("data.yaml"))


def test_github_annotations(short_head, monkeypatch):
    short_head.rename("a,100%.py")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(short_head.parents[1]))
    done = adapt("check", "--format", "github", "a,100%.py", "::gone.py")
    finding, verdict, failure, last = done.stdout.splitlines()
    assert finding.startswith(
        f"::error title=adapt (head-too-small),file={short_head.parent.name}/a%2C100%25.py,line=5::"
    )
    assert "%0Afix (safe): " in finding
    assert verdict.startswith("adapt: a,100%.py: 1 error")
    assert failure.startswith("::error title=adapt (could not be checked)")
    assert (last[:2], done.returncode) == ("ad", 1)


def test_sarif(short_head):
    short_head.rename("my config.py")
    log = json.loads(adapt("check", "--format", "sarif", "my config.py", "gone.py").stdout)
    (run,) = log["runs"]
    (result,) = run["results"]
    assert (log["version"], result["ruleId"], result["level"]) == ("2.1.0", "head-too-small", "error")
    region = {"startLine": 5, "startColumn": HEAD.index("2") + 1, "endLine": 5, "endColumn": HEAD.index("2") + 2}
    place = {"artifactLocation": {"uri": "my%20config.py"}, "region": region}
    assert result["locations"] == [{"physicalLocation": place}]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["head-too-small"]
    assert run["invocations"][0]["executionSuccessful"] is False
    assert "gone.py" in json.dumps(run["invocations"])


def test_sarif_has_what_code_scanning_requires_even_for_a_finding_without_a_line():
    write(".", {"data.yaml": f"{ultralytics.PATHS}names: [ant, '[bee](page)']\n", **yolo([(0,)], [(0,)])})
    (run,) = json.loads(adapt("check", "--format", "sarif", "data.yaml").stdout)["runs"]
    (result,), (rule,) = run["results"], run["tool"]["driver"]["rules"]
    region = result["locations"][0]["physicalLocation"]["region"]
    assert region == {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1}
    assert "'[bee] (page)'" in result["message"]["text"]
    assert rule["shortDescription"]["text"] == "A class has no label in the training set."
    assert "cannot learn that class" in rule["fullDescription"]["text"]
    assert "cannot learn that class" in rule["help"]["text"]


def test_the_pre_commit_hook_s_command_checks_the_listed_targets(short_head):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    configure('targets = ["config.py"]')
    program, *words = shlex.split(hook["entry"])
    assert (program, hook["pass_filenames"], adapt(*words).returncode) == ("adapt", False, 1)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("che", "plain,check"),
        ("check --framework yolo-", "plain,yolo-nas"),
        ("check --ignore head-too-s", "plain,head-too-small"),
        ("rule head-too-s", "plain,head-too-small"),
        ("check con", "file,con"),
    ],
)
def test_completion(typed, offered):
    variables = {"_ADAPT_COMPLETE": "bash_complete", "COMP_WORDS": f"adapt {typed}"}
    variables["COMP_CWORD"] = str(len(typed.split()))
    command = [sys.executable, "-m", "classadapt.cli"]
    done = subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True, check=True)
    assert done.stdout.split() == [offered]


def test_a_notebook_displays_the_report(short_head):
    display_path = DisplayFormatter().format(api.check("config.py"))[0]["text/plain"]
    assert display_path.startswith("error[head-too-small]: the dataset has 3 classes")
    assert display_path.endswith(adapt("check", "config.py").stdout.splitlines()[-1])
