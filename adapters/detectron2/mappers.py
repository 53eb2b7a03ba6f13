"""Whether a data loader's mapper leaves the labels alone."""

from __future__ import annotations

from ...core.census import Place
from ...core.interpreter.modelling import (
    Call,
    Class,
    Function,
    Instance,
    Library,
    Model,
    allowing_any,
    members_of,
    models_in,
    strings_in,
)
from ...core.interpreter.program import Program
from ...core.values import Const, Entry, Map, Seq, Symbol, Unknown, Value, child, descend

LABEL_WORDS = frozenset({"category_id", "gt_classes", "sem_seg"})


def _user_code(program: Program, mapper: Value) -> tuple[list[Class], list[Function]]:
    """The classes and functions that a mapper could call."""
    scopes = [program.scope, *(module.members for module in program.machine.modules.values())]
    values = [mapper, *(entry.value for scope in scopes for entry in scope.entries.values())]
    classes = [value for value in (*values, getattr(mapper, "cls", None)) if isinstance(value, Class)]
    values += [entry.value for cls in classes for entry in cls.members.entries.values()]
    beside = (value.closure.scope.entries.values() for value in values if isinstance(value, Function))
    values += [entry.value for entries in list(beside)[:1] for entry in entries]  # a config's own functions
    return classes, [value for value in values if isinstance(value, Function)]


def keeps_labels(program: Program, mapper: Value | None) -> bool:
    """Whether a mapper certainly leaves the labels alone. It may call any of the user's code, so none may name one."""
    if mapper is None or (isinstance(mapper, Const) and mapper.value is None):
        return True
    name = mapper.name if isinstance(mapper, Symbol) else ""
    if name.startswith("detectron2."):
        return True
    classes, functions = _user_code(program, mapper)
    is_users = isinstance(mapper, Function | Instance | Class) or any(name == f"{cls.name}()" for cls in classes)
    words = {word for function in functions for word in function.words()}.union(strings_in(mapper))
    return is_users and words.isdisjoint(LABEL_WORDS)


def lazy_mapper_doubt(program: Program, tree: Map) -> Unknown | None:
    """Why the training loader of a LazyConfig may change the labels, if it may."""
    loader = descend(tree, ("dataloader", "train"))
    mapper = child(loader, "mapper")
    mapper = None if isinstance(mapper, Map) and "_target_" not in mapper.entries else mapper
    target = child(mapper, "_target_") if isinstance(mapper, Map) else mapper
    if isinstance(target, Const) and isinstance(target.value, str):
        target = Symbol(target.value) if target.origin else None  # without an origin, it is from the table of the zoo
    if not isinstance(loader, Map) or "mapper" not in loader.entries or keeps_labels(program, target):
        return None
    return Unknown("your own mapper may change them", mapper and mapper.origin)


def _as_instances(call: Call) -> Value:
    labels = [child(annotation, "category_id") for annotation in members_of(call.frame, call.required(0, "annos"))]
    members = Map({"gt_classes": Entry(labels[0])} if len(labels) == 1 and labels[0] else {})
    members.rest = Symbol("detectron2.Instances()", call.span)
    return Instance(None, members, call.span)


def shift_by_mapper(program: Program, mapper: Value) -> int | None:
    """The number that a mapper adds to the index of each box. None if it may do anything else to them."""
    from ..shared.labels.routes import Literals, Route
    from ..shared.labels.steps import total_shift
    from ..shared.labels.symbol import Label
    from ..shared.own_loader import follow

    source = Literals((), Place(program.path))

    def load(call: Call) -> Value:
        annotation = Map({"category_id": Entry(Label(Route(source), None)), "iscrowd": Entry(Const(0))})
        record = Map({"annotations": Entry(Seq([annotation]))})
        annotation.rest = record.rest = Symbol("detectron2.field()")
        return call.invoke(mapper, record)

    models: dict[str, Model] = {
        "transform_instance_annotations": lambda call: call.required(0, "annotation"),
        "filter_empty_instances": lambda call: call.required(0, "instances"),
        "annotations_to_instances": _as_instances,
    }
    library = Library(models=models_in(["detectron2"], {name: allowing_any(model) for name, model in models.items()}))
    route = follow(program.machine, load, ("instances", "gt_classes"), None, library)
    return total_shift(route) if isinstance(route, Route) and route.source == source else None
