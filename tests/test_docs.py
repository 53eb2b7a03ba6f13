"""The manual says what the product does."""

import os
import re
import shutil
import subprocess
import sys

import msgspec
from classadapt import api
from classadapt.cli.main import fix
from harness import TESTS, adapt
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
    paths = re.findall(r"`((?:core|adapters|api|cli|hooks|configs)/[\w/.]*)`", page("docs/architecture.md"))
    assert len(paths) > 15
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_example_adapter_works_through_its_entry_point(tmp_path):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page("docs/architecture.md"), re.DOTALL))
    ((group, points),) = msgspec.toml.decode(blocks["toml"])["project"]["entry-points"].items()
    installed = {
        "tagger_adapter.py": blocks["python"],
        "tagger-1.dist-info/METADATA": "Name: tagger\nVersion: 1\n",
        "tagger-1.dist-info/entry_points.txt": f"[{group}]\ntagger = {points['tagger']}\n",
    }
    write(tmp_path / "site", installed)
    rows = "image,label\na.jpg,1\nb.jpg,2\nc.jpg,3\n"
    write(tmp_path, {"trees.yaml": blocks["yaml"], "train.csv": rows, "val.csv": rows})
    variables = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    before, fixed = (
        subprocess.run(
            [sys.executable, "-m", "classadapt.cli", command, "trees.yaml"], env=variables, capture_output=True
        )
        for command in ("check", "fix")
    )
    assert before.stdout.startswith(b"error[head-too-small]")
    assert b"no fault found in all labels (tagger; num_classes 3" in fixed.stdout
    assert (tmp_path / "trees.yaml").read_text() == blocks["yaml"].replace("outputs: 2", "outputs: 3")


def test_the_readme_s_commands_run(tmp_path):
    """Those that install are run by .ci/run."""
    shutil.copytree(ROOT / "configs/mmdet", tmp_path, dirs_exist_ok=True)
    write(tmp_path, {"train.py": "print('trained')", "crash.log": "IndexError: Target 3 is out of bounds.\n"})
    variables = {**os.environ, "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}
    lines = re.findall(r"^    (adapt .*)$", page("README.md"), re.MULTILINE)
    runs = [subprocess.run(line, shell=True, env=variables, capture_output=True, text=True) for line in lines]
    statuses = {line.split()[1]: done.returncode for line, done in zip(lines, runs, strict=True)}
    assert statuses == {"check": 1, "fix": 0, "undo": 0, "show": 0, "run": 0, "explain": 0}
    assert all(done.stdout for done in runs)
