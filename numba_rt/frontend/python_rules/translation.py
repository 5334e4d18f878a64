"""From bytecode to numba's IR, with all that `inner_functions` needs kept in it."""

import dis
import functools
import itertools
from collections.abc import Iterator
from types import CodeType
from typing import Any

from numba.core import bytecode, interpreter, ir
from numba.core.compiler_machinery import FunctionPass, register_pass

from . import f_strings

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
        self._numbers = itertools.count()
        self._set_by_calls = _set_by_inner_functions(identity.code)

    def interpret(self, code: Any) -> Any:
        self._keywords = dict(_keywords_of_calls(code))
        self._f_strings = f_strings.disguise_as_tuples(code)
        self._after_copies = {
            step.offset
            for before, step in itertools.pairwise(s for s in code if s.opname != "EXTENDED_ARG")
            if before.opname == "COPY" and step.opname.startswith("STORE_")
        }
        return super().interpret(code)

    def op_BUILD_TUPLE(self, inst: Any, items: list[str], res: str) -> None:
        if inst.offset not in self._f_strings:
            return super().op_BUILD_TUPLE(inst, items=items, res=res)
        parts = list(map(self.get, items))
        if (conversion := self._f_strings[inst.offset]) is not None:
            spec = parts[1] if len(parts) > 1 else self._added(ir.Const("", self.loc))
            conversion = self._added(ir.Const(conversion, self.loc))
            text = self._added_call(f_strings.formatted, parts[0], conversion, spec)
        else:
            join = functools.partial(self._added_call, f_strings.joined)
            text = functools.reduce(join, parts or [self._added(ir.Const("", self.loc))])
        self.store(text, res)

    def _added(self, value: Any) -> ir.Var:
        return self.store(value, f"$added{next(self._numbers)}_", redefine=True)

    def _added_call(self, function: Any, *arguments: ir.Var) -> ir.Var:
        callee = self._added(ir.Global(function.__name__, function, self.loc))
        return self._added(ir.Expr.call(callee, arguments, (), self.loc))

    def _dispatch(self, inst: Any, kws: dict) -> Any:
        if inst.offset in self._after_copies:
            # As in `(a := f())`. numba would set `a` in place of a temporary that is read again,
            # unless a statement comes between.
            self._added(ir.Const(None, self.loc))
        return super()._dispatch(inst, kws)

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
        code = bytecode.ByteCode(state.func_id)  # a copy of numba's, since it is changed
        state.func_ir = _Interpreter(state.func_id).interpret(code)
        state.metadata[KEEPS_KEYWORDS] = True
        return True
