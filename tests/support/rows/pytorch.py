from PIL import Image
from projects import boxes, coco, folders, mask, voc

from . import Row

IMPORTS = """import csv, json, os
import xml.etree.ElementTree as ET
import numpy as np
import pandas as pd
import timm
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchvision import datasets, models, transforms
from torchvision.models import detection
"""
ANIMALS = folders("data/train", "ant", "bee", "cow")
FOLDER = 'train = datasets.ImageFolder("data/train", transforms.ToTensor())'
TINY = "model = nn.Sequential(nn.Flatten(), nn.Linear(3072, 2), nn.ReLU(), nn.Linear(2, {}))"
VALIDATE = """
val = datasets.ImageFolder("data/val", transforms.ToTensor())
with torch.no_grad():
    for x, y in DataLoader(val, batch_size=4):
        F.cross_entropy(model(x), y)
"""


def classifier(model, data=FOLDER, loss="nn.CrossEntropyLoss()", step="criterion(model(x), y)", tail=""):
    return f"""{IMPORTS}
{data}
{model}  # keep this remark
criterion = {loss}
for epoch in range(1):
    for x, y in DataLoader(train, batch_size=8, shuffle=True):
        {step}.backward()
{tail}"""


def dataset(setup, label):
    return f"""class Samples(Dataset):
    def __init__(self):
        {setup}

    def __len__(self):
        return len(self.items)

    def __getitem__(self, i):
        return torch.zeros(3, 32, 32), {label}

train = Samples()"""


def table(*labels, heading="file,size,label\n", line="{n}.png,99,{label}\n"):
    return {"labels.csv": heading + "".join(line.format(n=n, label=own) for n, own in enumerate(labels))}


def row(name, text, files, expect, real="trains", **more):
    return Row(name, text, files, expect, real, target="train.py", **more)


def short(name, model, files=ANIMALS, step="criterion(model(x), y)", **more):
    """The head has 2 outputs for 3 classes."""
    text = classifier(model, step=step)
    return row(name, text, files, "error head-too-small safe", "out of bounds", after={"head": 3}, **more)


HEADS = [
    row("last-layer-counts", classifier(TINY.format(3)), ANIMALS, "clean", count=3),
    short("sequential", TINY.format(2)),
    short("builder", "model = models.resnet18(num_classes=2)"),
    short("builder-by-name", 'model = models.get_model("shufflenet_v2_x0_5", num_classes=1 + 1)'),
    short("builder-from-dict", 'model = models.__dict__["resnet18"](num_classes=2)'),
    short("fc", "model = models.resnet18()\nmodel.fc = nn.Linear(model.fc.in_features, out_features=2)"),
    short("mobilenet", "model = models.mobilenet_v3_small()\nmodel.classifier[3] = nn.Linear(1024, 2)"),
    short("squeezenet", "model = models.squeezenet1_1()\nmodel.classifier[1] = nn.Conv2d(512, 2, 1)"),
    short("timm", 'model = timm.create_model("resnet10t", num_classes=2)'),
    short(
        "hand-written",
        "class Net(nn.Module):\n    def __init__(self, n=2):\n        super().__init__()\n"
        "        self.out = nn.Linear(8, n)\n        self.hidden = nn.Linear(3072, 8)\n\n"
        "    def forward(self, x):\n        return self.out(F.relu(self.hidden(x.flatten(1))))\n\nmodel = Net()",
    ),
    short(
        "settings-module",
        "import settings\n" + TINY.format("settings.NUM_CLASSES"),
        ANIMALS | {"settings.py": "NUM_CLASSES = 2\n"},
        editable=("settings.py",),
    ),
    short(
        "settings-yaml",
        'import yaml\ncfg = yaml.safe_load(open("cfg.yaml"))\n' + TINY.format('cfg["model"]["classes"]'),
        ANIMALS | {"cfg.yaml": "model:\n  classes: 2  # keep this too\n"},
    ),
    row(
        "count-from-the-command-line",
        classifier(
            'import argparse\np = argparse.ArgumentParser()\np.add_argument("-n", dest="k", type=int, default=3)\n'
            + TINY.format("p.parse_args().k")
        ),
        ANIMALS,
        "error head-too-small none",
        "out of bounds",
        args=("--", "-n", "2"),
    ),
    row("counted-from-the-dataset", classifier(TINY.format("len(train.classes)")), ANIMALS, "clean", count=3),
    row("stock-head", classifier("model = models.resnet18()"), ANIMALS, "warning head-too-large safe", count=3),
    row(
        "head-on-another-attribute",
        classifier("model = models.resnet18()\nmodel.classifier = nn.Linear(512, 3)"),
        ANIMALS,
        "warning head-not-replaced none",
        before={"head": 1000},
    ),
    row(
        "only-out-features-set",
        classifier("model = models.resnet18()\nmodel.fc.out_features = 3"),
        ANIMALS,
        "warning head-not-replaced none",
        before={"head": 1000},
    ),
    row(
        "count-with-weights",
        classifier('model = models.resnet18(weights="DEFAULT", num_classes=3)'),
        ANIMALS,
        "error count-with-pretrained-weights none",
        "expected value 1000",
    ),
    row(
        "weights-of-another-length",
        classifier(TINY.format(3), loss="nn.CrossEntropyLoss(weight=torch.tensor([1.0, 2.0]))"),
        ANIMALS,
        "error class-weight-length none",
        "weight tensor",
    ),
]

