"""A work-item's function as functions for rows of lanes."""

from collections.abc import Mapping

from ...compiler.ir import builtins
from ...compiler.ir.builder import Builder, rewrite
from ...compiler.ir.model import Function, Instruction, Value, i64
from .vectorise import vectorise

Query = tuple[str, int]
Answers = Mapping[Query, Value]


class Rows:
    """Lanes go along the last dimension. It takes `item` over."""

    def __init__(self, item: Function, name: str, ndim: int, width: int) -> None:
        parameters: dict[Query, Value] = {}

        def as_parameter(_: Builder, instruction: Instruction) -> Value | None:
            if query := builtins.query_of(instruction):
                return parameters.setdefault(query, Value("i64", "%{}.{}".format(*query)))
            return None

        rewrite(item, as_parameter)
        item.parameters += parameters.values()
        self._queries = list(parameters)
        rising = [("global_id", ndim - 1), ("local_id", ndim - 1), ("sub_group_local_id", 0)]
        # Some seed there must be: even with none in use, each lane has its own atomics.
        seeds = {parameters.get(query, Value("i64", "%unused")): 1 for query in rising}

        self.functions = [vectorise(item, seeds, width, masked=masked) for masked in (False, True)]
        for row, kind in zip(self.functions, ("full", "partial"), strict=True):
            row.name, row.attributes = f"{name}.{kind}", "alwaysinline"

    def call(
        self, builder: Builder, arguments: list[Value], answers: Answers, count: Value | None
    ) -> None:
        """Run the first `count` lanes, which are at least one; with None, all."""
        arguments = [*arguments, *(answers[query] for query in self._queries)]
        if count is not None:
            arguments.append(builder.binary("sub", builder.binary("shl", i64(1), count), i64(1)))
        builder.call(self.functions[count is not None].name, "void", *arguments)
