"""Plain PyTorch scripts, beyond the fault table."""

import json
import struct

import pytest
from harness import adapt, checked, faults
from rows.pytorch import (
    ABC,
    ANIMALS,
    FASTER,
    FOLDER,
    IMPORTS,
    PANDAS,
    READER,
    TINY,
    changed_in_place,
    classifier,
    dataset,
    detector,
    drawn,
    edited,
    segmenter,
    table,
)

LOOP = """self.items = []
        for line in open("labels.csv").readlines()[1:]:
            name, size, label = line.strip().split(",")
            self.items.append((name, int(label)))"""


@pytest.mark.parametrize(
    ("setup", "label"),
    [(PANDAS, "self.items.iloc[i, 2]"), (READER, 'int(self.items[i]["label"])'), (LOOP, "self.items[i][1]")],
    ids=["pandas", "csv", "loop"],
)
@pytest.mark.parametrize("rows", [6, 200_000])
def test_the_size_of_a_table_does_not_change_the_verdict(project, setup, label, rows):
    project(table(*(1 + number % 3 for number in range(rows))))
    for shift, expected in (("", ["ids-start-at-one"]), (" - 1", [])):
        project({"train.py": classifier(TINY.format(3), dataset(setup, label + shift))})
        result = checked("train.py")
        assert (faults(result), result["complete"]) == (expected, True)


def test_labels_that_cannot_be_followed_point_to_a_rehearsal(project):
    project(
        {
            "train.py": classifier(
                TINY.format(3), "import lmdb\n" + dataset("self.items = lmdb.open('db')", "self.items[i]")
            )
        }
    )
    result = checked("train.py")
    assert (result["num_classes"], result["complete"]) == (3, False)
    last = adapt("check", "train.py").stdout.splitlines()[-1]
    assert last.startswith("train.py: not fully checked")
    assert all(words in last for words in ("the training labels", "at train.py:", "next: `adapt rehearse"))


def result_of(project, text, files=ANIMALS, *options):
    project({**files, "train.py": text})
    return checked("train.py", *options)


def verdict(result):
    """Each fault, with the safety of its repair."""
    found = (finding for finding in result["findings"] if finding["severity"] != "note")
    return [(finding["rule"], finding["fix"] and finding["fix"]["safety"]) for finding in found]


def line_of_note(text, result):
    (note,) = result["findings"]
    assert not result["complete"]
    assert "()." not in note["message"]
    return text.splitlines()[note["locations"][0]["line"] - 1].strip()


RESIZE = [("head-too-small", "safe")]
LOAD = "\nfrom safetensors.torch import load_file\nmodel.load_state_dict(load_file('old.safetensors'){})"


def weights(rows):
    header = json.dumps({"3.weight": {"shape": [rows, 2]}}).encode()
    return {"old.safetensors": struct.pack("<Q", len(header)) + header}


@pytest.mark.parametrize(
    ("count", "files", "options", "expected"),
    [
        (10, {}, "", [("head-too-large", None)]),
        (10, {}, ", strict=False", [("head-too-large", "unsafe")]),
        (2, weights(2), "", [("head-too-small", None)]),
        (3, weights(3), "", []),
        (3, weights(10), "", [("checkpoint-head-differs", None)]),
        (2, weights(3), "", [*RESIZE, ("checkpoint-head-differs", None)]),
    ],
)
def test_a_head_that_gets_saved_weights(project, count, files, options, expected):
    text = classifier(TINY.format(count) + LOAD.format(options))
    assert verdict(result_of(project, text, ANIMALS | files)) == expected


@pytest.mark.parametrize(("count", "safety"), [("CLASSES", None), ("2", "safe")])
def test_a_head_that_replaces_a_loaded_one(project, count, safety):
    model = "CLASSES = 2\n" + TINY.format("CLASSES") + LOAD.format("") + f"\nmodel[3] = nn.Linear(2, {count})"
    assert verdict(result_of(project, classifier(model))) == [("head-too-small", safety)]


