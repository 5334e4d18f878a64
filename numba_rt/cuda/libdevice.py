"""`cuda.libdevice`: NVIDIA's library of numerical functions, with numba's types for them.

Those types have no unsigned integers, so `umulhi` takes and gives the bits of an int32.
"""

from typing import Any

from numba.core import types
from numba.core.errors import TypingError

from ..frontend.target.overrides import LoweredSignature
from .libdevice_table import lacking, rows
from .typed_functions import Typer, typed_function, with_signatures


def _refusal(name: str, advice: str) -> Typer:
    def typer(context: Any, *args: types.Type) -> LoweredSignature:
        raise TypingError(f"numba_rt.cuda lacks libdevice.{name}; {advice}")

    return typer


_TYPERS = {
    name: with_signatures([signature], lowering)
    for names, signature, lowering in rows()
    for name in names.split()
} | {name: _refusal(name, advice) for name, advice in lacking()}

__all__ = sorted(_TYPERS)
globals().update({name: typed_function(__name__, name, typer) for name, typer in _TYPERS.items()})
