"""The part of a Setup that both toolkits fill in the same way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ....core.adapter import Request
from ....core.interpreter.modelling import Class
from ....core.python.source import NodeSpan
from ....core.space import Role, Setting, Setup, Split, Unread, unread, unread_labels
from ....core.values import Unknown
from ....core.workspace.location import Location, display_path
from ..heads import unless_whole
from . import packages
from .config import Config
from .datasets import Dataset, datasets_of
from .registry import type_name
from .toolkit import refuse_other_toolkit

_BATCH_LABELS = frozenset({"gt_sem_seg", "gt_instances", "labels", "data_list", "label_map", "pipeline"})


@dataclass
class MMSetup(Setup):
    """What the set-ups of all OpenMMLab toolkits share."""

    config: Config = field(kw_only=True)
    datasets: list[tuple[Dataset, Split]] = field(default_factory=list[tuple[Dataset, Split]])

    def add(self, dataset: Dataset, split: Split) -> None:
        self.datasets.append((dataset, split))
        self.splits.append(split)

    def is_whole(self, count: Setting) -> bool:
        """Says so in a note if it is not."""
        notes = unless_whole(count)
        self.unread += notes
        return not notes

    def can_find(self, dataset: Dataset, *settings: Setting) -> bool:
        """Whether the settings that lead to a dataset's labels are known."""
        if gap := next((setting.unknown for setting in settings if setting.unknown), None):
            self.note_opaque(dataset, gap)
        return gap is None

    def note_opaque(self, dataset: Dataset, reason: Unknown) -> None:
        if dataset.role is not Role.TEST:
            self.unread.append(unread_labels(dataset.role, f"the labels of {dataset.key}", reason))


def _remarks(config: Config, request: Request, toolkit: str) -> Iterator[Unread]:
    """Habits that make a config mean something other than it seems to say."""
    release = packages.version(request, toolkit)
    if release and packages.is_old(toolkit, release) != config.old:
        installed, assumed = ".".join(map(str, release)), packages.table(toolkit, config.old).version
        yield Unread(
            f"{toolkit} {installed} is installed, but the config is written for {assumed} and was checked as such; "
            "train with a release that fits it",
            (),
            False,
        )
    if not config.old and "data" in config.tree.entries and config.get("data", "train") is not None:
        where = config.setting(("data",)).locate()
        yield Unread(
            "training ignores `data` in this config; set the datasets in train_dataloader instead", where, False
        )
    if config.source and not config.lazy and len(models := config.source.assignments("model")) > 1:
        where = (NodeSpan(config.source, models[0].targets[0]).locate("this one is discarded"),)
        yield Unread("`model` is assigned more than once, and only the last assignment counts", where, False)


def _own_steps(config: Config) -> Iterator[Unread]:
    """The user's hooks and data preprocessor have each batch before the loss does."""
    for address in (*config.each("custom_hooks"), ("model", "data_preprocessor")):
        written = config.get(*address, "type")
        cls = written if isinstance(written, Class) else config.registry.registered.get(type_name(written) or "")
        methods = cls.methods().values() if cls else ()
        if method := next((method for method in methods if method.changed_attributes() & _BATCH_LABELS), None):
            yield unread(
                "the labels that reach the loss", Unknown(f"your {type_name(written)} may change them", method.origin)
            )


def trainable_datasets(setup: MMSetup, request: Request, toolkit: str) -> list[Dataset]:
    """Nothing for a fragment. Test sets that the user has not touched are left out, as they concern other data."""
    config = setup.config
    found = datasets_of(config, toolkit, validates="--no-validate" not in request.args)
    missing = ["model"] if config.get("model") is None else []
    if all(dataset.role is not Role.TRAIN for dataset in found):
        missing.append("training set")
    refuse_other_toolkit(config, request)
    setup.unread += config.unread
    setup.missing += config.missing
    if missing:
        message = (
            f"this config has no {' and no '.join(missing)}; check a config that has both a model and a training set"
        )
        setup.unread.append(Unread(message, (Location(display_path(request.target)),)))
        return []
    setup.unread += [*_remarks(config, request, toolkit), *_own_steps(config)]

    def origin(dataset: Dataset) -> int:
        keys = ("data_root", "ann_file", "data_prefix", "img_dir", "ann_dir", "img_prefix", "type")
        return max(config.rank((*dataset.address, key)) for key in keys)

    return [d for d in found if d.role is not Role.TEST or origin(d) >= origin(found[0])]


def note_unused_count(setup: MMSetup) -> None:
    """Each config file runs alone, so a child's variable does not reach the dicts of its base."""
    variable = setup.config.setting(("num_classes",))
    is_used = any(count.covers != "all" or count.setting.supplier == "num_classes" for count in setup.counts)
    is_set = variable.by_user and setup.config.has((), "num_classes")
    if setup.num_classes is not None and is_set and not is_used and variable.value != setup.num_classes:
        setup.counts[0] = replace(
            setup.counts[0], ineffective_keys=(replace(variable, address=("the variable num_classes",)),)
        )
