"""The check for plain PyTorch and maskrcnn-benchmark."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from numbers import Integral
from typing import Any, cast

from ..adapters.maskrcnn_benchmark import conventions as benchmark
from ..adapters.shared.heads import TARGET_OUT_OF_BOUNDS_IN_VALIDATION, WRONG_WEIGHT_COUNT
from ..adapters.shared.torch_reader.conventions import ANY_LOSS_OVERFLOW, FASTER_RCNN, FCOS, RETINANET, SSD, SURPLUS
from ..api.results import Report
from ..core.effects import SplitEffects
from ..core.readers.folders import ClassFolders
from ..core.readers.listing import entries_in
from ..core.rules.ignore import USUAL_VOID
from ..core.scan.batches import BatchRunner
from ..core.space import Background, Count, NoEditor, Role, Setting, Setup, Split, Unread, Weights
from .isolation import detached, unwrapped
from .live import SAMPLES, LiveLabels, drawn, live_setting, tallied
from .sentinel import BatchWatch, Host, Options, Sentinel, own_logger

torch: Any = import_module("torch")
_LABEL_KEYS = ("labels", "label", "target", "targets", "mask", "y")
_INPUT_KEYS = ("image", "img", "pixel_values", "input", "x")
# Where each family of torchvision's detectors keeps its count.
_DETECTOR_COUNTS = {
    "roi_heads.box_predictor.cls_score.out_features": FASTER_RCNN,
    "head.classification_head.num_columns": SSD,
    "head.classification_head.num_classes": RETINANET,
}
_BENCHMARK_BOX_COUNT = "roi_heads.box.predictor.cls_score.out_features"
_MASK_COUNTS = (
    "roi_heads.mask_predictor.mask_fcn_logits.out_channels",
    "roi_heads.mask.predictor.mask_fcn_logits.out_channels",
)


def _at(thing: Any, path: str) -> Any:
    for name in path.split("."):
        thing = getattr(thing, name, None)
    return thing


def _field(sample: Any, keys: Sequence[str], position: int) -> Any:
    if isinstance(sample, Mapping):
        if (key := next((key for key in keys if key in sample), None)) is None:
            raise LookupError(f"it has none of the keys {', '.join(keys)}")
        return cast("Any", sample)[key]
    return sample[position]


def _labels_in(target: Any) -> Any:
    if hasattr(target, "get_field"):
        return target.get_field("labels")
    labels = _field(target, _LABEL_KEYS, 0) if isinstance(target, Mapping) else target
    if torch.is_tensor(labels) and labels.is_floating_point() and labels.numel() > 1:
        raise TypeError("the targets are floats, and no class indices")
    return labels


def _width(model: Any, dataset: Any) -> int:
    """By running one sample through the model, which is left as it was."""
    modes = {module: module.training for module in model.modules()}
    picture = torch.as_tensor(_field(detached(dataset)[0], _INPUT_KEYS, 0))
    try:
        with torch.no_grad():
            scores = model.eval()(picture[None].to(next(model.parameters()).device))
    finally:
        for module, mode in modes.items():
            module.training = mode
    scores = getattr(scores, "logits", scores)
    scores = scores if torch.is_tensor(scores) else _field(scores, ("out", "logits"), 0)
    return scores.shape[1] if scores.dim() > 1 else 1


def _dense_count(model: Any) -> int | None:
    """The count of maskrcnn-benchmark's RetinaNet, which only its layers show."""
    scores, boxes = _at(model, "rpn.head.cls_logits.out_channels"), _at(model, "rpn.head.bbox_pred.out_channels")
    return benchmark.dense_count(scores, boxes) if scores and boxes and not _at(model, "roi_heads") else None


def _detector_head(model: Any) -> tuple[Count, Background] | None:
    for path, family in _DETECTOR_COUNTS.items():
        if size := _at(model, path):
            is_fcos = _at(model, "head.regression_head.bbox_ctrness") is not None
            overflow = FCOS.overflow if is_fcos else family.overflow
            return Count(live_setting(f"model.{path}", size), overflow, SURPLUS), family.background
    if size := _at(model, _BENCHMARK_BOX_COUNT):
        count = benchmark.head_count(live_setting(f"model.{_BENCHMARK_BOX_COUNT}", size), is_dense=False)
    elif size := _dense_count(model):
        count = benchmark.head_count(live_setting("model.rpn.head.num_classes", size), is_dense=True)
    else:
        return None
    return count, benchmark.COUNTING.background


def _detector(model: Any) -> Setup | None:
    if (head := _detector_head(model)) is None:
        return None
    count, background = head
    masks = [live_setting(f"model.{path}", _at(model, path)) for path in _MASK_COUNTS if _at(model, path)]
    counts = [count, *(replace(count, setting=setting, may_be_larger=True) for setting in masks)]
    return Setup(NoEditor(), counts, background=background, labels_tell_count=True)


