"""Raises ClassSpaceError before an out-of-range index reaches torch.

`adapt run` puts this folder first on PYTHONPATH, so Python loads the file in the training process and in all its
children. Those may be old and lack classadapt: keep to Python 3.6 and the standard library, and import little.
"""

import os
import sys

TYPE_CHECKING = False  # importing typing would slow the start of every child
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from types import FrameType
    from typing import Any

    Function = Callable[..., Any]
    Reader = Callable[..., Iterator["Lookup"]]

MODULE = "classadapt_guard"
CLASSES, POSITIONS, ROWS = "classes", "positions", "rows"
UNLABELLED = 255
SHOWN = 8


class ClassSpaceError(IndexError, RuntimeError):
    """An index is out of range. torch raises either base for that, depending on the operation and the version."""

    __module__ = MODULE


class Lookup:
    """An index tensor, and the range that an operation needs it to be in."""

    def __init__(
        self,
        kind: str,
        source: "Any",
        index: "Any",
        size: int,
        dim: int = 0,
        first: int = 0,
        ignored: "int | None" = None,
    ) -> None:
        self.kind = kind
        self.source = source
        self.index = index
        self.size = size
        self.dim = dim
        self.first = first
        self.ignored = ignored


# Readers take an operation's own arguments, under torch's names for them. What they cannot read is left to torch.


def read_margin_loss(input: "Any", target: "Any", *_: "Any", **__: "Any") -> "Iterator[Lookup]":
    return read_loss(input, target, ignore_index=None)


def read_loss(
    input: "Any",
    target: "Any",
    weight: "Any" = None,
    reduction: "Any" = None,
    ignore_index: "int | None" = -100,
    *_: "Any",
    **__: "Any",
) -> "Iterator[Lookup]":
    shape = list(input.shape)
    classes = shape.pop(1 if len(shape) > 1 else 0)
    # When the shapes disagree, dimension 1 may not be the classes, and torch's own message is the right one.
    if list(target.shape) == shape or (not shape and target.numel() == 1):
        yield Lookup(CLASSES, input, target, classes, ignored=ignore_index)


def read_one_hot(input: "Any", num_classes: int = -1) -> "Iterator[Lookup]":
    if num_classes > 0:
        yield Lookup(CLASSES, input, input, int(num_classes))


def read_gather(input: "Any", dim: int, index: "Any", *_: "Any", **__: "Any") -> "Iterator[Lookup]":
    yield Lookup(POSITIONS, input, index, input.shape[dim], dim % input.dim())


def read_embedding(weight: "Any", indices: "Any", *_: "Any", **__: "Any") -> "Iterator[Lookup]":
    yield Lookup(ROWS, weight, indices, weight.shape[0])


def read_subscript(source: "Any", key: "Any", *_: "Any") -> "Iterator[Lookup]":
    parts: Sequence[Any] = key if is_a(key, tuple) else (key,)
    if not any(is_tensor(part) for part in parts):
        return
    widths = [dimensions_taken(part) for part in parts]
    spare = source.dim() - sum(widths)
    if spare < 0 or sum(part is Ellipsis for part in parts) > 1:
        return
    dim = 0
    lookups: list[Lookup] = []
    for part, width in zip(parts, widths):
        if selects_nothing(part, source, dim):
            return  # torch then reads no element, and accepts any index
        if is_tensor(part) and not is_mask(part):
            lookups.append(Lookup(POSITIONS, source, part, source.shape[dim], dim, first=-source.shape[dim]))
        dim += spare if part is Ellipsis else width
    yield from lookups


def is_a(value: object, kind: type) -> bool:
    return isinstance(value, kind)


def is_tensor(value: object) -> bool:
    return isinstance(value, sys.modules["torch"].Tensor)


def is_mask(tensor: "Any") -> bool:
    """Whether a tensor selects elements and does not number them."""
    return str(tensor.dtype) in ("torch.bool", "torch.uint8")


def dimensions_taken(part: "Any") -> int:
    if part is None or part is Ellipsis or is_a(part, bool):
        return 0
    if is_tensor(part):
        return part.dim() if is_mask(part) else 1
    if is_a(part, int) or is_a(part, slice):
        return 1
    return dimensions_taken(sys.modules["torch"].as_tensor(part))


