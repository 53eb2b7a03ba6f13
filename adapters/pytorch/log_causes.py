"""From one of torch's messages to its likely cause, by its numbers and by the frames and losses before it."""

from __future__ import annotations

import re

from ...core.logs.causes import CALM_TRAINING, about_label
from ...core.logs.diagnosis import CLASSES, OTHER, UNKNOWN, Diagnosis, Rank
from ...core.logs.progress import divergence, is_early
from ...core.logs.signatures import Scene, Sighting
from ...core.logs.tracebacks import CLASS_WEIGHTS, LABEL_TABLE, Placed, last_traceback

_IGNORE_VALUES = (255, -1, -100)
_NO_INDEX = 1 << 31
_EXACT_TRACEBACK = "Run again with CUDA_LAUNCH_BLOCKING=1, or on the CPU, and explain that output."


def label_kernel(found: Diagnosis, scene: Scene) -> Diagnosis:
    """Refine the assertion of cross-entropy's GPU kernel."""
    if re.search(r"Spatial|NLLLoss2d", found.quotes[0]):
        found = found.because("This loss is per pixel, so look at the values in the masks.")
    if "thread" in found.quotes[0]:
        return found.because("The numbers after `block` and `thread` are not labels.")
    return found


def embedding(found: Diagnosis, scene: Scene) -> Diagnosis:
    """Refine a bad row of an embedding, which concerns classes only if the table embeds labels."""
    if scene.placed and scene.placed.site.description == LABEL_TABLE.description:
        found = found.blaming(CLASSES, "a label was beyond the end of a table with one row for each class")
        return found.because(f"The traceback ends in {scene.placed.frame.name}, which embeds labels.")
    return found


def bce_input(found: Diagnosis, scene: Scene) -> Diagnosis:
    """Refine a prediction outside 0..1, which a diverged run also gives."""
    return _diverged(found, scene) or found


def bce_target(found: Diagnosis, scene: Scene) -> Diagnosis:
    """Refine a target outside 0..1, which is no label if it was computed."""
    soft = r"(?<![a-z])(?:iou|soft(?!max)|smooth|mixup|teacher|centerness|distill)"
    if any(re.search(soft, f"{frame.function} {frame.source}", re.IGNORECASE) for frame in scene.frames[-4:]):
        found = found.blaming(OTHER, "a computed, soft target is outside 0..1", "Clamp the target to 0..1.")
    return _diverged(found, scene) or found


def illegal_access(found: Diagnosis, scene: Scene) -> Diagnosis:
    """Refine a memory error, which a bad label gives where cross-entropy does not check."""
    if diverged := _diverged(found, scene):
        return diverged
    inner = " ".join(f"{frame.name} {frame.source}" for frame in scene.frames[-3:])
    if re.search(r"losses/accuracy\.py|(?<!binary_)cross_?entropy|nll_?loss", inner):
        return found.blaming(CLASSES, "a label probably reached the loss that the model has no output for").because(
            "The message misleads: some versions of torch do not check labels in cross-entropy, so a bad one corrupts "
            "GPU memory, and the next call fails with an error about memory or overflow."
        )
    return found.because("The traceback is not in a cross-entropy, where this would point to a label.")


def echo(found: Diagnosis, scene: Scene) -> Diagnosis:
    """Refine the bare "device-side assert", whose traceback means something only at a few sites."""
    if scene.placed and scene.placed.site.waits_for_gpu:
        return index(found._replace(rank=Rank.KERNEL), scene)
    return _diverged(found, scene) or found.because(
        "Any failed check on the GPU gives this message, and its traceback only shows the next call to the GPU."
    )


def weights(found: Diagnosis, scene: Scene) -> Diagnosis:
    """Add the two lengths to the message about class weights."""
    outputs, length = scene.seen.number("outputs"), scene.seen.number("weights")
    return found if outputs is None else found.because(f"The model has {outputs} outputs, and the list has {length}.")


