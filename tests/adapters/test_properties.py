"""What must hold for every project, tried on seeded random ones of each framework."""

import io
import json
import pickle
import random
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import QuickTrial, adapt, faults
from PIL import Image
from projects import box, boxes, encoded, folders, mask, masks, snapshot, write, yolo
from rows import Row, detectron2, maskrcnn_benchmark, mmdet, mmseg, pytorch, r_c3d, ultralytics, yolo_nas

ROUNDS = 2
WORDS = "ant beetle cow dolphin eagle ferret goose hedgehog iguana jackal koala lemur möwe narwhal".split()
SPELLINGS = [
    ("", "{count}"),
    ("N = {count}  # how many\n", "N"),
    ("FEWER = {count} - 1\n", "FEWER + 1"),
    ("OPTIONS = dict(epochs={count}, outputs={count})\n", "OPTIONS['outputs']"),
    ("EPOCHS, OUTPUTS = {count}, {count}\n", "OUTPUTS"),
    ("KINDS = {names!r}\n", "len(KINDS) + {surplus}"),
    ("N = int('{count}')\n", "N"),
]
SIZES = {"sound": "clean", "small": "error head-too-small safe", "large": "warning head-too-large safe"}
FROM_ONE, STRAY = "error ids-start-at-one unsafe", "error stray-label none"
SPLITS_DIFFER = "error split-categories-differ unsafe"


@dataclass
class Draw:
    """The random choices behind one project."""

    chance: random.Random
    fault: str

    def __post_init__(self):
        self.names = self.chance.sample(WORDS, self.chance.randint(3, 12))
        self.size = len(self.names)

    def count(self, background=0):
        """What the project says, which is wrong under the faults "small" and "large"."""
        surplus = {"small": -self.chance.randint(1, self.size - 2), "large": self.chance.randint(2, 70)}
        return self.size + background + surplus.get(self.fault, 0)

    def spelt_count(self):
        """The lines to put first, and the expression."""
        count = self.count()
        fields = {"count": count, "names": self.names, "surplus": count - self.size}
        return [text.format(**fields) for text in self.chance.choice(SPELLINGS)]

    def labels(self):
        """Every class at least twice, in any order."""
        first = int(self.fault == "from-one")
        labels = [*range(first, first + self.size)] * 2
        labels += [self.size + self.chance.randint(3, 90)] * (self.fault == "stray")
        return self.chance.sample(labels, len(labels))

    def label_files(self):
        labels = self.labels()
        return yolo([labels[:2], labels[2:]], [self.labels()])

    def categories(self):
        """Ids that rise from 0, from 1 or with gaps."""
        ids = self.chance.choice([range(20), range(1, 20), sorted(self.chance.sample(range(200), 20))])
        return list(zip(ids, self.names, strict=False))

    def rotated(self):
        by = self.chance.randint(1, self.size - 1)
        return self.names[by:] + self.names[:by]

    def coco_files(self):
        """For a framework that sorts the categories by id."""
        train, val = self.categories(), self.categories()
        if self.fault == "splits-differ":
            val = [(number, name) for (number, _), name in zip(val, self.rotated(), strict=True)]
        return boxes(*(self.chance.sample(own, self.size) for own in (train, val)))


def mmseg_row(draw, expect):
    first, count = draw.spelt_count()
    reduces = draw.fault == "zero-dropped" or (draw.fault in SIZES and draw.chance.random() < 0.4)
    shift = int(reduces and draw.fault in SIZES)
    values = [[label + shift for label in draw.labels()] + draw.chance.choice([[], [255]]) for _ in range(2)]
    config = mmseg.config(tuple(draw.names), count, dataset="reduce_zero_label=True" * reduces)
    return Row("", first + config, masks(*values, draw.chance.choice(["L", "P", "I;16"])), expect, count=draw.size)


def mmdet_row(draw, expect):
    first, count = draw.spelt_count()
    files, names = boxes(draw.categories(), draw.categories()), list(draw.names)
    if draw.fault == "misspelt":
        index = draw.chance.randrange(draw.size)
        names[index] = draw.chance.choice([str.title, str.upper, "{} ".format])(names[index])
    names = draw.rotated() if draw.fault == "order" else names
    base = draw.chance.choice(["retinanet", "faster_rcnn"])
    config = mmdet.config(draw.chance.choice([list, tuple])(names), count, base, tail=mmdet.NO_VAL)
    return Row("", first + config, files, expect, count=draw.size)


