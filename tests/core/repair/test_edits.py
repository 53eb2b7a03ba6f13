"""A repair reads as if the user had typed it, and changes nothing else."""

from pathlib import Path

import pytest
from harness import adapt, checked
from projects import boxes, masks
from rows import mmdet

START = """\
_base_ = ['base/fcn.py', 'base/masks.py']
names = ('a', 'b', 'c')
train_dataloader = val_dataloader = dict(dataset=dict(metainfo=dict(classes=names)))
"""
NO_AUX = "model = dict(auxiliary_head=None, decode_head=dict(num_classes=%s))\n"
COUNTS = {
    "variable": ("n = 2  # two\n" + NO_AUX % "n", "n = 3  # two\n" + NO_AUX % "n"),
    "arithmetic": (NO_AUX % "len(names) + 1", NO_AUX % "len(names)"),
    "variable with another use": (
        "n = 2\ntrain_cfg = dict(max_iters=n)\n" + NO_AUX % "n",
        "n = 2\ntrain_cfg = dict(max_iters=n)\n" + NO_AUX % "3",
    ),
    "template default": (NO_AUX % "{{'$ADAPT_N:2'}}", NO_AUX % "{{'$ADAPT_N:3'}}"),
    "trailing commas": (
        'model = {\n    "decode_head": {"num_classes": 3},  # main\n}\n#' + ' "x"' * 20,
        'model = {\n    "decode_head": {"num_classes": 3},  # main\n    "auxiliary_head": dict(num_classes=3),\n}\n#'
        + ' "x"' * 20,
    ),
    "unused variable": (
        "num_classes = 3\nmodel = dict(auxiliary_head=None)",
        "num_classes = 3\nmodel = dict(auxiliary_head=None, decode_head=dict(num_classes=num_classes))",
    ),
    "through the base": (
        "_base_.model.auxiliary_head = None\n_base_.model.decode_head.update(num_classes=2)\n",
        "_base_.model.auxiliary_head = None\n_base_.model.decode_head.update(num_classes=3)\n",
    ),
    "discarded first model": (
        "model = dict(decode_head=dict(num_classes=3))\nmodel = dict(auxiliary_head=None)\n",
        "model = dict(decode_head=dict(num_classes=3))\n"
        "model = dict(auxiliary_head=None, decode_head=dict(num_classes=3))\n",
    ),
}


@pytest.mark.parametrize(("before", "after"), COUNTS.values(), ids=COUNTS)
def test_counts(project, before, after):
    project(masks([0, 1, 2]), {"config.py": START + before})
    assert adapt("fix", "config.py").returncode == 0
    assert Path("config.py").read_text() == START + after


NAMES = {
    "comments move with their names": (
        "[\n    'bean',  # green\n    'apple',  # red\n    'corn',\n]",
        "[\n    'apple',  # red\n    'bean',  # green\n    'corn',\n]",
    ),
    "also without a last comma": (
        "(\n    'corn',  # yellow\n    'apple',  # red\n    'bean'  # green\n)",
        "(\n    'apple',  # red\n    'bean',  # green\n    'corn'  # yellow\n)",
    ),
    "a removed name leaves its comment": (
        "(\n    'background',  # index 0\n    'apple', 'bean', 'corn')",
        "(\n    # index 0\n    'apple', 'bean', 'corn')",
    ),
    "parts stay parts": ("('apple',) + (\"corn\", 'bean')", "('apple',) + ('bean', \"corn\")"),
    "a last name": ("('apple', 'bean', 'corn', 'background')", "('apple', 'bean', 'corn')"),
}


@pytest.mark.parametrize(("before", "after"), NAMES.values(), ids=NAMES)
def test_names(project, before, after):
    config = mmdet.config("NAMES", "len(metainfo['classes'])")
    project(boxes(mmdet.ABC), {"config.py": config.replace("'NAMES'", before)})
    assert adapt("fix", "config.py").returncode == 0
    assert Path("config.py").read_text() == config.replace("'NAMES'", after)


def test_a_palette_is_reordered_with_its_names(project):
    project(
        boxes(mmdet.ABC), {"config.py": mmdet.config(mmdet.ABC[::-1], meta="palette=[(3, 3, 3), (2, 2, 2), (1, 1, 1)]")}
    )
    adapt("fix", "config.py")
    assert Path("config.py").read_text() == mmdet.config(meta="palette=[(1, 1, 1), (2, 2, 2), (3, 3, 3)]")


@pytest.mark.parametrize(
    "prefix",
    [b"\xef\xbb\xbf# \xc3\xa9\r\n", "# 类别\r\n".encode("gbk"), b"# coding: latin-1\r\nx = '\xe9'; "],
    ids=repr,
)
def test_encoding_and_line_ends_stay(project, prefix):
    def content(text):
        return prefix + (START + text).replace("\n", "\r\n").encode()

    project(masks([0, 1, 2]), {"config.py": content("model = dict(\n\tdecode_head=dict(num_classes=2))\n")})
    assert adapt("fix", "config.py").returncode == 0
    expected = "model = dict(\n\tdecode_head=dict(num_classes=3),\n\tauxiliary_head=dict(num_classes=3))\n"
    assert Path("config.py").read_bytes() == content(expected)


def test_names_from_a_file_stay_text_in_the_config_and_on_the_terminal(project):
    names = ['it\'s "x"\\', "two\nlines", "\x1b[31mred"]
    project(boxes(names), {"config.py": mmdet.config(None)})
    assert "\x1b" not in adapt("check", "config.py").stdout
    assert adapt("fix", "config.py").returncode == 0
    assert checked("config.py")["findings"] == []


def test_class_weights_are_reordered_with_their_names(project):
    config = mmdet.weighted([5.0, 2.0, 3.0, 0.5])
    project(boxes(mmdet.ABC[::-1]), {"config.py": config})
    adapt("fix", "config.py")
    expected = mmdet.weighted([3.0, 2.0, 5.0, 0.5]).replace(repr(mmdet.ABC), repr(mmdet.ABC[::-1]))
    assert Path("config.py").read_text() == expected
