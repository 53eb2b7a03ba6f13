"""Judge case folders with the real Transformers, 4 or 5: python run_transformers.py CASE_DIR...

Runs the project's own script on a copy, on the CPU, and prints one JSON line per case. A config.json without weights
gets tiny random ones, and so does a well-known name, in a folder of that name.
"head" is the count that the model was built with, "names" its id2label at the end, and "labels" and "eval_labels" the
values that it was given.
"""

# ruff: noqa: E402  (the libraries read their settings as they are imported)
import json
import os
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", TQDM_DISABLE="1")
HOME = tempfile.TemporaryDirectory()
os.environ["HF_HOME"] = HOME.name

import datasets
import torch
import torch._dynamo
import transformers
from transformers import AutoConfig, ResNetConfig, RTDetrResNetConfig, SwinConfig

ONE_LAYER = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
STAGES = {"embedding_size": 8, "hidden_sizes": [8] * 4, "depths": [1] * 4}
DECODER = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "encoder_attention_heads": 2}
DECODER |= {"decoder_attention_heads": 2, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8, "num_queries": 6}
NO_TIMM = {"use_timm_backbone": False, "backbone": None, "use_pretrained_backbone": False}
ALL_STAGES = ["stage1", "stage2", "stage3", "stage4"]
REAL_TIME = {**DECODER, "encoder_hidden_dim": 32, "encoder_in_channels": [8] * 3, "decoder_in_channels": [32] * 3}
TINY = {
    "vit": lambda: {**ONE_LAYER, "image_size": 32},
    "dinov2": lambda: {**ONE_LAYER, "image_size": 28},
    "bert": lambda: {**ONE_LAYER, "vocab_size": 8},
    "resnet": lambda: STAGES,
    "yolos": lambda: {**ONE_LAYER, "image_size": [64, 64], "num_detection_tokens": 6},
    "segformer": lambda: {**STAGES, "num_attention_heads": [1] * 4, "sr_ratios": [1] * 4, "decoder_hidden_size": 8},
    "upernet": lambda: {
        "backbone_config": ResNetConfig(**STAGES, out_features=ALL_STAGES),
        "hidden_size": 8,
        "use_auxiliary_head": False,
    },
    "detr": lambda: {**DECODER, **NO_TIMM, "backbone_config": ResNetConfig(**STAGES, out_features=["stage4"])},
    "conditional_detr": lambda: TINY["detr"](),
    "rt_detr": lambda: {**REAL_TIME, "backbone_config": RTDetrResNetConfig(**STAGES, out_indices=[2, 3, 4])},
    "d_fine": lambda: {**TINY["rt_detr"](), "decoder_layers": 2},
    "mask2former": lambda: {
        "backbone_config": SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, out_features=ALL_STAGES),
        **dict.fromkeys(("feature_size", "mask_feature_size", "hidden_dim"), 32),
        **dict.fromkeys(("encoder_feedforward_dim", "dim_feedforward", "num_queries", "train_num_points"), 8),
        "encoder_layers": 1,
        "decoder_layers": 2,
        "num_attention_heads": 2,
    },
}
PUBLISHED = {
    "facebook/dinov2-small": ("dinov2", "Dinov2Model", 2, "ViTImageProcessor"),
    "google/vit-base-patch16-224": ("vit", "ViTForImageClassification", 1000, "ViTImageProcessor"),
    "facebook/detr-resnet-50": ("detr", "DetrForObjectDetection", 91, "DetrImageProcessor"),
    "ustc-community/dfine-nano-coco": ("d_fine", "DFineForObjectDetection", 80, "RTDetrImageProcessor"),
    "nvidia/mit-b0": ("segformer", "SegformerForImageClassification", 1000, "SegformerImageProcessor"),
}
PRELOADED = (
    "Trainer AutoImageProcessor AutoModel ViTModel ViTImageProcessor SegformerModel SegformerImageProcessor DetrModel "
    "DetrImageProcessor RTDetrModel Mask2FormerModel Mask2FormerImageProcessor"
)


