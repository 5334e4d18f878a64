"""The tables through which `builtins` changes what names and operations mean inside kernels.

numba's registries cannot say "this one instead", and changing them would change the
user's other code.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from numba.core import imputils, types
from numba.core.base import OverloadSelector
from numba.core.errors import NumbaNotImplementedError
from numba.core.typing import templates

from ...base.hooks import Hook

Lowering = Callable[[Any, Any, Any, Any], Any]

typing_registry = templates.Registry()
lowering_registry = imputils.Registry("numba_rt")

_overrides: dict[object, OverloadSelector] = defaultdict(OverloadSelector)
_stand_ins: dict[int, object] = {}
_publics: dict[int, object] = {}
UFUNC_LOOPS: dict[object, dict[str, Lowering]] = defaultdict(dict)
"""For a ufunc, the lowerings that replace its loops for some kinds of dtype."""


class LoweredSignature(templates.Signature):
    """That of a call whose typing has chosen its lowering too."""

    __slots__ = ("lowering",)

    def __init__(self, signature: templates.Signature, lowering: Lowering) -> None:
        super().__init__(signature.return_type, signature.args, None)
        self.lowering = lowering


@Hook
def fill() -> None:
    """Make sure that `builtins`, which is written with this target, has filled the tables."""
    raise NotImplementedError


def override(*functions: object, on: tuple) -> Callable[[Lowering], Lowering]:
    """Like numba's `lower_builtin`, for several functions and the argument types `on`."""

    def register(lowering: Lowering) -> Lowering:
        for function in functions:
            _overrides[function].append(lowering, on)
        return lowering

    return register


def find_override(function: object, argument_types: tuple) -> Lowering | None:
    key = (
        function.typing_key
        if isinstance(function, types.Function | types.BoundFunction)
        else function
    )
    if key not in _overrides:
        return None
    try:
        return _overrides[key].find(argument_types)
    except NumbaNotImplementedError:
        return None


def stands_for(public: Any) -> Callable[[Any], Any]:
    """Kernels that name `public` get the decorated intrinsic or device function."""

    def register(implementation: Any) -> Any:
        _stand_ins[id(public)], _publics[id(implementation)] = implementation, public
        return implementation

    return register


def stand_in_for(value: object) -> object:
    return _stand_ins.get(id(value), value)


def public_for(implementation: object) -> object:
    return _publics.get(id(implementation), implementation)
