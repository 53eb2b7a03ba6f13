"""Labels in a table: how they are written, read and turned into indices."""

import json

import numpy
from PIL import Image

from .plan import dataset_class, npy

PICTURE = "to_tensor(Image.open({}).convert('RGB'))"
# Each has the statements for the whole table, and the expression for one sample's label.
FROM_ONE = {
    "minus one for each sample": ([], "int(label) - 1"),
    "minus one for the column": (["frame['label'] = frame['label'] - 1"], "label"),
    "minus one in place": (["frame['label'] -= 1"], "label"),
    "apply": (["frame['label'] = frame['label'].apply(lambda value: value - 1)"], "label"),
}
SPARSE = {
    "dict of ids": ([], "TO_INDEX[int(label)]"),
    "map of ids": (["frame['label'] = frame['label'].map(TO_INDEX)"], "label"),
    "replace": (["frame['label'] = frame['label'].replace(TO_INDEX)"], "label"),
}
BY_NAME = {
    "dict of names": ([], "TO_INDEX[label]"),
    "list.index": ([], "NAMES.index(label)"),
    "get with a default": ([], "TO_INDEX.get(label, 0)"),
    "if chain": ([], "index_of(label)"),
    "strip and lower": ([], "TO_INDEX[label.strip().lower()]"),
    "map of names": (["frame['label'] = frame['label'].map(TO_INDEX)"], "label"),
    "category codes": (["frame['label'] = frame['label'].astype('category').cat.codes"], "label"),
    "factorize": (["frame['label'] = pd.factorize(frame['label'])[0]"], "label"),
    "LabelEncoder": (["frame['label'] = LabelEncoder().fit_transform(frame['label'])"], "label"),
    "sorted unique": (
        [
            "known = {name: n for n, name in enumerate(sorted(frame['label'].unique()))}",
            "frame['label'] = frame['label'].map(known)",
        ],
        "label",
    ),
}
MAKE_THEIR_OWN_TABLE = ("category codes", "factorize", "LabelEncoder", "sorted unique")
ROW_ACCESS = {
    "iloc row": "self.frame.iloc[i]['{}']",
    "column iloc": "self.frame['{}'].iloc[i]",
    "values": "self.frame['{}'].values[i]",
    "tolist": "self.frame['{}'].tolist()[i]",
}


def _late_shift(plan):
    """The shift happens after the dataset."""
    if plan.pick("late shift", ["loop", "collate_fn"]) == "loop":
        plan.in_the_loop.append("labels = labels - 1")
        return
    plan.definitions.append(
        "def collate(batch):\n    images, labels = zip(*batch)\n"
        "    return torch.stack(images), torch.tensor([int(label) for label in labels]) - 1"
    )
    plan.loader_options = ", collate_fn=collate"


def _numbering(plan, has_frame, kinds=("from zero", "from one", "sparse", "names")):
    """What the file holds for each class, and the steps that make an index of it."""

    def step(options):
        return plan.pick("step", {name: own for name, own in options.items() if has_frame or not own[0]})

    count = len(plan.names)
    kind = plan.pick("cells", kinds)
    if kind == "names":
        plan.drop_fault("step left out", "step too many", "stray id", "negative id")
        plan.definitions += [f"NAMES = {plan.names}", "TO_INDEX = {name: n for n, name in enumerate(NAMES)}"]
        tests = "".join(f"    if name == {name!r}:\n        return {n}\n" for n, name in enumerate(plan.names))
        plan.definitions.append(f"def index_of(name):\n{tests}    return -1")
        return plan.names, step(BY_NAME)
    plan.drop_fault("letter case", "trailing space", "unknown name", "step left out" if kind == "from zero" else "")
    plan.drop_fault("step too many" if kind != "from zero" else "")
    cells = [index + (kind == "from one") if kind != "sparse" else 3 * index + 2 for index in range(count)]
    if plan.fault == "step left out" or (kind == "from zero" and plan.fault != "step too many"):
        return cells, ([], "int(label)")
    if kind == "sparse":
        plan.definitions.append(f"TO_INDEX = { {cell: index for index, cell in enumerate(cells)} }")
        return cells, step(SPARSE)
    if plan.chance.random() < 0.3:
        _late_shift(plan)
        return cells, ([], "int(label)")
    return cells, step(FROM_ONE)


def _odd_cell(plan, cells):
    """A cell that is added to one split."""
    first = str(cells[-1])
    odd = {"stray id": 99, "negative id": -1, "letter case": first.title(), "trailing space": first + " "}
    odd |= {"unknown name": "zebra", "blank cell": ""}
    cell = odd.get(plan.fault)
    if plan.choices.get("step") == "strip and lower":
        plan.drop_fault("letter case", "trailing space")
    if plan.choices.get("step") in MAKE_THEIR_OWN_TABLE and plan.fault == "unknown name":
        plan.drop_fault("unknown name")  # it would be one more class, and rightly so
        return None
    plan.is_silent = cell is not None and plan.fault is not None
    return cell


