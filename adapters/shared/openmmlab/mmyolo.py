"""What mmyolo 0.6 adds to MMDetection's datasets. None of it changes a label."""

from __future__ import annotations

DATASETS = {
    "YOLOv5CocoDataset": "CocoDataset",
    "YOLOv5VOCDataset": "VOCDataset",
    "YOLOv5DOTADataset": "DOTADataset",
    "YOLOv5CrowdHumanDataset": "CrowdHumanDataset",
}
"""Each with the class of MMDetection or mmrotate that loads its labels."""
MIXIN = "BatchShapePolicyDataset"
"""The class that each of them derives from first."""
TRANSFORMS = frozenset(
    "YOLOv5KeepRatioResize LetterResize YOLOv5HSVRandomAug YOLOv5RandomAffine PPYOLOERandomDistort PPYOLOERandomCrop "
    "YOLOv5CopyPaste RemoveDataElement RegularizeRotatedBox Polygon2Mask Mosaic9 YOLOv5MixUp YOLOXMixUp".split()
)
