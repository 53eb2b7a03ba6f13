"""Library records, alone and combined, through the interpreter's front door."""

from dataclasses import dataclass, field

import pytest
from classadapt.core.adapter import Request
from classadapt.core.interpreter.modelling import Library
from classadapt.core.interpreter.program import Program
from classadapt.core.values import Const, Unknown, plain
from classadapt.core.workspace.environment import Environment
from classadapt.core.workspace.files import Files
from projects import write


def read(code, *libraries, **files):
    write(".", {"train.py": code, **{f"{name}.py": text for name, text in files.items()}})
    program = Program(Request("train.py", (), Environment(), Files()), libraries)
    program.run(())
    return program


def giving(value):
    return lambda call: Const(value)


def test_the_models_of_two_libraries_work_together_and_the_later_wins():
    first = Library(["one"], {"one.size": giving(1), "one.depth": giving(10)})
    second = Library(["two"], {"two.*.size": giving(100), "one.depth": giving(20)})
    program = read("import one, two.inner\nx = one.size() + one.depth() + two.inner.size()", first, second)
    assert plain(program.scope.get("x")) == 121


def test_a_resolver_that_gives_none_leaves_the_name_to_an_earlier_one():
    first = Library(["lib"], resolve=lambda name: Const(1) if name in ("lib.A", "lib.B") else None)
    second = Library(["lib"], resolve=lambda name: Const(2) if name == "lib.B" else None)
    assert plain(read("import lib\nx = [lib.A, lib.B]", first, second).scope.get("x")) == [1, 2]


def test_every_observer_sees_every_call():
    seen = []

    def observer(name):
        return lambda dispatch: lambda callee, call: seen.append(name) or dispatch(callee, call)

    program = read("x = len([1, 2])", Library(observe=observer("a")), Library(observe=observer("b")))
    assert (sorted(seen), plain(program.scope.get("x"))) == (["a", "b"], 2)


def test_the_source_of_a_library_s_package_is_not_read():
    code = "import lib\nx = lib.SIZE"
    assert plain(read(code, lib="SIZE = 3").scope.get("x")) == 3
    assert isinstance(read(code, Library(["lib"]), lib="SIZE = 3").scope.get("x"), Unknown)


def test_models_share_typed_state_within_one_reading():
    @dataclass
    class Seen:
        sizes: list = field(default_factory=list)

    def note(call):
        call.machine.state(Seen).sizes.append(call.plain(0, "size"))
        return Const(None)

    libraries = Library(["one"], {"one.note": note}), Library(["two"], {"two.note": note})
    for _ in range(2):
        assert read("import one, two\none.note(1)\ntwo.note(size=2)", *libraries).machine.state(Seen).sizes == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "is_known"),
    [("1", True), ("1, step=2", True), ("1, verbose=True", True), ("1, other=None", True), ("1, other=2", False)],
)
def test_an_argument_that_a_model_neither_reads_nor_allows_makes_its_result_unknown(arguments, is_known):
    def shift(call):
        call.allow("verbose")
        return Const(call.plain(0, "value") + call.plain(1, "step", 1))

    program = read(f"import lib\nx = lib.shift({arguments})", Library(["lib"], {"lib.shift": shift}))
    assert isinstance(program.scope.get("x"), Const) == is_known


def test_such_an_argument_of_a_call_without_a_result_leaves_a_gap_at_its_line():
    program = read(
        "import lib\nlib.train(1)\nlib.train(1, relabel=True)", Library(["lib"], {"lib.train": giving(None)})
    )
    (gap,) = program.remarks(has_trained=True)
    assert ("relabel" in gap.message, gap.locations[0].line) == (True, 3)
