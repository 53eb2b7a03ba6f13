"""Changes modules as the program imports them, before it can hold anything unchanged."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from typing import Any, Callable

from .channel import ORDERS, give_up, send

Change = Callable[[Any], None]


class _Finder:
    """An import hook that finds nothing itself, and has each watched module changed once it is loaded."""

    def __init__(self) -> None:
        self.changes: dict[str, list[Change]] = {}

    def after_import(self, name: str, change: Change) -> None:
        self.changes.setdefault(name, []).append(change)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        finders: list[Any] = [finder for finder in sys.meta_path if finder is not self] if name in self.changes else []
        specs = (finder.find_spec(name, path, target) for finder in finders if hasattr(finder, "find_spec"))
        spec: Any = next((spec for spec in specs if spec), None)
        if spec and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec.loader, self.changes[name])
        return spec


class _Loader:
    """Loads a module as its own loader would, and then changes it."""

    def __init__(self, loader: Any, changes: list[Change]) -> None:
        self._loader, self._changes = loader, changes

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        while self._changes:
            self._changes.pop(0)(sys.modules[module.__spec__.name])


def _sibling(name: str) -> Any:
    """These import torch, so they are loaded only once the program has."""
    return importlib.import_module("." + name, __package__)


def _on_torch(torch: Any) -> None:
    importlib.import_module("torch.utils.data")
    torch.set_num_threads(1)  # a pool of threads does not survive a fork
    torch.set_num_threads = lambda count: None  # pyright: ignore[reportUnknownLambdaType]
    try:
        for name in ("cpu", "one_rank", "hollow", "losses", "files", "interception"):
            _sibling(name).install()
    except Exception:
        give_up()
    send("attached")


def _jit_can_be_turned_off() -> bool:
    """torch 1.1 fails to import without its compiler. It is known by a file that later releases lack."""
    homes = (os.path.join(entry, "torch", "nn", "modules") for entry in sys.path)
    return all(os.path.exists(os.path.join(home, "transformer.py")) for home in homes if os.path.isdir(home))


def _apply_setting(setting: dict[str, Any], module: Any) -> None:
    """Make one of a framework's functions take, or give, the values that mean "on the CPU"."""
    import inspect

    *owners, name = setting["function"].split(".")
    owner = functools.reduce(lambda outer, inner: getattr(outer, inner, None), owners, module)
    real = getattr(owner, name, None)
    if real is None:
        return

    @functools.wraps(real)
    def on_the_cpu(*args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(real).bind(*args, **kwargs)
        call.arguments.update({key: value for key, value in setting["arguments"].items() if key in call.arguments})
        result = real(*call.args, **call.kwargs)
        for key, value in setting["result"].items():
            setattr(result, key, value)
        return result

    setattr(owner, name, on_the_cpu)


def attach() -> None:
    """Arrange for the observer to be installed when torch is imported."""
    if not ORDERS:
        return
    if os.environ.get("LOCAL_RANK", "0") != "0" and "WORLD_SIZE" in os.environ:
        os._exit(0)  # one rank sees every label, and goes on alone
    os.environ.update({name: "1" for name in ("WORLD_SIZE", "LOCAL_WORLD_SIZE") if name in os.environ})
    # TorchScript would compile past the observer's functions.
    os.environ["PYTORCH_JIT"] = "0" if _jit_can_be_turned_off() else "1"
    finder = _Finder()
    finder.after_import("torch", _on_torch)
    finder.after_import("torch.utils.tensorboard", lambda module: _sibling("cpu").skip_graphs(module))
    for name in ("PIL.Image", "cv2", "numpy"):
        finder.after_import(name, lambda module: _sibling("files").watch_decoder(module))
    for setting in ORDERS["cpu_settings"]:
        finder.after_import(setting["module"], functools.partial(_apply_setting, setting))
    sys.meta_path.insert(0, finder)
