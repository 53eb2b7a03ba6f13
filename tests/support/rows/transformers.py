"""Transformers. The oracle gives each config.json tiny random weights."""

import json

from PIL import Image
from projects import coco, folders, mask

from . import Row

ABC = ("ant", "bee", "cat")
BY_INDEX = "{0: 'ant', 1: 'bee', 2: 'cat'}"
FROM_ONE = "{1: 'ant', 2: 'bee', 3: 'cat'}"
ALLOW = "ignore_mismatched_sizes=True"
OUT_OF_BOUNDS = "is out of bounds"


def checkpoint(architecture, model_type, processor, names=None, **options):
    config = {"architectures": [architecture], "model_type": model_type}
    config |= {"id2label": dict(enumerate(names))} if names else {}
    side = 32 if model_type in ("vit", "resnet") else 64
    options = {"image_processor_type": processor, "size": {"height": side, "width": side}, **options}
    return {"base/config.json": json.dumps(config), "base/preprocessor_config.json": json.dumps(options)}


def named(*names):
    return {str(index): name for index, name in enumerate(names)}


def row(name, script, files, expect, real="trains", **more):
    return Row(name, script, files, expect, real, target="train.py", **more)


IMPORTS = """import glob, json, os
import numpy as np
import torch
import transformers as hf
from PIL import Image
from datasets import ClassLabel, Dataset, DatasetDict, load_dataset
from datasets import Image as Picture
"""
TRAIN = """
arguments = hf.TrainingArguments("out", num_train_epochs=1, remove_unused_columns=False, report_to="none",
                                 save_strategy="no", eval_strategy="{evaluation}")
trainer = {trainer}(model, arguments, train_dataset=data["train"]{more})
trainer.train()
"""


def training(validation=None, trainer="hf.Trainer", more=""):
    more += f", eval_dataset=data[{validation!r}]" if validation else ""
    return TRAIN.format(evaluation="epoch" if validation else "no", trainer=trainer, more=more)


# Classification
BACKBONE = checkpoint("ViTModel", "vit", "ViTImageProcessor")
TUNED = checkpoint("ViTForImageClassification", "vit", "ViTImageProcessor", ("v", "w", "x", "y", "z"))
RESNET = checkpoint("ResNetForImageClassification", "resnet", "ViTImageProcessor", ("x", "y"))
PHOTOS = folders("photos/train", *ABC)
LOAD = 'data = load_dataset("imagefolder", data_dir="photos")'
PREPARE = """
processor = hf.AutoImageProcessor.from_pretrained("base")
def prepare(batch):
    inputs = processor([image.convert("RGB") for image in batch["image"]], return_tensors="pt")
    inputs["labels"] = {labels}
    return inputs
data = data.with_transform(prepare)
"""


def classifier(arguments="", before="", after="", load=LOAD, labels='batch["label"]', **options):
    model = f'model = hf.AutoModelForImageClassification.from_pretrained("base", {arguments})'.replace(", )", ")")
    return "\n".join([IMPORTS, load, before, model, after, PREPARE.format(labels=labels), training(**options)])


def with_metadata(labels, suffix="jsonl"):
    rows = [{"file_name": f"{number}.png", "kind": label} for number, label in enumerate(labels)]
    lines = (
        map(json.dumps, rows)
        if suffix == "jsonl"
        else ["file_name,kind", *(f"{n}.png,{k}" for n, k in enumerate(labels))]
    )
    pictures = {f"photos/train/{number}.png": Image.new("RGB", (32, 32)) for number in range(len(labels))}
    return {**pictures, f"photos/train/metadata.{suffix}": "\n".join(lines) + "\n"}


