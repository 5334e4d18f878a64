"""Our declarations, held against the headers that they describe."""

import re
import subprocess
from pathlib import Path

import numba
import pytest
from llvmlite import ir

import numba_rt as rt
from numba_rt import _core
from numba_rt.backend_api.interop import USM_TYPES
from numba_rt.backends.host.turns import work_item
from numba_rt.backends.host.turns.suspending import State
from numba_rt.ir import builtins, preconditions
from numba_rt.ir.passes import implicit_arguments, observing
from numba_rt.program import c_interface, program
from numba_rt.types.arrays import MAX_RANK, USMArrayType
from numba_rt.types.handles import event_type, queue_type

CSRC = Path(__file__).parents[2] / "csrc"
INCLUDE = Path(rt.get_include())
HEADER = re.sub(r"/\*.*?\*/", "", (INCLUDE / "numba_rt.h").read_text(), flags=re.DOTALL)


def llvm_type(declaration):
    """As the table has it, with a struct's address as any other pointer."""
    if declaration.count("*") == 2:
        return c_interface.POINTERS
    if "*" in declaration:
        bits = re.search(r"int(\d+)_t", declaration)
        return ir.IntType(int(bits[1])).as_pointer() if bits else c_interface.POINTER
    return (
        ir.IntType(int(bits[1]))
        if (bits := re.search(r"int(\d+)_t", declaration))
        else ir.VoidType()
    )


def named(declarations, separator):
    parts = [
        part for part in map(str.strip, declarations.split(separator)) if part not in ("", "void")
    ]
    return [(re.findall(r"\w+", part)[-1], llvm_type(part)) for part in parts]


def test_functions():
    found = re.findall(r"^NUMBA_RT_API\s([^;(]*?)numba_rt_(\w+)\(([^)]*)\);", HEADER, re.MULTILINE)
    assert {
        name: (llvm_type(result), named(parameters, ",")) for result, name, parameters in found
    } == {
        name: (
            result,
            [
                (n, c_interface.POINTER if t is c_interface.ADDRESS else t)
                for n, t in parameters.items()
            ],
        )
        for name, (result, parameters) in c_interface.FUNCTIONS.items()
    }


def test_constants():
    codes = {name: int(value) for name, value in re.findall(r"NUMBA_RT_ARG_(\w+) = (\d+)", HEADER)}
    assert codes == {code.name: code.value for code in c_interface.ArgType}


def members_of(type_):
    model = numba.core.registry.cpu_target.target_context.data_model_manager[type_]
    return list(zip(model._fields, model.get_value_type().elements, strict=True))


def declared_members(struct):
    return named(re.search(rf"\{{([^}}]*)\}} numba_rt_{struct}", HEADER)[1], ";")


@pytest.mark.parametrize(
    ("struct", "type_"), [("eventstruct", event_type), ("queuestruct", queue_type)]
)
def test_handle_structs(struct, type_):
    assert declared_members(struct) == members_of(type_)


def test_array_struct():
    *head, (_, tail) = declared_members("arraystruct")
    *members, shape, strides = members_of(USMArrayType(numba.uint8, 3, "A"))
    assert head == members
    assert [shape, strides] == [(name, ir.ArrayType(tail, 3)) for name in ("shape", "strides")]


