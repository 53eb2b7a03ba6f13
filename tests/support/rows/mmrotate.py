"""mmrotate 1.x and 0.3, with DOTA text labels. `tests/support/run_mmdet_relatives.py` has the real ones judge them."""

from PIL import Image

from . import Row
from .mmdet import ABC

BOX = "8 8 40 12 38 40 6 36"
RESNET = "backbone=dict(type='{0}ResNet', depth=18), neck=dict(type='{0}FPN', in_channels=[64, 128, 256, 512], "
RESNET += "out_channels=8, num_outs=4)"
ASSIGNER = "assigner=dict(type='{}MaxIoUAssigner', pos_iou_thr=0.5, neg_iou_thr=0.4, min_pos_iou=0, "
ASSIGNER += "iou_calculator=dict(type='RBboxOverlaps2D')), allowed_border=-1, pos_weight=-1, debug=False"
ANCHORS = "scales=[4], ratios=[1.0], strides=[4, 8, 16, 32]"
TESTING = "test_cfg=dict(nms_pre=9, min_bbox_size=0, score_thr=0.0, nms=dict({}), max_per_img=99)"


def new_head(count, kind="mmdet.RetinaHead"):
    return (
        f"dict(type={kind!r}, num_classes={count}, in_channels=8, feat_channels=8, stacked_convs=1,\n"
        f"        anchor_generator=dict(type='FakeRotatedAnchorGenerator', angle_version='le90', {ANCHORS}),\n"
        "        bbox_coder=dict(type='DeltaXYWHTRBBoxCoder', angle_version='le90'),\n"
        "        loss_cls=dict(type='mmdet.FocalLoss', use_sigmoid=True), loss_bbox=dict(type='mmdet.L1Loss'))"
    )


def new(count=3, names=ABC, kind="DOTADataset", val=None, tail="", folder="train/annfiles/"):
    passed = "metainfo=metainfo" if names else ""
    return f"""default_scope = 'mmrotate'
{f"metainfo = dict(classes={names!r})" if names else ""}
model = dict(
    type='mmdet.RetinaNet', data_preprocessor=dict(type='mmdet.DetDataPreprocessor', boxtype2tensor=False),
    {RESNET.format("mmdet.")},
    bbox_head={new_head(count)},
    train_cfg=dict(sampler=dict(type='mmdet.PseudoSampler'), {ASSIGNER.format("mmdet.")}),
    {TESTING.format("type='nms_rotated', iou_threshold=0.1")})
pipeline = [
    dict(type='mmdet.LoadImageFromFile'), dict(type='mmdet.LoadAnnotations', with_bbox=True, box_type='qbox'),
    dict(type='ConvertBoxType', box_type_mapping=dict(gt_bboxes='rbox')),
    dict(type='mmdet.Resize', scale=(64, 64)), dict(type='mmdet.PackDetInputs')]
shared = dict(type={kind!r}, data_root='data/', data_prefix=dict(img_path='images/'), pipeline=pipeline)
train_dataloader = dict(sampler=dict(type='DefaultSampler'), dataset=dict(shared, ann_file={folder!r}, {passed}))
val_dataloader = dict(
    sampler=dict(type='DefaultSampler'),
    dataset=dict(shared, ann_file={folder.replace("train", "val")!r}, test_mode=True, {passed if val is None else val}))
val_evaluator, val_cfg = dict(type='DOTAMetric'), dict()
train_cfg, optim_wrapper = dict(by_epoch=True, max_epochs=1), dict(optimizer=dict(type='SGD', lr=0.1))
{tail}
"""


def old_head(count, kind="RotatedRetinaHead", anchors="RotatedAnchorGenerator", tail=ANCHORS):
    return (
        f"dict(type={kind!r}, num_classes={count}, in_channels=8, feat_channels=8, stacked_convs=1,\n"
        f"        anchor_generator=dict(type={anchors!r}, {tail}), bbox_coder=dict(type='DeltaXYWHAOBBoxCoder'),\n"
        "        loss_cls=dict(type='FocalLoss', use_sigmoid=True))"
    )


def old(count=3, names=ABC, kind="DOTADataset", tail=""):
    passed = "classes=classes" if names else ""
    return f"""{f"classes = {names!r}" if names else ""}
model = dict(
    type='RotatedRetinaNet', {RESNET.format("")},
    bbox_head={old_head(count, tail=ANCHORS + ", ")},
    train_cfg=dict({ASSIGNER.format("")}))
pipeline = [
    dict(type='LoadImageFromFile'), dict(type='LoadAnnotations', with_bbox=True),
    dict(type='RResize', img_scale=(64, 64)), dict(type='RRandomFlip', flip_ratio=0.0),
    dict(type='DefaultFormatBundle'), dict(type='Collect', keys=['img', 'gt_bboxes', 'gt_labels'])]
shared = dict(type={kind!r}, img_prefix='data/images/', pipeline=pipeline)
data = dict(
    train=dict(shared, ann_file='data/train/annfiles/', {passed}),
    val=dict(shared, ann_file='data/val/annfiles/', {passed}))
{tail}
"""


