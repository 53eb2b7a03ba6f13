"""These tests need Windows. scripts/test_windows.sh runs them under Wine."""

import sys
import tempfile
from pathlib import Path

import pytest

collect_ignore_glob = [] if sys.platform == "win32" else ["test_*.py"]


@pytest.fixture
def other_drive(tmp_path):
    """A folder on another drive than the working folder."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        assert Path(folder).drive != tmp_path.drive, "pass --basetemp with a folder on another drive than %TEMP%"
        yield Path(folder)
