"""Keyword-only parameters, which numba takes for the last positional arguments of every call."""

import inspect
from typing import Any


def allow_keywords(dispatcher: Any) -> Any:
    """Have numba match a dispatcher's keyword-only parameters as it does the others."""
    parameters = dispatcher._compiler.pysig.parameters.values()
    if all(p.kind is not p.VAR_POSITIONAL for p in parameters):
        dispatcher._compiler.pysig = inspect.Signature(
            [
                p.replace(kind=p.POSITIONAL_OR_KEYWORD) if p.kind is p.KEYWORD_ONLY else p
                for p in parameters
            ],
            __validate_parameters__=False,
        )
    return dispatcher
