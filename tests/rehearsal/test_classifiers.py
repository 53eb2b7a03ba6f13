"""What the loss makes of each label, and how the loops around it are laid out."""

import os
import subprocess

import pytest
from projects import folders, write
from rehearsals import ROWS, classifier, command, expect, program, rehearsed

pytestmark = pytest.mark.frameworks
SOUND, STRAY = "[0, 1, 2] * 4", "[0, 1, 2] * 4 + [7]"
PICKED = "-net(x).log_softmax(1)[torch.arange(len(y)), y].mean()"
BINARY = "F.binary_cross_entropy_with_logits(net(x)[:, 0], y.float())"
MIXUP = "order = torch.randperm(len(y))\nout = net(0.7 * x + 0.3 * x[order])"
MIXED = "0.7 * F.cross_entropy(out, y) + 0.3 * F.cross_entropy(out, y[order])"
SECOND_FIELD = "x, y, colour in loader"
SWALLOWING = """
net = nn.Linear(2, 3)
for x, y in DataLoader(rows([0, 1, 2] * 4 + [7]), batch_size=4):
    try:
        F.cross_entropy(net(x), y).backward()
    except Exception:
        continue
"""
PREFETCHING = """
class Prefetcher:
    def __init__(self, loader):
        self.batches = iter(loader)
        self.stream = torch.cuda.Stream()
        self.ahead = next(self.batches, None)
    def take(self):
        torch.cuda.current_stream().wait_stream(self.stream)
        with torch.cuda.stream(self.stream):
            batch, self.ahead = self.ahead, next(self.batches, None)
        return batch
net, source = nn.Linear(2, 3), Prefetcher(DataLoader(rows([0, 1, 2] * 4 + [7]), batch_size=4, num_workers=2))
for x, y in iter(source.take, None):
    F.cross_entropy(net(x), y).backward()
"""
COUNTED_IN_STEPS = """
def for_ever(loader):
    while True:
        yield from loader
net, batches = nn.Linear(2, 3), for_ever(DataLoader(rows([0, 1, 2] * 4), batch_size=4))
check = DataLoader(rows([0, 1, 2, 7]), batch_size=4)
for step in range(10**9):
    x, y = next(batches)
    F.cross_entropy(net(x), y).backward()
"""
TWO_LOADERS = """
net = nn.Linear(2, 3)
spare = DataLoader(TensorDataset(torch.rand(40, 2)), batch_size=4)
for (u,), (x, y) in zip(spare, DataLoader(rows(%s), batch_size=4)):
    (F.cross_entropy(net(x), y) + net(u).pow(2).mean()).backward()
"""
IN_A_THREAD = """
import queue, threading
net, waiting = nn.Linear(2, 3), queue.Queue()
loader = DataLoader(rows(%s), batch_size=4)
threading.Thread(target=lambda: [waiting.put(batch) for batch in [*loader, None]], daemon=True).start()
for x, y in iter(waiting.get, None):
    F.cross_entropy(net(x), y).backward()
"""
FOLDS = """
data = rows([0, 1, 2] * 4 + [7])
for fold in ([0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 12]):
    net = nn.Linear(2, 3)
    for x, y in DataLoader(data, batch_size=2, sampler=torch.utils.data.SubsetRandomSampler(fold)):
        F.cross_entropy(net(x), y).backward()
"""
BY_NAME = """
class Rows(Dataset):
    def __len__(self):
        return 30
    def __getitem__(self, i):
        return torch.rand(2), {"cat": 0, "dog": 1, "cow": 2}["Cat" if i == 17 else ["cat", "dog", "cow"][i % 3]]
loader = DataLoader(Rows(), batch_size=4)
"""
KEPT_OPEN = """
open("labels.bin", "wb").write(bytes([0, 9, 1, 9, 2, 9] * 3000))
class Rows(Dataset):
    file = open("labels.bin", "rb", buffering=0)
    def __len__(self):
        return 9000
    def __getitem__(self, i):
        self.file.seek(2 * i)
        return torch.rand(2), self.file.read(1)[0]
loader = DataLoader(Rows(), batch_size=4)
"""
ENDLESS = """
class Endless(torch.utils.data.IterableDataset):
    def __iter__(self):
        while True:
            yield torch.rand(2), random.randrange(3)
loader = DataLoader(Endless(), batch_size=4)
"""