BINARY = {"loss": "nn.BCEWithLogitsLoss()", "step": "criterion(model(x).squeeze(1), y.float())"}
FOLDERS = [
    row("binary", classifier(TINY.format(1), **BINARY), folders("data/train", "no", "yes"), "clean", count=1),
    row("binary-with-three", classifier(TINY.format(1), **BINARY), ANIMALS, "error head-too-small none"),
    *(
        row(f"stray-{name}", classifier(TINY.format(3)), ANIMALS | files, "error stray-folder none", real)
        for name, files, real in (
            ("checkpoints", folders("data/train", ".ipynb_checkpoints"), "out of bounds"),
            ("without-pictures", {"data/train/dog/.gitkeep": ""}, "no valid file"),
            ("macosx", {"data/train/__MACOSX/._a.png": b"\0\5"}, "UnidentifiedImageError"),
        )
    ),
    row(
        "val-has-an-extra-class",
        classifier(TINY.format(3), tail=VALIDATE),
        ANIMALS | folders("data/val", "ant", "bat", "bee", "cow"),
        "error split-categories-differ none",
        "out of bounds",
    ),
    row(
        "val-lacks-its-last-class",
        classifier(TINY.format(3), tail=VALIDATE),
        ANIMALS | folders("data/val", "ant", "bee"),
        "clean",
    ),
    row(
        "target-transform",
        classifier(TINY.format(2), FOLDER.replace("())", "(), lambda y: y // 2)")),
        ANIMALS,
        "clean",
        before={"labels_seen": {"0": 4, "1": 2}},
    ),
    row(
        "target-transform-from-a-library",
        classifier(TINY.format(2), FOLDER.replace("())", "(), np.sign)")),
        ANIMALS,
        "clean",
        opaque=True,
    ),
]

