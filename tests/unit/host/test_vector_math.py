"""Math functions in a gang of lanes, against NumPy in a wider type."""

import numpy as np
import pytest
from ir_support import DTYPES, Vectorised

from numba_rt.backends.host.vectorise import exp_and_log, vector_math

# In units of the last place, as OpenCL has them.
BOUNDS = {"log1p": 2, "cbrt": 2, "sin": 4, "tanh": 5}
SPECIAL = [0.0, -0.0, 1.0, -1.0, -2.0, 1e-40, 1e-310, 1e30, -1e30, np.inf, -np.inf, np.nan]


def gangs(name, type_):
    body = f"""
        %p = getelementptr {type_}, ptr %a, i64 %i
        %x = load {type_}, ptr %p
        %r = call {type_} @numba_rt.math.{name}.f{DTYPES[type_][-2:]}({type_} %x)
        store {type_} %r, ptr %p
    """
    return Vectorised("ptr %a", body, width=16)


@pytest.mark.parametrize("type_", ["float", "double"])
@pytest.mark.parametrize("name", [*exp_and_log.FUNCTIONS, "cbrt", "sin", "tanh"])
def test_a_function_is_within_its_bound(name, type_):
    sizes = np.geomspace(1e-9, 1100, 1000)
    x = np.array([*SPECIAL, *sizes, *-sizes, *np.linspace(0.5, 2, 36)], DTYPES[type_])
    gangs(name, type_).launch(len(x), got := x.copy())
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(x.astype(np.longdouble))
        rounded = exact.astype(x.dtype)
    is_plain = np.isfinite(rounded) & (exact != 0)
    errors = abs(got[is_plain] - exact[is_plain]) / np.spacing(abs(rounded[is_plain]))
    assert errors.max() <= BOUNDS.get(name, 3)
    assert list(map(str, got[~is_plain])) == list(map(str, rounded[~is_plain]))


def test_our_own_functions_call_no_library():
    calls = [line for line in gangs("exp", "float").text().splitlines() if " call " in line]
    assert calls and all("@llvm." in line for line in calls)


def test_without_libmvec_the_lanes_take_turns(monkeypatch):
    monkeypatch.setattr(vector_math, "library_symbols", dict)
    kernel, x = gangs("sin", "float"), np.arange(16, dtype=np.float32)
    assert "call float @sinf(float" in kernel.text()
    kernel.run(0, got := x.copy(), lanes=0xFF)
    np.testing.assert_allclose(got, [*np.sin(x[:8]), *x[8:]], rtol=1e-6)
