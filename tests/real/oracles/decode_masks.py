"""What the real libraries make of masks: python decode_masks.py files FILE... | transforms NAME...

Prints JSON. For files: each decoder's count of values, or null where it gives colours or fails. For albumentations'
transforms: the values that each makes of a mask that holds only 3, 9 and 20.
"""

import json
import os
import sys

import cv2
import numpy
from torchvision.io import ImageReadMode, read_image

DECODERS = {
    "opencv": lambda path: cv2.imread(path, cv2.IMREAD_UNCHANGED),
    "opencv_grey": lambda path: cv2.imread(path, cv2.IMREAD_GRAYSCALE),
    "torchvision": lambda path: read_image(path).squeeze(0).numpy(),
    "torchvision_grey": lambda path: read_image(path, ImageReadMode.GRAY).squeeze(0).numpy(),
}
SIZE = {"height": 24, "width": 24}
REQUIRED = {
    **dict.fromkeys(("Resize", "RandomCrop", "CenterCrop", "CropNonEmptyMaskIfExists"), SIZE),
    "RandomResizedCrop": {"size": (24, 24)},
    "RandomSizedCrop": {"min_max_height": (16, 24), "size": (24, 24)},
    **{name: {"max_size": 24} for name in ("LongestMaxSize", "SmallestMaxSize")},
    "Crop": {"x_max": 24, "y_max": 24},
}


def counted(decode, path):
    try:
        pixels = decode(path)
    except RuntimeError:
        return None
    if pixels is None or pixels.ndim != 2:
        return None
    return {int(value): int(count) for value, count in zip(*numpy.unique(pixels, return_counts=True), strict=True)}


def transformed(name):
    import albumentations
    import albumentations.pytorch

    kind = getattr(albumentations, name, None) or getattr(albumentations.pytorch, name)
    transform = albumentations.Compose([kind(**REQUIRED.get(name, {}), p=1)], seed=0)
    chance = numpy.random.default_rng(0)
    image = chance.integers(0, 255, (48, 48, 3), numpy.uint8)
    image = image.astype(numpy.float32) / 255 if name == "FromFloat" else image
    masks = [transform(image=image, mask=chance.choice([3, 9, 20], (48, 48)).astype(numpy.uint8)) for _ in range(5)]
    return sorted({int(value) for both in masks for value in numpy.unique(both["mask"])})


def main():
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    kind, *items = sys.argv[1:]
    if kind == "files":
        result = {path: {name: counted(decode, path) for name, decode in DECODERS.items()} for path in items}
    else:
        result = {name: transformed(name) for name in items}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
