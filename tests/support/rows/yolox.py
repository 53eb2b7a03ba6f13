"""YOLOX exists only as a checkout, so it is `tests/real/against_checkouts.py` that sends these rows through it."""

import json

from PIL import Image
from projects import coco, voc_xml

from . import Row

ABC = ("ant", "bee", "cow")
PICTURE = Image.new("RGB", (64, 64), "grey")
ONE_HOT, NO_CLASS = "Class values must be smaller", "IndexError: list index out of range"
VOC_LIST = "yolox/data/datasets/voc_classes.py"
PATHS = ('self.data_dir = "data"', 'self.train_ann = "train.json"', 'self.val_ann = "val.json"')


def exp(*lines, before=(), methods="", top="", base="from yolox.exp import Exp as Base", paths=PATHS):
    body = "".join(f"        {line}\n" for line in (*before, "super().__init__()  # keep this remark", *paths, *lines))
    return f"{base}\n{top}\n\nclass Exp(Base):\n    def __init__(self):\n{body}{methods}"


def counted(count, **more):
    return exp(f"self.num_classes = {count}", **more)


def data(train=ABC, val=None, root="data", names=("train.json", "val.json")):
    texts = [own if isinstance(own, str) else coco(own) for own in (train, train if val is None else val)]
    files = {f"{root}/annotations/{name}": text for name, text in zip(names, texts, strict=True)}
    return files | {f"{root}/{folder}/a.jpg": PICTURE for folder in ("train2017", "val2017")}


def changed(categories, **fields):
    """A COCO file whose last annotation has these fields. None takes one out."""
    document = json.loads(coco(categories))
    last = {**document["annotations"].pop(), **fields}
    document["annotations"].append({key: value for key, value in last.items() if value is not None})
    return json.dumps(document)


def row(name, text, files, expect, real="trains", target="exp.py", **more):
    return Row(name, text, files, expect, real, target=target, **more)


def sound(name, text, files=None, count=3, **more):
    return row(name, text, data() if files is None else files, "clean", count=count, before={"score": 1}, **more)


def small(name, text, files=None, fix="safe", count=3, **more):
    files = data() if files is None else files
    return row(name, text, files, f"error head-too-small {fix}", ONE_HOT, after={"head": count, "score": 1}, **more)


def large(name, text, files=None, **more):
    after = {"head": 3, "score": 1}
    return row(name, text, files or data(), "warning head-too-large safe", NO_CLASS, after=after, **more)


def unread(name, text, files=None, real="trains", **more):
    return row(name, text, files or data(), "clean", real, opaque=True, **more)


ROBOFLOW = data(coco([(0, "animals"), *enumerate(ABC, 1)], [1, 2, 3]))
IDLE_LAST = data(coco([*ABC, "dog"], [1, 2, 3]))
OWN_MODEL = """
    def get_model(self):
        from yolox.models import YOLOX, YOLOPAFPN, YOLOXHead

        if "model" not in self.__dict__:
            self.model = YOLOX(YOLOPAFPN(self.depth, self.width), YOLOXHead(%s, self.width))
        return self.model
"""
SHARED = "from yolox.exp import Exp as Base\n\n\nclass Shared(Base):\n    def __init__(self, count=2):\n"
SHARED += "".join(f"        {line}\n" for line in ("super().__init__()", *PATHS, "self.num_classes = count"))
CHILD = "from shared import Shared\n\n\nclass Exp(Shared):\n"

