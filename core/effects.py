"""What training does with a fault, as data. Logic reads an effect's `outcome`; its `text` is only ever printed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum


class Outcome(Enum):
    """The kinds of harm that a wrong label or count can do."""

    CRASH = "crash"  # the run stops, at once or when it first meets the label
    AS_BACKGROUND = "as-background"  # the object is learnt as a place where nothing is
    AS_NO_OBJECT = "as-no-object"  # a model that matches queries to objects learns it as an unmatched query
    DROPPED = "dropped"  # the loader throws the label away, and training goes on
    IGNORED = "ignored"  # the loss passes over the label
    MISLEARNT = "mislearnt"  # it is learnt or scored as something else
    UNUSED_OUTPUTS = "unused-outputs"  # training runs with outputs that no label teaches


@dataclass(frozen=True)
class Effect:
    """An outcome, with the sentence that tells the user of it."""

    outcome: Outcome
    text: str

    def __str__(self) -> str:
        return self.text


def crash(text: str) -> Effect:
    """The effect of a fault that stops the run."""
    return Effect(Outcome.CRASH, text)


def unused_outputs(text: str) -> Effect:
    """The effect of a count that is too large."""
    return Effect(Outcome.UNUSED_OUTPUTS, text)


class When(Enum):
    """A condition on the indices that a count leaves out, under which a framework acts otherwise than usual."""

    ANY_IS_COUNT = "any-is-count"
    HIGHEST_IS_COUNT = "highest-is-count"
    ALL_ARE_COUNT = "all-are-count"
    NONE_IS_NEGATIVE = "none-is-negative"
    CITED_IS_MINUS_ONE = "cited-is-minus-one"
    ABOVE_SINGLE_OUTPUT = "above-single-output"

    def holds(self, indices: Sequence[int], size: int, cited: int) -> bool:
        return {
            When.ANY_IS_COUNT: size in indices,
            When.HIGHEST_IS_COUNT: max(indices) == size,
            When.ALL_ARE_COUNT: set(indices) == {size},
            When.NONE_IS_NEGATIVE: min(indices) >= 0,
            When.CITED_IS_MINUS_ONE: cited == -1,
            When.ABOVE_SINGLE_OUTPUT: size == 1 and min(indices) > 0,
        }[self]


class Cited(Enum):
    """Which of several bad indices a message names."""

    HIGHEST = "highest"
    FIRST = "first"
    FIRST_TOO_HIGH = "first-too-high"  # or the first, if all are negative

    def among(self, indices: Sequence[int], size: int) -> int:
        if self is Cited.HIGHEST:
            return max(indices)
        if self is Cited.FIRST_TOO_HIGH:
            return next((index for index in indices if index >= size), indices[0])
        return indices[0]


@dataclass(frozen=True)
class Overflow:
    """What training does with indices that a count leaves out. A text may hold `{index}` and `{size}`.

    >>> lost = Effect(Outcome.AS_BACKGROUND, "index {size} means background")
    >>> overflow = Overflow(crash("Target {index} is out of bounds"), unless=(When.ALL_ARE_COUNT, lost))
    >>> overflow.effect_of([3], size=3).text
    'index 3 means background'
    >>> overflow.effect_of([3, 7], size=3).text
    'Target 7 is out of bounds'
    """

    usual: Effect
    unless: tuple[When, Effect] | None = None
    cited: Cited = Cited.HIGHEST

    def effect_of(self, indices: Sequence[int], size: int) -> Effect:
        index, effect = self.cited.among(indices, size), self.usual
        if self.unless and self.unless[0].holds(indices, size, index):
            effect = self.unless[1]
        return Effect(effect.outcome, effect.text.replace("{index}", str(index)).replace("{size}", str(size)))


@dataclass(frozen=True)
class SplitEffects:
    """What one split's loader and metric do in the situations that frameworks treat differently.

    None stands for the common behaviour, which each field's note gives.
    """

    unlisted_label: Effect | None = None
    """A label's class is not among the names. Commonly it is dropped without a message."""
    missing_class: Effect | None = None
    """The model predicts an index that this split's file lacks. Commonly that is scored as a miss."""
    extra_class: Effect | None = None
    """This split uses a class that the training set lacks. Commonly it is never matched."""
    repeated_ids: Effect | None = None
    """Two annotations of its file have one id. Commonly nothing looks at their ids."""
    other_names: Effect | None = None
    """Its names are not the first training set's, to the letter. Commonly nothing compares them."""
