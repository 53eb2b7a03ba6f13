"""Joins COCO files, piece by piece. Polygons and masks are copied as text, and never built."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any, BinaryIO

import msgspec

from ...readers.coco import pieces_under
from ...readers.coco_records import load_piece
from ...readers.jsonstream import JsonStream
from ...readers.panoptic_rewrites import VoidSegments, segment_folder
from ...workspace.files import open_regular
from ...workspace.location import Refusal, display_path
from .folder import Input, NewFolder, converted
from .pictures import NamedPictures

Record = dict[str, Any]
_SHALLOW = msgspec.json.Decoder(list[dict[str, msgspec.Raw]])
_OPENED = ("id", "image_id", "category_id", "file_name", "segments_info")


def _records(path: str, key: str) -> Iterator[list[Record]]:
    """Only the fields that may change are decoded."""
    for piece in pieces_under(path, key):
        try:
            records: list[Record] = _SHALLOW.decode(b"[%b]" % piece.content)
        except msgspec.DecodeError:  # as with NaN
            records = [
                {field: msgspec.Raw(json.dumps(value).encode()) for field, value in record.items()}
                for record in load_piece(piece)
            ]
        for record in records:
            record.update({field: msgspec.json.decode(record[field]) for field in _OPENED if field in record})
        yield records


def _write_array(file: BinaryIO, key: str, batches: Iterable[list[Record]]) -> None:
    file.write(b',\n"%b": [' % key.encode())
    for number, batch in enumerate(filter(None, batches)):
        file.write(b"," * bool(number) + msgspec.json.encode(batch)[1:-1])
    file.write(b"]")


def _heading(path: str) -> dict[str, bytes]:
    """A file's `info` and `licenses`, where they come before its lists, as they do as a rule."""
    found = {"info": b"{}"}
    with open_regular(path) as file:
        stream = JsonStream(file)
        for key in stream.members():
            if key in ("images", "annotations"):
                break
            found[key] = stream.value().content
    return {key: text for key, text in found.items() if key != "categories"}


class _Split:
    """One new file. Ids are given anew if several files go into it."""

    def __init__(self, name: str, inputs: Sequence[Input], everything: Sequence[Input], folder: NewFolder) -> None:
        self._name, self._inputs, self._everything, self._folder = name, inputs, everything, folder
        self._renumbers = len(inputs) > 1
        self._image_ids: list[dict[object, object]] = [{} for _ in inputs]
        self._stems: dict[object, str] = {}
        self._next_annotation = count(1)

    def images(self) -> Iterator[list[Record]]:
        folder = self._folder
        for one, ids in zip(self._inputs, self._image_ids, strict=True):
            pictures = NamedPictures(one, self._everything)
            for records in _records(one.part.source.where, "images"):
                for record in records:
                    old = str(record.get("file_name", record.get("id")))
                    stem, suffix = os.path.splitext(os.path.basename(old.replace("\\", "/")))
                    stem = folder.free_name(self._name, stem, one.prefix)
                    folder.splits[self._name] += 1
                    new_id = folder.splits[self._name] if self._renumbers else record.get("id")
                    ids[record.get("id")], self._stems[new_id] = new_id, stem
                    record.update(id=new_id, file_name=stem + suffix)
                    folder.link(pictures.find(old), "images", self._name, stem + suffix)
                yield records

    def _segments(self, one: Input, record: Record) -> None:
        """A panoptic record's own picture takes the name of its image."""
        ids, name = one.change.ids, str(record.get("file_name"))
        path = os.path.join(segment_folder(one.part.source.where, name), name)
        dropped = frozenset(
            int(segment["id"]) for segment in record["segments_info"] if ids[segment["category_id"]] is None
        )
        kept = (segment for segment in record["segments_info"] if segment["id"] not in dropped)
        record["segments_info"] = [{**segment, "category_id": ids[segment["category_id"]]} for segment in kept]
        record["file_name"] = self._stems[record["image_id"]] + ".png"
        content = converted(path, VoidSegments((), path, dropped) if dropped else None)
        self._folder.write(content, "annotations", f"panoptic_{self._name}", record["file_name"])

    def _annotation(self, one: Input, image_ids: dict[object, object], record: Record) -> Record | None:
        if record.get("image_id") not in image_ids:
            raise Refusal(
                f"annotation {record.get('id')} of {display_path(one.part.source.where)} belongs to no image of that "
                "file, and would join another source's; remove it. Nothing was written"
            )
        record["image_id"] = image_ids[record["image_id"]]
        if one.dataset.kind == "panoptic":
            self._segments(one, record)
            return record
        record["category_id"] = one.change.ids[record["category_id"]]
        if self._renumbers:
            record["id"] = next(self._next_annotation)
        return None if record["category_id"] is None else record

    def annotations(self) -> Iterator[list[Record]]:
        for one, image_ids in zip(self._inputs, self._image_ids, strict=True):
            done, total = 0, sum(tally.count for tally in one.part.census.ids.values())
            for records in _records(one.part.source.where, "annotations"):
                yield list(filter(None, (self._annotation(one, image_ids, record) for record in records)))
                done += len(records)
                self._folder.progress(f"Writing {self._name}", min(done, total), total)


def write_coco(inputs: Sequence[Input], folder: NewFolder) -> None:
    """One file for each split, each with all the categories."""
    categories = ",\n".join(one.text for one in inputs[0].change.categories if one not in inputs[0].part.spare)
    kind = "panoptic" if inputs[0].dataset.kind == "panoptic" else "instances"
    for name in dict.fromkeys(one.split for one in inputs):
        own = [one for one in inputs if one.split == name]
        split, heading = _Split(name, own, inputs, folder), _heading(own[0].part.source.where)
        with open(folder.path("annotations", f"{kind}_{name}.json"), "wb") as file:
            file.write(b"{" + b", ".join(b"%b: %b" % (json.dumps(key).encode(), text) for key, text in heading.items()))
            file.write(b',\n"categories": [%b]' % categories.encode())
            _write_array(file, "images", split.images())
            _write_array(file, "annotations", split.annotations())
            file.write(b"}\n")