PANDAS = 'self.items = pd.read_csv("labels.csv")'
READER = 'self.items = list(csv.DictReader(open("labels.csv")))'
LINES = 'self.items = [line.split() for line in open("labels.csv")]'
FROM_ONE = {"after": {"head": 3, "labels_seen": {"0": 2, "1": 1, "2": 1}}}
TABLES = [
    row(
        "pandas-from-one",
        classifier(TINY.format(3), dataset(PANDAS, "int(self.items.iloc[i, 2])")),
        table(1, 2, 3, 1),
        "error ids-start-at-one unsafe",
        "out of bounds",
        **FROM_ONE,
    ),
    row(
        "text-list-from-one",
        classifier(TINY.format(3), dataset(LINES, "int(self.items[i][1])")),
        table(1, 2, 3, 1, heading="", line="img/{n}.png {label}\n"),
        "error ids-start-at-one unsafe",
        "out of bounds",
        **FROM_ONE,
    ),
    row(
        "from-one-and-shifted",
        classifier(TINY.format(3), dataset(READER, 'int(self.items[i]["label"]) - 1')),
        table(1, 2, 3),
        "clean",
    ),
    row(
        "from-zero-and-shifted",
        classifier(TINY.format(3), dataset(READER, 'int(self.items[i]["label"]) - 1')),
        table(0, 1, 2),
        "error stray-label none",
        "Target -1",
    ),
    row(
        "more-labels-than-outputs",
        classifier(TINY.format(3), dataset(PANDAS, 'self.items["label"][i]')),
        table(0, 1, 2, 3, 4),
        "error head-too-small safe",
        "out of bounds",
        after={"head": 5},
    ),
    row(
        "stray-in-table",
        classifier(TINY.format(3), dataset(PANDAS, "self.items.label[i]")),
        table(0, 1, 2, 22),
        "error stray-label none",
        "out of bounds",
        mentions=("labels.csv:5",),
    ),
    row(
        "names-looked-up",
        classifier(TINY.format(2), 'IDS = {"a": 0, "b": 1, "c": 2}\n' + dataset(READER, 'IDS[self.items[i]["label"]]')),
        table("a", "b", "c"),
        "error head-too-small safe",
        "out of bounds",
        after={"head": 3},
    ),
    row(
        "name-not-in-lookup",
        classifier(TINY.format(2), 'IDS = ["ant", "bee"]\n' + dataset(READER, 'IDS.index(self.items[i]["label"])')),
        table("ant", "bee", "wolf"),
        "error unlisted-category none",
        "ValueError",
    ),
    row(
        "heading-read-as-a-row",
        classifier(
            TINY.format(2), dataset('self.items = list(csv.reader(open("labels.csv")))', "int(self.items[i][2])")
        ),
        table(0, 1),
        "error label-not-convertible none",
        "ValueError",
    ),
]

SMALL = "weights_backbone=None, min_size=64, max_size=64"
FASTER = f"model = detection.fasterrcnn_mobilenet_v3_large_320_fpn(num_classes={{}}, {SMALL})"
DENSE = f"model = detection.{{}}_resnet50_fpn(num_classes={{}}, {SMALL})"
SSD = "model = detection.ssdlite320_mobilenet_v3_large(num_classes={}, weights_backbone=None)"
COCO = 'data = datasets.CocoDetection("data/images", "data/train.json")'
RAW = '[own["category_id"] for own in data[0][1]]'
XML = '[CLASSES.index(own.find("name").text) for own in ET.parse(os.path.join(XML, FILES[0])).findall("object")]'
ABC = boxes(("ant", "bee", "cow"))
FROM_ZERO = boxes([(0, "ant"), (1, "bee"), (2, "cow")])


def detector(model, labels=RAW, data=COCO):
    return f"""{IMPORTS}
{data}

class Boxes(Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, i):
        labels = {labels}
        boxes = torch.tensor([[4.0, 4, 50, 50]] * len(labels))
        masks = torch.ones(len(labels), 64, 64, dtype=torch.uint8)
        return torch.rand(3, 64, 64), {{"boxes": boxes, "masks": masks, "labels": torch.tensor(labels)}}

{model}  # keep this remark
for images, targets in DataLoader(Boxes(), 2, collate_fn=lambda batch: tuple(zip(*batch))):
    sum(model(list(images), list(targets)).values()).backward()
"""


def from_xml(classes, count):
    return detector(
        FASTER.format(count),
        XML,
        f'XML = "data/VOC2007/Annotations"\nFILES = sorted(os.listdir(XML))\nCLASSES = {classes}',
    )


