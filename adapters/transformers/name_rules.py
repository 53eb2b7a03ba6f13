"""`id2label` against the indices that the model predicts, and against the names that the labels have."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...core.census import class_name
from ...core.changes import Repair
from ...core.evidence import Evidence, Stage, rule
from ...core.findings import Finding, Trust
from ...core.rules.spelling import folded, is_background
from ...core.space import Setting
from ...core.values import pairs_of
from ...core.workspace.wording import listed, quoted
from .settings import HeadSettings, TransformersSetup, names_by_key, placeholder


def _trained_names(evidence: Evidence[TransformersSetup], given: Setting) -> dict[int, str]:
    """The class that each index is learnt as, where the labels themselves tell."""
    names = evidence.names
    own = names.values if names and names.setting is not given else ()
    return {index: name for index, name in enumerate(own) if name and name != class_name(index)}


def _in_trained_order(named: Mapping[int, str], trained: Mapping[int, str]) -> tuple[list[str], bool]:
    """The names for all indices, and whether that drops one that may be the script's own word for a class."""
    spelling = {folded(name): name for name in named.values()}
    names = [
        spelling.pop(folded(trained[i]), trained[i]) if i in trained else placeholder(i)
        for i in range(max(trained) + 1)
    ]
    spare = [name for name in spelling.values() if not is_background(name) and not name.startswith("LABEL_")]
    has_new_names = not set(names) <= {*named.values(), *map(placeholder, range(len(names)))}
    return (names, bool(spare)) if has_new_names else ([*names, *spare], False)


def _moved(
    evidence: Evidence[TransformersSetup], head: HeadSettings, given: Setting, named: dict[int, str]
) -> Finding | None:
    trained = _trained_names(evidence, given)
    places = {folded(name): index for index, name in trained.items()}
    moved = [
        i for i, name in sorted(named.items()) if folded(name) in places and folded(name) != folded(trained.get(i, ""))
    ]
    if not moved:
        return None
    name, (names, is_guess) = named[moved[0]], _in_trained_order(named, trained)
    shown = named.get(places[folded(name)])
    is_guess |= bool(evidence.setup.weights)  # they may be typed in the old order too
    return Finding(
        "error",
        f"{given} has {name!r} at {moved[0]}, but the labels give it the index {places[folded(name)]}",
        [
            f"the labels' order is {quoted(trained.values())}",
            "training runs without a message, but "
            + (f"every {name!r} is then reported as {shown!r}" if shown else f"a predicted {name!r} has no name"),
        ],
        given.locate(),
        [Repair("give id2label and label2id the labels' own order", tuple(head.renamed(names)), is_guess)],
        spoils=Trust.NAMES | Trust.COUNTS,
    )


def _keyed_otherwise(
    evidence: Evidence[TransformersSetup], head: HeadSettings, given: Setting, named: dict[int, str]
) -> Finding | None:
    size, names = len(named), evidence.names
    if set(named) == set(range(size)) or (names and len(names.values) > size):
        return None  # if the labels have these numbers too, it is the head that is too small
    lacking = next(index for index in range(size) if index not in named)
    used = {index for reading in evidence.training for index in reading.used_indices}
    repair = Repair(
        "key id2label from 0", tuple(head.renamed([name for _, name in sorted(named.items())])), lacking not in used
    )
    return Finding(
        "error",
        f"{given} has the keys {listed(sorted(named))}, but a head of {size} predicts 0 to {size - 1}",
        [
            f"a pipeline stops with KeyError: {lacking}, and other predictions get the wrong name",
            "key the names by the numbers that the loss gets, and leave no number out",
        ],
        given.locate(),
        [repair] if evidence.all_read else [],
        spoils=Trust.NAMES,
    )


def _swapped(head: HeadSettings, given: Setting) -> Finding | None:
    pairs = pairs_of(given.value) or {}
    named = names_by_key({number: name for name, number in pairs.items() if isinstance(number, int | str)})
    if not named or len(named) < len(pairs):
        return None
    is_whole = set(named) == set(range(len(named)))
    return Finding(
        "error",
        f"{given} leads from names to numbers, which is what label2id is for",
        ["training runs, but the saved config no longer loads", "give id2label the numbers as its keys"],
        given.locate(),
        [Repair("turn id2label around", tuple(head.renamed([name for _, name in sorted(named.items())])))] * is_whole,
        spoils=Trust.NAMES,
    )


def _kept_in_another_order(evidence: Evidence[TransformersSetup], head: HeadSettings, saved: Setting) -> Finding | None:
    """The checkpoint was trained on the same classes, and nothing replaces its names."""
    named, trained = names_by_key(saved.value) or {}, _trained_names(evidence, saved)
    if set(map(folded, named.values())) != set(map(folded, trained.values())):
        return None
    return _moved(evidence, replace(head, every_id2label=(saved,), counts=()), saved, named)


@rule(Stage.NAMES, needs=Trust.NAMES)
def id2label_misnames(evidence: Evidence[TransformersSetup]) -> Iterator[Finding]:
    """A model's `id2label` gives an index another name than the class that it is trained as, or none.

    Only its length sizes the head, and nothing checks its keys or its order. So training runs, and afterwards
    predictions carry the wrong names. Usual causes are names typed in another order than the sorted class folders,
    keys that count from 1, and a "background" entry that the labels do not have. Other words for the classes are no
    fault.

    Safe repair: write `id2label`, `label2id` and `num_labels` in the labels' own order. It is unsafe where the labels
    do not show which name is which.
    """
    head = evidence.setup.head
    if head and head.saved_names:
        yield from filter(None, [_kept_in_another_order(evidence, head, head.saved_names)])
    if not head or not head.names or head.names.unknown:
        return
    given, named = head.names, head.named
    if named is None:
        yield from filter(None, [_swapped(head, given)])
    elif finding := _moved(evidence, head, given, named) or _keyed_otherwise(evidence, head, given, named):
        yield finding
