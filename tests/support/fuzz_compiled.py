"""Fuzzes the compiled part under AddressSanitizer: python tests/support/fuzz_compiled.py [--rounds N] [--seed N]

It builds a copy with GCC's sanitizers, on Linux, and gives it sound and damaged input. Whatever that copy accepts must
also equal what Pillow, `json` or the row parser makes of it. Exits 0 if nothing was found.
"""

import argparse
import contextlib
import importlib.util
import json
import os
import random
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "core/readers/compiled/kernels.c"
MODULE = "classadapt.core.readers.compiled.kernels"
FLAGS = "-std=c99 -O1 -g -Wall -Wextra -Werror -shared -fPIC -fsanitize=address,undefined -fno-sanitize-recover=all"


def png_file(kernels, rng):
    import numpy as np
    from classadapt.core.readers import png_counts
    from pngs import by_compiled_part, by_pillow, damaged_png, random_png

    assert png_counts.count_pixels is kernels.count_pixels
    png_counts.AT_ONCE = rng.choice([0, 1 << 20])
    numbers = np.random.default_rng(rng.getrandbits(64))
    content = rng.choice([damaged_png, damaged_png, lambda own: bytes(random_png(own))])(numbers)
    counted = by_compiled_part(content)
    assert counted is None or counted == by_pillow(content), content
    return counted


def png_rows(kernels, rng):
    """Straight to the function, with arguments that need not agree with each other."""
    width, depth = (
        rng.choice([rng.randint(-1, 70)] * 9 + [2**31 - 1]),
        rng.choice([1, 2, 4, 8, 16] * 4 + [-1, 0, 3, 32]),
    )
    size, height = min(max((width * depth + 7) // 8, 0), 200), rng.choice([0, 1, 2, 3, 4, 40])
    alphabet = rng.choice([range(256), [0] * 30 + [1, 255]])
    lines = b"".join(bytes([rng.randrange(251) // 50, *rng.choices(alphabet, k=size)]) for _ in range(height))
    lines, above = lines + rng.choice([b""] * 9 + [b"\0"]), rng.choices(alphabet, k=size + (rng.random() < 0.1))
    with contextlib.suppress(ValueError):
        counts, _ = kernels.count_pixels(bytearray(lines), bytes(above), width, depth)
        assert sum(counts.values()) == width * height, (lines, above, width, depth)
        return counts


def coco_annotations(kernels, rng):
    from label_texts import annotations, mistyped

    text, needs_iscrowd, needs_box = annotations(rng), rng.random() < 0.5, rng.random() < 0.5
    text = mistyped(rng, text) if rng.random() < 0.7 else text
    sifted = kernels.sift_annotations(text, needs_iscrowd, needs_box)
    if sifted is None:
        return None
    ids, categories, others = sifted
    try:
        json.loads(b"[%b]" % b",".join(others.values()))
    except ValueError:  # these get a real parser, which is the judge of them
        return None
    for at, (row, *both) in enumerate(zip(json.loads(text), ids, categories, strict=True)):
        if at in others:
            assert json.loads(others[at]) == row, text
            continue
        assert repr([row["id"], row["category_id"]]) == repr(both), text
        assert not row.get("iscrowd") and not row.get("ignore"), text
        assert not needs_iscrowd or row["iscrowd"] is not None, text
        assert not needs_box or min(row.get("area", 1), *row.get("bbox", [1] * 4)[2:4]) >= 1, text
    return sifted


def coco_rewrite(kernels, rng):
    from label_texts import annotations, mistyped

    text = mistyped(rng, annotations(rng, 2)) if rng.random() < 0.5 else annotations(rng)
    new = kernels.with_categories(text, {1: b"54321", 2: b"2"})
    try:
        rows = json.loads(text) if new else []
    except ValueError:  # only a file that has been read is rewritten, so its strings are not judged again
        assert b"\\u" in text or not text.isascii(), text
        return None
    for row in rows:
        assert type(row["category_id"]) is int and "segments_info" not in row, text
        row["category_id"] = 54321 if row["category_id"] == 1 else row["category_id"]
    assert new is None or (json.loads(new) == rows and new.replace(b"54321", b"1") == text), text
    return new


def yolo_file(kernels, rng):
    from classadapt.core.readers.yolo_rows import Dialect, parse_rows
    from label_texts import mistyped, yolo_rows

    text, shapes = yolo_rows(rng), rng.choice(["boxes", "polygons", "boxes or polygons"])
    text = mistyped(rng, text) if rng.random() < 0.5 else text
    letters = kernels.row_letters(text, "boxes" in shapes, "polygons" in shapes)
    if letters is not None:
        rows = parse_rows(Dialect(shapes, checks_coordinates=True), text)
        assert [row[1:] for row in rows] == [(ord(letter) - 1, None, None) for letter in letters], text
    return letters


def fuzz(library, rounds, seed):
    spec = importlib.util.spec_from_file_location(MODULE, library)
    kernels = sys.modules[MODULE] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(kernels)
    rng = random.Random(seed)
    for trial, times in ((png_file, 1), (png_rows, 3), (coco_annotations, 5), (coco_rewrite, 2), (yolo_file, 10)):
        taken = Counter(trial(kernels, rng) is not None for _ in range(rounds * times))
        print(f"{trial.__name__}: {taken[True]} accepted, {taken[False]} declined", flush=True)


def build_and_fuzz():
    with tempfile.TemporaryDirectory() as scratch:
        library, headers = os.path.join(scratch, "kernels.so"), sysconfig.get_path("include")
        subprocess.run(["gcc", *FLAGS.split(), "-isystem", headers, SOURCE, "-o", library], check=True)
        runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
        # Python's own allocator would hide the ends of its objects from the sanitizer.
        variables = {"LD_PRELOAD": runtime, "PYTHONMALLOC": "malloc", "ASAN_OPTIONS": "detect_leaks=0"}
        return subprocess.run([sys.executable, *sys.argv, "--library", library], env=os.environ | variables).returncode


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--library", help=argparse.SUPPRESS)
    options = parser.parse_args()
    sys.exit(fuzz(options.library, options.rounds, options.seed) if options.library else build_and_fuzz())