MOVED_UP = {"after": {"head": 4, "labels_seen": {"1": 2, "2": 2, "3": 2}}}
DETECTORS = [
    row("faster-rcnn", detector(FASTER.format(4)), ABC, "clean", count=4),
    row("faster-rcnn-short", detector(FASTER.format(3)), ABC, "error head-too-small safe", None, after={"head": 4}),
    row("faster-rcnn-from-zero", detector(FASTER.format(3)), FROM_ZERO, "error class-on-background unsafe", **MOVED_UP),
    row("ssd-from-zero", detector(SSD.format(3)), FROM_ZERO, "error class-on-background unsafe", **MOVED_UP),
    row(
        "annotations-from-zero-categories-from-one",
        detector(FASTER.format(4)),
        boxes(coco(("ant", "bee", "cow"), [0, 1, 2])),
        "error undeclared-category unsafe",
        off_by={"data/train.json": 1},
        **MOVED_UP,
    ),
    row(
        "annotations-from-one-categories-from-zero",
        detector(DENSE.format("retinanet", 3)),
        boxes(coco(enumerate(("ant", "bee", "cow")), [1, 2, 3])),
        "error undeclared-category unsafe",
        None,
        off_by={"data/train.json": -1},
        count=3,
    ),
    row(
        "annotations-from-one-suit-the-loss",
        detector(FASTER.format(4)),
        boxes(coco(enumerate(("ant", "bee", "cow")), [1, 2, 3])),
        "warning undeclared-category unsafe",
        mentions=("`categories`",),
        off_by={"data/train.json": -1},
        **MOVED_UP,
    ),
    row(
        "annotations-from-zero-looked-up",
        detector(
            FASTER.format(4),
            '[IDS[own["category_id"]] for own in data[0][1]]',
            COCO + "\nIDS = {old: new for new, old in enumerate(sorted(data.coco.getCatIds()), 1)}",
        ),
        boxes(coco(("ant", "bee", "cow"), [0, 1, 2])),
        "error undeclared-category unsafe",
        "KeyError",
        also=("label-not-convertible",),
        off_by={"data/train.json": 1},
        **MOVED_UP,
    ),
    row("retinanet-from-zero", detector(DENSE.format("retinanet", 3)), FROM_ZERO, "clean", count=3),
    row("fcos-from-one", detector(DENSE.format("fcos", 4)), ABC, "clean", count=4),
    row(
        "sparse-ids",
        detector(FASTER.format(4)),
        boxes([(1, "ant"), (18, "bee"), (90, "cow")]),
        "error sparse-ids unsafe",
        None,
        **MOVED_UP,
    ),
    row(
        "sparse-ids-mapped",
        detector(
            FASTER.format(4),
            '[IDS[own["category_id"]] for own in data[0][1]]',
            COCO + "\nIDS = {old: new for new, old in enumerate(sorted(data.coco.getCatIds()), 1)}",
        ),
        boxes([(1, "ant"), (18, "bee"), (90, "cow")]),
        "clean",
        count=4,
    ),
    row(
        "unused-category-zero",
        detector(FASTER.format("len(data.coco.cats)")),
        boxes(coco([(0, "animals"), (1, "ant"), (2, "bee")], [1, 2])),
        "clean",
        count=3,
    ),
    row(
        "mask-head-narrower",
        detector(
            DENSE.format("maskrcnn", 4)
            + "\nmodel.roi_heads.mask_predictor = detection.mask_rcnn.MaskRCNNPredictor(256, 8, 2)"
        ),
        ABC,
        "error head-too-small safe",
        None,
        after={"head": 4},
    ),
    row("voc", from_xml(["__background__", "ant", "bee"], 3), voc(["ant", "bee"]), "clean", count=3),
    row(
        "voc-without-background",
        from_xml(["ant", "bee"], "len(CLASSES)"),
        voc(["ant", "bee"]),
        "error class-on-background unsafe",
        after={"head": 3, "labels_seen": {"1": 2, "2": 2}},
    ),
]

PLAIN = "torch.from_numpy(np.array(mask)).long()"


def segmenter(count=3, label=PLAIN, options=""):
    setup = 'self.items = sorted(os.listdir("masks"))'
    data = dataset(setup, label).replace(
        "        return torch.zeros",
        '        mask = Image.open(os.path.join("masks", self.items[i]))\n        return torch.zeros',
    )
    return classifier(f"model = nn.Conv2d(3, {count}, 1)", data, f"nn.CrossEntropyLoss({options})")


def drawn(*values, mode="L"):
    return {"masks/a.png": mask(values, mode), "masks/b.png": mask(values, mode)}


