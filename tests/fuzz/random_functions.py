"""Whole @dpjit functions against plain Python, on USM arrays of each device and on NumPy arrays.

    python tests/fuzz/random_functions.py FIRST_SEED COUNT

A function is grown block by block, and Python runs each block as it is made. One is dropped if a
float in it is not exact, so neither the order of a sum nor a fused multiply-add can change the
answer. A block that NumPy refuses may be kept as the last, and must then be refused too.

Loops compute with Python's numbers, since the widths of their scalars differ from NumPy's.
"""

import copy
import random
import sys
import warnings

import numba
import numpy as np
from random_kernels import main

import numba_rt as rt

INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
DTYPES = [*INTEGERS, "f4", "f4", "f8", "f8", "?"]
VECTORS, MATRICES = ["a", "b", "c"], ["m", "w"]
ARITHMETIC = ["+", "+", "-", "-", "*", "*", "//", "%"]
OPERATORS = [*ARITHMETIC, "/", "&", "|", "^", "<<", ">>"]
COMPARISONS = ["<", "<=", "==", "!=", ">"]
UFUNCS = ["add", "subtract", "multiply", "maximum", "minimum", "mod", "floor_divide", "fmod"]
REFUSALS = {TypeError: numba.TypingError, OverflowError: OverflowError, ValueError: ValueError}


class Inexact(Exception):
    pass


def exact(value):
    """The generated source has `«` and `»` around each value that passes through here in Python.

    It is copied, since NumPy's `a[::2] = a[3:9]` may read what it has just written.
    """
    array = np.asarray(value)
    if array.dtype.kind == "f":
        sixteenths = array.astype(float) * 16
        is_small = np.abs(sixteenths).sum() < 2**23
        if array.dtype == np.float16 or not is_small or (sixteenths % 1).any():
            raise Inexact
    return copy.copy(value)


def for_python(source):
    return source.replace("«", "exact(").replace("»", ")")


def defined(source):
    names = {"np": np, "rt": rt, "exact": exact, "__name__": __name__}
    exec(source, names)
    return names["function"]


def indented(lines):
    return [f"    {line}" for line in lines]


