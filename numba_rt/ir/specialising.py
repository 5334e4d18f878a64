"""A finished kernel again, with those of a launch's numbers that never change as constants.

The result gives the same bits. So a kernel is left alone if a constant could change a rounding.
"""

import re
from collections.abc import Collection
from dataclasses import replace

from . import builtins, llvm, preconditions
from .analysis.cfg import ControlFlow
from .analysis.ranges.launches import Launch
from .analysis.ranges.linear import Kind, Linear
from .analysis.ranges.values import size_of
from .builder import Builder, rewrite
from .model import Function, Instruction, Value, i64
from .neutral import PROGRESS, NeutralModule
from .printer import print_module
from .reading import as_model, with_settled_rounding
from .rounding import has_exact_rounding

_LONGEST_TEXT = 40_000  # a longer kernel takes too long to compile again


def specialised(
    neutral: NeutralModule, launch: Launch, steady: Collection[int], *, has_steady_group: bool
) -> NeutralModule | None:
    """`steady` has the positions of the arguments that have kept their values.

    The result has the same implicit arguments, and its precondition asks only for those values.
    None if there is nothing to gain.
    """
    text = neutral.optimised
    if len(text) > _LONGEST_TEXT or PROGRESS in neutral.needs or not has_exact_rounding(text):
        return None
    module = as_model(with_settled_rounding(text), "")
    function = module.kernel
    if not ControlFlow(function).has_cycles or function.calls(builtins.GRID_BARRIER):
        return None
    fixed = _fix_arguments(function, neutral, launch, steady)
    fixed += _fix_group(function, launch) if has_steady_group and neutral.is_grouped else []
    if not fixed:
        return None
    function.attributes = llvm.KERNEL_ATTRIBUTES
    text = print_module(module, builtins.declare)
    differences = [number - launch.value_of(number) for number in fixed]
    return replace(
        neutral,
        unoptimised=text,
        optimised=llvm.simplified(text),
        precondition=preconditions.encoded(differences + [-each for each in differences]),
        source="",
        may_race=False,
    )


def may_round_otherwise(llvm_text: str) -> bool:
    """For a back end's own module. It has not started from `with_settled_rounding` if so."""
    return bool(re.search(r"= f(add|sub|mul)( \w+)* (contract|fast) ", llvm_text))


def _fix_arguments(
    function: Function, neutral: NeutralModule, launch: Launch, steady: Collection[int]
) -> list[Linear]:
    used = {operand for instruction in function.instructions() for operand in instruction.operands}
    numbers: dict[Value, Linear] = {}
    for slot, parameter in enumerate(neutral.parameters):
        value = function.parameters[slot]
        is_integer = parameter.kind == "scalar" and parameter.dtype.kind in "iu"
        if is_integer and slot in steady and value in used:
            half = 2 ** (value.type.bits - 1)
            numbers[value] = Linear.of(Kind.ARGUMENT, (slot, value.type.size), -half, half - 1)
    function.replace_uses(
        {value: Value(value.type, str(launch.value_of(n))) for value, n in numbers.items()}
    )
    return list(numbers.values())


def _fix_group(function: Function, launch: Launch) -> list[Linear]:
    asked: set[int] = set()

    def answer(_: Builder, call: Instruction) -> Value | None:
        name, dimension = builtins.query_of(call) or ("", 0)
        if name != "local_size":
            return None
        asked.add(dimension)
        return i64(launch.local_size[dimension])

    rewrite(function, answer)
    return [size_of("local_size", dimension) for dimension in sorted(asked)]
