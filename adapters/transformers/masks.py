"""From what a processor does to masks to its settings, and to the steps of a split."""

from __future__ import annotations

from dataclasses import replace

from ...core.census import Census
from ...core.interpreter.script_config import ScriptConfig
from ...core.numbering import DropZero, indices
from ...core.space import MaskOptions, Setting, Split, Unread
from .conventions import VOID
from .libraries.configs import class_called
from .libraries.processors import MaskHandling
from .pretrained import PROCESSOR_FILE
from .settings import ProcessorSettings

_IGNORES_OLD_SPELLING = (4, 57)
"""The earliest release that was seen to."""


def _option(config: ScriptConfig, handling: MaskHandling, name: str, default: object) -> Setting:
    making = handling.making
    setting = config.argument(class_called(making.call), name, handling.written.get(name), making.call.span, default)
    is_saved = not setting.written and name in (making.saved or {}) and making.checkpoint
    return (
        replace(setting, supplier=f"the {PROCESSOR_FILE} of {making.checkpoint.name}")
        if making.checkpoint and is_saved
        else setting
    )


def processor_settings(config: ScriptConfig, handling: MaskHandling) -> ProcessorSettings:
    """The options of one processor."""
    reduces = _option(config, handling, "do_reduce_labels", handling.step.active)
    old = _option(config, handling, "reduce_labels", None) if "reduce_labels" in handling.written else None
    ignore = _option(config, handling, "ignore_index", handling.ignored) if handling.making.splits_masks else None
    return ProcessorSettings(
        reduces, old if old and old.value and not (reduces.value or reduces.written) else None, ignore
    )


def _fits(step: DropZero, census: Census, size: int | None, ignored: object) -> bool:
    return all(index in range(size or 0) or index in (VOID, ignored) for index in indices([step], census).values())


def with_reduction(
    split: Split, handling: MaskHandling, switch: Setting, census: Census, size: int | None, is_open: bool
) -> Split:
    """The split with the switch as its step, if nothing else on the way changes a value.

    If it `is_open` whether the switch is on, it is taken to be whichever the masks fit.
    """
    step = handling.step
    if indices(split.steps, census) != indices([step], census):
        return split
    turned_on = replace(step, active=True)
    if is_open and not _fits(step, census, size, handling.ignored):
        step = turned_on if _fits(turned_on, census, size, handling.ignored) else step
    return replace(split, steps=(step,), masks=MaskOptions(zero_switches=(switch,)))


def _may_read_old_spelling(handling: MaskHandling, version: tuple[int, ...] | None) -> bool:
    has_it = "reduce_labels" in handling.written or (handling.making.saved or {}).get("reduce_labels")
    return bool(has_it and version and version < _IGNORES_OLD_SPELLING and "do_reduce_labels" not in handling.written)


def assumptions(handling: MaskHandling, version: tuple[int, ...] | None) -> list[Unread]:
    """The notes on the options that only an absent file, or an older release, decides."""
    making, notes = handling.making, list[Unread]()
    options = ["do_reduce_labels", *["ignore_index"] * making.splits_masks]
    if making.checkpoint and (unknown := " and ".join(filter(handling.is_assumed, options))):
        message = f"{unknown} may be set in the {PROCESSOR_FILE} {making.checkpoint.absence}"
        notes.append(
            Unread(f"{message}; pass it to the processor, or download that file", (making.call.span.locate(),))
        )
    if _may_read_old_spelling(handling, version):
        message = "your release of Transformers may still read reduce_labels; write do_reduce_labels, which all do"
        notes.append(Unread(message, (making.call.span.locate(),)))
    return notes


def may_be_reduced(handling: MaskHandling, version: tuple[int, ...] | None) -> bool:
    """Whether it is not known that the switch is off."""
    return handling.is_assumed("do_reduce_labels") or _may_read_old_spelling(handling, version)
