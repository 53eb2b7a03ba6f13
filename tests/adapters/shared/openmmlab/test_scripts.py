"""Scripts and notebooks that load a config and then change it."""

import json
from pathlib import Path

import pytest
from harness import adapt, checked, faults, python_of, site_packages
from projects import boxes, masks
from rows import mmdet, mmseg, old

MODEL = {"model.py": "_base_ = ['base/fcn.py', 'base/masks.py']\n"}
SCRIPT = """\
from mmengine import Config
from mmengine.runner import Runner
from settings import CLASSES


def main():
    cfg = Config.fromfile('model.py')
    for loader in (cfg.train_dataloader, cfg.val_dataloader):
        loader.dataset.metainfo = dict(classes=CLASSES)
    cfg.model.decode_head.num_classes = 2  # a, b
    Runner.from_cfg(cfg).train()
    cfg.model.decode_head.num_classes = 99


if __name__ == '__main__':
    main()
"""
SETTINGS = {"settings.py": "CLASSES = ('a', 'b', 'c')\n"}


def notebook(*cells):
    made = [
        {"cell_type": "code", "metadata": {}, "outputs": [{"text": ["é\n"]}], "source": cell.splitlines(True)}
        for cell in cells
    ]
    return json.dumps(
        {"cells": [{"cell_type": "markdown", "source": ["# x = ("]}, *made]}, indent=1, ensure_ascii=False
    )


def test_a_script_is_repaired_where_it_assigns_and_its_config_is_left_alone(project):
    project(MODEL, SETTINGS, masks([0, 1, 2]), {"train.py": SCRIPT})
    result = checked("train.py")
    assert (result["framework"], result["num_classes"], faults(result)) == ("mmseg", 2, ["head-too-small"])
    assert adapt("fix", "train.py").returncode == 0
    added = "= 3  # a, b\n    cfg.model.auxiliary_head.num_classes = 3"
    assert Path("train.py").read_text() == SCRIPT.replace("= 2  # a, b", added)
    assert Path("model.py").read_text() == MODEL["model.py"]


def test_a_scripts_own_settings_module_is_edited(project):
    script = SCRIPT.replace("import CLASSES", "import CLASSES, N").replace(
        "= 2 ", "= cfg.model.auxiliary_head.num_classes = N "
    )
    project(MODEL, masks([0, 1, 2]), {"train.py": script, "settings.py": SETTINGS["settings.py"] + "N = 2\n"})
    assert adapt("fix", "train.py").returncode == 0
    assert Path("train.py").read_text() == script
    assert Path("settings.py").read_text().endswith("N = 3\n")


def test_an_assignment_under_an_unknown_condition_is_unread_and_no_fault(project):
    script = "import torch\n" + SCRIPT.replace(
        "    cfg.model.dec", "    if torch.cuda.is_available():\n        cfg.model.dec", 1
    )
    project(
        MODEL,
        SETTINGS,
        masks([0, 1, 2]),
        {"train.py": script.replace("    Runner.f", "    cfg.model.auxiliary_head = None\n    Runner.f")},
    )
    result = checked("train.py")
    assert (result["num_classes"], result["complete"], faults(result)) == (None, False, [])
    assert result["findings"][0]["locations"][0]["line"] == 11
    assert adapt("check", "--strict", "train.py").returncode == 1


def test_a_config_passed_to_code_that_cannot_be_read_is_unread(project):
    script = SCRIPT.replace("    Runner.f", "    from elsewhere import tune\n    tune(cfg)\n    Runner.f")
    project(MODEL, SETTINGS, masks([0, 1, 2]), {"train.py": script})
    result = checked("--framework", "mmseg", "train.py")
    assert (result["complete"], result["failure"], faults(result)) == (False, None, [])


def test_a_notebook_finding_has_its_cell_and_a_repair_keeps_the_rest(project):
    cells = [
        "!pip install mmsegmentation \\\n  --quiet\n%matplotlib inline\nfrom mmengine.config import Config",
        "%%bash\necho (",
        "%%time\ncfg = Config.fromfile('model.py')\nfiles = !ls\nmeta = dict(classes=('a', 'b', 'c'))",
        "cfg.train_dataloader.dataset.metainfo = meta\ncfg.val_dataloader.dataset.metainfo = meta\n"
        "cfg.model.decode_head.num_classes = 2",
        "from mmengine.runner import Runner\nRunner.from_cfg(cfg).train()",
    ]
    project(MODEL, masks([0, 1, 2]), {"train.ipynb": notebook(*cells)})
    assert checked("train.ipynb")["findings"][0]["locations"][0] == {"path": "train.ipynb", "line": 3, "cell": 5}
    assert adapt("fix", "train.ipynb").returncode == 0
    cells[3] = cells[3].replace("= 2", "= 3\ncfg.model.auxiliary_head.num_classes = 3")
    assert Path("train.ipynb").read_text(encoding="utf-8") == notebook(*cells)


