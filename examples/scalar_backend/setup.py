"""The C half. It is a plain shared library, which Python never imports."""

from setuptools import Extension, setup

import numba_rt

library = Extension("scalar_backend.library", ["scalar.c"], include_dirs=[numba_rt.get_include()])
setup(ext_modules=[library])
