"""Capture, `bind`, parameters, batches and profiles."""

import gc
import itertools
import json
import signal
import threading
import weakref
from collections import namedtuple

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt


@rt.kernel
def advance(item, dt, u, v):
    i = item.get_id(0)
    v[i] = u[i] + dt


@rt.kernel
def count_to(item, counter, limit):
    if counter[0] >= limit:
        raise OverflowError("enough")
    counter[0] += 1


@pytest.fixture
def arrays(device):
    return rt.zeros(8, "f4", device=device), rt.zeros(8, "f4", device=device)


def values(array):
    return set(rt.asarray(array).to_numpy().ravel().tolist())


def test_a_capture_runs_nothing_and_then_many_times(device, arrays):
    u, v = arrays
    dt, queue = rt.Param("dt", np.float32(0.5)), rt.Queue(device)
    with rt.capture(queue) as step:
        rt.call_kernel(advance, rt.Range(8), dt, u, v)
        rt.copy(u, v)
    assert values(v) == {0} and (step.name, step.queue) == ("advance", queue)
    step.run(times=np.int64(1000), dt=0.25)
    step.run()
    step.run(times=0, dt=2)
    step.run()
    assert values(u) == {252.25} and step.runs == 1002 and dt.value == 0.5
    advance[8](dt, u, v)
    assert values(v) == {252.75}


def test_a_run_follows_the_pending_work_of_its_arrays(device):
    u = rt.zeros(1 << 21, queue=rt.Queue(device))
    v = rt.empty_like(u, queue=rt.Queue(device))
    with rt.capture(rt.Queue(device)) as step:
        advance[u.size](0.5, u, v)
    for _ in range(10):
        rt.call_kernel_async(advance, u.size, [], 1.0, u, u)
    step.run()
    assert values(v) == {10.5}


@numba.njit(nogil=True)
def compiled_step(dt, u):
    v = rt.zeros_like(u)
    first = rt.call_kernel_async(advance, u.size - 2, [], dt, u[2:], v[2:])[1]
    rt.copy(u[::-1], v, depends_on=[first])
    u[0] = 100
    u[1:3] = u[3:5]


@pytest.mark.parametrize("step", [compiled_step, compiled_step.py_func], ids=["njit", "python"])
def test_launches_copies_and_fills_with_views_of_a_parameter(device, step):
    start = np.arange(8.0)
    u, other, expected = (
        rt.to_device(start, device=device),
        *(rt.to_device(-start, device=device) for _ in range(2)),
    )
    with rt.capture() as captured:
        given = rt.Param("u", u)
        step(rt.Param("dt", 1.0), given if step is compiled_step else rt.asarray(given))
    captured.run(times=3, u=other, dt=0.5)
    for _ in range(3):
        compiled_step(0.5, expected)
    assert_array_equal(other.to_numpy(), expected.to_numpy())
    assert_array_equal(u.to_numpy(), start)
    with pytest.raises(rt.ArgumentError, match="views of parameter 'u' were captured"):
        captured.run(u=other[1:])


def test_scalar_parameters_of_every_kind(device):
    @rt.kernel
    def store(item, out, pair, flag, small, wave):
        out[0], out[1], out[2], out[3] = pair[1], flag, small, wave

    wave, out = rt.Param("wave", 1j), rt.zeros(4, complex, device=device)
    flag, small = rt.Param("flag", False), rt.Param("times", np.int8(1))
    with rt.capture() as step:
        numba.njit(lambda out, flag, small: store[1](out, (1, 2.5), flag, small, wave))(
            out, flag, small
        )
    step.run({"times": -7}, flag=True, wave=2 + 3j, times=2)
    assert out.to_numpy().tolist() == [2.5, 1, -7, 2 + 3j]
    for wrong, words in (
        ({"times": 200}, "parameter 'times' is a int8, which cannot hold 200"),
        ({"times": 1.0}, "parameter 'times' takes a int8, but got a float"),
        ({"flag": 1}, "parameter 'flag' takes a bool"),
        ({"wave": out}, "parameter 'wave' takes a complex128, but got a USMArray"),
        ({"waves": 1}, "has no parameter 'waves'; it has 'flag', 'times', 'wave'"),
    ):
        with pytest.raises(rt.ArgumentError, match=words):
            step.run({"flag": False} | wrong)
    assert step.parameters["flag"] and step.runs == 2
    with pytest.raises(numba.TypingError, match=r"Param\(bool\)"):
        numba.njit(lambda flag: flag + 1)(flag)