COUNTS = [
    sound("all-agree", counted(3)),
    sound("sparse-ids-out-of-order", counted(3), data([(7, "ant"), (30, "cow"), (12, "bee")])),
    sound("validation-ids-from-zero", counted(3), data(ABC, list(enumerate(ABC)))),
    sound("dummy-category-counted", counted(4), ROBOFLOW, count=4),
    sound("unused-last-category-left-out", counted(3), IDLE_LAST),
    sound("unused-last-category-counted", counted(4), IDLE_LAST, count=4),
    sound("crowd-beyond-the-head", counted(3), data(changed([*ABC, "dog"], iscrowd=1))),
    sound("count-from-a-list", counted("len(NAMES)", top=f"NAMES = {ABC}\n")),
    sound("count-of-own-name-passed-on", exp("self.nc = 3", "self.num_classes = self.nc")),
    sound("count-on-the-command-line", counted(1), args=("--", "-b", "8", "--fp16", "num_classes", "3")),
    sound("paths-on-the-command-line", counted(3, paths=PATHS[1:]), args=("--", "data_dir", "data")),
    sound("own-get-model", counted(3, methods=OWN_MODEL % "self.num_classes")),
    small("one-short", counted(2), mentions=("cow", "exp.py")),
    small("dummy-category-not-counted", counted(3), ROBOFLOW, count=4, mentions=("animals",)),
    small("count-in-a-variable", counted("COUNT", top="COUNT = 2\n")),
    small("settings-from-a-file", exp('for key, value in yaml.safe_load(open("set.yaml")).items():',
          "    setattr(self, key, value)", top="import yaml\n"), {**data(), "set.yaml": "num_classes: 2\n"}),
    row("count-from-the-package-s-list", counted("len(COCO_CLASSES)", top="from yolox.data import COCO_CLASSES\n"),
        {**data(), "yolox/data/datasets/coco_classes.py": "COCO_CLASSES = ('ant', 'bee')\n"},
        "error head-too-small none", ONE_HOT),
    small("count-written-into-get-model", counted(3, methods=OWN_MODEL % "2"), mentions=("YOLOXHead",)),
    small("inherited-count-is-overridden", CHILD + "    def __init__(self):\n        super().__init__()\n",
          {**data(), "shared.py": SHARED}),
    small("count-passed-to-the-base", CHILD + "    def __init__(self):\n        super().__init__(count=1)\n",
          {**data(), "shared.py": SHARED}),
    small("exp-without-a-constructor", CHILD + '    """For the night."""\n', {**data(), "shared.py": SHARED}),
    row("list-is-one-short", counted("len(NAMES)", top="NAMES = ['ant', 'bee']\n"), data(),
        "error head-too-small none", ONE_HOT),
    row("small-count-on-the-command-line", counted(3), data(), "error head-too-small none", ONE_HOT,
        args=("--", "num_classes", "2"), mentions=("command line",)),
    large("left-at-80", exp(), mentions=("80",)),
    large("background-added", counted("3 + 1")),
    large("misspelt-attribute", exp("self.num_class = 3"), mentions=("num_class", "no effect")),
    large("set-before-the-defaults", exp(before=["self.num_classes = 3"]), mentions=("super", "no effect")),
    large("class-attribute", exp(methods="\n    num_classes = 3\n"), mentions=("class attribute", "no effect")),
    large("misspelt-pair", exp(), args=("--", "num_class", "3"), mentions=("num_class", "no effect")),
]  # fmt: skip

TWICE = [(1, "ant"), *enumerate(ABC, 1)]
FILES = [
    row("validation-lacks-a-category", counted(3), data(ABC, [(1, "ant"), (3, "cow")]),
        "error split-categories-differ unsafe", NO_CLASS, after={"score": 1}, mentions=("val.json", "bee")),
    row("validation-lacks-the-last-category", counted(3), data(ABC, ABC[:2]),
        "error split-categories-differ unsafe", NO_CLASS, after={"score": 1}),
    row("validation-in-another-order", counted(3), data(ABC, ("bee", "cow", "ant")),
        "error split-categories-differ unsafe", before={"score": 0}, after={"score": 1}),
    row("undeclared-id", counted(3), data(coco(ABC, [1, 2, 3, 7]), ABC), "error undeclared-category none",
        "7 is not in list", mentions=("7",)),
    row("id-in-quotes", counted(3), data(changed(ABC, category_id="3"), ABC), "error undeclared-category unsafe",
        "is not in list", after={"score": 1}),
    row("id-listed-twice", counted(3), data(coco(TWICE, [1, 2, 3]), ABC), "error repeated-category unsafe", ONE_HOT,
        after={"head": 3, "score": 1}, mentions=("ant",)),
    row("no-iscrowd", counted(3), data(changed(ABC, iscrowd=None), ABC), "error missing-iscrowd none", "iscrowd"),
    sound("default-folder", counted(3, paths=()),
          data(root="datasets/COCO", names=("instances_train2017.json", "instances_val2017.json"))),
]  # fmt: skip

