"""The fields of a batch: the arrays of whole numbers in it, any of which may be the labels."""

from __future__ import annotations

import copy
from typing import Any, Callable, Mapping, NamedTuple, Tuple

from .user_torch import torch

Path = Tuple[object, ...]
"""The keys that lead to an array. EACH stands for every entry of a list."""
EACH = "*"
LABELS, MASKS, OBJECTS = "labels", "masks", "objects"
_DEEPEST = 7
_LONGEST_TUPLE = 12
_BOX_ROW_WIDTHS = (5, 6, 7)
_LABEL_WORDS = ("label", "cls", "class", "seg", "target", "mask", "categor")


class Field(NamedTuple):
    """An array of the batch, or one column of it."""

    path: Path
    kind: str
    column: int | None = None
    boxes: Path | None = None
    """Where the labels' boxes are, if they are in another array."""

    @property
    def is_named_like_labels(self) -> bool:
        return any(word in str(self.path[-2:]).lower() for word in _LABEL_WORDS)


def _is_array(value: object) -> bool:
    kind = getattr(getattr(value, "dtype", None), "kind", "")
    return torch.is_tensor(value) or type(value) is int or (isinstance(kind, str) and kind in ("i", "u", "f"))


def as_tensor(array: Any) -> Any:
    """A plain tensor with the values of a tensor, a NumPy array or a number."""
    if not torch.is_tensor(array):
        kind = getattr(getattr(array, "dtype", None), "kind", "i")
        array = torch.as_tensor(
            array.astype("float64" if kind == "f" else "int64") if type(array) is not int else array
        )
    plain = array.detach()
    return plain if type(plain) is torch.Tensor else plain.as_subclass(torch.Tensor)


def _shape_of(array: Any) -> tuple[int, ...]:
    return tuple(array.shape) if hasattr(array, "shape") and _is_array(array) else ()


def _is_mixed(items: Any) -> bool:
    return len({(item.__class__, getattr(item, "dtype", None), len(_shape_of(item))) for item in items}) > 1


class Layout:
    """The way into one loader's batches. It knows which lists are tuples, whose entries are different things."""

    def __init__(self, batch: Any, is_of_one_sample: bool) -> None:
        self._tuples: set[Path] = set()
        self._learns_from_one: bool | None = is_of_one_sample
        self.arrays(batch)
        self._learns_from_one = None

    def _is_tuple(self, items: Any, path: Path) -> bool:
        if self._learns_from_one is not None and 1 < len(items) <= _LONGEST_TUPLE:
            is_outermost = EACH not in path if self._learns_from_one else not path and type(items[0]) is not dict
            if is_outermost or _is_mixed(items):
                self._tuples.add(path)
        return path in self._tuples

    def _walk(self, node: Any, path: Path, visit: Callable[[Path, Any], Any]) -> Any:
        """The node, with each array replaced by what `visit` gives."""
        if _is_array(node):
            return visit(path, node)
        if len(path) > _DEEPEST or isinstance(node, (str, bytes, type)):
            return node
        container: Any = node
        if isinstance(node, (list, tuple)):
            is_tuple = self._is_tuple(container, path)
            items = [self._walk(item, (*path, at if is_tuple else EACH), visit) for at, item in enumerate(container)]
            if all(new is old for new, old in zip(items, container)):
                return container
            return container._make(items) if hasattr(container, "_make") else container.__class__(items)
        members: Any = container if isinstance(node, Mapping) else getattr(node, "__dict__", {})
        for key, old in list(members.items()):
            new = self._walk(old, (*path, key), visit)
            if new is not old:
                members[key] = new
        return container

    def arrays(self, batch: Any) -> dict[Path, list[Any]]:
        found: dict[Path, list[Any]] = {}

        def note(path: Path, array: Any) -> Any:
            found.setdefault(path, []).append(array)
            return array

        self._walk(batch, (), note)
        return found

    def parts(self, batch: Any, field: Field) -> list[tuple[Any, Any]]:
        """Each array of the field, with a mask of its entries that are no padding. None stands for all."""
        arrays = self.arrays(batch)
        tensors = [as_tensor(array) for array in arrays.get(field.path, [])]
        if field.column is not None:
            return [_column_of(rows, field.column) for rows in tensors]
        boxes = [as_tensor(array) for array in arrays.get(field.boxes, [])] if field.boxes else []
        if [4 * labels.numel() for labels in tensors] != [corners.numel() for corners in boxes]:
            return [(labels, None) for labels in tensors]
        return [(labels, _has_area(corners).reshape(labels.shape)) for labels, corners in zip(tensors, boxes)]

    def labels(self, batch: Any, field: Field) -> list[Any]:
        """The field's arrays, without padding."""
        return [labels if real is None else labels[real] for labels, real in self.parts(batch, field)]

    def filled(self, batch: Any, field: Field, value: int, other: int | None = None) -> Any:
        """A copy of the batch in which every label is `value`, or every second one if there is an `other`."""
        parts, done = iter(self.parts(batch, field)), 0

        def fill(path: Path, array: Any) -> Any:
            nonlocal done
            if path != field.path:
                return array
            labels, real = next(parts)
            new = torch.full(labels.shape, value, dtype=torch.float64)
            if other is not None:
                new.view(-1)[1 - done % 2 :: 2] = other
            done += new.numel()
            return _written(array, field.column, new if real is None else torch.where(real, new, labels.double()))

        return self._walk(copy.deepcopy(batch), (), fill)

    def fields(self, batch: Any) -> list[Field]:
        """The fields that may hold labels, the likeliest first."""
        arrays = self.arrays(batch)
        found = [field for path in arrays for field in _fields_at(path, arrays)]
        found = [field for field in found if count_values(self.labels(batch, field))]
        return sorted(found, key=lambda field: (not field.is_named_like_labels, type(arrays[field.path][0]) is int))


