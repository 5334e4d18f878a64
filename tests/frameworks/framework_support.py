"""Imports PyTorch, JAX and IPython for the tests that need them, and not while pytest collects."""

import importlib
import importlib.util
import os

import pytest


def require(name):
    """Skips the test if that package is missing, or in CI fails it. It imports nothing."""
    if importlib.util.find_spec(name) is None:
        reason = f'{name} is missing: pip install -e ".[test-frameworks]"'
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def framework(name):
    """The imported package. Call it in a fixture or a test."""
    require(name)
    return importlib.import_module(name)
