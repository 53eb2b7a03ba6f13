"""The training command's `--cfg-options`, parsed as mmengine's DictAction parses them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress

from ....core.values import Entry, Outside, traced
from ....core.workspace.location import Refusal

FLAGS = ("--cfg-options", "--options")


def _split(text: str) -> Iterator[str]:
    depth = start = 0
    for position, char in enumerate(text):
        depth += (char in "([") - (char in ")]")
        if char == "," and not depth:
            yield text[start:position]
            start = position + 1
    if depth:
        raise Refusal(f"--cfg-options: the brackets in {text!r} do not match")
    if text[start:]:
        yield text[start:]


def parse_value(text: str) -> object:
    text = text.strip("'\"").replace(" ", "")
    if text[:1] + text[-1:] in ("()", "[]"):
        items = [parse_value(part) for part in _split(text[1:-1])]
        return tuple(items) if text[0] == "(" else items
    if "," in text and (parts := list(_split(text))) != [text]:
        return [parse_value(part) for part in parts]
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return None if text == "None" else {"true": True, "false": False}.get(text.lower(), text)


def parse_options(pairs: Iterable[str]) -> dict[Hashable, Entry]:
    """The `key=value` words of `--cfg-options`, parsed as mmengine does."""
    options: dict[Hashable, Entry] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise Refusal(f"--cfg-options takes KEY=VALUE pairs, not {pair!r}")
        options[key] = Entry(traced(parse_value(text), Outside(FLAGS[0])))
    return options


def pairs_in(args: Sequence[str]) -> Iterator[str]:
    """The words that belong to `--cfg-options`. The command's other arguments do not bear on classes."""
    inside = False
    for word in args:
        flag, equals, rest = word.partition("=")
        if word.startswith("-"):
            inside = flag in FLAGS or (len(flag) > 4 and FLAGS[0].startswith(flag))  # argparse takes prefixes
            yield from [rest] if inside and equals else []
        elif inside:
            yield word
