"""Runs groups of scenarios on real torch, and prints what each returned or raised. It knows nothing of the guard."""

import contextlib
import io
import json
import pickle
import random
import sys
import threading
import warnings

import torch
import torch.nn.functional as F
from torch import gather, nn, tensor
from torch.nn.functional import cross_entropy, one_hot
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader

MODERN = int(torch.__version__.split(".")[0]) >= 2
X = torch.arange(12.0).view(4, 3) / 7
GOOD, FROM_ONE = tensor([0, 1, 2, 1]), tensor([1, 2, 3, 1])


def outcome(scenario, *args):
    torch.manual_seed(0)
    try:
        value = scenario(*args)
    except Exception as error:
        return {"raised": [kind.__name__ for kind in type(error).__mro__], "message": str(error)}
    return {"value": json.dumps(value, default=lambda item: item.tolist())}


def in_thread(labels):
    from concurrent.futures import ThreadPoolExecutor

    def replica():
        assert threading.current_thread() is not threading.main_thread()
        return F.cross_entropy(X, labels)

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(replica).result()


def encode(batch):
    return F.one_hot(tensor(batch), 3)


def in_worker(labels, context=None):
    options = {"multiprocessing_context": context} if context else {}
    return list(DataLoader(labels.tolist(), batch_size=4, collate_fn=encode, num_workers=1, **options))


def with_gradient(labels):
    scores = X.clone().requires_grad_()
    (F.cross_entropy(scores, labels) + scores.gather(1, labels[:, None]).sum()).backward()
    return scores.grad, torch.rand(1)


def calls():
    """Each takes labels, and works for 0..2 only."""
    table = {
        "cross_entropy": lambda y: F.cross_entropy(X, y),
        "imported_name": lambda y: cross_entropy(input=X, target=y, reduction="none"),
        "loss_module": lambda y: nn.CrossEntropyLoss(weight=torch.ones(3))(X, y),
        "pixels": lambda y: F.cross_entropy(X.t().reshape(1, 3, 2, 2), y.view(1, 2, 2)),
        "sequence": lambda y: F.nll_loss(X.t()[None], y[None]),
        "margin": lambda y: F.multi_margin_loss(X, y),
        "one_hot": lambda y: one_hot(y, num_classes=3),
        "gather": lambda y: gather(X, 1, y[:, None]),
        "gather_keywords": lambda y: torch.gather(input=X, index=y[:, None], dim=-1),
        "gather_method": lambda y: X.gather(dim=-1, index=y[:, None]),
        "scatter": lambda y: torch.scatter(X, 1, y[:, None], X),
        "scatter_": lambda y: torch.zeros(4, 3).scatter_(1, y[:, None], 1),
        "scatter_add_": lambda y: torch.zeros(3).scatter_add_(0, y, torch.ones(4)),
        "index_select": lambda y: X.index_select(1, y),
        "embedding": lambda y: nn.Embedding(3, 2)(y),
        "gradient": with_gradient,
        "thread": in_thread,
        "forked_worker": in_worker,
    }
    if MODERN:
        from torchvision.tv_tensors import Mask

        table.update(
            smoothing=lambda y: F.cross_entropy(X, y, label_smoothing=0.1),
            unbatched=lambda y: F.cross_entropy(X[0], y[2]),
            bytes=lambda y: F.cross_entropy(X, y.byte()),
            inference=torch.inference_mode()(lambda y: F.cross_entropy(X, y)),
            subclass=lambda y: F.cross_entropy(X.t().reshape(1, 3, 2, 2), Mask(y.view(1, 2, 2))),
            scatter_reduce=lambda y: X.scatter_reduce(1, y[:, None], X, "sum"),
            default_device=on_default_device,
        )
    return table


def on_default_device(labels):
    with torch.device("cpu"):
        return torch.gather(X, 1, labels[:, None])


def ranges():
    for name, call in calls().items():
        yield "good/" + name, outcome(call, GOOD)
        yield "bad/" + name, outcome(call, FROM_ONE)


def through_library():
    library = {"F": F}
    exec(compile("def loss(x, y):\n    return F.nll_loss(x, y)", "/env/site-packages/kit/loss.py", "exec"), library)
    return library["loss"](X, FROM_ONE)


