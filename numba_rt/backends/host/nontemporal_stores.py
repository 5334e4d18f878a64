"""Non-temporal stores, which skip the caches, in a launch that writes more than they hold.

An ordinary store first reads its cache line from memory, which is wasted on an array that is only
written. The other kind is slow on a line that is also read or only partly written, and other
threads see it only after a fence.
"""

import contextlib
import functools
import platform
from collections.abc import Iterator, Sequence

from ...ir import builtins
from ...ir.analysis.cfg import ControlFlow
from ...ir.analysis.divergence import acts_for_each_lane
from ...ir.model import Function, Instruction, Value, i64
from ...ir.neutral import NeutralModule
from ...ir.parameters import Parameter
from ...ir.types import VOID
from .entry import Entry
from .extents import Extents
from .vectorise.memory import IS_NONTEMPORAL
from .vectorise.planning import Plan

_LEAST_BYTES = 32 << 20  # that the launch writes to one array


class NontemporalStores:
    """If it finds such stores, `item` gets `IS_NONTEMPORAL` as a last parameter."""

    def __init__(self, item: Function, neutral: NeutralModule, plan: Plan) -> None:
        self._plan = plan
        self.stores: dict[Instruction, int] = {}
        """Each with the position of its array among the parameters."""
        if not neutral.is_grouped and _writes_in_plain_order(item, plan, neutral.ndim):
            self.stores = _stores_to_unread_arrays(item, neutral.parameters)
        if self.stores:
            item.parameters.append(IS_NONTEMPORAL)

    @contextlib.contextmanager
    def where_it_pays(self, entry: Entry, extents: Extents) -> Iterator[list[Value]]:
        """The entry point's part. Gives the arguments that the work-item takes in addition."""
        if not self.stores:
            yield []
            return
        least = _LEAST_BYTES // max(store.operands[0].type.size for store in self.stores)
        conditions = [entry.compare("uge", entry.product(entry.global_sizes), i64(least))]
        conditions += map(extents.is_alone, sorted(set(self.stores.values())))
        if len(entry.global_sizes) > 1:  # no line may end in a partial gang
            length = entry.global_sizes[self._plan.dimension]
            left_over = entry.binary("and", length, i64(self._plan.full_width - 1))
            conditions.append(entry.compare("eq", left_over, i64(0)))
        pays = functools.reduce(functools.partial(entry.binary, "and"), conditions)
        yield [pays]
        with entry.if_then(pays):
            entry.call("llvm.x86.sse.sfence", VOID)


def _writes_in_plain_order(item: Function, plan: Plan, ndim: int) -> bool:
    if platform.machine() != "x86_64" or plan.width == 1 or plan.tiles_across is not None:
        return False
    if ControlFlow(item).has_cycles or any(map(_is_atomic_or_fence, item.instructions())):
        return False
    # In one dimension, a guard on the id leaves only the range's ends unwritten.
    conditions = [value for block in item.blocks.values() for value in block.terminator.operands]
    return not conditions or (ndim == 1 and not _come_from_memory(conditions, item))


def _is_atomic_or_fence(instruction: Instruction) -> bool:
    is_atomic = acts_for_each_lane(instruction) and not builtins.query_of(instruction)
    return is_atomic or instruction.opcode == "fence"


def _come_from_memory(values: list[Value], item: Function) -> bool:
    pending, definitions, sources = list(values), item.definitions(), set[Instruction]()
    while pending:
        if (source := definitions.get(pending.pop())) and source not in sources:
            sources.add(source)
            pending += source.operands
    return any(source.opcode == "load" for source in sources)


def _stores_to_unread_arrays(
    item: Function, parameters: Sequence[Parameter]
) -> dict[Instruction, int]:
    definitions = item.definitions()

    def array_of(access: Instruction) -> Value:
        pointer = access.operands[-1]
        while (step := definitions.get(pointer)) and step.opcode == "getelementptr":
            pointer = step.operands[0]
        return pointer

    read = {array_of(load) for load in item.instructions() if load.opcode == "load"}
    unread = {
        item.parameters[position]: position
        for position, parameter in enumerate(parameters)
        if parameter.is_array and item.parameters[position] not in read
    }
    stores = (store for store in item.instructions() if store.opcode == "store")
    return {store: unread[array_of(store)] for store in stores if array_of(store) in unread}
