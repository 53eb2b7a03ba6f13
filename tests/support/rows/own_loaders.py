"""Each framework with a loader that its user wrote: right, and with the indices or the head off by one."""

import json

from PIL import Image
from projects import masks, voc

from . import Row, detectron2, mmdet, mmseg, old, yolo_nas

ABC = ("apple", "bean", "corn")
PICTURE = Image.new("RGB", (64, 64), "grey")
TABLE = {
    "data/boxes.csv": "file,name,number\n" + "".join(f"a.jpg,{name},{n}\n" for n, name in enumerate(ABC, 1)),
    "data/images/a.jpg": PICTURE,
}
SHAPES = {
    **{f"data/own/{n}.json": json.dumps({"shapes": [{"label": name}]}) for n, name in enumerate(ABC)},
    **{f"data/own/{n}.jpg": PICTURE for n in range(3)},
}
VOC = voc(ABC[:2], ABC[1:])


def registered(loop, label, count=3):
    function = f"""import csv, glob, json, xml.etree.ElementTree as ET
NAMES = {list(ABC)}
def samples():
    records = []
    for number, item in enumerate({loop[0]}):
        objects = []
        for box in {loop[1]}:
            objects.append({{"bbox": [4, 4, 40, 40], "bbox_mode": 0, "category_id": {label}}})
        records.append(dict(file_name={loop[2]}, image_id=number, height=64, width=64, annotations=objects))
    return records
DatasetCatalog.register("food_train", samples)
MetadataCatalog.get("food_train").thing_classes = NAMES
"""
    return detectron2.script(f"{detectron2.COUNT}{count}", function, test="()")


IN_CSV = ('csv.DictReader(open("data/boxes.csv"))', "[item]", '"data/images/" + item["file"]')
IN_JSON = ('glob.glob("data/own/*.json")', 'json.load(open(item))["shapes"]', 'item[:-4] + "jpg"')
IN_XML = (
    'glob.glob("data/VOC2007/Annotations/*.xml")',
    'ET.parse(item).iter("object")',
    '"data/VOC2007/JPEGImages/0.jpg"',
)
RELABELLING = """from detectron2.data import detection_utils as utils
import copy, torch
def mapper(record):
    record = copy.deepcopy(record)
    record["image"] = torch.zeros(3, 64, 64)
    for box in record["annotations"]:
        box["category_id"] = box["category_id"] + {}
    record["instances"] = utils.annotations_to_instances(record.pop("annotations"), (64, 64))
    return record
"""


def relabelled(amount):
    return detectron2.own_loader(3, "build_detection_train_loader(cfg, mapper=mapper)", RELABELLING.format(amount))


INVALID = "invalid category_id=3"
DETECTRON2 = [
    detectron2.row("own-table", registered(IN_CSV, 'int(box["number"]) - 1'), TABLE, "clean", count=3),
    detectron2.row(
        "own-table-from-one", registered(IN_CSV, 'int(box["number"])'), TABLE, "error ids-start-at-one unsafe", INVALID
    ),
    detectron2.row("own-json-files", registered(IN_JSON, 'NAMES.index(box["label"])'), SHAPES, "clean", count=3),
    detectron2.row(
        "own-json-files-from-one",
        registered(IN_JSON, 'NAMES.index(box["label"]) + 1'),
        SHAPES,
        "error loader-numbers-off none",
        INVALID,
    ),
    detectron2.row(
        "own-xml-small-head",
        registered(IN_XML, 'NAMES.index(box.find("name").text)', 2),
        VOC,
        "error head-too-small safe",
        count=3,
    ),
    detectron2.row("own-mapper-keeps-indices", relabelled(0), detectron2.PLAIN, "clean", count=3),
]

LISTING = """import csv
from mmdet.datasets import BaseDetDataset
from mmdet.registry import DATASETS
@DATASETS.register_module(force=True)
class Rows(BaseDetDataset):
    METAINFO = dict(classes={})
    def load_data_list(self):
        found = []
        for number, row in enumerate(csv.DictReader(open(self.ann_file))):
            box = dict(bbox=[4, 4, 40, 40], bbox_label={}, ignore_flag=0)
            found.append(dict(img_path=self.data_prefix["img"] + row["file"], img_id=number, instances=[box]))
        return found
"""


