"""Plain PyTorch scripts, beyond the fault table."""

import pytest
from harness import checked, faults
from rows.pytorch import PANDAS, READER, TINY, classifier, dataset, table

LOOP = """self.items = []
        for line in open("labels.csv").readlines()[1:]:
            name, size, label = line.strip().split(",")
            self.items.append((name, int(label)))"""


@pytest.mark.parametrize(
    ("setup", "label"),
    [(PANDAS, "self.items.iloc[i, 2]"), (READER, 'int(self.items[i]["label"])'), (LOOP, "self.items[i][1]")],
    ids=["pandas", "csv", "loop"],
)
@pytest.mark.parametrize("rows", [6, 200_000])
def test_the_size_of_a_table_does_not_change_the_verdict(project, setup, label, rows):
    project(table(*(1 + number % 3 for number in range(rows))))
    for shift, expected in (("", ["ids-start-at-one"]), (" - 1", [])):
        project({"train.py": classifier(TINY.format(3), dataset(setup, label + shift))})
        result = checked("train.py")
        assert (faults(result), result["complete"]) == (expected, True)


def test_labels_that_cannot_be_followed_point_to_the_guard(project):
    project(
        {
            "train.py": classifier(
                TINY.format(3), "import lmdb\n" + dataset("self.items = lmdb.open('db')", "self.items[i]")
            )
        }
    )
    result = checked("train.py")
    assert (result["num_classes"], result["complete"]) == (3, False)
    assert "`adapt run`" in result["findings"][0]["message"]
