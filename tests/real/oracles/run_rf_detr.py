"""Runs training scripts for one epoch of a tiny model, with whichever rfdetr is found: `run_rf_detr.py PROJECT...`.

It prints `head` (the count that the release settles on), the `labels` and `val_labels` that its datasets give, and the
model's `names`.
"""

import runpy
import sys

import rfdetr
from perfect_scores import judge_each
from rfdetr.datasets.coco import CocoDetection

build, train, item = rfdetr.RFDETRNano, rfdetr.RFDETRNano.train, CocoDetection.__getitem__
QUICK = {"batch_size": 1, "grad_accum_steps": 1, "num_workers": 0, "tensorboard": False, "multi_scale": False}


def judge(arguments, seen):
    def noted(dataset, index):
        picture, target = item(dataset, index)
        key = {"train": "labels", "valid": "val_labels"}.get(str(dataset.root).rpartition("/")[2], "test_labels")
        seen[key] = sorted({*seen.get(key, ()), *target["labels"].tolist()})
        return picture, target

    class Tiny(build):
        def __init__(self, **options):
            super().__init__(pretrain_weights=None, resolution=64, device="cpu", **options)

        def train(self, **options):
            train(self, **options, **QUICK, device="cpu", use_ema=False, run_test=False)
            outputs = self.model.model.class_embed.weight.shape[0]
            is_by_index = isinstance(self.class_names, list)
            seen.update(head=outputs - is_by_index, names=self.class_names)

    CocoDetection.__getitem__, rfdetr.RFDETRNano = noted, Tiny
    runpy.run_path(arguments[0], run_name="__main__")


judge_each(sys.argv[1:], judge)
