"""Turns a program for several GPUs into one process that needs no partner, and so can be forked."""

from __future__ import annotations

import contextlib
import functools
import inspect
import linecache
import os
import tempfile
from types import SimpleNamespace
from typing import Any

from .cpu import giving
from .places import callers, is_users
from .user_torch import torch

_DONE = SimpleNamespace(wait=giving(True), is_completed=giving(True))


def _plain_wrapper(wrapper: Any) -> None:
    """DataParallel and DDP only hold the model, under the name that scripts reach it by."""

    def hold(self: Any, module: Any, *args: Any, **kwargs: Any) -> None:
        torch.nn.Module.__init__(self)
        self.module, self.device_ids = module, []

    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    wrapper.__init__, wrapper.forward, wrapper.train = hold, forward, torch.nn.Module.train
    wrapper.__getstate__, wrapper.__setstate__ = _state_of, torch.nn.Module.__setstate__
    wrapper.no_sync = wrapper.join = giving(contextlib.nullcontext())
    wrapper.register_comm_hook = wrapper._set_static_graph = giving(None)


def _stand_for_wrapper() -> None:
    """A script may wrap its model only if it finds a GPU, and reach for `model.module` either way."""
    real = torch.nn.Module.__getattr__

    def attribute(self: Any, name: str) -> Any:
        try:
            return real(self, name)
        except AttributeError:
            if name == "module" and _is_taken_for_granted():
                return self
            raise

    torch.nn.Module.__getattr__ = attribute


def _is_taken_for_granted() -> bool:
    frame = next(callers())
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    return is_users(frame.f_code.co_filename) and ".module." in line and "attr(" not in line


def _state_of(module: Any) -> dict[str, Any]:
    return module.__dict__


def _gather_tensors(outputs: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    for output in [outputs] if torch.is_tensor(outputs) else outputs:
        output.data.copy_(tensor.reshape(output.shape))
    return _DONE


def _gather_objects(outputs: list[Any], item: Any, *args: Any, **kwargs: Any) -> None:
    outputs[:] = [item] * len(outputs)


def _gather_at_first(item: Any, outputs: Any = None, *args: Any, **kwargs: Any) -> None:
    _gather_objects(outputs or kwargs.get("gather_list") or kwargs.get("object_gather_list") or [], item)


def _alone(distributed: Any) -> None:
    start = distributed.init_process_group

    @functools.wraps(start)
    def start_alone(*args: Any, **kwargs: Any) -> None:
        if inspect.signature(start).bind(*args, **kwargs).arguments.get("rank", 0) > 0:
            os._exit(0)
        start("gloo", init_method="file://" + os.path.join(tempfile.mkdtemp(), "store"), rank=0, world_size=1)

    def whole_world(*args: Any, **kwargs: Any) -> Any:
        return distributed.group.WORLD

    # gloo's threads are not in a fork, so a real exchange would hang there.
    changes: dict[str, Any] = {
        name: giving(_DONE) for name in ("all_reduce", "reduce", "broadcast", "barrier", "broadcast_object_list")
    }
    changes.update(all_gather=_gather_tensors, all_gather_into_tensor=functools.partial(_gather_tensors))
    changes.update(gather=_gather_at_first, gather_object=functools.partial(_gather_at_first))
    changes.update(all_gather_object=_gather_objects, destroy_process_group=giving(None))
    changes.update(init_process_group=start_alone, new_group=whole_world)
    for name, function in changes.items():
        if hasattr(distributed, name):
            setattr(distributed, name, function)


def install() -> None:
    _plain_wrapper(torch.nn.DataParallel)
    _plain_wrapper(torch.nn.parallel.DistributedDataParallel)
    _stand_for_wrapper()
    torch.nn.SyncBatchNorm.forward = torch.nn.modules.batchnorm._BatchNorm.forward
    if torch.distributed.is_available():
        _alone(torch.distributed)
