"""`adapt run`, as a real process."""

import os
import signal
import subprocess
import sys

import pytest
from harness import python_of
from projects import yolo
from rows import pytorch

ADAPT = [sys.executable, "-m", "classadapt.cli", "run"]
DATA = "path: data\ntrain: images/train\nval: images/val\nnames: [ant, bee]\n"
STARTS = "open('started', 'w')\n"


def run(*words):
    return subprocess.run([*ADAPT, *map(str, words)], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "command",
    [
        "python train.py",
        "python -u train.py --epochs 3",
        "torchrun --nproc_per_node 2 train.py",
        "env A=1 python train.py",
        "bash go.sh train.py",
        "yolo detect train data=data.yaml",
    ],
)
def test_an_error_stops_the_command_before_it_starts(project, command):
    script = STARTS + pytorch.classifier(pytorch.TINY.format(2))
    shell = (
        '#!/bin/bash\nSCRIPT=$1\ncd "$(dirname "$0")"\nCUDA_VISIBLE_DEVICES=0 python $SCRIPT "${@:2}" 2>&1 | tee log\n'
    )
    folder = project(pytorch.ANIMALS, yolo([(0, 7)]), {"train.py": script, "go.sh": shell, "data.yaml": DATA})
    done = run("--", *command.split())
    assert (done.returncode, "error[" in done.stdout, "--no-check" in done.stderr) == (1, True, True)
    assert not (folder / "started").exists()


def test_an_unknown_target_runs_unchanged_and_passes_on_its_status(project, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "mine")
    project({"other.py": "import os, sys\nprint(sys.argv[1:], os.environ['PYTHONPATH'].endswith('mine'))\nsys.exit(7)"})
    done = run("--", sys.executable, "other.py", "a b", "--strict", "--")
    assert (done.returncode, done.stdout) == (7, "['a b', '--strict', '--'] True\n")
    assert "checked only as they arrive" in done.stderr


def test_missing_data_and_no_check_do_not_stop_it(project):
    project({"train.py": "raise SystemExit(5)\n", "data.yaml": DATA})
    assert run("--", sys.executable, "train.py", "--data", "data.yaml").returncode == 5
    project(yolo([(0, 7)]))
    assert run("--", sys.executable, "train.py", "--data", "data.yaml").returncode == 1
    assert run("--no-check", "--", sys.executable, "train.py", "--data", "data.yaml").returncode == 5


def test_a_program_that_does_not_exist():
    done = run("--", "no-such-program")
    assert (done.returncode, "cannot start no-such-program" in done.stderr) == (127, True)


@pytest.mark.skipif(os.name != "posix", reason="signals")
def test_signals_reach_the_command():
    code = "import signal, time\nsignal.signal(15, lambda *_: exit(42))\nprint(flush=True)\ntime.sleep(60)"
    with subprocess.Popen([*ADAPT, "--no-check", "--", sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 42


@pytest.mark.frameworks
def test_the_guard_catches_what_reading_cannot(project):
    hidden = pytorch.FOLDER.replace("())", "(), lambda y: int(np.cbrt(y**3)) + int(np.sign(y + 1)))")
    project(pytorch.ANIMALS, {"train.py": pytorch.classifier(pytorch.TINY.format(3), hidden)})
    done = run("--guard-steps", "5", "--", python_of("torch"), "train.py")
    assert "not fully checked" in done.stdout
    assert "ClassSpaceError" in done.stderr
