"""Lets a program that was written for a GPU run on the CPU, and without its downloads."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import itertools
import linecache
import os
import re
from types import ModuleType, SimpleNamespace
from typing import Any, Callable

from .places import callers, is_users
from .user_torch import torch

Function = Callable[..., Any]
_DEMAND = re.compile(r"\s*(assert\b|if not\b)")
_TAKE_A_DEVICE = "tensor as_tensor asarray zeros ones empty full arange linspace eye rand randn randint randperm normal"
_DO_NOTHING = (
    "init set_device synchronize empty_cache ipc_collect current_device set_per_process_memory_fraction set_rng_state "
    "set_rng_state_all reset_peak_memory_stats reset_max_memory_allocated reset_max_memory_cached memory_allocated "
    "max_memory_allocated memory_reserved max_memory_reserved memory_cached max_memory_cached"
)
_MEMORY = 16 << 30
_PROPERTIES = SimpleNamespace(name="CPU", total_memory=_MEMORY, major=7, minor=0, multi_processor_count=1)


def giving(value: object) -> Function:
    """A new function that gives `value`. torch._dynamo refuses one function object under two names."""

    def constant(*args: Any, **kwargs: Any) -> object:
        return value

    return constant


def _unchanged() -> Function:
    def itself(first: Any, *args: Any, **kwargs: Any) -> Any:
        return first

    return itself


def _on_cpu(device: Any) -> Any:
    """A device or a tensor type, without the GPU."""
    if isinstance(device, str):
        return "cpu" if device.startswith("cuda") else device.replace(".cuda", "")
    is_gpu = type(device) is int or (isinstance(device, torch.device) and device.type == "cuda")
    return "cpu" if is_gpu else device


def _redirect(owner: Any, name: str, position: int | None = None) -> None:
    """Send a function's `device` to the CPU. It may also be given at `position`."""
    real = getattr(owner, name, None)
    if real is None:
        return

    def on_the_cpu(*args: Any, **kwargs: Any) -> Any:
        kwargs.pop("pin_memory", None)
        if "device" in kwargs:
            kwargs["device"] = _on_cpu(kwargs["device"])
        if position is not None and len(args) > position:
            args = (*args[:position], _on_cpu(args[position]), *args[position + 1 :])
        return real(*args, **kwargs)

    on_the_cpu.__name__, on_the_cpu.__doc__ = name, real.__doc__
    setattr(owner, name, on_the_cpu)


def _is_demanded(*args: Any) -> bool:
    """Whether the line that asks for a GPU would stop without one. Any other caller takes its way for the CPU."""
    for depth, frame in enumerate(itertools.islice(callers(), 2)):
        path = frame.f_code.co_filename
        line = linecache.getline(path, frame.f_lineno)
        demand = _DEMAND.match(line)
        if demand and "cuda" in line and (demand.group(1) == "assert" or (not depth and is_users(path))):
            return not frame.f_globals.get("__name__", "").startswith("torch.")
    return False


def _count_devices() -> int:
    return int(is_users(next(callers()).f_code.co_filename))


