"""From bytecode to numba's IR, with all that `inner_functions` needs kept in it."""

import dis
from collections.abc import Iterator
from types import CodeType
from typing import Any

from numba.core import bytecode, interpreter, ir
from numba.core.compiler_machinery import FunctionPass, register_pass

KEEPS_KEYWORDS = "numba_rt_keeps_keywords"  # in the metadata of a function that `Translate` read


def nonlocals_set_by(code: CodeType) -> set[str]:
    """The variables of enclosing functions that this code, or code inside it, assigns."""
    own = {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_DEREF"}
    return (own | _set_by_inner_functions(code)) & set(code.co_freevars)


def _set_by_inner_functions(code: CodeType) -> set[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return set().union(*map(nonlocals_set_by, inner))


def _keywords_of_calls(code: Any) -> Iterator[tuple[int, int]]:
    """Before Python 3.13: a call's offset, and where its keywords are among the constants."""
    keywords = None
    for step in code:
        if step.opname == "KW_NAMES":
            keywords = step.arg
        elif step.opname == "CALL" and keywords is not None:
            yield step.offset, keywords
            keywords = None


class _Interpreter(interpreter.Interpreter):
    def __init__(self, identity: Any) -> None:
        super().__init__(identity)
        self._set_by_calls = _set_by_inner_functions(identity.code)

    def interpret(self, code: Any) -> Any:
        self._keywords = dict(_keywords_of_calls(code))
        return super().interpret(code)

    def op_CALL(self, inst: Any, kw_names: int | None, **parts: Any) -> None:
        # In a `try` statement numba has forgotten them.
        super().op_CALL(inst, kw_names=self._keywords.get(inst.offset, kw_names), **parts)

    def get(self, name: str) -> ir.Var:
        if name in self.code_cellvars:  # an inner function may be defined before it is set
            return self.current_scope.get_or_define(name, self.loc)
        return super().get(name)

    def store(self, value: Any, name: str, redefine: bool = False) -> ir.Var:
        if not (isinstance(value, ir.Var) and value.name in self._set_by_calls):
            return super().store(value, name, redefine)
        # numba would read the variable where this copy is used, and a call may come between.
        target = super().store(ir.Const(None, self.loc), name, redefine)
        self.current_block.body[-1].value = self.definitions[target.name][-1] = value
        return target

    def op_MAKE_FUNCTION(self, inst: Any, kwdefaults: str | None, **parts: Any) -> None:
        super().op_MAKE_FUNCTION(inst, kwdefaults=None, **parts)
        self.current_block.body[-1].value.keyword_defaults = kwdefaults and self.get(kwdefaults)


def translate(function: Any) -> Any:
    identity = bytecode.FunctionIdentity.from_function(function)
    return _Interpreter(identity).interpret(bytecode.ByteCode(identity))


@register_pass(mutates_CFG=True, analysis_only=False)
class Translate(FunctionPass):
    _name = "numba_rt_translate"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.func_ir = _Interpreter(state.func_id).interpret(state.bc)
        state.metadata[KEEPS_KEYWORDS] = True
        return True
