"""What to write in place of the things that a kernel cannot do.

numba's own words describe its compiler. These describe the user's line.
"""

import inspect
import operator as op
import re
import sys
from types import ModuleType
from typing import Any

import numpy as np
from numba.core import types

NO_DICTS = (
    "a kernel has no dicts or sets: use a dataclass or a named tuple for names, an array for "
    "numbered entries, and a tuple after `in`"
)
NO_WITH = (
    "try and with are not supported in a kernel: test with `if` first, and catch on the host; "
    "its arithmetic never warns, so it needs no np.errstate"
)
REWRITTEN_ASSERT = (
    "pytest has rewritten this assert into code that a kernel cannot run: write `if not ...: raise "
    "AssertionError`, or put PYTEST_DONT_REWRITE in the module's docstring"
)
NO_GENERATORS = "generators are not supported in a kernel: write the loop where its values are used"
NO_RECURSION = (
    "recursion is not supported in a kernel: write a loop, with a PrivateArray as its stack"
)

_F_STRING = 'a kernel has only constant strings and f-strings: write one, as in f"x = {x:.2f}"'
_RANDOM = "use numba_rt.random_float64(seed, stream, draw) or one of its kin"
_DEBUG = "to debug, run the kernel with numba_rt.kernel_api.call_kernel"
_ON_THE_HOST = "call it before the launch, and pass its result"
_INSTEAD = {
    "breakpoint": _DEBUG,
    "copy": "copy a dataclass with dataclasses.replace(it), and an array with it.copy()",
    "dataclasses": "of that module a kernel has only replace; name the fields",
    "itertools": "write nested loops over ranges",
    "math": "write it with a loop or with other functions of math, in a @numba_rt.device_func",
    "numpy.random": _RANDOM,
    "pdb": _DEBUG,
    "random": _RANDOM,
    "reversed": "count down, as in range(n - 1, -1, -1), or loop over a[::-1]",
    "scipy.linalg": "for small matrices, np.linalg has norm, det, inv and solve",
    "scipy.special": f"math has erf, erfc, gamma and lgamma; for others, {_ON_THE_HOST}",
    "statistics": "use an array's mean(), var() or std()",
    "time": "time whole launches from Python, or with numba_rt.profile",
}
_LIBRARIES = ("dpctl", "dpnp", "jax", "numba", "numba_rt", "numpy", "pandas", "scipy", "torch")
_ON_STRINGS = (op.add, op.iadd, op.mod, op.mul, op.eq, op.getitem, float, int, len, str)
_STATEMENTS = {
    "STORE_GLOBAL": "cannot assign to a global: store the value in an array that is passed",
    "IMPORT_NAME": "cannot import: do that at the top of the file",
    "LOAD_BUILD_CLASS": "cannot define a class: define a dataclass outside it",
    "UNPACK_EX": "cannot unpack with *: index or slice the tuple",
    "DICT_MERGE": "cannot call with **: write the keywords out",
    "MATCH_": "can match only plain values: write if and elif",
    "LOAD_SUPER_ATTR": "cannot call super() on this Python: write Base.method(self, ...)",
}
# Each pattern is searched for in the cause, which the text then replaces.
_REWORDED = {
    r"^Untyped global name '(\w+)': (?='\1')": r"\g<rest>",
    r"^Untyped global name '(\w+)': (?=a kernel)": r"\g<rest>",
    r"^Untyped global name '(\w+)': ": r"'\1': \g<rest>",
    r"reflected list.*variable '(\w+)' in": r"a kernel cannot read the list '\1': make it a tuple "
    "or a NumPy array",
    r"reflected set|^'(dict|set|frozenset)' cannot": NO_DICTS,
    r"context manager": NO_WITH,
    r"print\(\) function implementation does not support keyword": "print takes no keywords in a "
    "kernel: put the line together in one f-string",
    r"^Unknown attribute '\w+' of type (Literal\[str\]|unicode_type|f-string)": _F_STRING,
    r"^Unknown attribute '(\w+)' of type ((?:Nd)?Item\(\d\))": r"\g<0>; get its position with "
    "get_id() from a Range, or with get_global_id() from an NdRange",
    r"^Unknown attribute '(tolist|tobytes)' of type array": r"a kernel has no lists or bytes, so "
    r"no \1(): loop over the array itself",
    r"^Cannot unify (Function|type\(\w*Function|type\(CPUDispatcher)": "a function cannot be "
    "chosen at run time: call each one in its own branch, or pass the function to the kernel",
    r"^Cannot unify (.*) and (.*) for '\$": r"this expression is a \1 on one path and a \2 on "
    "another: give it one type",
    r"^Cannot unify (.*) and (.*) for '(\w+)": r"'\3' is a \1 on one path and a \2 on another: "
    "give it one type, or use two names",
    r"^Can't unify return type from the following types: (.*)": r"this function returns values of "
    r"different kinds (\1): give them one type",
    r"^Multiple argument raise": "a kernel cannot `raise ... from`: leave the cause out",
    r"function delitem": "a kernel cannot delete elements: arrays keep their size",
    r"^Cannot resolve setattr: \((.*)\)\.(\w+) = ": r"'\2' is no field of \1, so it cannot be set",
    **{
        rf"unsupported opcode \(({opcode}\w*)\)": rf"a kernel {text} (\1)"
        for opcode, text in _STATEMENTS.items()
    },
}


