"""Transformers scripts as people write them: where checkpoints lie, what stays unread, and how a repair looks."""

import json

import pytest
from found import notes
from harness import adapt, checked, faults
from projects import folders
from rows.transformers import (
    ABC,
    BACKBONE,
    BOTH,
    BY_INDEX,
    IMPORTS,
    NAMED,
    PHOTOS,
    SPARSE,
    TUNED,
    boxes,
    classifier,
    detector,
    segmenter,
    tiles,
    training,
    with_metadata,
)


@pytest.fixture
def result_of(project):
    def check(script, *files, words=()):
        project(*files, {"train.py": script})
        return checked("train.py", *words)

    return check


def outcome(result):
    return faults(result), result["num_classes"], result["complete"]


def from_hub(script, name="someone/model"):
    return script.replace('"base"', f'"{name}"')


def in_cache(files, root):
    repository = f"{root}/models--someone--model"
    moved = {name.replace("base/", f"{repository}/snapshots/abc/"): content for name, content in files.items()}
    return moved | {f"{repository}/refs/main": "abc"}


@pytest.mark.parametrize(
    ("root", "arguments", "before"),
    [
        ("hugging face/hub", "", ""),
        ("own", "cache_dir='own'", ""),
        ("set/hub", "", "os.environ['HF_HOME'] = 'set'"),
    ],
)
def test_a_checkpoint_is_found_in_the_cache(result_of, root, arguments, before):
    result = result_of(from_hub(classifier(arguments, before)), PHOTOS, in_cache(TUNED, root))
    assert outcome(result) == (["head-too-large"], 5, True)


def test_a_count_that_only_the_hub_knows_is_unread(result_of):
    result = result_of(from_hub(classifier()), PHOTOS)
    assert outcome(result) == ([], None, False)
    assert "config.json of someone/model" in notes(result)


def test_a_published_count_is_assumed_aloud(result_of):
    result = result_of(from_hub(classifier(), "google/vit-base-patch16-224-in21k"), PHOTOS)
    assert outcome(result) == (["head-too-small"], 2, True)
    assert "is taken to have 2 labels" in notes(result)


def test_a_dataset_on_the_hub_is_unread_and_the_count_is_still_given(result_of):
    result = result_of(classifier("num_labels=3", load='data = load_dataset("someone/beans")'), BACKBONE)
    assert outcome(result) == ([], 3, False)
    assert "someone/beans is not on this machine" in notes(result)


@pytest.mark.parametrize(("values", "expected"), [((0, 1, 2), []), ((0, 1, 2, 3), []), ((0, 1, 2, 9), ["stray-label"])])
def test_masks_are_judged_both_ways_if_the_processor_s_file_is_absent(result_of, values, expected):
    result = result_of(from_hub(segmenter(NAMED)), tiles(values))
    assert outcome(result) == (expected, 3, False)
    assert "do_reduce_labels may be set" in notes(result)


def installed(version):
    return {f"env/lib/python3.11/site-packages/transformers-{version}.dist-info/METADATA": ""}


def test_an_older_release_may_still_read_the_old_spelling(result_of):
    script = segmenter(NAMED, "reduce_labels=True")
    result = result_of(script, tiles((0, 1, 2, 3)), installed("4.30.0"), words=("--python", "env"))
    assert outcome(result) == ([], 3, False)


def test_an_unknown_release_leaves_a_disagreement_open(result_of):
    assert outcome(result_of(classifier(f"num_labels=2, id2label={BY_INDEX}"), BACKBONE, PHOTOS)) == ([], 3, False)


OWN_STEP = "class Own(hf.Trainer):\n    def training_step(self, model, inputs, count=None): ...\n"
SUBCLASS = "class Own(hf.ViTForImageClassification):\n    def forward(self, **inputs): ...\n"


@pytest.mark.parametrize(
    "script",
    [
        classifier("num_labels=3", after=OWN_STEP, trainer="Own"),
        classifier("num_labels=3", SUBCLASS).replace("hf.AutoModelForImageClassification", "Own"),
        classifier("num_labels=3, problem_type='multi_label_classification'"),
        classifier("num_labels=3, label_shift=1"),
        classifier("config=config", "import elsewhere\nconfig = hf.ViTConfig(num_labels=3)\nelsewhere.tune(config)"),
        classifier("num_labels=3", "import elsewhere\ndata = data.map(elsewhere.relabel)"),
        classifier("num_labels=3", "data = data.align_labels_with_mapping({}, 'label')"),
        classifier("num_labels=3", "data['train'] = data['train'].cast(features)"),
        classifier("num_labels=3", load="data = load_dataset('imagefolder', data_dir='photos', features=object())"),
        classifier("num_labels=3", more=", data_collator=__import__('elsewhere').collate"),
        classifier("num_labels=3", after="model.classifier.out_proj = torch.nn.Linear(8, 2)"),
    ],
    ids="step subclass multi-label argument config map method cast features collator inner-layer".split(),
)
def test_what_is_not_followed_is_never_called_clean(result_of, script):
    result = result_of(script, BACKBONE, PHOTOS)
    assert (faults(result), result["complete"]) == ([], False)


