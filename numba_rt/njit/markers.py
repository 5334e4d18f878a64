"""Calls that are put into typed IR, so that extra code is emitted between its statements."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir as llvm_ir
from numba.core import ir, types
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model


class _MarkerType(types.Function):
    def get_impl_key(self, signature: Any) -> Any:
        return self.typing_key


register_model(_MarkerType)(models.OpaqueModel)
_types: dict[Callable, _MarkerType] = {}


def marker(emit: Callable) -> Callable:
    """Makes a marker of a lowering, which takes any arguments. Unless it returns a value, the
    marker's is None."""

    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        result = emit(context, builder, signature, args)
        return context.get_dummy_value() if result is None else result

    # numba infers the types in a parallel loop's body again.
    members = {"key": emit, "generic": lambda self, args, kws: types.none(*args)}
    _types[emit] = _MarkerType(type(emit.__name__, (templates.AbstractTemplate,), members))
    templates.infer_global(emit, _types[emit])
    lower_builtin(emit, types.VarArg(types.Any))(lower)
    return emit


def call_of(
    emit: Callable,
    names: Sequence[str],
    state: Any,
    location: ir.Loc,
    result: types.Type = types.none,
) -> list[ir.Assign]:
    """Typed statements that call a marker on some variables. The last one assigns its result."""
    scope = next(iter(state.func_ir.blocks.values())).scope  # a parallel loop's may be another
    function, target = (scope.redefine("$marker", location) for _ in range(2))
    call = ir.Expr.call(function, [ir.Var(scope, name, location) for name in names], (), location)
    state.typemap[function.name], state.typemap[target.name] = _types[emit], result
    state.calltypes[call] = result(*(state.typemap[name] for name in names))
    return [
        ir.Assign(ir.Global(emit.__name__, emit, location), function, location),
        ir.Assign(call, target, location),
    ]


def internal_function(module: Any, name: str, *parameters: Any) -> Any:
    """A builder at the start of a new function that returns nothing."""
    type_ = llvm_ir.FunctionType(llvm_ir.VoidType(), parameters)
    function = llvm_ir.Function(module, type_, module.get_unique_name(name))
    function.linkage = "internal"
    return llvm_ir.IRBuilder(function.append_basic_block("entry"))
