from projects import boxes, coco, panoptic, voc

from . import Row

ABC = ("apple", "bean", "corn")
PLAIN = boxes(ABC)
NO_VAL = "val_dataloader = val_evaluator = val_cfg = None"


def config(names=ABC, count=3, base="retinanet", model=None, dataset="", meta="", tail="", val=None):
    head = f"bbox_head=dict(num_classes={count})"
    model = model if model is not None else head if base == "retinanet" else f"roi_head=dict({head})"
    metainfo = f"metainfo = dict(classes={names!r}, {meta})  # keep this remark\n" if names else ""
    passed = ("metainfo=metainfo, " if names else "") + dataset
    return (
        f"_base_ = ['base/{base}.py', 'base/boxes.py']\n{metainfo}model = dict({model})\n"
        f"train_dataloader = dict(dataset=dict({passed}))\n"
        f"val_dataloader = dict(dataset=dict({passed if val is None else val}))\n{tail}\n"
    )


def right(*names):
    names = names or ABC
    labels = {str(index): None for index in range(len(names))}
    return {"heads": [len(names)], "classes": list(names), "misnamed": [], "labels_seen": labels}


def steps(loading):
    return f"pipeline=[dict(type='LoadImageFromFile'), dict(type='{loading}'), dict(type='PackDetInputs')]"


def voc_config(names=ABC, count=3):
    dataset = "type='VOCDataset', ann_file='VOC2007/train.txt', data_prefix=dict(sub_data_root='VOC2007/'), "
    return config(names, count, dataset=dataset + steps("LoadAnnotations"), tail=NO_VAL)


def panoptic_config(names, model=""):
    dataset = "type='CocoPanopticDataset', data_prefix=dict(seg='panoptic/'), " + steps("LoadPanopticAnnotations")
    return config(names, base="panoptic_fpn", model=model, dataset=dataset, tail=NO_VAL)


def mask_heads(mask):
    return config(base="mask_rcnn", model=f"roi_head=dict(bbox_head=dict(num_classes=3), mask_head=dict({mask}))")


def weighted(weights):
    loss = f"loss_cls=dict(type='CrossEntropyLoss', class_weight={weights})"
    return config(base="faster_rcnn", model=f"roi_head=dict(bbox_head=dict(num_classes=3, {loss}))")


def stages(*counts):
    lines = (f"_base_.model.roi_head.bbox_head[{n}].num_classes = {count}" for n, count in enumerate(counts))
    return config(base="cascade_rcnn", model="", tail="\n".join(lines))


SCENE = [("boat", 1), ("buoy", 1), ("sky", 0), ("water", 0)]
SCENE_NAMES = tuple(name for name, _ in SCENE)
CONCAT = config(tail=NO_VAL).replace(
    "train_dataloader = dict(dataset=dict(metainfo=metainfo, ))",
    "part = dict(_base_.train_dataloader.dataset, metainfo=metainfo)\n"
    "train_dataloader = dict(dataset=dict(_delete_=True, type='ConcatDataset', datasets=[\n"
    "    part, dict(part, ann_file='val.json')]))",
)
SUBCLASS = """\
from mmdet.datasets import CocoDataset
from mmdet.registry import DATASETS

@DATASETS.register_module()
class Own(CocoDataset):
    METAINFO = {'classes': %r}
"""
OWN = config(None, dataset="type='Own'", tail="custom_imports = dict(imports=['own'])")
OTHER_VAL = {**PLAIN, "data/test.json": coco(ABC)}

