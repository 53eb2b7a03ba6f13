"""When a model's `id2label` is what names the classes, and not something to compare with the labels' own names."""

from __future__ import annotations

from ...core.adapter import Request
from ...core.census import class_name
from ...core.evidence import Evidence
from ...core.space import Count, Names, Setting
from ..shared.labels.lookups import MAX_CLASSES
from ..shared.loaders.class_lists import counted_list
from ..shared.torch_reader.names import are_nameless, name_training, used_indices
from .conventions import VOID
from .settings import TransformersSetup, names_by_key, placeholder


def _of_nameless_labels(request: Request, setup: TransformersSetup, named: dict[int, str]) -> tuple[str, ...]:
    """Keys that do not count from 0 are meant as the labels' numbers if a label has the highest of them."""
    top = max(used_indices(request, setup) or [0])
    if len(named) <= top < MAX_CLASSES and top in named:
        return tuple(named.get(index, "") for index in range(min(max(named), MAX_CLASSES) + 1))
    return tuple(name for _, name in sorted(named.items()))


def _counts_in_turn(request: Request, setup: TransformersSetup, named: dict[int, str]) -> bool:
    """Whether it has one name for each class, from 0, while the labels' own ids go further."""
    evidence = Evidence(setup, request.census)
    declared = evidence.naming.declared if evidence.naming else {}
    is_beyond = max(used_indices(request, setup) or [0]) >= len(named)
    return is_beyond and set(named) == set(range(len(declared)))


def _name_by_numbers(request: Request, setup: TransformersSetup, count: Count) -> None:
    """A detector may leave index 0 free, so ids from 1 only need a wider head, as long as no list is left one off."""
    used, width = used_indices(request, setup), setup.widths[0][0]
    is_listed = width.entry and counted_list(width.entry.value)
    if count.size and used == set(range(1, count.size + 1)) and not is_listed and are_nameless(request, setup):
        values = ("", *map(class_name, range(1, count.size + 1)))
        name_training(setup, Names(values, Setting(("the labels",), values), repairable=False, from_labels=True))


def _name_by_checkpoint(request: Request, setup: TransformersSetup, saved: Setting) -> None:
    """Labels that fit its names, and use all or all but one, are taken to be of its classes."""
    named, used = names_by_key(saved.value) or {}, (used_indices(request, setup) or set[int]()) - {VOID}
    is_named = set(named) == set(range(len(named))) and named.get(0) != placeholder(0)
    if is_named and used <= named.keys() and len(used) >= max(len(named) - 1, 1) and are_nameless(request, setup):
        name_training(setup, Names(tuple(named[index] for index in sorted(named)), saved, repairable=False))


def name_by_id2label(request: Request, setup: TransformersSetup) -> None:
    """Give the training splits the model's names, where the labels have none or need other numbers."""
    head, count = setup.head, setup.main_count
    if head and count and count.by_highest_id and not head.names:
        _name_by_numbers(request, setup, count)
    if head and head.saved_names:
        _name_by_checkpoint(request, setup, head.saved_names)
    if not head or not head.names or not (named := head.named) or head.late:
        return
    if all(name == placeholder(index) for index, name in named.items()):
        return
    if are_nameless(request, setup):
        name_training(setup, Names(_of_nameless_labels(request, setup, named), head.names, repairable=False))
    elif _counts_in_turn(request, setup, named):
        name_training(setup, Names(tuple(name for _, name in sorted(named.items())), head.names, repairable=False))
