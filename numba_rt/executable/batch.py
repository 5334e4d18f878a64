"""`compile_batch`: many launches whose kernels are compiled as one module."""

import dataclasses
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple, NoReturn

from numba.core.compiler_lock import global_compiler_lock

from .. import _core
from ..backend_api.driver import Driver
from ..errors import ArgumentError
from ..program.dumps import dump_code
from ..program.launch import launchable_of
from ..program.program import Program
from ..runtime.queue import Queue, choose_queue
from .command_list import CommandList
from .executable import Executable, new_executable
from .parameters import Value
from .single_launch import as_step
from .steps import Launch


class _Entry(NamedTuple):
    launch: Launch
    values: dict[str, Value]
    queue: Queue


class Batch:
    """Kernels that are compiled and built as one module, from `compile_batch`."""

    def __init__(self, entries: list[_Entry | None], optimisation: int) -> None:
        self._entries, self._level = entries, optimisation
        originals: Any = dict.fromkeys(entry.launch.kernel for entry in filter(None, entries))
        self._programs = {program: self._with_own_code(program) for program in originals}
        self._drivers: set[Driver] = set()

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a batch belongs to one process and cannot be pickled or copied: "
            "save(path) each executable from its link(), or send the kernels"
        )

    def _with_own_code(self, program: Program) -> Program:
        """A copy for the batch's code, which leaves the kernel's own launches as they are."""
        copy = Program(program.name, program.signature, program.module)
        copy.origin, copy.options = program.origin, program.options | {"optimisation": self._level}
        return copy

    @global_compiler_lock
    def _compile(self, driver: Driver) -> None:
        named = {f"{p.module.entry}_{i}": p for i, p in enumerate(self._programs.values())}
        if named and driver not in self._drivers:
            code = driver.compile_batch({name: p.module for name, p in named.items()}, self._level)
            for name, program in named.items():
                program.codes[driver] = dataclasses.replace(code, entry=name)
                dump_code(program.module, code)
            self._drivers.add(driver)

    def link(self, queue: object = None, *, device: object = None) -> list[Executable | None]:
        """An Executable on that queue for each entry, and None for None.

        By default each runs where its arrays are. One whose arrays are on another device must be
        given others when it is first run.
        """
        chosen = None if queue is None and device is None else choose_queue(device, queue)
        return [
            self._linked(entry, chosen or entry.queue) if entry else None for entry in self._entries
        ]

    def _linked(self, entry: _Entry, queue: Queue) -> Executable:
        self._compile(queue.device._driver)
        program = self._programs[entry.launch.kernel]
        _core.program_kernel(program.address, queue)
        launch = dataclasses.replace(entry.launch, kernel=program)
        commands = CommandList(queue, [launch], entry.values)
        if queue._place == entry.queue._place:
            commands.marshal()
        return new_executable(program.name, commands)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<Batch of {len(self._programs)} kernels>"


def compile_batch(launches: Iterable[tuple | list | None], *, optimisation: int = 2) -> Batch:
    """Compile many launches, each `(kernel, index_space, *args)` or None, as one module.

    `optimisation` is LLVM's level, from 0 to 3. On SYCL, level 0 turns optimisation off, and
    levels 1 to 3 are the same.
    """
    if operator.index(optimisation) not in range(4):
        raise ValueError(f"optimisation must be 0, 1, 2 or 3, not {optimisation}")
    entries: list[_Entry | None] = []
    for position, launch in enumerate(launches):
        parts = launch if isinstance(launch, tuple | list) else ()
        if launch is None:
            entries.append(None)
        elif len(parts) > 1 and (launchable := launchable_of(parts[0])):
            bound = launchable.bind(parts[1], tuple(parts[2:]), {}, is_kept=True)
            entries.append(_Entry(*as_step(bound), bound.queue))
        else:
            raise ArgumentError(
                f"entry {position} is neither (kernel, index_space, *args) nor None"
            )
    return Batch(entries, operator.index(optimisation))
