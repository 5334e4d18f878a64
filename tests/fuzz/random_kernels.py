"""A seeded generator of kernels, whose reference is the same source in the simulator.

Every integer expression is cast to one type, so that NumPy's scalars and numba's agree exactly.
Floats stay within [-1, 1] under operations that do not amplify errors, and never decide a
branch, so rounding moves a result by less than TOLERANCE.

    python tests/fuzz/random_kernels.py FIRST_SEED COUNT
"""

import faulthandler
import itertools
import math
import random
import sys

import numpy as np

import numba_rt as rt

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float32", "float64"]
TOLERANCE = 1e-4
INPUT_SIZE, SLOTS = 97, 4
GROUPED_SHAPES = [
    ((32,), (32,)),
    ((38,), (19,)),
    ((4, 16), (2, 16)),
    ((6, 10), (3, 5)),
    ((2, 2, 6), (1, 2, 3)),
]


class Generator:
    """Items read anything in `xi` and `xf`, and write only their own rows of the other arrays."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.types = self.random.sample(INTEGERS, 2) + self.random.sample(
            FLOATS, self.random.randint(1, 2)
        )
        self.variables = {type_: [f"{type_}_{i}" for i in range(2)] for type_ in self.types}
        self.counters = []
        self.helpers = []
        self.names = itertools.count()
        self.in_helper = False
        self.is_grouped = self.random.random() < 0.5
        self.uniform_counters = []
        self.may_return = not self.is_grouped

    def pick(self, *options):
        return self.random.choice(options)()

    def any(self, *words):
        return self.random.choice(words)

    def integer_type(self):
        return self.random.choice(self.types[:2])

    def small(self, limit):
        """An int64 in [0, limit), which may be the same in all items or in none."""
        return self.pick(
            lambda: str(self.random.randrange(limit)),
            lambda: f"(n % {limit})",
            lambda: f"(me % {limit})",
            lambda: f"({self.any('me // 16', 'row', *self.counters)} % {limit})",
            lambda: f"(np.int64({self.integer(self.integer_type(), 1)}) % {limit})",
        )

    def input_index(self):
        counter = self.any("n % 5", *self.counters)
        return self.pick(
            lambda: self.small(INPUT_SIZE),
            lambda: f"column + {counter}",
            lambda: f"column - {self.small(9)}",
            lambda: f"{self.any(-2, -1, 2)} * column + {counter}",
            lambda: f"min(3 * column, {INPUT_SIZE - 1})",
        )

    def slot(self):
        return self.pick(
            lambda: f"a[me, {self.small(SLOTS)}]",
            lambda: f"alias[{self.small(SLOTS)} - {SLOTS}, me]",
            lambda: f"private[{self.small(SLOTS)}]",
        )

    def integer(self, type_, depth):
        info = np.iinfo(type_)
        if depth == 0:
            literal = self.any(0, 1, 2, 3, 7, 100, info.max // 2, info.min // 2)
            leaves = [*self.variables[type_] * 3, literal, "me", "n", *self.counters]
            return f"np.{type_}({self.random.choice(leaves)})"

        def operand():
            return self.integer(type_, self.random.randrange(depth))

        text = self.pick(
            *[lambda: f"{operand()} {self.random.choice('+-*&|^')} {operand()}"] * 4,
            lambda: f"{operand()} {self.any('//', '%', '<<', '>>')} {operand()}",
            lambda: f"{operand()} {self.any('<<', '>>')} np.{type_}({self.random.randrange(8)})",
            lambda: f"{self.any('min', 'max')}({operand()}, {operand()})",
            lambda: f"{self.any('abs', '~')}({operand()})",
            lambda: f"{operand()} if {self.condition(depth - 1)} else {operand()}",
            lambda: self.integer(self.integer_type(), depth - 1),
            lambda: self.condition(depth - 1),
            lambda: f"({operand()}, {operand()}, {operand()})[{self.small(3)}]",
            lambda: f"xi[{self.input_index()}]",
            self.slot,
        )
        return f"np.{type_}({text})"

    def real(self, type_, depth):
        if depth == 0:
            leaves = [*self.variables[type_] * 2, f"np.{type_}({self.random.uniform(-1, 1):.3f})"]
            return self.random.choice(leaves)

        def operand():
            return self.real(type_, self.random.randrange(depth))

        text = self.pick(
            *[lambda: f"({operand()} {self.random.choice('+-*')} {operand()}) * 0.5"] * 3,
            lambda: f"{operand()} / (2 + abs({operand()}))",
            lambda: f"math.{self.any('sin', 'cos', 'tanh', 'atan')}({operand()})",
            lambda: f"math.exp({operand()}) * 0.25",
            lambda: f"math.sqrt(2 + {operand()}) - 1",
            lambda: f"{self.any('min', 'max')}({operand()}, {operand()})",
            lambda: f"{operand()} if {self.condition(depth - 1)} else {operand()}",
            lambda: self.real(self.random.choice(self.types[2:]), depth - 1),
            lambda: f"np.int8({self.integer(self.integer_type(), depth - 1)}) / 128",
            lambda: f"xf[{self.input_index()}]",
        )
        return f"np.{type_}({text})"

    def value(self, type_):
        return (self.real if type_ in FLOATS else self.integer)(type_, self.random.randint(1, 3))

    def condition(self, depth):
        comparison = self.any("<", "<=", "==", "!=", ">", ">=")
        type_ = self.integer_type()
        options = [
            lambda: f"{self.any('me', 'column', 'n')} {comparison} {self.random.randrange(40)}",
            lambda: f"{self.integer(type_, depth)} {comparison} {self.integer(type_, 0)}",
        ]
        if depth:
            options += [
                lambda: f"{self.small(3)} {comparison} 1",
                lambda: f"xf[{self.input_index()}] {comparison} 0.25",
                lambda: f"{self.condition(depth - 1)} {self.any('and', 'or')} {self.condition(0)}",
                lambda: f"not {self.condition(depth - 1)}",
            ]
        return f"({self.pick(*options)})"

    def all_variables(self):
        return ", ".join(itertools.chain(*self.variables.values()))

    def block(self, depth):
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth)]
        return [f"    {line}" for line in lines]

    def loop(self, depth):
        counter, stop = f"k{next(self.names)}", self.small(5)
        header = self.pick(
            lambda: [f"for {counter} in range({stop}):"],
            lambda: [f"for {counter} in range({stop}, 0, -2):"],
            lambda: [
                f"{counter} = 0",
                f"while {counter} < 4 and {self.condition(1)}:",
                f"    {counter} += 1",
            ],
        )
        self.counters.append(counter)
        body = self.block(depth - 1)
        self.counters.pop()
        return header + body

    def jump(self):
        jumps = ["break", "continue", "break"] if self.counters else ["pass"]
        if self.may_return:
            jumps.append(f"return {self.all_variables()}" if self.in_helper else "return")
        return [
            f"if {self.condition(1)} and {self.condition(0)}:",
            f"    {self.random.choice(jumps)}",
        ]

    def call(self, make_body, *, may_return):
        name = f"helper{next(self.names)}"
        context = "item, me, row, column, n, xi, xf, a, alias, private, local"
        call = f"{name}({context}, {self.all_variables()})"
        outer = self.counters, self.uniform_counters, self.in_helper, self.may_return
        self.counters, self.uniform_counters, self.in_helper, self.may_return = (
            [],
            [],
            True,
            may_return,
        )
        body = make_body()
        self.helpers += [
            "@device_func",
            f"def {call}:",
            *body,
            f"    return {self.all_variables()}",
        ]
        self.counters, self.uniform_counters, self.in_helper, self.may_return = outer
        return [f"{self.all_variables()} = {call}"]

    def statement(self, depth):
        type_ = self.random.choice(self.types)
        options = [
            *[lambda: [f"{self.random.choice(self.variables[type_])} = {self.value(type_)}"]] * 3,
            lambda: [f"{self.slot()} = np.{self.types[0]}({self.value(self.integer_type())})"],
        ]
        if self.counters or self.random.random() < 0.3:
            options.append(self.jump)
        if depth:
            options += [
                lambda: [f"if {self.condition(2)}:", *self.block(depth - 1)],
                lambda: [
                    f"if {self.condition(1)}:",
                    *self.block(depth - 1),
                    "else:",
                    *self.block(depth - 1),
                ],
                *[lambda: self.loop(depth)] * 2,
                lambda: self.call(lambda: self.block(depth - 1), may_return=True),
            ]
        return self.pick(*options)

    def group_block(self, depth):
        """Statements that all the items of a group reach."""
        lines = [
            line for _ in range(self.random.randint(1, 3)) for line in self.group_statement(depth)
        ]
        return [f"    {line}" for line in lines]

    def uniform(self, limit):
        """The same in a whole group, in ways that the compiler can see, and in one it cannot."""
        group = "item.get_group().get_group_linear_id()"
        hidden = f"(me + 7 * {group}) // 1000 + xi[{group}]"
        value = self.any("n", group, group, f"xi[{group}]", hidden, *self.uniform_counters)
        return f"(({value}) % {limit})"

    def exchange(self):
        type_ = self.integer_type()
        place = f"({self.any('me + 1', self.small(64), '5')}) % len(local)"
        return [
            f"local[item.get_local_linear_id()] = np.int64({self.value(type_)})",
            "rt.group_barrier(item.get_group())",
            f"{self.random.choice(self.variables[type_])} = np.{type_}(local[{place}])",
            "rt.group_barrier(item.get_group())",
        ]

    def collective(self):
        type_ = self.integer_type()
        function = self.any(
            "reduce_over_group", "inclusive_scan_over_group", "exclusive_scan_over_group"
        )
        op = self.any("plus", "multiplies", "minimum", "maximum", "bit_and", "bit_or", "bit_xor")
        target = self.random.choice(self.variables[type_])
        return [f"{target} = rt.{function}(item.get_group(), {self.value(type_)}, rt.{op})"]

    def group_loop(self, depth):
        counter = f"g{next(self.names)}"
        header = f"for {counter} in range({self.any('2', self.uniform(4))}):"
        self.uniform_counters.append(counter)
        body = self.group_block(depth - 1)
        if self.random.random() < 0.3:
            body += [f"    if {self.uniform(2)}:", f"        {self.any('break', 'continue')}"]
            body += self.group_block(0)
        self.uniform_counters.pop()
        return [header, *body]

    def group_statement(self, depth):
        options = [
            *[lambda: self.statement(depth)] * 4,
            self.exchange,
            self.exchange,
            self.collective,
        ]
        if depth:
            options += [
                *[lambda: self.group_loop(depth)] * 2,
                lambda: [f"if {self.uniform(2)}:", *self.group_block(depth - 1)],
                lambda: [
                    f"if {self.uniform(3)}:",
                    *self.group_block(0),
                    "else:",
                    *self.group_block(0),
                ],
                lambda: self.call(lambda: self.group_block(depth - 1), may_return=False),
            ]
        return self.pick(*options)

    def source(self):
        names = [(type_, name) for type_ in self.types for name in self.variables[type_]]
        start = [
            f"    {name} = np.{type_}({'xf' if type_ in FLOATS else 'xi'}[column + {i}])"
            for i, (type_, name) in enumerate(names)
        ]
        body = self.group_block(2) if self.is_grouped else self.block(3)
        self.may_return = True
        body += self.block(2)
        filling = self.any("private[0]", "np.int64(-1)", "n", "me")
        get = "item.get_global" if self.is_grouped else "item.get"
        finish = [
            f"    {'reals' if type_ in FLOATS else 'integers'}[{i}, me] = "
            + (name if type_ in FLOATS else f"np.int64({name})")
            for i, (type_, name) in enumerate(names)
        ]
        head = [
            "def kernel(item, n, xi, xf, a, alias, local, integers, reals):",
            f"    me = np.int64({get}_linear_id())",
            f"    row = np.int64({get}_id(0))",
            f"    column = np.int64({get}_id(item.dimensions - 1))",
            f"    private = rt.PrivateArray({SLOTS}, np.{self.types[0]}, True)",
            f"    private[:] = np.{self.types[0]}({filling})",
        ]
        return "\n".join(self.helpers + head + start + body + finish)


def define(source, device_func):
    namespace = {"np": np, "math": math, "rt": rt, "device_func": device_func}
    exec(source, namespace)
    return namespace["kernel"]


class Trial:
    def __init__(self, seed):
        generator = Generator(seed)
        self.seed, self.source = seed, generator.source()
        choose, rng = generator.random, np.random.default_rng(seed)
        self.shape = choose.choice([(37,), (32,), (3, 21), (2, 2, 17)])
        self.space, self.local = rt.Range(self.shape), 0
        if generator.is_grouped:
            self.shape, group = choose.choice(GROUPED_SHAPES)
            self.space, self.local = (
                rt.NdRange(self.shape, group),
                rt.LocalAccessor(math.prod(group), "i8"),
            )
        self.n = np.int64(choose.randrange(40))
        self.step = choose.choice([1, 1, 2, -1])
        items = math.prod(self.shape)
        self.arrays = [
            rng.integers(-(2**62), 2**62, 2 * INPUT_SIZE) >> rng.integers(0, 63, 2 * INPUT_SIZE),
            rng.uniform(-1, 1, 2 * INPUT_SIZE).astype(generator.types[2]),
            rng.integers(0, 99, (items, SLOTS)).astype(
                generator.types[0], order=choose.choice("CF")
            ),
            np.zeros((8, items), np.int64),
            np.zeros((8, items)),
        ]

    def arguments(self, arrays):
        xi, xf, a, integers, reals = arrays
        return self.n, xi[:: self.step], xf[:: self.step], a, a.T, self.local, integers, reals

    def expected(self):
        arrays = [array.copy(order="K") for array in self.arrays]
        function = define(self.source, lambda function: function)
        quietly = np.errstate(all="ignore")(function)
        rt.kernel_api.call_kernel(quietly, self.space, *self.arguments(arrays))
        return arrays

    def check(self, devices):
        expected = self.expected()
        kernel = rt.kernel(define(self.source, rt.device_func), cache=False)
        for device in devices:
            arrays = [rt.to_device(array, device=device) for array in self.arrays]
            rt.call_kernel(kernel, self.space, *self.arguments(arrays))
            *exact, (reals, expected_reals) = zip(
                (a.to_numpy() for a in arrays), expected, strict=True
            )
            where = f"seed {self.seed} on {device}"
            for got, wanted in exact:
                np.testing.assert_array_equal(got, wanted, err_msg=where)
            np.testing.assert_allclose(reals, expected_reals, 0, TOLERANCE, err_msg=where)


def main(trial_class, first, count):
    faulthandler.enable()
    failed = []
    for seed in range(first, first + count):
        print(seed, end="\r", file=sys.stderr, flush=True)
        try:
            trial_class(seed).check(rt.devices())
        except Exception as error:
            failed.append(seed)
            print(f"seed {seed}: {type(error).__name__}: {str(error)[:400]}", flush=True)
    print(f"{count} kernels on {', '.join(map(str, rt.devices()))}; failed: {failed}", flush=True)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
