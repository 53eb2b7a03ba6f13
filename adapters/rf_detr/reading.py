"""From a script to its Setup: one class space for each call of `train`."""

from __future__ import annotations

import glob
import os
from dataclasses import dataclass, field, replace

from ...core.adapter import Request
from ...core.artifacts.loading import add_loading
from ...core.census import Category, Census, Id
from ...core.effects import Effect, Outcome, Overflow, SplitEffects, When, crash, unused_outputs
from ...core.interpreter.script_config import ScriptEditor
from ...core.numbering import CategoryPosition, Step, StockTable
from ...core.readers.coco import CocoFile
from ...core.space import (
    Background,
    Count,
    Loading,
    Purpose,
    Role,
    Setting,
    Setup,
    Split,
    Unread,
    unread,
    unread_labels,
)
from ...core.values import Unknown, path_of
from ...core.workspace.location import display_path
from ..shared.heads import LAST_ANNOTATION_WINS, unless_whole
from ..shared.set_prediction import MATCHER, MATCHER_STOPS, rehearsal_advice
from .conventions import COUNTING
from .releases import Release, Rules, release_of, supercategory, without_parents
from .saved import saved_classes
from .script import Training, read_script

_ANNOTATIONS = "_annotations.coco.json"
_AS_BACKGROUND = Effect(Outcome.MISLEARNT, 'training runs, but predictions of index {size} are named "__background__"')
_OVERFLOW = Overflow(MATCHER_STOPS, unless=(When.ALL_ARE_COUNT, _AS_BACKGROUND))
_SURPLUS = unused_outputs("training runs, with outputs that have no name")
_UNKNOWN_ID = crash("loading stops with \"KeyError: 'Unknown category_id ...'\"")


@dataclass
class RfSetup(Setup):
    """One training of RF-DETR."""

    release: Release = field(kw_only=True)
    training: Training | None = None


def _obstacle(training: Training, release: Release) -> Unknown | None:
    """Why the labels of this training are not read."""
    folder, layout = training.folder, training.layout
    if isinstance(folder, Unknown) or layout.unknown:
        return folder if isinstance(folder, Unknown) else layout.unknown
    has_yolo_file = glob.glob(os.path.join(glob.escape(folder), "data*.y*ml"))
    reasons = {
        f"the rules of {release} are not known": release.rules is Rules.NOT_KNOWN,
        "a model of keypoints numbers its classes by their skeletons": "Keypoint" in training.model,
        f"only the layout 'roboflow' is followed, and this is {layout.value!r}": layout.value not in (None, "roboflow"),
        f"{display_path(folder)} is in YOLO's format, and only COCO files are followed": (
            has_yolo_file and not os.path.exists(os.path.join(folder, "train", _ANNOTATIONS))
        ),
    }
    return next((Unknown(reason, training.count.span) for reason, holds in reasons.items() if holds), None)


def _counted(request: Request, source: CocoFile, census: Census, rules: Rules) -> tuple[list[Category], int]:
    """The training file's categories that the release counts, and the outputs that it adds to those."""
    categories = list(census.categories)
    if rules is Rules.RAW_IDS_AFTER_PARENT:
        return [own for own in categories if supercategory(own) != "none"], 1
    if rules is Rules.RANKS:
        return without_parents(categories, (), even_own=True), 1
    if rules is not Rules.TRAINING_RANKS:
        return categories, 0
    if len(without_parents(categories, census.ids)) < len(categories):  # even a crowd keeps a parent in
        census = request.census(replace(source, with_crowds=True)) or census
    return without_parents(categories, census.ids), 0


@dataclass(frozen=True)
class _RankWithoutParents(CategoryPosition):
    def kept(self, census: Census) -> list[Category]:
        return without_parents(census.categories, census.ids)


def _steps(rules: Rules, counted: list[Category]) -> tuple[Step, ...]:
    """Without the training file's categories, they are those for a file that `--labels` may name."""
    if rules is Rules.TRAINING_RANKS:
        table: dict[Id, Id] = {category.id: index for index, category in enumerate(counted)}
        return (StockTable(table) if table else _RankWithoutParents(None, sort_by_id=True),)
    return () if rules.takes_raw_ids else (CategoryPosition(None, sort_by_id=True),)