OWN_DATASET = """
    def get_dataset(self, cache=False, cache_type="ram"):
        from yolox.data import COCODataset, ConcatDataset, TrainTransform

        %s
"""
STOCK = 'COCODataset(data_dir="%s", json_file="train.json", preproc=TrainTransform())'
OLD_LOADER = """
    def get_data_loader(self, batch_size, is_distributed, no_aug=False, cache_img=False):
        from yolox.data import COCODataset, DataLoader, InfiniteSampler, MosaicDetection, TrainTransform
        from yolox.data import YoloBatchSampler
        from yolox.utils import wait_for_the_master

        with wait_for_the_master(0):
            dataset = COCODataset("old", self.train_ann, img_size=self.input_size, preproc=TrainTransform(50))
        self.dataset = MosaicDetection(dataset, self.input_size, mosaic=not no_aug, preproc=TrainTransform(120))
        sampler = InfiniteSampler(len(self.dataset), seed=self.seed if self.seed else 0)
        options = {"num_workers": self.data_num_workers, "pin_memory": True}
        options["batch_sampler"] = YoloBatchSampler(sampler=sampler, batch_size=batch_size, drop_last=False)
        return DataLoader(self.dataset, **options)
"""
SUBCLASS = "from yolox.data import COCODataset as Stock\n\n\nclass Mine(Stock):\n    def %s\n"
MINE = OWN_DATASET % 'return Mine("data", "train.json")'
SHIFT = (
    "pull_item(self, index):\n        item = super().pull_item(index)\n        item[1][:, 4] %= 2\n        return item"
)
JOINED = OWN_DATASET % f"return ConcatDataset([{STOCK % 'data'}, {STOCK % 'more'}])"

DATASETS = [
    small("dataset-made-in-get-data-loader", counted(3, methods=OLD_LOADER),
          data([*ABC, "dog"], root="old") | data([*ABC, "dog"]), count=4, mentions=("old/annotations",)),
    sound("two-training-sets", counted(3, methods=JOINED), data() | data(root="more")),
    row("two-training-sets-differ", counted(3, methods=JOINED), data() | data(ABC[::-1], root="more"),
        "error split-categories-differ unsafe", mentions=("more/annotations",)),
    small("subclass-that-changes-pictures", counted(2, methods=MINE,
          top=SUBCLASS % "load_image(self, index):\n        return super().load_image(index)[..., ::-1].copy()")),
    unread("subclass-that-changes-labels", counted(2, methods=MINE, top=SUBCLASS % SHIFT)),
    unread("annotations-replaced", counted(2, methods=OWN_DATASET % f"""found = {STOCK % "data"}
        found.annotations = [(boxes[:2], *rest) for boxes, *rest in found.annotations]
        return found""")),
]  # fmt: skip

VOC = """
    def voc(self, split):
        from yolox.data import VOCDetection
        from yolox.data.datasets.voc import AnnotationTransform

        return VOCDetection("data", image_sets=[("2007", split)], img_size=self.input_size%s)

    def get_dataset(self, cache=False, cache_type="ram"):
        return self.voc("trainval")

    def get_eval_dataset(self, **kwargs):
        return self.voc("test")

    def get_evaluator(self, batch_size, is_distributed, testdev=False, legacy=False):
        from yolox.evaluators import VOCEvaluator

        loader = self.get_eval_loader(batch_size, is_distributed, testdev=testdev, legacy=legacy)
        return VOCEvaluator(loader, self.test_size, self.test_conf, self.nmsthre, self.num_classes)
"""


