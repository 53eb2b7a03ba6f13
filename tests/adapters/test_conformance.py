"""What holds for every framework in the registry. A new one is tested here without a line being added."""

import pickle
import re
import shutil
import subprocess
import sys

import pytest
from classadapt import api
from classadapt.adapters import BUILT_IN, by_name, every_adapter
from classadapt.api.session import CheckOptions, Session
from classadapt.core.advice import ClassListFacts, Needed
from classadapt.core.check.examine import Project
from classadapt.core.check.numbered import class_space
from classadapt.core.class_space import ClassSpace
from classadapt.core.effects import Effect, Overflow
from classadapt.core.rules import SHARED_RULES
from classadapt.core.workspace.files import Files
from harness import CASES, ROWS, TESTS, checked, faults
from projects import snapshot, write


@pytest.fixture(params=every_adapter(), ids=lambda adapter: adapter.name)
def adapter(request):
    return request.param


@pytest.fixture
def demo(adapter):
    shutil.copytree(adapter.demo.folder, ".", dirs_exist_ok=True)
    return adapter.demo.target


def examined(target, args=()):
    session = Session(CheckOptions(args=args))
    (job,) = session.jobs(target)
    return session.check(job, Project(Files(context=job.context))).examination


def test_its_record_is_whole(adapter):
    assert all([adapter.logs, adapter.counting, adapter.advice, adapter.demo])
    assert [by_name(name) for name in (adapter.name, *adapter.aliases)] == [adapter] * (1 + len(adapter.aliases))
    assert set(adapter.builds_on) <= BUILT_IN.keys() - {adapter.name}
    signs = adapter.logs()
    assert all(re.compile(pattern).groups >= 1 for pattern in signs.config_patterns)


def test_it_has_a_manual_page_sample_projects_and_a_fault_table(adapter):
    assert f"(docs/{adapter.name}.md)" in (TESTS.parent / "README.md").read_text(encoding="utf-8")
    assert adapter.name in {case.parent.name for case in CASES}
    assert adapter.name in {framework for _, framework in ROWS.values()}


def test_its_rules_have_names_and_pages_of_their_own(adapter):
    rules = [*SHARED_RULES, *adapter.rules]
    assert len({rule.name for rule in rules}) == len(rules)
    assert all(rule.description for rule in rules)


def test_its_demo_is_detected_found_repaired_and_undone(adapter, demo, tmp_path):
    before = snapshot(tmp_path)
    result = checked(demo)
    assert (result["framework"], bool(faults(result))) == (adapter.name, True)
    assert adapter.name in {found.framework for found in api.check(".").results}
    assert api.fix(demo).exit_status(strict=True) == 0
    api.undo()
    assert snapshot(tmp_path) == before


def test_its_effects_are_data(demo):
    setup = examined(demo).setup
    assert setup.counts
    assert all(isinstance(count.overflow, Overflow) and isinstance(count.surplus, Effect) for count in setup.counts)


def test_its_advice_counts_as_its_record_says(adapter):
    three = Needed(3, "three names")
    advised = {suggestion.value for suggestion in adapter.advice(ClassListFacts(three, three))}
    assert 3 + adapter.counting.background.first_index in advised


def test_it_claims_no_unrelated_file(adapter):
    write(".", {"notes.yaml": "title: holidays\n", "tool.py": "import sys\nprint(sys.argv)\n"})
    for target in ("notes.yaml", "tool.py"):
        assert checked(target)["framework"] is None


def test_its_record_loads_without_its_reader():
    """Detection imports every record, so each must be light."""
    code = "import sys, classadapt.adapters as registry; registry.every_adapter(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert [
        name for name in loaded if re.search(r"\.(reading|setup|rules|logs|advice)$", name) and "core" not in name
    ] == []


@pytest.mark.parametrize("name", list(ROWS)[::4])
def test_a_class_space_is_plain_data(name, tmp_path):
    row, framework = ROWS[name]
    row.build(tmp_path, framework)
    args = row.args[row.args.index("--") + 1 :] if "--" in row.args else ()
    examination = examined(row.target, args)
    for space in map(class_space, examination.evidence):
        assert ClassSpace.from_json(space.to_json()) == space == pickle.loads(pickle.dumps(space))
        assert hash(space) == hash(ClassSpace.from_json(space.to_json()))
    assert [head.size for head in class_space(examination.evidence[0]).heads[:1]] in (
        [],
        [examination.setup.num_classes],
    )
