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
