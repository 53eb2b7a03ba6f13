"""Faults peculiar to maskrcnn-benchmark."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.evidence import Evidence, Stage, found_in, rule
from ...core.findings import Finding, Trust
from ...core.readers.voc import VocFiles
from ...core.space import Setup
from ...core.workspace.wording import quoted


@rule(Stage.NAMES_GIVEN)
def capitalised_class(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """An entry of `CLASSES` has a capital letter or a space at its edge, so no label can ever match it.

    The VOC loader strips each name in the XML files and puts it in lower case, but takes `CLASSES` as written.
    Training stops with a KeyError at the first such object, even if the XML spells the name just as the list does.

    There is no repair, since every config shares `voc.py`: write the entry in lower case there.
    """
    names = evidence.names
    sources = (split.source for split in evidence.setup.splits)
    if names is None or names.from_labels or not any(isinstance(own, VocFiles) and own.lowers_names for own in sources):
        return
    odd = {name: name.lower().strip() for name in names.values[1:] if name.lower().strip() not in names.values}
    uses = [(r, r.census.ids[plain]) for plain in odd.values() for r in evidence.readings if plain in r.census.ids]
    if odd:
        yield Finding(
            "warning" if evidence.all_read and not uses else "error",
            f"{names.setting} has {quoted(odd)}, but the loader looks up {quoted(odd.values())}",
            [
                *(f"it is in {found_in(tally, reading.source)}" for reading, tally in uses[:1]),
                "training stops with a KeyError at the first such object",
                f"write {quoted(odd.values())} in the list; the XML files can stay as they are",
            ],
            names.setting.locate(),
            spoils=Trust.NAMES,
        )
