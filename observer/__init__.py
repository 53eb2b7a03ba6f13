"""The part of `adapt rehearse` that runs inside the user's program.

That program may be old and lack classadapt, so this package keeps to Python 3.7, the standard library and the user's
own torch (1.1 onward). It judges nothing: it tries labels on the real loss, and tells what happened in plain events.

`loops.py` directs the work, and is the place to start reading. docs/rehearse.md describes the method.
"""
