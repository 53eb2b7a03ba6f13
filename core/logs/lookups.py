"""Class names and ids that fail in a lookup. Python's message is a general one, so the failing line decides."""

from __future__ import annotations

import re

from .diagnosis import CLASSES, Diagnosis, Rank
from .signatures import Scene, Sighting, Signature
from .tracebacks import frames_in, last_traceback

_CLASS = r"(?:class(?:es)?|cls|cat|categor(?:y|ies)|label|lbl)s?"
_NUMBER = r"(?:idx|index|indices|ind|id|int|num|label)"
_TO_INDEX = rf"(?<![a-z]){_CLASS}_?(?:(?:names?|ids?)_?)?(?:(?:2|to_?)\w*|map\w*|dict|lookup|table|{_NUMBER}s?)"
_TO_NAME = rf"{_NUMBER}_?(?:2|to)_?{_CLASS}\w*|coco\w*\.cats|self\.cats"
_CLASS_TABLE = re.compile(rf"(?:{_TO_INDEX}|{_TO_NAME}|contiguous_?id|classes)$", re.IGNORECASE)
_ANY_TABLE = re.compile(r"(?:id_?map|mapping|names?_?(?:2|to)_?\w+)$", re.IGNORECASE)
_NAME_LIST = re.compile(rf"(?<![a-z])(?:classes|categories|{_CLASS}_?(?:names|list))\W*$", re.IGNORECASE)
_ANY_LIST = re.compile(r"(?:names|labels|ids)\W*$", re.IGNORECASE)
_CLASS_KEY = re.compile(rf"(?<![a-z]){_CLASS}(?![a-z])", re.IGNORECASE)
# Tables of these names also lead from a sample to its label, or from an option to a Python class.
_OTHER_KEY = re.compile(r"file|fname|path|stem|im(?:g|age)|video|model|arch|optim|dataset|split", re.IGNORECASE)
_FILE_NAME = re.compile(r"/|\.(?:jpe?g|png|bmp|tiff?|xml|txt|json|npy|wav|mp4)$", re.IGNORECASE)
_SUBSCRIPT = re.compile(r"(?<![\w.])(?=([\w.]+(?:\[['\"]\w+['\"]\])?)\[([^\]]{1,120}))")
_INDEX_CALL = re.compile(r"(\S+)\.index\(([^)]{0,120})")
_KEY = re.compile(r"""\s*(?:(['"])(.{0,200}?)\1|(?:\w+\.\w+\(|tensor\()?(-?\d+)|None)""")
_COUNT = re.compile(r"num_?(?:thing_?|stuff_?)?classes|n_classes|len\(\S*class(?:es|_?names)\W*\)", re.IGNORECASE)


def _failing_line(seen: Sighting) -> str:
    frames = frames_in(last_traceback(seen.before)[-3000:])
    return frames[-1].source.strip() if frames else ""


def _missing_key(seen: Sighting) -> str | None:
    key = _KEY.match(seen.after)
    return key and (key[3] or key[2] or "")


def _subscripts(line: str) -> list[tuple[str, str]]:
    """Each table of a line with the code of its key, unless the key is written out."""
    return [(table, key) for table, key in _SUBSCRIPT.findall(line) if not re.match(r"""\s*['":\d-]""", key)]


def _is_class_table(table: str, key: str) -> bool:
    if _CLASS_KEY.search(key):
        return bool(_CLASS_TABLE.search(table) or _ANY_TABLE.search(table))
    return bool(_CLASS_TABLE.search(table)) and not _OTHER_KEY.search(key)


def _is_class_lookup(seen: Sighting) -> bool:
    """A key that the line itself spells out is a field that a record lacks, as in `table[row["label"]]`."""
    key = _missing_key(seen)
    if key is None or _FILE_NAME.search(key):
        return False
    line = _failing_line(seen)
    is_field = f"'{key}'" in line or f'"{key}"' in line
    return not is_field and any(_is_class_table(*pair) for pair in _subscripts(line))


def _is_name_search(seen: Sighting) -> bool:
    calls = _INDEX_CALL.findall(_failing_line(seen))
    return any(_NAME_LIST.search(held) or (_ANY_LIST.search(held) and _CLASS_KEY.search(key)) for held, key in calls)


def _is_name_by_number(seen: Sighting) -> bool:
    """Such a line often splits a row or a path too, which fails in the same words."""
    line = _failing_line(seen)
    return not re.search(r"\[-?\d+\]", line) and any(_NAME_LIST.search(table) for table, _ in _subscripts(line))


def _is_count_assertion(seen: Sighting) -> bool:
    """Only an assertion without a message. One that has a message is judged by it."""
    if re.match(r":[ \t]*[\w`'\"]|\s*Traceback", seen.after):
        return False
    sides = re.search(r"assert\b(.*?)(?:==|<=?(?!\s*\d))(?!\s*(?:\d|None))(.*)", _failing_line(seen))
    return bool(sides and _COUNT.search(sides[0]))


def _with_line(found: Diagnosis, scene: Scene) -> Diagnosis:
    line = re.sub(r"\s[\s^~]*(?:\w*Error.*)?$", "", _failing_line(scene.seen))
    return found._replace(quotes=(line, *found.quotes))


def _about_key(seen: Sighting) -> str:
    key = _missing_key(seen) or ""
    if not seen.after.lstrip().startswith(("'", '"')):
        return f"The table has no entry for {key or None}: an id is undeclared or off by one, or the head is too wide."
    if key.lstrip("-").isdigit():
        return f"{key!r} is a number written as text: the labels hold ids where names, or real numbers, are expected."
    if key != key.strip():
        return f"{key!r} has blanks around it, which the name in the table lacks."
    return f"{key!r} is left out of the class names or spelt otherwise there, or your names did not reach the dataset."


def _by_key(found: Diagnosis, scene: Scene) -> Diagnosis:
    return _with_line(found, scene).because(_about_key(scene.seen))


_COMPARE = "Compare the class names with those in the label files, letter by letter."

# fmt: off
LOOKUP_SIGNATURES = (
    Signature("class-table", Rank.FATAL, CLASSES, ("KeyError:",),
              "a class name or id was looked up in a table of classes that lacks it", _COMPARE,
              only_if=_is_class_lookup, refine=_by_key),
    Signature("name-search", Rank.FATAL, CLASSES, ("is not in list", "x not in list", "x not in tuple"),
              "a label's class is not in the list of classes", _COMPARE, only_if=_is_name_search, refine=_with_line),
    Signature("name-by-number", Rank.FATAL, CLASSES, ("list index out of range", "tuple index out of range"),
              "a label or a prediction is beyond the list of class names",
              "Compare the number of names with the highest label, and with the head's outputs.",
              only_if=_is_name_by_number, refine=_with_line),
    Signature("count-assertion", Rank.FATAL, CLASSES, ("AssertionError",),
              "an assertion on the number of classes failed",
              "Print both sides. A model may have several counts, and each must be set.",
              only_if=_is_count_assertion, refine=_with_line),
    Signature("unseen-label", Rank.FATAL, CLASSES, ("y contains previously unseen labels",),
              "a label is not among those that the encoder was fitted on",
              "Fit the encoder once, on the labels of all splits."),
)
# fmt: on
