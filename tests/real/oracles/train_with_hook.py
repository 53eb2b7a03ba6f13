"""Train each project for a few real steps: python train_with_hook.py HOST FOLDER:MODE...

MODE is "plain", "hook" or "warn". Prints one JSON line for each: the losses, what was logged, and any ClassSpaceError.
What a run prints goes to run.log in its folder.
"""

import contextlib
import json
import logging
import os
import runpy
import sys
import tempfile
import warnings
from pathlib import Path

import torch
from classadapt.hooks import ClassSpaceError

LAST = "train/weights/last.pt"


class Finished(Exception):
    pass


def mmengine(options):
    from mmengine.config import Config
    from mmengine.runner import Runner

    cfg = Config.fromfile("config.py")
    if options is not None:
        __import__("classadapt.hooks.mmengine")
        cfg.custom_hooks = [{"type": "ClassSpaceHook", **options}]
    cfg.update(work_dir="work", load_from=None, randomness={"seed": 0})
    cfg.train_cfg = {"type": "IterBasedTrainLoop", "max_iters": 9, "val_interval": 99}
    cfg.optim_wrapper = {"optimizer": {"type": "SGD", "lr": 1e-4, "momentum": 0.9}}
    cfg.train_dataloader.update(
        batch_size=2, num_workers=0, persistent_workers=False, sampler={"type": "InfiniteSampler"}
    )
    cfg.val_dataloader.update(num_workers=0, persistent_workers=False)
    Runner._log_env = lambda *_: None
    Runner.from_cfg(cfg).train()


def detectron2(options):
    from classadapt.hooks.detectron2 import ClassSpaceHook
    from detectron2.engine import DefaultTrainer

    make = DefaultTrainer.__init__

    def small(trainer, cfg):
        cfg.merge_from_list(["MODEL.DEVICE", "cpu", "SOLVER.IMS_PER_BATCH", 1, "DATALOADER.NUM_WORKERS", 0])
        cfg.merge_from_list(["INPUT.MIN_SIZE_TRAIN", (64,), "SOLVER.BASE_LR", 1e-5, "MODEL.RESNETS.NORM", "BN"])
        __import__("detectron2.utils.env").utils.env.seed_all_rng(1)
        make(trainer, cfg)
        trainer.register_hooks([] if options is None else [ClassSpaceHook(**options)])

    DefaultTrainer.__init__ = small
    runpy.run_path("train.py")


def ultralytics(options):
    from classadapt.hooks.ultralytics import attach
    from ultralytics import YOLO
    from ultralytics.utils import SETTINGS, USER_CONFIG_DIR

    SETTINGS.update(sync=False)
    (USER_CONFIG_DIR / "Arial.ttf").touch()
    torch.manual_seed(0)
    resume = os.path.exists(LAST)
    model = YOLO(LAST if resume else "yolo26n.yaml")
    if options is not None:
        attach(model, **options)
    quick = {"imgsz": 64, "batch": 2, "workers": 0, "amp": False, "plots": False, "val": False}
    model.train(data="data.yaml", project=os.getcwd(), resume=resume, **quick)


def yolo_nas(options):
    from classadapt.hooks.yolo_nas import ClassSpaceCallback
    from run_yolo_nas import QUICK, plain_loader
    from super_gradients.training import Trainer

    train = Trainer.train

    def quick(trainer, model, params, *loaders):
        callbacks = [] if options is None else [ClassSpaceCallback(**options)]
        small = [plain_loader(loader.dataset, set()) for loader in loaders]
        train(trainer, model, {**QUICK, **params, "max_epochs": 9, "phase_callbacks": callbacks}, *small)

    Trainer.train = quick
    torch.manual_seed(0)
    runpy.run_path("train.py")


def pytorch(options):
    from classadapt.hooks.pytorch import check_training

    def check(*args, **kwargs):
        return options is None or check_training(*args, **kwargs, **options)

    torch.manual_seed(0)
    runpy.run_path("train.py", {"check": check})


def transformers(options):
    import transformers
    from classadapt.hooks.transformers import ClassSpaceCallback
    from run_transformers import give_weights

    torch.manual_seed(0)
    give_weights(Path("base/config.json"))
    train = transformers.Trainer.train

    def hooked(trainer):
        if options is not None:
            trainer.add_callback(ClassSpaceCallback(**options))
        return train(trainer)

    transformers.Trainer.train = hooked
    runpy.run_path("train.py")


def judge(host, mode):
    result = {"losses": [], "log": [], "error": None}
    backward, handle = torch.Tensor.backward, logging.Logger.handle

    def step(loss, *args, **kwargs):
        result["losses"].append(loss.item())
        if len(result["losses"]) == 3:
            raise Finished
        return backward(loss, *args, **kwargs)

    def log(logger, record):
        if str(record.msg).startswith("classadapt:"):
            result["log"].append([record.levelname, record.getMessage()])
        handle(logger, record)

    torch.Tensor.backward, logging.Logger.handle = step, log
    logging.basicConfig(level=logging.INFO)
    try:
        with contextlib.suppress(Finished):
            host({"plain": None, "hook": {}, "warn": {"warn": True}}[mode])
    except ClassSpaceError as error:
        result["error"] = str(error)
    except Exception as error:
        logging.exception("training stopped")
        result["crash"] = repr(error)
    return result


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HOME=home, YOLO_CONFIG_DIR=home, YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
        os.environ.update(UPLOAD_LOGS="FALSE", CRASH_HANDLER="FALSE", HF_HOME=home, HF_HUB_OFFLINE="1")
        __import__(f"classadapt.hooks.{sys.argv[1]}")
        for folder, _, mode in (word.rpartition(":") for word in sys.argv[2:]):
            if os.fork() == 0:  # registries are global, so each run gets its own process
                os.chdir(folder)
                sys.path.insert(0, folder)
                for stream in (1, 2):
                    os.dup2(os.open("run.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
                print(json.dumps(judge(globals()[sys.argv[1]], mode)), file=report, flush=True)
                os._exit(0)
            os.wait()
    os._exit(0)
