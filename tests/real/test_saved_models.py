"""Checkpoints, exports and model folders that the real libraries wrote, and predictions that pycocotools scores."""

import json
from pathlib import Path

import pytest
from classadapt.api import diff
from harness import ORACLES, adapt, run_real
from saved_models import scene

pytestmark = pytest.mark.frameworks
SCORE = """import sys
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
truth = COCO(sys.argv[1])
scoring = COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
scoring.evaluate(), scoring.accumulate(), scoring.summarize()
print(scoring.stats[1])
"""


@pytest.mark.parametrize(
    ("kind", "environment"),
    [("libraries", "torch-libraries"), ("ultralytics", "ultralytics-onnx"), ("mmcv", "openmmlab-old")],
)
def test_the_classes_are_those_that_the_library_loads(kind, environment, tmp_path):
    saved = json.loads(run_real(environment, ORACLES / "save_models.py", kind, tmp_path).splitlines()[-1])
    assert saved
    for path, classes in saved.items():
        (shown,) = json.loads(adapt("show", path, "--format=json").stdout)["results"]
        if isinstance(classes, int):
            assert (shown["names"], shown["num_classes"]) == ([], classes), path
            continue
        assert shown["names"] == classes, path
        Path("sorted.txt").write_text("\n".join(sorted(classes)), encoding="utf-8")
        assert not diff(path, "sorted.txt").same


@pytest.mark.parametrize(
    "written", [{1: 1, 2: 2, 3: 3}, {1: 0, 2: 1, 3: 2}, {1: 2, 2: 1, 3: 3}, {1: "1", 2: "2", 3: "3"}]
)
def test_predictions_differ_when_pycocotools_loses_score(written):
    scene(written.get)
    score = float(run_real("torch", "-c", SCORE, "val.json", "results.json").splitlines()[-1])
    assert diff("val.json", "results.json").same == (score > 0.9)
