"""Each real framework saves a checkpoint and resumes it on changed classes, beside `check`, the hook and `explain`."""

import functools
import json
import shutil

import pytest
from classadapt.api import explain
from harness import ORACLES, checked, faults
from hooked import ENVIRONMENTS, run
from projects import bases, boxes, masks, write, yolo
from rows import detectron2, mmseg, ultralytics, yolo_nas

pytestmark = pytest.mark.frameworks
CLASSES = {"same": ["ant", "bee", "cow"], "reordered": ["bee", "ant", "cow"], "inserted": ["ant", "ape", "bee", "cow"]}
SAVING = "work_dir = 'work'\ndefault_hooks = dict(checkpoint=dict(type='CheckpointHook', interval=1, by_epoch=False))\n"


def of_mmdet(names, resume):
    dataset = f"dict(dataset=dict(metainfo=dict(classes={tuple(names)})))"
    config = (
        f"_base_ = ['base/retinanet.py', 'base/boxes.py']\nmodel = dict(bbox_head=dict(num_classes={len(names)}))\n"
        f"train_dataloader = {dataset}\nval_dataloader = {dataset}\n{SAVING}resume = {resume}\n"
    )
    return boxes(names) | {"config.py": config}


def of_mmseg(names, resume):
    config = mmseg.config(tuple(names), len(names), tail=f"{SAVING}resume = {resume}")
    return masks(range(len(names))) | {"config.py": config}


def labels(names):
    every = tuple(range(len(names)))
    return yolo([every, every], [every])


def of_ultralytics(names, resume):
    return labels(names) | {"data.yaml": f"{ultralytics.PATHS}names: {names}\n"}


def of_yolo_nas(names, resume):
    script = yolo_nas.script(**yolo_nas.counts(len(names))).replace(json.dumps(CLASSES["same"]), json.dumps(names))
    options = f'"save_model": True, "average_best_models": False, "resume": {resume}, "lr_mode"'
    return labels(names) | {"train.py": script.replace('"lr_mode"', options)}


def of_detectron2(names, resume):
    small = "cfg.MODEL.RESNETS.merge_from_list(['WIDTH_PER_GROUP', 4])\ncfg.MODEL.ROI_BOX_HEAD.FC_DIM = 8"
    tail = f"{detectron2.COUNT}{len(names)}\ncfg.MODEL.WEIGHTS = ''\ncfg.SOLVER.CHECKPOINT_PERIOD = 1\n{small}"
    script = detectron2.script(tail).replace(
        "trainer.train()", f"trainer.resume_or_load(resume={resume})\ntrainer.train()"
    )
    return boxes(names) | {"train.py": script}


# The hook's host, the project, and the words of `adapt check`.
FRAMEWORKS = {
    "mmdet": ("mmengine", of_mmdet, ["config.py"]),
    "mmseg": ("mmengine", of_mmseg, ["config.py", "--", "--resume"]),
    "ultralytics": ("ultralytics", of_ultralytics, ["data.yaml", "--", "resume", "model=train/weights/last.pt"]),
    "yolo-nas": ("yolo_nas", of_yolo_nas, ["train.py"]),
    "detectron2": ("detectron2", of_detectron2, ["train.py"]),
}


@pytest.fixture(scope="module")
def resumed(installed, tmp_path_factory):
    @functools.cache
    def resume(framework):
        (host, project, _), root = FRAMEWORKS[framework], tmp_path_factory.mktemp(framework)
        command = [installed(ENVIRONMENTS[host])[0], "-B", ORACLES / "train_with_hook.py", host]
        write(root / "first", bases() | project(CLASSES["same"], False))
        assert json.loads(run(*command, f"{root / 'first'}:plain"))["losses"]
        (root / "first/run.log").unlink()
        for change in CLASSES:
            for mode in ("check", "plain", "hook"):
                shutil.copytree(root / "first", root / change / mode, ignore=shutil.ignore_patterns("*.cache"))
                write(root / change / mode, project(CLASSES[change], True))
        wanted = [(change, mode) for change in CLASSES for mode in ("plain", "hook")]
        lines = run(*command, *(f"{root / change / mode}:{mode}" for change, mode in wanted)).splitlines()
        return root, dict(zip(wanted, map(json.loads, lines), strict=True))

    return resume


def verdict(framework, change, resumed, monkeypatch):
    root, runs = resumed(framework)
    monkeypatch.chdir(root / change / "check")
    result, hooked = checked(*FRAMEWORKS[framework][2]), runs[change, "hook"]
    return result, runs[change, "plain"], (hooked["error"] or "") + str(hooked["log"])


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_same_classes_resume_without_a_finding(framework, resumed, monkeypatch):
    result, plain, hooked = verdict(framework, "same", resumed, monkeypatch)
    assert (faults(result), result["complete"]) == ([], True)
    assert plain["losses"] and "crash" not in plain
    assert "no fault found" in hooked


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_framework_trains_on_over_a_reordering(framework, resumed, monkeypatch):
    result, plain, hooked = verdict(framework, "reordered", resumed, monkeypatch)
    assert plain["losses"] and "crash" not in plain
    if framework == "detectron2":  # its checkpoints have no names
        assert any("could not be compared" in finding["message"] for finding in result["findings"])
    else:
        assert faults(result) == ["checkpoint-classes-differ"]
        assert "'ant' moved from 0 to 1" in hooked


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_another_count_is_found_before_the_crash_and_explained_after_it(framework, resumed, monkeypatch):
    result, plain, hooked = verdict(framework, "inserted", resumed, monkeypatch)
    assert faults(result) == ["checkpoint-classes-differ"]
    log = resumed(framework)[0] / "inserted/plain/run.log"
    if framework == "detectron2":
        assert "Skip loading parameter" in log.read_text()
    else:
        assert "crash" in plain
        assert explain(log).class_index, log.read_text()[-3000:]
    if framework != "yolo-nas":  # it loads the checkpoint before it calls any callback
        assert "error[checkpoint-classes-differ]" in hooked