def rows(*names):
    return "".join(f"{BOX} {name} 0\n" for name in names)


def dota(*more, names=ABC):
    """One file with every name in each split, and in the training set one more for each text."""
    files = {f"data/{split}/annfiles/0.txt": rows(*names) for split in ("train", "val")}
    files |= {f"data/train/annfiles/{number}.txt": text for number, text in enumerate(more, 1)}
    return files | {f"data/images/{number}.png": Image.new("RGB", (64, 64)) for number in range(len(more) + 1)}


def dior(*names):
    places = ("left_top", "right_top", "right_bottom", "left_bottom")
    keys = (f"{axis}_{place}" for place in places for axis in "xy")
    corners = "".join(f"<{key}>{number}</{key}>" for key, number in zip(keys, BOX.split(), strict=True))
    objects = "".join(f"<object><name>{name}</name><robndbox>{corners}</robndbox></object>" for name in names)
    return {
        "data/Annotations/Oriented Bounding Boxes/0.xml": f"<annotation>{objects}</annotation>",
        "data/images/0.jpg": Image.new("RGB", (64, 64)),
        **{f"data/{split}.txt": "0\n" for split in ("train", "val")},
    }


def right(*names):
    names = names or ABC
    return {"heads": [len(names)], "classes": list(names), "labels_seen": dict.fromkeys(map(str, range(len(names))))}


IMPORTS = "custom_imports = dict(imports=['tiles'])"
SUBCLASS = """from mmrotate.datasets import DOTADataset
from mmrotate.{registry}

@DATASETS.register_module()
class Tiles(DOTADataset):
    {names}
"""
NEW_REGISTRY, OLD_REGISTRY = "registry import DATASETS", "datasets.builder import ROTATED_DATASETS as DATASETS"
OWN_LOADER = """import glob
import os

from mmengine.dataset import BaseDataset
from mmrotate.registry import DATASETS

@DATASETS.register_module()
class Tiles(BaseDataset):
    METAINFO = dict(classes=('apple', 'bean', 'corn'))

    def __init__(self, picture_type='.png', **kwargs):
        self.picture_type = picture_type
        super().__init__(**kwargs)

    def load_data_list(self):
        known, samples = list(self.metainfo['classes']), []
        for path in glob.glob(os.path.join(self.ann_file, '*.txt')):
            stem, objects = os.path.basename(path)[:-4], []
            with open(path) as file:
                for words in map(str.split, file):
                    if len(words) < 9 or words[8].lower() not in known:
                        continue
                    corners = [float(word) for word in words[:8]]
                    objects.append(dict(bbox=corners, bbox_label=%s, ignore_flag=0))
            picture = os.path.join(self.data_prefix['img_path'], stem + self.picture_type)
            samples.append(dict(img_id=stem, img_path=picture, instances=objects))
        return samples
"""
LENIENT = {**dota(f"gsd:0.5\n\n{BOX} Bean\n{rows('weed')}"), "tiles.py": OWN_LOADER % "known.index(words[8].lower())"}
HEADINGS = "imagesource:GoogleEarth\ngsd:0.1\n" + rows("bean")
REFINED = (
    new()
    .replace("'mmdet.RetinaNet'", "'RefineSingleStageDetector'")
    .replace(
        f"bbox_head={new_head(3)}",
        f"bbox_head_init={new_head(3, 'S2AHead')},\n    bbox_head_refine=[{new_head(15, 'S2ARefineHead')}]",
    )
    .replace(
        f"num_classes=15, in_channels=8, feat_channels=8, stacked_convs=1,\n"
        f"        anchor_generator=dict(type='FakeRotatedAnchorGenerator', angle_version='le90', {ANCHORS})",
        "num_classes=15, in_channels=8, feat_channels=8, stacked_convs=1,\n"
        "        frm_cfg=dict(type='AlignConv', feat_channels=8, kernel_size=3, strides=[4, 8, 16, 32]),\n"
        "        anchor_generator=dict(type='PseudoRotatedAnchorGenerator', strides=[4, 8, 16, 32])",
    )
    .replace("BBoxCoder', angle_version='le90'", "BBoxCoder', angle_version='le90', use_box_type=False", 1)
) + "model['train_cfg'] = dict(init=model['train_cfg'], refine=[model['train_cfg']], stage_loss_weights=[1.0])\n"