RESIZED = "torch.from_numpy(np.array(mask.resize((32, 32), Image.{}))).long()"
LARGE = {"masks/a.png": mask((0, 2, 0, 2), size=50), "masks/b.png": Image.new("L", (50, 50), 1)}
MASKS = [
    row("palette-masks", segmenter(), drawn(0, 1, 2, mode="P"), "clean", count=3),
    row("background-not-counted", segmenter(2), drawn(0, 1, 2), "error head-too-small safe", "Target 2", count=3),
    row("void", segmenter(), drawn(0, 1, 2, 255), "error ignore-value-mismatch unsafe", "255", after={"head": 3}),
    row("white-foreground", segmenter(2), drawn(0, 255), "error binary-mask-255 unsafe", "255", after={"head": 2}),
    row(
        "white-foreground-ignored",
        segmenter(2, options="ignore_index=255"),
        drawn(0, 255),
        "error binary-mask-255 unsafe",
        after={"labels_seen": {"0": None, "1": None}},
    ),
    row(
        "palette-as-grey",
        segmenter(label=PLAIN.replace("(mask)", '(mask.convert("L"))')),
        drawn(0, 1, 2, mode="P"),
        "error palette-read-as-grey none",
        "out of bounds",
    ),
    row(
        "to-tensor",
        segmenter(label="transforms.ToTensor()(mask).long().squeeze(0)"),
        drawn(0, 1, 2),
        "error mask-values-changed none",
        before={"labels_seen": {"0": 2048}},
    ),
    row("bilinear", segmenter(label=RESIZED.format("BILINEAR")), LARGE, "warning mask-values-changed none"),
    row("nearest", segmenter(label=RESIZED.format("NEAREST")), LARGE, "clean", count=3),
]

BYTES = "torch.from_numpy(np.array(mask) - 1).long()"


def changed_in_place(statement):
    return segmenter(2, "torch.from_numpy(mask).long()").replace(
        "        return torch.zeros", f"        mask = np.array(mask)\n        {statement}\n        return torch.zeros"
    )


MASK_ARITHMETIC = [
    row("bytes-wrap-to-void", segmenter(3, BYTES, "ignore_index=255"), drawn(0, 1, 2, 3), "clean", count=3),
    row(
        "bytes-never-reach-minus-one",
        segmenter(3, BYTES, "ignore_index=-1"),
        drawn(0, 1, 2, 3),
        "error ignore-value-mismatch unsafe",
        "Target 255",
        count=3,
    ),
    row("widened-first", segmenter(3, PLAIN + " - 1", "ignore_index=-1"), drawn(0, 1, 2, 3), "clean", count=3),
    row("putmask", changed_in_place("np.putmask(mask, mask == 255, 1)"), drawn(0, 255), "clean", count=2),
    row("out", changed_in_place("np.clip(mask, 0, 1, out=mask)"), drawn(0, 255), "clean", count=2),
    row("out-not-followed", changed_in_place("np.sign(mask, out=mask)"), drawn(0, 255), "clean", opaque=True),
    row("copyto", changed_in_place("np.copyto(mask, 1, where=mask > 1)"), drawn(0, 255), "clean", opaque=True),
]


def edited(statement, count=3):
    setup = f'df = pd.read_csv("labels.csv")\n        {statement}\n        self.items = df'
    return classifier(TINY.format(count), dataset(setup, 'int(self.items.iloc[i]["label"])'))


def seen(*counts):
    return {"before": {"labels_seen": {str(label): count for label, count in enumerate(counts)}}}


ONE_EACH = {**seen(1, 1, 1), "count": 3}
FOLDS = """for fold in range(2):
            df.loc[np.arange(fold, len(df), 2), "fold"] = fold
        df = df[df.fold != 0]"""
