"""Which framework a target belongs to."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..core.adapter import Adapter, Fit, Request, foundations
from ..core.space import Unread
from ..core.workspace.location import Refusal, display_path
from ..core.workspace.wording import listed
from . import BUILT_IN, every_adapter, plugins
from .plugins import PluginFailure


class Choice(NamedTuple):
    """The adapter that is to read a target, with a note on each plugin that could not be asked."""

    adapter: Adapter
    fit: Fit
    remarks: tuple[Unread, ...] = ()


def _winners(fitting: list[Adapter], known: list[Adapter]) -> list[Adapter]:
    """A plugin takes a target from a built-in framework that fits as well only if it builds on it."""
    refined = {name for adapter in fitting for name in foundations(adapter, known)}
    remaining = [adapter for adapter in fitting if adapter.name not in refined] or fitting
    return [adapter for adapter in remaining if adapter.name in BUILT_IN] or remaining


def _nothing_fits(request: Request, known: list[Adapter]) -> str:
    if os.path.isdir(request.target):
        return f"{request.target} holds nothing to train that could be read; name a config, script or notebook"
    names = listed((adapter.name for adapter in known), most=20).replace(" and ", " or ")
    return f"{display_path(request.target)} is no config or script of {names}; to choose one, pass --framework"


def _ask(request: Request, known: list[Adapter]) -> tuple[list[Fit], list[Refusal]]:
    fits: list[Fit] = []
    refusals: list[Refusal] = []
    for adapter in known:
        try:
            fits.append(adapter.fit(replace(request, rivals=tuple(other for other in known if other is not adapter))))
        except Refusal as refusal:
            fits.append(Fit.NO)
            refusals.append(refusal)
    return fits, refusals


def _settle(request: Request, known: list[Adapter], fits: list[Fit], notes: list[str]) -> Adapter:
    best = max(fits)
    if best is Fit.NO:
        raise Refusal("\n".join([_nothing_fits(request, known), *notes]))
    winners = _winners([adapter for adapter, fit in zip(known, fits, strict=True) if fit is best], known)
    if len(winners) > 1 and best is not Fit.FRAGMENT:  # a fragment is reported under no framework's name
        names = listed((adapter.name for adapter in winners), most=20)
        raise Refusal(
            f"{display_path(request.target)} fits more than one framework: {names}; to choose one, pass --framework"
        )
    return winners[0]


def detect(request: Request) -> Choice:
    """Ask every framework about the target. Raises Refusal unless one of them fits best."""
    known = every_adapter()
    fits, refusals = _ask(request, known)
    notes = list(plugins().broken.values())
    for refusal in refusals:
        if isinstance(refusal, PluginFailure):
            notes.append(str(refusal))
        elif Fit.YES not in fits:  # a target that one framework cannot read may be another's
            raise refusal
    adapter = _settle(request, known, fits, notes)
    return Choice(adapter, max(fits), tuple(Unread(note, matters=False) for note in notes))


def named(adapter: Adapter, request: Request) -> Choice:
    """The framework that the user named, reading with all that another one adds to its reader for this target."""
    for other in (other for other in every_adapter() if other.extends == adapter.name):
        with suppress(Refusal):
            if other.fit(request) >= Fit.FALLBACK:
                return Choice(replace(other, name=adapter.name), Fit.YES)
    return Choice(adapter, Fit.YES)
