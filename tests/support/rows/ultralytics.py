from PIL import Image
from projects import folders, mask, rows, yolo

from . import Row

PATHS = "path: data  # keep this remark\ntrain: images/train\nval: images/val\n"
ABC = "names: [ant, bee, cow]\n"
SOUND = yolo([(0, 1), (2,)])
SQUARE = "0.2 0.2 0.8 0.2 0.8 0.8 0.2 0.8"
POSE = "0.5 0.5 0.6 0.6 0.4 0.4 2 0.6 0.6 2"
NOTHING_DROPPED = {"images_dropped": {"train": 0, "val": 0}}
ONE_DROPPED = {"images_dropped": {"train": 1, "val": 0}}


def row(name, text, files, expect, real="trains", words="", paths=PATHS, **more):
    more = {"before": NOTHING_DROPPED} | more if expect == "clean" else more
    return Row(name, paths + text, files, expect, real, target="data.yaml", args=("--", *words.split()), **more)


def bad_row(name, text, mention):
    files = yolo([(0, 1, 2), rows(0) + text])
    return row(name, ABC, files, "error malformed-row none", mentions=("1.txt:2", mention), before=ONE_DROPPED)


def shaped(tail, *ids):
    return yolo([rows(*ids, tail=tail)] * 2, [rows(*ids, tail=tail)])


def masked(*values):
    files = {name: content for name, content in yolo([(), ()], [()]).items() if name.endswith(".jpg")}
    names = [name.replace("images", "masks").replace(".jpg", ".png") for name in files]
    return files | {
        name: mask(own, size=64) for name, own in zip(names, (values[0], values[-1], values[0]), strict=True)
    }


def classify(name, files, expect, **more):
    return Row(name, None, files, expect, target="pets", **more)


NAMES = [
    row("names-as-list", ABC, SOUND, "clean", count=3),
    row("keys-quoted-in-any-order", "names: {'2': cow, '0': ant, '1': bee}\n", SOUND, "clean", count=3),
    row("nc-alone", 'nc: "3"\n', SOUND, "clean", count=3),
    row("quoted-digits", "names: ['007', '1', 'y']\n", SOUND, "clean", count=3),
    row("nc-too-small", "nc: 2\n" + ABC, SOUND, "error nc-differs-from-names safe", "must match", count=3),
    row("keys-from-one", "names: {1: ant, 2: bee, 3: cow}\n", SOUND, "error name-keys safe", "class indices", count=3),
    row(
        "keys-and-labels-with-gaps",
        "names:\n  0: ant\n  5: bee\n  9: cow\n",
        yolo([(0, 5), (9, 9)], [(0, 5, 9)]),
        "error name-keys unsafe",
        "class indices",
        after={"names_seen": {"ant": 1, "bee": 1, "cow": 2}},
    ),
    row("names-is-a-file", "names: classes.txt\n", SOUND, "error names-malformed none", "must be list or dict"),
    row("key-minus-one", "names: {-1: none, 0: ant, 1: bee}\n", yolo([(0, 1)] * 2, [(0,)]), "warning name-keys none"),
    row(
        "key-twice",
        "names:\n  0: ant\n  1: bee\n  1: cow\n",
        SOUND | yolo([], [(0,)]),
        "error name-keys none",
        mentions=("bee",),
        before=ONE_DROPPED,
    ),
    row("name-twice", "names: [ant, bee, ant]\n", SOUND, "warning name-repeated none"),
    row("commas-missing", "names: [ant bee cow]\n", SOUND, "error names-malformed unsafe", "No valid images", count=3),
    row(
        "names-read-as-numbers",
        "names: [007, 1.10, 12:30]\n",
        SOUND,
        "warning name-changed-by-yaml safe",
        before={"names": {"0": "7", "1": "1.1", "2": "750"}},
        after={"names": {"0": "007", "1": "1.10", "2": "12:30"}},
    ),
]