NAMES = 'names = data["train"].features["label"].names'
FROM_NAMES = "id2label=dict(enumerate(names)), label2id={name: i for i, name in enumerate(names)}"
CONFIG = 'config = hf.AutoConfig.from_pretrained("base")\n'
OWN_LOSS = """
class Weighted(hf.Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        labels = inputs.pop("labels")
        outputs = model(**inputs)
        loss = torch.nn.functional.cross_entropy(outputs.get("logits"), labels, weight=torch.tensor([1.0, 2.5]))
        return (loss, outputs) if return_outputs else loss
"""
APART = """data = DatasetDict()
for name in ("train", "test"):
    data[name] = load_dataset("imagefolder", data_dir=f"photos/{name}", split="train")
"""
PARSED = """
from dataclasses import dataclass, field
@dataclass
class Options:
    folder: str = field(default="elsewhere")
    classes: int = field(default=2)
(options,) = hf.HfArgumentParser(Options).parse_args_into_dataclasses()
data = load_dataset("imagefolder", data_files={"train": os.path.join(options.folder, "**")})
"""
THREE = {"head": 3, "labels": [0, 1, 2]}
RIGHT = {**THREE, "names": named(*ABC)}
CLASSIFIERS = [
    row(
        "checkpoint-names-in-another-order",
        classifier("num_labels=3"),
        checkpoint("ViTForImageClassification", "vit", "ViTImageProcessor", ABC[::-1]) | PHOTOS,
        "error id2label-misnames safe",
        before={"names": named(*ABC[::-1])},
        after=RIGHT,
    ),
    row("names-from-features", classifier(FROM_NAMES, NAMES), BACKBONE | PHOTOS, "clean", before=RIGHT, count=3),
    row(
        "text-keys-and-values",
        classifier(
            "id2label={str(i): n for i, n in enumerate(names)}, label2id={n: str(i) for i, n in enumerate(names)}",
            NAMES,
        ),
        BACKBONE | PHOTOS,
        "clean",
        before=RIGHT,
        count=3,
    ),
    row(
        "other-words-for-the-classes",
        classifier("id2label={0: 'Ameise', 1: 'Biene', 2: 'Katze'}"),
        BACKBONE | PHOTOS,
        "clean",
        count=3,
    ),
    row(
        "no-count-for-a-backbone",
        classifier(),
        BACKBONE | PHOTOS,
        "error head-too-small safe",
        OUT_OF_BOUNDS,
        mentions=("num_labels", "2"),
        after=THREE,
    ),
    row(
        "label2id-alone",
        classifier("label2id={'ant': 0, 'bee': 1, 'cat': 2}"),
        BACKBONE | PHOTOS,
        "error head-too-small safe",
        OUT_OF_BOUNDS,
        mentions=("label2id",),
        after=THREE,
    ),
    row(
        "checkpoint-count-left",
        classifier(),
        TUNED | PHOTOS,
        "warning head-too-large safe",
        mentions=("5",),
        after=THREE,
    ),
    row(
        "one-name-missing",
        classifier("num_labels=2, id2label={0: 'ant', 1: 'bee'}, label2id={'ant': 0, 'bee': 1}"),
        BACKBONE | PHOTOS,
        "error head-too-small safe",
        OUT_OF_BOUNDS,
        after=RIGHT,
    ),
    row(
        "repair-allows-the-mismatch",
        classifier("num_labels=2"),
        RESNET | PHOTOS,
        "error head-too-small safe",
        OUT_OF_BOUNDS,
        mentions=("ignore_mismatched_sizes",),
        after=THREE,
    ),
    row(
        "mismatch-not-allowed",
        classifier("num_labels=3"),
        TUNED | PHOTOS,
        "error mismatched-sizes-not-allowed safe",
        "RuntimeError",
        after=THREE,
    ),
    row(
        "one-output-is-regression",
        classifier("num_labels=1"),
        BACKBONE | PHOTOS,
        "error head-too-small safe",
        None,
        mentions=("regression",),
        after=THREE,
    ),
    row(
        "names-in-another-order",
        classifier(
            "id2label=names, label2id={v: k for k, v in names.items()}", "names = {0: 'bee', 1: 'ant', 2: 'cat'}"
        ),
        BACKBONE | PHOTOS,
        "error id2label-misnames safe",
        mentions=("bee",),
        after=RIGHT,
    ),
    row(
        "names-keyed-from-one",
        classifier(f"id2label={FROM_ONE}"),
        BACKBONE | PHOTOS,
        "error id2label-misnames safe",
        after=RIGHT,
    ),
    row(
        "names-with-background",
        classifier("num_labels=4, id2label=dict(enumerate(['background', *names]))", NAMES),
        BACKBONE | PHOTOS,
        "error id2label-misnames safe",
        after=RIGHT,
    ),
    row(
        "names-swapped",
        classifier("id2label={'ant': 0, 'bee': 1, 'cat': 2}"),
        BACKBONE | PHOTOS,
        "error id2label-misnames safe",
        None,
        after=RIGHT,
    ),
    row(
        "keyed-from-one-without-names",
        classifier(f"id2label={FROM_ONE}", labels='batch["kind"]'),
        BACKBONE | with_metadata([0, 1, 2]),
        "error id2label-misnames safe",
        mentions=("KeyError",),
        after=RIGHT,
    ),
    row(
        "labels-and-keys-from-one",
        classifier(f"id2label={FROM_ONE}", labels='batch["kind"]'),
        BACKBONE | with_metadata([1, 2, 3], "csv"),
        "error head-too-small safe",
        OUT_OF_BOUNDS,
        after={"head": 4, "names": named("LABEL_0", *ABC)},
    ),
    row(
        "label-without-a-name",
        classifier(f"id2label={BY_INDEX}", labels='batch["kind"]'),
        BACKBONE | with_metadata([0, 1, 2, 7]),
        "error stray-label none",
        OUT_OF_BOUNDS,
        mentions=("7", "metadata.jsonl"),
    ),
    row(
        "ignored-by-the-classifier",
        classifier(f"id2label={BY_INDEX}", labels='batch["kind"]'),
        BACKBONE | with_metadata([0, 1, 2, -100]),
        "clean",
        count=3,
    ),
    row(
        "encoded-column",
        classifier(
            f"id2label={BY_INDEX.replace('ant', 'elk')}",
            'data = data.class_encode_column("kind")',
            labels='batch["kind"]',
        ),
        BACKBONE | with_metadata(["elk", "bee", "cat"]),
        "error id2label-misnames safe",
        after={"names": named("bee", "cat", "elk")},
    ),
    row(
        "column-cast-to-names",
        classifier(
            "num_labels=2", f'data = data.cast_column("kind", ClassLabel(names={list(ABC)}))', labels='batch["kind"]'
        ),
        BACKBONE | with_metadata(ABC),
        "error head-too-small safe",
        OUT_OF_BOUNDS,
        after=THREE,
    ),
    row(
        "shifted-by-map",
        classifier(
            f"id2label={BY_INDEX}",
            'data = data.map(lambda sample: {"kind": sample["kind"] - 1})',
            labels='batch["kind"]',
        ),
        BACKBONE | with_metadata([1, 2, 3]),
        "clean",
        before=THREE,
        count=3,
    ),
    row(
        "shifted-by-batched-map",
        classifier(
            f"id2label={BY_INDEX}",
            'data = data.map(lambda b: {"kind": [k + 1 for k in b["kind"]]}, batched=True)',
            labels='batch["kind"]',
        ),
        BACKBONE | with_metadata([0, 1, 2]),
        "error ids-start-at-one unsafe",
        OUT_OF_BOUNDS,
        after=THREE,
    ),
    row(
        "filtered-by-label",
        classifier("num_labels=2", 'data = data.filter(lambda sample: sample["label"] < 2)'),
        BACKBONE | PHOTOS,
        "clean",
        opaque=True,
        count=2,
    ),
    row(
        "count-under-another-name",
        classifier("num_classes=3"),
        TUNED | PHOTOS,
        "error count-argument-unknown safe",
        "TypeError",
        after=THREE,
    ),
    row(
        "config-ignores-num-classes",
        classifier("config=config", 'config = hf.AutoConfig.from_pretrained("base", num_classes=3)'),
        BACKBONE | PHOTOS,
        "error head-too-small safe",
        OUT_OF_BOUNDS,
        mentions=("num_classes",),
        after=THREE,
    ),
    row(
        "count-on-the-config",
        classifier("config=config", CONFIG + "config.num_labels = 2"),
        BACKBONE | PHOTOS,
        "error head-too-small safe",
        OUT_OF_BOUNDS,
        after=THREE,
    ),
    row(
        "later-count-wipes-the-names",
        classifier("config=config", CONFIG + f"config.id2label = {BY_INDEX}\nconfig.num_labels = 4"),
        BACKBONE | PHOTOS,
        "warning count-and-names-disagree safe",
        before={"names": named(*(f"LABEL_{n}" for n in range(4)))},
        after=RIGHT,
        also=("head-too-large",),
    ),
    row(
        "later-names-decide",
        classifier("config=config", CONFIG + f"config.num_labels = 7\nconfig.id2label = {BY_INDEX}"),
        BACKBONE | PHOTOS,
        "clean",
        before=RIGHT,
        count=3,
    ),
    row(
        "names-assigned-after-loading",
        classifier(after=f"model.config.id2label = {BY_INDEX}"),
        TUNED | PHOTOS,
        "error head-too-large safe",
        "Error",
        mentions=("id2label",),
        after=RIGHT,
    ),
    row(
        "wrong-count-assigned-after-loading",
        classifier("num_labels=3", after="model.config.num_labels = 4"),
        BACKBONE | PHOTOS,
        "error count-set-after-loading safe",
        "Error",
        after=THREE,
    ),
    row(
        "renamed-after-loading",
        classifier("num_labels=3", after=f"model.config.id2label = {BY_INDEX}"),
        BACKBONE | PHOTOS,
        "clean",
        before=RIGHT,
        count=3,
    ),
    row(
        "head-replaced-with-its-count",
        classifier(after="model.classifier[1] = torch.nn.Linear(8, 3)\nmodel.config.num_labels = 3"),
        RESNET | PHOTOS,
        "clean",
    ),
    row(
        "weights-in-an-own-loss",
        classifier("num_labels=3", after=OWN_LOSS, trainer="Weighted"),
        BACKBONE | PHOTOS,
        "error class-weight-length none",
        "weight tensor",
    ),
    row(
        "parsed-arguments",
        classifier("num_labels=options.classes", load=PARSED),
        BACKBONE | PHOTOS,
        "error head-too-small safe",
        OUT_OF_BOUNDS,
        args=("--", "--folder", "photos/train"),
        after=THREE,
    ),
    row(
        "validation-lacks-a-class",
        classifier(FROM_NAMES, NAMES, validation="test"),
        BACKBONE | PHOTOS | folders("photos/test", "ant", "cat"),
        "clean",
        before={"eval_labels": [0, 2]},
        count=3,
    ),
    row(
        "one-call-for-each-split",
        classifier(FROM_NAMES, NAMES, load=APART, validation="test"),
        BACKBONE | PHOTOS | folders("photos/test", "ant", "cat"),
        "error split-categories-differ none",
        before={"eval_labels": [0, 1]},
    ),
    row(
        "folder-in-another-case",
        classifier(FROM_NAMES, NAMES, validation="test"),
        BACKBONE | PHOTOS | folders("photos/test", "ant", "Cat"),
        "error folder-spelt-two-ways none",
        mentions=("Cat",),
        before={"head": 4},
    ),
    row(
        "class-folder-holds-a-split-word",
        classifier(FROM_NAMES, NAMES),
        BACKBONE | folders("photos", "beaker", "train_set", "training shoe"),
        "error name-taken-for-split none",
        before={"head": 2},
    ),
    row(
        "picture-holds-a-split-word",
        classifier("num_labels=3"),
        BACKBONE
        | folders("photos", *ABC)
        | {f"photos/{name}/train_1.png": Image.new("RGB", (32, 32)) for name in ABC[:2]},
        "error name-taken-for-split none",
        before={"labels": [0, 1]},
    ),
    row(
        "hidden-folders",
        classifier(FROM_NAMES, NAMES),
        BACKBONE | PHOTOS | folders("photos/train", ".cache", "__MACOSX"),
        "clean",
        before=RIGHT,
        count=3,
    ),
    row(
        "uneven-depth",
        classifier("num_labels=3"),
        BACKBONE | PHOTOS | folders("photos/train/ant", "more"),
        "error no-label-column none",
        "KeyError",
    ),
    row(
        "one-class-folder",
        classifier("num_labels=2"),
        BACKBONE | folders("photos/train", "ant"),
        "error no-label-column none",
        "KeyError",
    ),
]