def selects_nothing(part: "Any", source: "Any", dim: int) -> bool:
    if part is None or part is Ellipsis:
        return False
    if is_a(part, slice):
        return not range(*part.indices(source.shape[dim]))
    tensor = sys.modules["torch"].as_tensor(part)
    return not (tensor.any() if is_mask(tensor) else tensor.numel())


# The F.* losses look these up at every call, so a loss that was imported or built earlier is covered too.
LOSSES: "dict[str, tuple[str, Reader]]" = {
    "cross_entropy_loss": ("the loss", read_loss),
    "nll_loss_nd": ("the loss", read_loss),
    "nll_loss": ("the loss", read_loss),
    "nll_loss2d": ("the loss", read_loss),
    "multi_margin_loss": ("the loss", read_margin_loss),
    "one_hot": ("one_hot", read_one_hot),
}
FUNCTIONS = ("gather", "index_select", "scatter", "scatter_add", "scatter_reduce")
METHODS = (*FUNCTIONS, "scatter_", "scatter_add_", "scatter_reduce_")


def listed(values: "Sequence[int]") -> str:
    """Sorted values in a few words."""
    words = [str(value) for value in values]
    if len(words) > SHOWN:
        words[SHOWN - 2 : -1] = ["..."]
    return ", ".join(words)


def cure_for_marker(lookup: Lookup, present: "list[int]", marker: int) -> str:
    if lookup.ignored is None:
        return "Leave those elements out before this call."
    if lookup.ignored in present:
        return f"The loss ignores only {lookup.ignored}, so turn {marker} into {lookup.ignored}."
    return f"Pass ignore_index={marker} to the loss."


def cause_of_high(high: "list[int]", present: "list[int]", size: int) -> str:
    if high != [size]:
        return (
            f"the class count is too small ({high[-1]} needs {high[-1] + 1} classes), "
            f"or the dataset's own ids were not mapped to 0..{size - 1}. Compare the count with the list of classes."
        )
    if 0 in present:
        return (
            f"the class count is one short, since both 0 and {size} occur. "
            f"Set it to {size + 1} (background counts as a class if it has a label)."
        )
    return (
        "the ids start at 1, and torch counts from 0. Subtract 1 from every label. "
        f"But if other batches use 0, the class count is one short: set it to {size + 1}."
    )


def causes(lookup: Lookup, present: "list[int]", bad: "list[int]") -> "Iterator[str]":
    """Guesses from one batch, each with its cure."""
    size = lookup.size
    if size <= 2 and bad == [UNLABELLED] and set(present) <= {0, UNLABELLED}:
        yield "the mask is saved as 0 and 255. If 255 is the object, turn it into 1; if it means unlabelled, ignore it."
        return
    markers = {-1, -100} if size == UNLABELLED else {-1, -100, UNLABELLED}
    for marker in filter(markers.__contains__, bad):
        yield f'{marker} means "unlabelled", but is not ignored. {cure_for_marker(lookup, present, marker)}'
    if any(value < 0 and value != -100 for value in bad):
        yield "an offset was subtracted from ids that did not need it. Look for a subtraction where labels are loaded."
    high = [value for value in bad if value > 0 and value not in markers]
    if high:
        yield cause_of_high(high, present, size)


def callers() -> "tuple[FrameType | None, FrameType | None]":
    """The user's innermost frame, and the library frame below it: a framework's if there is one, else torch's."""
    python = os.path.dirname(os.__file__) + os.sep
    torch = os.path.dirname(sys.modules["torch"].__file__ or "") + os.sep
    in_torch = in_library = None
    frame: FrameType | None = sys._getframe()  # pyright: ignore[reportPrivateUsage]
    while frame:
        path = frame.f_code.co_filename
        if frame.f_globals is globals():  # once installed, the guard lies in site-packages too
            pass
        elif path.startswith(torch):
            in_torch = in_torch or frame
        elif {"site-packages", "dist-packages"} & set(path.split(os.sep)):
            in_library = in_library or frame
        elif not path.startswith((python, "<frozen", "<eval_with_key")):
            break
        frame = frame.f_back
    return frame, in_library or in_torch


def place(frame: "FrameType") -> str:
    return f"{frame.f_code.co_filename}:{frame.f_lineno}, in {frame.f_code.co_name}"


