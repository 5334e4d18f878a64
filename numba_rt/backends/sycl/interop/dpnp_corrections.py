"""Where dpnp's answer is not NumPy's. Each correction takes dpnp, and then the call's arguments."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ....backend_api.library import Declined

# By the kinds of their operands' dtype. Our kernels give NumPy's answers for these.
_WRONG_FOR: dict[Callable, str] = {
    np.floor_divide: "f",  # 1 // 0.1 is 10
    np.divmod: "f",
    np.power: "c",  # 0 ** 0 is NaN
    np.float_power: "c",
    np.reciprocal: "iu",  # it gives floats
    np.right_shift: "i",  # a negative count clears the sign
    np.histogram: "c",
}
_TAKE_DENSE = (np.inner, np.tensordot, np.einsum, np.cov)
_OVERWRITE = (np.fft.irfft, np.fft.irfft2, np.fft.irfftn, np.fft.hfft, np.interp)


def corrected(dpnp: Any, function: Callable, args: tuple) -> Callable | None:
    """None if dpnp's function of that name will do. Raises Declined if nothing will."""
    if (kinds := _WRONG_FOR.get(function)) and args[0].dtype.kind in kinds:
        raise Declined(f"dpnp's answer for {args[0].dtype} is not NumPy's")
    correction = _CORRECTIONS.get(function)
    return correction and (lambda *given, **options: correction(dpnp, *given, **options))


def safe_operands(dpnp: Any, function: Callable, args: tuple) -> tuple:
    """With copies in C order of the arrays that dpnp would overwrite, misread or refuse."""
    is_linalg = getattr(function, "__module__", None) == "numpy.linalg"
    is_unsafe = function in _OVERWRITE or (is_linalg and not function.__name__.endswith("norm"))
    needs_dense = function in _TAKE_DENSE or getattr(function, "signature", None)
    return tuple(
        x.copy("C")
        if isinstance(x, dpnp.ndarray) and (is_unsafe or (needs_dense and not x.flags.forc))
        else x
        for x in args
    )


def check_dtype(dtype: np.dtype) -> None:
    if dtype.kind not in "biufc" or dtype.char in "gG":
        raise Declined(f"dpnp has no dtype {dtype}")


def _astype(dpnp: Any, x: Any, dtype: np.dtype, **options: Any) -> Any:
    check_dtype(dtype)
    return dpnp.astype(x, dtype, **options)


def _power(dpnp: Any, base: Any, exponent: Any, **options: Any) -> Any:
    if exponent.dtype.kind == "i" and base.size and (exponent < 0).any():
        raise ValueError("Integers to negative integer powers are not allowed.")
    return dpnp.power(base, exponent, **options)


def _ldexp(dpnp: Any, x: Any, exponent: Any, **options: Any) -> Any:
    """dpnp gives infinity for any exponent that does not fit 32 bits."""
    return dpnp.ldexp(x, exponent.clip(-(1 << 16), 1 << 16), **options)


def _sorting(name: str) -> Callable:
    """A stable sort serves for each of NumPy's kinds, and for a partition."""

    def sort(dpnp: Any, a: Any, kth: Any = None, *, axis: int | None = -1, **options: Any) -> Any:
        if options.get("order") is not None:
            raise ValueError("Cannot specify order when the array has no fields.")
        if kth is not None:
            length = a.size if axis is None else a.shape[axis]
            places = np.asarray(kth.asnumpy() if isinstance(kth, dpnp.ndarray) else kth)
            if ((places < -length) | (places >= length)).any():
                raise ValueError(f"kth(={kth}) out of bounds ({length})")
        return getattr(dpnp, name)(a, axis=axis, stable=True)

    return sort


def _first_extreme(name: str) -> Callable:
    """Of several NaNs, dpnp may find any."""

    def find(dpnp: Any, a: Any, **options: Any) -> Any:
        found = getattr(dpnp, name)(a, **options)
        if a.dtype.kind not in "fc" or not (is_nan := dpnp.isnan(a)).any():
            return found
        return dpnp.where(is_nan.any(**options), is_nan.argmax(**options), found)

    return find


def _in_result_dtype(function: Callable) -> Callable:
    """dpnp makes narrower floats of small integers."""

    def call(dpnp: Any, x: Any, **options: Any) -> Any:
        dtype = function(np.ones(1, x.dtype)).dtype
        x = x if x.dtype.kind == "c" else x.astype(dtype, copy=False)
        return getattr(dpnp, function.__name__)(x, **options).astype(dtype, copy=False)

    return call