LIGHTNING = """import os, torchvision, pytorch_lightning as pl
from torch.utils.data import DataLoader
from transformers import DetrForObjectDetection, DetrImageProcessor
processor = DetrImageProcessor.from_pretrained("base")
class Boxes(torchvision.datasets.CocoDetection):
    def __getitem__(self, index):
        image, objects = super().__getitem__(index)
        encoding = processor(image, {"image_id": self.ids[index], "annotations": objects}, return_tensors="pt")
        return encoding["pixel_values"].squeeze(), encoding["labels"][0]
def collate(batch):
    padded = processor.pad([item[0] for item in batch], return_tensors="pt")
    return {"pixel_values": padded["pixel_values"], "labels": [item[1] for item in batch]}
class Task(pl.LightningModule):
    def __init__(self, count):
        super().__init__()
        self.model = DetrForObjectDetection.from_pretrained("base", num_labels=count, ignore_mismatched_sizes=True)
    def training_step(self, batch, number):
        labels = [{key: value.to(self.device) for key, value in one.items()} for one in batch["labels"]]
        return self.model(pixel_values=batch["pixel_values"], labels=labels).loss
pl.Trainer().fit(Task(3), DataLoader(Boxes("images", "train.json"), collate_fn=collate, shuffle=True))
"""
REVIEWS = f"""{IMPORTS}
tokenizer = hf.AutoTokenizer.from_pretrained("base")
data = load_dataset("csv", data_files={{"train": "reviews.csv"}})
data = data.map(lambda rows: tokenizer(rows["text"], truncation=True), batched=True).rename_column("stars", "label")
model = hf.AutoModelForSequenceClassification.from_pretrained("base", num_labels=3)
{training(more=", data_collator=hf.DataCollatorWithPadding(tokenizer)")}"""
FRAME = "import pandas\n" + REVIEWS.replace(
    'load_dataset("csv", data_files={"train": "reviews.csv"})',
    'Dataset.from_pandas(pandas.read_csv("reviews.csv")).train_test_split(0.1)',
)
STARS = {"reviews.csv": "text,stars\na,1\nb,2\nc,3\n"}
OWN_LOOP = f"""{IMPORTS}
rows = load_dataset("photos", split="train[:90%]").shuffle(seed=1).with_format("torch")
model = hf.ViTForImageClassification(hf.ViTConfig())
for batch in torch.utils.data.DataLoader(rows, collate_fn=hf.default_data_collator):
    model(**batch).loss.backward()
"""
METRIC = """import evaluate
metric = evaluate.load("mean_iou")
def measure(outputs):
    logits, labels = outputs
    return metric.compute(predictions=logits.argmax(1), references=labels, num_labels=2, ignore_index=255)
"""
MEASURED = segmenter(NAMED, after=METRIC).replace(
    '["train"])', '["train"], eval_dataset=Tiles(), compute_metrics=measure)'
)
OWN_MODEL = f"""{IMPORTS}
class Own(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.head = hf.AutoModel.from_pretrained("base"), torch.nn.Linear(8, 2)
    def forward(self, pixel_values, labels=None):
        return {{"loss": torch.nn.functional.cross_entropy(self.head(self.body(pixel_values)[1]), labels)}}
model, processor = Own(), hf.AutoImageProcessor.from_pretrained("base")
data = load_dataset("imagefolder", data_dir="photos").map(lambda sample: processor(sample["image"]))

{training()}"""
ADAPTED = "import peft\nmodel = peft.get_peft_model(model, peft.LoraConfig(r=4))"


