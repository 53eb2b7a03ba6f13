"""`adapt demo`: check, fix and check again, on a temporary copy of an example."""

from __future__ import annotations

import os
import shutil
import tempfile

import click

from .. import api, configs
from .formats.text import show_diff, show_repairs, show_report
from .terminal import show

TARGETS = {
    "mmseg": "config.py",
    "mmdet": "config.py",
    "detectron2": "train.py",
    "maskrcnn-benchmark": "configs/e2e_mask_rcnn_R_50_FPN_1x.yaml",
    "r-c3d": "trainval_net.py",
    "ultralytics": "data.yaml",
    "yolo-nas": "train.py",
    "torch": "train.py",
}


def _prompt(command: str, target: str) -> None:
    show(click.style(f"\n$ adapt {command} {target}", bold=True))


def run_demo(framework: str) -> None:
    start, target = os.getcwd(), TARGETS[framework]
    with tempfile.TemporaryDirectory(prefix="adapt-demo-") as scratch:
        project = os.path.join(scratch, framework)
        example = os.path.join(os.path.dirname(configs.__file__), framework)
        shutil.copytree(example, project, copy_function=shutil.copyfile)
        for folder, _, _ in os.walk(project):
            os.chmod(folder, 0o700)  # an installed copy may be read-only
        os.chdir(project)
        try:
            show(f"A small {framework} project with one fault, in a temporary folder.")
            _prompt("check", target)
            show_report(api.check(target))
            _prompt("fix --diff", target)
            show_diff(api.fix(target, diff=True).diff or "")
            _prompt("fix", target)
            show_repairs(api.fix(target))
            _prompt("check", target)
            show_report(api.check(target))
        finally:
            os.chdir(start)
