"""A sample of composed training scripts, rehearsed. `tests/support/run_rehearsals.py` runs hundreds."""

import pytest
from run_rehearsals import ACCEPTED, RIGHT, judge

pytestmark = pytest.mark.frameworks


def test_no_verdict_is_wrong_and_no_file_changes(tmp_path):
    results = judge([f"ci-{number}" for number in range(16)], tmp_path)
    assert {seed: result for seed, result in results.items() if result[0] not in ACCEPTED} == {}
    assert sum(verdict == RIGHT for verdict, _ in results.values()) >= 0.8 * len(results)
