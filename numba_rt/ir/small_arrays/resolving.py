"""The steps from a kernel with `builtins.ARRAY` to one without.

An extent that comes from an argument becomes a constant, and the launch's precondition says so.
"""

from collections.abc import Collection

from .. import builtins
from ..analysis.ranges.linear import Kind, Linear, Provisos
from ..builder import Builder, rewrite
from ..fault_table import FaultTable
from ..model import FALSE, TRUE, Function, Instruction, Module, Value
from ..pipeline import on_kernel, on_module, run_passes
from ..preconditions import Launch
from .extents import Extents, calls_of, extents_of
from .merges import merge_elements, separate_other_memory
from .storage import allocate, settle_capacities
from .unrolling import is_short, simplify, unroll_short_loops

# Code for one such extent is faster than a loop. Longer ones share their code.
_MAX_SHORT_EXTENT = 4


def depends_on_launch(function: Function, extents: Collection[Value]) -> bool:
    """Whether its code is for particular arguments. `extents` are those that are extents."""
    return function.calls(builtins.ARRAY) and bool(
        _needed(function) or _often_short(function, extents)
    )


def _needed(function: Function) -> set[Value]:
    found = Extents(function)
    for extent in extents_of(calls_of(function, builtins.NEW_ARRAY)):
        found.bound(extent)
    return found.needed


def _often_short(function: Function, extents: Collection[Value]) -> set[Value]:
    found = Extents(function)
    marked = (call.operands[0] for call in calls_of(function, builtins.OFTEN_SHORT))
    behind = filter(None, map(found.arguments_behind, marked))
    return {p for parameters in behind if len(parameters) == 1 for p in parameters if p in extents}


def resolve_small_arrays(
    module: Module, extents: Collection[Value], launch: Launch | None, faults: FaultTable
) -> Provisos:
    """Gives what the code assumes. `launch` is needed if the kernel `depends_on_launch`.

    Raises CompileError for an array that does not fit in private memory.
    """
    if not module.kernel.calls(builtins.ARRAY):
        return frozenset()
    if module.kernel.calls(builtins.NEW_ARRAY):
        simplify(module)
    assumed = _fix_arguments(module, extents, launch) if launch else frozenset()
    rewrite(module.kernel, _settle_shortness)
    unroll_short_loops(module)
    rewrite(module.kernel, _drop_mark)
    if module.kernel.calls(builtins.NEW_ARRAY):
        steps = [
            on_kernel(settle_capacities, faults),
            on_module(separate_other_memory),
            on_kernel(merge_elements),
            on_kernel(allocate, faults),
        ]
        run_passes(module, steps)
        simplify(module)
    return assumed


def _fix_arguments(module: Module, extents: Collection[Value], launch: Launch) -> Provisos:
    assumed: set[Linear] = set()
    parameters = module.kernel.parameters
    given = {p: _argument(slot, p) for slot, p in enumerate(parameters) if p.type.is_integer}
    while True:
        function = module.kernel
        chosen = _needed(function)
        lengths = {e.integer for e in extents_of(calls_of(function, builtins.NEW_ARRAY))}
        lengths |= {launch.value_of(given[parameter]) for parameter in chosen}
        for parameter in _often_short(function, extents):
            length = launch.value_of(given[parameter])
            is_matched = length in lengths and length <= builtins.MAX_UNROLLED
            chosen.update([parameter] * (is_matched or length <= _MAX_SHORT_EXTENT))
        if not chosen:
            return frozenset(assumed)
        values = {parameter: launch.value_of(given[parameter]) for parameter in chosen}
        for parameter, value in values.items():
            assumed |= {given[parameter] - value, -given[parameter] + value}
        function.replace_uses({p: Value(p.type, str(value)) for p, value in values.items()})
        simplify(module)


def _argument(slot: int, parameter: Value) -> Linear:
    half = 1 << 8 * parameter.type.size - 1
    return Linear.of(Kind.ARGUMENT, (slot, parameter.type.size), -half, half - 1)


def _settle_shortness(_: Builder, call: Instruction) -> Value | None:
    if call.callee != builtins.IS_SHORT:
        return None
    return TRUE if is_short(call.operands[0]) else FALSE


def _drop_mark(_: Builder, call: Instruction) -> bool | None:
    return call.callee in (builtins.ELEMENT_LOOP, builtins.OFTEN_SHORT) or None
