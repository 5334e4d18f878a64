import pytest
import random_branches
import random_indices
import random_phases
from random_kernels import Trial


# Intel's compiler crashes on the optimised form of 1743, and on both forms of 2815.
@pytest.mark.parametrize("seed", [*range(30), 1743, 2815])
def test_against_plain_python(device, seed):
    Trial(seed).check([device])


@pytest.mark.parametrize("seed", [*range(16), 53, 73, 96])
def test_indices_against_numpy(device, seed):
    random_indices.Trial(seed).check([device])


@pytest.mark.parametrize("seed", range(12))
def test_branches_against_plain_python(device, seed):
    random_branches.Trial(seed).check([device])


@pytest.mark.parametrize("seed", range(3))
def test_phases_against_the_simulator(device, seed):
    random_phases.Trial(seed).check([device])
