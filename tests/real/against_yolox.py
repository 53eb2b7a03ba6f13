"""Send YOLOX's rows and cases, and their repairs, through a checkout: python against_yolox.py PYTHON CHECKOUT

PYTHON needs torch, torchvision, pycocotools, opencv, loguru, tabulate, thop, tensorboard, psutil and tqdm.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

from harness import CASES, ORACLES, ROWS
from test_training import prepare, test_the_framework_agrees


def main(python, checkout):
    names = [name for name in ROWS if name.startswith("yolox/")]
    names += [f"yolox/case-{folder.name}" for folder in CASES if folder.parent.name == "yolox"]
    with tempfile.TemporaryDirectory() as root:
        folders = [folder for name in names for folder in prepare(name, Path(root))]
        command = [python, "-B", ORACLES / "run_yolox.py", checkout, *folders]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr[-2000:])
        verdicts = {
            f"yolox/{folder.name}": (json.loads(line), json.loads((folder / "case.json").read_text()))
            for folder, line in zip(folders, done.stdout.splitlines(), strict=True)
        }
    failed = 0
    for name in names:
        try:
            test_the_framework_agrees(name, lambda group: verdicts)
        except AssertionError:
            failed += 1
            print(name, *(verdicts[key][0] for key in (f"{name}.before", f"{name}.after") if key in verdicts))
    print(
        f"YOLOX agrees on {len(names) - failed} of {len(names)} projects, and {len(folders) - len(names)} were repaired"
    )
    return failed


if __name__ == "__main__":
    sys.exit(main(*(str(Path(word).absolute()) for word in sys.argv[1:])) > 0)
