"""Ctrl-C waits for a compilation or a late import of ours, and is then delivered."""

import contextlib
import signal
import threading

import numba
import numpy as np
import pytest
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

import numba_rt as rt
from numba_rt.base import interrupts


def add(item, x):
    x[item.get_id(0)] += 1


def loop(x):
    for i in rt.prange(x.size):
        x[i] += 1


class Presser(event.Listener):
    """Presses Ctrl-C twice inside the first call of LLVM that is made under the compiler's lock."""

    has_pressed = has_gone_on = False

    def on_start(self, _):
        if not self.has_pressed and global_compiler_lock.is_locked():
            self.has_pressed = True
            signal.raise_signal(signal.SIGINT)
            signal.raise_signal(signal.SIGINT)
            self.has_gone_on = True

    def on_end(self, _):
        pass


@pytest.fixture(autouse=True)
def calls():
    """For each call of the user's handler, which raises nothing: was it inside a compilation?"""
    calls = []

    def handler(*_):
        calls.append(global_compiler_lock.is_locked())

    before = signal.signal(signal.SIGINT, handler)
    yield calls
    assert signal.signal(signal.SIGINT, before) is handler


def pressing():
    return event.install_listener("numba:llvm_lock", Presser())


def kernel(x):
    made = rt.kernel(add)
    return lambda: made[4](x)


def code_generation(x):
    made = rt.kernel(add)
    made._specialiser.bind(4, (x,), {})
    return lambda: made[4](x)


def device_func(x):
    return lambda: rt.device_func("i8(i8)")(lambda a: a + 1)


def dpjit(x):
    made = rt.dpjit(loop)
    return lambda: made(x)


def njit_of_our_array(x):
    made = numba.njit(lambda x: x.size)
    return lambda: made(x)


@pytest.mark.parametrize("prepare", [kernel, code_generation, dpjit])
def test_a_compilation_ends_before_it_is_interrupted(device, prepare):
    run = prepare(x := rt.zeros(4, device=device))
    users = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pressing() as presser, pytest.raises(KeyboardInterrupt):
            run()
    finally:
        signal.signal(signal.SIGINT, users)
    assert presser.has_gone_on and not x.to_numpy().any()
    (other := threading.Thread(target=run)).start()
    other.join()
    assert x.to_numpy().tolist() == [1] * 4


@pytest.mark.parametrize("prepare", [kernel, device_func, dpjit, njit_of_our_array])
def test_the_users_handler_is_called_once_afterwards(calls, prepare):
    run = prepare(rt.zeros(4, device="host"))
    with pressing():
        run()
    assert calls == [False]


def test_other_users_of_numba_are_interrupted_at_once(calls):
    made = numba.njit(lambda x: x.size)
    with pressing():
        made(np.zeros(1))
    assert calls == [True, True]


def test_a_later_ctrl_c_ends_a_compilation_that_hangs(calls, monkeypatch):
    monkeypatch.setattr(interrupts, "PATIENCE", 0)
    run = kernel(np.zeros(4))
    with pressing():
        run()
    assert calls == [True]


def test_a_compilation_that_fails_is_interrupted_too(calls):
    @rt.kernel
    def bad(item, x):
        x[0] = open("file")  # noqa: SIM115

    with event.install_listener("numba:run_pass", Presser()), contextlib.suppress(rt.CompileError):
        bad[1](np.zeros(1))
    assert calls == [False]


def test_a_handler_in_c_stays_in_front(python):
    script = """
        import faulthandler, signal, numba_rt as rt

        faulthandler.register(signal.SIGINT)
        rt.device_func("i8(i8)")(lambda a: a)
        signal.raise_signal(signal.SIGINT)
    """
    assert "most recent call first" in python(script).stderr


def test_ctrl_c_at_the_terminal_during_first_imports_and_a_workers_start(python, device):
    script = """
        import os, signal, subprocess, sys
        import numba_rt as rt

        os.setpgid(0, 0)
        left = {"dpctl._sycl_queue", "proclimits._sensor", "numba_rt.frontend.builtins"}
        pressed, finished = [], []

        def press(where):
            pressed.append(where)
            os.killpg(0, signal.SIGINT)
            signal.raise_signal(signal.SIGINT)
            finished.append(where)

        class Finder:
            def find_spec(name, path=None, target=None):
                if name in left:
                    left.remove(name)
                    press(name)

        class Popen(subprocess.Popen):
            def __init__(self, *args, **options):
                super().__init__(*args, **options)
                workers.append(self)
                press("worker")

        def add(item, x):
            x[item.get_id(0)] += 1

        sys.meta_path.insert(0, Finder)
        workers, subprocess.Popen = [], Popen
        interruptions = 0
        while True:
            try:
                rt.kernel(add)[4](x := rt.zeros(4))
                break
            except KeyboardInterrupt:
                interruptions += 1
        assert x.to_numpy().tolist() == [1] * 4
        assert pressed == finished and interruptions >= 2, (pressed, finished)
        assert all(worker.poll() is None for worker in workers)
    """
    assert python(script, NUMBA_RT_DEVICE=device.name).stderr == ""
