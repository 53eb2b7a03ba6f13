"""A sample of composed training scripts, judged by real torch. `tests/support/run_scripts.py` runs thousands."""

from collections import Counter

import pytest
from composer import compose
from run_scripts import RIGHT, UNREAD, judge

pytestmark = pytest.mark.frameworks


def covering_seeds():
    """Enough seeds for every option of every choice, and so every library, to occur twice."""
    seen, seeds = Counter(), []
    for seed in map("ci-{}".format, range(1500)):
        choices = [(dimension, str(option)) for dimension, option in compose(seed).choices.items()]
        if any(seen[choice] < 2 for choice in choices):
            seen.update(choices)
            seeds.append(seed)
    return seeds


def test_no_verdict_count_or_repair_is_wrong_and_most_are_read(tmp_path):
    results = judge(covering_seeds(), tmp_path)
    assert {seed: result for seed, result in results.items() if result[0] not in (RIGHT, UNREAD)} == {}
    assert sum(verdict == RIGHT for verdict, _, _ in results.values()) >= 0.8 * len(results)
    assert any(repairs for _, repairs, _ in results.values())
