"""From a Python kernel to the neutral module that every back end starts from."""

import io
import re
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import ir as numba_ir
from numba.core import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.target_extension import target_override

from ..errors import CompileError
from . import abi, items, llvm
from .diagnostics import Site, refusal
from .ir import builtins
from .ir.aggregates import split_aggregates
from .ir.faults import lower_raises
from .ir.model import Module
from .ir.parser import read_module
from .ir.wraparound import resolve_wraparound
from .library import KernelLibrary
from .target import TARGET_NAME, DeviceFunction

# Keep LLVM from turning loops into library calls, and switches into tables in memory.
_KERNEL_ATTRIBUTES = (
    'nounwind "no-builtin-memset" "no-builtin-memcpy" "no-builtin-memmove" "no-builtin-strlen" '
    '"no-builtin-wcslen" "no-jump-tables"="true"'
)


@dataclass(frozen=True)
class Options:
    wraparound: bool = True


@dataclass(frozen=True)
class NeutralModule:
    """One function that runs one work-item, and calls only `ir.builtins` and LLVM's intrinsics."""

    entry: str
    ndim: int
    parameters: tuple[abi.Parameter, ...]
    can_raise: bool
    """If so, the entry point takes a fault record after `parameters`."""
    annotated_source: str
    unoptimised: str
    optimised: str

    def for_back_end(self, text: str, passes: str) -> Module:
        """One of the two forms after `passes`, with no switch, aggregate or raise left."""
        parsed = llvm.parse(text)
        llvm.run_passes(parsed, f"lower_switch {passes}")
        module = read_module(parsed)
        split_aggregates(module.kernel)
        lower_raises(module.kernel, can_raise=self.can_raise)
        return module


def entry_name(kernel_name: str, item_type: Any) -> str:
    """csrc/kernel_cache.c reads the index space back from this name."""
    return f"numba_rt_range{item_type.ndim}_{re.sub(r'[^A-Za-z0-9_]', '_', kernel_name)}"


@global_compiler_lock
def compile_kernel(function: DeviceFunction, signature: tuple, options: Options) -> NeutralModule:
    """`signature` holds the item's type, then the kernel-side types of the arguments."""
    item_type, *argument_types = signature
    names = function._compiler.pysig.parameters
    parameters = tuple(
        parameter
        for name, type_ in zip(list(names)[1:], argument_types, strict=True)
        for parameter in abi.parameters(name, type_)
    )
    entry = entry_name(function.__name__, item_type)

    with target_override(TARGET_NAME):
        result = _lower(function, signature)
        library = result.target_context.codegen().create_library(entry)
        library.add_ir_module(_entry_module(result, entry, parameters))
    library.add_linking_library(result.library)

    unoptimised = _prepare(_inline(library, entry, function, result.library), options)
    optimised = llvm.parse(unoptimised)
    llvm.simplify(optimised)
    annotation = io.StringIO()
    function.inspect_types(annotation, signature)
    return NeutralModule(
        entry=entry,
        ndim=item_type.ndim,
        parameters=parameters,
        can_raise=any(f.name == builtins.RAISE for f in optimised.functions),
        annotated_source=annotation.getvalue(),
        unoptimised=unoptimised,
        optimised=str(optimised),
    )


def _lower(function: DeviceFunction, signature: tuple) -> Any:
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
            cause += f" (read-only arguments: {', '.join(frozen)})"
        raise CompileError(f"{function.__name__}: {cause}{newline}{frames}") from None
    result = function.overloads[signature]
    if result.signature.return_type != types.none:
        raise refusal(
            f"{function.__name__}: a kernel cannot return a value; write it to an array",
            [Site.of(function.py_func, _returning_line(result))],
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


def _entry_module(result: Any, entry: str, parameters: tuple[abi.Parameter, ...]) -> ir.Module:
    context = result.target_context
    module = context.create_module(entry)
    parameter_types = [abi.llvm_type(context, parameter) for parameter in parameters]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), parameter_types), entry)
    for value, parameter in zip(function.args, parameters, strict=True):
        value.name = "arg." + parameter.name.encode("ascii", "replace").decode()
    builder = ir.IRBuilder(function.append_basic_block("entry"))

    item_type, *argument_types = result.signature.args
    values = iter(function.args)
    arguments = [
        items.current_item(context, builder, item_type),
        *(abi.assemble(context, builder, type_, values) for type_ in argument_types),
    ]
    status, _ = context.call_internal_no_propagate(
        builder, result.fndesc, result.signature, arguments
    )
    with builder.if_then(status.is_error):
        position, extents = (
            items.query(builder, name, item_type.ndim) for name in ("global_id", "global_size")
        )
        report = [status.code, items.linear_id(builder, position, extents)]
        type_ = ir.FunctionType(ir.VoidType(), [value.type for value in report])
        builder.call(ir.Function(module, type_, builtins.RAISE), report)
    builder.ret_void()
    return module


def _inline(
    library: KernelLibrary, entry: str, kernel: DeviceFunction, users: KernelLibrary
) -> Module:
    """The entry point as one function. Refuses what only the host can do."""
    module = library.link()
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
        function.name
        for function in module.functions
        if function.name != entry and not function.name.startswith(("llvm.", builtins.PREFIX))
    ]
    foreign += [v.name for v in module.global_variables if " constant " not in str(v)]
    if foreign:
        allocates = [symbol for symbol in foreign if symbol.startswith("NRT_")]
        symbol = (allocates or foreign)[0]
        cause = (
            "this line allocates memory (an array, list or string), which a kernel cannot do"
            if allocates
            else f"this line needs the host function {symbol}, which a kernel cannot call"
        )
        sites = users.sites_needing(symbol) or [Site.of(kernel.py_func)]
        raise refusal(f"{kernel.__name__}: {cause}", sites)
    return read_module(module)


def _prepare(module: Module, options: Options) -> str:
    split_aggregates(module.kernel)
    resolve_wraparound(module.kernel, enabled=options.wraparound)
    module.kernel.attributes = _KERNEL_ATTRIBUTES
    return module.text(builtins.declare)