def pickled_error():
    try:
        F.cross_entropy(X, FROM_ONE)
    except Exception as error:
        raise pickle.loads(pickle.dumps(error)) from None


def messages():
    for name, scenario in {
        "from_one": lambda: F.cross_entropy(X, FROM_ONE),
        "one_short": lambda: F.cross_entropy(X, tensor([0, 1, 2, 3])),
        "unignored": lambda: F.cross_entropy(X, tensor([0, 1, 255, 255])),
        "two_markers": lambda: F.cross_entropy(X, tensor([0, 1, -1, 255]), ignore_index=-1),
        "two_causes": lambda: F.cross_entropy(X, tensor([0, 1, 3, 255])),
        "binary_mask": lambda: F.cross_entropy(X[:, :2], tensor([0, 0, 255, 255])),
        "negative": lambda: F.cross_entropy(X, tensor([-1, 0, 1, 1])),
        "raw_ids": lambda: F.one_hot(torch.arange(91), 80),
        "one_hot_255": lambda: F.one_hot(tensor([1, 255]), 3),
        "library": through_library,
        "pickled": pickled_error,
        "spawned": spawned,
    }.items():
        yield "message/" + name, outcome(scenario)


def spawned():
    if MODERN:
        return in_worker(FROM_ONE, "spawn")
    torch.multiprocessing.set_start_method("spawn", force=True)
    return in_worker(FROM_ONE)


def lookups(x, y):
    return F.cross_entropy(x, y) + torch.gather(x, 1, y.unsqueeze(1)).sum() + x.index_select(1, y).sum()


def everything(x, y):
    return lookups(x, y) + F.one_hot(y, 3).scatter(1, y.unsqueeze(1), 2).sum() + x[:, y].sum()


def unbound(x, y):
    return torch.Tensor.gather(x, 1, y[:, None]), x.clone().scatter_(dim=1, index=y[:, None], value=2)


def scriptable(x, y):
    return F.cross_entropy(x, y) + torch.gather(x, 1, y.unsqueeze(1)).sum() + F.embedding(y, x).sum()


def traced():
    graph = torch.jit.trace(lookups, (X, GOOD))
    return graph(X, GOOD), [node.kind() for node in graph.graph.nodes()]


def saved_functions():
    functions = [F.one_hot, torch.gather, torch.Tensor.gather] if MODERN else [F.cross_entropy]
    return [pickle.loads(pickle.dumps(function)) is function for function in functions]


def compiled(function, *args):
    from torch._dynamo.testing import CompileCounterWithBackend

    backend = CompileCounterWithBackend("aot_eager")
    fast = torch.compile(function, backend=backend, fullgraph=True)
    return fast(*args), fast(*args), backend.frame_count


