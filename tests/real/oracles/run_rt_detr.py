"""Sends projects through a checkout of RT-DETR v2, D-FINE or DEIM: `run_rt_detr.py CHECKOUT PROJECT...`.

The checkout loads each config, and builds its smallest stock model with that config's class settings. It prints `head`,
the `labels` at the loss, the `ap` of perfect predictions, and what predicting the `last_output` does.
"""

import copy
import importlib
import os
import sys

import torch
from perfect_scores import as_trained, average_precision, centred, judge_each, perfect_outputs

CHECKOUT, *FOLDERS = sys.argv[1:]
sys.path.insert(0, CHECKOUT)
MODULES = ("RTDETRTransformerv2", "RTDETRCriterionv2", "RTDETRPostProcessor")
FAMILIES = {
    "rtdetrv2/rtdetrv2_r18vd_120e_coco.yml": ("src", MODULES),
    "dfine/dfine_hgnetv2_n_coco.yml": ("src", ("DFINETransformer", "DFINECriterion", "DFINEPostProcessor")),
    "deim_dfine/deim_hgnetv2_n_coco.yml": ("engine", ("DFINETransformer", "DEIMCriterion", "PostProcessor")),
}
(STOCK,) = (name for name in FAMILIES if os.path.exists(f"{CHECKOUT}/configs/{name}"))
PACKAGE, OWN_MODULES = FAMILIES[STOCK]
core = importlib.import_module(f"{PACKAGE}.core")
utils, workspace = core.yaml_utils, core.workspace
KEYS = ("num_classes", "remap_mscoco_category")


def merged(target, updates):
    """`load_config` keeps its default dict between calls, so each gets a new one."""
    own = utils.merge_dict(utils.load_config(target, {}), utils.parse_cli(updates))
    config = {
        key: value for key, value in utils.load_config(f"{CHECKOUT}/configs/{STOCK}", {}).items() if key not in KEYS
    }
    config.update({key: own[key] for key in KEYS if key in own}, eval_spatial_size=None)
    for theirs, ours in zip(MODULES, OWN_MODULES, strict=True):
        config[ours].update(own.get(theirs, {}))
    for backbone in ("PResNet", "HGNetv2"):
        config.get(backbone, {})["pretrained"] = False
    for key in ("train_dataloader", "val_dataloader"):
        config[f"{key}_set"] = {**own[key]["dataset"], "transforms": None}
    return config


def judge(arguments, seen):
    config = merged(arguments[0], [word for word in arguments if "=" in word])

    def create(name):
        return workspace.create(name, utils.merge_config(copy.deepcopy(config), inplace=False))

    def sample(key):
        target = create(f"{key}_set").load_item(0)[1]
        return {"labels": target["labels"], "boxes": centred(target["boxes"])}

    target = sample("train_dataloader")
    model, criterion, scorer = (create(config[key]) for key in ("model", "criterion", "postprocessor"))
    seen.update(head=model.decoder.num_classes, labels=sorted(set(target["labels"].tolist())))
    criterion(model.train()(torch.rand(2, 3, 256, 256), [target] * 2), [target] * 2)
    sample("val_dataloader")
    size, scored = torch.tensor([[64, 64]]), config["val_dataloader_set"]["ann_file"]
    if scored.endswith(".json"):
        objects = as_trained(target["labels"], config["train_dataloader_set"]["ann_file"], scored)
        seen["ap"] = average_precision(scorer(perfect_outputs(*objects, seen["head"], spare=0), size)[0], scored)
    try:
        scorer(perfect_outputs(**target, outputs=seen["head"], spare=seen["head"] - 1), size)
        seen["last_output"] = "fine"
    except KeyError as error:
        seen["last_output"] = f"KeyError: {error}"


judge_each(FOLDERS, judge)
