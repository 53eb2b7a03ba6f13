"""Generated programs give the same values in our interpreter as in CPython, or Unknown, and never other values.

The programs use inputs that we cannot know and functions of a module that is not there. CPython runs each program
once for every entry of WORLDS, and what we claim to know must hold in all of them.
"""

import contextlib
import copy
import random
import re
import textwrap

import pytest
from classadapt.core.interpreter.machine.interpreter import Interpreter
from classadapt.core.interpreter.machine.objects import Raised
from classadapt.core.python.source import PythonSource
from classadapt.core.values import Const, Map, Seq
from classadapt.core.workspace.files import Files
from classadapt.core.workspace.location import Refusal

HIDDEN = """\
import random
from elsewhere import call, same, spoil
u, v, i, k, w = [random.random() for _ in range(5)]
"""
WORLDS = [
    {"u": False, "v": False, "i": 0, "k": "x", "w": []},
    {"u": True, "v": False, "i": 1, "k": "y", "w": [1]},
    {"u": False, "v": True, "i": 1, "k": "x", "w": [0, 1, 0]},
    {"u": True, "v": True, "i": 0, "k": "y", "w": [1, 0]},
]
PRELUDE = """\
import copy
class Box:
    shared = [8, 9]
    def __init__(self, items): self.items = items; self.size = 1
    def add(self, x): self.items.append(x); self.size += 1; return self
    @property
    def all(self): return self.items
class Crate(Box):
    def add(self, x): self.shared.append(x); return super().add(x + 1)
def keep(x, kept=[0, 0]): kept.append(x); return kept
def bump():
    global n
    n += 1
    return n
def counter():
    total = 0
    def step(by=1):
        nonlocal total
        total += by
        return total
    return step
n, m, s, tick = 1, 2, 'a b', counter()
a, b, c = [1, 2], [4, 3], [5, 6, 7]
d, e = {'x': 1, 'y': 2}, {'y': 3, 'x': 4}
rows, table = [a, [0, 1]], {'x': b, 'y': [2, 2]}
o, p = Box(c), Crate([3, 3])
"""
RESULT = (
    "\nresult = [n, m, s, tick(), a, b, c, d, e, rows, table, o.items, o.size, p.items, p.size, Box.shared, keep(0)]"
)


def forms(text):
    return re.split(r" {2,}\| |\n *\| ", text.strip().removeprefix("| "))


# A <name> stands for one of that name's forms. The first three of each end the recursion.
GRAMMAR = {
    "N": ["n", "m"],
    "L": ["a", "b", "c"],
    "D": ["d", "e"],
    "O": ["o", "p"],
    "key": ["'x'", "'y'", "'x'", "'y'", "<?key>"],
    "at": ["0", "1", "-1", "0", "<?at>"],
    "int": forms("""
        | 0  | 3  | <N>  | <N>  | <?int>  | (<int> + <int>)  | (<int> * 2 % 7)  | len(<list>)  | <list>[<at>]
        | <dict>[<key>]  | <dict>.get('z', <int>)  | sum(<list>)  | max(<list>)  | <obj>.size  | bump()  | tick()
        | (<int> if <test> else <int>)  | (<int> or <int>)  | <list>.count(<int>)  | len(<str>)  | len(<dict>)
        | (lambda x, y=<int>: x - y)(<int>)  | <list>.pop()  | next(iter(<list>))  | sum(x for x in <list>)
        | <dict>.setdefault('z', <int>)  | <dict>.pop('z', <int>)  | int(<test>)"""),
    "list": forms("""
        | <L>  | <L>  | [<int>, <int>]  | <L>  | <L>  | <L>  | <?list>  | rows[<at>]  | table[<key>]  | <rows>[<at>]
        | <table>[<key>]  | <table>.get(<key>)  | <obj>.items  | <obj>.all  | <obj>.shared  | <list>[::-1]  | <list>[:2]
        | list(<list>)  | <list>.copy()  | sorted(<list>)  | (<list> + <list>)[-4:]  | [*<list>, <int>][:4]
        | (<list> if <test> else <list>)  | (<list> or <list>)  | [x + 1 for x in <list> if <test>]  | keep(<int>)
        | list(<dict>.values())  | table.setdefault(<key>, <list>)  | max(<rows>, key=len)  | next(iter(<rows>))
        | list(map(abs, <list>))  | list(reversed(<list>))  | getattr(<obj>, 'items')  | (<list>, <list>)[<at>]
        | [x for row in <rows> for x in row][:4]  | (lambda: <list>)()  | (lambda *x: x[<at>])(*<rows>)"""),
    "dict": forms("""
        | <D>  | <D>  | {'x': <int>, 'y': <int>}  | <D>  | dict(<dict>, z=<int>)  | {**<dict>, <key>: <int>}  | <?dict>
        | <dict>.copy()  | (<dict> | <dict>)  | (<dict> if <test> else <dict>)  | [<dict>, <dict>][<at>]
        | {key: x + 1 for key, x in <dict>.items()}  | dict(zip('xy', <list>))  | (lambda **x: x)(**<dict>)"""),
    "rows": forms("""
        | rows  | rows  | [<list>, <list>]  | <rows>[::-1]  | list(<table>.values())  | ([<list>] * 2)  | <?rows>
        | copy.copy(<rows>)  | copy.deepcopy(<rows>)  | [row for row in <rows> if <test>]  | (<rows> + <rows>)[1:3]
        | sorted(<rows>, key=len)  | [row for _, row in enumerate(<rows>)]  | list(filter(None, <rows>))
        | [*([0, x] for x in range(70)), <list>][::-1]  | [*<rows>]  | list(<rows>)"""),
    "table": forms("""
        | table  | table  | {'x': <list>, 'y': <list>}  | dict(<table>)  | {**<table>, <key>: <list>}  | <table>.copy()
        | dict(zip('xy', <rows>))  | {key: row for key, row in <table>.items()}  | dict.fromkeys('xy', <list>)"""),
    "obj": forms("<O>  | <O>  | <O>  | Box(<list>)  | Crate(<list>)  | (o, p)[<at>]  | <obj>.add(<int>)  | <?obj>"),
    "str": forms("""
        | s  | 'x,y'  | s  | str(<int>)  | f'{<N>:02d}-{<L>}'  | <str>.upper()  | (<str> + <key>)[-9:]  | <str>[1:]
        | '-'.join(<dict>)  | <str>.replace(' ', ',').split(',')[<at>]  | ('%s_%d' % (<key>, <int>))
        | repr(<dict>)"""),
    "test": forms("""
        | <?test>  | <?test>  | n < m  | <?test>  | <int> > 2  | (not <test>)  | (<test> and <test>)  | 'z' in <dict>
        | (<test> or <test>)  | <int> in <list>  | <list> == <list>  | <list> is <list>  | 0 < <int> < <int>
        | any(x > 4 for x in <list>)  | isinstance(<obj>, Crate)  | bool(<list>)"""),
    "simple": forms("""
        | <N> = <int>  | <L> = <list>  | <list>.append(<int>)  | <list>.append(<int>)  | <list>[<at>] = <int>
        | <N> += <int>  | <L> += <list>[:2]  | <list>[<at>] += <int>  | <rows>[<at>] += [<int>]  | <L> *= 1
        | <list>[1:] = <list>[:3]  | del <list>[<at>]  | <list>.extend(<list>[:2])  | <list>.insert(<at>, <int>)
        | <list>.sort()  | <list>.reverse()  | <D> = <dict>  | <dict>[<key>] = <int>  | <dict>['z'] = <int>
        | <dict>[<key>] += <int>  | <dict>.update(<dict>)  | <D> |= <dict>  | <dict>.pop('z', 0)  | s = <str>
        | rows = <rows>  | table = <table>  | <rows>[<at>] = <list>  | <table>[<key>] = <list>  | <O> = <obj>
        | <rows>.append(<list>)  | <table>.update(y=<list>)  | <obj>.items = <list>  | <obj>.size += <int>
        | <obj>.add(<int>)  | setattr(<obj>, 'size', <int>)  | a, b = <list>, <list>  | n, *c = <list>  | <?simple>
        | a, *_ = <rows>  | [row.append(<int>) for row in <rows>[:2]]  | <test> and <list>.append(<int>)
        | a = b = <list>  | <?simple>"""),
    "block": [
        "if <test>:\n<body>",
        "if <test>:\n<body>\nelse:\n<body>",
        "for <N> in <list>[:3]:\n<loop>",
        "for <L> in <rows>[:2]:\n<loop>\nelse:\n<body>",
        "for _, <L> in list(<table>.items()):\n<loop>",
        "for _ in <?rounds>:\n<loop>",
        "for _ in <?rounds>:\n<loop>\nelse:\n<body>",
        "while tick() < 4 and <test>:\n<loop>\nelse:\n<body>",
        "try:\n<risky>\nexcept (LookupError, ValueError):\n<body>",
        "try:\n<risky>\nexcept KeyError:\n<body>\nexcept Exception:\n<body>\nelse:\n<body>\nfinally:\n<body>",
        "def f(b=<list>):\n    global n, m, s, a, c, d, e, rows, table, o, p\n<function>\n    return b\n<use>",
    ],
    "use": ["f()", "<L> = f(<list>)", "f(<list>).append(<int>)", "f(); f()", "<?use>"],
    "jump": ["if <test>: break", "if <test>: continue", "if <test>: break"],
    "raise": ["if <test>: raise KeyError", "assert <test>", "<dict>['z']", "<list>[2]", "int(<str>)"],
    "return": ["if <test>: return <list>"],
}
EXITS = {"body": None, "loop": "<jump>", "risky": "<raise>", "function": "<return>"}

