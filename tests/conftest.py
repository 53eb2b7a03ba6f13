import pytest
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
