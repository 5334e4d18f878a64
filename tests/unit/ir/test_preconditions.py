"""The runtime's answer to a precondition is Python's, and a malformed one is refused."""

import random
from array import array

import pytest

from numba_rt import _core
from numba_rt.ir import preconditions
from numba_rt.ir.analysis.ranges import linear
from numba_rt.ir.analysis.ranges.launches import Launch
from numba_rt.ir.analysis.ranges.linear import Kind, Linear
from numba_rt.ir.preconditions import Operation

NUMBERS = [0, 1, 2, 3, 7, 100, -1, -2, -9, 2**31, -(2**31), 2**63 - 1, -(2**63)]
LEAVES = [
    *(Linear.of(Kind.ARGUMENT, (n, size), -(2**63), 2**63) for n, size in enumerate((8, 8, 4, 1))),
    Linear.of(Kind.GLOBAL_SIZE, (1,), 1, 2**56),
    Linear.of(Kind.LOCAL_SIZE, (0,), 1, 2**56),
]


class Owner:
    def __init__(self, provisos):
        steps = preconditions.encoded(provisos)
        assert preconditions.restored([list(step) for step in steps], 4) == steps
        self.address = _core.new_program(self, "k", (), 0, False, preconditions.packed(steps))
        self.keeper = _core.ProgramKeeper(self.address)

    def suits(self, launch):
        return _core.program_suits(self.address, array("Q", launch.slots).tobytes(), *launch[1:])


def expression(choose, depth):
    if not depth:
        return choose.choice(LEAVES) * choose.choice([1, 1, -1, 3]) + choose.choice([0, -2, 2**64])
    a, b, c = (expression(choose, depth - 1) for _ in range(3))
    product = linear.product(choose.choice(LEAVES[2:]), a)
    extremes = linear.minimum(a, b), linear.maximum(a, b)
    return choose.choice(
        [a + b, product, linear.quotient(a, b), linear.choice([a], b, c), *extremes]
    )


def test_the_runtime_agrees_with_python():
    choose, answers = random.Random(0), []
    for _ in range(150):
        provisos = [expression(choose, choose.randrange(3)) for _ in range(choose.choice([1, 2]))]
        owner = Owner(provisos)
        for _ in range(10):
            slots = tuple(choose.choice(NUMBERS) % 2**64 for _ in range(4))
            launch = Launch(slots, (2, choose.choice([1, 50]), 1), (choose.choice([1, 2]), 1, 1))
            answers.append(launch.meets(provisos))
            assert owner.suits(launch) == answers[-1], (provisos, launch)
    assert 300 < sum(answers) < 1200


def test_an_overflow_fails_and_an_empty_launch_passes():
    cube = linear.product(linear.product(LEAVES[0], LEAVES[0]), LEAVES[0])
    owner, slots = Owner([cube]), (2**62, 0, 0, 0)
    assert not owner.suits(Launch(slots, (1, 1, 1), (0, 0, 0)))
    assert owner.suits(Launch(slots, (1, 0, 1), (0, 0, 0)))


@pytest.mark.parametrize(
    "step",
    [
        [Operation.ARGUMENT, 4, 0, 8],
        [Operation.ARGUMENT, 0, 0, 3],
        [Operation.GLOBAL_SIZE, 0, 0, 3],
        [Operation.SUM, 0, 1, 1],
        [Operation.CHOICE, 0, 0, 1],
        [Operation.CONSTANT, 0, 0, 2**63],
        [11, 0, 0, 0],
        [Operation.REQUIRE, 0, 0],
    ],
)
def test_a_malformed_step_is_refused(step):
    with pytest.raises(ValueError, match="step 1 of its precondition"):
        preconditions.restored([[0, 0, 0, 5], list(map(int, step))], 4)
