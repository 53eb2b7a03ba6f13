"""Times commands at ten times the classes: python benchmarks/classes.py FOLDER [--classes 20000] [--rounds 3]

It needs the `test` extra. The projects are those of tests/support/many_classes.py.
"""

import argparse
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from run import ADAPT, HERE, Contender, Cost, measure

sys.path.insert(0, str(HERE.parent / "tests/support"))
import many_classes
import projects


class Work(NamedTuple):
    project: str
    fault: str
    command: str
    must_print: str


SOUND = "no fault found in all labels"
_BY_FORMAT = ("mmdet_coco", "mmdet_voc", "ultralytics_text", "torch_table_of_names")
_OTHERS = {"show": "Names in index order", "diff": "not the same", "lock": "locked", "remap": "Changed "}
WORK = [
    *(Work(name, "sound", "check", "1 error" if name == "mmseg_masks" else SOUND) for name in many_classes.PROJECTS),
    *(Work(name, "order", "fix", "fixed[name-order]") for name in ("mmdet_coco", "mmdet_coco_on_one_line")),
    Work("maskrcnn_benchmark_coco", "validation-order", "fix", "Changed "),
    Work("ultralytics_text", "from-one", "fix", "fixed[ids-start-at-one]"),
    *(Work(name, "sound", command, words) for command, words in _OTHERS.items() for name in _BY_FORMAT),
]


def build(work: Work, count: int, folder: Path) -> list[str]:
    """Write a fresh project, and give the words of its command."""
    files = many_classes.project(work.project, count, work.fault)
    shutil.rmtree(folder, ignore_errors=True)
    projects.write(folder, files)
    return many_classes.command_lines(work.command, files)[0]


def cost(work: Work, count: int, rounds: int, folder: Path) -> Cost:
    """The best round. Another process builds the project, since a child's peak memory starts from its parent's."""
    costs: list[Cost] = []
    for _ in range(rounds):
        with ProcessPoolExecutor(1) as builder:
            words = builder.submit(build, work, count, folder / "project").result()
        contender = Contender(str(work), [ADAPT[0], *words], folder / "project", [work.must_print])
        costs.append(measure(contender, folder / "scratch"))
    return Cost(*map(min, zip(*costs, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--classes", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=[], help="projects, commands, or both")
    options = parser.parse_args()
    folder = options.folder.resolve()
    (folder / "scratch").mkdir(parents=True, exist_ok=True)
    chosen = [work for work in WORK if not options.only or {work.project, work.command} & {*options.only}]
    for number, work in enumerate(chosen):
        if number == 0 or work.project != chosen[number - 1].project:
            cost(work, 300, 1, folder)  # so that no timed run compiles modules
        few, many = (cost(work, options.classes // part, options.rounds, folder) for part in (10, 1))
        title = f"{work.command} {work.project}, {work.fault}"
        print(f"{title:44}{few.cpu:6.2f} s CPU, then {many}  {many.cpu / few.cpu:5.1f} x CPU", flush=True)


if __name__ == "__main__":
    main()
