"""Clones of the user's `@njit` helpers, which follow their globals.

A kernel compiles an `@njit` helper anew from its Python function. Host code must agree with that,
and may not change the user's own dispatcher, so it calls a clone that is a `FollowingDispatcher`.
"""

import contextlib
import functools
import operator
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numba
from numba.core import (
    caching,
    compiler,
    ir,
    ir_utils,
    target_extension,
    types,
    untyped_passes,
)
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.registry import CPUDispatcher
from numba.core.targetconfig import Option
from numba.np.ufunc.dufunc import DUFunc

from ..frontend.diagnostics import is_users
from ..frontend.fingerprint import array_snapshots
from ..frontend.fingerprint.bindings import Bindings
from ..frontend.fingerprint.dependencies import UNBOUND, Dependencies
from ..frontend.fingerprint.dispatchers import declared_signatures
from ..frontend.fingerprint.provenance import is_library
from ..frontend.statements import all_statements, assignments, names_read, operation_of, value_of
from .cache_guards import RUNTIME_GUARD
from .following_dispatcher import FollowingDispatcher


@functools.cache
def calling_clones(pipeline: Any) -> type:
    """A pipeline like that one, whose code calls clones in place of outdated helpers."""

    class Pipeline(pipeline):
        def define_pipelines(self) -> list:
            (manager,) = super().define_pipelines()
            manager.add_pass_after(_CallClones, untyped_passes.InlineInlinables)
            manager.finalize()
            return [manager]

    return Pipeline


@register_pass(mutates_CFG=False, analysis_only=False)
class _CallClones(FunctionPass):
    _name = "numba_rt_call_clones"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.reload_init.append(RUNTIME_GUARD)  # with which comes a guard of its own source
        function = state.func_ir
        function._definitions = ir_utils.build_definitions(function.blocks)
        loads = [(s, known_value(state, s.value)) for s in assignments(function)]
        # A helper that reads nothing may still be handed one that does.
        handed_on = _names_not_just_called(function)
        takes_all = any(s.target.name in handed_on and _has_function(v) for s, v in loads)
        for statement, value in loads:
            if (taken := following(value, always=takes_all)) is not value:
                statement.value = ir.Global("clone", taken, statement.loc)
        function._definitions = ir_utils.build_definitions(function.blocks)
        return True


def _names_not_just_called(function: Any) -> set[str]:
    names: set[str] = set()
    for statement in all_statements(function):
        read, value = names_read(statement), getattr(statement, "value", None)
        if value is not None and operation_of(value) == "call":
            read.remove(value.func.name)
        names.update(read)
    return names


def _has_function(value: Any) -> bool:
    is_tuple = type(value) is tuple
    return any(map(_has_function, value)) if is_tuple else isinstance(value, CPUDispatcher)


def known_value(state: Any, value: Any) -> object:
    if isinstance(value, ir.Global | ir.FreeVar):
        return value.value
    if isinstance(value, ir.Arg):
        type_ = state.args[value.index]
        if isinstance(type_, types.Omitted):
            return type_.value if _has_function(type_.value) else None
        return getattr(type_, "dispatcher", None)
    owner = value_of(state.func_ir, value.value) if operation_of(value) == "getattr" else None
    return vars(owner).get(value.attr) if isinstance(owner, ModuleType) else None


def following(value: Any, *, always: bool = False) -> Any:
    """What host code takes in place of a large array, or of a helper that may be outdated."""
    if type(value) is tuple:
        members = tuple(following(member, always=always) for member in value)
        return value if all(map(operator.is_, members, value)) else members
    if isinstance(value, DUFunc) and _may_be_outdated(value._dispatcher):
        return _clone_ufunc(value)
    is_plain_njit = (
        type(value) is CPUDispatcher
        and value.targetoptions.get("nopython", True)
        and value._compiler.pipeline_class is compiler.Compiler
    )
    if is_plain_njit and (is_users(value.py_func) if always else _may_be_outdated(value)):
        value = _clone_of(value)
    if isinstance(value, FollowingDispatcher):
        value._refresh()  # numba reads the overloads of a first-class function unasked
    return array_snapshots.as_first_read(value)


def _clone_ufunc(ufunc: Any) -> Any:
    """Its function only calls a clone, since numba lets no one choose a ufunc's pipeline."""
    compiled = ufunc._dispatcher
    clone = Clone(compiled.py_func, compiled.locals, {"nopython": True, "error_model": "numpy"})
    names = ", ".join(f"x{number}" for number in range(ufunc.nin))
    function = eval(f"lambda {names}: clone({names})", {"clone": clone, "__name__": __name__})
    function.__name__ = ufunc.__name__
    signatures = declared_signatures(compiled) if ufunc._frozen else []
    return numba.vectorize(signatures, identity=ufunc.identity)(function)


def _may_be_outdated(helper: Any) -> bool:
    function = helper.py_func
    if not is_users(function):
        return False
    has_new_code = function.__code__ is not getattr(helper, "__code__", function.__code__)
    read = (binding.value for binding in Dependencies(function).bindings.values())
    return has_new_code or any(map(is_users_value, read))


def is_users_value(value: object) -> bool:
    is_code = isinstance(value, ModuleType) or (callable(value) and not hasattr(value, "py_func"))
    return value is not UNBOUND and not (is_code and is_library(value))


class _CloneTarget(target_extension.CPU):
    pass


class _CloneFlags(compiler.Flags):
    follows = Option(type=bool, default=True, doc="Compiled for the clone of an njit function")


class _ClonePipeline(compiler.Compiler):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.targetctx = self.state.targetctx.subtarget(target=_CloneTarget)
        self.state.flags = _CloneFlags(self.state.flags)


class _CloneCache(caching.FunctionCache):
    def _index_key(self, sig: Any, codegen: Any) -> tuple:
        return *super()._index_key(sig, codegen), "clone"


class Clone(FollowingDispatcher):
    """It sees large arrays as the function does for which it is compiled."""

    def __init__(
        self, py_func: Callable, locals: dict | None = None, targetoptions: dict | None = None
    ) -> None:
        super().__init__(py_func, locals, targetoptions, calling_clones(_ClonePipeline))
        self._has_tables = False
        self._followed_for: object = None

    def _using_snapshots(self) -> contextlib.AbstractContextManager:
        return contextlib.nullcontext()

    def _switch_to(self, bindings: Bindings) -> None:
        self._has_tables = any(
            a.nbytes > array_snapshots.MAX_WATCHED_BYTES for a in bindings.arrays
        )
        self._followed_for = array_snapshots.in_use.get() if self._has_tables else None
        super()._switch_to(bindings)

    def _is_current(self) -> bool:
        agrees = not self._has_tables or self._followed_for is array_snapshots.in_use.get()
        return agrees and super()._is_current()

    def enable_caching(self) -> None:
        self._cache = _CloneCache(self.py_func)


def _clone_of(helper: Any) -> Clone:
    clones = vars(helper).setdefault("_numba_rt_clones", {})
    if Clone not in clones:
        clone = clones[Clone] = Clone(helper.py_func, helper.locals, dict(helper.targetoptions))
        if not isinstance(helper._cache, caching.NullCache):
            clone.enable_caching()
        if not helper._can_compile:
            clone._declared, clone._can_compile = declared_signatures(helper), False
    return clones[Clone]


def _jit(**options: Any) -> Callable[[Callable], Any]:
    """Compiles what an `@overload` returns."""
    return lambda function: following(numba.jit(**options)(function))


target_extension.dispatcher_registry[_CloneTarget] = Clone
target_extension.jit_registry[_CloneTarget] = _jit
