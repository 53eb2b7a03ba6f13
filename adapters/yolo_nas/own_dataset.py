"""A subclass of super-gradients' `DetectionDataset`, which reads each sample's boxes in `_load_annotation`."""

from __future__ import annotations

from dataclasses import replace

from ...core.interpreter.modelling import Call, Instance, Interpreter, Library, get_attribute, parts_of
from ...core.space import Names, Split
from ...core.values import Map, Seq, Unknown, Value
from ...core.workspace.source import Span
from ..shared.labels.unfollowed import SAMPLE_NUMBER
from ..shared.own_loader import EACH, follow, with_route


def _rows_kept(call: Call) -> Value:
    """An array of boxes stays the list of its rows, so that one column can be found in it."""
    call.allow("dtype", 1)
    given = call.required(0, "object")
    return (
        given
        if isinstance(given, Seq) or parts_of(call.frame, given)
        else Unknown("its target is not a list of boxes", call.span)
    )


def own_split(
    machine: Interpreter, split: Split, dataset: Instance, given: Map, names: Names | None
) -> Split | Unknown:
    """The split with the class column of the dataset's targets. `given` is what its base class was built with."""
    layout = getattr(given.get("original_target_format"), "name", "").rpartition(".")[2]
    where = dataset.cls.origin if dataset.cls and isinstance(dataset.cls.origin, Span) else None
    if "LABEL" not in layout or given.get("class_inclusion_list"):
        return Unknown("it is not known which column of its targets is the class", where)

    def load(call: Call) -> Value:
        call.invoke(get_attribute(call.frame, dataset, "_setup_data_source", call.span))
        method = get_attribute(call.frame, dataset, "_load_annotation", call.span)
        return call.invoke(method, Unknown(SAMPLE_NUMBER, call.span))

    column = 0 if layout.startswith("LABEL") else 4
    route = follow(machine, load, ("target", EACH, column), where, Library(models={"numpy.array": _rows_kept}))
    return route if isinstance(route, Unknown) else with_route(replace(split, names=names), route, machine.census)
