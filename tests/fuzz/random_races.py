"""A seeded generator of kernels whose work-items may or may not share elements.

`race_model` judges each launch, with every update written as an `AtomicRef`. A clean launch must
give the serial result, and must pass the checker, which shows that no shared update has stayed
plain. A launch that races must be reported by the checker. Only such a one may be refused.

    python tests/fuzz/random_races.py FIRST_SEED COUNT
"""

import contextlib
import random
import sys

import numpy as np
import race_model
from race_model import Verdict
from random_kernels import main

import numba_rt as rt

SPACES = [
    (rt.Range(13), "i = item.get_id(0); j = l = g = 0; size = item.get_range(0)"),
    (rt.Range(5, 4), "i = item.get_id(0); j = item.get_id(1); l = g = 0; size = item.get_range(1)"),
    (
        rt.NdRange((12,), (4,)),
        "i = item.get_global_id(0); j = l = item.get_local_id(0); "
        "g = item.get_group().get_group_id(0); size = item.get_local_range(0)",
    ),
]
SIDE = 160  # no index is further from zero
OWN = {1: ["i"], 2: ["(i * size + j)", "(i * n + j)", "(j * 5 + i)"], 0: ["i", "(g * size + l)"]}
INDICES = [
    *["{v}"] * 8,
    *["{v} + {c}", "{v} - {c}", "{c} - {v}", "{v} * {c}", "2 * {v}", "2 * {v} + 1", "{v} + 40"],
    *["{v} * {c} + {w}", "3 * {v} + {w}", "{v} + {w}", "{v} // {p}", "{v} % {p}", "{v} ^ 3"],
    *["({v} + {c}) % {p}", "({v} + {w}) % size", "min({v}, {c})", "{v} >> 1", "{v} & 3", "{c}"],
    *["np.int32({v})", "np.int8(np.int64({v} * 64)) // 64", "x[{v}]", "{v} + x[0]", "{v} * x[1]"],
]
PAIRS = ["{a}, {b}", "{a}, {b}", "{v} // {p}, {v} % {p}", "{v} >> 1, {v} & 1", "i, j", "j, i"]
VIEWS = ["m", "m", "m.T", "m[1:, 2:]", "s", "s[::-1]"]
LOOPS = ["range(3)", "range(n)", "range({v}, 20, size)", "range({v} * n, ({v} + 1) * n)"]
GUARDS = ["i == {c}", "l == 0", "j == 0", "i == j", "{v} < {c}", "{v} % 2", "x[{v}] > 2"]


class Generator:
    def __init__(self, seed, kind):
        self._any, self._kind = random.Random(seed).choice, kind
        self._counters = []
        self._has_plain_accesses = self._any([False, False, True])

    def _filled(self, form, own=None, **given):
        ids = [*(own or OWN[self._kind]) * 3, *self._counters, "i", "j"]
        choices = {
            "v": ids,
            "w": [*self._counters * 3, "j", "1"],
            "c": ["0", "1", "2", "3", "n", "n", "size"],
            "p": ["2", "4", "size", "(n + 1)"],
        }
        return form.format(**{name: self._any(c) for name, c in choices.items()}, **given)

    def _place(self):
        array = self._any(["a", "a", "m"] + ["t", "t"] * (self._kind == 0))
        if array != "m":
            return array, self._filled(self._any(INDICES), ["l"] if array == "t" else None)
        a, b = (self._filled(self._any(INDICES)) for _ in range(2))
        return self._any(VIEWS), self._filled(self._any(PAIRS), a=a, b=b)

    def statements(self, count, *, is_uniform=True):
        """Each line as the kernel has it, and as the model does."""
        return [line for _ in range(count) for line in self._statement(is_uniform)]

    def _statement(self, is_uniform):
        kinds = ["update"] * 4 + ["store", "read"] * self._has_plain_accesses
        kinds += ["loop", "guard"] * (len(self._counters) < 1) + ["guard"]
        kinds += ["barrier"] * 2 * (is_uniform and self._kind == 0)
        kind, (array, index) = self._any(kinds), self._place()
        if kind == "update":
            value = self._any(["1", "i + 1", "j + 2"])
            atomic = f"rt.AtomicRef({array}, ({index})).fetch_add({value})"
            return [(f"{array}[{index}] += {value}", atomic)]
        if kind in ("loop", "guard"):
            form = self._any(LOOPS if kind == "loop" else GUARDS)
            head = (
                f"for k in {self._filled(form)}:" if kind == "loop" else f"if {self._filled(form)}:"
            )
            self._counters += ["k"] * (kind == "loop")
            inside = is_uniform and form in LOOPS[:2]
            body = self.statements(self._any([1, 1, 2, 3]), is_uniform=inside)
            del self._counters[len(self._counters) - (kind == "loop") :]
            return [(head, head), *((f"    {ours}", f"    {models}") for ours, models in body)]
        line = {
            "store": f"{array}[{index}] = {self._any(['7', 'i + 100', 'x[i] + 100'])}",
            "read": f"total += {array}[{index}]",
            "barrier": "rt.group_barrier(item.get_group())",
        }[kind]
        return [(line, line)]


