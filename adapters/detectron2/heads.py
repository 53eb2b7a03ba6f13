"""The keys that each architecture really reads."""

from __future__ import annotations

import os
from dataclasses import replace

from ...core.artifacts.artifact import rows_of
from ...core.artifacts.opening import tensor_shapes
from ...core.space import Checkpoint, Count, Role, Setting, Setup, Unread, unread
from ...core.values import Address, Map, Unknown, descend, walk
from ...core.workspace.location import Refusal, display_path
from ..shared.omegaconf import Interpolator
from ..shared.yacs.setup import Fault
from .conventions import COUNTING, FCOS, POINT, RETINANET, ROI, SEMANTIC, TENSOR_MASK, stuff_counts, thing_counts
from .project_heads import project_heads, project_keys, settle_kind
from .registration import find_datasets
from .saved import add_continued
from .setup import D2Setup, Keypoints, Predictor
from .splits import add_splits, metadata_setting
from .target import D2Config

_THINGS = {"GeneralizedRCNN": ROI, "PanopticFPN": ROI, "RetinaNet": RETINANET, "TensorMask": TENSOR_MASK}
_STUFF = ("SemanticSegmentor", "PanopticFPN")
_FCOS_MODELS = ("OneStageDetector", "CondInst", "BlendMask")
_RIVALS = (ROI, RETINANET, SEMANTIC, FCOS)


def _parts_of_model(setup: D2Setup, architecture: Setting) -> tuple[Address | None, bool]:
    """The key that counts the model's things, if it has any, and whether it has stuff."""
    config, kind = setup.config, architecture.value
    chosen = [key for key in _RIVALS if config.setting(key).by_user and config.setting(key).value]
    if architecture.unknown and len(chosen) == 1:
        # The one count that the user sets is the best sign of which model they have.
        setup.unread.append(unread(architecture.key, architecture.unknown))
        return (None, True) if chosen == [SEMANTIC] else (chosen[0], False)
    has_fcos = kind in _FCOS_MODELS and config.setting(("MODEL", "PROPOSAL_GENERATOR", "NAME")).value == "FCOS"
    return FCOS if has_fcos else _THINGS.get(str(kind)), kind in _STUFF


def _watched(setup: D2Setup, key: Address, has_points: bool) -> list[Setting]:
    """PointRend's extra head has the count too."""
    return [setup.watch(address, 80) for address in ([key, POINT] if has_points else [key])]


def _yacs_heads(setup: D2Setup) -> tuple[list[Count], list[Count]]:
    config = setup.config
    architecture = config.setting(("MODEL", "META_ARCHITECTURE"))
    key, has_stuff = _parts_of_model(setup, architecture)
    if own := project_keys(setup, architecture, [*filter(None, [key]), *[SEMANTIC] * has_stuff]):
        if ROI not in own:
            return project_heads(setup, own)
        key, has_stuff = ROI, SEMANTIC in own
    rivals = () if key and has_stuff else _RIVALS
    things: list[Count] = []
    stuff: list[Count] = []
    if key:
        has_points = key == ROI and config.setting(("MODEL", "ROI_MASK_HEAD", "POINT_HEAD_ON")).value is True
        things = thing_counts(_watched(setup, key, has_points), key != ROI, setup.ineffective_keys(key, rivals))
    if has_stuff:
        has_points = config.setting(("MODEL", "SEM_SEG_HEAD", "NAME")).value == "PointRendSemSegHead"
        settings, ignore = _watched(setup, SEMANTIC, has_points), setup.watch(("MODEL", "SEM_SEG_HEAD", "IGNORE_VALUE"))
        stuff = stuff_counts(settings, ignore, setup.ineffective_keys(SEMANTIC, rivals))
    if key == ROI and config.setting(("MODEL", "KEYPOINT_ON")).value:
        count = setup.watch(("MODEL", "ROI_KEYPOINT_HEAD", "NUM_KEYPOINTS"))
        setup.keypoints = Keypoints(count, count, config.setting(("TEST", "KEYPOINT_OKS_SIGMAS")))
    if not (key or has_stuff) and own is None:
        _note_no_head(setup, architecture)
    return things, stuff


def _note_no_head(setup: D2Setup, architecture: Setting) -> None:
    if architecture.unknown:
        setup.unread.append(unread(architecture.key, architecture.unknown))
    elif architecture.value == "ProposalNetwork":
        setup.unread.append(Unread("ProposalNetwork uses no class labels", architecture.locate()))
    else:
        message = f"{architecture.value} is none of detectron2's own architectures"
        message += ", and no training script imports its source" if setup.config.get("MODEL") else ""
        message += ", so it is not known which count it reads"
        setup.unread.append(Unread(message, architecture.locate()))


def _lazy_heads(setup: D2Setup, config: D2Config) -> tuple[list[Count], list[Count]]:
    follow = Interpolator(config.tree).follow

    def settings_below(*root: str, key: str = "num_classes") -> list[Setting]:
        """The outermost first. Those that follow another by interpolation are that one."""
        found = [address for address, _ in walk(config.get(*root) or Map(), root) if address[-1] == key]
        return [setup.watch(address) for address in dict.fromkeys(follow(at)[0] for at in sorted(found, key=len))]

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
    return thing_counts(things, is_dense), stuff_counts(stuff, ignore)


def _named_datasets(setup: D2Setup, is_lazy: bool) -> list[tuple[str, Role, Setting]]:
    addresses: list[Address] = [("DATASETS", "TRAIN"), ("DATASETS", "TEST")]
    if is_lazy:
        follow = Interpolator(setup.config.tree).follow
        addresses = [follow(("dataloader", split, "dataset", "names"))[0] for split in ("train", "test")]
    named = setup.dataset_names(addresses[0], Role.TRAIN)
    return named + setup.dataset_names(addresses[1], Role.VALIDATION) if named else []


def _add_checkpoint(setup: D2Setup, head: Count) -> None:
    """The weights to fine-tune from. detectron2 passes over those of another size, so this is only ever a note."""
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
            setup.predictors += [Predictor(trained, predicted, call) for trained, predicted in pairs]


def _add_datasets(setup: D2Setup, config: D2Config, has_things: bool) -> None:
    named = _named_datasets(setup, config.is_lazy)
    if setup.counts and not named:
        _note_no_training_set(setup, config)
    datasets = find_datasets(setup, named if setup.counts else [])
    if setup.has_own_model and not has_things:
        has_things, datasets = settle_kind(setup, datasets)
    add_splits(setup, setup, datasets, "thing" if has_things else "stuff")
    for stuff_space in setup.others:
        add_splits(setup, stuff_space, datasets, "stuff")
    if setup.keypoints and datasets:
        names = metadata_setting(setup, datasets[0], "keypoint_names")
        setup.keypoints = setup.keypoints._replace(names=names)


def add_heads(setup: D2Setup) -> None:
    """Add the counts that the architecture reads, and the datasets that feed them."""
    config = setup.config
    assert isinstance(config, D2Config)
    if config.is_lazy and descend(config.tree, ("model",)) is None:
        setup.unread = setup.unread or [Unread("this config has no model; check the one that uses it")]
        return
    things, stuff = _lazy_heads(setup, config) if config.is_lazy else _yacs_heads(setup)
    setup.counts = things or stuff
    if things and stuff:
        setup.others = (Setup(setup.editor, stuff),)
    _add_predictors(setup, config, [*things, *stuff])
    _add_datasets(setup, config, bool(things))
    if things:
        setup.background = COUNTING.background
    if setup.counts and not add_continued(setup) and things:
        _add_checkpoint(setup, things[0])