def listed(name, label, expect, count=3, **more):
    dataset = "type='Rows', ann_file='boxes.csv', " + mmdet.steps("LoadAnnotations")
    text = mmdet.config(None, count, dataset=dataset, tail=f"{mmdet.NO_VAL}\ncustom_imports = dict(imports=['rows'])")
    return Row(name, text, {**TABLE, "rows.py": LISTING.format(ABC, label)}, expect, **more)


BY_NAME = 'self.metainfo["classes"].index(row["name"])'
MMDET = [
    listed("own-list", BY_NAME, "clean"),
    listed("own-list-small-head", BY_NAME, "error head-too-small safe", 2, after={"heads": [3]}),
    listed("own-list-from-one", BY_NAME + " + 1", "error loader-numbers-off none"),
]

ANNOTATING = """import csv
import numpy as np
from mmdet.datasets import DATASETS, CustomDataset
@DATASETS.register_module(force=True)
class Rows(CustomDataset):
    CLASSES = {}
    def load_annotations(self, ann_file):
        found = []
        for row in csv.DictReader(open(ann_file)):
            boxes, labels = np.array([[4, 4, 40, 40]], np.float32), np.array([{}], np.int64)
            found.append(dict(filename=row["file"], width=64, height=64, ann=dict(bboxes=boxes, labels=labels)))
        return found
"""


def annotated(name, label, expect):
    dataset = "type='Rows', ann_file='data/boxes.csv'"
    text = old.det(train=dataset, val=dataset) + "custom_imports = dict(imports=['rows'])\n"
    return Row(name, text, {**TABLE, "rows.py": ANNOTATING.format(ABC, label)}, expect)


MMDET_OLD = [
    annotated("own-annotations", 'self.CLASSES.index(row["name"])', "clean"),
    annotated("own-annotations-from-one", 'self.CLASSES.index(row["name"]) + 1', "error loader-numbers-off none"),
]

SUBCLASS = """import csv
import numpy as np
from super_gradients.training.datasets import DetectionDataset
from super_gradients.training.datasets.data_formats.default_formats import XYXY_LABEL
class Rows(DetectionDataset):
    def __init__(self):
        super().__init__("data", XYXY_LABEL, input_dim=(96, 96), all_classes_list=CLASSES)
    def _setup_data_source(self):
        self.rows = list(csv.DictReader(open("data/boxes.csv")))
        return len(self.rows)
    def _load_annotation(self, sample_id):
        row = self.rows[sample_id]
        target = np.array([[4, 4, 40, 40, {}]], dtype=np.float32)
        return dict(target=target, img_path="data/images/" + row["file"], resized_img_shape=(96, 96))
"""


def subclassed(label):
    return yolo_nas.script("Rows(%s)").replace("\nsets = ", f"\n{SUBCLASS.format(label)}sets = ")


YOLO_NAS = [
    yolo_nas.row("own-dataset", subclassed('int(row["number"]) - 1'), TABLE, "clean", count=3),
    yolo_nas.row(
        "own-dataset-from-two", subclassed('int(row["number"]) + 1'), TABLE, "error loader-numbers-off none", None
    ),
]


PAIRING = """import os
from mmseg.datasets import BaseSegDataset
from mmseg.registry import DATASETS
@DATASETS.register_module(force=True)
class Pairs(BaseSegDataset):
    def load_data_list(self):
        found = []
        for name in sorted(os.listdir(self.data_prefix["img_path"])):
            mask = os.path.join(self.data_prefix["seg_map_path"], name.replace(".jpg", "_gt.png"))
            found.append(dict(
                img_path=os.path.join(self.data_prefix["img_path"], name), seg_map_path=mask, seg_fields=[],
                label_map={}, reduce_zero_label=self.reduce_zero_label))
        return found
"""


def paired(name, values, expect, real="trains", label_map="self.label_map", **more):
    text = mmseg.config(dataset="type='Pairs'", tail="custom_imports = dict(imports=['pairs'])")
    files = {**masks(values, suffix="_gt.png"), "pairs.py": PAIRING.format(label_map)}
    return Row(name, text, files, expect, real, **more)


MMSEG = [
    paired("own-list", [0, 1, 2], "clean"),
    paired("own-list-with-a-stray", [0, 1, 2, 7], "error stray-label none", "Target 7"),
    paired("own-list-with-its-own-map", [0, 1, 7], "clean", label_map="{7: 2}", opaque=True),
]

GROUPS = {"mmseg": MMSEG, "mmdet": MMDET, "mmdet-old": MMDET_OLD, "detectron2": DETECTRON2, "yolo-nas": YOLO_NAS}