def detectron2_row(draw, expect):
    first, count = draw.spelt_count()
    zoo, key = draw.chance.choice([(detectron2.FASTER, "ROI_HEADS"), (detectron2.RETINA, "RETINANET")])
    script = detectron2.script(f"cfg.MODEL.{key}.NUM_CLASSES = {count}", zoo=zoo, first=first)
    return detectron2.row("", script, draw.coco_files(), expect, count=draw.size)


def maskrcnn_benchmark_row(draw, expect):
    count = draw.chance.choice(["{}", '"{}"', "&classes {}"]).format(draw.count(background=1))
    train, val = draw.categories(), draw.categories()
    val = val[1:] + val[:1] if draw.fault == "splits-differ" else val
    config = maskrcnn_benchmark.config(count, train='("coco_train", "coco_val")', test="()")
    return maskrcnn_benchmark.row("", config, boxes(train, val), expect, count=draw.size + 1)


def r_c3d_row(draw, expect):
    numbers = {"from-zero": range(draw.size), "sparse": [*range(1, draw.size), draw.size + draw.chance.randint(9, 90)]}
    numbers = draw.chance.sample(numbers.get(draw.fault, range(1, draw.size + 1)), draw.size)
    files = {name: own for name, own in r_c3d.thumos(draw.count(background=1)).items() if not name.startswith("data/")}
    line = draw.chance.choice(["{} {}\n", "{}\t{}\r\n"])
    for split in ("val", "test"):
        files[r_c3d.LISTS.format(split)] = "".join(map(line.format, numbers, draw.names))
    for index, name in enumerate(draw.names):
        files[f"data/myactions/annotation_val/{name}_val.txt"] = f"v{index} 2.0 4.0\n"
    files[f"preprocess/thumos14/{r_c3d.PICKLE}"] = r_c3d.roidb(numbers, draw.chance.randint(2, 5))
    return r_c3d.row("", files, expect, count=draw.size + 1)


def ultralytics_row(draw, expect):
    keyed = dict(enumerate(draw.names, int(draw.fault == "keys-from-one")))
    spellings = [f" {keyed}", "".join(f"\n  {key}: {name}  # a class" for key, name in keyed.items())]
    if draw.fault != "keys-from-one":
        spellings += [f" {draw.names}", "".join(f"\n- {name}" for name in draw.names)]
    has_count = draw.fault in ("small", "large") or draw.chance.random() < 0.5
    count = draw.chance.choice(["nc: {}\n", "nc: {}  # classes\n"]).format(draw.count()) * has_count
    text = f"{count}names:{draw.chance.choice(spellings)}\n"
    return ultralytics.row("", text, draw.label_files(), expect, count=draw.size)


def yolo_nas_row(draw, expect):
    first, count = draw.spelt_count()
    is_json = draw.fault == "splits-differ" or (draw.fault in SIZES and draw.chance.random() < 0.5)
    script = yolo_nas.script(yolo_nas.JSON if is_json else yolo_nas.TEXT, **yolo_nas.counts(count))
    script = first + script.replace('["ant", "bee", "cow"]', repr(draw.names))
    return yolo_nas.row("", script, draw.coco_files() if is_json else draw.label_files(), expect, count=draw.size)


def torch_row(draw, expect):
    first, count = draw.spelt_count()
    heads = [
        pytorch.TINY,
        "model = models.resnet18(num_classes={})",
        "model = models.resnet18()\nmodel.fc = nn.Linear(512, {})",
    ]
    model = first + draw.chance.choice(heads).format(count)
    if draw.fault in SIZES:
        return pytorch.row("", pytorch.classifier(model), folders("data/train", *draw.names), expect, count=draw.size)
    loaders = [(pytorch.PANDAS, "int(self.items.iloc[i, 2])"), (pytorch.READER, 'int(self.items[i]["label"])')]
    script = pytorch.classifier(model, pytorch.dataset(*draw.chance.choice(loaders)))
    return pytorch.row("", script, pytorch.table(*draw.labels()), expect, count=draw.size)


