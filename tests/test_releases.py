"""What was written against a release still works. `fixtures/release-1` is from commit 1054715, and never changes."""

import json
from pathlib import Path

import pytest
from plugins import TAGGER, TREES, install, with_plugins
from projects import FIXTURES, write
from surface import surface

RELEASED = json.loads((FIXTURES / "release-1/surface.json").read_text())


@pytest.mark.parametrize("part", RELEASED)
def test_nothing_has_left_the_public_surface(part):
    assert set(RELEASED[part]) <= set(surface()[part])


def test_the_example_adapter_of_the_first_release_loads_and_repairs():
    install("tagger", TAGGER)
    write(".", TREES)
    assert with_plugins("check", "trees.yaml").stdout.startswith("error[head-too-small]")
    assert "no fault found in all labels (tagger; num_classes 3" in with_plugins("fix", "trees.yaml").stdout
    assert Path("trees.yaml").read_text() == TREES["trees.yaml"].replace("outputs: 2", "outputs: 3")
