"""`adapt explain`: every known message, its look-alikes, and the ways in which a log gets mangled."""

import html
import io
import json
import random
import re
import subprocess
import sys
import textwrap
import tracemalloc

import pytest
from classadapt import api
from classadapt.adapters import every_adapter
from classadapt.core.logs.common import COMMON_SIGNATURES
from classadapt.core.logs.windows import CHUNK
from harness import TESTS, adapt

SIGNATURES = [*COMMON_SIGNATURES, *(known for adapter in every_adapter() for known in adapter.logs().signatures)]
LOGS = TESTS / "cases/logs"
EXPECTED = json.loads((LOGS / "expected.json").read_text())
LIB = "/env/lib/python3.10/site-packages/"
ASSERTED = "RuntimeError: CUDA error: device-side assert triggered"
INDEX = 'index >= -sizes[i] && index < sizes[i] && "index out of bounds"'
GATHER = "indexValue >= 0 && indexValue < src.sizes[dim]"
EARLY = "Epoch 1: iter 2 loss: 2.31\n"
LATE = "Epoch 9: iter 800 loss: 0.42\nEpoch 9: iter 850 loss: 0.40\n"
NAN = LATE + "Epoch 9: iter 900 loss: nan\n"
BLOWN = LATE + "Epoch 9: iter 900 loss: 7731.5\n"
PLAIN = ("torch/nn/functional.py", "call", "return run(x)")
LOSS = ("net/losses.py", "forward", "picked = scores[rows, y]")
BACKWARD = ("torch/_tensor.py", "backward", "torch.autograd.backward(")
MMDET = ("mmdet/datasets/coco.py", "run", "go()")
DOTA, REGISTRY = ("mmrotate/datasets/dota.py", "load"), ("mmcv/utils/registry.py", "build_from_cfg", "raise error")
MMSEG = ("mmseg/datasets/basesegdataset.py", "run", "go()")
D2 = ("detectron2/evaluation/coco_evaluation.py", "_eval_predictions", "go()")
YOLO = ("ultralytics/data/utils.py", "run", "go()")
NAS = ("super_gradients/training/datasets/coco.py", "run", "go()")
TAL = ("ultralytics/utils/tal.py", "get_box_metrics", "scores[mask] = pd_scores[ind[0], :, ind[1]][mask]")
WEIGHTS = ("mmseg/models/losses/cross_entropy_loss.py", "<listcomp>", "class_weight[cls] for cls in label")
LOADING = ("transformers/modeling_utils.py", "from_pretrained", "go()")
RESHAPED = ("transformers/loss/loss_utils.py", "ForSequenceClassificationLoss", "logits.view(-1, num_labels)")
DENOISING = ("transformers/models/rt_detr/m.py", "get_contrastive_denoising_training_group", "class_embed(ids)")
GRID = ("utils/loss.py", "build_targets", "mask[b, a, gj, gi] = 1")


OPTIMIZER = "RuntimeError: The size of tensor a (5) must match the size of tensor b (6) at non-singleton dimension 0"
RESIZED = (
    "size mismatch for head.fc_cls.weight: copying a param with shape torch.Size([5, 8]) from checkpoint, the shape in "
    "current model is torch.Size([6, 8]).\n"
)


def raised(message, *frames):
    lines = ["Traceback (most recent call last):", '  File "fit.py", line 9, in <module>', "    loss = model(x)"]
    for path, function, source in frames or [PLAIN]:
        lines += [f'  File "{LIB}{path}", line 57, in {function}', f"    {source}"]
    return "\n".join([*lines, message, ""])


def kernel(condition, *frames, echo=ASSERTED):
    line = (
        f"../aten/src/ATen/native/cuda/K.cu:9: run: block: [0,0,0], thread: [7,0,0] Assertion `{condition}` failed.\n"
    )
    return line * 2 + raised(echo, *frames)


def scores(*rows):
    lines = [f"| {name} | {overlap} | {accuracy} |" for name, overlap, accuracy in rows]
    return "\n".join(["mmseg - INFO - per class results:", "| Class | IoU | Acc |", "+---+---+---+", *lines, ""])


def sizes(target, output, *frames):
    message = f"Target size (torch.Size({target})) must be the same as input size (torch.Size({output}))"
    return raised(f"ValueError: {message}", *frames)


def head(count, module, names, key="CLASSES"):
    message = f"The `num_classes` ({count}) in {module} of FasterRCNN does not matches the length of `{key}` {names})"
    return raised(f"AssertionError: {message} in CocoDataset", MMDET)


