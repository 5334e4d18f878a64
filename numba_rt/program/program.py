"""One specialisation of a kernel, and its code for each device."""

import functools
import struct
from array import array
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numba.core import types
from numba.core.compiler_lock import global_compiler_lock

from .. import _core
from ..backend_api.compiler import Code, LaneLayout
from ..backend_api.driver import Driver
from ..base import settings
from ..errors import ArgumentError, BackendError, CompileError
from ..ir.analysis.ranges.launches import Launch
from ..ir.neutral import NeutralModule
from ..ir.preconditions import packed
from ..ir.print_formats import printed_text
from ..kernel_api import LocalAccessor
from .caching import cached_code, cached_fallback
from .dumps import dump_code

# SPIR-V allows 255 parameters. Two are implicit, and six give a launch's offsets and extents.
MAX_SLOTS = 247


class Origin(Protocol):
    """The kernel that a program was compiled from, with the globals that it had then.

    Both methods raise CompileError if they must compile, and those globals have changed.
    """

    def program(self, item: types.Type, argument_types: tuple) -> "Program":
        """That kernel's program for other types."""

    def slow_lines(self, signature: tuple, lanes: LaneLayout, suits: Sequence[Launch]) -> Any:
        """The `SlowLines` of one of its programs, or of the fallback that suits those launches."""


def _launch(slots: bytes, global_size: tuple, local_size: tuple) -> Launch:
    return Launch(tuple(memoryview(slots).cast("Q")), global_size, local_size)


def _declared_locals(module: NeutralModule) -> tuple[tuple[str, LocalAccessor], ...]:
    local = [parameter for parameter in module.parameters if parameter.kind == "local"]
    pairs = zip(local[len(local) - len(module.local_shapes) :], module.local_shapes, strict=True)
    return tuple((array.name, LocalAccessor(shape, array.dtype)) for array, shape in pairs)


