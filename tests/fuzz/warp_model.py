"""Runs the source of a CUDA kernel as plain Python, by CUDA's rules for warps and barriers.

Each thread is a generator that yields at its meetings. A kernel that breaks the rules fails an
assertion. Only a shuffle from a lane that has returned is more lenient: it gives zero.
"""

import ast
import itertools
import math
import textwrap
import types
from typing import NamedTuple

import numpy as np

FULL = 0xFFFFFFFF


class Meeting(NamedTuple):
    name: str
    line: int
    args: tuple


class _Yielding(ast.NodeTransformer):
    def visit_Call(self, call):
        self.generic_visit(call)
        name = getattr(call.func, "attr", "")
        if "sync" not in name:
            return call
        args = ", ".join(map(ast.unparse, call.args))
        return ast.parse(f"(yield Meeting({name!r}, {call.lineno}, [{args}]))").body[0].value


def _signed(bits):
    return (bits + 2**31) % 2**32 - 2**31


def _bits(lanes):
    return _signed(sum(1 << lane for lane in lanes))


def _result(name, lane, offers):
    """`offers` has the arguments of each lane that has come."""
    if name == "syncwarp":
        return None
    _, own, *rest = offers[lane]
    values = {other: args[1] for other, args in offers.items()}
    if name.startswith("shfl"):
        amount = int(rest[0]) % 32
        sources = {"up": lane - amount, "down": lane + amount, "xor": lane ^ amount, "sync": amount}
        source = sources[name.split("_")[1]]
        return values.get(source, type(own)(0)) if 0 <= source < 32 else own
    same = [other for other, value in values.items() if value == own]
    true = [other for other, value in values.items() if value]
    return {
        "ballot_sync": _bits(true),
        "any_sync": bool(true),
        "all_sync": len(true) == len(values),
        "eq_sync": len(true) in (0, len(values)),
        "match_any_sync": _bits(same),
        "match_all_sync": (_bits(same), True) if len(same) == len(values) else (0, False),
    }[name]


def _key(meeting):
    is_of_warp = not meeting.name.startswith("syncthreads")
    return is_of_warp and (meeting.name, int(meeting.args[0]) & FULL if meeting.args else FULL)


def _released(waiting):
    """The results for the threads that can go on. `waiting` has all that have not returned."""
    results = {}
    for thread, meeting in waiting.items():
        if thread in results or not (key := _key(meeting)):
            continue
        first = thread - thread % 32
        lanes = [lane for lane in range(32) if key[1] >> lane & 1 and first + lane in waiting]
        assert thread - first in lanes, f"line {meeting.line}: a lane is not in its own mask"
        if all(_key(waiting[first + lane]) == key for lane in lanes):
            offers = {lane: waiting[first + lane].args for lane in lanes}
            results |= {first + lane: _result(meeting.name, lane, offers) for lane in lanes}
    if results:
        return results
    assert not any(map(_key, waiting.values())), "a warp waits for ever"
    ((name, _),) = {meeting[:2] for meeting in waiting.values()}
    count = sum(bool(meeting.args and meeting.args[0]) for meeting in waiting.values())
    answers = {"count": count, "and": int(count == len(waiting)), "or": int(count > 0)}
    return dict.fromkeys(waiting, answers.get(name.rpartition("_")[2]))


def _dim3(extents, rest):
    x, y, z = (*extents, rest, rest)[:3]
    return types.SimpleNamespace(x=x, y=y, z=z)


def _positions(extents):
    return [position[::-1] for position in itertools.product(*map(range, extents[::-1]))]


def run(source, grid, block, *args):
    """`source` defines one function, with at most one shared array. The sizes are tuples."""
    tree = _Yielding().visit(ast.parse(textwrap.dedent(source)))
    (definition,) = tree.body
    definition.decorator_list = []
    code = compile(ast.fix_missing_locations(tree), "<model>", "exec")
    for block_index in _positions(grid):
        shared, threads = [], []

        def shared_array(shape, dtype, shared=shared):
            shared += [] if shared else [np.zeros(shape, dtype)]
            return shared[0]

        for number, index in enumerate(_positions(block)):
            cuda = types.SimpleNamespace(
                threadIdx=_dim3(index, 0),
                blockIdx=_dim3(block_index, 0),
                blockDim=_dim3(block, 1),
                gridDim=_dim3(grid, 1),
                warpsize=32,
                laneid=number % 32,
                lanemask_lt=lambda lane=number % 32: 2**lane - 1,
                shared=types.SimpleNamespace(array=shared_array),
            )
            namespace = {"cuda": cuda, "np": np, "Meeting": Meeting, "FULL": FULL}
            exec(code, namespace)
            threads.append(namespace[definition.name](*args))
        _run_block(threads, math.prod(block))


def _run_block(threads, size):
    waiting, results = {}, dict.fromkeys(range(size))
    while True:
        for thread, result in results.items():
            try:
                waiting[thread] = threads[thread].send(result)
            except StopIteration:
                waiting.pop(thread, None)
        if not waiting:
            return
        results = _released(waiting)
