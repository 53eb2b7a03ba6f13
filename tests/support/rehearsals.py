"""Small programs to rehearse, and a way to do that as a user would."""

import json
import subprocess
import sys
import textwrap

from harness import faults, python_of
from projects import snapshot, write
from run_cases import mentions

IMPORTS = """import glob, os, random, sys
import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset, TensorDataset
"""
ROWS = """def rows(labels, *more):
    return TensorDataset(torch.rand(len(labels), 2), torch.tensor(labels), *map(torch.tensor, more))
"""


def program(*parts):
    return IMPORTS + "".join(textwrap.dedent(part).strip("\n") + "\n" for part in parts)


def indented(lines, depth):
    return textwrap.indent(textwrap.dedent(lines).strip("\n"), "    " * depth)


def classifier(
    labels="[0, 1, 2] * 4", loss="F.cross_entropy(net(x), y)", outputs=3, before="", step="", after="", epochs=2
):
    """`step` runs before the loss, and `after` at the end of each epoch."""
    return program(
        ROWS,
        f"net = nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, {outputs}))",
        f"loader = DataLoader(rows({labels}), batch_size=4, shuffle=True)",
        before,
        "optimizer = torch.optim.SGD(net.parameters(), lr=0.01)",
        f"for epoch in range({epochs}):\n    for x, y in loader:\n"
        f"{indented(step, 2)}\n        loss = {loss}\n        optimizer.zero_grad()\n        loss.backward()\n"
        f"        optimizer.step()\n{indented(after, 1)}",
    )


def command(*words, environment="torch", options=("--no-check",)):
    own = words or (python_of(environment), "train.py")
    return [sys.executable, "-m", "classadapt.cli", "rehearse", *options, "--", *map(str, own)]


def rehearsed(files, *words, environment="torch", options=("--no-check",)):
    """The result, with the exit status. No file may change."""
    write(".", {"train.py": files} if isinstance(files, str) else files)
    before = snapshot(".")
    own = command(*words, environment=environment, options=("--format", "json", *options))
    done = subprocess.run(own, capture_output=True, text=True, check=False)
    assert snapshot(".") == before
    (result,) = json.loads(done.stdout)["results"]
    return {**result, "status": done.returncode}


def expect(result, verdict, *words):
    """`verdict` is "clean", "unknown", "failed", or the one rule that finds a fault."""
    lines = [line for found in result["findings"] for line in (found["rule"], found["message"], *found["details"])]
    places = [f"{at['path']}:{at['line']}" for found in result["findings"] for at in found["locations"]]
    text = "\n".join([*lines, *places, result["failure"] or "", result["coverage"]])
    without_fault = "failed" if result["failure"] else "clean" if result["complete"] else "unknown"
    assert (" ".join(faults(result)) or without_fault) == verdict, text
    assert [word for word in words if not mentions(text, word)] == [], text
    has_error = any(found["severity"] == "error" for found in result["findings"])
    assert result["status"] == (1 if has_error else 2 if verdict == "failed" else 0)
