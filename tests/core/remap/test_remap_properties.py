"""For every format: a remap gives each label the name that was asked for, keeps all else, and can be taken back."""

import itertools
import os
import random
from collections import Counter
from pathlib import Path

import pytest
from datasets import FORMATS, labels_in
from harness import adapt
from killing import is_killed_at
from projects import snapshot

NAMES = ["helmet", "hi-vis vest", "boots", "no", "a=b", "Käfer & Co, 1", "glove"]
NEW_NAMES = ["cap", "yes", "rot; grün", "安全帽"]
SEEDS = range(int(os.environ.get("ADAPT_SEEDS", 6)))


def dataset(form, root, chance):
    names = chance.sample(NAMES, chance.randint(3, 6))
    splits = {split: [*(chance.choices(names, k=4) for _ in range(2)), names] for split in ("train", "val")}
    return names, FORMATS[form].write(root, names, splits)


def wishes(names, chance):
    """At least one class is kept."""
    asked = {name: chance.choice([None, *names, *NEW_NAMES]) for name in chance.sample(names[1:], 2)}
    return asked, [f"--drop={old}" if new is None else f"--rename={old}={new}" for old, new in asked.items()]


def expected(labels, asked):
    found = Counter()
    for (*rest, name), count in labels.items():
        found[(*rest, asked.get(name, name))] += count
    return Counter({label: count for label, count in found.items() if label[-1] is not None})


def order_file(form, names, asked, chance):
    order = list(dict.fromkeys(filter(None, (asked.get(name, name) for name in names))))
    Path("order.txt").write_text("\n".join(chance.sample(order, len(order))), encoding="utf-8")
    return ["--to", "order.txt"] if form != "class folders" and chance.random() < 0.5 else []


def remap(*words):
    done = adapt("remap", *words)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", FORMATS)
def test_in_place_and_undone(form, seed):
    chance = random.Random(f"{form}{seed}")
    names, source = dataset(form, "a", chance)
    asked, words = wishes(names, chance)
    words += order_file(form, names, asked, chance)
    labels, before = labels_in(form, "a"), snapshot(".")
    remap(source, *words, "--diff")
    assert snapshot(".") == before
    remap(source, *words)
    assert labels_in(form, "a") == expected(labels, asked)
    if "--to" in words and not form.startswith(("voc", "labelme", "csv of names")):
        assert adapt("diff", "order.txt", source).returncode == 0
    adapt("undo")
    assert snapshot(".") == before


@pytest.mark.parametrize("seed", SEEDS[:3])
@pytest.mark.parametrize("form", FORMATS)
def test_a_remap_and_its_inverse(form, seed):
    chance = random.Random(f"{form}{seed}")
    names, source = dataset(form, "a", chance)
    asked = dict(zip(names, chance.sample([*names, *NEW_NAMES], len(names)), strict=True))
    labels = labels_in(form, "a")
    remap(source, *(f"--rename={old}={new}" for old, new in asked.items()), *order_file(form, names, asked, chance))
    Path("order.txt").write_text("\n".join(names), encoding="utf-8")
    remap(
        source,
        *(f"--rename={new}={old}" for old, new in asked.items()),
        *["--to=order.txt"] * (form != "class folders"),
    )
    assert labels_in(form, "a") == labels


@pytest.mark.parametrize("seed", SEEDS[:4])
@pytest.mark.parametrize("form", FORMATS)
def test_joined(form, seed):
    chance = random.Random(f"{form}{seed}")
    lists, sources = zip(*(dataset(form, root, chance) for root in "abc"[: 1 + seed % 3]), strict=True)
    names = list(dict.fromkeys(itertools.chain(*lists)))
    asked, words = wishes(names, chance)
    words += order_file(form, names, asked, chance)
    labels, before = sum((labels_in(form, root) for root in "abc"[: len(sources)]), Counter()), snapshot(".")
    remap(*sources, *words, "--out", "joined")
    assert labels_in(form, "joined") == expected(labels, asked)
    assert {path: content for path, content in snapshot(".").items() if not path.startswith("joined/")} == before


def small(form):
    names = ["ant", "bee", "cow", "dog"]
    source = FORMATS[form].write("a", names, {"train": [names], "val": [names[:2]]})
    return [source, "--rename=ant=bee", "--rename=bee=ant", "--rename=cow=ant", "--drop=dog"]


def visible():
    return {path: content for path, content in snapshot(".").items() if not path.startswith(".")}


@pytest.mark.parametrize("form", [form for form in FORMATS if form == "yolo boxes" or not form.startswith("yolo")])
def test_undo_restores_every_byte_after_a_kill_at_any_write(form):
    words, before = small(form), snapshot(".")
    for write in itertools.count(1):
        was_killed = is_killed_at(write, ["remap", *words, "--no-cache"])
        adapt("undo")
        assert visible() == before, write
        if not was_killed:
            break
    assert write > 8


def test_an_undo_of_moves_that_is_killed_can_be_run_again():
    words, before = small("class folders"), snapshot(".")
    for write in itertools.count(1):
        remap(*words)
        was_killed = is_killed_at(write, ["undo"])
        adapt("undo")
        assert visible() == before, write
        if not was_killed:
            break
    assert write > 8


def test_a_killed_join_leaves_nothing_that_looks_whole():
    words, before = small("yolo boxes"), snapshot(".")
    for write in itertools.count(1):
        if not is_killed_at(write, ["remap", *words, "--out=joined", "--no-cache"]) or os.path.exists("joined"):
            break
        assert visible() == before
    assert write > 8
    assert (len(labels_in("yolo boxes", "joined")), sorted(os.listdir("."))) == (5, ["a", "joined"])
