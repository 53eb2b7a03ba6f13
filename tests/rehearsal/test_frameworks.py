"""The real trainers, as they are started for a GPU. Nothing is read first, so all is learnt from the run."""

import pytest
from harness import python_of
from projects import bases, boxes, masks, yolo
from rehearsals import ROWS, expect, program, rehearsed
from rows import detectron2, mmseg, ultralytics, yolo_nas

pytestmark = pytest.mark.frameworks
ABC = ("a", "b", "c")
RUNNER = """from mmengine.config import Config
from mmengine.runner import Runner
config = Config.fromfile("config.py")
config.work_dir = "work"
config.train_dataloader.update(num_workers=2, persistent_workers=True)
Runner.from_cfg(config).train()
"""
RECORDS = """def records():
    objects = [{"bbox": [4, 4, 50, 50], "bbox_mode": 0, "category_id": own} for own in %s]
    return [{"file_name": "data/images/a.jpg", "height": 64, "width": 64, "image_id": 1, "annotations": objects}]
DatasetCatalog.register("food_train", records)
"""
SMALL = "\ncfg.SOLVER.IMS_PER_BATCH, cfg.SOLVER.MAX_ITER, cfg.INPUT.MIN_SIZE_TRAIN = 2, 3, (64,)"
YOLO = """import os
from ultralytics import YOLO
plain = dict(mosaic=0, scale=0, translate=0)
YOLO("%s.yaml").train(data=os.path.abspath("data.yaml"), imgsz=64, batch=4, epochs=2, device=%r, **plain)
"""
NAS_LOADING = """from super_gradients.training.transforms import transforms as t
from super_gradients.training.utils.collate_fn import DetectionCollateFN
STEPS = [t.DetectionPaddedRescale((96, 96)), t.DetectionTargetsFormatTransform((96, 96), output_format="LABEL_CXCYWH")]
"""
LIGHTNING = """
import lightning as L
class Learner(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Linear(2, 3)
    def training_step(self, batch, number):
        return F.cross_entropy(self.net(batch[0]), batch[1] - 1)
    def validation_step(self, batch, number):
        self.log("accuracy", (self.net(batch[0]).argmax(1) == batch[1] - %d).float().mean())
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)
trainer = L.Trainer(accelerator="gpu", devices=2, strategy="ddp", precision="16-mixed", max_epochs=2)
trainer.fit(Learner(), DataLoader(rows(%s), batch_size=4), DataLoader(rows([1, 2, 3]), batch_size=4))
"""
TRAINER = """
from transformers import Trainer, TrainingArguments, ViTConfig, ViTForImageClassification
def samples(labels):
    return [dict(pixel_values=torch.rand(3, 16, 16), labels=label) for label in labels]
sizes = dict(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
sizes.update(image_size=16, patch_size=8)
arguments = TrainingArguments("out", fp16=True, eval_strategy="epoch", per_device_train_batch_size=4, report_to=[])
model = ViTForImageClassification(ViTConfig(num_labels=3, **sizes))
Trainer(model, arguments, train_dataset=samples(%s), eval_dataset=samples(%s)).train()
"""
THREE = "[0, 1, 2] * 4"


def detecting(count):
    text = f"_base_ = ['base/retinanet.py', 'base/boxes.py']\nmodel = dict(bbox_head=dict(num_classes={count}))\n"
    text += f"train_dataloader = val_dataloader = dict(dataset=dict(metainfo=dict(classes={ABC})))\n"
    return {**bases(), **boxes(ABC), "config.py": text, "train.py": RUNNER}


def segmenting(train, val):
    tail = "train_cfg = dict(max_iters=4, val_interval=2)"
    return {**bases(), **masks(train, val), "config.py": mmseg.config(tail=tail), "train.py": RUNNER}


def registered(labels):
    return boxes(ABC) | {"train.py": detectron2.script(f"{detectron2.COUNT}3{SMALL}", RECORDS % labels, test="()")}


def yolo_project(device, model="yolo26n"):
    data = "train: data/images/train\nval: data/images/val\n" + ultralytics.ABC
    return yolo([(0, 1), (2,)] * 2) | {"data.yaml": data, "train.py": YOLO % (model, device)}


def nas(count):
    script = yolo_nas.script(options=", transforms=STEPS", head=count, loss=count)
    script = script.replace('"batch_size": 1', '"batch_size": 2, "collate_fn": DetectionCollateFN()')
    return yolo_nas.SOUND | {"train.py": NAS_LOADING + script.replace('"lr_mode"', '"max_epochs": 1, "lr_mode"')}


PROJECTS = {
    "mmdet": ("openmmlab", detecting(3), "clean"),
    "mmdet, one short": ("openmmlab", detecting(2), "head-too-small", "background"),
    "mmseg": ("openmmlab", segmenting((0, 1, 2, 255), (0, 1, 2)), "clean", "validation"),
    "mmseg, stray": ("openmmlab", segmenting((0, 1, 2, 7), (0, 1, 2)), "stray-label", "data/masks/train/a.png"),
    "mmseg, stray in validation": (
        "openmmlab",
        segmenting((0, 1, 2), (0, 1, 7)),
        "stray-label",
        "data/masks/val/a.png",
    ),
    "Detectron2": ("detectron2", registered([0, 1, 2]), "clean"),
    "Detectron2, from one": ("detectron2", registered([1, 2, 3]), "ids-start-at-one", "background"),
    "Ultralytics": ("ultralytics", yolo_project(0), "clean", "validation"),
    "Ultralytics, older, two GPUs": (
        "ultralytics-old",
        yolo_project([0, 1], "yolov8n"),
        "clean",
    ),
    "super-gradients": ("yolo-nas", nas(3), "clean"),
    "super-gradients, one short": ("yolo-nas", nas(2), "head-too-small"),
    "Lightning": ("torch-libraries", program(ROWS, LIGHTNING % (1, "[1, 2, 3] * 4")), "clean", "3 validation"),
    "Lightning, stray": (
        "torch-libraries",
        program(ROWS, LIGHTNING % (1, "[1, 2, 3] * 4 + [9]")),
        "stray-label",
        "sample 12",
    ),
    "Lightning, renumbered": (
        "torch-libraries",
        program(ROWS, LIGHTNING % (0, "[1, 2, 3] * 4")),
        "validation-numbered-differently",
    ),
    "Trainer": ("torch-libraries", program(TRAINER % (THREE, THREE)), "clean", "12 validation"),
    "Trainer, stray in validation": (
        "torch-libraries",
        program(TRAINER % (THREE, "[0, 1, 7]")),
        "stray-label",
        "validation stops",
    ),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_the_verdict(name):
    environment, files, *expected = PROJECTS[name]
    expect(rehearsed(files, environment=environment), *expected)


def test_a_label_that_the_loader_drops_comes_from_the_reading():
    files = yolo_project(0) | yolo([(0, 1), (2, 3)])
    words = [python_of("ultralytics").with_name("yolo"), "train", "data=data.yaml", "model=yolo26n.yaml", "device=0"]
    expect(rehearsed(files, *words, options=()), "stray-label", "data/labels/train/1.txt")
