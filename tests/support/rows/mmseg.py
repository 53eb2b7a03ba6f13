from projects import encoded, mask, masks

from . import Row

ABC = ("a", "b", "c")
TWO = ("background", "crack")
RGB = [(0, 0, 0), (128, 0, 0), (0, 128, 0)]
CITY = {"image_suffix": "_leftImg8bit.png", "suffix": "_gtFine_labelTrainIds.png"}


def config(names=ABC, heads=3, head="", aux="", dataset="", meta="", model="", tail="", val=None):
    metainfo = f"metainfo = dict(classes={names!r}, {meta})\n" if names else ""
    passed = "metainfo=metainfo, " if names else ""
    return (
        f"_base_ = ['base/fcn.py', 'base/masks.py']\n{metainfo}"
        f"model = dict(  # keep this remark\n    decode_head=dict(num_classes={heads}, {head}),\n"
        f"    auxiliary_head=dict(num_classes={heads}, {aux}), {model})\n"
        f"train_dataloader = dict(dataset=dict({passed}{dataset}))\n"
        f"val_dataloader = dict(dataset=dict({passed}{dataset if val is None else val}))\n{tail}\n"
    )


def pipeline(loading="", steps=""):
    return (
        f"pipeline=[dict(type='LoadImageFromFile'), dict(type='LoadAnnotations', {loading}), {steps}"
        "dict(type='PackSegInputs')]"
    )


def seen(*labels):
    return {"labels_seen": {str(label): None for label in labels}}


def loss(arguments, kind=None):
    return f"loss_decode=dict(_delete_=True, type={kind!r}, {arguments})" if kind else f"loss_decode=dict({arguments})"


PLAIN = masks([0, 1, 2])
SIGMOID = "out_channels=1, threshold=0.5, " + loss("use_sigmoid=True")
DICE = loss("", "DiceLoss")
NO_VAL = "val_dataloader = val_evaluator = val_cfg = None"
AUX_LIST = """\
_base_ = ['base/fcn.py', 'base/masks.py']
head = dict(type='FCNHead', in_channels=32, in_index=2, channels=8, num_classes=19)
model = dict(auxiliary_head=[head, dict(head, type='STDCHead', num_classes=2, loss_decode=dict(
    type='CrossEntropyLoss', use_sigmoid=True))])
"""
ON_LIST = """\
_base_ = 'listed.py'
metainfo = dict(classes=('a', 'b', 'c'))
train_dataloader = dict(dataset=dict(metainfo=metainfo))
val_dataloader = dict(dataset=dict(metainfo=metainfo))
"""
CONCAT = """\
_base_ = ['base/fcn.py', 'base/masks.py']
model = dict(decode_head=dict(num_classes=3), auxiliary_head=dict(num_classes=3))
part = _base_.train_dataloader.dataset
train_dataloader = dict(dataset=dict(_delete_=True, type='ConcatDataset', datasets=[
    dict(part, metainfo=dict(classes=('a', 'b', 'c'))), dict(part, metainfo=dict(classes=%r))]))
val_dataloader = val_evaluator = val_cfg = None
"""
REPEATED = """\
_base_ = ['base/fcn.py', 'base/masks.py']
train_dataloader = dict(dataset=dict(
    _delete_=True, type='RepeatDataset', times=2, dataset=_base_.train_dataloader.dataset))
val_dataloader = val_evaluator = val_cfg = None
"""
OWN_DATASET = """\
from mmseg.datasets import BaseSegDataset
from mmseg.registry import DATASETS

@DATASETS.register_module()
class Own(BaseSegDataset):
    %s

    def __init__(self, **kwargs):
        super().__init__(%s**kwargs)
"""
OWN_TRANSFORM = """\
from mmcv.transforms import BaseTransform
from mmseg.registry import TRANSFORMS

@TRANSFORMS.register_module()
class Own(BaseTransform):
    def transform(self, results):
        results[%r] //= 255
        return results
"""
OWN_HEAD = """\
from mmseg.models import FCNHead
from mmseg.registry import MODELS

@MODELS.register_module()
class Own(FCNHead):
    def predict_by_feat(self, logits, metas):
        return super().predict_by_feat(logits[:, :3], metas)
"""
IMPORT_OWN = "custom_imports = dict(imports=['own'])"

