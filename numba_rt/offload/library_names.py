"""Which of NumPy's functions a dpjit function may hand to a library, and their names in its IR.

What numba has no type for gets a stand-in.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import ir, types
from numba.core.imputils import lower_constant
from numba.extending import models, register_model

from ..frontend.statements import assignments, operation_of, value_of
from .library_creation import INDEXED, creates
from .plain_helpers import has_type

_DISPATCHED = type(np.concatenate)
_WRITE_FILES = (np.save, np.savetxt, np.savez, np.savez_compressed)
_UFUNC_METHODS = ("accumulate", "at", "outer", "reduce", "reduceat")
INDEXED_BY_ID = {id(getattr(np, name)): function for name, function in INDEXED.items()}


def is_library_function(value: object) -> bool:
    """Whether it takes a `USMArray`, and has no effect but on its arguments."""
    if isinstance(getattr(value, "__self__", None), np.ufunc):
        return getattr(value, "__name__", None) in _UFUNC_METHODS
    return isinstance(value, np.ufunc | _DISPATCHED) and value not in _WRITE_FILES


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


def add_stand_ins(state: Any, called: set[str]) -> None:
    """`called` has the variables that the user's code calls."""
    function = state.func_ir
    for statement, named in [(s, _named_by(function, s.value)) for s in assignments(function)]:
        value = INDEXED_BY_ID.get(id(named), named)
        if value is np.ndarray and statement.target.name not in called:  # as in `isinstance`
            continue
        if (is_library_function(value) or creates(value)) and not has_type(state, value):
            statement.value = ir.Global("added", StandIn(value, name_of(value)), statement.loc)


def _named_by(function: Any, value: Any) -> object:
    if operation_of(value) != "getattr":
        return value.value if isinstance(value, ir.Global | ir.FreeVar) else None
    owner = value_of(function, value.value)
    is_known = isinstance(owner, np.ufunc | type(np))
    return getattr(owner, value.attr, None) if is_known else None
