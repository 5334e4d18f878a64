"""numba's compiler pipeline, with our typing and lowering for the user's functions."""

import dis
import enum
import functools
import re
import traceback
from typing import Any

from llvmlite import ir as llvm_ir
from numba.core import byteflow, cgutils, compiler, ir, lowering, typed_passes, types
from numba.core.compiler_machinery import register_pass
from numba.core.errors import ForceLiteralArg, TypingError, UnsupportedBytecodeError

from ...errors import CompileError
from ...ir import builtins
from ...ir.source_lines import SourceLocation, refusal
from ...types.index_spaces import GroupType, SubGroupType
from ...types.weak_scalars import weak_complex, weak_float
from ..diagnostics import ALLOCATES, condensed, is_users
from ..explanations import (
    NO_DICTS,
    NO_GENERATORS,
    NO_RECURSION,
    NO_WITH,
    REWRITTEN_ASSERT,
    reworded,
)
from ..python_rules.inner_functions import InlineInnerFunctions
from ..python_rules.integer_typing import IntegerTyping
from ..python_rules.mixed_integers import infer_exactly
from ..python_rules.passes import add_python_rules
from ..statements import all_statements
from ..values.class_typing import Unresolved
from ..values.resolving import HAS_OBJECTS, add_value_passes, typing_objects
from .accessing_statements import may_access_memory
from .array_variables import infer_with_arrays
from .code_library import FLOAT64, NEEDS_LINE, WEAK_FLOAT64, Origin
from .constructs import EmittedIR
from .fault_codes import code_of_call
from .fusion import fuse_array_operations
from .list_displays import ListsAsTuples
from .redirects import apply_redirects
from .typing_rules import UserTyping

_HAS_EXACT_INTEGERS = "numba_rt_has_exact_integers"


@register_pass(mutates_CFG=True, analysis_only=False)
class UserTypeInference(typed_passes.NopythonTypeInference):
    _name = "numba_rt_type_inference"

    def run_pass(self, state: Any) -> bool:
        _refuse_unsupported_statements(state.func_ir)
        _index_by_values_of_flags(state.func_ir)
        with typing_objects(state):
            infer = functools.partial(super().run_pass, state)
            infer = functools.partial(infer_with_arrays, state, infer)
            if state[_HAS_EXACT_INTEGERS]:
                infer_exactly(state, infer)
            else:
                infer()
        fuse_array_operations(state.func_ir, state.typemap, state.calltypes)
        apply_redirects(state.func_ir, state.typemap, state.calltypes)
        state.calltypes = {
            call: getattr(signature, "plain", signature)
            for call, signature in state.calltypes.items()
        }
        _refuse_recursion(state.func_ir, state.typemap)
        return True


def _refuse_unsupported_statements(function: Any) -> None:
    for statement in all_statements(function):
        value = getattr(statement, "value", None)
        if isinstance(value, ir.Global) and value.name == "@pytest_ar":
            raise TypingError(REWRITTEN_ASSERT, statement.loc)
        if getattr(value, "op", None) in ("build_map", "build_set"):
            raise TypingError(NO_DICTS, statement.loc)
        if getattr(value, "op", None) == "build_list":
            raise TypingError(ALLOCATES, statement.loc)
        if isinstance(value, ir.Global) and value.name == "mark_try_block":
            raise TypingError(NO_WITH, statement.loc)
        if isinstance(value, ir.Yield):
            raise TypingError(NO_GENERATORS, statement.loc)


def _index_by_values_of_flags(function: Any) -> None:
    """numba types `a_tuple[flag]`, and then cannot lower it."""
    for block in function.blocks.values():
        for expression in block.find_exprs("static_getitem"):
            if isinstance(expression.index, enum.IntEnum):
                expression.index = int(expression.index)


def _refuse_recursion(function: Any, typemap: dict) -> None:
    for statement in all_statements(function):
        if isinstance(statement, ir.Assign) and isinstance(
            typemap.get(statement.target.name), types.RecursiveCall
        ):
            raise TypingError(NO_RECURSION, statement.loc)


