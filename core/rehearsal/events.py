"""The events that the observer sends from inside the user's program, one JSON line each."""

from __future__ import annotations

import json
from typing import Literal, NamedTuple

import msgspec

Meaning = Literal[
    "class", "crash", "swallowed", "background", "ignored", "wrapped", "clamped", "no-output", "not-binary", "unknown"
]
"""What the loss, or the score, makes of one label value."""


class Line(NamedTuple):
    """A line of the program."""

    path: str
    number: int


class Failure(NamedTuple):
    """An exception, with the user's line that it came through last."""

    kind: str
    text: str
    line: Line | None


class Example(NamedTuple):
    """A sample or a step by its number, with the file that its labels most likely came from."""

    number: int
    path: str | None


class Occurrences(msgspec.Struct, frozen=True):
    """How often something occurs, in how many samples, and in which first."""

    count: int
    holders: int
    examples: tuple[Example, ...]


class LabelValue(msgspec.Struct, frozen=True):
    """One value that a loader delivers. `index` is the output that it trains, or would if the head had room."""

    value: int
    tally: Occurrences
    meaning: Meaning
    index: int | None
    failure: Failure | None


class StoredValue(msgspec.Struct, frozen=True):
    """A value or a colour of the mask files, and the label that the dataset makes of it."""

    value: int | tuple[int, ...]
    label: int | None
    tally: Occurrences


class Event(msgspec.Struct, frozen=True, tag_field="event", tag=str.lower):
    """Its class's name is in the field `event`."""


class Attached(Event, frozen=True):
    """A process has imported torch."""


class Progress(Event, frozen=True):
    """A sign of life."""

    what: str
    done: int
    total: int


class Head(Event, frozen=True):
    """A field of the training batches was proved to be the labels of a head with `size` classes."""

    number: int
    labels: Literal["labels", "masks", "objects"]
    size: int
    background: Literal["none", "first", "after-last"]
    ignore: int | None
    is_binary: bool
    place: Line | None


class Split(Event, frozen=True):
    """A loader was swept, and each of its values for one head was tried."""

    head: int
    role: Literal["training", "validation"]
    dataset: str
    place: Line | None
    samples: int
    is_whole: bool
    values: tuple[LabelValue, ...]
    stored: tuple[StoredValue, ...]
    names: tuple[str, ...] | None
    unloadable: tuple[tuple[Failure, Occurrences], ...]


class Loss(Event, frozen=True):
    """The targets that one of torch's losses was given as the program ran, where no probe vouches for them."""

    kind: Literal["classes", "binary"]
    place: Line | None
    outputs: int
    ignore: int | None
    weights: int | None
    targets: tuple[tuple[int, Occurrences], ...]


class Step(Event, frozen=True):
    """The user's lines that ran between a batch and its backward pass, and the functions that returned a loss."""

    lines: tuple[Line, ...]
    loss_functions: tuple[Line, ...]


class Gap(Event, frozen=True):
    """Something that was not seen, or was assumed."""

    message: str
    place: Line | None
    matters: bool
    is_about_data: bool
    """It concerns labels that were not seen, and a complete reading has seen them."""


class Ending(Event, frozen=True):
    """The last word of a process that trained."""

    steps: int
    failure: Failure | None
    stack: tuple[Line, ...]
    """The user's running lines when training last asked for a batch. Empty if no part of the program was left out."""
    building_lines: tuple[Line, ...]
    """Those that were running whenever a DataLoader was built."""
    switches_off: tuple[str, ...]
    """The command-line options that were off in training, as the code writes them: "args.test"."""
    may_validate: bool
    """A library runs the loop, it did not run in full, and no validation was seen."""


class Ended(Ending, frozen=True):
    """It has come to its own end."""


class Stopped(Ending, frozen=True):
    """The observer has ended it early, or a `failure` has."""


class Broken(Event, frozen=True):
    """The observer itself has failed."""

    traceback: str


class Unconfinable(Event, frozen=True):
    """The command was not started, because it could not be confined."""

    reason: str


_ANY = Attached | Progress | Head | Split | Loss | Step | Gap | Ended | Stopped | Broken | Unconfinable


def parse_event(line: bytes) -> Event:
    # The standard decoder takes the surrogates that stand for undecodable bytes in a file's name.
    return msgspec.convert(json.loads(line), _ANY)
