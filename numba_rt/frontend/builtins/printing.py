"""`print` inside kernels.

A work-item appends the number of its call and the bits of its values to the launch's fault buffer,
and Python formats them when the launch has finished. So the text is Python's own, on every
device, and it goes to `sys.stdout`.
"""

from typing import Any

from numba.core import types
from numba.core.errors import TypingError

from ...ir import builtins
from ...ir.passes.implicit_arguments import PRINTED_OFFSET, PRINTED_WORDS_OFFSET
from ...ir.print_formats import CAPACITY, MAX_LINE
from ..target.code_library import KernelLibrary, mark
from ..target.overrides import override
from .atomics import atomic, relaxed
from .support import I32, I64, POINTER, call_builtin
from .texts import format_of, words_of

_PRINTS = "prints"

# Calls are numbered for the whole process, since kernels share compiled callees.
_formats: list[list] = []


def formats_of(library: KernelLibrary) -> dict[int, list]:
    """The format of each call in a library and in all that it needs."""
    return {number: _formats[number] for number in sorted(library.marks(_PRINTS))}


@override(print, on=(types.VarArg(types.Any),))
def _print(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    mark(builder.module, _PRINTS, len(_formats))
    words = [I64(len(_formats))]
    arguments = zip(signature.args, args, strict=True)
    _formats.append(list(map(format_of, signature.args)))
    words += [word for argument in arguments for word in words_of(builder, *argument)]
    if len(words) >= MAX_LINE:
        raise TypingError(f"print takes fewer than {MAX_LINE - 1} numbers")

    buffer = call_builtin(builder, builtins.FAULT_BUFFER, POINTER, attribute="readnone")
    used = relaxed(builder, builder.gep(buffer, [I64(PRINTED_WORDS_OFFSET)]))
    # Looking first keeps the count from wrapping around.
    with builder.if_then(
        builder.icmp_unsigned("<", atomic(builder, "load", I32, used), I32(CAPACITY))
    ):
        start = atomic(builder, "add", I32, used, I32(len(words)))
        with builder.if_then(builder.icmp_unsigned("<", start, I32(CAPACITY))):
            printed = builder.bitcast(builder.gep(buffer, [I64(PRINTED_OFFSET)]), I64.as_pointer())
            line = builder.gep(printed, [builder.zext(start, I64)])
            for position, word in enumerate(words):
                builder.store(word, builder.gep(line, [I64(position)]))
    return context.get_dummy_value()
