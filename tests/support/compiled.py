"""The mark of tests that need the compiled part. With `CI` set they are not skipped, and so fail without it."""

import os

import pytest
from classadapt.core.readers.compiled import IS_BUILT

needs_compiled_part = pytest.mark.skipif(
    not IS_BUILT and not os.environ.get("CI"), reason="the package was installed without a C compiler"
)