def index(label, count, *frames):
    return raised(f"IndexError: index {label} is out of bounds for dimension 0 with size {count}", *frames)


def failing(source, message):
    return raised(message, ("app/data.py", "load", source))


def in_yolox(source, message):
    return raised(message, ("yolox/utils/part.py", "run", source))


def explained(log):
    return api.explain(io.BytesIO(log if isinstance(log, bytes) else log.encode()))


SPATIAL = "RuntimeError: only batches of spatial targets supported (3D tensors) but got targets of "
ILLEGAL = "RuntimeError: CUDA error: an illegal memory access was encountered"
OVERFLOW = "RuntimeError: numel: integer multiplication overflow"
WEIGHT = "RuntimeError: weight tensor should be defined either for all "
EMPTY = "ValueError: need at least one array to concatenate"
LOOKUP = "IndexError: list index out of range"
DROPPED = "train: WARNING a.jpg: ignoring corrupt image/label: Label class 3 exceeds dataset class count 3.\n"
PREDICTED = "AssertionError: A prediction has class={}, but the dataset only has 3 classes"
CUBLAS = "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"
CUDNN = "RuntimeError: cuDNN error: CUDNN_STATUS_INTERNAL_ERROR"
MEMORY = "torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
ABSENT = "FileNotFoundError: {}[Errno 2] No such file or directory: '{}'"
LABEL = "t >= 0 && t < n_classes"

