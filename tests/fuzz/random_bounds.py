"""A seeded generator of kernels whose indices take every form, against plain Python.

Each runs on arrays that are just long enough, and then on some that are slightly too short. A
launch must raise just when Python does, with the right details, and leave the guard zones alone.

    python tests/fuzz/random_bounds.py FIRST_SEED COUNT
"""

import gc
import itertools
import math
import random
import re
import sys

import numpy as np
from random_kernels import main

import numba_rt as rt

SPACES = [
    *(((n,), None) for n in (1, 7, 40, 70)),
    ((5, 18), None),
    ((36,), (12,)),
    ((64,), (32,)),
    ((4, 10), (2, 5)),
]
SCALARS = [0, 1, 1, 2, 2, 3, 3, 4, 5, 8, 13, 33, -1, -2, -7]
HUGE = [2**31 - 9, 2**32, 2**62, 2**63 - 9, -(2**63), -(2**63) + 9]
GUARD, GUARD_VALUE, ROOMY, PRIVATE, DATA = 300, 99, 250, 6, 90
PARAMETERS = "item, a, b, data, x, m, y, out"


class Writer:
    """The lines of one kernel. No work-item's result depends on another's."""

    def __init__(self, choose, shape, group):
        self.choose, self.is_grouped, self.lines = choose, bool(group), []
        self.numbers, level = itertools.count(), "global_" * bool(group)
        self.own = ["i", "i", "j", "me"] + ["l", "g"] * bool(group)
        self.add(0, f"i, j = item.get_{level}id({len(shape) - 1}), item.get_{level}id(0)")
        self.add(0, f"me, size = item.get_{level}linear_id(), item.get_{level}range(0)")
        self.add(0, "n, total = len(x), 0")
        if group:
            self.add(0, "l, g = item.get_local_linear_id(), item.get_group().get_group_id(0)")
            self.add(0, "for s in range(l, len(tile), item.get_local_linear_range()):")
            self.add(1, "tile[s] = 3")
            self.add(0, "BARRIER")
        self.block(0, self.own, choose.choice([0, 0, 1, 1, 1, 2]), is_uniform=True)
        self.add(0, "out[me] = total")

    def add(self, depth, line):
        self.lines.append("    " * (depth + 1) + line)

    def shared(self):
        sizes = ["n", "n", "n - 1", "n // 2", "size", "m.shape[0]", "len(y) - 1"]
        return self.choose.choice(["a", "a", "b", "b", "1", "1", "2", "3", "7", "-1", *sizes])

    def index(self, names, depth):
        pick = self.choose.choice
        if depth == 0:
            return pick([*names, *names, names[-1], names[-1], self.shared()])
        own, fixed = f"({self.index(names, depth - 1)})", f"({self.shared()})"
        other = f"({self.index(names, 0)})"
        return pick(
            [
                *(f"{own} {sign} {fixed}" for sign in "+ - + - * // % % &".split()),
                *(f"{own} {sign} {other}" for sign in "+ - + - * // % & | ^".split()),
                f"{fixed} - {own}",
                f"{own} * {pick([2, 3, -1])} + {other}",
                f"{own} {pick(['<<', '>>', '>>', '//', '%'])} {pick([1, 2, 3])}",
                f"{own} >> {other}",
                f"{own} & {pick([3, 15, -4, -2])}",
                f"min({own}, {fixed})",
                f"max({own}, {other})",
                f"min(max({own}, {pick(['0', '0', '1', '-1'])}), {fixed})",
                f"abs{own}",
                f"np.int64(np.{pick(['int32', 'uint32', 'int8', 'uint8', 'int16'])}(wide{own}))",
                f"({own} if {self.condition(names)} else {other})",
                *[f"np.int64(data[{own} % {DATA}])"] * 3,
            ]
        )

    def condition(self, names, value=None):
        pick = self.choose.choice
        value = value or self.index(names, pick([0, 0, 1]))
        limit = pick([self.shared(), self.shared(), self.index(names, 0)])
        return pick(
            [
                f"({value}) {pick('< <= == != > >='.split())} {limit}",
                f"({value}) {pick('< <= < !='.split())} {limit}",
                f"{pick(['0', '0', '1', '-1'])} {pick(['<', '<='])} ({value}) < {limit}",
                f"({value}) >= 0 and ({self.index(names, 0)}) >= 0 and ({value}) < {limit}",
                f"not (({value}) == 0 or ({value}) == {limit})",
                f"({value}) < 0 or ({value}) > {limit}",
            ]
        )

    def access(self, depth, names):
        pick = self.choose.choice
        k, other = (self.index(names, pick([0, 1, 1, 1, 2])) for _ in "ko")
        if self.choose.random() < 0.3:
            name = f"k{next(self.numbers)}"
            self.add(depth, f"{name} = {k}")
            k = pick([name, name, f"{name} + 1", f"{name} - 1"])
            self.add(depth, f"if {self.condition(names, name)}:")
            depth += 1
        name = f"v{next(self.numbers)}"
        lines = pick(
            [
                *[[f"total += x[{k}]"]] * 5,
                [f"total += m[{k}, {other}]"],
                [f"total += m[{other}][{k}]"],
                [f"total += m.T[{k}, 0]"],
                [f"y[{k}] = 1"],
                [f"{name} = {k}", f"total += x[{name}]", f"y[{name}] = 1"],
                [f"rt.AtomicRef(y, {k}).fetch_max(1)"],
                [f"total += x[np.{pick(['int32', 'uint8', 'uint64'])}(wide({k}))]"],
                [
                    f"{name} = x[{other} : ({other}) + {pick(['4', 'a', 'n'])}]",
                    f"total += {name}[{k}]",
                ],
                [f"total += x[{pick(['', '1', other])} : {pick(['', '-1', 'a', other])}][{k}]"],
                [f"total += m[{self.shared()} :, : {other}][0, {k}]"],
                [f"total += x[{self.shared()} :: {pick([1, 2, -1])}][{k}]"],
                [
                    f"{name} = rt.PrivateArray({PRIVATE}, np.int64, True)",
                    f"total += {name}[{k}] + 1",
                ],
                *[[f"total += tile[{k}]"], [f"tile[{k}] = 3"]] * self.is_grouped,
            ]
        )
        for line in lines:
            self.add(depth, line)

    def block(self, depth, names, nesting, *, is_uniform=False):
        for _ in range(self.choose.choice([1, 1, 2])):
            kinds = [self.access] + [self.branch, self.counted, self.counted, self.loop] * nesting
            kinds += [self.barriers] * 2 * (is_uniform and self.is_grouped)
            kind = self.choose.choice(kinds)
            kind(depth, names) if kind == self.access else kind(depth, names, nesting - 1)

    def branch(self, depth, names, nesting):
        self.add(depth, f"if {self.condition(names)}:")
        self.block(depth + 1, names, nesting)
        if self.choose.random() < 0.3:
            self.add(depth, "else:")
            self.block(depth + 1, names, 0)

    def counted(self, depth, names, nesting):
        pick, name = self.choose.choice, f"r{next(self.numbers)}"
        start, stop = self.index(names, 0), self.shared()
        if self.choose.random() < 0.2:  # as in a sparse matrix
            start, stop = (f"np.int64(data[(me + {n}) % {DATA}])" for n in (0, 1))
        step = pick(["2", "3", "size", "b", "-1", "-2"])
        bounds = pick([stop, start, f"{start}, {stop}", "-a, a + 1", f"{start}, {stop}, {step}"])
        self.add(
            depth, f"for {name} in range({pick([bounds, bounds, f'{stop}, {start}, {step}'])}):"
        )
        self.add(depth + 1, "TICK")
        if self.choose.random() < 0.2:
            self.add(depth + 1, f"if {self.condition([*names, name])}:")
            self.add(depth + 2, pick(["break", "continue"]))
        self.block(depth + 1, [*names, name], nesting)

    def loop(self, depth, names, nesting):
        pick, name = self.choose.choice, f"w{next(self.numbers)}"
        start, stop = self.index(names, 0), self.shared()
        if self.choose.random() < 0.3:  # a search, with the usual slips
            self.add(depth, f"{name}, {name}h = {pick(['0', '0', start])}, {stop}")
            self.add(depth, f"while {name} {pick(['<', '<', '<='])} {name}h:")
            self.add(depth + 1, "TICK")
            middle = pick([f"({name} + {name}h) // 2", f"{name} + ({name}h - {name} >> 1)"])
            self.add(depth + 1, f"{name}m = {middle}")
            self.add(depth + 1, f"if x[{name}m] < me % 9:")
            self.add(depth + 2, f"{name} = {name}m + 1")
            self.add(depth + 1, "else:")
            self.add(depth + 2, f"{name}h = {name}m{pick(['', ' - 1'])}")
        else:
            first, test, step = pick(
                [
                    (start, f"< {stop}", f"+= {pick(['1', '2', 'a', 'size'])}"),
                    (start, f"!= {stop}", "+= 1"),
                    (stop, f"{pick(['>', '>='])} {pick(['0', start])}", f"-= {pick(['1', 'b'])}"),
                    (stop, "> 0", pick(["//= 2", ">>= 1", "//= 3"])),
                    (pick(["1", start]), f"< {stop}", pick(["*= 2", "<<= 1", "*= a"])),
                ]
            )
            self.add(depth, f"{name} = {first}")
            self.add(depth, f"while {name} {test}:")
            self.add(depth + 1, "TICK")
            steps_first = self.choose.random() < 0.3
            self.add(depth + 1, f"{name} {step}" if steps_first else "pass")
            self.block(depth + 1, [*names, name], nesting)
            self.add(depth + 1, "pass" if steps_first else f"{name} {step}")
        if self.choose.random() < 0.5:
            self.access(depth, [*names, name])

    def barriers(self, depth, names, nesting):
        name = f"p{next(self.numbers)}"
        header = self.choose.choice([f"for {name} in range({self.choose.choice('a2b')}):", ""])
        if header:
            self.add(depth, header)
            depth, names = depth + 1, [*names, name]
            self.add(depth, "TICK")
        self.block(depth, names, max(nesting - 1, 0))
        self.add(depth, self.choose.choice(["BARRIER", "BARRIER", "REDUCE"]))
        self.block(depth, names, 0)


