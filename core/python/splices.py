"""Ways to change one thing in Python source and leave the rest as it was typed.

Each gives a proposal. The caller reads the result back, and keeps the proposal only if it did what was meant.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import takewhile
from typing import cast

from ..values import Const, Entry, Seq, Sum, Value, items_of
from ..workspace.source import Edit, Source, Span, Splice
from .brackets import Brackets, brackets, comments
from .render import INDENT, WIDTH, is_name, render
from .source import NodeSpan, PythonSource

_NOT_SPACE = re.compile(r"\S")


def _indent_at(source: Source, offset: int) -> str:
    start, end = source.line_bounds(offset)
    text = _NOT_SPACE.search(source.text, start, end)
    return source.text[start : text.start() if text else end]


def _column(source: Source, offset: int) -> int:
    return offset - source.line_bounds(offset)[0]


def _starts_line(source: Source, offset: int) -> bool:
    return len(_indent_at(source, offset)) == _column(source, offset)


def _as_lines(remarks: list[str], indent: str) -> str:
    return "".join(f"{remark}\n{indent}" for remark in remarks)


def replace(span: Span, value: object) -> Edit:
    """Comments inside the old expression move to the start of the new one."""
    source, (start, end) = span.source, span.bounds
    indent = _indent_at(source, start)
    code = render(value, source, indent, _column(source, start))
    if remarks := comments(span, start, end):
        code = code if code[0] in "([{" else f"({code})"
        code = f"{code[0]}\n{indent}{INDENT}{_as_lines(remarks, indent + INDENT)}{code[1:].lstrip()}"
    return Edit(source, [Splice(start, end, code)])


def rewrites(old: Value, new: object, counts_background: bool = False) -> Iterator[Edit]:
    """Changes to the place where a value was written, the smallest first."""
    span = old.origin
    if isinstance(old, Seq) and isinstance(new, list | tuple) and not old.lost:
        items = list(cast("Sequence[object]", new))
        new = items if old.kind == "list" else tuple(items)
        yield from _item_edits(old, items)
    if not isinstance(span, NodeSpan) or not isinstance(span.node, ast.expr):
        return
    new = cast("object", new)
    yield from _parts_of_expression(span, new)
    if type(new) is int:
        yield from _number_edits(old, span, new, counts_background)
    if isinstance(old, Const) and isinstance(new, tuple):
        yield from _tuple_edits(old, span, cast("tuple[object, ...]", new))
    yield replace(span, cast("object", new))


def _parts_of_expression(span: NodeSpan, new: object) -> Iterator[Edit]:
    """Keep only a part: `(x,)` becomes `x`, and `len(classes) + 1` becomes `len(classes)` and not a bare number."""
    node = span.node
    if isinstance(node, ast.Tuple) and len(node.elts) == 1 and not isinstance(new, list | tuple):
        yield _edit_to(span, span.part(node.elts[0]).text)
    if isinstance(node, ast.BinOp) and isinstance(new, int):
        for operand in (node.left, node.right):
            if not isinstance(operand, ast.Constant):
                yield _edit_to(span, span.part(operand).text)


def _number_edits(old: Value, span: NodeSpan, new: int, counts_background: bool) -> Iterator[Edit]:
    if isinstance(span.node, ast.Constant) and isinstance(span.node.value, str):
        yield replace(span, str(new))  # a number that the program parses from text
    if isinstance(old, Const) and type(old.value) is int:
        yield from _adjustments(old, span, new - old.value, counts_background)


def _tuple_edits(old: Const, span: NodeSpan, new: tuple[object, ...]) -> Iterator[Edit]:
    """Turn a single value into a tuple, within its own parentheses if it has any: `("cat")` lacks only a comma."""
    is_only_wrapped = new == (old.value,)
    if _is_parenthesised(span):
        if is_only_wrapped:
            yield Edit(span.source, [Splice(span.bounds[1], span.bounds[1], ",")])
        yield _edit_to(span, render(list(new), span.source)[1:-1])
    elif is_only_wrapped:
        yield _edit_to(span, f"({span.text},)")


def _edit_to(span: Span, code: str) -> Edit:
    return Edit(span.source, [span.replaced_by(code)])


def _adjustments(old: Const, span: NodeSpan, difference: int, counts_background: bool) -> Iterator[Edit]:
    """Keep the reasoning: `3 + 1` becomes `5 + 1`, and `len(classes)` becomes `len(classes) + 1`."""
    if isinstance(old, Sum):
        for term in sorted(old.terms, key=lambda term: -term.value):
            if isinstance(term.origin, NodeSpan) and isinstance(term.origin.node, ast.Constant):
                yield replace(term.origin, term.value + difference)
                return
    if counts_background and difference == 1 and isinstance(span.node, ast.Call) and span.text.startswith("len("):
        yield Edit(span.source, [span.replaced_by(f"{span.text} + 1")])


def _is_parenthesised(span: Span) -> bool:
    start, end = span.bounds
    before = span.source.text[max(start - 200, 0) : start]
    return bool(re.search(r"[=:,]\s*\(\s*\Z", before)) and span.source.text[end:].lstrip().startswith(")")


def _literal(value: Value) -> object:
    return [_literal(item) for item in value.items] if isinstance(value, Seq) else getattr(value, "value", value)


def _item_spans(sequence: Seq) -> list[NodeSpan]:
    """Where the items were written, if each has a place of its own and all are in one file."""
    spans = [item.origin for item in sequence.items if isinstance(item.origin, NodeSpan)]
    is_one_file = all(span.source is spans[0].source for span in spans)
    return spans if is_one_file and len({span.bounds for span in spans}) == len(sequence.items) else []


def _item_edits(old: Seq, new: list[object]) -> Iterator[Edit]:
    """Change a list item by item, so that its layout and comments stay."""
    spans = _item_spans(old)
    if not spans:
        return
    values = [_literal(item) for item in old.items]
    wanted = [list(cast("Sequence[object]", item)) if isinstance(item, tuple) else item for item in new]
    if len(wanted) == len(values):
        yield Edit(spans[0].source, _exchanged(spans, values, wanted))
    elif isinstance(old.origin, NodeSpan):
        yield from _one_more_or_fewer(old.origin, spans[0].source, values, wanted)


def _exchanged(spans: Sequence[Span], values: list[object], wanted: list[object]) -> list[Splice]:
    """Only where each item has a line to itself is a comment surely about that item, and moves with it."""
    places = {_as_key(value): place for place, value in reversed(list(enumerate(values)))}
    remarks = list(takewhile(bool, map(_remark_after, spans)))
    splices: list[Splice] = []
    for place, (span, was, item) in enumerate(zip(spans, values, wanted, strict=True)):
        if was == item:
            continue
        origin = places.get(_as_key(item))
        splices.append(span.replaced_by(render(item, span.source) if origin is None else spans[origin].text))
        if origin is not None and len(remarks) == len(spans) and (old := remarks[place]) and (new := remarks[origin]):
            splices.append(old._replace(text=new.text))
    return splices


def _as_key(item: object) -> object:
    if (items := items_of(item)) is not None:
        return tuple(map(_as_key, items))
    return item if isinstance(item, Hashable) else id(item)


def _one_more_or_fewer(display: NodeSpan, source: Source, values: list[object], wanted: list[object]) -> Iterator[Edit]:
    inside = brackets(display) if abs(len(wanted) - len(values)) == 1 else None
    if not inside or len(inside.items) != len(values):
        return
    if wanted[:-1] == values:
        yield Edit(source, _append(display, inside, render(wanted[-1], source)))
    last = next((index for index, item in enumerate(wanted[: len(values)]) if item != values[index]), len(wanted))
    if len(wanted) == len(values) - 1 and values[last + 1 :] == wanted[last:]:
        yield Edit(source, _drop(display, inside, last))


def _remark_after(span: Span) -> Splice | None:
    """The comment, possibly empty, that ends the line, if only punctuation stands between it and this item."""
    source, end = span.source, span.bounds[1]
    tail = re.fullmatch(r"([\s,)\]}]*?)(\s*#.*|\s*)", source.text[end : source.line_bounds(end)[1]])
    return Splice(end + tail.end(1), end + tail.end(), tail.group(2)) if tail else None


def _append(span: Span, inside: Brackets, code: str) -> list[Splice]:
    source = span.source
    if not inside.items:
        return [Splice(inside.opening, inside.opening, code)]
    last = inside.items[-1]
    after = last.end if last.comma is None else last.comma + 1
    comma, trailing = ("," if last.comma is None else ""), ("" if last.comma is None else ",")
    line_end = source.line_bounds(after)[1]
    first_lines = [item for item in inside.items if _starts_line(source, item.start)]
    if not first_lines and _column(source, line_end) + len(code) + 2 <= WIDTH and "\n" not in code:
        return [Splice(after, after, f"{comma} {code}")]
    aligned = _column(source, inside.items[0].start)
    if first_lines:
        indent = _indent_at(source, first_lines[-1].start)
    else:
        indent = " " * aligned if aligned + len(code) <= WIDTH else _indent_at(source, last.start) + INDENT
    line = "\n" + indent + code.replace("\n", "\n" + indent)
    if inside.closing > line_end:
        return [Splice(after, after, comma), Splice(line_end, line_end, line + trailing)]
    return [Splice(after, after, comma + line)]


def _drop(span: Span, inside: Brackets, index: int) -> list[Splice]:
    source, items = span.source, inside.items
    item = items[index]
    start, end = item.start, item.end if item.comma is None else item.comma + 1
    remarks = comments(span, start, end)
    line_end = source.line_bounds(end)[1]
    rest = source.text[end:line_end]
    if _starts_line(source, start) and not rest.strip() and not remarks:
        return [Splice(source.line_bounds(source.line_bounds(start)[0] - 1)[1], line_end, "")]
    stays_a_tuple = len(items) > 2 or not (isinstance(span, NodeSpan) and isinstance(span.node, ast.Tuple))
    if item.comma is None and index and not comments(span, items[index - 1].end, end):
        return [Splice(items[index - 1].end, end, "" if stays_a_tuple else ",")]
    splices = [Splice(start, line_end - len(rest.lstrip()), _as_lines(remarks, _indent_at(source, start)))]
    if not stays_a_tuple and index == 0 and items[1].comma is None:
        splices.append(Splice(items[1].end, items[1].end, ","))
    return splices


def additions(literal: object, key: object, value: object) -> Iterator[Edit]:
    """Add an entry to a `dict(...)` call or a `{...}` display."""
    if not isinstance(literal, NodeSpan) or not (inside := brackets(literal)):
        return
    if isinstance(literal.node, ast.Dict):
        label = render(key, literal.source) + ": "
    elif isinstance(literal.node, ast.Call) and is_name(key):
        label = f"{key}="
    else:
        return
    column = len(_indent_at(literal.source, inside.closing) + label)
    yield Edit(literal.source, _append(literal, inside, label + render(value, literal.source, "", column)))


def extension(site: Span | None, key: object, value: object) -> Iterator[Edit]:
    """Turn a use of a shared dict into a copy of it with one more entry."""
    if isinstance(site, NodeSpan) and isinstance(site.node, ast.Name) and is_name(key):
        yield Edit(site.source, [site.replaced_by(f"dict({site.text}, {key}={render(value, site.source)})")])


def removals(entry: Entry) -> Iterator[Edit]:
    """Delete a dict's entry, or the statement that assigns it."""
    if not isinstance(entry.key, NodeSpan) or not (statements := entry.key.enclosing_statements()):
        return
    if edit := _without_key(statements[0], entry.key):
        yield edit
    else:
        yield from _without_statement(statements[0])


