"""Keeps the class lists that lie beside a dataset in step with its labels, each in its own format."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from ..readers.labelme import OWN_LIST
from ..readers.masks import ListedMasks
from ..readers.name_lists import NOTES, NUMBERED_LINE, PIXEL_HEADING, USUAL_LISTS, is_label_map
from ..rules.spelling import is_background
from ..show.dataset import class_list
from ..values import Const, Map, Value, items_of, pairs_of, plain
from ..workspace.files import Files, real_path
from ..workspace.jsontext import elements, members, with_elements
from ..workspace.location import Refusal, display_path
from ..workspace.source import Edit, Source
from ..yaml import splices
from ..yaml.reader import is_yaml, read_mapping
from .class_map import ClassMap
from .dataset import Dataset
from .values import reshaped

_FURTHER_LISTS = ("labels.txt", "label_list.txt", "predefined_classes.txt")
_MARK = "\ufeff"


class _NewList(NamedTuple):
    """The names that a file is to hold, with the number of each, and the map that led to them."""

    numbered: dict[str, int]
    classes: ClassMap


def spare_colours(taken: set[tuple[int, ...]]) -> Iterator[tuple[int, ...]]:
    """Colours for classes that are added, far apart from each other."""
    colours = (tuple(step * factor % 256 for factor in (97, 57, 201)) for step in range(1, 256))
    return (colour for colour in colours if colour not in taken)


def _label_map_lines(lines: list[str], new: _NewList) -> list[str]:
    rest = {line.partition(":")[0].strip(): line.partition(":")[2] for line in lines if not line.startswith("#")}
    fresh = spare_colours({tuple(map(int, re.findall(r"\d+", tail)[:3])) for tail in rest.values()})
    if odd := next((name for name in new.numbered if ":" in name), None):
        raise Refusal(f"a label map cannot hold the name {odd!r}, which has a colon; nothing was changed")
    tails = {
        name: rest.get(new.classes.keeper(name) or "") or ",".join(map(str, next(fresh))) + "::"
        for name in new.numbered
    }
    return [*(line for line in lines if line.startswith("#")), *(f"{name}:{tail}" for name, tail in tails.items())]


def _text(source: Source, new: _NewList) -> str:
    text = source.text.removeprefix(_MARK)
    lines = [line for line in text.splitlines() if line.strip()]
    head = lines[:1] if PIXEL_HEADING.match(text) or lines[0].strip() == "__ignore__" else []
    rows = [NUMBERED_LINE.fullmatch(line.strip()) for line in lines[len(head) :]]
    if is_label_map(text):
        body = _label_map_lines(lines, new)
    elif rows and rows[0] and all(row and row[3].strip('"') in {*new.classes.names, *new.numbered} for row in rows):
        body = [f"{number}{rows[0][2]}{name}" for name, number in new.numbered.items()]
    else:
        body = list(new.numbered)
    end = source.newline * text.endswith(("\n", "\r"))
    return _MARK * source.text.startswith(_MARK) + source.newline.join([*head, *body]) + end


def _json(source: Source, new: _NewList) -> str:
    """A list or mapping of names, or categories as in Label Studio's notes."""
    text = source.text
    start = len(text) - len(text.lstrip(_MARK + " \t\r\n"))
    keys = members(text, start) if text[start] == "{" else {}
    start, end = next(
        (keys[key] for key in ("categories", "names", "classes") if key in keys), (start, len(text.rstrip()))
    )
    old = json.loads(text[start:end])
    if text[start] == "[" and isinstance(old[0], dict):
        records = {json.loads(text[a:b])["name"]: json.loads(text[a:b]) for a, b in elements(text, start)}
        numbers = {name: type(old[0].get("id", 0))(number) for name, number in new.numbered.items()}
        rows = ({**records.get(new.classes.keeper(name), {}), "id": numbers[name], "name": name} for name in numbers)
        written = with_elements(text[start:end], [json.dumps(row, ensure_ascii=False) for row in rows])
    else:
        written = json.dumps(reshaped(old, list(new.numbered), min(new.numbered.values())), ensure_ascii=False)
    return text[:start] + written + text[end:]


