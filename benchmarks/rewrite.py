"""Times repairs that rewrite every label: python benchmarks/rewrite.py FOLDER [--scale 1] [--rounds 3] [--only NAME...]

It makes the data in FOLDER unless that is done, with every id one too high, and needs NumPy. `fix --unsafe` is timed
whole, with its journal and its checks before and after.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from run import ADAPT, DATA_TARGETS, HERE, Contender, compare

PLAIN_LOOP = """
import os, sys
step = int(sys.argv[1])
for folder in ("labels/train", "labels/val"):
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        with open(path, "rb") as file:
            rows = [line.split(b" ", 1) for line in file]
        with open(path + ".tmp", "wb") as file:
            file.write(b"".join(b"%d %b" % (int(first) + step, rest) for first, rest in rows))
        os.replace(path + ".tmp", path)
"""
SHIFT_COCO = """
import pathlib, re
path = pathlib.Path("data/annotations/instances_train.json")
path.write_bytes(re.sub(rb'(?<="category_id": )\\d+', lambda old: b"%d" % (int(old[0]) + 1), path.read_bytes()))
"""
SHIFTS = {"coco": [SHIFT_COCO], "yolo": [PLAIN_LOOP, "1"]}


def make(name: str, folder: Path, scale: float) -> None:
    making = [HERE / "make_data.py", folder, f"--scale={scale}", "--sound", "--only", name]
    subprocess.run([sys.executable, *making], check=True)
    subprocess.run([sys.executable, "-c", *SHIFTS[name]], cwd=folder / name, check=True)
    os.sync()


def contenders(name: str, folder: Path) -> list[Contender]:
    """The yardstick comes first. Each leaves the data as the next one needs it."""
    target, loop = DATA_TARGETS[name], [sys.executable, "-c", PLAIN_LOOP]
    fix = Contender("fix --unsafe", [ADAPT[0], "fix", "--unsafe", target], folder, ["fixed[", "no fault found"])
    undo = Contender("undo", [ADAPT[0], "undo"], folder, ["Restored "], tidying=["sync"])
    if name == "coco":
        return [Contender("check", [*ADAPT, target], folder, ["1 too high"]), fix, undo]
    there_and_back = ["sh", "-c", '"$@" && sync', "sh", *loop, 1]
    return [Contender("plain loop", [*loop, -1], folder, tidying=there_and_back), fix, undo]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=SHIFTS, default=list(SHIFTS))
    options = parser.parse_args()
    folder = options.folder.resolve()
    (folder / "scratch").mkdir(parents=True, exist_ok=True)
    for name in options.only:
        if not (folder / name).exists():
            make(name, folder, options.scale)
        compare(name, contenders(name, folder / name), options.rounds, folder / "scratch")


if __name__ == "__main__":
    main()
