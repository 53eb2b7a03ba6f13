"""Judge case folders that hold a checkout of a project built on detectron2: python run_detectron2_project.py CASE_DIR

As run_detectron2.py, with the project's real network. In place of its CUDA operator, it uses its own fallback.
"""

import json
import os
import sys
import tempfile
import types
from contextlib import redirect_stdout
from pathlib import Path

import run_detectron2
import torch


def head_size(model):
    return getattr(model, "sem_seg_head", model).num_classes


def stay_on_cpu():
    move = torch.Tensor.to
    torch.Tensor.cuda = lambda tensor, *_, **__: tensor
    torch.Tensor.to = lambda tensor, *args, **more: tensor if args == ("cuda",) else move(tensor, *args, **more)
    sys.modules["MultiScaleDeformableAttention"] = types.ModuleType("MultiScaleDeformableAttention")


if __name__ == "__main__":
    for module in ("timm", "scipy.optimize", "cv2", "detectron2.evaluation", "torch.utils.tensorboard"):
        __import__(module)  # once, for all the forks
    stay_on_cpu()
    run_detectron2.head_size = head_size
    for folder in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            if os.fork() == 0:
                with redirect_stdout(sys.stderr):
                    verdict = run_detectron2.judge(Path(folder).resolve(), scratch)
                print(json.dumps(verdict), flush=True)
                os._exit(0)
            if os.wait()[1]:
                sys.exit(f"could not judge {folder}")
