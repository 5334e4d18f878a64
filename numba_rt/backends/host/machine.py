"""The CPU that code is generated for."""

import functools
import platform
from dataclasses import dataclass
from typing import Any

import llvmlite.binding as llvm

from ...base import settings

_LEVEL_BITS = {"x86-64": 128, "x86-64-v2": 128, "x86-64-v3": 256, "x86-64-v4": 512}


@dataclass(frozen=True)
class Cpu:
    name: str
    features: str
    vector_bits: int

    def target_machine(self, level: int = 2) -> Any:
        target = llvm.Target.from_triple(llvm.get_process_triple())
        return target.create_target_machine(
            self.name, self.features, opt=level, reloc="pic", codemodel="small"
        )

    @property
    def has_f16c(self) -> bool:
        return "+f16c" in self.features.split(",") or _LEVEL_BITS.get(self.name, 0) >= 256

    @property
    def function_attributes(self) -> tuple[str, ...]:
        """Without the widths, LLVM would split 512-bit vectors on Intel's CPUs."""
        widths = (f'"{key}-vector-width"="{self.vector_bits}"' for key in ("prefer", "min-legal"))
        return ("nounwind", *widths)


@functools.cache
def host_cpu() -> Cpu:
    features = llvm.get_host_cpu_features()
    bits = 512 if features.get("avx512vl") else 256 if features.get("avx2") else 128
    level = settings.host_cpu()
    if level is None:
        return Cpu(llvm.get_host_cpu_name(), features.flatten(), bits)
    usable = [
        n for n, needs in _LEVEL_BITS.items() if needs <= bits and platform.machine() == "x86_64"
    ]
    if level not in usable:
        raise ValueError(f"NUMBA_RT_HOST_CPU is {level!r}, but this machine can run only {usable}")
    return Cpu(level, "", _LEVEL_BITS[level])
