"""A work-item's function as functions for rows of lanes."""

from collections.abc import Mapping

from ...compiler.ir import builtins
from ...compiler.ir.builder import Builder, rewrite
from ...compiler.ir.model import Function, Instruction, Value, i64
from .planning import Plan
from .vectorise import vectorise

Query = tuple[str, int]
Answers = Mapping[Query, Value]


class Rows:
    """It takes `item` over."""

    def __init__(self, item: Function, name: str, plan: Plan) -> None:
        self.plan = plan
        parameters: dict[Query, Value] = {}

        def as_parameter(_: Builder, instruction: Instruction) -> Value | None:
            if query := builtins.query_of(instruction):
                return parameters.setdefault(query, Value("i64", "%{}.{}".format(*query)))
            return None

        rewrite(item, as_parameter)
        item.parameters += parameters.values()
        self._queries = list(parameters)
        rising = builtins.rising_queries(plan.dimension)
        # Some seed there must be: even with none in use, each lane has its own atomics.
        seeds = {parameters.get(query, Value("i64", "%unused")): 1 for query in rising}

        self.functions = [vectorise(item, seeds, plan.full_width, masked=False)]
        if plan.width > 1:
            self.functions.append(vectorise(item, seeds, plan.width, masked=True))
        for row, kind in zip(self.functions, ("full", "partial"), strict=False):
            row.name, row.attributes = f"{name}.{kind}", "alwaysinline"

    def call(
        self, builder: Builder, arguments: list[Value], answers: Answers, count: Value | None
    ) -> None:
        """Run the first `count` lanes, which are at least one; with None, a full row."""
        arguments = [*arguments, *(answers[query] for query in self._queries)]
        if count is not None:
            arguments.append(builder.binary("sub", builder.binary("shl", i64(1), count), i64(1)))
        builder.call(self.functions[count is not None].name, "void", *arguments)