def voc_files(listed, *images):
    files = {} if listed is None else {VOC_LIST: f"VOC_CLASSES = {listed}\n"}
    for number, names in enumerate(images):
        files[f"data/VOC2007/Annotations/{number}.xml"] = voc_xml(names)
        files[f"data/VOC2007/JPEGImages/{number}.jpg"] = PICTURE
    stems = "".join(f"{number}\n" for number in range(len(images)))
    return files | {f"data/VOC2007/ImageSets/Main/{split}.txt": stems for split in ("trainval", "test")}


def voc(name, size, files, expect, real="trains", options="", **more):
    return row(name, counted(size, methods=VOC % options, paths=()), files, expect, real, **more)


PASCAL = [
    voc("voc-all-agree", 3, voc_files(ABC, ABC, [" bee "]), "clean", count=3),
    voc("voc-stock-list", 20, voc_files(None, ["dog", "cat"]), "clean", count=20),
    voc("voc-list-not-found", 3, voc_files(None, ABC), "clean", "KeyError", opaque=True),
    voc("voc-own-table", 3, voc_files(("x", "y", "z"), ABC), "clean", count=3,
        options=', target_transform=AnnotationTransform({"cow": 0, "bee": 1, "ant": 2})'),
    voc("voc-one-short", 2, voc_files(ABC, ABC), "error head-too-small safe", ONE_HOT, after={"head": 3}),
    voc("voc-unused-name-not-counted", 2, voc_files(ABC, ABC[:2]), "error head-too-small safe", NO_CLASS,
        after={"head": 3}),
    voc("voc-count-too-large", 20, voc_files(ABC, ABC), "warning head-too-large safe", after={"head": 3}),
    voc("voc-other-case", 3, voc_files(ABC, ABC, ["Bee"]), "error misspelt-name none", "KeyError: 'Bee'",
        mentions=("Bee", "KeyError")),
    voc("voc-name-not-listed", 3, voc_files(ABC, [*ABC, "zebra"]), "error unlisted-category none", "KeyError: 'zebra'"),
    voc("voc-list-not-edited", 1, voc_files(("aeroplane", "bicycle"), ["helmet"]), "error name-not-in-labels none",
        "KeyError: 'helmet'", mentions=("helmet", "voc_classes.py")),
    voc("voc-comma-missing", 1, voc_files('("helmet")', ["helmet"]), "error voc-classes-is-a-string safe",
        "KeyError: 'helmet'", after={"head": 1}, editable=(VOC_LIST,)),
]  # fmt: skip

LAUNCHER = """import argparse

from yolox.core import launch
from yolox.exp import get_exp


def main(exp, args):
    exp.get_trainer(args).train()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("-f", "--exp_file")
    parser.add_argument("opts", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    exp = get_exp(args.exp_file, None)
    exp.merge(args.opts)
    %s
    launch(main, 1, 1, 0, args=(exp, args))
"""


def launched(name, line, count, make=small, pairs=(), **more):
    files, args = {**data(), "exps/mine.py": counted(count)}, ("--", "-f", "exps/mine.py", *pairs)
    return make(name, LAUNCHER % line, files, target="train.py", args=args, **more)


SCRIPTS = [
    launched("script-loads-the-exp", "", 2, editable=("exps/mine.py",)),
    launched("script-merges-pairs", "", 2, sound, ("num_classes", "3")),
    large(
        "script-starts-from-a-packaged-exp",
        LAUNCHER.replace("args.exp_file, None", 'None, "yolox-s"') % "\n    ".join(PATHS).replace("self.", "exp."),
        target="train.py",
    ),
    launched("script-sets-the-count", "exp.num_classes = 2", 3),
]

GROUPS = {"yolox": [*COUNTS, *FILES, *DATASETS, *PASCAL, *SCRIPTS]}
