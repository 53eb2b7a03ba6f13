"""Splits whose label files are there and whose pictures are not."""

from __future__ import annotations

from collections.abc import Iterator

from ..space import Role, Setup, Unread
from ..workspace.location import display_path
from ..workspace.wording import counted, listed
from .remade import CensusOf


def pictures_unread(setup: Setup, census_of: CensusOf) -> Iterator[Unread]:
    """A note for each split whose label files were read without knowing which of them training would open."""
    for split in (split for space in (setup, *setup.others) for split in space.splits if split.role is not Role.TEST):
        if (source := split.source) and (census := census_of(source)) and census.lacks_pictures:
            yield Unread(
                f"{split} has no pictures in {listed(map(display_path, source.picture_folders))}, so the "
                f"{counted(census.read, source.file_noun)} in {listed(map(display_path, source.places))} "
                f"{'was' if census.read == 1 else 'were'} judged as if each had one; training cannot start without "
                "them, so add them or correct the path, and check again"
            )
