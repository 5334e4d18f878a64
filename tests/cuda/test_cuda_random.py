"""The oracle is numba's own generator, run in a process that has numba's `numba.cuda`."""

import subprocess
import sys

import numpy as np
import pytest
from numba import njit

from numba_rt import cuda
from numba_rt.cuda import random

DRAWS = ["uniform_float32", "uniform_float64", "normal_float32", "normal_float64"]
SEED, START, COUNT = 2**63 + 12345, 77, 20_000
NUMBAS = f"""
import sys, numpy as np
from numba.cuda import random
states = np.empty({COUNT}, random.xoroshiro128p_dtype)
random.init_xoroshiro128p_states_cpu(states, {SEED}, {START})
after = states[:64].copy()
functions = [getattr(random, "xoroshiro128p_" + name) for name in {DRAWS}]
values = [[draw(after, i) for draw in functions] for i in range(64)]
random.xoroshiro128p_jump(after, 0)
np.savez(sys.argv[1], states=states, values=values, after=after)
"""


@pytest.fixture(scope="module")
def numbas(tmp_path_factory):
    path = tmp_path_factory.mktemp("random") / "streams.npz"
    subprocess.run([sys.executable, "-c", NUMBAS, path], check=True, timeout=300)
    with np.load(path) as saved:
        return dict(saved)


@cuda.jit
def draw(states, out):
    i = cuda.grid(1)
    out[i, 0] = random.xoroshiro128p_uniform_float32(states, i)
    out[i, 1] = random.xoroshiro128p_uniform_float64(states, i)
    out[i, 2] = random.xoroshiro128p_normal_float32(states, i)
    out[i, 3] = random.xoroshiro128p_normal_float64(states, i)
    if i == 0:
        random.xoroshiro128p_jump(states, i)


def check_values(got, wanted):
    np.testing.assert_array_equal(got[:, :2], wanted[:, :2])
    np.testing.assert_allclose(got[:, 2:], wanted[:, 2:], rtol=2e-6)


@pytest.mark.slow
def test_kernels_give_numbas_streams(cuda_device, numbas):
    states = random.create_xoroshiro128p_states(COUNT, SEED, subsequence_start=START)
    np.testing.assert_array_equal(states.copy_to_host(), numbas["states"])
    draw[2, 32](states, out := np.zeros((64, 4)))
    check_values(out, numbas["values"])
    np.testing.assert_array_equal(states.copy_to_host()[:64], numbas["after"])
    with pytest.raises(IndexError, match="states"):
        draw[2, 32](states[:63], out)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_so_do_python_and_njit(numbas):
    states = numbas["states"].copy()
    functions = [getattr(random, f"xoroshiro128p_{name}") for name in DRAWS]
    check_values(np.array([[f(states, i) for f in functions] for i in range(64)]), numbas["values"])
    first = njit(lambda states: random.xoroshiro128p_uniform_float32(states, 3))
    assert first(numbas["states"].copy()) == numbas["values"][3, 0]


def test_states_of_any_count_seed_and_start():
    def made(count, seed, start):
        states = np.empty(count, random.xoroshiro128p_dtype)
        random.init_xoroshiro128p_states_cpu(states, seed, start)
        return states

    assert made(0, 1, 5).size == 0
    stepped = made(1, 0, 0)
    random.init_xoroshiro128p_state(stepped, 0, -1)
    random.xoroshiro128p_jump(stepped, 0)
    assert stepped[0] == made(2, np.int32(-1), 0)[1] == made(1, 2**64 - 1, np.uint8(1))[0]
    assert made(4, 9, 2**50 - 2)[3] == made(1, 9, 2**50 + 1)[0]
    with pytest.raises(ValueError, match="subsequence_start"):
        made(1, 0, -1)
    with pytest.raises(TypeError, match="xoroshiro128p_dtype"):
        random.init_xoroshiro128p_states_cpu(np.zeros(4), 0, 0)
