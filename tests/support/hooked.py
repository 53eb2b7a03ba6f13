"""Runs programs in the environment of each framework that has a hook."""

import os
import subprocess

ENVIRONMENTS = {
    "mmengine": "openmmlab",
    "detectron2": "detectron2",
    "ultralytics": "ultralytics",
    "yolo_nas": "yolo-nas",
    "pytorch": "torch",
    "transformers": "transformers",
}


def run(*command):
    variables = {**os.environ, "OMP_NUM_THREADS": "1", "ADAPT_DEBUG": "1"}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False, timeout=900)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout
