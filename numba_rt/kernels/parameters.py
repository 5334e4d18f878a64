"""A kernel's Python parameters, and the matching of a launch's arguments to them."""

import inspect
from typing import Any

from ..errors import ArgumentError
from ..kernel_api.constants import constant_parameters
from .arguments import plain_argument


class Parameters:
    """Those that a launch fills: all but the first, which receives the work-item."""

    item_count = 1

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        signature = inspect.signature(kernel.py_func, follow_wrapped=False)
        parameters = list(signature.parameters.values())
        if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters):
            item = "the work-item as its first parameter, and " * self.item_count
            raise TypeError(f"{kernel.__name__}: a kernel has {item}no *args or **kwargs")
        self._all_names = list(inspect.signature(kernel.py_func).parameters)  # as numba sees them
        filled = parameters[self.item_count :]
        self._signature = signature.replace(parameters=filled)
        self._positional = [p.name for p in filled if p.kind is not p.KEYWORD_ONLY]
        self._defaults = {p.name: p.default for p in filled if p.default is not p.empty}
        self.constants = constant_parameters(kernel.py_func)

    def leave_out_item(self, count: int) -> bool:
        """Whether so many arguments fill every parameter, the first included."""
        return count == len(self._all_names)

    def take(self, count: int) -> bool:
        return count == len(self._signature.parameters) or self.leave_out_item(count)

    def positional_names(self, count: int) -> list[str]:
        """The names that so many positional arguments start to fill."""
        return list(self._all_names if self.leave_out_item(count) else self._signature.parameters)

    def names_for(self, count: int) -> list[str]:
        """Raises ArgumentError unless so many arguments are all that a launch needs."""
        if not self.take(count):
            raise self.miscounted(f"got {count}")
        return self.positional_names(count)

    def defaults_after(self, count: int) -> list:
        names = list(self._signature.parameters)[count:]
        if any(name not in self._defaults for name in names):
            return []
        return [self.plain(name, self._defaults[name]) for name in names]

    def plain(self, name: str, value: object) -> Any:
        return plain_argument(self._kernel.__name__, name, value, self.constants.get(name))

    def plain_arguments(self, args: tuple, kwargs: dict) -> list:
        """One for each parameter, in order, in the forms that the C launcher takes."""
        if not kwargs and len(args) == len(self._positional) == len(self._signature.parameters):
            return list(map(self.plain, self._positional, args))
        if self.leave_out_item(len(args)) and not kwargs:
            try:
                return list(map(self.plain, self._all_names, args))
            except ArgumentError as error:
                raise self.miscounted(f"got {len(args)}") from error
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise self.miscounted(str(error) if kwargs else f"got {len(args)}") from None
        bound.apply_defaults()
        return [self.plain(name, value) for name, value in bound.arguments.items()]

    def miscounted(self, problem: str) -> ArgumentError:
        kernel, names = self._kernel.__name__, list(self._signature.parameters)
        item = next(iter(self._all_names), None)
        if item is None:
            return ArgumentError(f"{kernel} takes no arguments, but {problem}")
        return ArgumentError(
            f"{kernel} takes {len(names)} argument{'s' * (len(names) != 1)} "
            f"({', '.join(names)}) after the work-item '{item}', but {problem}"
        )
