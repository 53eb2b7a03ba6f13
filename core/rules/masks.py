"""Masks whose pixels are not class ids."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import permutations

from ..census import Census, Colour, Id, Tally, combined
from ..changes import Repair
from ..evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ..findings import Finding, Trust
from ..numbering import DropZero, indices
from ..readers.mask_decoders import HIGH_BYTE
from ..readers.mask_rewrites import ColoursToIndices, MaskRewrite, RelabelMasks
from ..readers.masks import CHANNELS, GREYED, JPEG, MANY_COLOURS, MaskFiles
from ..space import Role, Setup
from ..values import pairs_of
from ..workspace.location import display_path
from ..workspace.wording import counted, listed
from .ids import class_limit, strays_of
from .name_files import label_map_beside
from .reach import with_reach
from .renumbering import renumber
from .spelling import is_background

_WHITE = (255, 65535)
_LIGHT = 16


def _test_masks(evidence: Evidence[Setup], has_fault: Callable[[ScannedSplit], object]) -> tuple[MaskFiles, ...]:
    """Each set is judged as a whole: in a sound one, a mask of background and void alone looks black and white."""
    tests = (reading for reading in evidence.with_tests if reading.split.role is Role.TEST and has_fault(reading))
    return tuple(reading.source for reading in tests if isinstance(reading.source, MaskFiles))


def _mask_repair(evidence: Evidence[Setup], title: str, rewrite: MaskRewrite) -> Repair:
    return Repair(with_reach(title, evidence, [*rewrite.sources, *rewrite.unread]), (rewrite,))


def _colours_of(reading: ScannedSplit) -> tuple[Sequence[Colour | None], str]:
    """The colour of each index, and what says so: the labelling tool's label map, by name, or else the palette."""
    if (found := label_map_beside(reading.source)) and reading.split.names:
        by_name = {name: colour for colour, name in found[1].items()}
        backgrounds = [colour for name, colour in by_name.items() if is_background(name)]
        names = reading.split.names.values
        named = [by_name.get(name) or next(iter(backgrounds * is_background(name)), None) for name in names]
        if all(colour[:3] in named for colour in reading.census.colours):
            return named, f"each colour's class index, by the names in {display_path(found[0])},"
    return reading.split.masks.colours, "each colour's place in the palette"


def _by_palette(reading: ScannedSplit, colours: list[Colour]) -> dict[Colour, int] | None:
    """Each colour's pixel value: the one that training turns into that colour's index."""
    split, palette = reading.split, _colours_of(reading)[0]
    values = {index: value for value, index in reversed(indices(split.steps, Census(), range(256)).items())}
    mapping: dict[Colour, int] = {}
    for colour in colours:
        matches = [index for index, known in enumerate(palette) if known == colour[:3]]
        value = values.get(matches[0]) if len(matches) == 1 else None
        if not isinstance(value, int):
            return None
        mapping[colour] = value
    return mapping


def _colours_are_exact(readings: list[ScannedSplit], colours: list[Colour]) -> bool:
    """Whether each colour surely stands for one class, which it does not if only transparency tells two apart."""
    is_blurred = any(trait in reading.census.traits for reading in readings for trait in (JPEG, MANY_COLOURS))
    return not is_blurred and len({colour[:3] for colour in colours}) == len(colours)


def _shared_palette(readings: list[ScannedSplit], colours: list[Colour]) -> dict[Colour, int] | None:
    first, *others = (_by_palette(reading, colours) for reading in readings)
    return first if all(other == first for other in others) else None


def _colour_repairs(evidence: Evidence[Setup], readings: list[ScannedSplit], colours: list[Colour]) -> Iterator[Repair]:
    if not evidence.all_read or not _colours_are_exact(readings, colours):
        return
    sources = tuple(reading.source for reading in readings)
    tests = _test_masks(evidence, lambda reading: reading.census.colours)
    if palette := _shared_palette(readings, colours):
        for keep_colours in (True, False):
            rewrite = ColoursToIndices(sources, tests, palette, keep_colours)
            yield _mask_repair(evidence, f"write {_colours_of(readings[0])[1]} into the masks", rewrite)
    if all(colour[0] == colour[1] == colour[2] for colour in colours):
        rewrite = ColoursToIndices(sources, tests, {colour: colour[0] for colour in colours}, False)
        yield _mask_repair(evidence, "keep one of the equal channels of the masks", rewrite)


