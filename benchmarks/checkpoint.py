"""Times `adapt show` on a checkpoint of 2 GB, beside `torch.load`: python benchmarks/checkpoint.py FOLDER

It makes the files in FOLDER, and needs `scripts/make_envs.sh torch`.
"""

import subprocess
import sys
from pathlib import Path

from run import ADAPT, ENVS, Contender, compare

PYTHON = ENVS / "torch/bin/python"
SAVE = """import torch
weights = {f"backbone.layer{n}.weight": torch.ones(500, 500) for n in range(2000)}
weights["decode_head.conv_seg.weight"] = torch.ones(3, 8, 1, 1)
saved = {"meta": {"dataset_meta": {"classes": ("road", "grass", "water")}}, "state_dict": weights}
torch.save(saved, "zip.pth")
torch.save(saved, "older.pth", _use_new_zipfile_serialization=False)
"""


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run([PYTHON, "-c", SAVE], cwd=folder, check=True)
    for name in ("zip.pth", "older.pth"):
        ours = Contender("adapt show", [ADAPT[0], "show", name], folder, ["water"])
        peer = Contender("torch.load", [PYTHON, "-c", f"import torch; torch.load({name!r})"], folder)
        compare(name, [ours, peer], 3, folder)


if __name__ == "__main__":
    main()
