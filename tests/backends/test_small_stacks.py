"""The largest private arrays, on threads whose stacks cannot hold them for a gang."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys, threading, numpy as np, numba_rt as rt

device = sys.argv[1]

@rt.kernel
def plain(item, step, out):
    i = item.get_id(0)
    own = rt.PrivateArray(4096, np.int64)
    for j in range(4096):
        own[j] = i + j
    out[i] = own[::step].sum()

@rt.kernel
def with_barrier(item, step, out):
    i = item.get_global_id(0)
    own = rt.PrivateArray(4096, np.int64)
    for j in range(4096):
        own[j] = i + j
    rt.group_barrier(item.get_group())
    out[i] = own[::step].sum()

def work():
    launches = [(plain, 16, rt.Range(16)), (plain, 4099, rt.Range(4099))]
    for kernel, n, space in [*launches, (with_barrier, 256, rt.NdRange(256, 64))]:
        for launch in rt.call_kernel, lambda k, s, *args: rt.call_kernel_async(k, s, (), *args):
            launch(kernel, space, 1, out := rt.zeros(n, "i8", device=device))
            assert (out.to_numpy() == 4096 * np.arange(n) + sum(range(4096))).all()
    print("right")

work()
threading.stack_size(64 << 10)
threading.Thread(target=work).start()
"""


@pytest.mark.slow
def test_under_a_low_limit_and_on_a_small_thread(device, tmp_path):
    """The limit is that of the main thread, and the default of all others."""
    (script := tmp_path / "program.py").write_text(PROGRAM)
    limited = ["sh", "-c", 'ulimit -s 400 && exec "$@"', "sh"]
    done = subprocess.run(
        [*limited, sys.executable, script, device.name], capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, done.stdout) == (0, "right\nright\n"), done.stderr
