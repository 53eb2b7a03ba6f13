"""Ordinary code that is followed, beside its look-alikes, which must be neither passed nor blamed."""

import json

import pytest
from harness import checked, faults
from PIL import Image
from projects import mask, write
from rows.pytorch import TINY, classifier, dataset, table

ROWS = "self.items = list(csv.DictReader(open('labels.csv')))"
NUMBERS, WORDS = table(0, 1, 2, 7), table("cat", "dog", "elk", "fox")
CHAIN = "def index_of(name):\n    if name == 'cat':\n        return 0\n    elif name == 'dog':\n        return 1\n{}\n"
BY_CHAIN = dataset(ROWS, "index_of(self.items[i]['label'])")
BY_NUMBER = dataset(ROWS, "int(self.items[i]['label'])")
STREAM = "def samples():\n    for row in csv.DictReader(open('labels.csv')):\n        y = int(row['label'])\n{}\n"
STREAMED = """class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return samples()
train = Stream()"""
PICKING = "        if y < 3:\n            print()\n            yield 0, y\n        print()"
THIRD = "    elif name == 'elk':\n        return 2"
GUARDED = """def safely(cell):
    try:
        return {'0': 0, '1': 1, '2': 2}[cell]
    except KeyError:
        return 0
"""
FOUND, UNREAD = "found", "unread"


def outcome(data, files, count=3):
    write(".", {**files, "train.py": classifier(TINY.format(count), data)})
    result = checked("train.py")
    return FOUND if faults(result) else "clean" if result["complete"] else UNREAD


@pytest.mark.parametrize(
    ("data", "files", "expected"),
    [
        (CHAIN.format("    return 2") + BY_CHAIN, WORDS, "clean"),
        (CHAIN.format("    return 3") + BY_CHAIN, WORDS, FOUND),
        (CHAIN.format(THIRD) + BY_CHAIN, WORDS, UNREAD),
        (
            CHAIN.format(THIRD + "\n    else:\n        raise KeyError") + BY_CHAIN,
            WORDS,
            UNREAD,
        ),
        (dataset(ROWS, "2 if self.items[i]['label'] == '7' else int(self.items[i]['label'])"), NUMBERS, "clean"),
        (STREAM.format("        yield torch.zeros(3, 32, 32), y") + STREAMED, NUMBERS, FOUND),
        (
            STREAM.format(PICKING) + STREAMED,
            NUMBERS,
            UNREAD,
        ),
        (
            GUARDED + dataset(ROWS, "safely(self.items[i]['label'])"),
            NUMBERS,
            UNREAD,
        ),
        (
            "def hot(y):\n    row = np.zeros(torch.initial_seed())\n    row[y] = 1\n    return row\n"
            + dataset(ROWS, "hot(int(self.items[i]['label']))"),
            NUMBERS,
            UNREAD,
        ),
    ],
    ids=[
        "chain",
        "chain beyond the head",
        "chain without an end",
        "chain that raises",
        "conditional expression",
        "generator",
        "generator that picks",
        "lookup inside try",
        "one-hot by hand",
    ],
)
def test_labels_of_a_table(data, files, expected):
    assert outcome(data, files) == expected


def test_json_settings_that_name_weights_are_no_samples():
    settings = {"small": {"weights": "a.pt", "count": 8}, "large": {"weights": "b.pt", "count": 9}}
    files = {**table(*range(8)), "c.json": json.dumps(settings)}
    assert outcome(BY_NUMBER, files, "json.load(open('c.json'))['small']['count']") == "clean"


PAINTED = """def indices(path):
    pixels = np.array(Image.open(path).convert("RGB"))
    result = np.zeros(pixels.shape[:2], np.int64)
    for index, colour in enumerate([(0, 0, 0), (9, 0, 0), (0, 9, 0)]):
        result[(pixels == colour).all(-1)] = index
    return torch.from_numpy(result)
"""


@pytest.mark.parametrize(("last", "expected"), [((0, 9, 0), "clean"), ((0, 0, 9), UNREAD)])
def test_a_colour_that_the_table_lacks_is_not_passed(last, expected):
    files = {"masks/a.png": mask([(0, 0, 0), (9, 0, 0), last], "RGB"), "b.png": Image.new("RGB", (4, 4))}
    data = PAINTED + dataset("self.items = os.listdir('masks')", "indices('masks/' + self.items[i])")
    assert outcome(data, files) == expected


FRAME = "frame = pd.read_csv('labels.csv')\n"


@pytest.mark.parametrize(
    ("dropping", "expected"),
    [
        ("frame = frame.drop(frame[frame.label == 7].index)", "clean"),
        ("frame.drop(index=frame[frame['label'] > 2].index, inplace=True)", "clean"),
        ("frame = frame.drop(frame[frame.label == 9].index)", FOUND),
        ("frame = frame.drop([3])", UNREAD),
    ],
)
def test_rows_that_are_dropped_before_training(dropping, expected):
    data = f"{FRAME}{dropping}\n" + dataset("self.items = frame", "self.items['label'].iloc[i]")
    assert outcome(data, NUMBERS) == expected


@pytest.mark.parametrize("names", ["frame['file'].unique()", "sorted(os.listdir('pictures'))", "list(frame['file'])"])
@pytest.mark.parametrize(("last", "expected"), [(2, "clean"), (7, FOUND)])
def test_the_rows_of_each_picture(names, last, expected):
    files = {**table(0, 1, last), **{f"pictures/{n}.png": Image.new("RGB", (4, 4)) for n in range(3)}}
    data = FRAME + dataset(f"self.items = {names}", "frame[frame['file'] == self.items[i]]['label'].values[0]")
    assert outcome(data, files) == expected


GATED = """class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(3072, {count})
        self.gate = nn.Sequential(nn.Linear(3072, 1), nn.Sigmoid())
    def forward(self, x):
        x = x.flatten(1)
        return {product}
model = Net()"""


@pytest.mark.parametrize("product", ["self.gate(x) * self.fc(x)", "self.fc(x) * self.gate(x)"])
@pytest.mark.parametrize(("count", "is_faulty"), [(8, False), (7, True)])
def test_a_gate_of_one_output_is_not_the_head(product, count, is_faulty):
    write(".", {**NUMBERS, "train.py": classifier(GATED.format(count=count, product=product), BY_NUMBER)})
    assert bool(faults(checked("train.py"))) == is_faulty


ENDLESS_STEPS = """class Steps:
    def __init__(self, steps):
        self.steps = steps
    def __call__(self, frames):
        for place, step in enumerate(self.steps):
            if isinstance(frames[0], list):
                return [Steps(self.steps[place:])(clip) for clip in frames]
        return frames
frames = Steps([sorted])(torch.load("frames.pt").tolist())
"""


def test_a_method_that_calls_itself_on_objects_that_it_makes():
    assert outcome(ENDLESS_STEPS + BY_NUMBER, NUMBERS) == FOUND


def test_a_single_name_beside_unread_labels_is_not_their_class_list():
    data = dataset("self.items, self.classes = np.loadtxt('parts.seg'), {'Chair': 0}", "self.items[i]")
    assert outcome(data, {}, 4) == UNREAD