@pytest.mark.parametrize(
    ("head", "metric", "labels", "expected"),
    [(3, 2, "y", RESIZE), (2, 2, "y", RESIZE), (3, 3, "y", []), (3, 2, "y // 2", [])],
)
def test_a_metric_is_tied_to_the_labels_that_it_gets(project, head, metric, labels, expected):
    model = f'import torchmetrics\nscore = torchmetrics.Accuracy("multiclass", num_classes={metric}).to("cpu")\n'
    text = classifier(model + TINY.format(head), step=f"score.update(x, {labels})\n        criterion(model(x), y)")
    assert verdict(result_of(project, text)) == expected
    assert adapt("fix", "train.py").returncode == 0
    assert verdict(checked("train.py")) == []


@pytest.mark.parametrize(
    "statement",
    [
        'df["label"].replace({3: 0}, inplace=True)',
        'df["label"][df["label"] == 3] = 0',
        "df.label.replace(3, 0, inplace=True)",
    ],
)
def test_a_change_through_a_column_depends_on_the_version_of_pandas(project, statement):
    text, files = edited(statement), table(1, 2, 3)
    for version, expected in (("2.2.3", []), ("3.0.0", ["ids-start-at-one"]), (None, [])):
        package = f"pandas-{version}" if version else "numpy-2.0.0"
        project(
            {f"{package}/lib/python3.11/site-packages/{package}.dist-info/METADATA": "", f"{package}/bin/python": ""}
        )
        result = result_of(project, text, files, "--python", f"{package}/bin/python")
        assert (faults(result), result["complete"]) == (expected, version is not None)


@pytest.mark.parametrize(
    "statement",
    [
        'df = df.groupby("label").head(2)',
        'df["label"] = df.label.rank()',
        "kept = ~(df.label > 1); df = df.loc[kept]",
        "df.drop(df.index[:1], inplace=True)",
        'df = df.sort_values("size").head(2)',
        'df["label"] = np.digitize(df.label, [1, 2])',
    ],
)
def test_a_note_points_at_the_line_that_stopped_the_reading(project, statement):
    text = edited(statement).replace("model(x), y", 'model(x), y.to("cpu").long()')
    assert line_of_note(text, result_of(project, text, table(0, 1, 2))) == statement


def test_a_loader_that_unread_code_gets_is_not_passed_over(project):
    call = 'evaluate(model, DataLoader(datasets.ImageFolder("data/val")))'
    text = classifier(TINY.format(3), tail=f"from elsewhere import evaluate\n{call}")
    assert line_of_note(text, result_of(project, text)) == call


LIGHTNING = f"""{IMPORTS}import lightning as L

class Task(L.LightningModule):
    def __init__(self, classes=2):
        super().__init__()
        self.save_hyperparameters()
        self.net = models.resnet18(num_classes=self.hparams.classes)

    def training_step(self, batch):
        return F.cross_entropy(self.net(batch[0]), batch[1])

class Data(L.LightningDataModule):
    def setup(self, stage):
        self.{FOLDER}

    def train_dataloader(self):
        return DataLoader(self.train)

L.Trainer().fit(Task(), datamodule=Data())
"""
SMP = segmenter().replace(
    "model = nn.Conv2d(3, 3, 1)", "import segmentation_models_pytorch as smp\nmodel = smp.Unet(classes=2)"
)
VIT = """import transformers
model = transformers.AutoModelForImageClassification.from_pretrained("vit", num_labels=2, ignore_mismatched_sizes=True)
"""
ENGINE = detector(FASTER.format(3)).partition("for images, targets")[0]
ENGINE += "from engine import train_one_epoch\ntrain_one_epoch(model, None, DataLoader(Boxes()), 'cpu', 0)"


@pytest.mark.parametrize(
    ("text", "files"),
    [
        (LIGHTNING, ANIMALS),
        (SMP, drawn(0, 1, 2)),
        (SMP.replace("nn.CrossEntropyLoss()", 'smp.losses.DiceLoss("multiclass")'), drawn(0, 1, 2)),
        (classifier(VIT, step="model(pixel_values=x, labels=y).loss"), ANIMALS),
        (classifier(TINY.format(2), loss="timm.loss.LabelSmoothingCrossEntropy()"), ANIMALS),
        (ENGINE, ABC),
    ],
    ids=["lightning", "smp", "smp-loss", "transformers", "timm-loss", "engine"],
)
def test_other_libraries(project, text, files):
    result = result_of(project, text, files)
    assert (verdict(result), result["complete"]) == (RESIZE, True)