# Detection
DETECTORS = {
    name: checkpoint(architecture, name, processor, tuple("vwxyz"))
    for name, architecture, processor in (
        ("detr", "DetrForObjectDetection", "DetrImageProcessor"),
        ("yolos", "YolosForObjectDetection", "YolosImageProcessor"),
        ("conditional_detr", "ConditionalDetrForObjectDetection", "ConditionalDetrImageProcessor"),
        ("rt_detr", "RTDetrForObjectDetection", "RTDetrImageProcessor"),
    )
}
BOXES = """
import torchvision
processor = hf.AutoImageProcessor.from_pretrained("base")
class Boxes(torchvision.datasets.CocoDetection):
    def __getitem__(self, index):
        image, objects = super().__getitem__(index)
        {change}
        target = {{"image_id": self.ids[index], "annotations": objects}}
        inputs = processor(images=image, annotations=target, return_tensors="pt")
        return {{key: value[0] for key, value in inputs.items()}}
data = {{name: Boxes("images", name + ".json") for name in ("train", "val")}}
categories = {{key: entry["name"] for key, entry in data["train"].coco.cats.items()}}
"""
COLLATE = """
def collate(samples):
    return {"pixel_values": torch.stack([s["pixel_values"] for s in samples]), "labels": [s["labels"] for s in samples]}
"""
IN_METADATA = """
processor = hf.AutoImageProcessor.from_pretrained("base")
def prepare(batch):
    targets = []
    for objects in batch["objects"]:
        pairs = zip(objects["category"], objects["bbox"])
        found = [{"category_id": kind, "bbox": box, "area": 99} for kind, box in pairs]
        targets.append({"image_id": 1, "annotations": found})
    return processor(images=batch["image"], annotations=targets, return_tensors="pt")
data = load_dataset("imagefolder", data_dir="photos").with_transform(prepare)
"""


