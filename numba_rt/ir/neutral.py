"""The neutral module that every back end starts from."""

import base64
import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from numba.core.compiler_lock import global_compiler_lock

from ..base.json_data import checked, fields, numbered, one_of
from . import builtins, llvm, preconditions
from .fault_table import ExceptionClass, FaultTable
from .parameters import Parameter
from .passes.implicit_arguments import PRINTED_OFFSET
from .preconditions import Precondition
from .print_formats import FAULT_BUFFER_SIZE, checked_format
from .source_lines import SourceLocation
from .tables import POINTER, Table

PROGRESS = "independent progress"
"""What a kernel needs if a work-item waits in a loop for another."""


@dataclass(frozen=True)
class NeutralModule:
    """One function that runs one work-item, and calls only `ir.builtins` and LLVM's intrinsics.

    All the work-items of a group reach each of its barriers, or none does; for a CUDA kernel
    `reading.for_back_end` sees to that. It refers to nothing else in the process, so `describe`
    and `bitcode` give all that is needed to run it elsewhere.
    """

    name: str
    entry: str
    ndim: int
    is_grouped: bool
    parameters: tuple[Parameter, ...]
    fault_buffer_size: int
    """Unless it is zero, a fault buffer of this size follows `parameters`."""
    uses_scratch: bool
    """If so, the scratch comes last."""
    needs: Mapping[str, list[SourceLocation]]
    """The lines to blame if a device lacks "float64", "64-bit atomics", `PROGRESS`, or something
    that an intrinsic has brought in: see `portability.optional_constructs`."""
    faults: FaultTable
    print_formats: Mapping[int, list]
    annotated_source: str
    unoptimised: str
    optimised: str
    table: Table | None = None
    """Its large captured arrays. If it has one, the function takes its address after `parameters`,
    and a back end moves that behind the implicit arguments."""
    precondition: Precondition = ()
    """What its code assumes of a launch. The runtime runs no launch that fails it."""
    source: str = ""
    """The IR from which `finishing` makes code for other launches, and for the race checker.
    A module from an earlier release has it only if a fallback may be needed."""
    guards_updates: bool = False
    """Whether `finishing` makes its shared updates atomic."""
    may_race: bool = False
    """Whether `certain_races` may find fault with a launch."""
    local_shapes: tuple[tuple[int, ...], ...] = ()
    """Of the local arrays that it declares itself. They are the last of `parameters`, and a launch
    passes them after its own arguments."""
    is_cuda: bool = False
    """Whether it follows CUDA's rules, as a `cuda.jit` function does.

    Its launches then name groups even if it is not `is_grouped`, and the launcher drops them.
    """
    is_reversed: bool = False
    """Whether the launcher reverses the order of a launch's dimensions, so that x is the first."""
    resizing: Precondition = ()
    """For a kernel of grid-stride loops. A launch that meets it gets the size that it computes."""

    @property
    def has_open_extents(self) -> bool:
        """Whether `source` has small arrays whose extents come from a launch's arguments."""
        return f"@{builtins.ARRAY}" in self.source

    @property
    def is_placeholder(self) -> bool:
        """Whether it has no code before a launch gives the extents of its small arrays."""
        return self.precondition == preconditions.NEVER

    def locations(self) -> list[SourceLocation]:
        """All the lines that it names."""
        needing = (location for locations in self.needs.values() for location in locations)
        return [*self.faults.locations.values(), *needing]

    def with_locations(self, change: Callable[[SourceLocation], SourceLocation]) -> Self:
        sites = {number: change(location) for number, location in self.faults.locations.items()}
        needs = {feature: list(map(change, locations)) for feature, locations in self.needs.items()}
        return replace(self, needs=needs, faults=replace(self.faults, locations=sites))

    def as_users_see(self, ids: tuple[int, ...]) -> tuple[int, ...]:
        """A work-item's ids. For a CUDA kernel they start with x, as `cuda.grid`'s do."""
        return ids[::-1] if self.is_cuda and not self.is_reversed else ids

    def describe(self) -> dict:
        """All but the IR texts, as JSON data. Bundles hold it, so keys may only be added.

        | key | value |
        |---|---|
        | name, entry | the kernel's name, and its function's in the bitcode |
        | ndim, is_grouped | the index space's rank, and whether it is an NdRange |
        | parameters | a list of {name, kind, dtype}, into which the arguments are flattened |
        | record_size, uses_scratch | the implicit arguments that follow those |
        | needs | for a feature that a device may lack, a list of the locations to blame |
        | sites | for a fault code's high field, a location: {function, filename, line, source} |
        | exceptions | for a code or its low field, {module, name, base, args, is_index} |
        | prints | for the number of a `print` call, its format (see `print_formats`) |
        | precondition, resizing | a list of steps, each four integers (see `preconditions`) |
        | guards_updates, may_race, is_cuda, is_reversed | as those fields; false if absent |
        | local_shapes | as that field, in lists; empty if absent |
        | table | only if it has one: its contents, in base64 |

        A parameter's kind is "scalar", "local" (with ndim), or "array" (with ndim, layout "C",
        "F" or "A", writable and aligned). A dtype is NumPy's name, or for a record
        {fields, itemsize, aligned}, where a field is {name, dtype, offset} and the dtype of one
        that is an array {dtype, shape}. An exception's base is its nearest builtin class. In its
        args a tuple is a list, and what JSON lacks is replaced by its `str`. With `is_index`, they
        are an array's name, an axis, and whether the index is signed. One whose arguments have
        numbers of the run also has a `format`, like that of a `print` call.
        """
        table = {"table": base64.b64encode(self.table.contents.data).decode()} if self.table else {}
        unusual = {
            "is_cuda": self.is_cuda,
            "is_reversed": self.is_reversed,
            "resizing": [list(step) for step in self.resizing],
            "local_shapes": [list(shape) for shape in self.local_shapes],
        }
        return {
            "name": self.name,
            "entry": self.entry,
            "ndim": self.ndim,
            "is_grouped": self.is_grouped,
            "parameters": [parameter.describe() for parameter in self.parameters],
            "record_size": self.fault_buffer_size,
            "uses_scratch": self.uses_scratch,
            "needs": {
                key: [location.describe() for location in self.needs[key]] for key in self.needs
            },
            **self.faults.describe(),
            "prints": {str(n): copy.deepcopy(parts) for n, parts in self.print_formats.items()},
            "precondition": [list(step) for step in self.precondition],
            "guards_updates": self.guards_updates,
            "may_race": self.may_race,
            **{key: value for key, value in unusual.items() if value},
            **table,
        }

    @global_compiler_lock
    def bitcode(self) -> bytes:
        """The unoptimised form."""
        return llvm.parse(self.unoptimised).as_bitcode()

    @global_compiler_lock
    def source_bitcode(self) -> bytes | None:
        return llvm.parse(self.source).as_bitcode() if self.source else None

    def texts(self) -> dict[str, str]:
        """What `from_texts` takes."""
        names = "annotated_source", "unoptimised", "optimised", "source"
        return {name: getattr(self, name) for name in names}

    @classmethod
    @global_compiler_lock
    def restore(cls, description: object, bitcode: bytes, source: bytes | None = None) -> Self:
        """The inverse of `describe` and the two bitcodes, with no `annotated_source`.

        Raises ValueError if one is malformed, or if they do not belong together.
        """
        module = cls.from_texts(description, [], annotated_source="", unoptimised="", optimised="")
        if (module.precondition or module.may_race) and source is None:
            raise ValueError(f"{module.entry} has a precondition or may race, but has no source")
        text = module._text_of(bitcode)
        source_text = "" if source is None else module._text_of(source)
        return replace(
            module, unoptimised=text, optimised=llvm.simplified(text), source=source_text
        )

    def _text_of(self, bitcode: bytes) -> str:
        text = llvm.text_of_bitcode(bitcode)
        defined = [
            (function.name, [str(argument.type) for argument in function.arguments])
            for function in llvm.parse(text).functions
            if not function.is_declaration
        ]
        taken = [p.llvm_type for p in self.parameters] + [POINTER.type] * bool(self.table)
        if defined != [(self.entry, list(map(str, taken)))]:
            raise ValueError(f"the bitcode is not that of {self.entry} with these parameters")
        return text

    @classmethod
    def from_texts(cls, description: object, classes: list[ExceptionClass], **texts: str) -> Self:
        """`texts` are the fields of text. Exceptions are looked for among `classes` first."""
        try:
            name, entry, ndim, is_grouped, parameters = fields(
                description, name=str, entry=str, ndim=int, is_grouped=bool, parameters=list
            )
            buffer_size, uses_scratch, needs, prints = fields(
                description, record_size=int, uses_scratch=bool, needs=dict, prints=dict
            )
            return cls(
                name=name,
                entry=entry,
                ndim=one_of(ndim, (1, 2, 3), "'ndim'"),
                is_grouped=is_grouped,
                parameters=tuple(map(Parameter.restore, parameters)),
                fault_buffer_size=one_of(
                    buffer_size, (0, PRINTED_OFFSET, FAULT_BUFFER_SIZE), "'record_size'"
                ),
                uses_scratch=uses_scratch,
                needs={
                    feature: [
                        SourceLocation.restore(location)
                        for location in checked(locations, list, "a need")
                    ]
                    for feature, locations in needs.items()
                },
                faults=FaultTable.restore(description, classes),
                print_formats={n: checked_format(f) for n, f in numbered(prints).items()},
                table=_restored_table(description, entry),
                precondition=_restored_steps(description, "precondition", len(parameters)),
                resizing=_restored_steps(description, "resizing", len(parameters)),
                guards_updates=_restored_flag(description, "guards_updates"),
                may_race=_restored_flag(description, "may_race"),
                is_cuda=_restored_flag(description, "is_cuda"),
                is_reversed=_restored_flag(description, "is_reversed"),
                local_shapes=_restored_shapes(description),
                **texts,
            )
        except (ValueError, RecursionError) as error:
            raise ValueError(f"a kernel's description is malformed: {error}") from None


def _restored_flag(description: Any, name: str) -> bool:
    return checked(description.get(name, False), bool, f"'{name}'")


def _restored_shapes(description: Any) -> tuple[tuple[int, ...], ...]:
    return tuple(
        tuple(checked(extent, int, "an extent") for extent in checked(shape, list, "a shape"))
        for shape in checked(description.get("local_shapes", []), list, "'local_shapes'")
    )


def _restored_steps(description: Any, name: str, slots: int) -> Precondition:
    return preconditions.restored(description.get(name, []), slots, may_resize=name == "resizing")


def _restored_table(description: Any, entry: str) -> Table | None:
    if "table" not in description:
        return None
    table = Table.of(base64.b64decode(*fields(description, table=str)))
    if not entry.endswith(table.suffix):
        raise ValueError(f"the table is not that of {entry}")
    return table
