"""Whole processes, whose console or pipe is not UTF-8."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest
from projects import snapshot, write, yolo
from rows import ultralytics

ADAPT = [sys.executable, "-m", "classadapt.cli"]
NAMES = ["café", "猫", "собака"]
DATA = f"{ultralytics.PATHS}nc: 2\nnames: [{', '.join(NAMES)}]\n"
TARGET = "данные.yaml"
# Runs a command on a console with the code page of American Windows, and prints what the screen then shows.
ON_A_CONSOLE = """
import _winapi, ctypes, msvcrt, subprocess, sys
kernel, text = ctypes.windll.kernel32, ctypes.create_unicode_buffer(8000)
assert kernel.SetConsoleOutputCP(437)
handle = _winapi.CreateFile("CONOUT$", _winapi.GENERIC_READ | _winapi.GENERIC_WRITE, 3, 0, _winapi.OPEN_EXISTING, 0, 0)
screen = msvcrt.open_osfhandle(handle, 0)
subprocess.run(sys.argv[1:], stdout=screen, stderr=screen)
assert kernel.ReadConsoleOutputCharacterW(ctypes.c_void_p(handle), text, 7999, 0, ctypes.byref(ctypes.c_ulong()))
print(ascii(text.value))
"""


@pytest.fixture(autouse=True)
def _project(_isolated):
    write(".", yolo([(0, 1, 2)]) | {TARGET: DATA.replace("\n", "\r\n")})


def piped(*words):
    return subprocess.run([*ADAPT, *words], capture_output=True, stdin=subprocess.DEVNULL)


def test_a_console_shows_every_letter_and_no_colour_code():
    command = [sys.executable, "-c", ON_A_CONSOLE, *ADAPT, "check", TARGET]
    done = subprocess.run(command, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
    assert done.returncode == 0, done.stderr
    screen = ast.literal_eval(done.stdout.decode())
    assert ("error[" in screen, TARGET in screen, "\x1b" in screen) == (True, True, False), screen


def test_a_pipe_gets_escapes_for_what_its_code_page_lacks():
    start, done = snapshot("."), piped("fix", TARGET)
    assert (done.returncode, done.stderr) == (0, b"")
    assert TARGET.encode("cp1252", "backslashreplace") in done.stdout
    assert Path(TARGET).read_bytes() == start[TARGET].replace(b"nc: 2", b"nc: 3")
    assert (piped("undo").returncode, snapshot(".")) == (0, start)


def test_output_for_programs_is_utf_8():
    assert "собака" in str(json.loads(piped("show", "--format=json", TARGET).stdout.decode("utf-8")))
    assert f"file={TARGET}," in piped("check", "--format=github", TARGET).stdout.decode("utf-8")


def test_a_diff_has_the_bytes_of_its_file():
    assert f" names: [{', '.join(NAMES)}]\r\n".encode() in piped("fix", "--diff", TARGET).stdout


def test_a_reader_that_leaves_early_causes_no_error():
    with subprocess.Popen([*ADAPT, "check", TARGET], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_run_passes_on_the_command_s_exit_status():
    assert piped("run", "--no-check", "--", sys.executable, "-c", "raise SystemExit(7)").returncode == 7


def test_rehearse_says_that_it_needs_another_system():
    write(".", {"train.py": "open('started', 'w')\n"})
    done = piped("rehearse", "--", sys.executable, "train.py")
    assert (done.returncode, b"WSL" in done.stderr, Path("started").exists()) == (2, True, False), done