# fmt: off
# A log, and words that its explanation must hold.
CLASSES = [
    (in_yolox("gt_classes.to(torch.int64)", "RuntimeError: Class values must be smaller than num_classes."), "id 0"),
    (in_yolox("dataset.class_ids[int(cls[ind])]", "IndexError: list index out of range"), "stays at 80"),
    (in_yolox("dets = all_boxes[cls_ind][im_ind]", "IndexError: list index out of range"), "more names"),
    (in_yolox("self.class_ids.index(number)", "ValueError: 7 is not in list"), "does not declare"),
    (in_yolox("self.class_to_ind[name]", "KeyError: 'Dog'"), "VOC_CLASSES"),
    (in_yolox("class_names[cls_id]", "IndexError: tuple index out of range"), "COCO_CLASSES"),
    (in_yolox("class_names[cls_id]", "IndexError: string index out of range"), "comma"),
    (in_yolox("_COLORS[cls_id]", "IndexError: index 80 is out of bounds for axis 0 with size 80"), "colours"),
    (raised("KeyError: \"DOTADataset: 'pylon'\"", REGISTRY), "class list lacks"),
    (raised("KeyError: 'pylon'", (*DOTA, "instance['bbox_label'] = cls_map[cls_name]")), "'pylon' is left out"),
    (raised("ValueError: DOTADataset: invalid literal for int() with base 10: 'corn'", REGISTRY), "has a space"),
    (raised("IndexError: tuple index out of range", ("mmrotate/m.py", "show", "label_names[j], gts[i, j]")), "head"),
    (raised("AttributeError: 'DetDataSample' object has no attribute 'text'", MMDET), "return_classes=True"),
    (raised("IndexError: index out of range in self", ("mmdet/d.py", "f", "self.label_embedding(y)"), PLAIN), "DINO"),
    (raised("KeyError: 12", ("src/data/dataset/coco_dataset.py", "run", "category2label[obj[key]]")), "12 is none"),
    (raised("KeyError: 90", ("src/zoo/dfine/postprocessor.py", "run", "mscoco_label2category[x]")), "beyond the table"),
    (raised("KeyError: 'Unknown category_id 4 for image_id 1'"), "training file does not declare"),
    (raised("ValueError: class_names has 4 entries but the dataset has 3 classes"), "the parent category"),
    (raised("Value error, Unknown parameter(s): 'num_classes'"), "passed to train()"),
    ("Dataset 'a' has 3 classes but model was initialized with num_classes=2.", "num_classes differs"),
    (raised("IndexError: Target 4 is out of bounds."), "at least 5 outputs"),
    (raised("ValueError: You passed along `num_labels=4` with an incompatible id to label map", LOADING), "length"),
    ("You passed `num_labels=4` which is incompatible to the id2label map of length `3`.", "dropped"),
    (raised("TypeError: __init__() got an unexpected keyword argument 'num_classes'", LOADING), "called num_labels"),
    (raised("RuntimeError: You set ignore_mismatched_sizes to False, thus raising an error", LOADING), "new head"),
    (raised("RuntimeError: Error(s) in loading state_dict for Linear:", LOADING), "new head"),
    (raised("RuntimeError: shape '[-1, 3]' is invalid for input of size 10", RESHAPED), "resizes nothing"),
    (raised("ValueError: Expected input batch_size (5) to match target batch_size (3).", RESHAPED), "resizes nothing"),
    (raised("ValueError: The number of labels should be greater than one", LOADING), "background is a class"),
    (raised("ValueError: If do_reduce_labels is True, ignore_index must be provided.", LOADING), "ignore_index=255"),
    (raised("KeyError: 0", ("transformers/pipelines/a.py", "postprocess", "config.id2label[best]")), "from 0"),
    (raised("IndexError: index out of range in self", DENOISING, PLAIN), "embeds"),
    (RESIZED + raised(OPTIMIZER, ("torch/optim/sgd.py", "step", "go()")), "5 rows in the checkpoint"),
    (raised("ValueError: The checkpoint and model shapes do no fit, e.g.: head1.cls_pred.weight"), "another number"),
    (raised("AssertionError: a.pt (3 classes) trained on different --data than what you passed"), "another number"),
    ("WARNING Skipping labels of classes the model (nc=3) cannot predict", "another number"),
    (raised("IndexError: Target 255 is out of bounds."), "ignore value"),
    (raised("IndexError: Target -1 is out of bounds."), "ignore value"),
    (raised("RuntimeError: Assertion `cur_target >= 0 && cur_target < n_classes' failed."), "no output for"),
    (kernel("cur_target >= 0 && cur_target < n_classes"), "mislead"),
    (kernel(LABEL), "are not labels"),
    (NAN + kernel(LABEL), "no output for"),
    (kernel(LABEL).replace("K.cu", "NLLLoss2d.cu"), "per pixel"),
    (kernel(LABEL, echo=CUBLAS), "mislead"),
    (kernel(LABEL, echo=CUDNN), "mislead"),
    (kernel(LABEL) + kernel("srcIndex < srcSelectDimSize"), "no output for"),
    (raised(MEMORY) + kernel(LABEL), "no output for"),
    (index(5, 5, LOSS), "off by one"),
    (index(15, 2, ("detr/matcher.py", "forward", "cost = -prob[:, ids]")), "another class list"),
    (LATE + kernel(INDEX, LOSS), "ends in a loss"),
    (LATE + kernel("-sizes[i] <= index && index < sizes[i]", ("detr/matcher.py", "forward", "go()")), "matcher"),
    (EARLY + kernel(INDEX, BACKWARD), "first batches"),
    ("iter 1 loss: nan\n" + LATE.replace("\n", " grad_norm: nan\n") + kernel(INDEX, LOSS), "ends in a loss"),
    (kernel(INDEX, NAS), "YOLO-NAS"),
    (raised("RuntimeError: Invalid index in gather", ("lib/tdcnn/tdcnn.py", "forward", "go()")), "R-C3D uses each"),
    (raised("RuntimeError: Invalid index in scatter", ("a/b.py", "f", "out.scatter_(1, labels, 1)")), "by label"),
    (kernel(GATHER, LOSS), "used as an index"),
    (kernel("indexValue >= 0 && indexValue < tensor.sizes[dim]", LOSS), "used as an index"),
    (kernel("idx_dim >= 0 && idx_dim < index_size, but got idx_dim = 255", LOSS), "ignore value"),
    (raised("RuntimeError: Class values must be smaller than num_classes."), "one_hot"),
    (raised("RuntimeError: Class values must be non-negative."), "one_hot"),
    (raised(WEIGHT + "5 classes or no classes but got weight tensor of shape: [4]"), "5 outputs, and the list has 4"),
    (raised(WEIGHT + "or no classes"), "class weights"),
    (raised(SPATIAL + "size: : [4, 64, 64, 3]"), "colours"),
    (sizes([9, 80], [9, 1]), "count of 80, and the model for 1"),
    (raised("RuntimeError: all elements of target should be between 0 and 1"), "0 and 255"),
    (kernel("target_val >= zero && target_val <= one"), "0 and 255"),
    (raised("IndexError: index out of range in self", ("a/b.py", "f", "c = self.label_emb(y)"), PLAIN), "embeds"),
    (raised(ILLEGAL, ("torch/nn/functional.py", "cross_entropy", "go()")), "misleads"),
    (raised(OVERFLOW, ("mmseg/models/losses/accuracy.py", "accuracy", "go()")), "misleads"),
    (head(3, "Shared2FCBBoxHead", 80), "names did not reach"),
    (head(80, "FCNMaskHead", 3, "classes"), "not set in this head"),
    (raised("AssertionError: `CLASSES` in CocoDatasetshould be a tuple of str.", MMDET), "comma"),
    (raised(EMPTY, MMDET), "no class name matches"),
    (raised(LOOKUP, (MMDET[0], "run", "data['category_id'] = self.cat_ids[label]")), "more classes"),
    *((raised(LOOKUP, (MMDET[0], name, "go()")), "more classes")
      for name in ("results2json", "_det2json", "_segm2json")),
    (index(255, 4, WEIGHTS), "correct labels too"),
    (kernel(INDEX, WEIGHTS), "correct labels too"),
    (raised("AssertionError: Initialize dataset with `reduce_zero_label` as False but when", MMSEG), "disagree"),
    (raised("ValueError: new classes ('a',) is not a subset of classes ('b',) in METAINFO.", MMSEG), "not among"),
    (raised("ValueError: palette does not match classes as metainfo is {}", MMSEG), "colour"),
    (raised("ValueError: out_channels should be equal to num_classes, except binary", MMSEG), "out_channels"),
    (raised(PREDICTED.format(3), D2), "off by one"),
    (raised(PREDICTED.format(41), D2), "80 classes"),
    (raised("AssertionError: A prediction has category_id=7, which is not available", D2), "at least 8"),
    (raised("KeyError: 7", D2), "at least 8"),
    (raised("AssertionError: Got an invalid category_id=3 for a dataset of 3 classes", D2), "start at 1"),
    (raised("KeyError: 7", ("maskrcnn_benchmark/e.py", "f", "d.contiguous_category_id_to_json_id[i]")), "plus 1"),
    (raised("KeyError: 7", ("maskrcnn_benchmark/e.py", "prepare_for_coco_detection", "go()")), "plus 1"),
    ("AssertionError: Label class 2.0 exceeds nc=2 in data/my.yaml. Possible class labels are 0-1", "start at 1"),
    ("AssertionError: Label class 9 exceeds nc=2 in data/my.yaml.", ".cache"),
    (DROPPED, "dropped whole"),
    (DROPPED + raised("ValueError: not enough values to unpack (expected 3, got 0)", YOLO), "hide the cause"),
    (DROPPED + raised("RuntimeError: No valid images found in labels.cache", YOLO), "hide the cause"),
    (index(4, 4, TAL), ".cache"),
    (LATE + kernel(INDEX, TAL), ".cache"),
    (raised(ASSERTED, TAL), ".cache"),
    (raised("SyntaxError: d.yaml 'names' length 3 and 'nc: 4' must match.", YOLO), "Remove `nc`"),
    (raised("KeyError: '3-class dataset requires class indices 0-2, but you have 1-3'", YOLO), "from 0"),
    (raised("Exception: Number of classes in dataset JSON do not match with number", NAS), "all_classes_list"),
    (raised("Exception: `all_classes_list` contains a subset of classes from dataset JSON.", NAS), "differs"),
    (scores(("background", "99.98", "100.0"), ("crack", "0.0", "nan")), "0 and 255"),
    (scores(("background", "0.0", "0.0"), ("crack", "3.1", "100.0")), "reduce_zero_label"),
    ("Iter(train) [ 50/900] decode.loss_ce: 0.0000\nIter(train) [100/900] decode.loss_ce: 0.0000\n", "one output"),
    ("Iter(train) [ 50/900] loss: nan decode.loss_ce: nan\n", "every target is ignored"),
    ("criterion: BCEWithLogitsLoss\nepoch 1 loss: -31.5\nepoch 2 loss: -412.0\n", "negative"),
    (failing("label = self.cat2label[name]", "KeyError: 'Dog'"), "spelt otherwise"),
    (failing("y = self.class_to_idx[row['kind']]", "KeyError: 'dog '"), "blanks"),
    (failing("ys.append(label2id[tag])", "KeyError: '3'"), "written as text"),
    (failing("obj['category_id'] = id_map[obj['category_id']]", "KeyError: 0"), "no entry for 0"),
    (failing("name = idx_to_class[best]", "KeyError: np.int64(7)"), "no entry for 7"),
    (failing("return [self.cats[id] for id in ids]", "KeyError: 4"), "no entry for 4"),
    (raised("KeyError: Caught KeyError in DataLoader worker process 0.\nOriginal ")
     + failing("label = LABEL_MAP[name]", "KeyError: 'owl'"), "'owl'"),
    (failing("label = self.metainfo['classes'].index(name)", "ValueError: 'owl' is not in list"), "list of classes"),
    (failing("label = CLASS_NAMES.index(name)", "ValueError: tuple.index(x): x not in tuple"), "list of classes"),
    (failing("label = names.index(cls)", "ValueError: list.index(x): x not in list"), "list of classes"),
    (failing("text = class_names[i]", LOOKUP), "beyond the list"),
    (failing("text = self.CLASSES[label]", "IndexError: tuple index out of range"), "beyond the list"),
    (failing("assert len(self.classes) == self.num_classes", "AssertionError"), "several counts"),
    (failing("assert labels.max() < num_classes", "AssertionError"), "several counts"),
    (raised("ValueError: y contains previously unseen labels: ['owl']"), "Fit the encoder"),
    (raised('KeyError: "Encountered category_id=0 but this id does not exist in the json file."', D2), "not declare"),
    (raised("ValueError: Datasets have different metadata 'thing_classes'!", D2), "same order"),
    *((raised(f"AssertionError: Attribute '{key}' in the metadata of 'a' cannot be set", D2), "twice")
      for key in ("thing_classes", "stuff_classes", "thing_dataset_id_to_contiguous_id")),
    (raised(ABSENT.format("CocoDataset: ", "owl"), MMDET), "its comma"),
    (raised(ABSENT.format("", "mask"), ("mmseg/d.py", "get", "names = mmcv.list_from_file(classes)"), PLAIN), "comma"),
]
NOT_CLASSES = [
    (in_yolox("raise error", "ImportError: exps/a.py doesn't contains class named 'Exp'"), "adapt check exps/a.py"),
    ("yolox.utils.checkpoint:24 - Shape of head.cls_preds.0.weight in checkpoint is torch.Size([80])", "harmless"),
    (in_yolox("sizes[step]", "IndexError: list index out of range"), "not one that class faults"),
    (raised("ValueError: could not convert string to float: 'imagesource:GoogleEarth'", (*DOTA, "go()")), "heading"),
    (raised("IndexError: list index out of range", (*DOTA, "difficulty = int(bbox_info[9])")), "eight numbers"),
    (failing("assert (boxes1[:, 2:] >= boxes1[:, :2]).all()", "AssertionError"), "a box has a negative size"),
    *((failing(*pair), "Nothing here") for pair in [
        ("y = batch['labels']", "KeyError: 'labels'"),
        ("y = self.cat2label[ann['category_id']]", "KeyError: 'category_id'"),
        ("y = self.label_map[name]", "KeyError: 'a/7.jpg'"),
        ("y = label_dict[image_id]", "KeyError: 4711"),
        ("y = self.labels[i]", "KeyError: 12"),
        ("ids = [word2idx[w] for w in words]", "KeyError: 'owl'"),
        ("make = REGISTRY[class_name]", "KeyError: 'Owl'"),
        ("make = class_map[args.model]", "KeyError: 'vit'"),
        ("at = header.index(column)", "ValueError: 'label' is not in list"),
        ("at = names.index(joint)", "ValueError: 'nose' is not in list"),
        ("name = classes[int(line.split()[1])]", LOOKUP),
        ("assert num_classes > 0", "AssertionError"),
        ("assert num_classes is not None", "AssertionError"),
        ("assert len(images) == len(labels)", "AssertionError"),
        ("open(path)", ABSENT.format("", "owl")),
        ("raise type(e)(text)", ABSENT.format("CocoDataset: ", "data/a.json")),
        ("raise type(e)(text)", ABSENT.format("CocoDataset: ", "train2017")),
    ]),
    (index(13, 13, GRID), "grid cells"),
    (EARLY + kernel(INDEX, GRID), "grid cells"),
    (EARLY + index(40, 40, ("app/data.py", "__getitem__", "y = self.labels[i]")), "before any label"),
    (EARLY + index(8, 8, ("app/net.py", "forward", "x = frames[t]")), "no loss"),
    (index(-9223372036854775808, 13, LOSS), "nan or an infinite"),
    (NAN + kernel(INDEX, LOSS), "diverged"),
    (BLOWN + kernel(INDEX, LOSS), "diverged"),
    ("  9/50   2.1G   1.2   0.9   1.1\n  9/50   2.1G   nan   nan   nan\n" + kernel(INDEX, TAL), "diverged"),
    (kernel(INDEX, ("mmdet/models/dense_heads/rpn_head.py", "predict", "scores = scores[top]")), "proposals"),
    (EARLY + kernel(INDEX, ("app/losses.py", "forward", "peak = maps[b, cy, cx]")), "coordinates"),
    (LATE + kernel(INDEX, BACKWARD), "nothing shows which"),
    (kernel(INDEX, BACKWARD), "nothing shows which"),
    (raised("RuntimeError: Invalid index in gather", ("a/sort.py", "f", "x.gather(1, order)")), "no loss"),
    (EARLY + kernel(GATHER, ("a/lm.py", "loss", "logp.gather(-1, token_ids)")), "tokens"),
    (raised(SPATIAL + "size: : [4, 1, 64, 64]"), "leftover channel"),
    (raised(SPATIAL + "dimension: 4"), "Print the mask's shape"),
    (sizes([9], [9, 1]), "by an axis"),
    (sizes([9, 3], [8, 3]), "differ in shape"),
    (sizes([9, 17], [9, 4], ("ultralytics/utils/loss.py", "calculate_keypoints_loss", "go()")), "keypoints"),
    (kernel("target_val >= zero && target_val <= one", ("a/b.py", "f", "bce(p, soft_targets)")), "soft target"),
    (raised("RuntimeError: all elements of input should be between 0 and 1"), "sigmoid"),
    (raised("RuntimeError: Assertion `x >= 0. && x <= 1.' failed. input value should be between 0~1"), "sigmoid"),
    (EARLY + kernel("input_val >= zero && input_val <= one", LOSS), "sigmoid"),
    (NAN + kernel("input_val >= zero && input_val <= one"), "diverged"),
    (kernel("input >= 0. && input <= 1."), "sigmoid"),
    (raised("IndexError: index out of range in self"), "vocabulary"),
    (kernel("srcIndex < srcSelectDimSize", LOSS) + kernel(LABEL), "vocabulary"),
    (kernel('ind >=0 && ind < ind_dim_size && "vectorized gather kernel index out of bounds"'), "vocabulary"),
    (kernel("sum > accZero") + kernel(LABEL), "not known to concern labels"),
    *((raised(message), "not in this log") for message in (
        ASSERTED, "RuntimeError: cuda runtime error (59)", "RuntimeError: copy_if failed to synchronize",
        "torch.AcceleratorError: CUDA error")),
    (raised(CUBLAS), "memory or the installation"),
    (raised(CUDNN), "memory or the installation"),
    (raised(ILLEGAL, ("mmcv/ops/deform_conv.py", "forward", "go()")), "custom ops"),
    (NAN + raised(OVERFLOW, ("mmseg/models/losses/accuracy.py", "accuracy", "go()")), "diverged"),
    (raised("RuntimeError: CUDA error: no kernel image is available for execution"), "another GPU"),
    (raised(MEMORY), "out of memory"),
    (raised("torch.AcceleratorError: CUDA error: out of memory"), "batch size"),
    (DROPPED + raised(MEMORY), "Apart from that"),
    (head(1000, "SwinTransformer", 3), "backbone"),
    ("filter_cfg=dict(filter_empty_gt=True, min_size=512)\n" + raised(EMPTY, MMDET), "size filter"),
    ("Loaded 0 images\n" + raised(EMPTY, MMDET), "annotation file is empty"),
    (raised(EMPTY), "list of arrays"),
    (raised(LOOKUP, MMDET), "Nothing here"),
    (raised("KeyError: 7", ("detectron2/data/build.py", "run", "go()")), "Nothing here"),
    ("Category ids in annotations are not in [1, #categories]! We'll apply a mapping for you.", "harmless"),
    ("a.jpg: ignoring corrupt image/label: non-normalized coordinates\n" + raised("ValueError: x", YOLO), "other than"),
    ("Skip loading parameter 'cls_score.weight' to the model due to incompatible shapes", "fine-tuning"),
    ("size mismatch for fc_cls.weight: copying a param with shape torch.Size([81, 1024])", "fine-tuning"),
    ("Overriding model.yaml nc=80 with nc=2", "fine-tuning"),
    (raised(OPTIMIZER, ("torch/optim/sgd.py", "step", "go()")), "saved state"),
    (raised("ValueError: The checkpoint and model shapes do no fit, e.g.: backbone.stem.weight"), "does not fit"),
    (raised("RuntimeError: Error(s) in loading state_dict for Net:\n\tsize mismatch for fc.weight"), "strict"),
    *((raised(message), "diverged") for message in (
        "FloatingPointError: Predicted boxes or scores contain Inf/NaN. Training has diverged.",
        "FloatingPointError: Loss became infinite or NaN at iteration=9!",
        "AssertionError: loss become infinite or NaN!",
        "Loss is nan, stopping training")),
    ("No predictions from the model!", "labelled 0"),
    ("The testing results of the whole dataset is empty.", "labelled 0"),
    (" Average Precision  (AP) @[ IoU=0.50:0.95 | area=   all | maxDets=100 ] = 0.001", "another order"),
    (scores(("road", "97.1", "98.0"), ("car", "80.2", "91.0"), ("train", "0.0", "nan")), "Nothing here"),
    ("Iter(train) [ 50/900] decode.loss_ce: 0.9\nIter(train) [100/900] decode.loss_ce: nan\n", "diverged"),
    ("iter 1 loss_ce: nan loss_bbox: nan\n", "diverged"),
    ("iter 1 loss: 0.7 loss_mask: 0.0000 best_loss: inf\niter 2 loss: 0.6 loss_mask: 0.0000\n", "Nothing here"),
]
MANGLED = {
    "as it is": lambda log: log,
    "one line": lambda log: " ".join(log.split()),
    "markdown": lambda log: re.sub(r"`|<module>|__", "", log),
    "escaped markdown": lambda log: re.sub(r"([_\[\]*])", r"\\\1", log),
    "quoted": lambda log: textwrap.indent(log, "> "),
    "ranks": lambda log: textwrap.indent(log, "[rank0]: "),
    "colours": lambda log: re.sub(r"(\w+Error|File|Assertion)", "\x1b[0;31m\\1\x1b[0m", log),
    "returns": lambda log: log.replace("\n", "\r"),
    "windows": lambda log: re.sub(r"\S+\.py", lambda path: path[0].replace("/", "\\"), log).replace("\n", "\r\n"),
    "html": lambda log: html.escape(log),
    "html twice": lambda log: html.escape(html.escape(log)),
    "wrapped at words": lambda log: re.sub(r".+", lambda line: textwrap.fill(line[0], 72, break_long_words=False), log),
    "wrapped at 80": lambda log: re.sub(r"(.{80})(?=.)", "\\1\n", log),
    "notebook": lambda log: re.sub(r'  File "(.*)", line (\d+), in (.*)\n +', r"File \1:\2, in \3\n---> \2 ", log),
    "utf-16": lambda log: log.encode("utf-16"),
    "utf-16 unmarked": lambda log: log.encode("utf-16-le"),
    "invalid bytes": lambda log: b"\xff\xc3(" + log.encode().replace(b"\n", b" \x80\n"),
}
# fmt: on
ROWS = [(*row, True) for row in CLASSES] + [(*row, False) for row in NOT_CLASSES]


