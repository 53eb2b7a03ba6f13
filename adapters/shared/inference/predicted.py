"""A saved model, and everything that a program gets out of it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ....core.interpreter.modelling import Call, Frame, Part, Proxy
from ....core.python.source import NodeSpan
from ....core.python.surroundings import walked_in_step
from ....core.python.syntax import Operator
from ....core.values import Const, Map, Seq, Unknown, Value
from .name_lists import NameList, contents, holds_no_text, name_list

Role = Literal["class", "scores", "ranking", "names", "other"]
"""A class's index; a score for each class; the values and indices that `max` gives; the model's own names; the rest."""

_CLASS_WORDS = "cls class label labels pred_classes category_id class_id class_ids top1 top5".split()
_PLACE_WORDS = ("indices", "argmax", "argsort")
_RANKING_WORDS = ("max", "topk", "sort")
_SCORE_WORDS = ("softmax", "log_softmax", "sigmoid", "probs", "logits")
_NAME_WORDS = "names class_names id2label classes CLASSES class_to_idx idx_to_class label_names".split()
_DRAWING_WORDS = "plot show save save_crop render summary verbose to_json show_result pandas print export".split()
"""With these, a result names its classes by itself."""
_KEEPING_WORDS = (
    "int long float str item cpu cuda to numpy detach tolist data astype type squeeze flatten view reshape clone copy "
    "array asarray unique list tuple set sorted cat concatenate"
).split()
_LAST_COLUMNS = (-1, 5)
"""Where a row of a detector's boxes has its class."""
_FIRST_SCORES = (None, 0, 4, 5)
"""Where the scores begin in a network's output, which may have a box and its objectness before them."""


class Lookup(NamedTuple):
    """A list or dict of the program's, indexed by a prediction plus `offset`, which is None if it is not known."""

    names: NameList
    offset: int | None
    is_by_class: bool
    span: NodeSpan


@dataclass(eq=False)
class LoadedModel:
    """One model that the program loads, and what it does with the predictions."""

    span: NodeSpan
    path: Value | None
    folder: str
    path_setting: str = ""
    """The attribute of a config object to which the path is assigned."""
    lookups: dict[tuple[Hashable, Value, int | None], Lookup] = field(
        default_factory=dict[tuple[Hashable, Value, int | None], Lookup]
    )
    uses_own_names: bool = False
    selects_classes: bool = False
    """The program treats some classes apart from the others."""
    is_overwritten: bool = False
    """The program has written into the predicted classes."""

    def look_up(self, container: Value | None, offset: int | None, is_by_class: bool, span: NodeSpan) -> None:
        if container is None or isinstance(container, Const | Predicted) or holds_no_text(contents(container)):
            return
        if (key := (span.key, container, offset)) not in self.lookups:
            self.lookups[key] = Lookup(name_list(container), offset, is_by_class, span)

    def rename(self, key: object, value: Value, span: NodeSpan) -> None:
        """A setting of the model, which may be its names, or hold them."""
        if key == "dataset_meta" and isinstance(value, Map):
            self.look_up(value.get("classes"), 0, True, span)
        elif key == "classes" and holds_no_text(value):  # YOLOv5's filter
            self.selects_classes = True
        elif key in _NAME_WORDS:
            self.look_up(value, 0, True, span)


def _last_key(index: Value) -> Any:
    """What an index says of the last axis. A list or an unknown value is given as it is."""
    last = index.items[-1] if isinstance(index, Seq) and index.kind == "tuple" and index.items else index
    return last.value if isinstance(last, Const) else last


