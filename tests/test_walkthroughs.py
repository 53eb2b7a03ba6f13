"""The walk-throughs show what their commands really print."""

import os
import re

import pytest
from walkthroughs import PAGES, as_run, needs_torch

EACH = [pytest.param(page, id=page.stem, marks=[pytest.mark.frameworks] * needs_torch(page)) for page in PAGES]


@pytest.mark.skipif(os.name == "nt", reason="it needs bash")
@pytest.mark.parametrize("page", EACH)
def test_the_output_is_real(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    assert "```console\n$ " in text
    assert as_run(page, tmp_path) == text, "python tests/support/walkthroughs.py rewrites the pages"


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)]+)\)", page.read_text(encoding="utf-8"))]
    assert len(links) > 6
    assert [link for page, link in links if not (page.parent / link).exists()] == []