CHOSEN_ROWS = [
    *(
        row(f"rows-{name}", edited(statement), table(*labels), "clean", **ONE_EACH)
        for name, statement, labels in (
            ("dropna", "df = df.dropna()", (0, 1, "", 2)),
            ("dropna-in-place", 'df.dropna(subset=["label"], inplace=True)', (0, 1, "NA", 2)),
            ("notna", "df = df[df.label.notna()]", (0, 1, "", 2)),
            ("fillna", 'df["label"] = df["label"].fillna(0).astype(int)', (1, "", 2)),
            ("slice", "df = df.iloc[:3]", (0, 1, 2, -1)),
            ("all-but-the-last", "df = df[:-2]", (0, 1, 2, 9, 9)),
            ("tail", "df = df.tail(3)", (9, 0, 1, 2)),
            ("head-after-a-filter", "df = df[df.label >= 0].head(3)", (-1, 0, 1, 2, 9)),
            ("nrows", 'df = pd.read_csv("labels.csv", nrows=3)', (0, 1, 2, -1)),
            ("isin", "df = df[df.label.isin([0, 1, 2])]", (0, 7, 1, 2)),
            ("relabelled", 'df.loc[df.label == 3, "label"] = 0', (1, 2, 3)),
            ("mapped-and-dropped", 'df["label"] = df.label.map({5: 0, 6: 1, 7: 2}); df = df.dropna()', (5, 6, 7, 8)),
            ("copy-changed", 'other = df.copy(); other["label"] = other["label"] + 5', (0, 1, 2)),
        )
    ),
    row("stray-among-chosen-rows", edited("df = df.head(4)"), table(0, 1, 2, 9), "error stray-label none", "Target 9"),
    row("folds", edited(FOLDS, 2), table(0, 0, 1, 1, 2, 2), "error head-too-small safe", "Target 2", count=3),
    row("rows-not-followed", edited("df = df[~(df.label > 2)]"), table(0, 1, 2, 9), "clean", opaque=True),
]

GOOGLENET = """model = models.googlenet(init_weights=False, num_classes=3)
model.aux1.fc2 = nn.Linear(1024, 2)"""
SUMMED = "out, second, first = model(x)\n        (criterion(out, y) + criterion(first, y) + criterion(second, y))"
INCEPTION = """model = models.inception_v3(init_weights=False)
model.fc = nn.Linear(2048, 3)
model.AuxLogits.fc = nn.Linear(768, 2)"""
BY_FIELD = "out = model(F.interpolate(x, 299))\n        (criterion(out.logits, y) + criterion(out.aux_logits, y))"
FCN = """model = models.segmentation.fcn_resnet50(weights_backbone=None, num_classes=3, aux_loss=True)
model.aux_classifier[4] = nn.Conv2d(256, 2, 1)"""
ONE_HOT = "criterion(model(x), F.one_hot(y, {}).float())"
SAVE = "torch.save(model.state_dict(), 'best.pt')\nmodel.load_state_dict(torch.load('best.pt'))"
TOO_SMALL = "error head-too-small safe"
FURTHER_COUNTS = [
    short("auxiliary-in-a-tuple", GOOGLENET, step=SUMMED),
    row("auxiliary-unused", classifier(GOOGLENET, step="criterion(model(x)[0], y)"), ANIMALS, "clean", count=3),
    row(
        "auxiliary-by-field",
        classifier(INCEPTION, dataset(PANDAS, "self.items.label[i]"), step=BY_FIELD),
        table(0, 1, 2),
        TOO_SMALL,
        "Target 2",
        count=3,
    ),
    row(
        "auxiliary-per-pixel",
        segmenter()
        .replace("model = nn.Conv2d(3, 3, 1)", FCN)
        .replace("criterion(model(x), y)", "sum(criterion(out, y) for out in model(x).values())"),
        drawn(0, 1, 2),
        TOO_SMALL,
        "Target 2",
        count=3,
    ),
    row(
        "one-hot-too-narrow",
        classifier(TINY.format(3), step="F.one_hot(y, 2)\n        criterion(model(x), y)"),
        ANIMALS,
        TOO_SMALL,
        "smaller than num_classes",
        count=3,
    ),
    row(
        "one-hot-moves-with-the-head",
        classifier(TINY.format(5), loss="nn.BCEWithLogitsLoss()", step=ONE_HOT.format(5)),
        ANIMALS,
        "warning head-too-large safe",
        count=3,
    ),
    row("own-checkpoint", classifier(TINY.format(2), tail=SAVE), ANIMALS, TOO_SMALL, "out of bounds", count=3),
]

