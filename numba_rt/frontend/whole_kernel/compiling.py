"""From a Python kernel to its neutral module."""

import contextlib
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from llvmlite import ir
from numba.core import ir as numba_ir
from numba.core import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.target_extension import target_override

from ...errors import CompileError, KernelHasReturnValueError
from ...ir import builtins, llvm
from ...ir.analysis import portability
from ...ir.errors import UnsupportedIRError
from ...ir.finishing import finished
from ...ir.meetings.lockstep import keep_lanes_in_step
from ...ir.model import FLOAT_OPERATIONS, Function, Module
from ...ir.neutral import NeutralModule
from ...ir.parameters import Parameter
from ...ir.parser import read_module
from ...ir.passes.aggregates import split_aggregates
from ...ir.passes.allocas import hoist_allocas
from ...ir.passes.atomics import resolve_atomics
from ...ir.passes.global_ids import use_global_ids
from ...ir.passes.indices import apply_options
from ...ir.passes.stride_loops import compare_counters
from ...ir.passes.vectors import scalarise_vectors
from ...ir.pipeline import Pass, on_kernel, on_module, run_passes, verify_after
from ...ir.source_lines import SourceLocation, refusal
from ...ir.tables import Table, resolve_tables
from ...runtime.jax_arrays import read_only_hint
from ...types.index_spaces import ItemType, NdItemType
from .. import abi
from ..builtins import items, printing
from ..builtins.axes import define_axis_queries
from ..builtins.local_arrays import resolve_dynamic_local, resolve_local_arrays
from ..builtins.private_arrays import resolve_private_arrays
from ..diagnostics import ALLOCATES
from ..explanations import why_host_only
from ..options import Options
from ..target.code_library import FLOAT64, WEAK_FLOAT64, KernelLibrary
from ..target.constant_arrays import tables_of
from ..target.device_function import TARGET_NAME, DeviceFunction
from ..target.fault_codes import LINEAR_ID, fault_table
from ..values.updates import refuse_updated_arguments
from .address_space_checks import check_address_spaces
from .argument_conversions import call_converted
from .cuda_layout import is_better_reversed, needs_blocks, resizing_of
from .group_copy_checks import check_copied_memories


def entry_name(kernel_name: str, item_type: Any) -> str:
    """csrc/core/kernel_cache.c reads the index space back from this name."""
    space = "ndrange" if isinstance(item_type, NdItemType) else "range"
    return f"numba_rt_{space}{item_type.ndim}_{re.sub(r'[^A-Za-z0-9_]', '_', kernel_name)}"


@dataclass(frozen=True)
class InlinedKernel:
    module: Module
    """One function, whose builtins are not resolved yet."""
    parameters: tuple[Parameter, ...]
    library: KernelLibrary
    """That of the entry point."""
    table: Table | None
    local_shapes: tuple[tuple[int, ...], ...]


def _takes_item(inner: Sequence[types.Type]) -> bool:
    return bool(inner) and isinstance(inner[0], ItemType | NdItemType)


def inlined_kernel(
    function: DeviceFunction, passed: tuple, inner: tuple, options: Options
) -> InlinedKernel:
    item_type, *argument_types = passed
    names = list(function._compiler.pysig.parameters)[_takes_item(inner) :]
    has_dynamic_local = len(argument_types) > len(names)
    pairs = zip(names + ["dynamic"] * has_dynamic_local, argument_types, strict=True)
    parameters = tuple(parameter for pair in pairs for parameter in abi.parameters(*pair))
    entry = entry_name(function.__name__, item_type)

    with target_override(TARGET_NAME):
        result = lower_kernel(function, inner)
        library = result.target_context.codegen().create_library(entry)
        with result.target_context.push_code_library(library):  # a conversion may link code in
            entry_module = _entry_module(result, entry, passed, parameters, wraps=options.is_cuda)
        if options.is_cuda:
            define_axis_queries(entry_module, item_type.ndim, is_reversed=options.is_reversed)
        library.add_ir_module(entry_module)
    library.add_linking_library(result.library)
    with _blaming(function, result.library):
        module = _inline(library, entry, function, result.library)
        if module.kernel.calls(builtins.DYNAMIC_LOCAL) or module.kernel.calls(
            builtins.DYNAMIC_SIZE
        ):
            resolve_dynamic_local(module.kernel, len(parameters) - 2 if has_dynamic_local else None)
        has_groups = isinstance(item_type, NdItemType)
        parameters, shapes = resolve_local_arrays(module.kernel, parameters, has_groups=has_groups)
    table = resolve_tables(module.kernel, tables_of(library))
    verify_after("resolve_tables", module)
    return InlinedKernel(module, parameters, library, table, shapes)


