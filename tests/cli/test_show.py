"""`adapt show`: the tables, the advice for bare datasets, and the page."""

import base64
import io
import json
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from harness import CASES, TARGETS, TESTS, adapt
from PIL import Image
from projects import coco, folders, mask, rows, snapshot, voc, write, yolo
from rich.cells import cell_len

RED, BLUE = (220, 30, 30), (30, 30, 220)
MARKUP = '<script>document.title="x"</script><img src=x>\x1b[31m'


def display_path(*words):
    done = adapt("show", "--format", "json", *words)
    assert done.returncode == 0, done.stderr
    document = json.loads(done.stdout)
    assert document["schema"] == 1
    return document["results"][0]


def mapping(result, split=0):
    return [(row["id"], row["index"], row["name"], row["mark"]) for row in result["splits"][split]["rows"]]


def numbers(*words):
    return {
        " ".join(filter(None, [own["framework"], own["models"]])): own["value"]
        for own in display_path(*words)["advice"]
    }


def example(name, **edits):
    shutil.copytree(TESTS.parent / "configs" / name, ".", dirs_exist_ok=True)
    write(".", {f"{stem}.py": text for stem, text in edits.items()})
    return TARGETS[name]


def detector(names, count):
    dataset = f"dict(dataset=dict(metainfo=dict(classes={tuple(names)!r})))"
    head = f"_base_ = ['base/model.py', 'base/data.py']\nmodel = dict(bbox_head=dict(num_classes={count}))\n"
    return example("mmdet", config=f"{head}train_dataloader = {dataset}\nval_dataloader = {dataset}\n")


@pytest.mark.parametrize("framework", TARGETS)
@pytest.mark.parametrize("options", [(), ("--config-only", "--strict")])
def test_every_framework(framework, options, tmp_path):
    target = example(framework)
    before = snapshot(tmp_path)
    result = display_path(target, "--html", "page.html", *options)
    assert result["framework"] == framework
    assert result["splits"][0]["role"] == "training"
    assert all(setting["location"]["line"] for setting in result["settings"])
    assert any(row["count"] for row in result["splits"][0]["rows"]) != bool(options)
    assert max(map(cell_len, adapt("show", target, *options).stdout.splitlines())) <= 80
    os.remove("page.html")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_every_case_agrees_with_check(case, tmp_path, monkeypatch):
    facts = json.loads((case / "case.json").read_text(encoding="utf-8"))
    words = ["--framework", facts["framework"], *facts["args"]]
    monkeypatch.chdir(case)
    done = adapt("show", "--format", "json", "--html", tmp_path / "page.html", *words)
    result = json.loads(done.stdout)["results"][0]
    assert result.items() >= json.loads(adapt("check", "--format", "json", *words).stdout)["results"][0].items()
    if result["complete"] and not any(finding["severity"] != "note" for finding in result["findings"]):
        used = [row for split in result["splits"] if split["role"] != "test" for row in split["rows"] if row["count"]]
        assert [row for row in used if row["mark"] == "out-of-range"] == []


def test_names_are_those_of_training():
    target = detector(["vest", "helmet"], 1)
    result = display_path(target)
    assert mapping(result) == [(1, 0, "vest", None), (2, 1, "helmet", "background"), (3, None, None, "dropped")]
    assert [row["name_in_file"] for row in result["splits"][0]["rows"]] == ["helmet", "vest", "boots"]
    assert "but the file calls it helmet" in adapt("show", target).stdout


def test_ignored_and_unused_ids():
    target = example("mmseg")
    write(".", {f"data/masks/train/plot_{n}.png": mask([0, 1, 255]) for n in (1, 2)})
    result = display_path(target, "--", "--cfg-options", "train_dataloader.dataset.reduce_zero_label=True")
    assert mapping(result)[:2] == [(1, 0, "soil", None), (2, 1, "wheat", None)]
    assert mapping(result)[-2:] == [(0, 255, None, "ignored"), (255, 255, None, "ignored")]