PREDICT = """
for x, y in DataLoader(datasets.ImageFolder("data/test", transforms.ToTensor())):
    predicted = model(x).argmax(1)
"""
UNSORTED = ANIMALS | folders("data/test", "unknown")
SHOW = "NAMES = {}\nprint(NAMES[model(x).argmax(1)[0]])"
MISORDERED = "warning folder-order-differs none"
AFTER_TRAINING = [
    row("inference-only", classifier(TINY.format(3), tail=PREDICT), UNSORTED, "clean", count=3),
    row(
        "scored-without-a-loss",
        classifier(TINY.format(3), tail=PREDICT + "    print((predicted == y).sum())"),
        UNSORTED,
        "error split-categories-differ none",
    ),
    row("names-in-order", classifier(TINY.format(3), tail=SHOW.format(["Ant", "Bee", "Cow"])), ANIMALS, "clean"),
    row("names-out-of-order", classifier(TINY.format(3), tail=SHOW.format(["bee", "ant", "cow"])), ANIMALS, MISORDERED),
    row(
        "class-to-idx-assigned",
        classifier(TINY.format(3), FOLDER + '\ntrain.class_to_idx = {"cow": 0, "bee": 1, "ant": 2}'),
        ANIMALS,
        MISORDERED,
    ),
]

SKIPPING = """XML = "data/VOC2007/Annotations"
CLASSES = ["__background__", "ant", "bee"]

def read(file):
    labels = []
    for own in ET.parse(os.path.join(XML, file)).findall("object"):
        name = own.find("name").text
        if name not in CLASSES:
            continue
        labels.append(CLASSES.index(name))
    return labels
"""
SOME_BOXES = [
    row(
        "unlisted-names-skipped",
        detector(FASTER.format(3), "read(os.listdir(XML)[0])", SKIPPING),
        voc(["ant", "bee", "wolf"]),
        "clean",
        count=3,
    ),
    row("one-label-repeated", detector(FASTER.format(2), "[1] * len(data[0][1])"), ABC, "clean", count=2),
]

GROUPINGS = {
    "defaultdict": ("groups = defaultdict(list)", 'groups[own["image_id"]].append(own)', "groups[IDS[0]]"),
    "setdefault": ("groups = {}", 'groups.setdefault(own["image_id"], []).append(own)', "groups.get(IDS[0], [])"),
    "tested": (
        "groups = {}",
        'key = own["image_id"]\n    if key not in groups:\n        groups[key] = []\n    groups[key].append(own)',
        "groups[sorted(groups)[0]]",
    ),
    "prepared": ("groups = {key: [] for key in IDS}", 'groups[own["image_id"]].append(own)', "groups[IDS[0]]"),
    **{
        f"sound-{name}": (
            "groups = defaultdict(list)",
            f'x, y, w, h = own["bbox"]\n    if {test}:\n        continue\n    groups[own["image_id"]].append(own)',
            "groups[IDS[0]]",
        )
        for name, test in {"sides": "w <= 1 or 1 > h", "corners": "not x + w > x", "area": 'own["area"] == 0'}.items()
    },
    "filtered": ("", "pass", '[own for own in data["annotations"] if own["image_id"] == IDS[0]]'),
}
GROUPED = """from collections import defaultdict
data = json.load(open("data/train.json"))
IDS = [own["id"] for own in data["images"]]
{}
for own in data["annotations"]:
    {}
"""
GROUPED_BOXES = [
    row(
        f"grouped-{name}",
        detector(FASTER.format(3), f'[own["category_id"] for own in {group}]', GROUPED.format(start, step)),
        ABC,
        TOO_SMALL,
        None,
        after={"head": 4},
    )
    for name, (start, step, group) in GROUPINGS.items()
]
KEEPING = 'groups[own["image_id"]].append(own)\nIDS = [i for i in IDS if any(a["category_id"] < 3 for a in groups[i])]'
CHOSEN_IMAGES = GROUPED.format("groups = defaultdict(list)", KEEPING)
GROUPED_BOXES.append(
    row(
        "images-chosen-by-their-labels",
        detector(FASTER.format(4), '[own["category_id"] for own in groups[IDS[0]]]', CHOSEN_IMAGES),
        ABC,
        "clean",
        opaque=True,
    )
)


