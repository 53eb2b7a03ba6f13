"""Whether a command resumes, evaluates or fine-tunes a checkpoint, and what follows for its classes."""

import pytest
import saved_models as saved
from harness import checked
from projects import folders, masks, yolo
from rows import mmseg, ultralytics

OLD, MOVED, GROWN = ["a", "b", "c"], ["b", "a", "c"], ["a", "b", "c", "d"]
TORCH = """import torch, torchvision
data = torchvision.datasets.ImageFolder("pets", transform=torchvision.transforms.ToTensor())
model = torchvision.models.resnet18(num_classes=3)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
saved = torch.load("old.pth")
model.load_state_dict(saved["model"])
%s
for x, y in torch.utils.data.DataLoader(data):
    loss = torch.nn.functional.cross_entropy(model(x), y)
    %s
"""


def severities(*words):
    return [one["severity"] for one in checked(*words)["findings"] if one["rule"] == "checkpoint-classes-differ"]


@pytest.mark.parametrize(
    ("tail", "words", "expected"),
    [
        ("load_from = 'old.pth'", [], []),
        ("load_from = 'old.pth'\nresume = True", [], []),
        ("load_from = 'old.pth'", ["--resume"], ["error"]),
        ("", ["--resume"], []),
        ("", ["--resume", "--work-dir", "run"], ["error"]),
        ("", ["old.pth"], ["error"]),
    ],
)
def test_mmseg(tail, words, expected, project):
    files = {"old.pth": saved.mm_checkpoint(OLD), "run/last_checkpoint": "old.pth"}
    project(masks((0, 1, 2)), files, {"config.py": mmseg.config(tuple(MOVED), tail=tail)})
    assert severities("config.py", "--", *words) == expected


@pytest.mark.parametrize(
    ("names", "call", "expected"),
    [
        (MOVED, "train(data='data.yaml')", []),
        (MOVED, "train(resume=True)", ["error"]),
        (GROWN, "train(resume=True)", ["error"]),
        (OLD, "train(resume=True)", []),
        (MOVED, "val(data='data.yaml')", ["error"]),
        (GROWN, "val()", ["warning"]),
        (["a", "B", "c"], "val()", ["note"]),
        (["a", "bee", "c"], "val()", ["warning"]),
    ],
)
def test_ultralytics(names, call, expected, project):
    files = {"last.pt": saved.yolo_checkpoint(OLD), "data.yaml": f"{ultralytics.PATHS}names: {names}\n"}
    project(yolo([(0, 1, 2)]), files, {"run.py": f"from ultralytics import YOLO\nYOLO('last.pt').{call}\n"})
    assert severities("run.py") == expected


@pytest.mark.parametrize(
    ("before", "inside", "expected"),
    [
        ("", "loss.backward()", []),
        ("optimizer.load_state_dict(saved['optimizer'])", "loss.backward()", ["error"]),
        ("", "print(loss)", ["error"]),
    ],
)
def test_plain_pytorch(before, inside, expected, project):
    files = {"old.pth": saved.plain_checkpoint(classes=MOVED, optimizer={}), "run.py": TORCH % (before, inside)}
    project(folders("pets", *OLD), files)
    assert severities("run.py") == expected


def test_a_damaged_checkpoint_is_a_gap(project):
    project(masks((0, 1, 2)), {"old.pth": b"PK\x03\x04", "config.py": mmseg.config()})
    assert not checked("config.py", "--", "old.pth")["complete"]
