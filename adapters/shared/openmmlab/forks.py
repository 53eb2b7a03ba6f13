"""Copies of a toolkit, or of its engine, whose package has another name. They are known by what is in them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from ....core.adapter import Request
from ....core.workspace.location import Refusal

# A package that only extends a toolkit has some of the same folders, but takes these classes from the toolkit.
_DEFINES = (
    ("mmseg", {"models/segmentors/base.py": "BaseSegmentor", "datasets/basesegdataset.py": "BaseSegDataset"}),
    ("mmseg", {"models/segmentors/base.py": "BaseSegmentor", "datasets/custom.py": "CustomDataset"}),
    ("mmdet", {"models/detectors/base.py": "BaseDetector", "datasets/base_det_dataset.py": "BaseDetDataset"}),
    ("mmdet", {"models/detectors/base.py": "BaseDetector", "datasets/custom.py": "CustomDataset"}),
    ("mmengine", {"config/config.py": "ConfigDict", "runner/runner.py": "Runner"}),
    ("mmcv", {"utils/config.py": "ConfigDict", "runner/base_runner.py": "BaseRunner"}),
)


def _defines(request: Request, path: str, name: str) -> bool:
    with suppress(Refusal):
        return os.path.isfile(path) and bool(re.search(rf"(?m)^class {name}\b", request.files.text(path).text))
    return False


def original_of(request: Request, folder: str) -> str | None:
    """The package that the one in `folder` is a copy of."""
    if not os.path.isfile(os.path.join(folder, "__init__.py")):
        return None
    for original, classes in _DEFINES:
        if all(_defines(request, os.path.join(folder, path), name) for path, name in classes.items()):
            return original
    return None


def _roots(request: Request) -> Iterator[str]:
    """The working folder, and those above the target up to that one or to the top of its repository."""
    yield request.folder
    folder = os.path.dirname(os.path.abspath(request.target))
    while folder != request.folder and (parent := os.path.dirname(folder)) != folder:
        yield folder
        if os.path.exists(os.path.join(folder, ".git")):
            return
        folder = parent


def _forks_in(request: Request, root: str) -> dict[str, str]:
    if ("forks", root) not in request.files.memo:
        found = request.files.memo["forks", root] = dict[str, str]()
        with suppress(OSError), os.scandir(root) as entries:
            for entry in entries:
                is_renamed = entry.name.isidentifier() and all(entry.name != original for original, _ in _DEFINES)
                if is_renamed and entry.is_dir() and (original := original_of(request, entry.path)):
                    found[entry.path] = original
    return request.files.memo["forks", root]


def near(request: Request) -> dict[str, str]:
    """The folders of the renamed copies in the target's project, each with the name of its original."""
    return {path: name for root in _roots(request) for path, name in sorted(_forks_in(request, root).items())}


def aliases(request: Request) -> dict[str, str]:
    """The names that those copies are imported by, each with the name of its original."""
    return {os.path.basename(path): original for path, original in near(request).items()}
