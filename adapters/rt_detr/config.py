"""A config with its `__include__` files and the command line's updates, merged as the checkout merges them."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NoReturn

from ...core.adapter import Request
from ...core.interpreter.modelling import deep_copy
from ...core.space import Unread
from ...core.tree import TracedConfig
from ...core.values import Const, Entry, Map, Outside, Seq, Unknown, Value, traced
from ...core.workspace.files import Files
from ...core.workspace.location import Problem, Refusal, display_path
from ...core.workspace.source import Span
from ...core.yaml.plain import parse_data
from ...core.yaml.reader import is_yaml, read_mapping
from .conventions import COUNT, INCLUDE, STOCK_ANNOTATIONS

_MAX_FILES = 200
_STOCK_COUNTS = (80, 777)


@dataclass
class Config(TracedConfig):
    """The merged keys of one run."""

    path: str | None = None
    document: Map = field(default_factory=Map)
    """The file at `path` alone, to which a repair adds what it cannot change elsewhere."""
    reach: dict[str, set[str]] = field(default_factory=dict[str, set[str]])
    """Each file that was merged, with all that it includes and itself."""
    missing: list[Problem] = field(default_factory=list[Problem])
    unread: list[Unread] = field(default_factory=list[Unread])


def merge(tree: Map, update: Map) -> None:
    """Mappings merge key by key, in place, so a change to an anchored one also shows under its aliases."""
    for key, entry in list(update.entries.items()):
        old = tree.get(key)
        if isinstance(entry.value, Map) and isinstance(old, Unknown):
            doubt, old = old, Map(origin=entry.value.origin)
            old.rest, tree.entries[key] = doubt, entry._replace(value=old)
        if isinstance(entry.value, Map) and isinstance(old, Map):
            merge(old, entry.value)
        else:
            tree.entries[key] = entry
    if update.rest:
        forget(tree, update.rest, but=update)


def forget(tree: Map, doubt: Unknown, but: Map | None = None) -> None:
    """Something that was not read may have replaced any key."""
    tree.entries = {key: entry for key, entry in tree.entries.items() if but and key in but.entries}
    tree.rest = doubt


def _refusal(message: str, value: Value) -> Refusal:
    return Refusal(message, value.origin.locate() if isinstance(value.origin, Span) else None)


def _included(document: Map) -> Iterator[Const]:
    listed = document.get(INCLUDE) or Seq([])
    items = listed.items if isinstance(listed, Seq) else [Const(None, listed.origin)]
    for item in items:
        if not isinstance(item, Const) or not isinstance(item.value, str) or not is_yaml(item.value):
            raise _refusal(f"training needs {INCLUDE} to be a list of YAML files, as in ['base.yml']", item)
        yield item


class _Loader:
    def __init__(self, files: Files, config: Config) -> None:
        self._files, self._config, self._loads = files, config, 0

    def load(self, path: str, above: tuple[str, ...] = ()) -> set[str]:
        document, reach = read_mapping(self._files, path), {path}
        for item in _included(document):
            base = os.path.normpath(self._files.path(os.path.expanduser(item.value), os.path.dirname(path)))
            self._loads += 1
            if base in (*above, path):
                raise _refusal(f"{display_path(base)} includes itself", item)
            if self._loads > _MAX_FILES:
                raise _refusal(f"it includes more than the limit of {_MAX_FILES} files", item)
            if self._files.exists(base):
                reach |= self.load(base, (*above, path))
            else:
                problem = _refusal(f"it includes {display_path(base)}, which does not exist", item).problem
                self._config.missing.append(problem._replace(missing_path=base))
                forget(self._config.tree, Unknown(f"{display_path(base)} is missing", item.origin))
        own = deep_copy(document)
        assert isinstance(own, Map)
        merge(self._config.tree, own)
        self._config.reach[path] = reach
        return reach


def _files_about_the_data(config: Config) -> set[str]:
    """The files that lead to this run's own annotations. Any other also serves runs on other data."""
    written = config.setting(("train_dataloader", "dataset", "ann_file"))
    is_stock = re.match(STOCK_ANNOTATIONS, str(written.value)) and config.setting((COUNT,)).value in _STOCK_COUNTS
    holder = written.span.source.path if written.span and written.written and not is_stock else None
    return {path for path, reach in config.reach.items() if holder in reach}


def load(files: Files, path: str, updates: Map) -> Config:
    """The config at `path`, with the updates merged last."""
    config = Config(Map(), {path}, path, read_mapping(files, path))
    _Loader(files, config).load(path)
    merge(config.tree, updates)
    config.own_paths |= _files_about_the_data(config)
    return config


def updates_of(words: Sequence[str]) -> Map:
    """The values of `-u`, each written as `a.b=value`."""
    updates = Map()
    for word in words:
        key, is_pair, text = word.strip().partition("=")
        if not is_pair:
            raise Refusal(f"training cannot read the update {word!r}; write it as key=value, without spaces")
        value = parse_data(text, "yaml")
        for part in reversed(key.split(".")):
            value = {part: value}
        update = traced(value, Outside(f"-u {key}"))
        if not isinstance(update, Map):
            raise Refusal(f"the update of {key[:80]} is nested too deeply")
        merge(updates, update)
    return updates


class _Options(argparse.ArgumentParser):
    """Those of the stock training scripts that bear on classes."""

    def __init__(self) -> None:
        super().__init__(add_help=False)
        self.add_argument("-u", "--update", nargs="+", default=[])
        self.add_argument("-r", "--resume")
        self.add_argument("--test-only", action="store_true", default=None)

    def error(self, message: str) -> NoReturn:
        raise Refusal(f"training cannot read its arguments: {message}")


def read_file(request: Request) -> Config:
    """The config that a YAML target means, with the training command's arguments."""
    options = vars(_Options().parse_known_args(request.args)[0])
    updates = updates_of(options.pop("update"))
    given = {key: value for key, value in options.items() if value is not None}
    updates.entries |= {key: Entry(Const(value, Outside(f"--{key}"))) for key, value in given.items()}
    return load(request.files, os.path.abspath(request.target), updates)


def may_be_ours(request: Request) -> bool:
    """Other projects' files have `__include__` too, but then nothing in them describes a detector."""
    with suppress(Refusal):
        tree = load(request.files, os.path.abspath(request.target), Map()).tree
        return any(tree.get(key) for key in ("train_dataloader", "postprocessor"))
    return True
