"""A repository's own defaults: `[tool.adapt]` in pyproject.toml."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.values import one_or_many, pairs_of
from ..core.workspace.files import Files
from ..core.workspace.location import Refusal, display_path

_LISTS, _TEXTS = ("targets", "ignore"), ("framework", "python")
_MAY_HAVE_TABLE = re.compile(rb"""tool["'\s]*(\.["'\s]*adapt|[\]=])""")


@dataclass(frozen=True)
class Settings:
    """The `[tool.adapt]` table of a project.
    `path` is the pyproject.toml, or empty if there is none. The other paths start from its folder.
    """

    path: str = ""
    targets: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    framework: str | None = None
    python: str | None = None

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    def refusal(self, problem: object) -> Refusal:
        return Refusal(f"{display_path(self.path)}, [tool.adapt]: {problem}")

    def environment(self) -> str | None:
        """A bare name, such as `python3`, is left for PATH to find."""
        if self.python is None:
            return None
        path = os.path.join(self.folder, os.path.expanduser(self.python))
        return path if os.path.exists(path) else self.python

    def target_paths(self) -> list[str]:
        if not self.targets:
            raise Refusal(
                "there is nothing to check\nname a config, data.yaml, script or notebook, or `.` for this whole "
                "folder; or list `targets` under [tool.adapt] in pyproject.toml"
            )
        paths = [path for target in self.targets for path in self._matches(target)]
        return [display_path(path) if path != os.getcwd() else "." for path in dict.fromkeys(paths)]

    def _matches(self, target: str) -> list[str]:
        path = os.path.normpath(os.path.join(self.folder, target))
        if os.path.exists(path) or not any(sign in target for sign in "*?["):
            return [path]
        if found := glob.glob(os.path.join(glob.escape(self.folder), target), recursive=True):
            return sorted(map(os.path.normpath, found))
        raise self.refusal(f"no file matches the target {target!r}")


def _table(path: str) -> Any:
    content = Files().read(path)
    if not _MAY_HAVE_TABLE.search(content):  # spares most runs the parser's import
        return None
    import msgspec

    try:
        tools = msgspec.toml.decode(content.removeprefix(b"\xef\xbb\xbf"), type=dict[str, Any]).get("tool", {})
        return msgspec.convert(tools, dict[str, Any]).get("adapt")
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        if b"tool.adapt" in content:
            raise Refusal(f"{display_path(path)} is not valid TOML: {error}") from None
        return None


def _settings(path: str, table: Any) -> Settings:
    refusal = Settings(path).refusal
    if (entries := pairs_of(table)) is None:
        raise refusal("it must be a table")
    for key, value in entries.items():
        if key not in (*_LISTS, *_TEXTS):
            raise refusal(f"there is no setting {key!r}; there are targets, framework, python and ignore")
        if key in _TEXTS and not isinstance(value, str):
            raise refusal(f'{key} must be text, as in {key} = "..."')
        if key in _LISTS:
            entries[key] = tuple(one_or_many(value))
            if not all(isinstance(item, str) for item in entries[key]):
                raise refusal(f'{key} must be a list of texts, as in {key} = ["..."]')
    return Settings(path, **entries)


def find_settings() -> Settings:
    """The settings of the nearest pyproject.toml that has any, up to the repository's root."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        path = str(folder / "pyproject.toml")
        if os.path.isfile(path) and (table := _table(path)) is not None:
            return _settings(path, table)
        if os.path.exists(folder / ".git"):
            break
    return Settings()
