"""A training project while it is being composed."""

import io
from dataclasses import dataclass, field
from random import Random

import numpy

WORDS = ["ant", "bee", "cow", "deer", "eagle", "ferret", "goat", "heron", "ibis"]


@dataclass
class Plan:
    """Class i has more labels than class i - 1 in every split, so that a run shows which index each class got."""

    chance: Random
    choices: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    args: list = field(default_factory=list)
    fault: str | None = None
    is_silent: bool = False
    """Whether the fault must be reported even if the script trains."""
    names: list = field(default_factory=list)
    first_index: int = 0
    outputs: int = 0
    """The right width of the head."""
    count: str = ""
    """The expression that the script has for it."""
    counts_from_data: list = field(default_factory=list)
    imports: list = field(default_factory=list)
    definitions: list = field(default_factory=list)
    """Constants, functions and classes, at the top level."""
    datasets: list = field(default_factory=list)
    """Statements that make `train_set` and `val_set`."""
    settings: list = field(default_factory=list)
    model: list = field(default_factory=list)
    """Statements that make `model`, `criterion` and `metric`."""
    loader_options: str = ""
    in_the_loop: list = field(default_factory=list)
    """Statements that change `labels` in each step."""
    step: list = field(default_factory=list)
    """Statements that compute `loss` from `images` and `labels`."""
    has_validation: bool = False

    def pick(self, dimension, options):
        """One of the options. Of a dict, a value, whose key is what is recorded."""
        self.choices[dimension] = name = self.chance.choice(list(options))
        return options[name] if isinstance(options, dict) else name

    def choose_names(self, least=3, most=6):
        self.names = sorted(self.chance.sample(WORDS, self.chance.randint(least, most)))
        self.outputs = len(self.names)

    def drop_fault(self, *faults):
        """These faults cannot be planted in what was chosen since."""
        if self.fault in faults:
            self.fault = self.choices["fault"] = None

    def samples(self):
        """The class of each sample of a split."""
        return [index for index in range(len(self.names)) for _ in range(2 * index + 2)]


def dataset_class(name, parameter, setup, size, item):
    """The text of a Dataset. `setup` and `item` are lists of statements."""
    lines = [f"class {name}(torch.utils.data.Dataset):", f"    def __init__(self, {parameter}):"]
    lines += [f"        {line}" for line in setup]
    lines += ["", "    def __len__(self):", f"        return {size}", "", "    def __getitem__(self, i):"]
    return "\n".join([*lines, *(f"        {line}" for line in item)])


def npy(array):
    buffer = io.BytesIO()
    numpy.save(buffer, array)
    return buffer.getvalue()
