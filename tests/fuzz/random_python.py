"""A seeded generator of the Python that people write, with no cast to keep types apart.

It mixes uint64, narrow and signed integers with literals, updates overlapping views in place,
defines inner functions with keywords, defaults and nonlocals, and adds floats in an order that
matters. One body runs as a kernel, as a prange loop or as a dpjit function's host code. The oracle
is the same source in Python, where narrow integers are Python's, since they widen.

    python tests/fuzz/random_python.py FIRST_SEED COUNT
"""

import itertools
import math
import random
import sys

import numpy as np
from random_kernels import main

import numba_rt as rt

ITEMS, WIDTH, SIDE = 19, 7, 4
PARAMETERS = "n, big, signed, byte, word, x, whole, real, unsigned, integers, floats"
FORMS = {
    "kernel": (f"def program(item, {PARAMETERS}):", "    i = item.get_id(0)", "    if True:"),
    "prange": (f"def program({PARAMETERS}):", f"    for i in rt.prange({ITEMS}):"),
    "host": (f"def program({PARAMETERS}):", f"    for i in range({ITEMS}):"),
}
LARGE = [2**32 + 1, 2**53 + 1, 2**61 - 1, 2**63 - 1, 2**63 + 5, 0x9E3779B97F4A7C15, 2**64 - 1]