@contextlib.contextmanager
def _blaming(function: DeviceFunction, users: KernelLibrary) -> Iterator[None]:
    """Adds the kernel's name to a refusal, and the user's line to one of the IR's."""
    try:
        yield
    except UnsupportedIRError as error:
        locations = users.locations_needing(error.construct)
        cause = f"this {'line' if locations else 'code'} uses {error}; a kernel cannot do that"
        raise refusal(
            f"{function.__name__}: {cause}", locations or [SourceLocation.of(function.py_func)]
        ) from None
    except CompileError as error:
        raise type(error)(f"{function.__name__}: {error}") from None


@global_compiler_lock
def compile_kernel(
    function: DeviceFunction, passed: tuple, inner: tuple, options: Options
) -> NeutralModule:
    """Both signatures start with the item's type. Arguments arrive as `passed` has them, and
    are converted to the types in `inner`, which lacks the item if the function does.

    `passed` may end with one more: the bytes of CUDA's dynamic shared memory.
    """
    inlined, item_type = inlined_kernel(function, passed, inner, options), passed[0]
    module, library, table = inlined.module, inlined.library, inlined.table
    users = function.overloads[inner].library
    checks = [on_kernel(_check_intrinsics, users), on_kernel(check_copied_memories)]
    with _blaming(function, users):
        run_passes(module, [*resolving_passes(options), *checks])
    if options.is_cuda and not options.is_reversed and is_better_reversed(module, item_type.ndim):
        return compile_kernel(function, passed, inner, replace(options, is_reversed=True))
    if options.is_cuda and not needs_blocks(module, item_type.ndim):
        item_type = ItemType(item_type.ndim)
    module.kernel.name = entry_name(function.__name__, item_type) + (table.suffix if table else "")

    draft = NeutralModule(
        name=function.__name__,
        entry=module.kernel.name,
        ndim=item_type.ndim,
        is_grouped=isinstance(item_type, NdItemType),
        parameters=inlined.parameters,
        fault_buffer_size=0,
        uses_scratch=False,
        needs=_needs(function, users) | _optional_needs(module.kernel, users),
        faults=fault_table(library),
        print_formats=printing.formats_of(library),
        annotated_source=annotated_source(function, inner),
        unoptimised="",
        optimised="",
        table=table,
        guards_updates=not options.assume_no_races,
        local_shapes=inlined.local_shapes,
        is_cuda=options.is_cuda,
        is_reversed=options.is_reversed,
    )
    if options.is_cuda and not draft.is_grouped:
        draft = replace(draft, resizing=resizing_of(module, draft))
    return finished(draft, module)


def annotated_source(function: DeviceFunction, signature: tuple) -> str:
    text = io.StringIO()
    function.inspect_types(text, signature)
    return text.getvalue()


def _needs(function: DeviceFunction, library: KernelLibrary) -> dict[str, list[SourceLocation]]:
    origins = (origin for part in library.closure() for origin in part.origins)
    atomics = [s for o in origins for s in o.symbols if re.fullmatch(rf"{builtins.ATOMIC}.*64", s)]
    symbols = {"float64": [FLOAT64, WEAK_FLOAT64], "64-bit atomics": atomics}
    return {
        feature: next(
            filter(None, map(library.locations_needing, names)),
            [SourceLocation.of(function.py_func)],
        )
        for feature, names in symbols.items()
    }


def _optional_needs(function: Function, users: KernelLibrary) -> dict[str, list[SourceLocation]]:
    used = {name for i in function.instructions() for name in portability.optional_constructs(i)}
    return {
        name: locations for name in sorted(used) if (locations := users.locations_needing(name))
    }


def _check_intrinsics(function: Function, users: KernelLibrary) -> None:
    """One that no line has asked for is LLVM's own choice, and is left to the back ends."""
    for name in portability.target_intrinsics(function):
        if users.locations_needing(name):
            raise UnsupportedIRError(f"the intrinsic {name}", name)


def lower_kernel(function: DeviceFunction, signature: tuple) -> Any:
    try:
        function.compile(signature)
    except CompileError as error:
        names = function._compiler.pysig.parameters
        frozen = [
            repr(name)
            for name, type_ in zip(names, signature, strict=True)
            if isinstance(type_, types.Array) and not type_.mutable
        ]
        cause, newline, frames = str(error).partition("\n")
        if frozen and "read-only" in cause:
            cause += f" (read-only arguments: {', '.join(frozen)}){read_only_hint()}"
        raise CompileError(f"{function.__name__}: {cause}{newline}{frames}") from None
    result = function.overloads[signature]
    refuse_updated_arguments(result.signature.return_type, function.__name__)
    if result.signature.return_type != types.none:
        raise refusal(
            f"{function.__name__}: a kernel cannot return a value; write it to an array "
            f"({KernelHasReturnValueError.__name__})",
            [SourceLocation.of(function.py_func, _returning_line(result))],
            KernelHasReturnValueError,
        )
    return result


