"""The messages of torch and of CUDA, and what each implies."""

from __future__ import annotations

from ...core.logs.causes import by_label
from ...core.logs.checkpoints import blame_head
from ...core.logs.diagnosis import CLASSES, OTHER, UNKNOWN, Rank
from ...core.logs.signatures import Signature
from ...core.logs.signs import LogSigns
from . import log_causes

_BAD_LABEL = "a label reached the loss that the model has no output for"
_BAD_INDEX = "an index was outside its tensor"
_BAD_TARGET = "a target of binary cross-entropy is outside 0..1"
_BAD_INPUT = "a prediction, not a label, was outside 0..1 in binary cross-entropy"
_BAD_ROW = "an id was beyond the end of an embedding table"
_SCALE_MASKS = "Make the targets 0 and 1: masks of 0 and 255, and class ids, do not fit this loss."
_SIGMOID = "Look for a nan in the model's output, or a missing sigmoid; BCEWithLogitsLoss needs none."
_VOCABULARY = "Compare the highest token id with the vocabulary size, and the longest input with the position table."
_FIND_ASSERTION = (
    "Find the first line with `Assertion` in the terminal or the notebook server's log. If there is none, run again "
    "with CUDA_LAUNCH_BLOCKING=1, or on the CPU, and explain that output."
)


