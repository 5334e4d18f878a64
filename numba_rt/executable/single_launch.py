"""`Kernel.bind`: an Executable of one launch, all of whose numbers and arrays are parameters."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.core import types

from .. import _core
from ..frontend import abi
from ..kernel_api import LocalAccessor
from ..program.c_interface import ArgType
from ..program.launch import BoundLaunch
from ..runtime.param import Param
from ..types.arrays import types_of_kinds
from .active_capture import ActiveCapture
from .command_list import CommandList
from .executable import Executable, new_executable
from .parameters import Value
from .steps import Argument, Launch


def executable_of(name: str, launch: BoundLaunch) -> Executable:
    step, values = as_step(launch)
    commands = CommandList(launch.queue, [step], values)
    commands.marshal()
    return new_executable(name, commands)


def as_step(launch: BoundLaunch) -> tuple[Launch, dict[str, Value]]:
    """With the values of its parameters. Nothing is built for it yet."""
    active, program = ActiveCapture(None), launch.program
    if program.module.is_placeholder:
        program = launch.suitable_program()
    arguments = tuple(a for leaf in launch.arguments for a in _arguments(active, *leaf))
    return Launch(program.name, program, launch.extents, launch.group, arguments), active.values()


def _arguments(active: ActiveCapture, name: str, value: Any) -> Iterator[Argument]:
    if isinstance(value, LocalAccessor):
        yield Argument(name, ArgType.LOCAL, value._layout.nbytes)
        for axis, extent in enumerate(value.shape):
            yield Argument(f"{name}.shape.{axis}", ArgType.INT64, np.int64(extent).tobytes())
        return
    (type_,) = types_of_kinds(_core.classify(value) or ())
    if isinstance(type_, types.Array):
        is_param = isinstance(getattr(value, "_owner", None), Param)
        array = value if is_param else Param(name, value)._as_array()
        yield Argument(name, ArgType.BUFFER, active.operand(array))
        return
    param = value if isinstance(value, Param) else Param(name, value)
    for part, parameter in enumerate(abi.parameters(name, type_)):
        yield Argument(parameter.name, ArgType.of(parameter), active.reference(param, part=part))
