"""Questions about how an expression is written, so that a model of a library need not look at a syntax tree."""

from __future__ import annotations

import ast
import warnings
from typing import Literal

from .size import is_too_long
from .source import NodeSpan

Operator = Literal[
    "+", "-", "*", "/", "//", "%", "**", "<<", ">>", "|", "&", "^", "@", "~",
    "==", "!=", "<", "<=", ">", ">=", "in", "not in", "is", "is not",
]  # fmt: skip
OPERATORS: dict[type, Operator] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.LShift: "<<", ast.RShift: ">>", ast.BitOr: "|", ast.BitAnd: "&", ast.BitXor: "^", ast.MatMult: "@",
    ast.Invert: "~", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.In: "in", ast.NotIn: "not in", ast.Is: "is", ast.IsNot: "is not",
}  # fmt: skip
COMPARISONS: frozenset[Operator] = frozenset(
    symbol for kind, symbol in OPERATORS.items() if issubclass(kind, ast.cmpop)
)


def operator_of(span: NodeSpan | None) -> Operator | None:
    """The outermost operator of an expression; of a chain of comparisons, the first."""
    node = span and span.node
    if isinstance(node, ast.Compare):
        return OPERATORS[type(node.ops[0])]
    return OPERATORS.get(type(node.op)) if isinstance(node, ast.BinOp | ast.UnaryOp) else None


def index_of(span: NodeSpan) -> NodeSpan | None:
    """What stands in the brackets of `value[...]`."""
    return span.part(span.node.slice) if isinstance(span.node, ast.Subscript) else None


def variable_indexed(span: NodeSpan) -> str | None:
    """The `name` of `name[...]`."""
    is_plain = isinstance(span.node, ast.Subscript) and isinstance(span.node.value, ast.Name)
    return getattr(getattr(span.node, "value", None), "id", None) if is_plain else None


def first_of_tuple(span: NodeSpan | None) -> NodeSpan | None:
    """The `rows` of `rows, column`."""
    return span.part(span.node.elts[0]) if span and isinstance(span.node, ast.Tuple) and span.node.elts else None


def is_slice(span: NodeSpan | None) -> bool:
    """Whether it is written with colons, as in `start:stop`."""
    return span is not None and isinstance(span.node, ast.Slice)


def method_called(span: NodeSpan) -> str | None:
    """The `name` of a call `value.name(...)`."""
    function = span.node.func if isinstance(span.node, ast.Call) else None
    return function.attr if isinstance(function, ast.Attribute) else None


def function_called(span: NodeSpan) -> str:
    """The last name before the parentheses of a call, for a message."""
    function = span.node.func if isinstance(span.node, ast.Call) else None
    return getattr(function, "attr", None) or getattr(function, "id", "the call")


def keyword_is_true(span: NodeSpan, name: str) -> bool:
    """Whether a call is written with `name=` and anything but False."""
    keywords = span.node.keywords if isinstance(span.node, ast.Call) else []
    return any(keyword.arg == name and getattr(keyword.value, "value", True) is not False for keyword in keywords)


def receiver_of(span: NodeSpan) -> NodeSpan | None:
    """The `value` of a call `value.name(...)`."""
    function = span.node.func if isinstance(span.node, ast.Call) else None
    return span.part(function.value) if isinstance(function, ast.Attribute) else None


def is_comprehension_or_call(span: NodeSpan) -> bool:
    """Whether a value is worked out, and not written down item by item."""
    return isinstance(span.node, ast.Call | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp)


def ends_with_spread(span: NodeSpan) -> bool:
    """Whether a call's last positional argument is `*values`."""
    return isinstance(span.node, ast.Call) and bool(span.node.args) and isinstance(span.node.args[-1], ast.Starred)


def can_be_added_to(span: NodeSpan) -> bool:
    """Whether it is a call, a lookup or arithmetic, after which an edit may write `+ 1`."""
    return isinstance(span.node, ast.Call | ast.Subscript | ast.BinOp)


def operand_before_literal(span: NodeSpan) -> NodeSpan | None:
    """The `label` of an expression such as `label + 1`."""
    if isinstance(span.node, ast.BinOp) and isinstance(span.node.right, ast.Constant):
        return span.part(span.node.left)
    return None


def indentation(statement: NodeSpan) -> int:
    """The column at which a statement starts."""
    return statement.node.col_offset


def literal(text: str) -> object:
    """The value of the Python literal that `text` spells. Raises ValueError if it spells none."""
    if is_too_long(text):
        raise ValueError("no literal that can be read")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the user's invalid escapes are not ours to report
            return ast.literal_eval(text)
    except (SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise ValueError("no literal") from error
