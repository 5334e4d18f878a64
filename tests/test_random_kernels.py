import pytest
from random_kernels import Trial


# Intel's compiler crashes on the optimised form of 1743, and on both forms of 2815.
@pytest.mark.parametrize("seed", [*range(30), 1743, 2815])
def test_against_plain_python(device, seed):
    Trial(seed).check([device])
