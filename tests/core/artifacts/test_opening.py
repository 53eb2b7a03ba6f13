"""Saved models are read whole or refused, whatever their bytes."""

import io
import json
import os
import pickle
import random
import tracemalloc
import zipfile
from pathlib import Path

import pytest
import saved_models as saved
from classadapt.api import Refusal, diff
from harness import adapt
from projects import write
from saved_models import PPE

ROUNDS = int(os.environ.get("ADAPT_FUZZ_ROUNDS", 150))
NAMED = {
    "last.pt": saved.yolo_checkpoint(),
    "iter_20.pth": saved.mm_checkpoint(),
    "plain.pth.tar": saved.plain_checkpoint(class_to_idx={"vest": 1, "helmet": 0, "boots": 2}),
    "unzipped.pth": pickle.dumps({"meta": {"CLASSES": PPE}}, 2),
    "best.onnx": saved.onnx(),
    "best.engine": saved.engine(),
}
OTHERS = {
    "model.safetensors": saved.safetensors(),
    "results.json": json.dumps([{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}] * 2).encode(),
    "classes.lock": b'format 1\ntarget "a.py" with "b.yaml" has 2 classes\n0 "helmet"\n1 null\nend\n',
}


def shown(path):
    (result,) = json.loads(adapt("show", path, "--format=json").stdout)["results"]
    return result


@pytest.mark.parametrize("name", NAMED)
def test_the_names_are_found(name):
    write(".", {name: NAMED[name]})
    assert shown(name)["names"] == PPE
    assert adapt("show", name).stdout.endswith('["helmet", "vest", "boots"]\n')


@pytest.mark.parametrize("path", ["vit", "vit/config.json", "vit/model.safetensors", "best_openvino_model"])
def test_a_folder_is_named_by_itself_or_by_its_files(path):
    write(
        ".", saved.transformers_folder("vit") | {"best_openvino_model/metadata.yaml": f"names: {dict(enumerate(PPE))}"}
    )
    assert shown(path)["names"] == PPE


@pytest.mark.parametrize(
    ("content", "remark"),
    [
        (saved.plain_checkpoint(4), "classes, 4, but no names"),
        (saved.mm_checkpoint(rows=4), "stale"),
        (saved.yolo_checkpoint(["0", "1", "2", "3"]), "placeholder"),
    ],
)
def test_without_good_names_the_count_is_compared(content, remark):
    write(".", {"model.pt": content, "names.txt": "\n".join(PPE)})
    found = diff("model.pt", "names.txt")
    assert (found.same, found.complete, remark in found.notes[0]) == (False, False, True)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (saved.yolo_checkpoint()[:200], "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<html>Not found</html>", "cannot read"),
        (b"cos\nsystem\n(S'touch ran'\ntR.", "os.system"),
        (saved.checkpoint({"step": 3}), "neither class names nor"),
    ],
)
def test_a_foreign_file_gets_one_message(content, reason):
    write(".", {"model.pt": content})
    done = adapt("show", "model.pt")
    assert (done.returncode, reason in done.stderr, done.stderr.count("error")) == (2, True, 1), done.stderr
    assert not Path("ran").exists()


def mutated(content, chance):
    data = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 5])):
        at, size = chance.randrange(len(data) + 1), chance.choice([1, 1, 4, 8, 40])
        noise = chance.choice([chance.randbytes(size), b"\xff" * size, bytes(size), content[at // 2 :][:size], b""])
        data[at : at + chance.choice([0, size, size, size, len(data)])] = noise
    return bytes(data)


@pytest.mark.parametrize("name", NAMED | OTHERS)
def test_damaged_bytes_give_a_result_or_a_refusal_in_little_memory(name):
    content, chance, refused = (NAMED | OTHERS)[name], random.Random(f"{name}{ROUNDS}"), 0
    write(".", {"names.txt": "\n".join(PPE), name: content})
    diff("names.txt", name)
    tracemalloc.start()
    for number in range(ROUNDS):
        damaged = mutated(content, chance)
        if content.startswith(b"PK") and number % 2:  # past the zip file's own checks
            damaged = mutated(zipfile.ZipFile(io.BytesIO(content)).read("archive/data.pkl"), chance)
        path = Path(f"{number}-{name}")
        path.write_bytes(damaged)
        try:
            diff("names.txt", path)
        except Refusal:
            refused += 1
        path.unlink()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert refused > ROUNDS // 20
    assert peak < 50_000_000
