"""A kernel as a function from inputs to outputs: what the `as_op` of every framework shares.

The framework's arrays, dtypes and symbolic extents pass through here unopened.
"""

import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .. import _core
from ..errors import ArgumentError
from ..kernel_api import NdRange, Range
from .index_spaces import plain_space
from .kernel import Kernel

_EXAMPLE = "{'out': (x.shape, x.dtype)}"


class Output(NamedTuple):
    name: str
    shape: tuple
    """Integers, or the framework's symbols for them."""
    dtype: Any
    """As the user gave it."""


class Operation:
    """The arguments of `as_op`, checked.

    The *outputs* are the kernel's parameters that `outputs` names, in the order of its dict. The
    *inputs* are the others, in the kernel's order. Which is which is known from the first call of
    `inputs_of`. A launch must find its outputs and its inputs' gradients zeroed.
    """

    def __init__(self, kernel: Any, outputs: Any, space: Any, backward: Any) -> None:
        for what, given in (("its first argument", kernel), ("backward", backward)):
            if not isinstance(given, Kernel) and (given is not None or what != "backward"):
                raise ArgumentError(
                    f"as_op: {what} is {given!r}, not a kernel: decorate it with @numba_rt.kernel"
                )
        for what, given, result in (("outputs", outputs, _EXAMPLE), ("space", space, "x.shape")):
            if not callable(given):
                raise ArgumentError(
                    f"as_op: {what} must be a function of the inputs, such as lambda x: {result}, "
                    f"but is a {type(given).__name__}"
                )
        self.kernel: Kernel = kernel
        self.backward: Kernel | None = backward
        self.name: str = kernel.__name__
        self.input_names: tuple[str, ...] = ()
        self.output_names: tuple[str, ...] = ()
        self.outputs, self.space = outputs, space
        """The user's functions, whose results `outputs_of` and `space_of` check."""
        self._parameters = _parameters_of(kernel)
        self._signature = inspect.Signature()
        self._positional_count = -1
        self._order: list[int] = []
        """For each parameter, its position among the inputs and outputs, unless that is its own."""
        self._constant_inputs: list[int] = []

    def __reduce__(self) -> tuple:
        return Operation, (self.kernel, self.outputs, self.space, self.backward)

    # Inputs

    def inputs_of(self, args: tuple, kwargs: Mapping[str, Any]) -> tuple:
        """One value for each input, with the kernel's defaults filled in."""
        if len(args) == self._positional_count and not kwargs:
            return args
        if not self.output_names:
            self._learn_names(args, kwargs)
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise ArgumentError(
                f"{self.name} takes the inputs ({', '.join(self.input_names)}): {error}"
            ) from None
        bound.apply_defaults()
        return tuple(bound.arguments.values())

    def is_constant(self, name: str) -> bool:
        """Whether that parameter is annotated `Const`."""
        return name in self.kernel._specialiser.parameters.constants

    def constants_among(self, inputs: Sequence) -> str:
        """A text that tells apart the values which either kernel is compiled for."""
        return repr([inputs[i] for i in self._constant_inputs]) if self._constant_inputs else ""

    def _learn_names(self, args: tuple, kwargs: Mapping[str, Any]) -> None:
        """Only `outputs` can tell how many of `args` stand for parameters that have defaults."""
        parameters = self._parameters
        if unknown := sorted(kwargs.keys() - parameters.keys()):
            raise ArgumentError(f"{self.name} has no parameter '{unknown[0]}'")
        named = {
            name: kwargs.get(name, parameter.default)
            for name, parameter in parameters.items()
            if name in kwargs or parameter.default is not parameter.empty
        }
        omitted = [name for name in named if name not in kwargs]
        guesses = [
            (*args, *(value for name, value in named.items() if name not in omitted[:covered]))
            for covered in range(min(len(omitted), len(args)) + 1)
        ]
        inputs = next((guess for guess in guesses if _takes(self.outputs, guess)), guesses[0])
        names = tuple(output.name for output in self._asked_outputs(inputs))
        others = [parameter for name, parameter in parameters.items() if name not in names]
        self._signature = inspect.Signature(others)
        self.input_names = tuple(parameter.name for parameter in others)
        order = list(map((*self.input_names, *names).index, parameters))
        self._order = [] if order == sorted(order) else order
        backward = (
            self.backward._specialiser.constant_positions(len(others)) if self.backward else []
        )
        self._constant_inputs = [
            i for i, name in enumerate(self.input_names) if self.is_constant(name) or i in backward
        ]
        self.output_names = names
        if all(parameter.kind is not parameter.KEYWORD_ONLY for parameter in others):
            self._positional_count = len(others)

    # What the user's two functions say

    def outputs_of(self, inputs: Sequence) -> list[Output]:
        """In the order of `output_names`."""
        found = {output.name: output for output in self._asked_outputs(inputs)}
        if found.keys() != set(self.output_names):
            raise ArgumentError(
                f"{self.name}: outputs must name the same parameters for all inputs, but gave "
                f"{list(self.output_names)} and then {list(found)}"
            )
        return [found[name] for name in self.output_names]

    def space_of(self, inputs: Sequence) -> Range | NdRange:
        """The inputs' extents must be integers."""
        return plain_space(self.name, self._ask("space", self.space, inputs))

    def _ask(self, what: str, function: Callable, inputs: Sequence) -> Any:
        try:
            return function(*inputs)
        except TypeError:
            if _takes(function, inputs):
                raise
        raise ArgumentError(
            f"{self.name}: {what} takes {inspect.signature(function)}, but is given the call's "
            f"{len(inputs)} input{'s' * (len(inputs) != 1)}. The inputs are those of the kernel's "
            f"parameters ({', '.join(self._parameters)}) that are no outputs, numbers and "
            "defaults too"
        )

    def _asked_outputs(self, inputs: Sequence) -> list[Output]:
        given = self._ask("outputs", self.outputs, inputs)
        if not isinstance(given, Mapping) or not given:
            raise ArgumentError(
                f"{self.name}: outputs must return a dict such as {_EXAMPLE}, not {given!r}"
            )
        return [self._output(*pair) for pair in given.items()]

    def _output(self, name: Any, given: Any) -> Output:
        if name not in self._parameters:
            raise ArgumentError(
                f"{self.name}: outputs names {name!r}, but the kernel's parameters after the "
                f"work-item are ({', '.join(self._parameters)})"
            )
        if not isinstance(given, tuple | list) or len(given) != 2 or isinstance(given[1], int):
            raise ArgumentError(
                f"{self.name}: outputs must give '{name}' a pair (shape, dtype), not {given!r}"
            )
        shape = given[0] if isinstance(given[0], tuple | list) else (given[0],)
        return Output(name, tuple(self._extent(name, extent) for extent in shape), given[1])

    def _extent(self, name: str, extent: Any) -> Any:
        if not hasattr(extent, "__index__") and not hasattr(extent, "dimension_as_value"):
            raise ArgumentError(
                f"{self.name}: the shape of '{name}' must be made of integers, not {extent!r}"
            )
        if type(extent).__module__ not in ("builtins", "numpy"):
            return extent  # a symbol, which `index` would fix to its present value
        if operator.index(extent) < 0:
            raise ArgumentError(f"{self.name}: the shape of '{name}' has the extent {extent}")
        return operator.index(extent)

    # Launches

    def arguments(self, inputs: Sequence, outputs: Sequence) -> list:
        """The kernel's, in its order."""
        values = [*inputs, *outputs]
        return [values[position] for position in self._order] if self._order else values

    def outputs_with_gradients(self, is_float: Sequence[bool], input_gradients: int) -> list[int]:
        """The positions of the outputs whose gradients `backward` takes.

        It may leave out those of all integer outputs, which are zeros. `is_float` has an entry for
        each output. Raises ArgumentError if there is no `backward`, or if it has too few or too
        many parameters.
        """
        if self.backward is None:
            raise ArgumentError(f"{self.name} has no gradient: give as_op a backward kernel")
        parameters = _parameters_of(self.backward).values()
        required = sum(parameter.default is parameter.empty for parameter in parameters)
        fixed = len(self.input_names) + len(is_float) + input_gradients
        everything = list(range(len(is_float)))
        for count in (len(parameters), required):
            for positions in (everything, [i for i in everything if is_float[i]]):
                if fixed + len(positions) == count:
                    return positions
        raise ArgumentError(
            f"{self.backward.__name__} has {len(parameters)} parameters after the work-item, but "
            f"as the backward of {self.name} it needs {fixed + len(is_float)}: the inputs "
            f"({', '.join(self.input_names)}), the outputs ({', '.join(self.output_names)}), a "
            f"gradient for each output, and one for each of the {input_gradients} floating-point "
            "arrays among the inputs"
        )

    def check_forward(self, space: object, arguments: Sequence) -> None:
        """Compile the launch, and raise ArgumentError if it may write to an input.

        `arguments` are as `call_kernel` takes them. Stand-ins of the same kinds will do.
        """
        for name in _written(self.kernel, space, arguments):
            if name in self.input_names:
                raise ArgumentError(
                    f"{self.name} writes to its input '{name}', which an operation must leave as "
                    "it is: write to an array that outputs names"
                )

    def check_backward(self, space: object, arguments: Sequence, input_gradients: int) -> set[int]:
        """Likewise for `backward`, whose arguments end with so many gradients of inputs.

        It may add to the outputs' gradients, as the reverse of a recurrence does. The result has
        the positions of those among `arguments`, and the caller must pass copies of them.
        """
        assert self.backward is not None
        names = list(_parameters_of(self.backward))
        written = sorted(map(names.index, _written(self.backward, space, arguments)))
        saved = len(self.input_names) + len(self.output_names)
        first_result = len(arguments) - input_gradients
        order = (
            "it takes the inputs, the outputs, the outputs' gradients and the inputs' gradients, "
            "in that order"
        )
        if written and written[0] < saved:
            raise ArgumentError(
                f"{self.backward.__name__} writes to '{names[written[0]]}', which is an input or "
                f"an output of {self.name}: {order}"
            )
        if written and written[-1] < first_result:
            raise ArgumentError(
                f"{self.backward.__name__} writes to '{names[written[0]]}', which is an output's "
                f"gradient, and to no input's gradient: {order}"
            )
        return {position for position in written if position < first_result}


