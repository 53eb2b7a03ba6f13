"""Loads the observer. `adapt rehearse` puts this folder first on PYTHONPATH, so every Python that it starts runs it."""

import importlib
import importlib.util
import os
import sys

PACKAGE = "classadapt_observer"
FOLDER = os.path.dirname(os.path.abspath(__file__))


def load_observer() -> None:
    """It gets a name of its own, so that the folder around it need not be on the user's path."""
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(os.path.dirname(FOLDER), "__init__.py"))
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    importlib.import_module(PACKAGE + ".attach").attach()


def load_hidden_sitecustomize() -> None:
    """Import the one that Python would have found without this folder."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != FOLDER]
    this = sys.modules.pop("sitecustomize")
    if importlib.util.find_spec("sitecustomize"):
        importlib.import_module("sitecustomize")
    sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize" and sys.version_info >= (3, 7):
    load_observer()
    load_hidden_sitecustomize()
