import pytest
from random_kernels import Trial


# Intel's compiler crashes on the optimised form of the last one.
@pytest.mark.parametrize("seed", [*range(30), 1743])
def test_against_plain_python(device, seed):
    Trial(seed).check([device])
