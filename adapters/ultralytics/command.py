"""What a training run is asked to do, from the `yolo` command's words, YOLOv5's flags, or a script."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import PurePath
from typing import Literal

from ...core.adapter import Request
from ...core.interpreter.modelling import (
    Bound,
    Call,
    Function,
    Instance,
    Library,
    Model,
    Native,
    allowing_any,
    dumped_document,
    entries_of,
    models_in,
    written_text,
)
from ...core.interpreter.program import Program, is_program
from ...core.space import Unread
from ...core.values import Const, Entry, Map, Outside, Symbol, Unknown, UnknownValueError, Value, pairs_of, plain
from ...core.workspace.location import Location, Refusal, display_path
from ...core.workspace.source import Source
from ...core.yaml.plain import parse_data
from ...core.yaml.reader import parse_yaml, read_mapping
from ..shared.omegaconf import override_value
from . import releases
from .conventions import is_checkpoint
from .saved import data_of, resumed_checkpoint
from .yolov5_checkout import is_yolov5_root, is_yolov5_script, yolov5_root

_HARMLESS_OPTIONS = (
    "mode epochs time patience batch imgsz save save_period cache device workers project name exist_ok pretrained "
    "cls_remap optimizer verbose seed deterministic rect cos_lr close_mosaic resume amp fraction profile freeze "
    "multi_scale compile channels_last overlap_mask mask_ratio dropout val split save_json save_hybrid conf iou "
    "half quantize dnn plots nms source vid_stride stream_buffer visualize augment agnostic_nms retina_masks embed "
    "save_frames save_txt save_conf save_crop show_labels show_conf show_boxes line_width format keras optimize int8 "
    "dynamic simplify opset workspace lr0 lrf momentum weight_decay warmup_epochs warmup_momentum warmup_bias_lr dis "
    "box cls cls_pw dfl pose kobj rle angle dlog dgrad dlam nbs hsv_h hsv_s hsv_v degrees translate scale shear "
    "perspective flipud fliplr bgr mosaic mixup cutmix copy_paste copy_paste_mode auto_augment erasing crop_fraction "
    "tracker label_smoothing save_dir augmentations end2end max_det show"
)
_LABEL_STATE = frozenset({"labels", "cls", "dataset", "data", "names", "nc", "train_loader", "test_loader", "classes"})
_SUFFIXES = {
    "-sem": "semantic",
    "-seg": "segment",
    "-cls": "classify",
    "-pose": "pose",
    "-obb": "obb",
    "-depth": "depth",
}
_TASKS = ("detect", *_SUFFIXES.values())
_HEADS = {"semantic": "semantic", "segment": "segment", "pose": "pose", "obb": "obb", "classify": "classify"}
_MODEL_CLASSES = ("YOLO", "RTDETR", "YOLOWorld", "YOLOv10")
_YOLOV5_FLAGS = (
    "--data",
    "--weights",
    "--single-cls",
    "--img",
    "--imgsz",
    "--epochs",
    "--batch-size",
    "--batch",
    "--cfg",
    "--resume",
)
_VAL_FLAGS = ("--task", "--conf-thres", "--iou-thres", "--save-json", "--save-txt")


@dataclass
class YoloCommand:
    """The options that training is started with.
    `folder` is the working folder of the training run. `root` is set for YOLOv5: it is the repository's.
    """

    options: Map
    folder: str
    version: tuple[int, ...]
    is_version_known: bool = False
    root: str | None = None
    datasets_dir: str | None = None
    document: Value | None = None
    """The data file's content, if the script itself writes it."""
    own_paths: set[str] = field(default_factory=set[str])
    unread: list[Unread] = field(default_factory=list[Unread])

    def has(self, change: releases.Version) -> bool:
        """Whether training has what came with that release. YOLOv5 has none of it."""
        return self.version >= change and not self.root

    @property
    def validates(self) -> bool:
        """Whether it scores a saved model, and trains nothing."""
        return getattr(self.options.get("mode"), "value", None) in ("val", "benchmark")

    def option(self, name: str) -> object:
        """Raises UnknownValueError."""
        value = self.options.get(name)
        return None if value is None else plain(value)

    def task(self, request: Request) -> str | None:
        """None if nothing says which it is."""
        with suppress(UnknownValueError):
            if (task := self.option("task")) in _TASKS:
                return str(task)
            model = str(self.option("model") or "")
            with suppress(Refusal):
                head = (
                    read_mapping(request.files, request.files.path(model, self.folder)).get("head")
                    if model.endswith(".yaml")
                    else None
                )
                last = str(plain(head)[-1][-2]).lower() if head else ""
                if named := next((task for word, task in _HEADS.items() if word in last), None):
                    return named
            stem, parts = PurePath(model).stem, PurePath(model).parts
            named = (task for suffix, task in _SUFFIXES.items() if suffix in stem or task in parts)
            return next(named, "detect" if stem.startswith(("yolo", "rtdetr")) else None)
        return None


