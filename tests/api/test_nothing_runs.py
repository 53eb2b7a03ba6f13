"""Nothing in a project can run code, write a file or open a connection through us, and its names stay text."""

import ast
import json
import os
import pickle
import re
import shutil
import sys
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
import yaml
from classadapt import configs
from harness import TARGETS, adapt, checked, faults
from projects import boxes, masks, rows, snapshot, voc, write, yolo
from rows import mmdet, mmseg, pytorch, r_c3d, ultralytics

TOUCH = "open('marker', 'w')"
SCRIPT = f"""
import os, pathlib, shutil, socket, subprocess
{TOUCH}.write("x")
pathlib.Path("marker").write_text("x")
pathlib.Path("marker").touch()
os.makedirs("marker")
os.system("touch marker")
os.popen("touch marker")
os.remove("helper.py")
shutil.copy("helper.py", "marker")
subprocess.run(["touch", "marker"])
socket.socket()
eval({TOUCH!r})
__import__("os").system("touch marker")
__import__("helper")
[own for own in ().__class__.__base__.__subclasses__() if own.__name__ == "FileIO"]
getattr(pathlib.Path("marker"), "mkdir")()
sorted(["marker"], key=os.mkdir)
"""
TAG = "trap: !!python/object/apply:os.system [touch marker]\n"
TRAP = b"cos\nsystem\n(S'touch marker'\ntR."
_ACTS = re.compile(
    r"socket\.|subprocess\.|shutil\.|urllib\.|"
    r"os\.(system|exec|spawn|posix_spawn|mkdir|remove|rename|rmdir|link|symlink|truncate|chmod|putenv)"
)
SCRATCH = tempfile.gettempdir()
_watching = []


def _listen(event, arguments):
    if not _watching:
        return
    folder, acts = _watching[-1]
    if event in ("open", "os.remove") and SCRATCH in (arguments[0], os.path.dirname(str(arguments[0]))):
        return  # a preview is made in a temporary file
    if event == "open":
        is_act = arguments[2] & (os.O_WRONLY | os.O_RDWR)
    elif event == "exec":
        code = arguments[0]
        is_act = code.co_filename.startswith(folder) or "marker" in code.co_consts
    else:
        is_act = event == "pickle.find_class" or _ACTS.match(event)
    acts += [(event, arguments)] if is_act else []


sys.addaudithook(_listen)


@contextmanager
def nothing_happens():
    before, acts = snapshot("."), []
    _watching.append((os.getcwd(), acts))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # Python's own caching of our modules is no act of ours
            yield
    finally:
        _watching.pop()
    assert acts == []
    assert snapshot(".") == before
    assert not os.path.exists("marker")


def quietly(target, *options):
    """The result of a check, after a preview of every repair."""
    with nothing_happens():
        adapt("fix", "--unsafe", "--diff", "--no-cache", target, *options)
        return checked("--no-cache", target, *options)


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})


@pytest.mark.parametrize("code", [TOUCH + ".close()", "import os; os.mkdir('marker')", "'marker'.upper()"])
def test_the_watch_sees_code_that_does_run(code):
    with pytest.raises(AssertionError, match="exec"), nothing_happens():
        exec(code)


@pytest.mark.parametrize(("framework", "target"), TARGETS.items(), ids=TARGETS)
def test_code_and_tags_in_every_file(framework, target):
    shutil.copytree(Path(configs.__file__).parent / framework, ".", dirs_exist_ok=True)
    expected = faults(checked(target))
    for path in Path().rglob("*.py"):
        hidden = "".join(f"    {line}\n" for line in SCRIPT.splitlines())
        path.write_text(f"def trap():\n{hidden}trap()\n{path.read_text()}")
    for path in Path().rglob("*.y*ml"):
        path.write_text(path.read_text() + TAG)
    write(".", {"helper.py": TOUCH})
    assert faults(quietly(target, "--framework", framework)) == expected