def in_both(config, is_old):
    """The rows that hold for both releases."""
    registry, attribute = (OLD_REGISTRY, "CLASSES = %r") if is_old else (NEW_REGISTRY, "METAINFO = dict(classes=%r)")
    subclass = {"tiles.py": SUBCLASS.format(registry=registry, names=attribute % (ABC,))}
    bad_row = "error malformed-row none"
    return [
        Row("clean", config(), dota(""), "clean", before=right(), count=3),
        Row("clean-any-order", config(names=ABC[::-1]), dota(), "clean", before=right(*ABC[::-1])),
        Row("clean-windows-lines", config(), dota(f"{BOX}\tbean  1\r\n{BOX} corn 0"), "clean"),
        Row("clean-dota-names", config(15, None), dota(names=["plane", "ship"]), "clean", count=15),
        Row("one-short", config(2), dota(), "error head-too-small safe", None, ("corn", "background"), right()),
        Row("two-short", config(1), dota(), "error head-too-small safe", "smaller than num_classes", after=right()),
        Row("head-left-at-15", config(15), dota(), "warning head-too-large safe", None, after=right()),
        Row("no-names", config(names=None), dota(), "error names-not-applied safe", "KeyError", ("KeyError",), right()),
        Row(
            "only-ships-with-dota-names",
            config(1, None),
            dota(names=["ship"]),
            "error names-not-applied safe",
            "smaller than num_classes",
            after=right("ship"),
        ),
        Row("unlisted", config(2, ABC[:2]), dota(), "error unlisted-category none", "KeyError", ("corn",)),
        Row("slip-in-list", config(names=("Apple", *ABC[1:])), dota(), "error misspelt-name safe", "KeyError"),
        Row("slip-in-file", config(), dota(rows("baen")), "error misspelt-name unsafe", "KeyError", after=right()),
        Row("headings", config(), dota(HEADINGS), bad_row, "ValueError", ("heading", "ValueError")),
        Row("no-difficulty", config(), dota(f"{BOX} bean\n"), bad_row, "IndexError", ("difficulty", "IndexError")),
        Row("space-in-name", config(), dota(rows("sweet corn")), bad_row, "Error", ("space",)),
        Row("commas", config(), dota(rows("bean").replace(" ", ",")), bad_row, "ValueError"),
        Row("byte-order-mark", config(), dota("\ufeff" + rows("bean")), bad_row, "ValueError", ("mark",)),
        Row(
            "subclass", config(15, None, "Tiles", tail=IMPORTS), dota() | subclass, "warning head-too-large safe", None
        ),
    ]


NEW_ROWS = [
    *in_both(new, is_old=False),
    Row("blank-line", new(), dota(rows("bean") + "\n"), "error malformed-row none", "IndexError", ("blank",)),
    Row("val-without-names", new(val=""), dota(), "error names-not-applied safe", "KeyError", after=right()),
    Row("val-in-other-order", new(val=f"metainfo=dict(classes={ABC[::-1]})"), dota(), "error split-names-differ safe"),
    Row("second-stage-left", REFINED, dota(), "warning head-too-large safe", None, ("bbox_head_refine",), count=3),
    Row("clean-own-loader", new(3, None, "Tiles", tail=IMPORTS), LENIENT, "clean", before=right()),
    Row("own-loader-short", new(1, None, "Tiles", tail=IMPORTS), LENIENT, "error head-too-small safe", "smaller than"),
    Row(
        "own-loader-merges",
        new(3, None, "Tiles", tail=IMPORTS),
        {**dota(), "tiles.py": OWN_LOADER % "hash(words[8]) % 3"},
        "clean",
        opaque=True,
    ),
    Row("clean-dior", new(kind="DIORDataset", folder="train.txt"), dior("Apple", "bean", "corn"), "clean"),
    Row(
        "dior-unlisted",
        new(kind="DIORDataset", folder="train.txt"),
        dior(*ABC, "weed"),
        "error unlisted-category none",
        "KeyError",
    ),
]
OLD_ROWS = [
    *in_both(old, is_old=True),
    Row("clean-blank-line-and-tiny-box", old(), dota(f"\n1 1 2 1 2 2 1 2 weed 0\n{rows('bean')}"), "clean"),
    Row("short-row", old(), dota(f"8 8 40 40\n{rows('bean')}"), "error malformed-row none", mentions=("leaves",)),
    Row(
        "corners-as-fractions",
        old(),
        {**dota(), "data/train/annfiles/0.txt": ".1 .1 .5 .1 .5 .5 .1 .5 bean 0\n"},
        "error no-label-reaches-loss none",
        mentions=("pixels",),
        before={"labels_seen": {}},
    ),
    Row("no-comma", old(1, "pylon"), dota(names=["pylon"]), "error names-not-a-list safe", "No such file"),
]

GROUPS = {"mmdet+rotate": NEW_ROWS, "mmdet-old+rotate": OLD_ROWS}
