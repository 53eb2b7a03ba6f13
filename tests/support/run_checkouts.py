"""Has the real code of the DETR family judge its rows, before and after their repairs. CI does not install it.

    python tests/support/run_checkouts.py rt-detr PYTHON CHECKOUT     # rtdetrv2_pytorch, D-FINE or DEIM
    python tests/support/run_checkouts.py detr PYTHON CHECKOUT
    python tests/support/run_checkouts.py rf-detr PYTHON RELEASE      # the release that PYTHON imports

PYTHON has torch, pycocotools, and whatever the checkout imports.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ORACLES, ROWS, QuickTrial
from projects import write
from run_cases import fits

STOCK_COUNT = "num_classes = 20 if args.dataset_file != 'coco' else 91"


def in_checkout(toy, checkout):
    """A copy of the real DETR with the toy project's count and data."""
    real = shutil.copytree(checkout, toy.with_suffix(".real"), ignore=shutil.ignore_patterns(".*", "d2", "data"))
    source, size = (real / "models/detr.py").read_text(), re.search(r"classes=(\d+)", (toy / "main.py").read_text())[1]
    assert STOCK_COUNT in source
    case = {**json.loads((toy / "case.json").read_text()), "args": ["main.py", "--", "--coco_path", "data"]}
    files = {"models/detr.py": source.replace(STOCK_COUNT, STOCK_COUNT[:-2] + size), "case.json": json.dumps(case)}
    for split in ("train", "val"):
        files[f"data/annotations/instances_{split}2017.json"] = (toy / f"data/{split}.json").read_bytes()
        files[f"data/{split}2017/a.jpg"] = (toy / "data/images/a.jpg").read_bytes()
    write(real, files)
    return real


def with_checkout(project, checkout):
    """The project with the real source beside it, so that `adapt` reads that too."""
    package = next(Path(checkout).glob("*/core/yaml_config.py")).parents[1]
    shutil.copytree(package, project / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    return project


def prepare(row, framework, place, root):
    """The project, and its repaired copy if there is a repair. `adapt` must do with it what the row says."""
    before = row.build(root / row.name.replace(".", "-"), framework)
    before = {"detr": in_checkout, "rt-detr": with_checkout}.get(framework, lambda own, _: own)(before, place)
    QuickTrial(before, root / "played" / row.name).play(oracle=False)
    if row.expect.endswith(("clean", "none")):
        return [before]
    trial = QuickTrial(before, root / "repaired" / row.name)
    trial.adapt("fix", "--unsafe")
    shutil.copy(before / "case.json", trial.project)
    return [before, trial.project]


def disagreements(row, before, after=None):
    if row.real not in (before["error"] or before["outcome"]) or not has(before, row.before):
        yield f"before: {before}"
    if after and (after["outcome"] != "trains" or not has(after, row.after)):
        yield f"after: {after}"


def has(seen, wanted):
    return fits({key: seen.get(key) for key in wanted}, wanted)


def main(framework, python, place):
    rows = [row for row, own in ROWS.values() if own == framework and row.real]
    rows = [row for row in rows if framework != "rf-detr" or row.files["requirements.txt"].endswith(f"=={place}\n")]
    with tempfile.TemporaryDirectory() as root:
        python, place = Path(python).absolute(), Path(place).absolute()
        projects = [prepare(row, framework, place, Path(root)) for row in rows]
        oracle = [ORACLES / f"run_{framework.replace('-', '_')}.py", *[place] * (framework == "rt-detr")]
        command = [python, "-B", *oracle, *(folder for folders in projects for folder in folders)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-2000:]
    seen = (json.loads(line) for line in done.stdout.splitlines() if line.startswith('{"outcome"'))
    found = {
        row.name: list(disagreements(row, *(next(seen) for _ in own))) for row, own in zip(rows, projects, strict=True)
    }
    for name, lines in found.items():
        print(*(f"{name}: {line}\n" for line in lines), sep="", end="")
    print(f"{sum(not lines for lines in found.values())} of {len(rows)} rows agree")
    return any(found.values())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
