"""Input that would take for ever, or all memory, is answered by a process that has little of either."""

import json
import os
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from classadapt import configs
from harness import TARGETS, TESTS
from projects import bases, boxes, encoded, mask, masks, voc, write
from rows import mmdet, mmseg, pytorch, r_c3d, ultralytics, yolo_nas

pytest.importorskip("resource")
EXAMPLES = Path(configs.__file__).parent


def capped(*trials):
    """The result for each folder and target, from a process of its own. A pipe would block without CPU time."""
    done = subprocess.run(
        [sys.executable, TESTS / "support/capped_check.py"],
        input=json.dumps(trials),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0, f"{trials[len(results) :][:1]}: {done.stderr[-1500:]}"
    return results


def built(projects):
    """The first file of each project is its target."""
    for number, files in enumerate(projects):
        write(str(number), {**bases(), **files})
    return capped(*((str(number), next(iter(files))) for number, files in enumerate(projects)))


ENDLESS = [
    "n = 0\nwhile True:\n    n = not n",
    "n = len([0] * 10**12)",
    "def deeper(k):\n    return deeper(k + 1)\nn = deeper(0)",
    "n = 9**9**9",
    "n = sum(range(10**12))",
    "n = len(f'{1:>1000000000000}')",
    "s = 'a'\nfor _ in range(99):\n    s += s\nn = len(s)",
]


def test_endless_code_gives_an_unknown_count():
    projects = [{"config.py": f"{code}\n{mmseg.config(heads='n')}", **masks([0, 1, 2])} for code in ENDLESS]
    assert [(own["num_classes"], own["complete"]) for own in built(projects)] == [(None, False)] * len(projects)


def test_endless_code_in_each_framework():
    scripts = {framework: target for framework, target in TARGETS.items() if target.endswith(".py")}
    for framework, target in scripts.items():
        path = shutil.copytree(EXAMPLES / framework, Path(framework)) / target
        path.write_text("\n".join([path.read_text(), *ENDLESS[1:], "while True: pass"]))
    assert [own["framework"] for own in capped(*scripts.items())] == list(scripts)


COSTLY = {
    "branching recursion": "def f(n):\n    return f(n + 1) + f(n + 2)\nn = f(0)",
    "mutual recursion": "def f(n):\n    return g(n) + g(n)\ndef g(n):\n    return f(n) + f(n)\nn = f(0)",
    "searches": "a = list(range(90_000))\nn = len([k in a for k in a])",
    "copies of a list": "a = [0] * 99_000\nn = len([list(a) for _ in range(50_000)])",
    "copies of a text": "a = 'x' * 900_000\nn = len([a + str(k) for k in range(50_000)])",
}


def test_code_whose_steps_are_costly_gives_an_unknown_count():
    projects = [{"config.py": f"{code}\n{mmseg.config(heads='n')}", **masks([0, 1, 2])} for code in COSTLY.values()]
    assert [(own["num_classes"], own["complete"]) for own in built(projects)] == [(None, False)] * len(projects)


def test_what_follows_a_runaway_recursion_is_still_read():
    code = COSTLY["branching recursion"] + "\ndef three():\n    return 3\n" + mmseg.config(heads="three()")
    assert [(own["num_classes"], own["complete"]) for own in built([{"config.py": code, **masks([0, 1, 2])}])] == [
        (3, True)
    ]


def test_a_list_of_thousands_can_be_built_item_by_item():
    code = "a = []\nfor k in range(9_000):\n    a.append(k)\n    a[k] = a[k] + 1\n" + mmseg.config(heads="a[2]")
    assert built([{"config.py": code, **masks([0, 1, 2])}])[0]["num_classes"] == 3


def notebook(code, outputs=()):
    return json.dumps({"cells": [{"cell_type": "code", "source": code, "outputs": outputs}]})


def test_files_that_are_small_enough_but_too_dense():
    table, data = "table = [" + "0.123456, " * 900_000 + "]\n", ultralytics.PATHS + ultralytics.ABC
    refused = [
        ("limit of 400,000", {"config.py": mmdet.config() + table}),
        ("limit of 400,000", {"config.py": mmdet.config() + "\n" * 9_000_000}),
        ("limit of 400,000", {"config.py": mmdet.config() + "a = f'" + "{b}" * 100_000 + "'"}),
        ("limit of 400,000", {"train.ipynb": notebook("import torch\n" + table)}),
        ("clear its outputs", {"train.ipynb": notebook("import torch", [[]] * 4_000_000)}),
        ("limit of 250,000", {"data.yaml": data + "table: [" + "1," * 4_000_000 + "]"}),
        ("limit of 500,000", {"config.py": mmdet.config("names.txt"), "names.txt": "a\n" * 4_000_000}),
    ]
    for (words, _), result in zip(refused, built([files for _, files in refused]), strict=True):
        assert words in result["failure"]


def test_long_texts_and_comments_are_no_tokens():
    words = 'it\'s, "a", ' * 200_000
    text = f"{mmdet.config()}# {words}\nblob = {words!r}\n"
    assert built([{"config.py": text, **boxes(mmdet.ABC)}])[0]["complete"]


def bomb(first, line):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {line % (f'*a{n}, ' * 9)}\n" for n in range(12))


@pytest.mark.parametrize("text", [bomb("[x]", "[%s]"), bomb("{x: 1}", "{<<: [%s]}")], ids=["aliases", "merges"])
def test_yaml_bombs(text):
    projects = [
        {"data.yaml": ultralytics.PATHS + ultralytics.ABC + text},
        {"config.py": "_base_ = ['base/fcn.py', 'more.yaml']", "more.yaml": text},
        {"config.yaml": "MODEL: {META_ARCHITECTURE: GeneralizedRCNN}\n" + text},
        {"recipe.yaml": "architecture: yolo_nas_s\ntraining_hyperparams: {}\n" + text},
        {"trainval_net.py": "", **r_c3d.thumos(4), "cfgs/c3d_thumos14.yml": text},
    ]
    assert ["1,000,000 YAML nodes" in json.dumps(own) for own in built(projects)] == [True] * len(projects)


def png_claiming(side, colour_type):
    real, header = encoded(mask([0, 1]), "PNG"), b"IHDR" + struct.pack(">IIBB3x", side, side, 8, colour_type)
    return real[:12] + header + struct.pack(">I", zlib.crc32(header)) + real[33:]


def test_deep_and_huge_files():
    seg = {"config.py": mmseg.config(), **masks([0, 1, 2])}
    det = {"config.py": mmdet.config(), **boxes(mmdet.ABC)}
    deep = "[" * 100_000
    refused = [
        ("1 gigapixel", {**seg, "data/masks/val/a.png": png_claiming(2**31 - 1, 0)}),
        ("does not fit in memory", {**seg, "data/masks/val/a.png": png_claiming(31_000, 6)}),
        ("too deep", {**det, "data/val.json": '{"annotations": ' + deep}),
        ("not valid Python", {"config.py": f"_base_ = {deep}"}),
        ("not a notebook", {"train.ipynb": deep}),
        ("limit of 100", {"data.yaml": f"{ultralytics.PATHS}names: {deep}"}),
        ("nc is beyond the limit", {"data.yaml": f"{ultralytics.PATHS}nc: {10**12}", **ultralytics.SOUND}),
        ("0.xml", {"config.py": mmdet.voc_config(), **voc(["a"]), "data/VOC2007/Annotations/0.xml": "<a>" * 300_000}),
    ]
    for (words, _), result in zip(refused, built([files for _, files in refused]), strict=True):
        assert words in result["failure"]


def test_huge_counts():
    count = 10**12
    projects = [
        {"config.py": mmseg.config(heads=count), **masks([0, 1, 2])},
        {"config.py": mmdet.config(count=count), **boxes(mmdet.ABC)},
        {"train.py": pytorch.classifier(pytorch.TINY.format(count)), **pytorch.ANIMALS},
        {"train.py": yolo_nas.script(**yolo_nas.counts(count)), **yolo_nas.SOUND},
        {"trainval_net.py": "", **r_c3d.thumos(count)},
    ]
    assert {own["findings"][0]["rule"] for own in built(projects)} == {"head-too-large"}


def places_in(folder):
    """Every config and script, and of each other kind of entry one in each folder."""
    paths = sorted(path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    is_data = {".txt", ".png", ".jpg"}.__contains__
    return {(p.parent, p.suffix if is_data(p.suffix) and "class" not in p.name else p.name): p for p in paths}.values()


def link_to_itself(path):
    path.symlink_to(path.name)


def links_to_its_parents(path):
    path.mkdir()
    (path / "here").symlink_to(".")
    (path / "up").symlink_to("..")


OTHER_LAYOUTS = {
    "voc": {
        "config.py": mmdet.voc_config("names.txt"),
        "names.txt": "apple\nbean\ncorn\n",
        **voc(mmdet.ABC),
        **bases(),
    },
    "folders": {"train.py": pytorch.classifier(pytorch.TINY.format(3)), **pytorch.ANIMALS},
    "table": {
        "train.py": pytorch.classifier(pytorch.TINY.format(3), pytorch.dataset(pytorch.PANDAS, "self.items.label[i]")),
        **pytorch.table(0, 1, 2),
    },
}


@pytest.mark.parametrize("name", [*TARGETS, *OTHER_LAYOUTS])
def test_a_pipe_or_a_link_cycle_in_each_place(name):
    if name in TARGETS:
        shutil.copytree(EXAMPLES / name, "sound")
    else:
        write("sound", OTHER_LAYOUTS[name])
    target, trials = TARGETS.get(name) or next(iter(OTHER_LAYOUTS[name])), []
    for place in places_in(Path("sound")):
        for make in (os.mkfifo, link_to_itself, *[links_to_its_parents] * place.is_dir()):
            folder = shutil.copytree(
                "sound", Path(f"{make.__name__} {len(trials)} {place.name}"), copy_function=os.link
            )
            path = folder / place.relative_to("sound")
            shutil.rmtree(path) if path.is_dir() else path.unlink()
            make(path)
            trials.append((str(folder), target))
    capped(*trials)


def test_a_pipe_is_no_empty_label_file():
    write(".", {"data.yaml": ultralytics.PATHS + ultralytics.ABC, **ultralytics.SOUND})
    os.unlink("data/labels/train/0.txt")
    os.mkfifo("data/labels/train/0.txt")
    assert "not a regular file" in capped((".", "data.yaml"))[0]["failure"]
