"""Random numbers from an array of states, one for each thread. The streams are numba's.

The generator is Blackman and Vigna's xoroshiro128+, with its rotations of 2016, and SplitMix64
makes its first state. The functions that take `states` and an `index` run in kernels, under `njit`
and in plain Python. They add and multiply with ufuncs, which wrap without a warning.
"""

import functools
import math
import operator
from typing import Any

import numpy as np
from numba.extending import register_jitable
from numba.np.numpy_support import from_dtype

from .array_creation import device_array

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
xoroshiro128p_type = from_dtype(xoroshiro128p_dtype)
TWO_PI_FLOAT32, TWO_PI_FLOAT64 = np.float32(math.tau), np.float64(math.tau)

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_MIXERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_JUMP_POLYNOMIAL = np.uint64(0xBEAC0467EBA5FACB), np.uint64(0xD86B048B86AA9922)
_ONE = np.uint64(1)
_CHUNK = 1 << 13  # states, so that they and their temporaries stay in the cache


@register_jitable
def rotl(x: Any, k: int) -> Any:
    word, count = np.uint64(x), np.uint64(k)
    return word << count | word >> np.uint64(64) - count


@register_jitable
def _stepped(s0: Any, s1: Any) -> tuple[Any, Any]:
    both = s0 ^ s1
    return rotl(s0, 55) ^ both ^ both << np.uint64(14), rotl(both, 36)


@register_jitable
def _jumped(s0: Any, s1: Any) -> tuple[Any, Any]:
    sum0, sum1 = s0 ^ s0, s1 ^ s1
    for word in _JUMP_POLYNOMIAL:
        for bit in range(64):
            if word >> np.uint64(bit) & _ONE:
                sum0, sum1 = sum0 ^ s0, sum1 ^ s1
            s0, s1 = _stepped(s0, s1)
    return sum0, sum1


@register_jitable
def _mixed(seed: Any) -> Any:
    z = np.add(np.uint64(np.int64(seed)) if seed < 0 else np.uint64(seed), _GOLDEN_GAMMA)
    z = np.multiply(z ^ z >> np.uint64(30), _MIXERS[0])
    z = np.multiply(z ^ z >> np.uint64(27), _MIXERS[1])
    return z ^ z >> np.uint64(31)


@register_jitable
def init_xoroshiro128p_state(states: Any, index: int, seed: int) -> None:
    state = states[np.int64(index)]
    state["s0"] = state["s1"] = _mixed(seed)


@register_jitable
def xoroshiro128p_next(states: Any, index: int) -> Any:
    """A uint64. It advances `states[index]` by one step."""
    state = states[np.int64(index)]
    s0, s1 = state["s0"], state["s1"]
    state["s0"], state["s1"] = _stepped(s0, s1)
    return np.add(s0, s1)


@register_jitable
def xoroshiro128p_jump(states: Any, index: int) -> None:
    """Advance `states[index]` by 2**64 steps."""
    state = states[np.int64(index)]
    state["s0"], state["s1"] = _jumped(state["s0"], state["s1"])


@register_jitable
def uint64_to_unit_float64(x: Any) -> Any:
    return np.float64(np.int64(np.uint64(x) >> np.uint64(11))) * 2.0**-53


@register_jitable
def uint64_to_unit_float32(x: Any) -> Any:
    """The float64 rounded, so once in 2**25 draws it is 1."""
    return np.float32(np.int64(np.uint64(x) >> np.uint64(11))) * np.float32(2.0**-53)


@register_jitable
def xoroshiro128p_uniform_float32(states: Any, index: int) -> Any:
    return uint64_to_unit_float32(xoroshiro128p_next(states, index))


@register_jitable
def xoroshiro128p_uniform_float64(states: Any, index: int) -> Any:
    return uint64_to_unit_float64(xoroshiro128p_next(states, index))


@register_jitable
def xoroshiro128p_normal_float32(states: Any, index: int) -> Any:
    """Standard normal, by Box and Muller's transform of two steps."""
    radius = np.sqrt(np.float32(-2) * np.log(xoroshiro128p_uniform_float32(states, index)))
    return radius * np.cos(TWO_PI_FLOAT32 * xoroshiro128p_uniform_float32(states, index))


@register_jitable
def xoroshiro128p_normal_float64(states: Any, index: int) -> Any:
    """As in numba, its two uniform numbers and their logarithm are float32."""
    radius = np.sqrt(np.float64(-2) * np.log(xoroshiro128p_uniform_float32(states, index)))
    return radius * np.cos(TWO_PI_FLOAT64 * xoroshiro128p_uniform_float32(states, index))


class _Leap:
    """Some number of jumps. That is a linear map of a state's 128 bits, so tables can hold it.

    Here states are rows of two uint64. `images` has what it makes of each single bit.
    """

    def __init__(self, images: np.ndarray) -> None:
        self._images, by_byte = images, images.reshape(16, 8, 1, 2)
        self._tables = np.zeros((16, 1, 2), np.uint64)
        for bit in range(8):
            self._tables = np.hstack([self._tables, self._tables ^ by_byte[:, bit]])

    def __call__(self, states: np.ndarray) -> np.ndarray:
        parts = zip(self._tables, states.view(np.uint8).T, strict=True)
        return functools.reduce(operator.ixor, (table.take(byte, 0) for table, byte in parts))

    def doubled(self) -> "_Leap":
        return _Leap(self(self._images))


@functools.cache
def _leap(power: int) -> _Leap:
    """Of 2**power jumps."""
    if power:
        return _leap(power - 1).doubled()
    single_bits = np.packbits(np.eye(128, dtype=bool), 1, bitorder="little").view(np.uint64)
    return _Leap(np.column_stack(_jumped(*single_bits.T)))


def init_xoroshiro128p_states_cpu(states: np.ndarray, seed: int, subsequence_start: int) -> None:
    if states.dtype != xoroshiro128p_dtype or states.ndim != 1:
        raise TypeError("the states must be a 1-D array of xoroshiro128p_dtype")
    if not 0 <= (start := int(subsequence_start)) < 2**64:
        raise ValueError(f"subsequence_start must be from 0 to 2**64 - 1, and is {start}")
    rows, done = np.empty((len(states), 2), np.uint64), 1
    rows[:1] = _mixed(int(seed) % 2**64)
    for power in range(start.bit_length()):
        if start >> power & 1:
            rows[:1] = _leap(power)(rows[:1])
    while done < len(rows):
        distance = min(done, _CHUNK)
        new = rows[done : done + distance]
        new[:] = _leap(distance.bit_length() - 1)(rows[done - distance :][: len(new)])
        done += distance
    states[:] = rows.view(xoroshiro128p_dtype)[:, 0]


def init_xoroshiro128p_states(
    states: Any, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> None:
    """Fill a device array. State `i` is `subsequence_start + i` jumps on from the seed's."""
    on_host = np.empty(states.shape, states.dtype)
    init_xoroshiro128p_states_cpu(on_host, seed, subsequence_start)
    states.copy_to_device(on_host, stream=stream)


def create_xoroshiro128p_states(
    n: int, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> Any:
    """A device array of `n` states, 2**64 steps apart."""
    states = device_array(n, dtype=xoroshiro128p_dtype, stream=stream)
    init_xoroshiro128p_states(states, seed, subsequence_start, stream)
    return states
