"""`with np.errstate(...)`, which asks for what compiled code does anyway: no warnings of floats."""

from typing import Any

import numpy as np
from numba.core import ir

from ..frontend.statements import all_statements, definition_of, operation_of, value_of
from ..ir.source_lines import SourceLocation, refusal


def drop_error_states(function: Any) -> None:
    """If all of its `with` statements are such. Raises CompileError unless they only ignore."""
    entries = [s for s in all_statements(function) if isinstance(s, ir.EnterWith)]
    calls = [definition_of(function, entry.contextmanager) for entry in entries]
    if not calls or not all(
        operation_of(call) == "call" and value_of(function, call.func) is np.errstate
        for call in calls
    ):
        return
    for call in calls:
        modes = [definition_of(function, value) for _, value in call.kws]
        if not all(isinstance(mode, ir.Const) and mode.value == "ignore" for mode in modes):
            cause = "compiled code ignores the errors of floats, so np.errstate takes only 'ignore'"
            raise refusal(cause, [SourceLocation.of(function.func_id.func, call.loc)])
    unread = {call.func.name for call in calls if call.func.is_temp}
    for block in function.blocks.values():
        block.body = [s for s in block.body if not isinstance(s, ir.EnterWith | ir.PopBlock)]
        for statement in block.find_insts(ir.Assign):
            if statement.target.name in unread or any(statement.value is call for call in calls):
                statement.value = ir.Const(None, statement.loc)
