"""The counts that Detectron2 needs for a dataset."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.advice import ClassListFacts, CocoFacts, DatasetFacts, MaskFacts, PanopticFacts, Suggestion, VocFacts

_SEMANTIC_KEY = "MODEL.SEM_SEG_HEAD.NUM_CLASSES"


def advise(facts: DatasetFacts) -> Iterator[Suggestion]:
    """The counts for COCO or VOC annotations, masks, or a class list."""
    match facts:
        case CocoFacts():
            yield Suggestion(facts.total, f"every category counts{facts.even_unused}; background does not")
        case PanopticFacts():
            yield Suggestion(facts.things, "the categories with isthing")
            yield Suggestion(facts.stuff + 1, "the stuff, plus one class for all things", "Panoptic FPN", _SEMANTIC_KEY)
        case VocFacts():
            yield Suggestion(*facts.objects)
        case MaskFacts():
            grey = "; first save the palette masks as mode L" if facts.has_palette else ""
            grey += (
                "; first save the 1-bit masks as mode L with 0 and 1, or 1 is read as 255" if facts.has_one_bit else ""
            )
            yield Suggestion(facts.pixels.value, facts.reason_if_255_is_ignored + grey, key=_SEMANTIC_KEY)
        case ClassListFacts():
            yield Suggestion(*facts.objects)
            yield Suggestion(*facts.pixels, "masks", _SEMANTIC_KEY)
        case _:
            return