@pytest.mark.parametrize("mangling", MANGLED)
@pytest.mark.parametrize("name", EXPECTED)
def test_sample_logs(name, mangling):
    found = explained(MANGLED[mangling]((LOGS / name).read_text(encoding="utf-8")))
    assert {"framework": found.framework, "class_index": found.class_index} == EXPECTED[name]


@pytest.mark.parametrize(("log", "words", "is_classes"), ROWS, ids=[words for _, words, _ in ROWS])
def test_signatures(log, words, is_classes):
    found = explained(log)
    assert words in " ".join([found.summary, *found.reasons, *found.next_steps])
    assert found.class_index is is_classes
    assert not is_classes or found.next_steps[-1].startswith("adapt check ")
    assert [name for name, mangle in MANGLED.items() if explained(mangle(log)).class_index is not is_classes] == []


@pytest.mark.parametrize(
    "heading",
    [
        "<ipython-input-7-0a1b2c> in load(self, path)",
        "/tmp/ipykernel_41/123.py in load(self, path)",
        "/tmp/ipython-input-123.py in <cell line: 0>()",
        "~/app/data.py in load(self, path)",
        "Input In [7], in Boxes.load(self, path)",
        "Cell In [7], line 12",
        "Cell In[7], line 12, in Boxes.load(self, path)",
        "File ~/app/data.py:12, in Boxes.load(self, path)",
        "File ~/app/data.py:12",
    ],
)
@pytest.mark.parametrize("is_lookup", [True, False])
def test_in_a_notebook_the_marked_line_decides(heading, is_lookup):
    lines = ["label = class_to_idx[name]", "size = sizes[name]"]
    marked, beside = lines if is_lookup else lines[::-1]
    log = (
        f"{'-' * 75}\nKeyError{' ' * 34}Traceback (most recent call last)\nCell In[9], line 1\n----> 1 load()\n\n"
        f"{heading}\n     11     {beside}\n---> 12     {marked}\n     13     {beside}\n\nKeyError: 'owl'\n"
    )
    found = explained(log)
    assert found.class_index is is_lookup
    assert not is_lookup or found.quotes == (marked, "KeyError: 'owl'")


