"""The ways to make an Executable of live code: `capture`, `Kernel.bind` and `compile_batch`."""

import contextlib
import dataclasses
import operator
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

import numpy as np
from numba.core import types
from numba.core.compiler_lock import global_compiler_lock

from .. import _core
from ..backend_api.driver import Driver
from ..errors import ArgumentError, CaptureError
from ..frontend import abi
from ..kernel_api import LocalAccessor, NdRange
from ..kernels.arguments import queue_of
from ..kernels.kernel import Kernel
from ..program.c_interface import ArgType
from ..program.dumps import dump_code
from ..program.program import Program
from ..runtime.param import Param, refuse_fleeting
from ..runtime.queue import Queue, choose_queue
from ..types.arrays import types_of_kinds
from .active_capture import Recorder
from .executable import Executable
from .parameters import Value, leaves
from .steps import Argument, Launch


@contextlib.contextmanager
def capture(
    queue: object = None, *, device: object = None, name: str | None = None
) -> Iterator[Executable]:
    """Record this thread's launches, copies and fills, and run none of them.

    The Executable is ready when the block ends. It runs on `queue`, by default that of its first
    launch, and holds its arrays until it is closed.
    """
    if _core.recorder():
        raise CaptureError("a capture cannot start inside another")
    chosen = None if queue is None and device is None else choose_queue(device, queue)
    recorder, executable = Recorder(chosen), Executable._unfinished()
    with recorder.recording():
        yield executable
    steps, values = recorder.steps, recorder.values()
    arrays = [*values.values(), *(operand for step in steps for _, operand in step.operands())]
    names = dict.fromkeys(step.name for step in steps if isinstance(step, Launch))
    executable._finish(
        name or "+".join(names) or "copies",
        recorder.queue or queue_of(tuple(arrays)),
        steps,
        values,
        recorder.fixed_shapes(),
        recorder.held,
    )
    executable._marshal()


@dataclasses.dataclass(frozen=True)
class _Bound:
    """A launch all of whose numbers and arrays are parameters. Nothing is built for it yet."""

    launch: Launch
    values: dict[str, Value]
    queue: Queue

    @classmethod
    def of(cls, kernel: Kernel, index_space: object, args: tuple, kwargs: dict) -> "_Bound":
        is_itemless = kernel._leaves_out_item(len(args))
        names = kernel._names_for(len(args)) if is_itemless else kernel._parameters.parameters
        for name, value in (*zip(names, args, strict=False), *kwargs.items()):
            for leaf in leaves(name, value):
                refuse_fleeting(*leaf)
        space, *plain = kernel._prepare(index_space, *args, **kwargs)
        program, is_grouped = kernel._program_for(space, plain), isinstance(space, NdRange)

        recorder = Recorder(None)
        named = zip(kernel._names_for(len(plain)), plain, strict=True)
        given = [leaf for name, value in named for leaf in leaves(name, value)]
        arguments = [a for name, value in given for a in _arguments(recorder, name, value)]
        extents, group = (space.global_range, space.local_range) if is_grouped else (space, ())
        launch = Launch(program.name, program, tuple(extents), tuple(group), tuple(arguments))
        values = recorder.values()
        return cls(launch, values, queue_of(tuple(values.values())))


def _arguments(recorder: Recorder, name: str, value: Any) -> Iterator[Argument]:
    if isinstance(value, LocalAccessor):
        yield Argument(name, ArgType.LOCAL, value._layout.nbytes)
        for axis, extent in enumerate(value.shape):
            yield Argument(f"{name}.shape.{axis}", ArgType.INT64, np.int64(extent).tobytes())
        return
    (type_,) = types_of_kinds(_core.classify(value) or ())
    if isinstance(type_, types.Array):
        is_param = isinstance(getattr(value, "_owner", None), Param)
        array = value if is_param else Param(name, value)._as_array()
        yield Argument(name, ArgType.BUFFER, recorder.operand(array))
        return
    param = value if isinstance(value, Param) else Param(name, value)
    for part, parameter in enumerate(abi.parameters(name, type_)):
        yield Argument(parameter.name, ArgType.of(parameter), recorder.reference(param, part=part))


def bind(kernel: Kernel, index_space: object, args: tuple, kwargs: dict) -> Executable:
    bound = _Bound.of(kernel, index_space, args, kwargs)
    executable = Executable._of(kernel.__name__, bound.queue, [bound.launch], bound.values)
    executable._marshal()
    return executable


class Batch:
    """Kernels that are compiled and built as one module, from `compile_batch`."""

    def __init__(self, entries: list[_Bound | None], optimisation: int) -> None:
        self._entries, self._level = entries, optimisation
        originals: Any = dict.fromkeys(entry.launch.kernel for entry in filter(None, entries))
        self._programs = {program: self._twin(program) for program in originals}
        self._drivers: set[Driver] = set()

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a batch belongs to one process and cannot be pickled or copied: "
            "save(path) each executable from its link(), or send the kernels"
        )

    def _twin(self, program: Program) -> Program:
        """It has the batch's code, and leaves the kernel's own launches as they are."""
        twin = Program(program.name, program.signature, program.module)
        twin.kernel, twin.options = program.kernel, program.options | {"optimisation": self._level}
        return twin

    @global_compiler_lock
    def _compile(self, driver: Driver) -> None:
        twins = {f"{p.module.entry}_{i}": p for i, p in enumerate(self._programs.values())}
        if twins and driver not in self._drivers:
            code = driver.compile_batch({name: p.module for name, p in twins.items()}, self._level)
            for name, program in twins.items():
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

    def _linked(self, entry: _Bound, queue: Queue) -> Executable:
        self._compile(queue.device._driver)
        program = self._programs[entry.launch.kernel]
        _core.program_kernel(program.address, queue)
        launch = dataclasses.replace(entry.launch, kernel=program)
        executable = Executable._of(program.name, queue, [launch], entry.values)
        if queue._place == entry.queue._place:
            executable._marshal()
        return executable

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<Batch of {len(self._programs)} kernels>"


def compile_batch(launches: Iterable[tuple | list | None], *, optimisation: int = 2) -> Batch:
    """Compile many launches, each `(kernel, index_space, *args)` or None, as one module.

    `optimisation` is LLVM's level, from 0 to 3. A SYCL driver tells only 0 from the rest.
    """
    if operator.index(optimisation) not in range(4):
        raise ValueError(f"optimisation must be 0, 1, 2 or 3, not {optimisation}")
    entries: list[_Bound | None] = []
    for position, launch in enumerate(launches):
        if launch is None:
            entries.append(None)
        elif isinstance(launch, tuple | list) and len(launch) > 1 and isinstance(launch[0], Kernel):
            entries.append(_Bound.of(launch[0], launch[1], tuple(launch[2:]), {}))
        else:
            raise ArgumentError(
                f"entry {position} is neither (kernel, index_space, *args) nor None"
            )
    return Batch(entries, operator.index(optimisation))
