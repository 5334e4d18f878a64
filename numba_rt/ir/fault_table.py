"""What the fault codes of one module mean. `faults` explains the codes."""

import builtins
import contextlib
import dataclasses
import json
import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from ..base.json_data import fields, numbered
from .builtins import LIBRARY_CODE_BITS
from .print_formats import checked_format, values_in
from .source_lines import SourceLocation

ExceptionClass = type[BaseException]

# The builtin classes that can be made from a message alone.
_BASES = {
    cls.__name__: cls
    for cls in vars(builtins).values()
    if isinstance(cls, type) and issubclass(cls, BaseException)
    if cls.__module__ == "builtins"
    if UnicodeError not in cls.__mro__[1:] and not issubclass(cls, BaseExceptionGroup)
}


@dataclass(frozen=True)
class Raised:
    """An exception's class and arguments. Another process may know the class only by name."""

    module: str
    name: str
    base: str
    args: tuple
    known_class: ExceptionClass | None = None
    is_index: bool = False
    """If so, `args` are an array's name (or ""), an axis, and whether the index is signed."""
    has_numbers: bool = False
    """If so, `args` holds one string: the JSON of a print format, with a part for each argument."""

    @classmethod
    def of_index(cls, array: str, axis: int, *, is_signed: bool) -> Self:
        return dataclasses.replace(cls.of(IndexError, (array, axis, is_signed)), is_index=True)

    def with_index(self, index: int, size: int) -> Self:
        """With the message of a failed check as its argument."""
        array, axis, is_signed = self.args
        message = f"index {index if is_signed else index % 2**64} is out of bounds for axis {axis}"
        message += f" with size {size}" + f" of '{array}'" * bool(array)
        return dataclasses.replace(self, args=(message,), is_index=False)

    @classmethod
    def of_format(cls, exception_class: ExceptionClass, parts: list) -> Self:
        return dataclasses.replace(cls.of(exception_class, (json.dumps(parts),)), has_numbers=True)

    def with_numbers(self, numbers: bytes) -> Self:
        args = values_in(numbers, json.loads(self.args[0]))
        return dataclasses.replace(self, args=args, has_numbers=False)

    @classmethod
    def of(cls, exception_class: ExceptionClass, args: tuple) -> Self:
        base = next(base for base in exception_class.__mro__ if base in _BASES.values())
        names = exception_class.__module__, exception_class.__qualname__, base.__name__
        return cls(*names, args, exception_class)

    def describe(self) -> dict:
        names = {"module": self.module, "name": self.name, "base": self.base}
        described = {**names, "args": _describe_argument(self.args), "is_index": self.is_index}
        return described | ({"format": json.loads(self.args[0])} if self.has_numbers else {})

    @classmethod
    def restore(cls, description: Any, classes: Iterable[ExceptionClass]) -> Self:
        module, name, base, args = fields(description, module=str, name=str, base=str, args=list)
        namesakes = (c for c in classes if (c.__module__, c.__qualname__) == (module, name))
        is_index = description.get("is_index") is True and len(args) == 3
        if has_numbers := "format" in description:
            args = [json.dumps(checked_format(description["format"]))]
        known = next(namesakes, None)
        return cls(module, name, base, _restore_argument(args), known, is_index, has_numbers)

    def find_class(self) -> ExceptionClass | None:
        """Imports nothing, and so runs no code that a description names."""
        if self.known_class:
            return self.known_class
        found: Any = sys.modules.get(self.module)
        for part in self.name.split("."):
            found = getattr(found, "__dict__", {}).get(part)
        return found if isinstance(found, type) and issubclass(found, self._base_class) else None

    @property
    def _base_class(self) -> ExceptionClass:
        return _BASES.get(self.base, Exception)  # a later Python has more

    def exception(self, where: str) -> BaseException:
        if found := self.find_class():
            with contextlib.suppress(TypeError):  # it may not take these arguments
                return _with_place(found, self.args, where)
        shown = ", ".join(map(str, self.args))
        return _with_place(self._base_class, (f"{self.name}: {shown}".removesuffix(": "),), where)


def _with_place(exception_class: ExceptionClass, args: tuple, where: str) -> BaseException:
    takes_any_text = not hasattr(exception_class.__init__, "__code__")
    takes_any_text &= not issubclass(exception_class, KeyError)  # which shows its text's repr
    if takes_any_text and len(args) <= 1 and all(isinstance(arg, str) for arg in args):
        return exception_class(" ".join([*args, where]))
    exception = exception_class(*args)
    exception.add_note(where)
    return exception


def _is_plain(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_plain, value))
    if type(value) is float:
        return math.isfinite(value)
    return type(value) in (type(None), bool, int, str)


def _describe_argument(value: Any) -> Any:
    if type(value) is tuple:
        return list(map(_describe_argument, value))
    return value if _is_plain(value) else str(value)


def _restore_argument(value: Any) -> Any:
    return tuple(map(_restore_argument, value)) if isinstance(value, list) else value


@dataclass(frozen=True)
class FaultTable:
    """A code's high field is a key of `locations`, and its low field a key of `exceptions`.

    A line that raises an exception itself has it in `exceptions` under its whole code.
    """

    locations: Mapping[int, SourceLocation] = dataclasses.field(default_factory=dict)
    exceptions: Mapping[int, Raised] = dataclasses.field(default_factory=dict)

    def has_numbers(self, code: int) -> bool:
        return code in self.exceptions and self.exceptions[code].has_numbers

    def exception_for(
        self,
        code: int,
        kernel: str,
        item: tuple[int, ...],
        numbers: bytes = b"",
        index: int = 0,
        size: int = 0,
    ) -> BaseException:
        """The exception that a work-item reported. A failed check adds an index and a size."""
        code = max(code, 0)
        number, library_code = divmod(code, 1 << LIBRARY_CODE_BITS)
        raised = self.exceptions.get(code - library_code) or self.exceptions.get(library_code)
        if raised and raised.is_index:
            raised = raised.with_index(index, size)
        elif raised and raised.has_numbers:
            raised = raised.with_numbers(numbers)
        where = f"in kernel {kernel}, work-item {item[0] if len(item) == 1 else item}"
        where += f"\n{self.locations[number]}" if number in self.locations else ""
        return (raised or Raised.of(StopIteration, ())).exception(where)

    @property
    def is_exact(self) -> bool:
        """Whether every class is at hand, and no argument needs to be described by its `str`."""
        return all(r.find_class() and _is_plain(r.args) for r in self.exceptions.values())

    def describe(self) -> dict:
        return {
            "sites": {
                str(number): location.describe() for number, location in self.locations.items()
            },
            "exceptions": {str(code): r.describe() for code, r in self.exceptions.items()},
        }

    @classmethod
    def restore(cls, description: object, classes: list[ExceptionClass]) -> Self:
        locations, exceptions = map(numbered, fields(description, sites=dict, exceptions=dict))
        return cls(
            {number: SourceLocation.restore(location) for number, location in locations.items()},
            {code: Raised.restore(raised, classes) for code, raised in exceptions.items()},
        )