class _Idle(contextlib.AbstractContextManager):  # pyright: ignore[reportMissingTypeArgument]
    """A stream, an event or a device context, with nothing to wait for."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_"):
            raise AttributeError(name)
        return giving(1.0)

    def __exit__(self, *details: object) -> None:
        pass


def _move_tensors() -> None:
    with contextlib.suppress(ImportError, AttributeError):
        # `with torch.device("meta")` knows its functions by identity, and lists them once: let it list the real ones.
        importlib.import_module("torch.utils._device")._device_constructors()
    tensor = torch.Tensor
    tensor.cuda, tensor.pin_memory, tensor.record_stream = _unchanged(), _unchanged(), giving(None)
    tensor.is_cuda = property(_is_demanded)
    for name in ("to", "type"):
        _redirect(tensor, name, 1)
    _redirect(torch.nn.Module, "to", 1)
    for name in ("new_zeros", "new_ones", "new_full", "new_empty", "new_tensor"):
        _redirect(tensor, name)
    functions = [name for name, value in torch.__dict__.items() if inspect.isbuiltin(value)]
    documented = [name for name in functions if "device=" in (getattr(torch, name).__doc__ or "")[:400]]
    for name in {*documented, *_TAKE_A_DEVICE.split()}:
        _redirect(torch, name)
    for name in ("set_default_tensor_type", "set_default_device"):
        _redirect(torch, name, 0)
    for kind in ("Float", "Double", "Half", "BFloat16", "Long", "Int", "Short", "Char", "Byte", "Bool"):
        if hasattr(torch, kind + "Tensor"):
            setattr(torch.cuda, kind + "Tensor", getattr(torch, kind + "Tensor"))


def _stand_in(real: Any, make: Function) -> property:
    """A class of torch's that only the user's code sees changed. Libraries compare it, and annotate with it."""

    class Like(type):
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real)

        def __call__(cls, *args: Any, **kwargs: Any) -> Any:
            return make(*args, **kwargs)

    changed = Like(real.__name__, (), {})
    return property(lambda module: changed if is_users(next(callers()).f_code.co_filename) else real)


def _move_devices_and_generators() -> None:
    device, generator = torch.device, torch.Generator

    def make_device(*args: Any, **kwargs: Any) -> Any:
        is_number = args and type(args[0]) is int  # which asks the driver what kind of device that is
        return device("cuda", *args) if is_number else device(*args, **kwargs)

    def make_generator(*args: Any, **kwargs: Any) -> Any:
        return generator()

    stand_ins = {"device": _stand_in(device, make_device), "Generator": _stand_in(generator, make_generator)}
    torch.__class__ = type("module", (ModuleType,), stand_ins)


def _imitate_cuda() -> None:
    cuda = torch.cuda
    cuda.is_available, cuda.device_count = _is_demanded, _count_devices
    for name in _DO_NOTHING.split():
        setattr(cuda, name, giving(0))
    for name in ("Stream", "Event", "stream", "device", "current_stream", "default_stream"):
        setattr(cuda, name, type(name, (_Idle,), {}))
    cuda.get_device_name, cuda.get_device_capability = giving("CPU"), giving((7, 0))
    cuda.get_device_properties, cuda.mem_get_info = giving(_PROPERTIES), giving((_MEMORY, _MEMORY))
    cuda.is_bf16_supported, cuda.get_rng_state = giving(True), giving(torch.get_rng_state())


class _AbsentWeights(dict):  # pyright: ignore[reportMissingTypeArgument]
    """Pretrained weights that are not on this machine. A hollow model has no use for them."""


def _skip_downloads() -> None:
    hub: Any = importlib.import_module("torch.hub")
    zoo: Any = importlib.import_module("torch.utils.model_zoo")
    load, download, load_state = torch.load, hub.load_state_dict_from_url, torch.nn.Module.load_state_dict

    def load_on_cpu(f: Any, map_location: Any = None, *args: Any, **kwargs: Any) -> Any:
        return load(f, "cpu", *args, **kwargs)

    def from_cache(url: str, model_dir: Any = None, *args: Any, **kwargs: Any) -> Any:
        folder = model_dir or (os.path.join(hub.get_dir(), "checkpoints") if hasattr(hub, "get_dir") else "")
        is_cached = os.path.exists(os.path.join(folder, kwargs.get("file_name") or os.path.basename(url)))
        return download(url, folder, *args, **kwargs) if is_cached else _AbsentWeights()

    def load_state_dict(self: Any, state_dict: Any, *args: Any, **kwargs: Any) -> Any:
        weights = state_dict if len(state_dict) else self.state_dict()  # also what was filtered from absent ones
        return load_state(self, weights, *args, **kwargs)

    torch.load, torch.nn.Module.load_state_dict = load_on_cpu, load_state_dict
    hub.load_state_dict_from_url = zoo.load_url = from_cache


def skip_graphs(tensorboard: Any) -> None:
    """Drawing a model needs a trace of its real layers."""
    tensorboard.SummaryWriter.add_graph = giving(None)


def install() -> None:
    _move_tensors()
    _move_devices_and_generators()
    _imitate_cuda()
    _skip_downloads()
