"""Times `adapt` beside its peers: python benchmarks/run.py FOLDER [--scale 1] [--rounds 3] [--only NAME...]

It makes the data in FOLDER unless that is done, and needs NumPy and the environments of scripts/make_envs.sh.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from classadapt.adapters import every_adapter

HERE = Path(__file__).resolve().parent
CACHE_HOME = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
ENVS = Path(os.environ.get("ADAPT_ENVS", CACHE_HOME / "classadapt-envs"))
ADAPT = [str(Path(sys.executable).with_name("adapt")), "check"]
# As after an install without a compiler.
UNCOMPILED = [
    sys.executable,
    "-c",
    "import sys; sys.modules['deflate'] = None; import classadapt.cli.__main__",
    "check",
]
DATA_TARGETS = {"coco": "config.py", "yolo": "data.yaml", "masks": "config.py"}
TARGETS = {adapter.name: adapter.demo.target for adapter in every_adapter() if adapter.demo}
PEERS = {"coco": {"pycocotools": "torch"}, "yolo": {"ultralytics": "ultralytics", "plain_loop": ""}}
PEERS["masks"] = {"pillow_histogram": ""}


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu:7.2f} s CPU {self.wall:7.2f} s wall {self.megabytes:6.0f} MB"


@dataclass
class Contender:
    name: str
    command: Sequence[object]
    folder: Path
    must_print: Sequence[str] = ()
    keeps_cache: bool = False
    tidying: Sequence[object] = ()
    """A command that takes its changes back. It is not timed."""


def peer(name: str, environment: str, folder: Path, *args: object) -> Contender:
    python = ENVS / environment / "bin/python" if environment else sys.executable
    return Contender(name, [python, HERE / "peers.py", name, *args], folder)


def measure(contender: Contender, scratch: Path) -> Cost:
    """A whole process, with its workers. The memory is that of the largest of them."""
    if not contender.keeps_cache:
        shutil.rmtree(scratch / "cache", ignore_errors=True)
    variables = {**os.environ, "ADAPT_CACHE_DIR": str(scratch / "cache"), "YOLO_CONFIG_DIR": str(scratch)}
    variables |= {"YOLO_OFFLINE": "true", "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(scratch / "pyc")}
    with tempfile.TemporaryFile("w+") as output:
        start, command = time.perf_counter(), list(map(str, contender.command))
        process = subprocess.Popen(command, cwd=contender.folder, env=variables, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        output.seek(0)
        text = output.read()
    if not all(word in text for word in contender.must_print) or (status and not contender.must_print):
        sys.exit(f"{contender.name} failed, or missed the planted fault:\n{text[-2000:]}")
    if contender.tidying:
        subprocess.run(list(map(str, contender.tidying)), cwd=contender.folder, check=True, capture_output=True)
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def compare(title: str, contenders: list[Contender], rounds: int, scratch: Path) -> None:
    """They take turns, and each one's best round counts. The ratios are to the first; in brackets, round by round."""
    costs = [[measure(own, scratch) for own in contenders] for _ in range(rounds)]
    best = [Cost(*map(min, zip(*own, strict=True))) for own in zip(*costs, strict=True)]
    print(title)
    for place, (contender, cost) in enumerate(zip(contenders, best, strict=True)):
        each = " ".join(f"{own[place].cpu / own[0].cpu:.1f}" for own in costs)
        ratios = f"{cost.cpu / best[0].cpu:6.2f} x CPU {cost.wall / best[0].wall:6.2f} x wall  ({each})"
        print(f"  {contender.name:20}{cost}  {ratios}", flush=True)


def small_project(framework: str) -> Contender:
    return Contender(framework, [*ADAPT, TARGETS[framework]], HERE.parent / "configs" / framework, ["error["])


def dataset(name: str, folder: Path, scale: float, with_peers: bool) -> list[Contender]:
    if not (folder / name).exists():
        subprocess.run([sys.executable, HERE / "make_data.py", folder, f"--scale={scale}", "--only", name], check=True)
    planted = json.loads((folder / f"{name}.planted.json").read_text())
    command, fault = [*ADAPT, DATA_TARGETS[name]], ["error[", planted["file"], f" {planted['value']}"]
    uncompiled = Contender("adapt, not compiled", [*UNCOMPILED, DATA_TARGETS[name]], folder / name, fault)
    contenders = [Contender("adapt", command, folder / name, fault), uncompiled]
    if name != "yolo":
        contenders += [Contender("adapt, again", command, folder / name, fault, True), small_project("mmseg")]
    return contenders + [peer(*own, folder / name) for own in PEERS[name].items() if with_peers]


def shipped_configs() -> list[Contender]:
    site = next((ENVS / "openmmlab/lib").glob("python3.1[0-9]/site-packages"))
    paths = sorted(
        path.relative_to(site) for own in ("mmseg", "mmdet") for path in (site / own).glob(".mim/configs/**/*.py")
    )
    command = [*ADAPT, "--config-only", "--python", ENVS / "openmmlab", *paths]
    return [Contender("adapt", command, site, [f"{paths[-1]}: "]), peer("load_configs", "openmmlab", site, *paths)]


def main() -> None:
    workloads = [*DATA_TARGETS, "small", "configs"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=workloads, default=workloads)
    parser.add_argument("--no-peers", action="store_true", help="for large scales, at which they run out of memory")
    options = parser.parse_args()
    folder = options.folder.resolve()
    scratch = folder / "scratch"
    scratch.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        if name == "small":
            contenders = [peer("import_config", "openmmlab", folder), *map(small_project, TARGETS)]
            compare(name, contenders, 3 * options.rounds, scratch)
        else:
            is_data = name in DATA_TARGETS
            contenders = dataset(name, folder, options.scale, not options.no_peers) if is_data else shipped_configs()
            measure(contenders[0], scratch)  # compiles its modules, and brings the files into the page cache
            compare(name, contenders, options.rounds, scratch)


if __name__ == "__main__":
    main()
