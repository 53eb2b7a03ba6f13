"""Libraries that call a script's main function with arguments from the command line."""

from __future__ import annotations

from contextlib import suppress

from ...python.syntax import literal
from ...values import Const, Entry, Map, Outside, Unknown, Value, plain
from ..machine.objects import Call, Function, Instance, Model, Native, allowing_any
from .arguments import parser_of

_CLICK_KEYWORDS = ("default", "type", "required")


def _literal(text: str) -> Value:
    with suppress(ValueError):
        if isinstance(value := literal(text), int | float):
            return Const(value, Outside("the command line"))
    return Const(text, Outside("the command line"))


def _by_signature(call: Call) -> Value:
    """fire and typer: `--name value` for any parameter, and the others in turn."""
    main = call.optional(0)
    if not isinstance(main, Function):
        return Unknown("it is not known which function the command line calls", call.span)
    words = [part for word in plain(call.machine.library("sys.argv"))[1:] for part in word.split("=", 1)]
    given: dict[str, Entry] = {}
    free = iter(main.parameters())
    while words:
        word = words.pop(0)
        if not word.startswith("--"):
            given[next(free, "")] = Entry(_literal(word))
        else:
            has_value = words and not words[0].startswith("--")
            given[word[2:].replace("-", "_")] = Entry(_literal(words.pop(0) if has_value else "True"))
    for name in main.parameters():
        if name not in given and name not in main.defaults:
            given[name] = Entry(Unknown(f"the script needs its argument {name}; give it after --", main.origin))
    known = {name: given[name] for name in main.parameters() if name in given}
    return call.machine.call(main, Call(call.frame, call.span, [], known))


def _as_argparse(option: Call) -> Call:
    flags = [Const(str(plain(flag)).partition("/")[0]) for flag in option.args if str(plain(flag)).startswith("-")]
    names = [flag for flag in option.args if not str(plain(flag)).startswith("-")]
    kwargs = {name: entry for name, entry in option.kwargs.items() if name in _CLICK_KEYWORDS}
    if getattr(option.optional(None, "type"), "name", "") not in ("builtins.int", "builtins.float"):
        is_number = type(getattr(option.optional(None, "default"), "value", None)) is int
        kwargs["type"] = Entry(option.machine.library("builtins.int" if is_number else "builtins.str"))
    if "is_flag" in option.kwargs:
        kwargs = {"action": Entry(Const("store_true"))}
    kwargs |= {"dest": Entry(names[0])} if flags and names else {}
    return Call(option.frame, option.span, [*flags] or names, kwargs)


class _ClickOptions(list[Call]):
    """The options that were declared since the last command."""


def _declared(call: Call) -> list[Call]:
    return call.machine.state(_ClickOptions)


def _click_option(option: Call) -> Value:
    option.allow("help show_default is_flag default type required metavar hidden prompt")
    for position in range(len(option.args)):
        option.optional(position)  # its names

    def decorate(call: Call) -> Value:
        _declared(call).insert(0, _as_argparse(option))
        return call.required(0)

    return Native(decorate)


def _click_command(making: Call) -> Value:
    """It takes the options that were declared since the last command."""

    making.allow("name help short_help epilog context_settings")

    def decorate(call: Call) -> Value:
        main, options = call.required(0), list(_declared(call))
        _declared(call).clear()

        def run(later: Call) -> Value:
            parsed = parser_of(options).parse(Call(later.frame, later.span))
            given = parsed.members if isinstance(parsed, Instance) else Map()
            kwargs = {str(name): entry for name, entry in given.entries.items()}
            rest = parsed if isinstance(parsed, Unknown) else None
            return later.machine.call(main, Call(later.frame, later.span, [], kwargs, rest))

        return Native(run)

    return decorate(making) if isinstance(making.optional(0), Function) else Native(decorate)


def _hydra_main(making: Call) -> Value:
    def decorate(call: Call) -> Value:
        config = Unknown("it comes from Hydra's config", making.span)
        return Native(lambda later: later.invoke(call.required(0), config))

    return Native(decorate)


MODELS: dict[str, Model] = {
    "fire.Fire": _by_signature,
    "typer.run": _by_signature,
    "click.command": _click_command,
    "click.option": _click_option,
    "click.argument": _click_option,
    "absl.app.run": lambda call: call.invoke(call.required(0), call.machine.library("sys.argv")),
    "hydra.main": allowing_any(_hydra_main),  # the whole config is unknown
}
