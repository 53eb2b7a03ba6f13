"""Adapters from other packages. What goes wrong in one is reported under its name, and stops no other framework."""

from __future__ import annotations

import glob
import os
import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial, wraps
from typing import Any, NamedTuple, TypeVar, cast

from ..core.adapter import Adapter, Fit, Request
from ..core.workspace.location import Refusal

ENTRY_POINT_GROUP = "classadapt.adapters"
Outcome = TypeVar("Outcome")


class Plugins(NamedTuple):
    """The installed plugins by the names of their entry points. `broken` says why one was left out."""

    adapters: dict[str, Adapter]
    broken: dict[str, str]


class PluginFailure(Refusal):
    """An exception in a plugin's code."""

    def __init__(self, plugin: str, step: str, error: BaseException) -> None:
        import traceback

        frame = traceback.extract_tb(error.__traceback__)[-1]
        is_theirs = frame.filename != __file__ and "importlib" not in frame.filename
        place = f" at {frame.filename}:{frame.lineno}" if is_theirs else ""
        problem = f"{type(error).__name__}: {error}{place}"
        super().__init__(f"the plugin {plugin!r} failed {step} ({problem}); update or uninstall it")


def _guarded(plugin: str, step: str, function: Callable[..., Outcome]) -> Callable[..., Outcome]:
    @wraps(function)
    def call(*arguments: Any) -> Outcome:
        try:
            outcome = function(*arguments)
            # A generator would fail later, outside this guard.
            return cast("Outcome", list(cast("Iterator[Any]", outcome)) if isinstance(outcome, Iterator) else outcome)
        except Refusal:
            raise
        except (Exception, SystemExit) as error:
            raise PluginFailure(plugin, step, error) from error

    return call


def _load(name: str, load: Callable[[], object]) -> Adapter:
    """The plugin's record, with each of its functions guarded."""
    adapter = load()
    if not isinstance(adapter, Adapter):
        raise TypeError(f"its entry point is a {type(adapter).__name__}, not an Adapter")
    for sign in adapter.discovery.signs:
        re.compile(sign.encode())
    guard = partial(_guarded, name)

    def fit(request: Request) -> Fit:
        return Fit(adapter.fit(request))

    return replace(
        adapter,
        fit=guard("to recognise the target", fit),
        read=guard("to read the target", adapter.read),
        rules=[replace(rule, check=guard(f"in its rule {rule.name}", rule.check)) for rule in adapter.rules],
        launchers=tuple(
            launcher._replace(starts=guard("to read the command", launcher.starts)) for launcher in adapter.launchers
        ),
        logs=adapter.logs and guard("to give its log signs", adapter.logs),
        advice=adapter.advice and guard("to give its advice", adapter.advice),
    )


def _may_have_plugins() -> bool:
    """A look at the installed packages' own lists costs a tenth of importing `importlib.metadata`."""
    for folder in sys.path:
        if os.path.isfile(folder):  # an archive
            return True
        for path in glob.glob(os.path.join(glob.escape(folder), "*-info", "entry_points.txt")):
            with suppress(OSError), open(path, "rb") as file:
                if ENTRY_POINT_GROUP.encode() in file.read():
                    return True
    return False


def installed_plugins(taken: Collection[str]) -> Plugins:
    """Load every plugin whose name is not `taken`."""
    found = Plugins({}, {})
    if not _may_have_plugins():
        return found
    from importlib.metadata import entry_points

    for point in entry_points(group=ENTRY_POINT_GROUP):
        if point.name in taken:
            advice = "give it another, and name the framework under `builds_on`"
            found.broken[point.name] = f"the plugin {point.name!r} has the name of a built-in framework; {advice}"
            continue
        try:
            found.adapters[point.name] = _guarded(point.name, "to load", _load)(point.name, point.load)
        except Refusal as failure:
            found.broken[point.name] = str(failure)
    return found
