"""With the compiled part and without it, COCO and YOLO files give the same census. It is safe on any bytes."""

import random
import re
import subprocess
import sys
from functools import partial

import pytest
from classadapt.core.readers import coco, coco_records, yolo_counting
from classadapt.core.readers.coco import CocoFile
from classadapt.core.readers.yolo_rows import Dialect
from compiled import needs_compiled_part
from harness import TESTS, adapt
from label_texts import annotations, mistyped, yolo_rows
from projects import write

pytestmark = needs_compiled_part
COCO_SOURCES = [
    CocoFile("a.json"),
    CocoFile("a.json", least_side=1),
    CocoFile("a.json", least_side=5),
    CocoFile("a.json", with_crowds=True, least_side=1e-5),
    CocoFile("a.json", needs_iscrowd=True),
]


def both_ways(monkeypatch, module, read):
    """As text, since the order of the ids and their types count too."""
    for is_built in (True, False):
        monkeypatch.setattr(module, "IS_BUILT", is_built)
        yield repr(read())


@pytest.mark.parametrize("source", COCO_SOURCES)
def test_a_coco_file_gives_the_same_census(monkeypatch, source):
    rng = random.Random(repr(source))
    for round_number in range(100):
        array = annotations(rng, 20)
        write(
            ".",
            {
                "a.json": b'{"categories": [], "annotations": %b}'
                % (array if round_number % 3 else mistyped(rng, array))
            },
        )
        compiled, plain = both_ways(monkeypatch, coco, lambda: source.read(piece=500))
        assert compiled == plain


def test_only_unusual_annotations_are_decoded():
    usual = b'{"id": %d, "category_id": 2, "bbox": [0.5, 0, 1, 9.5], "iscrowd": %d, "segmentation": [[1.5, -2]]}'
    array = b"[%b]" % b",".join(usual % (number, number == 1) for number in range(3))
    rows = coco_records.sifted_rows(array, coco_records.decode_with_boxes, True, True)
    assert (rows.ids, rows.categories, list(rows.in_full)) == ([0, 1, 2], [2, 2, 2], [1])


@pytest.mark.parametrize("shapes", ["boxes", "boxes or polygons", "polygons", "poses", "any"])
def test_yolo_files_give_the_same_census(monkeypatch, shapes):
    rng, dialect = (
        random.Random(shapes),
        Dialect(shapes, (1, 2) if shapes == "poses" else None, checks_coordinates=True),
    )
    for _ in range(100):
        write(".", files := {f"{number}.txt": yolo_rows(rng) for number in range(rng.randint(1, 6))})
        compiled, plain = both_ways(monkeypatch, yolo_counting, partial(yolo_counting.count_rows, dialect, [*files]))
        assert compiled == plain


def test_the_version_says_that_it_is_in_use():
    assert re.fullmatch(r"adapt, version [\d.]+\nmasks are counted by the compiled part\n", adapt("--version").stdout)


@pytest.mark.skipif(sys.platform != "linux", reason="the sanitizers are loaded as Linux does it")
def test_a_short_fuzz_under_the_sanitizers_finds_nothing():
    command = [sys.executable, TESTS / "support/fuzz_compiled.py", "--rounds", "200"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    counts = [int(count) for count in re.findall(r"(\d+) (?:accepted|declined)", done.stdout)]
    assert len(counts) == 10 and min(counts) > 30
