"""Segmentation: one label for each pixel."""

import numpy
from PIL import Image

from .photos import add_metric
from .plan import dataset_class, npy

FAULTS = ["head too small", "head too large", "step left out", "void not ignored", "stray id", "padding not ignored"]
SIZE = 32
DECODERS = {
    "Pillow": ("np.array(Image.open(path))", ["L", "P"]),
    "Pillow as grey": ("np.array(Image.open(path).convert('L'))", ["L"]),
    "OpenCV grey": ("cv2.imread(path, cv2.IMREAD_GRAYSCALE)", ["L", "RGB"]),
    "OpenCV unchanged": ("cv2.imread(path, cv2.IMREAD_UNCHANGED)", ["L"]),
    "np.load": ("np.load(path)", ["npy"]),
    "read_image": ("torchvision.io.read_image(path)[0].numpy()", ["L", "P"]),
}
# How classes are stored, and the statements that make indices of that.
STEPS = {
    "from zero": {"none": []},
    "from one": {"minus one": ["mask = mask - 1"], "minus one in place": ["mask = mask.copy()", "mask -= 1"]},
    "grey levels": {
        "floor division": ["mask = mask // 40"],
        "masked assignment": [
            "mask = mask.copy()",
            "for index in range(1, 6):",
            "    mask[mask == index * 40] = index",
        ],
        "table filled in a loop": [
            "table = np.zeros(256, np.uint8)",
            "for index in range(6):",
            "    table[index * 40] = index",
            "mask = table[mask]",
        ],
        "zeros_like": [
            "levels, mask = mask, np.zeros_like(mask)",
            "for index in range(6):",
            "    mask[levels == index * 40] = index",
        ],
        "lookup table": ["table = np.zeros(256, np.uint8)", "table[::40] = np.arange(7)", "mask = table[mask]"],
    },
    "colours": {
        "np.all": [
            "pixels = np.array(Image.open(path).convert('RGB'))",
            "mask = np.zeros(pixels.shape[:2], dtype=np.uint8)",
            "for index, colour in enumerate(COLOURS):",
            "    mask[np.all(pixels == colour, axis=-1)] = index",
        ],
    },
    "black and white": {
        "comparison": ["mask = (mask > 127).astype(np.uint8)"],
        "division": ["mask = mask // 255"],
        "where": ["mask = np.where(mask == 255, 1, 0).astype(np.uint8)"],
    },
}
STORED = {
    "colours": (0, 1),
    "from zero": (0, 1),
    "from one": (1, 1),
    "grey levels": (0, 40),
    "black and white": (0, 255),
}
AUGMENTATIONS = {
    "none": None,
    "none again": None,
    "flips": "A.HorizontalFlip(), A.RandomBrightnessContrast()",
    "resize": "A.Resize(64, 64), A.VerticalFlip(p=0.5)",
    "padding": "A.PadIfNeeded(64, 64, fill_mask=255)",
}


def _mask(values, odd, mode):
    """Bands of rising height. The first pixels are the odd ones."""
    pixels = [value for index, value in enumerate(values) for _ in range((index + 1) * SIZE)]
    image = Image.new("L", (SIZE, SIZE), values[-1])
    image.putdata([*odd, *pixels[len(odd) :]])
    if mode in ("P", "colours"):
        image.putpalette([level for index in range(256) for level in (index * 37 % 256, index, 0)])
    return image.convert("RGB" if mode == "colours" else mode)


def _write(plan, values, mode, has_void):
    plan.has_validation = plan.pick("validation", ["none", "own split"]) != "none"
    splits = ["train", "val"][: 1 + plan.has_validation]
    spoilt = plan.chance.choice(splits)
    for split in splits:
        plan.files[f"data/{split}.csv"] = "id\n" + "".join(f"m{number}\n" for number in range(3))
        plan.files[f"data/{split}.txt"] = "".join(f"m{number}\n" for number in range(3))
        for number in range(3):
            odd = [255] * has_void + [77] * (plan.fault == "stray id" and split == spoilt and number == 1)
            image = _mask(values, odd, "L" if mode == "npy" else mode)
            name, content = (f"m{number}.npy", npy(numpy.array(image))) if mode == "npy" else (f"m{number}.png", image)
            plan.files[f"data/{split}/masks/{name}"] = content
        plan.datasets.append(f"{split}_set = Scenes('data/{split}/masks')")


