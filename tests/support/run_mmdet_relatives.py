"""Has the real code judge the rows that CI has no environment for: python run_mmdet_relatives.py GROUP PYTHON

  mmdet+rotate      PYTHON has mmrotate 1.x on top of the `openmmlab` environment
  mmdet-old+rotate  PYTHON has mmrotate 0.3 on top of `openmmlab-old`
  mmdet+prompts     PYTHON has Transformers 4 and fairscale on top of `openmmlab`
  mmdet+first       PYTHON is that of `openmmlab-old`, and PYTHONPATH names a checkout of MMDetection 1.x

Each row is judged as it stands, and once repaired.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ORACLES, ROWS, QuickTrial
from run_cases import fits

ORACLE_OF = {
    "mmdet+rotate": "run_mmrotate.py",
    "mmdet-old+rotate": "run_mmrotate.py",
    "mmdet+prompts": "run_mmdet_prompts.py",
    "mmdet+first": "run_mmdet_first.py",
}


def projects(name, root):
    """Each state of a row: its folder, what its outcome must say, and the fields that the oracle must print."""
    row, framework = ROWS[name]
    before = row.build(root / f"{row.name}.before", framework)
    yield before, row.real, row.before
    trial = QuickTrial(before, root / "scratch" / row.name)
    if trial.case["fix"] != "none":
        trial.adapt("fix", "--unsafe")
        shutil.copy(before / "case.json", trial.project)
        yield shutil.copytree(trial.project, root / f"{row.name}.after"), "trains", row.after


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("group", choices=ORACLE_OF)
    parser.add_argument("python", type=lambda path: Path(path).absolute())
    parser.add_argument("--only", default="", help="a part of the rows' names")
    options = parser.parse_args()
    names = [name for name in ROWS if name.startswith(f"{options.group}/") and options.only in name]
    with tempfile.TemporaryDirectory() as root:
        states = [state for name in names for state in projects(name, Path(root))]
        command = [options.python, "-B", ORACLES / ORACLE_OF[options.group], *(folder for folder, _, _ in states)]
        lines = subprocess.run(command, cwd=root, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    wrong, verdicts = 0, [json.loads(line) for line in lines if line.startswith("{")]
    for (folder, expected, wanted), seen in zip(states, verdicts, strict=True):
        outcome, fields = seen["error"] or seen["outcome"], {key: seen.get(key) for key in wanted}
        agrees = (expected or "") in outcome and fits(fields, wanted)
        wrong += not agrees
        print(f"{'ok' if agrees else 'WRONG':5} {folder.name}: {outcome}", *([] if agrees else [fields]))
    print(f"{len(states) - wrong} of {len(states)} agree")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
