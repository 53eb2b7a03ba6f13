"""The command line of YOLOX's training script, and the KEY VALUE pairs at its end."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from ...core.python.syntax import literal
from ...core.values import Const, Unknown, Value, traced
from ...core.workspace.location import Refusal

_WITH_VALUE = (
    "-f --exp_file, -n --name, -b --batch-size, -d --devices, -e --start_epoch, -l --logger, --dist-backend, "
    "--dist-url, --num_machines, --machine_rank, --local_rank, --conf, --nms, --tsize, --seed"
)
_SWITCHES = "--resume, --fp16, -o --occupy, --fuse, --trt, --legacy, --test, --speed"


class Command(NamedTuple):
    """The options that bear on classes. `unknown` are those that the stock scripts lack."""

    checkpoint: str | None
    resumes: bool
    experiment: str | None
    pairs: list[str]
    unknown: list[str]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(f"YOLOX does not take these arguments: {message}")


def parse_command(args: Sequence[str]) -> Command:
    """Split the arguments as `tools/train.py` and `tools/eval.py` do. Raises Refusal."""
    parser = _Parser(add_help=False)
    for flags in (*_WITH_VALUE.split(", "), "-c --ckpt", "-expn --experiment-name"):
        parser.add_argument(*flags.split())
    for flags in _SWITCHES.split(", "):
        parser.add_argument(*flags.split(), action="store_true")
    parser.add_argument("--cache", nargs="?")
    parser.add_argument("opts", nargs=argparse.REMAINDER)
    given, unknown = parser.parse_known_args(args)
    # Before 2023, --cache took no value.
    swallowed = [given.cache] if given.cache not in (None, "ram", "disk") else []
    return Command(given.ckpt, given.resume, given.experiment_name, [*swallowed, *given.opts], unknown)


def converted(word: Value, old: Value) -> Value:
    """The value of a pair, in the type of the one that it replaces."""
    if not isinstance(word, Const) or not isinstance(word.value, str):
        return word
    if isinstance(old, Const) and (old.value is None or isinstance(old.value, str)):
        return word
    try:
        return traced(int(word.value) if word.value.strip().isdecimal() else literal(word.value), word.origin)
    except ValueError:
        return Unknown(f"{word.value!r} is no value of that setting's type", word.origin)