def test_a_row_that_the_loader_throws_away_is_dropped():
    assert mapping(display_path(example("ultralytics")))[-1] == (3, 3, None, "dropped")


def test_missing_data_is_said_and_is_no_failure():
    target = example("mmdet")
    os.remove("data/val.json")
    result = display_path(target, "--html", "page.html")
    assert [row["count"] for row in result["splits"][1]["rows"]] == [None] * 3
    assert "data/val.json" in result["splits"][1]["notes"][0]


def test_many_long_and_wide_names_fit():
    names = [f"{'安全帽' if n % 2 else 'long_name_' * 2}{'x' * (n % 70)}{n}" for n in range(1203)]
    target = detector(names, 1203)
    write(".", {"data/train.json": coco(names), "data/val.json": coco(names)})
    tables, to_paste = adapt("show", target).stdout.split("Names in index order")
    assert json.loads(to_paste) == names
    lines = tables.splitlines()
    assert max(map(cell_len, lines)) <= 80
    assert sum("█" in line for line in lines) == 2 * 1203


RCNN, DENSE, PLAIN = "torch R-CNN, SSD", "torch RetinaNet, FCOS", "torch cross-entropy"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (coco(["a", "b", "c"]), (3, 3, 4, 3, 4, 4)),
        (coco(["a", "b", "c"], used=[1]), (3, 3, 4, 3, 4, 4)),
        (coco([(0, "a"), (1, "b"), (2, "c")]), (3, 3, 4, 3, 4, 3)),
        (coco([(0, "parent"), (1, "a"), (2, "b")], used=[1, 2]), (2, 3, 4, 3, 3, 3)),
        (coco([(0, "_background_"), (1, "a"), (2, "b")], used=[1, 2]), (2, 3, 4, 3, 3, 3)),
        (coco([(1, "a"), (7, "b"), (90, "c")]), (3, 3, 4, 3, 91, 91)),
    ],
    ids=["from 1", "unused", "from 0", "parent", "background", "sparse"],
)
def test_advice_for_coco(text, expected):
    write(".", {"a.json": text})
    frameworks = ("mmdet", "detectron2", "maskrcnn-benchmark", "yolo-nas", RCNN, DENSE)
    counts = dict(zip(frameworks, expected, strict=True))
    counts["mmdet 1.x"] = counts["maskrcnn-benchmark"]
    by_highest_id = dict.fromkeys(("detr", "rt-detr", "transformers"), counts[DENSE])
    assert numbers("a.json") == {**counts, **by_highest_id, "rf-detr": 3, "yolox": 3}


@pytest.mark.parametrize(
    ("values", "names", "mmseg", "others"),
    [
        ([0, 1, 2, 255], "", 3, 3),
        ([0, 255], "", 2, 2),
        ([1, 2, 3], "", 3, 4),
        ([1, 2, 3], "a b c", 3, 3),
        ([0, 1, 2, 3], "a b c", 4, 4),
        ([0, 1, 9], "background a b", 3, 3),
        ([0, 38, 75], "", 3, 3),
    ],
)
def test_advice_for_masks(values, names, mmseg, others):
    write(".", {"masks/a.png": mask(values), **({"classes.txt": names.replace(" ", "\n")} if names else {})})
    as_written = dict.fromkeys(("detectron2", "ultralytics semantic", "transformers", PLAIN), others)
    reduced = {} if 0 in values else {"transformers with do_reduce_labels=True": 3}
    assert numbers("masks") == {"mmseg": mmseg, **as_written, **reduced}


