"""Transformers 4 and 5 judge each of its projects: as it stands, and once repaired."""

import pytest
from harness import CASES, ROWS, checked, faults, python_of
from judging import assert_agrees, judged, prepared
from projects import write
from rows import transformers

pytestmark = pytest.mark.frameworks
RELEASES = ("transformers", "transformers-old")
NAMES = [name for name in ROWS if name.startswith("transformers/")]
NAMES += [f"transformers/case-{folder.name}" for folder in CASES if folder.parent.name == "transformers"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    python_of(RELEASES[0])
    return prepared(NAMES, tmp_path_factory.mktemp("real"))


@pytest.fixture(scope="module", params=RELEASES)
def verdicts(request, folders):
    return judged(folders, request.param, "run_transformers.py")


@pytest.mark.parametrize("name", NAMES)
def test_the_framework_agrees(name, verdicts):
    assert_agrees(name, verdicts)


@pytest.mark.parametrize(
    ("release", "error", "expected"),
    [("transformers", None, []), ("transformers-old", "incompatible id to label map", ["count-and-names-disagree"])],
)
def test_the_release_decides_between_a_count_and_later_names(release, error, expected, tmp_path):
    script = transformers.classifier(f"num_labels=2, id2label={transformers.BY_INDEX}")
    folder = tmp_path / "transformers" / "disagree"
    write(
        folder,
        transformers.BACKBONE | transformers.PHOTOS | {"train.py": script, "case.json": '{"args": ["train.py"]}'},
    )
    ((verdict, _),) = judged([folder], release, "run_transformers.py").values()
    assert error in verdict["error"] if error else (verdict["outcome"], verdict["head"]) == ("trains", 3)
    result = checked(folder, "--python", python_of(release))
    assert (faults(result), result["complete"]) == (expected, True)
