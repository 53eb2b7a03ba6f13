"""Pickles and checkpoints are read without running them, and a relabelled pickle still loads where it was made."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
from classadapt.core.artifacts.artifact import rows_of
from classadapt.core.artifacts.opening import tensor_shapes
from classadapt.core.workspace.location import Refusal
from harness import ORACLES, adapt, checked, faults, python_of, run_real
from projects import write
from rows import detectron2, maskrcnn_benchmark, r_c3d

ROIDB = f"preprocess/thumos14/{r_c3d.PICKLE}"
REAL = pytest.mark.frameworks


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


@pytest.mark.parametrize("protocol", [0, 2, 3, 4, 5])
@pytest.mark.parametrize("environment", [None, *(pytest.param(name, marks=REAL) for name in ("python2", "openmmlab"))])
def test_a_relabelled_pickle_loads_where_it_was_written(environment, protocol, tmp_path):
    def roidb_io(*words):
        command = [python_of(environment) if environment else sys.executable, ORACLES / "roidb_io.py", *words]
        return subprocess.run([*command, ROIDB], capture_output=True, text=True, check=True).stdout

    write(tmp_path, r_c3d.thumos(3, (0, 1, 2)))
    roidb_io("write", str(protocol))
    rows = {"Sit": "v0 2 4\n", "Walk": "v0 6 8\n", "Wave": "v1 10 12\n"}
    write(tmp_path, {f"data/myactions/annotation_val/{name}_val.txt": row for name, row in rows.items()})
    expected = json.loads(roidb_io("read"))
    for window in expected:
        window["gt_classes"] = window["max_classes"] = [label + 1 for label in window["gt_classes"]]
    assert adapt("fix", "--unsafe", "trainval_net.py").returncode == 0
    assert json.loads(roidb_io("read")) == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (pickle.dumps([MakesFolder()]), "asks to run posix.mkdir"),
        (r_c3d.roidb([1, 2])[:-40], "damaged"),
        (b"not a pickle", "damaged"),
        (pickle.dumps({"a": 1}), "not a list of video windows"),
        (pickle.dumps([{"wins": []}]), "gt_classes"),
    ],
)
def test_a_bad_roidb_is_refused_by_name(content, words, tmp_path):
    write(tmp_path, {**r_c3d.thumos(4), ROIDB: content})
    done = adapt("fix", "--unsafe", "trainval_net.py")
    assert done.returncode == 2
    assert r_c3d.PICKLE in done.stderr and words in done.stderr
    assert not (tmp_path / "made").exists()


def test_the_class_list_is_judged_before_the_pickle_is_made(tmp_path):
    files = r_c3d.thumos(3, (0, 1, 2))
    del files[ROIDB]
    write(tmp_path, files)
    result = checked("trainval_net.py")
    assert faults(result) == ["class-on-background"]
    assert "generate_roidb_training.py to make it" in result["failure"]


@pytest.mark.parametrize(
    ("content", "words"), [(pickle.dumps(MakesFolder()), "posix.mkdir"), (b"PK\x03\x04x", "damaged")]
)
def test_a_bad_checkpoint_is_named_in_a_note(content, words, tmp_path):
    config = maskrcnn_benchmark.config(model="  WEIGHT: w.pth\n")
    write(tmp_path, {**maskrcnn_benchmark.checkout(), **maskrcnn_benchmark.PLAIN, "a.yaml": config, "w.pth": content})
    (note,) = checked("a.yaml")["findings"]
    assert note["severity"] == "note" and "w.pth" in note["message"] and words in note["message"]
    assert not (tmp_path / "made").exists()


def test_a_checkpoint_that_detectron2_skips_is_only_a_note(tmp_path):
    weights = {"model": {"roi_heads.box_predictor.cls_score.weight": numpy.zeros((81, 2))}, "__author__": "x"}
    script = detectron2.script(detectron2.COUNT + '3\ncfg.MODEL.WEIGHTS = "w.pkl"')
    write(tmp_path, {**detectron2.PLAIN, "train.py": script, "w.pkl": pickle.dumps(weights, 5)})
    (note,) = checked("train.py")["findings"]
    assert (note["severity"], note["rule"]) == ("note", "checkpoint-head-differs")
    assert "num_classes 80" in note["message"]


def test_resuming_r_c3d_with_another_count_is_an_error(tmp_path):
    resume = "    if args.resume:\n        net.load_state_dict(torch.load('old.pth')['model'])\n    net.cuda().train()"
    option = "    parser.add_argument('--resume', action='store_true')\n    return parser"
    changes = [("trainval_net.py", "    net.cuda().train()", resume), ("trainval_net.py", "    return parser", option)]
    weights = pickle.dumps({"model": {"module.RCNN_cls_score.weight": numpy.zeros((21, 2))}})
    write(tmp_path, {**r_c3d.thumos(4, changes=changes), "old.pth": weights})
    assert faults(checked("trainval_net.py")) == []
    assert faults(checked("trainval_net.py", "--", "--resume")) == ["checkpoint-head-differs"]


@REAL
def test_every_kind_of_real_checkpoint_gives_its_shapes():
    run_real("torch", ORACLES / "save_checkpoints.py")
    paths = sorted(Path().iterdir())
    assert len(paths) == 7
    for path in paths:
        name, rows = rows_of(tensor_shapes(str(path)), "cls_score.weight")
        assert (name.removeprefix("model."), rows) == ("head.cls_score.weight", 7), path
        path.write_bytes(path.read_bytes()[:60])
        with pytest.raises(Refusal, match=path.name):
            tensor_shapes(str(path))
