"""Array expressions and small arrays: NumPy's functions of whole arrays, with no allocation."""

from . import (  # noqa: F401 (they register themselves)
    comprehensions,
    creation,
    elementwise,
    evaluation,
    gathers,
    linear_algebra,
    products,
    rearranging,
    reductions,
    statistics,
    stores,
)
