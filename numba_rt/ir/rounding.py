"""Whether a kernel's floats depend on how it is compiled."""

import re

from . import builtins
from .analysis.cfg import ControlFlow
from .model import Function, Value
from .types import I1

# They are exact or correctly rounded, or have no floats.
_EXACT_CALLS = frozenset(
    "sqrt fabs floor ceil trunc rint nearbyint round roundeven lrint llrint copysign fma fmuladd "
    "minimum maximum is.fpclass fptosi.sat fptoui.sat abs smin smax umin umax scmp ucmp ctpop ctlz "
    "cttz bswap bitreverse fshl fshr sadd.sat ssub.sat uadd.sat usub.sat memcpy memmove memset "
    "assume expect".split()
)
_CALLEE = re.compile(r"(?m)^declare .*?@([\w.]+)\(")
_FREEDOMS = re.compile(r"(?m)^ .* (fast|nnan|ninf|nsz|arcp|afn|reassoc) ")


def has_exact_rounding(text: str) -> bool:
    """Whether only the fusing of products is left open. `fastmath` leaves more, and so do math
    functions and collectives, which a back end may compute in several ways."""
    names = filter(None, map(builtins.untyped_name, _CALLEE.findall(text)))
    is_exact = all(name in _EXACT_CALLS or name.endswith(".with.overflow") for name in names)
    return (
        is_exact and f"@{builtins.SUB_GROUP.rstrip('.')}" not in text and not _FREEDOMS.search(text)
    )


def floats_end_a_loop(function: Function) -> bool:
    """As in an iteration to convergence. Constants would gain it nothing, and Intel's CPU driver
    makes it much faster if it may choose which products to fuse."""
    definitions = function.definitions()

    def compares_floats(condition: Value) -> bool:
        made = definitions.get(condition)
        if not made or made.type != I1 or made.opcode == "phi":
            return False
        return made.opcode == "fcmp" or any(map(compares_floats, made.operands))

    return any(
        compares_floats(condition)
        for loop in ControlFlow(function).loops.values()
        for end in (function.blocks[label].terminator for label in loop.body)
        if not loop.body.issuperset(end.labels)
        for condition in end.operands
    )
