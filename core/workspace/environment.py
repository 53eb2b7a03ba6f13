"""The training environment's packages, found by looking at its folders. Its Python is never started."""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote, urlparse

from .files import open_regular
from .location import Refusal


def _read(path: str) -> str:
    try:
        with open_regular(path) as file:
            return file.read(100_000).decode("utf-8", "replace")
    except OSError:
        return ""


def _matches(folder: str, pattern: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(folder), pattern)))


def _site_folders(prefix: str, python: str = "python*") -> list[str]:
    patterns = (f"lib/{python}/site-packages", "Lib/site-packages", f"local/lib/{python}/dist-packages")
    folders = [folder for pattern in (*patterns, "lib/python3/dist-packages") for folder in _matches(prefix, pattern)]
    settings = _read(os.path.join(prefix, "pyvenv.cfg"))
    home = re.search(r"^home\s*=\s*(.+?)\s*$", settings, re.MULTILINE)
    if home and re.search(r"^include-system-site-packages\s*=\s*true", settings, re.MULTILINE):
        parent = _prefix_of(home.group(1))
        folders += _site_folders(parent, python) if not os.path.exists(os.path.join(parent, "pyvenv.cfg")) else []
    return folders


def _prefix_of(folder: str) -> str:
    return os.path.dirname(folder) if os.path.basename(folder) in ("bin", "Scripts") else folder


def _editable_folders(site: str) -> Iterator[str]:
    """Source checkouts installed with `pip install -e`, in each of the ways that pip has recorded them."""
    for path in (*_matches(site, "*.pth"), *_matches(site, "*.egg-link")):
        lines = (line.strip() for line in _read(path).splitlines())
        yield from (os.path.join(site, line) for line in lines if line and not line.startswith(("#", "import ")))
    for path in _matches(site, "*.dist-info/direct_url.json"):
        try:
            record = json.loads(_read(path))
            if record["dir_info"]["editable"]:
                yield re.sub(r"^/(?=\w:)", "", unquote(urlparse(str(record["url"])).path))
        except (ValueError, KeyError, TypeError):
            continue


class Environment:
    """The installed packages that training would import, which are looked at and never run.

    `python` is an interpreter or an environment's folder: by default the active one, else our own. `given_as` is the
    option or setting that named it.
    """

    def __init__(self, python: str | None = None, given_as: str = "--python") -> None:
        chosen = python or os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
        self._sites = self._find_sites(chosen) if chosen else []
        if python and not self._sites:
            raise Refusal(f"{given_as} {python} is not a Python environment; give the path of its `python` program")
        self._sites = self._sites or [folder for folder in sys.path if folder.endswith("-packages")]

    @staticmethod
    def _find_sites(chosen: str) -> list[str]:
        path = os.path.expanduser(chosen)
        if os.path.isdir(path):
            return _site_folders(_prefix_of(os.path.abspath(path)))
        program = path if os.path.exists(path) else shutil.which(path)
        if not program:
            return []
        real = os.path.realpath(program)
        version = re.match(r"python\d\.\d+", os.path.basename(real))
        # A virtual environment's program is a link out of it, so the link's own place comes first.
        for place in (os.path.abspath(program), real):
            if folders := _site_folders(_prefix_of(os.path.dirname(place)), version.group() if version else "python*"):
                return folders
        return []

    @cached_property
    def folders(self) -> list[str]:
        """Where imports are looked up, in order."""
        extra = [os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]
        editable = [folder for site in self._sites for folder in _editable_folders(site) if os.path.isdir(folder)]
        return [*extra, *self._sites, *editable]

    @cached_property
    def source_folders(self) -> list[str]:
        """The part of `folders` that holds the user's own code."""
        return [folder for folder in self.folders if not any(folder.startswith(site) for site in self._sites)]

    def version(self, distribution: str) -> tuple[int, ...] | None:
        """From the name of the folder in which pip or conda records it."""
        for folder in self.folders:
            for path in _matches(folder, f"{distribution}-*-info"):
                if found := re.search(r"-(\d+(?:\.\d+)*)", os.path.basename(path)):
                    return tuple(map(int, found.group(1).split(".")))
        return None

    def package(self, name: str) -> str | None:
        paths = (os.path.join(folder, name) for folder in self.folders)
        return next((path for path in paths if os.path.isfile(os.path.join(path, "__init__.py"))), None)