def test_numbers_that_both_languages_know():
    offsets = {
        "index": implicit_arguments._INDEX_OFFSET,
        "extent": implicit_arguments._EXTENT_OFFSET,
        "codes": implicit_arguments._CODES_OFFSET,
        "items": implicit_arguments._ITEMS_OFFSET,
        "unused": implicit_arguments._UNUSED_OFFSET,
        "printed_words": implicit_arguments.PRINTED_WORDS_OFFSET,
        "printed": implicit_arguments.PRINTED_OFFSET,
    }
    numbers = {
        "RT_MAX_SLOTS": program.MAX_SLOTS,
        "NUMBA_RT_MAX_RANK": MAX_RANK,
        "MAX_ITEMS": builtins.ID_LIMIT,
        **{
            f"(int)offsetof(fault_buffer, {name}) - LEADING_BYTES": n for name, n in offsets.items()
        },
        **{step.name: int(step) for step in preconditions.Operation},
        **{f"offsetof(rt_work_item, {name})": 8 * n for name, n in work_item.WORDS.items()},
        **{member.name: int(member) for member in (*observing.Flags, *State)},
        "KIND_MASK": observing.KIND_MASK,
        "FLAG_BITS": observing.FLAG_BITS,
        "RT_SUB_GROUP_SIZE": work_item.SUB_GROUP_SIZE,
        "sizeof(rt_step)": len(preconditions.packed([preconditions.Step(0)])),
        **{f"NUMBA_RT_USM_{name.upper()}": code for name, code in USM_TYPES.items()},
    }
    source = '#include "core/fault_buffer.c"\n#include "core/launch.c"\n#include <stddef.h>\n'
    source += '#include "core/precondition.c"\n#include "core/races.c"\n'
    source += '#include "backends/host/turns.c"\n'
    source += "".join(f'_Static_assert({c} == {n}, "{c}");\n' for c, n in numbers.items())
    folders = [f"-I{folder}" for folder in (CSRC, INCLUDE)]
    compiler = ["cc", *folders, "-fsyntax-only", "-xc", "-"]
    subprocess.run(compiler, input=source, text=True, check=True)


def test_our_view_of_dpctl(sycl):
    import dpctl

    headers = Path(dpctl.get_include(), "syclinterface")
    includes = "".join(
        f'#include "{path}"\n' for path in sorted(headers.glob("dpctl_sycl_*_interface.h"))
    )
    enums = {
        "DPCTL_COMPLETE": 3,
        "DPCTL_ENABLE_PROFILING": 1,
        "DPCTL_IN_ORDER": 2,
        "DPCTL_INT8_T": 0,
        "DPCTL_UINT64_T": 7,
        "DPCTL_FLOAT64_T": 9,
        "DPCTL_VOID_PTR": 10,
        "DPCTL_LOCAL_ACCESSOR": 11,
    }
    source = includes + "".join(
        f'_Static_assert({name} == {value}, "");\n' for name, value in enums.items()
    )
    source += '#include <stddef.h>\n#include "numba_rt.h"\n'
    for ours, theirs in (("ndim", "ndim"), ("type", "dpctl_type_id"), ("extents[2]", "dim2")):
        offsets = (
            f"offsetof(numba_rt_local_accessor, {ours}) == offsetof(MDLocalAccessor, {theirs})"
        )
        source += f'_Static_assert({offsets}, "");\n'
    compiler = ["cc", f"-I{INCLUDE}", f"-I{headers}", f"-I{headers.parent}", "-xc", "-"]
    subprocess.run([*compiler, "-fsyntax-only"], input=source, text=True, check=True)
    theirs = subprocess.run(
        [*compiler, "-E"], input=source, text=True, capture_output=True, check=True
    ).stdout

    def sizes(parameters):
        """Handles, whose names end in Ref, are pointers."""
        return [
            64
            if re.search(r"[*\[]|Ref\b|size_t", part)
            else int(re.search(r"int(\d*)", part)[1] or 32)
            for part in parameters.split(",")
        ]

    ours = re.findall(
        r"X\([^,]+,\s+(\w+),[\s\\]+\(([^)]*)\)\)", (CSRC / "backends/sycl/dpctl_api.h").read_text()
    )
    assert len(ours) > 20
    for name, parameters in ours:
        wanted = sizes(re.search(rf"\bDPCTL{name}\(([^)]*)\)", theirs)[1])
        surplus = [64, 64] if name == "KernelBundle_CreateFromSpirv" else []
        assert sizes(parameters) == wanted + surplus, name


@pytest.mark.parametrize(
    ("args", "keywords"),
    [((), {}), ((print,), {}), ((), {"find_program": 1}), ((), {"find_program": print, "more": 1})],
)
def test_a_registration_takes_exactly_its_keywords(args, keywords):
    with pytest.raises(TypeError, match=r"register_njit\(\)"):
        _core.register_njit(*args, **keywords)
