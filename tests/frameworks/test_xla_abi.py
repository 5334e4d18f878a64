"""csrc/xla/abi.h against the header of the installed jaxlib."""

import importlib.util
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from framework_support import framework, require

ROOT = Path(__file__).parents[2]
HEAD = "head.size:struct_size head.extension:extension_start"
# For each of our structs: XLA's, and our members with theirs.
STRUCTS = {
    "extension": ("Extension_Base", "size:struct_size kind:type next:next"),
    "version": ("Api_Version", f"{HEAD} major:major_version minor:minor_version"),
    "metadata": ("Metadata", "size:struct_size version:api_version traits:traits"),
    "metadata_request": ("Metadata_Extension", "extension:extension_base metadata:metadata"),
    "error_request": ("Error_Create_Args", f"{HEAD} message:message code:errc"),
    "api": ("Api", f"{HEAD} version:api_version make_error:XLA_FFI_Error_Create"),
    "buffer": ("Buffer", f"{HEAD} dtype:dtype data:data rank:rank shape:dims"),
    "buffers": ("Args", f"{HEAD} count:size kinds:types buffers:args"),
    "array": ("Array", "dtype:dtype count:size data:data"),
    "attributes": ("Attrs", f"{HEAD} count:size kinds:types names:names values:attrs"),
    "frame": ("CallFrame", f"{HEAD} api:api operands:args results:rets attributes:attrs"),
}
CONSTANTS = {
    "MAJOR": "API_MAJOR",
    "ASKS_FOR_METADATA": "Extension_Metadata",
    "ARRAY": "AttrType_ARRAY",
    "INT64": "DataType_S64",
    "INTERNAL": "Error_Code_INTERNAL",
}


def test_our_structs_are_laid_out_as_xlas():
    require("jaxlib")
    headers = Path(importlib.util.find_spec("jaxlib").submodule_search_locations[0], "include")
    claims = [f"(int)RT_XLA_{ours} == (int)XLA_FFI_{theirs}" for ours, theirs in CONSTANTS.items()]
    claims.append("RT_XLA_MINOR <= XLA_FFI_API_MINOR")
    results = "buffers", ("Rets", f"{HEAD} count:size kinds:types buffers:rets")
    for name, (their_name, members) in (*STRUCTS.items(), results):
        for ours, theirs in (pair.split(":") for pair in members.split()):
            sides = (f"rt_xla_{name}", ours), (f"XLA_FFI_{their_name}", theirs)
            for measure in ("offsetof({}, {})", "sizeof((({} *)0)->{})"):
                claims.append(" == ".join(measure.format(*side) for side in sides))
    source = '#include "xla/abi.h"\n#include "xla/ffi/api/c_api.h"\n'
    source += "".join(f'_Static_assert({claim}, "");\n' for claim in claims)
    command = ["cc", "-fsyntax-only", f"-I{ROOT / 'csrc'}", f"-I{headers}", "-xc", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_the_recipes_type_codes_are_the_headers():
    framework("jax")
    from numba_rt.jax import launching

    header = (ROOT / "numba_rt/include/numba_rt.h").read_text()
    codes = {name.lower(): int(n) for name, n in re.findall(r"NUMBA_RT_ARG_(\w+) = (\d+)", header)}
    assert {np.dtype(name): n for name, n in codes.items() if n < 10} == launching._SCALAR_TYPES
    ours = launching._INT64, launching._POINTER, launching._LOCAL
    assert ours == (codes["int64"], codes["pointer"], codes["local"])
