"""The shapes in which people lay a training script out."""

import json
import textwrap

IMPORTS = [
    "import os",
    "import torch",
    "import torch.nn as nn",
    "import torch.nn.functional as F",
    "import torchvision",
    "from PIL import Image",
    "from torch.utils.data import DataLoader",
    "from torchvision.transforms.functional import to_tensor",
]
PARTS = "model, criterion, metric"


def block(heading, lines):
    return [heading, *(textwrap.indent(line, "    ") for line in lines)]


def _set_up(plan):
    loaders = [f"train_loader = DataLoader(train_set, batch_size=8, shuffle=True{plan.loader_options})"]
    loaders += [f"val_loader = DataLoader(val_set, batch_size=8{plan.loader_options})"] * plan.has_validation
    return [*plan.datasets, *plan.settings, *plan.model, *loaders]


def _loops(plan):
    step = [*plan.in_the_loop, *plan.step]
    training = block("for images, labels in train_loader:", [*step, "loss.backward()", "total += loss.item()"])
    validation = block("with torch.no_grad():", block("for images, labels in val_loader:", step))
    return ["total = 0.0", *training, *validation * plan.has_validation]


def _flat(plan):
    return [*_set_up(plan), *_loops(plan)]


def _main(plan):
    body = [*_set_up(plan), *block("for epoch in range(2):", _loops(plan))]
    return [*block("def main():", body), *block("if __name__ == '__main__':", ["main()"])]


def _functions(plan):
    step = [*plan.in_the_loop, *plan.step, *block("if loss.requires_grad:", ["loss.backward()"])]
    loop = block("for number, (images, labels) in enumerate(loader):", step)
    validation = block("with torch.no_grad():", [f"run_epoch(val_loader, {PARTS})"]) * plan.has_validation
    return [
        *block(f"def run_epoch(loader, {PARTS}):", loop),
        *_set_up(plan),
        f"run_epoch(train_loader, {PARTS})",
        *validation,
    ]


def _holder(plan, base, first_lines, methods):
    """A class that keeps the model, the loss and the metric, and computes one step."""
    kept = "self.model, self.criterion, self.metric"
    made = block(f"def __init__(self, {PARTS}):", [*first_lines, f"{kept} = {PARTS}"])
    step = [f"{PARTS} = {kept}", "images, labels = batch", *plan.in_the_loop, *plan.step, "return loss"]
    return block(f"class Learner{base}:", [*made, *block("def step(self, batch):", step), *methods])


def _own_trainer(plan):
    phases = "{'train': train_loader" + ", 'val': val_loader" * plan.has_validation + "}"
    learning = block("if phase == 'train':", ["sum(losses).backward()"])
    batches = block(
        "with torch.set_grad_enabled(phase == 'train'):", ["losses = [self.step(b) for b in loaders[phase]]", *learning]
    )
    fit = block("def fit(self, loaders):", block("for phase in loaders:", batches))
    return [*_holder(plan, "", [], fit), *_set_up(plan), f"Learner({PARTS}).fit({phases})"]


def _lightning(plan):
    plan.imports.append("import lightning as L")
    methods = [
        *block("def training_step(self, batch, number):", ["return self.step(batch)"]),
        *block("def validation_step(self, batch, number):", ["self.step(batch)"]) * plan.has_validation,
        *block("def configure_optimizers(self):", ["return torch.optim.SGD(self.parameters(), lr=0.0)"]),
    ]
    trainer = (
        "L.Trainer(max_epochs=1, logger=False, enable_checkpointing=False, num_sanity_val_steps=0, barebones=True)"
    )
    fit = f"{trainer}.fit(Learner({PARTS}), train_loader{', val_loader' * plan.has_validation})"
    return [*_holder(plan, "(L.LightningModule)", ["super().__init__()"], methods), *_set_up(plan), fit]


def _several_seeds(plan):
    run = block("def run(seed):", ["torch.manual_seed(seed)", *_flat(plan)])
    return [*run, *block("for seed in (1, 2):", ["run(seed)"])]


def _generator(plan):
    moving = block("for images, labels in loader:", ["yield images, labels"])
    loops = [line.replace("in train_loader", "in batches(train_loader)") for line in _loops(plan)]
    return [*block("def batches(loader):", moving), *_set_up(plan), *loops]


STRUCTURES = {
    "flat": _flat,
    "main with epochs": _main,
    "functions": _functions,
    "own trainer": _own_trainer,
    "Lightning": _lightning,
    "several seeds": _several_seeds,
    "generator": _generator,
}


def assemble(plan):
    """Write the script, and the case.json that the oracle reads."""
    body = "\n".join(plan.pick("structure", STRUCTURES)(plan))
    imports = "\n".join(dict.fromkeys([*IMPORTS, *plan.imports]))
    definitions = "\n\n\n".join(plan.definitions)
    if plan.pick("modules", ["one", "one", "two"]) == "two":
        plan.files["parts.py"] = f"{imports}\n\n{definitions}\n"
        definitions = "from parts import *"
    plan.files["train.py"] = f"{imports}\n\n{definitions}\n\n\n{body}\n"
    plan.files["case.json"] = json.dumps({"args": ["train.py", *plan.args]})
