"""The parts of the standard library that run code, or change values, which the program names only in strings."""

from __future__ import annotations

import re

from ...values import Const, Unknown, UnknownValueError, Value
from ..machine.escape import escape
from ..machine.objects import Call, Model, Native, allowing_any

_IN_PLACE = "iadd isub imul ior iand ixor iconcat"


def _import_module(call: Call) -> Value:
    name, package = str(call.plain(0, "name")), call.plain(1, "package")
    if name.startswith(".."):
        raise UnknownValueError(Unknown("this relative import is not followed", call.span))
    return call.machine.import_module(f"{package}{name}" if name.startswith(".") else name, call.span)


def _import_package(call: Call) -> Value:
    """`__import__` gives the top package, unless it is asked for members."""
    name = str(call.plain(0, "name"))
    module = call.machine.import_module(name, call.span)
    return module if call.plain(3, "fromlist") else call.machine.import_module(name.partition(".")[0], call.span)


def _exec(call: Call) -> Value:
    doubt = Unknown("code in a string may change it", call.span)
    call.machine.invalidate_reachable([*(frame.scope for frame in call.frame.chain()), *call.values()], doubt)
    return doubt


def _eval(call: Call) -> Value:
    doubt, code = Unknown("code in a string is not followed", call.span), call.required(0)
    if not isinstance(code, Const) or "(" not in str(code.value):
        return doubt
    words = re.findall(r"[^\W\d]\w*", str(code.value))
    return escape(call.frame, map(call.frame.lookup, words), doubt, words)


def _changing_any_module(what: str) -> Model:
    def model(call: Call) -> Value:
        doubt = Unknown(f"{what} is not followed", call.span)
        call.machine.note_gap(doubt)
        return escape(call.frame, [*call.machine.modules.values(), *call.values()], doubt)

    return model


def _in_place(call: Call) -> Value:
    return escape(call.frame, call.args[:1], Unknown("it is changed in place here", call.span))


def _method_caller(call: Call) -> Value:
    name, doubt = str(call.plain(0)), Unknown("what methodcaller() calls is not followed", call.span)
    return Native(allowing_any(lambda later: escape(later.frame, later.values(), doubt, [name])))


_MODELS: dict[str, Model] = {
    "builtins.exec": _exec,
    "builtins.eval": _eval,
    "builtins.__import__": _import_package,
    "importlib.import_module": _import_module,
    **dict.fromkeys(("runpy.run_path", "runpy.run_module"), _changing_any_module("the program that runpy starts")),
    **{f"unittest.mock.patch{kind}": _changing_any_module("a patch") for kind in ("", ".object", ".dict", ".multiple")},
    **{f"operator.{name}": _in_place for name in _IN_PLACE.split()},
    "operator.methodcaller": _method_caller,
}
MODELS = {name: allowing_any(model) for name, model in _MODELS.items()}
