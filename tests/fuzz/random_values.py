"""A seeded generator of programs with classes, constants, records, None and functions.

Each defines a vector class of some kind, and a mutable class that holds vectors. The body runs as a
kernel or as a prange loop, and the oracle is the same source in Python. All numbers are small
multiples of a quarter, so results are exact. A program that gives a mutable object a second name
may be refused, but must not give another answer.

    python tests/fuzz/random_values.py FIRST_SEED COUNT
"""

import contextlib
import io
import random
import sys
import types

import numpy as np
from random_kernels import main

import numba_rt as rt

ITEMS = 11
RECORD = np.dtype([("id", "i4"), ("w", "f8"), ("pair", "f4", 2)])
HEAD = """
import collections, dataclasses, typing
import numba_rt as rt
from dataclasses import dataclass, field, replace
"""
VECTORS = {
    "frozen": "@dataclass(frozen=True, order=True{slots})\n"
    "class V:\n    x: float\n    y: float = 2",
    "derived": "@dataclass(frozen=True{slots})\nclass Base:\n    x: float\n"
    "    def norm(self): return 3 * self.x\n"
    "@dataclass(frozen=True, order=True{slots})\nclass V(Base):\n    y: float = 2",
    "typed": "class V(typing.NamedTuple):\n    x: float\n    y: float = 2",
    "named": "class V(collections.namedtuple('V', 'x y', defaults=[2])):",
}
METHODS = """
    def __add__(self, other):
        if isinstance(other, V):
            return V(self.x + other.x, self.y + other.y)
        return V(self.x + other, y=self.y)
    def __rsub__(self, number): return V(number - self.x, number - self.y)
    def __mul__(self, number): return type(self)(self.x * number, self.y * number)
    def __neg__(self): return V(y=-self.y, x=-self.x)
    def __abs__(self): return abs(self.x) + abs(self.y)
    def norm(self, weight=None): return {norm} + (self.y if weight is None else weight * self.y)
    @property
    def swapped(self): return V(self.y, self.x)
    @staticmethod
    def half(number): return number // 2
    @classmethod
    def both(cls, number): return cls(number, number + {offset})

@dataclass(slots={slots})
class Cell:
    n: float = 0
    def __iadd__(self, number):
        self.n += number
        return self

@dataclass
class State:
    v: V
    cell: Cell = field(default_factory=Cell)
    twice: float = field(init=False)
    def __post_init__(self): self.twice = 2 * self.v.x
    def step(self, by=1):
        self.v += by
        self.cell += self.twice
        return self.cell.n
    def own_cell(self): return self.cell

@dataclass
class Given:
    v: V
    table: object
    extra: object = None

UNIT = V(1.0, {offset})

@rt.device_func
def bump(cell, by):
    cell.n -= by

@rt.device_func
def shifted(number):
    return number + {offset}
"""
PARAMETERS = "given, record, maybe, function, size: rt.Const, mode: 'rt.Const[str]', out, records"
SPECS = ["", ":.2f", ":+9.1f", ":e", ":<8.3f", ":,.1f", ":{size}.{size}f"]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.kind, self.form = self.any(*VECTORS), self.any("kernel", "kernel", "prange")
        self.tries_sharing, self.may_share = self.any(0, 0, 2), False
        self.walruses = 0

    def any(self, *options):
        return self.random.choice(options)

    def pick(self, *options):
        return self.any(*options)()

    def number(self, depth=2):
        if not depth:
            leaves = "i 1.5 -2 size u.x w.y s.cell.n t.twice c.n given.table[i] record['w'] UNIT.y"
            return self.any(*leaves.split())
        return self.pick(
            lambda: self.number(0),
            lambda: f"({self.number(depth - 1)} - {self.number(depth - 1)})",
            lambda: f"abs({self.vector(depth - 1)})",
            lambda: f"{self.vector(depth - 1)}.norm({self.any('', 'None', 'weight=3', 'maybe')})",
            lambda: f"{self.any('V', 'u')}.half({self.number(depth - 1)})",
            lambda: f"function({self.number(depth - 1)})",
            lambda: f"({self.number(0)} if given.extra is None else given.extra[i])",
            lambda: f"({self.number(depth - 1)} if {self.test()} else {self.number(0)})",
        )

    def vector(self, depth=2):
        if not depth:
            return self.any("u", "w", "s.v", "given.v", "UNIT")
        inner, is_tuple = self.vector(depth - 1), self.kind in ("typed", "named")
        return self.pick(
            lambda: inner,
            lambda: f"V({self.number(depth - 1)})",
            lambda: f"V.both({self.number(0)})",
            lambda: f"({inner} + {self.any(self.vector(0), self.number(0))})",
            lambda: f"({self.any(1, 0.5)} - {inner})",
            lambda: f"({inner} * {self.any(2, -1, 'size')})",
            lambda: f"(-{inner}).swapped",
            lambda: (f"{inner}._replace(" if is_tuple else f"replace({inner}, ") + "y=i)",
        )

    def test(self):
        self.walruses += 1
        return self.pick(
            lambda: f"{self.vector(0)} {self.any('<', '>=', '==', '!=')} {self.vector(1)}",
            lambda: f"(a{self.walruses} := {self.number(0)}) > 1 and a{self.walruses} < 7",
            lambda: "maybe is not None and maybe > i",
            lambda: f"mode == {self.any('up', 'down')!r}",
            lambda: "2 * size + 1 > 4",
            lambda: "i % 3 == 1",
        )

    def sharing(self):
        self.may_share = True
        return self.any(
            "t = s", "c = s.cell", "s.cell = c", "c = t.own_cell()", "s = State(u, c)",
            "s, t = t, s", "t = replace(s)", "t.cell = s.cell",
        )  # fmt: skip

    def statement(self, depth):
        def indented(count):
            return [f"    {line}" for _ in range(count) for line in self.statement(depth - 1)]

        simple = [
            lambda: f"{self.any('u', 'w', 's.v')} {self.any('=', '+=')} {self.vector()}",
            lambda: f"{self.any('s.cell.n', 't.twice', 'c.n')} += {self.number(1)}",
            lambda: f"{self.any('c', 's.cell', 't.cell')} += {self.number(0)}",
            lambda: f"out[i, 0] += {self.any('s', 't')}.step({self.any('', 'by=i')})",
            lambda: f"bump({self.any('c', 's.cell', 't.cell')}, {self.number(1)})",
            lambda: self.any("t = State(w)", "c = Cell(i)", "s.cell = Cell(c.n)"),
            lambda: f"out[i, 0] += {self.number()}",
            lambda: f"records[i] = (i - size, {self.number(1)}, {self.any('(u.x, i)', 'w.y')})",
            lambda: f'print(f"{{i:02d}} {{float({self.number(1)}) + 0.125{self.any(*SPECS)}}}")',
        ]
        simple += [self.sharing] * self.tries_sharing
        if not depth or self.random.random() < 0.7:
            return [self.pick(*simple)]
        return self.pick(
            lambda: [f"if {self.test()}:", *indented(1), "else:", *indented(1)],
            lambda: [f"for k in range({self.any('size', 'i % 3')}):", *indented(2)],
        )

    def source(self):
        slots, offset = self.any(False, True), self.any(0.25, 3, -1.5)
        norm = "Base.norm(self)" if self.kind == "derived" else "self.x"
        norm = (
            "super().norm()"
            if self.kind == "derived" and not slots and sys.version_info < (3, 12)
            else norm
        )
        classes = VECTORS[self.kind].format(slots=f", slots={slots}")
        classes += METHODS.format(slots=slots, offset=offset, norm=norm)
        body = [
            "u, w, c = V(i), given.v, Cell()",
            "s, t = State(UNIT), State(V(0.5, i), Cell(1))",
            *(line for _ in range(self.any(3, 4, 5)) for line in self.statement(1)),
            "out[i, 1:] = u.x, u.y, w.x, w.y, c.n, s.v.x, s.cell.n, t.twice, t.cell.n",
        ]
        if self.form == "kernel":
            head = [f"def program(item, {PARAMETERS}):", "    i, = item.get_id()", "    if True:"]
        else:
            head = [f"def program({PARAMETERS}):", f"    for i in rt.prange({ITEMS}):"]
        return "\n".join([HEAD, classes, *head, *(f"        {line}" for line in body)])


