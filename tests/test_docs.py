"""The manual says what the product does."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields

import msgspec
from classadapt import api
from classadapt.cli.main import fix
from classadapt.core.adapter import Adapter
from harness import TESTS, adapt
from plugins import TREES, install, with_plugins
from projects import write

ROOT = TESTS.parent


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_rules_page_is_current():
    made = subprocess.run([sys.executable, ROOT / "scripts/rules_page.py"], capture_output=True, text=True, check=True)
    assert page("docs/rules.md") == made.stdout


def test_the_readme_shows_the_real_finding_and_repair(tmp_path):
    shutil.copytree(ROOT / "configs/mmdet", tmp_path, dirs_exist_ok=True)
    session = re.findall(r"^\$ adapt (.*)\n((?:(?!\$ |```).*\n)*)", page("README.md"), re.MULTILINE)
    assert [command for command, _ in session] == ["check config.py", "fix config.py"]
    for command, output in session:
        assert [
            line.rstrip() for line in adapt(*command.split()).stdout.strip().splitlines()
        ] == output.strip().splitlines()


def test_the_api_example_runs(tmp_path, capsys):
    shutil.copytree(ROOT / "configs/mmseg", tmp_path, dirs_exist_ok=True)
    exec(re.search(r"```python\n(.*?)```", page("docs/api.md"), re.DOTALL).group(1), {})
    assert capsys.readouterr().out.endswith("('config.py',)\n")


def test_the_public_surface_is_listed():
    assert [name for name in api.__all__ if f"`{name}" not in page("docs/api.md")] == []
    flags = [flag for parameter in fix.params for flag in parameter.opts if flag.startswith("--")]
    assert [flag for flag in flags if flag not in page("docs/commands.md")] == []


def test_links_lead_somewhere():
    for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for link in re.findall(r"\]\(([^)]+)\)", path.read_text(encoding="utf-8")):
            assert (path.parent / link).exists(), (path.name, link)


def test_the_architecture_page_names_real_paths():
    paths = re.findall(
        r"`((?:core|adapters|api|cli|hooks|configs)/[\w/.]*)`", page("docs/architecture.md") + page("docs/adapters.md")
    )
    assert len(paths) > 15
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_example_adapter_works_through_its_entry_point(tmp_path):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page("docs/adapters.md"), re.DOTALL))
    points = msgspec.toml.decode(blocks["toml"])["project"]["entry-points"]
    assert points == {"classadapt.adapters": {"tagger": "tagger_adapter:ADAPTER"}}
    install("tagger", blocks["python"])
    write(".", {**TREES, "trees.yaml": blocks["yaml"]})
    assert with_plugins("check", ".").stdout.startswith("error[head-too-small]")
    assert "no fault found in all labels (tagger; num_classes 3" in with_plugins("fix", "trees.yaml").stdout
    assert (tmp_path / "trees.yaml").read_text() == blocks["yaml"].replace("outputs: 2", "outputs: 3")


def test_every_field_of_a_framework_s_record_is_described():
    assert [field.name for field in fields(Adapter) if f"`{field.name}`" not in page("docs/adapters.md")] == []


def test_the_readme_s_commands_run(tmp_path):
    """Those that install are run by .ci/run."""
    shutil.copytree(ROOT / "configs/mmdet", tmp_path, dirs_exist_ok=True)
    write(tmp_path, {"train.py": "print('trained')", "crash.log": "IndexError: Target 3 is out of bounds.\n"})
    variables = {**os.environ, "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}
    lines = re.findall(r"^    (adapt .*)$", page("README.md"), re.MULTILINE)
    runs = [subprocess.run(line, shell=True, env=variables, capture_output=True, text=True) for line in lines]
    statuses = {line.split()[1]: done.returncode for line, done in zip(lines, runs, strict=True)}
    assert statuses == {
        "check": 1,
        "fix": 0,
        "undo": 0,
        "show": 0,
        "run": 0,
        "rehearse": 2,
        "diff": 0,
        "lock": 0,
        "remap": 1,  # the lock has the old classes
        "explain": 0,
    }
    assert all(done.stdout or "rehearse" in done.args for done in runs)  # this train.py has nothing to rehearse
