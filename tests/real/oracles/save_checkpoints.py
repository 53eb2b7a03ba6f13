"""Saves one small model into the working folder, in each way that torch users do."""

import argparse

import torch
from safetensors.torch import save_file

model = torch.nn.ModuleDict({"head": torch.nn.ModuleDict({"cls_score": torch.nn.Linear(2, 7)})})
extras = {"args": argparse.Namespace(lr=0.1), "optimizer": torch.optim.SGD(model.parameters()).state_dict()}
for name, zipped in (("zip", True), ("legacy", False)):
    torch.save(model.state_dict(), f"bare-{name}.pth", _use_new_zipfile_serialization=zipped)
    torch.save({"model": model.state_dict(), **extras}, f"nested-{name}.pth", _use_new_zipfile_serialization=zipped)
    torch.save(model, f"whole-{name}.pth", _use_new_zipfile_serialization=zipped)
save_file(model.state_dict(), "model.safetensors")
