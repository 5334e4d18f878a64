"""A plain loop in place of a generated kernel, for expressions of NumPy arrays.

It needs no queue, so it costs no launch and is no step of a capture.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from numba.core import cgutils, types

from ..frontend.options import Options
from ..ir.source_lines import SourceLocation
from .generated_kernels import Accumulator, first_that_holds, summed_type
from .host_code import host_function
from .summation_loops import loop


class HostLoop:
    """It is made and launched like a `GeneratedKernel`."""

    def __init__(
        self,
        location: SourceLocation,
        rank: int,
        parameters: Mapping[str, types.Type],
        variants: Mapping[str, Sequence[str]],
        names: dict,
        accumulators: Sequence[Accumulator],
        options: Options,
    ) -> None:
        def nested(statements: Sequence[str]) -> Sequence[str]:
            for axis in reversed(range(rank)):
                summed = summed_type(accumulators)
                statements = loop(f"_k{axis}", "0", f"_n{axis}", statements, summed)
            return statements

        totals = {f"_total{n}": accumulator.type for n, accumulator in enumerate(accumulators)}
        parameters = {**parameters, **{f"_n{axis}": types.int64 for axis in range(rank)}, **totals}
        lines = first_that_holds({condition: nested(s) for condition, s in variants.items()})
        lines.append(f"return ({''.join(f'{total}, ' for total in totals)})")
        function = host_function(location, list(parameters), lines, names, options)
        signature = types.Tuple(list(totals.values()))(*parameters.values())
        self._compiled = function.get_compile_result(signature)

    def launch(
        self,
        context: Any,
        builder: Any,
        extents: Sequence,
        arguments: Sequence,
        initial: Sequence = (),
        queue: None = None,
    ) -> list:
        compiled = self._compiled
        context.add_linking_libs([compiled.library])
        totals = context.call_internal(
            builder, compiled.fndesc, compiled.signature, [*arguments, *extents, *initial]
        )
        return cgutils.unpack_tuple(builder, totals, len(initial))
