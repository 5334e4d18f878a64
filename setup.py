"""The C extension. Everything else is declared in pyproject.toml."""

from glob import glob

from setuptools import Extension, setup

setup(
    ext_modules=[
        Extension(
            "numba_rt._core",
            sources=sorted(glob("csrc/**/*.c", recursive=True)),
            include_dirs=["csrc", "numba_rt/include"],
            depends=sorted(glob("csrc/**/*.h", recursive=True) + glob("numba_rt/include/*.h")),
            extra_compile_args=["-std=c11", "-O2", "-fvisibility=hidden", "-pthread"],
            extra_link_args=["-pthread"],
            libraries=["dl"],
        )
    ]
)
