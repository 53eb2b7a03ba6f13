"""The shared rules, on set-ups that are built by hand: no framework, no file."""

from dataclasses import dataclass, replace

import pytest
from classadapt.core.census import Category, Census, LabelSource, Place, Tally
from classadapt.core.changes import Assign
from classadapt.core.check.numbered import class_space
from classadapt.core.effects import Effect, Outcome, Overflow, When, crash, unused_outputs
from classadapt.core.evidence import Evidence
from classadapt.core.numbering import CategoryPosition, NamePosition, Shift
from classadapt.core.rules import diagnose
from classadapt.core.space import Background, Count, MaskOptions, Names, Role, Setting, Setup, Split, Unread, Weights

ABC = ("ant", "bee", "cow")
STOPS = Overflow(crash("index {index} stops the loss"))
LAST_IS_BACKGROUND = Overflow(
    STOPS.usual, unless=(When.ALL_ARE_COUNT, Effect(Outcome.AS_BACKGROUND, "it is never found"))
)


@dataclass(frozen=True)
class Labels(LabelSource):
    ids: tuple
    categories: tuple = ()
    label_noun, id_noun, where = "label", "id", "labels"

    def census(self):
        tallies = {raw: Tally(20, 20, [Place("labels", 1)]) for raw in self.ids}
        return Census(tallies, tuple(Category(*pair, True, "{}") for pair in self.categories), listed=1, read=1)


def split(ids, names=ABC, role=Role.TRAIN, categories=(), steps=()):
    listed = Names(names, Setting((role.value, "names"), list(names), by_user=True))
    return Split(role, role.value, listed, Labels(tuple(ids), categories), steps)


def by_name(names):
    return split(dict.fromkeys(names), names, steps=(NamePosition(names),))


def head(size, overflow=STOPS, ignore=None):
    ignored = None if ignore is None else Setting(("ignore",), ignore, by_user=True)
    return Count(Setting(("outputs",), size, by_user=True), overflow, unused_outputs("some idle"), ignore=ignored)


def evidence(count, *splits, **more):
    return Evidence(Setup(None, [count], splits=list(splits), **more), Labels.census)


def faults(given, ignored=()):
    return [finding for finding in diagnose([given], (), ignored) if finding.severity != "note"]


@pytest.mark.parametrize(
    ("count", "splits", "expected"),
    [
        (head(3), [split([0, 1, 2])], []),
        (head(3), [split([1, 2, 3], steps=(Shift(-1),))], []),
        (head(3, ignore=255), [split([0, 1, 2, 255])], []),
        (head(2), [split([0, 1, 2])], ["head-too-small"]),
        (head(80), [split([0, 1, 2])], ["head-too-large"]),
        (head(3), [split([1, 2, 3])], ["ids-start-at-one"]),
        (head(3), [split([0, 1, 2, 17])], ["stray-label"]),
        (
            head(3, ignore=1),
            [replace(split([0, 1, 2]), masks=MaskOptions(void=Setting(("void",), 255)))],
            ["class-ignored"],
        ),
        (head(3), [by_name(("ant", "bee", "ant"))], ["duplicate-name"]),
        (head(3), [split([0, 1, 2]), split([0, 1, 2], ABC[::-1], Role.VALIDATION)], ["split-names-differ"]),
        (
            head(3),
            [split([7, 8, 9], categories=((7, "bee"), (8, "ant"), (9, "cow")), steps=(CategoryPosition(ABC),))],
            ["name-order"],
        ),
    ],
)
def test_each_fault_has_one_rule(count, splits, expected):
    assert [finding.rule for finding in faults(evidence(count, *splits))] == expected


def test_a_small_head_is_repaired_to_the_number_of_names():
    (finding,) = faults(evidence(head(2), split([0, 1, 2])))
    assert (finding.repairs[0].changes, finding.repairs[0].safe) == ((Assign(("outputs",), 3),), True)


@pytest.mark.parametrize(("size", "effect"), [(2, "it is never found"), (1, "index 2 stops the loss")])
def test_the_effect_is_the_adapter_s(size, effect):
    (finding,) = faults(evidence(head(size, LAST_IS_BACKGROUND), split([0, 1, 2])))
    assert effect in finding.details


def test_weights_must_fit_their_head():
    count = head(3)
    weights = Weights(Setting(("weights",), [1.0, 2.0], by_user=True), 2, (count,), crash("it stops"))
    assert [found.rule for found in faults(evidence(count, split([0, 1, 2]), weights=[weights]))] == [
        "class-weight-length"
    ]


def test_a_cause_hides_its_consequence_until_it_is_ignored():
    def doubled():
        return evidence(head(3), by_name((*ABC, "cow")))

    assert [finding.rule for finding in faults(doubled())] == ["duplicate-name"]
    assert [finding.rule for finding in faults(doubled(), ["duplicate-name"])] == ["head-too-small"]


@pytest.mark.parametrize("matters", [True, False])
def test_what_is_unread_and_matters_makes_a_reading_incomplete(matters):
    assert evidence(head(3), split([0, 1, 2]), unread=[Unread("a step", matters=matters)]).is_complete != matters


def test_a_class_space_marks_what_is_not_learnt_as_a_class():
    given = evidence(head(2, LAST_IS_BACKGROUND, ignore=255), split([0, 2, 9, 255]), background=Background.AFTER_LAST)
    marks = {row.id: row.mark for row in class_space(given).splits[0].rows}
    assert marks == {0: None, 1: None, 2: "background", 9: "out-of-range", 255: "ignored"}
