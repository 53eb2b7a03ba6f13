"""There is no oracle: the project is a checkout that needs CUDA extensions."""

import json
import pickle

import numpy
from projects import FIXTURES

from . import Row

CASES = FIXTURES.parent / "cases/r-c3d"
PICKLE = "train_data_25fps_flipped.pkl"
NAMES = ("Sit", "Walk", "Wave")
LISTS = "data/myactions/annotation_{}/detclasslist.txt"


def sample(case, name):
    return (CASES / case / name).read_text()


def roidb(labels, protocol=4, stride=1):
    """One video for each label, with a segment from second 2 to second 4."""
    windows = [
        {
            "wins": numpy.array([[50.0, 100.0]]) / stride,
            "gt_classes": numpy.array([float(label)]),
            "max_classes": numpy.array([float(label)]),
            "frames": numpy.array([[0, 0, 768, stride]]),
            "fg_name": f"/frames/v{index}",
            "flipped": False,
        }
        for index, label in enumerate(labels)
    ]
    return pickle.dumps(windows, protocol)


def scripts(count, test_count=None, dataset="thumos14"):
    files = {name: sample("reported-crash", name) for name in ("lib/model/utils/config.py", "_init_paths.py")}
    stock = "= 6\n" if dataset == "thumos14" else "= 201\n"
    for name, own in (("trainval_net.py", count), ("test_net.py", test_count or count)):
        files[name] = sample("reported-crash", name).replace(stock, f"= {own}\n")
    return {**files, f"cfgs/c3d_{dataset}.yml": "TRAIN:\n  LENGTH: [768]\n# keep this remark\n"}


def thumos(count, numbers=(1, 2, 3), labels=None, test_count=None, line="{} {}\n", changes=()):
    files = scripts(count, test_count)
    for name in ("util.py", "generate_roidb_training.py"):
        files[f"preprocess/thumos14/{name}"] = sample("reported-crash", f"preprocess/thumos14/{name}")
    for split in ("val", "test"):
        files[LISTS.format(split)] = "".join(line.format(*pair) for pair in zip(numbers, NAMES, strict=True))
    for index, name in enumerate(NAMES):
        files[f"data/myactions/annotation_val/{name}_val.txt"] = f"v{index} 2.0 4.0\n"
    files[f"preprocess/thumos14/{PICKLE}"] = roidb(labels or numbers)
    for name, old, new in changes:
        assert old in files[name]
        files[name] = files[name].replace(old, new)
    return files


def activitynet(count):
    files = scripts(count, dataset="activitynet")
    for name in ("util.py", "generate_roidb_training.py"):
        files[f"preprocess/activitynet/{name}"] = sample("activitynet-names", f"preprocess/activitynet/{name}")
    subsets = {"Sit": "training", "Wave": "training", "Walk": "validation"}
    videos = {
        f"v{n}": {"subset": s, "annotations": [{"label": name, "segment": [2, 4]}]}
        for n, (name, s) in enumerate(subsets.items())
    }
    files["preprocess/activitynet/activity_net.v1-3.min.json"] = json.dumps({"database": videos})
    return {**files, f"preprocess/activitynet/{PICKLE}": roidb([1, 3], stride=8)}


def charades(count):
    files = {
        name: text.replace("activitynet", "charades") for name, text in scripts(count, dataset="activitynet").items()
    }
    return {
        **files,
        "cfgs/c3d_charades.yml": "TRAIN: {}\n",
        "preprocess/charades/generate_roidb_training.py": "import cPickle\nfrom util import *\nFPS = 25\n"
        "print 'Generate Training Segments'\ntrain_segment = dataset_label_parser('../../meta', 'train')\n",
        "meta/Charades_v1_train.csv": 'id,script,actions\nv0,"a, b",c000 2.0 4.0\nv1,c,c002 2.0 4.0\nv2,d,\n',
        f"preprocess/charades/{PICKLE}": roidb([1, 3], 2, 3),
    }


def pickle_only(count, labels):
    return {**scripts(count), f"preprocess/thumos14/{PICKLE}": roidb(labels)}


def row(name, files, expect, dataset="thumos14", **more):
    options = {"args": ("--", "--dataset", dataset), "editable": ("trainval_net.py", "test_net.py")}
    return Row(name, None, files, expect, target="trainval_net.py", **options, **more)


GENERATOR, UTIL = (f"preprocess/thumos14/{name}.py" for name in ("generate_roidb_training", "util"))
WITHOUT_KEY = [(name, ", 'NUM_CLASSES', args.num_classes", "") for name in ("trainval_net.py", "test_net.py")]
YML = "cfgs/c3d_thumos14.yml"
MINIBATCH = """import numpy as np
def get_minibatch(roidb):
    labels = roidb[0]["gt_classes"]
    kept = np.where(labels {})[0]
    table = np.zeros((len(kept), 3))
    table[:, 2] = {}
    return {{"gt_windows": table}}
"""
OWN_WINDOWS = """import numpy as np
    entries = []
    for video in train_segment:
        rows = np.array(train_segment[video])
        entries.append(dict(gt_classes={}))
    #"""


def loading(files, test, labels):
    return {**files, "lib/roi_data_layer/minibatch.py": MINIBATCH.format(test, labels)}


