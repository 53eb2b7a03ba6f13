"""The guard on real torch, old and new. The same scenarios run without it, and say what is right."""

import functools
import json
import os
import re
import shutil
import subprocess

import pytest
from harness import ORACLES, TESTS, python_of

pytestmark = pytest.mark.frameworks
GUARD = TESTS.parent / "hooks" / "guard"
SCENARIOS = ORACLES / "guard_scenarios.py"


@pytest.fixture(params=["torch", "torch-old"])
def stack(request):
    return request.param


def python(stack, *arguments, path=(GUARD,), **settings):
    variables = {name: value for name, value in os.environ.items() if not name.startswith("ADAPT_GUARD")}
    variables |= {f"ADAPT_GUARD_{name.upper()}": value for name, value in settings.items()}
    variables |= {"PYTHONPATH": os.pathsep.join(map(str, path)), "PYTHONDONTWRITEBYTECODE": "1"}
    variables |= {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    command = [python_of(stack), *arguments]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr[-2000:]
    return done


@functools.cache
def run(stack, setting):
    groups, options = {
        "unguarded": ("ranges unusual subscripts", {"path": ()}),
        "default": ("ranges unusual subscripts steps messages", {}),
        "options": ("subscripts unusual steps", {"indexing": "1", "steps": "2"}),
        "indexing": ("ranges", {"indexing": "1"}),
    }[setting]
    done = python(stack, SCENARIOS, *groups.split(), **options)
    return json.loads(done.stdout), done.stderr


def results(stack, setting, group):
    found = {name: result for name, result in run(stack, setting)[0].items() if name.startswith(f"{group}/")}
    assert found
    return {name.partition("/")[2]: result for name, result in found.items()}


def caught(result):
    return result.get("raised", [None])[0] == "ClassSpaceError"


@pytest.mark.parametrize("setting", ["default", "indexing"])
def test_bad_labels_are_caught_as_what_torch_would_raise(stack, setting):
    unguarded = results(stack, "unguarded", "bad")
    for name, result in results(stack, setting, "bad").items():
        assert caught(result), (name, result)
        assert unguarded[name]["raised"][0] in result["raised"], name
        assert re.search(r"(label|index) 3 is out of range .* are 0\.\.2", result["message"]), name
        assert f"--> {SCENARIOS}:" in result["message"], name


@pytest.mark.parametrize("setting", ["default", "indexing"])
def test_good_labels_give_the_same_bits(stack, setting):
    unguarded = results(stack, "unguarded", "good")
    assert [name for name, result in unguarded.items() if "raised" in result] == []
    assert results(stack, setting, "good") == unguarded


@pytest.mark.parametrize("setting", ["default", "options"])
def test_unusual_calls_scripts_and_compiled_code_are_unchanged(stack, setting):
    unguarded = results(stack, "unguarded", "same")
    refused = {"wrong_shape", "wrong_dim", "wrong_type", "missing_argument"}
    refused |= {"probabilities"} if stack == "torch-old" else set()
    assert {name for name, result in unguarded.items() if "raised" in result} == refused
    assert results(stack, setting, "same") == unguarded


@pytest.mark.parametrize(
    ("name", "said", "unsaid"),
    [
        ("from_one", "likely cause: the ids start at 1", "also possible"),
        ("one_short", "one short, since both 0 and 3 occur. Set it to 4", "start at 1"),
        ("unignored", "Pass ignore_index=255", "also possible"),
        ("two_markers", "turn 255 into -1", "Pass ignore_index"),
        ("two_causes", "also possible: the class count is one short", "too small"),
        ("binary_mask", "saved as 0 and 255", "also possible"),
        ("negative", "an offset was subtracted", "too small"),
        ("raw_ids", "labels 80, 81, 82, 83, 84, 85, ..., 90 are out of range", "one short"),
        ("one_hot_255", "Leave those elements out", "ignore_index"),
        ("library", "reached through /env/site-packages/kit/loss.py:2, in loss", "functional.py"),
        ("pickled", "label 3 is out of range for the loss", "Traceback"),
        ("spawned", "| return F.one_hot(tensor(batch), 3)", "Class values"),
    ],
)
def test_the_message_gives_the_cause(stack, name, said, unsaid):
    result = results(stack, "default", "message")[name]
    assert caught(result), result
    assert said in result["message"]
    assert unsaid not in result["message"]


def test_an_installed_guard_does_not_name_itself(stack, tmp_path):
    installed = shutil.copytree(GUARD, tmp_path / "site-packages/classadapt/hooks/guard")
    found = json.loads(python(stack, SCENARIOS, "messages", path=(installed,)).stdout)
    assert re.search(r"reached through \S*/torch/nn/", found["message/from_one"]["message"])
    assert [name for name, result in found.items() if re.search("through .*sitecustomize", result["message"])] == []


def test_the_manual_shows_the_real_message(stack):
    def without_places(text):
        return re.sub(r"(-->|\||reached through) .*", r"\1", text)

    message = results(stack, "default", "message")["from_one"]["message"]
    assert without_places(message) in without_places((TESTS.parent / "docs/guard.md").read_text(encoding="utf-8"))


def test_other_lookups_are_not_blamed_on_classes(stack):
    bad = results(stack, "default", "bad")
    assert "may have nothing to do with classes" in bad["gather"]["message"]
    assert "not a class count" in bad["embedding"]["message"]
    assert "likely cause" not in bad["embedding"]["message"]


def test_subscripts_are_checked_on_request_on_torch_2(stack):
    assert results(stack, "default", "index") == results(stack, "unguarded", "index")
    assert [caught(result) for result in results(stack, "options", "index").values()] == [stack == "torch"] * 2
    assert run(stack, "options")[1].count("tensor[index] is not checked") == (stack == "torch-old")
    assert "adapt:" not in run(stack, "default")[1]


def test_random_subscripts_are_refused_only_where_torch_refuses_them():
    unguarded, guarded = results("torch", "unguarded", "random"), results("torch", "options", "random")
    assert sum(map(caught, guarded.values())) > 100
    for key, result in guarded.items():
        assert "raised" in unguarded[key] if caught(result) else result == unguarded[key], key


def test_checking_stops_after_the_given_steps(stack):
    assert [caught(result) for result in results(stack, "default", "step").values()] == [True] * 4
    assert [caught(result) for result in results(stack, "options", "step").values()] == [True, True, False, False]
    assert not json.loads(run(stack, "options")[0]["modes"]["value"])


def test_a_child_without_torch_imports_nothing_more(stack):
    code = "import sys; print(*sys.modules)"
    guarded, plain = python(stack, "-c", code), python(stack, "-c", code, path=())
    assert set(guarded.stdout.split()) - set(plain.stdout.split()) == {"sitecustomize", "classadapt_guard"}
    assert guarded.stderr == ""


def test_a_hidden_sitecustomize_runs_once_behind_several_guards(stack, tmp_path):
    copy = shutil.copytree(GUARD, tmp_path / "copy")
    (tmp_path / "own").mkdir()
    (tmp_path / "own/sitecustomize.py").write_text("print('mine')\nSETTING = 7\n")
    code = """
import importlib.util, sitecustomize
importlib.util.find_spec("torch")
import torch, traceback
try:
    torch.zeros(1).gather(0, torch.tensor([1]))
except IndexError as error:
    print(sitecustomize.SETTING, type(error).__name__, traceback.format_exc().count("in guarded"))
"""
    done = python(stack, "-c", code, path=(GUARD, copy, GUARD, tmp_path / "own"), steps="many")
    assert done.stdout == "mine\n7 ClassSpaceError 1\n"
    assert done.stderr == "adapt: ADAPT_GUARD_STEPS should be a whole number, not 'many'. Every step is checked.\n"


def test_a_broken_sitecustomize_is_reported_and_the_guard_stays(stack, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import not_installed\n")
    done = python(stack, "-c", "import classadapt_guard", path=(GUARD, tmp_path))
    assert "No module named 'not_installed'" in done.stderr


def test_python_2_still_starts():
    assert python("python2", "-c", "print 7").stdout == "7\n"
