"""The patterns of a `match` statement."""

from __future__ import annotations

import ast

from ...values import Const, Entry, Unknown, Value
from .expressions import evaluate
from .heap import mutable_among
from .objects import Frame
from .operators import truth


def _equals(subject: Value, wanted: Value) -> bool | None:
    return subject.value == wanted.value if isinstance(subject, Const) and isinstance(wanted, Const) else None


def _fits(frame: Frame, pattern: ast.pattern, subject: Value) -> bool | None:
    match pattern:
        case ast.MatchValue(value=written):
            return _equals(subject, evaluate(frame, written))
        case ast.MatchSingleton(value=wanted):
            return subject.value is wanted if isinstance(subject, Const) else None
        case ast.MatchOr(patterns=options):
            outcomes = [_fits(frame, option, subject) for option in options]
            return True if any(outcomes) else None if None in outcomes else False
        case ast.MatchAs(pattern=inner, name=name):
            holds = True if inner is None else _fits(frame, inner, subject)
            if name and holds is not False:
                frame.bind(name, Entry(subject))
            return holds
        case _:
            part = Unknown("this kind of pattern is not followed", subject.origin, mutable_among([subject]))
            captures = (getattr(node, "name", None) or getattr(node, "rest", None) for node in ast.walk(pattern))
            for name in filter(None, captures):
                frame.bind(name, Entry(part))
            return None


def matches(frame: Frame, case: ast.match_case, subject: Value) -> bool | None:
    """Whether a case is taken, or None if that cannot be told. Its names are bound."""
    fits = _fits(frame, case.pattern, subject)
    if fits is False or case.guard is None:
        return fits
    holds = truth(evaluate(frame, case.guard))
    return holds if fits or holds is False else None
