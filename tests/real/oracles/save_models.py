"""Save models with the real libraries into the working folder: python save_models.py KIND FOLDER

Prints, for each file, the names that the library itself gives after loading it again, or else the count.
"""

import contextlib
import json
import os
import sys

import torch

NAMES = [f"bird {letter}" for letter in "lkjihgfedcbä"]


def libraries():
    import lightning
    import timm
    import transformers

    config = transformers.ViTConfig(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8, id2label=dict(enumerate(NAMES))
    )
    transformers.ViTForImageClassification(config).save_pretrained("vit")
    loaded = transformers.AutoConfig.from_pretrained("vit").id2label
    yield "vit", [loaded[index] for index in range(len(loaded))]

    model = timm.create_model("test_resnet", num_classes=len(NAMES))
    timm.models._hub.save_for_hf(model, "timm", model_config={"label_names": NAMES}, safe_serialization=True)
    yield "timm", timm.create_model("local-dir:timm").pretrained_cfg["label_names"]

    class Module(lightning.LightningModule):
        def __init__(self, class_names):
            super().__init__()
            self.save_hyperparameters()
            self.fc = torch.nn.Linear(4, len(class_names))

    trainer = lightning.Trainer(logger=False)
    trainer.strategy.connect(Module(NAMES))
    trainer.save_checkpoint("named.ckpt")
    yield "named.ckpt", Module.load_from_checkpoint("named.ckpt").hparams.class_names

    torch.save(model.state_dict(), "bare.pth")
    torch.save({"model": model.state_dict(), "classes": NAMES}, "old.pth", _use_new_zipfile_serialization=False)
    yield from [("bare.pth", model.get_classifier().out_features), ("old.pth", NAMES)]


def ultralytics():
    os.environ.update(YOLO_CONFIG_DIR=os.getcwd(), YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
    from ultralytics import YOLO
    from ultralytics.nn.tasks import DetectionModel

    model = DetectionModel("yolo26n.yaml", nc=len(NAMES))
    model.names, model.args = dict(enumerate(NAMES)), {}
    torch.save({"model": model, "train_args": {}}, "best.pt")
    yield "best.pt", list(YOLO("best.pt").names.values())
    for form, options in (("onnx", {"simplify": False}), ("torchscript", {})):
        exported = YOLO("best.pt")
        yield str(exported.export(format=form, imgsz=32, **options)), list(exported.names.values())


def mmcv():
    from mmcv.runner import load_checkpoint, save_checkpoint

    model = torch.nn.Linear(4, len(NAMES))
    model.CLASSES = tuple(NAMES)
    save_checkpoint(model, "epoch_1.pth")
    yield "epoch_1.pth", load_checkpoint(model, "epoch_1.pth")["meta"]["CLASSES"]


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    with contextlib.redirect_stdout(sys.stderr):
        saved = dict(globals()[sys.argv[1]]())
    print("\n" + json.dumps(saved))
