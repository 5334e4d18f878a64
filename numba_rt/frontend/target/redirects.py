"""Calls and operators in the user's code that one of our device functions takes over.

Unlike an override, which only lowers, a redirect decides the call's types too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numba.core import ir, types
from numba.core.errors import TypingError
from numba.core.typing.templates import Signature

from ..statements import Statements, definition_of, operation_of, reanalyse


@dataclass(frozen=True)
class Operand:
    position: int
    """Among a method's object, the positional arguments and then the keyword arguments."""
    type: types.Type


Choice = tuple[Any, list[Operand]] | None
"""A device function and what it is passed, or None to leave the call to numba."""
Chooser = Callable[[Any, list[Operand], dict[str, Operand]], Choice]

_choosers: dict[object, Chooser] = {}


def redirect(*keys: object) -> Callable[[Chooser], Chooser]:
    """A key is a function, an operator, or for a method `(types.Array, name)`.

    The chooser gets it with the positional and the keyword operands.
    """

    def register(chooser: Chooser) -> Chooser:
        _choosers.update(dict.fromkeys(keys, chooser))
        return chooser

    return register


class _Redirected(Signature):
    __slots__ = ("callee", "positions")

    def __init__(self, signature: Signature, callee: Any, positions: list[int]) -> None:
        super().__init__(signature.return_type, signature.args, None, signature.pysig)
        self.callee, self.positions = callee, positions


def redirected_signature(
    resolve: Callable, function: Any, args: tuple, kws: dict
) -> Signature | None:
    """`resolve` types a call, as a typing context's `resolve_function_type` does."""
    key = getattr(function, "typing_key", function)
    if (chooser := _choosers.get(key)) is None:
        return None
    this = [function.this] if isinstance(function, types.BoundFunction) else []
    operands = [Operand(*pair) for pair in enumerate([*this, *args, *kws.values()])]
    count = len(operands) - len(kws)
    choice = chooser(key, operands[:count], dict(zip(kws, operands[count:], strict=True)))
    if choice is None:
        return None
    callee, passed = choice
    signature = resolve(types.Dispatcher(callee), tuple(operand.type for operand in passed), {})
    return _Redirected(signature, callee, [operand.position for operand in passed])


def apply_redirects(function: Any, typemap: dict, signatures: dict) -> None:
    """Rewrite a typed function to make the calls that were chosen."""
    if not any(isinstance(signature, _Redirected) for signature in signatures.values()):
        return
    for block in function.blocks.values():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            value = statement.value if isinstance(statement, ir.Assign) else None
            if not isinstance(chosen := signatures.get(value), _Redirected):
                new.append(statement)
                continue
            new.location = statement.loc
            operands = operands_of(function, typemap, value)
            new.call(chosen.callee, [operands[i] for i in chosen.positions], statement.target)
            call = new[-1].value
            typemap[call.func.name] = types.Dispatcher(chosen.callee)
            signatures[call] = signatures.pop(value)
        block.body = list(new)
    reanalyse(function)


def operands_of(function: Any, typemap: dict, value: Any) -> list[ir.Var]:
    """In the order of `Operand.position`."""
    if value.op == "unary":
        return [value.value]
    if value.op == "getitem":
        return [value.value, value.index]
    if value.op != "call":
        return [value.lhs, value.rhs]
    operands = list(value.args)
    if isinstance(typemap[value.func.name], types.BoundFunction):
        method = definition_of(function, value.func)
        if operation_of(method) != "getattr":
            raise TypingError("call this method where it is looked up, as in a.sum()", value.loc)
        operands.insert(0, method.value)
    if value.vararg:
        raise TypingError(
            "this function cannot be called with *; write its arguments out", value.loc
        )
    return [*operands, *dict(value.kws).values()]
