"""The mappings in which samples travel, and the collators that join them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from ....core.interpreter.modelling import Call, Model, Part, Record, allowing_any, any_of, parts_of
from ....core.values import Entry, Map, Seq, Symbol, Value
from ...shared.labels.symbol import Label


class Batch(Record):
    """What a processor or a tokenizer returns."""

    __slots__ = ()
    methods: ClassVar[Mapping[str, Model]] = dict.fromkeys(
        ("to", "convert_to_tensors"), allowing_any(lambda call: call.args[0])
    )


def batch_of(call: Call, others: str, **fields: Value) -> Batch:
    """A batch with these fields, and with a tensor under each of the `others`."""
    tensors = {name: Entry(Symbol("torch.Tensor()", call.span)) for name in others.split()}
    return Batch({**tensors, **{name: Entry(value) for name, value in fields.items()}}, call.span)


def one_item(call: Call, value: Value) -> Value:
    """What stands for every item of a list. Any other value is itself."""
    if isinstance(value, Label):
        return value
    listed = [Part(item) for item in value.items] if isinstance(value, Seq) and not value.lost else []
    parts = parts_of(call.frame, value) or listed
    return any_of(call.frame, parts) if parts else value


def collated(call: Call) -> Value:
    """The model of the library's collators, which pass `label` and `label_ids` on as `labels`."""
    call.allow("return_tensors", 1)
    sample = one_item(call, call.required(0, "features"))
    if not isinstance(sample, Map):
        return sample
    batch = Batch({**sample.entries}, call.span)
    batch.rest = sample.rest
    for name in ("label", "label_ids"):
        if entry := batch.entries.pop(name, None):
            batch.entries.setdefault("labels", entry)
    return batch


def tokenized(call: Call) -> Value:
    """The model of calling a tokenizer. It makes labels only of a `text_target`."""
    call.allow("text text_pair", 0)
    call.allow(" ".join(name for name in call.kwargs if "target" not in name and "label" not in name))
    return batch_of(call, "input_ids attention_mask token_type_ids")
