"""A saved model, and everything that a program gets out of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ....core.interpreter.modelling import Call, Frame, Part, Proxy
from ....core.python.source import NodeSpan
from ....core.python.syntax import Operator
from ....core.values import Const, Map, Seq, Unknown, Value

Role = Literal["class", "ranking", "names", "other"]
"""A class's index; the values and indices that `max` gives; the model's own names; anything else."""

_CLASS_WORDS = "cls label labels pred_classes category_id class_id class_ids top1 top5 indices argmax argsort".split()
_RANKING_WORDS = ("max", "topk", "sort")
_NAME_WORDS = "names class_names id2label classes CLASSES class_to_idx idx_to_class label_names".split()
_DRAWING_WORDS = "plot show save save_crop render summary verbose to_json show_result pandas print".split()
"""With these, a result names its classes by itself."""
_KEEPING_WORDS = (
    "int long float item cpu cuda to numpy detach tolist data astype type squeeze flatten view reshape clone copy "
    "array asarray unique list tuple set sorted cat concatenate"
).split()
_LAST_COLUMNS = (-1, 5)
"""Where a row of a detector's boxes has its class."""


class Lookup(NamedTuple):
    """A list or dict of the program's, indexed by a prediction plus `offset`, which is None if it is not known."""

    container: Value
    names: dict[int, str]
    """As they were at that moment."""
    offset: int | None
    is_by_class: bool
    span: NodeSpan


def written_names(container: Value) -> dict[int, str]:
    """The texts of a list, or of a dict by number. Empty for anything else."""
    pairs: list[tuple[object, Value]] = []
    if isinstance(container, Seq) and container.ordered and not container.lost:
        pairs = list(enumerate(container.items))
    elif isinstance(container, Map) and not container.rest:
        pairs = [(key, entry.value) for key, entry in container.entries.items()]
    names = {key: item.value for key, item in pairs if type(key) is int and isinstance(item, Const)}
    return names if len(names) == len(pairs) and all(isinstance(name, str) for name in names.values()) else {}


@dataclass(eq=False)
class LoadedModel:
    """One model that the program loads, and what it does with the predictions."""

    span: NodeSpan
    path: Value | None
    folder: str
    path_setting: str = ""
    """The attribute of a config object to which the path is assigned."""
    lookups: list[Lookup] = field(default_factory=list[Lookup])
    uses_own_names: bool = False
    selects_classes: bool = False
    """The program treats some classes apart from the others."""

    def look_up(self, container: Value | None, offset: int | None, is_by_class: bool, span: NodeSpan) -> None:
        if isinstance(container, Seq | Map):
            self.lookups.append(Lookup(container, written_names(container), offset, is_by_class, span))


class Predicted(Proxy):
    """Anything that comes from a loaded model. It follows every operation, and keeps only what bears on classes."""

    __slots__ = ("model", "offset", "role", "word")

    def __init__(self, model: LoadedModel, role: Role = "other", offset: int | None = 0, word: str = "") -> None:
        super().__init__("it comes from a saved model, which is not run", model.span)
        self.model, self.offset, self.word = model, offset, word
        self.role: Role = role

    def after(self, word: str) -> Predicted:
        """What an attribute, a key or a function of this name gives."""
        self.model.uses_own_names |= word in _DRAWING_WORDS
        if word in _KEEPING_WORDS or self.role == "names":
            return Predicted(self.model, self.role, self.offset, word)
        if word in _CLASS_WORDS or word in _RANKING_WORDS:
            return Predicted(self.model, "class" if word in _CLASS_WORDS else "ranking", 0, word)
        offset = None if self.role == "class" else self.offset
        return Predicted(self.model, "names" if word in _NAME_WORDS else "other", offset, word)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value:
        return self.after(name)

    def call(self, call: Call) -> Value:
        self.model.selects_classes |= "classes" in call.kwargs
        return self

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        self.model.uses_own_names |= self.role == "names"
        last = index.items[-1] if isinstance(index, Seq) and index.items else index
        key = last.value if isinstance(last, Const) else None
        if isinstance(key, str):
            return self.after(key)
        if self.role == "ranking":
            return Predicted(self.model, "class" if key in (1, -1) else "other")
        return Predicted(self.model, "class") if self.role == "other" and key in _LAST_COLUMNS else self

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        if isinstance(key, Const) and key.value == self.model.path_setting:
            self.model.path, self.model.span, self.model.folder = value, span, frame.machine.folder
        elif isinstance(key, Const) and key.value in _NAME_WORDS:
            self.model.look_up(value, 0, True, span)
        return True

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value:
        if op not in ("+", "-", "*", "/", "//", "%"):
            self.model.selects_classes |= self.role == "class"
            return Unknown(self.reason, span)
        step = other.value if isinstance(other, Const) and type(other.value) is int else None
        if step is None or self.offset is None or not (op == "+" or (op == "-" and is_left)):
            return Predicted(self.model, self.role, None)
        return Predicted(self.model, self.role, self.offset + (step if op == "+" else -step))

    def as_key(self, frame: Frame, container: Value, span: NodeSpan) -> None:
        self.model.look_up(container, self.offset, self.role == "class", span)

    def parts(self, frame: Frame) -> list[Part]:
        return [Part(self)]

    def unpack(self, frame: Frame, count: int) -> list[Value]:
        if self.role in ("class", "names"):
            return [self] * count
        is_class_last = self.role == "ranking" or count >= 3
        return [*[Predicted(self.model)] * (count - 1), Predicted(self.model, "class" if is_class_last else "other")]

    def same(self, other: Value) -> bool:
        ours = self.model, self.role, self.offset
        return isinstance(other, Predicted) and (other.model, other.role, other.offset) == ours
