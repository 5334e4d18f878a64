"""Index spaces as users give them, and the mistakes that they make with them."""

import re
from typing import Any

from numba.core import types

from ..errors import ArgumentError, LaunchError
from ..frontend import abi
from ..kernel_api import Item, NdItem, NdRange, Range
from ..types import ItemType, NdItemType

CUDA_CONVENTION = (
    "CUDA's kernel[blocks, threads] is kernel[blocks * threads, threads] here, since the first "
    "number counts all the work-items."
)


def item_type(ndim: int, is_grouped: bool) -> types.Type:
    return (NdItemType if is_grouped else ItemType)(ndim)


def plain_space(kernel: str, space: Any) -> Range | NdRange:
    if isinstance(space, NdRange):
        return NdRange(space.global_range, space.local_range)
    if isinstance(space, tuple | list) or hasattr(space, "__index__"):
        return Range(space)
    raise ArgumentError(
        f"{kernel}: the index space must be an NdRange, a Range or an integer, "
        f"not {type(space).__name__}"
    )


def subscript_space(kernel: str, key: object) -> Range | NdRange:
    """What `kernel[key]` is launched over."""
    if not isinstance(key, tuple) or isinstance(key, Range) or len(key) == 1:
        return plain_space(kernel, key)
    try:
        if len(key) != 2:
            raise LaunchError(f"the subscript has {len(key)} parts")
        return NdRange(*key)
    except LaunchError as error:
        raise type(error)(f"{error}. {_pair_hint(kernel)}. {CUDA_CONVENTION}") from None


def _pair_hint(kernel: str) -> str:
    return (
        f"{kernel}[a, b] is a global and a local size; "
        f"a 2-D range is {kernel}[numba_rt.Range(m, n)]"
    )


def launch_hint(kernel: str, error: str) -> str:
    """A further line for a kernel that asks its work-item for what only the other kind has."""
    missing = re.search(r"attribute '(\w+)' of type (Nd)?Item\((\d?)", error)
    if not missing or not hasattr(Item if missing[2] else NdItem, missing[1]):
        return ""
    if missing[2]:
        instead = missing[1].replace("get_", "get_global_")
        hint = f"\nThis launch has an NdRange, so use {instead}, or else launch with a Range."
        # Two integers in a subscript arrive here as any other 1-D NdRange does.
        return hint + f"\nIf you wrote two numbers: {_pair_hint(kernel)}" * (missing[3] == "1")
    instead = missing[1].replace("get_global_", "get_")
    alternative = f" With a Range, use {instead}." * hasattr(Item, instead)
    return f"\nThat needs a launch with an NdRange.{alternative}"


def refuse_local_memory_without_groups(
    kernel: str, item: types.Type, names: list[str], passed: tuple
) -> None:
    for argument in zip(names, passed, strict=True):
        for parameter in abi.parameters(*argument):
            if parameter.kind == "local" and isinstance(item, ItemType):
                raise ArgumentError(
                    f"{kernel}: argument '{parameter.name}' is a LocalAccessor, which "
                    "needs work-groups: launch with an NdRange"
                )
