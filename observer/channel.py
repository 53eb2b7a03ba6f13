"""The observer's link to `adapt`: the orders that it was started with, and the events that it sends back."""

from __future__ import annotations

import json
import os
import time
import traceback
from typing import Any, NoReturn

ORDERS: dict[str, Any] = json.loads(os.environ.get("ADAPT_REHEARSAL", "{}"))


def send(event: str, **facts: object) -> None:
    """Append one event. A single write keeps the lines of several processes apart."""
    descriptor = os.open(ORDERS["events"], os.O_WRONLY | os.O_APPEND)
    try:
        os.write(descriptor, json.dumps({"event": event, **facts}).encode() + b"\n")
    finally:
        os.close(descriptor)


def give_up() -> NoReturn:
    """End the rehearsal on an exception of the observer's own, which must not pass for the program's."""
    send("broken", traceback=traceback.format_exc())
    os._exit(1)


def report_gap(message: str, place: object = None, matters: bool = True, is_about_data: bool = False) -> None:
    """Tell of something that was not seen, or was assumed. One that `is_about_data` is closed by a complete reading."""
    send("gap", message=message, place=place, matters=matters, is_about_data=is_about_data)


class _Progress:
    """Reports of progress, a few in a second at most. They are also the sign that the program has not hung."""

    _SECONDS_BETWEEN = 0.2

    def __init__(self) -> None:
        self._next = 0.0

    def __call__(self, what: str, done: int, total: int) -> None:
        if time.monotonic() >= self._next:
            self._next = time.monotonic() + self._SECONDS_BETWEEN
            send("progress", what=what, done=done, total=total)


report_progress = _Progress()
