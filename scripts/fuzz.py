"""Damage one file of a sample project at a time, and report each way in which `check` or `fix` crashes or hangs.

    python scripts/fuzz.py [--seconds 300] [--seed 0] [--only TEXT] [--damage KIND] [--out FOLDER]

The first project to show each fault is kept under --out, with its traceback. Needs Linux or macOS.
"""

from __future__ import annotations

import argparse
import ast
import json
import os
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import contextmanager
from importlib import import_module
from itertools import cycle, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from classadapt import api
from classadapt.adapters import every_adapter
from classadapt.cli.main import check as check_command

ROOT = Path(__file__).resolve().parents[1]
HANG_SECONDS = 10
ROUNDS = 25
MEMORY = 2 << 30
# Each is both JSON and YAML.
VALUES = [
    *("null", "true", "0", "-1", "1.5", "1e999", "NaN", "1000000000000", "1" + "0" * 30, "9" * 5000),
    *('""', '"x"', '"3"', '"\\u00b2"', '"\\u0000"', '"\\ud800"', '"{0.x}%s"', '"/"', f'"{"x" * 300}"'),
    *("[]", "[null]", "[[1]]", '["a", 1]', "[{}]", "{}", '{"a": null}', '{"type": []}'),
]
LITERALS = [
    *({"null": "None", "true": "True", "NaN": "float('nan')"}.get(own, own.replace("null", "None")) for own in VALUES),
    *("()", "b'x'", "{1: 2}", "{1}", "1j", "...", "len", "(lambda: 0)", "__import__('x').y", "range(10**12)"),
]
CELLS = ["", "x", "-1", "1.5", "1e999", "nan", "1" + "0" * 30, "9" * 5000, "\u00b2", "\u0663", '"', "\0", "1 1"]
JUNK = [b"\0", b"\xff", b"\xef\xbb\xbf", b"\r", b"\n", b"\t", b"\x0c", b"\xe2\x80\xa8", b'"', b"\\", b"[" * 2000]
_JSON_VALUE = re.compile(r'"(?:[^"\\]|\\.)*"(?!\s*:)|-?\d[\d.]*|\[[^][]*\]|\{[^{}]*\}')
_YAML_VALUE = re.compile(r"(?<=[:-] )[^\n#]+|(?<=:)(?:\n +[^\n]*)+|\w+")
_CELL = re.compile(r"[^\s,;<>]+")


class Sample(NamedTuple):
    folder: Path
    words: list[str]


class Hang(BaseException):
    """Not an Exception, so that nothing under test can swallow it."""


def samples(scratch: Path) -> list[Sample]:
    """The examples, the cases, and the rows, which are built in `scratch`."""
    sys.path.insert(0, str(ROOT / "tests" / "support"))
    for name, (row, framework) in import_module("harness").ROWS.items():
        row.build(scratch / "rows" / name, framework)
    cases = [*sorted((ROOT / "tests" / "cases").rglob("case.json")), *sorted(scratch.rglob("case.json"))]
    return [
        *(Sample(Path(adapter.demo.folder), [adapter.demo.target]) for adapter in every_adapter() if adapter.demo),
        *(Sample(case.parent, json.loads(case.read_text())["args"]) for case in cases),
    ]


def other_bytes(content: bytes, suffix: str, chance: random.Random) -> bytes:
    start = chance.randrange(len(content) + 1)
    end = start + chance.choice([0, 1, 1, 4, 40, len(content)])
    middle = chance.choice([b"", chance.randbytes(1), chance.choice(JUNK), content[start:end] * 2])
    return content[:start] + middle + content[end:]


def _expressions(text: str) -> list[tuple[int, int]]:
    """Literals and arguments. The text must be ASCII, since columns count bytes."""
    starts = [0, *(match.end() for match in re.finditer("\n", text))]
    tree = list(ast.walk(ast.parse(text)))
    nodes: list[ast.expr] = [node for node in tree if isinstance(node, ast.Constant | ast.List | ast.Tuple | ast.Dict)]
    nodes += [node.value for node in tree if isinstance(node, ast.keyword | ast.Assign)]
    nodes += [argument for node in tree if isinstance(node, ast.Call) for argument in node.args]
    return [
        (starts[node.lineno - 1] + node.col_offset, starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0))
        for node in nodes
    ]


def _other_text(text: str, suffix: str, chance: random.Random) -> str:
    if suffix == ".py":
        try:
            places, choices = _expressions(re.sub(r"[^\x00-\x7f]", "x", text)), LITERALS
        except (SyntaxError, ValueError):
            places, choices = [match.span() for match in _JSON_VALUE.finditer(text)], LITERALS
    else:
        pattern = {".json": _JSON_VALUE, ".ipynb": _JSON_VALUE, ".yaml": _YAML_VALUE, ".yml": _YAML_VALUE}.get(suffix)
        places, choices = [match.span() for match in (pattern or _CELL).finditer(text)], VALUES if pattern else CELLS
    start, end = chance.choice(places or [(0, 0)])
    return text[:start] + " " * text.startswith("\n", start) + chance.choice(choices) + text[end:]


