"""From a dataset's name, through the checkout's own catalog, to its labels."""

from __future__ import annotations

import difflib
import os
from dataclasses import replace

from ...core.adapter import Request
from ...core.effects import SplitEffects, crash
from ...core.interpreter.modelling import Class, Function, Raised, get_attribute
from ...core.numbering import NamePosition
from ...core.readers.coco import CocoFile
from ...core.readers.voc import VocFiles
from ...core.space import Role, Setting, Split, Unread, unread_labels
from ...core.values import Const, Map, Unknown, UnknownValueError, Value, descend, plain
from ...core.workspace.location import Problem, Refusal, display_path
from ...core.workspace.wording import quoted
from ..shared.heads import LAST_ANNOTATION_WINS
from ..shared.yacs.setup import Fault, YacsSetup
from .checkout import BenchmarkConfig
from .coco import coco_steps
from .names import own_names, stock_names
from .voc import voc_loader

_KEY_ERROR = crash("training stops with a KeyError when it comes to that image")
_GAP = crash("evaluation stops with a KeyError once a class that this file lacks is predicted")


def _catalog(config: BenchmarkConfig) -> Value:
    setting = config.setting(("PATHS_CATALOG",))
    path = setting.value or (config.package and os.path.join(config.package, "config", "paths_catalog.py"))
    if setting.unknown or not path:
        return setting.unknown or Unknown("the checkout's paths_catalog.py was not found; run adapt from its root")
    return config.module_scope(config.machine.path(str(path))).get("DatasetCatalog") or Unknown(
        f"{path} has no DatasetCatalog"
    )


def _refused(catalog: Class, name: str, setting: Setting, stop: Raised) -> Fault:
    entries, getter = catalog.find("DATASETS"), catalog.find("get")
    known = [str(key) for key in entries.entries] if isinstance(entries, Map) else []
    where = display_path(stop.span.source.path)
    if name in known and stop.kind != "KeyError":
        words = getter.tested_words() if isinstance(getter, Function) else []
        details = [
            'training stops with "Dataset not available"',
            f"DatasetCatalog.get picks the loader by one of these words in the name: {quoted(words)}",
            f"put the right word into the name, both here and in {where}",
        ]
        return Fault(f"{where} has no loader for {name!r}", details, [*setting.locate(), stop.span.locate()])
    problem = f"its entry lacks {stop.message}" if name in known else f"DatasetCatalog has {quoted(reversed(known), 8)}"
    near = [] if name in known else difflib.get_close_matches(name, known, n=1)
    advice = f"did you mean {near[0]!r}? If not, add" if near else "correct the name, or add"
    details = [problem, f"training stops with a {stop.kind}", f"{advice} it to DATASETS in {where}"]
    return Fault(f"{setting} names {name!r}, but {where} has no usable entry for it", details, setting.locate())


def _split(request: Request, config: BenchmarkConfig, split: Split, answer: Value) -> Split:
    def given(*address: str) -> str:
        return str(plain(descend(answer, address) or Unknown(f"DatasetCatalog gives no {address[-1]}", answer.origin)))

    is_training, factory = split.role is Role.TRAIN, given("factory")
    if factory == "COCODataset":
        source = CocoFile(config.machine.path(given("args", "ann_file")), needs_iscrowd=True)
        steps = coco_steps(config, None if split.role is Role.TEST else request.census(source))
        split = split if os.path.exists(source.path) else replace(split, names=stock_names(split.key))
        on = SplitEffects(_KEY_ERROR, missing_class=None if is_training else _GAP, repeated_ids=LAST_ANNOTATION_WINS)
        return replace(split, source=source, steps=steps, on=on)
    if factory != "PascalVOCDataset":
        from .own_dataset import own_split

        return own_split(request, config, replace(split, names=own_names(config, answer)), factory, answer)
    loader, folder = voc_loader(config), config.machine.path(given("args", "data_dir"))
    files = VocFiles(
        os.path.join(folder, "Annotations"),
        os.path.join(folder, "ImageSets", "Main", given("args", "split") + ".txt"),
        lowers_names=loader.lowers_names,
        skips_difficult=is_training and loader.skips_difficult,
    )
    on = SplitEffects(unlisted_label=None if loader.skips_unlisted else _KEY_ERROR)
    return replace(split, names=loader.names, source=files, steps=(NamePosition(loader.names.values),), on=on)


def add_splits(request: Request, setup: YacsSetup, config: BenchmarkConfig) -> None:
    """Add each dataset that the config names, as the checkout's catalog resolves it."""
    named = setup.dataset_names(("DATASETS", "TRAIN"), Role.TRAIN)
    if not named:
        setup.unread += [] if setup.unread else [Unread("this config names no training set; check one that does")]
        return
    named += setup.dataset_names(("DATASETS", "TEST"), Role.VALIDATION if config.validates else Role.TEST)
    try:
        catalog = _catalog(config)
    except Refusal as refusal:
        message = f"{refusal} (it is the PATHS_CATALOG)"
        raise Refusal(Problem(message, refusal.problem.missing_path or "")) from None
    call = config.machine.outside_call()
    for name, role, setting in named:
        split = Split(role, name, None)
        answer = config.machine.attempt(
            lambda name=name: call.invoke(get_attribute(call.frame, catalog, "get", call.span), Const(name))
        )
        try:
            if isinstance(catalog, Unknown):
                raise UnknownValueError(catalog)
            if not isinstance(answer, Raised):
                split = _split(request, config, split, answer)
            elif role is not Role.TEST and isinstance(catalog, Class):
                setup.unavailable.append(_refused(catalog, name, setting, answer))
        except UnknownValueError as gap:
            if role is not Role.TEST:
                setup.unread.append(unread_labels(role, f"the labels of {name}", gap.unknown))
            split = replace(split, names=own_names(config, answer))
        setup.splits.append(split)