# What the <?name> holes hold. Each level is harder than the one before.
KNOWN = {
    "?key": ["'y'"], "?at": ["1"], "?int": ["2"], "?list": ["<L>"], "?dict": ["<D>"], "?rows": ["rows"],
    "?obj": ["<O>"], "?test": ["True", "False"], "?simple": ["pass"], "?rounds": ["range(2)"], "?use": ["f()"],
}  # fmt: skip
CONDITIONS = KNOWN | {"?test": ["u", "v"], "?rounds": ["w"]}
KEYS = CONDITIONS | {"?key": ["k"], "?at": ["i"], "?int": ["i"]}
UNREAD = KEYS | {
    "?list": ["same(<list>)"],
    "?dict": ["same(<dict>)"],
    "?rows": ["same(<rows>)"],
    "?obj": ["same(<obj>)"],
    "?simple": ["spoil(<list>)", "spoil(<dict>)", "spoil(<rows>)", "spoil(<table>)", "spoil(<obj>)"],
    "?use": ["call(f)", "call(f).append(<int>)"],
}
LEVELS = {"known": KNOWN, "unknown-conditions": CONDITIONS, "unknown-keys": KEYS, "unread-code": UNREAD}


def generate(chance, holes):
    grammar = GRAMMAR | holes

    def expand(text, depth):
        def fill(match):
            if match[1] in EXITS:
                return body(EXITS[match[1]], depth + 1)
            options = grammar[match[1]]
            is_leaf = chance.random() < 0.2 * depth and match[1] not in ("key", "at", "use", "raise", "simple", "block")
            return expand(chance.choice(options[:3] if is_leaf else options), depth + (match[1] != "block"))

        return re.sub(r"<(\??\w+)>", fill, text)

    def statement(depth):
        return expand("<block>", depth) if chance.random() < 0.4 - 0.2 * depth else expand("<simple>", 0)

    def body(way_out, depth):
        lines = [statement(depth) for _ in range(chance.randint(1, 2))]
        if way_out and chance.random() < 0.7:
            lines.insert(chance.randint(0, len(lines)), expand(way_out, 1))
        return textwrap.indent("\n".join(lines), "    ")

    return "\n".join(statement(0) for _ in range(chance.randint(2, 6)))


def spoil(value):
    if isinstance(value, list | dict):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            value[key] = spoil(value[key])
    elif not isinstance(value, int):
        spoil(value.items)
    return value + 10 if isinstance(value, int) else value


def real_results(code):
    """One for each world in which the program runs to its end."""
    program = compile(PRELUDE + code + RESULT, "script.py", "exec")
    for world in WORLDS:
        names = {**copy.deepcopy(world), "spoil": spoil, "same": lambda value: value, "call": lambda own: own()}
        with contextlib.suppress(Exception):
            exec(program, names)
            yield names["result"]


def our_result(code):
    scope = Map()
    source = PythonSource("script.py", (HIDDEN + PRELUDE + code + RESULT).encode())
    with contextlib.suppress(Refusal, Raised):
        Interpreter(Files(), roots=["."]).run(source, scope)
    return scope.get("result")


def claims(ours, real):
    """For each thing that we claim to know, whether it is so."""
    if isinstance(ours, Const):
        yield repr(ours.value) == repr(real)
    elif isinstance(ours, Seq) and not ours.lost:
        yield type(real).__name__ == ours.kind and len(real) == len(ours.items)
        for pair in zip(ours.items, real if isinstance(real, list | tuple) else (), strict=False):
            yield from claims(*pair)
    elif isinstance(ours, Map):
        yield isinstance(real, dict) and (bool(ours.rest) or list(real) == list(ours.entries))
        for key in [*ours.entries, *real] if isinstance(real, dict) else ():
            yield from claims(ours.get(key) or Const(None), real.get(key))


def judge(code):
    """Whether all our claims hold, and the share of the results of which we know anything."""
    reals = list(real_results(code))
    ours = our_result(code) if reals else None
    if not isinstance(ours, Seq):
        return not reals, None
    known = [
        sum(1 for _ in claims(*pair)) > isinstance(pair[0], Map) for pair in zip(ours.items, reals[0], strict=True)
    ]
    return all(all(claims(ours, real)) for real in reals), sum(known) / len(known)