@pytest.mark.parametrize(
    "use", [bool, lambda p: p == 0, lambda p: 2 / p, lambda p: rt.full(1, p, "f4")]
)
def test_python_cannot_compute_with_a_parameter(use):
    with pytest.raises(rt.ArgumentError, match="parameter 'n' can only be passed to a kernel"):
        use(rt.Param("n", 0))


def test_bind_names_its_parameters_as_the_kernel_does(device):
    Line = namedtuple("Line", "slope terms")

    @rt.kernel
    def evaluate(item, local, line, x, scale=1):
        i = item.get_global_id(0)
        local[item.get_local_id(0)] = x[i]
        rt.group_barrier(item.get_group())
        x[i] = scale * (line.slope * local[1 - item.get_local_id(0)] + line.terms[0])

    x, terms = rt.to_device(np.arange(4.0), device=device), rt.ones(1, device=device)
    once = evaluate.bind(rt.NdRange(4, 2), rt.LocalAccessor(2, float), Line(2.0, terms), x=x)
    assert list(once.parameters) == ["line.slope", "line.terms", "x", "scale"]
    assert (once.name, once.device, once.backend) == (
        "evaluate",
        device,
        "host" if device.name == "host" else "sycl",
    )
    assert once.build_options["evaluate"]["wraparound"] is True
    once.run()
    once.run(line=Line(1, terms), scale=-1)
    assert x.to_numpy().tolist() == [-2, -4, -6, -8]


def test_arrays_change_with_no_compile_unless_they_lose_their_contiguity(device, arrays):
    kernel = rt.kernel(advance.py_func)
    once, wide = kernel.bind(8, 1.0, *arrays), rt.zeros(16, "f4", device=device)
    once.run(v=wide[8:])
    once.run(u=wide[8:], v=wide[:10])
    assert wide.to_numpy().tolist() == [2] * 8 + [1] * 8 and len(kernel.signatures) == 1
    once.run(u=arrays[0], v=wide[::-2], dt=5)
    assert wide.to_numpy().tolist() == [2, 5] * 4 + [1, 5] * 4
    assert values(arrays[1]) == {0}


def test_a_wrong_array_names_its_parameter(sycl):
    u = rt.zeros(8, "f4", device=sycl)
    once = advance.bind(8, 1.0, u, u)
    for wrong, words in (
        (
            rt.zeros(8, device=sycl),
            "parameter 'v' takes a 1-D float32 array, but got a 1-D float64",
        ),
        (u.reshape(2, 4), "parameter 'v' takes .* but got a 2-D"),
        (1.0, "parameter 'v' takes .* but got a float"),
        (np.zeros(8, "f4"), f"advance runs on {sycl}, but parameter 'v' is on host"),
    ):
        with pytest.raises(rt.LaunchError, match=words):
            once.run(dt=100, v=wrong)
    once.run()
    assert values(u) == {1}


def test_an_array_that_changes_in_place_is_noticed_unless_the_check_is_off():
    u, v = np.zeros(8), np.zeros(8)
    once = advance.bind(8, 1.0, u, v)
    once.run(v=v)
    v.flags.writeable = False
    with pytest.raises(rt.ArgumentError, match=r"(?s)parameter 'v'.*read-only"):
        once.run(v=v, dt=2)
    once.check_arrays = False
    once.run(v=v, dt=3)
    once.run(v=u)
    assert (values(u), values(v)) == ({3}, {3})


def test_numpy_arrays_as_inputs_and_outputs_of_a_device(device):
    given, taken = np.arange(16.0)[::2], np.zeros(8)
    with rt.capture(device=device) as step:
        u = rt.to_device(rt.Param("given", given), device=device)
        advance[8](1.0, u, u)
        rt.copy(u[:2], rt.Param("edge", -1.0))
        rt.copy(taken[::-1], u)
    step.run()
    assert taken[::-1].tolist() == [-1, -1, 5, 7, 9, 11, 13, 15]
    step.run(given=np.ones(8), edge=7)
    assert taken.tolist() == [2] * 6 + [7] * 2
    with pytest.raises(rt.LaunchError, match="parameter 'given': .* does not broadcast"):  # noqa: RUF043
        step.run(given=np.ones(3))


