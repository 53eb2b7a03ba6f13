"""Grounding DINO and GLIP, which are told their classes in words: each dataset's names are its prompt."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...core.changes import Assign, Repair
from ...core.evidence import Evidence, ScannedSplit, Stage, rule
from ...core.findings import Finding, Trust
from ...core.readers.coco import CocoFile
from ...core.space import Names, Role, Split, Unread, locate_all
from ...core.values import items_of
from ...core.workspace.location import Location, display_path
from ...core.workspace.wording import counted, listed, quoted
from ..shared.openmmlab.configdict import is_from_absent_base
from ..shared.openmmlab.datasets import Dataset
from .setup import DetSetup

_USUAL_META = ("img_id", "img_path", "ori_shape", "img_shape", "scale_factor", "flip", "flip_direction")
_MAKE_TEXT = ("RandomSamplingNegPos", "LoadTextAnnotations")
_MOST_TOKENS = 256
_TOKEN = re.compile(r"[^\W_]+|[^\w\s]")


def _shares_classes(setup: DetSetup, split: Split, trained: Split) -> bool:
    """Whether a split is about the training set's classes: it has their names, or was left with the built-in ones."""
    if split.names is None or trained.names is None:
        return False
    if not split.names.stock or trained.names.stock:
        return split.names.values == trained.names.values
    census = split.source and split.role is not Role.TEST and setup.census(split.source)
    if census and census.read:
        declared = {category.name for category in census.categories}
        return not declared.issuperset(split.names.values) and not declared.isdisjoint(trained.names.values)
    return False


def _has_same_root(dataset: Dataset, trained: Dataset) -> bool:
    root = dataset.argument("data_root")
    return bool(root.value) and root.by_user and root.value == trained.argument("data_root").value


def held_to_one_list(setup: DetSetup, found: Sequence[tuple[Dataset, Split]]) -> list[tuple[Dataset, Split]]:
    """The splits that have the classes of the largest training set. Each other one is judged by its own prompt."""
    setup.prompted += found
    training = [pair for pair in found if pair[1].role is Role.TRAIN]
    if not training:
        return []
    main, trained = max(training, key=lambda pair: len(pair[1].names.values) if pair[1].names else 0)
    held = [(main, trained)]
    for dataset, split in (pair for pair in found if pair[1] is not trained):
        is_read = split.source is not None and split.role is not Role.TEST and setup.is_read(split.source)
        is_left_out = split.names and split.names.stock and trained.names and not trained.names.stock
        if _shares_classes(setup, split, trained) or (is_left_out and not is_read and _has_same_root(dataset, main)):
            held.append((dataset, split))
        elif split.source and split.role is not Role.TEST:
            _add_apart(setup, split)
    return held


def _add_apart(setup: DetSetup, split: Split) -> None:
    assert split.source is not None
    census = setup.census(split.source)
    if census and census.read:
        setup.apart.append(ScannedSplit(split, split.source, census))
    elif census:
        setup.unread += [Unread(f"{split} was not checked: {problem.text}") for problem in census.problems[:1]]


def _ways_to_the_model(dataset: Dataset) -> Iterator[Assign]:
    """The changes without which a dataset's names do not reach the model."""
    config, steps = dataset.config, list(dataset.transforms())
    if any(config.type_of(*step) in _MAKE_TEXT for step in steps):
        return
    switch = dataset.argument("return_classes", default=False)
    if not switch.unknown and not switch.value:
        yield Assign(switch.address, True)
    for step in (step for step in steps if config.type_of(*step) == "PackDetInputs"):
        keys = config.setting((*step, "meta_keys"), _USUAL_META)
        if not keys.unknown and "text" not in (given := items_of(keys.value) or ["text"]):
            yield Assign(keys.address, (*given, *(key for key in ("text", "custom_entities") if key not in given)))


def _is_left_as_shipped(split: Split) -> bool:
    """Configs for zero-shot evaluation inherit COCO as a training set, and never use it."""
    return split.role is Role.TRAIN and split.names is not None and split.names.stock


