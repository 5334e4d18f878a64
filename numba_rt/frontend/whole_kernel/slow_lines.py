"""Finds the source lines that slow a kernel down.

LLVM keeps no lines for us. So the kernel is optimised once more with a note beside each index and
each access, and the notes' operands show what became of them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from numba.core import types
from numba.core.compiler_lock import global_compiler_lock

from ...backend_api.compiler import LaneLayout
from ...ir import builtins, llvm
from ...ir.analysis.cfg import ControlFlow, unify_returns
from ...ir.analysis.divergence import UNIFORM, Divergence, is_dense, query_seeds
from ...ir.analysis.pointer_origins import origins_of
from ...ir.analysis.ranges.launches import Launch
from ...ir.analysis.stride_speculation import StrideSpeculation
from ...ir.builder import Builder, rewrite
from ...ir.finishing import assumptions_for
from ...ir.model import FALSE, TRUE, Function, Instruction, Module, Value, i64
from ...ir.parameters import extents_among
from ...ir.passes.indices import resolve_indices
from ...ir.pipeline import on_kernel, run_passes
from ...ir.printer import print_module
from ...ir.reading import LOOP_FORMS, as_model
from ...ir.small_arrays.resolving import open_small_arrays, resolve_small_arrays
from ...ir.source_lines import SourceLocation
from ...ir.types import F64, PTR, VOID
from ..diagnostics import numbered_location
from ..options import Options
from ..target.code_library import FLOAT64, WEAK_FLOAT64, KernelLibrary
from ..target.device_function import DeviceFunction
from ..target.fault_codes import fault_table, location_of
from .compiling import inlined_kernel, resolving_passes

_WRAP_NOTE = f"{builtins.PREFIX}note.wrap"  # void (i64 location, i1 wraps, i1 is_negative)
_ACCESS_NOTE = f"{builtins.PREFIX}note.access"  # void (i64 location, ptr, i64 size)
_ADDRESSING = frozenset("getelementptr addrspacecast add sub mul shl or".split())


@dataclass(frozen=True)
class SlowLines:
    gathers: list[SourceLocation]
    wraparound_checks: list[SourceLocation]
    float64: list[SourceLocation]
    bounds_checks: list[SourceLocation]
    scalar_math: list[SourceLocation]
    writes: dict[int, list[SourceLocation]]
    """Those that write each array, by its position among the parameters."""
    callers_of: Callable[[SourceLocation], list[SourceLocation]]


@global_compiler_lock
def find_slow_lines(
    function: DeviceFunction,
    passed: tuple,
    inner: tuple,
    options: Options,
    lanes: LaneLayout,
    launches: Sequence[Launch],
) -> SlowLines:
    """Of the code that suits those launches."""

    writes: dict[int, list[SourceLocation]] = {}

    def optimised(options: Options) -> Function:
        inlined = inlined_kernel(function, passed, inner, options)
        module, ndim = inlined.module, passed[0].ndim
        writes.update(_writes(module.kernel))
        run_passes(module, [on_kernel(_add_notes), *resolving_passes(options)])
        extents = extents_among(module.kernel, inlined.parameters)
        faults = fault_table(inlined.library)
        launch = launches[-1] if open_small_arrays(module, extents, faults) and launches else None
        fixed = resolve_small_arrays(module, extents, launch, faults)
        resolve_indices(module.kernel, extents, ndim, assumptions_for(launches, fixed))
        return _simplified(module)

    noted = optimised(options)
    wraps = list(filter(_is_checked, _notes(noted, _WRAP_NOTE)))
    # Without wraparound, so that a line is blamed for it only once.
    plain = optimised(replace(options, wraparound=False)) if wraps else noted
    is_float32 = types.float32 in (dtypes := set(_dtypes(passed))) and types.float64 not in dtypes
    doubles, library = [], function.overloads[inner].library
    if is_float32 and _computes_doubles(plain):
        doubles = library.locations_needing(FLOAT64) + library.locations_needing(WEAK_FLOAT64)
    codes = [call.operands[1] for call in _notes(noted, builtins.CHECK)]
    codes += [call.operands[0] for call in _notes(noted, builtins.RAISE_INDEX)]
    checks = (location_of(code.integer or 0) for code in codes)
    return SlowLines(
        _locations(_gathers(plain, lanes)),
        _locations(wraps),
        _in_order(doubles),
        _in_order(list(filter(None, checks))),
        _in_order([line for name in lanes.scalar_math for line in _callers(library, name)]),
        writes,
        library.callers_of,
    )


def _callers(library: KernelLibrary, callee: str) -> list[SourceLocation]:
    """Of a math function. A line may call it itself, or by way of a library's function."""
    word = f"{builtins.MATH}{builtins.untyped_name(callee)}"
    origins = (origin for part in library.closure() for origin in part.origins)
    direct = [origin.location for origin in origins if word in origin.symbols]
    return direct + library.locations_needing(callee)[:1]


