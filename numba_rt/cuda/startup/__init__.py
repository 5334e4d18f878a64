"""`python -m numba_rt cuda`: Python again, with this folder's `sitecustomize` on its path."""

import os
import sys
from typing import NoReturn

_DEAF_OPTIONS = "EIS"  # with these Python ignores PYTHONPATH or sitecustomize
_OPTIONS_WITH_VALUES = "WX"
_LAST_OPTIONS = "cm"


def _own_options(words: list[str]) -> tuple[list[str], str]:
    """The words of a command line of Python's that precede its program, and their letters."""
    options, letters, remaining = [], "", iter(words)
    for word in remaining:
        if not word.startswith("-") or word in ("-", "--"):
            break
        if word.startswith("--"):
            options += [word, next(remaining, "")] if word.startswith("--check") else [word]
            continue
        flags = word[1:]
        end = next(
            (i for i, c in enumerate(flags) if c in _OPTIONS_WITH_VALUES + _LAST_OPTIONS), None
        )
        letters += flags[:end]
        if end is not None and flags[end] in _LAST_OPTIONS:
            return options + [f"-{flags[:end]}"] * bool(end), letters
        options += [word, next(remaining, "")] if end == len(flags) - 1 else [word]
    return options, letters


def run_python(arguments: list[str]) -> NoReturn:
    """Become `python *arguments`, with this interpreter's options and `numba.cuda` redirected."""
    command = [*_own_options(sys.orig_argv[1:])[0], *arguments]
    if deaf := set(_own_options(command)[1]) & set(_DEAF_OPTIONS):
        raise ValueError(
            f"with -{min(deaf)}, Python would not load what redirects numba.cuda: leave it out, or "
            "call numba_rt.cuda.install() in the program"
        )
    path = os.pathsep.join(filter(None, [os.path.dirname(__file__), os.getenv("PYTHONPATH")]))
    os.execve(sys.executable, [sys.executable, *command], os.environ | {"PYTHONPATH": path})