def _has_area(boxes: Any) -> Any:
    """Lists of objects are padded with boxes whose four numbers are all the same."""
    corners = boxes.reshape(-1, 4)
    return (corners != corners[:, :1]).long().sum(1) > 0


def _column_of(rows: Any, column: int) -> tuple[Any, Any]:
    if rows.dim() < 2 or not rows.numel():
        return rows.reshape(-1)[:0], None
    others = torch.cat([rows[..., :column], rows[..., column + 1 :]], -1)
    is_padding = ((others == 0).long().sum(-1) >= 4) | ((others == -1).long().sum(-1) >= 4)
    return rows[..., column], is_padding == 0


def _written(array: Any, column: int | None, new: Any) -> Any:
    if not new.numel():
        return array
    if not torch.is_tensor(array) and not getattr(array, "ndim", 0):
        return type(array)(int(new.item())) if not hasattr(array, "__len__") else array * 0 + int(new.item())
    target = array if column is None else array[..., column]
    target[...] = new.long().to(array.dtype) if torch.is_tensor(array) else new.long().numpy()
    return array


def _boxes_beside(path: Path, shape: tuple[int, ...], arrays: dict[Path, list[Any]]) -> Path | None:
    for other, (first, *_) in arrays.items():
        box_shape = _shape_of(first)
        is_named = "box" in str(other).lower()
        is_listed = box_shape[:-1] == shape and (EACH in path or len(shape) > 1)
        if box_shape[-1:] == (4,) and other != path and (is_listed or (is_named and box_shape[:1] == shape[:1])):
            return other
    return None


def _fields_at(path: Path, arrays: dict[Path, list[Any]]) -> list[Field]:
    shape = _shape_of(arrays[path][0])
    is_dense = len(shape) >= 2 and min(shape[-2:]) >= 8
    is_photo = len(shape) >= 3 and 3 in (shape[-3], shape[-1]) and "int64" not in str(arrays[path][0].dtype)
    if is_photo or (len(shape) > 1 and shape[-1:] == (4,)):
        return []
    width = sum(shape[-1:])
    if len(shape) in (2, 3) and width in _BOX_ROW_WIDTHS:
        return [Field(path, OBJECTS, column) for column in (4, 0, 1, *range(5, width))]
    boxes = _boxes_beside(path, shape, arrays) if shape and not is_dense else None
    return [Field(path, MASKS if is_dense else OBJECTS if boxes else LABELS, None, boxes)]


def count_values(tensors: list[Any]) -> dict[int, int] | None:
    """How often each value occurs. None if any is not a whole number."""
    found: dict[int, int] = {}
    for tensor in tensors:
        flat = tensor.reshape(-1)
        if not flat.numel():
            continue
        if flat.is_floating_point() and not torch.equal(flat.float(), flat.long().float()):
            return None
        for value, count in _counts(flat if flat.dtype == torch.uint8 else flat.long()):
            found[value] = found.get(value, 0) + count
    return found


def _counts(flat: Any) -> list[tuple[int, int]]:
    if flat.numel() <= 64:
        return [(value, 1) for value in flat.tolist()]
    low = flat.min().item()
    if flat.max().item() - low > 1 << 16:
        values, counts = torch.unique(flat, return_counts=True)
        return list(zip(values.tolist(), counts.tolist()))
    low = min(low, 0) if low < 1 << 16 else low
    counts = torch.bincount(flat - low if low else flat)
    values = counts.nonzero().reshape(-1)
    return [(value + low, count) for value, count in zip(values.tolist(), counts[values].tolist())]
