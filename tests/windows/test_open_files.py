"""Windows neither replaces nor moves a file that another program has open."""

import _winapi
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from classadapt.api import fix
from harness import adapt, checked
from projects import folders, rows, snapshot, write, yolo
from rows import ultralytics

FROM_ONE = yolo([(1, 2), (3,)], [(1, 3)]) | {"data.yaml": ultralytics.PATHS + ultralytics.ABC}
LAST = "data/labels/val/0.txt"
HOLD = "import sys, time; file = open(sys.argv[1]); print(flush=True); sys.stdin.readline(); time.sleep(0.2)"


@contextmanager
def held(path):
    """By a program that lets go shortly after it is sent a line."""
    with subprocess.Popen([sys.executable, "-S", "-c", HOLD, path], stdin=-1, stdout=-1, bufsize=0) as program:
        program.stdout.readline()
        yield program


@contextmanager
def held_alone(path):
    """As a spreadsheet holds a table: nobody else may even read it."""
    handle = _winapi.CreateFile(path, _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    yield
    _winapi.CloseHandle(handle)


def test_a_fix_names_the_open_file_and_changes_nothing():
    write(".", FROM_ONE)
    start = snapshot(".")
    with held(LAST):
        done = adapt("fix", "--unsafe", "data.yaml")
    assert done.returncode == 2
    assert all(words in done.stderr for words in (LAST, "another program has it open", "no file was changed"))
    assert snapshot(".") == start


def test_a_fix_waits_for_a_file_that_is_held_for_a_moment():
    write(".", FROM_ONE)
    with held(LAST) as program:
        fix("data.yaml", unsafe=True, progress=lambda *step: step == ("Writing", 1, 3) and program.stdin.write(b"\n"))
    assert Path(LAST).read_text() == rows(0, 2)


@pytest.mark.parametrize("hold", [held, held_alone])
def test_an_undo_is_run_again_once_the_file_is_closed(hold):
    write(".", FROM_ONE)
    start = snapshot(".")
    adapt("fix", "--unsafe", "data.yaml")
    with hold(LAST):
        done = adapt("undo")
    assert (done.returncode, LAST in done.stderr, "another program has it open" in done.stderr) == (2, True, True)
    assert adapt("undo").returncode == 0
    assert snapshot(".") == start


def test_a_label_that_cannot_be_read_is_not_passed_or_left_behind():
    write(".", FROM_ONE)
    start = snapshot(".")
    with held_alone(LAST):
        result = checked("data.yaml")
        adapt("fix", "--unsafe", "data.yaml")
    assert (result["complete"], "another program has it open" in str(result)) == (False, True)
    assert snapshot(".") == start


def test_a_merge_of_class_folders_is_taken_back_if_a_picture_is_open():
    write(".", folders("train", "cat", "dog", "kitten"))
    start = snapshot(".")
    with held("train/kitten/1.png"):
        done = adapt("remap", "train", "--rename", "kitten=cat")
    assert (done.returncode, "another program has it open" in done.stderr) == (2, True)
    assert snapshot(".") == start
