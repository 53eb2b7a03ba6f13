"""Times `adapt rehearse` beside one plain pass over the loader, and beside real training on one CPU thread.

    python benchmarks/rehearse.py FOLDER [--samples 2000] [--rounds 3]

It makes the data in FOLDER, and needs NumPy and `scripts/make_envs.sh torch`. The last sample has the bad label.
"""

import argparse
import shutil
from pathlib import Path

import numpy
from PIL import Image
from run import ADAPT, ENVS, HERE, Contender, Cost, measure

FEW = 32
PYTHON = ENVS / "torch/bin/python"
REAL_SAMPLES = 256


def make_data(folder: Path) -> None:
    """Photos of 500x375 with masks. The program takes them in turn, so there need not be one for each sample."""
    folder.mkdir(parents=True, exist_ok=True)
    chance = numpy.random.default_rng(0)
    for number in range(100):
        coarse = Image.fromarray(chance.integers(0, 256, (48, 64, 3), numpy.uint8))
        coarse.resize((500, 375), Image.Resampling.BICUBIC).save(folder / f"{number}.jpg", quality=90)
        regions = Image.fromarray(chance.integers(0, 10, (6, 8), numpy.uint8))
        regions.resize((500, 375), Image.Resampling.NEAREST).save(folder / f"{number}.png")
    Image.new("L", (500, 375), 77).save(folder / "bad.png")
    shutil.copy(HERE / "rehearsed.py", folder / "train.py")


def contenders(folder: Path, task: str, samples: int) -> dict[str, Contender]:
    program = [PYTHON, "train.py", task, samples]
    rehearsals = {
        f"rehearsal, {jobs} jobs": Contender(
            "rehearsal",
            [ADAPT[0], "rehearse", "--no-check", f"--jobs={jobs}", "--", *program],
            folder,
            ["error[", "77"],
        )
        for jobs in (1, 2)
    }
    return {"plain pass": Contender("plain pass", [*program, "only-load"], folder), **rehearsals}


def compare(folder: Path, task: str, samples: int, rounds: int) -> None:
    """What a run on a few samples costs is start-up and probes, and is taken off."""
    runs = {(name, size): own for size in (FEW, samples) for name, own in contenders(folder, task, size).items()}
    rows = [{key: measure(own, folder) for key, own in runs.items()} for _ in range(rounds)]
    best = {key: Cost(*map(min, zip(*(row[key] for row in rows), strict=True))) for key in runs}
    beyond = {
        name: (best[name, samples].cpu - best[name, FEW].cpu, best[name, samples].wall - best[name, FEW].wall)
        for name, _ in runs
    }
    print(f"{task}, {samples:,} samples")
    for name, (cpu, wall) in beyond.items():
        few, many, (plain_cpu, plain_wall) = best[name, FEW], best[name, samples], beyond["plain pass"]
        times = f"{cpu:5.1f} s CPU {cpu / plain_cpu:5.2f} x {wall:6.1f} s wall {wall / plain_wall:5.2f} x"
        print(f"  {name:20}{few.cpu:5.1f} s + {times}   {few.megabytes:.0f} to {many.megabytes:.0f} MB", flush=True)


def real_training(folder: Path, samples: int) -> None:
    """A step's time does not depend on the number of samples, so a short run is scaled up."""
    runs = (Contender("training", [PYTHON, "train.py", "photos", size], folder, ["77"]) for size in (FEW, REAL_SAMPLES))
    few, many = (measure(run, folder).cpu for run in runs)
    seconds = (many - few) / (REAL_SAMPLES - FEW) * samples
    print(f"photos: real training reaches the last of {samples:,} samples after {seconds:.0f} s of CPU time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--samples", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    folder = options.folder.resolve()
    make_data(folder)
    measure(contenders(folder, "photos", FEW)["plain pass"], folder)  # compiles the libraries
    for task, scale in (("photos", 1), ("masks", 1), ("rows", 250)):
        compare(folder, task, options.samples * scale, options.rounds)
    real_training(folder, options.samples)


if __name__ == "__main__":
    main()
