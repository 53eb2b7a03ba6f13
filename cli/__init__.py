"""The `adapt` command: arguments in, text out."""

import atexit
import gc

# Young objects are cheap to collect while the CPU's cache holds them. Old ones, such as syntax trees, mostly stay.
gc.set_threshold(4_000, 300, 1_000)
atexit.register(gc.freeze)
