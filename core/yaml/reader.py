"""Builds traced values from PyYAML's events. No tag ever builds an object."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from typing import Any, Literal

from ..values import MAX_NODES, Const, Entry, Map, Seq, Unknown, UnknownValueError, Value, plain, traced
from ..workspace.files import Files
from ..workspace.location import Location, Refusal, display_path
from ..workspace.source import Source, Span, TextSpan

_CORE = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_CORE + name for name in ("null", "bool", "int", "float", "str", "timestamp")}
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_PRIVATE_PLANE = 0x100000
_PROPERTIES = re.compile(r"(?:[&!][^\s,\[\]{}]*\s*)*")
_BYTE_ORDER_MARK = re.compile("^\ufeff")  # libyaml leaves it out of its offsets
_MAX_DEPTH = 100
_TOO_DEEP = f"it is nested deeper than the limit of {_MAX_DEPTH}"
_LONG = 20_000
MOST_WRITTEN = 250_000

Shape = Literal["scalar", "alias", "block", "flow"]


class YamlSpan(TextSpan):
    """A node without its anchor and tag. A collection's `parts` are its items, or its keys and values in turn."""

    __slots__ = ("parts", "shape")

    def __init__(self, source: Source, start: int, end: int, shape: Shape) -> None:
        super().__init__(source, start, end)
        self.shape: Shape = shape
        self.parts: list[YamlSpan] = []


class YamlMap(Map):
    """A YAML mapping. `overwritten` are the entries that a later one with the same key replaced."""

    __slots__ = ("overwritten",)

    def __init__(self, entries: dict[Hashable, Entry] | None = None, origin: Any = None) -> None:
        super().__init__(entries, origin)
        self.overwritten: list[tuple[Hashable, Entry]] = []


def safe_loader(text: str) -> Any:
    """PyYAML's own parser words its errors better, but takes ten times as long as libyaml."""
    import yaml

    return yaml.CSafeLoader if len(text) >= _LONG and yaml.__with_libyaml__ else yaml.SafeLoader


class _Composer:
    def __init__(self, source: Source) -> None:
        import yaml

        self.source = source
        self.yaml: Any = yaml
        # Text in another encoding must not stop the reading. It is masked one for one, so that offsets hold.
        self.unmasked = {_PRIVATE_PLANE + ord(char): char for char in _UNPRINTABLE.findall(source.text)}
        text = _UNPRINTABLE.sub(lambda match: chr(_PRIVATE_PLANE + ord(match[0])), source.text)
        self.loader: Any = safe_loader(text)(text if len(text) < _LONG else _BYTE_ORDER_MARK.sub("\n", text))
        self.anchors: dict[str, tuple[Value, int]] = {}
        self.nodes = self.written = 0

    def document(self) -> Value:
        self.loader.get_event()
        if self._at("StreamEndEvent"):
            return Const(None, YamlSpan(self.source, 0, 0, "scalar"))
        self.loader.get_event()
        value, _ = self._node(0)
        self.loader.get_event()
        if not self._at("StreamEndEvent"):
            raise self._refusal("it holds more than one document", self.loader.peek_event().start_mark.index)
        return value

    def _at(self, kind: str) -> bool:
        return self.loader.check_event(getattr(self.yaml, kind))

    def _refusal(self, problem: str, offset: int) -> Refusal:
        return Refusal(f"this is not valid YAML: {problem}", self.source.locate(offset, offset))

    def _node(self, depth: int) -> tuple[Value, YamlSpan]:
        event, before = self.loader.get_event(), self.nodes
        start, end = event.start_mark.index, event.end_mark.index
        if depth > _MAX_DEPTH:
            raise self._refusal(_TOO_DEEP, start)
        self.written += 1
        if self.written > MOST_WRITTEN:
            message = f"this file has more than the limit of {MOST_WRITTEN:,} keys and values"
            raise Refusal(message, Location(display_path(self.source.path)))
        if isinstance(event, self.yaml.AliasEvent):
            return self._alias(event.anchor, YamlSpan(self.source, start, end, "alias"))
        self.nodes += 1
        if event.anchor or event.tag:
            properties = _PROPERTIES.match(self.source.text, start)
            start = min(properties.end() if properties else start, end)
        if isinstance(event, self.yaml.ScalarEvent):
            span = YamlSpan(self.source, start, start + len(self.source.text[start:end].rstrip()), "scalar")
            value = self._scalar(event, span)
        else:
            value, span = self._collection(event, start, depth)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.nodes - before)
        return value, span

    def _alias(self, anchor: str, span: YamlSpan) -> tuple[Value, YamlSpan]:
        if anchor not in self.anchors:
            raise self._refusal(f"the alias *{anchor} has no anchor before it, or is inside it", span.bounds[0])
        value, size = self.anchors[anchor]
        self.nodes += size
        if self.nodes > MAX_NODES:
            raise Refusal(f"its aliases make more than the limit of {MAX_NODES:,} YAML nodes", span.locate())
        return value, span

    def _scalar(self, event: Any, span: YamlSpan) -> Value:
        tag = event.tag
        if tag in (None, "!"):
            tag = self.loader.resolve(self.yaml.ScalarNode, event.value, event.implicit)
            tag = tag if tag in _PLAIN_TAGS else _CORE + "str"
        if tag not in _PLAIN_TAGS:
            return _opaque(tag, span)
        try:
            node = self.yaml.ScalarNode(tag, event.value.translate(self.unmasked))
            return traced(self.loader.yaml_constructors[tag](self.loader, node), span)
        except (ValueError, LookupError, AttributeError, OverflowError):
            raise self._refusal(f"{event.value[:40]!r} is no {tag.removeprefix(_CORE)}", span.bounds[0]) from None

    def _collection(self, event: Any, start: int, depth: int) -> tuple[Value, YamlSpan]:
        is_map = isinstance(event, self.yaml.MappingStartEvent)
        children: list[tuple[Value, YamlSpan]] = []
        while not self._at("MappingEndEvent" if is_map else "SequenceEndEvent"):
            children.append(self._node(depth + 1))
        closing = self.loader.get_event()
        end = closing.end_mark.index if event.flow_style else children[-1][1].bounds[1]
        span = YamlSpan(self.source, start, end, "flow" if event.flow_style else "block")
        span.parts = [part for _, part in children]
        if event.tag not in (None, "!", _CORE + "map", _CORE + "seq", _CORE + "python/tuple"):
            return _opaque(event.tag, span), span
        if is_map:
            return self._mapping(children, span), span
        return Seq([value for value, _ in children], "tuple" if "tuple" in (event.tag or "") else "list", span), span

    def _mapping(self, children: list[tuple[Value, YamlSpan]], span: YamlSpan) -> Map:
        result = YamlMap(None, span)
        written: dict[Hashable, Entry] = {}
        for (key, key_span), (value, site) in zip(children[::2], children[1::2], strict=True):
            if key_span.text == "<<":
                for merged in self._merged(value, site):
                    result.entries.update(merged.entries)
                continue
            try:
                name = plain(key)
                result.overwritten += [(name, written[name])] if name in written else []
            except (UnknownValueError, TypeError):
                raise self._refusal("a key is not a plain value", key_span.bounds[0]) from None
            written[name] = Entry(value, site, key_span)
        result.entries.update(written)
        return result

    def _merged(self, value: Value, site: Span) -> Iterator[Map]:
        """Of several, the first wins."""
        for item in reversed(value.items) if isinstance(value, Seq) else [value]:
            if not isinstance(item, Map):
                raise self._refusal("only mappings can be merged with <<", site.bounds[0])
            yield item