def _labels(plan, cells, splits):
    """The cells of each split."""
    odd, spoilt = _odd_cell(plan, cells), plan.chance.choice(splits)
    plan.files["a.png"] = Image.new("RGB", (32, 32), "grey")
    sound = [cells[index] for index in plan.samples()]
    return {split: sound + [odd] * (odd is not None and split == spoilt) for split in splits}


def _write(plan, cells, separator, has_heading, splits):
    for split, labels in _labels(plan, cells, splits).items():
        rows = [("file", "label")] * has_heading + [("a.png", label) for label in labels]
        plan.files[f"{split}.csv"] = "".join(f"{file}{separator}{label}\n" for file, label in rows)


def _sample(plan, label):
    """The end of `__getitem__`."""
    opening = "picture = Image.open(file).convert('RGB')"
    openings = {
        "plain": [opening],
        "blank if it fails": ["try:", f"    {opening}", "except OSError:", "    picture = Image.new('RGB', (32, 32))"],
        "next if it fails": ["try:", f"    {opening}", "except Exception:", "    return self[i + 1]"],
    }
    return [*plan.pick("opening", openings), f"return to_tensor(picture), {label}"]


def with_pandas(plan, splits):
    cells, (for_all, for_one) = _numbering(plan, has_frame=True)
    separator = plan.pick("separator", [",", ";"])
    _write(plan, cells, separator, True, splits)
    plan.imports += ["import pandas as pd"]
    plan.imports += ["from sklearn.preprocessing import LabelEncoder"] * (plan.choices.get("step") == "LabelEncoder")
    tidying = plan.pick(
        "tidying",
        {
            "none": [],
            "copy": ["frame = frame.copy()"],
            "dropna": ["frame = frame.dropna().reset_index(drop=True)"],
            "new column": ["frame['size'] = frame['file'].str.len()"],
        },
    )
    if plan.choices["tidying"] == "dropna":
        plan.drop_fault("blank cell")
        plan.is_silent &= plan.fault is not None
    reading = [f"frame = pd.read_csv(path, sep={separator!r})", *tidying, *for_all, "return frame"]
    plan.definitions.append("def read_table(path):\n" + "\n".join(f"    {line}" for line in reading))
    access = plan.pick("row access", ROW_ACCESS)
    item = [f"label = {access.format('label')}", f"return {PICTURE.format(access.format('file'))}, int({for_one})"]
    plan.definitions.append(dataset_class("Photos", "frame", ["self.frame = frame"], "len(self.frame)", item))
    if plan.fault not in ("blank cell", "stray id", "negative id"):
        plan.counts_from_data.append("read_table('train.csv')['label'].nunique()")
    return "Photos(read_table('{}.csv'))"


def by_hand(plan, splits):
    cells, (_, for_one) = _numbering(plan, has_frame=False)
    readers = {
        "DictReader": (",", True, "[(row['file'], row['label']) for row in csv.DictReader(file)]"),
        "csv.reader": (",", True, "list(csv.reader(file))[1:]"),
        "split lines": ("\t", False, "[line.rstrip('\\n').split('\\t') for line in file]"),
    }
    separator, has_heading, rows = plan.pick("reader", readers)
    _write(plan, cells, separator, has_heading, splits)
    plan.imports.append("import csv")
    setup = ["with open(path) as file:", f"    self.rows = {rows}"]
    item = ["file, label = self.rows[i]", *_sample(plan, for_one)]
    plan.definitions.append(dataset_class("Photos", "path", setup, "len(self.rows)", item))
    return "Photos('{}.csv')"


def in_json(plan, splits):
    plan.drop_fault("blank cell")
    cells, (_, for_one) = _numbering(plan, has_frame=False)
    layout = plan.pick("JSON", {"by name": "list(json.load(file).values())", "records": "json.load(file)"})
    for split, labels in _labels(plan, cells, splits).items():
        entries = {f"{number}.png": {"file": "a.png", "label": label} for number, label in enumerate(labels)}
        plan.files[f"{split}.json"] = json.dumps(entries if "values" in layout else list(entries.values()))
    plan.imports.append("import json")
    setup = ["with open(path) as file:", f"    self.rows = {layout}"]
    item = ["file, label = self.rows[i]['file'], self.rows[i]['label']", *_sample(plan, for_one)]
    plan.definitions.append(dataset_class("Photos", "path", setup, "len(self.rows)", item))
    return "Photos('{}.json')"


def in_array(plan, splits):
    plan.drop_fault("blank cell")
    cells, (_, for_one) = _numbering(plan, has_frame=False, kinds=["from zero", "from one", "sparse"])
    for split, labels in _labels(plan, cells, splits).items():
        plan.files[f"{split}.npy"] = npy(numpy.array(labels))
    plan.imports.append("import numpy as np")
    item = ["file, label = 'a.png', self.labels[i]", *_sample(plan, for_one)]
    plan.definitions.append(dataset_class("Photos", "path", ["self.labels = np.load(path)"], "len(self.labels)", item))
    return "Photos('{}.npy')"