ROWS = [
    Row("head-small", config(heads=2), PLAIN, "error head-too-small safe", "Target 2", after={"heads": [3]}),
    Row(
        "head-small-dice",
        config(heads=2, head=DICE, aux=DICE),
        PLAIN,
        "error head-too-small safe",
        mentions=("never learnt",),
    ),
    Row("head-small-class-unused", config(heads=2), masks([0, 1]), "warning head-too-small safe"),
    Row("head-large", config(heads=4), PLAIN, "warning head-too-large safe", after={"heads": [3]}),
    Row(
        "head-from-expression",
        config(heads="len(metainfo['classes']) - 1"),
        PLAIN,
        "error head-too-small safe",
        "Target 2",
    ),
    Row(
        "head-on-command-line",
        config(),
        PLAIN,
        "error head-too-small none",
        "Target 2",
        ("--cfg-options", "3"),
        args=("--", "--cfg-options", "model.decode_head.num_classes=2"),
    ),
    Row(
        "clean-heads-on-command-line",
        config(heads=19),
        PLAIN,
        "clean",
        after={"head": 3},
        args=("--", "--amp", "--cfg-options", "model.decode_head.num_classes=3", "model.auxiliary_head.num_classes=3"),
    ),
    Row(
        "inherited-head-list",
        ON_LIST,
        {**PLAIN, "listed.py": AUX_LIST},
        "warning head-too-large safe",
        after={"heads": [2, 3]},
    ),
    Row(
        "dict-over-head-list",
        ON_LIST + "model = dict(decode_head=dict(num_classes=3), auxiliary_head=dict(num_classes=3))\n",
        {**PLAIN, "listed.py": AUX_LIST},
        "error head-list-replaced safe",
        "cannot inherit",
        after={"heads": [2, 3]},
    ),
    Row("stray", config(), masks([0, 1, 2, 9]), "error stray-label none", "Target 9", ("9", "a.png")),
    Row("stray-in-validation", config(), masks([0, 1, 2], [0, 9]), "error stray-label none", mentions=("val/a.png",)),
    Row(
        "stray-blocks-resize",
        config(heads=2),
        masks([0, 1, 2, 9]),
        "error stray-label none",
        "out of bounds",
        also=("head-too-small",),
    ),
    Row("stray-inside-large-head", config(heads=4), masks([0, 1, 2, 3]), "error stray-label none"),
    Row("wraps-to-a-class", config(), masks([0, 2, 257], mode="I;16"), "error stray-label none", mentions=("257",)),
    Row(
        "fractional-value",
        config(dataset="seg_map_suffix='.tif'"),
        masks([0, 1.5, 2], mode="F", suffix=".tif"),
        "error stray-label none",
        mentions=("1.5",),
    ),
    Row("from-one", config(), masks([1, 2, 3]), "error ids-start-at-one unsafe", "Target 3", after=seen(0, 1, 2)),
    Row("from-one-wide-head", config(heads=4), masks([1, 2, 3]), "error ids-start-at-one unsafe", after={"heads": [3]}),
    Row(
        "zero-dropped",
        config(dataset="reduce_zero_label=True"),
        PLAIN,
        "error first-class-ignored unsafe",
        after=seen(0, 1, 2),
    ),
    Row(
        "flag-conflict-off-fits",
        config(dataset=pipeline("reduce_zero_label=True")),
        PLAIN,
        "error reduce-zero-label-conflict safe",
        "Initialize dataset",
        after=seen(0, 1, 2),
    ),
    Row(
        "flag-conflict-on-fits",
        config(dataset=pipeline("reduce_zero_label=True")),
        masks([0, 1, 2, 3]),
        "error reduce-zero-label-conflict safe",
        "Initialize dataset",
        after=seen(0, 1, 2, 255),
    ),
    Row(
        "flag-conflict-both-fit",
        config(dataset=pipeline("reduce_zero_label=True")),
        masks([1, 2]),
        "error reduce-zero-label-conflict unsafe",
        "Initialize dataset",
    ),
    Row(
        "flag-only-in-training",
        config(dataset="reduce_zero_label=True", val=""),
        masks([0, 1, 2, 3]),
        "error reduce-zero-label-conflict safe",
    ),
    Row("binary", config(TWO, 2), masks([0, 255]), "error binary-mask-255 unsafe", after=seen(0, 1)),
    Row("binary-palette", config(TWO, 2), masks([0, 255], mode="P"), "error binary-mask-255 unsafe", after=seen(0, 1)),
    Row(
        "binary-16-bit",
        config(TWO, 2),
        masks([0, 65535], mode="I;16"),
        "error binary-mask-255 unsafe",
        after=seen(0, 1),
    ),
    Row(
        "binary-and-zero-dropped",
        config(TWO, 2, dataset="reduce_zero_label=True"),
        masks([0, 255]),
        "error binary-mask-255 unsafe",
        after=seen(0, 1),
    ),
    Row("binary-in-validation-only", config(TWO, 2), masks([0, 1], [0, 255]), "error binary-mask-255 unsafe"),
    Row("binary-with-three-names", config(), masks([0, 255]), "error binary-mask-255 none"),
    Row(
        "rgb",
        config(meta=f"palette={RGB}"),
        masks(RGB, mode="RGB"),
        "error multichannel-masks unsafe",
        "spatial",
        after=seen(0, 1, 2),
    ),
    Row(
        "rgb-zero-dropped",
        config(meta=f"palette={RGB}", dataset="reduce_zero_label=True"),
        masks(RGB, mode="RGB"),
        "error multichannel-masks unsafe",
        "spatial",
        after=seen(0, 1, 2),
    ),
    Row(
        "rgba-equal-channels",
        config(),
        masks([(n, n, n, 255) for n in range(3)], mode="RGBA"),
        "error multichannel-masks unsafe",
        "spatial",
        after=seen(0, 1, 2),
    ),
    Row(
        "grey-alpha",
        config(),
        masks([(n, 255) for n in range(3)], mode="LA"),
        "error multichannel-masks unsafe",
        "spatial",
    ),
    Row(
        "rgb-black-and-white",
        config(TWO, 2),
        masks([(0, 0, 0), (255, 255, 255)], mode="RGB"),
        "error multichannel-masks unsafe",
        "spatial",
        after=seen(0, 1),
    ),
    Row(
        "rgb-unknown-colour",
        config(meta=f"palette={RGB}"),
        masks([*RGB, (9, 9, 200)], mode="RGB"),
        "error multichannel-masks none",
        "spatial",
        ("(9, 9, 200)",),
    ),
    Row(
        "jpeg",
        config(),
        {**PLAIN, "data/masks/train/a.png": encoded(mask([0, 255, 2]), "JPEG")},
        "error lossy-masks none",
        "out of bounds",
    ),
    Row(
        "opencv-palette",
        config(dataset=pipeline("imdecode_backend='cv2'")),
        masks([0, 1, 2], mode="P"),
        "error mask-decoder safe",
        "spatial",
        after=seen(0, 1, 2),
    ),
    Row(
        "opencv-one-bit",
        config(TWO, 2, dataset=pipeline("imdecode_backend='cv2'")),
        masks([0, 1], mode="1"),
        "error mask-decoder safe",
        after=seen(0, 1),
    ),
    Row(
        "label-ids-not-converted",
        config(None, 19, dataset="type='CityscapesDataset', seg_map_suffix='_gtFine_labelIds.png'"),
        masks([0, 7, 26], **{**CITY, "suffix": "_gtFine_labelIds.png"}),
        "error raw-cityscapes-ids none",
        "Target 26",
    ),
    Row(
        "cityscapes-as-downloaded",
        config(None, 19, dataset="type='CityscapesDataset'"),
        masks([0, 7, 26], **{**CITY, "suffix": "_gtFine_labelIds.png"}),
        "error cityscapes-not-converted none",
        "No such file",
        mentions=("tools/dataset_converters/cityscapes.py",),
    ),
    Row(
        "void-only-on-dataset",
        config(dataset="ignore_index=99"),
        masks([0, 1, 2, 99]),
        "error ignore-value-mismatch safe",
        "Target 99",
        after=seen(0, 1, 2, 99),
    ),
    Row(
        "void-only-on-one-head",
        config(head="ignore_index=99"),
        masks([0, 1, 2, 99]),
        "error ignore-value-mismatch safe",
        "Target 99",
    ),
    Row(
        "void-not-in-metric",
        config(head="ignore_index=99", aux="ignore_index=99"),
        masks([0, 1, 2, 99]),
        "warning ignore-value-mismatch safe",
    ),
    Row(
        "zero-dropped-255-not-ignored",
        config(head="ignore_index=0", aux="ignore_index=0", dataset="reduce_zero_label=True"),
        masks([0, 1, 2, 3]),
        "error ignore-value-mismatch unsafe",
        "Target 255",
    ),
    Row(
        "padding-not-ignored",
        config(head="ignore_index=0", aux="ignore_index=0", tail=NO_VAL),
        masks([0, 1, 2], size=24),
        "error padding-not-ignored safe",
        "Target 255",
        after=seen(0, 1, 2),
    ),
    Row(
        "rotation-not-ignored",
        config(
            head="ignore_index=0",
            aux="ignore_index=0",
            tail=NO_VAL,
            dataset=pipeline(steps="dict(type='RandomRotate', prob=1, degree=(30, 40)), "),
        ),
        PLAIN,
        "error padding-not-ignored safe",
        "Target 255",
    ),
    Row(
        "padding-is-class-0",
        config(model="data_preprocessor=dict(seg_pad_val=0)"),
        masks([0, 1, 2], size=24),
        "warning padding-not-ignored safe",
        after=seen(0, 1, 2, 255),
    ),
    Row(
        "padding-through-variable",
        config(model="data_preprocessor=data_preprocessor").replace(
            "model =", "data_preprocessor = dict(seg_pad_val=0)\nmodel ="
        ),
        masks([0, 1, 2], size=24),
        "warning padding-not-ignored safe",
        after=seen(0, 1, 2, 255),
    ),
    Row(
        "clean-head-with-parent-classes",
        config(head="type='Own'", model="", tail=IMPORT_OWN).replace("num_classes=3, type", "num_classes=5, type"),
        {**PLAIN, "own.py": OWN_HEAD},
        "clean",
    ),
    Row(
        "from-one-with-zero-ignored",
        config(("road", "car"), 3, head="ignore_index=0", aux="ignore_index=0"),
        masks([1, 2]),
        "error ids-start-at-one unsafe",
        after=seen(0, 1),
    ),
    Row(
        "zero-dropped-and-ignored",
        config(head="ignore_index=0", aux="ignore_index=0", dataset="reduce_zero_label=True"),
        masks([1, 2, 3]),
        "error ignore-value-mismatch unsafe",
    ),
    Row(
        "ignore-index-on-loss",
        config(head=loss("ignore_index=99")),
        masks([0, 1, 2, 99]),
        "error ignore-index-on-loss safe",
        "unexpected keyword",
        after=seen(0, 1, 2, 99),
    ),
    Row(
        "weights-with-sigmoid",
        config(TWO, 2, head="out_channels=1, " + loss("use_sigmoid=True, class_weight=[1.0, 5.0]")),
        masks([0, 1]),
        "error class-weight-with-sigmoid none",
        "size of tensor",
    ),
    Row(
        "clean-one-sigmoid-weight",
        config(TWO, 2, head="out_channels=1, " + loss("use_sigmoid=True, class_weight=[5.0]")),
        masks([0, 1]),
        "clean",
    ),
    Row("clean-never-padded", config(head="ignore_index=0", aux="ignore_index=0"), PLAIN, "clean"),
    Row(
        "weights-uniform",
        config(head=loss("class_weight=[1.0] * 19")),
        PLAIN,
        "error class-weight-length safe",
        "weight tensor",
    ),
    Row(
        "weights-follow-head",
        config(heads=2, head=loss("class_weight=[1.0, 1.0]")),
        PLAIN,
        "error head-too-small safe",
        "out of bounds",
    ),
    Row(
        "weights-tuned-for-large-head",
        config(heads=4, head=loss("class_weight=[1, 2, 3, 4.0]")),
        PLAIN,
        "warning head-too-large none",
    ),
    Row(
        "weights-right-head-large",
        config(heads=4, head=loss("class_weight=[1, 2, 3.0]")),
        PLAIN,
        "error head-too-large safe",
        "weight tensor",
    ),
    Row(
        "weights-in-file",
        config(head=loss("class_weight='w.json'")),
        {**PLAIN, "w.json": "[1.0, 2.0]"},
        "error class-weight-length none",
        "weight tensor",
    ),
    Row(
        "weights-meet-padding",
        config(head=loss("class_weight=[1, 2, 3.0]")),
        masks([0, 1, 2], size=24),
        "error class-weight-meets-ignore none",
        "index 255",
    ),
    Row(
        "weights-meet-resized-padding",
        config(
            head=loss("class_weight=[1, 2, 3.0]"),
            val="",
            dataset=pipeline(steps="dict(type='RandomResize', scale=(32, 32), ratio_range=(0.5, 0.9)), "),
        ),
        PLAIN,
        "error class-weight-meets-ignore none",
        "index 255",
    ),
    Row("clean-weights-without-void", config(head=loss("class_weight=[1, 2, 3.0]")), PLAIN, "clean"),
    Row(
        "clean-weights-tversky",
        config(head=loss("class_weight=[1, 2, 3.0]", "TverskyLoss")),
        masks([0, 1, 2, 255]),
        "clean",
    ),
    Row(
        "clean-weights-lovasz",
        config(head=loss("class_weight=[1, 2, 3.0], reduction='none'", "LovaszLoss")),
        masks([0, 1, 2, 255]),
        "clean",
    ),
    Row(
        "one-channel-softmax",
        config(TWO, 2, head="out_channels=1"),
        masks([0, 1]),
        "error single-output-softmax unsafe",
        "Target 1",
    ),
    Row("one-class-softmax", config(TWO, 1), masks([0, 1]), "error head-too-small safe", "Target 1"),
    Row("one-channel-three-classes", config(head=SIGMOID), PLAIN, "error out-channels-mismatch safe", "at most 2"),
    Row(
        "odd-out-channels",
        config(head="out_channels=5"),
        PLAIN,
        "error out-channels-mismatch safe",
        "out_channels should",
    ),
    Row(
        "out-channels-follow-head",
        config(heads=2, head="out_channels=2"),
        PLAIN,
        "error head-too-small safe",
        "Target 2",
    ),
    Row("clean-one-class-sigmoid", config(TWO, 1, head=SIGMOID, aux=SIGMOID), masks([0, 1]), "clean"),
    Row(
        "palette-short", config(meta=f"palette={RGB[:2]}"), PLAIN, "error palette-length safe", "palette does not match"
    ),
    Row(
        "palette-long",
        config(meta=f"palette={[*RGB, (1, 2, 3)]}"),
        PLAIN,
        "error palette-length safe",
        "palette does not match",
    ),
    Row(
        "new-names-on-stock-type",
        config(dataset="type='CityscapesDataset'"),
        masks([0, 1, 2], **CITY),
        "error names-outside-dataset-type safe",
        "not a subset",
        after={"classes": list(ABC), **seen(0, 1, 2)},
    ),
    Row(
        "new-names-on-shifting-type",
        config(dataset="type='ADE20KDataset'"),
        PLAIN,
        "error names-outside-dataset-type safe",
        "not a subset",
        after=seen(0, 1, 2),
    ),
    Row(
        "misspelt-subset",
        config(("road", "Car"), 2, dataset="type='CityscapesDataset'"),
        masks([0, 13, 18], **CITY),
        "error names-outside-dataset-type safe",
        "not a subset",
        after={"classes": ["road", "car"], **seen(0, 1, 255)},
    ),
    Row(
        "accidental-subset",
        config(("background", "person"), 2, dataset="type='PascalVOCDataset', ann_file='l.txt'"),
        {**masks([0, 1]), "data/l.txt": "a\n"},
        "error subset-discards-labels unsafe",
        after=seen(0, 1),
    ),
    Row(
        "upper-case-key",
        config().replace("(classes=", "(CLASSES="),
        PLAIN,
        "error names-not-applied safe",
        "KeyError",
        after={"classes": list(ABC)},
    ),
    Row("no-names", config(None), PLAIN, "error names-not-applied none", "KeyError"),
    Row("clean-no-names-no-validation", config(None, tail=NO_VAL), PLAIN, "clean"),
    Row(
        "names-only-in-training",
        config().replace("val_dataloader = dict(dataset=dict(metainfo=metainfo, ))", ""),
        PLAIN,
        "error names-not-applied safe",
        "KeyError",
    ),
    Row(
        "classes-argument",
        config(None, dataset=f"classes={ABC}"),
        PLAIN,
        "error misplaced-argument safe",
        "unexpected keyword",
        after={"classes": list(ABC)},
    ),
    Row(
        "metainfo-on-wrapper",
        config(tail="").replace("['base/fcn.py', 'base/masks.py']", "'repeated.py'").replace("val_dataloader", "# val"),
        {**PLAIN, "repeated.py": REPEATED},
        "error misplaced-argument safe",
        "unexpected keyword",
        after={"classes": list(ABC)},
    ),
    Row(
        "concatenated-names-differ",
        CONCAT % (("a", "c", "b"),),
        PLAIN,
        "error concatenated-metainfo-differs none",
        "meta information",
    ),
    Row("clean-concatenated", CONCAT % (ABC,), PLAIN, "clean"),
    Row(
        "image-suffix",
        config(),
        masks([0, 1, 2], image_suffix=".png"),
        "error suffix-matches-nothing safe",
        "at least one array",
    ),
    Row(
        "mask-suffix",
        config(),
        masks([0, 1, 2], suffix="_mask.png"),
        "error suffix-matches-nothing safe",
        "No such file",
    ),
    Row("clean-void", config(), masks([0, 1, 2, 255]), "clean"),
    Row("clean-16-bit-void", config(), masks([0, 1, 2, 65535], mode="I;16"), "clean"),
    Row(
        "clean-negative-void",
        config(dataset="seg_map_suffix='.tif'"),
        masks([0, 1, 2, -1], mode="I", suffix=".tif"),
        "clean",
    ),
    Row("clean-one-bit", config(TWO, 2), masks([0, 1], mode="1"), "clean"),
    Row("clean-void-only-validation", config(TWO, 2), masks([0, 1, 255], [0, 255]), "clean"),
    Row("clean-stock-sample", config(None, 150, dataset="type='ADE20KDataset'"), masks([0, 1, 149]), "clean"),
    Row(
        "clean-subset-in-any-order",
        config(("car", "road"), 2, dataset="type='CityscapesDataset'"),
        masks([0, 13, 18], **CITY),
        "clean",
    ),
    Row("clean-names-file", config("names.txt"), {**PLAIN, "names.txt": "a\r\nb\r\nc\r\n"}, "clean"),
    Row(
        "own-class-shifts",
        config(None, dataset="type='Own'", tail=IMPORT_OWN),
        {**PLAIN, "own.py": OWN_DATASET % (f"METAINFO = dict(classes={ABC})", "")},
        "clean",
    ),
    Row(
        "own-class-old-attribute",
        config(None, dataset="type='Own'", tail=IMPORT_OWN),
        {**PLAIN, "own.py": OWN_DATASET % (f"CLASSES = {ABC}", "")},
        "error names-not-applied safe",
        "KeyError",
    ),
    Row(
        "own-class-fixes-the-flag",
        config(None, dataset="type='Own'", tail=IMPORT_OWN),
        {**PLAIN, "own.py": OWN_DATASET % (f"METAINFO = dict(classes={ABC})", "reduce_zero_label=True, ")},
        "error first-class-ignored none",
        mentions=("own.py:9",),
    ),
    Row(
        "clean-own-label-transform",
        config(TWO, 2, dataset=pipeline(steps="dict(type='Own'), "), tail=IMPORT_OWN),
        {**masks([0, 255]), "own.py": OWN_TRANSFORM % "gt_seg_map"},
        "clean",
        opaque=True,
    ),
    Row(
        "own-image-transform",
        config(TWO, 2, dataset=pipeline(steps="dict(type='Own'), "), tail=IMPORT_OWN),
        {**masks([0, 255]), "own.py": OWN_TRANSFORM % "img"},
        "error binary-mask-255 unsafe",
    ),
    Row(
        "edited-checkout",
        config(None, 19, dataset="type='CityscapesDataset'"),
        {
            **PLAIN,
            "mmseg/datasets/cityscapes.py": (OWN_DATASET % (f"METAINFO = dict(classes={ABC})", "")).replace(
                "Own", "CityscapesDataset"
            ),
        },
        "warning head-too-large safe",
        after={"heads": [3]},
    ),
]

GROUPS = {"mmseg": ROWS}
