"""Runs `adapt` in this process, and finds the real frameworks."""

import contextlib
import io
import json
import os
import subprocess
from pathlib import Path
from unittest import mock

import pytest
from classadapt.adapters import every_adapter
from classadapt.cli.main import main
from rows import every_row
from run_cases import ENVS, Trial

TESTS = Path(__file__).parents[1]
ORACLES = TESTS / "real" / "oracles"

TARGETS = {adapter.name: adapter.demo.target for adapter in every_adapter()}
CASES = sorted(path.parent for path in (TESTS / "cases").rglob("case.json"))
ROWS = every_row()


def adapt(*words):
    """The command's exit status and output, from the working folder."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch("sys.argv", ["adapt", *map(str, words)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return subprocess.CompletedProcess(words, stop.value.code, out.getvalue(), err.getvalue())


def checked(*words):
    """The one result of `adapt check --format json`."""
    (result,) = json.loads(adapt("check", "--format", "json", *words).stdout)["results"]
    return result


def faults(result):
    return [finding["rule"] for finding in result["findings"] if finding["severity"] != "note"]


class QuickTrial(Trial):
    """The whole protocol of run_cases.py, without a process for each command."""

    def __init__(self, folder, scratch):
        super().__init__(folder, scratch, "adapt")

    def run(self, *words):
        os.chdir(self.project)
        return adapt(*words)


def python_of(environment):
    python = ENVS / environment / "bin" / "python"
    if not (ENVS / environment / ".complete").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"run scripts/make_envs.sh {environment}")
    return python


def run_real(environment, *arguments):
    """The standard output of a script run with a framework's own Python."""
    variables = {**os.environ, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    command = [python_of(environment), "-B", *arguments]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


def site_packages(environment):
    return next((python_of(environment).parents[1] / "lib").glob("python3.1[0-9]/site-packages"))