class Generator:
    """u0 and u1 are uint64, e0 is a uint64 or a Python integer, s0 and s1 are small and signed."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.form = self.any("kernel", "kernel", "prange", "host")
        self.names = itertools.count()
        self.counters, self.functions = [], []

    def pick(self, *options):
        return self.random.choice(options)()

    def any(self, *words):
        return self.random.choice(words)

    def element(self, array):
        return f"{array}[i, {self.any(*range(-2, WIDTH), 'n', *self.counters)}]"

    def natural(self):
        """One of Python's integers, never negative."""
        return str(self.any(0, 1, 2, 10, 1000, "i", "n", "(i + n)", "len(x)", *self.counters))

    def divisor(self):
        return str(self.any(3, 8, 10, 10**9 + 7, "n", "(i + 1)", *LARGE[:3]))

    def unsigned(self, depth):
        if depth == 0:
            return self.any("u0", "u1", self.element("big"))

        def operand():
            return self.unsigned(self.random.randrange(depth))

        def other():
            return self.pick(operand, self.natural, lambda: self.any(*LARGE))

        text = self.pick(
            *[lambda: f"{operand()} {self.any(*'+-*&|^')} {other()}"] * 3,
            lambda: f"{other()} {self.any(*'+-*^')} {operand()}",
            lambda: f"{operand()} {self.any('//', '%')} {self.divisor()}",
            lambda: f"divmod({operand()}, {self.divisor()})[{self.any(0, 1)}]",
            lambda: f"{operand()} {self.any('<<', '>>')} {self.any(1, 7, 33, 63, 'n')}",
            lambda: f"np.{self.any('add', 'minimum', 'maximum')}({operand()}, {self.natural()})",
            lambda: f"{operand()} if {self.condition(depth - 1)} else {operand()}",
        )
        return f"({text})"

    def either(self):
        """In Python its type depends on the values, so nothing that could wrap is done to it."""
        first, second = self.random.sample([self.unsigned(1), self.natural()], 2)
        return self.pick(
            lambda: f"{self.any('min', 'max')}({first}, {second})",
            lambda: f"max({first}, {self.signed(0)}, {second})",
            lambda: f"({first} if {self.condition(0)} else {second})",
            lambda: f"(e0 {self.any('//', '%')} {self.divisor()})",
        )

    def signed(self, depth):
        if depth == 0:
            return self.any("s0", "s1", "-1", "3", "(i - 9)", self.element("signed"))

        def operand():
            return self.signed(self.random.randrange(depth))

        def narrow():
            return self.element(self.any("byte", "byte", "word"))

        options = [
            lambda: f"{operand()} {self.any(*'+-*')} {operand()}",
            lambda: f"({narrow()} {self.any(*'+-^|')} {narrow()}) - {self.any(300, narrow())}",
            lambda: f"({self.element('byte')} << 8 | {self.element('byte')}) - 40000",
            lambda: f"{self.element('word')} * {self.element('word')} % 1000003 - 500000",
            lambda: f"abs({narrow()} - {narrow()})",
            lambda: f"int({self.unsigned(depth - 1)} % 1000) - {operand()}",
            lambda: f"int({self.unsigned(depth - 1)} % 1000 + {self.element('signed')})",
            lambda: f"int({self.condition(depth - 1)})",
        ]
        if self.functions:
            options += [lambda: self.call(operand)] * 3
        return f"(({self.pick(*options)}) % 2001 - 1000)"

    def condition(self, depth):
        comparison, value = self.any("<", "<=", "==", "!=", ">", ">="), self.unsigned(depth)
        text = self.pick(
            lambda: f"{value} {comparison} {value} + {self.any(0, 1, 1000)}",
            lambda: f"{value} {comparison} {self.any(*LARGE, self.natural(), 'e0')}",
            lambda: f"{self.signed(0)} {comparison} {value}",
            lambda: f"{self.signed(depth)} {comparison} {self.signed(0)}",
            lambda: f"{value} in ({self.any(*LARGE)}, {self.any(*LARGE[:4])}, 0)",
        )
        return f"({text})"

    def define(self):
        name = f"inner{next(self.names)}"
        defaults = [self.signed(0) for _ in range(3)]
        head = f"def {name}(a, b={defaults[0]}, c={defaults[1]}, *, d={defaults[2]}):"
        body = ["nonlocal s0, s1"]
        for _ in range(self.random.randrange(4)):
            change = f"{self.any('s0', 's1')} = ({self.signed(1)} + {self.any(*'abcd')}) % 997"
            body += self.any([change], [change], [f"if {self.condition(0)}:", f"    {change}"])
        if self.random.random() < 0.3:
            body += ["if a > b:", "    return c - s0"]
        self.functions.append(name)
        return [head, *indented(body), "    return (a + 3 * b + 5 * c + 7 * d + s1) % 1009"]

    def call(self, operand):
        count = self.random.randint(0, 3)
        rest = [name for name in "abcd"[count:] if name == "a" or self.random.random() < 0.5]
        self.random.shuffle(rest)
        arguments = [operand() for _ in range(count)] + [f"{name}={operand()}" for name in rest]
        return f"{self.random.choice(self.functions)}({', '.join(arguments)})"

    def span(self, length):
        start = self.random.randint(0, SIDE - length)
        return f"{start}:{start + length}"

    def view(self, array, shape):
        """Of the work-item's own square. An extent of 1 broadcasts."""
        parts = [self.span(length) for length in shape]
        if len(shape) == 1:
            parts.insert(self.any(0, 1), str(self.random.randrange(SIDE)))
        elif self.random.random() < 0.3:
            return f"{array}[i, {', '.join(parts[::-1])}].T"
        return f"{array}[i, {', '.join(parts)}]" + self.any("", "", "[::-1]")

    def update(self):
        array, name = self.any("whole", "real"), f"view{next(self.names)}"
        shape = [self.random.randint(1, SIDE) for _ in range(self.any(1, 2))]

        def source():
            extents = [self.any(extent, extent, 1) for extent in shape][self.any(0, 0, -1) :]
            return self.pick(*[lambda: self.view(array, extents)] * 4, lambda: self.any("2", "n"))

        symbols = "+-*^&|" if array == "whole" else "+-"
        ufunc = self.any("add", "subtract", "maximum")
        line = self.pick(
            *[lambda: f"{name} {self.any(*symbols)}= {source()}"] * 3,
            lambda: f"{name} {self.any('//', '%')}= {self.any('3', '-1', 'n')}",
            lambda: f"np.{ufunc}({source()}, {source()}, {self.any('', 'out=')}{name})",
            lambda: f"np.negative({source()}, out={name})",
        )
        return [f"{name} = {self.view(array, shape)}", line]

    def float_loop(self):
        """The elements differ so much in size that any other order gives another sum."""
        counter = f"j{next(self.names)}"
        bounds = self.any("len(x[i])", "n, len(x[i])", "len(x[i]) - 1, i, -1")
        return [f"for {counter} in range({bounds}):", f"    f0 {self.any(*'+-')}= x[i, {counter}]"]

    def loop(self, depth):
        self.counters.append(counter := f"k{next(self.names)}")
        body = self.block(depth - 1)
        self.counters.pop()
        return [f"for {counter} in range({self.any('3', 'n', 'i % 4', 'u0 % 3')}):", *body]

    def statement(self, depth):
        options = [
            *[lambda: [f"{self.any('u0', 'u1')} = {self.unsigned(self.any(1, 2))}"]] * 3,
            lambda: [f"{self.any('u0', 'u1')} {self.any(*'+-*^')}= {self.natural()}"],
            lambda: [f"e0 = {self.either()}"],
            *[lambda: [f"{self.any('s0', 's1')} = {self.signed(self.any(1, 2))}"]] * 3,
            self.update,
            self.float_loop,
        ]
        if depth:
            options += [
                lambda: [f"if {self.condition(1)}:", *self.block(depth - 1)],
                lambda: [f"if {self.condition(0)}:", *self.block(0), "else:", *self.block(0)],
                lambda: self.loop(depth),
            ]
        return self.pick(*options)

    def block(self, depth, count=None):
        statements = [self.statement(depth) for _ in range(count or self.random.randint(1, 2))]
        return indented(itertools.chain(*statements))

    def source(self):
        start = ["u0, u1, e0 = big[i, 0], big[i, 1], 0", "s0, s1, f0 = i, -n, x[i, 0]"]
        for _ in range(self.random.randrange(3)):
            start += self.define()
        finish = [
            "unsigned[i, 0], unsigned[i, 1], unsigned[i, 2] = u0, u1, e0",
            "integers[i, 0], integers[i, 1], floats[i] = s0, s1, f0",
        ]
        body = [*indented(start), *self.block(2, self.any(3, 5, 5, 12)), *indented(finish)]
        return "\n".join([*FORMS[self.form], *indented(body)])


