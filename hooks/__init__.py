"""What a training process imports. Nothing else in the package imports torch or a framework."""

from .sentinel import ClassSpaceError

__all__ = ["ClassSpaceError"]
