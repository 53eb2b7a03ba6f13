"""Builds the optional compiled part. If that fails, as without a compiler, the package is installed without it."""

import sysconfig
from glob import glob

from setuptools import Extension, setup

# One wheel serves every Python from 3.10 on, except the free-threaded ones, which have no stable ABI.
IS_STABLE = not sysconfig.get_config_var("Py_GIL_DISABLED")

setup(
    ext_modules=[
        Extension(
            "classadapt.core.readers.compiled.kernels",
            ["core/readers/compiled/kernels.c"],
            depends=sorted(glob("core/readers/compiled/*.h")),
            define_macros=[("Py_LIMITED_API", "0x030A0000")] if IS_STABLE else [],
            py_limited_api=IS_STABLE,
            optional=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp310"}} if IS_STABLE else {},
)
