"""What slows a launch down, apart from its kernel's lines: its sizes, and those of its arrays."""

import math
from collections import Counter
from collections.abc import Iterator

from ..backend_api.compiler import LaneLayout
from ..ir.analysis.cfg import ControlFlow
from ..ir.analysis.pointer_origins import origins_of
from ..ir.model import Function
from ..program.launch import Sizes
from .index_spaces import CUDA_CONVENTION

_FULL_VECTOR = 16  # lanes; a wider gang is several vectors, which a short one can do without
_MANY_ITEMS = 1024  # fewer take no time unless they have loops
_SPARSE = 8  # a launch covers little of an array if it writes at most one in so many elements
_CROWDED = 16  # work-items for each element


def advice_on(launch: Sizes, kernel: Function, lanes: LaneLayout) -> Iterator[str]:
    """`kernel` is the function of the launch's module."""
    has_loops, items = ControlFlow(kernel).has_cycles, math.prod(launch.extents)
    if items and (has_loops or items >= _MANY_ITEMS):
        yield from _idle_lanes(launch, lanes)
    if items and has_loops:
        yield from _idle_cores(launch, lanes)
    if items and not has_loops:
        yield from _unreached_elements(launch, kernel)


def _idle_lanes(launch: Sizes, lanes: LaneLayout) -> Iterator[str]:
    width, busy = min(lanes.width, _FULL_VECTOR), (launch.group or launch.extents)[lanes.dimension]
    if 2 * busy > width:
        return
    share = f"fills {busy} of {width} vector lanes"
    if launch.group:
        yield f"A group of {launch.group} {share}: make its last extent a multiple of {width}."
    else:
        yield (
            f"Dimension {lanes.dimension} of the range {launch.extents} {share}: launch more "
            "work-items along it, each with less to do."
        )


def _idle_cores(launch: Sizes, lanes: LaneLayout) -> Iterator[str]:
    units, items = launch.compute_units, math.prod(launch.extents)
    shares = -(-items // (math.prod(launch.group) if launch.group else lanes.width))
    if shares < units:
        what = "groups" if launch.group else "work-items"
        yield (
            f"Only {shares} of the device's {units} compute units can have work: launch more "
            f"{what}, each with less to do."
        )


def _unreached_elements(launch: Sizes, kernel: Function) -> Iterator[str]:
    items, stores = math.prod(launch.extents), _accesses_by_array(launch, kernel, "store")
    for position, count in stores.items():
        name, size = _array_at(launch, position)
        if _SPARSE * count * items <= size:
            is_pair = len(launch.group) == 1 and not launch.module.is_cuda
            yield (
                f"The launch has {items:,} work-items, which write at most {count * items:,} of "
                f"the {size:,} elements of '{name}'." + f" {CUDA_CONVENTION}" * is_pair
            )


def contended_arrays(launch: Sizes, kernel: Function, lanes: LaneLayout) -> set[int]:
    """The positions of the arrays whose few elements many work-items update atomically."""
    updated = _accesses_by_array(launch, kernel, "atomicrmw", "cmpxchg")
    items = math.prod(launch.extents)
    return {
        position
        for position in updated.keys() - lanes.private_accumulators
        if items >= max(_MANY_ITEMS, _CROWDED * _array_at(launch, position)[1])
    }


def _accesses_by_array(launch: Sizes, kernel: Function, *opcodes: str) -> Counter[int]:
    """For the position of each array in global memory, how many such instructions reach it."""
    definitions, counts = kernel.definitions(), Counter[int]()
    parameters = enumerate(launch.module.parameters)
    arrays = {kernel.parameters[n]: n for n, parameter in parameters if parameter.is_array}
    for access in kernel.instructions():
        if access.opcode in opcodes:
            pointer = access.operands[-1 if access.opcode == "store" else 0]
            counts.update(arrays[each] for each in origins_of(pointer, definitions) & arrays.keys())
    return counts


def _array_at(launch: Sizes, position: int) -> tuple[str, int]:
    name = launch.module.parameters[position].name
    return name, launch.elements[name]
