"""Where Intel's CPU driver would end the process, refuse a launch or use up its memory."""

import ctypes
import gc
import signal

import numpy as np
import pytest
from intel_cpu import expect_fault, with_dpctl_alone

import numba_rt as rt
from numba_rt import _core

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sycl")]

RESIDENT = """
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
"""


def increment(item, x):
    x[item.get_id(0)] += 1


def test_trial_build(sycl, python, tmp_path):
    binary = rt.kernel(increment).compile_for(1, rt.zeros(1, device=sycl)).binary
    words = np.frombuffer(binary, "u4").copy()
    words[-2] = 1 << 16 | 4000  # an unknown opcode in place of the last OpReturn
    assert sycl._driver.build_error(binary, "") is None
    assert sycl._driver.build_error(words.tobytes(), "")

    words.tofile(path := tmp_path / "module")
    script = """
        try:
            create_program_from_spirv(queue, open(os.environ["MODULE"], "rb").read())
        except dpctl.program.SyclProgramCompilationError:
            pass
        print("survived")
    """
    done = with_dpctl_alone(python, script, check=False, MODULE=str(path))
    expect_fault("trial_build", not done.stdout and "Traceback" not in done.stderr)


def test_launch_tiles(sycl, python):
    @rt.kernel
    def k(item, out):
        if item.get_id(0) >= 2**31 - 1:
            out[item.get_id(0) - (2**31 - 1)] += 1

    k[2**31](out := rt.zeros(2, int, device=sycl))
    assert out.to_numpy().tolist() == [1, 0]

    script = """
        k = build("kernel void k(global long *out) {}")
        queue.submit(k, [memory], [2**20], [1024])
        try:
            queue.submit(k, [memory], [2**31], [1024])
        except dpctl.SyclKernelSubmitError:
            print("refused")
    """
    expect_fault("launch_tiles", with_dpctl_alone(python, script).stdout == "refused\n")


def test_large_stack(python):
    script = """
        import threading, numba_rt as rt

        @rt.kernel
        def k(item, step, out):
            own = rt.PrivateArray(4096, "i8")
            for j in range(4096):
                own[j] = item.get_id(0) + j
            out[item.get_id(0)] = own[::step].sum()

        def work():
            for _ in range(50):
                k[1024](1, out)
            print(int(out[1023]) == 4096 * 1023 + sum(range(4096)))

        k[1024](2, out := rt.zeros(1024, int, device="opencl:cpu"))
        threading.stack_size(64 << 10)
        threading.Thread(target=work).start()
    """
    assert python(script).stdout == "True\n"

    script = """
        k = build('''kernel void k(global long *out) {
            long own[4096];
            for (int j = 0; j < 4096; j++)
                own[j] = get_global_id(0) + j * out[1];
            out[2 + get_global_id(0)] = own[out[0]];
        }''')

        def work():
            for _ in range(200):
                queue.submit(k, [memory], [4096], [64])

        queue.submit(k, [memory], [4096], [64])
        print("ran on a large stack", flush=True)
        threading.stack_size(64 << 10)
        threading.Thread(target=work).start()
    """
    done = with_dpctl_alone(python, script, check=False)
    assert done.stdout == "ran on a large stack\n"
    expect_fault("large_stack", done.returncode == -signal.SIGSEGV, is_a_race=True)


def test_one_waiter(python):
    script = """
        import signal, threading, numba, numba_rt as rt

        @rt.kernel
        def add(item, x):
            x[item.get_id(0)] += 1

        @numba.njit(nogil=True)
        def launch_until(done, x):
            while not done[0]:
                rt.call_kernel(add, x.size, x)

        arrays = [rt.zeros(1000, int, queue=rt.Queue("opencl:cpu")) for _ in range(3)]
        launch_until(done := memoryview(bytearray([1])), arrays[0])
        import dpctl

        out_of_order, done[0] = rt.zeros(100_000, int, queue=dpctl.SyclQueue("opencl:cpu")), 0
        for x in arrays:
            threading.Thread(target=launch_until, args=(done, x)).start()

        def launch_and(wait):
            events = [rt.call_kernel_async(add, 100_000, [], out_of_order)[1] for _ in range(3)]
            wait(events[-1])

        for _ in range(500):
            launch_and(rt.Event.wait)
        print(set(out_of_order.to_numpy().tolist()), flush=True)
        for _ in range(1000):
            signal.alarm(1)
            launch_and(dpctl.SyclEvent.wait)  # which does not wait for its turn
        done[0] = 1
        signal.alarm(0)
    """
    done = python(script, check=False)
    assert (done.stdout, done.stderr) == ("{1500}\n", "")
    expect_fault("one_waiter", done.returncode == -signal.SIGALRM, is_a_race=True)


