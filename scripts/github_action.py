"""The checking step of action.yml. It takes the action's inputs from the environment, and starts no shell."""

import glob
import os
import shlex
import subprocess
import sys
from pathlib import Path


def targets(lines: str) -> list[str]:
    """A pattern that matches nothing stays, so that the check names it and fails."""
    found: list[str] = []
    for line in filter(None, map(str.strip, lines.splitlines())):
        found += [line] if os.path.exists(line) else sorted(glob.glob(line, recursive=True)) or [line]
    return [os.path.join(os.curdir, path) if path.startswith("-") else path for path in found]


def words(options: str) -> list[str]:
    """Backslashes stay, since they may be part of a Windows path."""
    lexer = shlex.shlex(options, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    return list(lexer)


def check() -> int:
    sarif_file = os.environ["INPUT_SARIF_FILE"] and Path(os.environ["INPUT_SARIF_FILE"]).absolute()
    os.chdir(os.environ["INPUT_WORKING_DIRECTORY"] or os.curdir)
    command = [sys.executable, "-I", "-X", "utf8", "-m", "classadapt.cli", "check"]
    command += targets(os.environ["INPUT_TARGETS"])
    options = words(os.environ["INPUT_OPTIONS"])
    if sarif_file:
        log = subprocess.run([*command, "--format=sarif", *options], capture_output=True, check=False).stdout
        if log:  # there is none after a wrong option, which the next run reports
            sarif_file.parent.mkdir(parents=True, exist_ok=True)
            sarif_file.write_bytes(log)
    return subprocess.run([*command, "--format=github", *options], check=False).returncode


def main() -> int:
    try:
        status = check()
    except OSError as error:
        print(f"::error::the action's working-directory or sarif-file cannot be used: {error}")
        status = 2
    except ValueError:
        print("::error::the action's options have a quote that is never closed")
        status = 2
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        print(f"status={status}", file=outputs)
    return status


if __name__ == "__main__":
    sys.exit(main())
