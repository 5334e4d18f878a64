"""Our declarations, held against the headers that they describe."""

import re
import subprocess
from pathlib import Path

import numba
from llvmlite import ir

from numba_rt.lowering import c_interface
from numba_rt.types.events import EVENT_MEMBERS

CSRC = Path(__file__).parents[1] / "csrc"
INCLUDE = CSRC.parent / "numba_rt/include"
HEADER = re.sub(r"/\*.*?\*/", "", (INCLUDE / "numba_rt.h").read_text(), flags=re.DOTALL)


def llvm_type(declaration):
    if "*" in declaration:
        return c_interface.POINTER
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
    found = re.findall(r"^NUMBA_RT_API (.*?)numba_rt_(\w+)\(([^)]*)\);", HEADER, re.MULTILINE)
    assert {
        name: (llvm_type(result), named(parameters, ",")) for result, name, parameters in found
    } == {
        name: (result, list(parameters.items()))
        for name, (result, parameters) in c_interface.FUNCTIONS.items()
    }


def test_constants():
    codes = {name: int(value) for name, value in re.findall(r"NUMBA_RT_ARG_(\w+) = (\d+)", HEADER)}
    assert codes == {code.name: code.value for code in c_interface.ArgType}
    assert f"NUMBA_RT_MAX_ARGS = {c_interface.MAX_ARGS} " in HEADER


def test_event_struct():
    members = named(re.search(r"\{([^}]*)\} numba_rt_eventstruct", HEADER)[1], ";")
    context = numba.core.registry.cpu_target.target_context
    assert members == [(name, context.get_value_type(type_)) for name, type_ in EVENT_MEMBERS]


def test_our_view_of_dpctl(sycl):
    import dpctl

    headers = Path(dpctl.get_include(), "syclinterface")
    includes = "".join(
        f'#include "{path}"\n' for path in sorted(headers.glob("dpctl_sycl_*_interface.h"))
    )
    enums = {
        "DPCTL_COMPLETE": 3,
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
            64 if re.search(r"[*\[]|Ref\b|size_t", part) else int(re.search(r"int(\d+)_t", part)[1])
            for part in parameters.split(",")
        ]

    ours = re.findall(r"X\([^,]+,\s+(\w+),[\s\\]+\(([^)]*)\)\)", (CSRC / "dpctl_api.h").read_text())
    assert len(ours) > 20
    for name, parameters in ours:
        wanted = sizes(re.search(rf"\bDPCTL{name}\(([^)]*)\)", theirs)[1])
        surplus = [64, 64] if name == "KernelBundle_CreateFromSpirv" else []
        assert sizes(parameters) == wanted + surplus, name
