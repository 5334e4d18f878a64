"""numba's ways to add to the language, for the target "cuda"."""

import functools

from numba import extending as _numba

intrinsic = _numba.intrinsic(target="cuda")
overload = functools.partial(_numba.overload, target="cuda")
overload_attribute = functools.partial(_numba.overload_attribute, target="cuda")
overload_method = functools.partial(_numba.overload_method, target="cuda")
register_jitable = _numba.register_jitable
