"""Exceptions inside kernels, as integer codes.

A code has two fields. The low one names an exception that numba's library raises; the high
one names the user's line, with the exception if that line raises it itself. Library code is
shared between call locations, so the first user function that a code passes through adds its line.

Codes are numbered for the whole process, since kernels share compiled callees. Each kernel takes
the meanings of its own along, as a `FaultTable`.
"""

from typing import Any

from llvmlite import ir
from numba.core import callconv, types
from numba.core.ir import Assign

from ...base.hooks import Hook
from ...errors import BarrierError
from ...ir.builtins import LIBRARY_CODE_BITS, MISSED_BARRIER
from ...ir.fault_table import FaultTable, Raised
from ...ir.source_lines import SourceLocation
from .code_library import KernelLibrary, mark

_RAISES = "raises"
LINEAR_ID = "numba_rt_linear_id"
"""A function that the entry point's module defines, since only that knows the rank."""

_library_exceptions: list[Raised | None] = [
    None,
    Raised.of(BarrierError, ("only some work-items of a group reach a barrier or collective",)),
]
_locations: list[tuple[SourceLocation, Raised | None] | None] = [None]
_location_numbers: dict[SourceLocation, int] = {}
_raise_numbers: dict[tuple, int] = {}


def _code_of(location: SourceLocation | None, raised: Raised) -> int:
    if location is not None:
        key = location, raised.known_class, repr(raised.args), raised.is_index
        if key not in _raise_numbers:
            _raise_numbers[key] = len(_locations)
            _locations.append((location, raised))
        return _raise_numbers[key] << LIBRARY_CODE_BITS
    if raised not in _library_exceptions:
        if len(_library_exceptions) == 1 << LIBRARY_CODE_BITS:
            raise OverflowError("too many distinct exceptions in library code")
        _library_exceptions.append(raised)
    return _library_exceptions.index(raised)


def code_of_raising(builder: Any, raised: Raised) -> int:
    """For an exception of the line that is being lowered."""
    code = _code_of(getattr(builder, "user_location", None), raised)
    mark(builder.module, _RAISES, code)
    return code


@Hook
def code_with_numbers(context: Any, builder: Any, class_: Any, args: tuple, types_: tuple) -> int:
    """`code_of_raising`, which also reports the values. An argument with no type is a constant."""
    raise NotImplementedError


def code_of_call(location: SourceLocation) -> int:
    if location not in _location_numbers:
        _location_numbers[location] = len(_locations)
        _locations.append((location, None))
    return _location_numbers[location] << LIBRARY_CODE_BITS


def location_of(code: int) -> SourceLocation | None:
    entry = _locations[code >> LIBRARY_CODE_BITS]
    return entry and entry[0]


def fault_table(library: KernelLibrary) -> FaultTable:
    """The meaning of each code that a library, with all that it needs, may report."""
    lines = (origin.location for part in library.closure() for origin in part.origins)
    locations = {
        _location_numbers[location]: location for location in lines if location in _location_numbers
    }
    exceptions = {}
    for code in sorted({MISSED_BARRIER, *library.marks(_RAISES)}):
        number = code >> LIBRARY_CODE_BITS
        location, raised = _locations[number] or (None, _library_exceptions[code])
        if location:
            locations[number] = location
        if raised:
            exceptions[code] = raised
    return FaultTable(dict(sorted(locations.items())), exceptions)


class KernelCallConv(callconv.MinimalCallConv):
    """Functions return a status, which is a fault code if it is positive."""

    def return_user_exc(
        self, builder: Any, exc: Any, exc_args: Any = None, loc: Any = None, func_name: Any = None
    ) -> None:
        raised = (exc or RuntimeError, tuple(exc_args or ()))
        if raised == (ValueError, ()) and isinstance(getattr(builder, "statement", None), Assign):
            raised = (ValueError, ("wrong number of values to unpack",))  # numba gives no text
        self._return_errcode_raw(builder, code_of_raising(builder, Raised.of(*raised)))

    def return_dynamic_user_exc(
        self, builder: Any, exc: Any, exc_args: Any, nb_types: Any, **location: Any
    ) -> None:
        pairs = list(zip(exc_args, nb_types, strict=True))
        known = tuple(a if t is None else getattr(t, "literal_value", f"<{t}>") for a, t in pairs)
        is_known = all(type_ is None or isinstance(type_, types.Literal) for type_ in nb_types)
        if is_known or not getattr(builder, "user_location", None):
            return self.return_user_exc(builder, exc, known)
        code = code_with_numbers(self.context, builder, exc, exc_args, nb_types)
        self._return_errcode_raw(builder, code)

    def return_status_propagate(self, builder: Any, status: Any) -> None:
        code = status.code
        if location := getattr(builder, "user_location", None):
            has_no_line = builder.icmp_unsigned("<", code, code.type(1 << LIBRARY_CODE_BITS))
            with_line = builder.or_(code, code.type(code_of_call(location)))
            code = builder.select(has_no_line, with_line, code)
        self._return_errcode_raw(builder, code)

    def decorate_function(
        self, fn: ir.Function, args: Any, fe_argtypes: Any, noalias: bool = False
    ) -> ir.Function:
        # Never noalias: one array may be passed twice.
        return super().decorate_function(fn, args, fe_argtypes)

    def call_function(
        self, builder: Any, callee: Any, resty: Any, argtys: Any, args: Any, attrs: Any = None
    ) -> Any:
        return super().call_function(builder, callee, resty, argtys, args)
