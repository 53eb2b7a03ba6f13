"""Turns what was learnt about a head, and about the values of one loader, into events."""

from __future__ import annotations

from typing import Any, Callable

from .channel import report_gap, send
from .fields import Field
from .meanings import UNKNOWN, Head, Meaning, meanings_of
from .places import Place
from .samples import Samples
from .sweep import Swept, Tally

TRAINING, VALIDATION = "training", "validation"


def _tally(tally: Tally) -> dict[str, Any]:
    return {"count": tally.count, "holders": tally.holders, "examples": tally.examples}


def report_head(number: int, head: Head) -> None:
    place = head.loss.place if head.loss else head.stand.place
    facts = {"size": head.size, "background": head.background, "ignore": head.ignore, "is_binary": head.is_binary}
    send("head", number=number, labels=head.field.kind, place=place, **facts)


def _with_hidden(swept: Swept, field: Field) -> dict[int, Tally]:
    """The labels that were drawn, and those that the files hold and no draw showed."""
    found = swept.values[field]
    hidden: dict[int, Tally] = {}
    for stored, label in swept.delivered.get(field, {}).items():
        if label is not None and label not in found:
            tally = swept.stored[field][stored]
            hidden.setdefault(label, Tally()).add(tally.count, tally.holders, tally.examples)
    return {**found, **hidden}


def report_split(
    number: int,
    head: Head,
    role: str,
    samples: Samples,
    place: Place | None,
    swept: Swept,
    field: Field,
    meaning_of: Callable[[int], Meaning],
) -> None:
    """Tell what each value of a loader's field is to the head with that number."""
    tallies = _with_hidden(swept, field)
    meanings, inferred = meanings_of(sorted(tallies), meaning_of)
    values = [
        {
            "value": value,
            "tally": _tally(tallies[value]),
            "meaning": meaning.kind,
            "index": meaning.index,
            "failure": meaning.failure,
        }
        for value, meaning in sorted(meanings.items())
    ]
    stored = [
        {"value": value, "label": label, "tally": _tally(swept.stored[field][value])}
        for value, label in swept.delivered.get(field, {}).items()
    ]
    dataset = type(samples.inner_dataset).__name__
    failures = [(failure, _tally(tally)) for failure, tally in swept.failures.items()]
    facts = {"dataset": dataset, "samples": swept.samples, "names": samples.class_names(), "unloadable": failures}
    facts["is_whole"] = swept.is_whole
    send("split", head=number, role=role, place=place, values=values, stored=stored, **facts)
    gaps = [f"the {role} loader {gap}" for gap in sorted(swept.gaps)]
    unknown = [str(value) for value, meaning in sorted(meanings.items()) if meaning.kind == UNKNOWN]
    gaps += [f"it is not clear what {role} does with the label {unknown[0]}"] if unknown else []
    gaps += [f"a stored value of the {role} masks could not be traced through the dataset"] * any(
        s["label"] is None for s in stored
    )
    for gap in gaps:
        report_gap(gap, place, is_about_data=True)
    if inferred:
        message = (
            f"{inferred:,} of the {len(values):,} label values were not tried, but lie between two that behave alike"
        )
        report_gap(message, place, matters=False)
