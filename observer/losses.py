"""Records what torch's own class losses are given. The F.* losses look these functions up at every call."""

from __future__ import annotations

from typing import Any, Callable

from .places import here, outside_torch
from .recording import BINARY, CLASSES, RECORD, LossCall
from .user_torch import torch


def _read_classes(
    input: Any, target: Any, weight: Any = None, reduction: Any = None, ignore_index: int = -100, *_: Any, **__: Any
) -> LossCall | None:
    shape = list(input.shape)
    outputs = shape.pop(1 if len(shape) > 1 else 0) if shape else 0
    if target.is_floating_point() or list(target.shape) != shape:
        return None
    values, counts = torch.unique(target, return_counts=True) if target.numel() else (target, target)
    targets = dict(zip(values.reshape(-1).tolist(), counts.reshape(-1).tolist()))
    weights = None if weight is None else weight.numel()
    return LossCall(CLASSES, outside_torch(), here(), outputs, targets, ignore_index, weights)


def _read_binary(input: Any, target: Any, *_: Any, **__: Any) -> LossCall | None:
    ends = (target.min().item(), target.max().item()) if target.numel() else ()
    return LossCall(BINARY, outside_torch(), here(), 1, {end: 1 for end in ends if end == end})


def _watch(owner: Any, name: str, read: Callable[..., LossCall | None]) -> None:
    real = getattr(owner, name, None)
    if real is None:
        return

    def watched(*args: Any, **kwargs: Any) -> Any:
        call = not RECORD.is_paused and all(map(torch.is_tensor, args[:2])) and read(*args, **kwargs)
        if call:
            RECORD.losses.append(call)
            RECORD.predicted_without_loss &= torch.is_grad_enabled()
        return real(*args, **kwargs)

    watched.__name__ = name
    setattr(owner, name, watched)


def install() -> None:
    for name in ("cross_entropy_loss", "nll_loss_nd", "nll_loss", "nll_loss2d"):
        _watch(torch._C._nn, name, _read_classes)
    _watch(torch._C._nn, "binary_cross_entropy", _read_binary)
    _watch(torch, "binary_cross_entropy_with_logits", _read_binary)