def test_dpnps_arrays_and_out_of_order_queue(dpnp):
    u, v = dpnp.zeros(1 << 16), dpnp.zeros(1 << 16)
    with rt.capture(u.sycl_queue) as step:
        advance[u.size](1.0, rt.Param("u", u), v)
        advance[u.size](1.0, v[::-1], u)
    for _ in range(3):
        u += 1
        step.run(times=100, u=u)
    assert values(u) == {603}


@pytest.mark.parametrize(
    "operation",
    [
        lambda u: u.to_numpy(),
        lambda u: float(u[0]),
        lambda u: np.asarray(u),
        lambda u: u.queue.wait(),
        lambda u: rt.copy(u, 1).wait(),
        numba.njit(lambda u: u[0]),
        numba.njit(lambda u: u.to_numpy()),
        numba.njit(lambda u: rt.call_kernel_async(advance, 1, (), 1, u, u)[1].wait()),
        lambda u: advance.bind(1, 1, u, u).run(),
        lambda u: rt.capture().__enter__(),
    ],
)
def test_what_cannot_be_recorded_says_why(device, operation):
    u = rt.zeros(4, device=device, usm_type="shared")
    with pytest.raises(rt.CaptureError, match=r"cannot be captured: nothing runs|inside another"):  # noqa: SIM117
        with rt.capture() as step:
            assert "shape=(4,)" in repr(u)
            operation(u)
    with pytest.raises(rt.CaptureError, match="has not reached the end"):
        step.run()
    advance[4](1, u, u)
    assert values(u) == {1}


def test_mistakes_in_a_capture(sycl):
    u = rt.zeros(4, device=sycl)
    with (
        pytest.raises(rt.CaptureError, match="are on host, but this capture is on"),
        rt.capture(sycl),
    ):
        advance[4](1, np.zeros(4), np.zeros(4))
    with pytest.raises(rt.CaptureError, match="two different Params are named 'u'"), rt.capture():
        advance[4](1, rt.Param("u", u), rt.Param("u", u))
    with rt.capture():
        event = rt.copy(u, 1)
    for use in (event.wait, lambda: rt.copy(u, 2, depends_on=[event])):
        with pytest.raises(rt.LaunchError, match="of a captured command"):
            use()


def test_other_threads_are_not_captured(arrays):
    u, _ = arrays
    with rt.capture() as step:
        thread = threading.Thread(target=advance[8], args=(1, u, u))
        thread.start()
        thread.join()
    step.run()
    assert values(u) == {1}


def test_an_exception_ends_the_run_and_the_executable_stays_usable(device):
    counter = rt.zeros(1, int, device=device)
    once = count_to.bind(1, counter, 300)
    with pytest.raises(OverflowError, match="enough"):
        once.run(times=10**9)
    once.run(times=50, limit=350)
    assert int(counter[0]) == 350


def test_a_signal_interrupts_a_long_run(device):
    def interrupt(*_):
        raise KeyboardInterrupt

    counter = rt.zeros(1, int, device=device)
    once, previous = count_to.bind(1, counter, 2**62), signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            once.run(times=10**15)
    finally:
        signal.signal(signal.SIGALRM, previous)
    reached = int(counter[0])
    assert once.runs == reached
    once.run()
    assert int(counter[0]) == reached + 1


def test_it_holds_its_arguments_until_it_is_closed():
    u, v = np.ones(8), np.ones(8)
    with rt.capture() as step:
        advance[8](1, u, rt.Param("v", v))
    watches = list(map(weakref.ref, (u, v)))
    del u, v
    gc.collect()
    step.run()
    assert values(watches[1]()) == {2}
    step.close()
    assert [watch() for watch in watches] == [None, None]
    with pytest.raises(rt.LaunchError, match="advance is closed"):
        step.run()


def adder(term):
    table = np.full(3, term)

    @rt.kernel
    def add(item, x):
        x[item.get_id(0)] += table[item.get_id(0) % 3]

    return add