class _UserLower(lowering.Lower):
    """Notes which line is being lowered, for exceptions and for later refusals."""

    def init(self) -> None:
        super().init()
        self._constants: set[str] = set()

    def lower_inst(self, inst: Any) -> None:
        location = self.builder.user_location = SourceLocation.of(
            self.func_ir.func_id.func, inst.loc
        )
        self.builder.statement, self.builder.func_ir = inst, self.func_ir
        if may_access_memory(inst, self.fndesc.typemap):
            self._mark_line(location)
        start = self.builder.block, len(self.builder.block.instructions)
        emitted, libraries = EmittedIR(self.builder), len(self.library.linked)
        try:
            self._check_stored_literal(inst)
            super().lower_inst(inst)
        except ForceLiteralArg:
            raise
        except Exception as error:
            reason = str(condensed(error, location)).partition("\n")[0]
            raise refusal(
                f"this line cannot be compiled for a device: {reason}", [location]
            ) from error
        if any(library.marks(NEEDS_LINE) for library in self.library.linked[libraries:]):
            self._name_line(*start, location)
        new_symbols = emitted.constructs() + self._precision_needed(inst)
        self.library.origins.append(Origin(location, new_symbols, self.library.linked[libraries:]))

    def _name_line(self, block: Any, position: int, location: SourceLocation) -> None:
        """For the checks in the library's functions that the statement at that position calls."""
        present = self.builder.block
        self.builder.position_before(block.instructions[position])
        self._mark_line(location)
        self.builder.position_at_end(present)

    def _mark_line(self, location: SourceLocation) -> None:
        code = cgutils.int32_t(code_of_call(location))
        type_ = llvm_ir.FunctionType(llvm_ir.VoidType(), [code.type])
        self.builder.call(cgutils.get_or_insert_function(self.module, type_, builtins.LINE), [code])

    def _check_stored_literal(self, inst: Any) -> None:
        if self.context.is_cuda or not isinstance(inst, ir.SetItem | ir.StaticSetItem):
            return
        dtype: Any = getattr(self.typeof(inst.target.name), "dtype", None)
        value = self.typeof(inst.value.name)
        is_integer = isinstance(dtype, types.Integer) and isinstance(value, types.IntegerLiteral)
        if is_integer and not dtype.minval <= value.literal_value <= dtype.maxval:
            message = f"Python integer {value.literal_value} out of bounds for {dtype}"
            with self.builder.if_then(cgutils.true_bit):  # the store still needs a block
                self.call_conv.return_user_exc(self.builder, OverflowError, (message,))

    def loadvar(self, name: str) -> Any:
        value = super().loadvar(name)
        if isinstance(self.typeof(name), GroupType | SubGroupType):
            return value.type(code_of_call(self.builder.user_location))
        return value

    def _precision_needed(self, inst: Any) -> list[str]:
        """For the message of a device that has no float64."""
        if not isinstance(inst, ir.Assign) or isinstance(inst.value, ir.Arg):
            return []
        used = {variable.name for variable in inst.list_vars()} - {inst.target.name}
        if used <= self._constants:
            self._constants.add(inst.target.name)
            return []
        type_ = self.typeof(inst.target.name)
        if type_ in (types.float64, types.complex128):
            return [FLOAT64]
        return (
            [WEAK_FLOAT64]
            if type_ in (weak_float, weak_complex) and not isinstance(inst.value, ir.Var)
            else []
        )

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        # numba would resolve a constant exponent's operator anew, without our rules.
        expr.static_lhs = expr.static_rhs = ir.UNDEFINED
        return super().lower_binop(resty, expr, op)


@register_pass(mutates_CFG=True, analysis_only=False)
class _UserLowering(typed_passes.NativeLowering):
    _name = "numba_rt_lowering"

    @property
    def lowering_class(self) -> type:
        return _UserLower


_REPLACEMENTS = {
    typed_passes.NopythonTypeInference: UserTypeInference,
    typed_passes.NativeLowering: _UserLowering,
}


def _location(error: Exception, function: Any) -> Any:
    if isinstance(error, UnsupportedBytecodeError):  # which keeps its line only as text
        line = re.search(r"\((\d+)\)$", str(error))
        number = int(line[1]) if line else _line_of_with(function.__code__)
        return number and ir.Loc(function.__code__.co_filename, number)
    return getattr(error, "loc", None) or _line_being_read(error)


def _line_of_with(code: Any) -> int | None:
    steps = (step for step in dis.get_instructions(code) if step.opname == "BEFORE_WITH")
    return next((step.positions.lineno for step in steps if step.positions), None)


def _line_being_read(error: Exception) -> Any:
    """For an error of numba's reading of bytecode."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if isinstance(runner := frame.f_locals.get("self"), byteflow.TraceRunner):
            return runner.get_debug_loc(frame.f_locals["state"].get_inst().lineno)
    return None


class KernelPipeline(compiler.CompilerBase):
    rules = UserTyping
    has_exact_integers = True
    """Otherwise integers have numba's types, by which a uint64 and an int64 meet in a float."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._arguments = args
        self.state[_HAS_EXACT_INTEGERS] = self.has_exact_integers

    def _typing(self, context: Any) -> UserTyping:
        return self.rules(IntegerTyping(context) if self.has_exact_integers else context)

    def define_pipelines(self) -> list:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        if is_users(self.state.func_id.func):
            add_python_rules(manager, _REPLACEMENTS)
            manager.add_pass_after(ListsAsTuples, InlineInnerFunctions)
            add_value_passes(manager, self.state, self._typing)
            manager.finalize()
        return [manager]

    def compile_extra(self, func: Any) -> Any:
        try:
            return super().compile_extra(func)
        except ForceLiteralArg:
            raise
        except Unresolved:
            again = type(self)(*self._arguments)
            again.state[HAS_OBJECTS] = True
            return again.compile_extra(func)
        except Exception as error:
            if not is_users(func):
                raise
            location = _location(error, func)
            is_located = location is None and isinstance(error, CompileError)
            short = condensed(error, None if is_located else SourceLocation.of(func, location))
            raise CompileError(reworded(str(short))) from None
