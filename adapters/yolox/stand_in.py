"""What YOLOX's own classes do about classes and files, as code for the interpreter.

It stands in for each file of the package that is not at hand, and is never run.
"""

from __future__ import annotations

from .conventions import DEFAULT_COUNT, STOCK_VOC_CLASSES

PATH = "<yolox>"
CODE = f"""
import os
import xml.etree.ElementTree
import pycocotools.coco
import yolox


class BaseExp:
    def __init__(self):
        self.seed = self.dataset = None
        self.output_dir = "YOLOX_outputs"

    def merge(self, cfg_list):
        yolox.merge_pairs(self, cfg_list)

    def get_model(self):
        self.model = yolox.YOLOX(None, yolox.YOLOXHead(self.num_classes))
        return self.model

    def get_dataset(self, cache=False, cache_type=None):
        return yolox.data.COCODataset(self.data_dir, self.train_ann)

    def get_data_loader(self, batch_size, is_distributed, no_aug=False, cache_img=None):
        if self.dataset is None:
            self.dataset = self.get_dataset(cache=False, cache_type=cache_img)
        return yolox.DataLoader(self.dataset)

    def get_eval_dataset(self, **options):
        return yolox.data.COCODataset(self.data_dir, self.test_ann if options.get("testdev") else self.val_ann)

    def get_eval_loader(self, batch_size, is_distributed, testdev=False, legacy=False):
        return yolox.DataLoader(self.get_eval_dataset(testdev=testdev, legacy=legacy))

    def get_evaluator(self, batch_size, is_distributed, testdev=False, legacy=False):
        loader = self.get_eval_loader(batch_size, is_distributed, testdev=testdev)
        return yolox.COCOEvaluator(loader, num_classes=self.num_classes)

    def get_trainer(self, args):
        return yolox.Trainer(self, args)

    def __getattr__(self, name):
        return yolox.other_setting(name)


class Exp(BaseExp):
    def __init__(self):
        super().__init__()
        self.num_classes = {DEFAULT_COUNT}
        self.data_dir = None
        self.exp_name = "yolox_base"
        self.train_ann = "instances_train2017.json"
        self.val_ann = "instances_val2017.json"
        self.test_ann = "instances_test2017.json"


class COCODataset(yolox.Dataset):
    def __init__(self, data_dir=None, json_file="instances_train2017.json", name=None, img_size=None, preproc=None,
                 cache=False, cache_type=None):
        self.data_dir = os.path.join(yolox.get_yolox_datadir(), "COCO") if data_dir is None else data_dir
        self.preproc = preproc
        self.coco = pycocotools.coco.COCO(os.path.join(self.data_dir, "annotations", json_file))


VOC_CLASSES = {STOCK_VOC_CLASSES!r}


class AnnotationTransform:
    def __init__(self, class_to_ind=None, keep_difficult=True):
        names = yolox.data.datasets.voc_classes.VOC_CLASSES
        self.class_to_ind = class_to_ind or dict(zip(names, range(len(names))))
        self.keep_difficult = keep_difficult


class VOCDetection(yolox.Dataset):
    def __init__(self, data_dir, image_sets=(("2007", "trainval"), ("2012", "trainval")), img_size=None, preproc=None,
                 target_transform=None, dataset_name=None, cache=False, cache_type=None):
        self.preproc, self.target_transform = preproc, target_transform or AnnotationTransform()
        for year, split in image_sets:
            folder = os.path.join(data_dir, "VOC" + year)
            for line in open(os.path.join(folder, "ImageSets", "Main", split + ".txt")):
                xml.etree.ElementTree.parse(os.path.join(folder, "Annotations", line.strip() + ".xml"))
"""