class Generator:
    def __init__(self, seed):
        self.random, rng = random.Random(seed), np.random.default_rng(seed)
        self.choice, self.n = self.random.choice, self.random.choice([3, 8, 19, 33])
        self.randint, n = self.random.randint, self.n
        self.arguments = {name: self.filled(rng, 2 * n) for name in VECTORS}
        self.arguments |= {name: self.filled(rng, (n, n)) for name in MATRICES}
        self.arguments |= {
            "counts": np.zeros(n, self.choice(["i4", "i8"])),
            "table": np.zeros((n, n)),
            "n": n,
            "p": self.choice([-3, -1, 2, 7, 200]),
            "q": self.choice([0.5, -1.5, 3.0]),
            "s": np.dtype(self.choice([*INTEGERS, "i8", "i8"])).type(self.choice([3, 100])),
            "t": self.choice([np.float32, np.float64])(self.choice([0.25, -2])),
            "pair": (np.int64(5), 2),
        }
        self.names = copy.deepcopy(self.arguments) | {"np": np, "rt": rt, "exact": exact}
        self.made = {0: [], 1: [], 2: []}
        """The variables so far, by their ranks."""
        self.lines, self.refusal, self.count = [], (), 0

    def filled(self, rng, shape):
        dtype = np.dtype(self.choice(DTYPES))
        values = rng.integers(0, 2, shape) if dtype.kind == "b" else rng.integers(-9, 20, shape)
        array = (values / 2 if dtype.kind == "f" else values).astype(dtype, self.choice("CCF"))
        if dtype.kind in "iu" and self.chance(0.5):
            array[rng.random(shape) < 0.2] = np.iinfo(dtype).min
            array[rng.random(shape) < 0.1] = np.iinfo(dtype).max
        return array

    def chance(self, probability):
        return self.random.random() < probability

    def fresh(self, letter):
        self.count += 1
        return f"{letter}{self.count}"

    def source(self):
        blocks = [self.store] * 4 + [self.definition] * 3 + [self.loop] * 2 + [self.repetition]
        for block in self.random.choices(blocks, k=self.randint(3, 7)):
            while not self.add(block):
                pass
        if self.chance(0.2):
            any(self.add(self.store, must_fail=True) for _ in range(30))
        results = [name for names in self.made.values() for name in names]
        results += [f"{self.view(1)}.mean()", f"{self.view(2)} / 3"] * self.chance(0.3)
        lines = [*self.lines, f"return ({''.join(f'{result}, ' for result in results)})"]
        return "\n".join([f"def function({', '.join(self.arguments)}):", *indented(lines)])

    def add(self, block, must_fail=False):
        names = self.names | copy.deepcopy({n: v for n, v in self.names.items() if n in self.state})
        try:
            lines, made = block()
        except (Inexact, *REFUSALS):
            return False
        try:
            exec(for_python("\n".join(lines)), names)
            for name in self.state:
                exact(names[name])
        except Inexact:
            return False
        except tuple(REFUSALS) as error:
            if must_fail:
                self.lines += lines
                self.refusal = next(v for k, v in REFUSALS.items() if isinstance(error, k))
            return must_fail
        if not must_fail:
            self.names, self.lines = names, self.lines + lines
            for name, rank in made.items():
                self.made[rank].append(name)
        return not must_fail

    @property
    def state(self):
        return [*self.arguments, *self.made[1], *self.made[2]]

    def dtype(self, expression):
        value = eval(for_python(expression), self.names)
        return np.asarray(value).dtype

    # Array expressions

    def view(self, rank, base=None):
        n, k = self.n, self.random.randrange(self.n)
        if base is None and self.made[rank] and self.chance(0.3):
            return self.choice(self.made[rank]) + self.choice(["", "[::-1]"])
        base = base or self.choice(MATRICES + VECTORS * 2 * (rank == 1))
        if base in VECTORS:
            parts = [f"{k}:{k + n}", "1:n + 1", ":n", "::2", "::-2", f"{k + n}:{k}:-1"]
            return f"{base}[{self.choice(parts)}]"
        if rank == 1:
            return base + self.choice([f"[{k}]", f"[:, {k}]", f"[{k}, ::-1]"])
        return base + self.choice(["[:]", "[:]", ".T", "[::-1]", "[:, ::-1]"])

    def scalar(self):
        if self.made[0] and self.chance(0.4):
            return self.choice(self.made[0])
        element = f"{self.choice(VECTORS)}[{self.random.randrange(self.n)}]"
        return self.choice([*"pqstpqst", "pair[0]", "pair[1]", element, "-1", "3", "300", "0.5"])

    def operand(self, rank, depth, base):
        if self.chance(0.35):
            return self.scalar()
        if rank == 2 and self.chance(0.3):
            return self.view(1, base) + self.choice(["", "[:, None]"])
        return self.expression(rank, depth, base)

    def expression(self, rank, depth, base=None):
        """Views of `base` are likely in it."""
        if not depth:
            return self.view(rank, base if self.chance(0.6) else None)
        first = self.expression(rank, depth - 1, base)
        second = self.operand(rank, self.random.randrange(depth), base)
        left, right = (first, second) if self.chance(0.7) else (second, first)
        match self.random.randrange(12):
            case 0:
                return f"«np.{self.choice(UFUNCS)}({left}, {right})»"
            case 1:
                return f"«{self.choice(['-', '~', 'abs', 'np.sign', 'np.square'])}({first})»"
            case 2:
                test = f"{left} {self.choice(COMPARISONS)} {right}"
                return f"«np.where({test}, {self.view(rank)}, {self.choice(['1', 'q', 't'])})»"
            case 3 if self.dtype(first).kind != "f":
                return f"«{first}.astype(np.{np.dtype(self.choice(DTYPES[:-1]))})»"
            case 4 if self.dtype(first).kind != "b":
                return f"«{first} ** {self.choice(['2', '3', 'pair[1]', '(p % 3 - 1)'])}»"
            case 5 if rank == 1:
                method, axis = self.choice(["sum", "max", "min"]), self.choice([0, 1, -1])
                return f"«{self.expression(2, depth - 1)}.{method}(axis={axis})»"
            case 6:
                return f"«np.divmod({left}, {right})[{self.random.randrange(2)}]»"
        return f"«{left} {self.choice(OPERATORS)} {right}»"

    def store(self):
        rank = self.choice([1, 1, 2])
        base = self.choice(MATRICES + VECTORS * (rank == 1))
        target, value = self.view(rank, base), self.operand(rank, self.random.randrange(3), base)
        if self.chance(0.03):
            value = f"{self.choice(VECTORS)}[1:]"  # of the wrong shape
        match self.random.randrange(7):
            case 0 | 1:
                if self.dtype(value).kind == "f" != self.dtype(base).kind:
                    value = f"«abs({value}) % 100»"  # C leaves other casts undefined
                return [f"{target}[:] = «{value}»"], {}
            case 2:
                operands = f"{self.expression(rank, 0, base)}, {value}"
                return [f"np.{self.choice(UFUNCS)}({operands}, out={target})"], {}
            case 3:
                index = self.choice([f"{self.view(rank, base)} > 2", ", ".join("1" * rank)])
                return [f"{target}[{index}] = {self.choice(['p', '5', '300', '-1'])}"], {}
        name = self.fresh("v")
        return [f"{name} = {target}", f"{name} {self.choice(OPERATORS)}= {value}"], {}

    def definition(self):
        name, rank = self.fresh("v"), self.randint(0, 2)
        value = self.expression(rank or self.randint(1, 2), self.randint(1, 3))
        if not rank:
            method = self.choice(["sum", "sum", "min", "max", "any"])
            product = f"{self.view(1)} @ {self.view(1)}"
            exact(abs(eval(product.replace("@", "*"), self.names)))
            value = self.choice(
                [f"«{value}.{method}()»", f"«np.{method}({value})»", f"«{product}»"]
            )
        return [f"{name} = {value}"], {name: rank}

    def repetition(self):
        """Blocks inside an outer loop."""
        counter, body = self.fresh("r"), []
        for block in self.random.choices([self.store, self.loop, self.loop], k=self.randint(1, 2)):
            body += block()[0]
        if self.chance(0.5):
            return [f"for {counter} in range({self.randint(1, 3)}):", *indented(body)], {}
        return [f"{counter} = 2", f"while {counter}:", *indented([f"{counter} -= 1", *body])], {}

    # Loops

    def number(self, known, depth):
        """A Python integer of at most a few hundred."""
        if not depth:
            base = self.choice(VECTORS)
            element = f"{base}[{self.choice(['i', 'i + 1', '-1 - i'])}]"
            narrow = f"np.int8({element})" if self.dtype(base).kind in "iu" else element
            return self.choice([*known, *known, "p", "7", f"(int({narrow}) % 90)"])
        left, right = self.number(known, depth - 1), self.number(known, self.randint(0, depth - 1))
        return self.choice(
            [
                f"(({left} {self.choice('+-*^')} {right}) % 251 - 100)",
                f"({left} {self.choice(['//', '%'])} ({right} | 1))",
                f"{self.choice(['min', 'max'])}({left}, {right})",
                f"({left} if {self.test(known)} else {right})",
            ]
        )

    def test(self, known):
        return f"{self.number(known, 0)} {self.choice(COMPARISONS)} {self.number(known, 0)}"

    def statements(self, known, own, updates, count, depth=2):
        lines = []
        for _ in range(count):
            value, kind = self.number(known, self.randint(1, 2)), self.random.randrange(12)
            if kind > 3 or not depth:
                update = self.choice([f"{self.choice(own)} = {{}}"] * 4 + updates)
                lines.append(update.format(value))
                continue
            inner = indented(self.statements(known, own, updates, self.randint(1, 5), depth - 1))
            counter = self.fresh("j")
            lines += [
                [f"if {self.test(known)}:", *inner],
                [f"if {self.test(known)}:", *inner, "else:", f"    {own[0]} = {value}"],
                [f"for {counter} in {self.choice(['range', 'rt.prange'])}({value} % 3):", *inner],
                [
                    f"{counter} = 0",
                    f"while {counter} < 2:",
                    *indented([f"{counter} += 1", f"if {self.test(known)}:"]),
                    f"        {self.choice(['break', 'continue'])}",
                    *inner,
                ],
            ][kind]
        return lines

    def loop(self):
        whole, real, largest, passed = (self.fresh("v") for _ in range(4))
        own, is_nested = [self.fresh("x") for _ in range(3)], self.chance(0.35)
        indices = ["i", "k"] if is_nested else ["i"]
        updates = [f"{whole} += {{}}", f"{real} -= {{}} * 0.5", f"{largest} = max({largest}, {{}})"]
        body = [f"{passed} += {self.choice(VECTORS)}[i] > 3"]
        body += [f"{name} = {self.number(indices, 1)}" for name in own]
        body += self.statements([*indices, *own], own, updates, self.choice([1, 3, 8, 14]))
        body += [f"if {self.test(own)}:", "    continue"] * self.chance(0.3)
        body.append(f"table[i, k] = {own[0]} * q" if is_nested else f"counts[i] += {own[0]}")
        ranges = ["n", "n", "1, n", "n - 1, -1, -1", "0, n, 2"]
        for index in reversed(indices):
            body = [f"for {index} in rt.prange({self.choice(ranges)}):", *indented(body)]
        start = f"{whole}, {real}, {largest}, {passed} = 1, 0.0, -5, 0"
        return [start, *body], dict.fromkeys((whole, real, largest, passed), 0)


