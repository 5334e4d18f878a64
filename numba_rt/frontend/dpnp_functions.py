"""dpnp's element-wise functions, which on a kernel's scalars mean what NumPy's do."""

import math
import sys

import numpy as np


def is_former_erf(module: object, name: str) -> bool:
    """Whether this is `dpnp.erf`, which only older versions of dpnp have."""
    return name == "erf" and module is not None and module is sys.modules.get("dpnp")


def equivalent_of(value: object) -> object:
    """The function that a kernel calls in place of one of dpnp's; any other value itself."""
    if not callable(value) or not type(value).__module__.startswith("dpnp."):
        return value
    if value is getattr(sys.modules.get("dpnp.scipy.special"), "erf", None):
        return math.erf
    names = (name for name, theirs in vars(sys.modules["dpnp"]).items() if theirs is value)
    numpys = (vars(np).get(name) for name in names)
    return next((function for function in numpys if isinstance(function, np.ufunc)), value)
