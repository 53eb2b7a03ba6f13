"""How MMDetection shows in a log, and what its messages imply."""

from __future__ import annotations

import re

from ...core.logs.causes import COCO_CLASSES
from ...core.logs.diagnosis import CLASSES, OTHER, UNKNOWN, Diagnosis, Rank
from ...core.logs.signatures import Scene, Sighting, Signature
from ...core.logs.signs import LogSigns
from ...core.logs.tracebacks import last_traceback
from ..shared.openmmlab.log_signs import CONFIG_PATTERNS

_BARE_WORD = re.compile(r"""\s*['"]([^'"/.]{1,80})['"]""")
_IN_DOTA = r"bbox_info\[[89]\]|Error: DOTA\w*Dataset:"
_PATH_WORD = re.compile(r"train|val|test|data|im(?:g|age)|ann|label|mask|split", re.IGNORECASE)


def _head_count(found: Diagnosis, scene: Scene) -> Diagnosis:
    head, count = scene.seen.number("head"), scene.seen.number("count")
    if head is None:
        return found
    module = "".join(scene.seen.values["module"].split())
    if re.search(r"net|former|vit|swin|backbone|vgg|next", module, re.IGNORECASE) and "head" not in module.lower():
        meaning = f"{module} is a backbone with a num_classes of its own, which NumClassCheckHook takes for a head's"
        return found.blaming(OTHER, meaning, "Remove or rename that attribute in the backbone.")
    found = found.because(f"{module} has {head} classes, and the dataset has {count}.")
    if count == COCO_CLASSES:
        return found.because("80 is COCO's count: your class names did not reach the dataset.")
    return found.because("80 is COCO's count: num_classes was not set in this head.") if head == COCO_CLASSES else found


def _empty_dataset(found: Diagnosis, scene: Scene) -> Diagnosis:
    if scene.framework != "mmdet":
        return found.blaming(OTHER, "a list of arrays was empty", "If it is the dataset, check its paths and suffixes.")
    if re.search(r"\b(?:loaded|found) 0 (?:images|annotations)|annotation file is empty", scene.seen.before, re.I):
        return found.blaming(OTHER, "the annotation file is empty", "Check ann_file, and export it again.")
    if size := re.search(r"filter_cfg[^)}]{0,80}min_size\W{1,4}(\d{3,9})", scene.seen.before):
        meaning = f"the dataset is empty, and its size filter drops every image under {size[1]} pixels"
        return found.blaming(UNKNOWN, meaning, "Lower min_size. If that does not help, compare the class names.")
    return found


def _is_name_opened(seen: Sighting) -> bool:
    """Whether a dataset opened a bare word. The registry raises the error anew, often without the frames that tell."""
    word, traceback = _BARE_WORD.match(seen.after), last_traceback(seen.before)[-2500:]
    if not word:
        return False
    if re.search(r"list_?from_?file\(\s*(?:classes|v\b)", traceback):
        return True
    return bool(re.search(r"Error:\s+\w+Dataset:[^/]{0,80}$", traceback)) and not _PATH_WORD.search(word[1])


# fmt: off
_SIGNATURES = (
    Signature("head-count", Rank.FATAL, CLASSES,
              ("The `num_classes` ({head}) in {module...} of {model...} does not matches the length of `CLASSES` "
               "{count})", "does not matches the length of `CLASSES`"),
              "a head's num_classes differs from the number of class names", refine=_head_count),
    Signature("names-string", Rank.FATAL, CLASSES, ("should be a tuple of str",),
              "the class names are one string, not a tuple", "A single class needs its comma: ('cat',)."),
    Signature("names-as-path", Rank.FATAL, CLASSES, ("No such file or directory:",),
              "the class names are one string, which the dataset takes for the path of a file of names",
              "A single class needs its comma: ('cat',).", only_if=_is_name_opened, is_telling=False),
    Signature("empty-dataset", Rank.FATAL, CLASSES, ("need at least one array to concatenate",),
              "the dataset is empty, most likely because no class name matches a category of the annotation file",
              "Compare the names letter by letter. If they match, look for an empty annotation file, or a size filter "
              "(min_size) that drops every image.",
              is_telling=False, refine=_empty_dataset),
    Signature("category-lookup", Rank.FATAL, CLASSES, ("list index out of range",),
              "the head has more classes than the annotation file has categories with your names",
              "Set num_classes from the names, and compare them with the file's. This fails only once a spare class is "
              "predicted, so earlier epochs may have passed.",
              within=r"cat_?ids\[label|(?:results|det|segm)2json"),
    Signature("dota-name", Rank.FATAL, CLASSES, ('KeyError: "DOTADataset:',),
              "a DOTA label file has a class name that the dataset's class list lacks",
              "Give every split your names, spelt as in the label files. Otherwise it keeps DOTA's 15."),
    Signature("dota-heading", Rank.FATAL, OTHER, ("could not convert string to float: 'imagesource",),
              "a DOTA label file still begins with the two heading lines of the original download",
              "Delete the lines imagesource: and gsd:, or train on what mmrotate's img_split.py writes."),
    Signature("dota-spaced-name", Rank.FATAL, CLASSES, ("invalid literal for int() with base 10",),
              "a class name in a DOTA label file has a space, so its second word is taken for the difficulty",
              "Write - or _ in place of the space, in the label files and in the class list.", within=_IN_DOTA),
    Signature("dota-short-row", Rank.FATAL, OTHER, ("list index out of range",),
              "a row of a DOTA label file is blank, or lacks its class name or its difficulty",
              "Each row needs eight numbers, a name and a difficulty such as 0. `adapt check` names the rows.",
              within=_IN_DOTA),
    Signature("rotated-spare-class", Rank.FATAL, CLASSES, ("index out of range",),
              "the head has more classes than the dataset has names", "Set num_classes in every head.",
              within=r"label_names\[j\]"),
    Signature("no-prompt", Rank.FATAL, CLASSES, ("'DetDataSample' object has no attribute 'text'",),
              "the class names do not reach a model that needs them as its prompt",
              "Set return_classes=True in each dataset, and add 'text' to the meta_keys of PackDetInputs."),
    Signature("denoising-label", Rank.FATAL, CLASSES, ("index out of range in self",),
              "a label is beyond bbox_head.num_classes, which DINO and Grounding DINO need for denoising",
              within=r"label_embedding|generate_dn_label_query"),
)
# fmt: on


def signs() -> LogSigns:
    """What `adapt explain` looks for."""
    return LogSigns(
        frames=r"mmdet/|mmyolo/|mmrotate/",
        mentions=r"mm(?:det|rotate)(?: - |\.[a-z]+\.)",
        signatures=_SIGNATURES,
        config_patterns=CONFIG_PATTERNS,
        needs_config=True,
    )