def two_heads(colours):
    before = f"loader = DataLoader(rows({SOUND}, {colours}), batch_size=4)\nsecond = nn.Linear(2, 2)"
    loss = "F.cross_entropy(net(x), y) + F.cross_entropy(second(x), colour)"
    return classifier(loss=loss, before=before).replace("x, y in loader", SECOND_FIELD)


def late(condition, **options):
    step = f"extra = 0\nsteps += 1\nif {condition}:\n    extra = F.cross_entropy(small(x), y)"
    return classifier(
        loss="F.cross_entropy(net(x), y) + extra", before="small, steps = nn.Linear(2, 2), 0", step=step, **options
    )


def by_table(labels):
    return classifier(labels, step="y = torch.tensor([{10: 2, 20: 0, 40: 1}[code] for code in y.tolist()])")


LOSSES = {
    "from one": (classifier("[1, 2, 3] * 4"), "ids-start-at-one", "subtract 1"),
    "void": (classifier(f"{SOUND} + [255]"), "ignore-value-mismatch", "ignore_index to 255"),
    "void, ignored": (classifier(f"{SOUND} + [-100]"), "clean"),
    "void, filtered": (classifier(f"{SOUND} + [-1]", "F.cross_entropy(net(x)[y >= 0], y[y >= 0])"), "clean"),
    "void, skipped": (
        classifier(f"{SOUND} + [-1]", step="if (y < 0).all(): continue\nx, y = x[y >= 0], y[y >= 0]"),
        "clean",
    ),
    "odd value ignored": (
        classifier(STRAY, "F.cross_entropy(net(x)[y < 3], y[y < 3])"),
        "label-not-learnt",
        "ignores label 7",
    ),
    "clamped": (classifier(STRAY, step="y = y.clamp(max=2)"), "stray-label", "clamped"),
    "merged": (classifier("[0, 1, 2, 3, 4, 5] * 2", step="y = y // 2"), "label-not-learnt", "same output"),
    "wrapped": (classifier(f"{SOUND} + [-1]", PICKED), "stray-label", "counts from the end"),
    "plus and minus one": (classifier("[-1, 1] * 6", PICKED, 2, step="y = (y + 1) // 2"), "clean"),
    "table": (by_table("[10, 20, 40] * 4"), "clean"),
    "table with a hole": (by_table("[10, 20, 40] * 4 + [30]"), "sample-stops-run", "KeyError", "30", "sample 12"),
    "NumPy": (classifier("[1, 2, 3] * 4 + [0]", step="y = torch.from_numpy(y.numpy() - 1)"), "stray-label", "-1"),
    "mixup": (classifier(STRAY, MIXED, step=MIXUP), "stray-label", "7"),
    "matrix as head": (
        classifier(STRAY, "F.cross_entropy(net(x) @ W, y)", 8, "W = torch.rand(8, 3)"),
        "stray-label",
        "3 classes",
    ),
    "binary": (classifier("[0, 1] * 6", BINARY, 1), "clean"),
    "binary, with a 2": (classifier("[0, 1] * 20 + [2]", BINARY, 1), "stray-label", "binary loss"),
    "binary, from one": (classifier("[1, 2] * 6", BINARY, 1), "ids-start-at-one"),
    "metric after the step": (
        classifier(before="seen = torch.zeros(2)").replace("optimizer.step()", "seen[y] += 1"),
        "sample-stops-run",
        "label 2",
    ),
    "short weights": (classifier(loss="F.cross_entropy(net(x), y, torch.ones(2))"), "class-weight-length"),
    "swallowed": (program(ROWS, SWALLOWING), "stray-label", "skips it"),
    "many classes": (classifier("list(range(3000))", outputs=3000), "clean"),
    "many classes, one short": (classifier("list(range(3000))", outputs=2999), "head-too-small", "3000"),
    "two label fields": (two_heads("[0, 1] * 6"), "clean"),
    "two label fields, one bad": (two_heads("[0, 1] * 5 + [0, 5]"), "stray-label", "5"),
    "one-hot": (classifier("np.eye(3)[[0, 1, 2] * 4]", "F.cross_entropy(net(x).double(), y)"), "unknown"),
    "multi-hot": (classifier("np.eye(3)[[0, 1, 2] * 4]", BINARY.replace("[:, 0]", ""), 3), "unknown", "multi-hot"),
    "regression": (
        classifier("[20, 35, 70] * 4", "F.mse_loss(net(x)[:, 0], y.float())", 1),
        "unknown",
        "no labels were found",
    ),
    "loss from a later epoch": (late("epoch >= 1"), "sample-stops-run", "label 2"),
    "loss from a far step": (late("steps > 10**6"), "unknown", "first form"),
}
LOOPS = {
    "prefetcher": (program(ROWS, PREFETCHING), "stray-label", "sample 12"),
    "counted in steps": (program(ROWS, COUNTED_IN_STEPS), "stray-label", "7", "validation"),
    "two loaders in a step": (program(ROWS, TWO_LOADERS % SOUND), "clean"),
    "two loaders, one bad": (program(ROWS, TWO_LOADERS % STRAY), "stray-label"),
    "thread": (program(ROWS, IN_A_THREAD % SOUND), "unknown", "thread"),
    "thread, bad": (program(ROWS, IN_A_THREAD % STRAY), "stray-label", "7"),
    "folds": (program(ROWS, FOLDS), "stray-label", "sample 12"),
    "preview": (classifier(before="x, y = next(iter(loader))\nprint(net(x).shape)"), "clean"),
    "count from a pass": (
        classifier(before="net = nn.Linear(2, 1 + max(int(y.max()) for _, y in loader))", labels="list(range(40))"),
        "clean",
    ),
    "first batch is bad": (classifier("[9] * 12 + [0, 1, 2]"), "stray-label", "9"),
    "sample raises": (classifier(before=BY_NAME), "sample-stops-run", "KeyError", "sample 17"),
    "a file kept open": (classifier(before=KEPT_OPEN), "clean", "9,000"),
    "dropped last batch": (classifier(before=f"loader = DataLoader(rows({STRAY}), 4, drop_last=True)"), "stray-label"),
    "fails after a step": (classifier(after="print(undefined)"), "failed", "NameError", "Traceback"),
}


