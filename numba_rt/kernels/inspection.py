"""What a kernel has been compiled to."""

import functools
from typing import Any

from numba.core.compiler_lock import global_compiler_lock

from ..ir.neutral import NeutralModule
from ..njit.call_kernel import launcher_ir
from ..program.launch import BoundLaunch, Sizes
from ..runtime.device import Device
from .speed_report import SpeedReport, report_of


class CompiledKernel:
    """One specialisation of a kernel on one device, from `Kernel.compile_for`."""

    def __init__(self, launch: BoundLaunch) -> None:
        self._program, self._device = launch.suitable_program(), launch.queue.device
        self._code = self._program.code_for(self._device._driver)
        self._sizes = Sizes.of(launch)

    @property
    def device(self) -> Device:
        return self._device

    @property
    def entry_name(self) -> str:
        """The kernel's name in `binary`."""
        return self._program.module.entry

    @property
    def binary(self) -> bytes:
        """SPIR-V, or on the host an object file. It checks no index."""
        return self._program.unchecked.code_for(self._device._driver).binary

    @property
    def build_options(self) -> str:
        """What the driver must build `binary` with; nearly always nothing."""
        return self._program.unchecked.code_for(self._device._driver).options

    @property
    def neutral_module(self) -> NeutralModule:
        """What a back end's compiler starts from."""
        return self._program.module

    @functools.cached_property
    def stages(self) -> dict[str, str]:
        """The text of each stage, from numba's typed IR to assembly."""
        module = self._program.module
        return {
            "numba_ir": module.annotated_source,
            "neutral_llvm": module.unoptimised,
            "optimised_llvm": module.optimised,
            "device_llvm": self._code.llvm,
            "assembly": self._device._driver.compiler.disassemble(self._code),
        }

    @functools.cached_property
    def launcher_ir(self) -> str:
        """The RTContext calls that launch it from compiled code, as LLVM IR."""
        return launcher_ir(self._program)

    @functools.cached_property
    @global_compiler_lock
    def speed_report(self) -> SpeedReport:
        """Why it may be slow. This compiles the kernel's source again."""
        from ..ir.reading import LOOP_FORMS, as_model  # on first need, like the compiler
        from .launch_advice import advice_on, contended_arrays

        program: Any = self._program  # which has an origin, since a kernel made it
        lanes = self._device._driver.lane_layout(program.module, self._code)
        found = program.origin.slow_lines(program.signature, lanes, program.suits)
        kernel, sizes = as_model(program.module.optimised, LOOP_FORMS).kernel, self._sizes
        contended = contended_arrays(sizes, kernel, lanes)
        return report_of(lanes, found, contended, advice_on(sizes, kernel, lanes))

    def __repr__(self) -> str:
        return f"<CompiledKernel {self._program.name}{self._program.signature} on {self._device}>"