class Program:
    """The owner of a numba_rt_program, which calls its methods.

    With `cache`, its code goes through the disk cache.
    """

    def __init__(
        self, name: str, signature: tuple, module: NeutralModule, *, cache: bool = False
    ) -> None:
        if len(module.parameters) + bool(module.table) > MAX_SLOTS:
            raise ArgumentError(
                f"{name}: the arguments need more than {MAX_SLOTS} parameter slots "
                "(an array takes one, and up to two more for each dimension)"
            )
        self.name, self.signature, self.module = name, signature, module
        self.is_cached = cache
        self.origin: Origin | None = None
        """None for one that came from a bundle or that `@dpjit` generated."""
        self.options: dict[str, Any] = {}
        """Those that it was compiled with, as JSON data."""
        self.codes: dict[Driver, Code] = {}
        arrays = tuple(p.name for p in module.parameters if p.is_array)
        implicit = module.fault_buffer_size, module.uses_scratch
        steps = packed(module.precondition)
        self.declared_locals = _declared_locals(module)
        """The names and the accessors of the local arrays that follow a launch's own arguments."""
        self._accessors = tuple(accessor for _, accessor in self.declared_locals)
        resizing = packed(module.resizing)
        self.address = _core.new_program(
            self,
            name,
            arrays,
            *implicit,
            steps,
            module.may_race,
            self._accessors,
            module.is_reversed,
            resizing,
        )
        self.suits: tuple[Launch, ...] = ()
        """For a fallback: the launches that failed the preconditions of the programs before it."""
        self._fallback: Program | None = None
        self.specialised: list[Program] = []
        """Those for the steady arguments of its launches. csrc/core/specialising.c picks one."""
        self._keeper = _core.ProgramKeeper(self.address)

    def optimisation_level(self) -> int:
        return settings.optimisation_level()

    @global_compiler_lock
    def code_for(self, driver: Driver) -> Code:
        if driver not in self.codes:
            module, level = self.module, self.optimisation_level()
            self.codes[driver] = (
                cached_code(module, driver, level)
                if self.is_cached
                else driver.compile(module, level)
            )
            dump_code(module, self.codes[driver])
        return self.codes[driver]

    @global_compiler_lock
    def fallback(self, launch: Launch) -> "Program":
        """What runs the launches that fail this one's precondition. It suits the first of them,
        and may have a precondition of its own."""
        if self._fallback is None:
            suits = (*self.suits, launch)

            def finish() -> NeutralModule:
                from ..ir.finishing import suited_to  # here, since the disk cache may have it

                return suited_to(self.module, suits)

            module = cached_fallback(self.module, suits, finish) if self.is_cached else finish()
            self._fallback = self._variant(module)
            self._fallback.suits = suits
        return self._fallback

    def suited_to(self, launch: Launch) -> "Program":
        """This, or the fallback that would run in its place."""
        program, slots = self, array("Q", launch.slots).tobytes()
        while not _core.program_suits(program.address, slots, *launch[1:]):
            program = program.fallback(launch)
        return program

    @functools.cached_property
    def unchecked(self) -> "Program":
        """For those who submit its code themselves, where no precondition is tested."""
        from ..ir.finishing import without_checks

        module = without_checks(self.module, self.suits)
        return self if module is self.module else self._variant(module)

    @functools.cached_property
    def written(self) -> frozenset[int]:
        """The positions, among the module's parameters, of the arrays that it may write."""
        with global_compiler_lock:  # on first need, which keeps `import numba_rt` short
            from ..ir.analysis.written_memory import written_parameters
            from ..ir.reading import as_model

            module = self.module  # whose source holds for its fallbacks too
            found = written_parameters(as_model(module.source or module.optimised, "").kernel)
        arrays = (i for i, p in enumerate(module.parameters) if p.is_array and p.writable)
        return frozenset(found.intersection(arrays))

    def written_arrays(self) -> tuple[bool, ...]:
        """`written`, with a flag for each array."""
        parameters = enumerate(self.module.parameters)
        return tuple(position in self.written for position, p in parameters if p.is_array)

    def _variant(self, module: NeutralModule) -> "Program":
        variant = Program(self.name, self.signature, module, cache=self.is_cached)
        variant.origin, variant.options = self.origin, self.options
        return variant

    def fallback_address(self, slots: bytes, global_size: tuple, local_size: tuple) -> int:
        return self.fallback(_launch(slots, global_size, local_size)).address

    @global_compiler_lock
    def specialised_address(
        self, driver: Driver, varies: bytes, group_varies: int, *launch: Any
    ) -> int:
        """Zero if nothing would be gained, or if the results could differ."""
        from ..ir.specialising import may_round_otherwise, specialised  # here, since few need it

        # A GPU's division may be less exact than its compiler's.
        if driver.target().kind != "cpu" or not self.optimisation_level():
            return 0
        steady = {slot for slot, has_changed in enumerate(varies) if not has_changed}
        module = specialised(
            self.module, _launch(*launch), steady, has_steady_group=not group_varies
        )
        if module is None or may_round_otherwise(self.code_for(driver).llvm):
            return 0
        try:
            (variant := self._variant(module)).code_for(driver)
        except (CompileError, BackendError):  # the general code is right, and goes on
            return 0
        self.specialised.append(variant)
        return variant.address

    @global_compiler_lock
    def refuse_certain_race(self, slots: bytes, global_size: tuple, local_size: tuple) -> None:
        from ..ir.certain_races import refuse_certain_race  # here, since few kernels may race

        refuse_certain_race(self.module, _launch(slots, global_size, local_size))

    def what_to_build(self, driver: Driver) -> tuple[bytes, str, str]:
        code = self.code_for(driver)
        return code.binary, code.entry or self.module.entry, code.options

    def write_prints(self, data: bytes) -> None:
        print(printed_text(data, self.module.print_formats), end="", flush=True)

    def exception_of_fault(
        self, code: int, linear_id: int, extents: tuple, label: str, message: bytes, *index: int
    ) -> BaseException:
        """`label` is a virtual device's, or empty. `index` is a failed check's, with the size.

        `message` is that part of the fault buffer, or empty.
        """
        faults = self.module.faults
        if faults.has_numbers(code):  # whose work-item may have been the second to report
            code, linear_id = struct.unpack_from("qq", message)
        position = np.unravel_index(linear_id, extents[: self.module.ndim])
        where = f"{self.name} on {label}" if label else self.name
        item = self.module.as_users_see(tuple(map(int, position)))
        error = faults.exception_for(code, where, item, message[16:], *index)
        if self.module.is_cuda:
            error._grid_position = item  # type: ignore[attr-defined]
        return error


_core.specialise_after(settings.specialise_after())