def yolov5_options(args: Sequence[str], script: str = "") -> Map:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--data")
    parser.add_argument("--single-cls", action="store_true")
    parser.add_argument("--resume", nargs="?", const=True)
    # Without the script, flags that only val.py has tell it from train.py.
    validates = os.path.basename(script) == "val.py" or any(word.partition("=")[0] in _VAL_FLAGS for word in args)
    if validates:
        parser.add_argument("--weights", dest="model")
    try:
        given = vars(parser.parse_known_args(args)[0])
    except argparse.ArgumentError as error:
        raise Refusal(f"the training command's arguments cannot be parsed: {error}") from None
    given["mode"] = "val" if validates else None
    folder = os.path.basename(os.path.dirname(os.path.abspath(script)))
    given["task"] = folder if script and folder in ("segment", "classify") else None
    return Map({key: Entry(Const(value, Outside("the command line"))) for key, value in given.items() if value})


def command_options(args: Sequence[str]) -> Map:
    """The words after `yolo`. Spaces around `=` are allowed there."""
    options, origin = Map(), Outside("the command line")
    for word in "\0".join(args).replace("\0=", "=").replace("=\0", "=").split("\0"):
        key, has_value, text = word.lstrip("-").rstrip(",").partition("=")
        if has_value:
            value = Const(text, origin) if key in ("data", "model", "cfg") else override_value(text, origin)
            options.entries[key] = Entry(Const(None, origin) if text.lower() == "none" else value)
        elif key in ("single_cls", "resume"):
            options.entries[key] = Entry(Const(True, origin))
        elif key in (*_TASKS, "train", "val", "benchmark"):
            options.entries["task" if key in _TASKS else "mode"] = Entry(Const(key, origin))
    return options


