"""numba_rt_backend.h, as a back end that is built outside the package meets it."""

import ctypes
import subprocess
from pathlib import Path

import pytest

import numba_rt as rt
from numba_rt import _core

NAME = b"numba_rt.backend"
new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    source = Path(__file__).parents[1] / "native" / "idle_backend.c"
    built = tmp_path_factory.mktemp("backend") / "idle.so"
    flags = ["-std=c11", "-Wall", "-Werror", "-shared", "-fPIC", "-Wl,--no-undefined"]
    subprocess.run(["cc", *flags, f"-I{rt.get_include()}", source, "-o", built], check=True)
    return ctypes.CDLL(str(built))


def table(library, symbol, name=NAME):
    return new_capsule(ctypes.addressof(ctypes.c_char.in_dll(library, symbol)), name, None)


def open_device(backend):
    return _core.open_device(
        backend=backend,
        native=0,
        driver=None,
        event_class=rt.Event,
        name="idle",
        compute_units=7,
        max_group_size=1,
        range_group_size=1,
        max_allocation=0,
        local_memory_size=0,
        pool_limit=0,
        has_float64=True,
        host_reads_device_memory=True,
        kernels_reach_host_memory=True,
    )


def open_context(backend):
    return _core.open_context(backend, 0)


@pytest.fixture
def queue(library):
    idle = table(library, "idle")
    yield _core.open_queue(open_device(idle), open_context(idle), 1234, False, False)
    ctypes.c_int.in_dll(library, "failure").value = 0


@pytest.mark.parametrize("open_", [open_device, open_context])
@pytest.mark.parametrize(
    ("symbol", "message"),
    [
        ("newer", "built for version 2 of numba_rt_backend.h, but this numba_rt has version 1"),
        ("without_enqueue", "has no `enqueue`"),
        ("without_wait", "has no `wait`"),
    ],
)
def test_an_unusable_table_is_refused(library, open_, symbol, message):
    with pytest.raises(rt.BackendError, match=message):
        open_(table(library, symbol))


def test_a_capsule_of_another_name_is_refused(library):
    with pytest.raises(TypeError, match=r"a capsule named 'numba_rt\.backend'"):
        open_device(table(library, "idle", None))


def test_a_context_of_another_back_end_is_refused(library):
    device, context = open_device(table(library, "idle")), open_context(_core.host_backend())
    with pytest.raises(rt.BackendError, match="the context is not one of idle"):
        _core.open_queue(device, context, 0, False, False)


def test_a_command_is_over_after_enqueue_unless_the_table_can_poll(queue):
    _core.queue_wait(queue)
    assert _core.queue_is_idle(queue)


def test_each_kind_of_failure_becomes_its_exception(library, queue):
    ours = [rt.BackendError, rt.LaunchError, rt.ArgumentError, rt.CaptureError]
    for kind, class_ in enumerate([*ours, MemoryError, ValueError], 1):
        ctypes.c_int.in_dll(library, "failure").value = kind
        with pytest.raises(class_, match="idle has 7 units") as caught:
            _core.queue_wait(queue)
        assert caught.type is class_


def test_events_are_adopted_only_by_a_table_that_can(library):
    with pytest.raises(rt.BackendError, match="cannot adopt"):
        _core.adopt_event(table(library, "idle"), 1234)


def test_another_librarys_handle_is_not_taken_for_dpctls(queue):
    runtime, address = ctypes.CDLL(_core.__file__), _core.queue_address(queue)
    runtime.numba_rt_queue_native.restype = ctypes.c_void_p
    assert runtime.numba_rt_queue_native(ctypes.c_void_p(address)) is None
    assert "is idlelib's, not dpctl's" in str(_core.take_error())

    queuestruct = (ctypes.c_void_p * 4)(None, None, 1, address)
    runtime.numba_rt_queuestruct_set_ref(queuestruct)
    assert queuestruct[2] is None
