"""`submit`, which in compiled host code is rewritten as `call_kernel_async`."""

import sys
from typing import Any

from numba.core import ir, ir_utils, rewrites, types
from numba.core.errors import TypingError
from numba.core.typing import templates

from .. import _core
from ..frontend.statements import Statements, operation_of, value_of
from ..runtime.event import Event
from .event_lists import takes_events


def submit(
    kernel: Any, index_space: Any, /, *args: Any, depends_on: Any = (), **kwargs: Any
) -> Event:
    """Start a kernel after the events `depends_on`, and return its event.

    The launch keeps its arguments alive until it has finished.
    """
    return _core.call_kernel_async(kernel, index_space, depends_on, *args, **kwargs)[1]


templates.infer_global(submit, types.Opaque("submit"))  # its name stays, with nothing to call it
takes_events(submit, sys.maxsize, "depends_on")


@rewrites.register_rewrite("before-inference")
class _Submits(rewrites.Rewrite):
    def match(self, function: Any, block: Any, typemap: None, calltypes: None) -> bool:
        self._function, self._block = function, block
        return any(_is_submit(function, statement) for statement in block.body)

    def apply(self) -> Any:
        block = self._block
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            new.location = statement.loc
            if _is_submit(self._function, statement):
                _call_async(new, statement)
            else:
                new.append(statement)
        block.body = list(new)
        self._function._definitions = ir_utils.build_definitions(self._function.blocks)
        return block


def _is_submit(function: Any, statement: Any) -> bool:
    is_call = isinstance(statement, ir.Assign) and operation_of(statement.value) == "call"
    return is_call and value_of(function, statement.value.func) is submit


def _call_async(new: Statements, statement: ir.Assign) -> None:
    call, keywords = statement.value, dict(statement.value.kws)
    events = keywords.pop("depends_on", None) or new.assign(ir.Expr.build_tuple([], call.loc))
    if keywords or call.vararg or len(call.args) < 2:
        raise TypingError(
            "in compiled code the call is submit(kernel, index_space, a, b, ..., "
            "depends_on=events), with no * and no other keywords",
            call.loc,
        )
    pair = new.call(_core.call_kernel_async, [*call.args[:2], events, *call.args[2:]])
    new.member(pair, 1, statement.target)
