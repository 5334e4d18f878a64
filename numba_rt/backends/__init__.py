"""The back ends. Each implements the protocols of `backend_api.driver`."""

from ..backend_api.driver import Backend
from .host.driver import HostBackend
from .sycl.driver import SyclBackend

BACKENDS: tuple[Backend, ...] = (HostBackend(), SyclBackend())
