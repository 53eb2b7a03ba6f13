"""TrainingArguments, and the parser that fills dataclasses from the command line."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

from ....core.interpreter.modelling import Call, Class, Instance, Native, get_attribute, members_of, parser_with
from ....core.values import Const, Entry, Map, Seq, Symbol, Unknown, Value, plain
from ...shared.loaders.stand_ins import put, stock_class

_SWITCHES = ("do_train", "do_eval", "do_predict", "overwrite_output_dir", "push_to_hub")
_FIELDS = {"output_dir": "str", "resume_from_checkpoint": "str", **dict.fromkeys(_SWITCHES, "bool")}
"""Those of TrainingArguments on which scripts branch."""


def _keep_arguments(arguments: Instance, call: Call) -> None:
    """None of them changes a label."""
    call.allow_any()
    put(call, arguments, **{name: call.rest or Const(False if name in _SWITCHES else None) for name in _FIELDS})
    put(call, arguments, output_dir=call.optional(0, "output_dir") or Const("trainer_output"))
    put(call, arguments, **{name: entry.value for name, entry in call.kwargs.items()})


TRAINING_ARGUMENTS = stock_class("TrainingArguments", "transformers.TrainingArguments", {"__init__": _keep_arguments})


def _fields_of(cls: Value) -> dict[str, str]:
    """Each field's name with the text of its type."""
    fields: dict[str, str] = {}
    for ancestor in reversed(cls.lineage) if isinstance(cls, Class) else ():
        own = ancestor.members.get("__annotations__") if isinstance(ancestor, Class) else None
        fields |= _FIELDS if ancestor is TRAINING_ARGUMENTS else plain(own) if own else {}
    return fields


def _typed(call: Call, given: Value, kind: str) -> Value:
    if not isinstance(given, Const) or not isinstance(given.value, str):
        return given
    if re.search(r"(?i)\b(list|dict|tuple)\b", kind):
        return Unknown("an option with several values is not followed", given.origin)
    if re.search(r"\bbool\b", kind):
        return Const(given.value.lower() in ("yes", "true", "t", "y", "1"), given.origin)
    number = re.search(r"\b(int|float)\b", kind)
    return call.invoke(Symbol(f"builtins.{number[1]}"), given) if number else given


def _filled(call: Call, cls: Value, parsed: Instance) -> Value:
    given: dict[str, Entry] = {}
    for name, kind in _fields_of(cls).items():
        value = parsed.members.get(name) or Const(None)
        if not (isinstance(value, Const) and value.value is None):
            given[name] = Entry(_typed(call, value, kind))
        elif isinstance(cls, Class) and cls.find(name) is None:
            given[name] = Entry(Unknown(f"the script needs its argument --{name}; give it after --", cls.origin))
    return call.machine.call(cls, Call(call.frame, call.span, [], given))


def _parse(classes: list[Value], call: Call) -> Value:
    call.allow("look_for_args_file")
    options: dict[str, dict[str, Any]] = {}
    for name, kind in (field for cls in classes for field in _fields_of(cls).items()):
        spellings = dict.fromkeys([name, name.replace("_", "-")])
        options |= {
            f"--{one}": {"dest": name, "nargs": "?", "const": "true" if "bool" in kind else None} for one in spellings
        }
    parsed = call.invoke(get_attribute(call.frame, parser_with(call, options), "parse_args", call.span))
    if not isinstance(parsed, Instance):
        return parsed
    if getattr(parsed.members.get("do_train"), "value", True) is None:
        call.machine.training_switch = "--do_train"
    return Seq([_filled(call, cls, parsed) for cls in classes], "tuple", call.span)


def argument_parser(call: Call) -> Value:
    """The model of HfArgumentParser."""
    given = call.required(0, "dataclass_types")
    classes = members_of(call.frame, given) if isinstance(given, Seq) else [given]
    members = Map({"parse_args_into_dataclasses": Entry(Native(partial(_parse, classes)))})
    members.rest = Symbol("transformers.HfArgumentParser()", call.span)
    return Instance(None, members, call.span)
