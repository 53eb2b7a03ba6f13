"""Fine-tunes a small vision transformer on photos of leaves, with one folder for each class."""

from datasets import load_dataset
from transformers import AutoImageProcessor, AutoModelForImageClassification, Trainer, TrainingArguments

id2label = {0: "healthy", 1: "rust", 2: "mildew"}
label2id = {name: index for index, name in id2label.items()}

processor = AutoImageProcessor.from_pretrained("backbone")
model = AutoModelForImageClassification.from_pretrained("backbone", id2label=id2label, label2id=label2id)


def prepare(batch):
    inputs = processor([photo.convert("RGB") for photo in batch["image"]], return_tensors="pt")
    inputs["labels"] = batch["label"]
    return inputs


leaves = load_dataset("imagefolder", data_dir="leaves").with_transform(prepare)
arguments = TrainingArguments("out", num_train_epochs=3, remove_unused_columns=False, report_to="none")
Trainer(model, arguments, train_dataset=leaves["train"]).train()