def _assigned(files: Files, path: str, key: str, value: object, first_tries: Iterable[Edit] = ()) -> Files:
    old: Value | None = read_mapping(files, path).get(key)
    for source, proposal in chain(first_tries, splices.rewrites(old, value) if old else ()):
        with suppress(Refusal):
            edited = files.edited(path, source.spliced(proposal))
            if plain(read_mapping(edited, path).get(key) or Const(None)) == value:
                return edited
    raise Refusal(f"{key} could not be changed in {display_path(path)}; nothing was changed")


def _yaml(files: Files, path: str, new: _NewList) -> Files:
    document: Map = read_mapping(files, path)
    key = next((key for key in ("names", "classes", "class_names", "labels") if document.get(key)), "names")
    old = document.get(key) or Const(None)
    names = reshaped(plain(old), list(new.numbered), min(new.numbered.values()))
    written = items_of(plain(old)) or list((pairs_of(plain(old)) or {}).values())
    places = {str(name): at for at, name in enumerate(written)}
    sources = [places.get(new.classes.keeper(name) or "") for name in new.numbered]
    files = _assigned(files, path, key, names, splices.relisted(old, names, sources))
    return _assigned(files, path, "nc", len(new.numbered)) if document.get("nc") else files


def _rewritten(files: Files, path: str, new: _NewList) -> Files:
    if is_yaml(path):
        return _yaml(files, path, new)
    source = files.text(path)
    text = _json(source, new) if path.lower().endswith(".json") else _text(source, new)
    files = files.edited(path, text.encode("utf-8", "surrogateescape"))
    if os.path.isfile(counted := os.path.splitext(path)[0] + ".data"):  # Darknet's obj.data
        count = b"\\g<1>%d" % len(new.numbered)
        files = files.edited(counted, re.sub(rb"(?m)^(classes\s*=\s*)\d+", count, files.read(counted)))
    return files


def _near(dataset: Dataset) -> Iterator[str]:
    """The files that may be its class lists, each once."""
    folders: dict[str, None] = {}
    for place in (place for part in dataset.parts for place in part.source.places):
        folder = place if os.path.isdir(place) else os.path.dirname(place)
        folders |= dict.fromkeys([folder, os.path.dirname(folder), os.path.dirname(os.path.dirname(folder))])
    usual = (os.path.join(folder, name) for folder in folders for name in (*USUAL_LISTS, *_FURTHER_LISTS))
    return iter(dict.fromkeys(map(real_path, filter(os.path.isfile, [*dataset.lists, *usual]))))


def _own_lists(dataset: Dataset) -> Iterator[str]:
    masks = (path for part in dataset.parts if isinstance(part.source, ListedMasks) for path in part.source.listed)
    return filter(os.path.isfile, (os.path.join(os.path.dirname(path), OWN_LIST) for path in masks))


def _is_ours(path: str, names: list[str], dataset: Dataset) -> bool:
    """Where ids are places in a list, another order makes it another dataset's, unless it is known to have none."""
    ours = list(dataset.classes)
    has_no_order = dataset.first_id is None or path.endswith("labelmap.txt")
    has_no_order |= os.path.exists(os.path.join(os.path.dirname(path), NOTES))
    return sorted(names) == sorted(ours) if has_no_order else names == ours


def with_new_lists(files: Files, dataset: Dataset, classes: ClassMap) -> tuple[Files, list[str]]:
    """The files with each class list changed, and a note on each list that shares names and could not be."""
    notes: list[str] = []
    for path in _own_lists(dataset):
        files = _rewritten(files, path, _NewList({name: at for at, name in enumerate(classes.order)}, classes))
    for path in _near(dataset):
        try:
            old = class_list(path).names
        except Refusal:
            continue
        lead = [name for name in list(old.values())[:1] if is_background(name) and name not in classes.names]
        names = list(old.values())[len(lead) :]
        if _is_ours(path, names, dataset) and not path.endswith(".py"):
            start = min(old) if dataset.first_id is None or lead else dataset.first_id
            numbered = {name: number for number, name in enumerate([*lead, *classes.order], start)}
            files = _rewritten(files, path, _NewList(numbered, classes))
        elif not set(names).isdisjoint(dataset.classes):
            notes.append(f"{display_path(path)} was left as it is, since it is not this dataset's list; look at it")
    return files, notes
