"""Ground truth for mmrotate: python run_mmrotate.py CASE_DIR...

It runs the oracle of the MMDetection release that the installed mmrotate is built on.
"""

import collections.abc
import multiprocessing.dummy
import runpy
from pathlib import Path


def keep_anchors_on_cpu():
    """0.3 passes the device where later releases of mmdet 2.x take the type of number."""
    from mmrotate.core import RotatedAnchorGenerator

    grid = RotatedAnchorGenerator.grid_priors
    RotatedAnchorGenerator.grid_priors = lambda generator, sizes, device: grid(generator, sizes, device=device)


def score_in_threads():
    """The metric would start four interpreters for each case."""
    from mmrotate.evaluation.functional import mean_ap

    mean_ap.get_context = lambda kind: multiprocessing.dummy


if __name__ == "__main__":
    collections.Sequence = collections.abc.Sequence  # 1.0.0rc1 imports it from where Python 3.9 had it
    import mmrotate.datasets
    import mmrotate.models

    is_old = mmrotate.__version__.startswith("0.")
    if is_old:
        keep_anchors_on_cpu()
    else:
        score_in_threads()
    name = "run_openmmlab_old.py" if is_old else "run_openmmlab.py"
    runpy.run_path(str(Path(__file__).with_name(name)), run_name="__main__")
