"""The programs that XLA calls, compiled ahead so that a call needs no Python.

XLA's code names a program by a digest of its contents. So code from JAX's persistent cache, or
from `jax.export`, finds the same kernel or none. XLA does not tell when it has dropped its code,
so a program stays until the process ends. It is a copy, which holds neither the kernel nor its
globals.
"""

import hashlib
import json
import math
import struct
import weakref
from dataclasses import replace

from numba.core.compiler_lock import global_compiler_lock

from .. import _core
from ..base.toolchain import toolchain_stamp
from ..errors import ArgumentError
from ..ir import preconditions
from ..ir.analysis.ranges.launches import Launch
from ..ir.certain_races import refuse_certain_race
from ..ir.finishing import MAX_GUESSES, suited_to
from ..ir.neutral import NeutralModule
from ..program.caching import cached_fallback
from ..program.program import Program
from .handler import queue
from .values import MAKE_IT_STATIC

Digest = tuple[int, ...]

_kept: dict[Digest, list[Program]] = {}
_digests: weakref.WeakKeyDictionary[Program, dict[tuple, Digest]] = weakref.WeakKeyDictionary()


@global_compiler_lock
def digest_for(program: Program, launch: Launch, unknown: frozenset[int]) -> Digest:
    """Of what runs `launch`, whatever the integers in the slots `unknown` turn out to be."""
    if not _assumed(program.module) & unknown:
        program = program.suited_to(launch)
    known = _digests.setdefault(program, {})
    has_several_items = math.prod(launch.global_size) > 1
    if (case := (unknown, has_several_items)) not in known:
        modules = [program.module]
        if _assumed(program.module) & unknown:
            modules.append(_assuming_nothing(program, launch, unknown))
        if program.module.may_race and not unknown:  # else the first call has to look
            if has_several_items:
                refuse_certain_race(program.module, launch)
            modules[0] = replace(program.module, may_race=False)
        known[case] = _keep(program, modules)
    return known[case]


def _assumed(module: NeutralModule) -> set[int]:
    """The slots that its precondition reads."""
    steps = module.precondition
    return {step.a for step in steps if step.operation == preconditions.Operation.ARGUMENT}


def _assuming_nothing(program: Program, launch: Launch, unknown: frozenset[int]) -> NeutralModule:
    launches = [launch] * MAX_GUESSES

    def finish() -> NeutralModule:
        return suited_to(program.module, launches)

    module = cached_fallback(program.module, launches, finish) if program.is_cached else finish()
    if extents := _assumed(module) & unknown:
        raise ArgumentError(
            f"{program.name}: '{module.parameters[min(extents)].name}' gives the size of an array "
            f"in the kernel, so it cannot be a JAX value: {MAKE_IT_STATIC}"
        )
    return module


def _keep(original: Program, modules: list[NeutralModule]) -> Digest:
    """The second module, if there is one, is the fallback of the first."""
    contents = [
        (module.describe(), module.texts() | {"annotated_source": ""}) for module in modules
    ]
    text = json.dumps([toolchain_stamp(), contents])
    digest = struct.unpack_from("qq", hashlib.sha256(text.encode()).digest())
    if digest not in _kept:
        copies = [Program(original.name, (), each, cache=original.is_cached) for each in modules]
        driver = queue.device._driver
        copies[0].codes[driver] = original.code_for(driver)
        first, fallback, *_ = *(copy.address for copy in copies), 0
        _core.add_xla_program(digest, queue, first, fallback)
        _kept[digest] = copies
    return digest
