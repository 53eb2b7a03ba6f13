"""A check imports only what it needs, since start-up is most of the time of a small one."""

import subprocess
import sys

import pytest
from classadapt import api
from harness import TESTS

NOT_FOR_A_CHECK = {"classadapt.api.fixing", "classadapt.api.locking", "classadapt.core.repair.journal"}
NOT_FOR_A_CHECK |= {"classadapt.cli.show", "classadapt.core.remap", "importlib.metadata", "rich", "PIL", "deflate"}
CHECK = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import classadapt.cli.main as m; m.main()"


def test_a_check_of_yolo_labels_imports_nothing_for_other_work():
    command = [sys.executable, "-c", CHECK, "check", "data.yaml"]
    done = subprocess.run(command, cwd=TESTS.parent / "configs/ultralytics", capture_output=True, text=True)
    modules = set(done.stdout.splitlines()[-1].split())
    assert "classadapt.core.readers.yolo" in modules
    assert modules & NOT_FOR_A_CHECK == set()


def test_the_api_has_its_deferred_names_and_no_others():
    assert [getattr(api, name).__name__ for name in api.__all__] == api.__all__
    assert set(api.__all__) <= set(dir(api))
    with pytest.raises(AttributeError):
        _ = api.journal
