"""`minibatch.py`, through which the pickle's labels reach the loss."""

from __future__ import annotations

import os

from ...core.adapter import Request
from ...core.interpreter.modelling import Function, Library, Native, allowing_any
from ...core.interpreter.program import Program
from ...core.values import Entry, Map, Seq, Symbol, Unknown, descend
from ...core.workspace.location import Refusal, display_path
from .arrays import ArrayHistory, LabelArray, Segments, numpy_library


def label_shift(request: Request, root: str) -> int | Unknown:
    """What the checkout's `get_minibatch` adds to each label."""
    path, trace = os.path.join(root, "lib", "roi_data_layer", "minibatch.py"), ArrayHistory()
    if not os.path.isfile(path):
        return 0
    program = Program(request, [Library(("model", "roi_data_layer")), numpy_library(trace)], path)
    machine = program.machine
    window = Map({"gt_classes": Entry(LabelArray(trace))})
    window.rest = Symbol("pickle.load()")
    try:
        program.run([])
        function = program.scope.get("get_minibatch")
        if not isinstance(function, Function):
            return Unknown(f"{display_path(path)} has no get_minibatch")
        program.scope.entries["_get_video_blob"] = Entry(
            Native(allowing_any(lambda call: Symbol("numpy.ndarray()", call.span)))
        )
        blobs = machine.tentatively(lambda: machine.outside_call().invoke(function, Seq([window])))
    except Refusal as refusal:
        return Unknown(str(refusal))
    windows = descend(blobs, ("gt_windows",)) if isinstance(blobs, Map) else None
    labels = windows.labels if isinstance(windows, Segments) else None
    if isinstance(labels, LabelArray) and (not trace.is_zero_dropped if labels.offset else trace.changed_at is None):
        return labels.offset
    return Unknown("get_minibatch changes them, and adapt cannot work out how", trace.changed_at or function.origin)