def _classifier(width: int | None, loss: Any) -> Setup:
    ignore: Setting = live_setting("the loss's ignore_index", getattr(loss, "ignore_index", USUAL_VOID))
    count = Count(live_setting("the model's number of outputs", width), ANY_LOSS_OVERFLOW, SURPLUS, ignore=ignore)
    setup = Setup(NoEditor(), [replace(count, single_output_is_binary=True)], labels_tell_count=True)
    if hasattr(loss, "ignore_index") and (weights := getattr(loss, "weight", None)) is not None:
        setting = live_setting("the loss's weight", weights.tolist())
        setup.weights.append(Weights(setting, len(weights), (setup.counts[0],), WRONG_WEIGHT_COUNT))
    return setup


def _is_as_on_disk(folders: ClassFolders, samples: Sequence[tuple[Any, Any]]) -> bool:
    """Scripts drop, merge and renumber classes by editing an ImageFolder's `samples`."""
    start = len(os.path.join(folders.root, ""))
    in_use = {(int(label), str(path)[start:].partition(os.sep)[0]) for path, label in samples}
    on_disk = set(enumerate(name for name, is_folder in entries_in(folders.root) if is_folder))
    unused = tuple(name for _, name in on_disk - in_use)
    return in_use <= on_disk and not (unused and replace(folders, only=unused).scan(BatchRunner()).read)


def _split(role: Role, key: str, dataset: Any, samples: int) -> Split:
    is_folder = type(dataset).__name__ == "ImageFolder" and type(dataset).__module__.startswith("torchvision.")
    if (
        is_folder
        and dataset.target_transform is None
        and all(isinstance(label, Integral) for _, label in dataset.samples)
    ):
        folders = ClassFolders(str(dataset.root), dataset.extensions)
        listed = LiveLabels(key, lambda: ((str(path), tallied(label)) for path, label in dataset.samples))
        source = folders if _is_as_on_disk(folders, dataset.samples) else listed
        return Split(role, key, None, source, on=SplitEffects(extra_class=TARGET_OUT_OF_BOUNDS_IN_VALIDATION))
    return Split(
        role, key, None, drawn(key, dataset, lambda items, at: _labels_in(_field(items[at], _LABEL_KEYS, 1)), samples)
    )


def _read(model: Any, datasets: Mapping[Role, Any], loss: Any, samples: int) -> Setup:
    setup = _detector(model)
    if setup is None:
        try:
            setup = _classifier(_width(model, datasets[Role.TRAIN]), loss)
        except Exception as error:  # it takes other inputs than the sample's first
            setup = _classifier(None, loss)
            setup.unread.append(Unread(f"the model could not be run on a sample: {error}"))
    for role, dataset in datasets.items():
        if isinstance(dataset, torch.utils.data.IterableDataset):
            setup.unread.append(Unread("an IterableDataset is not read, since that could use it up"))
        else:
            setup.splits.append(_split(role, "dataset" if role is Role.TRAIN else "validation", dataset, samples))
    return setup


def check_training(
    model: Any,
    dataset: Any,
    *,
    validation: Any = None,
    loss: Any = None,
    warn: bool = False,
    batches: int = 5,
    samples: int = SAMPLES,
    ignore: Sequence[str] = (),
) -> Report:
    """Call it once the model and the dataset, or its DataLoader, are built. Raises ClassSpaceError.

    Given the `loss` module, it knows the ignored value and the weights, and checks the first batches that reach it.
    """
    model, sentinel = unwrapped(model), Sentinel(Options(warn, batches, samples, ignore), own_logger())
    given = {Role.TRAIN: dataset, Role.VALIDATION: validation}
    datasets = {
        role: role_dataset.dataset if isinstance(role_dataset, torch.utils.data.DataLoader) else role_dataset
        for role, role_dataset in given.items()
        if role_dataset is not None
    }
    framework = "maskrcnn-benchmark" if _at(model, "roi_heads.box") is not None or _dense_count(model) else "torch"
    sentinel.before_training(
        framework, lambda: Host(framework, "training", lambda _: _read(model, datasets, loss, samples))
    )

    def see_targets(args: Sequence[Any]) -> None:
        sentinel.see_batch(lambda: torch.cat([_labels_in(target) for target in args[1]]) if args[1:] else None)

    def see_loss(args: Sequence[Any]) -> None:
        is_indexed = len(args) > 1 and args[0].dim() > 1 and not args[1].is_floating_point()
        sentinel.see_batch(lambda: args[1] if is_indexed else None, lambda _: _classifier(args[0].shape[1], loss))

    if _detector(model):
        BatchWatch(sentinel, model, see_targets)
    elif isinstance(loss, torch.nn.Module):
        BatchWatch(sentinel, loss, see_loss)
    assert sentinel.result is not None
    return Report((sentinel.result,))
