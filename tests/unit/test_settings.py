"""Switches, as users write them."""

import pytest

from numba_rt.base import settings


@pytest.mark.parametrize(
    ("name", "read", "default"),
    [
        ("NUMBA_RT_BOUNDSCHECK", settings.boundscheck, True),
        ("NUMBA_RT_LIBMVEC", settings.use_libmvec, True),
    ],
)
def test_a_switch(monkeypatch, name, read, default):
    words = {"": default, "1": True, "True": True, "0": False, "0\r": False, "OFF": False}
    for text, expected in words.items():
        monkeypatch.setenv(name, text)
        assert read() is expected, text
    monkeypatch.setenv(name, "maybe")
    with pytest.raises(ValueError, match=f"{name} must be 1 or 0, not 'maybe'"):
        read()