def launch(kernel: Any, space: object, arguments: Sequence) -> None:
    """`call_kernel`, with the arguments of keyword-only parameters in their places too."""
    if kernel.py_func.__code__.co_kwonlyargcount:
        _core.call_kernel(kernel, space, **keywords_of(kernel, arguments))
    else:
        _core.call_kernel(kernel, space, *arguments)


def keywords_of(kernel: Kernel, arguments: Sequence) -> dict[str, Any]:
    """A launch's arguments by name, which serves a kernel with keyword-only parameters too."""
    return dict(zip(_parameters_of(kernel), arguments, strict=False))


def _parameters_of(kernel: Kernel) -> Mapping[str, inspect.Parameter]:
    return kernel._specialiser.parameters._signature.parameters


def _takes(function: Callable, values: Sequence) -> bool:
    try:
        inspect.signature(function).bind(*values)
    except TypeError:
        return False
    except ValueError:  # a builtin with no signature
        pass
    return True


def _written(kernel: Kernel, space: object, arguments: Sequence) -> list[str]:
    """The parameters that are, or hold, an array which the launch may write."""
    program = kernel._specialiser.bind(space, (), keywords_of(kernel, arguments)).program
    leaves = (program.module.parameters[position].name for position in sorted(program.written))
    return list(dict.fromkeys(leaf.partition(".")[0].partition("[")[0] for leaf in leaves))