def detector(arguments, after="", change="", load=None, **options):
    model = f'model = hf.AutoModelForObjectDetection.from_pretrained("base", {arguments}, {ALLOW})'
    parts = [IMPORTS, load or BOXES.format(change=change), COLLATE, model, after]
    return "\n".join([*parts, training(more=", data_collator=collate", **options)])


def boxes(kind, train=ABC, val=None):
    files = {"train.json": coco(train), "val.json": coco(val or train), "images/a.jpg": Image.new("RGB", (64, 64))}
    return DETECTORS[kind] | files


def boxes_in_metadata(*kinds):
    rows = [{"category": [], "bbox": []}, {"category": list(kinds), "bbox": [[4, 4, 20, 20]] * len(kinds)}]
    lines = [json.dumps({"file_name": f"{number}.png", "objects": objects}) for number, objects in enumerate(rows)]
    pictures = {f"photos/train/{number}.png": Image.new("RGB", (64, 64)) for number in range(2)}
    return DETECTORS["detr"] | pictures | {"photos/train/metadata.jsonl": "\n".join(lines)}


FROM_ZERO, SPARSE = list(enumerate(ABC)), [(4, "ant"), (17, "bee"), (60, "cat")]
BOTH = "id2label=categories, label2id={name: key for key, name in categories.items()}"
WITH_PLACEHOLDER = {"head": 4, "labels": [1, 2, 3], "names": named("LABEL_0", *ABC)}
REMAP = 'objects = [{**one, "category_id": {4: 0, 17: 1, 60: 2}[one["category_id"]]} for one in objects]'
DETECTION = [
    row("no-object-is-not-counted", detector(BOTH), boxes("detr", FROM_ZERO), "clean", before=RIGHT, count=3),
    row("one-class-with-id-zero", detector("num_labels=1"), boxes("detr", FROM_ZERO[:1]), "clean", count=1),
    row("spare-indices", detector("num_labels=91"), boxes("detr", SPARSE), "clean", count=91),
    row(
        "sparse-ids-remapped",
        detector(f"id2label={BY_INDEX}", change=REMAP),
        boxes("rt_detr", SPARSE),
        "clean",
        before=RIGHT,
        count=3,
    ),
    row(
        "last-class-is-no-object",
        detector("num_labels=3"),
        boxes("yolos"),
        "error head-too-small safe",
        mentions=("cat", "no object"),
        before={"head": 3, "labels": [1, 2, 3]},
        after={"head": 4},
    ),
    row(
        "names-keyed-by-their-ids",
        detector(BOTH),
        boxes("detr"),
        "error head-too-small safe",
        mentions=("cat", "id2label"),
        after=WITH_PLACEHOLDER,
    ),
    row(
        "count-and-typed-names",
        detector(f"num_labels=3, id2label={FROM_ONE}"),
        boxes("conditional_detr"),
        "error head-too-small safe",
        OUT_OF_BOUNDS,
        after=WITH_PLACEHOLDER,
    ),
    row(
        "sparse-ids-in-denoising",
        detector("num_labels=len(categories)"),
        boxes("rt_detr", SPARSE),
        "error head-too-small safe",
        "index out of range in self",
        mentions=("embedding",),
        after={"head": 61},
    ),
    row(
        "sparse-ids-with-names",
        detector("id2label=categories"),
        boxes("detr", SPARSE),
        "error head-too-small safe",
        OUT_OF_BOUNDS,
        after={"head": 61},
    ),
    row(
        "names-count-from-zero",
        detector(f"id2label={BY_INDEX}"),
        boxes("rt_detr"),
        "error sparse-ids unsafe",
        OUT_OF_BOUNDS,
        after=RIGHT,
    ),
    row(
        "names-left-one-off",
        detector("id2label={0: 'ant', 1: 'bee', 2: 'cat', 3: 'background'}"),
        boxes("detr"),
        "error id2label-misnames safe",
        after=WITH_PLACEHOLDER,
    ),
    row(
        "validation-has-other-ids",
        detector("num_labels=4", validation="val"),
        boxes("detr", ABC, ABC[::-1]),
        "error split-categories-differ unsafe",
    ),
    row(
        "softmax-count-after-loading",
        detector("num_labels=5", "model.config.num_labels = 4"),
        boxes("detr"),
        "error count-set-after-loading safe",
        "weight tensor",
        after={"head": 4},
    ),
    row(
        "denoising-count-after-loading",
        detector("num_labels=5", "model.config.num_labels = 4"),
        boxes("rt_detr"),
        "error count-set-after-loading safe",
        "must match the size",
        after={"head": 4},
    ),
    row(
        "sigmoid-count-after-loading",
        detector("num_labels=5", "model.config.num_labels = 4"),
        boxes("conditional_detr"),
        "warning count-set-after-loading safe",
        before={"head": 5},
        after={"head": 4},
    ),
    row(
        "detector-head-replaced",
        detector("num_labels=3", "model.class_labels_classifier = torch.nn.Linear(32, 5)\nmodel.config.num_labels = 4"),
        boxes("detr"),
        "clean",
        opaque=True,
    ),
    row(
        "boxes-in-metadata",
        detector("num_labels=3", load=IN_METADATA),
        boxes_in_metadata(1, 2, 3),
        "error head-too-small safe",
        mentions=("no object",),
        after={"head": 4},
    ),
]

