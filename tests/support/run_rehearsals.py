"""Compose training scripts, run each under real torch, and compare that with `adapt rehearse --no-check`.

    python tests/support/run_rehearsals.py [--count 500] [--seed 1] [--keep FOLDER]

It needs `scripts/make_envs.sh torch-libraries`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from composer import compose
from harness import ORACLES, python_of, run_real
from projects import snapshot, write
from rehearsals import command
from run_scripts import ENVIRONMENT, LIBRARIES, RIGHT, State

NO_VERDICT, FAILS_ALIKE = "no verdict", "fails as in torch"
ACCEPTED = {RIGHT, NO_VERDICT, FAILS_ALIKE}
_BATCH = 25


def _rehearse(plan, folder):
    """The result, and whether any file changed."""
    before, args = snapshot(folder), [word for word in plan.args if word != "--"]
    words = command(python_of(ENVIRONMENT), "train.py", *args, options=["--no-check", "--jobs=1", "--format=json"])
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    return json.loads(done.stdout)["results"][0], snapshot(folder) != before


def _verdict(plan, state):
    """Without names, a run can know only of faults that show at the loss."""
    ours, is_silent = state.ours, plan.fault is not None and plan.is_silent
    if state.trains and ours["num_classes"] not in (None, state.real["head"]):
        return "wrong count"
    if state.trains and not is_silent and state.keeps_the_classes(plan) and state.severities:
        return "false alarm"
    if "error" in state.severities or (state.trains and state.severities):
        return RIGHT
    if ours["failure"] and not state.trains and state.real["error"].partition(":")[0] in ours["failure"]:
        return FAILS_ALIKE
    if not ours["complete"]:
        return NO_VERDICT
    return "false clean" if not state.trains else "unseen at the loss" if is_silent else RIGHT


def judge(seeds, root):
    """For each seed: the verdict, and a line that tells what happened."""
    os.environ["ADAPT_PRELOAD"] = LIBRARIES
    plans = {seed: compose(seed) for seed in seeds}
    for seed, plan in plans.items():
        write(Path(root, seed), plan.files)
    lines = run_real(ENVIRONMENT, ORACLES / "run_torch.py", *(Path(root, seed) for seed in seeds)).splitlines()
    results = {}
    for (seed, plan), line in zip(plans.items(), lines, strict=True):
        ours, has_changed = _rehearse(plan, Path(root, seed))
        state = State(Path(root, seed), ours, json.loads(line))
        said = ours["failure"] or [(own["rule"], own["message"][:140]) for own in ours["findings"]]
        story = f"{plan.fault}; torch {(state.real['error'] or state.labels())!s:.90}; adapt {said!s:.300}"
        results[seed] = ("changed files" if has_changed else _verdict(plan, state), story)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--keep", type=Path, help="leave the projects in this new folder")
    options = parser.parse_args()
    seeds = [f"{options.seed}-{number}" for number in range(options.count)]
    batches, verdicts = [seeds[start : start + _BATCH] for start in range(0, len(seeds), _BATCH)], Counter()
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        for results in pool.map(judge, batches, [os.path.abspath(options.keep or scratch)] * len(batches)):
            for seed, (verdict, story) in results.items():
                verdicts[verdict] += 1
                if verdict != RIGHT:
                    print(f"{verdict}: {seed}: {story}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return int(bool(verdicts.keys() - ACCEPTED))


if __name__ == "__main__":
    sys.exit(main())
