"""The ways in which a script makes a `datasets.Dataset`. One that lies on the Hub is never fetched."""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import BinaryIO

from ....core.census import Census
from ....core.interpreter.modelling import Call, Model, allowing, allowing_any, entries_of
from ....core.readers.records import JsonField
from ....core.readers.table import about_columns
from ....core.values import (
    Const,
    Entry,
    Map,
    Seq,
    Symbol,
    Unknown,
    UnknownValueError,
    Value,
    items_of,
    one_or_many,
    pairs_of,
    traced,
)
from ....core.workspace.files import open_regular
from ....core.workspace.location import Refusal, display_path
from ...shared.labels.routes import Route
from ...shared.labels.symbol import Label
from ...shared.labels.unfollowed import IN_COLOUR, Picture, Stopped
from ...shared.loaders.frames import Rows
from ...shared.loaders.stored import entry_like
from ..image_folder import ARCHIVE, IN_SPLIT, METADATA, OTHER_FILE, ImageFolder, splits_named_by
from .batches import one_item
from .dataset import Columns, Dataset, Splits, class_label

_OPTIONS = "cache_dir keep_in_memory num_proc token use_auth_token trust_remote_code download_mode verification_mode"
_EVERYTHING_BELOW = re.compile(r"[/\\]\*\*([/\\]\*)?$")
_ROWS_LOOKED_AT = 50


@dataclass(frozen=True)
class JsonLines(JsonField):
    """A file with one JSON object on each line."""

    def load(self, file: BinaryIO) -> object:
        return list(_json_lines(file))


def _json_lines(file: BinaryIO) -> Iterator[object]:
    for number, line in enumerate(file, 1):
        try:
            if line.strip():
                yield json.loads(line)
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number} is not one JSON object: {error.msg}, at column {error.colno}") from None


def _not_followed(what: str, call: Call) -> UnknownValueError:
    return UnknownValueError(Unknown(f"{what} is not followed", call.span))


def _columns_of_frame(call: Call, frame: Value) -> Columns:
    if not isinstance(frame, Rows):
        raise UnknownValueError(frame if isinstance(frame, Unknown) else Unknown("it is no table", call.span))
    return {name: one_item(call, frame.column(call.frame, name, call.span)) for name in frame.column_names()}


def _columns_of_json(call: Call, path: str) -> Columns:
    """The longest of the first rows shows the shape, since a picture without objects has empty lists."""
    try:
        with open_regular(path) as file:
            is_list = file.read(100).lstrip().startswith(b"[")
            file.seek(0)
            first = list(islice(json.load(file) if is_list else _json_lines(file), _ROWS_LOOKED_AT))
    except (OSError, ValueError, RecursionError, Refusal) as error:
        raise UnknownValueError(
            Unknown(f"{display_path(path)} cannot be read as JSON lines ({error})", call.span)
        ) from None
    source = (JsonField if is_list else JsonLines)(path, (None,))
    row = entry_like(source, max(first, key=lambda row: len(str(row)), default=None), call.span)
    if not isinstance(row, Map):
        raise _not_followed(f"the form of {display_path(path)}", call)
    return {name: entry.value for name, entry in row.entries.items()}


def _columns_of_file(call: Call, path: str) -> Columns:
    if path.endswith((".json", ".jsonl")):
        return _columns_of_json(call, path)
    if not path.endswith(".csv"):
        raise _not_followed(f"a file such as {display_path(path)}", call)
    return _columns_of_frame(call, call.invoke(Symbol("pandas.read_csv"), Const(path)))


def _with_metadata(call: Call, path: str) -> Dataset:
    """A column `file_name`, or `X_file_name`, becomes the picture `image`, or `X`."""
    columns: Columns = {}
    written = _columns_of_file(call, path)
    headings = list(map(str, written))
    if not any(re.fullmatch(r"(.*_)?file_names?", heading) for heading in headings):
        reason = f"datasets stops at {display_path(path)}, which has no column 'file_name'"
        raise UnknownValueError(Unknown(f"{reason}; {about_columns('file_name', headings)}", call.span))
    for name, value in written.items():
        if name == "file_name":
            columns["image"] = Picture(IN_COLOUR, call.span)
        elif str(name).endswith("_file_name"):
            file = call.invoke(Symbol("os.path.join"), Const(os.path.dirname(path)), value)
            columns[str(name).removesuffix("_file_name")] = call.invoke(Symbol("PIL.Image.open"), file)
        else:
            columns[name] = value
    return Dataset(columns, {}, call.span)


def _with_folder_labels(call: Call, source: ImageFolder, census: Census | None) -> Dataset:
    is_read = census is not None and census.complete
    names = (
        traced([one.name for one in census.categories])
        if census and is_read
        else Unknown("the class folders were not read", call.span)
    )
    columns: Columns = {
        "image": Picture(IN_COLOUR, call.span),
        "label": Label(Route(source, is_single=True), call.span),
    }
    return Dataset(columns, {"label": class_label(names, call.span)}, call.span)


def _split_of_folder(call: Call, whole: ImageFolder, census: Census, split: str) -> Dataset:
    if any(trait.startswith(METADATA) for trait in census.traits) and not call.plain(None, "drop_metadata"):
        files = census.traits.get(METADATA + split)
        if files is None or files.count > 1:
            raise _not_followed("a split without exactly one metadata file of its own", call)
        return _with_metadata(call, files.places[0].path)
    root = whole.roots[0][1]
    top = os.path.relpath(census.traits[IN_SPLIT + split].places[0].path, root).split(os.sep)[0]
    is_own_folder = whole.roots[0][0] is None and splits_named_by(top) and os.path.isdir(os.path.join(root, top))
    return _with_folder_labels(
        call, replace(whole, split=split, folder=os.path.join(root, top) if is_own_folder else None), census
    )