def shrunk(code):
    """Drops lines for as long as the fault stays."""
    lines = code.splitlines()
    for length in (4, 3, 2, 1, 2, 1):
        for start in reversed(range(len(lines))):
            shorter = lines[:start] + lines[start + length :]
            with contextlib.suppress(SyntaxError):
                lines = lines if judge("\n".join(shorter))[0] else shorter
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("level", "share"), [("known", 0.9), ("unknown-conditions", 0.7), ("unknown-keys", 0.7), ("unread-code", 0.6)]
)
def test_generated_programs_agree_with_cpython(level, share):
    shares = []
    for seed in range(150):
        code = generate(random.Random(f"{level} {seed}"), LEVELS[level])
        holds, known = judge(code)
        assert holds, f"seed {seed}:\n{shrunk(code)}"
        shares += [] if known is None else [known]
    assert len(shares) > 120, "too few programs run to their end"
    assert sum(shares) / len(shares) > share


# Corners of the language that the grammar reaches seldom or never.
CORNERS = {
    "new-key-through-an-alias": "(d if u else e)['z'] = 3",
    "new-attribute-through-an-alias": "(o if u else p).shared = [1]; a = o.shared",
    "value-stored-through-an-alias": "(table if u else {})['x'] = c; table['x'].append(9)",
    "value-given-to-unread-code": "same(rows).append(c); rows[-1].append(9)",
    "class-attribute-through-an-alias": "(o, p)[i].add(0)",
    "method-of-an-unknown-object": "class A:\n  def go(self): a.append(1)\n(A() if u else A()).go()",
    "function-by-an-unknown-key": "{'x': lambda: a.append(1), 'y': bump}[k]()",
    "default-of-a-callback": "call(lambda x=a: x.append(1))",
    "bound-method-as-a-callback": "call(a.pop)",
    "partial-as-a-callback": "from functools import partial\ncall(partial(list.pop, a))",
    "unbound-method": "list.append(a, 3); dict.update(d, z=1)",
    "global-of-a-callback": "def f():\n  global o\ncall(f); o.shared.append(1)",
    "method-called-by-a-callback": "def f():\n  global p\n  p.add(1)\ncall(f)",
    "slice-of-an-unknown-list": "(a if u else c)[1:] = []",
    "chained-comparison": "0 < i < a.pop()",
    "largest-item-is-no-copy": "max(rows).append(9)",
    "summed-lists-share-items": "sum([rows], [])[0].append(9)",
    "view-follows-its-dict": "keys = d.keys(); d['z'] = 1; n = len(keys)",
    "generator-is-lazy": "later = (x + n for x in a); n = 10; c = list(later)",
    "map-is-lazy": "later = map(abs, a); a.append(3); c = list(later)",
    "iterator-follows-its-list": "later = iter(a); a[0] = 9; n = next(later)",
    "any-stops-early": "any(bump() for _ in a)",
    "zip-shares-an-iterator": "it = iter([1, 2, 3, 4]); rows = [list(pair) for pair in zip(it, it)]",
    "enumerate-sees-changes": "for at, x in enumerate(c):\n  if at < 2: c[at + 1] = x",
    "key-function-with-effects": "max(a, key=lambda x: bump())",
    "map-over-unknown-items": "list(map(a.append, w))",
    "own-exception-class": "class E(KeyError): pass\ntry: raise E()\nexcept KeyError: n = 5\nexcept Exception: n = 6",
    "exception-raised-again": "try:\n  try: d['z']\n  except KeyError: raise\nexcept KeyError: n = 5\n"
    "except Exception: n = 6",
    "exception-swallowed": "import contextlib\nwith contextlib.suppress(KeyError):\n  if u: raise KeyError\n  n = 5",
    "finally-after-an-unknown-return": "def f():\n  try:\n    if u: return\n  finally: a.append(1)\nf()",
    "late-binding": "c = [f() for f in [lambda: x for x in a]]",
    "class-scope-is-skipped": "class A:\n  n = 7\n  def get(self): return n\nm = A().get()",
    "operator-method": "class A:\n  def __add__(self, x): a.append(x)\nA() + 1",
    "decorator": "def twice(f): return lambda: f() + f()\n@twice\ndef g(): return bump()\nm = g()",
    "set-in-place": "z = {1}; y = z; z |= {2}; n = len(y)",
    "unknown-default": "d.get(k, a); table.get(k, c).append(1)",
    "popped-if-present": "if u: d['z'] = 1\nn = d.pop('z', 7); m = len(d)",
    "order-of-keys": "z = {}\nif u: z['x'] = 1; z['y'] = 1\nelse: z['y'] = 1; z['x'] = 1\ns = ''.join(z)",
}


@pytest.mark.parametrize("name", CORNERS)
def test_corners_agree_with_cpython(name):
    assert len([*real_results(CORNERS[name])]) == len(WORLDS)
    assert judge(CORNERS[name])[0]
