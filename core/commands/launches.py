"""From a training command to the targets that it may mean."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from ..workspace.files import Files
from ..workspace.location import Refusal
from .shell import Command, commands_in

_PYTHON = re.compile(r"(python|pypy)[\d.]*(\.exe)?|torchrun|accelerate|deepspeed|horovodrun|mpirun|uv|poetry|conda")
_CONFIG_SUFFIXES = (".py", ".yaml", ".yml")
_TRAINS = re.compile(r"train|fine_?tun", re.IGNORECASE)
_DATA_OPTIONS = ("--data", "--config-file", "--config")
_MAX_DEPTH = 3


class Start(NamedTuple):
    """A target as a command writes it, with the arguments that go with it."""

    target: str
    args: Sequence[str]
    trains: bool
    """Whether the command says that it trains."""


class Launcher(NamedTuple):
    """A framework's own command. `starts` is given its words, and yields the targets that they may mean."""

    programs: tuple[str, ...]
    starts: Callable[[Sequence[str]], Iterable[Start]]


class Launch(NamedTuple):
    """A target that a command may mean, by its full path, and the folder that it runs in."""

    target: str
    args: tuple[str, ...]
    folder: str
    trains: bool


def _option(words: Sequence[str], *names: str) -> str | None:
    parts = [part for word in words for part in (word.split("=", 1) if word.startswith("-") else [word])]
    return next((parts[at + 1] for at, part in enumerate(parts[:-1]) if part in names), None)


def subcommand_starts(words: Sequence[str]) -> Iterator[Start]:
    """Read a command of the form `PROGRAM train CONFIG ...`."""
    trains = bool(_TRAINS.search(" ".join(words[:2])))
    return (Start(target, args, trains) for target, args in _configs_among(words[1:]))


def _configs_among(args: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    """The configs in the arguments of a script that is not here, or cannot be followed."""
    name = _option(args, "--config-name", "-cn") or ""
    folder = _option(args, "--config-dir", "-cd", "--config-path", "-cp")
    if folder or name:
        folder = folder or "."
        yield os.path.join(folder, name.removesuffix(".yaml") + ".yaml"), [w for w in args if w not in (folder, name)]
    elif path := _option(args, *_DATA_OPTIONS):
        yield path, _arguments_for(path, args)
    else:
        yield from _positional_configs(args)
        yield from _configs_of_options(args)


def _arguments_for(config: str, args: Sequence[str]) -> Sequence[str]:
    if _option(args, "--data"):
        return args
    return [word for word in args if word != config and word.partition("=")[0] not in _DATA_OPTIONS[1:]]


def _positional_configs(args: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    for at, word in enumerate(args):
        if word.endswith(_CONFIG_SUFFIXES) and "=" not in word and not (at and args[at - 1].startswith("-")):
            yield word, args[at + 1 :]


def _configs_of_options(args: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    """Frameworks call this option `-c`, `-f` or otherwise, so the value's suffix decides."""
    for at, word in enumerate(args):
        _, is_joined, joined = word.partition("=")
        value = joined if is_joined else "".join(args[at + 1 : at + 2])
        if word.startswith("-") and value.endswith(_CONFIG_SUFFIXES) and "=" not in value:
            yield value, [*args[:at], *args[at + (1 if is_joined else 2) :]]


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


def _wrapped_text(words: Sequence[str]) -> str | None:
    """The command that `nohup`, `bash -c` and the like are told to run."""
    program = os.path.basename(words[0])
    if program in ("env", "nohup", "time"):
        return shlex.join(words[1:])
    return words[words.index("-c") + 1] if program in ("bash", "sh") and "-c" in words[:-1] else None


@dataclass(frozen=True)
class LaunchReader:
    """Reads commands with the launchers and the evaluation flags of all frameworks."""

    launchers: Sequence[Launcher]
    evaluation_flags: Collection[str]

    def launches(self, command: Command, files: Files, depth: int = 0) -> Iterator[Launch]:
        """The targets that a command may mean, the most faithful first: the script, then the config it is given."""
        words = command.words
        if depth < _MAX_DEPTH and (text := _wrapped_text(words)) is not None:
            for inner in commands_in(text, command.folder, files):
                yield from self.launches(inner, files, depth + 1)
            return
        script = next((word for word in words[:3] if word.endswith((".sh", ".bash"))), None)
        if script and depth < _MAX_DEPTH:
            yield from self._inside_script(script, command, files, depth)
        for target, args, trains in self._starts(words, script):
            yield Launch(os.path.normpath(files.path(target, command.folder)), tuple(args), command.folder, trains)

    def _inside_script(self, script: str, command: Command, files: Files, depth: int) -> Iterator[Launch]:
        with suppress(Refusal):
            text = files.text(files.path(script, command.folder)).text
            text = re.sub(r"""\$\(dirname "?\$0"?\)""", lambda _: os.path.dirname(script) or ".", text)
            for inner in commands_in(text, command.folder, files, command.words[command.words.index(script) + 1 :]):
                yield from self.launches(inner, files, depth + 1)

    def _starts(self, words: Sequence[str], script: str | None) -> Iterable[Start]:
        program = os.path.basename(words[0])
        if script:
            trains = bool(_TRAINS.search(script))
            return [Start(target, args, trains) for target, args in _configs_among(words[words.index(script) + 1 :])]
        for launcher in self.launchers:
            if program in launcher.programs:
                return launcher.starts(words)
        return self._python_starts(words) if _PYTHON.fullmatch(program) or program.endswith(".py") else []

    def _python_starts(self, words: Sequence[str]) -> list[Start]:
        found = list(_python(words))
        says_train = bool(found and _TRAINS.search(os.path.basename(found[0][0])))
        trains = says_train and not any(flag in words for flag in self.evaluation_flags)
        return [Start(target, args, trains) for target, args in found]
