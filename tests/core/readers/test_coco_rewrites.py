"""A COCO file is rewritten to the same bytes with the compiled part and without it."""

import io
import json
import random
from functools import partial

import pytest
from classadapt.core.readers import coco_rewrites
from classadapt.core.readers.coco import CocoFile
from classadapt.core.readers.jsonstream import JsonStream
from compiled import needs_compiled_part
from label_texts import annotations
from projects import write


@needs_compiled_part
@pytest.mark.parametrize("mapping", [{1: 2, 2: 1, 3: 1000}, {1: "one"}, {1: None, 2: 1}, {1.0: 5, "2": 6}])
def test_both_ways_give_the_same_bytes(monkeypatch, mapping):
    monkeypatch.setattr(coco_rewrites, "JsonStream", partial(JsonStream, piece=500))
    rng, changed = random.Random(repr(mapping)), 0
    for _ in range(100):
        content, outcomes = b'{"annotations": %b, "categories": []}' % annotations(rng, 12), []
        write(".", {"a.json": content})
        if CocoFile("a.json").read().problems:  # such a file is never rewritten
            continue
        for is_built in (True, False):
            monkeypatch.setattr(coco_rewrites, "IS_BUILT", is_built)
            changed += coco_rewrites.RewriteCoco((), (), mapping).convert(io.BytesIO(content), new := io.BytesIO())
            outcomes.append(new.getvalue())
        assert outcomes[0] == outcomes[1]
        assert "annotations" in json.loads(outcomes[0])
    assert changed > 40
