"""The interpreter gives CPython's value, or Unknown, and never another value."""

import sys
import textwrap

import pytest
from classadapt.core.interpreter.machine.interpreter import Interpreter
from classadapt.core.python.source import PythonSource
from classadapt.core.values import Map, Outside, UnknownValueError, plain
from classadapt.core.workspace.files import Files
from classadapt.core.workspace.location import Refusal
from hypothesis import given, settings
from hypothesis import strategies as st
from projects import write

UNKNOWN = object()


def traced_result(code, argv=()):
    machine, scope = Interpreter(Files(), roots=["."]), Map()
    machine.argv = ["script.py", *argv]
    machine.run(PythonSource("script.py", textwrap.dedent(code).encode()), scope)
    return scope.get("result")


def read(code, argv=()):
    try:
        return plain(traced_result(code, argv))
    except UnknownValueError:
        return UNKNOWN


def run(code, **names):
    exec(textwrap.dedent(code), names)
    return names["result"]


FOLLOWED = [
    "result = (1 + 2 * 3, 7 // 2, -2 ** 2, 1 / 4, not 0, 1 < 2 < 2, 'a' in 'abc', None is None)",
    "result = f'{3:03d}-{\"x\"!r}' + '%s_%d' % ('a', 1) + '{}{n}'.format(1, n=2) + '-'.join(map(str, range(3)))",
    "a, *b, c = 'w x y z'.split(); result = [a, b[::-1], c, *b]",
    "result = {k: [i for i in range(v) if i] for k, v in zip('ab', (2, 3))}",
    "d = dict(a=1); e = {**d, 'b': 2}; d.update(c=3); d.setdefault('z', []).append(d.pop('a')); result = d, e",
    "a = [3, 1]; b = a; b += [2]; b.sort(reverse=True); del a[0]; result = a, sorted({'b', 'a'}), len(set('aab'))",
    "def f(a, b=2, *c, d, **e):\n  return a, b, c, d, e\nresult = f(1, d=4), f(1, 2, 3, d=4, x=5)",
    "def f():\n  n = 0\n  def g():\n    nonlocal n\n    n += 1\n  g(); g()\n  return n\nresult = f()",
    "n = 1\ndef f():\n  global n\n  n = 2\nf(); result = n",
    "result = []\nfor i in range(9):\n  if i == 1: continue\n  if i == 3: break\n  result.append(i)\n"
    "else:\n  result = 0",
    "n = 0\nwhile n < 5:\n  n += 2\nresult = n",
    "try:\n  result = {}['x']\nexcept KeyError:\n  result = 1\nfinally:\n  result += 1",
    "class A:\n  n = 1\n  def __init__(s, k): s.k = k\n  @property\n  def m(s): return s.k + s.n\n"
    "class B(A):\n  n = 5\n  def __init__(s): super().__init__(2)\n  @classmethod\n  def c(k): return k.n\n"
    "result = B().m, B.c(), isinstance(B(), A)",
    "from dataclasses import dataclass\n@dataclass\nclass S:\n  a: int = 1\n  b: int = 2\n"
    "result = S(b=3).b, S(5).a, S().b",
    "import copy\na = {'x': [1]}; b = copy.deepcopy(a); c = copy.copy(a); a['x'].append(2); result = b, c",
    "import os.path as p\nfrom pathlib import Path\n"
    "result = p.join('a', 'b'), str(Path('a/b.c').parent / 'd'), Path('x.y').stem",
    "i = iter([1, 2, 3]); next(i); result = list(i), list(i), any(x > 1 for x in (1, 2)), max(3, 4), sum([1, 2])",
    "from collections import namedtuple\nP = namedtuple('P', 'a, b')\np = P(1, b=2); result = p.b, p[0], len(p)",
    "result = [y for x in (1, 2) if (y := x * 2) > 2], y, (lambda v=3: v)(), dict(enumerate('ab', 1))",
]


@pytest.mark.parametrize("code", FOLLOWED)
def test_equals_cpython(code):
    assert repr(read(code)) == repr(run(code))


MYSTERY = "import random\nu = random.random()\n"
LOST = [
    "result = 1\nif u: result = 2",
    "result = [1]\nfor _ in u: result.append(2)",
    "a = 1; b = 1; result = 1\nwhile u:\n  result = b; b = a; a = 2",
    "a = {'n': 1}; b = {'n': 1}; (a if u else b)['n'] = 2; result = a['n']",
    "result = {'n': 1}\nresult[u] = 2",
    "def f():\n  if u: return 1\n  return 2\nresult = f()",
    "d = {'n': 1}\ndef f():\n  if u: return\n  d['n'] = 2\nf(); result = d['n']",
    "from nowhere import tweak\nd = {'n': [1]}; tweak(d); result = d['n']",
    "result = [1, 2]; random.shuffle(result)",
    "result = 1\ntry:\n  result = 2; random.seed(); result = 1\nexcept ValueError:\n  pass",
    "result = list({'a', 'b'})",
    "result = 1\nexec('result = 2')",
    "result = [1]\ndef g():\n  result.append(2)\n  yield\nlist(g())",
    "result = 1\nmatch u:\n  case 0: result = 2",
    "result = 0\nwhile True: result += 1",
    "result = [0] * 10**12",
    "result = 9 ** 9 ** 9",
    "result = 'x'.ljust(10**12)",
    "result = f'{1:999999999999}'",
    "def f(n): return f(n + 1)\nresult = f(0)",
    "result = [1]\nfor _ in range(60): result = [result, result]",
    "result = 'x'\nfor _ in range(60): result += result",
]


@pytest.mark.parametrize("code", LOST)
def test_what_cannot_be_known_is_unknown(code):
    assert read(MYSTERY + code) is UNKNOWN


KEPT = [
    ("d = {'n': 1, 'm': 1}\nif u: d['m'] = 2\nresult = d['n']", 1),
    ("result = 3 if u else 3", 3),
    ("result = 1\nif u: raise SystemExit\nresult = 2", 2),
    ("import logging\nd = {'n': 1}; logging.getLogger().info(d); print(d); result = d['n']", 1),
    ("while True: pass\nresult = 4", 4),
    ("result = dict(u, n=2)['n']", 2),
]


@pytest.mark.parametrize(("code", "expected"), KEPT)
def test_unknown_spreads_only_to_what_depends_on_it(code, expected):
    assert read(MYSTERY + code) == expected


def test_exponential_branching_is_refused_by_name():
    with pytest.raises(Refusal, match="limit"):
        read(MYSTERY + "".join(f"{' ' * n}for x{n} in range(99):\n" for n in range(30)) + " " * 30 + "result = u")


def test_modules_and_small_files_are_read_and_nothing_is_written(tmp_path):
    write(tmp_path, {"pkg/__init__.py": "", "pkg/a.py": "from .b import N\nM = N + 1", "pkg/b.py": "N = 2"})
    write(tmp_path, {"names.txt": "cat\r\ndog\r\n", "s.json": '{"n": 3}', "s.yaml": "n: 4"})
    code = """
        import json, yaml, os, pkg.a
        open('made.txt', 'w').write('x'); os.system('touch ran.txt')
        with open('names.txt') as f:
            names = [line.strip() for line in f]
        result = pkg.a.M, names, json.load(open('s.json'))['n'], yaml.safe_load(open('s.yaml'))['n']
    """
    assert read(code) == (3, ["cat", "dog"], 3, 4)
    assert not (tmp_path / "made.txt").exists()
    assert not (tmp_path / "ran.txt").exists()


ARGPARSE = """
    import argparse
    p = argparse.ArgumentParser()
    p.add_argument('config'); p.add_argument('-n', '--num-classes', type=int, default='7')
    p.add_argument('--amp', action='store_true'); p.add_argument('--names', nargs='+', dest='classes')
    result = vars(p.parse_args())
"""


