"""The back ends. Each implements the protocols of `runtime.driver`."""

from ..runtime.driver import Backend
from .host.driver import HostBackend
from .spirv.driver import SyclBackend

BACKENDS: tuple[Backend, ...] = (HostBackend(), SyclBackend())