def _simplified(module: Module) -> Function:
    function = as_model(llvm.simplified(print_module(module, builtins.declare)), LOOP_FORMS).kernel
    unify_returns(function)
    return function


def _location_behind(pointer: Value, definitions: dict[Value, Instruction]) -> Value | None:
    """That of the index which was applied last."""
    pending, seen = [pointer], set()
    while pending:
        definition = definitions.get(pending.pop())
        if definition and definition.calls(builtins.INDEX):
            return definition.operands[2]
        if definition and definition.opcode in _ADDRESSING and definition not in seen:
            seen.add(definition)
            pending += definition.operands
    return None


def _writes(function: Function) -> dict[int, list[SourceLocation]]:
    definitions, found = function.definitions(), dict[int, list[SourceLocation]]()
    for access in function.instructions():
        if access.opcode != "store" and not access.calls(builtins.ATOMIC):
            continue
        for pointer in (operand for operand in access.operands if operand.type.is_pointer):
            number = _location_behind(pointer, definitions)
            line = number and numbered_location(number.integer or 0)
            for array in origins_of(pointer, definitions).intersection(function.parameters):
                found.setdefault(function.parameters.index(array), []).extend(
                    [line] if line else []
                )
    return {position: _in_order(lines) for position, lines in found.items()}


def _add_notes(function: Function) -> None:
    definitions = function.definitions()

    def note(builder: Builder, instruction: Instruction) -> bool | None:
        if instruction.calls(builtins.INDEX):
            assert instruction.result
            builder.block.instructions.append(instruction)
            index, _, location, *_ = instruction.operands
            wraps = builder.compare("ne", instruction.result, index)
            builder.call(_WRAP_NOTE, VOID, location, wraps, builder.compare("slt", index, i64(0)))
            return True
        if instruction.opcode in ("load", "store"):
            pointer = instruction.operands[-1]
            element = instruction.result or instruction.operands[0]
            if pointer.type == PTR and (line := _location_behind(pointer, definitions)):
                builder.call(_ACCESS_NOTE, VOID, line, pointer, i64(element.type.size))
        return None

    rewrite(function, note)


def _notes(function: Function, name: str) -> list[Instruction]:
    return [instruction for instruction in function.instructions() if instruction.calls(name)]


def _is_checked(note: Instruction) -> bool:
    """An index such as -1 needs no check either."""
    _, wraps, is_negative = note.operands
    return wraps != FALSE and is_negative != TRUE


def _is_register(pointer: Value, definitions: dict[Value, Instruction]) -> bool:
    """A fixed element of a private array, which only its note keeps in memory."""
    definition = definitions.get(pointer)
    if definition and definition.opcode == "getelementptr":
        base, *indices = definition.operands
        return not any(index.is_local for index in indices) and _is_register(base, definitions)
    return definition is not None and definition.opcode == "alloca"


def _gathers(function: Function, lanes: LaneLayout) -> list[Instruction]:
    flow = ControlFlow(function)
    if not flow.is_reducible:
        return []
    seeds = query_seeds(function, builtins.rising_queries(lanes.dimension))
    divergence = Divergence(function, flow, seeds)
    lane_stride = divergence.lane_stride
    if lanes.speculates_strides:
        lane_stride = StrideSpeculation(function, divergence, max(lanes.width, 2)).lane_stride
    definitions = function.definitions()

    def is_gather(note: Instruction) -> bool:
        _, pointer, size = note.operands
        is_apart = not is_dense(lane_stride(pointer), size.integer or 0)
        return is_apart and not _is_register(pointer, definitions)

    return list(filter(is_gather, _notes(function, _ACCESS_NOTE)))


def _computes_doubles(function: Function) -> bool:
    """For each work-item; what all of them share is computed once."""
    flow = ControlFlow(function)
    doubles = [i.result for i in function.instructions() if i.result and i.type == F64]
    if not flow.is_reducible:
        return bool(doubles)
    rising = [query for i in range(3) for query in builtins.rising_queries(i)]
    lane_stride = Divergence(function, flow, query_seeds(function, rising)).lane_stride
    return any(lane_stride(value) != UNIFORM for value in doubles)


def _dtypes(members: tuple | types.BaseTuple) -> Iterator[types.Type]:
    """The real types of the arrays among them."""
    for member in members:
        if isinstance(member, types.BaseTuple):
            yield from _dtypes(member)
        elif isinstance(member, types.Array):
            yield getattr(member.dtype, "underlying_float", member.dtype)


def _locations(notes: list[Instruction]) -> list[SourceLocation]:
    """LLVM may have merged two notes, and then neither line is known."""
    found = (numbered_location(note.operands[0].integer or 0) for note in notes)
    return _in_order([location for location in found if location])


def _in_order(locations: list[SourceLocation]) -> list[SourceLocation]:
    return sorted(set(locations), key=lambda location: (location.filename, location.line))
