"""Compose training scripts, run each under real torch, and compare what reached the loss with `adapt`'s verdict.

    python tests/support/run_scripts.py [--count 2000] [--seed 1] [--keep FOLDER]

Each repair is run too. It needs `scripts/make_envs.sh torch-libraries`.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from composer import compose
from harness import ORACLES, adapt, python_of, run_real
from projects import snapshot, write

ENVIRONMENT = "torch-libraries"
LIBRARIES = (
    "pandas cv2 albumentations lightning torchmetrics sklearn.preprocessing timm segmentation_models_pytorch "
    "transformers.models.vit.modeling_vit transformers.models.auto.modeling_auto"
)
RIGHT, UNREAD = "right", "unread"
_BATCH = 100


@dataclass
class State:
    """A project as composed, or after a repair."""

    folder: Path
    ours: dict
    """The result of `adapt show`."""
    real: dict | None = None

    @property
    def severities(self):
        return {finding["severity"] for finding in self.ours["findings"]} - {"note"}

    @property
    def trains(self):
        return self.real["outcome"] == "trains"

    def labels(self):
        """How often each index reached the loss. 255 is the only value that is ever ignored."""
        seen = Counter(self.real["labels_seen"]) + Counter(self.real["eval_labels_seen"])
        return {int(index): count for index, count in seen.items() if index != "255"}

    def keeps_the_classes(self, plan):
        labels = self.labels()
        meant = [plan.first_index + index for index in range(len(plan.names))]
        # A detector stops on a label only if a proposal happens to match that box.
        return sorted(labels, key=labels.get) == meant and meant[-1] < max(self.real["head"], 2)


def _run_adapt(folder, plan, *words):
    os.chdir(folder)
    return adapt(*words, "--python", python_of(ENVIRONMENT), "train.py", *plan.args)


def _state(folder, plan):
    return State(folder, json.loads(_run_adapt(folder, plan, "show", "--format", "json").stdout)["results"][0])


def _states(plan, folder):
    """The project as it stands, then after each kind of repair that changes it."""
    write(folder / "composed", plan.files)
    states = {"composed": _state(folder / "composed", plan)}
    if states["composed"].severities:
        for kind, flags in (("safe", []), ("unsafe", ["--unsafe"])):
            earlier = list(states.values())[-1].folder
            copy = shutil.copytree(earlier, folder / kind)
            _run_adapt(copy, plan, "fix", *flags)
            shutil.rmtree(copy / ".adapt", ignore_errors=True)
            if snapshot(copy) != snapshot(earlier):
                states[kind] = _state(copy, plan)
    return states


def _judge_reading(plan, state, is_spoilt):
    """`is_spoilt` if the planted fault is still there."""
    is_as_meant = state.trains and state.keeps_the_classes(plan) and not (is_spoilt and plan.is_silent)
    if is_as_meant and state.severities - ({"warning"} if state.real["head"] != plan.outputs else set()):
        return "false alarm"
    if state.trains and state.ours["num_classes"] not in (None, state.real["head"]):
        return "wrong count"
    is_found = "error" in state.severities or (state.trains and state.severities)
    if not is_found and not state.ours["complete"]:
        return UNREAD
    if not is_found and (not state.trains or (is_spoilt and plan.is_silent)):
        return "false clean"
    rows = [row for split in state.ours["splits"] for row in split["rows"] if row["count"] and row["mark"] != "ignored"]
    if is_as_meant and state.ours["complete"] and {row["index"] for row in rows} != set(state.labels()):
        return "wrong indices"
    return RIGHT


def _is_wrong_repair(plan, before, after, is_safe):
    if is_safe and before.trains:
        return not after.trains or after.labels() != before.labels()
    if "error" in after.severities:  # what is left is still reported
        return False
    return not (after.trains and after.keeps_the_classes(plan)) or _judge_reading(plan, after, False) not in (
        RIGHT,
        UNREAD,
    )


def _verdict(plan, states):
    before = states["composed"]
    if plan.fault is None and not (before.trains and before.keeps_the_classes(plan)):
        return "badly composed"
    verdict = _judge_reading(plan, before, plan.fault is not None)
    repairs = [(kind, after) for kind, after in states.items() if after is not before]
    is_wrong = any(_is_wrong_repair(plan, before, after, kind == "safe") for kind, after in repairs)
    return "wrong repair" if is_wrong else verdict


def judge(seeds, root):
    """For each seed: the verdict, the number of repairs that were run, and a line that tells what happened."""
    os.environ["ADAPT_PRELOAD"] = LIBRARIES
    plans = {seed: compose(seed) for seed in seeds}
    states = {seed: _states(plan, Path(root, seed)) for seed, plan in plans.items()}
    every = [state for own in states.values() for state in own.values()]
    lines = run_real(ENVIRONMENT, ORACLES / "run_torch.py", *(state.folder for state in every)).splitlines()
    for state, line in zip(every, lines, strict=True):
        state.real = json.loads(line)
    return {seed: (_verdict(plans[seed], own), len(own) - 1, _story(plans[seed], own)) for seed, own in states.items()}


def _story(plan, states):
    told = [
        f"{kind}: torch {(state.real['error'] or state.labels())!s:.90}, head {state.real['head']}; "
        f"adapt {[(own['rule'], own['message'][:140]) for own in state.ours['findings']]}"
        for kind, state in states.items()
    ]
    return f"{plan.fault}; " + " | ".join(told)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--keep", type=Path, help="leave the projects in this new folder")
    options = parser.parse_args()
    seeds = [f"{options.seed}-{number}" for number in range(options.count)]
    batches = [seeds[start : start + _BATCH] for start in range(0, len(seeds), _BATCH)]
    verdicts, repairs = Counter(), 0
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        os.environ["ADAPT_CACHE_DIR"] = os.path.join(scratch, "cache")
        for results in pool.map(judge, batches, [os.path.abspath(options.keep or scratch)] * len(batches)):
            for seed, (verdict, repaired, story) in results.items():
                verdicts[verdict] += 1
                repairs += repaired
                if verdict != RIGHT:
                    print(f"{verdict}: {seed}: {story}", flush=True)
    print(
        ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()) + f"; {repairs} repairs were run"
    )
    return int(bool(verdicts.keys() - {RIGHT, UNREAD}))


if __name__ == "__main__":
    sys.exit(main())
