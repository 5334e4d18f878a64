"""Captured arrays, in pieces: one SPIR-V instruction holds fewer than 65,536 words."""

from ....ir import constants
from ....ir.model import Constant, Module, i64
from ....ir.types import I64, ArrayType

_WORD, _WORDS_IN_PIECE = 8, 4096


def split_large_constants(module: Module) -> None:
    for constant in module.constants:
        if constants.is_string(constant.value):
            _split(constant)


def _split(constant: Constant) -> None:
    data = constants.bytes_of(constant.value)
    count = min(-(-len(data) // _WORD), _WORDS_IN_PIECE)
    data += bytes(-len(data) % (count * _WORD))
    words, piece = list(map(i64, memoryview(data).cast("q"))), ArrayType(I64, count)
    pieces = [constants.composite(piece, words[i : i + count]) for i in range(0, len(words), count)]
    constant.value = constants.composite(ArrayType(piece, len(pieces)), pieces)
    constant.alignment = max(constant.alignment, _WORD)
