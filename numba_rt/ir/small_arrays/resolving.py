"""The steps from a kernel with `builtins.ARRAY` to one without.

An extent that comes from an argument becomes a constant, and the launch's precondition says so.
"""

from collections.abc import Collection

from .. import builtins
from ..analysis.ranges.launches import Launch
from ..analysis.ranges.linear import Kind, Linear, Provisos
from ..builder import Builder, rewrite
from ..fault_table import FaultTable
from ..model import FALSE, TRUE, Function, Instruction, Module, Value
from ..pipeline import on_kernel, on_module, run_passes
from .extents import Extents, calls_of, extents_of
from .merges import merge_elements, separate_other_memory
from .storage import allocate, capacities, settle_capacities
from .unrolling import is_short, simplify, unroll_short_loops

# Code for one such extent is faster than a loop. Longer ones share their code.
_MAX_SHORT_EXTENT = 4


def open_small_arrays(module: Module, extents: Collection[Value], faults: FaultTable) -> bool:
    """The first step. Says whether the next needs a launch. `extents` are such parameters.

    Raises CompileError for an array whose size no launch could tell.
    """
    if not module.kernel.calls(builtins.ARRAY):
        return False
    if module.kernel.calls(builtins.NEW_ARRAY):
        simplify(module)
    return bool(_needed(module.kernel, faults) or _often_short(module.kernel, extents))


def _needed(function: Function, faults: FaultTable) -> set[Value]:
    capacities(function, found := Extents(function), faults)
    return found.needed


def _often_short(function: Function, extents: Collection[Value]) -> set[Value]:
    found = Extents(function)
    marked = (call.operands[0] for call in calls_of(function, builtins.OFTEN_SHORT))
    behind = filter(None, map(found.arguments_behind, marked))
    return {p for parameters in behind if len(parameters) == 1 for p in parameters if p in extents}


def resolve_small_arrays(
    module: Module, extents: Collection[Value], launch: Launch | None, faults: FaultTable
) -> Provisos:
    """The second step. Gives what the code assumes.

    Raises CompileError for an array that does not fit in private memory.
    """
    if not module.kernel.calls(builtins.ARRAY):
        return frozenset()
    assumed = _fix_arguments(module, extents, launch, faults) if launch else frozenset()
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


def _fix_arguments(
    module: Module, extents: Collection[Value], launch: Launch, faults: FaultTable
) -> Provisos:
    assumed: set[Linear] = set()
    parameters = module.kernel.parameters
    given = {p: _argument(slot, p) for slot, p in enumerate(parameters) if p.type.is_integer}
    while True:
        function = module.kernel
        chosen = _needed(function, faults)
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