@rule(Stage.CONFIG)
def prompt_not_passed(evidence: Evidence[DetSetup]) -> Iterator[Finding]:
    """A model that is prompted with the class names, such as Grounding DINO or GLIP, does not get them.

    The dataset hands its names on only with `return_classes=True`, and `PackDetInputs` only if `meta_keys` has
    `'text'`. Both are easily lost when a dataset or a pipeline is copied from another detector's config. A
    training set that keeps its built-in names gives only a note, since configs for zero-shot evaluation have one.

    Safe repair: set them.
    """
    setup = evidence.setup
    is_stock = (pair for pair in setup.prompted if isinstance(pair[1].source, CocoFile) and not pair[0].opaque)
    lacking = [(split, change) for dataset, split in is_stock for change in _ways_to_the_model(dataset)]
    if not lacking or not setup.needs_prompts:
        return
    own = [(split, change) for split, change in lacking if not _is_left_as_shipped(split)]
    if not own:
        message = f"{lacking[0][0]} does not hand its class names to the model, so this config can only be evaluated"
        yield Finding("note", message, ["to train with it, set return_classes=True and add 'text' to meta_keys"])
        return
    lacking = own
    changes = tuple({change.address: change for _, change in lacking}.values())
    wording = {"return_classes": "set return_classes=True", "meta_keys": "add 'text' to meta_keys"}
    settings = [setup.config.setting(change.address) for change in changes]
    yield Finding(
        "warning" if all(split.role is Role.TEST for split, _ in lacking) else "error",
        f"the class names of {listed(dict.fromkeys(split.key for split, _ in lacking))} never reach the model, "
        "which needs them as its prompt",
        [
            *(f"{s.key} {'lacks ' + repr('text') if s.key.endswith('keys') else 'is not True'}" for s in settings[:4]),
            "the first batch stops with \"AttributeError: 'DetDataSample' object has no attribute 'text'\"",
        ],
        list(dict.fromkeys(locate_all(settings))),
        [Repair(listed(dict.fromkeys(wording[str(change.address[-1])] for change in changes)), changes)],
    )


def _reordered(names: Names, order: list[str]) -> list[Repair]:
    changes = [names.setting.assign(tuple(order))]
    colours = items_of(names.palette.value) if names.palette and names.palette.written else None
    if names.palette and colours and len(colours) == len(order):
        changes.append(names.palette.assign([colours[names.values.index(name)] for name in order]))
    return [Repair("list the names in the file's order", tuple(changes))]


def _misprompted(reading: ScannedSplit, names: Names) -> Finding | None:
    order, path = [category.name for category in reading.kept], display_path(reading.source.where)
    is_trained = reading.split.role is Role.TRAIN
    if tuple(order) == names.values or any(name not in names.values for name in order):
        return None
    at = next((at for at, name in enumerate(order[: len(names.values)]) if names.values[at] != name), None)
    if at is None and (is_trained and order):
        return None
    absent = [name for name in names.values if name not in order]
    if at is not None:
        verb = "training runs, but teaches" if is_trained else "validation runs, but scores"
        effect = f"{verb} the word {names.values[at]!r} on the boxes of {order[at]!r}"
    elif is_trained:
        effect = "none of its boxes is trained"
    else:
        effect = f'validation stops with "IndexError: list index out of range" once {absent[0]!r} is predicted'
    fault = f"has {quoted(absent, 3)}, which {path} lacks" if absent else f"is in another order than {path}"
    is_repairable = sorted(order) == sorted(names.values) and not names.stock
    declared = quoted(category.name for category in reading.census.categories)
    return Finding(
        "error",
        f"{names.setting} {fault}",
        [effect, f"list only names that the file has, in its order: {declared}"],
        [*names.setting.locate(), Location(path)],
        _reordered(names, order) if is_repairable else [],
        subject=reading.split.key,
    )