@pytest.mark.parametrize(
    ("ids", "beside", "count", "word"),
    [
        ((0, 2), {}, 3, "1 unused"),
        ((0, 1), {"data/data.yaml": "names: [a, b, c]"}, 3, "one per name"),
        ((1, 3), {"data/labels/train/classes.txt": "a\nb\nc\n"}, 3, "subtract 1"),
        ((0, 9), {"data/classes.txt": "a\nb\nc\n"}, 3, "id 9"),
    ],
)
def test_advice_for_yolo(ids, beside, count, word):
    write(".", yolo([ids], [ids]) | beside)
    for target in ("data", "data/labels/train"):
        assert numbers(target) == dict.fromkeys(("ultralytics", "yolo-nas", "rf-detr"), count)
    assert word in display_path("data", "--framework", "yolo")["advice"][0]["reason"]


@pytest.mark.parametrize(("first", "in_masks"), [("", 8), ("__background__\n", 9), ("__ignore__\n_background_\n", 9)])
def test_eight_classes(first, in_masks):
    write(".", {"classes.txt": first + "\n".join("abcdefgh")})
    assert numbers("classes.txt") == {
        **dict.fromkeys(("mmdet", "detectron2", "ultralytics", "yolo-nas", DENSE), 8),
        **dict.fromkeys(("detr", "rt-detr", "rf-detr", "transformers", "yolox"), 8),
        **dict.fromkeys(("mmdet 1.x", "maskrcnn-benchmark", "r-c3d", RCNN), 9),
        **dict.fromkeys(("mmseg", "detectron2 masks", PLAIN), in_masks),
    }


def test_advice_for_other_datasets():
    write(".", voc(["a", "b"]) | folders("pets", "cat", "mask", "train", ".ipynb_checkpoints"))
    write(".", {"a.csv": "file,label\na.jpg,cat\nb.jpg,dog\n", "a.yaml": "- a\n- b\n"})
    assert numbers("data/VOC2007")["maskrcnn-benchmark"] == 3
    assert numbers("pets")[PLAIN] == 3
    assert numbers("a.csv") == {PLAIN: 2, "transformers": 2}
    assert numbers("a.yaml")["r-c3d"] == 3


@pytest.mark.parametrize(
    "files",
    [
        {"other": ""},
        {"x.json": '{"categories": [}'},
        {"x.json": "[" * 100_000},
        {"x.txt": ""},
        {"x.txt": b"\0\xff\xfe"},
        {"x.txt": rows(0, 1)},
        {"x.py": "def ("},
        {"x.yaml": "a: ["},
        {"x/a.jpg": Image.new("RGB", (8, 8))},
        {"x/a.png": b"broken"},
    ],
)
def test_what_cannot_be_read_exits_2(files):
    write(".", files)
    target = next(iter(files)).split("/")[0].replace("other", "absent")
    done = adapt("show", target, "--format", "json", "--html", "page.html")
    assert (done.returncode, os.path.exists("page.html")) == (2, False)
    assert json.loads(done.stdout)["results"][0]["failure"]


def test_the_page_overwrites_no_input():
    target = example("mmdet")
    before = Path(target).read_bytes()
    assert adapt("show", target, "--html", target).returncode == 2
    assert Path(target).read_bytes() == before
    assert "cannot write" in adapt("show", target, "--html", "absent/page.html").stderr


def test_starting_imports_no_picture_library():
    code = "import sys, classadapt.cli.main; print({'PIL', 'rich', 'classadapt.api.showing'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"