def _opaque(tag: str, span: Span) -> Unknown:
    return Unknown(f"its tag {tag.replace(_CORE, '!!')} would run code", span)


def parse_yaml(source: Source) -> Value:
    """A YAML document as values that remember where they were written."""
    if source.text.startswith(("\udcff\udcfe", "\udcfe\udcff")):
        raise Refusal("this file is UTF-16; save it as UTF-8", Location(display_path(source.path)))
    composer = _Composer(source)
    try:
        return composer.document()
    except composer.yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = source.locate(mark.index, mark.index) if mark else Location(display_path(source.path))
        problem = str(getattr(error, "problem", None) or error)
        problem = _TOO_DEEP if "nesting depth" in problem else problem  # libyaml looks ahead, and has its own limit
        raise Refusal(f"this is not valid YAML: {problem}", where) from None
    except (ValueError, OverflowError):  # PyYAML does not check the number in an escape
        offset = composer.loader.index
        raise Refusal("this is not valid YAML: a number in it is too large", source.locate(offset, offset)) from None


def _mapping_in(source: Source) -> Map:
    value = parse_yaml(source)
    if isinstance(value, Const) and value.value is None:
        return YamlMap(None, value.origin)
    if not isinstance(value, Map):
        raise Refusal("this YAML file does not hold keys and values", Location(display_path(source.path), 1))
    return value


def _ascii_in_utf_16(path: str, content: bytes) -> Source | None:
    encoding = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(content[:2])
    is_ascii = encoding and content[2:].decode(encoding, "replace").isascii()
    return Source(path, content, encoding) if encoding and is_ascii else None


def read_mapping(files: Files, path: str, drops_zero_bytes: bool = False) -> Map:
    """A file of settings. The result is shared, so nothing may change it.

    A loader that `drops_zero_bytes` can read UTF-16, as long as all the text is ASCII.
    """
    if drops_zero_bytes and (source := _ascii_in_utf_16(path, files.read(path))):
        return _mapping_in(source)
    key = ("yaml", path)
    if key not in files.memo:
        try:
            files.memo[key] = _mapping_in(files.text(path))
        except Refusal as refusal:  # every adapter asks, and a limit may take a while to reach
            files.memo[key] = refusal
    if isinstance(files.memo[key], Refusal):
        raise files.memo[key]
    return files.memo[key]


def is_yaml(path: str) -> bool:
    """Whether a path has a YAML suffix."""
    return path.lower().endswith((".yaml", ".yml"))
