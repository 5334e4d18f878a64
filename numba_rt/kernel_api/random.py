"""Counter-based random numbers, which need no state.

Each value is a function of three 64-bit integers: a `seed` for the run, a `stream` (usually the
work-item's id) and the number of the `draw`. Different functions use the same bits, so give
each value its own draw. Kernels compile this very source.

The generator is Philox4x32-10, of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as
easy as 1, 2, 3" (SC11). Its key is the seed, and its counter the draw and then the stream.
"""

import math
from typing import Any

import numpy as np

_MASK, _HALF = np.uint64(0xFFFFFFFF), np.uint64(32)
_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_KEY_STEPS = np.uint64(0x9E3779B9), np.uint64(0xBB67AE85)
_ROUNDS = 10


def _word(value: Any) -> Any:
    """The low 32 bits, in a type that also holds the product of two."""
    return np.uint64(int(value | 0) & 0xFFFFFFFF)  # the `|` refuses a float


def philox4x32(counter: Any, key: Any) -> tuple[Any, Any, Any, Any]:
    """Four uint32, from a tuple of four 32-bit integers and one of two."""
    a, b, c, d = _word(counter[0]), _word(counter[1]), _word(counter[2]), _word(counter[3])
    key0, key1 = _word(key[0]), _word(key[1])
    for _ in range(_ROUNDS):
        first, second = a * _MULTIPLIERS[0], c * _MULTIPLIERS[1]
        a, b = second >> _HALF ^ b ^ key0, second & _MASK
        c, d = first >> _HALF ^ d ^ key1, first & _MASK
        key0, key1 = key0 + _KEY_STEPS[0] & _MASK, key1 + _KEY_STEPS[1] & _MASK
    return np.uint32(a), np.uint32(b), np.uint32(c), np.uint32(d)


def _halves(value: Any) -> tuple[Any, Any]:
    return _word(value), _word(int(value) >> 32)


def _bits(seed: Any, stream: Any, draw: Any) -> tuple[Any, Any, Any, Any]:
    return philox4x32(_halves(draw) + _halves(stream), _halves(seed))


def _joined(low: Any, high: Any) -> Any:
    return np.uint64(high) << _HALF | np.uint64(low)


def _fraction32(word: Any) -> Any:
    return np.float32(np.int32(word >> np.uint32(8))) * np.float32(2.0**-24)


def _fraction64(low: Any, high: Any) -> Any:
    return np.float64(np.int64(_joined(low, high) >> np.uint64(11))) * 2.0**-53


def random_uint32(seed: Any, stream: Any, draw: Any = 0) -> Any:
    return _bits(seed, stream, draw)[0]


def random_uint64(seed: Any, stream: Any, draw: Any = 0) -> Any:
    low, high, _, _ = _bits(seed, stream, draw)
    return _joined(low, high)


def random_float32(seed: Any, stream: Any, draw: Any = 0) -> Any:
    """Uniform in [0, 1), with the same bits on every device."""
    return _fraction32(_bits(seed, stream, draw)[0])


def random_float64(seed: Any, stream: Any, draw: Any = 0) -> Any:
    """Uniform in [0, 1), with the same bits on every device."""
    low, high, _, _ = _bits(seed, stream, draw)
    return _fraction64(low, high)


def random_normal32(seed: Any, stream: Any, draw: Any = 0) -> Any:
    """Standard normal, by Box and Muller's transform. Devices agree to rounding."""
    a, b, _, _ = _bits(seed, stream, draw)
    radius = math.sqrt(np.float32(-2) * math.log(np.float32(1) - _fraction32(a)))
    return np.float32(radius * math.cos(np.float32(2 * math.pi) * _fraction32(b)))


def random_normal64(seed: Any, stream: Any, draw: Any = 0) -> Any:
    """Standard normal, by Box and Muller's transform. Devices agree to rounding."""
    a, b, c, d = _bits(seed, stream, draw)
    radius = math.sqrt(-2 * math.log(1 - _fraction64(a, b)))
    return np.float64(radius * math.cos(2 * math.pi * _fraction64(c, d)))
