"""Prints docs/rules.md from the rules' own descriptions: python scripts/rules_page.py > docs/rules.md"""

from classadapt.api import rules

HEADER = """\
# Rules

<!-- Made by scripts/rules_page.py from the rules' docstrings. -->

`adapt rule NAME` prints the same text. A finding that explains others suppresses them, so one cause gives one finding.

| Severity | Meaning |
|---|---|
| error | Training or validation crashes, or labels are certainly lost or misnamed |
| warning | It trains, but probably not as meant |
| note | No fault: something was assumed, could not be read, or is worth knowing |
"""

if __name__ == "__main__":
    print(HEADER + "".join(f"\n## {name}\n\n{description}\n" for name, description in rules().items()), end="")