NUMBERED = {"from-one": FROM_ONE, "stray": STRAY}
NC_DIFFERS = dict.fromkeys(["small", "large"], "error nc-differs-from-names safe")
FRAMEWORKS = {
    "mmseg": (mmseg_row, NUMBERED | {"zero-dropped": "error first-class-ignored unsafe"}),
    "mmdet": (mmdet_row, {"misspelt": "error misspelt-name safe", "order": "error name-order safe"}),
    "detectron2": (detectron2_row, {"splits-differ": SPLITS_DIFFER}),
    "maskrcnn-benchmark": (maskrcnn_benchmark_row, {"splits-differ": SPLITS_DIFFER}),
    "r-c3d": (
        r_c3d_row,
        {
            "large": "warning head-too-large unsafe",
            "from-zero": "error class-on-background unsafe",
            "sparse": "error sparse-ids unsafe",
        },
    ),
    "ultralytics": (ultralytics_row, NUMBERED | NC_DIFFERS | {"keys-from-one": "error name-keys safe"}),
    "yolo-nas": (yolo_nas_row, NUMBERED | {"splits-differ": SPLITS_DIFFER}),
    "torch": (torch_row, NUMBERED),
}
PLANTED = [(framework, fault) for framework, (_, own) in FRAMEWORKS.items() for fault in SIZES | own]
seeded = pytest.mark.parametrize("seed", range(ROUNDS))


def planted(framework, fault, seed):
    make, own = FRAMEWORKS[framework]
    draw = Draw(random.Random(f"{framework} {fault} {seed}"), fault)
    return draw, make(draw, (SIZES | own)[fault])


@seeded
@pytest.mark.parametrize(("framework", "fault"), PLANTED)
def test_a_fault_is_found_repaired_once_and_undone(framework, fault, seed, tmp_path):
    _, row = planted(framework, fault, seed)
    trial = QuickTrial(row.build(tmp_path / "case", framework), tmp_path / "trial")
    (result,) = json.loads(trial.adapt("check", "--format", "json").stdout)["results"]
    assert faults(result) == ([row.rule] if row.rule else [])
    trial.play(oracle=False)  # check, fix, check, fix again, undo


def user_files():
    return {name: content for name, content in snapshot(".").items() if not name.startswith(".adapt/")}


def relabel(files, *words):
    """The files before and after an unsafe fix, which a second fix must leave alone and an undo must take back."""
    write(".", files)
    before = user_files()
    assert adapt("fix", "--unsafe", *words).returncode == 0
    after = user_files()
    assert after != before
    adapt("fix", "--unsafe", *words)
    assert user_files() == after
    assert adapt("undo").returncode == 0
    assert user_files() == before
    return before, after


def text_project(draw, framework):
    """Ids from 1 in three splits. Returns the files, the target, and the label files as they must become."""
    chance, files, wanted = draw.chance, {}, {}
    tails = ["0.5 0.50 .4 0.400000001", "5e-1\t0.25 0.1 0.1 "]
    tails += ["0.1 0.1 0.9 0.1 0.9 0.9 1 1"] * (framework == "ultralytics")
    splits = ("train", "val", "test") if framework == "ultralytics" else ("train", "val")
    for split in splits:
        for number in range(3):
            labels = draw.labels() if number == 0 else chance.choices(draw.labels(), k=chance.randint(0, 3))
            line = chance.choice(["", " "]) + "{} " + chance.choice(tails) + chance.choice(["\n", "\r\n"])
            name = f"data/labels/{split}/{number}.txt"
            files[name], wanted[name] = ("".join(line.format(own - by) for own in labels) for by in (0, 1))
            files[f"data/images/{split}/{number}.jpg"] = Image.new("RGB", (64, 64))
    files["data/labels/train/orphan.txt"] = "1 0.5 0.5 0.1 0.1\n"
    if framework == "yolo-nas":
        script = yolo_nas.script(**yolo_nas.counts(draw.size)).replace('["ant", "bee", "cow"]', repr(draw.names))
        return files | {"train.py": script}, "train.py", wanted
    test = chance.choice(["images/test", "[images/test, images/val]", "[images/train, ./images/test]"])
    return files | {"data.yaml": f"{ultralytics.PATHS}test: {test}\nnames: {draw.names}\n"}, "data.yaml", wanted


@seeded
@pytest.mark.parametrize("framework", ["ultralytics", "yolo-nas"])
def test_a_shift_changes_only_the_ids_once_and_in_every_split(framework, seed):
    files, target, wanted = text_project(Draw(random.Random(seed), "from-one"), framework)
    before, after = relabel(files, target)
    assert after == before | {name: text.encode() for name, text in wanted.items()}