def test_names_that_a_script_misplaces_are_moved(project):
    script = (
        "from mmengine import Config\ncfg = Config.fromfile('model.py')\n"
        "cfg.merge_from_dict({'model.bbox_head.num_classes': 3})\n"
        "cfg.train_dataloader.dataset.classes = 'apple', 'bean', 'corn'\ncfg.dump('final.py')\n"
    )
    project(boxes(mmdet.ABC), {"model.py": "_base_ = ['base/retinanet.py', 'base/boxes.py']", "make.py": script})
    assert faults(checked("make.py")) == ["misplaced-argument"]
    assert adapt("fix", "make.py").returncode == 0
    assert "dataset.metainfo = dict(classes=('apple', 'bean', 'corn'))\n" in Path("make.py").read_text()


def test_the_old_api_builds_the_model_before_later_assignments(project):
    script = """\
from mmcv import Config
from mmseg.apis import train_segmentor
from mmseg.datasets import build_dataset
from mmseg.datasets.builder import DATASETS
from mmseg.datasets.custom import CustomDataset
from mmseg.models import build_segmentor

@DATASETS.register_module()
class Own(CustomDataset):
    CLASSES = ('a', 'b', 'c')
    def __init__(self, split=None, **kwargs):
        super().__init__(img_suffix='.jpg', seg_map_suffix='_m.png', split=split, **kwargs)

cfg = Config.fromfile('config.py')
cfg.data.train.type = cfg.data.val.type = 'Own'
model = build_segmentor(cfg.model)
cfg.model.decode_head.num_classes = cfg.model.auxiliary_head.num_classes = 3
model.CLASSES = Own.CLASSES
train_segmentor(model, [build_dataset(cfg.data.train)], cfg, validate=True)
"""
    project(
        masks([0, 1, 2], suffix="_m.png"),
        {"config.py": old.seg(2).replace("classes=classes, ", ""), "train.py": script},
    )
    result = checked("train.py")
    assert (result["num_classes"], result["complete"], faults(result)) == (2, True, ["head-too-small"])
    assert adapt("fix", "train.py").returncode == 0


def test_a_value_that_the_scripts_own_class_fixes_is_edited_there(project):
    own = mmseg.OWN_DATASET % (f"METAINFO = dict(classes={mmseg.ABC})", "reduce_zero_label=True, ")
    script = own + "from mmengine import Config\ncfg = Config.fromfile('config.py')\n"
    project(masks([0, 1, 2]), {"config.py": mmseg.config(None, dataset="type='Own'"), "train.py": script})
    assert adapt("fix", "--unsafe", "train.py").returncode == 0
    assert Path("train.py").read_text() == script.replace("=True", "=False")


@pytest.mark.parametrize(
    "making",
    [
        f"with open('made.py', 'w') as file:\n    file.write({mmseg.config(heads=2)!r})",
        "first = Config.fromfile('made.py')\nfirst.model.decode_head.num_classes = 2\nfirst.dump('made.py')",
    ],
    ids=["written", "dumped"],
)
def test_a_config_that_the_script_makes_is_read_as_made_and_not_as_on_disk(project, making):
    script = f"from mmengine import Config, Runner\n{making}\ncfg = Config.fromfile('made.py')\nRunner.from_cfg(cfg)\n"
    project(masks([0, 1, 2]), {"made.py": mmseg.config(), "train.py": script})
    assert faults(checked("train.py")) == ["head-too-small"]
    assert adapt("fix", "train.py").returncode == 0
    assert Path("made.py").read_text() == mmseg.config()


@pytest.mark.frameworks
@pytest.mark.parametrize("environment", ["openmmlab", "openmmlab-old"])
def test_the_stock_launcher_leads_to_its_config_which_is_what_is_repaired(project, environment):
    launcher = (site_packages(environment) / "mmseg/.mim/tools/train.py").read_text()
    config = old.seg(2) if "old" in environment else mmseg.config(heads=2)
    project(masks([0, 1, 2]), {"tools/train.py": launcher, "config.py": config})
    command = ("--python", python_of(environment), "tools/train.py", "--", "config.py", "--work-dir", "out")
    assert faults(checked(*command)) == ["head-too-small"]
    options = [f"model.{head}_head.num_classes=3" for head in ("decode", "auxiliary")]
    assert faults(checked(*command, "--cfg-options", *options)) == []
    assert adapt("fix", *command).returncode == 0
    assert Path("tools/train.py").read_text() == launcher
    assert Path("config.py").read_text() == config.replace("num_classes=2", "num_classes=3")
    assert "give it after --" in checked("tools/train.py")["failure"]


@pytest.mark.frameworks
def test_a_copy_of_the_stock_dataset_file_is_followed(project):
    stock = (site_packages("openmmlab") / "mmdet/datasets/coco.py").read_text()
    copy = stock.replace("class CocoDataset", "class Own").replace("from .", "from mmdet.datasets.")
    copy = copy.replace("    COCOAPI =", f"    METAINFO = dict(classes={mmdet.ABC[::-1]})\n    COCOAPI =")
    project(boxes(mmdet.ABC), {"own.py": copy, "config.py": mmdet.OWN})
    assert faults(checked("--python", python_of("openmmlab"), "config.py")) == ["name-order"]
