"""Private arrays on Intel's CPU driver.

That driver turns the filling of a private array into a memset. If the value and the address
look the same for all work-items, its vectoriser then fills the array of only some of them.
"""

from ....ir.builder import Builder, rewrite
from ....ir.model import Function, Instruction, Value
from .opaque_values import own_zero
from .workarounds import workaround


@workaround("private_arrays")
def make_private_addresses_opaque(function: Function, ndim: int) -> None:
    """Add an offset that is always zero, but that seems to depend on the work-item."""

    def make_opaque(builder: Builder, instruction: Instruction) -> Value | None:
        if instruction.opcode != "alloca":
            return None
        array = builder.copy(instruction)
        return builder.offset(array, own_zero(builder, ndim, 0))

    rewrite(function, make_opaque)
