"""`adapt remap` on set-ups, on what labelling tools write, and on bad input."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import saved_models as saved
from classadapt.api import fix
from classadapt.core.readers import coco_rewrites
from classadapt.core.readers.jsonstream import JsonStream
from datasets import FORMATS, labels_in
from harness import adapt, checked, faults
from PIL import Image
from projects import FIXTURES, boxes, coco, folders, mask, masks, rows, snapshot, write, yolo
from rows import detectron2, mmseg, pytorch, ultralytics, yolo_nas

ABC = ["ant", "bee", "cow"]
YOLO = yolo([(0, 1), (2,)]) | {"data.yaml": ultralytics.PATHS + ultralytics.ABC}
PHOTO = Image.new("RGB", (32, 32), "grey")


def remap(*words, status=0):
    done = adapt("remap", *words)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def text(path):
    return Path(path).read_text(encoding="utf-8")


def shown(*words):
    return json.loads(adapt("show", *words, "--format=json").stdout)["results"][0]


def values(path):
    return {value for _, value in Image.open(path).getcolors()}


def test_names_counts_palette_and_weights_follow(project):
    config = mmseg.config(
        meta="palette=[[1, 1, 1], [2, 2, 2], [3, 3, 3]]", head=mmseg.loss("class_weight=[0.1, 0.2, 0.3]")
    )
    project(masks((0, 1, 2)), {"config.py": config, "order.txt": "c\nnew\nx\ny"})
    output = remap("config.py", "--rename", "a=x", "--rename", "b=c", "--to", "order.txt")
    assert "no fault found in all labels (mmseg; num_classes 4" in output
    for piece in (
        "('c', 'new', 'x', 'y')",
        "[0.3, 1.0, 0.1, 1.0]",
        "[[3, 3, 3], [97, 57, 201], [1, 1, 1], ",
        "# keep this",
    ):
        assert piece in re.sub(r"\[\n +", "[", text("config.py"))  # a long line is broken after its bracket
    assert values("data/masks/val/a.png") == {2, 0}


def test_masks_that_start_at_one_still_do(project):
    project(masks((0, 1, 2, 3)), {"config.py": mmseg.config(dataset="reduce_zero_label=True")})
    assert "no fault found in all labels (mmseg; num_classes 2" in remap("config.py", "--drop", "a")
    assert values("data/masks/train/a.png") == {0, 255, 1, 2}


@pytest.mark.parametrize(
    ("target", "files"),
    [
        ("config.py", None),
        ("train.py", boxes(ABC) | {"train.py": detectron2.script()}),
        ("train.py", yolo_nas.SOUND | {"train.py": yolo_nas.script()}),
        ("train.py", yolo_nas.SOUND | {"train.py": yolo_nas.script(**yolo_nas.counts("len(CLASSES)"))}),
        ("data.yaml", YOLO),
        ("train.py", folders("data/train", *ABC) | {"train.py": pytorch.classifier(pytorch.TINY.format(3))}),
    ],
)
def test_a_set_up_is_edited_and_checked(target, files, project):
    if files is None:
        shutil.copytree(FIXTURES.parents[1] / "configs/mmdet", ".", dirs_exist_ok=True)
        fix(target)
    project(files or {})
    first, second, third = shown(target)["names"]
    before = snapshot(".")
    assert "no fault found in all labels" in remap(target, "--rename", f"{third}=zebra", "--drop", first)
    assert (shown(target)["names"], checked(target)["num_classes"]) == ([second, "zebra"], 2)
    adapt("undo")
    assert snapshot(".") == before


def test_what_cannot_be_edited_is_named(project):
    project(masks((0, 1, 2)), {"config.py": mmseg.config()})
    output = remap("config.py", "--drop", "a", "--", "--cfg-options", "model.decode_head.num_classes=3", status=1)
    assert "to do: set model.decode_head.num_classes to 2" in output


def test_splits_lists_and_caches_that_the_set_up_does_not_name_change_too():
    extra = {"data/labels/test/0.txt": rows(2), "data/labels/train/lost.txt": rows(2), "data/labels/val.cache": b"x"}
    write(".", YOLO | extra | {"data/obj.names": "ant\nbee\ncow\n", "data/obj.data": "classes = 3\nbackup = b/\n"})
    remap("data.yaml", "--drop", "ant")
    assert (text("data/labels/test/0.txt"), text("data/labels/train/lost.txt")) == (rows(1), rows(1))
    assert (text("data/obj.names"), text("data/obj.data")) == ("bee\ncow\n", "classes = 2\nbackup = b/\n")
    assert not Path("data/labels/val.cache").exists()


@pytest.mark.parametrize("form", ["  - {}", "  {at}: '{}'"])
def test_a_remark_stays_with_its_class(form):
    def listing(names):
        return "names:\n" + "".join(f"{form.format(name, at=at)}  # {name}s\n" for at, name in enumerate(names))

    write(".", YOLO | {"data.yaml": listing(ABC) + ultralytics.PATHS})
    remap("data.yaml", "--drop", "ant")
    assert text("data.yaml") == listing(ABC[1:]) + ultralytics.PATHS
    write(".", {"to.txt": "cow\nbee"})
    remap("data.yaml", "--to", "to.txt")
    assert text("data.yaml") == listing(["cow", "bee"]) + ultralytics.PATHS


def test_a_file_of_two_splits_changes_once():
    write(".", YOLO | {"data.yaml": YOLO["data.yaml"].replace("images/val", "images/train"), "to.txt": "cow\nant\nbee"})
    remap("data.yaml", "--to", "to.txt")
    assert text("data/labels/train/0.txt") == rows(1, 2)


def test_a_lock_and_a_checkpoint_that_no_longer_fit_are_named():
    write(".", YOLO | {"runs/detect/train/weights/best.pt": saved.yolo_checkpoint(ABC)})
    adapt("lock", "data.yaml")
    output = remap("data.yaml", "--drop", "ant", status=1)
    assert "classes.lock has the old classes" in output
    assert "runs/detect/train/weights/best.pt has the old classes" in output


@pytest.mark.parametrize(
    "words",
    [
        ["diff", "old model.pt", "data.yaml"],
        ["check", "data.yaml", "--", "val", "model=old model.pt"],
        ["check", "data.yaml"],
    ],
)
def test_the_command_in_a_finding_cures_it(words):
    write(".", YOLO | {"old model.pt": saved.yolo_checkpoint(ABC)})
    adapt("lock", "data.yaml")
    write(".", {"data.yaml": ultralytics.PATHS + "names: [cow, ant, bee]"})
    done = adapt(*words)
    assert done.returncode == 1
    remap(*shlex.split(done.stdout.partition("`adapt remap ")[2].partition("`")[0]))
    assert (adapt(*words).returncode, text("data/labels/train/0.txt")) == (0, rows(2, 0))


def test_to_a_coco_file_takes_its_ids():
    write(".", {"a/train.json": coco(ABC), "theirs.json": coco(zip((12, 3, 7, 9), [*ABC, "dog"], strict=True))})
    remap("a/train.json", "--to", "theirs.json")
    assert adapt("diff", "theirs.json", "a/train.json").returncode == 0


def test_only_ids_and_names_change_in_a_coco_file():
    before = coco(ABC).replace('"area": 324', '"area": NaN, "note": {"category_id": 3}')
    write(".", {"a.json": before})
    remap("a.json", "--rename", "bee=bees")
    assert text("a.json") == before.replace('"bee"', '"bees"')
    remap("a.json", "--drop", "ant")
    assert [(one["category_id"], one["note"]) for one in json.loads(text("a.json"))["annotations"]] == [
        (1, {"category_id": 3}),
        (2, {"category_id": 3}),
    ]


@pytest.mark.parametrize("used", [[1] * 20 + [2] * 9, [2] * 9 + [1] * 20, [2, *[1] * 20, 2], [1] * 20, [1, 2] * 15])
def test_whole_pieces_of_annotations_can_go(used, monkeypatch):
    monkeypatch.setattr(coco_rewrites, "JsonStream", lambda file: JsonStream(file, 700))
    write(".", {"a.json": coco(ABC, used)})
    remap("a.json", "--drop", "ant")
    assert [one["id"] for one in json.loads(text("a.json"))["annotations"]] == [
        n for n, own in enumerate(used, 1) if own == 2
    ]


def test_names_that_look_alike_are_pointed_out_and_stay_apart():
    for root, names in (("a", ["Helmet", "vest"]), ("b", ["helmet", "vest"])):
        FORMATS["yolo boxes"].write(root, names, {"train": [names], "val": [names]})
    assert "--rename helmet=Helmet" in remap("a", "b", "--out", "both")
    assert (shown("both")["names"], faults(checked("both/data.yaml")) in ([], ["duplicate-name"])) == (
        ["Helmet", "vest", "helmet"],
        True,
    )


def test_a_source_without_pictures_does_not_take_another_s():
    for root in "ab":
        FORMATS["coco"].write(root, ABC, {"train": [ABC]})
    shutil.rmtree("b/images")
    os.rename("b/annotations/instances_train.json", "b/train.json")
    assert "1 picture could not be found" in remap("a", "b/train.json", "--out", "both")


def test_diff_shows_a_table():
    write(".", boxes(ABC))
    lines = remap("data", "--rename", "cow=ant", "--drop", "bee", "--diff").splitlines()
    assert [line.split() for line in lines[2:5]] == [
        ["1", "ant", "->", "1", "ant", "2"],
        ["2", "bee", "->", "(dropped)", "2"],
        ["3", "cow", "->", "1", "ant", "2"],
    ]


def test_fix_diff_has_a_table_for_a_terminal_and_a_diff_for_programs():
    write(".", yolo([(1, 2), (3, 3)], [(1, 2, 3)]) | {"data.yaml": YOLO["data.yaml"]})
    report = fix("data.yaml", unsafe=True, diff=True)
    assert "+++ b/data/labels/train/0.txt" in report.diff
    assert [line.split() for line in report.for_terminal().splitlines()[1:]] == [
        ["old", "new", "rows"],
        ["1", "0", "2"],
        ["2", "1", "2"],
        ["3", "2", "3"],
    ]


@pytest.mark.parametrize(
    ("files", "words", "says"),
    [
        ({}, ["--drop", "Bees"], "the nearest: 'bee'"),
        ({}, ["--rename", "ant=x", "--rename", "ant=y"], "is both to become 'x' and to become 'y'"),
        ({}, ["--rename", "ant=x", "--drop", "ant"], "and to be dropped"),
        ({}, ["--rename", "ant"], "OLD=NEW"),
        ({}, ["--rename", "ant="], "--drop"),
        ({}, [f"--drop={name}" for name in ABC], "every class"),
        ({"to.txt": "ant\nbee\ncows"}, ["--to", "to.txt"], "--rename cow=cows"),
        ({"to.pt": saved.plain_checkpoint()}, ["--to", "to.pt"], "but no names"),
        (
            {"data/labels/val/0.txt": rows(0, 7)},
            ["--drop", "ant"],
            "class id 7 has no name, as in data/labels/val/0.txt:2",
        ),
        ({"data/labels/val/0.txt": "cow 0.1 0.1 0.1 0.1"}, ["--drop", "ant"], "data/labels/val/0.txt:1"),
        ({"data.yaml": YOLO["data.yaml"].replace("images/val", "images/gone")}, ["--drop", "ant"], "in full"),
        ({"out/a": "x"}, ["--out", "out"], "not an empty folder"),
        ({}, ["--out", "data/labels/train/new"], "lies inside"),
        ({}, ["data.yaml"], "--out DIR"),
        ({"b.json": coco(ABC)}, ["b.json", "--out", "out"], "one format"),
    ],
)
def test_bad_input_gives_one_message_and_changes_nothing(files, words, says):
    write(".", YOLO | files)
    before = snapshot(".")
    output = remap("data.yaml", *words, status=2)
    assert (says in output, output.count("error:"), snapshot(".")) == (True, 1, before), output


def test_without_an_ignore_value_no_pixels_are_dropped(project):
    project(masks((0, 1, 2)), {"config.py": mmseg.config(head="ignore_index=-1", aux="ignore_index=-1")})
    assert "has no ignore value" in remap("config.py", "--drop", "a", status=2)


@pytest.mark.parametrize("words", [["--rename", "ant=../x"], ["--to", "to.txt"]])
def test_class_folders_take_no_path_and_no_order(words):
    write(".", folders("pets", *ABC) | {"to.txt": "cow\nant\nbee"})
    before = snapshot(".")
    remap("pets", *words, status=2)
    assert snapshot(".") == before


LABEL_MAP = "# label:color_rgb:parts:actions\napple:1,2,3::\nbackground:0,0,0::\npear:9,9,9::\n"
CVAT = {
    "cvat/labelmap.txt": LABEL_MAP,
    "cvat/SegmentationClass/a.png": mask([(0, 0, 0), (1, 2, 3), (9, 9, 9)], "RGB"),
    "cvat/SegmentationObject/a.png": mask([(0, 0, 0), (128, 0, 0)], "RGB"),
    "cvat/JPEGImages/a.jpg": PHOTO,
}


def test_colour_masks_are_shown_and_converted_by_their_label_map():
    write(".", CVAT | {"to.txt": "background\npear\nfruit"})
    rows = shown("cvat")["splits"][0]["rows"]
    assert (rows[0]["id"], rows[0]["name"], rows[0]["count"] > 0) == ("1,2,3", "apple", True)
    remap("cvat", "--rename", "apple=fruit", "--to", "to.txt")
    image = Image.open("cvat/SegmentationClass/a.png")
    assert [image.getpixel((0, y)) for y in (0, 16, 31)] == [0, 2, 1]
    assert image.convert("RGB").tobytes() == CVAT["cvat/SegmentationClass/a.png"].tobytes()
    assert text("cvat/labelmap.txt").splitlines()[1:] == ["background:0,0,0::", "pear:9,9,9::", "fruit:1,2,3::"]


def test_fix_converts_colour_masks_by_name(project):
    files = masks([(0, 0, 0), (1, 2, 3), (9, 9, 9)], mode="RGB") | {"data/labelmap.txt": LABEL_MAP}
    project(files, {"config.py": mmseg.config(("background", "pear", "apple"))})
    assert adapt("fix", "config.py", "--unsafe").returncode == 0
    assert [Image.open("data/masks/val/a.png").getpixel((0, y)) for y in (0, 16, 31)] == [0, 2, 1]


def per_image(*groups):
    files = {}
    for number, names in enumerate(groups):
        own = {"label.png": mask(range(len(names) + 1), "P"), "label_names.txt": "\n".join(["_background_", *names])}
        files |= {f"each/{number}_json/{name}": content for name, content in (own | {"img.png": PHOTO}).items()}
    places = "data_root='each', img_suffix='img.png', seg_map_suffix='label.png', "
    places += "data_prefix=dict(img_path='.', seg_map_path='.')"
    return files | {"config.py": mmseg.config(("background", "crack", "rust"), dataset=places)}


@pytest.mark.parametrize("words", [["fix", "config.py", "--unsafe"], ["remap", "each"], ["remap", "config.py"]])
def test_masks_that_are_numbered_apart_are_found_and_put_in_one_numbering(words, project):
    project(per_image(["crack"], ["rust"], ["crack", "rust"]))
    assert faults(checked("config.py")) == ["masks-numbered-apart"]
    assert "label_names.txt" in adapt("show", "each").stdout
    assert adapt(*words).returncode == 0
    assert [values(f"each/{number}_json/label.png") for number in range(3)] == [{0, 1}, {0, 2}, {0, 1, 2}]
    assert (faults(checked("config.py")), checked("config.py")["complete"]) == ([], True)


def test_masks_with_lists_that_agree_are_sound(project):
    project(per_image(["crack"], ["crack", "rust"]))
    assert faults(checked("config.py")) == []


def test_label_studio_s_notes_give_the_ids():
    notes = {"categories": [{"id": own, "name": name} for own, name in zip((5, 1, 0), ABC, strict=True)], "info": {}}
    write("ls", {"notes.json": json.dumps(notes), "classes.txt": "\n".join(ABC), "labels/a.txt": rows(5, 1, 0)})
    assert "not in the order of the ids" in adapt("show", "ls").stdout
    remap("ls", "--drop", "bee")
    assert ([row[0] for row in text("ls/labels/a.txt").splitlines()], text("ls/classes.txt")) == (
        ["1", "0"],
        "cow\nant",
    )
    assert json.loads(text("ls/notes.json"))["categories"] == [{"id": 0, "name": "cow"}, {"id": 1, "name": "ant"}]


def test_roboflow_s_masks_and_its_parent_category():
    for split in ("train", "valid"):
        listing = "Pixel Value, Class\n0, background\n1, Car\n2, bus"
        write(f"masks/{split}", {"_classes.csv": listing, "a.jpg": PHOTO, "a_mask.png": mask((0, 1, 2))})
        write(f"boxes/{split}", {"_annotations.coco.json": coco([(0, "ant"), *enumerate(ABC, 1)], [1, 2, 3])})
    remap("masks", "--rename", "Car=bus")
    assert (text("masks/valid/_classes.csv"), values("masks/valid/a_mask.png")) == (
        "Pixel Value, Class\n0, background\n1, bus",
        {0, 1},
    )
    assert "could not be found" not in remap("masks", "--out", "new")
    remap("boxes/train/_annotations.coco.json", "--drop", "bee")
    document = json.loads(text("boxes/valid/_annotations.coco.json"))
    assert [(one["id"], one["name"]) for one in document["categories"]] == [(0, "ant"), (1, "ant"), (2, "cow")]


def test_cvat_s_yolo_export_becomes_one_that_trains():
    export = {
        "data.yaml": "names:\n  0: ant\n  1: bee\npath: .\ntrain: train.txt\n",
        "train.txt": "data/images/train/0.jpg",
    }
    write(".", yolo([(0, 1)], [], "cvat") | {f"cvat/{name}": content for name, content in export.items()})
    remap("cvat/data.yaml", "--out", "new")
    assert (faults(checked("new/data.yaml")), checked("new/data.yaml")["complete"]) == ([], True)
    assert len(labels_in("yolo boxes", "new")) == 2


def test_labelimg_s_list_among_the_labels_is_no_label_file():
    write("shots", {"classes.txt": "dog\ncat\nhelmet\n", "a.txt": rows(2), "a.jpg": PHOTO})
    remap("shots", "--drop", "dog", "--drop", "cat")
    assert (text("shots/a.txt"), text("shots/classes.txt")) == (rows(0), "helmet\n")


def test_spaces_around_a_heading_and_a_line_of_spaces_stay():
    table = "file , label \na.jpg,cat\n  \nb.jpg,{}\n"
    write(".", {"labels.csv": table.format("elk")})
    remap("labels.csv", "--rename", "elk=dog")
    assert text("labels.csv") == table.format("dog")
