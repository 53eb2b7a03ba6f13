"""The interpreter's front door: all that an adapter needs to describe a library and read a program with it.

A model is a function from a `Call` to a traced value. Models go into a `Library`, and libraries into a `Program`:

    def note_training(call: Call) -> Value:
        counts.append(call.entry(0, "num_classes"))
        return Symbol("tagger.result()", call.span)

    Program(request, [Library(["tagger"], {"tagger.*.train": note_training})]).run(request.args)

A model allows; it does not ignore. An argument that it neither asks for nor names in `call.allow` makes its result
unknown or, if it has none, the reading incomplete. Models that must tell each other something keep it in
`call.machine.state(SomeClass)`.
"""

from __future__ import annotations

from .machine.attributes import get_attribute
from .machine.groups import GroupId
from .machine.heap import reachable
from .machine.imports import MAX_DEPTH, find_definition
from .machine.interpreter import Interpreter
from .machine.iteration import parts_drawn
from .machine.library import Dispatch, Library, models_in
from .machine.methods import entries_of, map_mutator, shallow_copy
from .machine.objects import (
    BinaryFile,
    Bound,
    Call,
    Class,
    DefaultMap,
    FieldTuple,
    Frame,
    Function,
    Instance,
    Model,
    Module,
    Native,
    OpenFile,
    Positions,
    Raised,
    Record,
    Sink,
    allowing,
    allowing_any,
    special_method,
    strings_in,
)
from .machine.operators import key_of, members_of, store
from .machine.options import options_of
from .machine.symbolic import Many, Part, Proxy, any_of, many, parts_of, proxy_of
from .standard import STANDARD_MODELS
from .standard.arguments import parser_with
from .standard.copying import deep_copy
from .standard.documents import CocoDocument, coco_document, dumped_document
from .standard.filesystem import path_argument, read_source, written_text
from .standard.shell import ShellCommand, written_files

__all__ = [
    "MAX_DEPTH",
    "STANDARD_MODELS",
    "BinaryFile",
    "Bound",
    "Call",
    "Class",
    "CocoDocument",
    "DefaultMap",
    "Dispatch",
    "FieldTuple",
    "Frame",
    "Function",
    "GroupId",
    "Instance",
    "Interpreter",
    "Library",
    "Many",
    "Model",
    "Module",
    "Native",
    "OpenFile",
    "Part",
    "Positions",
    "Proxy",
    "Raised",
    "Record",
    "ShellCommand",
    "Sink",
    "allowing",
    "allowing_any",
    "any_of",
    "coco_document",
    "deep_copy",
    "dumped_document",
    "entries_of",
    "find_definition",
    "get_attribute",
    "key_of",
    "many",
    "map_mutator",
    "members_of",
    "models_in",
    "options_of",
    "parser_with",
    "parts_drawn",
    "parts_of",
    "path_argument",
    "proxy_of",
    "reachable",
    "read_source",
    "shallow_copy",
    "special_method",
    "store",
    "strings_in",
    "written_files",
    "written_text",
]