def indented(lines):
    return [f"    {line}" for line in lines]


class Trial:
    def __init__(self, seed):
        generator, rng = Generator(seed), np.random.default_rng(seed)
        self.seed, self.form, self.source = seed, generator.form, generator.source()
        self.n, shape = generator.random.randint(1, 6), (ITEMS, WIDTH)
        big = rng.integers(0, 2**64, shape, np.uint64) >> rng.choice(
            np.uint64([0, 0, 3, 60]), shape
        )
        big[rng.random(shape) < 0.2] = generator.any(*LARGE)
        self.arrays = [
            big,
            rng.integers(-99, 99, shape).astype(generator.any("i4", "i8")),
            rng.integers(0, 2**8, shape, np.uint8),
            rng.integers(0, 2**32, shape, np.uint32),
            (rng.normal(size=(ITEMS, 70)) * 10 ** rng.uniform(-4, 4, (ITEMS, 70))).astype("f4"),
            rng.integers(-99, 99, (ITEMS, SIDE, SIDE)).astype(generator.any("i2", "i4", "i8")),
            rng.normal(size=(ITEMS, SIDE, SIDE)).astype(generator.any("f4", "f8")),
            np.zeros((ITEMS, 3), np.uint64),
            np.zeros((ITEMS, 2), np.int64),
            np.zeros(ITEMS, np.float32),
        ]

    def define(self):
        names = {"np": np, "math": math, "rt": rt}
        exec(self.source, names)
        return names["program"]

    def expected(self):
        arrays = [array.copy() for array in self.arrays]
        # Signed elements stay NumPy's, at the width to which they widen.
        inputs = [arrays[0], arrays[1].astype("i8"), *(a.astype(object) for a in arrays[2:4])]
        function = np.errstate(all="ignore")(self.define())
        if self.form == "kernel":
            rt.kernel_api.call_kernel(function, rt.Range(ITEMS), self.n, *inputs, *arrays[4:])
        else:
            function(self.n, *inputs, *arrays[4:])
        return arrays

    def results(self, devices):
        if self.form == "host":
            arrays = [array.copy() for array in self.arrays]
            rt.dpjit(self.define())(self.n, *arrays)
            yield "NumPy arrays", arrays
            return
        is_kernel = self.form == "kernel"
        run = rt.kernel(self.define(), cache=False)[ITEMS] if is_kernel else rt.dpjit(self.define())
        for device in devices:
            arrays = [rt.to_device(array, device=device) for array in self.arrays]
            run(self.n, *arrays)
            yield device, [array.to_numpy() for array in arrays]

    def check(self, devices):
        expected = self.expected()
        for place, arrays in self.results(devices):
            for got, wanted in zip(arrays, expected, strict=True):
                where = f"seed {self.seed}, {self.form} on {place}"
                np.testing.assert_array_equal(got, wanted, err_msg=where)


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
