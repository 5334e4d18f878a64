"""Device functions that keep numba's own types, so that a loop computes as under njit."""

import ast
import copy
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

from numba.core import compiler, ir, ir_utils, postproc, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.targetconfig import Option

from ..frontend.python_rules.translation import Translate
from ..frontend.python_rules.unset_variables import CheckUnsetVariables
from ..frontend.target.device_function import DeviceFunction, KernelTarget, device_clone_of
from ..frontend.target.numba_rules import NumbaTyping, register_dialect
from ..frontend.target.pipeline import KernelPipeline
from ..ir.source_lines import SourceLocation
from .dpnp_names import ReplaceDpnpNames
from .halves import HALF_CLASSES
from .plain_helpers import CompilePlainHelpers
from .python_floats import mark_python_floats


class _LoopTyping(NumbaTyping):
    def device_clone(self, value: object) -> object:
        return device_clone_of(value, LoopFunction)

    def adjust_function(self, state: Any) -> bool:
        return mark_python_floats(state) or super().adjust_function(state)


@register_pass(mutates_CFG=True, analysis_only=False)
class _TakeBlocks(FunctionPass):
    _name = "numba_rt_take_blocks"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.func_ir.blocks = copy.deepcopy(state.func_id.func._blocks)
        state.func_ir._reset_analysis_variables()
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        postproc.PostProcessor(state.func_ir).run()
        return True


def take_blocks(manager: Any, function: Callable) -> None:
    """Has a pipeline give a function that `function_of_blocks` made its body."""
    if hasattr(function, "_blocks"):
        # A loop's body has checks of its own, and returns unset variables with their flags.
        manager.passes = [entry for entry in manager.passes if entry[0] is not CheckUnsetVariables]
        manager.add_pass_after(_TakeBlocks, Translate)


class _LoopTarget(KernelTarget):
    pass


class _LoopFlags(compiler.Flags):
    """numba keeps an overload's code for each set of flags, so these keep loops' from kernels'."""

    in_loop = Option(type=bool, default=True, doc="Compiled for a loop of a dpjit function")


class _Pipeline(KernelPipeline):
    rules = _LoopTyping

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.targetctx = self.state.targetctx.subtarget(target=_LoopTarget)
        self.state.flags = _LoopFlags(self.state.flags)

    def define_pipelines(self) -> list:
        (manager,) = super().define_pipelines()
        take_blocks(manager, self.state.func_id.func)
        manager.add_pass_after(ReplaceDpnpNames, untyped_passes.InlineInlinables)
        manager.add_pass_after(CompilePlainHelpers, ReplaceDpnpNames)
        manager.finalize()
        return [manager]


class LoopFunction(DeviceFunction):
    _pipeline = _Pipeline


register_dialect(_LoopTarget, LoopFunction)


def python_function(
    location: SourceLocation, parameters: Sequence[str], lines: Sequence[str], names: dict
) -> Any:
    """All of its code counts as the user's line, so that errors point there."""
    source = f"def generated({', '.join(parameters)}):\n" + "".join(f"    {s}\n" for s in lines)
    tree: Any = ast.parse(source)
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            node.lineno = node.end_lineno = location.line  # type: ignore[attr-defined]
            node.col_offset = node.end_col_offset = 0  # type: ignore[attr-defined]
    constants = compile(tree, location.filename, "exec").co_consts
    code = constants[0].replace(co_name=location.function, co_qualname=location.function)
    return FunctionType(code, {"__name__": "__main__", **HALF_CLASSES, **names})


def function_of_source(
    location: SourceLocation, parameters: Sequence[str], lines: Sequence[str], names: dict
) -> LoopFunction:
    """`names` are the globals of the Python statements in `lines`, whose indices are trusted."""
    function = python_function(location, parameters, lines, names)
    return LoopFunction(function, None, {"boundscheck": False})


def function_of_blocks(
    location: SourceLocation, parameters: Sequence[str], blocks: dict[int, ir.Block], locals: dict
) -> LoopFunction:
    """`blocks` are numba's IR from before SSA, whose `Arg`s have the names in `parameters`."""
    function = python_function(location, parameters, ["pass"], {})
    function._blocks = blocks
    return LoopFunction(function, locals)
