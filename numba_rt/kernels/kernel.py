"""Kernel objects."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn, TextIO

import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from .. import _core
from ..backend_api.compiler import Code, Compiler
from ..base.untraced import untraced
from ..errors import ArgumentError
from ..frontend.options import Options
from ..kernel_api import NdRange, Range
from ..runtime.creation import dtype_problem
from ..runtime.device import Device
from ..types.arrays import types_of_kinds
from ..types.kernels import KernelType
from .index_spaces import (
    item_type,
    plain_space,
    subscript_space,
)
from .inspection import CompiledKernel
from .pickling import reduced
from .specialiser import Specialiser


class Kernel(_core.Launcher):
    """A function that runs once for each work-item, made by `@kernel`.

    `kernel[index_space](*args)` is `call_kernel(kernel, index_space, *args)`. It is compiled
    for each combination of its arguments' dtypes, ranks, contiguity and writability, for each value
    of a `Const`, and again when a global, a closure variable or a helper that it reads has
    changed.
    """

    __name__: str
    __qualname__: str
    _specialiser_class = Specialiser

    def __init__(
        self, function: Callable, options: Options, signatures: list, *, cache: bool = True
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.py_func = function
        self.targetoptions: dict[str, object] = {}
        """The options that its decorator was given."""
        self._specialiser = self._specialiser_class(
            self, options, signatures, cache=cache, on_change=self._forget_programs
        )
        self._has_constants = bool(self._specialiser.parameters.constants)
        self._numba_type_ = KernelType(self, self._specialiser)

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        name = self.__name__
        raise ArgumentError(f"a kernel needs an index space: call it as {name}[n](...)")

    def __repr__(self) -> str:
        return f"<Kernel {self.__name__}>"

    def __reduce__(self) -> str | tuple:
        return reduced(self, self._specialiser)

    @untraced
    def bind(self, index_space: object, /, *args: object, **kwargs: object) -> Any:
        """An `Executable` of this one launch. Its parameters go by the kernel's names for them."""
        with global_compiler_lock:  # on first need, which keeps `import numba_rt` short
            from ..executable.single_launch import executable_of

        launch = self._specialiser.bind(index_space, args, kwargs, is_kept=True)
        return executable_of(self.__name__, launch)

    # Inspection

    @property
    def signatures(self) -> list[tuple]:
        """The numba types of the item and the arguments, for each specialisation so far.

        Declared signatures that name the item stand for all launches that convert to them.
        """
        return self._specialiser.signatures

    @property
    @global_compiler_lock
    def overloads(self) -> dict[tuple, Any]:
        """numba's compile result for each of `signatures`."""
        return {s: self._specialiser.compile_result(s) for s in self.signatures}

    def compile_for(
        self, index_space: object, /, *args: object, **kwargs: object
    ) -> CompiledKernel:
        """Compile what `call_kernel` would run with these arguments, and run nothing."""
        return CompiledKernel(self._specialiser.bind(index_space, args, kwargs))

    @global_compiler_lock
    def inspect_types(self, file: TextIO | None = None, signature: tuple | None = None) -> None:
        """Print the source with the type of every variable, for one signature or for all."""
        print(*self._specialiser.annotated_sources(signature), sep="", end="", file=file)

    def inspect_llvm(self, signature: tuple | None = None, *, device: object = None) -> Any:
        """The LLVM module of one signature, or a dict of them all.

        It is that of `device`, by default the last for which the signature was compiled.
        """
        return self._inspect(lambda _, code: code.llvm, signature, device)

    def inspect_asm(self, signature: tuple | None = None, *, device: object = None) -> Any:
        """Like `inspect_llvm`, with SPIR-V text or native assembly."""
        return self._inspect(lambda compiler, code: compiler.disassemble(code), signature, device)

    def _inspect(
        self, text: Callable[[Compiler, Code], str], signature: tuple | None, device: object
    ) -> Any:
        if signature is None:
            return {known: self._inspect(text, known, device) for known in self.signatures}
        program = self._specialiser.known_program(signature)
        is_last = device is None and program.codes
        driver = list(program.codes)[-1] if is_last else Device(device)._driver
        return text(driver.compiler, program.code_for(driver))

    # What `_core.Launcher` leaves to its subclass

    @global_compiler_lock
    def _program_of_kinds(self, ndim: int, is_grouped: int, kinds: tuple) -> tuple | None:
        """With its watch and its address. None sends the launch to `_prepare`."""
        if any(isinstance(detail, np.dtype) and dtype_problem(detail) for *_, detail in kinds):
            return None
        argument_types = types_of_kinds(kinds)
        if not self._specialiser.parameters.take(len(argument_types)):
            return None
        program = self._specialiser.program(item_type(ndim, bool(is_grouped)), argument_types)
        return program, self._specialiser.watch_of(program), program.address

    def _prepare(self, index_space: object, /, *args: object, **kwargs: object) -> tuple:
        """The index space and the arguments, in plain form."""
        is_plain = type(index_space) is Range or (
            type(index_space) is int and 0 <= index_space < 2**56
        )
        space = index_space if is_plain else plain_space(self.__name__, index_space)
        return space, *self._specialiser.parameters.plain_arguments(args, kwargs)

    def _subscript_space(self, key: object) -> Range | NdRange:
        return subscript_space(self.__name__, key)
