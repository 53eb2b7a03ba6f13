"""Opens each kind of checkpoint, export and model folder."""

from __future__ import annotations

import json
import os
import struct
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import BinaryIO

from ..readers.pickles import guarded
from ..values import pairs_of
from ..workspace.files import MEGABYTE, Files, describe_os_error, open_regular
from ..workspace.location import Problem, Refusal, display_path
from ..yaml.plain import parse_data
from .artifact import Artifact, Shapes, as_shape, members, tensors_in
from .protobuf import Messages
from .skimming import skim

CHECKPOINT_SUFFIXES = (".pth", ".pt", ".ckpt", ".tar", ".pkl", ".bin", ".safetensors")
_LEGACY_MAGIC = bytes.fromhex("8a0a6cfc9c46f9206aa85019")
_LONGEST_HEADER, _LONGEST_PICKLE = 10 * MEGABYTE, 1000 * MEGABYTE
_CONFIG, _METADATA = "config.json", "metadata.yaml"
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_CORE_ML_MODEL = os.path.join("Data", "com.apple.CoreML", "model.mlmodel")
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, struct.error)


def _json_header(file: BinaryIO, width: int) -> dict[str, object]:
    """The JSON object at the start of a file, after its length."""
    length = int.from_bytes(file.read(width), "little")
    text = file.read(length) if length <= _LONGEST_HEADER else b""
    if not text.startswith(b"{"):
        raise ValueError("it has no header that says what it holds")
    return guarded(lambda: json.loads(text))


def _safetensors(path: str, file: BinaryIO) -> Artifact:
    header = _json_header(file, 8)
    metadata = header.pop("__metadata__", {})
    ends = (as_shape(members(entry).get("data_offsets"))[-1:] for entry in header.values())
    if file.tell() + sum(max(ends, default=())) > file.seek(0, os.SEEK_END):
        raise ValueError("it is damaged: it ends too early")
    return Artifact(
        path, "checkpoint", metadata, {name: as_shape(members(e).get("shape")) for name, e in header.items()}
    )


def _checkpoint(path: str, content: object) -> Artifact:
    return Artifact(path, "checkpoint", content, guarded(lambda: dict(tensors_in(content))))


def _member(archive: zipfile.ZipFile, limit: int, *endings: str) -> zipfile.ZipInfo | None:
    found = next((info for info in archive.infolist() if info.filename.endswith(endings)), None)
    is_usual = found is None or found.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if found and (found.file_size > limit or not is_usual):
        raise ValueError(f"its {found.filename[-60:]} is oddly packed, or past the limit of {limit // MEGABYTE:,} MB")
    return found


def _zipped(path: str, file: BinaryIO) -> Artifact:
    """torch's own format. TorchScript is that too, and TFLite files get a zip file added to their end."""
    try:
        with zipfile.ZipFile(file) as archive:
            if notes := _member(archive, _LONGEST_HEADER, "/extra/config.txt", "metadata.json"):
                with archive.open(notes) as inner:
                    return Artifact(path, "export", guarded(lambda: json.loads(inner.read(_LONGEST_HEADER))), {})
            if pickled := _member(archive, _LONGEST_PICKLE, "/data.pkl"):
                with archive.open(pickled) as inner:
                    return _checkpoint(path, skim(inner))
    except _ZIP_FAULTS as error:
        raise ValueError(f"it is damaged, perhaps cut short ({error})") from None
    raise ValueError("it is a zip file, but no checkpoint")


def _onnx(path: str, file: BinaryIO) -> Artifact:
    graph, output, dimensions, metadata = 7, 12, (2, 1, 2, 1), 14
    messages = Messages(file)
    if not messages.below(messages.whole, graph):
        raise ValueError("it holds no ONNX graph")
    shapes: Shapes = {
        messages.text(one, 1): tuple(messages.number(size, 1) for size in messages.below(one, *dimensions))
        for one in messages.below(messages.whole, graph, output)
    }
    return Artifact(path, "export", messages.table(metadata), shapes)


def _core_ml(path: str, file: BinaryIO) -> Artifact:
    description, metadata, user_defined = 2, 100, 100
    return Artifact(path, "export", Messages(file).table(description, metadata, user_defined), {})


def _tflite(path: str, file: BinaryIO) -> Artifact:
    return _zipped(path, file) if zipfile.is_zipfile(file) else Artifact(path, "export", {}, {})


