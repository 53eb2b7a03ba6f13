"""The layout of Cityscapes, in which each image has several pictures side by side and only one of them is its mask."""

from __future__ import annotations

import os
from itertools import islice

from ..census import LabelSource
from ..readers.listing import files_below
from ..readers.masks import MaskFiles
from ..workspace.location import Refusal, display_path

_TRAIN_IDS, _RAW_IDS, _INSTANCES = "_labelTrainIds.png", "_labelIds.png", "_instanceIds.png"
_SAMPLE = 64


def masks_in(folder: str) -> MaskFiles | None:
    """The folder's masks, if it has that layout."""
    names = list(islice(files_below(folder), _SAMPLE))
    suffix = next((end for end in (_TRAIN_IDS, _RAW_IDS) if any(name.endswith(end) for name in names)), None)
    return MaskFiles(folder, suffix, folder, suffix) if suffix else None


def refuse_unconverted(source: LabelSource) -> None:
    """Raise Refusal for the files of the download, whose ids are not the ones that are trained on."""
    if not isinstance(source, MaskFiles) or source.mask_suffix != _RAW_IDS:
        return
    if any(os.path.isfile(path.removesuffix(_RAW_IDS) + _INSTANCES) for path, _ in islice(source.files(), 1)):
        raise Refusal(
            f"{display_path(source.masks)} holds Cityscapes' labels as downloaded, with ids from 0 to 33. Training "
            "uses 19 classes, from the labelTrainIds masks; make them with your framework's converter, such as "
            "tools/dataset_converters/cityscapes.py, or with csCreateTrainIdLabelImgs of cityscapesScripts"
        )