class TooLong(Exception):
    """The kernel would take long, or raise something else."""


class Watched:
    """An array for plain Python, which notes how far it is indexed."""

    def __init__(self, values, notes, name=""):
        self.values, self.notes, self.name, self.shape = values, notes, name, values.shape

    def __len__(self):
        return len(self.values)

    @property
    def T(self):
        return Watched(self.values.T, self.notes)

    def _checked(self, key):
        key = key if isinstance(key, tuple) else (key,)
        if isinstance(key[0], slice):
            return key
        key = tuple(map(int, key))
        for axis, (index, size) in enumerate(zip(key, self.shape, strict=False)):
            needed = index + 1 if index >= 0 else -index
            self.notes[self.name, axis] = max(needed, self.notes.get((self.name, axis), 0))
            self.notes["wraps"] = self.notes.get("wraps") or index < 0
            if needed > size:
                raise IndexError(index, axis, size)
        return key

    def __getitem__(self, key):
        found = self.values[self._checked(key)]
        return Watched(found, self.notes) if found.ndim else np.int64(found)

    def __setitem__(self, key, value):
        self.values[self._checked(key)] = value


class Oracle:
    """Runs the kernel in plain Python, a group at a time. It stands in for the item and `rt`."""

    def __init__(self, source, shape, group, scalars, arrays):
        self.shape, self.group, self.notes, self.failures = shape, group or shape, {}, {}
        self.rounds, self.has_overflowed = 0, False
        text = source.replace("TICK", "rt.tick()").replace("BARRIER", "yield")
        text = text.replace("REDUCE", "yield; total += rt.get_local_linear_range()")
        names = {"np": np, "rt": self, "wide": np.int64}
        names |= {"len": lambda a: np.int64(len(a)), "range": lambda *b: map(np.int64, range(*b))}
        exec(text + "    yield\n", names)
        self.arrays = {name: array.copy() for name, array in arrays.items()}
        watched = {name: Watched(array, self.notes, name) for name, array in self.arrays.items()}
        groups = {}
        for position in np.ndindex(shape):
            key = tuple(np.floor_divide(position, group)) if group else position
            groups.setdefault(key, []).append(position)
        with np.errstate(all="ignore", over="call", call=self._note_overflow):
            for members in groups.values():
                self._run({p: names["kernel"](self, *scalars, **watched) for p in members})

    def _note_overflow(self, *_):
        self.has_overflowed = True

    def _run(self, running):
        while running and self.failures.keys().isdisjoint(running):
            for self.position, work in list(running.items()):
                try:
                    next(work)
                except StopIteration:
                    del running[self.position]
                except IndexError as error:
                    line = error.__traceback__.tb_next.tb_lineno
                    self.failures[self.position] = (*error.args, line)
                except (ValueError, OverflowError):  # a step of zero, or a huge slice
                    raise TooLong from None

    def tick(self):
        self.rounds += 1
        if self.rounds > 4000:
            raise TooLong

    def get_id(self, dimension):
        return np.int64(self.position[dimension])

    def get_range(self, dimension):
        return np.int64(self.shape[dimension])

    def get_linear_id(self):
        return np.int64(np.ravel_multi_index(self.position, self.shape))

    get_global_id, get_global_range, get_global_linear_id = get_id, get_range, get_linear_id

    def get_local_linear_id(self):
        return np.int64(np.ravel_multi_index(self.position, self.group, mode="wrap"))

    def get_local_linear_range(self):
        return np.int64(math.prod(self.group))

    def get_group(self):
        return self

    def get_group_id(self, dimension):
        return np.int64(self.position[dimension] // self.group[dimension])

    def PrivateArray(self, size, dtype, _):
        return Watched(np.zeros(size, dtype), self.notes)

    def AtomicRef(self, array, index):
        array[index] = 1
        return self

    def fetch_max(self, _):
        pass


class Trial:
    def __init__(self, seed):
        self.seed, choose = seed, random.Random(seed)
        while not self._draw(choose):
            pass

    def _draw(self, choose):
        self.shape, self.group = choose.choice(SPACES)
        lines = Writer(choose, self.shape, self.group).lines
        header = f"def kernel({PARAMETERS}{', tile' * bool(self.group)}):"
        self.source = "\n".join([header, *lines, ""])
        self.step, self.data_type = choose.choice([1, 1, 1, -2]), choose.choice(["i4", "i8", "u1"])
        scalars = [np.int64(choose.choice(SCALARS)) for _ in "ab"]
        sizes = {("x", 0): 30, ("m", 0): 9, ("m", 1): 9, ("y", 0): 30, ("tile", 0): 20}
        try:
            for _ in range(4):  # the indices depend on the sizes, so this may not settle
                valid = self._case(scalars, sizes)
                needed = {key: valid[-1].notes.get(key, sizes[key]) for key in sizes}
                if needed == sizes or max(needed.values()) > ROOMY:
                    break
                sizes = needed
            used = [key for key in sizes if key in valid[-1].notes]
            if not used or (valid[-1].failures and choose.random() < 0.8):
                return False
            key = choose.choice(used)
            shorter = sizes | {
                key: max(sizes[key] - choose.choice([1, 1, 2]), int(key[0] == "tile"))
            }
            self.cases = [valid, self._case(scalars, shorter)]
            if choose.random() < 0.4:
                scalars, others = list(scalars), choose.choice([SCALARS, HUGE])
                scalars[choose.randrange(2)] = np.int64(choose.choice(others))
                self.cases.insert(choose.randrange(3), self._case(scalars, sizes))
        except TooLong:
            return False
        return True

    def _case(self, scalars, sizes):
        rng = np.random.default_rng(self.seed)
        arrays = {
            "data": rng.integers(-3 * (self.data_type != "u1"), 25, DATA).astype(self.data_type),
            "x": rng.integers(0, 9, sizes["x", 0]),
            "m": rng.integers(0, 9, (sizes["m", 0], sizes["m", 1])),
            "y": np.zeros(sizes["y", 0], "i8"),
            "out": np.full(math.prod(self.shape), -1),
        }
        local = {"tile": np.full(sizes["tile", 0], 3)} if self.group else {}
        oracle = Oracle(self.source, self.shape, self.group, scalars, arrays | local)
        return scalars, arrays, sizes["tile", 0], oracle

    def check(self, devices):
        text = self.source.replace("TICK", "pass").replace("wide(", "(")
        text = text.replace("BARRIER", "rt.group_barrier(item.get_group())")
        text = text.replace("REDUCE", "total += rt.reduce_over_group(item.get_group(), 1)")
        exec(text, names := {"np": np, "rt": rt})
        kernel = rt.kernel(names["kernel"], cache=False)
        for device, case in itertools.product(devices, self.cases):
            try:
                self._check_launch(kernel, device, *case)
            except AssertionError as error:
                raise AssertionError(f"seed {self.seed} on {device}: {error}") from None

    def _check_launch(self, kernel, device, scalars, arrays, tile_size, oracle):
        wholes, views = {}, {}
        for name, array in arrays.items():
            step = self.step if name == "x" else 1
            whole = np.full(2 * GUARD + array.size * abs(step), GUARD_VALUE, array.dtype)
            whole[GUARD:-GUARD][::step] = array.ravel()
            wholes[name] = rt.to_device(whole, device=device)
            views[name] = wholes[name][GUARD:-GUARD][::step]
        views["m"] = views["m"].reshape(arrays["m"].shape)
        space = rt.NdRange(self.shape, self.group) if self.group else rt.Range(self.shape)
        local = [rt.LocalAccessor(tile_size, "i8")] if self.group else []
        try:
            rt.call_kernel(kernel, space, *scalars, *views.values(), *local)
            message = None
        except IndexError as error:
            message = str(error)

        for name in ("y", "out"):
            whole = wholes[name].to_numpy()
            assert {*whole[:GUARD], *whole[-GUARD:]} == {GUARD_VALUE}, f"{name}'s guard is touched"
        # An index that is negative only because it has overflowed may count as out of bounds.
        is_moot = oracle.has_overflowed and oracle.notes.get("wraps")
        out = views["out"].to_numpy().reshape(self.shape)
        assert all(out[item] == -1 for item in oracle.failures), "a failed work-item has gone on"
        if message is None:
            assert not oracle.failures, f"nothing was raised for {oracle.failures}"
            for name in ("y", "out"):
                np.testing.assert_array_equal(views[name].to_numpy(), oracle.arrays[name], name)
        elif not is_moot:
            found = re.search(
                r"index (\S+) .* axis (\d) with size (\d+) .*work-item (.*)\n.*line (\d+)", message
            )
            item = tuple(map(int, re.findall(r"\d+", found[4])))
            reported = tuple(int(found[n]) for n in (1, 2, 3, 5))
            is_right = oracle.failures.get(item) == reported
            is_right |= item in oracle.failures and self._may_come_early(*reported)
            assert is_right, f"{message}, not {oracle.failures}"

    def _may_come_early(self, index, axis, size, line):
        """A loop's range may be checked in front of it, and so ahead of an earlier failure."""
        lines = self.source.splitlines()[line - 2 : line]
        return not -size <= index < size and any(re.search(r"\br\d+\b", text) for text in lines)


if __name__ == "__main__":
    gc.set_threshold(50_000)
    sys.exit(main(Trial, *map(int, sys.argv[1:])))
