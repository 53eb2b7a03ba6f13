"""The crashes that follow when a checkpoint was trained on another number of classes."""

import io

import pytest
from classadapt.api import explain

MISMATCH = (
    "size mismatch for {}: copying a param with shape torch.Size([{}]) from checkpoint, the shape in current model is "
    "torch.Size([{}]).\n"
)
HEAD = MISMATCH.format("roi_head.bbox_head.fc_cls.weight", "5, 1024", "6, 1024")
STRICT = "RuntimeError: Error(s) in loading state_dict for Net:\n\t"
STEP = (
    'Traceback (most recent call last):\n  File "{}", line 256, in step\n    go()\nRuntimeError: The size of tensor a '
    "(5) must match the size of tensor b (6) at non-singleton dimension 0\n"
)


@pytest.mark.parametrize(
    ("log", "is_classes"),
    [
        (HEAD + STEP.format("torch/optim/sgd.py"), True),
        (HEAD + STEP.format("my_loss.py"), False),
        (STEP.format("torch/optim/adam.py"), False),
        (HEAD, False),
        (STRICT + HEAD, True),
        (STRICT + MISMATCH.format("module.fc.bias", "1000", "4"), True),
        (STRICT + MISMATCH.format("fc.weight", "4, 512", "4, 2048"), False),
        (STRICT + MISMATCH.format("layer1.0.conv1.weight", "64, 3", "32, 3") + HEAD, False),
        ("AssertionError: best.pt (3 classes) trained on different --data than what you passed (4 classes).", True),
    ],
)
def test_the_count_is_blamed_only_where_the_log_shows_it(log, is_classes):
    found = explain(io.BytesIO(log.encode()))
    assert found.class_index == is_classes
    assert ("another number of classes" in found.summary) == is_classes