@pytest.mark.parametrize("optimisation", [0, 2, 3])
def test_a_batch_is_one_module(device, optimisation, monkeypatch):
    x, counter, builds = rt.zeros(4, int, device=device), rt.zeros(1, int, device=device), []
    compile_batch = device._driver.compile_batch
    monkeypatch.setattr(
        device._driver, "compile_batch", lambda *args: builds.append(1) or compile_batch(*args)
    )
    one = adder(1)
    launches = [
        (one, 4, x),
        None,
        [adder(10), rt.Range(3), x],
        (count_to, 1, counter, 1),
        (one, 1, x),
    ]
    batch = rt.compile_batch(launches, optimisation=optimisation)
    for queue in (rt.Queue(device), None):
        first, nothing, second, counting, again = batch.link(queue)
        for executable in (first, second, again):
            executable.run()
    assert nothing is None and x.to_numpy().tolist() == [24, 22, 22, 2] and builds == [1]
    assert first.build_options["add"]["optimisation"] == optimisation
    assert first.stages["add"]["device_llvm"] == counting.stages["count_to"]["device_llvm"]
    with pytest.raises(OverflowError, match="enough"):
        counting.run(times=2)


def test_a_batch_linked_for_another_device(sycl):
    batch = rt.compile_batch([(adder(3), 4, np.zeros(4, int))])
    (there,) = batch.link(sycl)
    with pytest.raises(rt.LaunchError, match="parameter 'x' is on host"):
        there.run()
    there.run(x=(x := rt.ones(4, int, device=sycl)))
    assert values(x) == {4}
    assert rt.compile_batch([None]).link(sycl) == [None]
    with pytest.raises(rt.ArgumentError, match="entry 1 is neither"):
        rt.compile_batch([None, (len, 4)])


@rt.kernel
def spin(item, x, steps):
    for _ in range(steps):
        x[0] = (x[0] * 3 + 1) % 1009


def test_a_profile_has_every_command_and_a_track_for_each_queue(device, tmp_path):
    first, second = device.virtual_devices(2)
    second.label = 'the "second" %s'
    x, y = rt.zeros(1, int, queue=first), rt.zeros(1, int, queue=second)
    with rt.profile() as outer:
        for _ in range(5000):
            rt.call_kernel_async(spin, 1, [], x, 1)
        with rt.profile() as inner:
            numba.njit(lambda y: spin[1](y, 2))(y)
            rt.copy(y, x)
            y[...] = 0
    spin[1](x, 0)
    counts = [{name: row.count for name, row in p.summary.items()} for p in (outer, inner)]
    assert counts == [{"spin": n, "(copy)": 1, "(fill)": 1} for n in (5001, 1)]
    assert all(row.seconds >= 0 and row.overhead_seconds >= 0 for row in outer.summary.values())
    assert outer.summary["spin"].seconds > 0 and "5001" in str(outer)

    outer.save_trace(path := tmp_path / "a trace.json")
    events = json.loads(path.read_text())["traceEvents"]
    tracks = {event["args"]["name"]: event["tid"] for event in events if event["ph"] == "M"}
    assert list(tracks) == [f"{device}#0", second.label]
    spans = [e for e in events if e["ph"] == "X" and e["tid"] == tracks[f"{device}#0"]]
    assert len(spans) == 5000
    assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-3 for a, b in itertools.pairwise(spans))


def test_an_executable_times_its_own_kernels(arrays):
    u, v = arrays
    with rt.capture() as step:
        advance[8](1, u, v)
        advance[8](1, v, u)
        v[...] = 0
    step.run()
    assert step.timings.summary == {}
    step.profiling = True
    step.run(times=100)
    advance[8](0, u, v)
    assert {name: row.count for name, row in step.timings.summary.items()} == {
        "advance": 200,
        "(fill)": 100,
    }
    assert values(v) == {202} and step.runs == 101 and step.seconds > 0


@pytest.mark.parametrize("attribute", ["queue", "device", "backend", "build_options", "stages"])
def test_an_unfinished_capture_says_so(attribute):
    with rt.capture() as step, pytest.raises(rt.CaptureError, match="has not reached the end"):
        getattr(step, attribute)
