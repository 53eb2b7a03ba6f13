"""Starts the user's command with the observer in it, gathers the events, and ends all that it started."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import BinaryIO, TypeVar

from ..adapter import CpuSetting
from ..census import Progress
from ..workspace.location import Refusal
from . import events
from .events import Event, parse_event

E = TypeVar("E", bound=Event)
_OUTPUT_KEPT = 1 << 16
_SECONDS_BETWEEN_LOOKS = 0.05
_UNCONFINED = (
    "to go ahead all the same, pass --unconfined: the command's start-up and its first steps then really run, "
    "and what they write or delete stays so"
)
_VARIABLES = {
    "CUDA_VISIBLE_DEVICES": "",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "TORCHDYNAMO_DISABLE": "1",
    "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
    "PYTHONDONTWRITEBYTECODE": "1",
    "MPLBACKEND": "Agg",
    "HF_HUB_OFFLINE": "1",
    "WANDB_MODE": "disabled",
    "COMET_MODE": "DISABLED",
    "NO_ALBUMENTATIONS_UPDATE": "1",
}


@dataclass(frozen=True)
class Orders:
    """How to rehearse. `patience` is the number of seconds without a sign of life after which it is a hang."""

    jobs: int
    patience: float
    is_confined: bool = True
    cpu_settings: Sequence[CpuSetting] = ()


@dataclass
class Run:
    """What became of a command."""

    events: list[Event] = field(default_factory=list[Event])
    status: int | None = None
    """None if it was ended from here."""
    has_hung: bool = False
    output: str = ""
    """The end of what it printed."""

    def all(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def first(self, kind: type[E]) -> E | None:
        return next(iter(self.all(kind)), None)


def _startup_folder() -> str:
    spec = find_spec("classadapt.observer")
    assert spec is not None and spec.origin is not None
    return os.path.join(os.path.dirname(spec.origin), "startup")


def _variables(orders: Orders, scratch: str, channel: str) -> dict[str, str]:
    told = {"events": channel, "jobs": orders.jobs, "patience": orders.patience}
    told["cpu_settings"] = [setting._asdict() for setting in orders.cpu_settings]  # pyright: ignore[reportArgumentType]
    path = os.pathsep.join(filter(None, [_startup_folder(), os.environ.get("PYTHONPATH")]))
    variables = {**os.environ, **_VARIABLES, "PYTHONPATH": path, "ADAPT_REHEARSAL": json.dumps(told)}
    return variables if orders.is_confined else {**variables, "TMPDIR": scratch}


def refuse_if_impossible(command: Sequence[str], is_confined: bool) -> None:
    """Raises Refusal where it is plain from the start that the command cannot be rehearsed."""
    if not hasattr(os, "fork"):
        raise Refusal(
            "a rehearsal needs `fork`, which this system lacks\n"
            "use `adapt run -- COMMAND`, which checks each label as training meets it, or rehearse under WSL"
        )
    if is_confined and sys.platform != "linux":
        raise Refusal(f"only on Linux can the command be kept from changing your files\n{_UNCONFINED}")
    if shutil.which(command[0]) is None:
        hint = f"; write `-- python {command[0]}`" if command[0].endswith(".py") else ""
        raise Refusal(f"cannot start {command[0]}: there is no such program{hint}")


def _marked_processes(root: int) -> set[int]:
    """The process and its descendants. torchrun puts its ranks in sessions of their own."""
    table = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=False).stdout
    pairs, found = [tuple(map(int, row.split())) for row in table.splitlines()], {root}
    while more := {pid for pid, parent in pairs if parent in found} - found:
        found |= more
    return found


def _end(process: subprocess.Popen[bytes], is_confined: bool) -> None:
    """In confinement, the end of the first process is the end of all."""
    others = _marked_processes(process.pid) if not is_confined and shutil.which("ps") else ()
    for pid in (*others, process.pid):
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(OSError):
                kill(pid, signal.SIGKILL)
    process.wait()


def _new_events(channel: BinaryIO) -> Iterator[Event]:
    for line in channel:
        if not line.endswith(b"\n"):
            channel.seek(-len(line), os.SEEK_CUR)
            return
        yield parse_event(line)


def _follow(process: subprocess.Popen[bytes], channel: BinaryIO, orders: Orders, progress: Progress | None) -> Run:
    run, last_sign = Run(), time.monotonic()
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            run.status = process.wait(_SECONDS_BETWEEN_LOOKS)
        for event in _new_events(channel):
            last_sign = time.monotonic()
            if not isinstance(event, events.Progress):
                run.events.append(event)
            elif progress:
                progress(event.what, event.done, event.total)
        if progress and not run.events[1:] and time.monotonic() - last_sign > 1:
            progress("waiting for the program's first batch", 0, 1)
        run.has_hung = time.monotonic() - last_sign > orders.patience
        if run.status is not None or run.has_hung or run.first(events.Stopped) or run.first(events.Broken):
            return run


def _remove(scratch: str) -> None:
    """An overlay leaves work folders that not even their owner may enter."""
    for folder, names, _ in os.walk(scratch):
        for path in (os.path.join(folder, name) for name in names):
            if not os.path.islink(path):
                with contextlib.suppress(OSError):
                    os.chmod(path, 0o700)
    shutil.rmtree(scratch, ignore_errors=True)


def _empty_input(stack: contextlib.ExitStack) -> int:
    """An input that ends at once. It is a terminal if the user's is, since programs ask `stty size` for its width."""
    if sys.platform == "win32" or not os.isatty(0):
        return subprocess.DEVNULL
    import fcntl
    import termios
    import tty

    ours, theirs = os.openpty()
    stack.callback(os.close, ours)
    stack.callback(os.close, theirs)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8)))
    tty.setraw(theirs)
    modes = termios.tcgetattr(theirs)
    modes[tty.CC][termios.VMIN] = 0  # a read waits for nothing
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    return theirs


def rehearse_command(command: Sequence[str], orders: Orders, progress: Progress | None) -> Run:
    """Run a command under the observer. Raises Refusal if it cannot be confined."""
    with contextlib.ExitStack() as stack:
        scratch = os.path.realpath(tempfile.mkdtemp(prefix="adapt-rehearsal-"))
        stack.callback(_remove, scratch)
        channel = stack.enter_context(open(os.path.join(scratch, "events"), "w+b"))
        output = stack.enter_context(open(os.path.join(scratch, "output"), "a+b"))
        confiner = [sys.executable, "-I", "-S", os.path.join(os.path.dirname(__file__), "confine.py")]
        process = subprocess.Popen(
            [*confiner, scratch, channel.name, *command] if orders.is_confined else command,
            env=_variables(orders, scratch, channel.name),
            stdin=_empty_input(stack),
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        stack.callback(_end, process, orders.is_confined)
        run = _follow(process, channel, orders, progress)
        output.seek(max(0, os.path.getsize(output.name) - _OUTPUT_KEPT))
        run.output = output.read().decode(errors="replace")
    if refusal := run.first(events.Unconfinable):
        reason = f"the command cannot be kept from changing your files here ({refusal.reason}), so it was not started"
        raise Refusal(f"{reason}\n{_UNCONFINED}")
    return run
