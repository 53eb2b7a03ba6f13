"""The traced YAML reader against PyYAML, and its splices."""

import pytest
import yaml
from classadapt.core.values import Unknown, descend, plain, walk
from classadapt.core.workspace.files import Files
from classadapt.core.workspace.location import Refusal
from classadapt.core.workspace.source import Source
from classadapt.core.yaml import splices
from classadapt.core.yaml.reader import parse_yaml, read_mapping
from hypothesis import given
from hypothesis import strategies as st

SCALARS = st.none() | st.booleans() | st.integers() | st.text(max_size=8)
DATA = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
)


def parsed(text):
    return parse_yaml(Source("a.yaml", text.encode()))


def applied(edits):
    source, changes = next(iter(edits))
    return source.spliced(changes).decode()


@given(DATA, st.sampled_from([True, False, None]))
def test_values_are_pyyamls(data, flow):
    text = yaml.safe_dump(data, default_flow_style=flow)
    assert plain(parsed(text)) == yaml.safe_load(text)


@pytest.mark.parametrize(
    "text",
    [
        "a: [on, no, 010, 0x1f, 1_000, 12:30, 1.10, 1e3, ~, '7', 2020-01-02]",
        "a: 1\nb: 2\na: 3\n",
        "x: &x {a: 1, b: 2}\ny: &y {b: 3, c: 4}\nz:\n  <<: [*x, *y]\n  a: 5\n",
        "\ufeffa: |\r\n  two\r\n  lines\r\nb: !!str 3\r\n",
    ],
)
def test_corners_are_pyyamls(text):
    assert plain(parsed(text)) == yaml.safe_load(text)


@given(DATA)
def test_what_is_written_reads_back(data):
    assert yaml.safe_load(f"key: {splices.render(data)}") == {"key": data}


def test_a_python_tag_is_opaque_and_not_run(tmp_path):
    tree = parsed("a: !!python/object/apply:os.mkdir [made]\nb: !!python/tuple [1]\n")
    assert isinstance(tree.get("a"), Unknown)
    assert plain(tree.get("b")) == (1,)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: [2\n", "a.yaml:3: this is not valid YAML"),
        ("a: 1\n\tb: 2\n", "a.yaml:2"),
        ("a: *b\n", "no anchor"),
        ("a: &a [*a]\n", "inside it"),
        ("a: 1\n---\nb: 2\n", "more than one document"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
            "1,000,000 YAML nodes",
        ),
        ("[" * 200 + "]" * 200, "nested deeper"),
    ],
)
def test_bad_yaml_is_refused_with_its_line(text, message):
    with pytest.raises(Refusal, match=message):
        parsed(text)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("A:\n    X: 1  # c\nZ: 2\n", "A:\n    X: 1  # c\n    B:\n        N: 3\nZ: 2\n"),
        ("A:\r\n  B:\r\n    X: |\r\n      t\r\n\r\nZ: 2", "A:\r\n  B:\r\n    X: |\r\n      t\r\n    N: 3\r\n\r\nZ: 2"),
        ("A: {X: 1}\n", "A: {X: 1, B: {N: 3}}\n"),
        ("A: {B: {}}\n", "A: {B: {N: 3}}\n"),
        ("A:\nZ: 2\n", "A: {B: {N: 3}}\nZ: 2\n"),
        ("A:\n  B: {N: 1}\nA:\n  X: 1\n", "A:\n  B: {N: 1}\nA:\n  X: 1\n  B:\n    N: 3\n"),
        ("A:\n  B:\n    N: &n 1\n", "A:\n  B:\n    N: &n 3\n"),
        ("S: &s {N: 1}\nA:\n  B: *s\n", "S: &s {N: 1}\nA:\n  B: {<<: *s, N: 3}\n"),
        ("# only a remark", "# only a remark\nA:\n  B:\n    N: 3\n"),
    ],
)
def test_a_key_goes_inside_the_existing_block(before, after):
    document = read_mapping(Files().edited("a.yaml", before.encode()), "a.yaml")
    assert applied(splices.additions(document, ("A", "B", "N"), 3)) == after


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ("n: ['a', 'b']  # c\n", ["a", "b", "it's"], "n: ['a', 'b', 'it''s']  # c\n"),
        ("n:\n- a  # c\n- on\nz: 1\n", ["a", "on", "d"], "n:\n- a  # c\n- 'on'\n- d\nz: 1\n"),
        ("n:\n  1: a\n  2: b  # c\n", {0: "a", 1: "b"}, "n:\n  0: a\n  1: b  # c\n"),
        ("n:\n  1: b\n  0: a\n", {0: "a", 1: "b", 2: "7"}, "n:\n  1: b\n  0: a\n  2: '7'\n"),
    ],
)
def test_a_collection_is_edited_item_by_item(before, value, after):
    assert applied(splices.rewrites(descend(parsed(before), ("n",)), value)) == after


@pytest.mark.parametrize("opening", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_long_file_has_the_same_values_and_places_as_a_short_one(opening, line_end):
    """libyaml parses the long one."""
    lines = ["größe: &a [1, '二', 🐝]  # ü", "b: *a", "c: {d: no, e: 007}", "f: |", "  x", "g:", "  - \udce9 y", ""]

    def read(tail):
        value = parse_yaml(Source("a.yaml", (opening + line_end.join(lines) + tail).encode(errors="surrogateescape")))
        return plain(value), [(address, part.origin.text) for address, part in walk(value) if address]

    assert read("#" * 30_000) == read("")
