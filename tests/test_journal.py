"""Fixes are whole or absent, and undo restores every byte."""

import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from classadapt.core.repair import storage
from harness import adapt
from projects import FIXTURES, mask, masks, snapshot
from rows import mmseg

FAULTY = {"config.py": mmseg.config(mmseg.TWO, 5), **masks([0, 255])}
KILLED = """
import os, signal, sys
from classadapt.cli.main import main
left, real = int(sys.argv.pop(1)), os.replace
def replace(*paths):
    global left
    left -= 1
    if not left:
        os.kill(os.getpid(), signal.SIGKILL)
    real(*paths)
os.replace = replace
main()
"""


def test_fixes_are_undone_one_by_one_and_leave_nothing_behind(project):
    start = snapshot(folder := project(FAULTY))
    adapt("fix", "config.py")
    assert Path(".adapt/.gitignore").read_text() == "*\n"
    middle = snapshot(folder)
    assert adapt("fix", "--unsafe", "config.py").returncode == 0
    assert adapt("undo").returncode == 0
    assert snapshot(folder) == middle != start
    assert adapt("undo").returncode == 0
    assert snapshot(folder) == start
    assert not Path(".adapt").exists()
    assert adapt("undo").returncode == 2


def test_undo_refuses_to_overwrite_a_later_edit(project):
    folder = project(FAULTY)
    adapt("fix", "--unsafe", "config.py")
    Path("config.py").write_text(Path("config.py").read_text() + "# mine\n")
    before = snapshot(folder)
    done = adapt("undo")
    assert (done.returncode, "config.py changed after the fix" in done.stderr) == (2, True)
    assert snapshot(folder) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("command", [("fix", "--unsafe", "config.py"), ("undo",)], ids=["fix", "undo"])
@pytest.mark.parametrize("write", [2, 3])
def test_a_killed_command_is_noticed_and_undone(project, command, write):
    start = snapshot(folder := project(FAULTY))
    if command == ("undo",):
        adapt("fix", "--unsafe", "config.py")
    assert (
        subprocess.run([sys.executable, "-c", KILLED, str(write), *command], check=False).returncode == -signal.SIGKILL
    )
    assert "interrupted" in adapt("check", "config.py").stderr
    assert adapt("undo").returncode == 0
    assert snapshot(folder) == start


def test_a_write_that_fails_takes_the_others_back(project, monkeypatch):
    start = snapshot(folder := project(FAULTY))
    real = storage.replace_file

    def full_disk(path, content):
        if "val" in path and content.endswith(".new"):
            raise OSError(28, "No space left on device", path)
        real(path, content)

    monkeypatch.setattr(storage, "replace_file", full_disk)
    done = adapt("fix", "--unsafe", "config.py")
    assert (done.returncode, "no file was changed" in done.stderr) == (2, True)
    assert snapshot(folder) == start


def test_a_read_only_file_stops_the_whole_fix(project):
    start = snapshot(folder := project(FAULTY))
    os.chmod("data/masks/val/a.png", 0o444)
    assert "read-only" in adapt("fix", "--unsafe", "config.py").stderr
    assert snapshot(folder) == start


def test_two_fixes_do_not_interleave(project):
    project(FAULTY, {".adapt/lock": ""})
    with storage.locked(".adapt/lock"):
        assert "is running" in adapt("fix", "config.py").stderr
    assert Path("config.py").read_text() == FAULTY["config.py"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and modes")
def test_links_and_permissions_survive(project):
    project(FAULTY)
    original = Path("data/masks/train/a.png")
    before = original.read_bytes()
    original.chmod(0o640)
    os.link(original, "twin.png")
    os.unlink("data/masks/val/a.png")
    os.symlink("../train/a.png", "data/masks/val/a.png")
    assert adapt("fix", "--unsafe", "config.py").returncode == 0
    assert Path("data/masks/val/a.png").is_symlink()
    assert stat.S_IMODE(original.stat().st_mode) == 0o640
    assert Path("twin.png").read_bytes() == before != original.read_bytes()


def test_the_test_set_is_relabelled_along_with_the_others(project):
    test_set = "test_dataloader = dict(dataset=dict(type='BaseSegDataset', metainfo=metainfo, img_suffix='.png',\n"
    test_set += "    data_prefix=dict(img_path='test/i', seg_map_path='test/m')))\n"
    project(FAULTY, {"config.py": FAULTY["config.py"] + test_set, "test/i/a.png": b"", "test/m/a.png": mask([0, 255])})
    adapt("fix", "--unsafe", "config.py")
    assert Path("test/m/a.png").read_bytes() == Path("data/masks/val/a.png").read_bytes()


def test_a_journal_of_format_1_opens(tmp_path):
    fixture = FIXTURES / "journal-1"
    shutil.copytree(fixture / "journal", tmp_path / ".adapt/journal")
    shutil.copy(fixture / "config.after", "config.py")
    assert adapt("undo").returncode == 0
    assert snapshot(tmp_path) == {"config.py": (fixture / "journal/000001/0").read_bytes()}
