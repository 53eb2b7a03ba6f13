"""Fixes are whole or absent, and undo restores every byte."""

import itertools
import json
import os
import shutil
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest
from classadapt.api import Refusal, fix
from classadapt.core.repair import replacing, storage
from harness import adapt
from killing import is_killed_at
from projects import FIXTURES, mask, masks, rows, snapshot, yolo
from rows import mmseg, ultralytics

FAULTY = {"config.py": mmseg.config(mmseg.TWO, 5), **masks([0, 255])}
CAPPED = """
import resource, sys
from classadapt.cli.main import main
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv.pop(1)),) * 2)
main()
"""
FROM_ONE = yolo([(1, 2), (3,)], [(1, 3)]) | {"data.yaml": ultralytics.PATHS + ultralytics.ABC}
ENTRY = Path(".adapt/journal/000001")
FULL_DISK = (
    "cd data && mount -t tmpfs -o size=64k small ../data && cp -r . $OLDPWD/data && cd $OLDPWD"
    " && { head -c 99999 /dev/zero >data/fill 2>/dev/null || true; }"
)


@pytest.fixture(params=["a copy each", "packed"])
def either_format(request, monkeypatch):
    """A few files are packed as many would be."""
    if request.param == "packed":
        monkeypatch.setattr(storage, "FEW_FILES", 0)


@pytest.fixture
def packed(project, monkeypatch):
    """A repaired project whose originals are packed, and its files before the repair."""
    monkeypatch.setattr(storage, "FEW_FILES", 0)
    start = snapshot(project(FROM_ONE))
    assert adapt("fix", "--unsafe", "data.yaml").returncode == 0
    return start


def format_of_the_journal():
    return json.loads((ENTRY / "manifest.jsonl").read_text().splitlines()[0])["format"]


def own_files(folder):
    return {name: content for name, content in snapshot(folder).items() if ".adapt" not in name}


@pytest.mark.usefixtures("either_format")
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


@pytest.mark.usefixtures("either_format")
def test_undo_refuses_to_overwrite_a_later_edit(project):
    folder = project(FAULTY)
    adapt("fix", "--unsafe", "config.py")
    Path("config.py").write_text(Path("config.py").read_text() + "# mine\n")
    before = snapshot(folder)
    done = adapt("undo")
    assert (done.returncode, "config.py changed after the fix" in done.stderr) == (2, True)
    assert snapshot(folder) == before


@pytest.mark.parametrize("command", [("fix", "--unsafe", "config.py"), ("undo",)], ids=["fix", "undo"])
@pytest.mark.usefixtures("either_format")
def test_a_command_that_is_killed_at_any_write_loses_nothing(project, command):
    start = snapshot(folder := project(FAULTY))
    adapt("fix", "--unsafe", "config.py")
    repaired, warnings = own_files(folder), 0
    adapt("undo")
    for write in itertools.count(1):
        if command == ("undo",):
            adapt("fix", "--unsafe", "config.py")
        words = [*command, *["--no-cache"] * (command[0] == "fix")]
        was_killed = is_killed_at(write, words)
        now = own_files(folder)
        assert all(content in (start[name], repaired[name]) for name, content in now.items())
        if now not in (start, repaired):
            assert "interrupted" in adapt("check", "config.py").stderr
            warnings += 1
        adapt("undo")
        assert own_files(folder) == start
        assert [name for name in snapshot(folder) if name.endswith(".tmp")] == []
        if not was_killed:
            break
    assert warnings >= 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_disk_that_fills_up_changes_nothing(project):
    start = snapshot(folder := project(FAULTY))
    command = [sys.executable, "-B", "-c", CAPPED, "200", "fix", "--unsafe", "config.py"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "no file was changed" in done.stderr) == (2, True)
    assert snapshot(folder) == start


def test_room_for_the_journal_is_checked_first(project, monkeypatch):
    start = snapshot(folder := project(FAULTY))
    monkeypatch.setattr(shutil, "disk_usage", lambda path, real=shutil.disk_usage: real(path)._replace(free=5000))
    assert "the undo journal needs" in adapt("fix", "--unsafe", "config.py").stderr
    assert snapshot(folder) == start


@pytest.mark.parametrize("moment", ["Reading data/labels/val", "Writing"])
@pytest.mark.usefixtures("either_format")
def test_a_label_that_changes_after_the_check_is_not_overwritten(project, moment):
    folder, label = project(FROM_ONE), Path("data/labels/train/1.txt")

    def edit(description, done, total):
        if description == moment and done == 1:
            time.sleep(0.03)  # past one tick of the file system's clock
            label.write_bytes(rows(2).encode())

    expected = snapshot(folder) | {label.as_posix(): rows(2).encode()}
    with pytest.raises(Refusal, match="changed"):
        fix("data.yaml", unsafe=True, progress=edit)
    assert snapshot(folder) == expected