def describe(operation: str, lookup: Lookup, offending: "Any") -> str:
    """The message for labels that an operation cannot take."""
    import linecache

    present: list[int] = sorted(lookup.index.cpu().unique().tolist())
    bad: list[int] = sorted(offending.cpu().unique().tolist())
    noun = "label" if lookup.kind == CLASSES else "index"
    plural = "labels" if lookup.kind == CLASSES else "indices"
    subject = f"{noun} {bad[0]} is" if len(bad) == 1 else f"{plural} {listed(bad)} are"
    extent = {
        CLASSES: f"the class count is {lookup.size}",
        POSITIONS: f"dimension {lookup.dim} of a {list(lookup.source.shape)} tensor has size {lookup.size}",
        ROWS: f"the table has {lookup.size} rows",
    }[lookup.kind]
    valid = f"{lookup.first}..{lookup.size - 1}"
    if lookup.ignored is not None:
        valid += f" (and ignore_index, {lookup.ignored})"
    lines = [f"{subject} out of range for {operation}: {extent}, so valid {plural} are {valid}"]

    user, library = callers()
    if user:
        lines.append(f"  --> {place(user)}")
        code = linecache.getline(user.f_code.co_filename, user.f_lineno, user.f_globals).strip()
        if code:
            lines.append(f"   | {code}")
    if library:
        lines.append(f"   = reached through {place(library)}" if user else f"  --> {place(library)}")
    lines.append(
        f"   = out of range: {offending.numel()} of {lookup.index.numel()}; values in this batch: {listed(present)}"
    )
    if lookup.kind == ROWS:
        lines.append(
            "   = this is an embedding lookup, not a class count: compare num_embeddings with the ids fed to it"
        )
        return "\n".join(lines)
    lead = "likely cause"
    if lookup.kind == POSITIONS:
        lines.append(
            "   = this may have nothing to do with classes: check how the index is computed, and the dimension"
        )
        lead = "if the indices are class labels, likely cause"
    for number, cause in enumerate(causes(lookup, present, bad)):
        lines.append(f"   = {'also possible' if number else lead}: {cause}")
    if lookup.kind == CLASSES:
        lines.append(
            "   = one batch cannot settle the cause: run `adapt check` on your config or script to read every label"
        )
    return "\n".join(lines)


def say(message: str) -> None:
    if sys.stderr:
        print(f"adapt: {message}", file=sys.stderr)


def never(*_: object) -> bool:
    return False


def find(root: "Any", *paths: str) -> "Any":
    """The first of these dotted attributes that exists, or `never`: most are private, or newer than torch 1.1."""
    for path in paths:
        value = root
        for name in path.split("."):
            value = getattr(value, name, None)
        if value is not None:
            return value
    return never


def replace(owner: "Any", name: str, wrapper: "Any") -> None:
    """Puts the wrapper in place under the original's name, so a pickle that holds it loads without the guard."""
    wrapper.__doc__ = getattr(owner, name).__doc__
    wrapper.__name__ = name
    if is_a(owner, type):
        wrapper.__module__, wrapper.__qualname__ = owner.__module__, f"{owner.__name__}.{name}"
    else:
        wrapper.__module__, wrapper.__qualname__ = owner.__name__, name
    setattr(owner, name, wrapper)


