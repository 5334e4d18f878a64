import pytest
from random_kernels import Trial


@pytest.mark.parametrize("seed", range(30))
def test_against_plain_python(device, seed):
    Trial(seed).check([device])
