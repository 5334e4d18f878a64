"""The C extension. Everything else is declared in pyproject.toml."""

import os
import sysconfig
from glob import glob

from setuptools import Extension, setup

# A launch passes through many small files, and inlining across them takes a tenth off its time.
# Clang would need a linker that may be missing.
IS_GCC = "gcc" in os.environ.get("CC", sysconfig.get_config_var("CC"))
SPEED = ["-flto=auto", "-fno-plt"] if IS_GCC else []

setup(
    ext_modules=[
        Extension(
            "numba_rt._core",
            sources=sorted(glob("csrc/**/*.c", recursive=True)),
            include_dirs=["csrc", "numba_rt/include"],
            depends=sorted(glob("csrc/**/*.h", recursive=True) + glob("numba_rt/include/*.h")),
            extra_compile_args=["-std=c11", "-O2", "-fvisibility=hidden", "-pthread", *SPEED],
            extra_link_args=["-O2", "-pthread", *SPEED],
            libraries=["dl"],
        )
    ]
)
