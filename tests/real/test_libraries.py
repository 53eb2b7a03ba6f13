"""Our models of libraries, held against the libraries: decoders, albumentations, pandas and Ultralytics' releases."""

import json
import random
from collections import Counter

import pytest
from classadapt.adapters.shared.loaders import albumentations
from classadapt.core.readers import mask_decoders
from classadapt.core.readers.masks import open_mask
from harness import ORACLES, adapt, checked, faults, python_of, run_real
from PIL import Image
from projects import rows, write, yolo
from rows import pytorch, ultralytics

pytestmark = pytest.mark.frameworks


def pictures(chance):
    """A mask in each mode and format, with random values."""
    for mode, size in {"1": 1, "L": 1, "P": 1, "LA": 2, "I;16": 2, "RGB": 3, "RGBA": 4}.items():
        image = Image.frombytes(mode, (16, 16), chance.randbytes(256 * size))
        if mode == "P":
            image.putpalette(chance.randbytes(768))
        for suffix in ("png", "tif", *["bmp"] * (mode in ("1", "L", "P", "RGB"))):
            yield f"{mode.replace(';', '')}.{suffix}", image
    packed = Image.frombytes("P", (16, 16), bytes(chance.choices(range(4), k=256)))
    packed.putpalette(chance.randbytes(12))
    yield "packed.png", packed
    yield "grey.jpg", Image.frombytes("L", (16, 16), chance.randbytes(256))


def test_decoders_give_the_values_that_we_say():
    write(".", files := dict(pictures(random.Random(1))))
    real, known = json.loads(run_real("torch-libraries", ORACLES / "decode_masks.py", "files", *files)), 0
    for path, by_decoder in real.items():
        for decoder, values in by_decoder.items():
            with open(path, "rb") as file, open_mask(file) as image:
                ours = getattr(mask_decoders, f"describe_as_{decoder}")(image)
            if mask_decoders.NOT_KNOWN not in ours.traits:
                known += 1
                assert ({str(value): count for value, count in ours.values.items()} or None) == values, (path, decoder)
    assert known > 30


def test_albumentations_transforms_keep_or_fill_masks_as_we_say():
    keeping = [*albumentations.LEAVE_MASKS_ALONE, *albumentations.MOVE_PIXELS, *albumentations.CROP]
    keeping += ["CoarseDropout", "GridDropout"]
    filling = [*albumentations.WARP, *albumentations.DISTORT, "PadIfNeeded"]
    real = json.loads(run_real("torch-libraries", ORACLES / "decode_masks.py", "transforms", *keeping, *filling))
    assert {name: real[name] for name in keeping if real[name] != [3, 9, 20]} == {}
    assert {name: real[name] for name in filling if not set(real[name]) <= {0, 3, 9, 20}} == {}


CELLS = [
    ["0", "1", "2"],
    ["1", "2", "10"],
    ["0", "1.0", "2"],
    ["00", "01", "02"],
    ["0", " 1", "2 "],
    ["0", "1", ""],
    ["0", "1", "NA"],
    ["0", "1", "x"],
    ["True", "False", "true"],
    ["cat", "dog", "None"],
    ["dog", "cat", ""],
    ["cat", "dog ", " elk"],
    ['"cat"', '"dog, big"', "elk"],
]
OPTIONS = ["", "", "dtype=str", "dtype={'label': str}", "keep_default_na=False", "skipinitialspace=True"]
OPTIONS += ["na_values=['x']", "na_filter=False", "nrows=4", "usecols=['label']"]
COLUMN_STEPS = [
    "frame['label']",
    "frame['label'].astype(int)",
    "frame['label'].astype('category').cat.codes",
    "frame['label'].astype(str).astype('category').cat.codes",
    "pd.Categorical(frame['label']).codes",
    "pd.factorize(frame['label'])[0]",
    "pd.factorize(frame['label'], sort=True)[0]",
    "LabelEncoder().fit_transform(frame['label'])",
    "frame['label'].map({0: 5, 1: 6, 2: 7, '0': 8, 'cat': 1, 'dog': 2, True: 6}).fillna(9)",
    "frame['label'].dropna().astype('category').cat.codes",
    "frame['label'].fillna(3)",
    "frame['label'].replace({'cat': 0, 'dog': 1, 'elk': 2, 'x': 4, 2: 5})",
    "frame['label'].astype(str).str.strip().map({'0': 0, '1': 1, '2': 2, 'cat': 3, 'dog': 4, 'elk': 5})",
    "frame[frame['label'] != 1]['label']",
    "frame[frame['label'].isin(['cat', 'dog', 0, 2])]['label'].astype('category').cat.codes",
    "(frame['label'] == 1).astype(int)",
    "frame.drop(frame[frame['label'] == 1].index)['label']",
]


