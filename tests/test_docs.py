"""The manual says what the product does."""

import re
import shutil
import subprocess
import sys

from classadapt import api
from classadapt.cli.main import fix
from harness import TESTS, adapt

ROOT = TESTS.parent


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_rules_page_is_current():
    made = subprocess.run([sys.executable, ROOT / "scripts/rules_page.py"], capture_output=True, text=True, check=True)
    assert page("docs/rules.md") == made.stdout


def test_the_readme_shows_the_real_finding(tmp_path):
    shutil.copytree(ROOT / "configs/mmdet", tmp_path, dirs_exist_ok=True)
    assert f"```text\n{adapt('check', 'config.py').stdout}```" in page("README.md")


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