def reworded(message: str) -> str:
    """An error's text, whose first line is its cause."""
    cause, newline, frames = message.partition("\n  File ")
    for pattern, text in _REWORDED.items():
        if found := re.search(f"(?:{pattern})(?=(?P<rest>.*))", cause, re.DOTALL):
            cause = found.expand(text)
            break
    return re.sub(r"Literal\[int\]\(-?\d+\)", "int64", cause) + newline + frames


def _library_of(value: Any) -> str | None:
    """The module in which an installed package, or Python itself, defines something."""
    module = getattr(value, "__module__", None) or type(value).__module__
    if isinstance(value, np.ufunc) and module == "numpy" and value.__name__ not in vars(np):
        return "scipy.special" if "scipy.special" in sys.modules else None
    top = module.partition(".")[0].lstrip("_")
    path = getattr(sys.modules.get(top), "__file__", None) or ""
    is_installed = "-packages" in path or top in (*sys.stdlib_module_names, *_LIBRARIES)
    return module if is_installed else None


def why_unusable(value: Any, name: str | None = None, module: str | None = None) -> str:
    """For a global, or a `module`'s attribute, that has no type in a kernel."""
    own_name = getattr(value, "__name__", None)
    name, library = name or own_name, _library_of(value)
    if isinstance(value, dict | set | frozenset):
        return NO_DICTS
    if not callable(value):
        return (
            f"a kernel cannot read a {type(value).__name__}: keep the values in a dataclass, "
            "a named tuple or plain globals"
        )
    if library is None and inspect.isclass(value):
        return f"'{name}' is a plain class: for a kernel, decorate it with @dataclasses.dataclass"
    if library is None:
        kind = "Python function" if inspect.isfunction(value) else type(value).__name__
        return (
            f"'{name}' is a plain {kind}, which a kernel cannot call: "
            "define it with @numba_rt.device_func"
        )
    module = module or library
    if module.startswith("dpnp"):
        numpys = f"np.{'linalg.' * module.startswith('dpnp.linalg')}{name}"
        return (
            f"'{name}' of dpnp works on whole arrays, from the host: {_ON_THE_HOST}; "
            f"for a row or a small array, try {numpys}"
        )
    shown = name if module == "builtins" else f"{module.partition('._')[0]}.{name}"
    keys = (key for key in _INSTEAD if f"{shown}.".startswith(f"{key}."))
    advice = _INSTEAD.get(next(keys, ""), _ON_THE_HOST)
    if library.partition(".")[0].lstrip("_") not in (*sys.stdlib_module_names, *_LIBRARIES):
        advice += "; if it is yours, define it with @numba_rt.device_func"
    return f"a kernel cannot call {shown}: {advice}"


