import pytest

from numba_rt import cuda


@pytest.fixture
def cuda_device(device, monkeypatch):
    """Each device in turn, as the one that numba_rt.cuda uses."""
    monkeypatch.setenv("NUMBA_RT_DEVICE", device.name)
    cuda.close()
    yield device
    cuda.close()