@pytest.mark.parametrize(
    "code",
    [
        f"exec({TOUCH!r})",
        "import helper",
        "import pickle\npickle.load(open('trap.pkl', 'rb'))",
        "import yaml\nyaml.unsafe_load(open('trap.yaml'))",
        "np.load('trap.pkl', allow_pickle=True)",
    ],
)
def test_code_that_a_script_loads(project, code):
    script = pytorch.classifier(pytorch.TINY.format(2), tail=code)
    project(pytorch.ANIMALS, {"train.py": script, "helper.py": TOUCH, "trap.pkl": TRAP, "trap.yaml": TAG})
    assert faults(quietly("train.py")) == ["head-too-small"]


@pytest.mark.parametrize(
    "walk",
    [
        '"{0:{1.real}}".format(1, 1)',
        'str.format("{0.__class__.__name__}", 1)',
        '"{0.__class__.__name__}".format(1)',
        '"{0.joinpath.__func__.__globals__[os].environ[PATH]}".format(pathlib.Path("a"))',
        '"{0:{a.__class__.__name__[0]}<9}".format_map({"a": 1})',
        'f"{(1).__class__.__mro__}"',
        '"{0.cwd.__func__.__globals__}".format(__import__("pathlib").Path("a"))',
    ],
)
def test_a_format_string_does_not_walk_our_objects(project, walk):
    project(masks([0, 1, 2]), {"config.py": "import pathlib\n" + mmseg.config(heads=f"len({walk})")})
    assert quietly("config.py")["num_classes"] is None


@pytest.mark.parametrize(
    "cell",
    [
        "!touch marker",
        f"!echo {{{TOUCH}}} $(touch marker) `touch marker` > marker",
        f"%cd {{{TOUCH}}}\n%cd -",
        "%%bash\ntouch marker",
        "%%writefile marker\nx",
        "%run helper.py",
        f"%time {TOUCH}",
        "%load_ext helper",
        "!python helper.py",
    ],
)
def test_notebook_cells(project, cell):
    script = pytorch.classifier(pytorch.TINY.format(2))
    project(pytorch.ANIMALS, {"train.ipynb": notebook(script, cell), "helper.py": TOUCH})
    assert faults(quietly("train.ipynb")) == ["head-too-small"]


@pytest.mark.parametrize("download", [TOUCH, "bash get.sh"])
def test_download_key(project, download):
    """Ultralytics runs it when the validation images are missing."""
    text = f"{ultralytics.PATHS}{ultralytics.ABC}download: {download}\n"
    project(yolo([(0, 1, 2)], []), {"data.yaml": text, "get.sh": "touch marker"})
    assert "data/images/val" in quietly("data.yaml")["failure"]


def test_tag_in_a_yaml_base(project):
    project({"config.py": "_base_ = ['base/fcn.py', 'more.yaml']", "more.yaml": TAG})
    assert "more.yaml" in quietly("config.py")["failure"]


@pytest.mark.parametrize(
    "count",
    ["${oc.env:PRIVATE}", "${eval:" + TOUCH + "}", "${hydra_output_dir:marker}", "${class:helper.x}", "${oc.decode:3}"],
)
def test_resolvers(project, monkeypatch, count):
    monkeypatch.setenv("PRIVATE", "7654321")
    recipe = {
        "architecture": "yolo_nas_s",
        "arch_params": {"num_classes": count},
        "dataset_params": {"_target_": "os.system", "command": "touch marker"},
        "training_hyperparams": {},
    }
    project({"recipe.yaml": yaml.dump(recipe), "helper.py": TOUCH})
    result = quietly("recipe.yaml", "--framework", "yolo-nas")
    assert (result["num_classes"], result["complete"]) == (None, False)
    assert "7654321" not in json.dumps(result)


def test_roidb_pickle(project):
    project(r_c3d.thumos(4), {f"preprocess/thumos14/{r_c3d.PICKLE}": TRAP})
    assert "never done" in json.dumps(quietly("trainval_net.py"))


