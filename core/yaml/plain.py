"""Small JSON and YAML documents, as plain data."""

from __future__ import annotations

import json

from ..workspace.location import Location, Refusal, display_path
from ..workspace.source import Source
from .reader import parse_yaml, safe_loader


def parse_data(text: str, language: str, path: str | None = None) -> object:
    """The plain data in a text. `language` is "json" or "yaml". YAML tags that would build objects are refused."""
    try:
        return json.loads(text) if language == "json" else _parse_yaml(text, path)
    except json.JSONDecodeError as error:
        problem, line = error.msg, error.lineno
    except (ValueError, RecursionError) as error:
        problem, line = " ".join(str(error).split()), None
    raise Refusal(
        f"this is not valid {language.upper()}: {problem}", Location(display_path(path), line) if path else None
    )


def _parse_yaml(text: str, path: str | None) -> object:
    import yaml

    parse_yaml(Source(path or "<text>", text.encode(errors="surrogateescape")))  # it holds the limits
    try:
        return yaml.load(text, safe_loader(text))
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None
