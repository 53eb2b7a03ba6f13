"""Files as people really save them are read as the framework reads them, and a repair keeps every other byte."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from classadapt import configs
from harness import TARGETS, adapt, checked, faults
from projects import boxes, coco, encoded, mask, masks, snapshot, voc, write, yolo
from rows import mmdet, mmseg, pytorch, ultralytics, yolo_nas

BOM = b"\xef\xbb\xbf"
CODE = (".py", ".yaml", ".yml")
SAVED = {
    "bom": (CODE, lambda content: BOM + content + b"\n  \n\n"),
    "crlf": ((*CODE, ".txt", ".json"), lambda content: content.replace(b"\n", b"\r\n")),
    "tabs": ((".py", ".json"), lambda content: content.replace(b"    ", b"\t")),
    "gbk": (CODE, lambda content: "# coding: gbk\n# 类别数\n".encode("gbk") + content),
    "latin-1": (CODE, lambda content: "# numéro\n".encode("latin-1") + content),
}


def example(framework):
    return snapshot(Path(configs.__file__).parent / framework)


def repaired(folder, files, target):
    write(folder, files)
    os.chdir(folder)
    found = faults(checked(target))
    assert adapt("fix", "--unsafe", target).returncode == 0
    return found, {name: content for name, content in snapshot(".").items() if name in files}


@pytest.mark.parametrize(("framework", "target"), TARGETS.items(), ids=TARGETS)
def test_saving_and_repairing_commute(tmp_path, framework, target):
    files = example(framework)
    found, after = repaired(tmp_path / "plain", files, target)
    assert found
    assert after != files
    for kind, (suffixes, save) in SAVED.items():
        saved, wanted = (
            {name: save(content) if name.endswith(suffixes) else content for name, content in own.items()}
            for own in (files, after)
        )
        assert repaired(tmp_path / f"{kind} 数据 (é) [1]", saved, target) == (found, wanted), kind


@pytest.mark.parametrize(("framework", "target"), TARGETS.items(), ids=TARGETS)
def test_litter_from_file_managers(framework, target):
    write(".", example(framework))
    before = checked(target)
    for folder, _, _ in list(os.walk(".")):
        write(folder, {".DS_Store": b"\0\0\0\1Bud1", "Thumbs.db": b"\xd0\xcf\x11\xe0"})
    assert checked(target) == before


def test_upper_case_suffixes(project):
    files = {name.replace(".jpg", ".JPG"): content for name, content in yolo([(0, 1, 2, 9)]).items()}
    project(files, {"DATA.YAML": ultralytics.PATHS + ultralytics.ABC})
    assert faults(checked("DATA.YAML")) == ["stray-label"]


def test_backslashes_are_named_as_the_cause(project):
    project(ultralytics.SOUND, {"data.yaml": ultralytics.PATHS.replace("/", "\\") + ultralytics.ABC})
    assert os.name == "nt" or "backslash" in checked("data.yaml")["failure"]


def test_python_2(project):
    tail = "try:\n    print 'done', 1\nexcept IOError, error:\n    print >>log, error\n"
    script = pytorch.classifier(pytorch.TINY.format("%d"), tail=tail)
    project(pytorch.ANIMALS, {"train.py": script % 2})
    assert adapt("fix", "train.py").returncode == 0
    assert Path("train.py").read_text() == script % 3


@pytest.mark.parametrize(("ids", "found"), [([1.0, 2.0, 3.0], set()), (["1", "2", "3"], {"undeclared-category"})])
def test_coco_ids_compare_as_python_compares_them(project, ids, found):
    project(boxes(coco(mmdet.ABC, ids)), {"config.py": mmdet.config()})
    assert set(faults(checked("config.py"))) == found


def test_a_byte_order_mark_where_the_framework_trips_on_it(project):
    project(boxes(mmdet.ABC), {"config.py": mmdet.config("names.txt"), "names.txt": BOM + b"apple\nbean\ncorn\n"})
    assert faults(checked("config.py")) == ["misspelt-name"]
    project(boxes("\ufeff" + coco(mmdet.ABC)), {"config.py": mmdet.config()})
    assert "byte order mark" in checked("config.py")["failure"]


def test_label_rows(project):
    text = "\ufeff%d\t0.5 0.5 0.2 0.2 \r\n\r\n %d 0.5 0.5 0.3 0.3\r\n\r\n"
    files = {"data.yaml": ultralytics.PATHS + ultralytics.ABC, "train.py": yolo_nas.script()}
    project(yolo([text % (1, 3)], [(2,)]), files)
    assert adapt("fix", "--unsafe", "data.yaml").returncode == 0
    assert Path("data/labels/train/0.txt").read_bytes() == (text % (0, 2)).encode()
    assert faults(checked("train.py")) == ["malformed-row"]  # YOLO-NAS drops the row with the mark


@pytest.mark.parametrize("names", ["names: [猫, 狗, 牛]\n", "names:\n  0: 猫\n  1: 狗\n  2: 牛\n"])
def test_yaml_names_in_another_encoding(project, names):
    project(ultralytics.SOUND, {"data.yaml": (ultralytics.PATHS + names).encode("gbk")})
    assert faults(checked("data.yaml")) == ["names-not-utf8"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_ultralytics_reads_ascii_in_utf_16(project, encoding):
    text = f"\ufeff{ultralytics.PATHS}{ultralytics.ABC}nc: %d\n".replace("\n", "\r\n")
    project(ultralytics.SOUND, {"data.yaml": (text % 2).encode(encoding)})
    assert adapt("fix", "data.yaml").returncode == 0
    assert Path("data.yaml").read_bytes() == (text % 3).encode(encoding)


def test_other_text_in_utf_16_is_refused(project):
    project({"data.yaml": (ultralytics.PATHS + "names: [猫, 狗, 牛]\n").encode("utf-16")})
    assert "UTF-16" in checked("data.yaml")["failure"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_xml_encodings(project, encoding):
    name = "data/VOC2007/Annotations/0.xml"
    declared = '<?xml version="1.0" encoding="ISO-8859-1"?>' * (encoding == "latin-1")
    text = declared + "<!-- é -->" + voc(["%s"])[name].replace("\n", "\r\n")
    project(voc([], mmdet.ABC), {"config.py": mmdet.voc_config(), name: (text % "baen").encode(encoding)})
    assert adapt("fix", "--unsafe", "config.py").returncode == 0
    assert Path(name).read_bytes() == (text % "bean").encode(encoding)


@pytest.mark.parametrize(
    "content",
    [
        encoded(mask([0, 1, 2, 9], "P"), "PNG", bits=4, transparency=0),
        encoded(mask([0, 1, 2, 9], "I;16"), "PNG"),
        encoded(mask([0, 1, 2, 9]), "PNG", dpi=(96, 96)) + b"\r\n",
        encoded(mask([0, 1, 2, 9]), "BMP"),
    ],
    ids=["4 bits", "16 bits", "trailing bytes", "renamed"],
)
def test_masks(project, content):
    project(masks([0, 1, 2]), {"config.py": mmseg.config(), "data/masks/train/a.png": content})
    assert faults(checked("config.py")) == ["stray-label"]


def frame(options=""):
    return f'self.items = pd.read_csv("labels.csv", {options})', 'self.items.iloc[i]["label"]'


def reader(opening="", options="", label='int(self.items[i]["label"])'):
    return f'self.items = list(csv.DictReader(open("labels.csv", {opening}), {options}))', label


def with_table(project, loader, text):
    content = text if isinstance(text, bytes) else text.encode()
    project({"train.py": pytorch.classifier(pytorch.TINY.format(3), pytorch.dataset(*loader)), "labels.csv": content})


TABLES = {
    "semicolons": (frame("sep=';'"), '\ufefflabel;file\r\n%d;"a;b.png"\r\n"%d";é.png\r\n\r\n'),
    "line of spaces": (frame(), "file,label\na.png,%d\n  \nb.png,%d\n"),
    "trailing comma": (frame(), "label,file\n7,%d,\n8,%d,\n"),
    "title and blank line": (frame("skiprows=2"), "Report\n\nfile,label\na.png,%d\nb.png,%d\n"),
    "decimals": (frame(), "file,label\na.png,%d.00\nb.png, %d.0\n"),
    "long cell": (frame(), "file,label,mask\na.png,%d," + "1 " * 70_000 + "\nb.png,%d,\n"),
    "spaces skipped": (reader(options="skipinitialspace=True"), "file, label\na.png, %d\nb.png, %d\n"),
    "dialect": (reader(options="dialect='excel-tab'"), "file\tlabel\na.png\t%d\nb.png\t%d\n"),
    "mark taken off": (reader("encoding='utf-8-sig'"), "\ufefflabel,file\n%d,a.png\n%d,b.png\n"),
    "float first": (reader(label='int(float(self.items[i]["label"]))'), "file,label\na.png,%d.0\nb.png,%d.0\n"),
    "list with a mark": (
        ('self.items = [line.split() for line in open("labels.csv", encoding="utf-8-sig")]', "int(self.items[i][0])"),
        "\ufeff%d a.png\r\n%d\tb.png\r\n",
    ),
}


@pytest.mark.parametrize(("loader", "text"), TABLES.values(), ids=TABLES)
def test_tables(project, loader, text):
    with_table(project, loader, text % (1, 3))
    assert faults(checked("train.py")) == ["ids-start-at-one"]
    assert adapt("fix", "--unsafe", "train.py").returncode == 0
    assert Path("labels.csv").read_bytes() == (text % (0, 2)).encode() or "- 1" in Path("train.py").read_text()


def test_an_exponent_is_not_left_behind(project):
    with_table(project, frame(), "file,label\na.png,1.000e+00\nb.png,0.3e1\n")
    assert adapt("fix", "--unsafe", "train.py").returncode == 0
    assert Path("labels.csv").read_text() == "file,label\na.png,0.0\nb.png,2.0\n"


MISREAD = {
    "semicolons": (frame(), "file;label\na.png;0\n", "separated by ';'"),
    "latin-1": (frame(), "file,label\né.png,0\n".encode("latin-1"), "line 2 is not UTF-8"),
    "mark": (reader(), "\ufefflabel,file\n0,a.png\n", "byte order mark"),
    "decimals": (reader(), "file,label\na.png,0.0\nb.png,2.0\n", "int() does not take"),
    "short row": (reader(), "file,label\na.png,0\nb.png,2\nc.png\n", "labels.csv:4 has no label"),
}


@pytest.mark.parametrize(("loader", "text", "words"), MISREAD.values(), ids=MISREAD)
def test_tables_that_the_script_cannot_read(project, loader, text, words):
    with_table(project, loader, text)
    result = checked("train.py")
    assert words in json.dumps(result)
    assert len(faults(result)) + bool(result["failure"]) == 1


def test_a_guessed_separator_is_not_guessed_here(project):
    with_table(project, frame("sep=None"), "file;label\na.png;0\n")
    result = checked("train.py")
    assert (faults(result), result["failure"], result["complete"]) == ([], None, False)


def in_a_process(*words, encoding="utf-8", **streams):
    variables = {**os.environ, "PYTHONIOENCODING": encoding}
    command = [sys.executable, "-m", "classadapt.cli", *words]
    return subprocess.run(command, env=variables, stderr=subprocess.PIPE, timeout=60, check=False, **streams)


@pytest.mark.parametrize("encoding", ["ascii", "gbk"])
def test_a_console_that_is_not_utf_8(project, encoding):
    project(ultralytics.SOUND, {"data.yaml": ultralytics.PATHS + "names: [猫🐈, é, 猫🐈]\n"})
    done = in_a_process("check", "data.yaml", encoding=encoding, stdout=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"name-repeated" in done.stdout


@pytest.mark.parametrize(("names", "status"), [(ultralytics.ABC, 0), ("nc: 2\n" + ultralytics.ABC, 1)])
def test_a_closed_pipe_changes_no_exit_status(project, names, status):
    project(ultralytics.SOUND, {"data.yaml": ultralytics.PATHS + names})
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        done = in_a_process("check", "data.yaml", stdout=pipe)
    assert (done.returncode, done.stderr) == (status, b"")