class Guard:
    """The wrappers around one imported torch."""

    def __init__(self, torch: "Any", steps: "int | None") -> None:
        self.torch = torch
        self.steps_left = steps
        self.active = True
        self.in_backward = False
        self.mode: Any = None
        self.compiling = find(torch, "compiler.is_compiling", "_utils.is_compiling")
        self.in_dynamo = find(torch, "compiler.is_dynamo_compiling")
        self.overridden = find(torch, "overrides.has_torch_function")
        self.no_overrides = find(torch, "_C.DisableTorchFunction", "no_grad")
        self.capturing = find(torch, "cuda.is_current_stream_capturing")
        # While one of these is true, the check's own operations would end up in the user's graph.
        self.recorders = [find(torch, "_C._get_tracing_state"), find(torch, "_C._len_torch_dispatch_stack")]
        exporting = find(torch, "_C.DispatchKey.PreDispatch")
        if exporting is not never:
            self.recorders.append(lambda: find(torch, "_C._dispatch_tls_is_dispatch_key_included")(exporting))

    def install(self, indexing: bool) -> None:
        torch = self.torch
        for name, (operation, reader) in LOSSES.items():
            self.wrap(torch._C._nn, name, operation, reader)
        if hasattr(torch._C._nn, "one_hot"):
            torch.nn.functional.one_hot = torch._C._nn.one_hot
        self.wrap(torch, "embedding", "embedding", read_embedding)
        for name in FUNCTIONS:
            self.wrap(torch, name, name, read_gather)
        for name in METHODS:
            self.wrap(torch.Tensor, name, name, read_gather)
        if self.steps_left is not None:
            self.count_steps(torch.Tensor)
            self.count_steps(torch.autograd)
        if indexing and int(torch.__version__.split(".")[0]) >= 2:
            self.watch_subscripts()
        elif indexing:
            say(f"tensor[index] is not checked: that needs torch 2, and this is {torch.__version__}. The rest is.")

    def wrap(self, owner: "Any", name: str, operation: str, reader: "Reader") -> None:
        original = getattr(owner, name, None)
        if original is None:
            return
        torch, compiling, in_dynamo, overridden = self.torch, self.compiling, self.in_dynamo, self.overridden
        is_method = owner is torch.Tensor
        operator = find(torch, f"ops.aten.{name}") if is_method and in_dynamo is not never else None

        # torch.compile traces `guarded`, and fails if its closure holds an object of ours.
        def check(args: "Sequence[Any]", kwargs: "dict[str, Any]") -> None:
            self.check(operation, reader, args, kwargs)

        def guarded(*args: "Any", **kwargs: "Any") -> "Any":
            if operator is not None and in_dynamo():
                # torch.compile no longer recognises a method that was replaced, but it knows the operator.
                return operator(*args, **kwargs)
            if compiling():
                return original(*args, **kwargs)
            values = (*args, *kwargs.values())
            if overridden(values):
                # A subclass knows this wrapper as torch.gather, so it must be shown that. It then calls back here.
                return torch.overrides.handle_torch_function(guarded, values, *args, **kwargs)
            # redispatch_function hides overrides from one query only. Ours took it, so it is passed on below.
            redispatched = overridden(values)
            check(args, kwargs)
            if redispatched:
                return torch.overrides.redispatch_function(original, (), args, kwargs)
            return original(*args, **kwargs)

        if not is_method:
            # TorchScript must compile the operator, not this Python.
            find(torch, "jit._builtins._register_builtin", "jit._register_builtin")(guarded, f"aten::{name}")
        replace(owner, name, guarded)

    def check(self, operation: str, reader: "Reader", args: "Sequence[Any]", kwargs: "dict[str, Any]") -> None:
        if not self.active:
            return
        try:
            message = self.fault(operation, reader, args, kwargs)
        except Exception:  # arguments that the guard does not understand are torch's to judge
            return
        if message:
            raise ClassSpaceError(message)

    def fault(self, operation: str, reader: "Reader", args: "Sequence[Any]", kwargs: "dict[str, Any]") -> "str | None":
        if any(recording() for recording in self.recorders):
            return None
        with self.no_overrides():
            for lookup in reader(*args, **kwargs):
                if not (self.is_plain(lookup.source) and self.is_plain(lookup.index)):
                    continue
                if lookup.index.dtype not in (self.torch.int64, self.torch.int32, self.torch.uint8):
                    continue
                index = lookup.index.long()
                outside = (index < lookup.first) | (index >= lookup.size)
                if lookup.ignored is not None:
                    outside &= index != lookup.ignored
                if outside.any():
                    return describe(operation, lookup, index[outside])
        return None

    def is_plain(self, tensor: "Any") -> bool:
        """Whether it has values that can be read now, and follows the usual rules (sparse tensors wrap, for one)."""
        return (
            tensor.device.type in ("cpu", "cuda")
            and tensor.layout == self.torch.strided
            and tensor.numel() > 0
            and find(type(tensor), "__torch_dispatch__") is find(self.torch.Tensor, "__torch_dispatch__")
            and not (tensor.is_cuda and self.capturing())
        )

    def count_steps(self, owner: "Any") -> None:
        original, compiling = owner.backward, self.compiling

        def backward(*args: "Any", **kwargs: "Any") -> "Any":
            # Checkpointing calls backward within backward, which is still one step.
            if compiling() or self.in_backward or not self.active:
                return original(*args, **kwargs)
            self.in_backward = True
            try:
                return original(*args, **kwargs)
            finally:
                self.in_backward = False
                self.end_step()

        replace(owner, "backward", backward)

    def end_step(self) -> None:
        self.steps_left = (self.steps_left or 0) - 1
        if self.steps_left <= 0:
            self.active = False
            self.leave_mode()

    def leave_mode(self) -> bool:
        """Takes the mode off this thread's stack, unless someone else's lies on top of it."""
        if self.mode is None or self.torch.overrides._get_current_function_mode() is not self.mode:
            return False
        self.mode.__exit__(None, None, None)
        return True

    def watch_subscripts(self) -> None:
        # A mode, since replacing Tensor.__getitem__ makes tensors pass for sequences, which changes results.
        torch, compiling, check = self.torch, self.compiling, self.check
        subscripts = (torch.Tensor.__getitem__, torch.Tensor.__setitem__)

        class SubscriptMode(torch.overrides.TorchFunctionMode):
            def __torch_function__(
                self, func: "Function", types: "Any", args: "Any" = (), kwargs: "Any" = None
            ) -> "Any":
                if not compiling() and func in subscripts:
                    check("tensor[index]", read_subscript, args, {})
                return func(*args, **(kwargs or {}))

        self.mode = SubscriptMode()
        self.mode.__enter__()
        for layer in (torch.nn.MultiheadAttention, torch.nn.TransformerEncoderLayer, torch.nn.TransformerEncoder):
            self.keep_fast_path(layer)

    def keep_fast_path(self, layer: "Any") -> None:
        """Under any mode these layers give up their inference path, whose output differs."""
        compiling = self.compiling
        parent: Any = super

        def call(module: "Any", *args: "Any", **kwargs: "Any") -> "Any":
            inherited = parent(layer, module).__call__
            if compiling() or module.training or not self.leave_mode():
                return inherited(*args, **kwargs)
            try:
                return inherited(*args, **kwargs)
            finally:
                self.mode.__enter__()

        replace(layer, "__call__", call)


