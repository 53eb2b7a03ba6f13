"""Whether a dataset's code treats labels as YOLOX's own does.

Forks copy the stock classes and change their paths and pictures. Such a copy is taken at its word only if each of its
lines that speaks of labels is one that the stock class has, in some release.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...core.interpreter.modelling import Class, Function
from ...core.values import Unknown
from ...core.workspace.source import Source, Span
from .package import is_stand_in

_LABEL_COLUMN = r"[\[,](4|-1|4:5?|-1:)\][-+*/%]?=(?!=)"
_LOADS_LABELS = ("load_anno_from_ids", "_load_coco_annotations", "load_anno", "pull_item", "__getitem__", "__call__")


class StockLines(NamedTuple):
    """`about_labels` finds the lines that matter. Each of `needed` matches one of them, and `others` the rest."""

    about_labels: str
    needed: tuple[str, ...]
    others: str = "(?!)"


COCO_LINES = StockLines(
    rf"category_id|class_ids|[cC]at_?[iI]ds|\bcls\b|{_LABEL_COLUMN}",
    (
        r"self\.class_ids=sorted\(self\.coco\.getCatIds\(\)\)",
        r"cls=self\.class_ids\.index\(obj\[.category_id.\]\)",
        r"res\[ix,4\]=cls",
    ),
    r"(self\.)?cats=self\.coco\.loadCats\(self\.coco\.getCatIds\(\)\)",
)
VOC_NAME_LINES = StockLines(
    rf"(?<![a-z])name\b|class_to|CLASSES|label|\bcls\b|{_LABEL_COLUMN}",
    (
        r"name=obj\.find\(.name.\)\.text(\.lower\(\)|\.strip\(\))+",
        r"label_idx=self\.class_to_ind\[name\]",
        r"bndbox\.append\(label_idx\)",
    ),
)
VOC_LINES = StockLines(_LABEL_COLUMN, (r"(target|res,img_info)=self\.target_transform\(target\)",))


def _code_lines(source: Source, start: int = 0, end: int | None = None) -> Iterator[tuple[str, Span]]:
    """Each line without its spaces and its comment. Those in triple quotes are left out."""
    is_quoted = False
    for line in source.lines():
        quotes = len(re.findall("\"\"\"|'''", line.text))
        is_inside = line.bounds[1] > start and (end is None or line.bounds[0] < end)
        if is_inside and not (is_quoted or quotes):
            yield re.sub(r"\s+|#[^\"]*$", "", line.text), line
        is_quoted ^= quotes % 2 == 1


def lines_of(functions: Iterable[Function]) -> list[tuple[str, Span]]:
    """The code of these functions, without that of the stand-ins."""
    spans = (function.origin for function in functions if not is_stand_in(function.origin))
    return [line for span in spans if isinstance(span, Span) for line in _code_lines(span.source, *span.bounds)]


def foreign_line(lines: Iterable[tuple[str, Span]], stock: StockLines) -> Unknown | None:
    """The first line that speaks of labels and is no stock line."""
    for code, span in lines:
        is_stock = any(re.fullmatch(pattern, code) for pattern in (*stock.needed, stock.others))
        if re.search(stock.about_labels, code) and not is_stock:
            return Unknown("this line may change them, and YOLOX's own code does not have it", span)
    return None


def column_changed_in(sources: Iterable[Source]) -> Unknown | None:
    """The first line of these files that writes to the column in which YOLOX keeps the labels."""
    lines = (line for source in sources for line in _code_lines(source))
    return foreign_line(lines, StockLines(_LABEL_COLUMN, (), COCO_LINES.needed[-1]))


def has_lines(functions: Iterable[Function], stock: StockLines) -> bool:
    """Whether these functions have all the lines by which the stock class numbers its labels."""
    codes = [code for code, _ in lines_of(functions)]
    return all(any(re.fullmatch(pattern, code) for code in codes) for pattern in stock.needed)


def classes_of(cls: Class) -> list[Class]:
    """A class and those of its bases that were read, the nearest first."""
    return [ancestor for ancestor in cls.lineage if isinstance(ancestor, Class)]


def own_methods(cls: Class) -> dict[str, Function]:
    """The methods in the body of a class."""
    return {str(name): entry.value for name, entry in cls.members.entries.items() if isinstance(entry.value, Function)}


def doubt_about(cls: Class, stock: Class, lines: StockLines) -> Unknown | None:
    """Why a class may treat labels otherwise than `stock`, which is itself or one of its bases."""
    for subclass in classes_of(cls)[: classes_of(cls).index(stock)]:
        for name, method in own_methods(subclass).items():
            if name in _LOADS_LABELS or method.changed_attributes() & {"annotations", "ids"}:
                return Unknown(f"your own {subclass.name}.{name} may change them", method.origin)
    return foreign_line(lines_of(method for one in classes_of(cls) for method in own_methods(one).values()), lines)
