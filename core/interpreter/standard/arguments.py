"""argparse. The real parser splits the command line; types and defaults stay traced."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NoReturn

from ...values import (
    Cause,
    Const,
    Entry,
    Map,
    Outside,
    Reason,
    Seq,
    Symbol,
    Unknown,
    UnknownValueError,
    Value,
    items_of,
    plain,
)
from ...workspace.location import Refusal
from ..machine.attributes import change_attribute, find_attribute
from ..machine.objects import Call, Instance, Model, Native, allowing_any
from ..machine.operators import members_of

_FLAG_VALUES = {"store_true": True, "store_false": False}
_ITSELF = "the parser itself"  # no attribute has a space in its name
_WITHOUT_VALUE = (*_FLAG_VALUES, "store_const", "count", "help", "version")


class _QuietParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


class _Parser:
    def __init__(self) -> None:
        self.options: list[Call] = []
        self.defaults: dict[str, Entry] = {}
        self.value = Instance(None, Map())
        methods: dict[str, Model] = {
            "add_argument": allowing_any(self.add_argument),
            "set_defaults": allowing_any(self.set_defaults),
            "add_argument_group": allowing_any(lambda call: self.value),
            "add_mutually_exclusive_group": allowing_any(lambda call: self.value),
            "parse_args": self.parse,
            "parse_known_args": lambda call: Seq([self.parse(call), Unknown("it is left over", call.span)], "tuple"),
        }
        self.value.members.entries.update((name, Entry(Native(model))) for name, model in methods.items())
        self.value.members.rest = Symbol("argparse.ArgumentParser()")
        self.value.members.entries[_ITSELF] = Entry(Const(self))

    def add_argument(self, call: Call) -> Value:
        self.options.append(call)
        return Symbol("argparse.Action()", call.span)

    def set_defaults(self, call: Call) -> Value:
        self.defaults.update(call.kwargs)
        return Const(None)

    def parse(self, call: Call) -> Value:
        words = call.plain(0, "args")
        words = plain(call.machine.library("sys.argv"))[1:] if words is None else words
        parser = _QuietParser(add_help=False, conflict_handler="resolve")
        try:
            names = [_declare(parser, f"option{index}", option) for index, option in enumerate(self.options)]
            given = vars(parser.parse_known_args([str(word) for word in words])[0])
        except (ValueError, TypeError, argparse.ArgumentError) as error:
            return Unknown(f"the script's arguments cannot be parsed: {error}", call.span)
        namespace = call.optional(1, "namespace")
        members = Map({**self.defaults})
        typed: set[str] = set()
        for index, (name, option) in enumerate(zip(names, self.options, strict=True)):
            uses: list[Any] = given.get(f"option{index}") or []
            if not _flag(option).startswith("-"):  # a positional that was left out still counts as one use
                uses = [use for use in uses if use]
            if uses:
                members.entries[name] = Entry(_given_value(call, option, uses))
                typed.add(name)
            elif name not in members.entries:
                members.entries[name] = Entry(_default_value(call, option))
                call.machine.training_switch = call.machine.training_switch or _as_training_switch(option)
        is_new = namespace is None or isinstance(namespace, Const)
        call.machine.parsed = Instance(None, members, call.span) if is_new else _filled(call, members, typed)
        return call.machine.parsed


def _filled(call: Call, members: Map, typed: set[str]) -> Value:
    """The program's own namespace with the options in it. A default does not replace what it has."""
    namespace = call.required(1, "namespace")
    for name, entry in members.entries.items():
        if name in typed or find_attribute(call.frame, namespace, str(name), call.span) is None:
            change_attribute(call.frame, namespace, str(name), entry, call.span)
    return namespace


def _flag(option: Call) -> str:
    flags = [str(plain(flag)) for flag in option.args]
    return next((flag for flag in flags if flag.startswith("--")), flags[0] if flags else "")


def _action(option: Call) -> str | None:
    """None for an action that is a class."""
    action = option.optional(None, "action") or Const("store")
    return str(action.value) if isinstance(action, Const) else None


def _declare(parser: argparse.ArgumentParser, slot: str, option: Call) -> str:
    """Declare the option as never required and keeping each use, and return its name in the namespace."""
    flag = _flag(option)
    count = option.optional(None, "nargs")
    nargs: Any = argparse.REMAINDER if isinstance(count, Symbol) else option.plain(None, "nargs")
    if not flag.startswith("-"):
        parser.add_argument(slot, action="append", nargs="?" if nargs is None else "*" if nargs == "+" else nargs)
    elif _action(option) in _WITHOUT_VALUE:
        parser.add_argument(*map(plain, option.args), dest=slot, action="append_const", const=[])
    else:
        parser.add_argument(*map(plain, option.args), dest=slot, action="append", nargs=nargs)
    return str(option.plain(None, "dest") or (flag.lstrip("-").replace("-", "_") if flag.startswith("-") else flag))


