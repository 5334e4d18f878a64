"""How the front end compiles CUDA's device code: with numba's own types for numbers."""

from typing import Any

from numba.core import compiler, target_extension, types
from numba.core.targetconfig import Option
from numba.core.typing.templates import Signature

from ..errors import CompileError
from ..frontend.python_rules.unset_variables import UNSET_IS_ZERO
from ..frontend.target.device_function import DeviceFunction, KernelTarget, device_clone_of
from ..frontend.target.numba_rules import NumbaTyping, register_dialect
from ..frontend.target.operators import key_of
from ..frontend.target.pipeline import KernelPipeline
from .math_rules import common_with_half, own_signature, promoted_operands

_ADVISED_NAMES = {
    "@numba_rt.device_func": "@cuda.jit(device=True)",
    "a PrivateArray": "a cuda.local.array",
}


class _CudaTyping(NumbaTyping):
    def device_clone(self, value: object) -> object:
        return device_clone_of(value, CudaFunction)

    def _resolve_call(self, function: Any, args: tuple, kws: dict) -> Signature:
        if (key := key_of(function)) is range:
            # The same numbers as numba's int32 counter gives, and the prover knows these.
            args = tuple(types.int64 if _is_narrow(bound) else bound for bound in args)
        if kws:
            return super()._resolve_call(function, args, kws)
        args = promoted_operands(key, args)
        return own_signature(key, args) or super()._resolve_call(function, args, kws)

    def unify_pairs(self, first: types.Type, second: types.Type) -> types.Type | None:
        return common_with_half([first, second]) or super().unify_pairs(first, second)

    def adjust_function(self, state: Any) -> bool:
        return False  # no integer is rounded to a float16 here


def _is_narrow(type_: types.Type) -> bool:
    return isinstance(type_, types.Integer) and type_.bitwidth < 64


class _CudaTarget(target_extension.CUDA, KernelTarget):
    """Overloads for numba's target "cuda" come first, and then those for the CPU."""


class _CudaFlags(compiler.Flags):
    """numba keeps an overload's code for each set of flags, so these keep CUDA's from others."""

    in_cuda = Option(type=bool, default=True, doc="Compiled for a CUDA kernel")


class _Pipeline(KernelPipeline):
    rules = _CudaTyping
    has_exact_integers = False

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.targetctx = self.state.targetctx.subtarget(target=_CudaTarget, is_cuda=True)
        self.state.flags = _CudaFlags(self.state.flags)
        self.state[UNSET_IS_ZERO] = True  # idle threads often test what only the others have set

    def compile_extra(self, func: Any) -> Any:
        try:
            return super().compile_extra(func)
        except CompileError as error:
            cause, newline, frames = str(error).partition("\n")
            for ours, cudas in _ADVISED_NAMES.items():
                cause = cause.replace(ours, cudas)
            raise CompileError(cause + newline + frames) from None


class CudaFunction(DeviceFunction):
    _pipeline = _Pipeline


register_dialect(_CudaTarget, CudaFunction)