class Page(HTMLParser):
    """`colours` has the colour at the centre of each picture, by the heading above it."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.colours, self._heading, self._in_heading = set(), {}, None, False
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._in_heading |= tag == "h3"
        if tag == "img":
            picture = Image.open(io.BytesIO(base64.b64decode(dict(attributes)["src"].partition("base64,")[2])))
            red, _, blue = picture.getpixel((picture.width // 2, picture.height // 2))
            self.colours.setdefault(self._heading, set()).add(
                RED if red > 170 > blue else BLUE if blue > 170 > red else 0
            )

    def handle_data(self, data):
        self._heading, self._in_heading = data if self._in_heading else self._heading, False


def page_of(*words):
    assert adapt("show", "--html", "page.html", *words).returncode == 0
    return Page(Path("page.html").read_text(encoding="utf-8"))


def halves(left=RED, right=BLUE):
    picture = Image.new("RGB", (42, 64), left)
    picture.paste(right, (21, 0, 42, 64))
    return picture.crop((0, 0, 64, 64))


def test_crops_carry_the_name_that_training_gives():
    target = detector(["blue", "red"], 2)
    os.remove("data/images/a.jpg")
    write(".", {"data/train.json": coco(["red", "blue"]), "data/images/train/a.jpg": halves()})
    write(".", {"data/val.json": coco(["blue", "red"]), "data/images/val/a.jpg": halves(BLUE, RED)})
    assert page_of(target).colours == {"blue": {RED, BLUE}, "red": {RED, BLUE}}
    assert page_of("data/val.json").colours == {"blue": {BLUE}, "red": {RED}}


def _voc_object(name, left):
    corners = f"<xmin>{left}</xmin><ymin>2</ymin><xmax>{left + 16}</xmax><ymax>20</ymax>"
    return f"<object><name>{name}</name><bndbox>{corners}</bndbox></object>"


@pytest.mark.parametrize(
    "files",
    [
        {"set/labels/a.txt": "0 .15 .5 .2 .2\n\n1 .4 .1 .6 .1 .6 .3 .4 .3\n", "set/images/a.PNG": halves()},
        {
            "set/Annotations/a.xml": f"<annotation>{_voc_object('red', 2)}{_voc_object('blue', 23)}</annotation>",
            "set/JPEGImages/a.jpg": halves(),
        },
        {"set/red/a.jpg": Image.new("RGB", (9, 30), RED), "set/blue/a.jpg": Image.new("RGB", (300, 9), BLUE)},
    ],
    ids=["yolo", "voc", "folders"],
)
def test_crops_of_each_format(files):
    write(".", {**files, "classes.txt": "red\nblue\n"})
    assert page_of("set").colours == {"red": {RED}, "blue": {BLUE}}


@pytest.mark.parametrize("mode", ["L", "P", "I;16"])
def test_overlays_light_their_class(mode):
    labels, photo = Image.new(mode, (64, 64), 0), Image.new("RGB", (128, 128), RED)
    labels.paste(Image.new(mode, (10, 10), 1), (8, 8))
    photo.paste(BLUE, (16, 16, 36, 36))
    if mode == "P":
        labels.putpalette([0, 0, 0, 128, 0, 0])
    write(".", {"masks/a.png": labels, "images/a.jpg": photo, "classes.txt": "red\nblue\n"})
    assert page_of("masks").colours == {"red": {RED}, "blue": {BLUE}}
    write(".", {"images/a.jpg": b"broken"})
    assert page_of("masks").colours == {"red": {0}, "blue": {0}}


@pytest.mark.parametrize(
    "bbox", ["null", "[1, 2]", "[NaN, 0, 1e999, 1]", "[900, 900, 5, 5]", "[9, 9, -5, 0]", '"abcd"']
)
def test_odd_boxes_do_not_stop_the_page(bbox):
    write(".", {"a.json": re.sub(r'"bbox": \[[^]]*\]', f'"bbox": {bbox}', coco(["a"])), "a.jpg": halves()})
    assert "table" in page_of("a.json").tags


def test_names_are_text():
    write(".", {"a.json": coco([MARKUP, "\ud800"])})
    assert page_of("a.json").tags.isdisjoint({"script", "img", "link", "a"})
    assert "\x1b" not in adapt("show", "a.json").stdout + Path("page.html").read_text(encoding="utf-8")


_PROBE = """<iframe style="width: 420px; height: 600px" src="page.html"></iframe><script>
onload = () => {
  const page = frames[0].document, root = page.documentElement;
  document.body.textContent = JSON.stringify({
    title: page.title, scripts: page.scripts.length, overflow: root.scrollWidth - root.clientWidth,
    pictures: [...page.images].map(image => image.naturalWidth > 0),
    bars: [...page.querySelectorAll("rect")].map(bar => bar.getBoundingClientRect().height > 0),
    headings: [...page.querySelectorAll(".card bdi")].map(name => name.textContent.slice(0, 8)),
    requests: frames[0].performance.getEntriesByType("resource").length});
};
</script>"""


@pytest.mark.frameworks
def test_the_page_in_chromium(tmp_path):
    if not (browser := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run scripts/make_envs.sh browser")
    target = detector([MARKUP, "blue"], 1)
    text = coco([MARKUP, "blue"])
    write(".", {"data/train.json": text, "data/val.json": text, "data/images/a.jpg": halves(), "probe.html": _PROBE})
    page_of(target)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    done = subprocess.run([*command, (tmp_path / "probe.html").as_uri()], capture_output=True, text=True, timeout=120)
    assert json.loads(re.search(r"<body>(.*)</body>", done.stdout, re.DOTALL)[1]) == {
        "title": "Classes of config.py",
        "scripts": 0,
        "overflow": 0,
        "pictures": [True] * 4,
        "bars": [True] * 4,
        "headings": ["&lt;script&gt;", "blue"],
        "requests": 0,
    }


def test_grey_levels_are_classes_and_not_a_void(project):
    project({"masks/a.png": mask((0, 85, 170, 255))})
    report = adapt("show", "masks").stdout
    assert ("one per grey level" in report, "ignore" in report) == (True, False)


def test_without_a_target_those_of_the_settings_are_shown(project):
    project({"masks/a.png": mask((0, 1)), "pyproject.toml": '[tool.adapt]\ntargets = ["masks"]\n'})
    assert adapt("show").stdout == adapt("show", "masks").stdout != ""


@pytest.mark.parametrize(
    ("files", "target", "framework", "words"),
    [
        ({"masks/a.png": mask([0, 1], "1")}, "masks", "detectron2", "mode L"),
        ({"masks/a.png": mask(range(300), "I;16", 300)}, "masks", "mmseg", "8 bits"),
        ({"masks/a.tif": mask([-1, 0, 1, 255], "I")}, "masks", "torch", "turn -1 into 255"),
        ({"a.json": coco([(0, "hole"), (1, "hole")], [1])}, "a.json", "mmdet", "rename category 0"),
    ],
)
def test_advice_says_where_a_count_alone_would_not_do(files, target, framework, words):
    write(".", files)
    assert words in json.dumps([own for own in display_path(target)["advice"] if own["framework"] == framework])


def test_a_title_above_a_table_s_heading_is_no_class():
    write(".", {"labels.csv": "Leaf survey,,\n,,\nimage,site,label\na.png,x,0\nb.png,x,1\nc.png,y,2\n"})
    done = adapt("show", "--format", "json", "labels.csv")
    assert '"id": "label"' not in done.stdout
    assert done.returncode == 0 or "heading" in done.stdout + done.stderr


@pytest.mark.parametrize("target", ["city", "city/gtFine", "city/gtFine/train"])
def test_the_towns_of_cityscapes_are_no_classes(target):
    stem = "city/gtFine/train/ulm/ulm_0_gtFine"
    files = {f"{stem}_{kind}.png": mask([7, 26]) for kind in ("labelIds", "instanceIds")}
    photo = Image.new("RGB", (32, 32), RED)
    write(".", {**files, f"{stem}_color.png": photo, "city/leftImg8bit/train/ulm/ulm_0_leftImg8bit.png": photo})
    done = adapt("show", target)
    assert (done.returncode, "cityscapes.py" in done.stderr) == (2, True)
    write(".", {f"{stem}_labelTrainIds.png": mask([0, 1, 255])})
    (result,) = json.loads(adapt("show", target, "--format", "json").stdout)["results"]
    assert [row["id"] for row in result["splits"][0]["rows"]] == [0, 1, 255]