IDS = [
    row(
        "ids-from-one",
        ABC,
        yolo([(1, 2), (3, 1, 1)], [(1, 2)]),
        "error ids-start-at-one unsafe",
        mentions=("1 whole image", "2 other boxes"),
        before=ONE_DROPPED,
        after={"names_seen": {"ant": 3, "bee": 1, "cow": 1}},
    ),
    row(
        "ids-continue-the-names",
        "nc: 3\n" + ABC,
        yolo([(0, 1), (3,), (4, 2)]),
        "error names-missing unsafe",
        count=5,
    ),
    row(
        "classes-txt-has-more",
        "nc: 3\n" + ABC,
        yolo([(0, 1), (3,)]) | {"data/classes.txt": "ant\r\nbee\r\ncow\r\ndog\r\n"},
        "error names-missing safe",
        after={"names_seen": {"ant": 1, "bee": 1, "dog": 1}},
    ),
    row("one-stray-id", ABC, yolo([(0, 1), (17, 2)]), "error stray-label none", mentions=("17",), before=ONE_DROPPED),
    row("negative-id", ABC, yolo([(0, 1), (-1, 2)]), "error stray-label none", before=ONE_DROPPED),
    row("every-image-dropped", ABC, yolo([(0, 9)]), "error stray-label none", "No valid images"),
    row("class-without-boxes", ABC, yolo([(0, 1), (1,)], [(0,)]), "clean", count=3),
    row("single-class-with-large-ids", ABC, yolo([(7, 90), (2,)]), "clean", words="single_cls=True", count=1),
    row("single-class-with-negative-id", ABC, yolo([(7,), (-1,)]), "error stray-label none", words="single_cls=True"),
    row("classes-option", ABC, SOUND, "clean", words="classes=[0,2]", count=3),
    row("classes-option-rescues-nothing", ABC, yolo([(0,), (9,)]), "error stray-label none", words="classes=[0]"),
]

PRESETS = "dog\nperson\ncat\ntv\ncar\n" + "".join(f"dish {number}\n" for number in range(10))


def other_list(name, text, files, seen, **more):
    return row(name, text, files, "error ids-of-another-list unsafe", None, after={"names_seen": seen}, **more)


def no_other_list(name, text, files):
    return row(name, text, files, "error stray-label none", None)


def tool_lists(train, val=None):
    return {"data/labels/train/classes.txt": PRESETS + train, "data/labels/val/classes.txt": PRESETS + (val or train)}


OTHER_LISTS = [
    other_list(
        "sparse-ids",
        ABC,
        yolo([(2, 6), (6, 11, 11, 11)], [(2, 11)]),
        {"ant": 1, "bee": 2, "cow": 3},
        mentions=("learnt as 'cow'", "data/labels/train and data/labels/val"),
    ),
    other_list("coco-ids-by-name", "names: [dog, cat]\n", yolo([(15, 16), (16,)], [(15,)]), {"dog": 2, "cat": 1}),
    other_list("presets-without-list", ABC, yolo([(15, 16), (17, 17)], [(15, 16, 17)]), {"ant": 1, "bee": 1, "cow": 2}),
    other_list(
        "presets-by-name",
        "names: [plate, car, bus]\n",
        yolo([(4, 15), (4,)], [(4,)]) | tool_lists("Plate\n"),
        {"plate": 1, "car": 2},
        mentions=("data/labels/val/classes.txt",),
    ),
    no_other_list("stray-beside-unused-class", ABC, yolo([(0, 2), (0, 17)], [(0, 2)])),
    no_other_list("two-strays-among-many", ABC, yolo([(0, 1)] * 210 + [(17,)] * 2, [(0, 1)])),
    no_other_list("fewer-ids-than-names", ABC, yolo([(5, 9)] * 2, [(5, 9)])),
    no_other_list("splits-with-ids-of-their-own", ABC, yolo([(0, 1)] * 2, [(7,)] * 2)),
    no_other_list("preset-out-of-order", "names: [plate, car]\n", yolo([(4, 15)] * 2, [(4, 15)])),
    no_other_list("tool-list-has-other-names", "names: [ant]\n", yolo([(15,)] * 2, [(15,)]) | tool_lists("plate\n")),
    no_other_list(
        "tool-lists-disagree",
        "names: [ant, bee]\n",
        yolo([(15, 16)] * 2, [(15, 16)]) | tool_lists("ant\nbee\n", "bee\nant\n"),
    ),
]