class Predicted(Proxy):
    """Anything that comes from a loaded model. It follows every operation, and keeps only what bears on classes.

    `offset` is what was added to the value. `first` is the class at the start of its last axis. None is not known.
    """

    __slots__ = ("first", "model", "offset", "role")

    def __init__(self, model: LoadedModel, role: Role = "other", offset: int | None = 0, first: int | None = 0) -> None:
        super().__init__("it comes from a saved model, which is not run", model.span)
        self.model, self.offset, self.first = model, offset, first
        self.role: Role = role

    def _place(self) -> Predicted:
        """An index into the last axis."""
        return Predicted(self.model, "class", None if self.first is None else -self.first)

    def after(self, word: str) -> Predicted:
        """What an attribute, a key or a function of this name gives."""
        self.model.uses_own_names |= word in _DRAWING_WORDS
        if word in _KEEPING_WORDS or self.role == "names":
            return self
        if word in _CLASS_WORDS or word in _PLACE_WORDS:
            return Predicted(self.model, "class") if word in _CLASS_WORDS else self._place()
        if word in _RANKING_WORDS or word in _SCORE_WORDS:
            return Predicted(self.model, "ranking" if word in _RANKING_WORDS else "scores", 0, self.first)
        offset = None if self.role == "class" else self.offset
        return Predicted(self.model, "names" if word in _NAME_WORDS else "other", offset, self.first)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value:
        return self.after(name)

    def call(self, call: Call) -> Value:
        self.model.selects_classes |= "classes" in call.kwargs
        flags = (call.kwargs[name].value for name in ("save", "show") if name in call.kwargs)
        self.model.uses_own_names |= any(isinstance(flag, Const) and flag.value is True for flag in flags)
        return self

    def pair_with(self, container: Value | None, span: NodeSpan) -> None:
        """The program takes these scores and the items of a list side by side."""
        if self.role == "scores":
            self.model.look_up(container, self._place().offset, False, span)

    def _cut(self, key: Any) -> Predicted:
        """Without its first column, as when a background is left out, the others have lower indices."""
        start = getattr(key, "start", key) if getattr(key, "step", None) is None else key
        if start in _FIRST_SCORES:
            return self
        return Predicted(self.model, self.role, self.offset, 1 if start == 1 and self.first == 0 else None)

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        self.model.uses_own_names |= self.role == "names"
        key = _last_key(index)
        if isinstance(key, str):
            return self.after(key)
        if self.role == "ranking":
            return self._place() if key in (1, -1) else Predicted(self.model)
        if self.role in ("scores", "other") and isinstance(key, slice | Seq):
            return self._cut(_last_key(index))
        for variable in walked_in_step(span) if self.role == "scores" and key == 0 else ():
            self.pair_with(frame.lookup(variable), span)
        return Predicted(self.model, "class") if self.role == "other" and key in _LAST_COLUMNS else self

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        last = _last_key(key)
        if last == self.model.path_setting:
            self.model.path, self.model.span, self.model.folder = value, span, frame.machine.folder
        elif self.role == "class" or last in (*_LAST_COLUMNS, *_CLASS_WORDS):
            self.model.is_overwritten = True
        else:
            self.model.rename(last, value, span)
        return True

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value:
        if op not in ("+", "-", "*", "/", "//", "%"):
            self.model.selects_classes |= self.role == "class"
            return Unknown(self.reason, span)
        step = other.value if isinstance(other, Const) and type(other.value) is int else None
        if step is None or self.offset is None or not (op == "+" or (op == "-" and is_left)):
            return Predicted(self.model, self.role, None, self.first)
        return Predicted(self.model, self.role, self.offset + (step if op == "+" else -step), self.first)

    def as_key(self, frame: Frame, container: Value, span: NodeSpan) -> None:
        if self.role != "names":
            offset = None if self.model.is_overwritten else self.offset
            self.model.look_up(container, offset, self.role == "class", span)

    def parts(self, frame: Frame) -> list[Part]:
        return [Part(self)]

    def unpack(self, frame: Frame, count: int) -> list[Value]:
        if self.role in ("class", "names"):
            return [self] * count
        other = Predicted(self.model, "other", self.offset, self.first)
        last = self._place() if self.role == "ranking" else Predicted(self.model, "class") if count >= 3 else other
        return [*[other] * (count - 1), last]

    def same(self, other: Value) -> bool:
        ours = self.model, self.role, self.offset, self.first
        return isinstance(other, Predicted) and (other.model, other.role, other.offset, other.first) == ours