def _returning_line(result: Any) -> Any:
    annotation = result.type_annotation
    for block in annotation.blocks.values():
        for cast in block.find_exprs("cast"):
            if isinstance(block.terminator, numba_ir.Return) and (
                annotation.typemap[cast.value.name] != types.none
            ):
                return cast.loc
    return None


def _entry_module(
    result: Any, entry: str, passed: tuple, parameters: tuple[Parameter, ...], *, wraps: bool
) -> ir.Module:
    context = result.target_context
    module = context.create_module(entry)
    parameter_types = [abi.llvm_type(context, parameter) for parameter in parameters]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), parameter_types), entry)
    for value, parameter in zip(function.args, parameters, strict=True):
        value.name = "arg." + re.sub(r"[^A-Za-z0-9_.]", "_", parameter.name)
    builder = ir.IRBuilder(function.append_basic_block("entry"))

    item_type, takes_item = passed[0], _takes_item(result.signature.args)
    count = len(result.signature.args) - takes_item
    given, values = list(map(abi.inner_type, passed[1 : 1 + count])), iter(function.args)
    arguments = [abi.assemble(context, builder, type_, values) for type_ in given]
    if takes_item:
        given, arguments = [item_type, *given], [context.get_constant_null(item_type), *arguments]
    status = call_converted(context, builder, result, given, arguments, wraps=wraps)
    with builder.if_then(status.is_error):
        report = [status.code, items.linear_id(builder, "global_id", "global_size", item_type.ndim)]
        type_ = ir.FunctionType(ir.VoidType(), [value.type for value in report])
        builder.call(ir.Function(module, type_, builtins.RAISE), report)
    builder.ret_void()

    linear_id = ir.Function(module, ir.FunctionType(ir.IntType(64), []), LINEAR_ID)
    builder = ir.IRBuilder(linear_id.append_basic_block("entry"))
    builder.ret(items.linear_id(builder, "global_id", "global_size", item_type.ndim))
    return module


def _inline(
    library: KernelLibrary, entry: str, kernel: DeviceFunction, users: KernelLibrary
) -> Module:
    """The entry point as one function. Refuses what only the host can do."""
    try:
        module = library.link()
        module.verify()
    except RuntimeError as error:  # LLVM's passes could end the process on such a module
        report = " ".join(" ".join(str(error).splitlines()[:4]).split())
        cause = f"an intrinsic has emitted invalid LLVM IR: {report[:300]}"
        raise refusal(cause, [SourceLocation.of(kernel.py_func)]) from None
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != entry:
            symbol.linkage = "internal"
    llvm.run_passes(
        module,
        "always_inliner global_dead_code_eliminate "
        # Twice, since an iterator holds pointers to further variables.
        + "sroa sccp simplify_cfg instruction_combine " * 2
        + "simplify_cfg aggressive_dce global_dead_code_eliminate strip_dead_prototype",
    )
    foreign = [
        symbol.name
        for symbol in (*module.functions, *module.global_variables)
        if symbol.is_declaration and not symbol.name.startswith(("llvm.", builtins.PREFIX))
    ]
    if foreign:
        allocates = [symbol for symbol in foreign if symbol.startswith("NRT_")]
        symbol = (allocates or foreign)[0]
        cause = ALLOCATES if allocates else why_host_only(symbol)
        locations = users.locations_needing(symbol) or [SourceLocation.of(kernel.py_func)]
        raise refusal(cause, locations)
    inlined = read_module(module)
    for name in (function.name.strip('"') for function in inlined.functions):
        if name != entry:
            raise UnsupportedIRError(f"the function {name} by its address or recursively", name)
    return inlined


def resolving_passes(options: Options) -> list[Pass]:
    """They leave scalar code, with none of the front end's builtins but those of `finishing`."""
    return [
        on_kernel(portability.check_atomics),
        on_kernel(hoist_allocas),
        on_kernel(split_aggregates),
        on_module(scalarise_vectors),
        *map(on_kernel, (use_global_ids, compare_counters, keep_lanes_in_step) * options.is_cuda),
        on_kernel(resolve_private_arrays),
        on_kernel(check_address_spaces),
        on_kernel(resolve_atomics),
        on_kernel(apply_options, wraparound=options.wraparound, boundscheck=options.boundscheck),
        on_kernel(_add_flags_and_attributes, options),
    ]


def _add_flags_and_attributes(function: Function, options: Options) -> None:
    for instruction in function.instructions():
        is_math = builtins.math_function(instruction) and instruction.type.is_float
        if is_math or instruction.opcode in FLOAT_OPERATIONS | {"fcmp"}:
            instruction.flags = tuple(dict.fromkeys(instruction.flags + options.fastmath))
    function.attributes = llvm.KERNEL_ATTRIBUTES
