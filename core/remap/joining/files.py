"""Joins the formats that have a label file for each picture, and class folders."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...readers.folders import ClassFolders
from ...readers.labelme import with_member
from ...readers.listing import files_below, listed_lines
from ...values import Const, plain
from ...workspace.files import Files, real_path
from ...workspace.location import Refusal
from ...yaml.reader import is_yaml, read_mapping
from ...yaml.splices import render
from .folder import Input, NewFolder, converted
from .pictures import with_pictures

_KEPT_KEYS = ("kpt_shape", "flip_idx", "channels")
_FILE_NAME_TAG = re.compile(rb"(<filename>)[^<]*(?=</filename>)")


class _Layout(NamedTuple):
    """The folders of a format's labels and pictures. `{}` stands for the split."""

    labels: str
    pictures: str


_LAYOUTS = {
    "yolo": _Layout("labels/{}", "images/{}"),
    "masks": _Layout("masks/{}", "images/{}"),
    "voc": _Layout("Annotations", "JPEGImages"),
    "dota": _Layout("{}/annfiles", "{}/images"),
    "labelme": _Layout("{}", "{}"),
}


def _listed_splits(one: Input) -> dict[str, str]:
    """The split of each stem, where a bare dataset has VOC's lists beside its one folder."""
    found: dict[str, str] = {}
    kind = "Main" if one.dataset.kind == "voc" else "Segmentation"
    folder = os.path.join(os.path.dirname(one.part.source.where), "ImageSets", kind)
    for split in ("test", "val", "train") if one.part.role is None else ():
        with suppress(Refusal):
            found |= {stem: split for _, stem in listed_lines(os.path.join(folder, f"{split}.txt"), loose=True)}
    return found


def _stem(label: str, picture: str | None) -> str:
    """labelme calls all its pictures img.png."""
    folder, name = os.path.split(picture or label)
    return os.path.basename(folder) if name in ("img.png", "label.png") else os.path.splitext(name)[0]


def _naming(content: bytes, kind: str, picture: str) -> bytes:
    """A label file that says which picture it belongs to, with that picture's new name."""
    if kind == "labelme":
        return with_member(content.decode("utf-8-sig"), "imagePath", picture).encode()
    escaped = picture.replace("&", "&amp;").replace("<", "&lt;").encode("ascii", "xmlcharrefreplace")
    return _FILE_NAME_TAG.sub(lambda tag: tag[1] + escaped, content, 1) if kind == "voc" else content


def _samples(inputs: Sequence[Input]) -> Iterator[tuple[Input, str, str, str | None]]:
    """Each with its split. A label that no split uses is taken only if its source names no splits."""
    for one in inputs:
        listed, is_named = _listed_splits(one), any(part.role for part in one.dataset.parts)
        for label, picture in with_pictures(one) if one.part.role or not is_named else ():
            yield one, listed.get(os.path.splitext(os.path.basename(label))[0], one.split), label, picture


def write_files(inputs: Sequence[Input], folder: NewFolder) -> None:
    """A sample that several splits of one source share is in each of them, and so it is here."""
    kind, total = inputs[0].dataset.kind, sum(one.part.census.listed for one in inputs)
    rewrites = {id(one): one.part.source.relabelling(one.part.census, one.change)[0] for one in inputs}
    layout, stems, placed = _LAYOUTS[kind], dict[str, list[str]](), dict[tuple[str, str], str]()
    for done, (one, split, label, picture) in enumerate(_samples(inputs), 1):
        labels, key = layout.labels.format(split), real_path(label or picture or "")
        if (labels, key) not in placed:
            placed[labels, key] = stem = folder.free_name(labels, _stem(label, picture), one.prefix)
            name = stem + os.path.splitext(picture or ".jpg")[1]
            folder.link(picture, layout.pictures.format(split), name)
            if os.path.isfile(label):
                content = converted(label, rewrites[id(one)])
                content = (
                    _naming(content, kind, name) if stem != _stem(label, picture) or kind == "labelme" else content
                )
                folder.write(content, labels, stem + os.path.splitext(label)[1])
        stems.setdefault(split, []).append(placed[labels, key])
        folder.progress("Writing", min(done, total), total)
    for split, names in stems.items():
        folder.splits[split] = len(names)
        if kind == "voc":
            folder.write_lines(dict.fromkeys(names), "ImageSets", "Main", f"{split}.txt")


def write_class_folders(inputs: Sequence[Input], folder: NewFolder) -> None:
    """With a folder for each split, if any source has splits."""
    has_splits = any(one.part.role for one in inputs)
    for one in inputs:
        assert isinstance(one.part.source, ClassFolders)
        for done, (old, new) in enumerate(one.change.ids.items(), 1):
            home, target = os.path.join(one.part.source.root, str(old)), os.path.join(one.split * has_splits, str(new))
            for name in files_below(home) if new is not None else ():
                folder.link(
                    os.path.join(home, name), target, folder.free_name(target, os.path.basename(name), one.prefix)
                )
                folder.splits[one.split] += 1
            folder.progress("Linking", done, len(one.change.ids))


def shared_settings(inputs: Sequence[Input]) -> dict[str, object]:
    """What the sources' data.yaml files say of keypoints. Raises Refusal if they differ."""
    found: list[dict[str, object]] = []
    for dataset in {id(one.dataset): one.dataset for one in inputs}.values():
        for path in [path for path in (dataset.label, *dataset.lists) if is_yaml(path) and os.path.isfile(path)][:1]:
            document = read_mapping(Files(), path)
            found.append({key: plain(document.get(key) or Const(None)) for key in _KEPT_KEYS if document.get(key)})
    if len({repr(settings.get("kpt_shape")) for settings in found}) > 1:
        raise Refusal("the sources differ in kpt_shape, so their rows cannot be trained together; nothing was written")
    return found[0] if found else {}


def data_yaml(names: Sequence[str], splits: Sequence[str], settings: dict[str, object]) -> Iterator[str]:
    """Without `path`, its folders are found from the file itself, wherever it is moved."""
    first = "train" if "train" in splits else splits[0]
    yield from (f"{split}: images/{split if split in splits else first}" for split in ("train", "val"))
    yield from ["test: images/test"] * ("test" in splits)
    yield from (f"{key}: {render(value)}" for key, value in settings.items())
    yield f"nc: {len(names)}"
    yield "names:"
    yield from (f"  {index}: {render(name)}" for index, name in enumerate(names))
