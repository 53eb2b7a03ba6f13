"""Segmenters and detectors."""

import numpy
import pytest
from composer.plan import npy
from PIL import Image
from projects import mask
from rehearsals import expect, indented, program, rehearsed

pytestmark = pytest.mark.frameworks
PILLOW, CROP = (
    "np.array(Image.open(path))",
    "top, left = np.random.randint(0, 25, 2)\ny = y[top:top + 8, left:left + 8]",
)
ENTROPY = "F.cross_entropy(net(x), y, ignore_index=255)"
BINARY = "F.binary_cross_entropy_with_logits(net(x)[:, 0], y.float())"
REGIONS = "F.binary_cross_entropy_with_logits(net(x), torch.stack([y == 1, y == 2], 1).float())"
OWN_DICE = "1 - (2 * (net(x).sigmoid()[:, 0] * y).sum() + 1) / (y.sum() + 100)"
COLOURS = [(0, 0, 0), (200, 0, 0), (0, 200, 0)]
BY_COLOUR = f"""
rgb, y = y, np.full(y.shape[:2], 9)
for index, colour in enumerate({COLOURS}):
    y[(rgb == colour).all(-1)] = index
"""


def segmenter(read=PILLOW, steps="", loss=ENTROPY, net="nn.Conv2d(3, 3, 1)"):
    return program(
        f"""class Tiles(Dataset):
    paths = sorted(glob.glob("masks/*"))
    def __len__(self):
        return len(self.paths)
    def __getitem__(self, i):
        path = self.paths[i]
        y = {read}
{indented(steps, 2)}
        return torch.rand(3, *y.shape), torch.tensor(np.array(y, np.int64))
net = {net}
for x, y in DataLoader(Tiles(), batch_size=2):
    ({loss}).backward()"""
    )


def tiles(values, odd=None, mode="L", suffix=".png"):
    """Six masks. The last has one corner pixel that is odd."""
    images = [mask(values, mode) for _ in range(6)]
    images[-1].putpixel((31, 31), values[-1] if odd is None else odd)
    convert = {".npy": lambda image: npy(numpy.array(image)), ".raw": Image.Image.tobytes}.get(
        suffix, lambda image: image
    )
    return {f"masks/{number}{suffix}": convert(image) for number, image in enumerate(images)}