# fmt: off
_SIGNATURES = (
    Signature("label-kernel", Rank.KERNEL, CLASSES,
              ("t >= 0 && t < n_classes", "cur_target >= 0 && cur_target < n_classes"), _BAD_LABEL,
              refine=log_causes.label_kernel),
    Signature("index-kernel", Rank.KERNEL, UNKNOWN,
              ("index >= -sizes[i] && index < sizes[i]", "-sizes[i] <= index && index < sizes[i]"),
              _BAD_INDEX, refine=log_causes.index),
    Signature("gather-kernel", Rank.KERNEL, UNKNOWN,
              ("indexValue >= 0 && indexValue < src.sizes[dim]", "indexValue >= 0 && indexValue < tensor.sizes[dim]",
               "idx_dim >= 0 && idx_dim < index_size"), _BAD_INDEX, refine=log_causes.gather),
    Signature("bce-target-kernel", Rank.KERNEL, CLASSES, ("target_val >= zero && target_val <= one",),
              _BAD_TARGET, _SCALE_MASKS, refine=log_causes.bce_target),
    Signature("bce-input-kernel", Rank.KERNEL, OTHER, ("input_val >= zero && input_val <= one", "input >= 0. &&"),
              _BAD_INPUT, _SIGMOID, refine=log_causes.bce_input),
    Signature("embedding-kernel", Rank.KERNEL, OTHER,
              ("srcIndex < srcSelectDimSize", "vectorized gather kernel index out of bounds"),
              _BAD_ROW, _VOCABULARY, refine=log_causes.embedding),
    Signature("other-kernel", Rank.KERNEL, OTHER, ("thread: [{x},{y},{z}] Assertion {condition...} failed",),
              "a GPU kernel stopped on a check that is not known to concern labels",
              "Run again with CUDA_LAUNCH_BLOCKING=1, so that the traceback shows the call at fault.",
              is_telling=False),
    Signature("label", Rank.FATAL, CLASSES, ("Target {label} is out of bounds",), _BAD_LABEL, refine=by_label),
    Signature("index", Rank.FATAL, UNKNOWN,
              ("index {label} is out of bounds for dimension {axis} with size {count}",), _BAD_INDEX,
              refine=log_causes.index),
    Signature("gather", Rank.FATAL, UNKNOWN, ("Invalid index in gather", "Invalid index in scatter"),
              _BAD_INDEX, refine=log_causes.gather),
    Signature("one-hot", Rank.FATAL, CLASSES,
              ("Class values must be smaller than num_classes", "Class values must be non-negative"),
              "a label is outside the classes that one_hot was given",
              "one_hot has no ignore value: mask out 255 or -1 before calling it."),
    Signature("weights", Rank.FATAL, CLASSES,
              ("weight tensor should be defined either for all {outputs} classes or no classes but got weight tensor "
               "of shape: [{weights}]", "weight tensor should be defined either for all"),
              "the list of class weights is not as long as the model has outputs",
              "Give one weight for each output. Mask2Former needs one more than its classes, for `no object`.",
              refine=log_causes.weights),
    Signature("target-axes", Rank.FATAL, UNKNOWN,
              ("only batches of spatial targets supported {_...} size{__...}[{shape...}]",
               "only batches of spatial targets supported"),
              "the mask has four axes, and the loss takes three: batch, height and width",
              "Print the mask's shape: an axis of 3 is a colour mask, and an axis of 1 needs squeeze(1).",
              refine=log_causes.target_axes),
    Signature("target-size", Rank.FATAL, UNKNOWN,
              ("Target size ({target...}) must be the same as input size ({input...})",),
              "the target and the prediction differ in shape", refine=log_causes.target_size),
    Signature("bce-target", Rank.FATAL, CLASSES, ("all elements of target should be between 0 and 1",),
              _BAD_TARGET, _SCALE_MASKS, refine=log_causes.bce_target),
    Signature("bce-input", Rank.FATAL, OTHER,
              ("all elements of input should be between 0 and 1", "input value should be between 0~1"),
              _BAD_INPUT, _SIGMOID, refine=log_causes.bce_input),
    Signature("embedding", Rank.FATAL, OTHER, ("index out of range in self",), _BAD_ROW, _VOCABULARY,
              refine=log_causes.embedding),
    Signature("illegal-access", Rank.FATAL, UNKNOWN,
              ("an illegal memory access was encountered", "numel: integer multiplication overflow"),
              "a GPU kernel read or wrote outside its memory",
              "Run again with CUDA_LAUNCH_BLOCKING=1 to see the call at fault. Suspect custom ops first.",
              is_telling=False, is_echo=True, refine=log_causes.illegal_access),
    Signature("build", Rank.FATAL, OTHER, ("no kernel image is available",),
              "torch or one of its extensions was built for another GPU",
              "Install a build of torch, and of compiled ops such as mmcv's, that supports this GPU.",
              is_telling=False),
    Signature("memory", Rank.FATAL, OTHER, ("CUDA out of memory", "CUDA error: out of memory"),
              "the GPU ran out of memory",
              "Lower the batch size or the image size, and see with nvidia-smi what else uses the GPU.",
              is_telling=False),
    Signature("echo", Rank.ECHO, UNKNOWN,
              ("device-side assert triggered", "cuda runtime error (59)", "copy_if failed to synchronize",
               "torch.AcceleratorError"),
              "a GPU kernel failed, but the assertion that says why is not in this log", _FIND_ASSERTION,
              is_telling=False, is_echo=True, refine=log_causes.echo),
    Signature("library", Rank.LIBRARY, OTHER, ("CUBLAS_STATUS_", "CUDNN_STATUS_"),
              "cuBLAS or cuDNN failed; with no assertion before it, that is memory or the installation",
              "Try a smaller batch, and see that torch, CUDA and the driver fit together. If this is only the end of "
              "the output, look further up for a line with `Assertion`.", is_telling=False, is_echo=True),
    Signature("strict-loading", Rank.FATAL, OTHER, ("RuntimeError: Error(s) in loading state_dict",),
              "the checkpoint does not fit the model, and strict loading refuses it; no label is involved",
              "To fine-tune, leave the layers that differ out of the checkpoint. To resume or test, build the model as "
              "it was trained: a head's shape in the checkpoint gives its number of classes.", refine=blame_head),
)
# fmt: on


def signs() -> LogSigns:
    """What `adapt explain` looks for."""
    return LogSigns(mentions=r"[Tt]orch(?:vision|(?![a-z]))|aten/src|ATen/|THCUNN", signatures=_SIGNATURES)