def _without_key(statement: NodeSpan, key: NodeSpan) -> Edit | None:
    """None unless the key is in a `dict(...)` call or a `{...}` display of the statement."""
    for node in ast.walk(statement.node):
        if not isinstance(node, ast.Call | ast.Dict):
            continue
        keys = node.keywords if isinstance(node, ast.Call) else node.keys
        if key.node in keys and (inside := brackets(statement.part(node))):
            index = next(index for index, item in enumerate(inside.items) if item.start <= key.bounds[0] < item.end)
            return Edit(key.source, _drop(statement.part(node), inside, index))
    return None


def _without_statement(statement: NodeSpan) -> Iterator[Edit]:
    """Delete its lines, or else put `pass` in its place, since it may be all that a block holds."""
    source, (start, end) = statement.source, statement.bounds
    remarks = comments(statement, start, end)
    if _starts_line(source, start) and not remarks and not source.text[end : source.line_bounds(end)[1]].strip():
        first, following = source.line_bounds(start)[0], source.starts[source.line_number(end) :][:1]
        yield Edit(source, [Splice(first, following[0] if following else len(source.text), "")])
    yield Edit(source, [Splice(start, end, _as_lines(remarks, _indent_at(source, start)) + "pass")])


def renamings(entry: Entry, keys: Sequence[str]) -> Iterator[Edit]:
    """Give an entry the first of `keys`, and wrap its value in a dict for each further one."""
    key, site = entry.key, entry.site
    if not isinstance(key, NodeSpan) or not isinstance(site, NodeSpan):
        return
    node, (start, end) = key.node, key.bounds
    if isinstance(node, ast.keyword) and node.arg:
        splices = [Splice(start, start + len(node.arg), keys[0])]
    elif isinstance(node, ast.Attribute):
        splices = [Splice(end - len(node.attr), end, keys[0])]
    elif isinstance(node, ast.Subscript | ast.Constant):
        splices = [
            key.part(node.slice if isinstance(node, ast.Subscript) else node).replaced_by(render(keys[0], key.source))
        ]
    else:
        return
    if keys[1:]:
        first, last = site.bounds
        is_bare_tuple = isinstance(site.node, ast.Tuple) and not site.text.startswith("(")
        opening = "".join(f"dict({name}=" for name in keys[1:]) + ("(" if is_bare_tuple else "")
        splices += [Splice(first, first, opening), Splice(last, last, ")" * opening.count("("))]
    yield Edit(key.source, splices)


