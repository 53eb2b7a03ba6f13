"""Plain PyTorch scripts. The script is the config, and its loss or its model's family decides the convention."""

from __future__ import annotations

from ...configs import example_folder
from ...core.adapter import Adapter, Counting, CpuSetting, Deferred, Demo, Discovery, Fit, ModelLoader, Request
from ...core.interpreter.program import imported_packages
from ...core.space import Background
from ..shared.torch_reader import TRAINING_CALLS

_PACKAGES = ("torch", "torchvision", "timm")
_COUNTING = Counting(
    "num_classes",
    Background.NONE,
    "In PyTorch, N classes need N outputs and labels from 0 to N-1. torchvision's R-CNN and SSD need N + 1 outputs and "
    "labels from 1, since 0 is background.",
)

_ONE_CPU = {"accelerator": "cpu", "devices": 1, "strategy": "auto", "num_nodes": 1, "precision": 32, "gpus": None}
_CPU_SETTINGS = (
    CpuSetting("lightning.pytorch.trainer.trainer", "Trainer.__init__", _ONE_CPU),
    CpuSetting("pytorch_lightning.trainer.trainer", "Trainer.__init__", _ONE_CPU),
    CpuSetting("lightning.fabric.fabric", "Fabric.__init__", _ONE_CPU),
    CpuSetting("timm.models._factory", "create_model", {"pretrained": False}),
    CpuSetting("segmentation_models_pytorch.encoders", "get_encoder", {"weights": None}),
)


def _fit(request: Request) -> Fit:
    is_torch = any(level.intersection(_PACKAGES) for level in imported_packages(request))
    return Fit.FALLBACK if is_torch else Fit.NO


ADAPTER = Adapter(
    "torch",
    _fit,
    Deferred(__name__, "reading:read"),
    Deferred(__name__, "reading:RULES"),
    packages=_PACKAGES,
    discovery=Discovery(signs=(r"\.backward\(", r"\.fit\(", "train_one_epoch"), calls=TRAINING_CALLS),
    logs=Deferred(__name__, "logs:signs"),
    counting=_COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    cpu_settings=_CPU_SETTINGS,
    saved_classes=Deferred(__name__, "reading:saved_classes"),
    model_loaders=(
        ModelLoader("torch.*.load", 0, "f"),
        ModelLoader("torch.hub.load", 2, "path"),
        ModelLoader("safetensors.*.load_file", 0, "filename"),
        ModelLoader("onnxruntime.*.InferenceSession", 0, "path_or_bytes"),
        ModelLoader("cv2.*.readNetFromONNX", 0, "onnxFile"),
        ModelLoader("cv2.*.readNet", 0, "model"),
        *(ModelLoader(f"openvino.*.{name}", 0, "model") for name in ("read_model", "compile_model")),
        *(ModelLoader(f"{name}.*.Interpreter", 0, "model_path") for name in ("tensorflow", "tflite_runtime")),
        ModelLoader("timm.*.create_model", 4, "checkpoint_path"),
        ModelLoader("lightning.*.load_from_checkpoint", 0, "checkpoint_path"),
        ModelLoader("pytorch_lightning.*.load_from_checkpoint", 0, "checkpoint_path"),
    ),
    demo=Demo(example_folder("torch"), "train.py"),
)
