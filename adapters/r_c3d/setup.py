"""One count, and one training set."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from ...core.adapter import Request
from ...core.artifacts.artifact import rows_of
from ...core.artifacts.opening import tensor_shapes
from ...core.census import Category, Census
from ...core.effects import crash
from ...core.numbering import Shift
from ...core.space import Checkpoint, Count, Names, Role, Setting, Setup, Split, Unread, unread_labels
from ...core.values import Const, Unknown
from ...core.workspace.location import Location, Refusal, display_path
from ...core.workspace.wording import counted
from ..shared.heads import names_after_background, unless_whole
from .conventions import COUNTING, OVERFLOW, SURPLUS
from .generator import SCRIPT, RoidbRecipe, read_recipe
from .minibatch import label_shift
from .roidb import UNREAD, Roidb
from .scripts import KEY, TEST_COUNTS, TRAIN_COUNT, RoidbScriptEditor, Scripts, read_scripts

_WELL_KNOWN = {"thumos14": 20, "activitynet": 200, "charades": 157}


@dataclass
class RC3DSetup(Setup):
    """An R-C3D set-up, with what its own rules need."""

    recipe: RoidbRecipe = field(default_factory=RoidbRecipe)
    test_counts: list[Setting] = field(default_factory=list[Setting])


def _head(config: Scripts) -> Count:
    setting, in_file = config.setting(TRAIN_COUNT), config.training.in_file
    ineffective_keys: tuple[Setting, ...] = ()
    if in_file and isinstance(in_file.value, Const) and in_file.value.origin is not setting.span and in_file.site:
        ineffective_keys = (config.describe((f"{KEY} in {display_path(in_file.site.source.path)}",), in_file.value),)
    return Count(setting, OVERFLOW, SURPLUS, ineffective_keys=ineffective_keys, shrinking_is_guess=True)


def _add_checkpoints(setup: Setup, config: Scripts) -> None:
    if not config.training.loads_strictly:
        return
    for path in config.training.loaded_weights:
        try:
            found = rows_of(tensor_shapes(path), "RCNN_cls_score.weight")
        except Refusal as refusal:
            setup.unread.append(Unread(str(refusal), (), matters=False))
            continue
        if found:
            stop, advice = crash('resuming stops with "size mismatch"'), "start a new run, without --resume"
            setup.checkpoints.append(Checkpoint(display_path(path), setup.counts[0], found[1], found[0], stop, advice))


def _listed_names(recipe: RoidbRecipe, shift: int) -> Names | None:
    """What the annotations alone say, for when the pickle is not read."""
    try:
        categories: list[Category] = recipe.annotations.read().categories if recipe.annotations else []
    except Refusal:
        return None
    by_label = {
        category.id + shift: category.name
        for category in categories
        if isinstance(category.id, int) and category.id + shift
    }
    if not recipe.annotations or not by_label or by_label.keys() != set(range(1, len(by_label) + 1)):
        return None
    values = ("background", *(by_label[label] for label in range(1, len(by_label) + 1)))
    return Names(values, Setting((display_path(recipe.annotations.where),), values), repairable=False)


def _well_known_names(config: Scripts) -> Names | None:
    """Only where no file can tell, since people put their own data under these names."""
    entry = config.training.argument("dataset")
    name = str(getattr(entry and entry.value, "value", ""))
    return names_after_background(name, _WELL_KNOWN[name]) if name in _WELL_KNOWN else None


def _note_gaps(setup: Setup, census: Census, shift: int, path: str) -> None:
    """Numbers with gaps are no fault while they fit, since they may be a part of a larger numbering."""
    numbers = {category.id + shift for category in census.categories if isinstance(category.id, int)} - {0}
    size, top = setup.num_classes, max(numbers, default=0)
    if size is not None and len(numbers) < top < size:
        message = (
            f"{path} numbers {counted(len(numbers), 'class')} up to {top}, with gaps; training runs, but leaves "
            f"{counted(size - 1 - len(numbers), 'output')} of {size} unused"
        )
        setup.unread.append(Unread(message, (Location(path),), matters=False))


def _names_without_pickle(config: Scripts, recipe: RoidbRecipe, path: str, shift: int) -> Names | None:
    has_annotations = recipe.annotations and os.path.exists(recipe.annotations.where)
    names = _listed_names(recipe, shift)
    return names if names or has_annotations or os.path.exists(path) else _well_known_names(config)


def _why_pickle_alone(recipe: RoidbRecipe, census: Census) -> str:
    unread_reasons = [trait.removeprefix(UNREAD) for trait in census.traits if trait.startswith(UNREAD)]
    if recipe.doubt or unread_reasons:
        return recipe.doubt or unread_reasons[0]
    if recipe.annotations:
        return f"{display_path(recipe.annotations.where)} is not here"
    return f"no {SCRIPT} was found to say where they are"


def _add_split(setup: RC3DSetup, request: Request, config: Scripts, path: str, shift: int) -> None:
    folder = os.path.dirname(path)
    beside_script = os.path.join(os.path.dirname(config.training.program.path), "preprocess", os.path.basename(folder))
    setup.recipe = recipe = read_recipe(request, [folder, beside_script])
    source = Roidb(path, recipe.annotations, recipe.fps)
    census = request.census(source) or Census()
    names = None if census.read else _names_without_pickle(config, recipe, path, shift)
    setup.splits.append(Split(Role.TRAIN, display_path(path), names, source, (Shift(shift),) if shift else ()))
    _note_gaps(setup, census, shift, display_path(source.names_in))
    if census.read and not census.categories:
        message = f"the pickle was not compared with its annotations, because {_why_pickle_alone(recipe, census)}"
        setup.unread.append(Unread(message, matters=False))


def read(request: Request) -> RC3DSetup:
    """Read the count from the training script, and the labels from the pickle that it loads."""
    config = read_scripts(request)
    editor = RoidbScriptEditor(request, read_scripts)
    setup = RC3DSetup(editor, [_head(config)], background=COUNTING.background, labels_tell_count=True)
    setup.test_counts = [config.setting(address) for address in TEST_COUNTS if config.get(*address)]
    setup.unread += config.unread + unless_whole(setup.counts[0].setting)
    _add_checkpoints(setup, config)
    path, shift = config.training.roidb, label_shift(request, os.path.dirname(config.training.program.path))
    if isinstance(path, Unknown) or isinstance(shift, Unknown):
        gaps = [gap for gap in (path, shift) if isinstance(gap, Unknown)]
        setup.unread += [unread_labels(Role.TRAIN, "the labels", gap) for gap in gaps]
    else:
        _add_split(setup, request, config, os.path.normpath(path), shift)
    return setup
