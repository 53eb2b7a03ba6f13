"""From a training command to the targets that it may mean."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..workspace.files import Files
from ..workspace.location import Refusal
from .shell import Command, commands_in

_PYTHON = re.compile(r"(python|pypy)[\d.]*(\.exe)?|torchrun|accelerate|deepspeed|horovodrun|mpirun|uv|poetry|conda")
_CONFIG_SUFFIXES = (".py", ".yaml", ".yml")
_TRAINS = re.compile(r"train|fine_?tun", re.IGNORECASE)
_DATA_OPTIONS = ("--data", "--config-file", "--config")
_MAX_DEPTH = 3


class Launch(NamedTuple):
    """`trains` is set if the command says that it trains."""

    target: str
    args: tuple[str, ...]
    folder: str
    trains: bool


def _option(words: Sequence[str], *names: str) -> str | None:
    parts = [part for word in words for part in (word.split("=", 1) if word.startswith("-") else [word])]
    return next((parts[at + 1] for at, part in enumerate(parts[:-1]) if part in names), None)


def _yolo(words: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    pairs = dict(
        word.lstrip("-").split("=", 1) for word in re.sub("\0?=\0?", "=", "\0".join(words)).split("\0") if "=" in word
    )
    if "data" in pairs and ("train" in words or pairs.get("mode") == "train"):
        yield pairs["data"].rstrip(","), words


def _configs_among(args: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    """For a launcher that is not here, or cannot be followed."""
    if folder := _option(args, "--config-dir", "-cd", "--config-path", "-cp") or (
        _option(args, "--config-name", "-cn") and "."
    ):
        name = _option(args, "--config-name", "-cn") or ""
        yield os.path.join(folder, name.removesuffix(".yaml") + ".yaml"), [w for w in args if w not in (folder, name)]
    elif path := _option(args, *_DATA_OPTIONS):
        rest = [word for word in args if word != path and word.partition("=")[0] not in _DATA_OPTIONS[1:]]
        yield path, args if _option(args, "--data") else rest
    else:
        for at, word in enumerate(args):
            if word.endswith(_CONFIG_SUFFIXES) and "=" not in word and not (at and args[at - 1].startswith("-")):
                yield word, args[at + 1 :]


def _python(words: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    script = next((at for at, word in enumerate(words) if word.endswith((".py", ".ipynb"))), None)
    module = _option(words[:script], "-m")
    if module and not module.startswith("torch.distributed"):
        args = words[words.index(module) + 1 :]
        yield module.replace(".", "/") + ".py", args
    elif script is not None:
        args = words[script + 1 :]
        yield words[script], args
    else:
        return
    yield from _configs_among(args)


def launches_of(command: Command, files: Files, depth: int = 0) -> Iterator[Launch]:
    """The most faithful reading first: the script itself, and then the config that it is given."""
    words, program = command.words, os.path.basename(command.words[0])
    if depth < _MAX_DEPTH and (
        program in ("env", "nohup", "time") or (program in ("bash", "sh") and "-c" in words[:-1])
    ):
        text = words[words.index("-c") + 1] if program in ("bash", "sh") else shlex.join(words[1:])
        for inner in commands_in(text, command.folder, files):
            yield from launches_of(inner, files, depth + 1)
        return
    script = next((word for word in words[:3] if word.endswith((".sh", ".bash"))), None)
    if program in ("yolo", "ultralytics"):
        found, trains = _yolo(words[1:]), True
    elif script or program in ("mim", "yolov5"):
        args = words[words.index(script) + 1 :] if script else words[1:]
        found, trains = _configs_among(args), bool(_TRAINS.search(script or " ".join(words[:2])))
    elif _PYTHON.fullmatch(program) or program.endswith(".py"):
        pairs = list(_python(words))
        found = iter(pairs)
        trains = bool(pairs and _TRAINS.search(os.path.basename(pairs[0][0]))) and "--eval-only" not in words
    else:
        return
    if script and depth < _MAX_DEPTH:
        with suppress(Refusal):
            text = files.text(files.path(script, command.folder)).text
            text = re.sub(r"""\$\(dirname "?\$0"?\)""", lambda _: os.path.dirname(script) or ".", text)
            for inner in commands_in(text, command.folder, files, words[words.index(script) + 1 :]):
                yield from launches_of(inner, files, depth + 1)
    for target, args in found:
        yield Launch(os.path.normpath(files.path(target, command.folder)), tuple(args), command.folder, trains)
