"""Installs adapters of other packages, for a run of `adapt` in a process of its own."""

import json
import os
import subprocess
import sys

from projects import FIXTURES, write

EXAMPLE = FIXTURES / "release-1" / "tagger"
ROWS = "image,label\na.jpg,1\nb.jpg,2\nc.jpg,3\n"
TREES = {"trees.yaml": (EXAMPLE / "trees.yaml").read_text(), "train.csv": ROWS, "val.csv": ROWS}
TAGGER = (EXAMPLE / "tagger_adapter.py").read_text()


def install(name, source):
    """Into `.site` of the working folder, as pip would."""
    files = {
        f"{name}_adapter.py": source,
        f"{name}-1.dist-info/METADATA": f"Name: {name}\nVersion: 1\n",
        f"{name}-1.dist-info/entry_points.txt": f"[classadapt.adapters]\n{name} = {name}_adapter:ADAPTER\n",
    }
    write(".site", files)


def with_plugins(*words):
    variables = {**os.environ, "PYTHONPATH": os.path.abspath(".site")}
    command = [sys.executable, "-B", "-m", "classadapt.cli", *words]
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)


def results_with_plugins(*words):
    return json.loads(with_plugins("check", "--format", "json", *words).stdout)["results"]
