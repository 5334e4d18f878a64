"""Where these passes stand in numba's pipeline. `infer_exactly` is for a pass that infers types."""

from typing import Any

from numba.core import typed_passes, untyped_passes

from . import kept_stores
from .inner_functions import InlineInnerFunctions
from .translation import Translate
from .unset_variables import CheckUnsetVariables

_REPLACEMENTS = {
    untyped_passes.TranslateByteCode: Translate,
    untyped_passes.InlineClosureLikes: kept_stores.InlineClosures,
    typed_passes.InlineOverloads: kept_stores.InlineOverloads,
}


def add_python_rules(manager: Any, others: dict) -> None:
    """`others` has further passes of numba's, with what is to replace each."""
    replacements = _REPLACEMENTS | others
    manager.passes = [(replacements.get(step, step), text) for step, text in manager.passes]
    manager.add_pass_after(InlineInnerFunctions, untyped_passes.WithLifting)
    manager.add_pass_after(CheckUnsetVariables, untyped_passes.LiteralUnroll)
