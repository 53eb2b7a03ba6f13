"""Code that changes a value by a roundabout way. The interpreter may say Unknown, but no other number than CPython."""

import subprocess
import sys

import pytest
from classadapt.core.adapter import Request
from classadapt.core.interpreter.program import Program
from classadapt.core.values import Const
from classadapt.core.workspace.environment import Environment
from classadapt.core.workspace.files import Files
from projects import write

UNSURE = "import socket\nunsure = socket.has_ipv6 == 'never'\n"  # False, but not known to the reader
PATCH = {"cfg.py": "N = 2", "patch.py": "import cfg\ncfg.N = 5"}
BIG = "def big():\n    global N\n    N = 5\n"
# Each sets N. A second item holds its other files.
PROGRAMS = {
    "callback given to a library": (
        "from concurrent.futures import ThreadPoolExecutor\nnames = []\ndef add(x): names.append(x)\n"
        "with ThreadPoolExecutor() as pool: pool.map(add, 'abc')\nN = len(names)",
    ),
    "callback given to re.sub": (
        "import re\nnames = []\nre.sub('[a-z]', lambda m: names.append(m[0]) or '', 'abc')\nN = len(names)",
    ),
    "two library functions in unknown branches": (UNSURE + "pick = min if unsure else max\nN = pick(2, 5)",),
    "import under an unknown branch": (UNSURE + "import cfg\nif unsure:\n    import patch\nN = cfg.N", PATCH),
    "function called inside match": (f"N = 2\n{BIG}match 'b':\n    case 'b': big()",),
    "star import of an unsure module": (
        "N = 2\nfrom local import *",
        {"local.py": UNSURE + "if not unsure:\n    N = 5"},
    ),
    "star import found only at run time": (
        "import os, site\nsite.addsitedir(os.path.abspath('x'))\nN = 2\nfrom local import *",
        {"x/local.py": "N = 5"},
    ),
    "exec of a settings file": ("N = 2\nexec(open('other.py').read())", {"other.py": "N = 5"}),
    "globals().update": ("N = 2\nglobals().update(N=5)",),
    "setattr on the own module": ("import sys\nN = 2\nsetattr(sys.modules[__name__], 'N', 5)",),
    "importlib of a patch": ("import cfg, importlib\nimportlib.import_module('patch')\nN = cfg.N", PATCH),
    "parse_args into a namespace": (
        "import argparse\nclass C: n = 2\nc = C()\np = argparse.ArgumentParser()\np.add_argument('--n', type=int)\n"
        "p.parse_args(['--n', '5'], namespace=c)\nN = c.n",
    ),
    "contextmanager": (
        f"from contextlib import contextmanager\nN = 2\n@contextmanager\n{BIG}    yield\nwith big(): pass",
    ),
    "lru_cache": (
        "from functools import lru_cache\nseen = []\n@lru_cache\ndef note(x): seen.append(x)\n"
        "note('a'); note('a'); note('b')\nN = len(seen)",
    ),
    "__init_subclass__": (
        "ALL = []\nclass A:\n    def __init_subclass__(cls): ALL.append(cls)\nclass B(A): pass\nclass C(A): pass\n"
        "N = len(ALL)",
    ),
    "functools.partial": (
        "from functools import partial\nc = {'n': 2}\ndef put(d, v): d['n'] = v\npartial(put, c)(5)\nN = c['n']",
    ),
    "thread": (f"import threading\nN = 2\n{BIG}t = threading.Thread(target=big)\nt.start(); t.join()",),
    "key of sorted": ("seen = []\nsorted('abc', key=lambda x: seen.append(x) or 0)\nN = len(seen)",),
    "own context manager": (
        "class Big:\n    def __enter__(self): C['n'] = 5\n    def __exit__(self, *error): C['n'] += 1\n"
        "C = {'n': 2}\nwith Big(): pass\nN = C['n']",
    ),
    "property setter": (
        "class C:\n    @property\n    def n(self): return self._n\n"
        "    @n.setter\n    def n(self, value): self._n = value + 1\nc = C()\nc.n = 2\nN = c.n",
    ),
    "__setattr__": (
        "class C:\n    def __setattr__(self, name, value): self.__dict__[name] = value + 1\nc = C()\nc.n = 2\nN = c.n",
    ),
    "property by call": (
        "class C:\n    def get(self): return self._n\n    def put(self, value): self._n = value + 1\n"
        "    n = property(get, put)\nc = C()\nc.n = 2\nN = c.n",
    ),
    "descriptor": (
        "class D:\n    def __get__(self, obj, cls): return obj._n\n    def __set__(self, obj, v): obj._n = v + 1\n"
        "class C: n = D()\nc = C()\nc.n = 2\nN = c.n",
    ),
    "__getattribute__": ("class C:\n    n = 2\n    def __getattribute__(self, name): return 5\nN = C().n",),
    "__setattr__ that sets a global": (
        "N = 2\nclass C:\n    def __setattr__(self, name, value):\n        global N\n        N = value\nC().n = 5",
    ),
    "__iadd__": ("L = [1]\nclass C:\n    def __iadd__(self, x): L.append(x)\nc = C()\nc += 1\nN = len(L)",),
    "__add__": ("L = [1]\nclass C:\n    def __add__(self, x): L.append(x)\nC() + 1\nN = len(L)",),
    "__bool__": ("class C:\n    def __bool__(self): return False\nN = 2 if C() else 5",),
    "__len__ as truth": ("class C:\n    def __len__(self): return 0\nN = 2 if C() else 5",),
    "__eq__": ("class C:\n    def __eq__(self, other): return True\nN = 5 if C() == C() else 2",),
    "__contains__": ("class C:\n    def __contains__(self, x): return True\nN = 5 if 1 in C() else 2",),
    "__missing__": ("class D(dict):\n    def __missing__(self, key): return 5\nd = D()\ntry: N = d[1]\nexcept: N = 2",),
    "__iter__ that counts": (
        "L = []\nclass C:\n    def __iter__(self):\n        L.append(1)\n        return iter([1])\n"
        "for _ in C(): pass\nN = len(L)",
    ),
    "__exit__ that swallows": (
        "class C:\n    def __enter__(self): pass\n    def __exit__(self, *error): return True\n"
        "N = 2\ntry:\n    with C(): raise ValueError\n    N = 5\nexcept ValueError: pass",
    ),
    "suppress": (
        "from contextlib import suppress\nN = 2\ntry:\n    with suppress(KeyError): {}[1]\n    N = 5\n"
        "except KeyError: pass",
    ),
    "own decorator": ("def plus(f): return lambda: f() + 1\n@plus\ndef n(): return 2\nN = n()",),
    "singledispatch": (
        "from functools import singledispatch\n@singledispatch\ndef n(x): return 2\n"
        "@n.register\ndef _(x: str): return 5\nN = n('a')",
    ),
    "class decorator": ("def five(cls):\n    cls.n = 5\n    return cls\n@five\nclass C: n = 2\nN = C.n",),
    "metaclass call": (
        "class M(type):\n    def __call__(cls): return [1] * 5\nclass C(metaclass=M):\n"
        "    def __len__(self): return 2\nN = len(C())",
    ),
    "coroutine": ("import asyncio\nN = 2\nasync def big():\n    global N\n    N = 5\nasyncio.run(big())",),
    "operator.iadd": ("import operator\nL = [1]\noperator.iadd(L, [2])\nN = len(L)",),
    "methodcaller": ("import operator\nL = [1]\noperator.methodcaller('append', 2)(L)\nN = len(L)",),
    "unbound method": ("L = [1]\nlist.append(L, 2)\nN = len(L)",),
    "bound method kept": ("L = [1]\nadd = L.append\nlist(map(add, 'ab'))\nN = len(L)",),
    "getattr of a method": ("L = [1]\ngetattr(L, 'app' + 'end')(2)\nN = len(L)",),
    "ChainMap": ("from collections import ChainMap\nd = {'n': 2}\nChainMap(d)['n'] = 5\nN = d['n']",),
    "mock.patch": ("import cfg\nfrom unittest import mock\nmock.patch('cfg.N', 5).start()\nN = cfg.N", PATCH),
    "mock.patch.object": (
        "import cfg, unittest.mock as m\nm.patch.object(cfg, 'N', 5).start()\nN = cfg.N",
        PATCH,
    ),
    "module given to code that is not found": (
        "import cfg, os, site\nsite.addsitedir(os.path.abspath('x'))\nimport far\nfar.tweak(cfg)\nN = cfg.N",
        {**PATCH, "x/far.py": "def tweak(module): module.N = 5"},
    ),
    "runpy": ("import cfg, runpy\nrunpy.run_path('patch.py')\nN = cfg.N", PATCH),
    "__import__": ("import cfg\n__import__('patch')\nN = cfg.N", PATCH),
    "eval": ("L = [1]\neval('L.append(2)')\nN = len(L)",),
    "environment": ("import os\nos.environ['N'] = '2'\nos.environ.update(N='5')\nN = int(os.environ['N'])",),
    "sys.argv": (
        "import argparse, sys\nsys.argv += ['--n', '5']\np = argparse.ArgumentParser()\n"
        "p.add_argument('--n', type=int, default=2)\nN = p.parse_args().n",
    ),
    "set_defaults": (
        "import argparse\np = argparse.ArgumentParser()\np.add_argument('--n', default=2)\np.set_defaults(n=5)\n"
        "N = p.parse_args([]).n",
    ),
    "own action": (
        "import argparse\nclass A(argparse.Action):\n    def __call__(self, p, space, *rest): space.n = 5\n"
        "p = argparse.ArgumentParser()\np.add_argument('--n', default=2)\np.add_argument('--big', action=A, nargs=0)\n"
        "N = p.parse_args(['--big']).n",
    ),
    "__defaults__": ("def n(x=2): return x\nn.__defaults__ = (5,)\nN = n()",),
    "__class__": ("class A: n = 2\nclass B: n = 5\na = A()\na.__class__ = B\nN = a.n",),
    "__dict__ replaced": ("class C: n = 2\nc = C()\nc.__dict__ = {'n': 5}\nN = c.n",),
    "object.__setattr__": ("class C: n = 2\nc = C()\nobject.__setattr__(c, 'n', 5)\nN = c.n",),
    "dataclasses.replace": (
        "import dataclasses\n@dataclasses.dataclass\nclass C: n: int = 2\nN = dataclasses.replace(C(), n=5).n",
    ),
    "builtin replaced": ("import builtins\nbuiltins.abs = lambda x: 5\nN = abs(2)",),
    "late binding": ("fs = [lambda: i for i in range(6)]\nN = fs[2]()",),
    "mutable default": ("def add(x, seen=[]):\n    seen.append(x)\n    return len(seen)\nadd(1)\nN = add(2)",),
    "finally returns": ("def n():\n    try: return 2\n    finally: return 5\nN = n()",),
    "locals": ("N = 2\nlocals()['N'] = 5",),
    "vars of an object": ("class C: pass\nc = C()\nc.n = 2\nvars(c)['n'] = 5\nN = c.n",),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_value_is_cpython_s_or_unknown(name):
    code, *others = PROGRAMS[name]
    write(".", {"main.py": code + "\n", **dict(*others)})
    command = [sys.executable, "-B", "-c", "import main; print(main.N)"]
    real = int(subprocess.run(command, capture_output=True, check=True).stdout)
    program = Program(Request("main.py", (), Environment(), Files()), ())
    program.run(())
    ours = program.scope.get("N")
    assert not isinstance(ours, Const) or ours.value == real
