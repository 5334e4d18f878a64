"""The dtypes that kernels can use.

bfloat16 is that of ml_dtypes, which is imported only to read its name back from a file.
"""

import re
from typing import Any

import numpy as np

from ..errors import ArgumentError
from .late_imports import late_import

HALF_NAMES = ("float16", "bfloat16")
_DATE_NAME = re.compile(r"(datetime|timedelta)64(\[([YMWDhm]|[munpfa]?s)\])?")
_NUMBER_NAME = re.compile(r"bool|u?int(8|16|32|64)|float(32|64)|complex(64|128)")


def is_bfloat16(dtype: np.dtype) -> bool:
    return dtype.type.__name__ == "bfloat16"


def is_half(dtype: np.dtype) -> bool:
    return dtype.type.__name__ in HALF_NAMES


def is_date(dtype: np.dtype) -> bool:
    """Whether it is a datetime64 or a timedelta64."""
    return dtype.kind in "mM"


def kind_of(dtype: np.dtype) -> str:
    """NumPy's letter, which for bfloat16 would be that of raw bytes."""
    return "f" if is_bfloat16(dtype) else dtype.kind


def is_scalar(dtype: np.dtype) -> bool:
    """Whether kernels have such values. A date's unit cannot be a multiple, such as 10 seconds."""
    if is_date(dtype):
        return np.datetime_data(dtype)[1] == 1
    return dtype.kind in "biu" or dtype.char in "fdFD" or is_half(dtype)


def is_scalar_name(name: str) -> bool:
    return name in HALF_NAMES or bool(_NUMBER_NAME.fullmatch(name) or _DATE_NAME.fullmatch(name))


def is_torch_dtype(given: object) -> bool:
    return type(given).__name__ == "dtype" and type(given).__module__ == "torch"


def numpy_dtype(given: Any) -> np.dtype:
    """`np.dtype`, for PyTorch's dtypes too. It knows "bfloat16" only once ml_dtypes is imported."""
    if is_torch_dtype(given):
        name = str(given).removeprefix("torch.")
        if not is_scalar_name(name):
            raise ArgumentError(f"kernels have no dtype like {given}: convert with tensor.to(...)")
        given = name
    if isinstance(given, str) and given == "bfloat16":
        try:
            given = late_import("ml_dtypes").bfloat16
        except ImportError:
            raise ImportError("bfloat16 needs the package ml_dtypes: install it") from None
    return np.dtype(given)


def passed_bits(value: np.generic) -> int:
    """The integer as which a launch passes an integer, a half or a date."""
    if is_half(value.dtype) or is_date(value.dtype):
        return np.asarray(value).view(np.uint16 if is_half(value.dtype) else np.int64).item()
    return int(value.item())
