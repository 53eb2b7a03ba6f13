"""An Exp's attributes as a config, and the edits that change one of them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ...core.adapter import Request
from ...core.changes import Assign
from ...core.editor import ConfigEditor
from ...core.python import splices
from ...core.python.source import NodeSpan
from ...core.rules.spelling import is_near
from ...core.space import Setting
from ...core.tree import TracedConfig
from ...core.values import Address, Const, Entry, Map, Unknown, Value
from ...core.workspace.source import Edit, Span, Splice, TextSpan
from .label_code import classes_of
from .package import COCO_LIST, VOC_LIST, is_in_base, is_stand_in
from .session import ExpRun, Training

COUNT: Address = ("num_classes",)
HEAD: Address = ("YOLOXHead", "num_classes")
EVALUATOR: Address = ("the evaluator", "num_classes")
VOC_CLASSES: Address = ("VOC_CLASSES",)
_COUNT_LIKE = re.compile(
    r"_*((num(ber)?|nb?)_?(of_)?(clas+e?s*|cls|labels|categories)|clas+e?s?_?(nums?|count)|nc)", re.I
)


@dataclass
class ExpConfig(TracedConfig):
    """The attributes that training would see, beside the counts and lists that its calls are given."""

    run: ExpRun = field(kw_only=True)
    training: Training | None = None

    def describe(self, address: Address, value: Value, site: Span | None = None, written: bool = True) -> Setting:
        """A default of the stand-in has no place, so the user's class is pointed at."""
        setting = super().describe(address, value, site, written)
        if setting.supplier and setting.supplier.endswith(f".{address[-1]}"):
            setting = replace(setting, supplier=None)
        if is_stand_in(setting.span):
            return replace(setting, written=False, supplier=None, span=self.place_for(address))
        return setting

    @property
    def exp_class(self) -> Span | None:
        """The class statement of the Exp that is trained, if it is the user's."""
        origin = self.training and self.training.exp.cls and self.training.exp.cls.origin
        return origin if isinstance(origin, Span) and self.is_own(origin) else None

    @property
    def shared_bases(self) -> set[str]:
        """The other files that its bases are in."""
        cls = self.training and self.training.exp.cls
        paths = [one.origin.source.path for one in classes_of(cls) if isinstance(one.origin, Span)] if cls else []
        return set(paths) - set(paths[:1])

    def place_for(self, address: Address) -> Span | None:
        span = self.exp_class if address != VOC_CLASSES else None
        return span and TextSpan(span.source, span.bounds[0], span.source.line_bounds(span.bounds[0])[1])

    def slips_for(self, meant: str) -> dict[str, Entry]:
        """The user's attributes that look like an attempt at `meant`, and do not feed it."""
        actual = self.tree.get(meant)
        return {
            str(name): entry
            for name, entry in self.tree.entries.items()
            if _is_attempt(str(name), entry.value, meant) and name != meant and entry.value is not actual
            if self.is_own(entry.key)
        }

    def set_in_vain(self, meant: str) -> list[Setting]:
        """The user's values for an attribute that never get there: misspelt, set too early, or set on the class."""
        found = list(self.slips_for(meant).items())
        for name, entry in self.run.in_vain:
            is_early = name == meant
            if _is_attempt(name, entry.value, meant):
                found.append((f"{name}, before super().__init__()," if is_early else name, entry))
        for cls in classes_of(self.training.exp.cls) if self.training and self.training.exp.cls else ():
            if (entry := cls.members.entries.get(meant)) and entry.value is not self.tree.get(meant):
                found.append((f"the class attribute {meant}", entry))
        return [replace(self.describe((key,), entry.value, entry.site), supplier=None) for key, entry in found]


def _is_attempt(name: str, value: Value, meant: str) -> bool:
    if meant != COUNT[0]:
        return name == meant or is_near(name, meant)
    is_number = isinstance(value, Unknown) or (isinstance(value, Const) and type(value.value) is int)
    return is_number and (is_near(name, meant) or bool(_COUNT_LIKE.fullmatch(name)))