@rule(Stage.NAMES, needs=Trust.SPLITS)
def prompt_misses_labels(evidence: Evidence[DetSetup]) -> Iterator[Finding]:
    """A dataset of Grounding DINO or GLIP has names of its own, which do not line up with its annotation file.

    Such a model may be trained and scored on different classes. But in each dataset, a box gets the place of its
    category in the file, and the word at that place in `classes`.

    Safe repair, if only the order differs: reorder the list.
    """
    for reading in evidence.setup.apart:
        if reading.split.names and (finding := _misprompted(reading, reading.split.names)):
            yield finding


def _as_prompted(name: str) -> list[str]:
    """The words of a name once the model has taken out brackets and underscores. Each is at least one token."""
    return _TOKEN.findall(re.sub(r"\(.*\)", "", name).lower())


def _trained_lists(setup: DetSetup) -> list[tuple[Split, Names]]:
    """The lists that the user wrote, and that training makes a prompt of as they are. A benchmark's are not theirs."""
    found = {
        split.names.values: (split, split.names)
        for dataset, split in reversed(setup.prompted)
        if split.names and not split.names.stock and split.role is Role.TRAIN and isinstance(split.source, CocoFile)
        if not any(dataset.config.type_of(*step) in _MAKE_TEXT for step in dataset.transforms())
        if dataset.argument("caption_prompt").value is None
    }
    return list(found.values()) if setup.needs_prompts else []


def _same_words(names: Names) -> Finding | None:
    by_words: dict[str, list[str]] = {}
    for name in dict.fromkeys(names.values):
        by_words.setdefault(" ".join(_as_prompted(name)), []).append(name)
    words = next((words for words, group in by_words.items() if group[1:] or not words), None)
    if words is None:
        return None
    group = by_words[words]
    return Finding(
        "warning",
        f"{quoted(group)} in {names.setting} " + (f"all become the prompt {words!r}" if words else "gives no prompt"),
        [
            "the model drops all that is in round brackets, reads _ as a space, and ignores letter case",
            "training runs, but no word tells " + ("these classes apart" if words else "the model what to look for"),
            "give each class words of its own, here and in the annotation files",
        ],
        names.setting.locate(),
        subject="same words",
    )


def _too_long(setup: DetSetup, names: Names) -> Finding | None:
    setting = setup.config.setting(("model", "language_model", "max_tokens"), _MOST_TOKENS)
    is_as_shipped = is_from_absent_base(setting.unknown) and not setup.missing
    used, limit = 1, _MOST_TOKENS if is_as_shipped else setting.value
    for at, name in enumerate(names.values if isinstance(limit, int) else ()):
        if used >= limit:
            return Finding(
                "error",
                f"the {len(names.values)} names in {names.setting} do not fit in a prompt of {limit} tokens",
                [
                    f"the prompt is cut off before {name!r}, so at least {counted(len(names.values) - at, 'class')} "
                    "cannot be learnt",
                    "train on fewer or shorter names, or draw some for each image with RandomSamplingNegPos",
                ],
                names.setting.locate(),
                subject="too long",
            )
        used += len(_as_prompted(name)) + 1
    return None


@rule(Stage.LOSSES, needs=Trust.NAMES)
def prompt_loses_class(evidence: Evidence[DetSetup]) -> Iterator[Finding]:
    """The training set's names for Grounding DINO or GLIP make a prompt in which a class is lost.

    Two names may come to the same words, as `bat_(animal)` and `bat_(sport)` do, which is a warning. Or they are
    more than the text model takes, commonly 256 tokens. Each word is counted as one token, so a list of rare words can
    be too long without this finding.

    There is no repair: choose other names, or fewer.
    """
    for split, names in _trained_lists(evidence.setup):
        found = [_same_words(names), _too_long(evidence.setup, names)]
        yield from (replace(finding, subject=f"{split.key}: {finding.subject}") for finding in found if finding)
