"""Have frameworks that exist only as checkouts judge projects and their repairs.

    python tests/real/against_checkouts.py PYTHON CHECKOUT...

A checkout is YOLOX's, or that of one of the `PROJECTS` built on Detectron2. PYTHON needs what it imports: beside
detectron2, that is opencv, loguru, thop, psutil, scipy and timm.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

from harness import CASES, ORACLES, ROWS, QuickTrial
from judging import assert_agrees, prepared
from rows import Row
from rows.detectron2 import IMPORTS, PLAIN, REGISTER, fields
from rows.detectron2_projects import MASKS, THREE, TOO_LARGE, TOO_SMALL

PROJECTS = {
    "mask_former": ("SEM_SEG_HEAD", None, "ade20k-150/maskformer_R50_bs16_160k"),
    "mask2former": (
        "SEM_SEG_HEAD",
        "coco/instance-segmentation/maskformer2_R50_bs16_50ep",
        "ade20k/semantic-segmentation/maskformer2_R50_bs16_160k",
    ),
    "maskdino": (
        "SEM_SEG_HEAD",
        "coco/instance-segmentation/maskdino_R50_bs16_50ep_3s",
        "ade20k/semantic-segmentation/maskdino_R50_bs16_160k_steplr",
    ),
    "diffusiondet": ("DiffusionDet", "diffdet.coco.res50", None),
}
"""By its package: the section that has the count, and the configs to start from for objects and for masks."""
SMALL = """_BASE_: configs/%s.yaml
DATASETS: {TRAIN: [food_train], TEST: []}
SOLVER: {AMP: {ENABLED: false}}
TEST: {DETECTIONS_PER_IMAGE: 10}
INPUT: {%s}
MODEL:
  DEVICE: cpu
  WEIGHTS: ""
  %s: {NUM_CLASSES: %d}
"""


def project_rows(checkout, section, for_objects, for_masks):
    """A user's config and registration, added to the project as it was cloned."""
    kept = (path for path in checkout.rglob("*") if path.suffix in (".py", ".yaml"))
    files = {path.relative_to(checkout).as_posix(): path.read_text() for path in kept}
    files = {name: text for name, text in files.items() if name == "train_net.py" or "train_net" not in name}

    def row(name, base, data, register, size, expect, key=section, **more):
        sizes = "IMAGE_SIZE: 256, MIN_SCALE: 1.0, MAX_SCALE: 1.0" if "instance" in base else "CROP: {ENABLED: false}"
        sizes += ", SIZE_DIVISIBILITY: 256" if base == for_masks else ""
        script = files["train_net.py"].replace("\nclass Trainer", f"\n{IMPORTS}{register}\n\nclass Trainer", 1)
        text = SMALL % (base, sizes, key, size)
        return Row(name, text, {**files, **data, "train_net.py": script}, expect, target="food.yaml", **more)

    if for_objects:
        objects = for_objects, PLAIN, REGISTER
        yield row("objects-agree", *objects, 3, "clean", before=THREE, count=3)
        yield row("objects-one-short", *objects, 2, TOO_SMALL, real=None, before={"head": 2}, after=THREE)
        yield row("objects-under-roi-heads", *objects, 3, TOO_LARGE, "ROI_HEADS", before={"head": 80}, after=THREE)
    if for_masks:
        seen = {"head": 3, "labels_seen": {"0": 1, "1": 1, "2": 1}}
        palette, plain, grey = fields(0, 1, 2, 255, mode="P"), fields(0, 1, 2, 255), fields(0, 38, 75)
        yield row("masks-with-a-palette", for_masks, palette, MASKS % 255, 3, "clean", before=seen, count=3)
        yield row("masks-with-another-void", for_masks, fields(0, 1, 2, 9), MASKS % 9, 3, "clean", before=seen)
        yield row("masks-under-roi-heads", for_masks, plain, MASKS % 255, 3, TOO_LARGE, "ROI_HEADS", after=seen)
        yield row("masks-one-short", for_masks, plain, MASKS % 255, 2, TOO_SMALL, real=None, after=seen)
        yield row(
            "masks-in-grey", for_masks, grey, MASKS % 255, 3, "error grey-level-masks unsafe", real="Error", after=seen
        )
        yield row(
            "void-not-in-metadata", for_masks, plain, MASKS % 9, 3, "error ignore-value-mismatch none", real="Error"
        )


def names_and_oracle(checkout, root):
    """The projects that a checkout judges, and the start of the command with which it does."""
    if (checkout / "yolox").is_dir():
        names = [name for name in ROWS if name.startswith("yolox/")]
        cases = [f"yolox/case-{folder.name}" for folder in CASES if folder.parent.name == "yolox"]
        return names + cases, [ORACLES / "run_yolox.py", checkout]
    package = next(package for package in PROJECTS if (checkout / package).is_dir())
    rows = {f"{package}/{row.name}": (row, "detectron2") for row in project_rows(checkout, *PROJECTS[package])}
    for name, (row, framework) in rows.items():
        trial = QuickTrial(row.build(root / "rows" / name, framework), root / "trials" / name)
        assert trial.check(trial.case["verdict"], name, detect=True) == {row.rule} - {None}, name
    ROWS.update(rows)
    return list(rows), [ORACLES / "run_detectron2_project.py"]


def disagreements(python, checkout, root):
    names, oracle = names_and_oracle(checkout, root)
    folders = prepared(names, root)
    done = subprocess.run([python, "-B", *oracle, *folders], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    verdicts = {
        f"{folder.parent.name}/{folder.name}": (json.loads(line), json.loads((folder / "case.json").read_text()))
        for folder, line in zip(folders, done.stdout.splitlines(), strict=True)
    }
    failed = 0
    for name in names:
        print(name, verdicts[f"{name}.before"][0]["error"] or "trains")
        try:
            assert_agrees(name, verdicts)
        except AssertionError as error:
            failed += 1
            print(f"  DISAGREES: {error}")
    print(f"{checkout.name} agrees on {len(names) - failed} of {len(names)}, with {len(folders) - len(names)} repairs")
    return failed


if __name__ == "__main__":
    interpreter, *checkouts = (Path(word).absolute() for word in sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(sum(disagreements(interpreter, checkout, Path(scratch)) for checkout in checkouts) > 0)
