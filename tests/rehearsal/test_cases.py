"""Whole sample projects, each with what real torch was seen to do."""

import json

import pytest
from harness import faults
from projects import FIXTURES, snapshot
from rehearsals import expect, rehearsed

pytestmark = pytest.mark.frameworks


@pytest.mark.parametrize("name", sorted(path.name for path in (FIXTURES / "rehearsal").iterdir()))
def test_the_verdict_is_the_case_s(name):
    files = snapshot(FIXTURES / "rehearsal" / name)
    case = json.loads(files.pop("case.json"))
    result = rehearsed(files, options=())
    expect(result, "clean" if case["verdict"] == "clean" else faults(result)[0], *case["mentions"])
    assert (result["status"], result["num_classes"]) == (int(case["verdict"] == "error"), case["num_classes"])
