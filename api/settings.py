"""A repository's own defaults: `[tool.adapt]` in pyproject.toml."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..core.values import one_or_many, pairs_of
from ..core.workspace.files import Files
from ..core.workspace.location import Refusal, display_path, path_from
from ..core.workspace.wording import listed

_KINDS = {"targets": list, "exclude": list, "framework": str, "python": str, "ignore": list}
_TARGET_KINDS = {"path": str, "folder": str, "args": list, "python": str}
_MAY_HAVE_TABLE = re.compile(rb"""tool["'\s]*(\.["'\s]*adapt|[\]=])""")


@dataclass(frozen=True)
class TargetSettings:
    """One entry of `targets`: a path or a search, and how it is trained where that differs from the rest."""

    path: str
    folder: str | None = None
    args: tuple[str, ...] | None = None
    python: str | None = None


@dataclass(frozen=True)
class Settings:
    """The `[tool.adapt]` table of a project.
    `path` is the pyproject.toml, or empty if there is none. The other paths start from its folder.
    """

    path: str = ""
    targets: tuple[TargetSettings, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    framework: str | None = None
    python: str | None = None

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    def refusal(self, problem: object) -> Refusal:
        return Refusal(f"{display_path(self.path)}, [tool.adapt]: {problem}")

    def environment(self, python: str) -> str:
        """A bare name, such as `python3`, is left for PATH to find."""
        path = os.path.join(self.folder, os.path.expanduser(python))
        return path if os.path.exists(path) else python

    def _covers(self, pattern: str, path: str) -> bool:
        inner = path_from(self.folder, path) if self.path else path
        return fnmatchcase(inner.replace(os.sep, "/"), pattern.removeprefix("./").rstrip("/").replace("**/", "*"))

    def excludes(self, path: str) -> bool:
        """Whether a search passes over a file or a folder."""
        paths = [os.path.abspath(path), *map(str, Path(os.path.abspath(path)).parents)] if self.exclude else []
        return any(self._covers(pattern, own) for pattern in self.exclude for own in paths)

    def for_target(self, path: str) -> TargetSettings:
        """The first entry that has settings for a file, however that came to be checked."""
        with_settings = (entry for entry in self.targets if entry != TargetSettings(entry.path))
        fitting = (entry for entry in with_settings if self._covers(entry.path, os.path.abspath(path)))
        return replace(next(fitting, TargetSettings(path)), path=path)

    def listed_targets(self) -> list[TargetSettings]:
        """One entry for each file or folder."""
        if not self.targets:
            raise Refusal(
                "there is nothing to check\nname a config, data.yaml, script or notebook, or `.` for this whole "
                "folder; or list `targets` under [tool.adapt] in pyproject.toml"
            )
        found = (
            replace(entry, path=display_path(path) if path != os.getcwd() else ".")
            for entry in self.targets
            for path in self._matches(entry.path)
        )
        return list(dict.fromkeys(found))

    def _matches(self, target: str) -> list[str]:
        path = os.path.normpath(os.path.join(self.folder, target))
        if os.path.exists(path) or not any(sign in target for sign in "*?["):
            return [path]
        if found := glob.glob(os.path.join(glob.escape(self.folder), target), recursive=True):
            return sorted(os.path.normpath(path) for path in found if not self.excludes(path))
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


def _checked(table: Any, kinds: dict[str, type], refusal: Callable[[object], Refusal]) -> dict[str, Any]:
    """A table's entries, with its lists as tuples."""
    if (entries := pairs_of(table)) is None:
        raise refusal("it must be a table")
    for key, value in entries.items():
        if key not in kinds:
            raise refusal(f"there is no setting {key!r}; there are {listed(kinds, most=len(kinds))}")
        if kinds[key] is str and not isinstance(value, str):
            raise refusal(f'{key} must be text, as in {key} = "..."')
        if kinds[key] is list:
            entries[key] = tuple(one_or_many(value))
            if not all(isinstance(item, str) or (key == "targets" and pairs_of(item)) for item in entries[key]):
                raise refusal(f'{key} must be a list of texts, as in {key} = ["..."]')
    return entries


def _target(written: Any, settings: Settings) -> TargetSettings:
    entries = _checked({"path": written} if isinstance(written, str) else written, _TARGET_KINDS, settings.refusal)
    if "path" not in entries:
        raise settings.refusal('a table in targets needs a path, as in {path = "train.py", args = ["--big"]}')
    if "folder" in entries and not os.path.isdir(os.path.join(settings.folder, entries["folder"])):
        raise settings.refusal(f"the folder {entries['folder']!r} of {entries['path']} does not exist")
    return TargetSettings(**entries)


def _settings(path: str, table: Any) -> Settings:
    entries = _checked(table, _KINDS, Settings(path).refusal)
    targets = tuple(_target(written, Settings(path)) for written in entries.pop("targets", ()))
    return Settings(path, targets, **entries)


def find_settings() -> Settings:
    """The settings of the nearest pyproject.toml that has any, up to the repository's root."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        path = str(folder / "pyproject.toml")
        if os.path.isfile(path) and (table := _table(path)) is not None:
            return _settings(path, table)
        if os.path.exists(folder / ".git"):
            break
    return Settings()
