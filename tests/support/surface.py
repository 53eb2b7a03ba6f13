"""The public surface of the installed release, as plain data. Run as a program, it prints that as JSON."""

import ast
import dataclasses
import inspect
import json
from pathlib import Path

import click
from classadapt import api, hooks
from classadapt.cli import main

HOOKS = {
    "mmengine": "ClassSpaceHook",
    "detectron2": "ClassSpaceHook",
    "ultralytics": "attach",
    "yolo_nas": "ClassSpaceCallback",
    "pytorch": "check_training",
    "transformers": "ClassSpaceCallback",
}


def parameters(function):
    """Each parameter with its default, and with its position if it can be given by position."""
    listed = inspect.signature(function).parameters.values()
    return [
        f"{'*' if given.kind is given.KEYWORD_ONLY else at} {given.replace(annotation=given.empty)}"
        for at, given in enumerate(listed)
    ]


def attributes(cls):
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    return sorted({name for name in (*fields, *dir(cls)) if not name.startswith("_")} - set(dir(Exception)))


def hook_parameters(module, name):
    """From the source, since a hook's module imports its framework."""
    tree = ast.parse((Path(hooks.__file__).parent / f"{module}.py").read_text())
    node = next(node for node in tree.body if getattr(node, "name", None) == name)
    if isinstance(node, ast.ClassDef):
        node = next(method for method in node.body if getattr(method, "name", None) == "__init__")
    return [f"{at} {given.arg}" for at, given in enumerate(node.args.args)] + [
        f"* {given.arg}" for given in node.args.kwonlyargs
    ]


def surface():
    found = {"rules": sorted(api.rules())}
    for name in api.__all__:
        member = getattr(api, name)
        found[f"api.{name}"] = attributes(member) if isinstance(member, type) else parameters(member)
    group = next(value for value in vars(main).values() if isinstance(value, click.Group))
    context = click.Context(group)
    for name in group.list_commands(context):
        options = group.get_command(context, name).params
        found[f"adapt {name}"] = [flag for option in options for flag in option.opts if flag.startswith("-")]
    return found | {f"hooks.{module}.{name}": hook_parameters(module, name) for module, name in HOOKS.items()}


if __name__ == "__main__":
    print(json.dumps(surface(), indent=1))