def step_limit() -> "int | None":
    text = os.environ.get("ADAPT_GUARD_STEPS", "").strip()
    if text.isdecimal():
        return int(text)
    if text:
        say(f"ADAPT_GUARD_STEPS should be a whole number, not {text!r}. Every step is checked.")
    return None


class TorchFinder:
    """Installs the guard as the first `import torch` ends, before anyone can hold an unwrapped function."""

    def __init__(self) -> None:
        self.installed = False

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name != "torch" or self.installed:
            return None
        finders: list[Any] = sys.meta_path
        for finder in finders[finders.index(self) + 1 :]:
            spec = find(finder, "find_spec")(name, path, target)
            if spec:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = TorchLoader(spec.loader, self.install)
                return spec
        return None

    def install(self, torch: "Any") -> None:
        if self.installed:
            return
        self.installed = True
        try:
            steps = step_limit()
            if steps != 0:
                Guard(torch, steps).install(indexing=os.environ.get("ADAPT_GUARD_INDEXING") == "1")
        except Exception as error:
            say(f"the guard could not attach to this torch ({error!r}). Training goes on, but may be unchecked.")


class TorchLoader:
    """Loads torch as its own loader would, and then installs the guard."""

    def __init__(self, loader: "Any", then: "Function") -> None:
        self.loader = loader
        self.then = then

    def __getattr__(self, name: str) -> "Any":
        return getattr(object.__getattribute__(self, "loader"), name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        self.then(module)


def run_hidden_sitecustomize() -> None:
    """Imports the sitecustomize that Python would have found without this folder. That one keeps the name."""
    folder = os.path.realpath(os.path.dirname(__file__))
    ours = [(position, entry) for position, entry in enumerate(sys.path) if os.path.realpath(entry) == folder]
    if not ours:
        return
    for position, _ in reversed(ours):
        del sys.path[position]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)
        for position, entry in ours:
            sys.path.insert(position, entry)


def start() -> None:
    """Arrange for the guard to be installed when torch is imported."""
    if MODULE not in sys.modules:  # else another copy of the guard came first
        # pickle and torch.compile find this module by name, and "sitecustomize" may go to the hidden one.
        sys.modules[MODULE] = sys.modules["sitecustomize"]
        globals()["__name__"] = MODULE
        finder = TorchFinder()
        sys.meta_path.insert(0, finder)
        if "torch" in sys.modules:
            finder.install(sys.modules["torch"])
    run_hidden_sitecustomize()


if __name__ == "sitecustomize":
    start()
