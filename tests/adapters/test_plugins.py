"""A plugin gets all that a built-in framework gets, may refine one, and harms no other when it is broken."""

import json
import shutil

import pytest
from harness import TESTS
from plugins import TAGGER, TREES, install, results_with_plugins, with_plugins
from projects import write

WHOLE = (
    TAGGER
    + """
from dataclasses import replace

from classadapt.core.adapter import Counting, Demo, Discovery
from classadapt.core.advice import Suggestion, TableFacts
from classadapt.core.commands.launches import Launcher, subcommand_starts
from classadapt.core.logs.diagnosis import CLASSES, Rank
from classadapt.core.logs.signatures import Signature
from classadapt.core.logs.signs import LogSigns
from classadapt.core.space import Background

UNKNOWN_TAG = Signature("tag", Rank.FATAL, CLASSES, ("no output for tag {label}",), "a tag has no output")


def advise(facts):
    if isinstance(facts, TableFacts):
        yield Suggestion(facts.classes.value, "one output for each tag")


ADAPTER = replace(
    ADAPTER,
    aliases=("tg",),
    discovery=Discovery(signs=("^tagger:",)),
    launchers=(Launcher(("tagger",), subcommand_starts),),
    logs=lambda: LogSigns(frames="tagger/", signatures=(UNKNOWN_TAG,)),
    counting=Counting("tagger.outputs", Background.NONE, "Count every tag."),
    advice=advise,
    demo=Demo(os.path.join(os.path.dirname(__file__), "demo"), "trees.yaml"),
)
"""
)
REFINEMENT = """from dataclasses import replace

from classadapt.adapters import mmseg

ADAPTER = replace(mmseg.ADAPTER, name="fork", builds_on=%r)
"""


@pytest.fixture
def whole():
    install("tagger", WHOLE)
    write(".", TREES)
    write(".site/demo", TREES)


@pytest.mark.parametrize("words", [(".",), ("--framework", "tg", "trees.yaml")], ids=["discovery", "alias"])
def test_its_set_ups_are_found(whole, words):
    assert [(result["framework"], result["num_classes"]) for result in results_with_plugins(*words)] == [("tagger", 2)]


def test_its_own_command_is_checked_before_it_starts(whole):
    done = with_plugins("run", "--", "tagger", "train", "trees.yaml")
    assert (done.returncode, "head-too-small" in done.stdout + done.stderr) == (1, True)


def test_its_logs_are_explained(whole):
    write(".", {"crash.log": 'File "/opt/tagger/loss.py", line 3, in step\nValueError: no output for tag 3\n'})
    told = json.loads(with_plugins("explain", "crash.log", "--format", "json").stdout)
    assert (told["framework"], told["class_index"]) == ("tagger", True)


def test_its_advice_is_given(whole):
    assert "one output for each tag" in with_plugins("show", "train.csv").stdout


def test_its_demo_runs(whole):
    assert "no fault found in all labels (tagger" in with_plugins("demo", "tagger").stdout


@pytest.mark.parametrize(("builds_on", "winner"), [(("mmseg",), "fork"), ((), "mmseg")])
def test_it_takes_a_target_from_a_framework_only_by_building_on_it(builds_on, winner):
    shutil.copytree(TESTS.parent / "configs/mmseg", ".", dirs_exist_ok=True)
    install("fork", REFINEMENT % (builds_on,))
    assert results_with_plugins("config.py")[0]["framework"] == winner


@pytest.mark.parametrize(
    "source",
    [
        "import a_module_that_is_not_there",
        "def (",
        "raise SystemExit(3)",
        "ADAPTER = 7",
        TAGGER.replace("def fit(request):", "def fit(request):\n    1 / 0"),
        TAGGER.replace("def fit(request):", "def fit(request):\n    return 'yes'"),
    ],
    ids=["import", "syntax", "exit", "no record", "fit raises", "fit gives text"],
)
def test_a_broken_one_is_a_note_that_names_it(source):
    shutil.copytree(TESTS.parent / "configs/mmseg", ".", dirs_exist_ok=True)
    install("tagger", source)
    (result,) = results_with_plugins("config.py")
    notes = [finding["message"] for finding in result["findings"] if finding["severity"] == "note"]
    assert (result["framework"], result["complete"]) == ("mmseg", True)
    assert [note for note in notes if "the plugin 'tagger' failed" in note]


def test_one_that_fails_on_its_own_target_is_named_in_the_failure():
    install("tagger", TAGGER.replace("def read(request):", "def read(request):\n    1 / 0"))
    write(".", TREES)
    assert "the plugin 'tagger' failed to read the target" in results_with_plugins("trees.yaml")[0]["failure"]