class Trial:
    def __init__(self, seed):
        with np.errstate(all="ignore"):
            generator = Generator(seed)
            marked = generator.source()
        self.arguments, self.refusal = list(generator.arguments.values()), generator.refusal
        self.seed, self.source = seed, marked.replace("«", "(").replace("»", ")")
        self.oracle = defined(for_python(marked))

    def check(self, devices):
        """None among `devices` stands for NumPy arrays, which a run from the shell adds."""
        compiled = rt.dpjit(defined(self.source))
        for device in devices:
            arguments = [
                rt.to_device(a, device=device) if device and isinstance(a, np.ndarray) else a
                for a in copy.deepcopy(self.arguments)
            ]
            where = f"seed {self.seed} on {device or 'NumPy arrays'}"
            try:
                with warnings.catch_warnings(action="error"):  # a loop must not run serially
                    results = compiled(*arguments)
            except self.refusal:
                continue
            assert not self.refusal, f"{where}: no {self.refusal.__name__}"
            self.compare([*results, *arguments], rt.USMArray if device else np.ndarray, where)

    def compare(self, values, array_class, where):
        arguments = copy.deepcopy(self.arguments)
        with np.errstate(all="ignore"):
            expected = [*self.oracle(*arguments), *arguments]
        for position, (got, wanted) in enumerate(zip(values, expected, strict=True)):
            message = f"{where}, value {position}"
            if isinstance(wanted, np.ndarray):
                assert type(got) is array_class, message
                got = rt.asarray(got).to_numpy()
                assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), message
            if np.asarray(wanted).dtype.kind == "f":  # only the last results are inexact
                np.testing.assert_allclose(got, wanted, 3e-7, err_msg=message)
            else:
                assert np.asarray(got).tolist() == np.asarray(wanted).tolist(), message


class _WithNumPy(Trial):
    def check(self, devices):
        super().check([None, *devices])


if __name__ == "__main__":
    sys.exit(main(_WithNumPy, *map(int, sys.argv[1:])))