def subscripts(variable: str, keys: Sequence[object], source: Source, as_attributes: bool) -> str:
    """The code that reaches a nested key, such as `cfg.model["type"]`."""

    def step(key: object) -> str:
        return (
            f".{key}" if as_attributes and is_name(key) and not hasattr(dict, str(key)) else f"[{render(key, source)}]"
        )

    return variable + "".join(map(step, keys))


def statement_beside(statement: NodeSpan, code: str, before: bool = False) -> Edit:
    """The edit that adds a statement after, or before, another."""
    source, (start, end) = statement.source, statement.bounds
    indent = _indent_at(source, start)
    code = indent + code.replace("\n", "\n" + indent)
    position = source.line_bounds(start)[0] if before else source.line_bounds(end)[1]
    return Edit(source, [Splice(position, position, code + "\n" if before else "\n" + code)])


def statement_at_end(source: PythonSource, code: str) -> Edit:
    """The edit that adds a statement at the end of a file."""
    end = len(source.text)
    lead = "" if not source.text or source.text.endswith(("\n", "\r")) else "\n"
    return Edit(source, [Splice(end, end, f"{lead}{code}\n")])


def owner_of(span: Span | None, depth: int) -> str | None:
    """What an assignment's target or a method call belongs to, `depth` steps up: `cfg` in `cfg.MODEL.WEIGHTS`."""
    node = span.node if isinstance(span, NodeSpan) else None
    node = node.func if isinstance(node, ast.Call) else node
    for _ in range(depth):
        node = node.value if isinstance(node, ast.Attribute | ast.Subscript) else None
    if isinstance(span, NodeSpan) and isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
        return span.part(node).text
    return None


def argument_text(call: NodeSpan) -> str | None:
    """A call's first argument, if it is a variable or an attribute."""
    given = (
        [*call.node.args, *(keyword.value for keyword in call.node.keywords)] if isinstance(call.node, ast.Call) else []
    )
    return call.part(given[0]).text if given and isinstance(given[0], ast.Name | ast.Attribute) else None


def assignments_beside(
    anchor: NodeSpan, owner: str | None, keys: Sequence[object], value: object, before: bool = False
) -> Iterator[Edit]:
    """Edits that add `owner.key = value` next to the statement that holds `anchor`, then to those around it."""
    if not owner:
        return
    for statement in anchor.enclosing_statements():
        code = f"{subscripts(owner, keys, anchor.source, as_attributes=True)} = {render(value, anchor.source)}"
        yield statement_beside(statement, code, before)