RAW = "np.frombuffer(open(path, 'rb').read(), np.uint8).reshape(32, 32)"
ANY_WAY = f"{RAW} if path.endswith('.raw') else {PILLOW}"
WIDE_CROP = "top = np.random.randint(0, 2)\ny = y[top:top + 31, :31]"
BLENDED = "y = np.array(Image.fromarray(y).resize((33, 33), Image.BILINEAR))"
MASKS = {
    "cropped": (segmenter(steps=CROP), tiles([0, 1, 2], 255), "clean"),
    "cropped TIFF": (segmenter(steps=CROP), tiles([0, 1, 2], 7, suffix=".tif"), "stray-label", "masks/5.tif"),
    "cropped NumPy": (
        segmenter("np.load(path)", CROP),
        tiles([0, 1, 2], 7, suffix=".npy"),
        "stray-label",
        "masks/5.npy",
    ),
    "cropped colours": (
        segmenter(steps=BY_COLOUR + CROP),
        tiles(COLOURS, (9, 9, 9), "RGB"),
        "stray-label",
        "masks/5.png",
    ),
    "cropped, decoder unknown": (segmenter(RAW, CROP), tiles([0, 1, 2], suffix=".raw"), "unknown", "only once"),
    "cropped a little, decoder unknown": (
        segmenter(RAW, WIDE_CROP),
        tiles([0, 1, 2], 7, suffix=".raw"),
        "unknown",
        "only once",
    ),
    "cropped, one decoder unknown": (
        segmenter(ANY_WAY, WIDE_CROP),
        {**tiles([0, 1, 2]), "masks/6.raw": bytes([1] * 500 + [2] * 523 + [7])},
        "unknown",
        "only once",
    ),
    "whole, decoder unknown": (segmenter(RAW), tiles([0, 1, 2], suffix=".raw"), "clean"),
    "hidden by the dataset": (
        segmenter(steps="y[y > 2] = 255"),
        tiles([0, 1, 2], 30),
        "label-not-learnt",
        "30",
        "masks/5.png",
    ),
    "cropped, then refused": (
        segmenter(steps=CROP + "\nassert y.max() < 3"),
        tiles([0, 1, 2], 7),
        "sample-stops-run",
        "masks/5.png",
    ),
    "table of ids": (segmenter(steps="y = np.array([255] * 7 + [0, 1, 2])[y]"), tiles([3, 7, 8, 9]), "clean"),
    "scaled by the highest": (
        segmenter(steps="y = y // y.max()", loss=BINARY, net="nn.Conv2d(3, 1, 1)"),
        tiles([0, 255]),
        "clean",
    ),
    "blended": (segmenter(steps=BLENDED), tiles([0, 2]), "label-made-by-transform", "label 1"),
    "black and white": (segmenter(net="nn.Conv2d(3, 2, 1)"), tiles([0, 255]), "binary-mask-255"),
    "black and white, one output": (
        segmenter(loss=BINARY, net="nn.Conv2d(3, 1, 1)"),
        tiles([0, 255]),
        "binary-mask-255",
    ),
    "own binary loss": (segmenter(loss=OWN_DICE, net="nn.Conv2d(3, 1, 1)"), tiles([0, 1]), "clean"),
    "a sigmoid for each region": (segmenter(loss=REGIONS, net="nn.Conv2d(3, 2, 1)"), tiles([0, 1, 2]), "clean"),
    "no sigmoid for a region": (
        segmenter(loss=REGIONS, net="nn.Conv2d(3, 2, 1)"),
        tiles([0, 1, 2], 5),
        "stray-label",
        "no output",
    ),
    "transposed head": (
        segmenter(net="nn.Sequential(nn.Conv2d(3, 9, 2, 2), nn.ConvTranspose2d(9, 3, 2, 2))"),
        tiles([0, 1, 2], 7),
        "stray-label",
        "3 classes",
    ),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks(name):
    text, files, *expected = MASKS[name]
    expect(rehearsed({"train.py": text, **files}), *expected)


POINTS = """
class Clouds(Dataset):
    def __len__(self):
        return 4
    def __getitem__(self, i):
        parts = %s
        return torch.rand(200, 2), torch.tensor(parts[np.random.choice(len(parts), 200)]).long()
net = nn.Linear(2, 3)
for x, y in DataLoader(Clouds(), batch_size=2):
    F.cross_entropy(net(x).transpose(1, 2), y).backward()
"""


@pytest.mark.parametrize(
    ("read", "last", "expected"),
    [
        ("np.loadtxt(f'{i}.txt')", 2, ["clean"]),
        ("np.loadtxt(f'{i}.txt')", 7, ["stray-label", "3.txt"]),
        ("np.array(list(map(int, open(f'{i}.txt'))))", 2, ["unknown", "only once"]),
    ],
)
def test_points_that_are_drawn_at_random_hide_no_label(read, last, expected):
    files = {f"{number}.txt": "0\n1\n2\n" * 5000 + f"{last if number == 3 else 2}\n" for number in range(4)}
    expect(rehearsed({"train.py": program(POINTS % read), **files}), *expected)


def detector(build, labels, item="", collate="lambda batch: tuple(zip(*batch))", targets="list(targets)"):
    return program(
        f"""from torchvision.models import detection
class Scenes(Dataset):
    def __len__(self):
        return {len(labels)}
    def __getitem__(self, i):
        labels = torch.tensor({labels}[i], dtype=torch.int64)
        boxes = torch.tensor([[4.0 + 30 * n, 6, 40 + 30 * n, 50] for n in range(len(labels))]).reshape(-1, 4)
        target = dict(image_id=torch.tensor([i]), boxes=boxes, labels=labels, iscrowd=labels * 0)
{indented(item, 2)}
        return torch.rand(3, 96, 96), target
model = detection.{build}
for images, targets in DataLoader(Scenes(), batch_size=2, collate_fn={collate}):
    sum(model(list(images), {targets}).values()).backward()"""
    )


SMALL = "min_size=96, max_size=96"
RCNN = f"fasterrcnn_mobilenet_v3_large_fpn(num_classes=%d, {SMALL})"
MASK_RCNN = f"maskrcnn_resnet50_fpn(num_classes=3, {SMALL}, box_batch_size_per_image=16)"
RETINA, FCOS = (f"{name}_resnet50_fpn(num_classes=%d, {SMALL})" for name in ("retinanet", "fcos"))
SSD = "ssdlite320_mobilenet_v3_large(num_classes=4)"
PADDED = "target.update(boxes=F.pad(boxes, (0, 0, 0, 4 - len(boxes))), labels=F.pad(labels, (0, 4 - len(labels))))"
UNPADDED = "[{key: own[key][own['boxes'][:, 2] > 0] for key in ('boxes', 'labels')} for own in targets]"
AS_ROWS = "target = torch.cat([boxes, labels[:, None].float()], 1)"
FROM_ROWS = "[dict(boxes=own[:, :4], labels=own[:, 4].long() + 1) for own in targets]"
WITH_MASKS = "target['masks'] = torch.ones(len(labels), 96, 96, dtype=torch.uint8)"
BOXES = {
    "R-CNN": (detector(RCNN % 4, [[], [1, 2], [3]]), 4, "clean"),
    "R-CNN, one class": (detector(RCNN % 2, [[1], [1, 1]]), 2, "clean"),
    "R-CNN, one class as 0": (detector(RCNN % 2, [[0], [0, 0]]), 2, "class-on-background"),
    "R-CNN, one short": (detector(RCNN % 3, [[1, 2], [3]]), 3, "head-too-small", "Target 3"),
    "R-CNN, padded": (detector(RCNN % 4, [[1, 2], [3]], PADDED, targets=UNPADDED), 4, "clean"),
    "R-CNN, rows": (
        detector(RCNN % 4, [[0, 1], [2, 8]], AS_ROWS, targets=FROM_ROWS),
        4,
        "stray-label",
        "label 8 becomes index 9",
    ),
    "R-CNN, cropped": (
        detector(
            RCNN % 4, [[1, 2], [3, 1]], "n = random.randint(1, 2)\ntarget = dict(boxes=boxes[:n], labels=labels[:n])"
        ),
        4,
        "unknown",
    ),
    "Mask R-CNN": (detector(MASK_RCNN, [[1, 2], [2]], WITH_MASKS), 3, "clean"),
    "RetinaNet": (detector(RETINA % 3, [[0, 1], [2]]), 3, "clean"),
    "RetinaNet, one class": (detector(RETINA % 1, [[0], [0]]), 1, "clean"),
    "RetinaNet, wrapped": (detector(RETINA % 3, [[0, 1], [2, -1]]), 3, "stray-label", "counts from the end"),
    "FCOS, beyond": (detector(FCOS % 3, [[0, 1], [2, 5]]), 3, "stray-label", "stops"),
    "SSD, from zero": (detector(SSD, [[0, 1], [2]]), 4, "class-on-background"),
}


@pytest.mark.parametrize("name", BOXES)
def test_boxes(name):
    text, count, *expected = BOXES[name]
    result = rehearsed(text)
    expect(result, *expected)
    assert result["num_classes"] == count


MATCHED = """
def anchors(highest):
    labels = torch.zeros(8, 40, dtype=torch.int64)
    labels[:, 3], labels[:, 8], labels[-1, 20] = 1, 2, highest
    return DataLoader(TensorDataset(torch.rand(8, 40, 2), labels), batch_size=2)
def mined(out, y):
    hardness = out.log_softmax(2)[..., 0].detach().masked_fill(y > 0, 1)
    kept = (y > 0) | (hardness.argsort(1).argsort(1) < 3 * (y > 0).sum(1, keepdim=True))
    return F.cross_entropy(out[kept], y[kept], reduction="sum", weight=%s)
net = nn.Linear(2, 4)
for x, y in anchors(3):
    mined(net(x), y).backward()
with torch.no_grad():
    for x, y in anchors(%d):
        mined(net(x), y)
"""


@pytest.mark.parametrize(
    ("weight", "highest", "expected"),
    [
        (None, 3, ["clean"]),
        (None, 4, ["stray-label", "validation stops"]),
        ("torch.arange(4.0)", 3, ["label-not-learnt"]),
    ],
)
def test_the_background_of_anchors_that_the_dataset_has_matched_is_a_class(weight, highest, expected):
    expect(rehearsed(program(MATCHED % (weight, highest))), *expected)
