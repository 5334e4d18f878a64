"""Gathers the elements that have a flag: each tile counts its own, and then writes them."""

import functools
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, register_jitable

from ..._core import call_kernel
from ...kernel_api import exclusive_scan_over_group, group_broadcast, reduce_over_group
from .allocation import integers, new_result, scratch
from .counts import starts_plan
from .elements import load, store
from .plans import CPU_TILE, GROUP_SIZE, groups, own_kernel, run, tile_count

_I64 = ir.IntType(64)
_WORD = 64  # flags, which a CPU takes at once; a tile is whole words
_GPU_TILE = 16 * GROUP_SIZE


@register_jitable
def new_flags(x: Any) -> Any:
    """Each must be set to 0 or 1, and those past the end of `x` to 0."""
    return scratch(x, tile_count(len(x), _WORD) * _WORD, np.uint8)


class _Compaction(NamedTuple):
    count: Any
    starts: Any
    write: Any
    tile: int
    group_size: int
    gives_indices: bool

    def run(self, x: Any, flags: Any) -> tuple:
        """Gives the elements, and if it is to, their indices with room for one more."""
        tiles = tile_count(len(x), self.tile)
        places = integers(x, tiles + 1, 0)
        call_kernel(self.count, groups(tiles, self.group_size), flags, places)
        run(self.starts, places)
        total = int(places[tiles])
        out = new_result(x, total, x.dtype)
        indices = new_result(x, total + 1 if self.gives_indices else 0, np.int64)
        call_kernel(self.write, groups(tiles, self.group_size), x, flags, places, out, indices)
        return out, indices


@functools.cache
def compaction_plan(in_groups: bool, gives_indices: bool) -> _Compaction:
    count, write = (_gpu_kernels if in_groups else _cpu_kernels)(gives_indices)
    shape = (_GPU_TILE, GROUP_SIZE) if in_groups else (CPU_TILE, 1)
    return _Compaction(count, starts_plan(in_groups), write, *shape, gives_indices)


@intrinsic
def _word_at(typing_context: Any, flags: Any, start: Any) -> Any:
    """The flags from `start` on, as the bits of an integer."""

    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        data = context.make_array(flags)(context, builder, args[0]).data
        eights, word = builder.bitcast(builder.gep(data, [args[1]]), _I64.as_pointer()), _I64(0)
        for position in range(_WORD // 8):
            eight = builder.load(builder.gep(eights, [_I64(position)]))
            bits = builder.lshr(builder.mul(eight, _I64(0x0102040810204080)), _I64(56))
            word = builder.or_(word, builder.shl(bits, _I64(8 * position)))
        return word

    return types.int64(flags, types.int64), lower


@intrinsic
def _bit_count(typing_context: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def _lowest_bit(typing_context: Any, word: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), lower


def _cpu_kernels(gives_indices: bool) -> tuple[Any, Any]:
    @own_kernel
    def count_kept(item: Any, flags: Any, counts: Any) -> None:
        tile, count = item.get_group().get_group_id(0), 0
        for start in range(tile * CPU_TILE, min((tile + 1) * CPU_TILE, len(flags)), _WORD):
            count += _bit_count(_word_at(flags, start))
        counts[tile] = count

    @own_kernel
    def write_kept(item: Any, x: Any, flags: Any, places: Any, out: Any, indices: Any) -> None:
        tile = item.get_group().get_group_id(0)
        place = places[tile]
        for start in range(tile * CPU_TILE, min((tile + 1) * CPU_TILE, len(flags)), _WORD):
            word = _word_at(flags, start)
            while word:
                i = start + _lowest_bit(word)
                store(out, place, load(x, i))
                if gives_indices:
                    indices[place] = i
                place += 1
                word &= word - 1

    return count_kept, write_kept


def _gpu_kernels(gives_indices: bool) -> tuple[Any, Any]:
    @own_kernel
    def count_kept(item: Any, flags: Any, counts: Any) -> None:
        group, count = item.get_group(), 0
        start = group.get_group_id(0) * _GPU_TILE
        stop = min(start + _GPU_TILE, len(flags))
        for i in range(start + item.get_local_id(0), stop, GROUP_SIZE):
            count += flags[i]
        count = reduce_over_group(group, count)
        if group.leader:
            counts[group.get_group_id(0)] = count

    @own_kernel
    def write_kept(item: Any, x: Any, flags: Any, places: Any, out: Any, indices: Any) -> None:
        group = item.get_group()
        start, first = group.get_group_id(0) * _GPU_TILE, places[group.get_group_id(0)]
        for row in range(start, min(start + _GPU_TILE, len(x)), GROUP_SIZE):
            i = row + item.get_local_id(0)
            flag = np.int32(i < len(x) and flags[i] != 0)
            place = first + exclusive_scan_over_group(group, flag)
            if flag:
                store(out, place, load(x, i))
                if gives_indices:
                    indices[place] = i
            first = group_broadcast(group, place + flag, GROUP_SIZE - 1)

    return count_kept, write_kept