def test_every_fragment_has_a_row():
    logs = "\n".join(log for log, _, _ in ROWS)
    pieces = [piece for own in SIGNATURES for text in own.fragments for piece in re.split(r"\{.*?\}", text)]
    assert [piece for piece in pieces if piece not in logs] == []


@pytest.mark.parametrize(
    ("log", "framework"),
    [
        ("mmdet/models/a.py mmseg/models/b.py torch/c.py", "mmseg"),
        ("/conda/envs/mmseg/lib/mmdet/models/a.py", "mmdet"),
        ("[06/21 d2.utils.events]: torch", "detectron2"),
        ("reading d2.csv", None),
        ("maskrcnn_benchmark.trainer INFO", "maskrcnn-benchmark"),
        ("YOLOv5 v7.0 torch-2.0", "ultralytics"),
        ("Label class 2 exceeds nc=2", "ultralytics"),
        ("sg_trainer.py reads yolov5/train/images", "yolo-nas"),
        *((sign, "r-c3d") for sign in ("tdcnn", "rpn_twin", "gt_twins", "R-C3D")),
        ("torchvision/models/a.py", "torch"),
        ("", None),
    ],
)
def test_framework(log, framework):
    assert explained(log).framework == framework


@pytest.mark.parametrize(
    ("log", "command"),
    [
        (kernel(LABEL), "fit.py --framework torch"),
        (kernel(LABEL).replace("fit.py", "my runs/a;b.py"), "'my runs/a;b.py' --framework torch"),
        (kernel(LABEL, MMSEG), ". --framework mmseg"),
        ("$ python tools/train.py cfg/a.py\n" + kernel(LABEL, MMSEG), "cfg/a.py --framework mmseg"),
        ("Namespace(config_file='c/a.yaml')\n" + kernel(LABEL, D2), "c/a.yaml --framework detectron2"),
        ("trainer: model=n.yaml, data=sets/d.yaml, epochs=3\n" + DROPPED, "sets/d.yaml --framework ultralytics"),
        ("Namespace(dataset='gym') gt_twins\n" + kernel(GATHER), "fit.py --framework r-c3d -- --dataset gym"),
    ],
)
def test_the_command_names_the_target(log, command):
    assert explained(log).next_steps[-1] == f"adapt check {command}"


