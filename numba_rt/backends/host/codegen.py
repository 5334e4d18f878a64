"""From a neutral module to LLVM IR that runs gangs of its work-items."""

from ...backend_api.compiler import LaneLayout
from ...ir import builtins
from ...ir.analysis.cfg import unify_returns
from ...ir.analysis.item_cost import item_cost
from ...ir.builder import rewrite
from ...ir.meetings.lowering import Warps
from ...ir.model import Function, Instruction, Module, Value, i64
from ...ir.neutral import PROGRESS, NeutralModule
from ...ir.pipeline import on_kernel, run_passes, verify_after
from ...ir.printer import declaration, print_module
from ...ir.reading import LOOP_FORMS, Checks, for_back_end
from ...ir.types import PTR
from .entry import descriptor, type_code
from .extents import Extents
from .float16 import conversion_function
from .machine import host_cpu
from .nontemporal_stores import NontemporalStores
from .polls import ASK, asking_function
from .privatise_atomics import PrivateCopies, find_accumulators, unlock_local_atomics
from .range_entry import RangeEntry
from .vectorise.checks import reporting_function
from .vectorise.gangs import Gangs
from .vectorise.planning import Plan, plan_phases, plan_range
from .vectorise.tile_copies import choose_copiers
from .vectorise.widen import is_scalar_math
from .workgroup.group_entry import GroupEntry
from .workgroup.phases import Phases
from .workgroup.warps import can_run_as_gangs, follow_linear_ids

_KINDS_OF_GANG = 3  # wide, narrow and partial ones are inlined side by side
_UPDATES_IN_LOOPS = 8  # that a work-item with loops is taken to make


class HostKernel:
    """A kernel as scalar functions, one for each phase, with a plan for each."""

    def __init__(self, neutral: NeutralModule) -> None:
        self._neutral = neutral
        for warps in (Warps.KEPT, Warps.WHOLE, Warps.EMULATED):  # the fastest first
            self._split(warps)
            if can_run_as_gangs(self.functions, neutral.ndim):
                break
        for function in self.functions:
            follow_linear_ids(function, neutral.ndim)
        self.plans = (
            plan_phases(self.functions, neutral.ndim, spins=PROGRESS in neutral.needs)
            if self._phases
            else [plan_range(self._module.kernel, neutral.ndim)]
        )

    def _split(self, warps: Warps) -> None:
        neutral = self._neutral
        self._module = for_back_end(
            neutral, neutral.optimised, LOOP_FORMS, Checks.KEEP, converts_float16=True, warps=warps
        )
        item = self._module.kernel
        self._type_codes = [type_code(parameter) for parameter in item.parameters]
        run_passes(self._module, map(on_kernel, (unlock_local_atomics, drop_address_spaces)))
        self._parameters = list(item.parameters)
        self._accumulators = find_accumulators(item, neutral.parameters)
        verify_after("find_accumulators", item)
        run_passes(self._module, map(on_kernel, (choose_copiers, unify_returns)))
        self._item_cost = item_cost(item, lambda call: call.callee == builtins.CHECK)
        self._phases = Phases(self._module, neutral.ndim) if neutral.is_grouped else None
        self.functions = self._phases.functions if self._phases else [item]

    def lane_layout(self) -> LaneLayout:
        """That of the widest phase."""
        plan = max(self.plans, key=lambda plan: plan.full_width)
        calls = (i for function in self.functions for i in function.instructions())
        return LaneLayout(
            plan.full_width,
            plan.dimension,
            speculates_strides=True,
            has_vector_loops=plan.has_vector_loops,
            reason=plan.reason,
            scalar_math=frozenset(call.callee for call in calls if is_scalar_math(call)),
            private_accumulators=frozenset(each.position for each in self._accumulators),
        )

    def text(self, name: str) -> str:
        """The module, with a descriptor of this name. It uses `functions` up."""
        parameters, ndim = self._parameters, self._neutral.ndim
        nontemporal = NontemporalStores(self.functions[0], self._neutral, self.plans[0])
        stack_size = sum(map(_stack_size, self.functions, self.plans))
        pairs = enumerate(zip(self.functions, self.plans, strict=True))
        gangs = [
            Gangs(function, f"phase{i}", plan, nontemporal.stores) for i, (function, plan) in pairs
        ]
        entry: GroupEntry | RangeEntry
        if self._phases:
            entry = GroupEntry(parameters, ndim, self._phases, gangs)
        else:
            entry = RangeEntry(parameters, ndim, *gangs)
        # A work-item that is alone gets no copy, so that its sums keep their order.
        others = entry.binary("sub", entry.work(), i64(1))
        updates = entry.binary("mul", others, i64(1 if self._item_cost else _UPDATES_IN_LOOPS))
        extents = Extents(entry, self._neutral.parameters, entry.arguments)
        copies = PrivateCopies(entry, extents, entry.arguments)
        with (
            copies.in_place_of(self._accumulators, updates) as arguments,
            nontemporal.where_it_pays(entry, extents) as flags,
            entry.stoppable(),
        ):
            entry.run([*arguments, *flags])

        functions = [entry.finish(), *(function for phase in gangs for function in phase.functions)]
        functions += [reporting_function()] * any(phase.can_stop for phase in gangs)
        for function in functions:
            function.linkage = "internal"
            function.attributes += host_cpu().function_attributes
        frame_size = self._phases.frame_size if self._phases else 0
        members = (self._item_cost, frame_size, stack_size, len(self._accumulators))
        module = Module(functions, self._module.constants)
        verify_after("the entry point", module)
        described = descriptor(
            name, self._type_codes, *members, gang_width=self.plans[0].full_width
        )
        return print_module(module, _declare) + described


def drop_address_spaces(function: Function) -> None:
    rewrite(function, lambda _, i: i.operands[0] if i.opcode == "addrspacecast" else None)
    function.map_values(lambda v: Value(PTR, v.ref) if v.type.is_pointer else v)


def _stack_size(function: Function, plan: Plan) -> int:
    """No less than its gangs take: each lane's private arrays, and a spill of every value."""
    arrays = sum(i.element_type.size for i in function.instructions() if i.opcode == "alloca")
    return plan.full_width * (_KINDS_OF_GANG * arrays + 8 * len(function.definitions()))


def _declare(call: Instruction) -> str:
    """All that is left to call is the allocator, libm, libmvec, conversions and what polls ask."""
    if conversion := conversion_function(call):
        return conversion
    if call.callee == ASK:
        return asking_function(" ".join(host_cpu().function_attributes))
    return declaration(call, "nounwind" if call.callee in ("malloc", "free") else builtins.PURE)
