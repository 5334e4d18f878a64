"""Classes, functions and constants as arguments: no stale code, in this process or a later one."""

import dataclasses
from typing import NamedTuple

import numba
import numpy as np
import pytest

import numba_rt as rt

GAIN = 2


def value_of(kernel, *args):
    out = np.zeros(1)
    kernel[1](*args, out)
    return out[0]


def test_a_changed_class_is_compiled_again(monkeypatch):
    class Base:
        def offset(self):
            return GAIN

    @dataclasses.dataclass
    class Scale(Base):
        by: float
        UNIT = 1

        @property
        def value(self):
            return self.by * self.UNIT + self.offset()

    class Pair(NamedTuple):
        a: int

    def use(item, scale, pair, out):
        out[0] = scale.value + (pair + pair)[0]

    def loop(scale, pair, out):
        for i in rt.prange(1):
            out[i] = scale.value + (pair + pair)[0]

    kernel, function = rt.kernel(use), rt.dpjit(loop)

    def check():
        arguments, out = (Scale(10.0), Pair(100)), np.zeros(1)
        function(*arguments, out)
        expected = arguments[0].value + (arguments[1] + arguments[1])[0]
        assert value_of(kernel, *arguments) == out[0] == expected
        return expected

    results = [check()]
    for owner, name, value in (
        (Scale, "UNIT", 3),
        (Base, "offset", lambda self: 7 * GAIN),
        (Pair, "__add__", lambda self, other: Pair(self.a + other.a)),
    ):
        setattr(owner, name, value)
        results.append(check())
    monkeypatch.setitem(globals(), "GAIN", 5)
    assert [*results, check()] == [112, 132, 144, 244, 265]


@pytest.mark.parametrize("slots", [False, True])
def test_a_global_object_is_followed(slots):
    settings = dataclasses.make_dataclass("Settings", ["step", "table"], slots=slots)(1, np.ones(2))

    @rt.kernel
    def use(item, out):
        out[0] = settings.step * settings.table[1]

    assert value_of(use) == 1
    settings.step = 0.5
    assert value_of(use) == 0.5
    settings.table[1] = 8
    assert value_of(use) == 4


def test_a_passed_function_is_followed(monkeypatch):
    @rt.kernel
    def use(item, function, out):
        out[0] = function(10)

    def plain(t):
        return GAIN + t

    helper = rt.device_func(lambda t: GAIN * t)
    under_njit = numba.njit(lambda out: use[1](helper, out))
    for gain in (2, 3, 2):
        monkeypatch.setitem(globals(), "GAIN", gain)
        under_njit(out := np.zeros(1))
        assert (value_of(use, helper), value_of(use, plain), out[0]) == (
            10 * gain,
            10 + gain,
            10 * gain,
        )


SCRIPT = """
    import dataclasses, os
    import numpy as np
    import numba_rt as rt
    from numba_rt.kernels.specialiser import Specialiser

    compiled, real = [], Specialiser._compile
    Specialiser._compile = lambda *args: compiled.append(1) or real(*args)

    def run(method, property_, default, function, constant):
        names = {"dataclasses": dataclasses, "rt": rt, "__name__": "__main__"}
        exec(
            "@dataclasses.dataclass\\n"
            "class A:\\n"
            f"    x: int = {default}\\n"
            f"    def __add__(self, other): return self.p + other.x + {method}\\n"
            "    @property\\n"
            f"    def p(self): return self.x + {property_}\\n"
            f"f = rt.device_func(lambda: {function})\\n"
            "@rt.kernel\\n"
            "def k(item, a, g, c: rt.Const, out): out[0] = (a + type(a)()) + g() + c[0]\\n",
            names,
        )
        names["k"][1](names["A"](0), names["f"], (constant,), out := np.zeros(1))
        assert out[0] == method + property_ + default + function + constant

    for changed in range(-1, 5):
        run(*(10**n * (1 + (n == changed)) for n in range(5)))
    print(len(compiled))
"""


@pytest.mark.slow
def test_the_disk_cache_tells_them_apart(python):
    assert [python(SCRIPT).stdout for _ in range(2)] == ["6\n", "0\n"]


@dataclasses.dataclass
class Line:
    slope: float
    x: object
    mask: object = None

    def at(self, i):
        return self.slope * self.x[i] if self.mask is None else 0.0


@rt.kernel
def evaluate(item, line, record, function, power: rt.Const, out):
    i = item.get_id(0)
    out[i] = function(line.at(i)) ** power + record["shift"]
    if out[i] > 1000:
        raise OverflowError(f"{out[i]:.0f} is too much")


def test_executables_and_bundles(device, tmp_path):
    x, out = rt.to_device(np.arange(3.0), device=device), rt.zeros(3, device=device)
    records = np.array([(1,), (5,)], [("shift", "i4")])
    bound = evaluate.bind(3, Line(2.0, x), records[0], np.negative, 2, out)
    assert set(bound.parameters) == {"line.slope", "line.x", "record.shift", "out"}
    bound.run(line=Line(3.0, x), record=records[1])
    assert out.to_numpy().tolist() == [5, 14, 41]
    for wrong in ({"power": 3}, {"line": Line(3.0, x, x)}, {"line": Line(3.0, None)}):
        with pytest.raises(rt.ArgumentError):
            bound.run(**wrong)

    slope = rt.Param("slope", 1.0)
    with rt.capture(device=device) as recorded:
        evaluate[3](Line(slope, x), records[0], np.negative, 2, rt.Param("out", out))
    recorded.save(tmp_path / "line")
    loaded = rt.Executable.load(tmp_path / "line", device=device)
    loaded.run(slope=4.0, out=out)
    assert out.to_numpy().tolist() == [1, 17, 65]
    with pytest.raises(OverflowError, match="1601 is too much"):
        loaded.run(slope=20.0)
