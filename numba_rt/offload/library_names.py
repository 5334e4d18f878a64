"""Which of NumPy's functions a dpjit function may hand to a library, and their names in its IR.

What numba has no type for gets a stand-in, and so does a function that makes an array on a device.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import ir, ir_utils, types
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.imputils import lower_constant
from numba.extending import models, register_model

from ..frontend.statements import Statements, assignments, definition_of, operation_of, value_of
from ..types.arrays import USMArrayType
from .dpnp_names import DPNP_PREFIX
from .dpnp_objects import CONSTRUCTORS
from .generated_kernels import arrays_in
from .library_creation import CREATING_FUNCTIONS, Creation, mgrid, ogrid

_DISPATCHED = type(np.concatenate)
_WRITE_FILES = (np.save, np.savetxt, np.savez, np.savez_compressed)
_UFUNC_METHODS = ("accumulate", "at", "outer", "reduce", "reduceat")
_GRIDS = {id(np.mgrid): mgrid, id(np.ogrid): ogrid}


def is_library_function(value: object) -> bool:
    """Whether it takes a `USMArray`, and has no effect but on its arguments."""
    if isinstance(getattr(value, "__self__", None), np.ufunc):
        return getattr(value, "__name__", None) in _UFUNC_METHODS
    return isinstance(value, np.ufunc | _DISPATCHED) and value not in _WRITE_FILES


def _creates(value: object) -> bool:
    return any(value is function for function in CREATING_FUNCTIONS)


class StandInType(types.Dummy):
    def __init__(self, stand_in: "StandIn") -> None:
        self.stand_in = stand_in
        super().__init__(stand_in.name)

    @property
    def key(self) -> Any:
        return self.stand_in


@dataclass(frozen=True)
class StandIn:
    """A function that only a library call can call."""

    function: Any
    name: str

    @property
    def _numba_type_(self) -> StandInType:
        return StandInType(self)


register_model(StandInType)(models.OpaqueModel)


@lower_constant(StandInType)
def _lower_stand_in(context: Any, builder: Any, type_: StandInType, stand_in: StandIn) -> Any:
    return context.get_dummy_value()


def name_of(function: Any, prefix: str = "np.") -> str:
    if isinstance(ufunc := getattr(function, "__self__", None), np.ufunc):
        return f"{prefix}{ufunc.__name__}.{function.__name__}"
    module = str(getattr(function, "__module__", "")).split(".")
    package = f"{module[1]}." if module[:2] in (["numpy", "linalg"], ["numpy", "fft"]) else ""
    return f"{prefix}{package}{function.__name__}"


@register_pass(mutates_CFG=False, analysis_only=False)
class NameLibraryFunctions(FunctionPass):
    """It follows the outlining of loops, whose bodies are in the kernel language."""

    _name = "numba_rt_name_library_functions"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        function._definitions = ir_utils.build_definitions(function.blocks)
        home = _Home(function, state.args)
        called = {c.func.name for b in function.blocks.values() for c in b.find_exprs("call")}
        for block in function.blocks.values():
            new = Statements(block.scope, block.loc)
            for statement in block.body:
                new.location = statement.loc
                if isinstance(statement, ir.Assign):
                    _place_creation(function, new, statement, home)
                new.append(statement)
            block.body = list(new)
        function.blocks[min(function.blocks)].body[:0] = home.statements
        for statement, value in [(s, _named_by(function, s.value)) for s in assignments(function)]:
            value = _GRIDS.get(id(value), value)
            if value is np.ndarray and statement.target.name not in called:  # as in `isinstance`
                continue
            if (is_library_function(value) or _creates(value)) and not has_type(state, value):
                statement.value = ir.Global("added", StandIn(value, name_of(value)), statement.loc)
        function._definitions = ir_utils.build_definitions(function.blocks)
        return True


def has_type(state: Any, value: object) -> bool:
    try:
        state.typingctx.resolve_value_type(value)
    except ValueError:
        return False
    return True


def _named_by(function: Any, value: Any) -> object:
    if operation_of(value) != "getattr":
        return value.value if isinstance(value, ir.Global | ir.FreeVar) else None
    owner = value_of(function, value.value)
    is_known = isinstance(owner, np.ufunc | type(np))
    return getattr(owner, value.attr, None) if is_known else None


class _Home:
    """The first array among a function's arguments, if all of them are USM arrays."""

    def __init__(self, function: Any, arguments: tuple) -> None:
        entry, arrays = function.blocks[min(function.blocks)], list(arrays_in(arguments))
        self.exists = bool(arrays) and all(isinstance(type_, USMArrayType) for type_, _ in arrays)
        self.statements = Statements(entry.scope, entry.loc)
        self._path, self._names = arrays[0][1] if arrays else (), function.arg_names

    def variable(self) -> ir.Var:
        if not (new := self.statements):
            position, *members = self._path
            found = new.assign(ir.Arg(self._names[position], position, new.location))
            for member in members:
                found = new.member(found, member)
        return new[-1].target


def _place_creation(function: Any, new: Statements, statement: ir.Assign, home: _Home) -> None:
    value = statement.value
    if operation_of(value) in ("getitem", "static_getitem"):
        named, created = value.value, _GRIDS.get(id(value_of(function, value.value)))
        if created is None:
            return
        index = value.index if value.op == "getitem" else value.index_var
        value = statement.value = ir.Expr.call(named, [index], (), statement.loc)
    elif operation_of(value) == "call":
        named, created = value.func, value_of(function, value.func)
    else:
        return
    keywords = dict(value.kws)
    if any(created is CONSTRUCTORS[name] for name in ("empty", "zeros", "ones", "full")):
        if home.exists and len(value.args) < 4 and not keywords.keys() & {"device", "sycl_queue"}:
            device = new.assign(ir.Expr.getattr(home.variable(), "device", new.location))
            value.kws = [*keywords.items(), ("device", device)]
    elif _creates(created):
        origin = definition_of(function, named)
        is_dpnps = isinstance(origin, ir.Global) and origin.name.startswith(DPNP_PREFIX)
        if is_dpnps or "like" in keywords or (home.exists and "device" not in keywords):
            name = name_of(created, DPNP_PREFIX if is_dpnps else "np.")
            value.func = new.named(StandIn(Creation(created, is_dpnps), name))
            if home.exists and "like" not in keywords:
                value.kws = [*keywords.items(), ("like", home.variable())]
