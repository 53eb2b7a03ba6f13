"""Pieces of projects as they are found: data elsewhere, bases missing, training started from a notebook."""

import json
import shutil

from harness import TESTS, adapt
from projects import FIXTURES
from rows import detectron2

HIDDEN = detectron2.script(register='DatasetCatalog.register("food_train", lambda: json.load(open("x")))', test="()")
ABC = ("ant", "bee", "cow")
DATA = "path: {}\ntrain: images/train\nval: images/val\nnames: [ant, bee, cow]\n"
DET = (
    "_base_ = {base!r}\nmetainfo = dict(classes=('ant', 'bee', 'cow'))\n"
    "model = dict(roi_head=dict(bbox_head=dict(num_classes={count})))\n"
    "train_dataloader = dict(dataset=dict(metainfo=metainfo))\n"
)


def notebook(*cells):
    code = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": own.splitlines(True)} for own in cells]
    return json.dumps({"cells": code, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1)


def notes(result):
    return "\n".join(finding["message"] for finding in result["findings"] if finding["severity"] == "note")


def last_line(*words):
    return adapt("check", *words).stdout.splitlines()[-1]


def example(name, folder):
    shutil.copytree(TESTS / "cases" / name, folder, dirs_exist_ok=True)
    return json.loads((folder / "case.json").read_text())["args"]


def claim(name):
    """Copy one of the projects that try the two claims, "clean" and "safe", into the working folder."""
    shutil.copytree(FIXTURES / "claims" / name, ".", dirs_exist_ok=True)
