"""Detectron2, with yacs configs, lazy configs and scripts."""

from __future__ import annotations

from ...configs import example_folder
from ...core.adapter import Adapter, Checkout, CpuSetting, Deferred, Demo, Discovery, Fit, ModelLoader, Request
from ...core.interpreter.program import imports
from ...core.yaml.reader import is_yaml, read_mapping
from ..shared.yacs.detection import SIGNS, fit_by_keys
from .conventions import COUNTING

_TELLING_KEYS = (
    "VERSION",
    "MODEL.WEIGHTS",
    "MODEL.BACKBONE.NAME",
    "MODEL.ROI_HEADS.NAME",
    "MODEL.SEM_SEG_HEAD",
    "MODEL.ANCHOR_GENERATOR",
    "MODEL.RESNETS.DEPTH",
    "MODEL.PROPOSAL_GENERATOR",
)


def _fit(request: Request) -> Fit:
    if is_yaml(request.target):
        return fit_by_keys(request, read_mapping(request.files, request.target), _TELLING_KEYS)
    return Fit.YES if imports(request, "detectron2") else Fit.NO


_CHECKOUT = Checkout(
    markers=("detectron2/config/defaults.py",),
    stock=r"(detectron2|demo|dev|docker|docs|datasets)/|setup\.py"
    r"|tools/((lazyconfig_|lightning_|plain_)?train_net|analyze_model|benchmark|visualize_\w+|convert\S+)\.py|tools/deploy"
    r"|projects/(DeepLab|DensePose|MViTv2|Panoptic-DeepLab|PointRend|PointSup|Rethinking|TensorMask|TridentNet|ViTDet)"
    r"|configs/(Base-|COCO-|Cityscapes|Detectron1|LVIS|Misc|PascalVOC|common|new_baselines|quick_schedules)",
    edited=r"\bTRAIN: *[(\[]\s*['\"](?!coco_|keypoints_coco|lvis_|cityscapes_|voc_20|ade20k|densepose|chimpnsee)",
)
_MASK_FORMER_CHECKOUT = Checkout(
    markers=tuple(f"{package}/modeling" for package in ("mask_former", "mask2former", "maskdino", "oneformer")),
    stock=r"(demo|demo_video|datasets)/|configs/(ade20k|coco|cityscapes|mapillary|youtubevis)[\w-]*/",
    edited=r"\bTRAIN: *[(\[]\s*['\"](?!coco_2017_|ade20k_|cityscapes_fine_|mapillary_vistas_|ytvis_20)",
)


ADAPTER = Adapter(
    "detectron2",
    _fit,
    Deferred(__name__, "reading:read"),
    Deferred(__name__, "reading:RULES"),
    builds_on=("torch",),
    packages=("detectron2",),
    yaml_keys=_TELLING_KEYS,
    discovery=Discovery(SIGNS, checkouts=(_CHECKOUT, _MASK_FORMER_CHECKOUT)),
    evaluation_flags=("--eval-only",),
    logs=Deferred(__name__, "logs:signs"),
    counting=COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    cpu_settings=(CpuSetting("detectron2.engine.launch", "launch", {"num_gpus_per_machine": 1, "num_machines": 1}),),
    saved_classes=Deferred(__name__, "saved:saved_classes"),
    model_loaders=(ModelLoader("detectron2.*.get_cfg", None, "WEIGHTS"),),
    demo=Demo(example_folder("detectron2"), "train.py"),
)
