"""Judge case folders with a checkout of YOLOX: python run_yolox.py CHECKOUT CASE_DIR...

Each case is copied over a copy of the package, and its Exp is used on the CPU as the trainer would use it: every
training sample goes through the loss once. Prints one JSON line per case. "head" is the count of the real head.
"score" is the AP of a model that has learnt each name under its training index and finds every box. A head with spare
outputs predicts the last of them once.
"""

import contextlib
import json
import os
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

import torch


class Finished(BaseException):
    """Leaves the user's script once its Exp has been judged."""


def parts_of(dataset):
    inner = getattr(dataset, "datasets", None) or [getattr(dataset, "_dataset", None)]
    return [dataset] if inner[0] is None else [part for one in inner for part in parts_of(one)]


def names_by_index(dataset):
    return [dataset.coco.cats[number]["name"] for number in dataset.class_ids]


def send_through_loss(model, dataset):
    for index in range(len(dataset)):
        boxes = torch.as_tensor(dataset.pull_item(index)[1]).float()
        centres, sizes = (boxes[:, :2] + boxes[:, 2:4]) / 2, boxes[:, 2:4] - boxes[:, :2]
        model(torch.zeros(1, 3, 64, 64), torch.cat([boxes[:, 4:5], centres, sizes], 1)[None])


def coco_score(evaluator, trained, head):
    dataset, found = evaluator.dataloader.dataset, []
    for index, image in enumerate(dataset.ids):
        boxes = [
            (*box[:4], 1, 1, trained.index(names_by_index(dataset)[int(box[4])])) for box in dataset.load_anno(index)
        ]
        boxes += [(0, 0, 1, 1, 0.1, 0.1, head - 1)] * (head > len(trained))
        rows = evaluator.convert_to_coco_format([torch.tensor(boxes).float()], ([64], [64]), [image])
        evaluator.convert_to_coco_format([torch.tensor([(0, 0, 1, 1, 1, 1, head - 1)]).float()], ([64], [64]), [image])
        found += rows
    dataset.coco.dataset.setdefault("info", {})
    return round(float(evaluator.evaluate_prediction(found, torch.ones(3))[0]), 3)


def write_voc_results(evaluator):
    """The first step of VOC's evaluation, for a model that finds nothing."""
    dataset = evaluator.dataloader.dataset
    dataset._write_voc_results_file([[[] for _ in dataset.ids] for _ in range(evaluator.num_classes)])


def judge_exp(exp, result):
    exp.depth, exp.width, exp.data_num_workers = 0.33, 0.125, 0
    exp.input_size = exp.test_size = (64, 64)
    model = exp.get_model().train()
    result["head"] = model.head.num_classes
    datasets = parts_of(exp.get_data_loader(1, False).dataset)
    evaluator = exp.get_evaluator(1, False)
    for dataset in datasets:
        send_through_loss(model, dataset)
    if hasattr(datasets[0], "coco"):
        result["score"] = coco_score(evaluator, names_by_index(datasets[0]), result["head"])
    else:
        write_voc_results(evaluator)
    raise Finished


def run_project(checkout, target, extra, result):
    import yolox.core
    import yolox.layers
    import yolox.utils

    del yolox.layers.COCOeval_opt  # it would be compiled on first use
    yolox.core.Trainer = lambda exp, args: judge_exp(exp, result)
    yolox.core.launch = lambda main, *_, args=(), **__: main(*args)
    yolox.utils.configure_nccl = lambda: None
    is_script = "get_exp(" in Path(target).read_text()
    sys.argv = [target, *extra] if is_script else [f"{checkout}/tools/train.py", "-d", "0", "-f", target, *extra]
    from loguru import logger

    logger.catch = lambda function: function
    runpy.run_path(sys.argv[0], run_name="__main__")


def judge(checkout, case, scratch):
    result = {"case": case.name, "outcome": "crashes", "error": None, "head": None}
    shutil.copytree(checkout / "yolox", Path(scratch, "yolox"))
    shutil.copytree(checkout / "exps/default", Path(scratch, "exps/default"))
    os.chdir(shutil.copytree(case, scratch, dirs_exist_ok=True))
    sys.path.insert(0, scratch)
    target, *extra = json.loads(Path("case.json").read_text())["args"]
    try:
        run_project(checkout, target, [word for word in extra if word != "--"], result)
        result["error"] = "the script ended without training"
    except Finished:
        result["outcome"] = "trains"
    except (Exception, SystemExit) as error:
        result["error"] = f"{type(error).__name__}: {error}".splitlines()[0]
    return result


if __name__ == "__main__":
    for module in ("torchvision", "cv2", "torch.utils.tensorboard", "pycocotools.cocoeval"):
        __import__(module)  # once, for all the forks
    for folder in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as scratch:
            if os.fork() == 0:  # each case has a package of its own
                with contextlib.redirect_stdout(sys.stderr):
                    verdict = judge(Path(sys.argv[1]).resolve(), Path(folder).resolve(), scratch)
                print(json.dumps(verdict), flush=True)
                os._exit(0)
            if os.wait()[1]:
                sys.exit(f"could not judge {folder}")
