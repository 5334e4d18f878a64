"""What numba's dispatchers, ufuncs and jitclasses have been compiled for and are made of."""

from typing import Any

from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.experimental.jitclass.base import JitClassType
from numba.np.ufunc.dufunc import DUFunc


def declared_signatures(compiled: Any) -> list:
    """Those of a dispatcher that compiles no others. Ours keep them as they were given."""
    return getattr(compiled, "_declared", None) or [
        r.signature for r in compiled.overloads.values()
    ]


def closed_signatures(owner: object) -> list:
    if isinstance(owner, DUFunc) and owner._frozen:
        return declared_signatures(owner._dispatcher)
    is_closed = isinstance(owner, Dispatcher) and not owner._can_compile
    return declared_signatures(owner) if is_closed else []


def methods_of(value: Any) -> list:
    """The dispatchers of a jitclass, or of the numba type of its instances."""
    if not isinstance(value, JitClassType | types.ClassInstanceType):
        return []
    made = value.class_type
    accessors = [each for pair in made.jit_props.values() for each in pair.values()]
    return [*made.jit_methods.values(), *made.jit_static_methods.values(), *accessors]