def test_labels_that_two_targets_share_are_shifted_once(project):
    other = (
        "Dir: data\nimages: {train: images/train, val: images/val}\nlabels: {train: labels/train, val: labels/val}\n"
    )
    project(FROM_ONE, {"nas.yaml": other + ultralytics.ABC, "again.yaml": FROM_ONE["data.yaml"]})
    assert adapt("fix", "--unsafe", ".").returncode == 0
    assert Path("data/labels/val/0.txt").read_text() == rows(0, 2)


def test_a_folder_that_two_splits_share_is_shifted_once(project):
    project(FROM_ONE, {"data.yaml": FROM_ONE["data.yaml"].replace("images/val", "[images/val, images/train]")})
    assert adapt("fix", "--unsafe", "data.yaml").returncode == 0
    assert Path("data/labels/train/0.txt").read_text() == rows(0, 1)


def test_many_files_are_repaired_and_restored_with_progress(project):
    start, seen = snapshot(folder := project(FROM_ONE, yolo([(1, 2, 3)] * 250, []))), set()
    report = fix("data.yaml", unsafe=True, progress=lambda description, done, total: seen.add((description, done)))
    assert (report.exit_status(), len(report.changed_files)) == (0, 251)
    assert {("Preparing the repair", 251), ("Writing", 251)} <= seen
    assert (format_of_the_journal(), sorted(os.listdir(ENTRY))) == (3, ["0", "done", "manifest.jsonl"])
    assert adapt("undo").returncode == 0
    assert snapshot(folder) == start


@pytest.mark.usefixtures("either_format")
def test_a_write_that_fails_takes_the_others_back(project, monkeypatch):
    start = snapshot(folder := project(FAULTY))
    real = replacing.write_beside

    def full_disk(path, *more):
        if "masks/val" in path:
            raise OSError(28, "No space left on device", path)
        return real(path, *more)

    monkeypatch.setattr(replacing, "write_beside", full_disk)
    done = adapt("fix", "--unsafe", "config.py")
    assert (done.returncode, "no file was changed" in done.stderr) == (2, True)
    assert snapshot(folder) == start


@pytest.mark.usefixtures("either_format")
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
@pytest.mark.usefixtures("either_format")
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


@pytest.mark.parametrize(("name", "fixes"), [("masks", 2), ("yolo", 1)])
def test_the_first_release_s_repairs_of_labels_are_undone(name, fixes, tmp_path):
    """Each `after` folder is its `before` folder as commit 1054715 repaired it."""
    fixture = FIXTURES / "journal-1" / name
    shutil.copytree(fixture / "after", tmp_path, dirs_exist_ok=True)
    shutil.copytree(fixture / "journal", tmp_path / ".adapt/journal")
    assert [adapt("undo").returncode for _ in range(fixes + 1)] == [0] * fixes + [2]
    assert snapshot(tmp_path) == snapshot(fixture / "before") != snapshot(fixture / "after")


def test_a_journal_of_format_2_opens(tmp_path):
    fixture = FIXTURES / "journal-2"
    shutil.copytree(fixture / "after", tmp_path, dirs_exist_ok=True)
    shutil.copytree(fixture / "journal", tmp_path / ".adapt/journal")
    assert adapt("undo").returncode == 0
    assert snapshot(tmp_path) == snapshot(fixture / "before") != snapshot(fixture / "after")


def test_a_journal_of_format_3_opens(tmp_path):
    """It has packed originals, one with a copy of its own, and a deleted cache."""
    fixture = FIXTURES / "journal-3"
    shutil.copytree(fixture / "after", tmp_path, dirs_exist_ok=True)
    shutil.copytree(fixture / "journal", tmp_path / ".adapt/journal")
    assert format_of_the_journal() == 3
    assert adapt("undo").returncode == 0
    assert snapshot(tmp_path) == snapshot(fixture / "before") != snapshot(fixture / "after")


