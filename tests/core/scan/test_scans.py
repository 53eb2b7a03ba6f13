"""Scans give one answer, whoever does the reading: the cache, threads, processes or a cluster."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest
from classadapt.api import check
from classadapt.core.census import Census
from classadapt.core.readers import coco as coco_reader
from classadapt.core.readers import masks as mask_reader
from classadapt.core.readers import yolo_counting
from classadapt.core.readers.yolo_rows import Dialect, parse_rows
from harness import adapt, checked, faults
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from projects import boxes, coco, encoded, mask, masks, rows, write
from rows import detectron2, mmseg, ultralytics

ABC = ("apple", "bean", "corn")
BOXES = boxes(ABC) | {"train.py": detectron2.script()}


def many_masks(count=60):
    files = masks((0, 1, 2)) | {"config.py": mmseg.config()}
    for number in range(count):
        files[f"data/images/train/{number}.jpg"] = b""
        files[f"data/masks/train/{number}.png"] = encoded(mask((0, 1, 9 if number % 20 == 19 else 2)), "PNG")
    return files


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ADAPT_CACHE_DIR", str(folder := tmp_path_factory.mktemp("cache")))
    return folder


def settle():
    """Files that have only just changed are not cached."""
    time.sleep(0.05)


@pytest.fixture
def opened(monkeypatch):
    paths = []
    for reader in (mask_reader, coco_reader):
        real = reader.open_regular
        monkeypatch.setattr(reader, "open_regular", lambda path, real=real: paths.append(path) or real(path))
    return paths


def test_only_what_changed_is_read_again(project, cache, opened):
    project(many_masks(200))
    settle()
    first = checked("config.py")
    opened.clear()
    assert (checked("config.py"), opened) == (first, [])
    project({"data/images/train/100b.jpg": b"", "data/masks/train/100b.png": mask((0, 44))})
    assert "44" in checked("config.py")["findings"][0]["message"]
    assert 0 < len(opened) < 100
    opened.clear()
    checked("--no-cache", "config.py")
    assert len(opened) == 203


def test_an_edit_of_the_same_size_and_date_is_noticed(project, cache, opened):
    project(BOXES)
    settle()
    assert faults(checked("train.py")) == []
    opened.clear()
    assert (faults(checked("train.py")), opened) == ([], [])
    path, status = Path("data/train.json"), os.stat("data/train.json")
    with path.open("r+") as file:
        file.write(coco(ABC, [1, 2, 9]))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert faults(checked("train.py")) == ["undeclared-category"]


@pytest.mark.parametrize(
    "damage", [lambda text: text[:40], lambda text: text.replace(b"[9,", b"[1,"), lambda _: b"\xff"]
)
def test_a_damaged_cache_is_ignored(project, cache, damage):
    project(many_masks())
    settle()
    first, entries = checked("config.py"), list(cache.glob("*/*"))
    assert entries
    for entry in entries:
        entry.write_bytes(damage(entry.read_bytes()))
    assert checked("config.py") == first


def test_a_cache_that_cannot_be_written_is_ignored(project, monkeypatch):
    project(many_masks())
    monkeypatch.setenv("ADAPT_CACHE_DIR", os.path.abspath("config.py"))
    settle()
    assert checked("config.py") == checked("--no-cache", "config.py")


def test_two_runs_at_once_share_a_cache(project, cache):
    project(many_masks(300))
    settle()
    command = [sys.executable, "-m", "classadapt.cli", "check", "--format", "json", "config.py"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    results = [json.loads(run.communicate()[0])["results"][0] for run in runs]
    assert results == [checked("config.py"), checked("--no-cache", "config.py")]


@pytest.mark.parametrize(
    "make",
    [lambda: ThreadPoolExecutor(3), lambda: ProcessPoolExecutor(2, get_context("spawn"))],
    ids=["threads", "processes"],
)
def test_any_executor_gives_the_same_report(project, make):
    project(many_masks(), BOXES, {"data/masks/train/7.png": b"damaged"})
    with make() as executor:
        assert check(["config.py", "train.py"], executor=executor, cache=False) == check(
            ["config.py", "train.py"], jobs=1
        )


def test_a_dask_cluster_gives_the_same_report_when_a_worker_is_killed(project):
    from distributed import Client, LocalCluster

    project(many_masks(400))
    expected = check("config.py", cache=False, jobs=1)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        address = cluster.scheduler_address
        assert [checked("--no-cache", "--scheduler", address, "config.py")] == expected.to_dict()["results"]
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 10
        victims = list(client.run(os.getpid).values())[:1]

        def kill(description, done, total):
            while victims:
                os.kill(victims.pop(), signal.SIGKILL)

        assert check("config.py", cache=False, executor=client.get_executor(pure=False), progress=kill) == expected


def many_labels(folder, count):
    write(folder, {"data.yaml": ultralytics.PATHS + ultralytics.ABC, "data/images/val/a.jpg": b""})
    write(folder, {"data/labels/val/a.txt": rows(0), "data/labels/train/bad.txt": rows(0, 9)})
    (folder / "data/images/train").mkdir()
    for name in ["bad", *range(count)]:
        os.link("data/images/val/a.jpg", f"data/images/train/{name}.jpg")
    for name in range(count):
        os.link("data/labels/val/a.txt", f"data/labels/train/{name}.txt")


INTERRUPTED = """
import os, signal
from classadapt.cli import main, terminal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job inherits "ignore".
terminal.ProgressBar.__call__ = lambda *_: os.killpg(0, signal.SIGINT)
main.main()
"""


@pytest.mark.skipif(os.name != "posix", reason="process groups")
def test_worker_processes_give_the_same_report_and_stop_cleanly_on_ctrl_c(tmp_path):
    many_labels(tmp_path, 21_000)
    words = ["check", "--jobs", "2", "data.yaml"]
    done = subprocess.run([sys.executable, "-m", "classadapt.cli", *words], capture_output=True, text=True, check=False)
    assert done.stdout == adapt("check", "--jobs", "1", "data.yaml").stdout
    assert "bad.txt:2" in done.stdout
    command = [sys.executable, "-c", INTERRUPTED, *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False, start_new_session=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr.strip()) == (130, "", "Interrupted.")


NUMBERS = st.sampled_from(
    ["0.5", "0.125", "0.", "1.0", "1.000"] * 12 + ["1", "0", "1.5", "10.5", ".5", "0.5.5", "-0.5", "."]
)
IDS = st.sampled_from(["0", "1", "12", "007"] * 12 + ["", "-1", "1.0", "#", "99999", "1#", "a"])
LINES = st.builds(
    lambda first, numbers, end: " ".join([first, *numbers]) + end,
    IDS,
    st.lists(NUMBERS, min_size=4, max_size=4) | st.sampled_from([["0.5"] * 4] * 9 + [["0.5"] * 3, ["0.5"] * 6, []]),
    st.sampled_from(["\n"] * 20 + ["\r\n", "\n\n", " \n", "\r", ""]),
)


@settings(max_examples=600, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(LINES, max_size=3).map("".join), min_size=1, max_size=3), st.booleans())
def test_counting_a_batch_at_once_equals_counting_row_by_row(texts, is_lenient):
    dialect = Dialect("boxes or polygons", None, True, True, True, True) if is_lenient else Dialect()
    files, slow = {f"{number}.txt": text for number, text in enumerate(texts)}, Census()
    write(".", files)
    for path, text in files.items():
        yolo_counting._add_rows(slow, path, parse_rows(dialect, text.encode()))
    fast = yolo_counting.count_rows(dialect, list(files))
    for tally in fast.ids.values():
        tally.places.sort()
    assert (fast.ids, fast.traits, fast.by_highest) == (slow.ids, slow.traits, slow.by_highest)
