"""The metric's own `ann_file`, which is not joined to `data_root` and does not follow the dataset's."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ...core.changes import Assign, Repair
from ...core.evidence import Evidence, Stage, rule
from ...core.findings import Finding
from ...core.readers.coco import CocoFile
from ...core.space import Role, Split
from ...core.workspace.location import display_path
from ..shared.openmmlab.datasets import Dataset
from .setup import DetSetup, Evaluator

_KEYS = {Role.VALIDATION: "val_evaluator", Role.TEST: "test_evaluator"}


def evaluators_of(dataset: Dataset, split: Split) -> Iterator[Evaluator]:
    """The metrics of a split that read an annotation file of their own."""
    config, source = dataset.config, split.source
    if split.role not in _KEYS or not isinstance(source, CocoFile):
        return
    kinds = ("CocoPanopticMetric",) if source.panoptic else ("CocoMetric", "LVISMetric", "RotatedCocoMetric")
    for metric in config.each(_KEYS[split.role]):
        setting = config.setting((*metric, "ann_file"))
        if config.type_of(*metric) in kinds and isinstance(setting.value, str):
            right = os.path.join(*(str(dataset.argument(key).value or "") for key in ("data_root", "ann_file")))
            latest = max(config.rank((*dataset.address, key)) for key in ("data_root", "ann_file"))
            evaluated = CocoFile(config.path(setting.value), source.panoptic)
            yield Evaluator(split.role, setting, evaluated, source, right, config.rank(setting.address) < latest)


@rule(Stage.CONFIG)
def evaluator_file(evidence: Evidence[DetSetup]) -> Iterator[Finding]:
    """`val_evaluator.ann_file` is not the validation set's annotation file.

    It is a key of its own, so it keeps the base config's path when the dataset is overridden, and `data_root` is not
    put before it. If that file is missing, the validation loop cannot be built. If it exists, predictions are scored
    against other images and classes.

    Safe repair: give it the validation set's file.
    """

    def is_wrong(evaluator: Evaluator) -> bool:
        evaluated, wanted = (evidence.censuses.get(source) for source in (evaluator.source, evaluator.dataset_source))
        return evaluator.left_behind or bool(evaluated and evaluated.is_missing and wanted and wanted.read)

    wrong = [evaluator for evaluator in evidence.setup.evaluators if is_wrong(evaluator)]
    for first in [evaluator for evaluator in wrong if evaluator.role is Role.VALIDATION][:1]:
        twins = [e for e in evidence.setup.evaluators if e in wrong or e.setting.value == first.setting.value]
        yield Finding(
            "error",
            f"{first.setting} is {first.setting.value!r}, but the validation set is "
            f"{display_path(first.dataset_source.path)}",
            ["training stops with FileNotFoundError or, if that file exists, validates on the wrong labels"],
            first.setting.locate(),
            [Repair(f"set it to {first.right!r}", tuple(Assign(e.setting.address, e.right) for e in twins))],
            accounts_for=[evaluator.source for evaluator in wrong],
        )
