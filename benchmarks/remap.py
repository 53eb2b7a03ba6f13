"""Times `adapt remap` beside Datumaro: python benchmarks/remap.py FOLDER [--scale 0.1] [--rounds 3] [--no-peers]

It makes sound data in FOLDER unless that is done, and needs NumPy and `scripts/make_envs.sh datumaro`.
Both merge the second class into the first and drop the third, so nearly every label gets a new id.
"""

import argparse
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from run import ADAPT, HERE, Contender, compare, peer

SOURCES = {"coco": "data/annotations/instances_train.json", "yolo": "data.yaml", "masks": "data/gtFine/train"}
CLASSES = {"coco": ("person", "bicycle", "car"), "masks": ("road", "sidewalk", "building")}
CLASSES["yolo"] = CLASSES["coco"]
DATUMARO_READS = {"coco": ("data", "coco_instances"), "yolo": (".", "yolo")}


def contenders(name: str, folder: Path, with_peers: bool) -> list[Contender]:
    first, second, third = CLASSES[name]
    command = [ADAPT[0], "remap", SOURCES[name], "--rename", f"{second}={first}", "--drop", third]
    if name == "masks":  # their config has Cityscapes' own classes, which cannot be renumbered
        (folder / "data/gtFine/classes.txt").write_text(
            "\n".join([*CLASSES[name], *(f"class {n}" for n in range(3, 19))])
        )
    out = folder.parent / "out"
    clearing = ["rm", "-r", out]
    found = [
        Contender("adapt, in place", command, folder, ["Changed "], tidying=[ADAPT[0], "undo"]),
        Contender("adapt --out", [*command, "--out", out], folder, ["Wrote "], tidying=clearing),
    ]
    if with_peers and name in DATUMARO_READS:
        theirs = peer("datumaro", "datumaro", folder, *DATUMARO_READS[name], out, f"{second}={first}", f"{third}=")
        found.append(replace(theirs, tidying=clearing))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=0.1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=SOURCES, default=list(SOURCES))
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    folder = options.folder.resolve()
    (folder / "scratch").mkdir(parents=True, exist_ok=True)
    for name in options.only:
        if not (folder / name).exists():
            making = [HERE / "make_data.py", folder, f"--scale={options.scale}", "--sound", "--only", name]
            subprocess.run([sys.executable, *making], check=True)
        if name == "coco":  # Datumaro insists on it
            (folder / "coco/data/images/train").mkdir(parents=True, exist_ok=True)
        compare(name, contenders(name, folder / name, not options.no_peers), options.rounds, folder / "scratch")


if __name__ == "__main__":
    main()
