"""A rehearsal leaves no trace, and says so when it cannot do its job. None of this needs torch."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import adapt
from projects import snapshot, write
from rehearsals import command, expect, rehearsed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")
WRECKING = """
import os, shutil, sqlite3, subprocess, sys
outside = sys.argv[1]
shutil.rmtree("out")
os.mkdir("out")
assert os.listdir("out") == []
open("out/new.txt", "w").write("new")
os.chmod("train.py", 0o700)
sqlite3.connect("log.db").execute("create table runs (loss)")
changes = ["echo changed > link/kept.txt", f"chmod 700 {outside}/kept.txt", f"mkdir {outside}/made"]
for change in [*changes, f"rm {outside}/kept.txt"]:
    subprocess.run(change, shell=True)
sys.exit("wrecked")
"""
LINGERING = """
import subprocess, sys, time
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", sys.argv[1]], start_new_session=True)
print("waiting for the cluster", flush=True)
time.sleep(600)
"""


def modes(folder):
    return {path: path.stat().st_mode for path in Path(folder).rglob("*")}


def running(marker):
    """The processes that have this word in their command."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [words] if marker.encode() in (words := path.read_bytes().split(b"\0")) else []
        except OSError:
            continue
    return found


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_what_it_writes_and_deletes_is_forgotten(tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside, with: odd signs")
    write(outside, {"kept.txt": "kept"})
    write(".", {"out/earlier.txt": "earlier", "train.py": WRECKING})
    os.symlink(outside, "link")
    before = snapshot(outside), modes(outside), modes(".")
    expect(rehearsed({}, sys.executable, "train.py", outside), "failed", "wrecked", "exit status 1")
    assert (snapshot(outside), modes(outside), modes(".")) == before


def test_an_ordinary_user_is_confined_too(tmp_path):
    """A user namespace, in which this user has no rights, stands in for another account."""
    write(".", {"out/earlier.txt": "earlier", "train.py": WRECKING})
    if not shutil.which("unshare") or subprocess.run(["unshare", "-U", "true"], check=False).returncode:
        pytest.skip("this machine has no user namespaces")
    before = snapshot(".")
    words = ["unshare", "-U", "--map-user=1234", "--map-group=1234", *command(sys.executable, "train.py", tmp_path)]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert (done.returncode, "wrecked" in done.stderr, snapshot(".")) == (2, True, before), done.stderr


def test_data_that_is_mounted_inside_the_project_is_seen_and_kept(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    write(data, {"labels.txt": "cat"})
    write(".", {"data/.keep": "", "train.py": "import os, sys\ntext = open('data/labels.txt').read()\n"
                "os.remove('data/labels.txt')\nopen('log.txt', 'w')\nsys.exit('saw ' + text)"})  # fmt: skip
    mounting = ["unshare", "-rm", "sh", "-c", 'mount --bind "$0" data && exec "$@"', data]
    done = subprocess.run(
        [*mounting, *command(sys.executable, "train.py")], capture_output=True, text=True, check=False
    )
    assert ("saw cat" in done.stderr, snapshot(data), os.path.exists("log.txt")) == (
        True,
        {"labels.txt": b"cat"},
        False,
    )


@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
def test_a_server_on_this_machine_is_out_of_reach(family):
    with socket.socket(getattr(socket, family)) as server:
        server.bind(("127.0.0.1", 0) if family == "AF_INET" else "server")
        server.listen()
        text = f"import socket\nsocket.socket(socket.{family}).connect({server.getsockname()!r})"
        expect(rehearsed(text, sys.executable, "train.py"), "failed", "ConnectionRefusedError")


def test_without_namespaces_it_refuses_and_unconfined_goes_ahead():
    write(".", {"train.py": "open('made.txt', 'w')"})
    barring = 'echo 0 | tee /proc/sys/user/max_mnt_namespaces >/dev/null && exec "$@"'
    barred = ["unshare", "-r", "sh", "-c", barring, "sh"]
    done = subprocess.run([*barred, *command(sys.executable, "train.py")], capture_output=True, text=True, check=False)
    assert (done.returncode, "--unconfined" in done.stderr, os.path.exists("made.txt")) == (2, True, False)
    words = command(sys.executable, "train.py", options=["--unconfined"])
    done = subprocess.run([*barred, *words], capture_output=True, text=True, check=False)
    assert ("train.py` really runs" in done.stderr, os.path.exists("made.txt")) == (True, True)


def test_other_systems_are_told_what_to_do(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    done = adapt("rehearse", "--", sys.executable, "train.py")
    assert (done.returncode, "--unconfined" in done.stderr) == (2, True)
    monkeypatch.delattr(os, "fork")
    done = adapt("rehearse", "--unconfined", "--", sys.executable, "train.py")
    assert (done.returncode, "adapt run" in done.stderr, "really runs" in done.stderr) == (2, True, False)


def test_a_script_without_its_python():
    expect(rehearsed("", "train.py"), "failed", "-- python train.py")


def test_a_program_without_torch():
    expect(rehearsed("print('trained')", sys.executable, "train.py"), "failed", "without importing torch")


def test_a_sitecustomize_of_the_user_s_own_still_runs(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("own"))
    files = {"own/sitecustomize.py": "import sys\nsys.mark = 'marked'", "train.py": "import sys\nsys.exit(sys.mark)"}
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    expect(rehearsed(files, sys.executable, "train.py"), "failed", "marked")


def test_a_hang_ends_at_the_limit(tmp_path):
    result = rehearsed(LINGERING, sys.executable, "train.py", tmp_path, options=["--timeout", "3"])
    expect(result, "failed", "3 seconds", "waiting for the cluster", "--timeout")
    wait_until(lambda: not running(str(tmp_path)))


@pytest.mark.parametrize(
    ("options", "number"),
    [([], signal.SIGINT), ([], signal.SIGTERM), ([], signal.SIGKILL), (["--unconfined"], signal.SIGINT)],
)
def test_an_interruption_leaves_no_process(tmp_path, monkeypatch, options, number):
    write(".", {"train.py": LINGERING, "temporary/.keep": ""})
    monkeypatch.setenv("TMPDIR", os.path.abspath("temporary"))
    words = command(sys.executable, "train.py", tmp_path, options=options)
    process = subprocess.Popen(words, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: any(b"-c" in words for words in running(str(tmp_path))))
    process.send_signal(number)
    assert process.wait() == (-number if number == signal.SIGKILL else 130)
    wait_until(lambda: not running(str(tmp_path)))
    assert number == signal.SIGKILL or os.listdir("temporary") == [".keep"]