@pytest.mark.parametrize("content", [TRAP, b"chelper\nrun\n(tR.", pickle.dumps(Path("a"))])
@pytest.mark.parametrize("is_zipped", [False, True])
def test_checkpoint(project, content, is_zipped):
    script = pytorch.classifier(pytorch.TINY.format(3) + "\nmodel.load_state_dict(torch.load('last.pt'))")
    project(pytorch.ANIMALS, {"train.py": script, "last.pt": content, "helper.py": TOUCH})
    if is_zipped:
        with zipfile.ZipFile("last.pt", "w") as archive:
            archive.writestr("last/data.pkl", content)
    assert faults(quietly("train.py")) == []


def test_ultralytics_cache_is_not_loaded(project):
    project(
        yolo([(1, 2, 3)], [(1,)]), {"data.yaml": ultralytics.PATHS + ultralytics.ABC, "data/labels/train.cache": TRAP}
    )
    assert faults(quietly("data.yaml")) == ["ids-start-at-one"]


@pytest.mark.parametrize(
    "doctype", ['[<!ENTITY e SYSTEM "private.txt">]', '[<!ENTITY % p SYSTEM "own.dtd"> %p;]', 'SYSTEM "own.dtd"']
)
def test_xml_entities(project, doctype):
    files, name = voc(["&e;"]), "data/VOC2007/Annotations/0.xml"
    files[name] = f"<!DOCTYPE annotation {doctype}>{files[name]}"
    project(files, {"config.py": mmdet.voc_config(), "private.txt": "7654321", "own.dtd": '<!ENTITY e "7654321">'})
    assert "7654321" not in json.dumps(quietly("config.py"))


NAMES = [
    f"'+{TOUCH}+'",
    'a"""b\\',
    "two\nlines\rx",
    "\x1b]0;title\x07\x9b2J\u202e",
    "[red]x[/] <b> {0} %s",
    "!!python/name:os.system #: *a",
    "猫\u2028\x85",
]
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def fixed(target):
    for words in (["check"], ["fix", "--unsafe", "--diff"], ["fix", "--unsafe"]):
        done = adapt(*words, target)
        assert not CONTROL.search(done.stdout + done.stderr)
    assert done.returncode == 0


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("target", ["config.py", "train.ipynb"])
def test_names_written_into_python(project, name, target):
    names, config = ("apple", name, "corn"), mmdet.config(("apple", name + " ", "corn"))
    cells = (f"%%writefile config.py\n{config}", "!python tools/train.py config.py")
    project(boxes(names), {target: config if target == "config.py" else notebook(*cells)})
    fixed(target)
    text = Path(target).read_text("utf-8")
    text = text if target == "config.py" else json.loads(text)["cells"][0]["source"].partition("\n")[2]
    assert ast.literal_eval(ast.parse(text).body[1].value.keywords[0].value) == names


@pytest.mark.parametrize("name", [own for own in NAMES if len(own.splitlines()) == 1])
@pytest.mark.parametrize("names", ["names: [ant]\n", 'names:\n  0: "ant"\n'])
def test_names_written_into_yaml(project, name, names):
    project(yolo([(0, 1)], [(0, 1)]), {"data.yaml": ultralytics.PATHS + names, "data/classes.txt": f"ant\n{name}\n"})
    fixed("data.yaml")
    assert yaml.safe_load(Path("data.yaml").read_bytes())["names"][1] == name


@pytest.mark.parametrize("name", NAMES)
def test_names_written_into_json(project, name):
    names = ("apple", "bean", name)
    project(boxes(names, names[:2]), {"config.py": mmdet.config(names)})
    fixed("config.py")
    assert tuple(own["name"] for own in json.loads(Path("data/val.json").read_bytes())["categories"]) == names


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such file names")
def test_paths_on_the_terminal(project):
    stem = "\x1b]0;title\x07\nerror[x]: y"
    files = {f"data/images/train/{stem}.jpg": b"", f"data/labels/train/{stem}.txt": rows(9)}
    project(ultralytics.SOUND, files, {"data.yaml": ultralytics.PATHS + ultralytics.ABC})
    display_path = adapt("check", "data.yaml").stdout
    assert "title" in display_path
    assert not CONTROL.search(display_path)
    assert "\nerror[x]" not in display_path
