"""The migration guide's command, and the errors for numba-dpex's older API."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import numba_rt as dpex

GUIDE = Path(__file__).parents[2] / "docs" / "migrating.md"
REWRITTEN = {
    "import numba_dpex as dpex": "import numba_rt as dpex",
    "from numba_dpex.core import types": "from numba_rt.core import types",
    "use_numba_dpex = numba_dpex_version(numba_dpex)": (
        "use_numba_dpex = numba_dpex_version(numba_rt)"
    ),
    "import dpctl.tensor as dpt": "import dpnp.tensor as dpt",
    "x = my_dpctl.tensor + dpctl.tensors": "x = my_dpctl.tensor + dpctl.tensors",
    "from dpctl import tensor": "from dpnp import tensor",
    "    from dpctl import tensor as dpt  # late": "    from dpnp import tensor as dpt  # late",
    "from dpctl import tensor, memory": "from dpnp import tensor; from dpctl import memory",
    "from dpctl import memory, tensor as t, utils": (
        "from dpnp import tensor as t; from dpctl import memory, utils"
    ),
    "from dpctl import memory, tensor_tools": "from dpctl import memory, tensor_tools",
}


def test_the_guides_command_rewrites_a_tree(tmp_path):
    before, after = ("\n".join(lines) + "\n" for lines in (REWRITTEN, REWRITTEN.values()))
    files = dict.fromkeys(("top.py", "a package/deep/inner file.py"), after)
    files |= dict.fromkeys((".venv/kept.py", "env/lib/site-packages/kept.py", "notes.txt"), before)
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(before)
    command = re.search(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    subprocess.run(command, shell=True, check=True, cwd=tmp_path)
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_an_older_name_in_python_gives_todays_spelling():
    for name, today in {
        "get_global_id": r"item\.get_id\(d\)",
        "barrier": r"group_barrier\(item\.get_group\(\)\)",
        "local": "LocalAccessor",
        "atomic": r"AtomicRef\(a, i\)\.fetch_add\(v\)",
        "func": "device_func",
        "DEFAULT_LOCAL_SIZE": "Range",
    }.items():
        assert not hasattr(dpex, name)
        with pytest.raises(AttributeError, match=today):
            getattr(dpex, name)
        with pytest.raises(ImportError, match=today):
            exec(f"from numba_rt import {name}")


@dpex.device_func
def own_place():
    return dpex.get_local_id(0)


def test_an_older_name_in_a_kernel_gives_todays_spelling_and_the_line():
    def with_no_item(a):
        a[dpex.get_global_id(0)] = 1

    def with_local_memory(a):
        a[0] = dpex.local.array(4, np.float64)[0]

    def with_an_atomic(item, a):
        dpex.atomic.add(a, 0, 1)

    def with_a_barrier(item, a):
        dpex.barrier(dpex.LOCAL_MEM_FENCE)

    def with_a_callee(a):
        a[own_place()] = 1

    for function, today, line in (
        (with_no_item, r"item\.get_id\(d\)", "dpex.get_global_id"),
        (with_local_memory, "LocalAccessor", "dpex.local.array"),
        (with_an_atomic, "fetch_add", "dpex.atomic.add"),
        (with_a_barrier, "group_barrier", "dpex.barrier"),
        (with_a_callee, r"item\.get_local_id\(d\)", "dpex.get_local_id"),
    ):
        with pytest.raises(dpex.CompileError, match=f"(?s)older API.*{today}.*{line}"):
            dpex.kernel(function)[dpex.NdRange(4, 2)](np.zeros(4))
