"""The `adapt` command: arguments in, text out."""

import atexit
import gc

# Start-up and reading make many objects and little garbage, so frequent collections only cost time.
gc.set_threshold(100_000, 20, 20)
atexit.register(gc.freeze)
