"""The configs and datasets that the real detectron2 ships."""

import json
import shutil
from pathlib import Path

import pytest
from classadapt.adapters.detectron2 import package
from classadapt.adapters.detectron2.target import read_target
from classadapt.api import check
from classadapt.core.adapter import Request
from classadapt.core.values import as_lists, plain
from classadapt.core.workspace.environment import Environment
from classadapt.core.workspace.files import Files
from harness import ORACLES, TESTS, python_of, run_real, site_packages

pytestmark = pytest.mark.frameworks


def zoo():
    return site_packages("detectron2") / "detectron2/model_zoo/configs"


def test_every_shipped_yaml_reads_as_in_detectron2():
    paths = sorted(zoo().rglob("*.yaml"))
    lines = run_real("detectron2", ORACLES / "dump_detectron2.py", *paths).splitlines()
    assert len(paths) == 92
    environment, files = Environment(str(python_of("detectron2"))), Files()
    for path, line in zip(paths, lines, strict=True):
        real = json.loads(line)
        ours = as_lists(plain(read_target(Request(str(path), (), environment, files)).tree, lambda unknown: "opaque"))
        if ours["MODEL"]["ANCHOR_GENERATOR"]["SIZES"] == "opaque":  # a Python tag, which is never run
            real["MODEL"]["ANCHOR_GENERATOR"]["SIZES"] = "opaque"
        assert ours == real, path


def answers(folder, **options):
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".yaml", ".py"))
    results = check(paths, config_only=True, **options).results
    assert len(results) == 92 + 36
    assert [result.target for result in results if result.failure] == []
    assert [(r.target, f.message) for r in results for f in r.findings if f.severity != "note"] == []
    return {Path(result.target).relative_to(folder).as_posix(): result.num_classes for result in results}


def test_no_shipped_config_raises_an_alarm_with_or_without_the_package(tmp_path):
    counts = answers(zoo(), python=python_of("detectron2"))
    assert counts == answers(shutil.copytree(zoo(), tmp_path / "copy"))
    assert counts["LVISv1-InstanceSegmentation/mask_rcnn_R_50_FPN_1x.yaml"] == 1203
    assert counts["COCO-Keypoints/keypoint_rcnn_R_50_FPN_1x.py"] == 1
    assert counts["Misc/semantic_R_50_FPN_1x.yaml"] == 54
    assert counts["COCO-Detection/fcos_R_50_FPN_1x.py"] == 80


def test_the_table_matches_the_package():
    assert package.table() == json.loads(run_real("detectron2", TESTS.parent / "scripts/detectron2_table.py"))
