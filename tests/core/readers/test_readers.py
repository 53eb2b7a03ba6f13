"""The label readers and their rewrites."""

import io
import json
import os
import tracemalloc
from collections import Counter

import pytest
from classadapt.core.census import Category
from classadapt.core.readers.coco import CocoFile
from classadapt.core.readers.coco_rewrites import RewriteCoco
from classadapt.core.readers.mask_rewrites import RelabelMasks
from classadapt.core.readers.masks import MaskFiles
from classadapt.core.readers.voc import RenameObjects, VocFiles
from classadapt.core.scan.batches import BatchRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin
from projects import coco, encoded, mask, voc_xml, write

TRICKY = st.sampled_from(['},{"id": 1', '"category_id": 7', "]", "\\", "é\ud800", "{", ""])
JUNK = st.recursive(
    st.one_of(TRICKY, st.floats(), st.integers(), st.none()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "category_id"]), inner),
    max_leaves=4,
)
ANNOTATIONS = st.fixed_dictionaries(
    {"id": st.integers(0, 9), "junk": JUNK, "category_id": st.sampled_from([1, 2, 2.0, "2", 90, None])},
    optional={
        "iscrowd": st.sampled_from([0, 1, False]),
        "segmentation": st.fixed_dictionaries({"counts": st.text(st.characters(min_codepoint=48, max_codepoint=125))}),
    },
).flatmap(lambda fields: st.permutations(list(fields.items())).map(dict))
DOCUMENTS = st.fixed_dictionaries(
    {
        "info": JUNK,
        "images": st.lists(JUNK, max_size=5),
        "annotations": st.lists(ANNOTATIONS, max_size=12),
        "categories": st.just([{"id": 1, "name": "é"}, {"name": "b", "id": 2}]),
    }
).flatmap(lambda fields: st.permutations(list(fields.items())).map(dict))
PROPERTY = settings(
    max_examples=150, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)


def counts(census):
    return {value: tally.count for value, tally in census.ids.items()}


def converted(rewrite, content):
    new = io.BytesIO()
    return new.getvalue() if rewrite.convert(io.BytesIO(content), new) else None


@PROPERTY
@given(DOCUMENTS, st.sampled_from([None, 1, "\t"]), st.sampled_from([7, 64, 300, 1 << 20]))
def test_coco_counts_equal_those_of_json(document, indent, piece):
    write(".", {"a.json": json.dumps(document, indent=indent)})
    census = CocoFile("a.json").read(piece=piece)
    assert census.problems == []
    assert counts(census) == Counter(row["category_id"] for row in document["annotations"] if not row.get("iscrowd"))
    assert [category.name for category in census.categories] == ["é", "b"]


@PROPERTY
@given(DOCUMENTS, st.data())
def test_a_truncated_coco_file_is_never_read_as_whole(document, data):
    text = json.dumps(document)
    write(".", {"a.json": text[: data.draw(st.integers(0, len(text) - 1))]})
    census = CocoFile("a.json").read(piece=50)
    assert not census.read
    assert census.problems[0].text.startswith("a.json:1: ")


@PROPERTY
@given(DOCUMENTS, st.sampled_from([None, 2]))
def test_a_coco_rewrite_changes_only_the_ids(document, indent):
    content = json.dumps(document, indent=indent).encode()
    write(".", {"a.json": content})
    categories = CocoFile("a.json").scan(BatchRunner()).categories
    for row in document["annotations"]:
        row["category_id"] = 1 if row["category_id"] == 90 else row["category_id"]
    document["categories"] = document["categories"][::-1]
    assert (
        converted(RewriteCoco((), categories[::-1], {90: 1}), content) == json.dumps(document, indent=indent).encode()
    )


def test_a_coco_scan_keeps_its_memory_flat():
    row = json.dumps({"id": 1, "category_id": 1, "segmentation": [[1.25] * 100]})
    write(".", {"a.json": '{"annotations": [' + ",".join([row] * 60_000) + '], "categories": []}'})
    tracemalloc.start()
    census = CocoFile("a.json").scan(BatchRunner())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts(census) == {1: 60_000}
    assert peak < os.path.getsize("a.json") / 3


def test_a_byte_order_mark_is_a_problem_as_it_is_for_training():
    write(".", {"a.json": b"\xef\xbb\xbf" + coco(["a"]).encode()})
    census = CocoFile("a.json").scan(BatchRunner())
    assert "byte order mark" in census.problems[0].text
    assert census.categories[0][:2] == Category(1, "a")[:2]


def scan_mask(content, suffix=".png"):
    write(".", {"m/a" + suffix: content, "i/a.jpg": b""})
    return MaskFiles("m", suffix, "i", ".jpg").scan(BatchRunner())


FORMATS = [
    ("L", "PNG"),
    ("P", "PNG"),
    ("I;16", "PNG"),
    ("I;16", "TIFF"),
    ("I;16B", "TIFF"),
    ("I", "TIFF"),
    ("F", "TIFF"),
]
FORMATS += [("L", "BMP"), ("P", "GIF")]


@pytest.mark.parametrize(("mode", "image_format"), FORMATS)
def test_masks_are_counted_and_relabelled_in_their_own_format(mode, image_format):
    high = 255 if mode in ("L", "P") else 300
    image = Image.frombytes(mode, (2, 2), b"\0\0" * 3 + b"\1\x2c") if mode == "I;16B" else mask([0, high], mode)
    content = encoded(image, image_format, optimize=False)
    before = counts(scan_mask(content))
    assert set(before) == {0, high}
    new = converted(RelabelMasks((), (), {0: 0, high: 1}), content)
    assert counts(scan_mask(new)) == {0: before[0], 1: before[high]}
    old_image, new_image = (Image.open(io.BytesIO(own)) for own in (content, new))
    assert (new_image.format, new_image.mode) == (old_image.format, old_image.mode)
    assert new_image.getpalette() == old_image.getpalette()


def test_a_relabel_keeps_text_chunks_and_leaves_other_masks_alone():
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("source", "survey 4")
    rewrite = RelabelMasks((), (), {0: 0, 255: 1})
    new = converted(rewrite, encoded(mask([0, 255]), "PNG", pnginfo=chunks))
    assert Image.open(io.BytesIO(new)).text == {"source": "survey 4"}
    assert converted(rewrite, encoded(mask([0, 1, 255]), "PNG")) is None


def test_threads_give_the_same_census():
    write(".", {f"{kind}/{n // 10}/{n}.png": mask([n % 7, 0]) for n in range(90) for kind in "im"})
    write(".", {"i/.hidden.png": b"", "m/orphan.png": mask([99])})
    source = MaskFiles("m", ".png", "i", ".png")
    assert source.scan(BatchRunner()) == source.scan(BatchRunner(jobs=3))
    assert set(source.scan(BatchRunner(jobs=3)).ids) == set(range(7))


def test_voc_counts_objects_and_not_their_parts_and_renames_in_place():
    xml = voc_xml(["smoek", "<![CDATA[smoek]]>", "é"]).replace(
        "</object>", "<part><name>smoek</name></part></object>", 1
    )
    content = ('<?xml version="1.0" encoding="ISO-8859-1"?>\r\n<!-- kept -->' + xml).encode("latin-1")
    write(".", {"x/1.xml": content, "list.txt": "1\r\n"})
    assert counts(VocFiles("x", "list.txt").scan(BatchRunner())) == {"smoek": 2, "é": 1}
    expected = content.replace(b"smoek", b"a&amp;b", 1).replace(b"<![CDATA[smoek]]>", b"a&amp;b")
    assert converted(RenameObjects((), {"smoek": "a&b"}), content) == expected