_EXPORTS: dict[str, Callable[[str, BinaryIO], Artifact]] = {
    ".onnx": _onnx,
    ".mlmodel": _core_ml,
    ".tflite": _tflite,
    ".torchscript": _zipped,
    ".engine": lambda path, file: Artifact(path, "export", _json_header(file, 4), {}),
}


@lru_cache(maxsize=4)
def _open_file(path: str, stamp: tuple[int, int]) -> Artifact:
    with open_regular(path) as file:
        start = file.read(64)
        file.seek(0)
        if not start or start.startswith(b"version https://git-lfs"):
            raise ValueError("it is only a Git LFS pointer; run `git lfs pull`" if start else "it is empty")
        if opener := _EXPORTS.get(os.path.splitext(path)[1].lower()):
            return opener(path, file)
        if start.startswith(b"PK\x03\x04"):
            return _zipped(path, file)
        if start[8:9] == b"{" and start[4:8] == bytes(4):
            return _safetensors(path, file)
        for _ in range(3 if _LEGACY_MAGIC in start else 0):  # the magic number, a version, and the system's sizes
            skim(file)
        return _checkpoint(path, skim(file))


def open_file(path: str) -> Artifact:
    """One checkpoint or export. Raises Refusal for a file that is missing, is damaged, or asks for foreign code."""
    try:
        status = os.stat(path)
        return _open_file(os.path.abspath(path), (status.st_mtime_ns, status.st_size))
    except (OSError, ValueError, OverflowError) as error:
        reason = describe_os_error(error) if isinstance(error, OSError) else error
        if "it is damaged" in str(reason):  # what the parser stumbled over tells a user nothing
            reason = f"{str(reason).partition(' (')[0]}; copy or download it again, or name another file"
        missing = path if isinstance(error, FileNotFoundError) else None
        raise Refusal(Problem(f"cannot read {display_path(path)}: {reason}", missing)) from None


def tensor_shapes(path: str) -> Shapes:
    """The shape of each tensor in a checkpoint. Raises Refusal."""
    return open_file(path).shapes


def _config_of(folder: str) -> object:
    path = os.path.join(folder, _CONFIG)
    return parse_data(Files().text(path).text, "json", path)


def _is_model_folder(folder: str) -> bool:
    """A project may have a config.json of its own."""
    if not os.path.isfile(os.path.join(folder, _CONFIG)):
        return False
    if any(os.path.isfile(os.path.join(folder, name)) for name in _WEIGHTS):
        return True
    try:
        return not {"model_type", "pretrained_cfg"}.isdisjoint(pairs_of(_config_of(folder)) or ())
    except Refusal:
        return False


def _folder_meant(path: str) -> str | None:
    """The folder that describes a model, given that or one of its files."""
    folder, name = (path, "") if os.path.isdir(path) else os.path.split(os.path.abspath(path))
    if name in ("", _CONFIG, *_WEIGHTS) and _is_model_folder(folder):
        return folder
    is_export = name in ("", _METADATA) or name.endswith((".xml", ".bin", ".param"))
    has_notes = any(os.path.isfile(os.path.join(folder, notes)) for notes in (_METADATA, _CORE_ML_MODEL))
    return folder if is_export and has_notes else None


def _starts_as_checkpoint(path: str) -> bool:
    """For one without a usual suffix, such as `best.pt.bak` or `model_epoch_9`."""
    with suppress(OSError), open_regular(path) as file:
        start = file.read(400)
        return (start.startswith(b"PK\x03\x04") and b"/data.pkl" in start) or start[2:].startswith(_LEGACY_MAGIC)
    return False


def is_artifact(path: str) -> bool:
    """Whether a path names a saved model. Nothing large is opened."""
    return bool(_folder_meant(path)) or (
        not os.path.isdir(path)
        and (path.lower().endswith((*CHECKPOINT_SUFFIXES, *_EXPORTS)) or _starts_as_checkpoint(path))
    )


def open_artifact(path: str) -> Artifact:
    """A checkpoint, an export or a model's folder. Raises Refusal."""
    folder = _folder_meant(path)
    if folder is None:
        return open_file(path)
    if _is_model_folder(folder):
        weights = next(filter(os.path.isfile, (os.path.join(folder, name) for name in _WEIGHTS)), None)
        return Artifact(path, "folder", _config_of(folder), tensor_shapes(weights) if weights else {})
    if os.path.isfile(notes := os.path.join(folder, _METADATA)):
        return Artifact(path, "export", parse_data(Files().text(notes).text, "yaml", notes), {})
    return open_file(os.path.join(folder, _CORE_ML_MODEL))
