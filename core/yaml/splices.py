"""Ways to change one thing in a YAML file. Each is a proposal, which the caller reads back."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence

from ..values import Address, Const, Entry, Map, Seq, UnknownValueError, Value, items_of, pairs_of, plain
from ..workspace.source import Edit, Source, Splice
from .reader import YamlSpan

_WORD = re.compile(r"[A-Za-z_][\w\-./]*( [\w\-./]+)*", re.ASCII)
_NOT_TEXT = frozenset({"yes", "no", "true", "false", "on", "off", "null"})


def render(value: object, quote: str = "") -> str:
    """On one line. Text is quoted with `quote`, and otherwise only where it must be."""
    if (pairs := pairs_of(value)) is not None:
        return "{" + ", ".join(f"{render(key)}: {render(item, quote)}" for key, item in pairs.items()) + "}"
    if (items := items_of(value)) is not None:
        return "[" + ", ".join(render(item, quote) for item in items) + "]"
    if not isinstance(value, str):
        return json.dumps(value)
    if not quote and _WORD.fullmatch(value) and value.lower() not in _NOT_TEXT:
        return value
    if quote != '"' and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in escaped) + '"'


def _quote_of(span: YamlSpan) -> str:
    return span.text[:1] if span.text[:1] in ("'", '"') else ""


def _indent_at(source: Source, offset: int) -> str:
    return " " * len(source.text[source.line_bounds(offset)[0] : offset].lstrip("\ufeff"))


def _step(source: Source) -> str:
    """The file's own unit of indentation."""
    found = re.search(r"^[^\s#].*:[ \t]*\r?\n( +)[^\s#-]", source.text, re.MULTILINE)
    return found.group(1) if found else "  "


def _block(key: object, value: object, indent: str, step: str) -> str:
    """Lines for one entry, each with its line break before it."""
    if pairs := pairs_of(value):
        return f"\n{indent}{render(key)}:" + "".join(_block(k, v, indent + step, step) for k, v in pairs.items())
    return f"\n{indent}{render(key)}: {render(value)}"


def _after_line(source: Source, offset: int, text: str) -> Splice:
    end = source.line_bounds(offset)[1]
    return Splice(end, end, text)


def replace(span: YamlSpan, value: object) -> Edit:
    """The edit that writes another value in place of a node, in the same quotes."""
    start, end = span.bounds
    return Edit(span.source, [span.replaced_by((" " if start == end else "") + render(value, _quote_of(span)))])


def _appended(span: YamlSpan, texts: Sequence[str], is_map: bool) -> Splice:
    source, (start, end) = span.source, span.bounds
    if span.shape == "flow":
        position = span.parts[-1].bounds[1] if span.parts else start + 1
        return Splice(position, position, (", " if span.parts else "") + ", ".join(texts))
    first = span.parts[0].bounds[0]
    lead = _indent_at(source, first) if is_map else source.text[source.line_bounds(first)[0] : first]
    return _after_line(source, end, "".join(f"\n{lead}{text}" for text in texts))


def _is_kept(old: Value, new: object) -> bool:
    try:
        return plain(old) == new and type(plain(old)) is type(new)
    except UnknownValueError:
        return False


def _item_edit(span: YamlSpan, old: Seq, new: list[object]) -> Iterator[Edit]:
    if len(new) < len(old.items) or len(span.parts) != len(old.items):
        return
    changed = [
        (part, item) for part, was, item in zip(span.parts, old.items, new, strict=False) if not _is_kept(was, item)
    ]
    splices = [splice for part, item in changed for splice in replace(part, item).splices]
    if added := new[len(old.items) :]:
        quote = _quote_of(span.parts[-1]) if span.parts else ""
        splices.append(_appended(span, [render(item, quote) for item in added], is_map=False))
    yield Edit(span.source, splices)


def _entry_edit(span: YamlSpan, old: Map, new: dict[object, object]) -> Iterator[Edit]:
    """Entries are paired by key or, failing that, by their place, so that keys can be renumbered."""
    if len(new) < len(old.entries):
        return
    by_key = old.entries.keys() <= new.keys()
    order = [*old.entries, *(key for key in new if key not in old.entries)] if by_key else list(new)
    splices: list[Splice] = []
    quote = ""
    for (was, entry), key in zip(old.entries.items(), order, strict=False):
        if not isinstance(entry.key, YamlSpan) or not isinstance(entry.site, YamlSpan):
            return
        quote = _quote_of(entry.site)
        splices += replace(entry.key, key).splices if was != key else []
        splices += [] if _is_kept(entry.value, new[key]) else replace(entry.site, new[key]).splices
    if added := order[len(old.entries) :]:
        splices.append(_appended(span, [f"{render(key)}: {render(new[key], quote)}" for key in added], is_map=True))
    yield Edit(span.source, splices)


