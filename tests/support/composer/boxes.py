"""Detection with torchvision, from a COCO file."""

from PIL import Image
from projects import coco

from .plan import dataset_class

FAULTS = ["head too small", "head too large", "step left out"]
SMALL = "weights_backbone=None, min_size=64, max_size=64, rpn_post_nms_top_n_train=8, box_batch_size_per_image=64"
READERS = {
    "json": ["self.annotations = json.load(open(path))['annotations']"],
    "pycocotools": ["source = COCO(path)", "self.annotations = source.loadAnns(source.getAnnIds())"],
}


def add_data(plan):
    plan.choose_names(2, 4)
    plan.first_index, plan.outputs = 1, len(plan.names) + 1
    kind = plan.pick("ids", ["from one", "from zero", "sparse"])
    plan.drop_fault("step left out" if kind == "from one" else "")
    first, distance = {"from one": (1, 1), "from zero": (0, 1), "sparse": (2, 3)}[kind]
    ids = [first + index * distance for index in range(len(plan.names))]
    plan.files["train.json"] = coco(list(zip(ids, plan.names, strict=True)), [ids[index] for index in plan.samples()])
    plan.files["a.jpg"] = Image.new("RGB", (64, 64), "grey")
    label = {"from zero": "{} + 1", "sparse": "TO_LABEL[{}]"}.get(kind, "{}") if plan.fault != "step left out" else "{}"
    plan.is_silent = plan.fault == "step left out"
    plan.definitions += [f"TO_LABEL = { {own: index for index, own in enumerate(ids, 1)} }"] * ("TO_LABEL" in label)
    setup = plan.pick("reader", READERS)
    plan.imports += ["import json", "from pycocotools.coco import COCO"]
    item = [
        "boxes = torch.tensor([own['bbox'] for own in self.annotations], dtype=torch.float32)",
        "boxes[:, 2:] += boxes[:, :2]",
        f"labels = torch.tensor([{label.format('own' + str(['category_id']))} for own in self.annotations])",
        "return to_tensor(Image.open('a.jpg')), {'boxes': boxes, 'labels': labels}",
    ]
    plan.definitions.append(dataset_class("Objects", "path", setup, "1", item))
    plan.datasets.append("train_set = Objects('train.json')")
    plan.loader_options = ", collate_fn=lambda batch: tuple(zip(*batch))"


def add_model(plan):
    builder = "torchvision.models.detection.fasterrcnn_mobilenet_v3_large_fpn"
    plan.imports.append("from torchvision.models.detection.faster_rcnn import FastRCNNPredictor")
    networks = {
        "num_classes": [f"model = {builder}(num_classes={plan.count}, {SMALL})"],
        "predictor replaced": [
            f"model = {builder}({SMALL})",
            f"model.roi_heads.box_predictor = FastRCNNPredictor(1024, {plan.count})",
        ],
    }
    plan.model += [*plan.pick("detector", networks), "criterion = metric = None"]
    plan.step.append("loss = sum(model(list(images), list(labels)).values())")
