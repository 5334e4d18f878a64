"""Private arrays on Intel's CPU driver.

That driver turns the filling of a private array into a memset. If the value and the address
look the same for all work-items, its vectoriser then fills the array of only some of them.
"""

from ...compiler.ir import builtins
from ...compiler.ir.builder import Builder, rewrite
from ...compiler.ir.model import Function, Instruction, Value, i64


def disguise_private_addresses(function: Function, ndim: int) -> None:
    """Add an offset that is always zero, but that seems to depend on the work-item."""

    def disguise(builder: Builder, instruction: Instruction) -> Value | None:
        if instruction.opcode != "alloca":
            return None
        array = builder.emit("alloca", "ptr", detail=instruction.detail, suffix=instruction.suffix)
        position = builder.call(builtins.query_name("global_id", ndim - 1), "i64")
        return builder.offset(array, builder.binary("and", position, i64(builtins.ID_LIMIT)))

    rewrite(function, disguise)
