"""Faults in how `imagefolder` reads a tree of pictures."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ...core.census import Census
from ...core.evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ...core.findings import Finding, Trust
from ...core.rules.spelling import folded
from ...core.workspace.location import Location, display_path
from ...core.workspace.wording import counted, listed, quoted
from .image_folder import BY_CLASS_FOLDER, BY_FILE_NAME, IN_SPLIT, UNEVEN, ImageFolder
from .settings import TransformersSetup

_EVERYTHING = Trust.NAMES | Trust.IDS | Trust.COUNTS


def _calls(evidence: Evidence[TransformersSetup]) -> list[ScannedSplit]:
    """One reading for each call of `load_dataset`, since all its splits have the same classes and traits."""
    found = {one.source.roots: one for one in reversed(evidence.readings) if isinstance(one.source, ImageFolder)}
    return list(reversed(found.values()))


def _split_names(census: Census) -> list[str]:
    return [name for trait in census.traits if trait.startswith(IN_SPLIT) and (name := trait.removeprefix(IN_SPLIT))]


@rule(Stage.FILES)
def name_taken_for_split(evidence: Evidence[TransformersSetup]) -> Iterator[Finding]:
    """`imagefolder` takes a class folder or a picture for a split, because its name holds a word such as "test".

    With the folders `beaker`, `flask` and `test_tube`, only the last is loaded, as the split "test". A picture called
    `train_1.png` does the same. If all pictures are named by their split, that is no fault.

    There is no repair: rename them, or name each split's folder, as in `data_files={"train": "DIR/**"}`.
    """
    for reading in _calls(evidence):
        traits = reading.census.traits
        left_out = traits.get(IN_SPLIT)
        if not (tally := traits.get(BY_CLASS_FOLDER) or (left_out and traits.get(BY_FILE_NAME))):
            continue
        path = tally.places[0].path
        path = display_path(os.path.dirname(path) if BY_CLASS_FOLDER in traits else path)
        lost = (
            left_out and f"{counted(left_out.count, 'picture')} are never loaded: {found_in(left_out, reading.source)}"
        )
        yield Finding(
            "error",
            f"imagefolder takes {path} for a split, because of a word in its name",
            [
                f"it makes the splits {quoted(_split_names(reading.census))}",
                lost or "those pictures join that split, whichever folder they lie in",
                'rename it, or name the splits yourself, as in data_files={"train": "DIR/**"}',
            ],
            [Location(path)],
            spoils=_EVERYTHING,
        )
        return


@rule(Stage.FILES, needs=Trust.NAMES)
def no_label_column(evidence: Evidence[TransformersSetup]) -> Iterator[Finding]:
    """`imagefolder` makes no `label` column, since the pictures lie at different depths, or all in one class folder.

    The script stops where it asks for the labels, or the model gets none and returns no loss.

    There is no repair: put every picture directly into its class's folder.
    """
    for reading in _calls(evidence):
        census, root = reading.census, display_path(reading.source.names_in)
        uneven = census.traits.get(UNEVEN)
        if not uneven and len(census.categories) > 1:
            continue
        first = next(iter(census.ids.values())).places[0]
        cause = (
            f"{first} and {uneven.places[0]} lie at different depths" if uneven else "they are all of one folder's name"
        )
        yield Finding(
            "error",
            f"imagefolder gives the pictures of {root} no label: {cause}",
            ["the script stops where it asks for 'label'", "put every picture directly into its class's folder"],
            [uneven.places[0].locate() if uneven else Location(root)],
            spoils=_EVERYTHING,
        )
        return


@rule(Stage.FILES, needs=Trust.NAMES)
def folder_spelt_two_ways(evidence: Evidence[TransformersSetup]) -> Iterator[Finding]:
    """One class folder is spelt differently in two splits, as with `train/cat` and `test/Cat`.

    `imagefolder` numbers the names of all splits together, so a further class appears and moves the others. Training
    runs, and never learns that class. Two such folders in the training set are no fault.

    There is no repair: rename the folder.
    """
    for reading in (one for one in evidence.training[:1] if isinstance(one.source, ImageFolder)):
        categories = reading.census.categories
        trained = {folded(one.name): one.name for one in categories if one.id in reading.census.ids}
        if odd := [one.name for one in categories if one.id not in reading.census.ids and folded(one.name) in trained]:
            root, usual = display_path(reading.source.names_in), trained[folded(odd[0])]
            yield Finding(
                "error",
                f"{root} has the class folder {usual!r} for training, but {odd[0]!r} in another split",
                [
                    f"imagefolder makes two classes of them: {listed(f'{one.id} {one.name!r}' for one in categories)}",
                    f"training runs without a message, but never learns {odd[0]!r}",
                    "use one spelling in every split",
                ],
                [Location(root)],
                spoils=_EVERYTHING,
            )


FOLDER_RULES = (name_taken_for_split, no_label_column, folder_spelt_two_ways)
