"""The way of a label: from a column of some file, through the script's own steps."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ....core.census import Census, Id, LabelSource, Place, record
from ....core.python.source import NodeSpan
from ....core.python.syntax import can_be_added_to
from ....core.readers.masks import MaskFiles, open_mask
from ....core.scan.batches import BatchRunner
from ....core.values import Map
from ....core.workspace.files import open_regular
from ....core.workspace.location import Refusal
from ....core.workspace.source import Span
from .cells import is_missing

CONVERSION_ERRORS = (LookupError, TypeError, ValueError, ArithmeticError)
NARROW_TYPES = {"uint8": range(256), "int8": range(-128, 128), "uint16": range(2**16), "int16": range(-(2**15), 2**15)}


class Skipped(Exception):
    """The script passes over the samples with this label."""


class MissingValueError(ValueError):
    """A label is NaN where a number is needed."""


@dataclass(frozen=True, eq=False)
class Filling:
    """A value that a transform writes into a mask. It stands in for an id, from that step on."""

    value: int
    span: NodeSpan
    below_size: tuple[int, int] | None = None
    """Set for padding, which only reaches a mask that is narrower or lower than this."""
    is_size_known: bool = True
    """Whether the masks still have the size of their files there."""


@dataclass(frozen=True)
class Literals(LabelSource):
    """Labels that are written in the script itself, such as `torch.ones(n)`."""

    values: tuple[int, ...]
    place: Place

    label_noun = "label"
    id_noun = "label"
    is_on_disk = False

    @property
    def where(self) -> str:
        return self.place.path

    def scan(self, work: BatchRunner) -> Census:
        census = Census(listed=1, read=1)
        for value in self.values:
            record(census.ids, value, 1, self.place)
        return census


@dataclass(frozen=True)
class Op:
    """One step that the script does to a label.

    `shift` is set if it only adds a number, and `table` if it is a lookup.
    """

    apply: Callable[[Any, Any], Any]
    """Gets the value so far, and the id in the file."""
    span: NodeSpan
    shift: int | None = None
    table: Map | None = None
    operand: object = None
    skips: bool = False
    ranks: bool = False
    """Its `table` is not the script's: it numbers the values that a column has."""
    filling: Filling | None = None
    parses: bool = False
    """It is `int` of a cell's text, which takes no decimal point."""


@dataclass(frozen=True)
class Route:
    """The way of a label so far: its source, and what the script has done to it."""

    source: LabelSource
    ops: tuple[Op, ...] = ()
    site: NodeSpan | None = None
    """The last expression that gives the label as a number. An edit can add to it."""
    smoothed_at: NodeSpan | None = None
    """A resize that mixes neighbouring pixels."""
    smoothed_on_picture: bool = False
    is_picture: bool = False
    """Whether it is still one of Pillow's."""
    is_mask: bool = False
    in_bytes: bool | None = False
    """Whether its type is uint8, in which 0 - 1 is 255. None while it has the type of its files."""
    opened_at: Span | None = None
    is_reshaped: bool = False
    """Whether a mask may have another size than its file."""
    is_batched: bool = False
    """Whether masks have been stacked, so that an index picks one of them, and no channel."""
    load: Callable[[Id], object] | None = None
    """Gives the value that the script gets for an id, where that is not the id itself."""
    is_single: bool = False
    """Whether it is one cell, so that an index or `replace` works on its text, and not on a column."""
    categories: tuple[object, ...] | None = None
    """Those of a categorical column, which stay when rows are dropped."""

    def then(self, op: Op) -> Route:
        site = op.span if can_be_added_to(op.span) else None
        keeps_site = op.skips or (op.shift == 0 and (self.site is not None or self.is_mask))
        return replace(self, ops=(*self.ops, op), site=self.site if keeps_site else site, categories=None)

    def filled(self, filling: Filling) -> Route:
        return self.then(Op(lambda value, raw: value, filling.span, shift=0, filling=filling))

    def value_of(self, raw: Id | Filling) -> Any:
        """Raises what the script would."""
        if isinstance(raw, Filling):
            value, ops = raw.value, self.ops[[op.filling for op in self.ops].index(raw) :]
        else:
            value, ops = self.load(raw) if self.load else raw, self.ops
        for op in ops:
            value = op.apply(value, raw)
        return value

    def outcome_of(self, raw: Id | Filling) -> Any:
        """The value, or None if the script would raise or pass over it."""
        with suppress(Skipped, *CONVERSION_ERRORS):
            return self.value_of(raw)
        return None

    @property
    def steps(self) -> tuple[object, ...]:
        """The places at which its values are changed."""
        return tuple((op.span.key, op.shift, repr(op.operand)) for op in self.ops if op.shift != 0)

    @property
    def signature(self) -> tuple[object, ...]:
        fillings = tuple((op.span.key, op.filling.value) for op in self.ops if op.filling)
        return self.source, self.steps, self.smoothed_at is None, fillings

    def _mode_of_files(self) -> str | None:
        """Pillow's mode of the first mask, if the labels still have the type of their files."""
        if self.in_bytes is None and isinstance(self.source, MaskFiles):
            with (
                suppress(OSError, ValueError, Refusal, StopIteration),
                open_regular(next(self.source.files())[0]) as file,
                open_mask(file) as first,
            ):
                return first.mode
        return None

    def holds_bytes(self) -> bool:
        modes = ("L", "P", "1") if getattr(self.source, "decoder", "pillow") != "pillow" else ("L", "P")
        return bool(self.in_bytes) or self._mode_of_files() in modes

    def has_channels(self) -> bool:
        """Whether its files are colour pictures, whatever it has been cast to."""
        is_grey = isinstance(self.source, MaskFiles) and self.source.as_grey
        return not is_grey and replace(self, in_bytes=None)._mode_of_files() in ("RGB", "RGBA", "LA")

    def as_whole(self, span: NodeSpan, dtype: str = "", parses: bool = False) -> Route:
        """A narrow `dtype` wraps around: as an int8, 255 is -1."""
        limits = NARROW_TYPES.get(dtype)

        def cast(value: Any, raw: Id) -> int:
            if is_missing(value):
                raise MissingValueError
            value = float(value) if parses and isinstance(value, str) else value  # a rule reports a decimal point
            return limits[(int(value) - limits.start) % len(limits)] if limits else int(value)

        return replace(self.then(Op(cast, span, shift=0, parses=parses)), in_bytes=dtype == "uint8")
