"""Where the passes that need no types stand in numba's pipeline."""

from typing import Any

from numba.core import untyped_passes

from .inner_functions import InlineInnerFunctions
from .translation import Translate
from .unset_variables import CheckUnsetVariables


def add_untyped_rules(manager: Any) -> None:
    manager.passes = [
        (Translate if step is untyped_passes.TranslateByteCode else step, text)
        for step, text in manager.passes
    ]
    manager.add_pass_after(InlineInnerFunctions, untyped_passes.WithLifting)
    manager.add_pass_after(CheckUnsetVariables, untyped_passes.LiteralUnroll)
