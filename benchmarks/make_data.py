"""Generate three full-size projects, each with exactly one class-index fault near the end.

    python make_data.py OUT [--scale 1.0] [--seed 0] [--only coco yolo masks] [--sound]

OUT/coco    mmdet 3 project, one COCO train2017-like annotation file, no images
OUT/yolo    ultralytics project, 100,000 label files
OUT/masks   mmseg 1.x project, 1,000 Cityscapes-like masks

OUT/<name>.planted.json says where the fault is. Needs numpy (1.25 or later) and Pillow.
"""

from __future__ import annotations

import argparse
import io
import json
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw

COCO_NAMES = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,"
    "stop sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,"
    "backpack,umbrella,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,"
    "baseball glove,skateboard,surfboard,tennis racket,bottle,wine glass,cup,fork,knife,spoon,"
    "bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,"
    "potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,cell phone,microwave,"
    "oven,toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
).split(",")
COCO_GAPS = (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
COCO_IDS = [i for i in range(1, 91) if i not in COCO_GAPS]
COCO_WIDTH, COCO_HEIGHT = 640, 480

CITIES = ("aachen", "bochum", "bremen", "cologne", "erfurt", "hamburg", "jena", "ulm", "zurich")
MASK_WIDTH, MASK_HEIGHT = 2048, 1024
MASK_CLASSES = 19
ROAD, BUILDING, SKY, IGNORE = 0, 2, 10, 255

MMDET_CONFIG = """\
default_scope = 'mmdet'

classes = (
{classes})

model = dict(
    type='RetinaNet',
    data_preprocessor=dict(type='DetDataPreprocessor', pad_size_divisor=32),
    backbone=dict(type='ResNet', depth=18),
    neck=dict(
        type='FPN', in_channels=[64, 128, 256, 512], out_channels=64,
        start_level=1, add_extra_convs='on_input', num_outs=5),
    bbox_head=dict(
        type='RetinaHead', num_classes=80, in_channels=64, feat_channels=64,
        loss_cls=dict(type='FocalLoss', use_sigmoid=True),
        loss_bbox=dict(type='L1Loss')),
    train_cfg=dict(
        assigner=dict(type='MaxIoUAssigner', pos_iou_thr=0.5, neg_iou_thr=0.4),
        allowed_border=-1, pos_weight=-1))

train_dataloader = dict(
    batch_size=2,
    sampler=dict(type='DefaultSampler', shuffle=True),
    dataset=dict(
        type='CocoDataset',
        data_root='data/',
        metainfo=dict(classes=classes),
        ann_file='annotations/instances_train.json',
        data_prefix=dict(img='train/'),
        pipeline=[
            dict(type='LoadImageFromFile'),
            dict(type='LoadAnnotations', with_bbox=True),
            dict(type='PackDetInputs'),
        ]))

train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=12)
optim_wrapper = dict(optimizer=dict(type='SGD', lr=0.01))
"""

MMSEG_CONFIG = """\
default_scope = 'mmseg'

model = dict(
    type='EncoderDecoder',
    data_preprocessor=dict(type='SegDataPreProcessor', size_divisor=32, seg_pad_val=255),
    backbone=dict(type='ResNet', depth=18),
    decode_head=dict(
        type='FCNHead', in_channels=512, in_index=3, channels=64, num_classes=19,
        loss_decode=dict(type='CrossEntropyLoss')),
    test_cfg=dict(mode='whole'))

train_dataloader = dict(
    batch_size=2,
    sampler=dict(type='InfiniteSampler', shuffle=True),
    dataset=dict(
        type='CityscapesDataset',
        data_root='data/',
        data_prefix=dict(img_path='leftImg8bit/train', seg_map_path='gtFine/train'),
        pipeline=[
            dict(type='LoadImageFromFile'),
            dict(type='LoadAnnotations'),
            dict(type='PackSegInputs'),
        ]))

train_cfg = dict(type='IterBasedTrainLoop', max_iters=40000)
optim_wrapper = dict(optimizer=dict(type='SGD', lr=0.01))
"""


@dataclass(frozen=True)
class Planted:
    """The one fault in a project; `file` is relative to the project folder."""

    file: str
    where: str
    value: int
    labels: int  # annotations, boxes or pixels in the whole project, the fault included


def scaled(count: int, scale: float) -> int:
    return max(20, round(count * scale))


def late(count: int) -> int:
    """Return an index that neither the first few items nor the very last one would reveal."""
    return min(count - 2, count * 97 // 100)


def long_tailed(rng: Generator, classes: int, count: int) -> NDArray[np.int64]:
    """Draw class indices with Zipf frequencies; every class appears if `count` allows."""
    weights = 1 / np.arange(1, classes + 1)
    labels = rng.choice(classes, size=count, p=weights / weights.sum())
    labels[:classes] = np.arange(min(classes, count))
    return labels


def blob(rng: Generator, centre: tuple[float, float], radii: tuple[float, float], points: int) -> NDArray[np.float64]:
    """Return the (points, 2) outline of a wobbly ellipse that stays inside `radii`."""
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    lobes = np.sin(angles * rng.integers(2, 6) + rng.uniform(0, 2 * np.pi))
    reach = 0.7 + 0.2 * lobes + rng.uniform(-0.1, 0.1, points)
    unit = np.column_stack((np.cos(angles), np.sin(angles))) * reach[:, None]
    outline: NDArray[np.float64] = unit * radii + centre
    return outline


def write_placeholders(paths: list[Path], size: tuple[int, int], image_format: str) -> None:
    """Put the same grey image at every path, as hard links where the file system allows."""
    encoded = io.BytesIO()
    Image.new("RGB", size, "grey").save(encoded, image_format)
    source = paths[0]
    source.write_bytes(encoded.getvalue())
    for path in paths[1:]:
        try:
            os.link(source, path)
        except OSError:  # no hard links here, or too many to one file
            path.write_bytes(encoded.getvalue())
            source = path


def compact(value: object) -> str:
    """Serialise with the spacing of the official COCO files."""
    return json.dumps(value, separators=(",", ": "))


def coco_geometry(rng: Generator) -> str:
    """Return the serialised segmentation, area, iscrowd and bbox members of one annotation."""
    rx, ry = rng.uniform(5, 150, 2)
    centre = rng.uniform(rx, COCO_WIDTH - rx), rng.uniform(ry, COCO_HEIGHT - ry)
    crowd = rng.random() < 0.012
    segmentation: object
    if crowd:
        runs = rng.integers(1, 300, 800).tolist()
        runs.append(COCO_WIDTH * COCO_HEIGHT - sum(runs))
        segmentation = {"counts": runs, "size": [COCO_HEIGHT, COCO_WIDTH]}
    else:
        parts = 2 if rng.random() < 0.1 else 1
        sizes = 4 + rng.gamma(2.0, 9.0, parts).astype(int)
        segmentation = [blob(rng, centre, (rx, ry), n).round(2).ravel().tolist() for n in sizes]
    bbox = np.round([centre[0] - rx, centre[1] - ry, 2 * rx, 2 * ry], 2).tolist()
    members = {"segmentation": segmentation, "area": 1.6 * rx * ry, "iscrowd": int(crowd)}
    return compact({**members, "bbox": bbox})[1:-1]


def coco_images(image_ids: list[int]) -> Iterator[dict[str, object]]:
    for image_id in image_ids:
        name = f"{image_id:012d}.jpg"
        yield {
            "license": 1,
            "file_name": name,
            "coco_url": f"http://images.example.invalid/train2017/{name}",
            "height": COCO_HEIGHT,
            "width": COCO_WIDTH,
            "date_captured": "2013-11-14 16:28:13",
            "flickr_url": f"http://farm.example.invalid/4153/{image_id:010d}_0123456789_z.jpg",
            "id": image_id,
        }


def make_coco(root: Path, scale: float, rng: Generator, is_sound: bool) -> Planted:
    """Plant a category id that lies in a gap: below the maximum, yet not declared."""
    count = scaled(860_001, scale)
    image_ids = (1 + rng.choice(scaled(581_929, scale), scaled(118_287, scale), False)).tolist()
    categories = np.array(COCO_IDS)[long_tailed(rng, len(COCO_IDS), count)]
    fault = late(count)
    if not is_sound:
        categories[fault] = COCO_GAPS[-1]
    # Formatting floats dominates the run time, so annotations share a pool of shapes.
    shapes = [coco_geometry(rng) for _ in range(min(count, 20_000))]
    rows = zip(
        rng.integers(len(shapes), size=count).tolist(),
        rng.choice(image_ids, count).tolist(),
        categories.tolist(),
        strict=True,
    )
    declared = [
        {"supercategory": "object", "id": category, "name": name}
        for category, name in zip(COCO_IDS, COCO_NAMES, strict=True)
    ]

    relative = "data/annotations/instances_train.json"
    (root / relative).parent.mkdir(parents=True)
    with (root / relative).open("w", encoding="ascii") as out:
        out.write('{"info": {"description": "Synthetic"},"licenses": [{"id": 1,"name": "CC0"}],')
        out.write(f'"images": {compact(list(coco_images(image_ids)))},"annotations": [')
        for index, (shape, image_id, category) in enumerate(rows):
            out.write(
                f"{',' if index else ''}{{{shapes[shape]},"
                f'"image_id": {image_id},"category_id": {category},"id": {index + 1}}}'
            )
        out.write(f'],"categories": {compact(declared)}}}')  # last, as in the official files

    classes = "".join(f"    {name!r},\n" for name in COCO_NAMES)
    (root / "config.py").write_bytes(MMDET_CONFIG.format(classes=classes).encode())
    return Planted(relative, f"annotation id {fault + 1}", COCO_GAPS[-1], count)


def make_yolo(root: Path, scale: float, rng: Generator, is_sound: bool) -> Planted:
    """Plant a class index equal to the number of classes."""
    count = scaled(100_000, scale)
    train = count * 95 // 100
    stems = [f"{'train' if i < train else 'val'}/{i:012d}" for i in range(count)]
    boxes = rng.geometric(1 / 7, count)
    boxes[rng.random(count) < 0.01] = 0  # background images have empty label files
    fault = late(train)
    boxes[fault] = 5
    ends = np.cumsum(boxes).tolist()
    labels = long_tailed(rng, len(COCO_NAMES), ends[-1])
    if not is_sound:
        labels[ends[fault] - 2] = len(COCO_NAMES)
    sizes = rng.uniform(0.02, 0.6, (ends[-1], 2))
    centres = rng.uniform(sizes / 2, 1 - sizes / 2)
    lines = [
        f"{label} {x:.6f} {y:.6f} {w:.6f} {h:.6f}\n"
        for label, (x, y, w, h) in zip(labels.tolist(), np.hstack((centres, sizes)).tolist(), strict=True)
    ]

    for folder in ("images/train", "images/val", "labels/train", "labels/val"):
        (root / folder).mkdir(parents=True)
    for stem, start, end in zip(stems, [0, *ends[:-1]], ends, strict=True):
        (root / f"labels/{stem}.txt").write_bytes("".join(lines[start:end]).encode())
    write_placeholders([root / f"images/{stem}.jpg" for stem in stems], (32, 32), "JPEG")
    names = "".join(f"  {index}: {name}\n" for index, name in enumerate(COCO_NAMES))
    (root / "data.yaml").write_bytes(f"train: images/train\nval: images/val\n\nnames:\n{names}".encode())
    return Planted(f"labels/{stems[fault]}.txt", "line 4", len(COCO_NAMES), ends[-1])


def street_mask(rng: Generator) -> Image.Image:
    """Paint sky, buildings and road, then ever smaller objects, then the ignored bonnet."""
    mask = Image.new("L", (MASK_WIDTH, MASK_HEIGHT), BUILDING)
    draw = ImageDraw.Draw(mask)
    draw.rectangle((0, 0, MASK_WIDTH, int(rng.integers(50, 250))), SKY)
    draw.rectangle((0, int(rng.integers(450, 600)), MASK_WIDTH, MASK_HEIGHT), ROAD)
    values = [*range(MASK_CLASSES), IGNORE]
    for radius in np.geomspace(420, 10, 70):
        centre = rng.uniform(0, MASK_WIDTH), rng.normal(430, 130)
        outline = blob(rng, centre, (radius, radius * rng.uniform(0.4, 1.6)), 36)
        draw.polygon(outline.ravel().tolist(), int(rng.choice(values)))
    draw.ellipse((100, MASK_HEIGHT - 130, MASK_WIDTH - 100, MASK_HEIGHT + 200), IGNORE)
    return mask


def make_masks(root: Path, scale: float, rng: Generator, is_sound: bool) -> Planted:
    """Plant one pixel equal to the number of classes, at odd coordinates to defeat striding."""
    count = scaled(1_000, scale)
    cities = [CITIES[i * len(CITIES) // count] for i in range(count)]
    stems = [f"train/{city}/{city}_{i:06d}_000019" for i, city in enumerate(cities)]
    masks = [f"data/gtFine/{stem}_gtFine_labelTrainIds.png" for stem in stems]
    fault, x, y = late(count), 1_531, 877

    for city in CITIES:
        (root / "data/gtFine/train" / city).mkdir(parents=True)
        (root / "data/leftImg8bit/train" / city).mkdir(parents=True)

    def write_mask(index: int, own_rng: Generator) -> None:
        mask = street_mask(own_rng)
        if index == fault and not is_sound:
            mask.putpixel((x, y), MASK_CLASSES)
        mask.save(root / masks[index])

    with ThreadPoolExecutor(os.cpu_count()) as pool:  # Pillow encodes without the GIL
        list(pool.map(write_mask, range(count), rng.spawn(count)))
    images = [root / f"data/leftImg8bit/{stem}_leftImg8bit.png" for stem in stems]
    write_placeholders(images, (MASK_WIDTH, MASK_HEIGHT), "PNG")
    (root / "config.py").write_bytes(MMSEG_CONFIG.encode())
    return Planted(masks[fault], f"x={x} y={y}", MASK_CLASSES, count * MASK_WIDTH * MASK_HEIGHT)


WORKLOADS: dict[str, Callable[[Path, float, Generator, bool], Planted]] = {
    "coco": make_coco,
    "yolo": make_yolo,
    "masks": make_masks,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="folder to create the projects in")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the item counts")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--sound", action="store_true", help="plant no fault")
    args = parser.parse_args()
    for name in args.only:
        if (args.out / name).exists():
            parser.error(f"{args.out / name} already exists")

    for stream, (name, make) in enumerate(WORKLOADS.items()):
        if name in args.only:
            planted = make(args.out / name, args.scale, np.random.default_rng([args.seed, stream]), args.sound)
            if args.sound:
                continue
            report = json.dumps(asdict(planted))
            (args.out / f"{name}.planted.json").write_text(report + "\n", encoding="utf-8")
            print(name, report)


if __name__ == "__main__":
    main()
