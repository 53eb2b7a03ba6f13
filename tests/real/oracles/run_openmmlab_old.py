"""Ground truth for mmseg 0.x and mmdet 2.x: python run_openmmlab_old.py CASE_DIR...

Per case: build the real model and datasets, call NumClassCheckHook if the config has it, and send every training
sample through the loss on the CPU. Prints one JSON line per case, with the fields of run_openmmlab.py.
"""

import collections
import contextlib
import io
import json
import os
import re
import sys
import types
import warnings
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="")
sys.dont_write_bytecode = True
warnings.simplefilter("ignore")

HEAD = re.compile(r"(decode|auxiliary|bbox|mask)_head(\.\d+)?$")


def run(case, result):
    import torch
    from mmcv import Config
    from mmcv.parallel import collate

    config = Config.fromfile(case["args"][0])
    if case["framework"] == "mmseg":
        from mmseg.datasets import build_dataset
        from mmseg.models import build_segmentor as build_model
    else:
        from mmdet.datasets import NumClassCheckHook, build_dataset
        from mmdet.models import build_detector as build_model

    model, dataset = build_model(config.model), build_dataset(config.data.train)
    heads = [
        module.num_classes
        for name, module in model.named_modules()
        if HEAD.search(name) and hasattr(module, "num_classes")
    ]
    result.update(head=heads[0], heads=sorted(set(heads)), classes=dataset.CLASSES)
    if "val" in config.data:
        build_dataset(config.data.val, {"test_mode": True})
    if any(hook.type == "NumClassCheckHook" for hook in config.get("custom_hooks", [])):
        loader = types.SimpleNamespace(dataset=dataset)
        NumClassCheckHook().before_train_epoch(types.SimpleNamespace(model=model, data_loader=loader))
    for index in range(len(dataset)):
        batch = {key: value.data[0] for key, value in collate([dataset[index]] * 2, 2).items()}
        labels = batch["gt_semantic_seg" if case["framework"] == "mmseg" else "gt_labels"][0]
        result["labels_seen"].update(labels.flatten().tolist())
        with torch.no_grad():
            model(**batch)
    result["outcome"] = "trains"


if __name__ == "__main__":
    for folder in [Path(arg).resolve() for arg in sys.argv[1:]]:
        result = {"case": folder.name, "outcome": "crashes", "error": None, "labels_seen": collections.Counter()}
        os.chdir(folder)
        sys.path.insert(0, str(folder))  # as with PYTHONPATH=.
        sys.modules.pop("rows", None)  # the module of an earlier case's own dataset
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                run(json.loads(Path("case.json").read_text()), result)
        except Exception as error:
            result["error"] = f"{type(error).__name__}: {' '.join(str(error).split())}"[:300]
        print(json.dumps(result), flush=True)
