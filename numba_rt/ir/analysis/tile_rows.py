"""A call of the builtin that copies one row of a tile, as back ends take it apart."""

from collections.abc import Sequence

from .. import builtins
from ..builder import Builder
from ..model import Instruction, Value, i64


class RowCopy:
    """`operands` are the call's, or what stands for them."""

    def __init__(self, call: Instruction, operands: Sequence[Value]) -> None:
        words = builtins.copied_element(call)
        self._word, self.itemsize = words.element, words.size
        self.dst, self.dst_stride, self.src, self.src_stride, self.count = operands

    def copy_element(self, builder: Builder, index: Value) -> None:
        dst = builder.offset(self.dst, builder.binary("mul", index, self.dst_stride))
        src = builder.offset(self.src, builder.binary("mul", index, self.src_stride))
        for offset in map(i64, range(0, self.itemsize, self._word.size)):
            word = builder.load(self._word, builder.offset(src, offset))
            builder.store(word, builder.offset(dst, offset))