def with_dice(target, options="ignore_index=255"):
    step = f"out = model(x)\n        {target}\n        (criterion(out, y) + hot.float().mean())"
    return segmenter(options=options).replace("criterion(model(x), y)", step)


VOID = drawn(0, 1, 2, 255)
ENCODED = "error ignored-label-encoded none"
LISTED = 'NAMES = ["{}", "road", "car"]\nmodel = nn.Conv2d(3, len(NAMES), 1)'
MEANINGS = [
    row("void-in-one-hot", with_dice("hot = F.one_hot(y, 3)"), VOID, ENCODED, "smaller than"),
    row("void-in-one-hot-by-shape", with_dice("hot = F.one_hot(y, out.shape[1])"), VOID, ENCODED, "smaller than"),
    *(
        row(f"void-{name}-before-one-hot", with_dice(target), VOID, "clean", count=3)
        for name, target in {
            "filled": "hot = F.one_hot(y.masked_fill(y == 255, 0), 3)",
            "assigned": "safe = y.clone(); safe[y == 255] = 0; hot = F.one_hot(safe, 3)",
            "inverted": "valid = y != 255; safe = y.clone(); safe[~valid] = 0; hot = F.one_hot(safe, 3)",
            "multiplied": "hot = F.one_hot(y * (y != 255), 3)",
            "picked": "hot = F.one_hot(y[y != 255], 3)",
            "picked-flat": "keep = (y != 255).view(-1); hot = F.one_hot(y.view(-1)[keep], 3)",
            "picked-twice": "keep = (y >= 0) & (y < 3); hot = F.one_hot(y[keep], 3)",
            "picked-by-ne": "hot = F.one_hot(y[y.ne(255)], 3)",
            "picked-by-place": "hot = F.one_hot(y.flatten()[(y.flatten() != 255).nonzero().squeeze(1)], 3)",
            "picked-by-where": "hot = F.one_hot(y[torch.where(y != 255)], 3)",
            "picked-by-function": "hot = F.one_hot(y[torch.ne(y, 255)], 3)",
            "picked-by-nonzero": "flat = y.flatten(); hot = F.one_hot(flat[torch.nonzero(flat < 3).squeeze()], 3)",
            "selected": "hot = F.one_hot(torch.masked_select(y, y != 255), 3)",
            "chosen": "hot = F.one_hot(torch.where(y == 255, torch.zeros_like(y), y), 3)",
            "clamped": "hot = F.one_hot(y.clamp(0, 2), 3)",
        }.items()
    ),
    row("grey-levels", segmenter(4), drawn(0, 85, 170, 255), "error grey-level-masks none", "out of bounds"),
    row(
        "grey-levels-with-255-ignored",
        segmenter(options="ignore_index=255"),
        drawn(0, 128, 255),
        "error grey-level-masks none",
        "Target 128",
    ),
    row(
        "label-beyond-the-counted-list",
        segmenter().replace("model = nn.Conv2d(3, 3, 1)", LISTED.format("background")),
        drawn(0, 1, 2, 3),
        "error stray-label none",
        "Target 3",
    ),
    row(
        "counted-list-lacks-the-background",
        segmenter().replace("model = nn.Conv2d(3, 3, 1)", LISTED.format("tree")),
        drawn(0, 1, 2, 3),
        TOO_SMALL,
        "Target 3",
        count=4,
    ),
]

ROWS = [
    *(GROUPED_BOXES + MEANINGS),
    *(HEADS + FOLDERS + TABLES + DETECTORS + MASKS),
    *(MASK_ARITHMETIC + CHOSEN_ROWS + FURTHER_COUNTS + AFTER_TRAINING + SOME_BOXES),
]

GROUPS = {"torch": ROWS}
