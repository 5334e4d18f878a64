"""Kernel objects."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn, TextIO

import numpy as np
from numba.core import types
from numba.core.compiler_lock import global_compiler_lock

from .. import _core, config
from ..backend_api.compiler import Code, Compiler, LaneLayout
from ..backend_api.registry import backends
from ..errors import ArgumentError, CompileError
from ..frontend import abi
from ..frontend.fingerprint.digests import fingerprint
from ..frontend.options import Options
from ..frontend.target.device_function import DeviceFunction
from ..ir.neutral import NeutralModule
from ..kernel_api import NdRange, Range
from ..njit.call_kernel import launcher_ir
from ..program.caching import cached_module
from ..program.dumps import dump
from ..program.program import Program
from ..runtime.creation import dtype_problem
from ..runtime.device import Device
from ..runtime.process import make_cpu_context
from ..types.arrays import types_of_kinds
from ..types.kernels import KernelType
from .arguments import plain_argument, queue_of
from .index_spaces import (
    item_type,
    launch_hint,
    plain_space,
    refuse_local_memory_without_groups,
    subscript_space,
)
from .inspection import CompiledKernel
from .itemless import needs_no_item, warn_of_missing_item
from .pickling import reduced
from .signatures import DeclaredSignatures
from .versions import Versions


class Kernel(_core.Launcher):
    """A function that runs once for each work-item, made by `@kernel`.

    `kernel[index_space](*args)` is `call_kernel(kernel, index_space, *args)`. It is compiled
    for each combination of its arguments' dtypes, ranks, contiguity and writability, and again
    when a global, a closure variable or a helper that it reads has changed.
    """

    __name__: str
    __qualname__: str

    def __init__(
        self, function: Callable, options: Options, signatures: list, *, cache: bool = True
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.py_func = function
        self.targetoptions: dict[str, object] = {}
        """The options that its decorator was given."""
        self._options, self._cache = options, cache
        make_cpu_context()
        self._function = DeviceFunction(function)
        self._parameters = _launch_parameters(function)
        self._declared = DeclaredSignatures(self._function, signatures)
        self._versions = Versions(self)
        self._used: dict[tuple, None] = {}
        self._numba_type_ = KernelType(self)

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        name = self.__name__
        raise ArgumentError(f"a kernel needs an index space: call it as {name}[n](...)")

    def __repr__(self) -> str:
        return f"<Kernel {self.__name__}>"

    def __reduce__(self) -> str | tuple:
        return reduced(self)

    def _definition(self) -> tuple:
        return self.py_func, self._options, self._declared.as_read

    def _fingerprint(self) -> str | None:
        return fingerprint(*self._definition())

    @property
    @global_compiler_lock
    def _programs(self) -> dict[tuple, Program]:
        """Those of the present bindings."""
        return self._versions.current().programs

    def bind(self, index_space: object, /, *args: object, **kwargs: object) -> Any:
        """An `Executable` of this one launch. Its parameters go by the kernel's names for them."""
        with global_compiler_lock:
            from ..executable.binding import bind  # it sits above kernels

        return bind(self, index_space, args, kwargs)

    # Inspection

    @property
    def signatures(self) -> list[tuple]:
        """The numba types of the item and the arguments, for each specialisation so far.

        Declared signatures that name the item stand for all launches that convert to them.
        """
        return self._declared.complete or list(self._used)

    @property
    @global_compiler_lock
    def overloads(self) -> dict[tuple, Any]:
        """numba's compile result for each of `signatures`."""
        from ..frontend.whole_kernel.compiling import lower_kernel

        return {s: lower_kernel(self._function, self._inner_types(s)) for s in self.signatures}

    def compile_for(
        self, index_space: object, /, *args: object, **kwargs: object
    ) -> CompiledKernel:
        """Compile what `call_kernel` would run with these arguments, and run nothing."""
        space, *plain = self._prepare(index_space, *args, **kwargs)
        return CompiledKernel(self._program_for(space, plain), queue_of(tuple(plain)).device)

    @global_compiler_lock
    def inspect_types(self, file: TextIO | None = None, signature: tuple | None = None) -> None:
        """Print the source with the type of every variable, for one signature or for all."""
        from ..frontend.whole_kernel.compiling import annotated_source, lower_kernel

        programs = map(self._known, list(self._used) if signature is None else [signature])
        texts = [program.module.annotated_source for program in programs]
        if signature is None:  # a declared signature may be typed and not yet launched
            for typed in (self._inner_types(s) for s in self._declared.complete):
                lower_kernel(self._function, typed)
                texts.append(annotated_source(self._function, typed))
        print(*dict.fromkeys(texts), sep="", end="", file=file)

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
        program = self._known(signature)
        is_last = device is None and program.codes
        driver = list(program.codes)[-1] if is_last else Device(device)._driver
        return text(driver.compiler, program.code_for(driver))

    def _slow_lines(self, signature: tuple, lanes: LaneLayout) -> Any:
        from ..frontend.whole_kernel.slow_lines import find_slow_lines

        inner = self._inner_types(signature)
        return find_slow_lines(self._function, signature, inner, self._options, lanes)

    def _known(self, signature: tuple) -> Program:
        if signature not in self._used and signature not in self._declared.complete:
            raise KeyError(signature)
        return self._programs.get(signature) or self._program(signature[0], signature[1:])

    # Called by csrc/py_launch.c and by the lowering of launches

    @global_compiler_lock
    def _program(self, item: types.Type, argument_types: tuple[types.Type, ...]) -> Program:
        names = self._names_for(len(argument_types))
        signature = (item, *map(self._passed_type, names, argument_types))
        program = self._versions.program(signature)
        self._used[signature] = None
        return program

    def _new_program(self, signature: tuple) -> Program:
        item, *arguments = signature
        names = self._names_for(len(arguments))
        if self._leaves_out_item(len(names)):
            if not needs_no_item(self._function, item, tuple(map(abi.inner_type, arguments))):
                raise self._miscounted(f"got {len(names)}")
            warn_of_missing_item(self.py_func)
        refuse_local_memory_without_groups(self.__name__, item, names, signature[1:])
        program = Program(self.__name__, signature, self._module(signature), cache=self._cache)
        program.options = dataclasses.asdict(self._options)
        if config.DUMP_KERNEL_LAUNCHER:
            dump(program.name, {"launcher.ll": launcher_ir(program)})
        return program

    def _program_for(self, space: Range | NdRange, plain: list) -> Program:
        """For a launch as `_prepare` gives it."""
        kinds = [kind for value in plain for kind in _core.classify(value) or ()]
        item = item_type(space.ndim, isinstance(space, NdRange))
        return self._program(item, types_of_kinds(kinds))

    def _leaves_out_item(self, count: int) -> bool:
        """Whether so many arguments fill every parameter, the first included."""
        return count == len(self._function._compiler.pysig.parameters)

    def _names_for(self, count: int) -> list[str]:
        if self._leaves_out_item(count):
            return list(self._function._compiler.pysig.parameters)
        if count != len(self._parameters.parameters):
            raise self._miscounted(f"got {count}")
        return list(self._parameters.parameters)

    def _inner_types(self, signature: tuple) -> tuple:
        inner = self._declared.match(tuple(map(abi.inner_type, signature)))
        return inner[1:] if self._leaves_out_item(len(inner) - 1) else inner

    def _module(self, signature: tuple) -> NeutralModule:
        if not self._cache:
            return self._compile(signature)
        extras = (self._function.__name__, signature, self._options, self._declared.as_read)
        return cached_module(self._function.py_func, extras, lambda: self._compile(signature))

    def _compile(self, signature: tuple) -> NeutralModule:
        for backend in backends():
            backend.prewarm()
        from ..frontend.whole_kernel.compiling import compile_kernel

        inner = self._inner_types(signature)
        try:
            return compile_kernel(self._function, signature, inner, self._options)
        except CompileError as error:
            raise type(error)(f"{error}{launch_hint(self.__name__, str(error))}") from None

    def _passed_type(self, name: str, type_: types.Type) -> types.Type:
        if (passed := abi.passed_type(type_)) is None:
            raise ArgumentError(
                f"{self.__name__}: argument '{name}' is a {type_}, "
                "but a kernel takes arrays, numbers and tuples"
            )
        return passed

    @global_compiler_lock
    def _program_of_kinds(self, ndim: int, is_grouped: int, kinds: tuple) -> tuple | None:
        """With its watch and its address. None sends the launch to `_prepare`."""
        if any(isinstance(detail, np.dtype) and dtype_problem(detail) for *_, detail in kinds):
            return None
        argument_types = types_of_kinds(kinds)
        count = len(argument_types)
        if count != len(self._parameters.parameters) and not self._leaves_out_item(count):
            return None
        program = self._program(item_type(ndim, bool(is_grouped)), argument_types)
        return program, self._versions.watch, program.address

    def _defaults_after(self, count: int) -> list:
        """The defaults of the parameters after the first `count`, if all of them have one."""
        defaults = [p.default for p in list(self._parameters.parameters.values())[count:]]
        return [] if any(default is inspect.Parameter.empty for default in defaults) else defaults

    def _prepare(self, index_space: object, /, *args: object, **kwargs: object) -> tuple:
        space = plain_space(self.__name__, index_space)
        if self._leaves_out_item(len(args)) and not kwargs:
            try:
                pairs = zip(self._names_for(len(args)), args, strict=True)
                return (space, *(plain_argument(self.__name__, *pair) for pair in pairs))
            except ArgumentError as error:
                raise self._miscounted(f"got {len(args)}") from error
        try:
            bound = self._parameters.bind(*args, **kwargs)
        except TypeError as error:
            raise self._miscounted(str(error) if kwargs else f"got {len(args)}") from None
        bound.apply_defaults()
        named = bound.arguments.items()
        return (space, *(plain_argument(self.__name__, name, value) for name, value in named))

    def _subscript_space(self, key: object) -> Range | NdRange:
        return subscript_space(self.__name__, key)

    def _miscounted(self, problem: str) -> ArgumentError:
        names = list(self._parameters.parameters)
        item = next(iter(inspect.signature(self.py_func).parameters), None)
        if item is None:
            return ArgumentError(f"{self.__name__} takes no arguments, but {problem}")
        return ArgumentError(
            f"{self.__name__} takes {len(names)} argument{'s' * (len(names) != 1)} "
            f"({', '.join(names)}) after the work-item '{item}', but {problem}"
        )


def _launch_parameters(function: Callable) -> inspect.Signature:
    """A kernel's parameters without the first, which receives the work-item."""
    signature = inspect.signature(function, follow_wrapped=False)
    parameters = list(signature.parameters.values())
    if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters):
        raise TypeError(
            f"{function.__name__}: a kernel has the work-item as its first parameter, "
            "and no *args or **kwargs"
        )
    return signature.replace(parameters=parameters[1:])
