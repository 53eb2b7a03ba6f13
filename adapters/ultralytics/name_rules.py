"""Faults in how the data file writes `names` and `nc`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from ...core.changes import Assign, Repair
from ...core.evidence import Evidence, Stage, rule
from ...core.findings import Finding, Trust
from ...core.rules.renumbering import renumber
from ...core.space import Setting
from ...core.values import Address, Const, items_of, walk
from ...core.workspace.source import UNDECODED
from ...core.workspace.wording import counted, listed, quoted
from ...core.yaml.reader import YamlMap, YamlSpan
from .setup import YoloSetup, written_count, written_names

_SPOILS = Trust.NAMES | Trust.IDS | Trust.COUNTS


def _used(evidence: Evidence[YoloSetup]) -> set[int]:
    return {index for reading in evidence.with_tests for index in reading.indices.values() if index is not None} - {255}


def _as_typed(evidence: Evidence[YoloSetup], names: dict[int, str]) -> dict[int, str]:
    """The names that YAML reads as something else, as the user typed them."""
    changed = (pair for pair in _changed_by_yaml(evidence) if str(pair[0][-1]).lstrip("-").isdecimal())
    return {int(str(address[-1])): span.text for address, span, _ in changed if int(str(address[-1])) in names}


def _changed_by_yaml(evidence: Evidence[YoloSetup]) -> list[tuple[Address, YamlSpan, str]]:
    return [
        (address, node.origin, str(node.value))
        for address, node in walk(evidence.setup.config.get("names") or Const(None), ("names",))
        if len(address) == 2 and isinstance(node, Const) and not isinstance(node.value, str)
        if isinstance(node.origin, YamlSpan) and node.origin.text not in ("", str(node.value))
    ]


def _renumbered_keys(evidence: Evidence[YoloSetup], names: dict[int, str]) -> list[Repair]:
    """The labels show whether they follow the keys, or the names' places."""
    keys, used = sorted(names), _used(evidence)
    change = Assign(("names",), {keys.index(key): name for key, name in (names | _as_typed(evidence, names)).items()})
    title = f"number the names 0 to {len(keys) - 1}"
    if evidence.setup.single_class:
        return [Repair(title, (change,))]
    if used <= set(keys) and any(keys.index(key) != key for key in used):
        rewrites = renumber(evidence, "and the labels with them", lambda key: keys.index(key) if key in keys else key)
        return [Repair(f"{title}, {repair.title}", (change, *repair.changes)) for repair in rewrites]
    is_certain = evidence.all_read and 0 in used and keys == list(range(1, len(keys) + 1))
    return [Repair(title, (change,), is_guess=not is_certain)] if used <= set(range(len(keys))) else []


@rule(Stage.CONFIG)
def name_keys(evidence: Evidence[YoloSetup]) -> Iterator[Finding]:
    """The keys of `names` are not 0 to N-1, each once.

    Keys from 1, or with gaps, stop training. A key written twice silently loses a name, and a key of -1 leaves the
    last index without one.

    Safe repair, for keys from 1 with labels from 0: renumber the keys. Unsafe repair, where the labels share the
    keys' numbers: renumber both.
    """
    config = evidence.setup.config
    node, setting, names = config.get("names"), config.setting(("names",)), written_names(config)
    if names and isinstance(node, YamlMap) and node.overwritten:
        key, entry = node.overwritten[0]
        is_beyond = max(_used(evidence), default=0) >= len(names) or max(names) >= len(names)
        lost = getattr(entry.value, "value", "")
        details = [
            f"YAML keeps only the last, so {lost!r} is lost and training has {counted(len(names), 'class')}",
            "give each name its own key",
        ]
        where = [entry.key.locate("the first")] if entry.key else []
        yield Finding(
            "error" if is_beyond else "warning", f"names has the key {key} twice", details, where, spoils=_SPOILS
        )
    elif names and min(names) < 0 and max(names) < len(names):
        details = [
            f"training runs, but counts it as a class, so index {len(names) - 1} has no name",
            "remove it: background needs no entry",
        ]
        yield Finding("warning", f"names has the key {min(names)}", details, setting.locate())
    elif names and max(names) >= len(names):
        repairs = _renumbered_keys(evidence, names)
        yield Finding(
            "error",
            f"names has the keys {listed(sorted(names))}, but {counted(len(names), 'class')} must be "
            f"numbered 0 to {len(names) - 1}",
            [
                'training stops with "...-class dataset requires class indices ..."',
                *([] if repairs else ["renumber the names, and the labels with them"]),
            ],
            setting.locate(),
            repairs,
            spoils=_SPOILS,
        )


def _missing_commas(evidence: Evidence[YoloSetup], names: Sequence[str], setting: Setting) -> Iterator[Finding]:
    """Names may hold spaces, so the ids in use or `nc` must show that each word is a class."""
    words = [word for name in names for word in name.split()]
    is_needed = len(names) <= max(_used(evidence), default=0) < len(words)
    is_counted = written_count(evidence.setup.config) == len(words)
    is_shown = (is_needed or is_counted) if len(names) == 1 else (is_needed and is_counted)
    if is_shown and len(words) != len(names):
        yield Finding(
            "error",
            f"names has {quoted(name for name in names if ' ' in name)} as one class: a comma is missing",
            ["training stops, or drops every image that has a later id"],
            setting.locate(),
            [Repair(f"write {quoted(words)} as separate names", (setting.assign(words),), is_guess=True)],
            spoils=_SPOILS,
        )