def _own_paths(run: ExpRun) -> set[str]:
    """Of the package, only the lists that are there to be edited."""
    paths = {path for path in run.program.own_paths if not run.package.holds(path)}
    lists = (source.path for source in run.machine.sources if source.path.endswith((VOC_LIST, COCO_LIST)))
    return paths.union(lists if run.package.is_checkout else ())


def read_config(request: Request) -> ExpConfig:
    """The config of an Exp file, or of the Exp that a script uses."""
    run = ExpRun(request)
    run.read()
    training = run.trainings[0] if run.trainings else run.last_made and Training(run.last_made, run.last_made.members)
    voc_classes = run.machine.library("yolox.data.datasets.voc_classes.VOC_CLASSES")
    config = ExpConfig(Map(), _own_paths(run), run=run, training=training)
    if training is None:
        return config
    # Other attributes hold objects, which no edit could be checked against.
    plain_entries = {k: e for k, e in training.attributes.entries.items() if isinstance(e.value, Const | Unknown)}
    config.tree.entries.update(plain_entries)
    if count := training.attributes.entries.get(COUNT[0]):
        config.put(COUNT, count)
    elif training.attributes.rest:
        config.put(COUNT, Entry(training.attributes.rest))
    config.put(VOC_CLASSES, Entry(voc_classes))
    for address, entry in ((HEAD, training.head), (EVALUATOR, training.evaluator)):
        if entry and entry.value is not config.tree.get(COUNT[0]) and not (is_in_base(entry.site) and not count):
            config.put(address, entry)
    return config


@dataclass(frozen=True)
class ExpEditor(ConfigEditor[ExpConfig]):
    """Makes a repair's changes in the Exp file. A base that other Exps may share is overridden, and not changed."""

    def to_assign(self, config: ExpConfig, change: Assign) -> Iterator[Edit]:
        entry, cls = config.entry(change.address), config.exp_class
        is_inherited = (
            not (entry and entry.key and config.is_own(entry.key)) or entry.key.source.path in config.shared_bases
        )
        for edit in super().to_assign(config, change):
            if edit.source.path not in config.shared_bases:
                yield edit
        if change.address == COUNT and is_inherited:
            yield from _overrides(config, cls, change) if cls else self.beside_neighbours(config, change)

    def may_change(self, config: ExpConfig, address: Address, meant: list[Address]) -> bool:
        """Besides what was asked for: other counts that the user tied to it, and the slips that it replaces."""
        name = str(address[-1])
        is_count = is_near(name, str(COUNT[0])) or bool(_COUNT_LIKE.fullmatch(name))
        return is_count or super().may_change(config, address, meant)


def _overrides(config: ExpConfig, cls: Span, change: Assign) -> Iterator[Edit]:
    """Edits that set the attribute in this class: in place of a slip, after `super().__init__()`, in a new method."""
    name = str(change.address[0])
    for slip, entry in config.slips_for(name).items():
        is_used = len(re.findall(rf"\.{slip}\b", cls.source.text)) > 1
        if entry.key and entry.key.source.path == cls.source.path and not is_used:
            yield from splices.renamings(entry, [name])
    start, end = cls.bounds
    calls = [call for call in config.run.super_calls if call.source is cls.source and start <= call.bounds[0] < end]
    for call in calls:
        yield from splices.assignments_beside(call, "self", change.address, change.value)
    if not calls and isinstance(cls, NodeSpan) and (body := re.search(r"\n([ \t]+)\S", cls.text)):
        lines = ("def __init__(self):", f"{body[1]}super().__init__()", f"{body[1]}self.{name} = {change.value!r}")
        last = cls.source.line_bounds(end)[1]
        yield Edit(cls.source, [Splice(last, last, "\n" + "".join(f"\n{body[1]}{line}" for line in lines))])
