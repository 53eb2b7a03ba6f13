import functools
import json
import shutil
import sys
from pathlib import Path

import pytest
from harness import TESTS, python_of
from hooked import run
from projects import bases, write


@pytest.fixture(scope="session")
def empty_environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    (folder / "lib/python3/site-packages").mkdir(parents=True)
    return folder


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch, tmp_path_factory, empty_environment):
    """Each test has a working folder of its own, and sees no training environment."""
    for name in ("CONDA_PREFIX", "PYTHONPATH", "DETECTRON2_DATASETS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("VIRTUAL_ENV", str(empty_environment))
    monkeypatch.setenv("ADAPT_DEBUG", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hugging face"))
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path / "no settings"))
    monkeypatch.setenv("ADAPT_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project(tmp_path):
    """Writes files into the working folder, beside the shared base configs."""

    def make(*groups):
        for files in (bases(), *groups):
            write(tmp_path, files)
        return tmp_path

    return make


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """An environment's Python with this package on top, and the names of what pip had to install."""
    root = tmp_path_factory.mktemp("installed")
    source = shutil.copytree(TESTS.parent, root / "source", ignore=shutil.ignore_patterns(".*", "tests", "build"))
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", root, source)

    @functools.cache
    def install(environment):
        run(python_of(environment), "-m", "venv", "--without-pip", "--system-site-packages", root / environment)
        python = root / environment / "bin/python"
        # An environment that itself lies on top of another would be passed over.
        where = "import sysconfig; print(sysconfig.get_path('purelib'), end='')"
        Path(run(python, "-c", where), "below.pth").write_text(run(python_of(environment), "-c", where))
        before = {own["name"].lower() for own in json.loads(run(python, "-m", "pip", "list", "--format", "json"))}
        report = json.loads(run(python, "-m", "pip", "install", "-q", "--report", "-", *root.glob("*.whl")))
        return python, before, {own["metadata"]["name"].lower() for own in report["install"]}

    return install
