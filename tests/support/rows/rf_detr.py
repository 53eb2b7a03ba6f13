"""A row's `requirements.txt` pins the release that `run_checkouts.py` has judge it."""

import json

from PIL import Image
from projects import coco

from . import Row

ABC = ("ant", "bee", "cow")
MATCHER = "is out of bounds for dimension 0"
EXPORT = [(0, "animals"), *enumerate(ABC, 1)]
SCRIPT = """from rfdetr import RFDETRNano

model = RFDETRNano(%s)  # keep this remark
model.train(dataset_dir="data", epochs=1%s)
"""


def annotations(categories, parent="animals"):
    """The category that is the `parent` has no annotation, as in Roboflow's exports."""
    document = json.loads(coco(categories))
    for category in document["categories"] if parent else ():
        category["supercategory"] = "none" if category["name"] == parent else parent
    unused = [category["id"] for category in document["categories"] if category["name"] == parent]
    document["annotations"] = [own for own in document["annotations"] if own["category_id"] not in unused]
    return json.dumps(document)


def data(train=EXPORT, valid=None, parent="animals"):
    files = {}
    for split, categories in {"train": train, "valid": valid or train, "test": train}.items():
        files[f"data/{split}/_annotations.coco.json"] = annotations(categories, parent)
        files[f"data/{split}/a.jpg"] = Image.new("RGB", (64, 64), "grey")
    return files


def row(name, files, expect, real="trains", model="", train="", release="1.11.2", **more):
    files = {**files, "requirements.txt": f"rfdetr=={release}\n"}
    return Row(name, SCRIPT % (model, train), files, expect, real, target="train.py", **more)


def sound(head, *labels):
    return {"head": head, "labels": list(labels), "val_labels": list(labels)}


def clean(name, files, head, *labels, **more):
    return row(name, files, "clean", before=sound(head, *labels), count=head, **more)


SPARSE = list(zip((2, 5, 9), ABC, strict=True))
NAMED = {**sound(3, 0, 1, 2), "names": list(ABC)}

# fmt: off
TODAY = [
    clean("export", data(), 3, 0, 1, 2),
    clean("sparse-ids", data(SPARSE, parent=None), 3, 0, 1, 2),
    clean("count-is-right", data(ABC), 3, 0, 1, 2, model="num_classes=3"),
    clean("renamed", data(), 3, 0, 1, 2, train=', class_names=["fourmi", "abeille", "vache"]'),
    row("valid-omits-a-category", data(ABC, [(1, "ant"), (3, "cow")]), "clean", before={"val_labels": [0, 2]}, count=3),
    row("one-short", data(), "error head-too-small safe", model="num_classes=2", mentions=("cow", "__background__"),
        before=sound(2, 0, 1, 2), after=NAMED),
    row("two-short", data(), "error head-too-small safe", MATCHER, "num_classes=1", after=NAMED),
    row("parent-is-counted", data(), "warning head-too-large safe", model="num_classes=4", after=NAMED),
    row("valid-has-other-ids", data(ABC, ("cow", "ant", "bee")), "error split-categories-differ unsafe", after=NAMED),
    row("valid-has-another-class", data(ABC, (*ABC, "dog")), "error id-not-in-training none", "Unknown category_id 4",
        mentions=("dog",)),
    row("valid-counts-from-zero", data(ABC, list(enumerate(ABC))), "error id-not-in-training unsafe",
        "Unknown category_id 0", after=NAMED),
    row("names-have-the-parent", data(), "error class-names-misplaced safe", "class_names has 4 entries",
        train=', class_names=["animals", "ant", "bee", "cow"]', after=NAMED),
    row("names-in-another-order", data(), "error class-names-misplaced safe",
        train=', class_names=["cow", "ant", "bee"]', before={"names": ["cow", "ant", "bee"]}, after=NAMED),
    row("names-lack-the-last", data(), "warning class-names-misplaced unsafe", train=', class_names=["ant", "bee"]',
        after=NAMED),
    row("count-in-train", data(), "error count-passed-to-train safe", "Unknown parameter", train=", num_classes=3",
        after=NAMED),
    row("yolo-folder", {"data/data.yaml": "names: [ant]\n"}, "clean", None, opaque=True),
    row("other-layout", data(), "clean", None, train=', dataset_file="coco"', opaque=True),
]
EARLIER = [
    clean("1.3-export", data(), 4, 1, 2, 3, release="1.3.0"),
    clean("1.3-ids-from-zero", data(list(enumerate(ABC))), 3, 0, 1, 2, release="1.3.0"),
    row("1.3-ids-from-one", data(ABC), "error sparse-ids unsafe", MATCHER, "num_classes=4", release="1.3.0",
        after=sound(3, 0, 1, 2)),
    row("1.3-no-supercategory", data(list(enumerate(ABC)), parent=None), "error supercategory-missing none",
        "KeyError: 'supercategory'", release="1.3.0"),
    clean("1.4-ids-from-one", data(ABC), 4, 1, 2, 3, release="1.4.3"),
    row("1.4-sparse-ids", data(SPARSE), "error sparse-ids unsafe", MATCHER, release="1.4.3", after=sound(4, 0, 1, 2)),
    row("1.4-supercategory-none", data(ABC, parent="none"), "error supercategory-missing none", MATCHER,
        release="1.4.3"),
    clean("1.5-sparse-ids", data(SPARSE), 4, 0, 1, 2, release="1.5.2"),
    row("1.6.0-is-not-known", data(), "clean", None, release="1.6.0", opaque=True),
    clean("1.8-export", data(), 4, 1, 2, 3, release="1.8.3", train=", num_classes=3"),
    row("1.8-valid-omits-a-category", data(ABC, [(1, "ant"), (3, "cow")]), "error split-categories-differ unsafe",
        release="1.8.3", before={"val_labels": [0, 1]}, after={"val_labels": [0, 2]}),
]
# fmt: on

GROUPS = {"rf-detr": [*TODAY, *EARLIER]}
