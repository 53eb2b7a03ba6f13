"""Models of the libraries that loading code uses: files, tables, arrays, datasets and transforms."""

from __future__ import annotations

from ....core.interpreter.modelling import Library
from . import albumentations, arrays, tables, transforms
from .class_folders import join_class_folders
from .datasets import Datasets
from .files import FileModels


def loading_libraries(datasets: Datasets) -> list[Library]:
    """All of them, for one reading."""
    return [
        Library(models=arrays.MODELS),
        Library(models=tables.MODELS),
        Library(models=transforms.MODELS),
        Library(models=albumentations.MODELS),
        Library(models=FileModels().models, join=join_class_folders),
        Library(models=datasets.models, resolve=datasets.class_named),
    ]