@pytest.mark.parametrize("name", [*LOSSES, *LOOPS])
def test_the_verdict(name):
    text, *expected = {**LOSSES, **LOOPS}[name]
    expect(rehearsed(text), *expected)


def test_a_head_that_is_sure_of_one_class_still_learns_it():
    expect(rehearsed(classifier(before="net[2].bias.data[1] = 1e9")), "clean")


def test_the_default_device_is_still_torch_s_to_choose():
    """Transformers builds its models so, and then fills in only what is on that device."""
    expect(rehearsed(classifier(before='with torch.device("meta"):\n    assert torch.empty(2).is_meta')), "clean")


@pytest.mark.parametrize("module", ["queue", "multiprocessing"])
def test_a_log_writer_with_a_short_queue_holds_nothing_up(module):
    before = f"""
    import threading, {module}
    events = {module}.Queue(2)
    threading.Thread(target=lambda: list(iter(events.get, None)), daemon=True).start()
    """
    text = classifier(STRAY, before=before, step="for _ in range(5): events.put(bytes(200_000))")
    expect(rehearsed(text, options=("--no-check", "--timeout", "20")), "stray-label", "sample 12")


def test_a_model_that_is_wrapped_only_on_a_gpu_still_has_its_module():
    before = """
    if torch.cuda.is_available():
        net = nn.DataParallel(net)
    while hasattr(net, "module"):
        net = net.module
    """
    expect(rehearsed(classifier(before=before, after="torch.save(net.module.state_dict(), 'last.pt')")), "clean")


def test_an_endless_stream_is_read_in_part():
    expect(rehearsed(classifier(before=ENDLESS), options=("--no-check", "--timeout", "12")), "unknown", "had not ended")


def validating(labels, score, loop="y = y - 1", **options):
    after = f"""
    with torch.no_grad():
        right, guesses, truths = 0, [], []
        for x, y in DataLoader(rows({labels}), batch_size=4):
            {score}
    print(f"accuracy {{np.mean(np.array(guesses) == np.array(truths)) if guesses else right}}")
    """
    return classifier("[1, 2, 3] * 4", step=loop, after=after, **options)


