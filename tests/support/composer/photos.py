"""Classification: one label for each picture."""

from pathlib import Path

from PIL import Image

from . import tables
from .plan import dataset_class

CELL_FAULTS = ["stray id", "negative id", "letter case", "trailing space", "unknown name", "blank cell"]
STEP_FAULTS = ["step left out", "step too many"]
FAULTS = ["head too small", "head too large", "short weights", "metric too small", *CELL_FAULTS, *STEP_FAULTS]
BACKBONE = Path(__file__).parents[2] / "cases/torch-libraries/transformers-id2label-is-enough/backbone"
POOLED = "nn.AdaptiveAvgPool2d(1), nn.Flatten()"
OWN_MODULE = f"""class Net(nn.Module):
    def __init__(self, classes, hidden=8):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, hidden, 3), {POOLED})
        self.head = nn.Linear(hidden, classes)

    def forward(self, x):
        return self.head(F.relu(self.features(x)))"""


def _write_folders(plan, splits):
    plan.drop_fault(*CELL_FAULTS, "step left out")
    for split in splits:
        for number, index in enumerate(plan.samples()):
            plan.files[f"data/{split}/{plan.names[index]}/{number}.png"] = Image.new("RGB", (32, 32), "grey")


def _image_folder(plan, splits):
    _write_folders(plan, splits)
    plan.counts_from_data.append("len(os.listdir('data/train'))")
    if len(splits) == 2:
        plan.counts_from_data.append("len(train_set.classes)")
    shift = ", target_transform=lambda label: label - 1" * (plan.fault == "step too many")
    return f"torchvision.datasets.ImageFolder('data/{{}}', transform=to_tensor{shift})"


def _own_folders(plan, splits):
    _write_folders(plan, splits)
    start = ", 1" * (plan.fault == "step too many")
    setup = [
        "self.samples = []",
        f"for index, name in enumerate(sorted(os.listdir(root)){start}):",
        "    for file in os.listdir(os.path.join(root, name)):",
        "        self.samples.append((os.path.join(root, name, file), index))",
    ]
    item = ["file, label = self.samples[i]", f"return {tables.PICTURE.format('file')}, label"]
    plan.definitions.append(dataset_class("Photos", "root", setup, "len(self.samples)", item))
    return "Photos('data/{}')"


def _searched_folders(plan, splits):
    _write_folders(plan, splits)
    searches = {
        "glob": "[Path(file) for file in glob.glob(root + '/*/*.png')]",
        "rglob": "sorted(Path(root).rglob('*.png'))",
        "os.walk": "[Path(folder) / name for folder, _, names in os.walk(root) for name in names]",
    }
    plan.imports += ["import glob", "from pathlib import Path"]
    setup = [
        f"self.files = {plan.pick('search', searches)}",
        "self.classes = sorted(entry.name for entry in os.scandir(root) if entry.is_dir())",
    ]
    label = "self.classes.index(self.files[i].parent.name)" + " + 1" * (plan.fault == "step too many")
    item = [f"return {tables.PICTURE.format('self.files[i]')}, torch.tensor({label})"]
    plan.definitions.append(dataset_class("Photos", "root", setup, "len(self.files)", item))
    return "Photos('data/{}')"


SOURCES = {
    "ImageFolder": _image_folder,
    "own folder loop": _own_folders,
    "search of folders": _searched_folders,
    "JSON": tables.in_json,
    "NumPy": tables.in_array,
    "pandas": tables.with_pandas,
    "pandas again": tables.with_pandas,
    "table by hand": tables.by_hand,
}


def add_data(plan):
    plan.choose_names()
    validation = plan.pick("validation", ["none", "own split", "random_split"])
    dataset = plan.pick("source", SOURCES)(plan, ["train", "val"] if validation == "own split" else ["train"])
    plan.has_validation = validation != "none"
    plan.datasets.append(f"train_set = {dataset.format('train')}")
    if validation == "own split":
        plan.datasets.append(f"val_set = {dataset.format('val')}")
    elif validation == "random_split":
        plan.datasets.append("train_set, val_set = torch.utils.data.random_split(train_set, [0.75, 0.25])")