# Segmentation
MASKS = """
processor = {processor}
class Tiles(torch.utils.data.Dataset):
    paths = sorted(glob.glob("masks/*.png"))
    def __len__(self):
        return len(self.paths)
    def __getitem__(self, index):
        inputs = processor(Image.new("RGB", (64, 64)), Image.open(self.paths[index]){convert}, return_tensors="pt")
        return {{key: value[0] for key, value in inputs.items()}}
data = {{"train": Tiles()}}
"""
IN_COLUMNS = """
processor = hf.AutoImageProcessor.from_pretrained("base")
paths = sorted(glob.glob("masks/*.png"))
tiles = Dataset.from_dict({"image": paths, "label": paths})
tiles = tiles.cast_column("image", Picture()).cast_column("label", Picture())
tiles.set_transform(lambda b: processor([one.convert("RGB") for one in b["image"]], b["label"], return_tensors="pt"))
data = {"train": tiles}
"""
SPLIT_MASKS = """
def collate(samples):
    lists = {key: [sample[key] for sample in samples] for key in ("mask_labels", "class_labels")}
    return {"pixel_values": torch.stack([sample["pixel_values"] for sample in samples]), **lists}
"""


def segmenter(arguments, options="", after="", convert="", load=None, task="SemanticSegmentation"):
    processor = f'hf.AutoImageProcessor.from_pretrained("base", {options})'.replace(", )", ")")
    model = f'model = hf.AutoModelFor{task}.from_pretrained("base", {arguments}, {ALLOW})'
    collate = ", data_collator=collate" * (task == "UniversalSegmentation")
    parts = [IMPORTS, load or MASKS.format(processor=processor, convert=convert), SPLIT_MASKS, model, after]
    return "\n".join([*parts, training(more=collate)])