def why_unknown(module: ModuleType, name: str) -> str:
    if not hasattr(module, name):
        return f"module '{module.__name__}' has no attribute '{name}'"
    value = getattr(module, name)
    return why_unusable(value, name, module.__name__ if _library_of(value) else None)


AXIS_QUERY = "numba_rt_axis_"
"""The prefix of the functions that `builtins.axes` defines for a CUDA kernel."""


def why_host_only(symbol: str) -> str:
    """For a function that the kernel's code would call, and that only the host has."""
    if "random" in symbol or "_rnd_" in symbol:
        return f"the random modules keep their state on the host: {_RANDOM}"
    if symbol.startswith(AXIS_QUERY):
        return "only a cuda.jit kernel has CUDA's indices: ask this kernel's work-item"
    if symbol.startswith("numba_rt_"):
        return (
            "only the host can launch a kernel or manage a queue: make what is shared a "
            "@numba_rt.device_func, and call that"
        )
    return f"this line needs the host function {symbol}, which a kernel cannot call: {_ON_THE_HOST}"


def _is_text(type_: types.Type) -> bool:
    return isinstance(type_, types.StringLiteral | types.UnicodeType) or type_.name == "f-string"


def advice_on_call(function: Any, key: Any, args: tuple) -> str:
    """What follows the report that a function cannot be used on some types; it may be empty."""
    first = args[0] if args else types.none
    if str(function).startswith("Kernel("):
        return ": a kernel cannot call another; make what they share a @numba_rt.device_func"
    is_of_strings = key in _ON_STRINGS and not isinstance(first, types.Record | types.Array)
    if is_of_strings and any(map(_is_text, args)):
        return f": {_F_STRING}"
    if key in ("getiter", op.getitem) and isinstance(first, types.Tuple | types.NamedTuple):
        is_counted = key == "getiter" or isinstance(args[1], types.Integer)
        return is_counted * (
            ": the members of this tuple differ in type, so only a constant can index it; unpack "
            "it, or give them one type, as in (float(i), 0.5 * i)"
        )
    if key in (op.getitem, op.setitem):
        return _advice_on_index(first, *args[1:])
    if key == "getiter" and isinstance(first, types.Integer):
        return ": to count, write range(n)"
    if key is tuple and isinstance(first, types.Array):
        return ": a tuple's length must be a constant, so write (a[0], a[1], ...)"
    if any(isinstance(arg, types.Generator) for arg in args):
        return ": write a generator expression, or a loop"
    if key in (op.eq, op.ne, op.is_) and isinstance(first, types.NumberClass):
        return ": to test a type, write isinstance(x, int)"
    is_arithmetic = key in (op.add, op.sub, op.mul, op.truediv, op.neg)
    if is_arithmetic and any(isinstance(arg, types.BaseTuple) for arg in args):
        return ": a tuple has no arithmetic; unpack or index it, or make it an array with np.array"
    return ""


def _advice_on_index(owner: types.Type, index: types.Type, value: Any = None) -> str:
    parts = list(index) if isinstance(index, types.BaseTuple) else [index]
    if any("Item(" in type_.name for type_ in (owner, *parts)):
        return ": a work-item is no number; write item.get_id(0), or get_global_id(0)"
    if any(isinstance(part, types.Float) for part in parts):
        return ": an index must be an integer; divide with //, or write int(...)"
    is_element = isinstance(owner, types.Array) and len(parts) == owner.ndim
    if is_element and all(isinstance(part, types.Integer) for part in parts):
        if isinstance(value, types.BaseTuple | types.Array):
            return ": one element cannot hold several values; store one of them, or assign to a row"
        if value == types.none:
            return ": the value is None, as from a helper with no `return`"
    return ""