def test_argparse():
    assert read(ARGPARSE, ["c.py"]) == {"config": "c.py", "num_classes": 7, "amp": False, "classes": None}
    given_all = ["--other", "--amp", "c.py", "-n", "3", "--names", "a", "b"]
    assert read(ARGPARSE, given_all) == {"config": "c.py", "num_classes": 3, "amp": True, "classes": ["a", "b"]}
    assert traced_result(ARGPARSE, given_all).get("num_classes").origin == Outside("--num-classes")
    assert read(ARGPARSE) is UNKNOWN


def test_a_value_remembers_where_it_was_written():
    value = traced_result("é = 'ü'; N = 19\nresult = dict(n=N)['n']")
    assert (value.origin.text, value.origin.locate().line, value.variable) == ("19", 1, "N")


NAMES = st.sampled_from("abc")
ATOMS = st.one_of(NAMES, st.sampled_from(["0", "1", "2", "u", "v", "[1]", "[]", "{'k': 1}", "f(a)", "None"]))
FORMS = ["({} + {})", "[{}, {}]", "({} or {})", "({} if u else {})", "{}[{}]", "dict(k={}, j={})", "({} == {})"]
FORMS += ["({} and {})", "[{1} for _ in {0}]", "({}, {})", "({} in {})", "(len({}) * {})", "{}.get('k', {})"]
EXPRESSIONS = st.recursive(
    ATOMS, lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner.map("({})".format), inner), max_leaves=3
)
SIMPLE = ["{0} = {1}", "{0} += {1}", "{0}.append({1})", "{0}[0] = {1}", "{0}['k'] = {1}", "{0}.update(j={1})", "f({1})"]
SIMPLE += ["{0}.pop()", "{0}, b = {1}", "for _ in range(2):\n    if {1}: break\n    {0} = 2"]
COMPOUND = ["if {}:\n{}\nelse:\n{}", "for c in {}:\n{}\nelse:\n{}", "try:\n    {}\n{}\nexcept Exception:\n{}"]


def blocks(statements):
    return st.lists(statements, min_size=1, max_size=3).map(lambda lines: textwrap.indent("\n".join(lines), "    "))


STATEMENTS = st.recursive(
    st.builds(str.format, st.sampled_from(SIMPLE), NAMES, EXPRESSIONS),
    lambda inner: st.builds(str.format, st.sampled_from(COMPOUND), EXPRESSIONS, blocks(inner), blocks(inner)),
    max_leaves=4,
)
PRELUDE = "a = [1]; b = {'k': a}; c = 1\ndef f(x):\n    if u: return x\n    b['j'] = 0\n    return 1\n"


def agrees(ours, real):
    if isinstance(ours, list | tuple):
        return type(ours) is type(real) and len(ours) == len(real) and all(map(agrees, ours, real))
    if isinstance(ours, dict):  # a key with an unknown value may also be absent
        return isinstance(real, dict) and all(agrees(item, real.get(key)) for key, item in ours.items())
    return ours is UNKNOWN or repr(ours) == repr(real)


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(st.lists(STATEMENTS, min_size=1, max_size=3))
def test_generated_programs_never_give_another_value(statements):
    body = "\n".join(statements)
    code = PRELUDE + body + "\nresult = [a, b, c]"
    try:
        ours = plain(
            traced_result("import random\nu, v = random.random(), random.random()\n" + code), lambda _: UNKNOWN
        )
    except UnknownValueError:
        return
    for u, v in ((0, []), (1, [5, 6]), ([], 1), ([[7]], {"k": 2})):
        try:
            real = run_bounded(code, u=u, v=v)
        except Exception:
            continue
        assert agrees(ours, real), code


def run_bounded(code, **names):
    """A loop that feeds its own list would never end."""

    budget = iter(range(2000))

    def tracer(frame, event, argument):
        if next(budget, None) is None:
            raise KeyboardInterrupt
        return tracer

    previous = sys.gettrace()
    sys.settrace(tracer)
    try:
        return run(code, **names)
    except KeyboardInterrupt:
        raise TimeoutError from None
    finally:
        sys.settrace(previous)