def _settings_folders() -> list[str]:
    if chosen := os.environ.get("YOLO_CONFIG_DIR"):
        return [os.path.join(chosen, "Ultralytics"), chosen]
    home = os.path.expanduser("~")
    folders = [os.environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config")]
    folders += [os.path.join(home, "AppData", "Roaming"), os.path.join(home, "Library", "Application Support")]
    return [os.path.join(folder, "Ultralytics") for folder in folders]


def _stored_datasets_dir(request: Request, version: releases.Version) -> str | None:
    """The settings file changed from YAML to JSON somewhere in 8.2."""
    kinds: list[Literal["json", "yaml"]] = ["json"] if version >= (8, 2) else []
    if version < (8, 3):
        kinds.append("yaml")
    for kind, folder in product(kinds, _settings_folders()):
        with suppress(Refusal, KeyError):
            text = request.files.text(os.path.join(folder, f"settings.{kind}")).text
            return str((pairs_of(parse_data(text, kind)) or {})["datasets_dir"])
    return None


def _add_callback(call: Call) -> Value:
    """A callback gets the trainer, and with it the datasets."""
    function = call.required(1, "func")
    code = function.function if isinstance(function, Bound) else function
    is_harmless = (
        not code.changed_attributes() & _LABEL_STATE if isinstance(code, Function) else isinstance(code, Symbol)
    )
    call.allow("event")
    if not is_harmless:
        call.machine.note_gap(Unknown("this callback may change them", call.span))
    return Const(None)


class _YoloScript:
    def __init__(self, request: Request, command: YoloCommand) -> None:
        self.command = command
        self.trainings: list[tuple[Call, Map]] = []
        """Each call of `train`, with its options and those of its model."""
        self.validations: list[tuple[Map, str]] = []
        """The options of each call of `val`, and its folder."""
        self.trained: set[Value] = set()
        """The arguments with which the trained models were made."""
        models: dict[str, Model] = {"settings.update": self._settings, **dict.fromkeys(_MODEL_CLASSES, self._model)}
        self.program = Program(request, [Library(("ultralytics", "roboflow"), models_in(["ultralytics"], models))])

    def _settings(self, call: Call) -> Value:
        call.allow_any()
        if entry := entries_of(call, 0).get("datasets_dir"):
            self.command.datasets_dir = call.machine.path(str(plain(entry.value)))
        return Const(None)

    def _model(self, making: Call) -> Value:
        given = {name: entry for place, name in enumerate(("model", "task")) if (entry := making.entry(place, name))}
        making.allow("verbose", 2)
        model = Instance(None, Map(), making.span)
        weights: dict[str, Entry] = {}
        methods: dict[str, Model] = {
            "train": lambda call: self._train(call, given),
            "val": allowing_any(lambda call: self._validate(call, {**given, **weights})),
            "load": lambda call: self._load(call, model, weights),
            **dict.fromkeys(("to", "cuda", "cpu", "eval", "half"), allowing_any(lambda call: model)),
            "add_callback": _add_callback,
        }
        model.members.entries.update((name, Entry(Native(method))) for name, method in methods.items())
        model.members.rest = Symbol("ultralytics.YOLO()", making.span)
        return model

    def _load(self, call: Call, model: Instance, weights: dict[str, Entry]) -> Value:
        if entry := call.entry(0, "weights"):
            weights["model"] = entry
        return model

    def _train(self, call: Call, given: dict[str, Entry]) -> Value:
        call.allow(f"data task model single_cls classes cfg {_HARMLESS_OPTIONS}")
        if call.args:
            call.machine.note_gap(Unknown("your own trainer class may change them", call.span))
        call.machine.mark_training()
        self.trained.update(entry.value for entry in given.values())
        options = Map({**call.kwargs, **given})
        if not self.trainings:
            command = self.command
            command.options, command.folder = options, call.machine.folder
            command.options.rest = call.rest
            with suppress(UnknownValueError):
                path = call.machine.path(str(command.option("data")))
                command.document = dumped_document(call, path)
                if command.document is None and (text := written_text(call, path)) is not None:
                    command.document = parse_yaml(Source(path, text.encode(errors="replace")))
                    command.unread.append(
                        Unread(f"the script writes {display_path(path)}, so what it would write was checked", (), False)
                    )
        self.trainings.append((call, options))
        return Symbol("ultralytics.results()", call.span)

    def _validate(self, call: Call, given: dict[str, Entry]) -> Value:
        self.validations.append((Map({**call.kwargs, **given, "mode": Entry(Const("val"))}), call.machine.folder))
        return Symbol("ultralytics.results()", call.span)

    def _differs(self, options: Map, request: Request) -> bool:
        """From the first run. The file of a model that was trained before does not tell its task."""
        first, later = self.command, replace(self.command, options=options)
        data = {str(getattr(run.options.get("data"), "value", "")) for run in (first, later)}
        return len(data) > 1 or len({run.task(request) for run in (first, later)} - {None}) > 1

    def _also_validated(self, request: Request) -> Iterator[Unread]:
        """Saved models that a training script scores as well. It may write them first, so they are not compared."""
        for options, folder in self.validations:
            model = options.get("model")
            path = request.files.path(str(model.value), folder) if isinstance(model, Const) else ""
            if model not in self.trained and os.path.isfile(path) and is_checkpoint(path):
                name = display_path(path)
                message = (
                    f"the script also validates {name}, which was not compared; `adapt diff {name} DATA` does that"
                )
                yield Unread(message, matters=False)

    def run(self, request: Request) -> None:
        self.program.run(request.args)
        command = self.command
        command.own_paths = self.program.own_paths
        command.unread += self.program.remarks(bool(self.trainings))
        if others := tuple(call.span.locate() for call, other in self.trainings[1:] if self._differs(other, request)):
            message = "the script trains on several datasets or for several tasks; only the first was checked"
            command.unread.append(Unread(message, others))
        command.unread += self._also_validated(request) if self.trainings else ()
        if self.validations and not self.trainings:
            command.options, command.folder = self.validations[0]
            if self.validations[1:]:
                command.unread.append(Unread("the script validates more than once; only the first time was checked"))
        elif not self.trainings:
            command.unread.append(
                Unread("no call of train() was found in this program", (Location(display_path(self.program.path)),))
            )


def _add_stored_data(command: YoloCommand, request: Request) -> None:
    """Without a data file, a checkpoint is resumed or validated on its own."""
    with suppress(UnknownValueError):
        path = resumed_checkpoint(command, request)
        if not command.root and command.validates and (model := command.option("model")):
            path = request.files.path(str(model), command.folder)
        if path and "data" not in command.options.entries and (data := data_of(path)):
            command.options.entries["data"] = Entry(Const(data))


def read_command(request: Request) -> YoloCommand:
    """The training options of a target, from its script or its command line."""
    installed = request.environment.version("ultralytics")
    version = installed or releases.LATEST
    command = YoloCommand(Map(), request.folder, version, bool(installed))
    command.datasets_dir = _stored_datasets_dir(request, version)
    if is_yolov5_script(request.target):
        command.options, command.root = yolov5_options(request.args, request.target), yolov5_root(request.target)
        if command.options.get("resume") is None:
            command.options.entries.setdefault(
                "data", Entry(Unknown("no --data was given; add `-- --data FILE` to this command"))
            )
    elif is_program(request.target):
        _YoloScript(request, command).run(request)
    elif is_checkpoint(request.target):
        command.options = command_options([*request.args, f"model={os.path.abspath(request.target)}"])
    else:
        has_flags = any(word.partition("=")[0] in _YOLOV5_FLAGS for word in request.args)
        folders = [request.folder, request.files.path("yolov5")] if has_flags else [request.folder]
        root = next(filter(is_yolov5_root, folders), None)
        is_yolov5 = has_flags or (root is not None and not request.args)
        command.options = yolov5_options(request.args) if is_yolov5 else command_options(request.args)
        command.root = (root or request.folder) if is_yolov5 else None
        command.options.entries["data"] = Entry(Const(os.path.abspath(request.target)))
    with suppress(UnknownValueError):
        if path := command.option("cfg"):
            defaults = read_mapping(request.files, request.files.path(str(path), command.folder)).entries
            command.options.entries = {
                k: e for k, e in defaults.items() if k not in ("model", "task")
            } | command.options.entries
    _add_stored_data(command, request)
    return command
