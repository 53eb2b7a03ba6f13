"""Faults in a head's output channels and losses (BaseDecodeHead, losses/cross_entropy_loss.py)."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.changes import Assign, Remove, Repair
from ...core.evidence import Evidence, Rule, Stage, found_in, rule
from ...core.findings import Finding, Trust
from ...core.rules.ids import class_limit
from ...core.rules.ignore import fill_likelihood
from ...core.space import Likelihood, locate_all
from ...core.values import items_of
from ...core.workspace.wording import counted, listed
from .setup import PixelHead, SegSetup


def _drop_out_channels(heads: list[PixelHead], is_guess: bool = False) -> Repair:
    changes = tuple(Remove(head.out_channels.address, "nothing or None") for head in heads)
    return Repair("remove out_channels", changes, is_guess)


@rule(Stage.COUNTS, needs=Trust.NAMES)
def out_channels_mismatch(evidence: Evidence[SegSetup]) -> Iterator[Finding]:
    """A head's `out_channels` is neither its class count nor, for two classes, 1.

    Another number stops the model from being built. One channel can only tell two classes apart, so with more the
    loss stops with "its label must have at most 2 classes".

    Safe repair: remove `out_channels`, which then follows `num_classes`.
    """
    classes = class_limit(evidence) or 0
    heads = [
        head for head in evidence.setup.pixel_heads if isinstance(head.out_channels.value, int) and head.count.size
    ]
    # A value that matches the names is right, and it is `num_classes` that is reported.
    odd = [head for head in heads if head.out_channels.value not in (1, head.count.size, classes)]
    narrow = [head for head in heads if head.out_channels.value == 1 and classes > 2]
    for head in (odd + narrow)[:1]:
        effect = 'building the model stops with "out_channels should be equal to num_classes"'
        yield Finding(
            "error",
            f"{head.out_channels} is {head.out_channels.value}, but the dataset has {counted(classes, 'class')}",
            [
                effect
                if odd
                else 'one channel fits only two classes; training stops with "its label must have at most 2 classes"'
            ],
            [location for wrong_head in odd + narrow for location in wrong_head.out_channels.locate()],
            [_drop_out_channels(odd + narrow)],
        )


def _sigmoid_or_two_channels(setup: SegSetup, heads: list[PixelHead]) -> Repair:
    switches = [switch.address for head in heads for switch in head.softmax_losses]
    if any(setup.config.type_of(*switch[:-1]) != "CrossEntropyLoss" for switch in switches):
        return _drop_out_channels(heads, is_guess=True)
    return Repair("set use_sigmoid=True on the loss", tuple(Assign(switch, True) for switch in switches), is_guess=True)


@rule(Stage.LOSSES, needs=Trust.NAMES)
def single_output_softmax(evidence: Evidence[SegSetup]) -> Iterator[Finding]:
    """A head has one output channel, and a softmax loss.

    The softmax of one number is always 1: label 1 stops the loss with "Target 1 is out of bounds", and without it the
    loss is exactly 0. One channel needs `use_sigmoid=True`; the other way is two channels.

    Unsafe repair, since both ways are right: switch the loss to a sigmoid.
    """
    classes = class_limit(evidence)
    heads = [
        head
        for head in evidence.setup.pixel_heads
        if head.softmax_losses and ((head.out_channels.value == 1 and classes == 2) or head.count.size == classes == 1)
    ]
    if not heads:
        return
    if classes == 2:
        setting, repairs = heads[0].out_channels, [_sigmoid_or_two_channels(evidence.setup, heads)]
        details = [
            'training stops with "Target 1 is out of bounds"',
            "set use_sigmoid=True on the loss, or remove out_channels",
        ]
    else:
        setting, repairs = heads[0].count.setting, []
        details = ["training runs, but the loss is always 0", "name the background too, and set num_classes=2"]
    switch = heads[0].softmax_losses[0]
    yield Finding(
        "error", f"{setting} is 1, but {switch.key} is not True", details, locate_all([setting, switch]), repairs
    )


@rule(Stage.CONFIG)
def ignore_index_on_loss(evidence: Evidence[SegSetup]) -> Iterator[Finding]:
    """`CrossEntropyLoss` is given an `ignore_index`, which it does not take.

    The head passes its own `ignore_index` to its losses. Building the model stops with a TypeError.

    Repair: move it to the head. That is safe unless the head names another value.
    """
    setup = evidence.setup
    given = [(count.ignore, setup.config.setting((*loss, "ignore_index"))) for count, loss in setup.cross_entropies]
    wrong = [(head, setting) for head, setting in given if head and setting.written and not setting.unknown]
    changes: list[Assign | Remove] = [Remove(setting.address) for _, setting in wrong]
    changes += [head.assign(setting.value) for head, setting in wrong if head.value != setting.value]
    is_guess = any(head.written and head.value != setting.value for head, setting in wrong)
    for head, setting in wrong[:1]:
        yield Finding(
            "error",
            f"{setting} is an argument that CrossEntropyLoss does not take",
            ["building the model stops with a TypeError", f"the ignore value belongs in {head.key}"],
            [location for _, wrong_setting in wrong for location in wrong_setting.locate()],
            [Repair("move it to the head", tuple(changes), is_guess)],
            spoils=Trust.IDS,
        )


@rule(Stage.LOSSES)
def class_weight_with_sigmoid(evidence: Evidence[SegSetup]) -> Iterator[Finding]:
    """A sigmoid `CrossEntropyLoss` has one weight per class.

    With a sigmoid the list is torch's `pos_weight`, and is laid along the picture's width, not its classes. The loss
    stops on the mismatch of sizes.

    There is no repair: write a single weight, for the foreground relative to the background.
    """
    config = evidence.setup.config
    for _, loss in evidence.setup.cross_entropies:
        setting = config.setting((*loss, "class_weight"))
        if config.setting((*loss, "use_sigmoid")).value and len(weights := items_of(setting.value) or ()) > 1:
            yield Finding(
                "error",
                f"{setting} has {len(weights)} weights, but with use_sigmoid=True it takes one",
                [
                    f'the loss stops with "The size of tensor a ({len(weights)}) must match the size of tensor b"',
                    "write a single weight, for the foreground relative to the background",
                ],
                setting.locate(),
            )
            return


def _ignored_pixels(evidence: Evidence[SegSetup], ignore: object) -> tuple[Likelihood, str]:
    for reading in evidence.training:
        if values := [value for value, index in reading.indices.items() if index == ignore]:
            becomes = "" if values == [ignore] else f", which becomes {ignore},"
            return (
                Likelihood.CERTAIN,
                f"pixel value {listed(values)}{becomes} is in {found_in(reading.tally(values), reading.source)}",
            )
    fills = [(fill_likelihood(evidence, fill), fill) for fill in evidence.setup.fills if fill.setting.value == ignore]
    chance, fill = max(fills, key=lambda pair: pair[0], default=(Likelihood.NEVER, None))
    if fill and chance is Likelihood.CERTAIN:
        return chance, f"{fill.setting} fills masks with {ignore}"
    if chance is Likelihood.NEVER and evidence.all_read:
        return chance, f"no training mask holds {ignore}, and none is padded"
    return Likelihood.POSSIBLE, f"no pixel of {ignore} was seen, but padding or an unread mask may bring one"


@rule(Stage.LOSSES, needs=Trust.IDS | Trust.COUNTS)
def class_weight_meets_ignore(evidence: Evidence[SegSetup]) -> Iterator[Finding]:
    """`CrossEntropyLoss` has class weights, and ignored pixels reach it.

    MMSegmentation 1.2.0 to 1.2.2 looks up the weight of every pixel, ignored and padded ones too, and stops with
    "index 255 is out of bounds". Labels and counts are right. It is an error once such a pixel is seen or certain, a
    warning until then, and a note if none can occur. If your copy of the loss was edited, it is at most a warning.

    There is no repair: drop the weights, use another loss that takes them, or use version 1.1.2.
    """
    setup = evidence.setup
    lengths = {weights.setting.address: weights.length for weights in setup.weights}
    if not (setup.weight_bug and setup.splits):
        return
    for head in setup.pixel_heads:
        ignore, size = head.count.ignore, head.count.size
        weighted = [setting for setting in head.indexed_weights if lengths.get(setting.address) == size]
        if not weighted or ignore is None or not isinstance(ignore.value, int) or ignore.value < (size or 0):
            continue
        chance, proof = _ignored_pixels(evidence, ignore.value)
        # Only these two call their losses in a way that OhemCrossEntropy accepts.
        takes_ohem = setup.config.type_of(*head.count.setting.address[:-1]) in ("PIDHead", "DDRHead")
        alternative = (
            "OhemCrossEntropy" if takes_ohem else "a loss that handles both, such as LovaszLoss or TverskyLoss"
        )
        is_edited = setup.weight_bug is Likelihood.POSSIBLE
        yield Finding(
            ("note", "warning", "error")[min(chance, setup.weight_bug)],
            f"{weighted[0]} makes CrossEntropyLoss fail on any pixel with the ignore value {ignore.value}",
            [
                proof,
                f'mmseg 1.2 then stops with "index {ignore.value} is out of bounds for dimension 0 with size {size}"',
                *(["your copy of cross_entropy_loss.py was edited, so it may not have this bug"] if is_edited else []),
                f"drop class_weight, or use {alternative}",
            ],
            weighted[0].locate(),
        )
        return


RULES: tuple[Rule, ...] = (
    out_channels_mismatch,
    single_output_softmax,
    ignore_index_on_loss,
    class_weight_with_sigmoid,
    class_weight_meets_ignore,
)