@seeded
@pytest.mark.parametrize(
    "obstacle", ["0 0.5 0.5 0.1 0.1\n", "one 0.5 0.5 0.1 0.1\n2 0.5 0.5 0.1 0.1\n"], ids=["zero", "word"]
)
@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_no_split_is_shifted_unless_all_can_be(split, obstacle, seed):
    files, target, _ = text_project(Draw(random.Random(seed), "from-one"), "ultralytics")
    write(".", files | {f"data/labels/{split}/1.txt": obstacle})
    before = user_files()
    assert adapt("fix", "--unsafe", target).returncode in (0, 1)
    labels = [name for name in before if name.endswith(".txt")]
    assert [name for name in labels if Path(name).read_bytes() != before[name]] == []


def embellished(chance, text):
    """With fields that we do not know, some of which look like those that a relabel changes."""
    document = json.loads(text)
    document["info"] = {"note": 'a "category_id": 1, {[\\', "category_id": 2, "categories": [{"id": 1}]}
    for category in document["categories"]:
        category |= {"supercategory": "tier ü", "source": {"id": chance.randint(0, 5), "name": category["name"]}}
    for number, annotation in enumerate(document["annotations"]):
        annotation |= {"attributes": {"category_id": annotation["category_id"]}, "score": chance.random()}
        annotation["bbox"] = [own + chance.random() for own in box(number)["bbox"]]
    crowd = {"id": 999, "iscrowd": 1, "segmentation": {"size": [64, 64], "counts": "0\\]P3"}}
    document["annotations"].append(document["annotations"][0] | crowd)
    document = {key: document[key] for key in chance.sample(list(document), len(document))}
    return json.dumps(document, indent=chance.choice([None, 1, "\t"]), ensure_ascii=chance.random() < 0.5)


def by_name(content):
    """A COCO file without its numbering."""
    document = json.loads(content)
    names = {category.pop("id"): category["name"] for category in document["categories"]}
    for annotation in document["annotations"]:
        annotation["category_id"] = names[annotation["category_id"]]
    document["categories"].sort(key=lambda category: category["name"])
    return document


@seeded
@pytest.mark.parametrize("framework", ["detectron2", "maskrcnn-benchmark", "yolo-nas"])
def test_renumbering_a_coco_file_keeps_all_but_the_numbers(framework, seed):
    draw, row = planted(framework, "splits-differ", seed)
    files = {name: embellished(draw.chance, own) for name, own in row.files.items() if name.endswith(".json")}
    before, after = relabel({**row.files, **files, row.target: row.config}, row.target)
    assert before.keys() == after.keys()
    for name, content in before.items():
        assert by_name(after[name]) == by_name(content) if name in files else after[name] == content


@seeded
@pytest.mark.parametrize("mode", ["L", "P"])
def test_rewriting_masks_keeps_the_shapes_and_the_palette(mode, seed, project):
    chance, files = random.Random(seed), masks([0, 255])
    files["data/masks/train/orphan.png"] = mask([0, 255])
    for split in ("train", "val"):
        for stem in "abc":
            values = [0, 255, *chance.choices([0, 255], k=5)] if stem != "c" else [0]
            files[f"data/masks/{split}/{stem}.png"] = encoded(mask(values, mode), "PNG", compress_level=1)
            files[f"data/images/{split}/{stem}.jpg"] = Image.new("RGB", (32, 32))
    project({"config.py": mmseg.config(("background", chance.choice(WORDS)), 2)})
    before, after = relabel(files, "config.py")
    rewritten = {f"data/masks/{split}/{stem}.png" for split in ("train", "val") for stem in "ab"}
    assert {name for name in before | after if before.get(name) != after.get(name)} == rewritten
    for name in rewritten:
        old, new = (Image.open(io.BytesIO(own[name])) for own in (before, after))
        assert (new.mode, new.size, new.getpalette()) == (old.mode, old.size, old.getpalette())
        assert new.tobytes() == old.tobytes().replace(b"\xff", b"\x01")


@seeded
@pytest.mark.parametrize("fault", ["from-zero", "sparse"])
def test_renumbering_actions_keeps_each_window_with_its_name(fault, seed):
    draw, row = planted("r-c3d", fault, seed)
    before, after = relabel(row.files, row.target, *row.args)
    val, test = (after[r_c3d.LISTS.format(split)] for split in ("val", "test"))
    assert val == test
    numbers = {name: int(number) for number, name in map(str.split, val.decode().splitlines())}
    assert sorted(numbers.values()) == [*range(1, draw.size + 1)]
    old, new = (pickle.loads(own[f"preprocess/thumos14/{r_c3d.PICKLE}"]) for own in (before, after))
    for name, was, now in zip(draw.names, old, new, strict=True):
        for key in ("gt_classes", "max_classes"):
            was[key][:] = numbers[name]
        assert repr(now) == repr(was)
