"""From a sighting to its likely cause, by the numbers in the message and the frames and losses before it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from .diagnosis import Diagnosis
from .progress import divergence, is_early
from .scan import Sighting
from .signatures import CALM_TRAINING, CLASSES, OTHER, UNKNOWN, Rank
from .tracebacks import StackFrame, last_traceback, place_of

_IGNORE_VALUES = (255, -1, -100)
_NO_INDEX = 1 << 31
_COCO_CLASSES = 80
_EXACT_TRACEBACK = "Run again with CUDA_LAUNCH_BLOCKING=1, or on the CPU, and explain that output."
_STALE_CACHE = "Delete the *.cache files beside the labels: a stale one lets such a label past the scan."


class Scene(NamedTuple):
    seen: Sighting
    frames: list[StackFrame]
    framework: str | None


def _about_label(label: int, count: int | None) -> str:
    if label == 255 and (count or 0) < 255:
        return "255 is either an ignore value that is not ignored, or the foreground of a mask saved as 0 and 255."
    if label < 0:
        return f"Label {label} is either an ignore value that is not ignored, or comes from subtracting 1 too often."
    if count is None:
        return (
            f"Label {label} needs at least {label + 1} outputs. If the model has {label}, the ids start at 1 or the "
            "background was not counted. Higher labels may exist: only the first offender is named."
        )
    if label == count:
        return (
            f"Label {label} with a count of {count} is off by one: the ids probably start at 1 instead of 0, or one "
            "class was not counted."
        )
    return (
        f"Label {label} is beyond 0..{count - 1} by more than one: the count is too small, or the ids come from "
        "another class list."
    )


def _label(found: Diagnosis, scene: Scene) -> Diagnosis:
    label = scene.seen.number("label")
    return found if label is None else found.because(_about_label(label, scene.seen.number("count")))


def _label_kernel(found: Diagnosis, scene: Scene) -> Diagnosis:
    if re.search(r"Spatial|NLLLoss2d", found.quotes[0]):
        found = found.because("This loss is per pixel, so look at the values in the masks.")
    if "thread" in found.quotes[0]:
        return found.because("The numbers after `block` and `thread` are not labels.")
    return found


def _diverged(found: Diagnosis, scene: Scene) -> Diagnosis | None:
    if not (line := divergence(scene.seen.before)):
        return None
    found = found.because(f"The loss blew up or became nan first. The crash follows from that: {found.meaning}.")
    return found.blaming(OTHER, "training diverged", CALM_TRAINING)._replace(quotes=(*found.quotes, line))


def _index(found: Diagnosis, scene: Scene) -> Diagnosis:
    """An index error says nothing about classes until the frames or the moment place it."""
    seen, placed = scene.seen, place_of(scene.frames)
    label, is_exact = seen.number("label"), found.rank is not Rank.KERNEL
    if late := re.search(r"but got idx_dim = (-?\d{1,20})", seen.after[:200]):
        label = int(late[1])
    if placed and placed[0].key == "weights" and label in (None, *_IGNORE_VALUES):
        meaning = "an ignored or padded pixel (255), or a label beyond the list, was looked up in class_weight"
        advice = "In MMSegmentation 1.2.2 this fails with correct labels too: remove class_weight, or avoid 255."
        return found.blaming(CLASSES, meaning, advice if scene.framework == "mmseg" else "")
    if diverged := _diverged(found, scene):
        return diverged
    if abs(label or 0) >= _NO_INDEX:
        return found.blaming(OTHER, "a nan or an infinite value was used as an index", CALM_TRAINING)
    hit = found.blaming(CLASSES, "a label was used as an index, and is beyond the number of classes")
    if label is not None:
        hit = hit.because(_about_label(label, seen.number("count")))
    if scene.framework == "r-c3d" and seen.signature.name.startswith("gather"):
        return hit.because("R-C3D gathers each segment's regression by its label.")
    if placed:
        place, frame = placed
        where = f"The traceback ends in {place.description} ({frame.name})."
        if place.is_about_classes:
            return hit.because(where)._replace(advice=_STALE_CACHE if place.key == "tal" else "")
        advice = "Look for boxes on or beyond the image's edge." if place.key in ("grid", "boxes") else ""
        return found.blaming(OTHER, found.meaning, advice or ("" if is_exact else _EXACT_TRACEBACK)).because(where)
    if is_exact and scene.frames:
        return found.blaming(OTHER, found.meaning).because(f"It is in {scene.frames[-1].name}, which is no loss.")
    early = is_early(seen.before)
    if early:
        return hit.because("It happened in the first batches of training, when labels are first used.")
    if early is None and scene.framework == "yolo-nas":
        return hit.because("This is the usual form of a bad label in YOLO-NAS.")
    return found.blaming(UNKNOWN, f"{found.meaning}, and nothing shows which", _EXACT_TRACEBACK)


def _embedding(found: Diagnosis, scene: Scene) -> Diagnosis:
    placed = place_of(scene.frames)
    if placed and placed[0].key == "label-table":
        found = found.blaming(CLASSES, "a label was beyond the end of a table with one row for each class")
        return found.because(f"The traceback ends in {placed[1].name}, which embeds labels.")
    return found


def _bce_input(found: Diagnosis, scene: Scene) -> Diagnosis:
    return _diverged(found, scene) or found


def _bce_target(found: Diagnosis, scene: Scene) -> Diagnosis:
    soft = r"(?<![a-z])(?:iou|soft(?!max)|smooth|mixup|teacher|centerness|distill)"
    if any(re.search(soft, f"{frame.function} {frame.source}", re.IGNORECASE) for frame in scene.frames[-4:]):
        found = found.blaming(OTHER, "a computed, soft target is outside 0..1", "Clamp the target to 0..1.")
    return _diverged(found, scene) or found


def _illegal_access(found: Diagnosis, scene: Scene) -> Diagnosis:
    if diverged := _diverged(found, scene):
        return diverged
    inner = " ".join(f"{frame.name} {frame.source}" for frame in scene.frames[-3:])
    if re.search(r"losses/accuracy\.py|(?<!binary_)cross_?entropy|nll_?loss", inner):
        return found.blaming(CLASSES, "a label probably reached the loss that the model has no output for").because(
            "The message misleads: some versions of torch do not check labels in cross-entropy, so a bad one corrupts "
            "GPU memory, and the next call fails with an error about memory or overflow."
        )
    return found.because("The traceback is not in a cross-entropy, where this would point to a label.")


def _echo(found: Diagnosis, scene: Scene) -> Diagnosis:
    placed = place_of(scene.frames)
    if placed and placed[0].key in ("tal", "weights"):
        return _index(found._replace(rank=Rank.KERNEL), scene)
    return _diverged(found, scene) or found.because(
        "Any failed check on the GPU gives this message, and its traceback only shows the next call to the GPU."
    )


def _weights(found: Diagnosis, scene: Scene) -> Diagnosis:
    outputs, weights = scene.seen.number("outputs"), scene.seen.number("weights")
    return found if outputs is None else found.because(f"The model has {outputs} outputs, and the list has {weights}.")


def _shape(text: str) -> list[int]:
    return [int(size) for size in re.findall(r"\d{1,12}", text)]


def _target_axes(found: Diagnosis, scene: Scene) -> Diagnosis:
    shape = _shape(scene.seen.values.get("shape", ""))
    if len(shape) == 4 and 3 in (shape[1], shape[3]):
        return found.blaming(CLASSES, "the masks hold colours, not class indices", "Map each colour to its index.")
    if len(shape) == 4 and 1 in (shape[1], shape[3]):
        return found.blaming(OTHER, "the mask has a leftover channel axis", "Remove the axis of size 1 with squeeze.")
    return found


def _target_size(found: Diagnosis, scene: Scene) -> Diagnosis:
    target = _shape(scene.seen.values["target"])
    output = _shape(scene.seen.values["input"])
    if len(target) != len(output):
        return found.blaming(OTHER, "the target and the prediction differ by an axis", "Add or remove that axis.")
    if re.search(r"kpt|keypoint|pose\b", last_traceback(scene.seen.before)[-800:], re.IGNORECASE):
        return found.blaming(OTHER, "the number of keypoints differs", "Compare the keypoint shape with the labels.")
    axes = [axis for axis, size in enumerate(target) if size != output[axis]]
    if len(target) > 1 and axes == [len(target) - 1]:
        meaning = f"the targets are built for a class count of {target[-1]}, and the model for {output[-1]}"
        return found.blaming(CLASSES, meaning)
    return found


def _head_count(found: Diagnosis, scene: Scene) -> Diagnosis:
    head, count = scene.seen.number("head"), scene.seen.number("count")
    if head is None:
        return found
    module = "".join(scene.seen.values["module"].split())
    if re.search(r"net|former|vit|swin|backbone|vgg|next", module, re.IGNORECASE) and "head" not in module.lower():
        meaning = f"{module} is a backbone with a num_classes of its own, which the check mistakes for a head's"
        return found.blaming(OTHER, meaning, "Remove or rename that attribute in the backbone.")
    found = found.because(f"{module} has {head} classes, and the dataset has {count}.")
    if count == _COCO_CLASSES:
        return found.because("80 is COCO's count: your class names did not reach the dataset.")
    return (
        found.because("80 is COCO's count: num_classes was not set in this head.") if head == _COCO_CLASSES else found
    )


def _empty_dataset(found: Diagnosis, scene: Scene) -> Diagnosis:
    if scene.framework != "mmdet":
        return found.blaming(OTHER, "a list of arrays was empty", "If it is the dataset, check its paths and suffixes.")
    if re.search(r"\b(?:loaded|found) 0 (?:images|annotations)|annotation file is empty", scene.seen.before, re.I):
        return found.blaming(OTHER, "the annotation file is empty", "Check ann_file, and export it again.")
    if size := re.search(r"filter_cfg[^)}]{0,80}min_size\W{1,4}(\d{3,9})", scene.seen.before):
        meaning = f"the dataset is empty, and its size filter drops every image under {size[1]} pixels"
        return found.blaming(UNKNOWN, meaning, "Lower min_size. If that does not help, compare the class names.")
    return found


def _prediction(found: Diagnosis, scene: Scene) -> Diagnosis:
    label, count = scene.seen.number("label") or 0, scene.seen.number("count")
    if label == count:
        return found.because(f"Class {label} with {count} classes is off by one: the background was probably counted.")
    if count is not None and count + 1 < label < _COCO_CLASSES:
        return found.because(f"Class {label} is far above {count}: the head probably still has COCO's 80 classes.")
    return found.because(f"The head has at least {label + 1} outputs.")


def _dropped(found: Diagnosis, scene: Scene) -> Diagnosis:
    return _label(found, scene).because(
        "This is only a warning. If every image is dropped, training then stops with `not enough values to unpack` or "
        "`No valid images found`, which hide the cause."
    )


_REFINEMENTS: dict[str, Callable[[Diagnosis, Scene], Diagnosis]] = {
    **dict.fromkeys(("label", "category-id", "exceeds-nc"), _label),
    **dict.fromkeys(("index", "index-kernel", "gather", "gather-kernel"), _index),
    **dict.fromkeys(("embedding", "embedding-kernel"), _embedding),
    **dict.fromkeys(("bce-input", "bce-input-kernel"), _bce_input),
    **dict.fromkeys(("bce-target", "bce-target-kernel"), _bce_target),
    **dict.fromkeys(("prediction", "prediction-key", "json-id"), _prediction),
    "label-kernel": _label_kernel,
    "illegal-access": _illegal_access,
    "echo": _echo,
    "weights": _weights,
    "target-axes": _target_axes,
    "target-size": _target_size,
    "head-count": _head_count,
    "empty-dataset": _empty_dataset,
    "dropped": _dropped,
}


def diagnose(scene: Scene) -> Diagnosis:
    own = scene.seen.signature
    found = Diagnosis(own.rank, own.suspect, own.meaning, (scene.seen.quote,), (), own.advice)
    return _REFINEMENTS[own.name](found, scene) if own.name in _REFINEMENTS else found
