"""The version that programs ask CUDA's runtime for."""

from .driver import CUDA_VERSION


def get_version() -> tuple[int, int]:
    return CUDA_VERSION


class Runtime:
    supported_versions = (CUDA_VERSION,)
    get_version = staticmethod(get_version)

    def is_supported_version(self) -> bool:
        return True


runtime = Runtime()
