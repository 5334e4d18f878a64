"""Gives the builtins of a neutral module their meaning, for one work-item at a time."""

import functools

from numba_rt.backends.gpu.shared_copies import lower_copies
from numba_rt.ir import builtins
from numba_rt.ir.builder import Builder, rewrite
from numba_rt.ir.model import Value, i64
from numba_rt.ir.pipeline import on_kernel, run_passes
from numba_rt.ir.printer import declaration, print_module
from numba_rt.ir.reading import for_back_end
from numba_rt.ir.types import F32, F64, GLOBAL_PTR, I8, I16, I32, I64, LOCAL_PTR, PTR, VOID

ARGUMENTS, ITEM = Value(PTR, "%scalar.arguments"), Value(PTR, "%scalar.item")
# The arrays of `work_item` in scalar.c. The address of its barrier follows them.
MEMBERS = ["global_id", "local_id", "group_id", "global_size", "local_size", "group_count"]
BARRIER = f"""
define internal void @scalar.barrier(ptr %item) {{
  %member = getelementptr i64, ptr %item, i64 {3 * len(MEMBERS)}
  %barrier = load ptr, ptr %member
  call void %barrier()
  ret void
}}"""
# numba_rt_arg_type, of numba_rt.h.
TYPE_CODES = {I8: 0, I16: 2, I32: 4, I64: 6, F32: 8, F64: 9, GLOBAL_PTR: 10, LOCAL_PTR: 11}


def lower(name, neutral):
    """LLVM IR in which `name` is a `descriptor` of scalar.c."""
    module = for_back_end(neutral, neutral.optimised, "")
    kernel, ndim = module.kernel, neutral.ndim
    codes = [f"i8 {TYPE_CODES[parameter.type]}" for parameter in kernel.parameters]
    has_barriers = int(kernel.calls(builtins.BARRIER))
    passes = [
        on_kernel(lower_copies, ndim),
        on_kernel(lower_sub_groups, ndim),
        on_kernel(read_arguments),
        on_kernel(lower_work_items),
        on_kernel(lower_math),
    ]
    run_passes(module, passes)
    kernel.name, kernel.linkage = "run", "internal"
    array = f"[{len(codes)} x i8]"
    members = f"ptr @run, i64 {len(codes)}, i8 {has_barriers}, {array} [{', '.join(codes)}]"
    descriptor = f"@{name} = constant {{ ptr, i64, i8, {array} }} {{ {members} }}"
    return print_module(module, declare) + descriptor


def lower_sub_groups(function, ndim):
    """Each work-item is a sub-group of its own, so a collective gives back what it was given."""

    def rule(builder, call):
        if collective := builtins.sub_group_call(call):
            return True if collective.kind == "barrier" else call.operands[0]
        match builtins.query_of(call):
            case "sub_group_local_id", _:
                return i64(0)
            case "sub_group_size" | "sub_group_max_size", _:
                return i64(1)
            case "sub_group_id", _:
                return builtins.linear_id(builder, "local", ndim)
            case "sub_group_count", _:
                names = [builtins.query_name("local_size", d) for d in range(ndim)]
                sizes = [builder.call(name, I64) for name in names]
                return functools.reduce(functools.partial(builder.binary, "mul"), sizes)
        return None

    rewrite(function, rule)


def read_arguments(function):
    """The function takes its arguments as an array of 8-byte slots, and then the work-item."""
    body, function.entry.instructions = function.entry.instructions, []
    builder = Builder(function, function.entry)
    values = {
        parameter: builder.load(parameter.type, builder.element(I64, ARGUMENTS, i64(slot)))
        for slot, parameter in enumerate(function.parameters)
    }
    function.entry.instructions += body
    function.parameters = [ARGUMENTS, ITEM]
    function.replace_uses(values)


def lower_work_items(function):
    def rule(builder, call):
        if query := builtins.query_of(call):
            name, dimension = query
            slot = i64(3 * MEMBERS.index(name) + dimension)
            return builder.load(I64, builder.element(I64, ITEM, slot))
        if call.callee == builtins.BARRIER:
            builder.call("scalar.barrier", VOID, ITEM)
            return True
        return None

    rewrite(function, rule)


def lower_math(function):
    """The functions that LLVM has no intrinsic for come from the C library."""

    def rule(builder, call):
        if not call.calls(builtins.MATH):
            return None
        name = builtins.math_function(call) + ("f" if call.type is F32 else "")
        result = builder.call(name, call.type, *call.operands)
        return refined_root(builder, *call.operands, result) if name == "cbrt" else result

    rewrite(function, rule)


def refined_root(builder, x, root):
    """glibc's cube root is less accurate than the kernel language promises: a Newton step."""
    quotient = builder.binary("fdiv", x, builder.binary("fmul", root, root))
    excess = builder.binary("fdiv", builder.binary("fsub", root, quotient), Value(F64, "3.0"))
    is_finite = builder.compare_floats("ord", excess, excess)
    return builder.select(is_finite, builder.binary("fsub", root, excess), root)


def declare(call):
    return BARRIER if call.callee == "scalar.barrier" else declaration(call)
