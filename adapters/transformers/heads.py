"""From a model as the script builds it to its settings and its count."""

from __future__ import annotations

from dataclasses import replace

from ...core.effects import Effect, Outcome, crash
from ...core.interpreter.script_config import ScriptConfig
from ...core.space import Count, Setting, Unread
from ...core.values import Entry
from .conventions import IGNORED_BY_CLASSIFIERS, VOID, Task
from .libraries.configs import Labelling, labelling_of
from .libraries.models import Head
from .settings import HeadSettings, names_by_key

_LATER = "model.config"
_REFUSED = crash('from_pretrained stops with "You passed along num_labels with an incompatible id to label map"')
_NAMES_LOST = Effect(
    Outcome.MISLEARNT, "num_labels comes last, so the names are replaced by LABEL_0, LABEL_1 and so on"
)
_NOT_TRAINED = "this script only evaluates, so the count is the saved model's: evaluate a model of these classes"
Version = tuple[int, ...] | None


class _Arguments:
    """Lays the entries of one model out in the config, each once."""

    def __init__(self, config: ScriptConfig, head: Head) -> None:
        self._config, self._built = config, head.built
        self._known: dict[tuple[str, object], Setting] = {}

    def setting(self, name: str, entry: Entry | None, is_late: bool = False) -> Setting:
        key = name, entry and entry.value
        # The reader has the count under the plain name, and there it may be the length of id2label.
        owner = _LATER if is_late else self._built.owner + "()" * (name == "num_labels")
        if key not in self._known:
            self._known[key] = self._config.argument(owner, name, entry, self._built.making.span)
        return self._known[key]

    def every(self, name: str, first: Entry | None, last: Entry | None) -> tuple[Setting, ...]:
        """The value that the model is built with, and one that is assigned afterwards."""
        found = [self.setting(name, entry, is_late) for entry, is_late in ((first, False), (last, True)) if entry]
        return tuple({setting.address: setting for setting in found}.values())


def _size(state: Labelling) -> int | None:
    size = state.width.value
    return size if type(size) is int else None


def _disagreement(state: Labelling, arguments: _Arguments, version: Version) -> tuple[Setting, Setting, Effect] | None:
    if not state.disagrees:
        return None
    effect = _REFUSED if state.passed_together and version and version < (5,) else None
    effect = effect or (None if state.names_came_last else _NAMES_LOST)
    return effect and (arguments.setting("num_labels", state.count), arguments.setting("id2label", state.names), effect)


def _late(settings: HeadSettings, head: Head, final: Labelling, arguments: _Arguments) -> HeadSettings:
    is_by_names = final.names is not head.built.names and final.names_apply
    name, entry = ("id2label", final.names) if is_by_names else ("num_labels", final.count)
    is_assigned = final.names is not head.built.names or final.count is not head.built.count
    if not is_assigned or _size(final) in (None, settings.size):
        return settings
    stops = head.at_loss is not None and _size(head.at_loss) == _size(final)
    late = arguments.setting(name, entry, is_late=True)
    return replace(settings, late=late, late_size=_size(final), on_late=head.kind.on_late_count if stops else None)


def settings_of(head: Head, config: ScriptConfig, version: Version) -> HeadSettings:
    """The settings of a model whose head is its own."""
    built, arguments = head.built, _Arguments(config, head)
    final = labelling_of(head.config) or head.at_loss or built
    counts = arguments.every("num_labels", built.count, final.count)
    if built.count is None and built.names is None:
        counts = (arguments.setting("num_labels", None), *counts)
    settings = HeadSettings(
        _size(built),
        counts=counts,
        every_id2label=arguments.every("id2label", built.names, final.names),
        every_label2id=arguments.every("label2id", built.numbers, final.numbers) if final.names else (),
        names=arguments.setting("id2label", final.names) if final.names_apply else None,
        disagreement=_disagreement(built, arguments, version),
    )
    saved = names_by_key(built.checkpoint.config.get("id2label"))
    if saved and final.names is None and len(saved) == settings.size:
        kept = config.argument(built.owner, "id2label", None, built.making.span, saved)
        settings = replace(settings, saved_names=replace(kept, supplier=f"the checkpoint {built.checkpoint.name}"))
    if head.weights.may_have_head(head.kind.task):
        name, call = "ignore_mismatched_sizes", head.making
        flag = config.argument(head.owner, name, call.kwargs.get(name), call.span, False)
        settings = replace(settings, weights=head.weights, allows_mismatch=flag)
    misnamed = head.settings.get("num_classes")
    if misnamed and built.making is head.making and "num_classes" not in built.checkpoint.config:
        settings = replace(
            settings, unknown_argument=config.argument(f"{built.owner}()", "num_classes", misnamed, None)
        )
    return _late(settings, head, final, arguments)


def names_beside(head: Head, config: ScriptConfig, size: int | None) -> HeadSettings:
    """The settings of a model whose last layer the script has replaced. Only its names are of concern."""
    final = labelling_of(head.config) or head.built
    names = _Arguments(config, head).setting("id2label", final.names) if final.names_apply else None
    return HeadSettings(size, names if _size(final) == size else None)


def ignore_setting(head: Head, config: ScriptConfig) -> Setting:
    """The value that the model's own loss leaves out."""
    key, built = head.kind.ignore_key, head.built
    if key is None:
        return Setting((built.owner, "ignore_index"), IGNORED_BY_CLASSIFIERS, written=False, span=head.making.span)
    entry = head.config.members.entries.get(key) if labelling_of(head.config) else head.settings.get(key)
    return config.argument(built.owner, key, entry, built.making.span, built.checkpoint.config.get(key, VOID))


def _in_vain(head: Head, config: ScriptConfig, settings: HeadSettings) -> tuple[Setting, ...]:
    built, found = head.built, [*filter(None, [settings.late])]
    if built.disagrees and built.names_came_last:
        found += settings.counts[:1]
    if built.count is None and built.names is None and not settings.unknown_argument:
        idle = ((name, head.settings.get(name)) for name in ("num_classes", "label2id"))
        found += [config.argument(built.owner, name, entry, None) for name, entry in idle if entry]
    return tuple(found)


def head_count(count: Count, head: Head, config: ScriptConfig, settings: HeadSettings, trains: bool) -> Count:
    """The count of a model's own head, with all that must change together with it."""
    setting, checkpoint = count.setting, head.built.checkpoint
    if not setting.written and checkpoint.heads and None not in checkpoint.heads:
        setting = replace(setting, supplier=f"the checkpoint {checkpoint.name}")
    return replace(
        count,
        setting=setting,
        by_highest_id=head.kind.task is Task.BOXES,
        resized_by=settings.resized,
        may_be_larger=settings.names is not None and not settings.late,
        ineffective_keys=_in_vain(head, config, settings),
        on_mismatch=settings.on_late,
        fixed_because=None if trains or not settings.weights else _NOT_TRAINED,
    )


def assumptions(head: Head, version: Version) -> list[Unread]:
    """The notes on what was taken for granted about the model."""
    built, where = head.built, (head.built.making.span.locate(),)
    notes: list[Unread] = []
    if built.checkpoint.is_assumed and built.width.entry is None:
        message = (
            f"{built.checkpoint.name} is not on this machine, and is taken to have {built.checkpoint.count} labels"
        )
        notes.append(Unread(f"{message}, as published", where, matters=False))
    if built.disagrees and built.passed_together and version is None:
        message = "num_labels and id2label disagree: Transformers 5 takes the later one, and 4 stops"
        notes.append(Unread(f"{message}; it was read as 5, since only --python tells which you have", where))
    return notes