@rule(Stage.CONFIG)
def names_malformed(evidence: Evidence[YoloSetup]) -> Iterator[Finding]:
    """`names` is no list of names: it is a file name or other text, its commas are missing, or its keys are words.

    Training stops on text. `[a b c]` is accepted as one class, and then every image with another id is dropped.

    Unsafe repair, for missing commas: split at the spaces.
    """
    config = evidence.setup.config
    setting, names = config.setting(("names",)), written_names(config)
    if names is None and (setting.value is not None or (config.command.root and not setting.unknown)):
        details = ["training stops before the first step", "write the names here, as in names: [cat, dog]"]
        message = "names is neither a list of names nor lines such as `0: cat`"
        yield Finding("error", message, details, setting.locate(), spoils=_SPOILS)
    if not names:
        return
    if any(isinstance(item, dict) for item in items_of(setting.value) or ()):
        details = [f"training runs, but the first class is named {names[0]!r}", "remove the dashes"]
        yield Finding(
            "warning",
            "the lines under names have both a dash and a colon",
            details,
            setting.locate(),
            spoils=Trust.SPLITS,
        )
    else:
        yield from _missing_commas(evidence, list(names.values()), setting)


@rule(Stage.NAMES_GIVEN, needs=Trust.NAMES)
def name_changed_by_yaml(evidence: Evidence[YoloSetup]) -> Iterator[Finding]:
    """A name without quotes is read as something else: `on` and `no` as booleans, `007` or `1.10` as numbers.

    The indices are right, but predictions and scores carry the changed name.

    Safe repair: put it in quotes.
    """
    if changed := _changed_by_yaml(evidence):
        yield Finding(
            "warning",
            "in names, YAML reads " + listed(f"{span.text} as {name}" for _, span, name in changed),
            ["training runs, but predictions and scores carry the changed names"],
            [span.locate() for _, span, _ in changed[:3]],
            [Repair("put them in quotes", tuple(Assign(address, span.text) for address, span, _ in changed))],
            spoils=Trust.SPLITS,
        )


@rule(Stage.NAMES, needs=Trust.NAMES)
def names_not_utf8(evidence: Evidence[YoloSetup]) -> Iterator[Finding]:
    """The data file is saved in an encoding such as GBK or Latin-1, and a name in it is not ASCII.

    The file is read as UTF-8 on every system, and other bytes are left out. So the name loses letters. If it loses
    all, it becomes `None`, or leaves a list in brackets with a gap, which is no valid YAML.

    There is no repair, since the encoding cannot be told: save the file as UTF-8.
    """
    spans = [
        node.origin
        for address, node in walk(evidence.setup.config.get("names") or Const(None), ("names",))
        if len(address) == 2 and isinstance(node.origin, YamlSpan) and UNDECODED.search(node.origin.text)
    ]
    if spans:
        yield Finding(
            "warning",
            f"names is not written in UTF-8, so training garbles {counted(len(spans), 'name')}",
            ["a name that loses all its letters may stop training with a YAML error", "save the file as UTF-8"],
            [span.locate() for span in spans[:3]],
            spoils=Trust.NAMES,
        )


@rule(Stage.NAMES, needs=Trust.NAMES | Trust.SPLITS)
def name_repeated(evidence: Evidence[YoloSetup]) -> Iterator[Finding]:
    """Two indices have the same name.

    They are trained as two classes that cannot be told apart in any report. There is no repair: rename one, or merge
    their labels.
    """
    names = written_names(evidence.setup.config) or {}
    if (
        repeats := [name for name, times in Counter(names.values()).items() if times > 1]
    ) and not evidence.setup.single_class:
        details = ["training runs, and learns them as separate classes", "rename one, or give their labels one id"]
        yield Finding(
            "warning",
            f"names has {quoted(repeats)} more than once",
            details,
            evidence.setup.config.setting(("names",)).locate(),
        )


@rule(Stage.COUNTS, needs=Trust.COUNTS)
def nc_differs_from_names(evidence: Evidence[YoloSetup]) -> Iterator[Finding]:
    """The data file has both `nc` and `names`, and they do not agree.

    Training stops with "'names' length ... and 'nc: ...' must match". YOLOv5 ignores `nc` from 7.0 on, and `nc` in a
    model file or a checkpoint is always overridden, so neither is a fault.

    Safe repair, if every label fits the names: set `nc`.
    """
    config = evidence.setup.config
    names, count, setting = written_names(config), written_count(config), config.setting(("nc",))
    if names and count not in (None, len(names)) and evidence.setup.needs_count:
        message = f"\"'names' length {len(names)} and 'nc: {count}' must match\""
        repair = Repair(f"set nc to {len(names)}", (setting.assign(len(names)),), is_guess=not evidence.all_read)
        yield Finding(
            "error",
            f"nc is {count}, but names has {counted(len(names), 'entry')}",
            ["training stops with an AssertionError" if config.command.root else f"training stops with {message}"],
            [*setting.locate(), *config.setting(("names",)).locate()],
            [repair] if Trust.COVERAGE in evidence.trusted else [],
        )


NAME_RULES = (name_keys, names_malformed, names_not_utf8, name_changed_by_yaml, name_repeated, nc_differs_from_names)