ROWS = [
    Row(
        "one-short", config(count=2), PLAIN, "error head-too-small safe", mentions=("corn", "background"), after=right()
    ),
    Row("two-short", config(count=1), PLAIN, "error head-too-small safe", "smaller than num_classes", after=right()),
    Row("head-left-at-80", config(model="", tail=NO_VAL), PLAIN, "warning head-too-large safe", after=right()),
    Row(
        "head-large-with-hook",
        config(count=4, tail="custom_hooks = [dict(type='NumClassCheckHook')]"),
        PLAIN,
        "error head-too-large safe",
        "does not matches",
    ),
    Row(
        "variable-does-not-reach-base",
        config(model="", tail="num_classes = 3\n" + NO_VAL),
        PLAIN,
        "warning head-too-large safe",
    ),
    Row(
        "mask-head-small",
        mask_heads("num_classes=1"),
        PLAIN,
        "error head-too-small safe",
        "out of bounds",
        after=right(),
    ),
    Row("mask-head-default", mask_heads(""), PLAIN, "warning head-too-large safe", after=right()),
    Row("clean-agnostic-mask-head", mask_heads("class_agnostic=True, num_classes=1"), PLAIN, "clean"),
    Row("cascade-inherited", stages(), PLAIN, "warning head-too-large safe", None, after=right()),
    Row("cascade-stage-large", stages(3, 3), PLAIN, "error head-too-large safe", "size of tensor", after=right()),
    Row(
        "dict-over-stages",
        config(base="cascade_rcnn"),
        PLAIN,
        "error head-list-replaced safe",
        "cannot inherit",
        after=right(),
    ),
    Row(
        "partial-stages",
        config(base="cascade_rcnn", model="roi_head=dict(bbox_head=[dict(num_classes=3)] * 3)"),
        PLAIN,
        "error head-list-replaced safe",
        "type",
        after=right(),
    ),
    Row("weights-lack-background", weighted([1.0] * 3), PLAIN, "error class-weight-length none", "weight tensor"),
    Row("clean-weights", weighted([1.0, 2.0, 3.0, 0.5]), PLAIN, "clean"),
    Row(
        "seesaw-count",
        config(
            base="faster_rcnn", model="roi_head=dict(bbox_head=dict(num_classes=3, loss_cls=dict(type='SeesawLoss')))"
        ),
        PLAIN,
        "error head-too-large safe",
        "Error",
    ),
    Row(
        "name-in-other-case",
        config(),
        boxes(["apple", "Bean", "corn"]),
        "error misspelt-name safe",
        None,
        after=right("apple", "Bean", "corn"),
    ),
    Row(
        "name-with-space",
        config(),
        boxes(["apple ", "bean", "corn"]),
        "error misspelt-name safe",
        None,
        after=right("apple ", "bean", "corn"),
    ),
    Row(
        "name-typo-and-order", config(("corn", "aplpe", "bean")), PLAIN, "error misspelt-name safe", None, after=right()
    ),
    Row(
        "name-of-unused-parent",
        config(("pothole",), 1),
        boxes(coco([(0, "pothole"), (1, "potholes")], [1])),
        "error misspelt-name none",
        None,
        mentions=("potholes",),
    ),
    Row("both-spellings-in-file", config(), boxes([*ABC, "Corn"]), "error misspelt-name none"),
    Row(
        "other-order",
        config(ABC[::-1], meta="palette=[(3, 3, 3), (2, 2, 2), (1, 1, 1)]"),
        PLAIN,
        "error name-order safe",
        after=right(),
    ),
    Row(
        "other-order-in-names-file",
        config("names.txt"),
        {**PLAIN, "names.txt": "corn\nbean\napple\n"},
        "error name-order safe",
        after=right(),
    ),
    Row(
        "background-first",
        config(("background", *ABC), 4, tail=NO_VAL),
        PLAIN,
        "error name-not-in-labels safe",
        after=right(),
    ),
    Row(
        "background-last",
        config((*ABC, "__background__"), 4, tail=NO_VAL),
        PLAIN,
        "warning name-not-in-labels safe",
        after=right(),
    ),
    Row(
        "absent-name-in-between",
        config(("apple", "melon", "bean", "corn"), 4, tail=NO_VAL),
        PLAIN,
        "error name-not-in-labels unsafe",
        after=right(),
    ),
    Row("clean-absent-name-last", config((*ABC, "melon"), 4, tail=NO_VAL), PLAIN, "clean"),
    Row(
        "no-name-matches", config(("x", "y", "z"), tail=NO_VAL), PLAIN, "error name-not-in-labels unsafe", after=right()
    ),
    Row(
        "name-listed-twice",
        config(("apple", *ABC), 4, tail=NO_VAL),
        PLAIN,
        "error duplicate-name unsafe",
        after=right(),
    ),
    Row(
        "category-twice",
        config(),
        boxes(["apple", "apple", "bean", "corn"]),
        "error duplicate-category unsafe",
        after=right(),
    ),
    Row(
        "parent-named-as-child",
        config(("fish",), 1),
        boxes(coco([(0, "fish"), (1, "fish")], [1])),
        "error duplicate-category unsafe",
        after=right("fish"),
    ),
    Row(
        "ids-from-zero",
        config(),
        boxes(coco(ABC, [0, 1, 2]), ABC),
        "error undeclared-category unsafe",
        mentions=("add 1", "data/train.json"),
        after=right(),
        off_by={"data/train.json": 1},
    ),
    Row(
        "ids-from-one-categories-from-zero",
        config(),
        boxes(coco(enumerate(ABC), [1, 2, 3]), coco(enumerate(ABC), [3])),
        "error undeclared-category unsafe",
        mentions=("subtract 1", "data/train.json and data/val.json"),
        after=right(),
        off_by={"data/train.json": -1, "data/val.json": -1},
    ),
    *(
        Row(name, config(), boxes(train, val), "error undeclared-category none", mentions=mentions)
        for name, train, val, mentions in [
            ("ids-from-zero-val-fits-either-way", coco(ABC, [0, 1, 2]), coco(ABC, [1, 2]), ("either way",)),
            ("id-zero-beside-all-categories", coco(ABC, [0, 1, 2, 3]), ABC, ()),
            ("id-zero-beside-first-category", coco(ABC, [0, 1]), ABC, ()),
            ("id-zero-once-among-many", coco(ABC, [0, *[1, 2] * 10]), ABC, ()),
            ("undeclared-id-after-background", coco(enumerate(("background", *ABC)), [1, 2, 3, 4]), ABC, ()),
        ]
    ),
    Row(
        "one-class-from-zero",
        config(("fish",), 1),
        boxes(coco(["fish"], [0, 0])),
        "error undeclared-category unsafe",
        None,
        after=right("fish"),
    ),
    Row(
        "ids-as-strings",
        config(),
        boxes(coco(ABC, ["1", "2", 3]), ABC),
        "error undeclared-category unsafe",
        after=right(),
    ),
    Row("no-metainfo", config(None, tail=NO_VAL), PLAIN, "error names-not-applied safe", after=right()),
    Row("no-metainfo-no-count", config(None, model=""), PLAIN, "error names-not-applied safe", None, after=right()),
    Row(
        "metainfo-not-passed",
        config().replace("metainfo=metainfo, ", ""),
        PLAIN,
        "error names-not-applied safe",
        None,
        after=right(),
    ),
    Row("metainfo-only-in-training", config(val=""), PLAIN, "error names-not-applied safe", None, after=right()),
    Row(
        "coco-names-on-a-subset",
        config(None, 2, tail=NO_VAL),
        boxes(["person", "car"]),
        "error names-not-applied safe",
        after=right("person", "car"),
    ),
    Row(
        "classes-argument",
        config(None, dataset=f"classes={ABC}"),
        PLAIN,
        "error misplaced-argument safe",
        "unexpected keyword",
        after=right(),
    ),
    Row(
        "string-matches-too-much",
        config("pothole", 1),
        boxes(["pot", "pothole"]),
        "error names-not-a-list safe",
        after=right("pothole"),
    ),
    Row("string-with-commas", config("apple, bean, corn"), PLAIN, "warning names-not-a-list safe", after=right()),
    Row(
        "string-in-voc",
        voc_config("smoke", 1),
        voc(["smoke"]),
        "error names-not-a-list safe",
        "KeyError",
        after=right("smoke"),
    ),
    Row("validation-order", config(), boxes(ABC, ABC[::-1]), "error split-categories-differ unsafe", after=right()),
    Row(
        "validation-lacks-category",
        config(),
        boxes(ABC, ["apple", "corn"]),
        "error split-categories-differ unsafe",
        None,
        ("bean",),
        right(),
    ),
    Row(
        "validation-lacks-last",
        config(),
        boxes(ABC, ABC[:2]),
        "error split-categories-differ unsafe",
        None,
        ("corn",),
        right(),
    ),
    Row(
        "training-lacks-category",
        config(),
        boxes(["apple", "corn"], ABC),
        "error split-categories-differ unsafe",
        after={"misnamed": []},
    ),
    Row(
        "validation-names-differ",
        config(val="metainfo=dict(classes=('apple', 'corn'))"),
        PLAIN,
        "error split-names-differ safe",
        None,
        after=right(),
    ),
    Row("concatenated-order", CONCAT, boxes(ABC, ABC[::-1]), "error split-categories-differ unsafe", after=right()),
    Row(
        "evaluator-order",
        config(tail="val_evaluator = dict(ann_file='data/test.json')"),
        {**PLAIN, "data/test.json": coco(ABC[::-1])},
        "error split-categories-differ unsafe",
        mentions=("test.json",),
    ),
    Row(
        "evaluator-left-behind",
        config(val="metainfo=metainfo, ann_file='test.json'"),
        OTHER_VAL,
        "error evaluator-file safe",
    ),
    Row(
        "evaluator-not-joined",
        config(tail="val_evaluator = dict(ann_file='val.json')"),
        PLAIN,
        "error evaluator-file safe",
        "No such file",
    ),
    Row(
        "voc-case-in-one-file",
        voc_config(),
        voc(ABC, ["Apple"]),
        "error misspelt-name unsafe",
        mentions=("1.xml",),
        after=right(),
    ),
    Row(
        "voc-case-everywhere",
        voc_config(("Apple", "bean", "corn")),
        voc(ABC),
        "error misspelt-name safe",
        after=right(),
    ),
    Row("voc-no-metainfo", voc_config(None), voc(ABC), "error names-not-applied safe", after=right()),
    Row("clean-voc-any-order", voc_config(ABC[::-1]), voc(ABC), "clean"),
    Row(
        "clean-voc-similar-classes",
        voc_config(("cat", "grade1", "foot")),
        voc(["cat", "car", "grade1", "grade2", "foot", "football"]),
        "clean",
    ),
    Row(
        "stuff-first",
        panoptic_config(SCENE_NAMES),
        panoptic(SCENE[2:] + SCENE[:2]),
        "error stuff-before-things unsafe",
        "out of bounds",
    ),
    Row(
        "stuff-count-small",
        panoptic_config(SCENE_NAMES, "semantic_head=dict(num_stuff_classes=1)"),
        panoptic(SCENE),
        "error head-too-small safe",
        None,
    ),
    Row(
        "things-count-small",
        panoptic_config(("raft", *SCENE_NAMES)),
        panoptic([("raft", 1), *SCENE]),
        "error head-too-small safe",
        "out of bounds",
        after={"head": 3},
    ),
    Row(
        "panoptic-name-missing",
        panoptic_config(SCENE_NAMES[:3]),
        panoptic(SCENE),
        "error unlisted-category safe",
        "KeyError",
    ),
    Row("clean-ids-differ-between-splits", config(), boxes([(9, "apple"), (0, "bean"), (400, "corn")], ABC), "clean"),
    Row("clean-blank-line-after-names", config("names.txt"), {**PLAIN, "names.txt": "apple\nbean\ncorn\n\n"}, "clean"),
    Row(
        "head-of-another-model",
        config(base="faster_rcnn", model="bbox_head=dict(num_classes=3)"),
        PLAIN,
        "error head-not-in-model safe",
        "unexpected keyword",
        after=right(),
    ),
    Row(
        "roi-head-on-one-stage",
        config(model="roi_head=dict(bbox_head=dict(num_classes=3))"),
        PLAIN,
        "error head-not-in-model safe",
        "unexpected keyword",
        after=right(),
    ),
    Row(
        "missing-comma-between-names",
        config(("apple", "beancorn"), 2),
        PLAIN,
        "error name-not-in-labels unsafe",
        None,
        ("comma",),
        right(),
    ),
    Row(
        "another-word-for-a-class",
        config(("apple", "haricot", "corn")),
        PLAIN,
        "error name-not-in-labels unsafe",
        None,
        ("bean",),
        right(),
    ),
    Row(
        "names-are-numbers-in-file",
        config(("0", "1", "2")),
        boxes([0, 1, 2]),
        "error misspelt-name safe",
        None,
        after=right(0, 1, 2),
    ),
    Row(
        "names-are-numbers-in-config",
        config((0, 1, 2)),
        boxes(["0", "1", "2"]),
        "error misspelt-name safe",
        None,
        after=right("0", "1", "2"),
    ),
    Row(
        "string-in-other-case",
        config("pothole", 1),
        boxes(["Pothole"]),
        "error names-not-a-list safe",
        None,
        after=right("Pothole"),
    ),
    Row(
        "names-in-a-set",
        config("SET").replace("'SET'", "{'corn', 'apple', 'bean'}"),
        PLAIN,
        "error names-not-a-list safe",
        after=right(),
    ),
    Row(
        "comma-after-metainfo",
        config().replace(")  # keep", "),  # keep"),
        PLAIN,
        "error names-not-a-list safe",
        "should be a Mapping",
        after=right(),
    ),
    Row(
        "names-on-command-line",
        config(count=2),
        PLAIN,
        "error split-names-differ none",
        None,
        args=("--", "--cfg-options", "train_dataloader.dataset.metainfo.classes=(apple,bean)"),
    ),
    Row("clean-float-ids", config(), boxes(coco(ABC, [1.0, 2.0, 3.0]), ABC), "clean"),
    Row("clean-subclass", OWN, {**PLAIN, "own.py": SUBCLASS % (ABC,)}, "clean"),
    Row("subclass-order", OWN, {**PLAIN, "own.py": SUBCLASS % (ABC[::-1],)}, "error name-order safe", after=right()),
    Row(
        "edited-checkout",
        config(None, 2),
        {
            **PLAIN,
            "mmdet/datasets/coco.py": (SUBCLASS % (ABC,))
            .replace("import CocoDataset", "import CocoDataset as Stock")
            .replace("Own(CocoDataset)", "CocoDataset(Stock)"),
        },
        "error head-too-small safe",
        after=right(),
    ),
]

GROUPS = {"mmdet": ROWS}
