"""A work-item's function as functions for rows of lanes, and the loop that calls them."""

from collections.abc import Callable, Mapping

from ...compiler.ir import builtins
from ...compiler.ir.builder import Builder, rewrite
from ...compiler.ir.model import Function, Instruction, Value, i64
from .vectorise import vectorise

Query = tuple[str, int]
Answers = Mapping[Query, Value]


class Rows:
    """Lanes go along the last dimension. It takes `item` over."""

    def __init__(self, item: Function, name: str, ndim: int, width: int) -> None:
        self._width = width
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

        self.functions = []
        for masked in (False, True) if width > 1 else (False,):
            row = vectorise(item, seeds, width, masked=masked)
            row.name, row.attributes = f"{name}.{'partial' if masked else 'full'}", "alwaysinline"
            self.functions.append(row)

    def run_line(
        self,
        builder: Builder,
        arguments: list[Value],
        start: Value,
        stop: Value,
        answers: Callable[[Value, Value], Answers],
    ) -> None:
        """`answers` takes the first lane's column and the number of lanes."""

        def call(row: Function, column: Value, count: Value, *lanes: Value) -> None:
            known = answers(column, count)
            builder.call(row.name, "void", *arguments, *(known[q] for q in self._queries), *lanes)

        left_over = builder.binary("and", builder.binary("sub", stop, start), i64(self._width - 1))
        full_stop = builder.binary("sub", stop, left_over)
        with builder.for_range(start, full_stop, self._width) as column:
            call(self.functions[0], column, i64(self._width))
        if self._width > 1:
            with builder.if_then(builder.compare("ne", left_over, i64(0))):
                lanes = builder.binary("sub", builder.binary("shl", i64(1), left_over), i64(1))
                call(self.functions[1], full_stop, left_over, lanes)