def _converted(call: Call, option: Call, text: Const) -> Value:
    convert = option.optional(None, "type")
    if convert is None or (isinstance(convert, Symbol) and convert.name == "builtins.str"):
        return text
    return call.invoke(convert, text)


def _refuse_other_choice(option: Call, word: object) -> None:
    with suppress(UnknownValueError):
        choices = [str(choice) for choice in items_of(option.plain(None, "choices")) or ()]
        convert = option.optional(None, "type")
        is_text = convert is None or getattr(convert, "name", "") == "builtins.str"
        if choices and is_text and isinstance(word, str) and word not in choices:
            raise Refusal(f"{_flag(option)} takes {' or '.join(choices)}, but not {word}", option.span.locate())


def _given_value(call: Call, option: Call, uses: list[Any]) -> Value:
    action, flag = _action(option), _flag(option)
    origin = Outside(flag if flag.startswith("-") else "the command line")

    def convert(use: str | list[str] | None) -> Value:
        if isinstance(use, list):
            return Seq([convert(word) for word in use], "list", origin)
        if use is None:
            return option.optional(None, "const") or Const(None, origin)
        return _converted(call, option, Const(use, origin))

    if action in _FLAG_VALUES:
        return Const(_FLAG_VALUES[action], origin)
    if action == "store_const":
        return convert(None)
    if action == "store":
        _refuse_other_choice(option, uses[-1])
        return convert(uses[-1])
    if action == "append" and option.optional(None, "default") is None:
        return Seq([convert(use) for use in uses], "list", origin)
    custom = option.optional(None, "action")
    if isinstance(custom, Symbol) and call.machine.model_for(custom.name):
        return call.invoke(custom, *map(convert, uses))  # an adapter's model of the action, given each use
    raise UnknownValueError(Unknown(f"the action of {origin.name} is not followed", option.span))


def _as_training_switch(option: Call) -> str | None:
    """The word that turns an option such as `--train` on."""
    flag = _flag(option)
    if flag not in ("--train", "--do_train", "--do-train"):
        return None
    is_truth = getattr(option.optional(None, "type"), "name", "") == "builtins.bool"
    return flag if _action(option) == "store_true" else f"{flag}=True" if is_truth else None


def _default_value(call: Call, option: Call) -> Value:
    flag, default = _flag(option), option.optional(None, "default")
    if default is None:
        if (action := _action(option)) in _FLAG_VALUES:
            return Const(not _FLAG_VALUES[action], option.span)
        count = option.optional(None, "nargs")
        if flag.startswith("-") and not option.plain(None, "required"):
            return Const(None, option.span)
        if (
            not flag.startswith("-")
            and count
            and (isinstance(count, Symbol) or plain(count) in ("?", "*", argparse.REMAINDER))
        ):
            return Const(None, option.span) if isinstance(count, Const) and count.value == "?" else Seq([])
        reason = Reason(f"the script needs its argument {flag}; give it after --", Cause.MISSING_ARGUMENT, flag)
        return Unknown(reason, option.span)
    if isinstance(default, Const) and isinstance(default.value, str):
        default = _converted(call, option, default)
    default.variable = default.variable or f"the default of {flag}"
    return default


def parser_of(options: list[Call]) -> _Parser:
    """An argparse parser that has had these `add_argument` calls."""
    parser = _Parser()
    parser.options = options
    return parser


def parser_with(call: Call, options: Mapping[str, Mapping[str, object]]) -> Value:
    """A parser that a library has already given these options."""
    parser = _Parser()
    for flag, keywords in options.items():
        kwargs = {name: Entry(Const(value)) for name, value in keywords.items()}
        parser.add_argument(Call(call.frame, call.span, [Const(flag)], kwargs))
    return parser.value


def _new_parser(call: Call) -> Value:
    call.allow("prog usage description epilog", 0)
    call.allow("formatter_class add_help allow_abbrev conflict_handler exit_on_error fromfile_prefix_chars")
    parser = _Parser()
    for given in members_of(call.frame, call.optional(None, "parents") or Seq([])):
        parent = getattr(given.members.get(_ITSELF), "value", None) if isinstance(given, Instance) else None
        if not isinstance(parent, _Parser):
            raise UnknownValueError(Unknown("a parent of this parser is not known", call.span))
        parser.options += parent.options
        parser.defaults |= parent.defaults
    return parser.value


MODELS: dict[str, Model] = {"argparse.ArgumentParser": _new_parser}
