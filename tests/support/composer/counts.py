"""The places in which a script has its number of classes."""

import json

OFF_BY = {"head too small": -1, "head too large": 2}


def _constant(plan, number):
    plan.definitions.append(f"NUM_CLASSES = {number}  # classes")
    return "NUM_CLASSES"


def _parser(plan, default):
    plan.imports.append("import argparse")
    option = f"parser.add_argument('--num-classes', type=int, default={default})"
    plan.settings += ["parser = argparse.ArgumentParser()", option, "args = parser.parse_args()"]
    return "args.num_classes"


def _command_line(plan, number):
    plan.args += ["--", "--num-classes", str(number)]
    return _parser(plan, 10)


def _module(plan, number):
    plan.files["settings.py"] = f"BATCH = 4\nCLASS_COUNT = {number}\n"
    plan.imports.append("import settings")
    return "settings.CLASS_COUNT"


def _yaml(plan, number):
    plan.files["settings.yaml"] = f"model:\n  classes: {number}  # outputs\nlr: 0.1\n"
    plan.imports.append("import yaml")
    plan.settings += ["with open('settings.yaml') as file:", "    cfg = yaml.safe_load(file)"]
    return "cfg['model']['classes']"


def _json(plan, number):
    plan.files["settings.json"] = json.dumps({"classes": number, "lr": 0.1})
    plan.imports.append("import json")
    plan.settings.append("cfg = json.load(open('settings.json'))")
    return "cfg.get('classes', 2)"


def _dataclass(plan, number):
    plan.imports.append("from dataclasses import dataclass")
    plan.definitions.append("@dataclass\nclass Options:\n    lr: float = 0.1\n    classes: int = 1000")
    plan.settings.append(f"options = Options(classes={number})")
    return "options.classes"


def _class_attribute(plan, number):
    plan.definitions.append(f"class CFG:\n    seed = 3\n    n_class = {number}")
    return "CFG.n_class"


def _overridden(plan, number):
    plan.settings += ["cfg = {'classes': 21, 'lr': 0.1}", f"cfg.update(classes={number})"]
    return "cfg['classes']"


def _shared(plan, number):
    """Another layer is sized by the same variable."""
    plan.settings += [f"width = {number}", f"other = nn.Linear(2, width)(torch.zeros(1, 2)) @ torch.ones({number})"]
    return "width"


def _derived(plan, number, expression, value):
    offset = number - value
    plan.settings.append(f"n = {expression}" + (f" {'+' if offset > 0 else '-'} {abs(offset)}" if offset else ""))
    return "n"


def _names(plan, number):
    listed = f"NAMES = {plan.names}"
    plan.definitions += [listed] * (listed not in plan.definitions)
    return _derived(plan, number, "len(NAMES)", len(plan.names))


def _data(plan, number):
    return _derived(plan, number, plan.chance.choice(plan.counts_from_data), len(plan.names))


PLACES = {
    "literal": lambda plan, number: str(number),
    "constant": _constant,
    "argparse default": _parser,
    "command line": _command_line,
    "settings module": _module,
    "yaml": _yaml,
    "json": _json,
    "dataclass": _dataclass,
    "class attribute": _class_attribute,
    "overridden dict": _overridden,
    "shared variable": _shared,
}


def write_count(plan):
    """Choose where the count is written, and write the right or a wrong one."""
    derived = {"length of names": _names} | ({"from the data": _data} if plan.counts_from_data else {})
    place = plan.pick("count", PLACES | (derived if plan.outputs > 1 else {}))
    plan.count = place(plan, plan.outputs + OFF_BY.get(plan.fault, 0))