BIG = "[0, 1, 2] * 4000"
NO_LOADER = """
net, x, y = nn.Linear(2, 3), torch.rand(3, 2), torch.arange(3)
F.cross_entropy(net(x), y).backward()
with torch.no_grad():
    print((net(x).argmax(1) == y + 1).sum())
"""
BETWEEN_STEPS = """
net, check = nn.Linear(2, 3), DataLoader(rows(%s), batch_size=4)
for x, y in DataLoader(rows([0, 1, 2] * 4), batch_size=4):
    F.cross_entropy(net(x), y).backward()
    x, y = next(iter(check))
    print(F.cross_entropy(net(x), y).item())
"""
OPTIONS = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--test", action="%s")
args = parser.parse_args()
"""
IF_ASKED = "if args.test and epoch == 10**8:\n    list(DataLoader(rows([7])))"
IN_TORCH = "right += (net(x).argmax(1) == %s).sum().item()"
IN_NUMPY = "guesses += net(x).argmax(1).tolist(); truths += list(y.numpy()%s)"
VALIDATIONS = {
    "alike": (validating("[1, 2, 3]", IN_TORCH % "y - 1"), "clean", "3 validation samples"),
    "forgotten": (validating("[1, 2, 3]", IN_TORCH % "y"), "validation-numbered-differently", "output 0"),
    "forgotten, within range": (validating("[1, 2]", IN_TORCH % "y"), "validation-numbered-differently"),
    "alike, in NumPy": (validating("[1, 2, 3]", IN_NUMPY % " - 1"), "clean"),
    "forgotten, in NumPy": (validating("[1, 2, 3]", IN_NUMPY % ""), "validation-numbered-differently"),
    "forgotten, in a loss": (validating("[1, 2, 3]", "F.cross_entropy(net(x), y)"), "validation-numbered-differently"),
    "own data from zero": (validating("[0, 1, 2]", IN_TORCH % "y"), "clean"),
    "void left out": (
        validating("[1, 2, 3, 255]", "right = (net(x).argmax(1) == y - 1)[y != 255].float().mean()"),
        "clean",
    ),
    "stray in a loss": (
        validating("[1, 2, 3, 9]", "F.cross_entropy(net(x), y - 1)"),
        "stray-label",
        "validation stops",
    ),
    "between steps, with gradients": (program(ROWS, BETWEEN_STEPS % "[0, 1, 2]"), "clean", "3 validation samples"),
    "between steps, stray": (program(ROWS, BETWEEN_STEPS % STRAY), "stray-label", "validation stops"),
    "no score": (validating("[1, 2, 3]", "net(x)"), "unknown", "renumbers"),
    "every 1000 steps": (
        classifier(BIG, before="check, n = DataLoader(rows([7])), 0", step="n += 1\nif n % 1000 == 0: list(check)"),
        "stray-label",
        "validation",
    ),
    "built every 1000 steps": (
        classifier(BIG, before="n = 0", step="n += 1\nif n % 1000 == 0: list(DataLoader(rows([7])))"),
        "unknown",
        "before this loader was built",
    ),
    "behind an option that is off": (classifier(before=OPTIONS % "store_true", after=IF_ASKED, epochs=10**9), "clean"),
    "behind an option that is on": (
        classifier(before=OPTIONS % "store_false", after=IF_ASKED, epochs=10**9),
        "unknown",
    ),
    "behind an option that is set later": (
        classifier(before=OPTIONS % "store_true", after=f"args.test = epoch > 10**7\n{IF_ASKED}", epochs=10**9),
        "unknown",
    ),
    "without any loader": (program(NO_LOADER), "unknown", "without a loss"),
    "out of reach": (
        classifier(after="if epoch == 10**8:\n    list(DataLoader(rows([7])))", epochs=10**9),
        "unknown",
        "before this loader was built",
    ),
}


@pytest.mark.parametrize("name", VALIDATIONS)
def test_validation_is_probed_in_its_own_right(name):
    text, *expected = VALIDATIONS[name]
    expect(rehearsed(text), *expected)


def test_a_stray_folder_in_validation_shifts_its_classes():
    before = """
    from torchvision import datasets, transforms
    loader, check = (DataLoader(datasets.ImageFolder(split, transforms.ToTensor())) for split in ("train", "val"))
    net = nn.Sequential(nn.Flatten(), nn.Linear(3072, 10))
    """
    text = classifier(before=before, after="for x, y in check:\n    net(x).argmax(1) == y")
    files = {"train.py": text, **folders("train", "cat", "dog"), **folders("val", "backup", "cat", "dog")}
    expect(rehearsed(files), "split-names-differ", "backup")


def test_a_program_that_is_started_from_a_terminal_has_one_and_waits_for_no_key():
    start = "import os, sys\nrows, columns = os.popen('stty size').read().split()\nassert sys.stdin.read() == ''\n"
    write(".", {"train.py": start + classifier()})
    ours, theirs = os.openpty()
    with open(ours), open(theirs) as terminal:
        done = subprocess.run(command(), stdin=terminal, capture_output=True, text=True)
    assert "no fault found in all labels" in done.stdout
