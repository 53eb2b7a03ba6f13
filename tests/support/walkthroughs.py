"""Runs a walk-through as its reader would. `python tests/support/walkthroughs.py` rewrites each page's output.

A page starts in the folder that it calls "a copy of `PATH`". A block that follows "`NAME`:" is saved as that file, and
each `$` line of a console block is run by bash.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import TESTS, python_of

PAGES = sorted((TESTS.parent / "docs/walkthroughs").glob("*.md"))
_BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def needs_torch(page):
    return "$ adapt rehearse" in page.read_text(encoding="utf-8")


def as_run(page, folder):
    """The page's text, with the output that its commands give."""
    text = page.read_text(encoding="utf-8")
    if start := re.search(r"a\s+copy\s+of\s+`(\S+)`", text):
        shutil.copytree(TESTS.parent / start[1], folder, dirs_exist_ok=True)
    programs = [python_of("torch").parent] if needs_torch(page) else []
    path = os.pathsep.join(map(str, [*programs, Path(sys.executable).parent, os.environ["PATH"]]))
    variables = {**os.environ, "PATH": path, "PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1", "COLUMNS": "100"}

    def output_of(command):
        done = subprocess.run(
            ["bash", "-c", f"{command} 2>&1"], cwd=folder, env=variables, capture_output=True, encoding="utf-8"
        )
        assert done.returncode < 2, done.stdout
        return "".join(f"{line.rstrip()}\n" for line in [f"$ {command}", *done.stdout.splitlines()])

    def followed(block):
        name, language, body = block.groups()
        if language == "console":
            return f"```console\n{''.join(map(output_of, re.findall(r'(?m)^[$] (.*)', body)))}```"
        if name:
            Path(folder, name).write_text(body, encoding="utf-8")
        return block[0]

    return _BLOCK.sub(followed, text)


if __name__ == "__main__":
    for own in PAGES:
        with tempfile.TemporaryDirectory() as scratch:
            own.write_text(as_run(own, scratch), encoding="utf-8")