def overriding_subclass():
    class Wrapping(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            if func in (torch.gather, torch.Tensor.gather, F.one_hot):
                return "handled"
            return super().__torch_function__(func, types, args, kwargs)

    index = FROM_ONE[:, None].as_subclass(Wrapping)
    return torch.gather(X, 1, index), X.gather(1, index), F.one_hot(index, 3)


def redispatching_subclass():
    class Logging(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            seen.append(func.__name__)
            return torch.overrides.redispatch_function(func, types, args, kwargs)

    seen = []
    scores, index = X.as_subclass(Logging), GOOD[:, None]
    scores.gather(1, index)
    torch.gather(scores, 1, index)
    return seen


def fake():
    from torch._subclasses import FakeTensorMode

    with FakeTensorMode() as mode:
        return list(lookups(mode.from_tensor(X), mode.from_tensor(FROM_ONE)).shape)


def recorded(**options):
    from torch.fx.experimental.proxy_tensor import make_fx

    return make_fx(lookups, **options)(X, GOOD).code


def encoder():
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 1).eval()


def padded_inference():
    with torch.no_grad():
        return encoder()(torch.rand(1, 3, 4), src_key_padding_mask=tensor([[False, False, True]]))


def unusual():
    """Whatever torch makes of these, right or wrong, the guard must leave alone."""
    none = GOOD[:0]
    table = {
        "ignored": lambda: F.cross_entropy(X, tensor([0, 255, 2, 255]), ignore_index=255),
        "ignored_by_default": lambda: F.nll_loss(X, tensor([0, -100, 2, 1])),
        "probabilities": lambda: F.cross_entropy(X, X * 9),
        "empty": lambda: (X.index_select(1, none), F.one_hot(none, 3)),
        "width_from_batch": lambda: F.one_hot(FROM_ONE),
        "wrong_shape": lambda: F.cross_entropy(X, tensor([7, 8])),
        "wrong_dim": lambda: X.gather(5, FROM_ONE[:, None]),
        "wrong_type": lambda: torch.gather(X, 1, [9]),
        "missing_argument": lambda: torch.gather(X),
        "scalar": lambda: tensor(5.0).gather(0, tensor(0)),
        "out": lambda: torch.gather(X, 1, GOOD[:, None], out=torch.empty(4, 1)),
        "tensor_of_tensors": lambda: (tensor([GOOD[0], GOOD[1]]), X[tensor([0, 2])], X[:, -GOOD]),
        "script": lambda: torch.jit.script(scriptable)(X, GOOD),
        "trace": traced,
        "pickle": saved_functions,
    }
    if MODERN:
        table.update(
            meta=lambda: list(lookups(X.to("meta"), FROM_ONE.to("meta")).shape),
            sparse=lambda: X.to_sparse().index_select(1, tensor([-1])).to_dense(),
            fake=fake,
            vmap=lambda: torch.vmap(lookups)(X[None], GOOD[None]),
            grad=lambda: torch.func.grad(lookups)(X, GOOD),
            script_all=lambda: [torch.jit.script(call)(X, GOOD) for call in (everything, nn.CrossEntropyLoss())],
            script_layers=lambda: torch.jit.script(nn.Sequential(nn.Embedding(3, 4), encoder()))(GOOD[None]),
            compile=lambda: compiled(everything, X, GOOD),
            compile_methods=lambda: compiled(unbound, X, GOOD),
            compile_layers=lambda: compiled(nn.Sequential(nn.Embedding(3, 4), encoder()), GOOD[None]),
            fx=lambda: torch.fx.symbolic_trace(everything).code,
            make_fx=lambda: (recorded(), recorded(pre_dispatch=True)),
            override=overriding_subclass,
            redispatch=redispatching_subclass,
            padded_inference=padded_inference,
        )
    for name, scenario in table.items():
        yield "same/" + name, outcome(scenario)


def assign(source, key):
    source[key] = -1
    return source


def subscripts():
    yield "index/read", outcome(lambda: X[:, FROM_ONE])
    yield "index/write", outcome(assign, X.clone(), (torch.arange(4), FROM_ONE))
    if not MODERN:
        return
    cube = torch.arange(24).view(2, 3, 4)
    parts = [None, ..., True, False, 0, slice(None), slice(0, 0), [0], [], [True, False], tensor([True, False])]
    parts += [tensor([False, False]), cube[..., 0] == 4, GOOD[:0], tensor(2)]
    parts += [tensor([value]) for value in (-5, -4, -3, -1, 1, 2, 3, 4)]
    chance = random.Random(0)
    for number in range(1500):
        key = tuple(chance.choice(parts) for _ in range(chance.randint(1, 4)))
        yield f"random/{number} {key}", outcome(cube.__getitem__, key)


def steps():
    """Tries a bad label before each of four steps, whose backward passes nest."""
    for step in range(4):
        yield f"step/{step}", outcome(lambda: F.cross_entropy(X, FROM_ONE))
        options = {"use_reentrant": True} if MODERN else {}
        loss = checkpoint(torch.sin, X.clone().requires_grad_(), **options).sum()
        torch.autograd.backward(loss) if step % 2 else loss.backward()
    yield "modes", outcome(lambda: MODERN and torch._C._len_torch_function_stack())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with contextlib.redirect_stdout(io.StringIO()):
        results = dict(pair for group in sys.argv[1:] for pair in globals()[group]())
    print(json.dumps(results))
