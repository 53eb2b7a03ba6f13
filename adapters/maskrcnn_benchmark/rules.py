"""Faults peculiar to maskrcnn-benchmark."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...core.evidence import Evidence, Stage, found_in, rule
from ...core.findings import Finding, Trust
from ...core.readers.voc import VocFiles
from ...core.space import Setup
from ...core.workspace.wording import quoted


def _lowers_names(setup: Setup) -> bool:
    return any(isinstance(split.source, VocFiles) and split.source.lowers_names for split in setup.splits)


def _first_use(evidence: Evidence[Setup], names: Iterable[str]) -> list[str]:
    uses = [(reading, name) for name in names for reading in evidence.readings if name in reading.census.ids]
    return [f"it is in {found_in(reading.census.ids[name], reading.source)}" for reading, name in uses[:1]]


@rule(Stage.NAMES_GIVEN)
def capitalised_class(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """An entry of `CLASSES` has a capital letter or a space at its edge, so no label can ever match it.

    The VOC loader strips each name in the XML files and puts it in lower case, but takes `CLASSES` as written.
    Training stops with a KeyError at the first such object, even if the XML spells the name just as the list does.

    There is no repair, since every config shares `voc.py`: write the entry in lower case there.
    """
    names = evidence.names
    if names is None or names.from_labels or not _lowers_names(evidence.setup):
        return
    odd = {name: name.lower().strip() for name in names.values[1:] if name.lower().strip() not in names.values}
    uses = _first_use(evidence, odd.values())
    if odd:
        yield Finding(
            "warning" if evidence.all_read and not uses else "error",
            f"{names.setting} has {quoted(odd)}, but the loader looks up {quoted(odd.values())}",
            [
                *uses,
                "training stops with a KeyError at the first such object",
                f"write {quoted(odd.values())} in the list; the XML files can stay as they are",
            ],
            names.setting.locate(),
            spoils=Trust.NAMES,
        )
