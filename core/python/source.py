"""A parsed Python file, and the way back from its syntax tree to its text."""

from __future__ import annotations

import ast
import io
import re
import tokenize
import warnings
from array import array
from bisect import bisect_right
from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

from ..values import Value
from ..workspace.location import Location, Refusal, display_path
from ..workspace.source import Source, Span, Splice, apply_splices, line_starts
from .magics import as_calls
from .size import TOO_MANY_TOKENS, is_too_long

Node = ast.expr | ast.stmt | ast.keyword
UNDECODED = re.compile("[\udc80-\udcff]")


_PRINT_STATEMENT = re.compile(r"(?:^|:)[ \t]*(print[ \t]+[^\s(=][^\r\n]*)", re.MULTILINE)
_OLD_EXCEPT = re.compile(r"^[ \t]*except +[\w.]+( *, *)\w+ *:", re.MULTILINE)


def _declared_encoding(content: bytes) -> str:
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
        content.decode(encoding, "surrogateescape")
    except (SyntaxError, UnicodeError, LookupError):
        return "utf-8-sig" if content.startswith(b"\xef\xbb\xbf") else "utf-8"
    return encoding


@lru_cache(maxsize=512)
def parse(code: str) -> ast.Module:
    """The syntax tree of some code. Trees are shared, so nothing may change them."""
    if is_too_long(code):
        raise Refusal(TOO_MANY_TOKENS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the user's invalid escapes are not ours to report
        return ast.parse(code)


@lru_cache(maxsize=64)  # every adapter asks for the imports
def _statements(tree: ast.Module) -> list[ast.stmt]:
    found: list[ast.stmt] = []
    pending: list[ast.AST] = list(reversed(tree.body))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.stmt):
            found.append(node)
        for field in ("finalbody", "orelse", "handlers", "cases", "body"):
            pending += reversed(getattr(node, field, ()))
    return found


@lru_cache(maxsize=64)
def _names_in(tree: ast.Module) -> frozenset[str]:
    nodes = (node for node in ast.walk(tree) if type(node) is not ast.Constant)
    spelt = (getattr(node, field, None) for node in nodes for field in ("id", "attr", "module", "name"))
    return frozenset(part for text in spelt if isinstance(text, str) for part in text.split("."))


def parses(code: str) -> bool:
    """Whether code is valid Python."""
    try:
        parse(code)
    except Refusal:
        return True  # so that it is refused for its length, and not passed over
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


