"""A check imports only what it needs, since start-up is most of the time of a small one."""

import subprocess
import sys

import pytest
from classadapt import api
from harness import TESTS

NOT_FOR_A_CHECK = {"classadapt.api.fixing", "classadapt.api.locking", "classadapt.core.repair.journal"}
NOT_FOR_A_CHECK |= {"classadapt.cli.show", "classadapt.core.remap", "importlib.metadata", "rich", "PIL", "deflate"}
NOT_FOR_A_CHECK |= {"classadapt.adapters.shared.own_loader"}
CHECK = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import classadapt.cli.main as m; m.main()"


@pytest.mark.parametrize(("demo", "target"), [("ultralytics", "data.yaml"), ("mmdet", "config.py")])
def test_a_check_of_a_stock_config_imports_nothing_for_other_work(demo, target):
    command = [sys.executable, "-c", CHECK, "check", target]
    done = subprocess.run(command, cwd=TESTS.parent / "configs" / demo, capture_output=True, text=True)
    assert "1 error" in done.stdout
    modules = set(done.stdout.splitlines()[-1].split())
    assert modules & NOT_FOR_A_CHECK == set()


def test_the_api_has_its_deferred_names_and_no_others():
    assert [getattr(api, name).__name__ for name in api.__all__] == api.__all__
    assert set(api.__all__) <= set(dir(api))
    with pytest.raises(AttributeError):
        _ = api.journal
