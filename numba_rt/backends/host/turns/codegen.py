"""From a neutral module to LLVM IR that runs one turn of one work-item."""

from ....ir import builtins
from ....ir.builder import Builder
from ....ir.meetings.lowering import Warps
from ....ir.model import Block, Instruction, Value, i64
from ....ir.neutral import NeutralModule
from ....ir.passes.failed_checks import return_from_failed_checks
from ....ir.passes.implicit_arguments import add_implicit_arguments
from ....ir.pipeline import on_kernel, run_passes, verify_after
from ....ir.printer import declaration, print_module
from ....ir.reading import as_model, with_float16_as_integers, with_plain_barriers
from ....ir.types import I64, PTR
from ..codegen import drop_address_spaces
from ..entry import descriptor, type_code
from ..machine import host_cpu
from .suspending import make_resumable, pause_loops
from .warps import lower_warp_calls
from .work_item import ITEM, OBSERVE, SPACE, lower_builtins, note_failures, observing_function

_VALUES = Value(PTR, "%turn.values")


def text_in_turns(name: str, neutral: NeutralModule) -> str:
    """The module, with a descriptor of this name.

    It starts from the unoptimised form, in which a loop still has each load that it waits on.
    """
    text = with_float16_as_integers(neutral.unoptimised)
    module = as_model(with_plain_barriers(neutral, text, Warps.KEPT, takes_turns=True), "sroa")
    function = module.kernel
    function.parameters.insert(0, ITEM)
    implicit = {"fault_buffer": bool(neutral.fault_buffer_size), "scratch": neutral.uses_scratch}
    passes = [pause_loops, return_from_failed_checks, note_failures]
    run_passes(module, [*map(on_kernel, passes), on_kernel(add_implicit_arguments, **implicit)])
    del function.parameters[0]
    if neutral.table:  # the runtime adds it to whatever a caller has passed
        function.parameters.append(function.parameters.pop(len(neutral.parameters)))
    type_codes = [type_code(parameter) for parameter in function.parameters]
    observers = (i.operands[0] for i in function.instructions() if i.callee == builtins.OBSERVE)
    observer = next(map(function.parameters.index, observers), -1)
    drop_address_spaces(function)
    lower_warp_calls(function)
    lower_builtins(function, neutral.ndim)

    start = Builder(function, Block("turn.start"))
    arguments = {
        parameter: start.load(parameter.type, start.element(I64, _VALUES, i64(slot)))
        for slot, parameter in enumerate(function.parameters)
    }
    frame_size = make_resumable(function, start)
    function.replace_uses(arguments)
    function.parameters = [_VALUES, SPACE, ITEM]
    function.name, function.linkage = "run", "internal"
    function.attributes = host_cpu().function_attributes
    verify_after("make_resumable", module)
    members = 0, frame_size, 8 * len(function.definitions()), 0
    return print_module(module, _declare) + descriptor(
        name, type_codes, *members, takes_turns=True, observer=observer
    )


def _declare(call: Instruction) -> str:
    """All else that is left to call is libm."""
    return observing_function() if call.callee == OBSERVE else declaration(call, builtins.PURE)
