"""A checkout whose packages have other names than the toolkit's."""

import pytest
from harness import checked, faults
from projects import masks, write

DATASET = (
    "from {0}.datasets.builder import DATASETS\nfrom .custom import CustomDataset\n\n"
    "@DATASETS.register_module()\nclass {1}(CustomDataset):\n    CLASSES = ('soil', 'crop', 'weed')\n"
)
CONFIG = (
    "model = dict(type='EncoderDecoder', decode_head=dict(type='FCNHead', num_classes={1}))\n"
    "data = dict(train=dict(type={0!r}, img_dir='data/images/train', ann_dir='data/masks/train',\n"
    "    pipeline=[dict(type='LoadAnnotations')]))\n"
)
ENGINE = {
    "farmcv/__init__.py": "",
    "farmcv/utils/config.py": "class ConfigDict(dict): ...\n",
    "farmcv/runner/base_runner.py": "class BaseRunner: ...\n",
}


def fork(dataset, base="models/segmentors/base.py", root="BaseSegmentor"):
    return {
        "farm/__init__.py": "",
        "farm/version.py": "__version__ = '7.0.0'\n",
        f"farm/{base}": f"class {root}: ...\n",
        "farm/datasets/custom.py": "class CustomDataset:\n    CLASSES = PALETTE = None\n",
        "farm/datasets/fields.py": DATASET.format("farm", dataset),
    }


@pytest.mark.parametrize(("count", "expected"), [(2, ["head-too-small"]), (3, [])])
def test_names_and_labels_are_read_through_a_renamed_package(count, expected):
    write(".", {**fork("Fields"), **masks([0, 1, 2]), "configs/a.py": CONFIG.format("Fields", count)})
    result = checked("configs/a.py")
    assert ([finding["rule"] for finding in result["findings"]], result["complete"]) == (expected, True)


def test_its_edit_of_a_stock_dataset_counts():
    config = (
        "model = dict(type='RetinaNet', bbox_head=dict(type='RetinaHead', num_classes=3))\n"
        "data = dict(train=dict(type='CocoDataset', ann_file='a.json'))\n"
    )
    write(".", {**fork("CocoDataset", "models/detectors/base.py", "BaseDetector"), "configs/a.py": config})
    assert faults(checked("--config-only", "configs/a.py")) == []


def test_a_script_that_imports_only_renamed_packages_is_followed():
    script = (
        "import torch\nfrom farmcv import Config\nfrom farm.apis import train_segmentor\n"
        "cfg = Config.fromfile('configs/a.py')\ncfg.model.decode_head.num_classes = 2\n"
        "train_segmentor(None, None, cfg)\n"
    )
    write(".", {**fork("Fields"), **ENGINE, "configs/a.py": CONFIG.format("Fields", 3), "train.py": script})
    result = checked("--config-only", "train.py")
    assert (result["framework"], faults(result)) == ("mmseg", ["head-too-small"])


def test_a_package_that_only_has_such_folders_is_no_fork():
    write(".", {**fork("Fields", root="Other"), "configs/a.py": CONFIG.format("Fields", 2)})
    result = checked("--config-only", "configs/a.py")
    assert (faults(result), result["complete"]) == ([], False)
