"""Hydra's composition of a config from its defaults lists and the command line."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.interpreter.modelling import MAX_DEPTH
from ...core.values import Address, Entry, Map, Outside, Seq, Unknown, Value, child, descend, walk
from ...core.workspace.files import Files
from ...core.workspace.location import Refusal, display_path
from ...core.workspace.source import Span
from ...core.yaml.reader import read_mapping
from .omegaconf import DictConfig, keys_of, override_value, update

_SELF = "_self_"
_HEADER = re.compile(r"\A(?:\s*#.*\n)*?\s*#\s*@package\s+(\S+)")


class Default(NamedTuple):
    """One entry of a defaults list. `group` is its folder, from the root of the search path."""

    group: Address
    name: str | None
    package: Address
    is_choice: bool = False
    keyword: str = ""
    span: Span | None = None


def _chosen_names(options: Entry | None, own_name: str) -> list[object]:
    """The configs that an entry picks from its group, or the one that it names itself."""
    if options is None:
        return [own_name]
    values = options.value.items if isinstance(options.value, Seq) else [options.value]
    return [getattr(value, "value", None) for value in values]


def _package_of(keys: Address) -> Address:
    if "_global_" in keys:
        keys = keys[keys.index("_global_") + 1 :]
    return tuple(key for key in keys if key != "_here_")


def _entries(item: Value, group: Address, package: Address) -> Iterator[Default]:
    span = item.origin if isinstance(item.origin, Span) else None
    if isinstance(item, Map):
        key, options = next(iter(item.entries.items()), ("", None))
    else:
        key, options = str(getattr(item, "value", "")), None
    keyword, _, key = str(key).rpartition(" ")
    path, has_package, named_package = key.partition("@")
    parts = tuple(filter(None, path.split("/")))
    folders = parts if options else parts[:-1]
    place = _package_of((*package, *(keys_of(named_package) if has_package else folders)))
    full = folders if path.startswith("/") else (*group, *folders)
    for name in _chosen_names(options, parts[-1] if parts else ""):
        yield Default(full, None if name is None else str(name), place, bool(options), keyword, span)


def _package_by_header(text: str, usual: Address) -> Address:
    """Where a file's content goes, which its `# @package` header may say."""
    if (header := _HEADER.match(text)) and header.group(1) != "_group_":
        return tuple(key for key in keys_of(header.group(1)) if key != "_global_")
    return usual


def _defaults_of(document: Map, group: Address, package: Address) -> list[Default]:
    """A file's defaults list. The file itself comes last, unless the list places it."""
    listed = document.get("defaults")
    items = listed.items if isinstance(listed, Seq) else []
    defaults = [default for item in items for default in _entries(item, group, package)]
    if all(default.name != _SELF for default in defaults):
        defaults.append(Default((), _SELF, ()))
    return defaults


class Composer:
    """Builds one config from a file and its defaults. A default that is not found may lie in the `absent_package`."""

    def __init__(self, files: Files, folders: Sequence[str], absent_package: str | None) -> None:
        self.files, self.folders, self.absent_package = files, folders, absent_package
        self.tree = DictConfig()
        self.absent: list[str] = []
        self._choices: dict[Address, str | None] = {}

    def _find(self, group: Address, name: str) -> str | None:
        stem = re.sub(r"\.ya?ml$", "", name)
        paths = (os.path.join(folder, *map(str, group), stem + ".yaml") for folder in self.folders)
        return next((os.path.normpath(path) for path in paths if os.path.isfile(path)), None)

    def _is_group(self, key: str) -> bool:
        return any(os.path.isdir(os.path.join(folder, key)) for folder in self.folders)

    def compose(self, path: str, args: Sequence[str]) -> DictConfig:
        words = [word.partition("=") for word in args if "=" in word and not word.startswith("-")]
        choices = [(key, text) for key, _, text in words if self._is_group(key.lstrip("+"))]
        self._choices = {tuple(key.split("/")): text for key, text in choices if key[0] != "+"}
        self._merge(path, (), (), [])
        for key, text in choices:
            if key[0] == "+":
                self._include(Default(tuple(key[1:].split("/")), text, tuple(key[1:].split("/"))), [path])
        for key, _, text in words:
            if (key, text) not in choices and keys_of(key.lstrip("+~")):
                update(self.tree, keys_of(key.lstrip("+~")), Entry(override_value(text, Outside("the command line"))))
        return self.tree

    def _merge(self, path: str, group: Address, package: Address, parents: list[str]) -> None:
        if path in parents or len(parents) > MAX_DEPTH:
            raise Refusal(
                f"the defaults lists include each other: {' -> '.join(map(display_path, [*parents, path][-8:]))}"
            )
        document = read_mapping(self.files, path)
        package = _package_by_header(self.files.text(path).text, package)
        defaults = _defaults_of(document, group, package)
        for default in defaults:  # the file that includes this one has had its say first
            if default.keyword == "override":
                self._choices.setdefault(default.group, default.name)
        for default in defaults:
            if default.name == _SELF:
                self._add_content(document, package)
            elif default.keyword != "override" and default.group[:1] != ("hydra",):
                self._include(default, [*parents, path])

    def _add_content(self, document: Map, package: Address) -> None:
        for key, entry in document.entries.items():
            if key != "defaults":
                update(self.tree, (*package, key), entry)

    def _include(self, default: Default, parents: list[str]) -> None:
        name = self._choices.get(default.group, default.name) if default.is_choice else default.name
        if name is None:
            return
        where = "/".join(map(str, (*default.group, name)))
        if path := self._find(default.group, name):
            self._merge(path, default.group, default.package, parents)
        elif default.keyword == "optional":
            return
        elif not self.absent_package and "${" not in name:
            self.absent.append(
                str(Refusal(f"the config {where} was not found", default.span and default.span.locate()))
            )
            self._lose(default.package, Unknown(f"it would come from {where}, which is not here", default.span))
        else:
            self._lose(
                default.package,
                Unknown(f"{where} is not here, and {self.absent_package} is not installed", default.span),
            )

    def _lose(self, package: Address, gap: Unknown) -> None:
        """What was set before it is taken to stand, since the packaged files at the top level set no class."""
        if package and not isinstance(descend(self.tree, package), Map):
            update(self.tree, package, Entry(Map()))
        for _, node in walk(descend(self.tree, package) or Map()):
            if isinstance(node, Map) and (package or not child(self.tree, "architecture")):
                node.rest = gap
