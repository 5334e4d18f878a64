"""Views that share memory: whether some order of work reads each element before it is written.

A position counts the target's elements, in C order or, if that follows memory better, in F order.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from numba.core import cgutils

from ..support import I64
from .code import ONE, ZERO, Code
from .elements import Elements, View

_FAR = I64(2**62)


class Overlap:
    """Of a target and a source that has been broadcast to its shape."""

    def __init__(self, target: View, source: Elements) -> None:
        self._target, self._code, self._builder = target, target.code, target.code.builder
        self._aligned = [self._spread(view) for view in source.aligned]
        self._meeting = [self._may_interfere(view) for view in self._aligned]
        self._is_tangled = self._code.any(*map(self._meets, source.scattered))
        self.may_matter = self._code.any(self._is_tangled, *self._meeting)
        """False if they plainly share no memory, or if each element is its own source."""

    def _spread(self, view: View) -> View:
        shape, code = self._target.shape, self._code
        extents, steps = ([ZERO] * len(shape) + own for own in (view.shape, view.strides))
        strides = [
            self._builder.select(code.equal(own, wanted), step, ZERO)
            for wanted, own, step in zip(shape[::-1], extents[::-1], steps[::-1], strict=False)
        ]
        return replace(view, shape=shape, strides=strides[::-1])

    def _address(self, view: View, index: list | None = None) -> Any:
        offsets = map(self._builder.mul, index or [], view.strides)
        return functools.reduce(self._builder.add, offsets, self._builder.ptrtoint(view.data, I64))

    def _bounds(self, view: View) -> tuple[Any, Any]:
        code, builder = self._code, self._builder
        low = high = self._address(view)
        for extent, stride in zip(view.shape, view.strides, strict=True):
            reach = builder.mul(builder.sub(extent, ONE), stride)
            low = builder.add(low, code.least(reach, ZERO))
            high = builder.add(high, code.greatest(reach, ZERO))
        return low, builder.add(high, view.itemsize)

    def _meets(self, view: View) -> Any:
        (low, high), (view_low, view_high) = self._bounds(self._target), self._bounds(view)
        return self._code.all(self._code.less(low, view_high), self._code.less(view_low, high))

    def _may_interfere(self, view: View) -> Any:
        code, target = self._code, self._target
        is_same = code.all(
            code.equal(self._address(target), self._address(view)),
            code.equal(target.itemsize, view.itemsize),
            *map(code.equal, target.strides, view.strides),
        )
        return code.all(self._meets(view), self._builder.not_(is_same))

    def _are_interleaved(self, view: View) -> Any:
        """Whether all strides are multiples of the least, of which each view has its own part."""
        code, builder, target = self._code, self._builder, self._target
        strides = [_magnitude(code, stride) for stride in target.strides + view.strides]
        moving = (builder.select(code.equal(stride, ZERO), _FAR, stride) for stride in strides)
        period = functools.reduce(code.least, moving)
        rest = builder.srem(builder.sub(self._address(view), self._address(target)), period)
        offset = builder.select(code.less(rest, ZERO), builder.add(rest, period), rest)
        return builder.not_(
            code.any(
                code.less(offset, target.itemsize),
                code.less(builder.sub(period, view.itemsize), offset),
                *(code.differ(builder.urem(stride, period), ZERO) for stride in strides),
            )
        )

    def in_order(self, compute: Callable[[list], None], message: str) -> None:
        """Calls `compute` for each index in a safe order, or raises ValueError with the message."""
        code, builder, target = self._code, self._builder, self._target
        code.raise_if(self._is_tangled, message)
        size = code.size(target.shape)
        meeting = [
            (view, code.all(meets, builder.not_(self._are_interleaved(view))))
            for view, meets in zip(self._aligned, self._meeting, strict=True)
        ]
        # The attempts are: forwards, backwards, in two sweeps, and exactly forwards and backwards.
        chosen = code.variable(I64(-1))
        with cgutils.for_range(builder, I64(5)) as attempts:
            attempt, is_safe = attempts.index, code.variable(cgutils.true_bit)
            for view, meets in meeting:
                with builder.if_then(code.all(meets, builder.load(is_safe))):
                    self._try(attempt, view, size, is_safe)
            with builder.if_then(builder.load(is_safe)):
                builder.store(attempt, chosen)
                attempts.do_break()
        attempt = builder.load(chosen)
        code.raise_if(code.less(attempt, ZERO), message)
        is_split = code.equal(attempt, I64(2))
        with (
            cgutils.for_range(builder, builder.add(ONE, builder.zext(is_split, I64))) as sweep,
            cgutils.for_range(builder, size) as step,
        ):
            index = self._index(attempt, size, step.index)
            written = self._address(target, index)
            is_source = code.any(
                *(code.all(m, code.equal(self._address(v, index), written)) for v, m in meeting)
            )
            is_later = builder.zext(code.all(is_split, is_source), I64)
            with builder.if_then(code.equal(is_later, sweep.index)):
                compute(index)

    def _index(self, attempt: Any, size: Any, step: Any) -> list:
        code, builder, target = self._code, self._builder, self._target
        is_backwards = code.any(code.equal(attempt, ONE), code.equal(attempt, I64(4)))
        position = builder.select(is_backwards, builder.sub(builder.sub(size, ONE), step), step)
        first, last = (_magnitude(code, target.strides[axis]) for axis in (0, -1))
        orders = code.index(target.shape[::-1], position)[::-1], code.index(target.shape, position)
        return [
            builder.select(code.less(first, last), *parts) for parts in zip(*orders, strict=True)
        ]

    def _try(self, attempt: Any, view: View, size: Any, is_safe: Any) -> None:
        """Clears `is_safe` unless the view is read in time."""
        code, builder, target = self._code, self._builder, self._target
        low, high, own = map(code.variable, (_FAR, builder.neg(_FAR), ZERO))

        def is_within(read: Any, start: Any, end: Any) -> Any:
            return code.all(
                code.less(start, builder.add(read, view.itemsize)), code.less(read, end)
            )

        with cgutils.for_range(builder, size) as steps:
            index = self._index(attempt, size, steps.index)
            read, written = self._address(view, index), self._address(target, index)
            # It may lie in the span of all that was written before.
            is_doubtful = is_within(read, builder.load(low), builder.load(high))
            with builder.if_then(code.all(is_doubtful, code.less(attempt, I64(2)))):
                builder.store(cgutils.false_bit, is_safe)
            is_exact = code.all(is_doubtful, code.less(I64(2), attempt))
            with cgutils.for_range(builder, builder.select(is_exact, steps.index, ZERO)) as earlier:
                start = self._address(target, self._index(attempt, size, earlier.index))
                with builder.if_then(is_within(read, start, builder.add(start, target.itemsize))):
                    builder.store(cgutils.false_bit, is_safe)
            with builder.if_then(builder.not_(builder.load(is_safe))):
                steps.do_break()
            builder.store(code.least(builder.load(low), written), low)
            end = builder.add(written, target.itemsize)
            builder.store(code.greatest(builder.load(high), end), high)
            is_own = builder.zext(code.equal(read, written), I64)
            builder.store(builder.add(builder.load(own), is_own), own)

        # Two sweeps do if every element of the view is also its own target, as in `m -= m[0]`, and
        # there is no other view: its elements are then written last.
        pairs = zip(view.shape, view.strides, strict=True)
        distinct = code.size([builder.select(code.equal(s, ZERO), ONE, n) for n, s in pairs])
        count = functools.reduce(builder.add, (builder.zext(m, I64) for m in self._meeting))
        is_unfit = code.any(
            code.differ(builder.load(own), distinct),
            code.differ(view.itemsize, target.itemsize),
            code.differ(count, ONE),
        )
        with builder.if_then(code.all(code.equal(attempt, I64(2)), is_unfit)):
            builder.store(cgutils.false_bit, is_safe)


def _magnitude(code: Code, value: Any) -> Any:
    return code.greatest(value, code.builder.neg(value))
