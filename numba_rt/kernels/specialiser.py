"""Compiles a kernel for the types of a launch, or finds that it has been."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from types import NoneType
from typing import Any

from numba.core import types
from numba.core.compiler_lock import global_compiler_lock

from .. import _core, config
from ..backend_api.compiler import LaneLayout
from ..backend_api.registry import backends
from ..errors import ArgumentError, CompileError
from ..frontend import abi
from ..frontend.fingerprint.digests import fingerprint
from ..frontend.options import Options
from ..frontend.target.device_function import DeviceFunction
from ..ir.analysis.ranges.launches import Launch
from ..ir.neutral import NeutralModule
from ..kernel_api import NdRange
from ..njit.call_kernel import launcher_ir
from ..program.caching import cached_module
from ..program.dumps import dump
from ..program.launch import BoundLaunch, leaves, queue_of
from ..program.program import Program
from ..runtime.param import reject_merge_buffer
from ..runtime.process import make_cpu_context
from ..types.arrays import types_of_kinds
from ..types.classes import code_in
from ..types.constants import ConstType, constant_of
from ..types.tuples import map_members
from .arguments import TAKEN
from .index_spaces import item_type, launch_hint, plain_space, refuse_local_memory_without_groups
from .itemless import needs_no_item, warn_of_missing_item
from .parameters import Parameters
from .signatures import DeclaredSignatures
from .versions import Versions

# The front end is imported by the methods that compile, which keeps `import numba_rt` short.


class Specialiser:
    """The `Launchable` of one `Kernel`. That protocol has the contracts of its methods.

    A signature is the type of the work-item, and then those of the arguments as they are passed.
    `on_change` is called when the programs that it has given may be outdated.
    """

    function_class = DeviceFunction
    parameters_class = Parameters
    signatures_class: Any = DeclaredSignatures

    def __init__(
        self,
        kernel: Any,
        options: Options,
        signatures: list,
        *,
        cache: bool,
        on_change: Callable[[], None],
    ) -> None:
        self._kernel, self.options, self.cache = kernel, options, cache
        make_cpu_context()
        self.function = self.function_class(kernel.py_func)
        self.parameters = self.parameters_class(kernel)
        self.declared = self.signatures_class(self.function, signatures)
        self._on_change = on_change
        self._versions: dict[tuple, Versions] = {}
        self._used: dict[tuple, None] = {}

    def parts(self) -> tuple:
        return self._kernel.py_func, self.options, self.declared.as_read

    def fingerprint(self) -> str | None:
        return fingerprint(*self.parts())

    def watch_of(self, program: Program) -> _core.Watch:
        return self.versions_for(program.signature).watch

    def versions_for(self, signature: tuple) -> Versions:
        if (passed := code_in(signature)) not in self._versions:
            self._versions[passed] = Versions(self._kernel, self, self._on_change, passed)
        return self._versions[passed]

    def constant_positions(self, count: int) -> list[int]:
        names = self.parameters.positional_names(count)[:count]
        return [
            position for position, name in enumerate(names) if name in self.parameters.constants
        ]

    def defaults_after(self, count: int) -> list:
        return self.parameters.defaults_after(count)

    def bind(
        self, index_space: object, args: tuple, kwargs: dict, *, is_kept: bool = False
    ) -> BoundLaunch:
        if is_kept:
            names = self.parameters.positional_names(len(args))
            for given in (*zip(names, args, strict=False), *kwargs.items()):
                for leaf in leaves(*given):
                    reject_merge_buffer(*leaf)
        space = plain_space(self._kernel.__name__, index_space)
        plain = self.parameters.plain_arguments(args, kwargs)
        extents, group = (
            (space.global_range, space.local_range) if isinstance(space, NdRange) else (space, ())
        )
        kinds = [kind for value in plain for kind in _core.classify(value) or ()]
        program = self.program(item_type(space.ndim, bool(group)), types_of_kinds(kinds))
        named = zip(self.parameters.names_for(len(plain)), plain, strict=True)
        found = (leaf for pair in named for leaf in leaves(*pair))
        arguments = tuple(leaf for leaf in found if not isinstance(leaf[1], ConstType | NoneType))
        arguments += program.declared_locals
        queue = queue_of(value for _, value in arguments)
        group = group if program.module.is_grouped else ()
        step = -1 if program.module.is_reversed else 1
        return BoundLaunch(program, extents[::step], group[::step], queue, arguments)

    @global_compiler_lock
    def program(self, item: types.Type, argument_types: tuple[types.Type, ...]) -> Program:
        names = self.parameters.names_for(len(argument_types))
        signature = (item, *map(self._passed_type, names, argument_types))
        program = self.versions_for(signature).program(signature)
        self._used[signature] = None
        return program

    # Inspection

    @property
    def signatures(self) -> list[tuple]:
        return self.declared.complete or list(self._used)

    @global_compiler_lock
    def known_program(self, signature: tuple) -> Program:
        """Raises KeyError for a signature that has been neither used nor declared."""
        if signature not in self._used and signature not in self.declared.complete:
            raise KeyError(signature)
        program = self.versions_for(signature).current().programs.get(signature)
        return program or self.program(signature[0], signature[1:])

    @global_compiler_lock
    def compile_result(self, signature: tuple) -> Any:
        """numba's, for the kernel's function."""
        from ..frontend.whole_kernel.compiling import lower_kernel

        return lower_kernel(self.function, self.inner_types(signature))

    @global_compiler_lock
    def annotated_sources(self, signature: tuple | None) -> list[str]:
        """The source with its types, for one signature or for all."""
        from ..frontend.whole_kernel.compiling import annotated_source

        programs = map(self.known_program, list(self._used) if signature is None else [signature])
        texts = [program.module.annotated_source for program in programs]
        if signature is None:  # a declared signature may be typed and not yet launched
            for declared in self.declared.complete:
                self.compile_result(declared)
                texts.append(annotated_source(self.function, self.inner_types(declared)))
        return list(dict.fromkeys(texts))

    def slow_lines(self, signature: tuple, lanes: LaneLayout, suits: Sequence[Launch]) -> Any:
        from ..frontend.whole_kernel.slow_lines import find_slow_lines

        inner = self.inner_types(signature)
        is_reversed = self.known_program(signature).module.is_reversed
        options = dataclasses.replace(self.options, is_reversed=is_reversed)
        return find_slow_lines(self.function, signature, inner, options, lanes, suits)

    # Compiling

    def new_program(self, signature: tuple) -> Program:
        """For `Versions`, which has made sure that there is none."""
        name, (item, *arguments) = self._kernel.__name__, signature
        names = self.parameters.names_for(len(arguments))
        if self.parameters.leave_out_item(len(names)):
            if not needs_no_item(self.function, item, tuple(map(abi.inner_type, arguments))):
                raise self.parameters.miscounted(f"got {len(names)}")
            warn_of_missing_item(self._kernel.py_func)
        refuse_local_memory_without_groups(name, item, names, signature[1:])
        program = Program(name, signature, self._module(signature), cache=self.cache)
        program.options = dataclasses.asdict(self.options)
        if config.DUMP_KERNEL_LAUNCHER:
            dump(program.name, {"launcher.ll": launcher_ir(program)})
        return program

    def inner_types(self, signature: tuple) -> tuple:
        """Those of the function's parameters."""
        inner = self.declared.match(tuple(map(abi.inner_type, signature)))
        return inner[1:] if self.parameters.leave_out_item(len(inner) - 1) else inner

    def _module(self, signature: tuple) -> NeutralModule:
        if not self.cache:
            return self._compile(signature)
        extras = (self.function.__name__, signature, self.options, self.declared.as_read)
        return cached_module(self.function.py_func, extras, lambda: self._compile(signature))

    def _compile(self, signature: tuple) -> NeutralModule:
        for backend in backends():
            backend.prewarm()
        from ..frontend.whole_kernel.compiling import compile_kernel

        inner = self.inner_types(signature)
        try:
            return compile_kernel(self.function, signature, inner, self.options)
        except CompileError as error:
            self._blame_none(signature[1:], str(error))
            raise type(error)(f"{error}{launch_hint(self._kernel.__name__, str(error))}") from None

    def _blame_none(self, arguments: tuple, error: str) -> None:
        cause, _, frames = error.partition("\n")
        pairs = zip(self.parameters.names_for(len(arguments)), arguments, strict=True)
        names = [name for name, type_ in pairs if type_ == types.none]
        line = frames.rpartition("\n")[2]
        used = [name for name in names if re.search(rf"\b{name}\b", line)]
        if used and re.search(r"\bnone\b", cause):
            raise ArgumentError(
                f"{self._kernel.__name__}: argument '{used[0]}' is None, and this line cannot use "
                f"a NoneType: guard it with `if {used[0]} is not None`\n{frames}"
            ) from None

    def _passed_type(self, name: str, type_: types.Type) -> types.Type:
        """Compiled host code gives its own types, which for a constant tell the value."""

        def function(member: types.Type) -> types.Type:
            is_function = isinstance(member, types.Dispatcher | types.Function)
            known = constant_of(member) if is_function else None
            return self.parameters.plain(name, known.value) if known else member

        kernel = self._kernel.__name__
        if name in self.parameters.constants:
            if constant := constant_of(type_):
                return self.parameters.plain(
                    name, constant if constant is type_ else constant.value
                )
            raise ArgumentError(
                f"{kernel}: argument '{name}' is a Const, so compiled code must give an integer, a "
                f"boolean, a string, a dtype or a tuple as a literal or a global, not a {type_}"
            )
        if (passed := abi.passed_type(map_members(type_, function))) is None:
            raise ArgumentError(
                f"{kernel}: argument '{name}' is a {type_}, but a kernel takes {TAKEN}"
            )
        return passed