class Trial:
    def __init__(self, seed):
        generator = Generator(seed)
        self.seed, self.form, self.source = seed, generator.form, generator.source()
        self.may_share, self.is_refused = generator.may_share, False
        self.maybe, self.has_extra = generator.any(None, 4), generator.any(False, True)
        self.size, self.mode = generator.any(1, 2, 3), generator.any("up", "down")
        self.table = np.random.default_rng(seed).integers(-20, 20, ITEMS) / 4

    def run(self, names, function, place):
        """The arrays afterwards, and the lines that were printed."""
        arrays = [place(np.zeros((ITEMS, 10))), place(np.zeros(ITEMS, RECORD))]
        extra = place(self.table[::-1].copy()) if self.has_extra else None
        given = names["Given"](names["V"](-1.25), place(self.table), extra)
        record = np.array([(3, 0.75, (1, 2))], RECORD)[0]
        constants = names["shifted"], self.size, self.mode
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            function(given, record, self.maybe, *constants, *arrays)
        return arrays, sorted(printed.getvalue().splitlines())

    def check(self, devices):
        module = sys.modules["generated_values"] = types.ModuleType("generated_values")
        exec(self.source, names := vars(module))
        program = python = names["program"]
        if self.form == "kernel":
            compiled = rt.kernel(program, cache=False)[ITEMS]

            def python(*args):
                for i in range(ITEMS):
                    program(rt.Item([ITEMS], [i]), *args)

        else:
            compiled = rt.dpjit(program)
        expected, lines = self.run(names, python, lambda array: array)
        for device in devices:
            where = f"seed {self.seed}, {self.form} on {device}"
            try:
                arrays, got = self.run(
                    names, compiled, lambda a, d=device: rt.to_device(a, device=d)
                )
            except rt.CompileError as error:
                self.is_refused = self.may_share and "which a kernel cannot follow" in str(error)
                assert self.is_refused, f"{where}: {error}"
                return
            assert got == lines, where
            for ours, theirs in zip(arrays, expected, strict=True):
                np.testing.assert_array_equal(ours.to_numpy(), theirs, err_msg=where)


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