ROW_FORMS = [
    row("lenient-rows", ABC, yolo([b"\xef\xbb\xbf2.0\t0.5 0.5 0.4 0.4 \r\n\r\n1e0 .2 .2 .1 .1", ""]), "clean"),
    row("polygons-for-detection", ABC, shaped(SQUARE, 0, 1, 2), "clean"),
    bad_row("fractional-id", rows(1.5), "whole number"),
    bad_row("commas", "1,0.5,0.5,0.4,0.4\n", "commas"),
    bad_row("class-name", rows("bee"), "class name"),
    bad_row("comment", "# checked\n", "comment"),
    bad_row("sixth-column", "1 0.5 0.5 0.4 0.4 0.93\n", "columns"),
    bad_row("pixels", "1 32 32 20 20\n", "pixels"),
    row("boxes-among-polygons", ABC, yolo([(0, 1), rows(0, tail=SQUARE) + rows(1)]), "error malformed-row none"),
    row("segment", ABC, shaped(SQUARE, 0, 1, 2), "clean", words="segment"),
    row("boxes-for-segment", ABC, SOUND, "error malformed-row none", "equal numbers", words="model=yolo26n-seg.pt"),
    row("oriented-boxes", ABC, shaped(SQUARE, 0, 1, 2), "clean", words="task=obb"),
    row("pose", ABC + "kpt_shape: [2, 3]\n", shaped(POSE, 0, 1, 2), "clean", words="pose"),
    row("pose-without-shape", ABC, shaped(POSE, 0), "error keypoint-shape none", "kpt_shape", words="pose"),
    row(
        "pose-wrong-shape", ABC + "kpt_shape: [4, 3]\n", shaped(POSE, 0), "error malformed-row none", "No valid", "pose"
    ),
    row(
        "pose-flip-beyond",
        ABC + "kpt_shape: [2, 3]\nflip_idx: [1, 2]\n",
        shaped(POSE, 0),
        "error keypoint-shape none",
        "Error",
        words="pose fliplr=1.0",
    ),
]

FILES = [
    row("orphan-label", ABC, SOUND | {"data/labels/train/old.txt": rows(9)}, "clean"),
    row("test-folder-absent", ABC + "test: images/test\n", SOUND, "clean"),
    row("validation-key", ABC, SOUND, "clean", paths=PATHS.replace("val:", "validation:")),
    row("parent-paths", ABC, SOUND, "clean", paths="train: ../data/images/train\nval: ../data/images/val\n"),
    row(
        "labels-beside-images",
        ABC,
        {name.replace("images", "all").replace("labels", "all"): own for name, own in yolo([(0,), (8,)]).items()},
        "error stray-label none",
        paths=PATHS.replace("images", "all"),
        before=ONE_DROPPED,
    ),
    row(
        "list-of-folder-and-file",
        ABC,
        SOUND | yolo([(8,)], [], "more") | {"more/list.txt": "./images/train/0.jpg\n"},
        "error stray-label none",
        paths="train: [data/images/train, more/list.txt]\nval: data/images/val\n",
        mentions=("more/labels/train/0.txt",),
        before=ONE_DROPPED,
    ),
    row(
        "nested-upper-case-suffix",
        ABC,
        SOUND | {"data/images/train/x/a.PNG": Image.new("RGB", (64, 64)), "data/labels/train/x/a.txt": rows(8)},
        "error stray-label none",
        before=ONE_DROPPED,
    ),
]

SEMANTIC = [
    row("masks-with-void", ABC, masked((0, 1, 2, 255)), "clean", words="semantic", count=3),
    row("mask-stray", ABC, masked((0, 1, 2), (0, 7)), "error stray-label none", words="semantic", before=ONE_DROPPED),
    row(
        "raw-ids-mapped",
        ABC + "label_mapping: {7: 0, 8: 1, 26: 2, 3: ignore_label}\n",
        masked((7, 8, 26, 3)),
        "clean",
        words="semantic",
    ),
    row("binary-masks", "names: [crack]\n", masked((0, 1)), "clean", words="semantic", count=1),
    row(
        "binary-masks-255",
        "names: [crack]\n",
        masked((0, 255)),
        "error binary-mask-255 unsafe",
        words="semantic",
        after={"labels_seen": {"0": None, "1": None}},
    ),
    row("polygons-drawn-as-masks", ABC, shaped(SQUARE, 0, 1, 2), "clean", words="semantic"),
]

PETS = folders("pets/train", "cat", "dog", "fox")
CLASSIFY = [
    classify("val-lacks-a-class", PETS | folders("pets/valid", "cat", "fox"), "clean", count=3),
    classify("val-has-another-class", PETS | folders("pets/val", "cat", "owl"), "error val-class-unknown none"),
    classify(
        "hidden-class-folder",
        PETS | folders("pets/train", ".ipynb_checkpoints") | folders("pets/val", "cat"),
        "warning stray-folder none",
        before={"names": {"0": ".ipynb_checkpoints", "1": "cat", "2": "dog", "3": "fox"}},
    ),
]

ROWS = NAMES + IDS + OTHER_LISTS + ROW_FORMS + FILES + SEMANTIC + CLASSIFY

GROUPS = {"ultralytics": ROWS}
