"""Times commands at ten times the classes: python benchmarks/classes.py FOLDER [--classes 20000] [--rounds 3]

It needs the `test` extra. --only takes names of projects, and --work pairs such as order:fix, from
tests/support/many_classes.py.
"""

import argparse
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from run import ADAPT, HERE, Contender, Cost, measure

sys.path.insert(0, str(HERE.parent / "tests/support"))
import many_classes
import projects

WORK = ["sound:check", "order:fix", "sound:show", "sound:diff", "sound:lock", "sound:remap"]
SAYS = {"sound:check": ["no fault found in all labels"], "sound:diff": ["not the same in reversed.txt"]}
"""What shows that a command did its work. Any other must exit 0."""


def build(name: str, work: str, count: int, folder: Path) -> list[str]:
    """Write a fresh project, and give the words of its command."""
    fault, command = work.split(":")
    files = many_classes.project(name, count, fault)
    shutil.rmtree(folder, ignore_errors=True)
    projects.write(folder, files)
    return many_classes.command_lines(command, files)[0]


def cost(name: str, work: str, count: int, rounds: int, folder: Path) -> Cost:
    """The best round. Another process builds the project, since a child's peak memory starts from its parent's."""
    costs: list[Cost] = []
    for _ in range(rounds):
        with ProcessPoolExecutor(1) as builder:
            words = builder.submit(build, name, work, count, folder / "project").result()
        contender = Contender(f"{name} {work}", [ADAPT[0], *words], folder / "project", SAYS.get(work, ()))
        costs.append(measure(contender, folder / "scratch"))
    return Cost(*map(min, zip(*costs, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--classes", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=many_classes.PROJECTS, default=list(many_classes.PROJECTS))
    parser.add_argument("--work", nargs="+", default=WORK)
    options = parser.parse_args()
    folder = options.folder.resolve()
    (folder / "scratch").mkdir(parents=True, exist_ok=True)
    for name in options.only:
        for work in options.work:
            few, many = (cost(name, work, options.classes // part, options.rounds, folder) for part in (10, 1))
            print(f"{name:30}{work:14}{few.cpu:6.2f} s, then {many}  {many.cpu / few.cpu:5.1f} x CPU", flush=True)


if __name__ == "__main__":
    main()