def other_value(content: bytes, suffix: str, chance: random.Random) -> bytes:
    text = content.decode("utf-8", "surrogateescape")
    if suffix == ".ipynb" and chance.random() < 0.8:
        notebook = json.loads(text)
        cell = chance.choice([cell for cell in notebook["cells"] if cell["cell_type"] == "code"])
        cell["source"] = _other_text("".join(cell["source"]), ".py", chance)
        return json.dumps(notebook, indent=1).encode()
    for _ in range(chance.randint(1, 4)):  # most values have no bearing on classes
        text = _other_text(text, suffix, chance)
    return text.encode("utf-8", "surrogateescape")


def _rewriting(change: Callable[[bytes, str, random.Random], bytes]) -> Callable[[Path, Path, random.Random], object]:
    return lambda path, original, chance: path.write_bytes(change(original.read_bytes(), path.suffix, chance))


def _other_kind(path: Path, original: Path, chance: random.Random) -> None:
    """A pipe, a folder, an empty file, a link to itself, or nothing."""
    chance.choice([lambda: os.mkfifo(path), path.mkdir, path.touch, lambda: path.symlink_to(path.name), lambda: None])()


DAMAGE = {"value": _rewriting(other_value), "bytes": _rewriting(other_bytes), "kind": _other_kind}


def attempt(words: list[str]) -> None:
    context = check_command.make_context("check", list(words))
    options: dict[str, Any] = {**context.params, "args": context.meta["classadapt.args"], "jobs": 1, "cache": False}
    del options["output"], options["strict"]
    signal.alarm(HANG_SECONDS)
    try:
        report = api.check(**options)
        json.dumps(report.to_dict(), allow_nan=False)
        if any(finding.fix for result in report.results for finding in result.findings):
            api.fix(diff=True, unsafe=True, **options)
    except api.Refusal:
        pass
    finally:
        signal.alarm(0)


@contextmanager
def set_aside(path: Path, place: Path) -> Generator[Path]:
    path.rename(place)
    try:
        yield place
    finally:
        path.rmdir() if os.path.isdir(path) else path.unlink(missing_ok=True)
        place.rename(path)


class Fuzzer:
    def __init__(self, out: Path, seed: int, damage: list[str]) -> None:
        self.out, self.chance, self.damage = out, random.Random(seed), damage
        self.faults = Counter[str]()
        self.runs = 0
        self._opened: set[str] = set()
        sys.addaudithook(self._listen)

    def _listen(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str):
            self._opened.add(arguments[0])

    def play(self, sample: Sample) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            project = shutil.copytree(sample.folder, Path(scratch, "project").resolve())
            os.chdir(project)
            self._opened.clear()
            attempt(sample.words)
            opened = {Path(path).resolve() for path in self._opened}
            files = sorted(path for path in opened if path.is_relative_to(project) and path.is_file())
            # A config has far more ways to go wrong than the tenth label file has.
            alike = Counter(path.suffix for path in files)
            weights = [(4 if path.suffix in (".py", ".ipynb", ".yaml") else 1) / alike[path.suffix] for path in files]
            weights = [own * (4 if path.name in sample.words else 1) for path, own in zip(files, weights, strict=True)]
            for path in self.chance.choices(files, weights, k=ROUNDS) if files else ():
                with set_aside(path, Path(scratch, "original")) as original:
                    DAMAGE[self.chance.choice(self.damage)](path, original, self.chance)
                    self._try(sample, project, path)
            os.chdir(ROOT)

    def _try(self, sample: Sample, project: Path, path: Path) -> None:
        self.runs += 1
        try:
            attempt(sample.words)
        except (Exception, Hang) as error:
            frames = [own for own in traceback.extract_tb(error.__traceback__) if own.filename.startswith(str(ROOT))]
            last = [own for own in frames if own.filename != __file__][-1:] or frames
            fault = f"{type(error).__name__} at {Path(last[0].filename).relative_to(ROOT)}:{last[0].lineno}"
            self.faults[fault] += 1
            if self.faults[fault] == 1:
                kept = self.out / str(len(self.faults))
                pipes = shutil.ignore_patterns(*([path.name] if path.is_fifo() else []))
                shutil.copytree(project, kept, symlinks=True, ignore=pipes)
                story = f"{sample.folder}\n{path.relative_to(project)}\n{sample.words}\n{traceback.format_exc()}"
                (kept / "fault.txt").write_text(story, errors="backslashreplace")
                print(f"{kept}: {fault}: {str(error)[:100]!a}", flush=True)


def _hang(*arguments: object) -> None:
    raise Hang


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", metavar="TEXT", help="only the samples with this in their path")
    parser.add_argument("--damage", choices=DAMAGE, action="append", help="default: all, and mostly values")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: a new temporary folder")
    options = parser.parse_args()
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        os.environ.pop(name, None)
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    signal.signal(signal.SIGALRM, _hang)
    out = (options.out or Path(tempfile.mkdtemp(prefix="adapt-fuzz-"))).resolve()
    fuzzer = Fuzzer(out, options.seed, options.damage or [*DAMAGE, *["value"] * 7])
    with tempfile.TemporaryDirectory() as scratch:
        chosen = [sample for sample in samples(Path(scratch)) if options.only in str(sample.folder)]
        fuzzer.chance.shuffle(chosen)
        end = time.monotonic() + options.seconds
        for sample in takewhile(lambda _: time.monotonic() < end, cycle(chosen)):
            fuzzer.play(sample)
    print(f"{fuzzer.runs:,} runs, {len(fuzzer.faults)} faults")
    return bool(fuzzer.faults)


if __name__ == "__main__":
    sys.exit(main())