def _augmentation(plan):
    is_binary = plan.choices["stored"] == "black and white"
    options = {name: steps for name, steps in AUGMENTATIONS.items() if not (is_binary and name == "padding")}
    if plan.fault == "padding not ignored":
        options = {"padding": AUGMENTATIONS["padding"]}
    steps = plan.pick("augmentation", options)
    if steps is None:
        return []
    plan.imports.append("import albumentations as A")
    plan.definitions.append(f"AUGMENT = A.Compose([{steps}])")
    return ["both = AUGMENT(image=image, mask=mask)", "image, mask = both['image'], both['mask']"]


def add_data(plan):
    stored = plan.pick("stored", list(STEPS))
    plan.choose_names(*((2, 2) if stored == "black and white" else (3, 6)))
    plan.drop_fault("step left out" if stored in ("from zero", "colours") else "")
    if stored != "from zero":
        plan.drop_fault("void not ignored", "stray id")
    if stored == "black and white":
        plan.drop_fault("padding not ignored", "head too small")
    has_void = stored == "from zero" and (plan.fault == "void not ignored" or plan.chance.random() < 0.4)
    decoder, modes = ("None", ["colours"]) if stored == "colours" else plan.pick("decoder", DECODERS)
    colours = [(index * 37 % 256, index, 0) for index in range(plan.outputs)]
    plan.definitions += [f"COLOURS = {colours}"] * (stored == "colours")
    first, distance = STORED[stored]
    _write(plan, [first + index * distance for index in range(plan.outputs)], plan.pick("mode", modes), has_void)
    steps = [] if plan.fault == "step left out" else plan.pick("step", STEPS[stored])
    plan.imports += ["import numpy as np", *["import cv2"] * ("cv2" in decoder)]
    suffix = ".npy" if modes == ["npy"] else ".png"
    listings = {
        "ids in a table": f"[f'{{root}}/{{name}}{suffix}' for name in pd.read_csv(root[:-6] + '.csv')['id']]",
        "ids in a list": f"[root + '/' + line.strip() + '{suffix}' for line in open(root[:-6] + '.txt')]",
        "scandir": "[entry.path for entry in os.scandir(root) if entry.is_file()]",
        "listdir": "[os.path.join(root, name) for name in sorted(os.listdir(root))]",
        "glob": f"sorted(glob.glob(root + '/*{suffix}'))",
    }
    plan.imports += ["import glob", "import pandas as pd"]
    item = ["path = self.paths[i]", f"image, mask = np.zeros(({SIZE}, {SIZE}, 3), np.uint8), {decoder}", *steps]
    item += [*_augmentation(plan), "return to_tensor(image), torch.from_numpy(mask.copy()).long()"]
    setup = [f"self.paths = {plan.pick('listing', listings)}"]
    plan.definitions.append(dataset_class("Scenes", "root", setup, "len(self.paths)", item))
    is_needed = has_void or plan.choices["augmentation"] == "padding"
    plan.choices["ignores 255"] = is_needed and plan.fault not in ("void not ignored", "padding not ignored")


def add_model(plan):
    is_one_output = plan.outputs == 2 and plan.choices["count"] == "literal" and plan.fault != "head too large"
    if is_one_output:
        plan.outputs, plan.count = 1, "1"
    networks = {
        "Conv2d": f"nn.Conv2d(3, {plan.count}, 1)",
        "Sequential": f"nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.ReLU(), nn.Conv2d(4, {plan.count}, 1))",
        "smp": f"smp.Unet('mobilenet_v2', encoder_weights=None, classes={plan.count}).eval()",
    }
    plan.model.append(f"model = {plan.pick('model', networks)}")
    ignore = "ignore_index=255" * plan.choices["ignores 255"]
    losses = {
        "CrossEntropyLoss": (f"nn.CrossEntropyLoss({ignore})", "criterion(scores, labels)"),
        "function": ("None", f"F.cross_entropy(scores, labels, {ignore})"),
        "own Dice": ("None", f"1 - (scores.softmax(1) * F.one_hot(labels, {plan.count}).permute(0, 3, 1, 2)).mean()"),
        "smp's Dice": (f"smp.losses.DiceLoss('multiclass', {ignore})", "criterion(scores, labels)"),
    }
    binary = {"BCEWithLogitsLoss": ("nn.BCEWithLogitsLoss()", "criterion(scores, labels.unsqueeze(1).float())")}
    if ignore:
        del losses["own Dice"]
    criterion, loss = plan.pick("loss", binary if is_one_output else losses)
    plan.model.append(f"criterion = {criterion}")
    plan.step += ["scores = model(images)", f"loss = {loss}"]
    plan.imports += ["import segmentation_models_pytorch as smp"] * any("smp." in line for line in plan.model)
    plan.is_silent = is_one_output and plan.fault == "step left out"
    if is_one_output:
        plan.model.append("metric = None")
    else:
        add_metric(plan, f", {ignore}" * bool(ignore))