def test_a_threshold_makes_a_mask_binary(project):
    text = "import cv2\n" + changed_in_place("_, mask = cv2.threshold(mask, 127, 1, cv2.THRESH_BINARY)")
    result = result_of(project, text, drawn(0, 255))
    assert (result["findings"], result["complete"]) == ([], True)


def with_list(text, names):
    return "import lmdb\n" + text.replace("(Dataset):\n", f"(Dataset):\n    CLASSES = {names}\n")


HIDDEN = dataset("self.items = lmdb.open('db')", "self.items[i]")
OWN_LOSS = {"step": "model(x).log_softmax(1).gather(1, y[:, None]).sum()"}
THREE = ["ant", "bee", "cow"]


@pytest.mark.parametrize(
    ("text", "count", "expected"),
    [
        (classifier(TINY.format(2), HIDDEN), 2, RESIZE),
        (classifier(TINY.format(3), HIDDEN), 3, []),
        (classifier(TINY.format(4), HIDDEN), 4, [("head-too-large", "unsafe")]),
        (classifier(TINY.format(2), dataset(PANDAS, "self.items.label[i]")), 2, [("head-too-small", None)]),
        (classifier(TINY.format(2), dataset(PANDAS, "self.items.label[i] // 2")), 2, []),
        (classifier(TINY.format(2), HIDDEN, **OWN_LOSS), 2, RESIZE),
        (classifier(TINY.format(2), HIDDEN, step="F.mse_loss(model(x), y)"), 2, []),
        (classifier(TINY.format(2), HIDDEN, step="lmdb.fit(model, x, y)"), 2, []),
        (segmenter(3), 3, []),
        (segmenter(4), 4, []),
        (segmenter(2), 2, [("head-too-small", None)]),
        (detector(FASTER.format(4), "lmdb.get(i)", ""), 4, []),
        (detector(FASTER.format(3), "lmdb.get(i)", ""), 3, RESIZE),
    ],
)
def test_without_labels_the_head_is_compared_with_the_datasets_own_list(project, text, count, expected):
    result = result_of(project, with_list(text, THREE), {})
    assert (result["num_classes"], verdict(result), result["complete"]) == (count, expected, False)


def test_a_list_that_the_caller_picks_from_is_not_the_classes(project):
    text = with_list(classifier(TINY.format(2), HIDDEN), THREE).replace("__init__(self)", "__init__(self, classes=())")
    assert verdict(result_of(project, text, {})) == []


def test_the_folders_name_the_classes_for_a_loss_of_ones_own(project):
    text = classifier(TINY.format(2), step="(model(x).log_softmax(1) * F.one_hot(y, 2)).sum()")
    assert verdict(result_of(project, text)) == RESIZE
    assert "F.one_hot(y, 3)" in adapt("fix", "--diff", "train.py").stdout


VOC = 'VOCSegmentation("data", target_transform=transforms.PILToTensor())'


@pytest.mark.parametrize(
    ("data", "count", "options", "expected"),
    [
        ('EMNIST("data", "balanced")', 47, "", []),
        ('EMNIST("data", "balanced")', 26, "", ["head-too-small"]),
        ('EMNIST("data", "letters")', 26, "", ["ids-start-at-one"]),
        ('EMNIST("data", "letters")', 27, "", []),
        ('EMNIST("data", "letters", target_transform=lambda y: y - 1)', 26, "", []),
        ('OxfordIIITPet("data")', 35, "", ["head-too-small"]),
        ('OxfordIIITPet("data", target_types="binary-category")', 2, "", []),
        ('FGVCAircraft("data", annotation_level="family")', 100, "", ["head-too-large"]),
        ('CIFAR10("data", target_transform=lambda y: y % 2)', 2, "", []),
        (VOC, 21, "ignore_index=255", []),
        (VOC, 20, "ignore_index=255", ["head-too-small"]),
        (VOC, 21, "", ["ignore-value-mismatch"]),
    ],
)
def test_well_known_datasets_need_no_files(project, data, count, options, expected):
    text = classifier(TINY.format(count), f"train = datasets.{data}", f"nn.CrossEntropyLoss({options})")
    result = result_of(project, text, {})
    assert (faults(result), result["complete"], result["failure"]) == (expected, False, None)