def _image_folder(call: Call, roots: tuple[tuple[str | None, str], ...]) -> Splits:
    whole, splits = ImageFolder(roots), Splits(None, call.span)
    census = call.machine.census(whole)
    if census is None or not census.complete:  # the split still has its source, so that the reason is reported
        splits.entries |= {name or "train": Entry(_with_folder_labels(call, whole, None)) for name, _ in roots}
        splits.rest = Stopped("the folder was not read, so its splits are not known", call.span)
        return splits
    if ARCHIVE in census.traits:
        raise _not_followed("a folder with archives", call)
    names = [trait.removeprefix(IN_SPLIT) for trait in census.traits if trait.startswith(IN_SPLIT)]
    splits.entries |= {name: Entry(_split_of_folder(call, whole, census, name)) for name in filter(None, names)}
    return splits


def _data_files(call: Call, folder: str) -> dict[Hashable, list[str]]:
    given = call.plain(None, "data_files")
    by_split = pairs_of(given) or ({"train": given} if given else {})
    return {
        split: [os.path.normpath(call.machine.path(os.path.join(folder, str(path)))) for path in one_or_many(paths)]
        for split, paths in by_split.items()
    }


def _roots(call: Call, folder: str) -> tuple[tuple[str | None, str], ...]:
    patterns = [(str(split), path) for split, paths in _data_files(call, folder).items() for path in paths]
    roots = tuple((split, _EVERYTHING_BELOW.sub("", path)) for split, path in patterns)
    if any(glob.has_magic(root) or root == path for (_, root), (_, path) in zip(roots, patterns, strict=True)):
        raise _not_followed("a pattern in data_files other than FOLDER/**", call)
    return roots or ((None, os.path.normpath(call.machine.path(folder))),)


def _holds_pictures(call: Call, folder: str) -> bool:
    """Whether `load_dataset(folder)` would take it for an imagefolder. A README may configure it otherwise."""
    if not os.path.isdir(folder) or os.path.exists(os.path.join(folder, "README.md")):
        return False
    census = call.machine.census(ImageFolder(((None, os.path.normpath(folder)),)))
    others = census and census.traits.get(OTHER_FILE)
    return census is not None and census.read > (others.count if others else 0)


def _tables(call: Call, folder: str) -> Splits:
    files = _data_files(call, folder)
    if not files or any(len(paths) != 1 or glob.has_magic(paths[0]) for paths in files.values()):
        raise _not_followed("a split that is not one file of data_files", call)
    return Splits(
        {split: Entry(Dataset(_columns_of_file(call, paths[0]), {}, call.span)) for split, paths in files.items()}
    )


def _all_splits(call: Call) -> Splits:
    name, folder = str(call.plain(0, "path")), str(call.plain(2, "data_dir") or "")
    if name in ("csv", "json"):
        return _tables(call, folder)
    if name != "imagefolder":
        folder = os.path.join(name, folder)
        if not _holds_pictures(call, call.machine.path(folder)):
            where = (
                "in a form that is not followed"
                if os.path.exists(call.machine.path(name))
                else "not on this machine, and is never fetched"
            )
            raise UnknownValueError(Unknown(f"the dataset {name} is {where}", call.span))
    return _image_folder(call, _roots(call, folder))


def _load_dataset(call: Call) -> Value:
    call.allow(_OPTIONS + " drop_metadata streaming")
    try:
        splits, wanted = _all_splits(call), call.plain(None, "split")
    except UnknownValueError as gap:
        call.allow_any()
        return Stopped(gap.unknown.reason, gap.unknown.origin or call.span)

    def chosen(text: object) -> Value:  # "train[:80%]" has the same numbering as "train"
        found = splits.get(re.sub(r"\[[^\]]*\]$", "", str(text)))
        return (
            found.derived(call)
            if isinstance(found, Dataset)
            else found or Stopped(f"the split {text} is not followed", call.span)
        )

    if several := items_of(wanted):
        return Seq(list(map(chosen, several)), "list", call.span)
    return splits if wanted is None else chosen(wanted)


def _from_dict(call: Call) -> Value:
    columns = {
        name: one_item(call, entry.value)
        for name, entry in entries_of(Call(call.frame, call.span, [call.required(0, "mapping")]), 0).items()
    }
    return Dataset(columns, {}, call.span)


def _from_list(call: Call) -> Value:
    row = one_item(call, call.required(0, "mapping"))
    if not isinstance(row, Map) or row.rest:
        raise _not_followed("this list of samples", call)
    return Dataset({name: entry.value for name, entry in row.entries.items()}, {}, call.span)


def _from_pandas(call: Call) -> Value:
    return Dataset(_columns_of_frame(call, call.required(0, "df")), {}, call.span)


def _class_label(call: Call) -> Value:
    call.allow("num_classes", 0)
    return class_label(call.required(1, "names"), call.span)


MODELS: dict[str, Model] = {
    "datasets.*.load_dataset": _load_dataset,
    "datasets.*.Dataset.from_dict": _from_dict,
    "datasets.*.Dataset.from_list": _from_list,
    "datasets.*.Dataset.from_pandas": allowing("preserve_index split", _from_pandas),
    "datasets.*.DatasetDict": allowing_any(lambda call: Splits(entries_of(call, 0), call.span)),
    "datasets.*.ClassLabel": _class_label,
}