def table_project(chance):
    reading = f"frame = pd.read_csv('labels.csv', {chance.choice(OPTIONS)})"
    setup = f"{reading}\n        self.items = list({chance.choice(COLUMN_STEPS)})"
    data = "from sklearn.preprocessing import LabelEncoder\n" + pytorch.dataset(setup, "int(self.items[i])")
    cells = chance.choice(CELLS)
    labels = pytorch.table(*(cell for number, cell in enumerate(cells, 1) for _ in range(number)))
    return {
        **labels,
        "train.py": pytorch.classifier(pytorch.TINY.format(12), data),
        "case.json": '{"args": ["train.py"]}',
    }


def labels_shown(result):
    labels = Counter()
    for row in result["splits"][0]["rows"]:
        labels[str(row["index"])] += row["count"] * (row["index"] is not None)
    return +labels


@pytest.mark.parametrize("environment", ["torch-libraries", "torch-libraries-old"], ids=["pandas 3", "pandas 2"])
def test_pandas_gives_the_labels_that_we_say(environment, tmp_path, monkeypatch):
    folders = [tmp_path / str(seed) for seed in range(200)]
    for folder in folders:
        write(folder, table_project(random.Random(folder.name)))
    monkeypatch.setenv("ADAPT_PRELOAD", "pandas timm sklearn.preprocessing")
    lines, read, wrong = run_real(environment, ORACLES / "run_torch.py", *folders).splitlines(), 0, []
    for folder, real in zip(folders, map(json.loads, lines), strict=True):
        monkeypatch.chdir(folder)
        shown = adapt("show", "--format", "json", "--python", python_of(environment), "train.py")
        (ours,) = json.loads(shown.stdout)["results"]
        read += ours["complete"]
        has_error = any(finding["severity"] == "error" for finding in ours["findings"])
        is_right = labels_shown(ours) == real["labels_seen"] if real["outcome"] == "trains" else has_error
        if ours["complete"] and not is_right:
            wrong.append((folder.name, real["error"] or real["labels_seen"], dict(labels_shown(ours))))
    assert wrong == []
    assert read > 0.7 * len(folders)


ODD_FILES = {
    "sound": rows(0, 1, 2),
    "byte-order mark": "\ufeff" + rows(0, 1),
    "slightly outside": "0 0.5 0.5 1.005 0.4\n",
    "far outside": "0 0.5 0.5 1.5 0.4\n",
    "slightly negative": "0 0.5 0.5 -0.005 0.4\n",
    "line of spaces": rows(0) + "  \n" + rows(1),
    "empty line": rows(0) + "\n" + rows(1),
    "id above the count": rows(7),
    "negative id": rows(-1),
    "decimal id": rows("1.0"),
    "six columns": "0 0.5 0.5 0.4 0.4 0.9\n",
    "word": rows("ant"),
}


@pytest.mark.parametrize("environment", ["ultralytics", "ultralytics-old"])
@pytest.mark.parametrize("words", ["task=detect", "task=detect single_cls=True"])
def test_each_release_of_ultralytics_loses_the_images_that_we_say(environment, words, tmp_path, monkeypatch):
    for name, text in ODD_FILES.items():
        data = f"path: {tmp_path / name / 'data'}\ntrain: images/train\nval: images/val\n{ultralytics.ABC}"
        write(tmp_path / name, {**yolo([(0, 1, 2), text]), "data.yaml": data, "arguments.txt": words})
    folders = [tmp_path / name for name in ODD_FILES]
    lines = run_real(environment, ORACLES / "dataset_labels.py", "ultralytics", *folders).splitlines()
    for folder, real in zip(folders, map(json.loads, lines), strict=True):
        monkeypatch.chdir(folder)
        result = checked("--python", python_of(environment), "data.yaml", "--", *words.split())
        assert real["error"] is None, folder.name
        assert bool(faults(result)) == bool(real["dropped"]), (folder.name, result["findings"])
