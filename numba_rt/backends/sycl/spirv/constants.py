"""Captured arrays, in pieces: one SPIR-V instruction holds fewer than 65,536 words."""

from ....ir.model import Constant, Value
from ....ir.tokens import string_bytes

_WORD, _WORDS_IN_PIECE = 8, 4096


def split_large_constant(constant: Constant) -> None:
    if not constant.value.ref.startswith('c"'):
        return
    data = string_bytes(constant.value.ref)
    count = min(-(-len(data) // _WORD), _WORDS_IN_PIECE)
    data += bytes(-len(data) % (count * _WORD))
    words = [f"i64 {word}" for word in memoryview(data).cast("q")]
    piece = f"[{count} x i64]"
    pieces = [f"{piece} [{', '.join(words[i : i + count])}]" for i in range(0, len(words), count)]
    constant.value = Value(f"[{len(pieces)} x {piece}]", f"[{', '.join(pieces)}]")
    constant.alignment = max(constant.alignment, _WORD)
