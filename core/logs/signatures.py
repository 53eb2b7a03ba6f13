"""The messages that are known, and what each implies. This file is data.

A fragment is written as the message prints it. `{name}` stands for a number, `{name...}` for a short stretch of any
text. Case, spaces, quotes and underscores do not count, since pastes lose them.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, IntEnum


class Suspect(Enum):
    CLASSES = "classes"
    OTHER = "other"
    UNKNOWN = "unknown"


class Rank(IntEnum):
    """Which message is the evidence when a log has several: the lowest."""

    KERNEL = 0
    FATAL = 1
    WARNING = 2
    ECHO = 3
    SYMPTOM = 4
    LIBRARY = 5
    HINT = 6
    HARMLESS = 7


@dataclass(frozen=True)
class Signature:
    name: str
    rank: Rank
    suspect: Suspect
    fragments: tuple[str, ...]
    meaning: str
    advice: str = ""
    origin: str | None = None
    """The framework, if no other prints this."""
    within: str | None = None
    """A pattern that the traceback must show, for a message that means nothing elsewhere."""


CLASSES, OTHER, UNKNOWN = Suspect.CLASSES, Suspect.OTHER, Suspect.UNKNOWN
_BAD_LABEL = "a label reached the loss that the model has no output for"
_BAD_INDEX = "an index was outside its tensor"
_BAD_TARGET = "a target of binary cross-entropy is outside 0..1"
_BAD_INPUT = "a prediction, not a label, was outside 0..1 in binary cross-entropy"
_BAD_ROW = "an id was beyond the end of an embedding table"
_WIDE_HEAD = "the model predicted a class that the dataset does not have"
_SCALE_MASKS = "Make the targets 0 and 1: masks of 0 and 255, and class ids, do not fit this loss."
_SIGMOID = "Look for a nan in the model's output, or a missing sigmoid; BCEWithLogitsLoss needs none."
_VOCABULARY = "Compare the highest token id with the vocabulary size, and the longest input with the position table."
CALM_TRAINING = (
    "Lower the learning rate or lengthen the warm-up, try without mixed precision, and look for empty boxes."
)
FIND_ASSERTION = (
    "Find the first line with `Assertion` in the terminal or the notebook server's log. If there is none, run again "
    "with CUDA_LAUNCH_BLOCKING=1, or on the CPU, and explain that output."
)

# fmt: off
SIGNATURES = (
    # torch: assertions in a kernel
    Signature("label-kernel", Rank.KERNEL, CLASSES,
              ("t >= 0 && t < n_classes", "cur_target >= 0 && cur_target < n_classes"), _BAD_LABEL, origin="torch"),
    Signature("index-kernel", Rank.KERNEL, UNKNOWN,
              ("index >= -sizes[i] && index < sizes[i]", "-sizes[i] <= index && index < sizes[i]"),
              _BAD_INDEX, origin="torch"),
    Signature("gather-kernel", Rank.KERNEL, UNKNOWN,
              ("indexValue >= 0 && indexValue < src.sizes[dim]", "indexValue >= 0 && indexValue < tensor.sizes[dim]",
               "idx_dim >= 0 && idx_dim < index_size"), _BAD_INDEX, origin="torch"),
    Signature("bce-target-kernel", Rank.KERNEL, CLASSES, ("target_val >= zero && target_val <= one",),
              _BAD_TARGET, _SCALE_MASKS, "torch"),
    Signature("bce-input-kernel", Rank.KERNEL, OTHER, ("input_val >= zero && input_val <= one", "input >= 0. &&"),
              _BAD_INPUT, _SIGMOID, "torch"),
    Signature("embedding-kernel", Rank.KERNEL, OTHER,
              ("srcIndex < srcSelectDimSize", "vectorized gather kernel index out of bounds"),
              _BAD_ROW, _VOCABULARY, "torch"),
    Signature("other-kernel", Rank.KERNEL, OTHER, ("thread: [{x},{y},{z}] Assertion {condition...} failed",),
              "a GPU kernel stopped on a check that is not known to concern labels",
              "Run again with CUDA_LAUNCH_BLOCKING=1, so that the traceback shows the call at fault."),
    # torch: exceptions
    Signature("label", Rank.FATAL, CLASSES, ("Target {label} is out of bounds",), _BAD_LABEL, origin="torch"),
    Signature("index", Rank.FATAL, UNKNOWN,
              ("index {label} is out of bounds for dimension {axis} with size {count}",), _BAD_INDEX, origin="torch"),
    Signature("gather", Rank.FATAL, UNKNOWN, ("Invalid index in gather", "Invalid index in scatter"),
              _BAD_INDEX, origin="torch"),
    Signature("one-hot", Rank.FATAL, CLASSES,
              ("Class values must be smaller than num_classes", "Class values must be non-negative"),
              "a label is outside the classes that one_hot was given",
              "one_hot has no ignore value: mask out 255 or -1 before calling it.", "torch"),
    Signature("weights", Rank.FATAL, CLASSES,
              ("weight tensor should be defined either for all {outputs} classes or no classes but got weight tensor "
               "of shape: [{weights}]", "weight tensor should be defined either for all"),
              "the list of class weights is not as long as the model has outputs",
              "Give one weight for each output. Mask2Former needs one more than its classes, for `no object`.",
              "torch"),
    Signature("target-axes", Rank.FATAL, UNKNOWN,
              ("only batches of spatial targets supported {_...} size{__...}[{shape...}]",
               "only batches of spatial targets supported"),
              "the mask has four axes, and the loss takes three: batch, height and width",
              "Print the mask's shape: an axis of 3 is a colour mask, and an axis of 1 needs squeeze(1).", "torch"),
    Signature("target-size", Rank.FATAL, UNKNOWN,
              ("Target size ({target...}) must be the same as input size ({input...})",),
              "the target and the prediction differ in shape", origin="torch"),
    Signature("bce-target", Rank.FATAL, CLASSES, ("all elements of target should be between 0 and 1",),
              _BAD_TARGET, _SCALE_MASKS, "torch"),
    Signature("bce-input", Rank.FATAL, OTHER,
              ("all elements of input should be between 0 and 1", "input value should be between 0~1"),
              _BAD_INPUT, _SIGMOID, "torch"),
    Signature("embedding", Rank.FATAL, OTHER, ("index out of range in self",), _BAD_ROW, _VOCABULARY, "torch"),
    Signature("illegal-access", Rank.FATAL, UNKNOWN,
              ("an illegal memory access was encountered", "numel: integer multiplication overflow"),
              "a GPU kernel read or wrote outside its memory",
              "Run again with CUDA_LAUNCH_BLOCKING=1 to see the call at fault. Suspect custom ops first."),
    Signature("build", Rank.FATAL, OTHER, ("no kernel image is available",),
              "torch or one of its extensions was built for another GPU",
              "Install a build of torch, and of compiled ops such as mmcv's, that supports this GPU."),
    Signature("memory", Rank.FATAL, OTHER, ("CUDA out of memory", "CUDA error: out of memory"),
              "the GPU ran out of memory",
              "Lower the batch size or the image size, and see with nvidia-smi what else uses the GPU."),
    Signature("echo", Rank.ECHO, UNKNOWN,
              ("device-side assert triggered", "cuda runtime error (59)", "copy_if failed to synchronize",
               "torch.AcceleratorError"),
              "a GPU kernel failed, but the assertion that says why is not in this log", FIND_ASSERTION),
    Signature("library", Rank.LIBRARY, OTHER, ("CUBLAS_STATUS_", "CUDNN_STATUS_"),
              "cuBLAS or cuDNN failed; with no assertion before it, that is memory or the installation",
              "Try a smaller batch, and see that torch, CUDA and the driver fit together. If this is only the end of "
              "the output, look further up for a line with `Assertion`."),
    # MMDetection
    Signature("head-count", Rank.FATAL, CLASSES,
              ("The `num_classes` ({head}) in {module...} of {model...} does not matches the length of `CLASSES` "
               "{count})", "does not matches the length of `CLASSES`"),
              "a head's num_classes differs from the number of class names", origin="mmdet"),
    Signature("names-string", Rank.FATAL, CLASSES, ("should be a tuple of str",),
              "the class names are one string, not a tuple", "A single class needs its comma: ('cat',).", "mmdet"),
    Signature("empty-dataset", Rank.FATAL, CLASSES, ("need at least one array to concatenate",),
              "the dataset is empty, most likely because no class name matches a category of the annotation file",
              "Compare the names letter by letter. If they match, look for an empty annotation file, or a size filter "
              "(min_size) that drops every image."),
    Signature("category-lookup", Rank.FATAL, CLASSES, ("list index out of range",),
              "the head has more classes than the categories that matched your names, which can pass for some epochs",
              origin="mmdet", within=r"cat_?ids\[label|(?:results|det|segm)2json"),
    # MMSegmentation
    Signature("zero-label", Rank.FATAL, CLASSES, ("Initialize dataset with {_...}reduce_zero_label",),
              "the dataset and its LoadAnnotations step disagree on reduce_zero_label",
              "Set reduce_zero_label on the dataset only.", "mmseg"),
    Signature("names-subset", Rank.FATAL, CLASSES, ("is not a subset of classes",),
              "the config's class names are not among those of the dataset class", origin="mmseg"),
    Signature("palette", Rank.FATAL, CLASSES, ("palette does not match classes",),
              "the palette does not have one colour for each class name", origin="mmseg"),
    Signature("out-channels", Rank.FATAL, CLASSES, ("out_channels should be equal to num_classes",),
              "a head's out_channels differs from its num_classes",
              "Leave out_channels out, unless it is 1 with num_classes=2.", "mmseg"),
    # Detectron2 and maskrcnn-benchmark
    Signature("prediction", Rank.FATAL, CLASSES,
              ("A prediction has class={label}, but the dataset only has {count} classes",
               "A prediction has category_id={label}"), _WIDE_HEAD,
              "If the head is right, see that the evaluator is given the dataset that you trained for.", "detectron2"),
    Signature("prediction-key", Rank.FATAL, CLASSES, ("KeyError: {label}",), _WIDE_HEAD,
              origin="detectron2", within=r"eval_?predictions"),
    Signature("category-id", Rank.FATAL, CLASSES,
              ("Got an invalid category_id={label} for a dataset of {count} classes",),
              "your dataset dicts hold a category_id outside 0..N-1", origin="detectron2"),
    Signature("json-id", Rank.FATAL, CLASSES, ("KeyError: {label}",),
              "the head has more outputs than the categories and the background", origin="maskrcnn-benchmark",
              within=r"contiguous_?category_?id_?to_?json_?id|prepare_?for_?coco_?(?:detection|segmentation)"),
    Signature("diverged", Rank.FATAL, OTHER,
              ("Training has diverged", "Loss became infinite or NaN", "loss become infinite or NaN",
               "Loss is nan, stopping training"), "training diverged", CALM_TRAINING),
    Signature("remapped", Rank.HARMLESS, UNKNOWN, ("Category ids in annotations are not in [1, #categories]",),
              "This warning is harmless: Detectron2 renumbers the ids itself.", origin="detectron2"),
    # Ultralytics and YOLO-NAS
    Signature("exceeds-nc", Rank.FATAL, CLASSES, ("Label class {label} exceeds nc={count}",),
              "a label file holds a class id that data.yaml does not have",
              "If you have corrected the labels already, delete the *.cache files beside them.", "ultralytics"),
    Signature("dropped", Rank.WARNING, CLASSES, ("Label class {label} exceeds dataset class count {count}",),
              "images are dropped whole, because a label in them has a class id that data.yaml does not have",
              origin="ultralytics"),
    Signature("names-nc", Rank.FATAL, CLASSES, ("'names' length {names} and 'nc: {count}' must match",),
              "`nc` in data.yaml differs from the number of names", "Remove `nc`: the names give the count.",
              "ultralytics"),
    Signature("names-keys", Rank.FATAL, CLASSES, ("-class dataset requires class indices",),
              "the numbers of `names` in data.yaml do not run from 0 without a gap", origin="ultralytics"),
    Signature("corrupt", Rank.HINT, OTHER, ("ignoring corrupt image/label",),
              "images are dropped for a reason other than their classes", "Repair the files that the warnings name.",
              "ultralytics"),
    Signature("classes-list", Rank.FATAL, CLASSES,
              ("Number of classes in dataset JSON do not match", "contains a subset of classes from dataset JSON"),
              "all_classes_list differs from the categories of the annotation file", origin="yolo-nas"),
    # Checkpoints
    Signature("strict-loading", Rank.FATAL, OTHER, ("RuntimeError: Error(s) in loading state_dict",),
              "the checkpoint does not fit the model, and strict loading refuses it; no label is involved",
              "To fine-tune, leave the layers that differ out of the checkpoint. To resume or test, build the model as "
              "it was trained: a head's shape in the checkpoint gives its number of classes.", "torch"),
    Signature("fine-tuning", Rank.HARMLESS, UNKNOWN,
              ("Skip loading parameter", "size mismatch for", "Overriding model.yaml nc={old} with nc={new}"),
              "This is normal when fine-tuning: the pretrained head is replaced by one of your size."),
    Signature("no-detections", Rank.HINT, UNKNOWN,
              ("No predictions from the model", "The testing results of the whole dataset is empty"),
              "the model detects nothing",
              "Early in training that is normal. If it lasts, look for objects labelled 0 where 0 is background."),
)
# fmt: on