def _count(training: Training, release: Release, found: Setting | None) -> Count | None:
    """`found` is the count that the release takes from the training file."""
    given = training.count
    vain = [training.count_in_train] * (not release.refuses_unknown_options) + [given] * (not release.keeps_count)
    ineffective = tuple(setting for setting in vain if setting.written and not setting.unknown)
    if release.keeps_count and (setting := given if given.written else found):
        return Count(setting, _OVERFLOW, _SURPLUS, ineffective_keys=ineffective)
    if release.keeps_count or found is None:
        return None
    advice = f"{release} takes the count from that file, whatever num_classes is; later releases number the classes"
    return Count(found, MATCHER, _SURPLUS, may_be_larger=True, ineffective_keys=ineffective, fixed_because=advice)


def _add_splits(request: Request, setup: RfSetup, training: Training, folder: str) -> Setting | None:
    """Returns the count that the release finds, if the training file could be read."""
    rules, source = setup.release.rules, CocoFile(os.path.join(folder, "train", _ANNOTATIONS))
    census = request.census(source) or Census()
    counted, further = _counted(request, source, census, rules)
    steps = _steps(rules, counted)
    on = SplitEffects(unlisted_label=_UNKNOWN_ID if steps else None, repeated_ids=LAST_ANNOTATION_WINS)
    is_tested = training.run_test.value if training.run_test.written else not setup.release.keeps_count
    for name, role in {"train": Role.TRAIN, "valid": Role.VALIDATION, "test": Role.TEST}.items():
        path = os.path.join(folder, name, _ANNOTATIONS)
        if role is not Role.TEST or os.path.exists(path):
            opened_as = Role.VALIDATION if role is Role.TEST and is_tested else role
            setup.splits.append(Split(opened_as, display_path(path), None, CocoFile(path), steps, on))
    key = f"the count that {display_path(source.path)} gives"
    return Setting((key,), len(counted) + further) if census.read else None


def _add_training(request: Request, setup: RfSetup, training: Training) -> None:
    found, release = None, setup.release
    if obstacle := _obstacle(training, release):
        setup.unread.append(unread_labels(Role.TRAIN, "the labels", obstacle))
        setup.splits.append(Split(Role.TRAIN, "dataset_dir", None, steps=_steps(release.rules, [])))
    else:
        found = _add_splits(request, setup, training, os.path.normpath(str(training.folder)))
    if count := _count(training, release, found):
        setup.counts.append(count)
        setup.unread += unless_whole(count.setting)
    if release.keeps_count and training.class_names.unknown:
        setup.unread.append(unread("class_names", training.class_names.unknown))
    if release.keeps_count and (path := path_of(training.resume.value)):
        advice, stops = "pass it as pretrain_weights", 'loading it stops with "size mismatch"'
        loading = Loading(request.files.path(path), Purpose.RESUME, stops, training.resume.locate(), advice)
        add_loading(setup, loading, saved_classes)


def read(request: Request) -> RfSetup:
    """Read the count and the dataset of each training in a script."""
    script, release, editor = read_script(request), release_of(request), ScriptEditor(request, read_script)
    background = COUNTING.background if release.keeps_count else Background.NONE
    distinct = {(str(own.folder), own.count.value, str(own.class_names.value)): own for own in script.trainings[::-1]}
    setups = [RfSetup(editor, background=background, release=release, training=own) for own in distinct.values()][::-1]
    for setup in setups:
        assert setup.training
        _add_training(request, setup, setup.training)
    unreached = Unread("no call of train() was reached; if the script needs arguments, give them after --")
    main, *others = setups or [RfSetup(editor, unread=[unreached], release=release)]
    main.others = tuple(others)
    main.unread += [*script.remarks, *filter(None, [release.note])]
    main.unread += rehearsal_advice(main, request, COUNTING)
    return main