def stand_in_for_published(code):
    for name, (model_type, architecture, count, processor) in PUBLISHED.items():
        if name in code:
            Path(name).mkdir(parents=True)
            config = {"model_type": model_type, "architectures": [architecture], "num_labels": count}
            side = 32 if model_type == "vit" else 64
            Path(name, "config.json").write_text(json.dumps(config))
            options = {"image_processor_type": processor, "size": {"height": side, "width": side}}
            Path(name, "preprocessor_config.json").write_text(json.dumps(options))


def give_weights(path):
    saved = json.loads(path.read_text())
    model_type, (architecture,) = saved.pop("model_type"), saved.pop("architectures")
    config = AutoConfig.for_model(model_type, **{**saved, **TINY[model_type]()})
    getattr(transformers, architecture)(config).save_pretrained(path.parent)


def values_in(labels):
    if torch.is_tensor(labels):
        return set(labels.flatten().tolist())
    return {value for item in labels for value in values_in(item if torch.is_tensor(item) else item["class_labels"])}


def watch(result, models):
    finish, run = transformers.PreTrainedModel.post_init, transformers.PreTrainedModel.__call__

    def post_init(model):
        if "For" in type(model).__name__:
            result["head"] = model.config.num_labels
            models.append(model)
        finish(model)

    def call(model, *args, **kwargs):
        labels = kwargs.get("class_labels", kwargs.get("labels"))
        if model in models and labels is not None:
            key = "labels" if torch.is_grad_enabled() else "eval_labels"
            result[key] = sorted({*result[key], *values_in(labels)})
        return run(model, *args, **kwargs)

    transformers.PreTrainedModel.post_init, transformers.PreTrainedModel.__call__ = post_init, call


def script_of(target):
    if target.suffix != ".ipynb":
        return target
    cells = [cell for cell in json.loads(target.read_text())["cells"] if cell["cell_type"] == "code"]
    lines = [line for cell in cells for line in "".join(cell["source"]).splitlines() if line[:1] not in "%!"]
    target.with_suffix(".py").write_text("\n".join(lines))
    return target.with_suffix(".py")


def judge(case, scratch):
    result = {"case": case.name, "outcome": "crashes", "error": None, "head": None, "labels": [], "eval_labels": []}
    os.chdir(shutil.copytree(case, Path(scratch, "project")))
    target, *extra = json.loads(Path("case.json").read_text())["args"]
    script, models = script_of(Path(target)), []
    sys.argv = [target, *(extra[1:] if extra[:1] == ["--"] else extra)]
    sys.path.insert(0, os.getcwd())
    torch.manual_seed(0)
    stand_in_for_published(script.read_text())
    for path in list(Path().rglob("config.json")):
        give_weights(path)
    watch(result, models)
    try:
        runpy.run_path(str(script), run_name="__main__")
        result["outcome"] = "trains"
    except (Exception, SystemExit) as error:
        result["error"] = f"{type(error).__name__}: {error}"
    names = models[-1].config.id2label if models else {}
    result["names"] = {str(key): name for key, name in (names.items() if hasattr(names, "items") else enumerate(names))}
    return result


def main():
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    datasets.disable_progress_bars()
    for name in PRELOADED.split():  # once, and not for each case
        getattr(transformers, name)
    for case in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            if os.fork() == 0:  # projects share module names, so each gets a process
                report = os.fdopen(os.dup(1), "w")
                os.dup2(2, 1)
                try:
                    print(json.dumps(judge(Path(case).resolve(), scratch), sort_keys=True), file=report, flush=True)
                except Exception:
                    sys.excepthook(*sys.exc_info())
                    os._exit(1)
                os._exit(0)
            if os.wait()[1]:
                sys.exit(f"could not judge {case}")


if __name__ == "__main__":
    main()
