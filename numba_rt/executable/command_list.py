"""The runtime's commands for some steps, kept in step with the values of their parameters."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .. import _core
from ..errors import ArgumentError, LaunchError
from ..program.launch import leaves
from ..program.program import Program
from ..runtime.array import USMArray
from ..runtime.queue import Queue
from .parameters import Reference, Value, converted, has_same_layout, outline_of
from .resizing import check_launch
from .steps import Launch, Marshalled, Step, references, scalar_bytes


class CommandList:
    """Whoever shares one between threads must lock it.

    `fixed_shapes` names the parameters that may not get another shape, and `held` has further
    arrays to keep alive.
    """

    def __init__(
        self,
        queue: Queue,
        steps: list[Step],
        values: Mapping[str, Value],
        fixed_shapes: Iterable[str] = (),
        held: Iterable[USMArray] = (),
    ) -> None:
        self.queue, self.steps, self.values = queue, steps, dict(values)
        self.fixed_shapes, self._held = set(fixed_shapes), list(held)
        self.handles: list | None = None
        """What `_core.replay` takes; None until `marshal` has succeeded."""
        self._marshalled: list[Marshalled] | None = None
        self._given: dict[str, object] = {}
        self._original = {
            key: outline_of(value) if isinstance(value, USMArray) else value
            for key, value in values.items()
        }
        self._users: dict[str, set[int]] = {name: set() for name in values}
        for position, step in enumerate(steps):
            for reference in references(step):
                self._users[reference.name].add(position)
        self._sliced = {r.name for step in steps for r in references(step) if r.window}

    def programs(self) -> dict[str, Program]:
        """Those that the present values need, under distinct names."""
        launches = [step for step in self.steps if isinstance(step, Launch)]
        found = [s.program_for(self.values) for s in launches if isinstance(s.kernel, Program)]
        named: dict[str, Program] = {}
        for program in dict.fromkeys(found):
            named[program.name + f" #{len(named)}" * (program.name in named)] = program
        return named

    def update(self, owner: str, given: Mapping[str, object], checks_arrays: bool) -> None:
        """`marshal` values as a user gives them. `owner` is the name for messages."""
        flat = dict(leaf for name, value in given.items() for leaf in leaves(name, value))
        # None stands for itself where there is nothing to change.
        flat = {n: v for n, v in flat.items() if v is not None or self._has_parameter_in(n)}
        changes = {
            name: self._checked(owner, name, value)
            for name, value in flat.items()
            if not self._is_unchanged(name, value, checks_arrays)
        }
        self.marshal(changes)
        self._given |= flat

    def reset(self, values: Mapping[str, Value]) -> None:
        """`marshal` these, and forget which objects were last given."""
        self._given.clear()
        self.marshal(values)

    def _has_parameter_in(self, name: str) -> bool:
        return any(
            known == name or known.startswith((f"{name}.", f"{name}[")) for known in self.values
        )

    def _is_unchanged(self, name: str, value: object, checks_arrays: bool) -> bool:
        current = self.values.get(name)
        if not isinstance(current, USMArray):
            return False
        is_trusted = not checks_arrays and self._given.get(name, self) is value
        return is_trusted or value is current or _core.is_view_of(current, value)

    def _checked(self, owner: str, name: str, given: object) -> Value:
        if name not in self.values:
            known = ", ".join(map(repr, self.values)) or "none"
            raise ArgumentError(f"{owner} has no parameter {name!r}; it has {known}")
        current: Any = self.values[name]
        value: Any = converted(name, given, current)
        if name in self._sliced and not has_same_layout(value, current):
            raise ArgumentError(
                f"views of parameter '{name}' were captured, so it keeps its shape "
                f"{current.shape} and strides {current.strides}, but got {value.shape} and "
                f"{value.strides}"
            )
        return value

    def marshal(self, changes: Mapping[str, Value] = {}) -> None:
        """Bring the commands up to date, or raise and leave all as it was."""
        values = {**self.values, **changes}
        if self._marshalled is None:
            first = [step.marshal(self.queue, values) for step in self.steps]
            self._check_arrays_suit(values, changes)
            self._marshalled = first
        else:
            stale = {
                i
                for name in changes
                for i in self._users[name]
                if self._uses_memory(i, name, changes)
            }
            fresh = {i: self._marshal_again(i, values, changes) for i in stale}
            self._check_arrays_suit(values, changes)
            for position, marshalled in fresh.items():
                self._marshalled[position] = marshalled
            self._set_scalars(changes, values)
        self.values = values
        self.handles = [marshalled.commands for marshalled in self._marshalled]

    def _check_arrays_suit(self, values: Mapping[str, Value], changes: Mapping[str, Value]) -> None:
        """Copies and fills are planned again for other arrays, but the rest stays as captured."""
        arrays = {name: value for name, value in changes.items() if isinstance(value, USMArray)}
        for name, array in arrays.items():
            if name in self.fixed_shapes and array.shape != self._original[name].shape:
                raise ArgumentError(
                    f"parameter '{name}' keeps its shape {self._original[name].shape}, but got "
                    f"{array.shape}: compiled code, a slice or a new array may have taken its "
                    "size during the capture. Capture again for this shape"
                )
        for position in sorted({i for name in arrays for i in self._users[name]}):
            if isinstance(step := self.steps[position], Launch):
                check_launch(step, self._original, values)

    def _uses_memory(self, position: int, name: str, changes: Mapping[str, Value]) -> bool:
        return isinstance(changes[name], USMArray) or not isinstance(self.steps[position], Launch)

    def _marshal_again(self, position: int, values: Mapping, changes: Mapping) -> Marshalled:
        step = self.steps[position]
        try:
            return step.marshal(self.queue, values)
        except LaunchError as error:
            used = (operand for _, operand in step.operands() if isinstance(operand, Reference))
            names = dict.fromkeys(f"'{r.name}'" for r in used if r.name in changes)
            if any(f"parameter {name}" in str(error) for name in names):
                raise
            raise type(error)(f"parameter {' or '.join(names)}: {error}") from None

    def _set_scalars(self, changes: Mapping[str, Value], values: Mapping[str, Value]) -> None:
        numbers = {name: value for name, value in changes.items() if isinstance(value, np.generic)}
        for position in set().union(*map(self._users.__getitem__, numbers)):
            commands, scalars = self._marshalled[position]  # type: ignore[index]
            for slot, reference in scalars:
                if reference.name in numbers:
                    _core.set_scalar(
                        commands, slot, scalar_bytes(reference, numbers[reference.name])
                    )
            if not _core.meets_precondition(commands):
                self._marshalled[position] = self.steps[position].marshal(self.queue, values)  # type: ignore[index]
