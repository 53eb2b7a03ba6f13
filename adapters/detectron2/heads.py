"""The keys that each architecture really reads."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...core.readers.checkpoints import rows_of, tensor_shapes
from ...core.space import Checkpoint, Count, Role, Setting, Setup, Unread, unread
from ...core.values import Address, Map, Unknown, descend, walk
from ...core.workspace.location import Refusal, display_path
from ..shared.heads import ON_GPU, learnt_as_background, target_out_of_bounds
from ..shared.omegaconf import Interpolator
from ..shared.yacs.setup import Fault
from .registration import find_datasets
from .setup import D2Setup, Keypoints, Predictor
from .splits import add_splits, metadata_setting
from .target import D2Config

ROI, RETINANET, SEMANTIC, FCOS, TENSOR_MASK, POINT = (
    ("MODEL", node, "NUM_CLASSES")
    for node in ("ROI_HEADS", "RETINANET", "SEM_SEG_HEAD", "FCOS", "TENSOR_MASK", "POINT_HEAD")
)
_THINGS = {"GeneralizedRCNN": ROI, "PanopticFPN": ROI, "RetinaNet": RETINANET, "TensorMask": TENSOR_MASK}
_STUFF = ("SemanticSegmentor", "PanopticFPN")
_FCOS_MODELS = ("OneStageDetector", "CondInst", "BlendMask")
_SURPLUS = (
    "the background is not counted here; training runs, but COCOEvaluator stops with "
    '"A prediction has class=..." once a spare class is predicted'
)
_SEMANTIC_SURPLUS = (
    'training runs, but SemSegEvaluator stops with "cannot reshape array" once a spare class is predicted'
)
_UNEVEN = "the heads differ in size, so the model cannot be built or stops at the first step"


def _overflow(is_dense: bool, indices: Sequence[int], size: int) -> str:
    if set(indices) == {size}:
        return learnt_as_background(size)
    error = "Class values must be smaller than num_classes" if is_dense else f"Target {max(indices)} is out of bounds"
    return f'training stops with "{error}"{ON_GPU}'


def thing_counts(settings: list[Setting], is_dense: bool, ineffective_keys: tuple[Setting, ...]) -> list[Count]:
    sizes = [setting.value for setting in settings if not setting.unknown]
    exact = _UNEVEN if any(size != sizes[0] for size in sizes) else None
    return [
        Count(setting, partial(_overflow, is_dense), _SURPLUS, exact=exact, ineffective_keys=ineffective_keys)
        for setting in settings
    ]


def stuff_counts(settings: list[Setting], ignore: Setting, ineffective_keys: tuple[Setting, ...]) -> list[Count]:
    counts = thing_counts(settings, False, ineffective_keys)
    return [replace(count, overflow=target_out_of_bounds, surplus=_SEMANTIC_SURPLUS, ignore=ignore) for count in counts]


def _yacs_heads(setup: D2Setup) -> tuple[list[Count], list[Count]]:
    config = setup.config
    architecture = config.setting(("MODEL", "META_ARCHITECTURE"))
    kind, rivals = architecture.value, (ROI, RETINANET, SEMANTIC, FCOS)
    has_fcos = config.setting(("MODEL", "PROPOSAL_GENERATOR", "NAME")).value == "FCOS"
    key = FCOS if kind in _FCOS_MODELS and has_fcos else _THINGS.get(str(kind))
    if (
        architecture.unknown
        and len(chosen := [own for own in rivals if config.setting(own).own and config.setting(own).value]) == 1
    ):
        # The one count that the user sets is the best sign of which model they have.
        key, kind = (None, _STUFF[0]) if chosen == [SEMANTIC] else (chosen[0], kind)
        setup.unread.append(unread(architecture.key, architecture.unknown))
    things: list[Count] = []
    stuff: list[Count] = []
    if key:
        has_points = key == ROI and config.setting(("MODEL", "ROI_MASK_HEAD", "POINT_HEAD_ON")).value is True
        settings = [setup.watch(address, 80) for address in [key, *[POINT] * has_points]]
        things = thing_counts(settings, key != ROI, setup.ineffective_keys(key, () if kind in _STUFF else rivals))
    if kind in _STUFF:
        has_points = config.setting(("MODEL", "SEM_SEG_HEAD", "NAME")).value == "PointRendSemSegHead"
        settings = [setup.watch(address, 80) for address in [SEMANTIC, *[POINT] * has_points]]
        ignore = setup.watch(("MODEL", "SEM_SEG_HEAD", "IGNORE_VALUE"))
        stuff = stuff_counts(settings, ignore, setup.ineffective_keys(SEMANTIC, () if key else rivals))
    if key == ROI and config.setting(("MODEL", "KEYPOINT_ON")).value:
        count = setup.watch(("MODEL", "ROI_KEYPOINT_HEAD", "NUM_KEYPOINTS"))
        setup.keypoints = Keypoints(count, count, config.setting(("TEST", "KEYPOINT_OKS_SIGMAS")))
    if not things and not stuff:
        _note_no_head(setup, architecture)
    return things, stuff


def _note_no_head(setup: D2Setup, architecture: Setting) -> None:
    if architecture.unknown:
        setup.unread.append(unread(architecture.key, architecture.unknown))
    elif architecture.value == "ProposalNetwork":
        setup.unread.append(Unread("ProposalNetwork uses no class labels", architecture.locate()))
    else:
        message = (
            f"{architecture.value} is none of detectron2's own architectures, so it is not known which count it reads"
        )
        setup.unread.append(Unread(message, architecture.locate()))


def _lazy_heads(setup: D2Setup, config: D2Config) -> tuple[list[Count], list[Count]]:
    follow = Interpolator(config.tree).follow

    def settings_below(*root: str, key: str = "num_classes") -> list[Setting]:
        """The outermost first. Those that follow another by interpolation are that one."""
        found = [address for address, _ in walk(config.get(*root) or Map(), root) if address[-1] == key]
        return [setup.watch(address) for address in dict.fromkeys(follow(own)[0] for own in sorted(found, key=len))]

    target, kind = config.get("model", "_target_"), config.lazy_model.rpartition(".")[2]
    is_dense = kind in ("RetinaNet", "FCOS")
    things = settings_below("model") if is_dense else settings_below("model", "roi_heads")
    stuff = settings_below("model", "sem_seg_head") if kind in _STUFF else []
    if kind not in (*_THINGS, *_STUFF, "FCOS") or not (things or stuff):
        gap = next((part for part in (config.get("model"), target) if type(part) is Unknown), None)
        _note_no_head(setup, replace(config.setting(("model", "_target_")), value=kind or "this model", unknown=gap))
        return [], []
    for count in settings_below("model", "roi_heads", key="num_keypoints")[:1]:
        setup.keypoints = Keypoints(count, count, None)
    ignore = config.setting(follow(("model", "sem_seg_head", "ignore_value"))[0], -1)
    setup.unread += [unread(ignore.key, ignore.unknown)] if stuff and ignore.unknown else []
    return thing_counts(things, is_dense, ()), stuff_counts(stuff, ignore, ())


def _named_datasets(setup: D2Setup, is_lazy: bool) -> list[tuple[str, Role, Setting]]:
    addresses: list[Address] = [("DATASETS", "TRAIN"), ("DATASETS", "TEST")]
    if is_lazy:
        follow = Interpolator(setup.config.tree).follow
        addresses = [follow(("dataloader", split, "dataset", "names"))[0] for split in ("train", "test")]
    named = setup.dataset_names(addresses[0], Role.TRAIN)
    return named + setup.dataset_names(addresses[1], Role.VALIDATION) if named else []


def _add_checkpoint(setup: D2Setup, head: Count) -> None:
    """detectron2 passes over weights of another size, so this is only ever a note."""
    config = setup.config
    setting = config.setting(("MODEL", "WEIGHTS") if config.get("MODEL") else ("train", "init_checkpoint"))
    if not isinstance(setting.value, str) or not os.path.isfile(path := setup.run.machine.path(setting.value)):
        return
    try:
        found = rows_of(
            tensor_shapes(path),
            "box_predictor.cls_score.weight",
            "box_predictor.0.cls_score.weight",
            "cls_score_w",
        )
    except Refusal as refusal:
        setup.unread.append(Unread(str(refusal), setting.locate(), matters=False))
        return
    if found and "roi_heads" in head.setting.key.lower():
        setup.checkpoints.append(
            Checkpoint(display_path(path), head, found[1] - 1, found[0], None, "", setting.locate())
        )


def _note_no_training_set(setup: D2Setup, config: D2Config) -> None:
    setting = config.setting(("DATASETS", "TRAIN"))
    if config.used_at and setting.value in ((), []):
        details = ["training stops before its first step", "name a registered dataset there"]
        where = setting.locate() or [config.used_at.locate()]
        setup.unavailable.append(Fault(f"{setting.key} names no dataset", details, where))
    elif not any(part.matters for part in setup.unread):
        setup.unread.append(Unread("this config names no training set; check one that does"))


def _add_predictors(setup: D2Setup, config: D2Config, heads: list[Count]) -> None:
    architecture = ("MODEL", "META_ARCHITECTURE")
    for name, call in config.predictors.items():
        if config.setting((name, *architecture)).value == config.setting(architecture).value:
            pairs = ((head.setting, config.setting((name, *head.setting.address))) for head in heads)
            setup.predictors += [Predictor(trained, own, call) for trained, own in pairs]


def add_heads(setup: D2Setup) -> None:
    config = setup.config
    assert isinstance(config, D2Config)
    if config.is_lazy and descend(config.tree, ("model",)) is None:
        setup.unread += [] if setup.unread else [Unread("this config has no model; check the one that uses it")]
        return
    things, stuff = _lazy_heads(setup, config) if config.is_lazy else _yacs_heads(setup)
    setup.counts = things or stuff
    _add_predictors(setup, config, [*things, *stuff])
    named = _named_datasets(setup, config.is_lazy)
    if setup.counts and not named:
        _note_no_training_set(setup, config)
    datasets = find_datasets(setup, named if setup.counts else [])
    add_splits(setup, setup, datasets, "thing" if things else "stuff")
    if things and stuff:
        setup.others = (Setup(setup.editor, stuff),)
        add_splits(setup, setup.others[0], datasets, "stuff")
    if setup.keypoints and datasets:
        names = metadata_setting(setup, datasets[0], "keypoint_names")
        setup.keypoints = setup.keypoints._replace(names=names)
    for head in things[:1]:
        _add_checkpoint(setup, head)