class Trial:
    def __init__(self, seed):
        self.seed, self._random = seed, random.Random(seed)
        self.space, head = SPACES[seed % 3]
        kind = (seed % 3 + 1) % 3
        body = Generator(seed, kind).statements(self._random.choice([1, 1, 2, 2, 3, 4]))
        start, end = [head, "total = 0"], []
        if kind == 0:
            barrier = "rt.group_barrier(item.get_group())"
            start += ["for e in range(l, t.size, size): t[e] = 0", barrier]
            end += [barrier, "for e in range(l, t.size, size): total += t[e] * (e + 1)"]
        end.append("out[i, j] = total")
        self.source, self._model = (
            "\n    ".join(["def kernel(item, n, x, a, m, s, t, out):", *start, *lines, *end])
            for lines in zip(*body, strict=True)
        )

    def _arguments(self, n, move=lambda array: array):
        x = np.random.default_rng([self.seed, n]).integers(0, 5, SIDE)
        shapes = SIDE, (SIDE, SIDE), (SIDE, 2 * SIDE), (13, 4)
        a, m, wide, out = (move(np.zeros(shape, np.int64)) for shape in shapes)
        tile = rt.LocalAccessor(SIDE, np.int64) if isinstance(self.space, rt.NdRange) else 0
        return [n, move(x), a, m, wide[:, ::2], tile, out]

    def check(self, devices):
        ours, model = (defined(source) for source in (self.source, self._model))
        kernel = rt.kernel(ours, cache=False)
        for n in self._random.sample(range(6), 3):
            where = f"seed {self.seed}, {n=}\n{self.source}"
            try:
                verdict = race_model.verdict(model, self.space, *(expected := self._arguments(n)))
            except IndexError:
                continue
            if verdict is Verdict.RACE:
                assert self._is_reported(kernel, n), f"a race is missed: {where}"
            elif verdict is Verdict.CLEAN:
                assert not self._is_reported(kernel, n), f"a race is reported: {where}"
            for device in devices:
                self._run(kernel, n, device, verdict is Verdict.CLEAN and expected, where)

    def _is_reported(self, kernel, n):
        with contextlib.suppress(rt.RaceError), rt.check_races():
            rt.call_kernel(kernel, self.space, *self._arguments(n))
            return False
        return True

    def _run(self, kernel, n, device, expected, where):
        arguments = self._arguments(n, lambda array: rt.to_device(array, device=device))
        try:
            rt.call_kernel(kernel, self.space, *arguments)
        except rt.CompileError as error:
            assert not expected and "a race" in str(error), f"{error}\n{where}"
        for found, wanted in zip(arguments, expected or (), strict=False):
            is_array = isinstance(wanted, np.ndarray)
            assert not is_array or np.array_equal(found.to_numpy(), wanted), f"{device}: {where}"


def defined(source):
    exec(source, names := {"np": np, "rt": rt})
    return names["kernel"]


if __name__ == "__main__":
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
