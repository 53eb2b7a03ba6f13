"""The guard's cost on a ResNet-18 training step, on one CPU thread.

Run it with the training environment's Python: python benchmarks/guard.py [ROUNDS]
The variants take turns in one process, because two identical processes can differ by a tenth.
"""

import contextlib
import importlib.util
import random
import statistics
import sys
import time
from pathlib import Path
from typing import Any, Iterator

import torch
from torchvision.models import resnet18

GUARD = Path(__file__).resolve().parents[1] / "hooks" / "guard" / "sitecustomize.py"
OWNERS = (torch, torch._C._nn, torch.nn.functional, torch.Tensor)
WARM_UP = 3


@contextlib.contextmanager
def guarded(module: Any, indexing: bool) -> Iterator[None]:
    before = [dict(vars(owner)) for owner in OWNERS]
    guard = module.Guard(torch, None)
    guard.install(indexing)
    with contextlib.suppress(module.ClassSpaceError):
        torch.nn.functional.cross_entropy(torch.zeros(1, 2), torch.tensor([2]))  # torch's own error would escape
    yield
    guard.leave_mode()
    for owner, original in zip(OWNERS, before):
        for name, value in list(vars(owner).items()):
            if getattr(value, "__globals__", None) is not vars(module):
                continue
            if name in original:
                setattr(owner, name, original[name])
            else:
                delattr(owner, name)


def main(rounds: int) -> None:
    spec = importlib.util.spec_from_file_location("guard", GUARD)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    variants = {
        "unguarded": contextlib.ExitStack,
        "unguarded again": contextlib.ExitStack,  # shows the noise
        "guard": lambda: guarded(module, indexing=False),
    }
    if int(torch.__version__.split(".")[0]) >= 2:
        variants["guard with tensor[index]"] = lambda: guarded(module, indexing=True)

    torch.set_num_threads(1)
    torch.manual_seed(0)
    model = resnet18(num_classes=10)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    images, labels = torch.rand(4, 3, 64, 64), torch.arange(4)

    def step(name: str) -> float:
        with variants[name]():
            assert hasattr(torch.gather, "__code__") == name.startswith("guard")
            start = time.process_time()
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
            return time.process_time() - start

    orders = (random.sample(list(variants), len(variants)) for _ in range(WARM_UP + rounds))
    times = [{name: step(name) for name in order} for order in orders][WARM_UP:]
    for name in variants:
        seconds = statistics.median(row[name] for row in times)
        ratio = statistics.median(row[name] / row["unguarded"] for row in times)
        print(f"{name:26}{seconds * 1000:6.0f} ms   ratio {ratio:.3f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 60)