def relisted(old: Value, new: object, sources: Sequence[int | None]) -> Iterator[Edit]:
    """Another list or mapping in place of a block that has one item on each line.

    `sources` gives each new item's place in the old one, so that a remark stays with its item.
    """
    span = old.origin
    if not isinstance(span, YamlSpan) or span.shape in ("flow", "scalar", "alias") or not span.parts:
        return
    source, pairs = span.source, pairs_of(new)
    items = [entry.site for entry in old.entries.values()] if isinstance(old, Map) else span.parts
    sites = [item for item in items if isinstance(item, YamlSpan)]
    start = source.line_bounds(span.parts[0].bounds[0])[0]
    lead, quote = source.text[start : span.parts[0].bounds[0]], _quote_of(sites[0])
    ends = [source.line_bounds(site.bounds[1])[1] for site in sites]
    remarks = [source.text[site.bounds[1] : end] for site, end in zip(sites, ends, strict=True)]
    between = re.findall(r"(?m)^[ \t]*#[^\r\n]*", source.text[start : ends[-1]])
    texts = [f"{render(key)}: {render(item, quote)}" for key, item in (pairs or {}).items()]
    texts = texts or [render(item, quote) for item in items_of(new) or ()]
    lines = (lead + text + ("" if at is None else remarks[at]) for text, at in zip(texts, sources, strict=True))
    yield Edit(source, [Splice(start, ends[-1], "\n".join([*lines, *between]))])


def _rearranged(old: Value, new: object) -> Iterator[Edit]:
    """For a list or mapping of names, if one of them goes or takes another place."""
    before = [entry.value for entry in old.entries.values()] if isinstance(old, Map) else getattr(old, "items", [])
    names = [item.value for item in before if isinstance(item, Const) and isinstance(item.value, str)]
    after = items_of(new) or list((pairs_of(new) or {}).values())
    if not names or len(names) != len(before) or not after or not all(isinstance(item, str) for item in after):
        return
    places = {name: place for place, name in enumerate(names)}
    sources = [places.get(str(name)) for name in after]
    has_moved = len(places) == len(names) and any(source not in (None, place) for place, source in enumerate(sources))
    keeps_its_entries = isinstance(old, Map) and all(
        (pairs_of(new) or {}).get(key) == name for key, name in zip(old.entries, names, strict=True)
    )
    if (has_moved and not keeps_its_entries) or len(after) < len(names):
        yield from relisted(old, new, sources)


def rewrites(old: Value, new: object) -> Iterator[Edit]:
    """Changes to the place where a value was written, the smallest first."""
    span = old.origin
    if not isinstance(span, YamlSpan):
        return
    yield from _rearranged(old, new)
    if isinstance(old, Seq) and (items := items_of(new)) is not None:
        yield from _item_edit(span, old, items)
    elif isinstance(old, Map) and (pairs := pairs_of(new)) is not None:
        yield from _entry_edit(span, old, pairs)
    if span.shape == "scalar" or "#" not in span.text:
        yield replace(span, new)


def _nested(keys: Address, value: object) -> object:
    for key in reversed(keys):
        value = {key: value}
    return value


def _with_entry(holder: YamlSpan, key: object, value: object) -> Edit:
    source = holder.source
    if holder.shape == "flow":
        return Edit(source, [_appended(holder, [f"{render(key)}: {render(value)}"], is_map=True)])
    if holder.shape == "scalar":  # an empty file
        lead = "" if not source.text or source.text.endswith("\n") else "\n"
        text = lead + _block(key, value, "", _step(source))[1:] + "\n"
        return Edit(source, [Splice(len(source.text), len(source.text), text)])
    indent = _indent_at(source, holder.parts[0].bounds[0])
    return Edit(source, [_after_line(source, holder.bounds[1], _block(key, value, indent, _step(source)))])


def additions(document: Map, address: Address, value: object) -> Iterator[Edit]:
    """Set a key in the file's own `document`, inside the blocks that it already has."""
    holder = document
    for depth, key in enumerate(address):
        entry, span = holder.entries.get(key), holder.origin
        rest = _nested(address[depth + 1 :], value)
        if not isinstance(span, YamlSpan):
            return
        if entry is None or entry.key not in span.parts:  # in the second case it came through <<
            yield _with_entry(span, key, rest)
        if entry is None or not isinstance(entry.site, YamlSpan):
            return
        if isinstance(entry.value, Map) and depth < len(address) - 1:
            if entry.site.shape == "alias":
                merge = f"{{<<: {entry.site.text}, {render(rest)[1:]}"
                yield Edit(span.source, [entry.site.replaced_by(merge)])
            holder = entry.value
            continue
        if isinstance(entry.value, Const) or entry.site.shape == "alias":
            yield replace(entry.site, rest)
        return


def renamings(entry: Entry, key: object) -> Iterator[Edit]:
    """Edits that give an entry another key."""
    if isinstance(entry.key, YamlSpan):
        yield replace(entry.key, key)


def removals(entry: Entry) -> Iterator[Edit]:
    """Delete an entry that has its lines to itself. Its comments stay."""
    if not isinstance(entry.key, YamlSpan) or not isinstance(entry.site, YamlSpan):
        return
    source, start = entry.key.source, entry.key.bounds[0]
    first, last = source.line_bounds(start)[0], source.line_bounds(entry.site.bounds[1])[1]
    if not source.text[first:start].strip():
        remarks = re.findall(r"(?<!\S)#[^\r\n]*", source.text[start:last])
        following = source.starts[source.line_number(last) :][:1] or [len(source.text)]
        kept = "".join(f"{source.text[first:start]}{remark}\n" for remark in remarks)
        yield Edit(source, [Splice(first, following[0], kept)])