def _network(plan):
    count = plan.count
    networks = {
        "Sequential": [f"model = nn.Sequential({POOLED}, nn.Linear(3, {count}))"],
        "own module": [f"model = Net({count})"],
        "head replaced": [
            "model = torchvision.models.shufflenet_v2_x0_5()",
            f"model.fc = nn.Linear(model.fc.in_features, {count})",
        ],
        "torchvision": [f"model = torchvision.models.mobilenet_v3_small(num_classes={count})"],
        "timm": [f"model = timm.create_model('test_resnet', num_classes={count})"],
        "Transformers": [f"model = AutoModelForImageClassification.from_pretrained('backbone', num_labels={count})"],
    }
    plan.model += plan.pick("model", networks)
    name = plan.choices["model"]
    if name != "Transformers" and plan.pick("wrapper", ["none", "none", "DataParallel"]) != "none":
        plan.model += ["if torch.cuda.device_count() > 1:", "    model = nn.DataParallel(model)"]
    plan.model += ["model.eval()"] * (name in ("head replaced", "torchvision", "timm"))  # a batch may be of one
    plan.definitions += [OWN_MODULE] * (name == "own module")
    plan.imports += ["import timm"] * (name == "timm")
    if name == "Transformers":
        plan.imports.append("from transformers import AutoModelForImageClassification")
        plan.files |= {f"backbone/{path.name}": path.read_bytes() for path in BACKBONE.iterdir()}


def _loss(plan):
    weights = [1.0 + index for index in range(plan.outputs - (plan.fault == "short weights"))]
    weighted = {"weights": (f"nn.CrossEntropyLoss(weight=torch.tensor({weights}))", "criterion(scores, labels)")}
    losses = {
        "CrossEntropyLoss": ("nn.CrossEntropyLoss()", "criterion(scores, labels)"),
        "function": ("None", "F.cross_entropy(scores, labels.long(), label_smoothing=0.1)"),
        "NLLLoss": ("nn.NLLLoss()", "criterion(F.log_softmax(scores, dim=1), labels)"),
        "timm's": ("LabelSmoothingCrossEntropy()", "criterion(scores, labels)"),
        "one_hot": ("nn.BCEWithLogitsLoss()", "criterion(scores, F.one_hot(labels, scores.shape[1]).float())"),
        "scaled": ("nn.CrossEntropyLoss(reduction='none')", "0.5 * criterion(scores, labels.to('cpu')).mean()"),
    }
    criterion, loss = plan.pick("loss", weighted | ({} if plan.fault == "short weights" else losses))
    plan.imports += ["from timm.loss import LabelSmoothingCrossEntropy"] * (plan.choices["loss"] == "timm's")
    plan.model.append(f"criterion = {criterion}")
    return loss


def add_metric(plan, options=""):
    """Give the script a metric, or `metric = None`."""
    if plan.fault != "metric too small" and plan.pick("metric", ["none", "none", "torchmetrics"]) == "none":
        plan.model.append("metric = None")
        return
    count = plan.outputs - 1 if plan.fault == "metric too small" else plan.count
    plan.imports.append("import torchmetrics")
    plan.model.append(f"metric = torchmetrics.Accuracy(task='multiclass', num_classes={count}{options})")
    plan.step.append("metric.update(scores, labels)")


def add_model(plan):
    _network(plan)
    is_transformer = plan.choices["model"] == "Transformers"
    if is_transformer and plan.fault != "short weights" and plan.chance.random() < 0.6:
        plan.model.append("criterion = None")
        plan.step += ["output = model(pixel_values=images, labels=labels)", "scores, loss = output.logits, output.loss"]
    else:
        plan.step += ["scores = model(images)" + ".logits" * is_transformer, f"loss = {_loss(plan)}"]
    add_metric(plan)