class PythonSource(Source):
    """A Python file.

    `substitutions` turn its text into the code that is parsed: a template filled in, a magic blanked.
    """

    def __init__(self, path: str, content: bytes) -> None:
        super().__init__(path, content, _declared_encoding(content))
        self.substitutions: Sequence[Splice] = ()
        self.constants: dict[ast.expr, list[Value]] = {}
        """The items of each long list of literals that has been evaluated."""
        self._byte_ends: dict[int, Sequence[int]] = {}

    def allow_dialects(self) -> None:
        """Read past Python 2's `print` and `except`, and the shell lines of a script exported from a notebook."""
        if self.substitutions or parses(self.text):
            return
        prints = [Splice(*match.span(1), "pass") for match in _PRINT_STATEMENT.finditer(self.text)]
        clauses = [Splice(*match.span(1), " as ") for match in _OLD_EXCEPT.finditer(self.text)]
        self.substitutions = prints + clauses + as_calls(self.text)

    @cached_property
    def code(self) -> str:
        return UNDECODED.sub("?", apply_splices(self.text, self.substitutions))

    @cached_property
    def tree(self) -> ast.Module:
        try:
            return parse(self.code)
        except Refusal as refusal:
            raise Refusal(str(refusal), Location(display_path(self.path))) from None
        except SyntaxError as error:
            start = self.starts[min(error.lineno or 1, len(self.starts)) - 1]
            problem = "it has an unresolved merge conflict" if "\n<<<<<<< " in self.text else error.msg
            raise Refusal(f"this is not valid Python: {problem}", self.locate(start, start)) from None
        except (ValueError, RecursionError, MemoryError):
            raise Refusal("this is not Python that can be parsed", Location(display_path(self.path))) from None

    @cached_property
    def _code_starts(self) -> list[int]:
        return line_starts(self.code)

    def _characters_before(self, line: int, column: int) -> int:
        """A line may hold thousands of names, so where its characters end is worked out once."""
        if self.code.isascii():
            return column
        if line not in self._byte_ends:
            start, end, *_ = *self._code_starts[line - 1 : line + 1], len(self.code)
            self._byte_ends[line] = array("L", accumulate(len(char.encode()) for char in self.code[start:end]))
        return bisect_right(self._byte_ends[line], column)

    def offset(self, line: int, column: int, is_end: bool = False) -> int:
        """From a position in the tree, whose columns count UTF-8 bytes, to one in the text."""
        position = self._code_starts[line - 1] + self._characters_before(line, column)
        for first, last, text in sorted(self.substitutions):
            if position < first or (position == first and (is_end or text)):
                break
            if position < first + len(text):
                return last if is_end else first
            position += last - first - len(text)
        return position

    def statements(self) -> Iterator[ast.stmt]:
        """Every statement at any depth, without the cost of visiting expressions."""
        return iter(_statements(self.tree))

    def imports(self, with_members: bool = False) -> set[str]:
        """The modules named in import statements; relative ones keep their dots."""
        found: set[str] = set()
        if "import" in self.text:
            for node in self.statements():
                if isinstance(node, ast.Import):
                    found.update(alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    found.add(module := "." * node.level + (node.module or ""))
                    prefix = module + ("." if node.module else "")
                    found.update(prefix + alias.name for alias in node.names if with_members)
        return found

    def uses_any(self, names: Collection[str]) -> bool:
        """Whether its code has one of these names as a variable, an attribute or a part of an import."""
        return any(name in self.code for name in names) and not _names_in(self.tree).isdisjoint(names)

    def reads_key(self, key: str) -> bool:
        """Whether anything is looked up under this string, with brackets, `get` or `pop`."""
        if key in self.text:
            for node in ast.walk(self.tree):
                parts = node.args[:1] if isinstance(node, ast.Call) else []
                parts += [node.slice] if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load) else []
                if any(isinstance(part, ast.Constant) and part.value == key for part in parts):
                    return True
        return False

    def asserts_equal(self, first: str, second: str) -> bool:
        """Whether it has the statement `assert first == second`, with the two either way round."""
        tests = (node.test for node in self.statements() if isinstance(node, ast.Assert))
        return any(ast.unparse(test) in (f"{first} == {second}", f"{second} == {first}") for test in tests)

    def assignments(self, name: str) -> list[ast.Assign]:
        """The top-level statements `name = ...`."""
        return [
            node
            for node in self.tree.body
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name) and node.targets[0].id == name
        ]

    def assigned_value(self, name: str) -> NodeSpan | None:
        """The expression of the first top-level statement `name = ...`."""
        return next((NodeSpan(self, node.value) for node in self.assignments(name)), None)

    def imports_within(self, context: str) -> list[NodeSpan]:
        """The `from ... import` statements inside top-level blocks `with context():`."""
        return [
            NodeSpan(self, inner)
            for node in self.tree.body
            if isinstance(node, ast.With) and ast.unparse(node.items[0].context_expr).endswith(f"{context}()")
            for inner in node.body
            if isinstance(inner, ast.ImportFrom)
        ]


class NodeSpan(Span):
    """A piece of Python code. Its offsets are worked out on demand, because few of the many spans are ever shown."""

    __slots__ = ("_source", "node")

    def __init__(self, source: PythonSource, node: Node) -> None:
        self._source = source
        self.node = node

    @property
    def source(self) -> PythonSource:
        return self._source

    @property
    def bounds(self) -> tuple[int, int]:
        node = self.node
        end = self._source.offset(node.end_lineno or node.lineno, node.end_col_offset or 0, is_end=True)
        return self._source.offset(node.lineno, node.col_offset), end

    @property
    def key(self) -> Hashable:
        """Equal for two spans of the same piece of code, however often it has run."""
        return self.node

    def part(self, node: Node) -> NodeSpan:
        return NodeSpan(self._source, node)

    def enclosing_statements(self) -> list[NodeSpan]:
        """The statements that hold this span, innermost first."""
        start, end = self.bounds
        spans = (self.part(node) for node in self._source.statements())
        return [span for span in spans if span.bounds[0] <= start and end <= span.bounds[1]][::-1]