def _shape(text: str) -> list[int]:
    return [int(size) for size in re.findall(r"\d{1,12}", text)]


def target_axes(found: Diagnosis, scene: Scene) -> Diagnosis:
    """Tell a colour mask from one with a leftover axis."""
    shape = _shape(scene.seen.values.get("shape", ""))
    if len(shape) == 4 and 3 in (shape[1], shape[3]):
        return found.blaming(CLASSES, "the masks hold colours, not class indices", "Map each colour to its index.")
    if len(shape) == 4 and 1 in (shape[1], shape[3]):
        return found.blaming(OTHER, "the mask has a leftover channel axis", "Remove the axis of size 1 with squeeze.")
    return found


def target_size(found: Diagnosis, scene: Scene) -> Diagnosis:
    """Refine a mismatch of shapes, which concerns classes if only the last axis differs."""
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


def _diverged(found: Diagnosis, scene: Scene) -> Diagnosis | None:
    if not (line := divergence(scene.seen.before)):
        return None
    found = found.because(f"The loss blew up or became nan first. The crash follows from that: {found.meaning}.")
    return found.blaming(OTHER, "training diverged", CALM_TRAINING)._replace(quotes=(*found.quotes, line))


def _by_crash_site(found: Diagnosis, blamed: Diagnosis, placed: Placed) -> Diagnosis:
    site, frame = placed
    where = f"The traceback ends in {site.description} ({frame.name})."
    if site.is_about_classes:
        return blamed.because(where)._replace(advice=site.advice)
    advice = site.advice or (_EXACT_TRACEBACK if found.rank is Rank.KERNEL else "")
    return found.blaming(OTHER, found.meaning, advice).because(where)


def _by_moment(found: Diagnosis, blamed: Diagnosis, scene: Scene) -> Diagnosis:
    if found.rank is not Rank.KERNEL and scene.frames:
        return found.blaming(OTHER, found.meaning).because(f"It is in {scene.frames[-1].name}, which is no loss.")
    early = is_early(scene.seen.before)
    if early:
        return blamed.because("It happened in the first batches of training, when labels are first used.")
    if early is None and scene.hints.unplaced_reason:
        return blamed.because(scene.hints.unplaced_reason)
    return found.blaming(UNKNOWN, f"{found.meaning}, and nothing shows which", _EXACT_TRACEBACK)


def _bad_index(seen: Sighting) -> int | None:
    late = re.search(r"but got idx_dim = (-?\d{1,20})", seen.after[:200])
    return int(late[1]) if late else seen.number("label")


def index(found: Diagnosis, scene: Scene, known_reason: str = "") -> Diagnosis:
    """Refine an index error. It says nothing about classes until the frames, the moment or `known_reason` place it."""
    label = _bad_index(scene.seen)
    if scene.placed and scene.placed.site is CLASS_WEIGHTS and label in (None, *_IGNORE_VALUES):
        meaning = "an ignored or padded pixel (255), or a label beyond the list, was looked up in class_weight"
        return found.blaming(CLASSES, meaning, scene.hints.class_weight_advice)
    if diverged := _diverged(found, scene):
        return diverged
    if abs(label or 0) >= _NO_INDEX:
        return found.blaming(OTHER, "a nan or an infinite value was used as an index", CALM_TRAINING)
    blamed = found.blaming(CLASSES, "a label was used as an index, and is beyond the number of classes")
    if label is not None:
        blamed = blamed.because(about_label(label, scene.seen.number("count")))
    if known_reason:
        return blamed.because(known_reason)
    return _by_crash_site(found, blamed, scene.placed) if scene.placed else _by_moment(found, blamed, scene)


def gather(found: Diagnosis, scene: Scene) -> Diagnosis:
    """Refine an index error in `gather` or `scatter`."""
    return index(found, scene, scene.hints.gather_reason)
