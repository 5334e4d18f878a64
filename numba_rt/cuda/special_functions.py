"""The functions of libdevice that `math` and NumPy lack, for one float. Device code calls them."""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from ..kernel_api import fma

_ROOT_PI, _ROOT_HALF = math.sqrt(math.pi), math.sqrt(0.5)
_ROOT_HALF_REST = -4.833646656726457e-17  # what the float64 lacks of the true root


@register_jitable
def round_away(x: Any) -> Any:
    """To the nearest integer, with ties away from zero."""
    whole = np.trunc(x)
    return whole + np.sign(x) if abs(x - whole) >= type(x)(0.5) else whole


@register_jitable
def sincospi(x: Any) -> tuple[Any, Any]:
    """The argument is reduced before it meets pi, which is exact."""
    real = type(x)
    within = x - real(2) * np.rint(x * real(0.5))
    quarters = np.rint(within + within)
    angle = (within - quarters * real(0.5)) * real(math.pi)
    sine, cosine = math.sin(angle), math.cos(angle)
    if abs(quarters) == real(1):
        sine, cosine = quarters * cosine, real(0) - quarters * sine
    elif abs(quarters) == real(2):
        sine, cosine = -sine, -cosine
    return sine if sine else math.copysign(real(0), x), cosine


@register_jitable
def _inverse_error_function(p: float, q: float) -> float:
    """The x at which erf is `p` and erfc is `q`. Only the lesser of the two need be exact."""
    if q == 0:
        return math.inf
    x = p * _ROOT_PI / 2
    if p > 0.5:  # Abramowitz and Stegun's 26.2.22
        t = math.sqrt(2 * (math.log(2.0) - math.log(q)))
        x = _ROOT_HALF * (t - (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t)))
    for _ in range(4):  # Halley's steps
        excess = q - math.erfc(x) if p > 0.5 else math.erf(x) - p
        half_growth = math.exp(x * x / 2)  # the whole would overflow for the least q
        step = excess * half_growth * half_growth * _ROOT_PI / 2
        x -= step / (1 + x * step)
    return x


@register_jitable
def erfinv(y: Any) -> float:
    size = abs(np.float64(y))
    return math.copysign(_inverse_error_function(size, 1 - size), np.float64(y))


@register_jitable
def erfcinv(y: Any) -> float:
    q = np.float64(y)
    return -_inverse_error_function(q - 1, 2 - q) if q > 1 else _inverse_error_function(1 - q, q)


def erfcx(y: Any) -> float:
    x = np.float64(y)
    if x < 26:
        square = min(x * x, 800.0)
        growth = math.exp(square) * (1 + fma(x, x, -square)) if square < 800 else math.inf
        return growth * math.erfc(x)
    series, ratio = 1.0, 0.5 / (x * x)
    for odd in range(15, 0, -2):  # the asymptotic one
        series = 1 - odd * ratio * series
    return series / x / _ROOT_PI


def normcdf(y: Any) -> float:
    x = -np.float64(y)
    scaled = x * _ROOT_HALF
    tail = math.erfc(scaled) / 2
    if 1 < x < 40:  # here the rounding of `scaled` would cost digits
        lost = fma(x, _ROOT_HALF, -scaled) + x * _ROOT_HALF_REST
        tail -= 2 * scaled * lost * tail
    return tail


def normcdfinv(p: Any) -> float:
    return 0 - math.sqrt(2.0) * erfcinv(2 * np.float64(p))


def logb(x: Any) -> Any:
    if x == 0:
        return type(x)(-math.inf)
    return type(x)(math.frexp(x)[1] - 1) if math.isfinite(x) else abs(x)


def ilogb(x: Any) -> int:
    if math.isinf(x):
        return 2**31 - 1
    return math.frexp(x)[1] - 1 if abs(x) > 0 else -(2**31)