def mask2former(arguments, options=""):
    return segmenter(arguments, options, task="UniversalSegmentation")


def tiles(values, kind="segformer", mode="L", **options):
    architecture, processor = {
        "segformer": ("SegformerForSemanticSegmentation", "SegformerImageProcessor"),
        "upernet": ("UperNetForSemanticSegmentation", "SegformerImageProcessor"),
        "mask2former": ("Mask2FormerForUniversalSegmentation", "Mask2FormerImageProcessor"),
    }[kind]
    files = {f"masks/{number}.png": mask(values, mode, 64) for number in range(2)}
    return checkpoint(architecture, kind, processor, tuple("vwxyz"), **options) | files


NAMED, REDUCE = f"id2label={BY_INDEX}", "do_reduce_labels=True"
WITH_BACKGROUND = "id2label={0: 'background', 1: 'ant', 2: 'bee'}"
REDUCED = {"head": 3, "labels": [0, 1, 2, 255]}
SEGMENTATION = [
    row(
        "all-from-the-checkpoint",
        segmenter("use_safetensors=True"),
        tiles([0, 1, 2, 3, 4], do_reduce_labels=True),
        "error first-class-ignored unsafe",
        after={"labels": [0, 1, 2, 3, 4]},
    ),
    row("void-in-masks", segmenter(NAMED), tiles([0, 1, 2, 255], mode="P"), "clean", before=REDUCED, count=3),
    row("reduced", segmenter(NAMED, REDUCE), tiles([0, 1, 2, 3]), "clean", before=REDUCED, count=3),
    row(
        "reduced-by-the-checkpoint",
        segmenter(NAMED),
        tiles([0, 1, 2, 3], do_reduce_labels=True),
        "clean",
        before=REDUCED,
        count=3,
    ),
    row(
        "reduced-by-attribute",
        segmenter(NAMED, after="processor.do_reduce_labels = True"),
        tiles([0, 1, 2, 3]),
        "clean",
        before=REDUCED,
        count=3,
    ),
    row(
        "background-reduced",
        segmenter(WITH_BACKGROUND, REDUCE),
        tiles([0, 1, 2]),
        "error first-class-ignored unsafe",
        before={"labels": [0, 1, 255]},
        after=THREE,
    ),
    row(
        "background-reduced-by-the-checkpoint",
        segmenter(WITH_BACKGROUND),
        tiles([0, 1, 2], do_reduce_labels=True),
        "error first-class-ignored unsafe",
        mentions=("preprocessor_config.json",),
        after=THREE,
    ),
    row(
        "background-reduced-last-class-absent",
        segmenter("id2label={0: 'background', 1: 'ant', 2: 'bee', 3: 'cat'}", REDUCE),
        tiles([0, 1, 2]),
        "error background-reduced unsafe",
        before={"labels": [0, 1, 255]},
        after={"labels": [0, 1, 2]},
    ),
    row(
        "masks-from-one",
        segmenter(NAMED),
        tiles([1, 2, 3]),
        "error ids-start-at-one unsafe",
        OUT_OF_BOUNDS,
        after=THREE,
    ),
    row(
        "background-not-counted",
        segmenter("num_labels=3"),
        tiles([0, 1, 2, 3]),
        "error head-too-small safe",
        OUT_OF_BOUNDS,
        after={"head": 4},
    ),
    row(
        "background-not-named",
        segmenter(NAMED),
        tiles([0, 1, 2, 3]),
        "error stray-label none",
        OUT_OF_BOUNDS,
        mentions=("do_reduce_labels",),
    ),
    row(
        "old-spelling",
        segmenter(NAMED, "reduce_labels=True"),
        tiles([0, 1, 2, 3]),
        "error reduce-labels-not-read safe",
        OUT_OF_BOUNDS,
        after=REDUCED,
    ),
    row(
        "old-spelling-in-the-checkpoint",
        segmenter(NAMED),
        tiles([0, 1, 2], reduce_labels=True),
        "clean",
        before=THREE,
        count=3,
    ),
    row(
        "black-and-white",
        segmenter("num_labels=1"),
        tiles([0, 255]),
        "error binary-mask-255 unsafe",
        before={"labels": [0, 255]},
        after={"labels": [0, 1]},
    ),
    row("one-sigmoid", segmenter("num_labels=1"), tiles([0, 1]), "clean", count=1),
    row(
        "one-output-refused",
        segmenter("num_labels=1"),
        tiles([0, 1], "upernet"),
        "error head-too-small safe",
        "greater than one",
        after={"head": 2},
    ),
    row(
        "another-ignore-value",
        segmenter(f"{NAMED}, semantic_loss_ignore_index=0"),
        tiles([0, 1, 2, 255]),
        "error ignore-value-mismatch unsafe",
        OUT_OF_BOUNDS,
    ),
    row(
        "palette-read-as-grey",
        segmenter(NAMED, convert='.convert("L")'),
        tiles([0, 1, 2], mode="P"),
        "error palette-read-as-grey none",
        OUT_OF_BOUNDS,
    ),
    row(
        "colour-masks",
        segmenter(NAMED),
        tiles([(0, 0, 0), (200, 0, 0)], mode="RGB"),
        "error multichannel-masks none",
        "Error",
    ),
    row(
        "segmenter-count-after-loading",
        segmenter("num_labels=5", after=f"model.config.id2label = {BY_INDEX}"),
        tiles([0, 1, 2]),
        "warning count-set-after-loading safe",
        before={"head": 5},
        after=RIGHT,
    ),
    row(
        "masks-in-a-column",
        segmenter("num_labels=2", load=IN_COLUMNS),
        tiles([0, 1, 2]),
        "error head-too-small safe",
        OUT_OF_BOUNDS,
        after=THREE,
    ),
    row(
        "query-masks",
        mask2former(NAMED, "ignore_index=255"),
        tiles([0, 1, 2, 255], "mask2former"),
        "clean",
        before=THREE,
        count=3,
    ),
    row(
        "query-masks-reduced",
        mask2former(NAMED, f"ignore_index=255, {REDUCE}"),
        tiles([0, 1, 2, 3], "mask2former"),
        "clean",
        before=THREE,
        count=3,
    ),
    row(
        "query-masks-last-is-no-object",
        mask2former("num_labels=3", "ignore_index=0"),
        tiles([0, 1, 2, 3], "mask2former"),
        "error head-too-small safe",
        mentions=("no object",),
        before={"labels": [1, 2, 3]},
        after={"head": 4},
    ),
    row(
        "query-masks-void-not-ignored",
        mask2former(NAMED),
        tiles([0, 1, 2, 255], "mask2former"),
        "error ignore-value-mismatch unsafe",
        "Error",
        after=THREE,
    ),
    row(
        "query-masks-reduced-alone",
        mask2former(NAMED, REDUCE),
        tiles([0, 1, 2, 3], "mask2former"),
        "error reduce-labels-without-ignore safe",
        "must be provided",
        after=THREE,
    ),
    row(
        "query-masks-void-reduced",
        mask2former(NAMED, f"ignore_index=255, {REDUCE}"),
        tiles([0, 1, 2, 3, 255], "mask2former"),
        "error stray-label none",
        OUT_OF_BOUNDS,
        mentions=("254",),
    ),
    row(
        "query-masks-first-class-lost",
        mask2former(NAMED, f"ignore_index=0, {REDUCE}"),
        tiles([0, 1, 2, 3], "mask2former"),
        "error ignore-value-mismatch unsafe",
        before={"labels": [1, 2]},
        after=THREE,
    ),
]

GROUPS = {"transformers": CLASSIFIERS + DETECTION + SEGMENTATION}
