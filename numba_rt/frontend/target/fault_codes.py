"""Exceptions inside kernels, as integer codes.

A code has two fields. The low one names an exception that numba's library raises; the high
one names the user's line, with the exception if that line raises it itself. Library code is
shared between call sites, so the first user function that a code passes through adds its line.

Codes are numbered for the whole process, since kernels share compiled callees. Each kernel takes
the meanings of its own along, as a `FaultTable`.
"""

from typing import Any

from llvmlite import ir
from numba.core import callconv
from numba.core.ir import Assign

from ...errors import BarrierError
from ...ir.builtins import LIBRARY_CODE_BITS, MISSED_BARRIER
from ...ir.fault_table import FaultTable, Raised
from ...ir.source_lines import Site
from .code_library import KernelLibrary, mark

_RAISES = "raises"

_library_exceptions: list[Raised | None] = [
    None,
    Raised.of(BarrierError, ("only some work-items of a group reach a barrier or collective",)),
]
_sites: list[tuple[Site, Raised | None] | None] = [None]
_site_numbers: dict[Site, int] = {}
_raise_numbers: dict[tuple, int] = {}


def _code_of(site: Site | None, raised: Raised) -> int:
    if site is not None:
        key = site, raised.known_class, repr(raised.args)
        if key not in _raise_numbers:
            _raise_numbers[key] = len(_sites)
            _sites.append((site, raised))
        return _raise_numbers[key] << LIBRARY_CODE_BITS
    if raised not in _library_exceptions:
        if len(_library_exceptions) == 1 << LIBRARY_CODE_BITS:
            raise OverflowError("too many distinct exceptions in library code")
        _library_exceptions.append(raised)
    return _library_exceptions.index(raised)


def code_of_call(site: Site) -> int:
    if site not in _site_numbers:
        _site_numbers[site] = len(_sites)
        _sites.append((site, None))
    return _site_numbers[site] << LIBRARY_CODE_BITS


def site_of(code: int) -> Site | None:
    entry = _sites[code >> LIBRARY_CODE_BITS]
    return entry and entry[0]


def fault_table(library: KernelLibrary) -> FaultTable:
    """The meaning of each code that a library, with all that it needs, may report."""
    lines = (origin.site for part in library.closure() for origin in part.origins)
    sites = {_site_numbers[site]: site for site in lines if site in _site_numbers}
    exceptions = {}
    for code in sorted({MISSED_BARRIER, *library.marks(_RAISES)}):
        number = code >> LIBRARY_CODE_BITS
        site, raised = _sites[number] or (None, _library_exceptions[code])
        if site:
            sites[number] = site
        if raised:
            exceptions[code] = raised
    return FaultTable(dict(sorted(sites.items())), exceptions)


class KernelCallConv(callconv.MinimalCallConv):
    """Functions return a status, which is a fault code if it is positive."""

    def return_user_exc(
        self, builder: Any, exc: Any, exc_args: Any = None, loc: Any = None, func_name: Any = None
    ) -> None:
        raised = (exc or RuntimeError, tuple(exc_args or ()))
        if raised == (ValueError, ()) and isinstance(getattr(builder, "statement", None), Assign):
            raised = (ValueError, ("wrong number of values to unpack",))  # numba gives no text
        code = _code_of(getattr(builder, "user_site", None), Raised.of(*raised))
        mark(builder.module, _RAISES, code)
        self._return_errcode_raw(builder, code)

    def return_dynamic_user_exc(
        self, builder: Any, exc: Any, exc_args: Any, nb_types: Any, **location: Any
    ) -> None:
        """Values known only at run time cannot leave the device; their types stand in."""
        pairs = zip(exc_args, nb_types, strict=True)
        args = tuple(arg if type_ is None else f"<{type_}>" for arg, type_ in pairs)
        self.return_user_exc(builder, exc, args)

    def return_status_propagate(self, builder: Any, status: Any) -> None:
        code = status.code
        if site := getattr(builder, "user_site", None):
            has_no_line = builder.icmp_unsigned("<", code, code.type(1 << LIBRARY_CODE_BITS))
            with_line = builder.or_(code, code.type(code_of_call(site)))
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
