"""The counts that MMDetection needs for a dataset."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.advice import ClassListFacts, CocoFacts, DatasetFacts, DotaFacts, PanopticFacts, Suggestion, VocFacts
from ...core.workspace.wording import listed

_FIRST = "1.x"


def advise(facts: DatasetFacts) -> Iterator[Suggestion]:
    """The counts for COCO, VOC or DOTA labels, or for a class list."""
    match facts:
        case CocoFacts():
            without = f", without the unused {facts.placeholder_names}" if facts.placeholders else ""
            reason = f"no background; list the names in metainfo classes, in the file's order{without}"
            if facts.namesakes:
                ids = listed(category.id for category in facts.namesakes)
                reason = f"first remove or rename category {ids}: a name selects every category that has it"
            yield Suggestion(len(facts.classes), reason)
            yield Suggestion(facts.total + 1, f"every category{facts.even_unused}, plus the background", _FIRST)
        case PanopticFacts():
            yield Suggestion(facts.things, "the categories whose isthing is 1", key="num_things_classes")
            yield Suggestion(facts.stuff, "the categories whose isthing is 0", key="num_stuff_classes")
        case VocFacts() | ClassListFacts():
            yield Suggestion(*facts.objects)
            yield Suggestion(facts.objects.value + 1, "one per class, plus the background", _FIRST)
        case DotaFacts():
            yield Suggestion(facts.objects.value, "one per name, without background; list them in classes", "mmrotate")
        case _:
            return
