"""A seeded generator of kernels on halves and on dates, against NumPy's scalars, bit for bit.

python tests/fuzz/random_dtypes.py FIRST_SEED COUNT
"""

import random
import sys

import numpy as np
from ml_dtypes import bfloat16
from random_kernels import main

import numba_rt as rt

ITEMS = 75
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]


class Halves:
    """Each expression has the type `half`. None depends on the sign of a NaN."""

    def __init__(self, choose):
        self.choose = choose
        self.half, other = choose.sample([np.float16, bfloat16], 2)
        self.dtypes = {"a": self.half, "b": self.half, "other": other}
        self.dtypes |= {"single": "f4", "double": "f8", "byte": "i1", "count": "i4"}
        self.scalars = {"given": self.half(choose.gauss(0, 3)), "weak": choose.gauss(0, 3)}
        self.result = choose.choice([self.half, self.half, other, "f4", "f8"])

    def values(self, rng, dtype):
        values = rng.normal(0, 3, ITEMS) * 10.0 ** rng.choice([0, 0, 0, 0, 2, 4, -5, -7], ITEMS)
        if np.dtype(dtype).kind != "i":
            values[rng.integers(0, ITEMS, 6)] = 0, -0.0, 1, np.inf, -np.inf, np.nan
        return values.astype(dtype)

    def operand(self, depth):
        if self.choose.random() < 0.7:
            return self.value(depth)
        return self.choose.choice(["0.1", "3", "-2.5", "1e-6", "4097", "weak", "byte", "i"])

    def condition(self, depth):
        test = f"{self.value(depth)} {self.choose.choice(COMPARISONS)} {self.operand(depth)}"
        return self.choose.choice([test, test, f"np.isfinite({self.value(depth)})"])

    def value(self, depth):
        choice = self.choose.choice
        if not depth:
            cast = f"half({choice(['other', 'single', 'double', 'count', 'weak'])})"
            return choice(["a", "a", "b", "x", "x", "given", cast])
        x, y, operand = self.value(depth - 1), self.value(depth - 1), self.operand(depth - 1)
        operator, wide = choice("++--**/"), choice(["other", "single", "double"])
        return choice(
            [
                *[f"({x} {operator} {operand})", f"({operand} {operator} {x})"] * 2,
                f"{choice(['-', 'abs', 'np.sqrt', 'np.rint', 'np.floor', 'np.square'])}({x})",
                f"{choice(['min', 'max', 'np.nextafter', 'np.fmod'])}({x}, {y})",
                f"half({x} {operator} {wide})",
                f"({x} if {self.condition(depth - 1)} else {y})",
            ]
        )


class Dates:
    """Each expression is a duration, and nothing overflows."""

    half = None

    def __init__(self, choose):
        self.choose = choose
        self.units = choose.sample(["W", "D", "h", "m", "s", "ms"], 3)
        # That of `x`, where a coarser value would round otherwise in Python than in one variable.
        self.unit = self.units[0]
        self.dtypes = {"a": f"m8[{self.unit}]", "b": f"m8[{self.units[1]}]", "byte": "i1"}
        self.dtypes |= {"time": f"M8[{self.units[2]}]", "date": f"M8[{choose.choice('YMWD')}]"}
        self.scalars = {"given": np.timedelta64(choose.randint(-99, 99), choose.choice(self.units))}
        self.result = f"m8[{choose.choice(self.units)}]"

    def values(self, rng, dtype):
        values = rng.integers(-120, 120, ITEMS).astype(dtype)
        values[rng.integers(0, ITEMS, 4)] = 0
        values[rng.integers(0, ITEMS, 3)] = 1 if dtype == "i1" else "NaT"
        return values

    def moment(self, depth):
        choice = self.choose.choice
        start = choice(["time", "date", "np.datetime64('2000-02-29')"])
        moved = f"({start} {choice('+-')} {self.duration(depth)})"
        return choice([moved, f"{moved}.astype('M8[{choice('YMWDh')}]')"])

    def duration(self, depth):
        choice = self.choose.choice
        if not depth:
            return choice(["a", "b", "x", "given", f"np.timedelta64(i, '{choice(self.units)}')"])
        x, y = self.duration(depth - 1), self.duration(depth - 1)
        return choice(
            [
                f"({x} {choice('+-%')} {y})",
                f"({x} {choice(['*', '/', '//'])} {choice(['3', '-2', '0.7', '(byte % 5)'])})",
                f"{choice(['-', 'abs'])}({x})",
                f"np.{choice(['minimum', 'maximum', 'fmin', 'fmax'])}({x}, {y})",
                f"({self.moment(depth - 1)} - time)",
            ]
        )

    def condition(self, depth):
        side = self.choose.choice([self.moment, self.duration])
        return f"{side(depth)} {self.choose.choice(COMPARISONS)} {side(depth)}"

    def value(self, depth):
        return f"{self.duration(depth)}.astype('m8[{self.unit}]')"


class Trial:
    def __init__(self, seed):
        self.seed, choose = seed, random.Random(seed)
        self.kind = kind = (Dates if seed % 3 == 2 else Halves)(choose)
        body = ["i = item.get_id(0)", *(f"{name} = all_{name}[i]" for name in kind.dtypes), "x = a"]
        for row in range(3):
            head = choose.choice([f"if {kind.condition(1)}:", "for _ in range(i % 3):", "if True:"])
            update = f"x {choose.choice(['=', '+=', '-='])} {kind.value(2)}"
            body += [head, f"    {update}", f"out[{row}, i] = x"]
        parameters = ["item", *(f"all_{name}" for name in kind.dtypes), *kind.scalars, "out"]
        self.source = "\n    ".join([f"def kernel({', '.join(parameters)}):", *body])

    @np.errstate(all="ignore")
    def check(self, devices):
        kind, rng = self.kind, np.random.default_rng(self.seed)
        exec(self.source, names := {"np": np, "half": kind.half})
        arrays = [kind.values(rng, dtype) for dtype in kind.dtypes.values()]
        scalars, wanted = kind.scalars.values(), np.zeros((3, ITEMS), kind.result)
        rt.kernel_api.call_kernel(names["kernel"], rt.Range(ITEMS), *arrays, *scalars, wanted)
        kernel = rt.kernel(names["kernel"], cache=False)
        for device in devices:
            out = rt.zeros_like(wanted, device=device)
            kernel[ITEMS](*(rt.to_device(a, device=device) for a in arrays), *scalars, out)
            where = f"seed {self.seed} on {device}:\n{self.source}"
            np.testing.assert_array_equal(bits(out.to_numpy()), bits(wanted), err_msg=where)


def bits(array):
    """All NaNs count as one."""
    return np.where(np.isnan(array), -1, array.view(f"i{array.itemsize}"))


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