@pytest.mark.parametrize(
    ("script", "files", "rule"),
    [
        (LIGHTNING, boxes("detr"), "head-too-small"),
        (REVIEWS, BACKBONE | STARS, "ids-start-at-one"),
        (FRAME, BACKBONE | STARS, "ids-start-at-one"),
        (OWN_LOOP, PHOTOS, "head-too-small"),
        (OWN_MODEL, BACKBONE | PHOTOS, "head-too-small"),
        (MEASURED, tiles((0, 1, 2)), "head-too-small"),
        (classifier("num_labels=2", after=ADAPTED), BACKBONE | PHOTOS, "head-too-small"),
        (classifier(f"id2label={list(ABC[::-1])}"), BACKBONE | PHOTOS, "id2label-misnames"),
        (
            classifier("id2label=json.load(open('names.json'))"),
            BACKBONE | PHOTOS | {"names.json": '{"0": "bee", "1": "ant", "2": "cat"}'},
            "id2label-misnames",
        ),
    ],
    ids="lightning csv frame own-loop own-model metric peft list-of-names names-in-a-file".split(),
)
def test_everyday_scripts_are_followed_and_repaired(result_of, script, files, rule):
    result = result_of(script, files)
    assert (faults(result), result["complete"]) == ([rule], True), notes(result)
    assert adapt("fix", "--unsafe", "--strict", "train.py").returncode == 0


def test_a_module_of_the_project_s_own_is_no_library(result_of):
    own = "import torchvision\ndef load_dataset(): return torchvision.datasets.ImageFolder('photos/train')\n"
    script = """import datasets, torch, transformers
model = transformers.AutoModelForImageClassification.from_pretrained("base")
for x, y in torch.utils.data.DataLoader(datasets.load_dataset()):
    model(x, labels=y).loss.backward()
"""
    assert outcome(result_of(script, BACKBONE, PHOTOS, {"datasets.py": own})) == (["head-too-small"], 2, True)


def test_it_is_read_in_full_under_the_name_torch(result_of):
    result = result_of(classifier(), BACKBONE, PHOTOS, words=("--framework", "torch"))
    assert (result["framework"], faults(result)) == ("torch", ["head-too-small"])
    assert checked(".", "--framework", "torch")["target"] == "train.py"


def test_a_scheduler_alone_does_not_make_it_transformers(result_of):
    assert result_of("import torch\nfrom transformers import get_scheduler\n")["framework"] == "torch"


def test_a_script_that_only_evaluates_keeps_its_head(result_of, tmp_path):
    script = classifier(validation="train").replace("trainer.train()", "trainer.evaluate()")
    assert faults(result_of(script, TUNED, PHOTOS))
    adapt("fix", "--unsafe", "train.py")
    assert (tmp_path / "train.py").read_text() == script


@pytest.mark.parametrize(
    ("script", "files", "written"),
    [
        (detector(BOTH), boxes("detr"), 'id2label={0: "LABEL_0", **categories}'),
        (detector("id2label=categories"), boxes("detr", SPARSE), 'categories.get(i, f"LABEL_{i}")'),
        (detector("num_labels=len(categories)"), boxes("detr", SPARSE), "num_labels=max(categories) + 1"),
        (
            classifier("id2label=dict(enumerate(names))", "names = ['bee', 'cat', 'ant']"),
            BACKBONE | PHOTOS,
            str(list(ABC)),
        ),
    ],
)
def test_a_repair_keeps_the_way_in_which_names_are_worked_out(result_of, tmp_path, script, files, written):
    assert faults(result_of(script, files))
    assert adapt("fix", "train.py").returncode == 0
    assert written in (tmp_path / "train.py").read_text()


def test_a_damaged_metadata_file_is_named(result_of):
    files = with_metadata([0, 1, 2])
    files["photos/train/metadata.jsonl"] += "{oops\n"
    result = result_of(classifier("num_labels=3", labels='batch["kind"]'), BACKBONE, files)
    assert not result["complete"]
    assert "metadata.jsonl" in json.dumps(result)


def test_a_missing_folder_is_named(result_of):
    assert "photos" in result_of(classifier("num_labels=3"), BACKBONE)["failure"]


def test_show_gives_each_folder_its_index(project):
    project(BACKBONE, folders("photos/train", "1", "10", "2"), {"train.py": classifier("num_labels=3")})
    rows = [line.split()[:3] for line in adapt("show", "train.py").stdout.splitlines()]
    assert any("10" in row and "1" in row for row in rows), rows


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        ("csv", "file_name;kind\n0.png;0\n", "separated by ';'"),
        ("csv", "My export\nfile_name,kind\n0.png,0\n", "its columns are 'My export'"),
        ("csv", "file_name, Kind\n0.png,0\n", "there is a key ' Kind'"),
        ("jsonl", '{"file_name": "0.png", "kind": 0}\n\n// two\n', "line 3 is not one JSON object"),
    ],
)
def test_a_metadata_file_that_training_cannot_use_is_unread_with_its_cause(result_of, suffix, text, cause):
    script = classifier(f"id2label={BY_INDEX}", labels='batch["kind"]')
    result = result_of(script, BACKBONE | with_metadata([0], suffix) | {f"photos/train/metadata.{suffix}": text})
    assert not result["complete"]
    assert cause in json.dumps(notes(result))