def generating(count, labels, numbers=(0, 1, 2), made=(1, 2, 3)):
    return thumos(count, numbers, made, changes=[(GENERATOR, "entries =", OWN_WINDOWS.format(labels))])


ROWS = [
    row("right", thumos(4), "clean", count=4),
    row("out-of-order-with-tabs", thumos(4, (3, 1, 2), line="{}\t{}\r\n"), "clean", count=4),
    row(
        "count-as-text",
        thumos(4, changes=[("trainval_net.py", "'NUM_CLASSES', args.num_classes", "'NUM_CLASSES', '3'")]),
        "error head-too-small safe",
        count=4,
    ),
    row(
        "count-in-the-yml",
        thumos(4, changes=[*WITHOUT_KEY, (YML, "TRAIN", "NUM_CLASSES: 3\nTRAIN")]),
        "error head-too-small safe",
        mentions=(YML,),
        count=4,
    ),
    row("default-in-force", thumos(4, changes=WITHOUT_KEY), "warning head-too-large unsafe", count=4),
    row("left-at-21", thumos(21), "warning head-too-large unsafe", count=4),
    row("both-scripts-wrong", thumos(3, test_count=21), "error head-too-small safe", count=4),
    row("from-zero-with-room", thumos(4, (0, 1, 2)), "error class-on-background unsafe", mentions=("Sit",), count=4),
    row("list-edited-to-zero", thumos(3, (0, 1, 2), (1, 2, 3)), "error stale-pickle none"),
    row("names-swapped-in-the-list", thumos(4, (2, 1, 3), (1, 2, 3)), "error stale-pickle none", mentions=("Sit",)),
    row(
        "parser-adds-one",
        thumos(4, (0, 1, 2), (1, 2, 3), changes=[(UTIL, "int(words[0])", "int(words[0]) + 1")]),
        "clean",
        count=4,
    ),
    row("generator-adds-one", generating(4, "rows[:, 2] + 1"), "clean", count=4),
    row("generator-adds-one-short", generating(3, "rows[:, 2] + 1"), "error head-too-small safe", count=4),
    row("generator-adds-nothing", generating(4, "rows[:, 2]"), "error stale-pickle none"),
    row("generator-has-own-numbers", generating(4, "rows[:, 2] // 2", (2, 4, 6)), "clean", count=4),
    row("loader-adds-one", loading(thumos(4, (0, 1, 2)), ">= 0", "labels[kept] + 1"), "clean", count=4),
    row("loader-adds-one-short", loading(thumos(4), ">= 0", "labels[kept] + 1"), "error sparse-ids unsafe", count=4),
    row("loader-is-plain", loading(thumos(3), "!= 0", "labels[kept]"), "error head-too-small safe", count=4),
    row("loader-has-own-numbers", loading(thumos(2), "!= 0", "np.sign(labels[kept])"), "clean", opaque=True),
    row("empty-pickle", {**thumos(4), f"preprocess/thumos14/{PICKLE}": roidb([])}, "error empty-training-set none"),
    row("sparse-but-fitting", thumos(21, (7, 9, 12)), "clean", count=21),
    row(
        "test-count-differs",
        thumos(4, test_count=21),
        "warning test-count-differs safe",
        mentions=("testing to 4, in test_net.py",),
        count=4,
    ),
    row("class-without-frames", thumos(4, labels=(1, 2)), "clean", count=4),
    row(
        "class-added-since",
        thumos(4, labels=(1, 2), changes=[("data/myactions/annotation_val/Wave_val.txt", "v2 2.0 4.0", "v0 9 12")]),
        "error stale-pickle none",
        mentions=("Wave",),
    ),
    row(
        "background-line",
        {
            **thumos(4, changes=[(LISTS.format(s), "1 Sit", "0 Background\n1 Sit") for s in ("val", "test")]),
            "data/myactions/annotation_val/Background_val.txt": "",
        },
        "clean",
        count=4,
    ),
    row("sparse", thumos(4, (7, 9, 97)), "error sparse-ids unsafe", count=4),
    row(
        "ambiguous",
        thumos(4, labels=(1, 2, 3, 21), changes=[(GENERATOR, "=False", "=True")]),
        "error ambiguous-label none",
        mentions=("use_ambiguous",),
    ),
    row("shared-number", thumos(3, (1, 2, 2)), "warning shared-class-number none", mentions=("Walk", "Wave")),
    row(
        "test-list-differs",
        thumos(4, changes=[(LISTS.format("test"), "3 Wave", "4 Wave")]),
        "warning test-list-differs none",
    ),
    row("pickle-only-short", pickle_only(3, (1, 2, 3)), "error head-too-small safe", count=4),
    row("pickle-only-from-zero", pickle_only(3, (0, 1, 2)), "error class-on-background none"),
    row("pickle-only-21", pickle_only(21, range(1, 22)), "error ambiguous-label none"),
    row("pickle-only-stray", pickle_only(4, (1, 2, 3, 50)), "error stray-label none"),
    row(
        "names-of-other-subsets",
        activitynet(3),
        "error head-too-small safe",
        "activitynet",
        mentions=("Wave",),
        count=4,
    ),
    row("charades", charades(4), "clean", "charades", count=4),
    row("charades-short", charades(3), "error head-too-small safe", "charades", mentions=("c002",), count=4),
]

GROUPS = {"r-c3d": ROWS}
