"""`vectorize` and `guvectorize`. numba's own decorators import the two builders by these names."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba.core import sigutils, types
from numba.np.numpy_support import as_dtype
from numba.np.ufunc.sigparse import parse_signature

from .cudadrv.devicearray import view_or_copy
from .cudadrv.streams import checked_stream
from .decorators import jit
from .deviceufunc import Access, Loop, Operand, loop_for, run
from .kernels.reduction import Reduce


def _no_match(ufunc: Any, inputs: Sequence[Operand], advice: str) -> TypeError:
    given = ", ".join(str(each.array.dtype) for each in inputs)
    known = ", ".join(map(str, ufunc._loops))
    return TypeError(f"{ufunc.__name__}: {advice}. It got ({given}), and has {known}")


class CUDAUFuncDispatcher:
    """A function of numbers, applied to arrays that are broadcast together."""

    def __init__(self, function: Callable, loops: list[Loop]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._loops, self.nin = loops, len(loops[0].inputs)

    def _loop_for(self, inputs: Sequence[Operand]) -> Loop:
        if len(inputs) != self.nin:
            raise TypeError(f"this ufunc takes {self.nin} inputs, but got {len(inputs)}")
        if (loop := loop_for(self._loops, inputs)) is None:
            advice = "No matching version. An array must have just the dtype of a signature"
            raise _no_match(self, inputs, advice)
        return loop

    def __call__(self, *args: Any, out: Any = None, stream: Any = 0) -> Any:
        """The result is a device array if any argument is one."""
        inputs = list(map(Operand, args))
        loop = self._loop_for(inputs)
        # In CUDA a number counts as an array of one element.
        shape = np.broadcast_shapes(*((1,) if x.is_number else x.array.shape for x in inputs))
        cores = [()] * (self.nin + 1)
        return run(loop, inputs, [out], shape, cores, checked_stream(stream))[0]

    def reduce(self, arg: Any, stream: Any = 0) -> Any:
        """The elements of a 1-D array, combined."""
        array = view_or_copy(arg)
        loop = self._loop_for([Operand(array)] * 2)
        if array.ndim != 1:
            raise TypeError("only support 1D array")
        if not array.size:
            raise TypeError("Reduction on an empty array.")
        return Reduce(loop.function)(array[1:], init=array[0].to_numpy(), stream=stream)


class CUDAGeneralizedUFunc:
    """A function of arrays, applied along the leading axes of larger ones."""

    def __init__(self, function: Callable, loops: list[Loop], signature: str) -> None:
        functools.update_wrapper(self, function, updated=())
        self._loops, self.signature = loops, signature
        self._input_axes, self._output_axes = parse_signature(signature)
        self.nin, self.nout = len(self._input_axes), len(self._output_axes)

    def __call__(self, *args: Any, out: Any = None, stream: Any = 0) -> Any:
        """The outputs may follow the inputs. New ones are device arrays if any argument is one."""
        outputs = self._outputs(args, out)
        inputs = list(map(Operand, args[: self.nin]))
        shapes = self._shapes([each.array.shape for each in inputs])
        results = run(self._loop_for(inputs), inputs, outputs, *shapes, checked_stream(stream))
        return results[0] if self.nout == 1 else tuple(results)

    def _outputs(self, args: tuple, out: Any) -> Sequence[Any]:
        if out is not None and len(args) > self.nin:
            raise ValueError("cannot specify argument 'out' as both positional and keyword")
        if len(args) not in (self.nin, self.nin + self.nout):
            some, every, got = (
                f"{n} positional argument{'s' * (n != 1)}"
                for n in (self.nin, self.nin + self.nout, len(args))
            )
            raise TypeError(
                f"This gufunc accepts {some} (the inputs) or {every} (with the outputs). Got {got}."
            )
        if out is None:
            return args[self.nin :] or [None] * self.nout
        outputs = out if isinstance(out, tuple) else (out,)
        if len(outputs) != self.nout:
            raise ValueError(f"out must be a tuple of {self.nout} arrays")
        return outputs

    def _shapes(self, shapes: list[tuple[int, ...]]) -> tuple[tuple[int, ...], list[tuple]]:
        """That of the loop, and those that the function sees of each input and output."""
        extents: dict[str, int] = {}
        outer = []
        for number, (shape, names) in enumerate(zip(shapes, self._input_axes, strict=True), 1):
            if (first := len(shape) - len(names)) < 0:
                raise ValueError(
                    f"arg #{number}: insufficient inner dimension for {self.signature}"
                )
            outer.append(shape[:first])
            for axis, name in enumerate(names, first):
                if extents.setdefault(name, shape[axis]) != shape[axis]:
                    raise ValueError(
                        f"arg #{number}: shape[{axis}] mismatch: {name} of {self.signature} is "
                        f"{extents[name]} elsewhere, and {shape[axis]} here"
                    )
        every = *self._input_axes, *self._output_axes
        loop = np.broadcast_shapes(*outer)
        if math.prod(loop) == 1:  # in CUDA an array of one element may stand for a number
            loop = outer[0]
        return loop, [tuple(map(extents.get, names)) for names in every]

    def _loop_for(self, inputs: Sequence[Operand]) -> Loop:
        """An array of the host is converted if it must be."""
        if loop := loop_for(self._loops, inputs):
            return loop
        for casting in ("safe", "same_kind"):
            for loop in self._loops:
                if all(_can_cast(*pair, casting) for pair in zip(inputs, loop.inputs, strict=True)):
                    return loop
        advice = "no matching signature, and a device array does not support .astype()"
        is_stuck = any(each.is_on_device for each in inputs)
        raise _no_match(self, inputs, advice if is_stuck else "no matching signature")


def _can_cast(operand: Operand, dtype: np.dtype, casting: Any) -> bool:
    if operand.is_number:
        return operand.can_become(dtype)
    return np.can_cast(operand.array.dtype, dtype, "no" if operand.is_on_device else casting)


class _Builder:
    """`identity` has no use in CUDA, and kernels are cached whatever `cache` says."""

    def __init__(self, func: Callable, targetoptions: dict[str, Any] | None) -> None:
        options = dict(targetoptions or {})
        if not options.pop("nopython", True):
            raise TypeError("nopython flag must be True")
        options.pop("is_dynamic", None)
        if options:
            names = ", ".join(map(repr, options))
            raise TypeError(f"The following target options are not supported: {names}")
        self.py_func, self._loops = func, list[Loop]()

    def disable_compile(self) -> None:
        """Only the signatures that were added are ever compiled."""

    def _all_loops(self) -> list[Loop]:
        if not self._loops:
            raise TypeError(
                f"{self.py_func.__name__}: a ufunc for the target 'cuda' needs a list of "
                "signatures, such as ['float32(float32)']"
            )
        return self._loops


class CUDAVectorize(_Builder):
    def __init__(
        self, func: Callable, identity: Any = None, cache: bool = False, targetoptions: Any = None
    ) -> None:
        super().__init__(func, targetoptions)

    def add(self, sig: Any) -> None:
        arguments, result = sigutils.normalize_signature(sig)
        function = jit(arguments if result is None else result(*arguments), device=True)(
            self.py_func
        )
        if result is None:
            result = next(iter(function.overloads.values())).signature.return_type
        dtypes = tuple(map(as_dtype, arguments)), (as_dtype(result),)
        self._loops.append(Loop(function, *dtypes, (Access.ITEM,) * len(arguments)))

    def build_ufunc(self) -> CUDAUFuncDispatcher:
        return CUDAUFuncDispatcher(self.py_func, self._all_loops())


class CUDAGUFuncVectorize(_Builder):
    def __init__(
        self,
        func: Callable,
        sig: str,
        identity: Any = None,
        cache: bool = False,
        targetoptions: Any = None,
        writable_args: tuple = (),
    ) -> None:
        if writable_args:
            raise TypeError("writable_args are not supported")
        super().__init__(func, targetoptions)
        inputs, outputs = parse_signature(sig)
        self._signature, self._nin = sig, len(inputs)
        self._ranks = [len(names) for names in (*inputs, *outputs)]

    def add(self, sig: Any) -> None:
        arguments, result = sigutils.normalize_signature(sig)
        if result not in (None, types.none):
            raise TypeError(
                f"guvectorized functions cannot return values: {sig} specifies {result} return type"
            )
        ranks = [getattr(type_, "ndim", 0) for type_ in arguments]
        if len(ranks) != len(self._ranks) or not all(map(self._suits, range(len(ranks)), ranks)):
            raise TypeError(
                f"the types {sig} do not suit the shapes {self._signature}. An output of shape () "
                "is an array of one element"
            )
        # A slice of the caller's array may have any strides.
        arguments = tuple(
            t.copy(layout="A") if r else t for t, r in zip(arguments, ranks, strict=True)
        )
        function = jit(types.none(*arguments), device=True)(self.py_func)
        dtypes = tuple(as_dtype(getattr(type_, "dtype", type_)) for type_ in arguments)
        accesses = tuple(
            Access.ITEM if rank == wanted else Access.SLICE
            for rank, wanted in zip(ranks, self._ranks, strict=True)
        )
        self._loops.append(Loop(function, dtypes[: self._nin], dtypes[self._nin :], accesses))

    def _suits(self, position: int, rank: int) -> bool:
        return rank == max(self._ranks[position], 1) or (
            rank == self._ranks[position] and position < self._nin
        )

    def build_ufunc(self) -> CUDAGeneralizedUFunc:
        return CUDAGeneralizedUFunc(self.py_func, self._all_loops(), self._signature)


def _decorator(builder: Callable[..., Any], signatures: Any, options: dict[str, Any]) -> Callable:
    if (target := options.pop("target", "cuda")) != "cuda":
        raise ValueError(f"Unsupported target: {target}. For that, use numba's own decorator")
    own = {
        name: options.pop(name)
        for name in ("identity", "cache", "writable_args")
        if name in options
    }

    def decorate(function: Callable) -> Any:
        made = builder(function, targetoptions=options, **own)
        for signature in [signatures] if isinstance(signatures, str) else signatures:
            made.add(signature)
        return made.build_ufunc()

    return decorate


def vectorize(ftylist_or_function: Any = (), **options: Any) -> Callable:
    """`numba.vectorize`, with the target "cuda"."""
    if hasattr(ftylist_or_function, "__code__"):
        return _decorator(CUDAVectorize, (), options)(ftylist_or_function)
    return _decorator(CUDAVectorize, ftylist_or_function, options)


def guvectorize(ftylist: Any, signature: str, **options: Any) -> Callable:
    """`numba.guvectorize`, with the target "cuda"."""
    return _decorator(functools.partial(CUDAGUFuncVectorize, sig=signature), ftylist, options)
