import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from classadapt import api
from classadapt.adapters import BUILT_IN
from classadapt.adapters.shared.openmmlab.options import parse_value
from harness import adapt, checked, faults
from projects import masks, write
from rows import mmseg

LARGE = {"config.py": mmseg.config(heads=4), "small.py": mmseg.config(heads=2), **masks([0, 1, 2])}


def spawn(*words, **options):
    return subprocess.run([sys.executable, "-m", "classadapt.cli", *words], check=False, **options)


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["config.py"], 0),
        (["config.py", "--strict"], 1),
        (["config.py", "gone.py"], 2),
        (["small.py", "gone.py"], 1),
        (["small.py", "--ignore", "head-too-small,head-too-large"], 0),
        (["config.py", "--ignore", "head-to-small"], 2),
        (["config.py", "--framework", "caffe"], 2),
        (["config.py", "--python", "nowhere"], 2),
        (["config.py", "--cfg-options", "a=1"], 2),
        ([], 2),
    ],
)
def test_exit_status_and_one_json_object_whatever_happens(project, words, status):
    project(LARGE)
    assert adapt("check", *words).returncode == status
    done = adapt("check", "--format", "json", *words)
    assert (done.returncode, json.loads(done.stdout)["schema"]) == (status, 1)


def test_the_json_fields(project):
    project(LARGE)
    result = checked("config.py")
    assert list(result) == ["target", "framework", "num_classes", "complete", "failure", "coverage", "findings"]
    (finding,) = result["findings"]
    assert list(finding) == ["rule", "severity", "message", "details", "locations", "fix"]
    assert finding["locations"][0] == {"path": "config.py", "line": 4, "cell": None}
    assert finding["fix"] == {"safety": "safe", "title": "set both to 3, in config.py"}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_diff_applies_and_changes_nothing_itself(project):
    project(LARGE)
    diff = adapt("fix", "--diff", "small.py")
    assert (diff.returncode, Path("small.py").read_text()) == (1, LARGE["small.py"])
    subprocess.run(["git", "apply", "-"], input=diff.stdout, text=True, check=True)
    assert Path("small.py").read_text() == mmseg.config()


def test_the_api(project):
    project(LARGE)
    assert api.check(Path("small.py")).results[0].findings[0].rule == "head-too-small"
    report = api.fix(["small.py", "config.py"])
    assert (report.exit_status(strict=True), report.changed_files) == (0, ("small.py", "config.py"))
    assert api.undo() == ("small.py", "config.py")
    with pytest.raises(api.Refusal, match="no fix to undo"):
        api.undo()


@pytest.mark.parametrize("framework", BUILT_IN)
def test_the_demo_finds_and_repairs(framework, tmp_path):
    done = adapt("demo", framework)
    assert done.returncode == 0
    assert "error[" in done.stdout
    assert "no fault found in all labels" in done.stdout.splitlines()[-1]
    assert list(tmp_path.iterdir()) == []


def test_every_rule_is_listed_and_explained():
    listing = adapt("rule").stdout
    for name, description in api.rules().items():
        assert f"{name} " in listing
        assert description.split()[-1] in adapt("rule", name).stdout
    assert "did you mean stray-label?" in adapt("rule", "stray-labels").stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_colour_and_progress_appear_on_a_terminal_only(project):
    project(LARGE)
    assert b"\x1b" not in spawn("check", "small.py", capture_output=True).stdout
    ours, theirs = os.openpty()
    eager = "import classadapt.cli.terminal as t, classadapt.cli.main as m; t._DELAY_SECONDS = 0; m.main()"
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run(
        [sys.executable, "-c", eager, "check", "small.py"], stdout=theirs, stderr=theirs, env=environment, check=False
    )
    display_path = os.read(ours, 100_000)
    os.close(ours)
    os.close(theirs)
    assert b"\x1b[31m" in display_path
    assert b"100%" in display_path


def test_a_console_that_is_not_utf_8(project):
    project({"config.py": mmseg.config(("a", "b", "裂缝"), 2)}, masks([0, 1, 2]))
    done = spawn("check", "config.py", capture_output=True, env={**os.environ, "PYTHONIOENCODING": "latin-1"})
    assert (done.returncode, done.stderr) == (1, b"")


def test_packages_are_found_through_python_without_running_it(project):
    site = "env/lib/python3.9/site-packages"
    zoo = {
        f"src/mmseg/.mim/configs/x/{name}": Path(project(), "base", name).read_text() for name in ("fcn.py", "masks.py")
    }
    write(".", {"env/bin/python": "#!/bin/sh\ntouch ran", f"{site}/easy-install.pth": os.path.abspath("src"), **zoo})
    write(".", {"src/mmseg/__init__.py": "", "src/mmseg/version.py": "__version__ = '1.1.2'", **masks([0, 1, 2, 255])})
    write(".", {"config.py": mmseg.config(head=mmseg.loss("class_weight=[1, 2, 3]")).replace("'base/", "'mmseg::x/")})
    result = checked("--python", "env/bin/python", "config.py")
    assert (result["complete"], faults(result)) == (True, [])  # this version does not have the class_weight bug
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3", 3),
        ("1e-3", 0.001),
        ("TRUE", True),
        ("None", None),
        ("a,b", ["a", "b"]),
        ("(a,)", ("a",)),
        ("'[(1,2), [x]]'", [(1, 2), ["x"]]),
    ],
)
def test_option_values(text, value):
    assert repr(parse_value(text)) == repr(value)