@pytest.mark.skipif(sys.platform == "win32", reason="there each file is flushed by itself")
def test_many_files_are_on_the_disk_before_any_replaces_its_original(project, monkeypatch):
    start, events = snapshot(project(FROM_ONE, yolo([(1, 2, 3)] * 250, []))), []
    write, rename = replacing.write_beside, replacing.Prepared.put_in_place
    monkeypatch.setattr(replacing, "_BATCH_ROOM", 100 * storage.BLOCK)
    monkeypatch.setattr(replacing, "write_beside", lambda *given: events.append("write") or write(*given))
    monkeypatch.setattr(replacing.Prepared, "put_in_place", lambda file: events.append("rename") or rename(file))
    monkeypatch.setattr(storage, "flush_all", lambda: events.append("flush"))
    assert (adapt("fix", "--unsafe", "data.yaml").returncode, adapt("undo").returncode) == (0, 0)
    assert [event for event, _ in itertools.groupby(events)] == (["write", "flush", "rename"] * 3 + ["flush"]) * 2
    assert snapshot(".") == start


def test_a_few_files_are_saved_in_the_format_that_every_release_opens(project):
    start = snapshot(project(FAULTY))
    adapt("fix", "config.py")
    assert (format_of_the_journal(), (ENTRY / "0").read_bytes()) == (1, start["config.py"])


def test_a_large_file_among_many_has_a_copy_of_its_own(project):
    large = rows(1, 2, 3) + "\n" * 2**20
    start = snapshot(folder := project(FROM_ONE, yolo([(1, 2, 3)] * 250 + [large], [])))
    assert adapt("fix", "--unsafe", "data.yaml").returncode == 0
    assert Path("data/labels/train/250.txt").read_text() == rows(0, 1, 2) + "\n" * 2**20
    assert (ENTRY / "1").read_bytes() == large.encode()
    assert adapt("undo").returncode == 0
    assert snapshot(folder) == start


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("0", lambda content: content[:-1]),
        ("0", lambda content: b"9" + content[1:]),
        ("0", None),
        ("manifest.jsonl", lambda content: content[:-9]),
        ("manifest.jsonl", lambda content: content.replace(b'"saved": [0', b'"saved": [-1')),
        ("manifest.jsonl", lambda content: content.replace(b'"saved": [0, ', b'"saved": [0, ' + b"9" * 30)),
    ],
)
@pytest.mark.usefixtures("packed")
def test_a_damaged_pack_restores_nothing(name, damage):
    path = ENTRY / name
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    before, done = snapshot("."), adapt("undo")
    assert (done.returncode, "is damaged" in done.stderr, snapshot(".")) == (2, True, before)


def test_packed_files_are_made_again_with_their_folder(packed):
    shutil.rmtree("data/labels/train")
    assert "had been deleted" in adapt("undo").stderr
    assert snapshot(".") == packed


@pytest.mark.usefixtures("packed")
def test_a_journal_of_a_later_format_is_left_alone():
    manifest = ENTRY / "manifest.jsonl"
    manifest.write_bytes(manifest.read_bytes().replace(b'"format": 3', b'"format": 4'))
    before = snapshot(".")
    assert ("upgrade classadapt" in adapt("undo").stderr, snapshot(".")) == (True, before)


def test_a_journal_of_format_1_opens(tmp_path):
    fixture = FIXTURES / "journal-1"
    shutil.copytree(fixture / "journal", tmp_path / ".adapt/journal")
    shutil.copy(fixture / "config.after", "config.py")
    assert adapt("undo").returncode == 0
    assert snapshot(tmp_path) == {"config.py": (fixture / "journal/000001/0").read_bytes()}


@pytest.mark.parametrize("mount", ["mount --bind data data && mount -o remount,ro,bind data", FULL_DISK])
def test_a_dataset_on_a_disk_that_takes_no_write_leaves_no_journal(project, mount):
    start = snapshot(folder := project(FROM_ONE))
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "sh", "-c", mount], check=False).returncode:
        pytest.skip("this system allows no mount of one's own")
    script = f'{mount} && "$0" -B -m classadapt.cli fix --unsafe data.yaml'
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script, sys.executable], capture_output=True, text=True)
    assert (done.returncode, "data/labels" in done.stderr, "no file was changed" in done.stderr) == (2, True, True)
    assert snapshot(folder) == start
    assert not Path(".adapt").exists()


def test_many_files_need_room_for_only_one_more_on_their_disk(project):
    project(FROM_ONE, yolo([(1, 2, 3)] * 250, []))
    mount = FULL_DISK.replace("64k", "3m").replace("99999", "3000000") + " && truncate -s -40000 data/fill"
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "sh", "-c", mount], check=False).returncode:
        pytest.skip("this system allows no mount of one's own")
    command, labels = '"$0" -B -m classadapt.cli', "cat data/labels/train/249.txt"
    script = f"{mount} && {command} fix --unsafe data.yaml >&2 && {labels} && {command} undo >&2 && {labels}"
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script, sys.executable], capture_output=True, text=True)
    assert done.stdout == rows(0, 1, 2) + rows(1, 2, 3), done.stderr
