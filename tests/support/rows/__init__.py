"""The rows of the frameworks' fault tables, each as a miniature project with what must happen to it."""

import importlib
import json
import pkgutil
from dataclasses import dataclass, field

from projects import bases, write


@dataclass
class Row:
    """`expect` is "SEVERITY RULE FIX", or "clean". `real` is "trains", or part of the framework's error."""

    name: str
    config: str | None
    files: dict
    expect: str
    real: str | None = "trains"
    mentions: tuple = ()
    after: dict = field(default_factory=dict)
    """What the oracle must print for the repaired project."""
    before: dict = field(default_factory=dict)
    """What it must print for the project as it stands, where "trains" alone would prove little."""
    args: tuple = ()
    opaque: bool = False
    also: tuple = ()
    """Further rules that rightly fire."""
    target: str = "config.py"
    editable: tuple = ()
    """The Python files besides the target that a repair may change."""
    count: int | None = None
    """Once repaired, where no oracle prints it."""
    off_by: dict = field(default_factory=dict)
    """For each COCO file whose ids are all off, what must be added to them."""

    @property
    def rule(self):
        return None if self.expect == "clean" else self.expect.split()[1]

    def build(self, folder, framework):
        verdict, _, fix = ("clean", None, "none") if self.expect == "clean" else self.expect.split()
        case = {
            "framework": framework,
            "args": [self.target, *self.args],
            "env": None,
            "verdict": verdict,
            "mentions": list(self.mentions),
            "fix": fix,
            "num_classes_after": self.after.get("head", self.count),
            "untouched": [
                *bases(),
                *(name for name in self.files if name.endswith(".py") and name not in self.editable),
            ],
            "opaque": self.opaque,
            "oracle_after": self.after,
            "off_by": self.off_by,
        }
        target = {} if self.config is None else {self.target: self.config}
        shared = bases() if framework.startswith("mm") else {}
        write(folder, {**shared, **self.files, **target, "case.json": json.dumps(case)})
        return folder


def every_row():
    """Each row and its framework, by "GROUP/NAME", from the `GROUPS` of the modules here.

    A group is a framework's name. With "-old" or "+VARIANT" after it, another release or project judges its rows.
    """
    modules = [importlib.import_module(f"rows.{module.name}") for module in pkgutil.iter_modules(__path__)]
    return {
        f"{group}/{row.name}": (row, group.partition("+")[0].removesuffix("-old"))
        for module in modules
        for group, rows in getattr(module, "GROUPS", {}).items()
        for row in rows
    }
