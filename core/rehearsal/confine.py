"""Runs a command on Linux so that it leaves no trace: `python confine.py SCRATCH EVENTS COMMAND...`.

The command gets its own mounts, network and process ids. Every file system is made read-only, and is then covered by
an overlay whose writes go to SCRATCH. This guards against accidents; it is no sandbox for hostile code.

It is a program of its own, since a process cannot leave its namespaces again, and imports only the standard library.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import itertools
import json
import os
import re
import signal
import socket
import struct
import sys
import tempfile
from typing import NoReturn

_NEW_MOUNTS, _NEW_IPC, _NEW_USERS, _NEW_PIDS, _NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_SYS_MOUNT_SETATTR, _AT_WORKING_FOLDER, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
_SET_INTERFACE_FLAGS, _UP_AND_RUNNING = 0x8914, 0x41
_SIGNAL_ON_PARENT_DEATH = 1
_KERNELS_OWN = ("/proc", "/sys", "/dev")

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(status: int, what: str) -> None:
    if status < 0:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")


def _mount(source: str, target: str, kind: str | None = None, flags: int = 0, options: str = "") -> None:
    arguments = (
        os.fsencode(source),
        os.fsencode(target),
        kind and kind.encode(),
        ctypes.c_ulong(flags),
        options.encode(),
    )
    _checked(_libc.mount(*arguments), f"mounting {kind or 'a folder'} on {target}")


def _set_read_only(path: str, is_read_only: bool) -> None:
    change = struct.pack("4Q", _READ_ONLY * is_read_only, _READ_ONLY * (not is_read_only), 0, 0)
    numbers = map(ctypes.c_long, (_SYS_MOUNT_SETATTR, _AT_WORKING_FOLDER))
    status = _libc.syscall(
        *numbers, os.fsencode(path), _AT_RECURSIVE * is_read_only, change, ctypes.c_long(len(change))
    )
    _checked(status, "making the file systems read-only, which needs Linux 5.12")


def _handle(path: str) -> str:
    """A path that leads to this folder even once something is mounted over it."""
    return f"/proc/self/fd/{os.open(path, os.O_PATH)}"


def _enter_namespaces() -> None:
    """An ordinary user may do that only within a user namespace."""
    user, group, kinds = os.getuid(), os.getgid(), _NEW_MOUNTS | _NEW_IPC | _NEW_PIDS | _NEW_NETWORK
    if _libc.unshare(kinds) == 0:
        return
    _checked(_libc.unshare(kinds | _NEW_USERS), "making namespaces")
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)


def _mount_points() -> set[str]:
    with open("/proc/self/mountinfo", "rb") as table:
        escaped = [line.split()[4] for line in table]
    return {os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), path)) for path in escaped}


def _is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


class _Overlays:
    """Covers folders. One that cannot be covered stays read-only."""

    def __init__(self, scratch: str) -> None:
        self._mounts = _mount_points() - {scratch}
        self._layers = [_handle(scratch)]
        # The scratch folder may be on an overlay itself, as in a container, and cannot then hold another's writes.
        in_memory = tempfile.mkdtemp(dir=scratch)
        _mount("tmpfs", in_memory, "tmpfs")
        self._layers.append(_handle(in_memory))

    def lay(self, original: str, target: str) -> None:
        """Mount an overlay, in the first way that this kernel allows this user. Raises OSError."""
        ways = list(itertools.product(self._layers, ("redirect_dir=on", "userxattr")))
        for layers, option in ways:
            upper, work = (os.path.basename(tempfile.mkdtemp(dir=layers)) for _ in range(2))
            os.chmod(f"{layers}/{upper}", os.stat(original).st_mode | 0o700)
            options = f"lowerdir={original},upperdir={layers}/{upper},workdir={layers}/{work},{option}"
            try:
                _mount("overlay", target, "overlay", 0, options)
                break
            except OSError:
                if (layers, option) == ways[-1]:
                    raise

    def _mounted_within(self, folder: str) -> list[str]:
        inner = [path for path in self._mounts if path != folder and _is_within(path, folder)]
        return [path for path in inner if not any(other != path and _is_within(path, other) for other in inner)]

    def cover(self, folder: str, original: str) -> bool:
        """An overlay hides what is mounted inside its folder, so that is put back, and covered in turn."""
        inner = {path: _handle(path) for path in self._mounted_within(folder) if os.path.exists(path)}
        try:
            self.lay(original, folder)
        except OSError:
            if inner:  # a user namespace refuses an overlay that would uncover what lies under a mount
                self.cover_inside(folder)
            return bool(inner)
        for path, handle in inner.items():
            _mount(handle, path, flags=_BIND | _RECURSIVE)
            if os.path.isdir(path):
                self.cover(path, handle)
        return True

    def cover_inside(self, folder: str) -> None:
        with contextlib.suppress(PermissionError):
            for entry in list(os.scandir(folder)):
                if entry.is_dir(follow_symlinks=False) and entry.path not in _KERNELS_OWN:
                    self.cover(entry.path, _handle(entry.path))

    def has_mounts_within(self, folder: str) -> bool:
        return bool(self._mounted_within(folder))


def _cover_file_systems(scratch: str, events: str) -> None:
    working_folder = os.getcwd()
    _mount("none", "/", flags=_RECURSIVE | _PRIVATE)
    _mount(scratch, scratch, flags=_BIND)
    _set_read_only("/", True)
    _set_read_only(scratch, False)
    real_events, real_working_folder = _handle(events), _handle(working_folder)
    overlays = _Overlays(scratch)
    for folder in ("/dev/shm", "/dev/mqueue"):
        if os.path.isdir(folder):
            overlays.cover(folder, _handle(folder))
    overlays.cover_inside("/")
    # An ordinary user's overlay cannot write below a folder of someone else's, so this one gets its own.
    if not overlays.has_mounts_within(working_folder):
        overlays.lay(real_working_folder, working_folder)
    _mount(real_events, events, flags=_BIND)
    os.chdir(working_folder)


def _prepare(scratch: str, events: str) -> None:
    _cover_file_systems(scratch, events)
    with contextlib.suppress(OSError):  # a container may forbid it; the old one then shows other process ids
        _mount("proc", "/proc", "proc")
    with socket.socket() as probe:  # the namespace's own loopback, on which torch's ranks meet
        fcntl.ioctl(probe, _SET_INTERFACE_FLAGS, struct.pack("16sH14x", b"lo", _UP_AND_RUNNING))


def _exit_as(child: int) -> NoReturn:
    """Wait for a child, and for whatever else falls to this process, and pass its exit status on."""
    while True:
        ended, status = os.wait()
        if ended == child:
            code = os.waitstatus_to_exitcode(status)
            os._exit(code if code >= 0 else 128 - code)


def main() -> None:
    """The first fork is process 1 of its namespace: when it ends, the kernel ends all the others."""
    scratch, events, *command = sys.argv[1:]
    with open(events, "a", encoding="utf-8") as channel:
        try:
            _enter_namespaces()
            _libc.prctl(_SIGNAL_ON_PARENT_DEATH, signal.SIGKILL)
            if child := os.fork():
                _exit_as(child)
            _libc.prctl(_SIGNAL_ON_PARENT_DEATH, signal.SIGKILL)
            _prepare(scratch, events)
        except OSError as error:
            print(json.dumps({"event": "unconfinable", "reason": error.strerror}), file=channel, flush=True)
            os._exit(1)
    if child := os.fork():
        _exit_as(child)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and the command would inherit that
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