@pytest.mark.parametrize("end", ["\n", " "])
@pytest.mark.parametrize("cut", [5, 19, 3000])
def test_a_message_across_two_chunks(end, cut):
    filler = (f"step 7 lr 0.1{end}" * CHUNK)[: 2 * CHUNK - cut]
    found = explained(f"{filler} IndexError: Target 255 is out of bounds.{end}{filler}")
    assert found.quotes[0].startswith("IndexError: Target 255 is out of bounds.")


def test_frames_after_a_flood_of_assertions():
    line, _, rest = kernel(INDEX, LOSS).partition("\n")
    assert explained(LATE + f"{line}\n" * 20_000 + rest).class_index


def test_memory_stays_flat(tmp_path):
    with open("big.log", "wb") as file:
        file.writelines([b"step 7 of the run, rate 0.1 " * 40_000] * 40)
    tracemalloc.start()
    api.explain("big.log")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * CHUNK


def test_any_bytes_are_taken():
    chance = random.Random(0)
    pieces = [piece for log, _, _ in ROWS for piece in re.split(r"(\d+|\n)", log)] + ["9" * 5000, "&#xD800;", "\\"]
    for _ in range(200):
        explained("".join(chance.choices(pieces, k=40)).encode() + chance.randbytes(50))


def test_the_command(tmp_path):
    (tmp_path / "a.log").write_text(raised("IndexError: Target 4 is out of bounds. \x1b]0;title\x07"))
    text = adapt("explain", "a.log")
    assert text.returncode == 0
    assert "\x1b" not in text.stdout
    assert text.stdout.endswith("    adapt check fit.py --framework torch\n")
    report = json.loads(adapt("explain", "a.log", "--format", "json").stdout)
    assert list(report) == ["schema", "framework", "class_index", "evidence", "next_steps"]


@pytest.mark.parametrize("path", ["missing.log", "."])
def test_an_unreadable_log(path):
    done = adapt("explain", path)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"cannot read {path}" in done.stderr


def test_standard_input_and_lazy_imports():
    code = "import sys, classadapt.cli.main as m; assert 'classadapt.core.logs' not in sys.modules; m.main()"
    done = subprocess.run([sys.executable, "-c", code, "explain", "-"], input=b"", capture_output=True, check=True)
    assert b"no known failure" in done.stdout
