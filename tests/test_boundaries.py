"""The boundaries in the source that import-linter cannot see, and the examples in its docstrings."""

import ast
import doctest
import importlib
import re

import pytest
from classadapt.adapters import BUILT_IN
from harness import TESTS

ROOT = TESTS.parent
SOURCE = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for folder in ("core", "adapters", "api", "cli", "hooks", "observer")
    for path in (ROOT / folder).rglob("*.py")
}
# Where a framework's hook is not named after its package, and the config system that two toolkits share.
FURTHER_HOMES = {
    "mmseg": ("hooks/mmengine.py", "adapters/shared/openmmlab/"),
    "mmdet": ("hooks/mmengine.py", "adapters/shared/openmmlab/"),
    "maskrcnn-benchmark": ("hooks/pytorch.py",),
    # The shared reader, the library's own PYTORCH_JIT, and a file's name.
    "torch": ("adapters/shared/torch_reader/", "observer/attach.py", "core/artifacts/opening.py"),
    # A family of models, which several frameworks have.
    "detr": ("adapters/rt_detr/", "adapters/rf_detr/", "adapters/transformers/", "adapters/shared/set_prediction.py"),
    "rt-detr": ("adapters/transformers/", "adapters/ultralytics/"),
    "yolox": ("adapters/mmdet/", "adapters/shared/openmmlab/", "adapters/yolo_nas/", "hooks/yolo_nas.py"),
    "rf-detr": ("adapters/transformers/",),
    "detectron2": ("adapters/maskrcnn_benchmark/heads.py",),  # one message tells users whose key `_BASE_` is
}
INSIDES = {"heap", "importer", "libraries", "models", "strict", "milestones", "steps", "try_depth", "doubts"}


def without_manual_pages(text):
    """A rule's docstring is its page in the manual, and may compare frameworks."""
    lines = text.splitlines()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef) and any(
            ast.unparse(mark).startswith("rule(") for mark in node.decorator_list
        ):
            page = node.body[0]
            lines[page.lineno - 1 : page.end_lineno] = [""] * (page.end_lineno - page.lineno + 1)
    return "\n".join(lines)


@pytest.mark.parametrize("framework", BUILT_IN)
def test_a_framework_is_named_only_in_its_package_its_hook_and_the_registry(framework):
    # The package's name is searched for, so `torch`, the library that they all use, may be named anywhere.
    package = BUILT_IN[framework].lstrip(".")
    name = re.compile(rf"(?<![a-z]){package.replace('_', '.?')}", re.IGNORECASE)
    homes = (f"adapters/{package}/", f"hooks/{package}.py", "adapters/__init__.py", *FURTHER_HOMES.get(framework, ()))
    elsewhere = {path: text for path, text in SOURCE.items() if not path.startswith(homes) and name.search(text)}
    assert [path for path, text in elsewhere.items() if name.search(without_manual_pages(text))] == []


def test_adapters_reach_neither_the_syntax_tree_nor_the_machine_s_insides():
    trespasses = []
    for path in (path for path in SOURCE if path.startswith("adapters/")):
        for node in ast.walk(ast.parse(SOURCE[path])):
            is_ast = isinstance(node, ast.Import) and any(alias.name == "ast" for alias in node.names)
            is_attribute = isinstance(node, ast.Attribute)
            is_inside = is_attribute and node.attr in INSIDES and ast.unparse(node.value).endswith("machine")
            if is_ast or is_inside or (is_attribute and node.attr == "node"):
                trespasses.append(f"{path}:{node.lineno}")
    assert trespasses == []


@pytest.mark.parametrize("path", [path for path in sorted(SOURCE) if "    >>> " in SOURCE[path]])
def test_the_examples_in_docstrings_hold(path):
    outcome = doctest.testmod(importlib.import_module("classadapt." + path.removesuffix(".py").replace("/", ".")))
    assert outcome.attempted > 0 == outcome.failed
