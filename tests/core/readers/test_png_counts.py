"""The compiled mask counter gives what Pillow gives, or leaves the file to it."""

import threading
import time
import tracemalloc

import numpy as np
import pytest
from classadapt.adapters.ultralytics.data_file import SemanticMasks
from classadapt.core.readers import mask_decoders, masks
from classadapt.core.readers.masks import MaskFiles, describe, describe_as_grey, describe_decoded
from classadapt.core.scan.batches import BatchRunner
from compiled import needs_compiled_part
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from pngs import FILTERS, GREY, KINDS, TEXTURES, UP, Png, by_compiled_part, by_pillow, damaged_png, file_of, random_png
from projects import encoded, mask, write

pytestmark = [needs_compiled_part, pytest.mark.filterwarnings("ignore:Palette images with Transparency")]
DESCRIBERS = [describe, describe_as_grey, SemanticMasks.describer(None)]
DESCRIBERS += [function for name, function in vars(mask_decoders).items() if name.startswith("describe_as_")]
quickly = settings(max_examples=150, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


def in_order(found):
    """The order of the values decides which of them a message names first."""
    return [list(part.items()) if hasattr(part, "items") else part for part in found]


def assert_counted_as_by_pillow(content, describers=(describe,)):
    for describer in describers:
        counted = by_compiled_part(content, describer)
        assert counted is not None
        assert in_order(counted) == in_order(by_pillow(content, describer)), describer


@pytest.mark.parametrize("kind", KINDS)
def test_every_filter_width_and_texture(kind):
    rng = np.random.default_rng(kind)
    for row_filter in FILTERS:
        for width in (*range(1, 20), 63, 64, 65, 1100):
            for look in rng.choice(TEXTURES, 2) if width < 20 else TEXTURES:
                assert_counted_as_by_pillow(bytes(random_png(rng, kind, (width, 6), [row_filter], look)))


@quickly
@given(st.integers(0))
def test_every_loader_s_view_of_any_png(seed):
    assert_counted_as_by_pillow(bytes(random_png(np.random.default_rng(seed))), DESCRIBERS)


@quickly
@given(
    st.lists(st.tuples(st.sampled_from(FILTERS), st.dictionaries(st.integers(1, 40), st.integers(0, 255))), min_size=1)
)
def test_any_residuals(rows):
    lines = bytes(residuals.get(x, 0) if x else row_filter for row_filter, residuals in rows for x in range(41))
    for depth in (2, 8, 16):
        assert_counted_as_by_pillow(bytes(Png(320 // depth, len(rows), depth, GREY, lines, [], [], [])))


@quickly
@given(st.integers(0), st.sampled_from([1, 50, 8192]))
def test_in_strips(monkeypatch, seed, strip):
    monkeypatch.setattr("classadapt.core.readers.png_counts.AT_ONCE", 0)
    monkeypatch.setattr("classadapt.core.readers.png_counts._STRIP_INPUT", strip)
    assert_counted_as_by_pillow(bytes(random_png(np.random.default_rng(seed))))


@pytest.mark.parametrize("at_once", [0, 1 << 20])
def test_a_damaged_file_is_counted_only_if_pillow_reads_the_same(monkeypatch, at_once):
    monkeypatch.setattr("classadapt.core.readers.png_counts.AT_ONCE", at_once)
    rng = np.random.default_rng(at_once)
    files = [damaged_png(rng) for _ in range(600)]
    counted = [content for content in files if by_compiled_part(content)]
    assert 60 < len(counted) < 300
    for content in counted:
        assert_counted_as_by_pillow(content)


def other_files():
    plain = Png(1, 1, 8, GREY, b"\0\7", [], [], []).chunks()
    yield file_of([(b"IHDR", plain[0][1][:-1] + b"\1"), *plain[1:]])  # interlaced
    yield encoded(mask([0, 1]), "PNG", save_all=True, append_images=[mask([2, 3])])
    yield from (encoded(mask([0, 1]).convert(mode), "PNG") for mode in ("RGB", "RGBA", "LA"))
    yield encoded(mask([0, 1]), "BMP")


def test_other_files_are_left_to_pillow():
    for content in other_files():
        assert by_compiled_part(content) is None
        write(".", {"m/a.png": content})
        assert MaskFiles("m", ".png", "m", ".png").scan(BatchRunner()).read == 1


def test_a_scan_uses_it_and_gives_the_same_census(monkeypatch):
    rng = np.random.default_rng(0)
    write(".", {f"m/{n}.png": bytes(random_png(rng)) if n % 9 else damaged_png(rng) for n in range(40)})
    source, decoded = MaskFiles("m", ".png", "m", ".png"), []
    monkeypatch.setattr(masks, "describe_decoded", lambda *args: decoded.append(1) or describe_decoded(*args))
    census = source.scan(BatchRunner(jobs=3))
    assert len(decoded) <= 5
    monkeypatch.setattr(masks, "IS_BUILT", False)
    assert source.scan(BatchRunner()) == census


def test_a_huge_mask_is_never_in_memory():
    content = encoded(Image.new("L", (10_000, 6_000), 3), "PNG", compress_level=1)
    tracemalloc.start()
    found = by_compiled_part(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.values == {3: 60_000_000}
    assert peak < 20_000_000


def test_other_threads_run_meanwhile():
    """The rows are pinned during the call, so a thread that finds them pinned has run during it."""
    from classadapt.core.readers.compiled.kernels import count_pixels

    lines, done = bytearray([UP]) * 4_000_000, threading.Event()

    def count():
        while not done.is_set():
            count_pixels(lines, bytes(999), 999, 8)

    (worker := threading.Thread(target=count)).start()
    deadline = time.monotonic() + 30
    try:
        with pytest.raises(BufferError):
            while time.monotonic() < deadline:
                lines += bytes(1000)
                time.sleep(0.001)
    finally:
        done.set()
        worker.join()
