"""The names and descriptions of all rules."""

from __future__ import annotations

from ..adapters import every_adapter
from ..core.rules import SHARED_RULES
from ..core.workspace.location import Refusal


def rules() -> dict[str, str]:
    """Each rule's description by name: a one-line summary, then paragraphs."""
    every = [*SHARED_RULES, *(rule for adapter in every_adapter() for rule in adapter.rules)]
    return {rule.name: rule.description for rule in sorted(every, key=lambda rule: rule.name)}


def describe_rule(name: str) -> str:
    """A rule's manual page. Raises Refusal if there is no such rule."""
    known = rules()
    if name not in known:
        import difflib

        near = difflib.get_close_matches(name, known, n=1)
        hint = f"did you mean {near[0]}?" if near else "`adapt rule` lists them all"
        raise Refusal(f"there is no rule {name!r}; {hint}")
    return known[name]
