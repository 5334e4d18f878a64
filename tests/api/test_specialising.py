"""Kernels are compiled again for their steady arguments, once they have run for a while."""

import math

import numba
import numpy as np
import pytest
from random_specialised import specialising_after

import numba_rt as rt
from numba_rt.backend_api.driver import Driver

SIZE = 512
X = np.arange(SIZE)


def sums(item, x, count, shift, out):
    i, total = item.get_global_id(0), 0
    for k in range(count):
        total += x[x[(i + k) % len(x)] + shift]
    out[i] = total + item.get_local_range(0)


class Launches:
    def __init__(self, device):
        self.kernel = rt.kernel(sums)
        self.x, self.out = rt.to_device(X, device=device), rt.zeros(SIZE, int, device=device)

    def run(self, count, shift=0, group=16, launch=rt.call_kernel):
        launch(self.kernel, rt.NdRange(SIZE, group), self.x, np.int8(count), shift, self.out)
        wanted = sum(np.roll(X, -k - shift) for k in range(count)) + group
        np.testing.assert_array_equal(self.out.to_numpy(), wanted)

    @property
    def variants(self):
        arguments = self.x, np.int8(1), 0, self.out
        return self.kernel.compile_for(rt.NdRange(SIZE, 16), *arguments)._program.specialised


def test_what_changes_is_no_constant_and_variants_are_few(device):
    launches = Launches(device)
    with specialising_after(0):
        launches.run(3)
        (first,) = launches.variants
        assert "phi" not in first.module.optimised and "local_size" not in first.module.optimised
        with pytest.raises(IndexError, match=r"index 51[2-4] is out of bounds .* in kernel sums"):
            launches.run(3, shift=1)
        for count, shift, group in (3, -1, 16), (3, -2, 32), (5, 0, 16), (6, -1, 8), (3, 0, 16):
            launches.run(count, shift, group)
    assert len(launches.variants) == 3


def test_it_waits_for_time_and_for_several_launches_also_under_njit():
    launches = Launches("host")
    compiled = numba.njit(lambda kernel, *arguments: rt.call_kernel(kernel, *arguments))
    with specialising_after(10**15):
        for _ in range(2):
            launches.run(3)
    with specialising_after(1):
        for shift in (-1, -2):
            launches.run(3, shift)
        assert not launches.variants
        for shift in range(-20, 0):
            launches.run(3, shift, launch=compiled)
    (variant,) = launches.variants
    assert "phi" not in variant.module.optimised and "%arg.shift" in variant.module.optimised


def test_a_failed_attempt_raises_only_what_a_signals_handler_has(monkeypatch):
    errors = [SystemExit(), rt.BackendError("refused")]

    def fail(*_):
        raise errors.pop(0)

    launches = Launches("host")
    launches.run(3)
    monkeypatch.setattr(Driver, "compile", fail)
    with specialising_after(0):
        with pytest.raises(SystemExit):
            launches.run(3)
        launches.run(3)
        launches.run(3)
    assert not errors and not launches.variants


def test_kernels_whose_rounding_could_change_are_left_alone():
    def waves(item, n, out):
        for k in range(n):
            out[item.get_id(0)] += math.sin(k)

    def ramp(item, n, out):
        for k in range(n):
            out[item.get_id(0)] += 0.1 * k

    for kernel, count in (
        (rt.kernel(waves), 0),
        (rt.kernel(ramp, fastmath=True), 0),
        (rt.kernel(ramp), 1),
    ):
        with specialising_after(0):
            kernel[8](3, out := np.zeros(8))
        assert len(kernel.compile_for(8, 3, out)._program.specialised) == count