def test_idle_at_exit(python):
    script = """
        import numba_rt as rt, dpctl

        @rt.kernel
        def k(item, x):
            x[item.get_id(0) % 1000] += 1

        x = rt.zeros(1000, int, queue=dpctl.SyclQueue("opencl:cpu"))
        events = [rt.call_kernel_async(k, 1_000_000, (), x) for _ in range(100)]
    """
    assert not python(script).stderr

    script = """
        k = build("kernel void k(global long *out) { out[get_global_id(0) % 1000] += 1; }")
        unordered = dpctl.SyclQueue(queue.sycl_context, queue.sycl_device)
        events = [unordered.submit_async(k, [memory], [5_000_000]) for _ in range(100)]
        ctypes.pythonapi.Py_IncRef(ctypes.py_object((memory, unordered, k, events)))  # never freed
    """
    exits = (with_dpctl_alone(python, script, check=False).returncode for _ in range(3))
    expect_fault("idle_at_exit", any(status < 0 for status in exits), is_a_race=True)


def test_bounded_backlog(sycl, python):
    """Behind a kernel that does not end, submits must come to a stop."""
    script = """
        import threading, numpy, numba_rt as rt

        @rt.kernel
        def hold(item, flag):
            while not rt.AtomicRef(flag, 0).load():
                pass

        @rt.kernel
        def count(item, x):
            x[0] += 1

        def submit_many():
            for submitted[0] in range(5000):
                rt.call_kernel_async(count, 1, (), x)

        x, flag = (rt.zeros(1, int, device="opencl:cpu", usm_type="shared") for _ in "xf")
        release, submitted = numpy.asarray(flag), [0]
        count[1](x)
        rt.call_kernel_async(hold, 1, (), flag)
        (thread := threading.Thread(target=submit_many)).start()
        thread.join(2)
        print(submitted[0] <= 4096)
        release[0] = 1
        thread.join()
        print(int(x[0]))
    """
    assert python(script).stdout == "True\n5001\n"

    script = """
        hold, k = build(WAIT_FOR_OUT), build("kernel void k(global long *out) {}")
        queue.submit(k, [memory], [1])
        queue.submit_async(hold, [memory], [1])
        (release := threading.Timer(60, out.__setitem__, (0, 1))).start()  # if a submit waits
        before = resident()
        for _ in range(20_000):
            queue.submit_async(k, [memory], [1])
        print(0 if out[0] else (resident() - before) // 20_000)
        out[0] = 1
        release.cancel(), queue.wait()
    """
    bytes_for_each = int(with_dpctl_alone(python, RESIDENT + script).stdout)
    expect_fault("bounded_backlog", bytes_for_each > 500)


def test_kept_kernels(sycl, python):
    def built_so_far():
        rt.kernel(increment)[1](x)
        gc.collect()
        return ctypes.CDLL(_core.__file__).numba_rt_kernel_cache_size()

    x = rt.zeros(1, device=sycl)
    assert built_so_far() == built_so_far() > 0

    script = """
        for number in range(20):
            if number == 10:
                before = resident()
            build("kernel void k(global long *out) { out[0] = %d; }" % number)
        print((resident() - before) // 10)
    """
    bytes_for_each = int(with_dpctl_alone(python, RESIDENT + script).stdout)
    expect_fault("kept_kernels", bytes_for_each > 200_000)