def _colour_advice(palette: tuple[Colour, ...], colours: list[Colour]) -> Iterator[str]:
    if palette and (foreign := [colour[:3] for colour in colours if colour[:3] not in palette]):
        yield f"colours that the palette lacks: {listed(foreign)}"
    yield "export the masks as one-channel PNGs whose pixel values are the class indices"


def _channel_traits(reading: ScannedSplit) -> dict[str, Tally]:
    """The colour masks of a split, by their picture mode."""
    traits = reading.census.traits.items()
    return {trait.removeprefix(CHANNELS): tally for trait, tally in traits if trait.startswith(CHANNELS)}


@rule(Stage.FILES)
def multichannel_masks(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A mask is a colour picture, with several numbers per pixel.

    The loss needs one class index per pixel. Training does not look colours up in the palette, and it fails even
    when all channels are equal. A palette PNG only looks coloured, and is fine.

    Unsafe repair: rewrite the masks as indices, if every colour has one of your names in CVAT's labelmap.txt beside
    them, or is in the palette, or if all channels are equal.
    """
    readings = list(filter(_channel_traits, evidence.readings))
    if not readings:
        return
    traits = [pair for reading in readings for pair in _channel_traits(reading).items()]
    modes, tally = listed(mode for mode, _ in traits), combined(tally for _, tally in traits)
    colours = sorted({colour for reading in readings for colour in reading.census.colours})
    repairs = list(_colour_repairs(evidence, readings, colours))
    details = [
        f"{modes} masks: {found_in(tally, readings[0].source)}",
        'the loss stops with "only batches of spatial targets supported (3D tensors)"',
    ]
    if not repairs:
        details += _colour_advice(readings[0].split.masks.colours, colours)
    message = f"the masks are {modes} pictures, but training needs one class index per pixel"
    yield Finding("error", message, details, [place.locate() for place in tally.places], repairs, spoils=Trust.IDS)


@rule(Stage.FILES, needs=Trust.IDS)
def lossy_masks(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A mask is a JPEG file, whatever its suffix.

    JPEG invents values along every edge, and they are learnt as classes or stop the loss. The true labels cannot be
    recovered from the file, so there is no repair: export the masks again as PNG.
    """
    readings = [reading for reading in evidence.readings if JPEG in reading.census.traits]
    if not readings:
        return
    tally = combined(reading.census.traits[JPEG] for reading in readings)
    invented = [value for reading in readings for value in strays_of(evidence, reading)]
    effect = f"values that are no class: {listed(invented)}" if invented else "edge pixels may have changed class"
    yield Finding(
        "error" if invented else "warning",
        "the masks are JPEG files, whose compression changes pixel values",
        [f"JPEG masks: {found_in(tally, readings[0].source)}", effect, "export the masks again as PNG"],
        [place.locate() for place in tally.places],
        spoils=Trust.IDS,
    )


@rule(Stage.FILES, needs=Trust.IDS)
def palette_read_as_grey(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The loader turns palette or colour masks into grey levels, so the loss gets brightness and not class indices.

    A palette mask that holds 0, 1 and 2 arrives as, for example, 0, 38 and 75.

    There is no repair: save the masks in mode L with the indices as values, or take the conversion out of the loader.
    """
    for reading in evidence.readings:
        tallies = [reading.census.traits.get(GREYED + mode) for mode in ("P", "RGB", "RGBA")]
        tally = combined(filter(None, tallies))
        if tally.count and (strays := strays_of(evidence, reading)) and not _white_of(reading):
            yield Finding(
                "error",
                f"the masks are converted to grey levels, which turns their colours into {listed(strays)}",
                [
                    f"palette or colour masks: {found_in(tally, reading.source)}",
                    f'training stops with "Target {strays[0]} is out of bounds"',
                    "if your own loader converts them, as with .convert('L'), take that out; otherwise save the masks "
                    "in mode L, with each pixel's class index as its value",
                ],
                [place.locate() for place in tally.places],
                spoils=Trust.IDS,
            )
            return


def _white_of(reading: ScannedSplit, is_binary: bool = False) -> Id:
    """The foreground value, if the split's masks are black and white. With two classes, any light grey will do."""
    others = reading.census.ids.keys() - {0}
    white = next(iter(others)) if len(others) == 1 and reading.source.holds_masks else None
    is_light = white in _WHITE or (is_binary and isinstance(white, int) and white >= _LIGHT)
    return white if is_light and reading.indices.get(white) != 1 else None


def _foreground(evidence: Evidence[Setup], reading: ScannedSplit) -> Id:
    return _white_of(reading, class_limit(evidence) == 2)


def _black_and_white(evidence: Evidence[Setup]) -> list[ScannedSplit]:
    """The splits whose masks are black and white, unless the training masks show that white is a void."""
    limit = class_limit(evidence)
    readings = [reading for reading in evidence.readings if _foreground(evidence, reading) and reading.census.complete]
    # Where training masks hold real classes, a split of background and void alone is possible.
    others = [reading for reading in evidence.training if reading not in readings]
    is_void = any(255 in reading.indices.values() or limit not in (1, 2) for reading in others)
    return [] if is_void or (limit or 0) > 255 else readings


def _white_effect(evidence: Evidence[Setup], index: int | None) -> str:
    if evidence.ignored & {255, index}:
        return f"{evidence.name_of(1)} gets no pixels, and training runs without a message"
    main = evidence.setup.main_count
    return main.effect_of([index or 0], class_limit(evidence) or 0).text if main else "training stops"


def _white_repairs(evidence: Evidence[Setup], readings: list[ScannedSplit]) -> list[Repair]:
    if class_limit(evidence) not in (1, 2) or not evidence.all_read:
        return []
    white_of = partial(_foreground, evidence)
    white = white_of(readings[0])
    if table := readings[0].split.masks.value_map:
        change = table.assign({**(pairs_of(table.value) or {}), white: 1})
        return [Repair(f"map {white} to 1 in {table.key}", (change,), is_guess=True)]
    if not all(isinstance(reading.source, MaskFiles) for reading in readings):
        return []
    if any(trait.startswith(GREYED) or trait == HIGH_BYTE for r in readings for trait in r.census.traits):
        return []
    mapping: dict[Id, int] = {0: 0, **dict.fromkeys(map(white_of, readings), 1)}
    rewrite = RelabelMasks(tuple(reading.source for reading in readings), _test_masks(evidence, white_of), mapping)
    return [_mask_repair(evidence, f"rewrite {white} to 1 in the masks", rewrite)]


@rule(Stage.VALUES, needs=Trust.IDS)
def binary_mask_255(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The masks are black and white: the foreground is 255 where it should be 1.

    255 is the usual ignore value, so training runs and never sees the foreground. The sign is a background IoU near
    100 with a foreground IoU of 0. A 255 beside real foreground labels is an ordinary ignored pixel, and is fine.

    Unsafe repair, with two classes: map 255 to 1 in the config if it can, or else rewrite every such mask.
    """
    if not (readings := _black_and_white(evidence)):
        return
    white, repairs = _foreground(evidence, readings[0]), _white_repairs(evidence, readings)
    tally = readings[0].tally([white])
    details = [
        f"{counted(tally.count, 'pixel')} of {white} in {found_in(tally, readings[0].source)}",
        _white_effect(evidence, readings[0].indices[white]),
    ]
    if not repairs:
        details.append("save each pixel as its class index: 0, 1, 2 and so on")
    message = f"the masks of {listed(r.split for r in readings)} hold only 0 and {white}, and {white} is no class"
    if count := evidence.setup.main_count:
        details.insert(1, f"{count.setting} is {count.size}")
    yield Finding("error", message, details, [place.locate() for place in tally.places], repairs, spoils=Trust.IDS)


@rule(Stage.VALUES, needs=Trust.IDS)
def binary_masks_differ(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """With two classes, some masks mark the foreground with 1 and the others with 255.

    255 is the usual ignore value, so training runs and never sees the foreground of those masks. The sign is that no
    mask has both values: an ignored border would lie beside a 1.

    There is no repair: save all masks with 0 and 1.
    """
    for reading in evidence.readings if class_limit(evidence) == 2 else ():
        census, ones = reading.census, reading.census.ids.get(1)
        is_apart = ones is not None and census.by_highest.get(1, Tally()).holders == ones.holders
        if is_apart and ones and census.ids.keys() == {0, 1, 255} and reading.indices[255] in evidence.ignored:
            whites = census.ids[255]
            yield Finding(
                "warning",
                f"the masks of {reading.split} hold either 0 and 1, or 0 and 255, but never both 1 and 255",
                [
                    f"255 is in {found_in(whites, reading.source)}",
                    f"1 is in {found_in(ones, reading.source)}",
                    "training runs, and ignores 255: if that is the foreground, those masks teach only background",
                    "save all masks with 0 and 1",
                ],
                [place.locate() for place in whites.places],
            )
            return


def _moved_colour(entries: dict[Colour, Tally]) -> tuple[Colour, Colour] | None:
    """Two palette entries with one colour, of which the second has an index that elsewhere has another colour."""
    by_colour: dict[Colour, list[Colour]] = {}
    for entry in entries:
        by_colour.setdefault(entry[1:], []).append(entry)
    colours_at = Counter(entry[0] for entry in entries)
    pairs = (pair for group in by_colour.values() for pair in permutations(group[:8], 2))
    return next((pair for pair in pairs if colours_at[pair[1][0]] > 1), None)


@rule(Stage.VALUES, needs=Trust.IDS)
def palettes_differ(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """One colour has different indices in different palette masks.

    An editor that saves only the colours in use does that. The masks look alike, but training reads the indices, and
    so learns one class under another's name.

    There is no repair: save all masks with one palette.
    """
    entries: dict[Colour, Tally] = {}
    for reading in evidence.readings:
        entries |= {entry: tally for entry, tally in reading.census.palette.items() if entry not in entries}
    if pair := _moved_colour(entries):
        (first, *colour), (second, *_) = pair
        places = [entries[entry].places[0] for entry in pair]
        yield Finding(
            "warning",
            f"the colour {tuple(colour)} has the index {first} in {places[0]}, but {second} in {places[1]}",
            [
                f"training reads indices, so it learns that colour as both {evidence.name_of(first)} and "
                f"{evidence.name_of(second)}",
                "save all masks with one palette",
            ],
            [place.locate() for place in places],
        )


def _grey_levels(readings: list[ScannedSplit], classes: int) -> list[int]:
    """The indices in use, if there is one for each class and they lie far apart."""
    if any(step.active for reading in readings if (step := reading.split.step(DropZero))):
        return []
    levels = sorted({index for reading in readings for index in reading.used_indices})
    return levels if len(levels) == classes >= 3 and levels[1] >= 2 * classes else []


def _voc_brightness(index: int) -> float:
    """Of that index's colour in Pascal VOC's palette, which deals the index's bits out to red, green and blue."""
    red, green, blue = (sum((index >> 3 * bit + part & 1) << 7 - bit for bit in range(3)) for part in range(3))
    return 0.299 * red + 0.587 * green + 0.114 * blue


def _from_voc_palette(evidence: Evidence[Setup], levels: list[int]) -> list[Repair]:
    """The repair for levels that are the first colours of that palette, turned grey."""
    fitting = [[level for level in levels if abs(level - _voc_brightness(index)) < 1] for index in range(len(levels))]
    table = {found[0]: index for index, found in enumerate(fitting) if len(found) == 1}
    used = {index for reading in evidence.with_tests for index in reading.used_indices} - evidence.ignored
    if len(table) < len(levels) or not used <= table.keys():
        return []
    moves = listed(f"{level} into {index}" for level, index in table.items() if level)
    return renumber(evidence, f"turn {moves}, as in Pascal VOC's palette", table.__getitem__)


@rule(Stage.VALUES, needs=Trust.IDS)
def grey_level_masks(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The masks have one grey level for each class, such as 0, 85, 170 and 255, and not its index.

    Tools save masks that way so that they can be seen. Here 255 is a class, and to ignore it would lose that class.

    Unsafe repair, if the levels are the brightnesses of Pascal VOC's first colours (0, 38, 75, 113 and so on), which
    labelling tools give the classes in turn: write each colour's index. Otherwise only you know which level is which.
    """
    limit = class_limit(evidence) or 0
    readings = [reading for reading in evidence.training if reading.source.holds_masks]
    levels = _grey_levels(readings, limit)
    if not levels or not evidence.setup.counts:
        return
    reading = next(reading for reading in readings if levels[1] in reading.indices.values())
    tally = reading.tally(reading.ids_at(levels[1]))
    yield Finding(
        "error",
        f"the masks hold the grey levels {listed(levels, 8)}, but {limit} classes must be numbered 0 to {limit - 1}",
        [
            f"{levels[1]} is in {found_in(tally, reading.source)}",
            evidence.setup.counts[0].effect_of(levels[1:2], limit).text,
            "turn each level into its class's index, in the files or in your loader",
        ],
        [place.locate() for place in tally.places],
        _from_voc_palette(evidence, levels),
        spoils=Trust.IDS,
    )