def _directly(name: str) -> Callable:
    """dpnp may choose an FFT, which rounds integers and spreads a NaN over the whole result."""

    def slide(dpnp: Any, a: Any, v: Any, **options: Any) -> Any:
        is_padded = options.get("mode", "full" if name == "convolve" else "valid") != "valid"
        if is_padded and not dpnp.isfinite(a if len(a) < len(v) else v).all():
            raise Declined("dpnp would spread the shorter array's NaN or infinity over the ends")
        return getattr(dpnp, name)(a, v, **options, method="direct")

    return slide


def _insert(dpnp: Any, arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    """dpnp does not check several places."""
    obj = obj.asnumpy() if isinstance(obj, dpnp.ndarray) else obj
    np.insert(np.empty((arr.size if axis is None else arr.shape[axis], 0)), obj, 0, axis=0)
    return dpnp.insert(arr, obj.tolist() if isinstance(obj, np.ndarray) else obj, values, axis)


def _counted(a: Any) -> Any:
    return a.astype(np.uint8) if a.dtype == bool else a


def _histogramdd(dpnp: Any, sample: Any, bins: Any = 10, range: Any = None, **options: Any) -> Any:
    """NumPy chooses the edges, from the least and the greatest along each axis."""

    def on_host(value: Any) -> Any:
        return value.asnumpy() if isinstance(value, dpnp.ndarray) else value

    if isinstance(sample, list | tuple):
        sample = dpnp.stack(sample, axis=1)
    sample = _counted(sample[:, None] if sample.ndim == 1 else sample)
    extremes = dpnp.stack([sample.min(axis=0), sample.max(axis=0)]).asnumpy()
    bins = list(map(on_host, bins)) if isinstance(bins, list | tuple) else on_host(bins)
    edges = [
        dpnp.asarray(each, sycl_queue=sample.sycl_queue, usm_type=sample.usm_type)
        for each in np.histogramdd(extremes, bins, range)[1]
    ]
    return dpnp.histogramdd(sample, edges, **options)[0].astype(np.float64, copy=False), edges


def _histogram2d(dpnp: Any, x: Any, y: Any, bins: Any = 10, **options: Any) -> Any:
    if len(x) != len(y):
        raise ValueError("x and y must have the same length.")
    are_edges = not np.isscalar(bins) and len(bins) > 2
    counts, edges = _histogramdd(dpnp, [x, y], [bins, bins] if are_edges else bins, **options)
    return counts, *edges


def _interp(dpnp: Any, x: Any, *args: Any, **options: Any) -> Any:
    return dpnp.interp(x.ravel(), *args, **options).reshape(x.shape)


def _linspace(dpnp: Any, start: Any, stop: Any, num: int = 50, **options: Any) -> Any:
    return dpnp.linspace(start, stop, num, **options)


def _geomspace(dpnp: Any, start: Any, stop: Any, **options: Any) -> Any:
    wide = (x * np.float64(1) if isinstance(x, dpnp.ndarray) else x for x in (start, stop))
    return dpnp.geomspace(*wide, **options)


_CORRECTIONS: dict[Callable, Callable] = {
    np.power: _power,
    np.ldexp: _ldexp,
    np.spacing: lambda dpnp, x, **options: dpnp.spacing(x + 0.0, **options),  # no negative zero
    **dict.fromkeys((np.sort, np.partition), _sorting("sort")),
    **dict.fromkeys((np.argsort, np.argpartition), _sorting("argsort")),
    **{function: _in_result_dtype(function) for function in (np.angle, np.i0, np.sinc)},
    np.argmin: _first_extreme("argmin"),
    np.argmax: _first_extreme("argmax"),
    np.convolve: _directly("convolve"),
    np.correlate: _directly("correlate"),
    np.histogram: lambda dpnp, a, **options: dpnp.histogram(_counted(a), **options),
    np.histogram_bin_edges: lambda dpnp, a, **rest: dpnp.histogram_bin_edges(_counted(a), **rest),
    np.histogram2d: _histogram2d,
    np.histogramdd: _histogramdd,
    np.insert: _insert,
    np.astype: _astype,
    np.interp: _interp,
    np.linspace: _linspace,
    np.geomspace: _geomspace,
    np.meshgrid: lambda dpnp, *xi, **options: tuple(dpnp.meshgrid(*xi, **options)),
}
