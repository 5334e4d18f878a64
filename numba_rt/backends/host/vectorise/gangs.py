"""A work-item's function as functions for gangs: work-items that run as the lanes of vectors."""

import functools
from collections.abc import Collection, Mapping

from ....ir import builtins
from ....ir.builder import Builder, rewrite
from ....ir.model import Function, Instruction, Value, i64
from ....ir.pipeline import verify_after
from ....ir.types import I1, I64, VOID
from ..entry import Entry
from ..polls import add_polls
from .control_flow import vectorise
from .planning import Plan
from .rare_wraps import branch_on_wraps

Query = tuple[str, int]
Answers = Mapping[Query, Value]


class Gangs:
    """It takes `item` over."""

    def __init__(
        self, item: Function, name: str, plan: Plan, nontemporal: Collection[Instruction]
    ) -> None:
        self.plan = plan
        self.polls = add_polls(item, has_vector_loops=plan.has_vector_loops)
        self.can_stop = self.polls.in_loops or item.calls(builtins.CHECK)
        parameters: dict[Query, Value] = {}

        def as_parameter(_: Builder, instruction: Instruction) -> Value | None:
            if query := builtins.query_of(instruction):
                return parameters.setdefault(query, Value(I64, "%{}.{}".format(*query)))
            return None

        rewrite(item, as_parameter)
        item.parameters += parameters.values()
        self._queries = list(parameters)
        rising = builtins.rising_queries(plan.dimension)
        # Some id there must be: even with none in use, each lane has its own atomics.
        ids = {parameters.get(query, Value(I64, "%unused")) for query in rising}
        self.functions: list[Function] = []
        """Those that have been called so far."""

        @functools.cache
        def name_of(width: int, masked: bool) -> str:
            self.functions.append(
                function := vectorise(item, ids, width, nontemporal, masked=masked)
            )
            if width == 1 and not plan.has_vector_loops:
                branch_on_wraps(function)
            function.name = f"{name}.{'partial' if masked else 'full'}{width}"
            function.attributes = ("noinline" if plan.is_masked else "alwaysinline",)
            verify_after("vectorise", function)
            return function.name

        self._name_of = name_of

    def call(
        self,
        builder: Entry,
        arguments: list[Value],
        answers: Answers,
        width: int,
        count: Value | None = None,
    ) -> None:
        """Run a gang of `width` lanes, or only the first `count`, which are at least one."""
        if self.polls.in_loops:
            arguments = [*arguments, *builder.poll_operands]
        arguments = [*arguments, *(answers[query] for query in self._queries)]
        if count is not None:
            arguments.append(builder.binary("sub", builder.binary("shl", i64(1), count), i64(1)))
        name = self._name_of(width, count is not None)
        has_stopped = builder.call(name, I1 if self.can_stop else VOID, *arguments)
        if self.can_stop:
            builder.stop_if(has_stopped)
