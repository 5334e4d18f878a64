"""What lets numba cache a function that uses the runtime.

numba's key knows only the function's own file. So the cached data holds guards, which check, as
they are unpickled, that this package and each launched kernel are what they were. numba takes
the OSError of one that fails for a miss, and compiles again.
"""

import inspect
import sys
import uuid
from types import CellType
from typing import Any

from numba.core import rewrites, types
from numba.core.cpu import CPUContext
from numba.core.dispatcher import Dispatcher

from .. import _core
from ..compiler.fingerprint import toolchain_stamp
from ..compiler.neutral import NeutralModule
from ..errors import BackendError
from ..types.kernels import description_of, kernel_described
from .program import Program

# Compiled code holds no address of a program, but a token.
_programs: dict[str, Program] = {}
_tokens: dict[Program, str] = {}

_EMPTY_CELL = CellType()
_MAX_DEPTH = 4  # a recursive closure holds itself


class _Outdated(OSError):
    pass


def token_of(program: Program) -> str:
    if program not in _tokens:
        _tokens[program] = f"{program.module.entry} {uuid.uuid4().hex}"
        _programs[_tokens[program]] = program
    return _tokens[program]


def _find_program(token: str) -> int:
    if token not in _programs:
        raise BackendError(
            f"a function from numba's cache launches {token.split()[0]}, which this process "
            "cannot find: delete the function's files in __pycache__"
        )
    return _programs[token].address


_core.set_hook("find_program", _find_program)


class _Guard:
    def __call__(self) -> None:
        """numba calls this after it has unpickled the guard, when it is too late for a miss."""


class _RuntimeGuard(_Guard):
    def __reduce__(self) -> tuple:
        return _check_runtime, (toolchain_stamp(),)


_RUNTIME_GUARD = _RuntimeGuard()


def _check_runtime(stamp: str) -> _Guard:
    if stamp != toolchain_stamp():
        raise _Outdated
    return _RUNTIME_GUARD


class _LaunchGuard(_Guard):
    def __init__(self, kernel: Any, program: Program, token: str) -> None:
        self._kernel, self._program, self._token = kernel, program, token

    def __reduce__(self) -> tuple:
        kernel, program = self._kernel, self._program
        found_by = description_of(kernel), _names_leading_to(kernel)
        return _check_launch, (*found_by, program.signature, _hidden(program), self._token)


def _check_launch(
    description: tuple, names: list, signature: tuple, hidden: tuple, token: str
) -> _Guard:
    kernel = kernel_described(description)
    if kernel is None or not all(_still_leads(kernel, *name) for name in names):
        raise _Outdated
    program = kernel._program(signature[0], signature[1:])
    if _hidden(program) != hidden or _programs.setdefault(token, program) is not program:
        raise _Outdated
    return _LaunchGuard(kernel, program, token)


class _ProgramGuard(_Guard):
    """Carries a program that has no Python kernel from which another process could compile it."""

    def __init__(self, program: Program, token: str) -> None:
        self._program, self._token = program, token

    def __reduce__(self) -> tuple:
        module = self._program.module
        texts = {"unoptimised": module.unoptimised, "optimised": module.optimised}
        stamp = toolchain_stamp() if module.faults.is_exact else None
        return _restore_program, (stamp, module.describe(), texts, self._token)


def _restore_program(stamp: str | None, description: dict, texts: dict, token: str) -> _Guard:
    if stamp != toolchain_stamp():
        raise _Outdated
    if token not in _programs:
        module = NeutralModule.from_texts(description, [], annotated_source="", **texts)
        if not module.faults.is_exact:
            raise _Outdated
        _programs[token] = Program(module.name, (), module, cache=True)
    return _ProgramGuard(_programs[token], token)


def _hidden(program: Program) -> tuple:
    return program.module.record_size, program.module.uses_scratch


def _names_leading_to(kernel: object) -> list[tuple[str, str, tuple[int, ...], str | None]]:
    """Every global that holds the kernel, or a module through which it is reached.

    Each is a module's name, a name in it, positions within that, and the name of the module
    that is there or None for the kernel. Which of them a function used is not known.
    """
    found = []
    sought: dict[int, str | None] = {id(kernel): None}
    seen: set[int] = set()
    while sought:
        seen.update(sought)
        holders: dict[int, Any] = {}
        for holder, module in list(sys.modules.items()):
            for name, value in list(vars(module).items()) if inspect.ismodule(module) else ():
                for positions, member in _members(value):
                    if id(member) in sought:
                        found.append((holder, name, positions, sought[id(member)]))
                        holders[id(module)] = holder
        sought = {key: name for key, name in holders.items() if key not in seen}
    return found


def _members(value: object, positions: tuple[int, ...] = ()) -> list[tuple[tuple, object]]:
    """What is in tuples, and in the closures of compiled functions."""
    members: Any = value
    if issubclass(type(value), Dispatcher) and len(positions) < _MAX_DEPTH:
        cells = getattr(members.py_func, "__closure__", None) or ()
        members = [cell.cell_contents for cell in cells if cell != _EMPTY_CELL]
    elif not issubclass(type(value), tuple):
        return [(positions, value)]
    return [leaf for i, member in enumerate(members) for leaf in _members(member, (*positions, i))]


def _still_leads(kernel: object, holder: str, name: str, at: tuple, module: str | None) -> bool:
    """A name that is not there belongs to some other program."""
    namespace = getattr(sys.modules.get(holder), "__dict__", {})
    wanted = kernel if module is None else sys.modules.get(module)
    return name not in namespace or dict(_members(namespace[name])).get(at) is wanted


def _add_guard(context: Any, guard: _Guard) -> None:
    if context._codelib_stack:  # IR that is emitted only to be read has no library
        context.active_code_library._reload_init.add(guard)


def note_runtime_use(context: Any) -> None:
    _add_guard(context, _RUNTIME_GUARD)


def note_launch(context: Any, kernel: object, program: Program) -> None:
    _add_guard(context, _LaunchGuard(kernel, program, token_of(program)))


def note_program(context: Any, program: Program) -> None:
    _add_guard(context, _ProgramGuard(program, token_of(program)))


@rewrites.register_rewrite("after-inference")
class _InheritGuards(rewrites.Rewrite):
    """A function inherits its callees' guards, but numba forgets those of one from the cache."""

    def __init__(self, state: Any) -> None:
        if not isinstance(state.targetctx, CPUContext):
            return
        callees = (
            t.dispatcher for t in set(state.typemap.values()) if isinstance(t, types.Dispatcher)
        )
        for result in (result for callee in callees for result in callee.overloads.values()):
            state.reload_init.extend(g for g in result.reload_init or () if isinstance(g, _Guard))
